//! The operands that are written as fields with names: `vmcnt(0)`, `hwreg(...)` and their kin.

use std::ops::RangeInclusive;

use super::Result;
use super::expression::{Symbols, within};
use super::lexer::{Cursor, Kind};
use crate::Family::*;
use crate::*;

/// A name, its number, and the families that have it.
type Named = (&'static str, i64, RangeInclusive<Family>);

/// Without their `HW_REG_`.
const HARDWARE_REGISTERS: &[Named] = &[
    ("MODE", 1, Gfx6..=Gfx12),
    ("STATUS", 2, Gfx6..=Gfx12),
    ("TRAPSTS", 3, Gfx6..=Gfx11),
    ("HW_ID", 4, Gfx6..=Gfx942),
    ("STATE_PRIV", 4, Gfx12..=Gfx12),
    ("GPR_ALLOC", 5, Gfx6..=Gfx12),
    ("LDS_ALLOC", 6, Gfx6..=Gfx12),
    ("IB_STS", 7, Gfx6..=Gfx12),
    ("SH_MEM_BASES", 15, Gfx9..=Gfx11),
    ("TBA_LO", 16, Gfx9..=Gfx10),
    ("TBA_HI", 17, Gfx9..=Gfx10),
    ("TMA_LO", 18, Gfx9..=Gfx10),
    ("TMA_HI", 19, Gfx9..=Gfx10),
    ("EXCP_FLAG_PRIV", 17, Gfx12..=Gfx12),
    ("EXCP_FLAG_USER", 18, Gfx12..=Gfx12),
    ("TRAP_CTRL", 19, Gfx12..=Gfx12),
    ("XCC_ID", 20, Gfx942..=Gfx942),
    ("FLAT_SCR_LO", 20, Gfx10..=Gfx11),
    ("FLAT_SCR_HI", 21, Gfx10..=Gfx11),
    ("SCRATCH_BASE_LO", 20, Gfx12..=Gfx12),
    ("SCRATCH_BASE_HI", 21, Gfx12..=Gfx12),
    ("XNACK_MASK", 22, Gfx10..=Gfx10),
    ("HW_ID", 23, Gfx10..=Gfx10),
    ("HW_ID1", 23, Gfx10..=Gfx12),
    ("HW_ID2", 24, Gfx10..=Gfx12),
    ("POPS_PACKER", 25, Gfx10..=Gfx10),
    ("SHADER_CYCLES", 29, Gfx10..=Gfx11),
    ("SHADER_CYCLES_LO", 29, Gfx12..=Gfx12),
    ("SHADER_CYCLES_HI", 30, Gfx12..=Gfx12),
];

/// Without their `MSG_`.
const MESSAGES: &[Named] = &[
    ("INTERRUPT", 1, Gfx6..=Gfx12),
    ("GS", 2, Gfx6..=Gfx10),
    ("GS_DONE", 3, Gfx6..=Gfx10),
    ("HS_TESSFACTOR", 2, Gfx11..=Gfx12),
    ("DEALLOC_VGPRS", 3, Gfx11..=Gfx12),
    ("SAVEWAVE", 4, Gfx8..=Gfx10),
    ("STALL_WAVE_GEN", 5, Gfx9..=Gfx11),
    ("HALT_WAVES", 6, Gfx9..=Gfx11),
    ("ORDERED_PS_DONE", 7, Gfx9..=Gfx10),
    ("EARLY_PRIM_DEALLOC", 8, Gfx9..=Gfx10),
    ("GS_ALLOC_REQ", 9, Gfx9..=Gfx12),
    ("GET_DOORBELL", 10, Gfx9..=Gfx10),
    ("GET_DDID", 11, Gfx10..=Gfx10),
    ("SYSMSG", 15, Gfx6..=Gfx12),
    ("RTN_GET_DOORBELL", 128, Gfx11..=Gfx12),
    ("RTN_GET_DDID", 129, Gfx11..=Gfx12),
    ("RTN_GET_TMA", 130, Gfx11..=Gfx12),
    ("RTN_GET_REALTIME", 131, Gfx11..=Gfx12),
    ("RTN_SAVE_WAVE", 132, Gfx11..=Gfx12),
    ("RTN_GET_TBA", 133, Gfx11..=Gfx12),
    ("RTN_GET_TBA_TO_PC", 134, Gfx11..=Gfx12),
    ("RTN_GET_SE_AID_ID", 135, Gfx12..=Gfx12),
];

const MESSAGE_OPERATIONS: &[Named] = &[
    ("GS_OP_NOP", 0, Gfx6..=Gfx10),
    ("GS_OP_CUT", 1, Gfx6..=Gfx10),
    ("GS_OP_EMIT", 2, Gfx6..=Gfx10),
    ("GS_OP_EMIT_CUT", 3, Gfx6..=Gfx10),
    ("SYSMSG_OP_ECC_ERR_INTERRUPT", 1, Gfx6..=Gfx10),
    ("SYSMSG_OP_REG_RD", 2, Gfx6..=Gfx10),
    ("SYSMSG_OP_HOST_TRAP_ACK", 3, Gfx6..=Gfx8),
    ("SYSMSG_OP_TTRACE_PC", 4, Gfx6..=Gfx10),
];

/// The fields of `s_waitcnt_depctr`, each with its lowest bit and its width.
const DEPENDENCIES: [(&str, u32, u32); 7] = [
    ("depctr_sa_sdst", 0, 1),
    ("depctr_va_vcc", 1, 1),
    ("depctr_vm_vsrc", 2, 3),
    ("depctr_hold_cnt", 7, 1),
    ("depctr_va_ssrc", 8, 1),
    ("depctr_va_sdst", 9, 3),
    ("depctr_va_vdst", 12, 4),
];

/// The values of the fields of `s_delay_alu`, in the order of their numbers.
const DELAYS: &[&str] = &[
    "NO_DEP",
    "VALU_DEP_1",
    "VALU_DEP_2",
    "VALU_DEP_3",
    "VALU_DEP_4",
    "TRANS32_DEP_1",
    "TRANS32_DEP_2",
    "TRANS32_DEP_3",
    "FMA_ACCUM_CYCLE_1",
    "SALU_CYCLE_1",
    "SALU_CYCLE_2",
    "SALU_CYCLE_3",
];
const SKIPS: &[&str] = &["SAME", "NEXT", "SKIP_1", "SKIP_2", "SKIP_3", "SKIP_4"];

/// Whether `processor` has a name that some of its family lack.
fn has_name(processor: &Processor, name: &str) -> bool {
    match name {
        "XNACK_MASK" => processor.has(Features::XNACK),
        "SHADER_CYCLES" => processor.has(Features::SHADER_CYCLES),
        "depctr_hold_cnt" => !processor.has(Features::RDNA1_INSTS),
        _ => true,
    }
}

/// Reads the symbolic forms of one processor.
pub(super) struct Symbolic<'a, 'b> {
    pub cursor: &'b mut Cursor<'a>,
    pub processor: &'b Processor,
    pub symbols: &'b Symbols<'a>,
}

impl Symbolic<'_, '_> {
    /// Takes the 16-bit field of `opcode`, if it is next and is written with names.
    pub fn immediate(&mut self, opcode: Opcode) -> Result<Option<i64>> {
        use Opcode::*;
        if self.cursor.peek().kind != Kind::Name || self.cursor.peek_second().text != "(" {
            return Ok(None);
        }
        let value = match opcode {
            SWaitcnt => return self.wait_counts().map(Some),
            SWaitcntDepctr => return self.dependencies().map(Some),
            SDelayAlu => return self.delays().map(Some),
            SGetregB32 | SSetregB32 | SSetregImm32B32 if self.cursor.eat_call("hwreg") => {
                self.hardware_register()?
            }
            _ if opcode.info().class == Class::Message && self.cursor.eat_call("sendmsg") => {
                self.message()?
            }
            SSetGprIdxOn | SSetGprIdxMode if self.cursor.eat_call("gpr_idx") => {
                let mut bits = 0;
                while self.cursor.peek().kind == Kind::Name {
                    bits |= 1 << self.choice(&["SRC0", "SRC1", "SRC2", "DST"])?;
                    self.cursor.eat(",");
                }
                bits
            }
            _ => return Ok(None),
        };
        self.cursor.expect(")").map(|()| Some(value))
    }

    fn number(&mut self, range: RangeInclusive<i64>) -> Result<i64> {
        self.cursor.bounded(self.symbols, range)
    }

    fn next_number(&mut self, range: RangeInclusive<i64>) -> Result<i64> {
        self.cursor.expect(",")?;
        self.number(range)
    }

    fn choice(&mut self, names: &[&str]) -> Result<i64> {
        let token = self.cursor.take();
        let found = names.iter().position(|&it| it == token.text).map(|index| index as i64);
        found.map_or_else(|| token.invalid(format!("expected one of {}", names.join(", "))), Ok)
    }

    /// A name of `table` that starts with `prefix`, or a number up to `most`.
    fn named(&mut self, prefix: &str, table: &[Named], most: i64) -> Result<i64> {
        let token = self.cursor.peek();
        if token.kind != Kind::Name || self.symbols.contains_key(token.text) {
            return self.number(0..=most);
        }
        // gfx12 has most registers under a second name.
        let name = token.text.strip_prefix(prefix).map(|it| it.trim_start_matches("WAVE_"));
        let name = name.filter(|name| has_name(self.processor, name));
        let has = |it: &&Named| Some(it.0) == name && it.2.contains(&self.processor.family);
        self.cursor.take();
        table.iter().find(has).map(|it| Ok(it.1)).unwrap_or_else(|| {
            token.unsupported(format!("`{}` is not known on {}", token.text, self.processor.name))
        })
    }

    /// Gives `field` the name of each `name(value)` to the end of the statement.
    fn fields(
        &mut self,
        mut field: impl FnMut(&mut Self, &str) -> Result<Option<()>>,
    ) -> Result<()> {
        while !self.cursor.at_end() {
            let name = self.cursor.take();
            self.cursor.expect("(")?;
            if field(self, name.text)?.is_none() {
                return name.invalid(format!("the instruction has no field `{}`", name.text));
            }
            self.cursor.expect(")")?;
            _ = self.cursor.eat("&") || self.cursor.eat(",") || self.cursor.eat("|");
        }
        Ok(())
    }

    fn wait_counts(&mut self) -> Result<i64> {
        let generation = self.processor.generation;
        let (most, mut counts) = (WaitCounts::none(generation), WaitCounts::none(generation));
        self.fields(|this, name| {
            let (count, most) = match name.trim_end_matches("_sat") {
                "vmcnt" => (&mut counts.vm, most.vm.into()),
                "expcnt" => (&mut counts.exp, most.exp.into()),
                "lgkmcnt" => (&mut counts.lgkm, most.lgkm.into()),
                _ => return Ok(None),
            };
            let limit = if name.ends_with("_sat") { i64::MAX } else { most };
            *count = this.number(0..=limit)?.min(most) as u8;
            Ok(Some(()))
        })?;
        Ok(counts.encode(generation).into())
    }

    fn dependencies(&mut self) -> Result<i64> {
        let mask = |&(_, shift, width): &(&str, u32, u32)| ((1 << width) - 1) << shift;
        let processor = self.processor;
        let known = || DEPENDENCIES.iter().filter(|it| has_name(processor, it.0));
        let mut bits: i64 = known().map(mask).sum();
        self.fields(|this, name| {
            let Some(field) = known().find(|it| it.0 == name) else { return Ok(None) };
            bits = bits & !mask(field) | this.number(0..=mask(field) >> field.1)? << field.1;
            Ok(Some(()))
        })?;
        Ok(bits)
    }

    fn delays(&mut self) -> Result<i64> {
        let mut bits = 0;
        self.fields(|this, name| {
            let (names, shift) = match name {
                "instid0" => (DELAYS, 0),
                "instskip" => (SKIPS, 4),
                "instid1" => (DELAYS, 7),
                _ => return Ok(None),
            };
            bits |= this.choice(names)? << shift;
            Ok(Some(()))
        })?;
        Ok(bits)
    }

    fn hardware_register(&mut self) -> Result<i64> {
        let id = self.named("HW_REG_", HARDWARE_REGISTERS, 63)?;
        let (first, width) = match self.cursor.eat(",") {
            true => (self.number(0..=31)?, self.next_number(1..=32)?),
            false => (0, 32),
        };
        Ok(id | first << 6 | (width - 1) << 11)
    }

    fn message(&mut self) -> Result<i64> {
        let id = self.named("MSG_", MESSAGES, 255)?;
        let operation =
            if self.cursor.eat(",") { self.named("", MESSAGE_OPERATIONS, 7)? } else { 0 };
        let stream = if self.cursor.eat(",") { self.number(0..=3)? } else { 0 };
        Ok(id | operation << 4 | stream << 8)
    }

    /// Takes the offset of `ds_swizzle_b32`, after its `swizzle(`.
    pub fn swizzle(&mut self) -> Result<i64> {
        const ALL_LANES: i64 = 31;
        let masks = |and: i64, or: i64, xor: i64| and | or << 5 | xor << 10;
        let mode = self.cursor.take();
        let value = match mode.text {
            "QUAD_PERM" => (0..4)
                .try_fold(0x8000, |bits, lane| Ok(bits | self.next_number(0..=3)? << (2 * lane)))?,
            "BITMASK_PERM" => {
                self.cursor.expect(",")?;
                let pattern = self.cursor.take();
                let letters = pattern.text.trim_matches('"');
                if letters.len() != 5 || letters.contains(|it| !"01pi".contains(it)) {
                    return pattern.invalid("expected five of `0`, `1`, `p` and `i` in quotes");
                }
                let bits = |among: &str| {
                    letters.chars().fold(0, |bits, it| bits << 1 | i64::from(among.contains(it)))
                };
                masks(bits("pi"), bits("1"), bits("i"))
            }
            "BROADCAST" => {
                let size = self.group_size(2..=32)?;
                masks(ALL_LANES + 1 - size, self.next_number(0..=size - 1)?, 0)
            }
            "SWAP" => masks(ALL_LANES, 0, self.group_size(1..=16)?),
            "REVERSE" => masks(ALL_LANES, 0, self.group_size(2..=32)? - 1),
            "FFT" => 0xe000 | self.next_number(0..=31)?,
            "ROTATE" => 0xc000 | self.next_number(0..=1)? << 10 | self.next_number(0..=31)? << 5,
            _ => return mode.invalid("expected a mode of swizzling"),
        };
        self.cursor.expect(")").map(|()| value)
    }

    fn group_size(&mut self, range: RangeInclusive<i64>) -> Result<i64> {
        self.cursor.expect(",")?;
        let (place, size) = (self.cursor.peek(), self.cursor.expression(self.symbols)?);
        if size.count_ones() != 1 {
            return place.invalid("expected a power of two");
        }
        within(place, size, range)
    }
}
