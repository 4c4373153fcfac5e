//! Instructions in the syntax of LLVM's assembler.

mod memory;

pub(crate) use memory::{IMAGE_DIMS, SCOPES, temporal_hints};

use std::fmt::{self, Display, Formatter, Result};

use crate::layout::Layouts;
use crate::*;

impl Instruction {
    /// The instruction as `llvm-mc` reads it for `processor`.
    pub fn display(&self, processor: &Processor) -> impl Display {
        fmt::from_fn(move |f| Printer::new(f, processor, self).instruction())
    }
}

impl Operand {
    /// The operand as `llvm-mc` reads it in a place of type `ty`.
    pub fn display(self, processor: &Processor, ty: ValueType) -> impl Display {
        fmt::from_fn(move |f| match self {
            Self::None => f.write_str("off"),
            Self::Sgpr { index, dwords } => scalar_registers(f, processor, index, dwords),
            Self::Vgpr { index, dwords } => registers(f, "v", index, dwords),
            Self::Agpr { index, dwords } => registers(f, "a", index, dwords),
            Self::Int(value) => write!(f, "{value}"),
            Self::Float(InlineFloat::InverseTwoPi) if ty.bits() == 64 => {
                f.write_str("0.15915494309189532")
            }
            Self::Float(float) => f.write_str(
                ["0.5", "-0.5", "1.0", "-1.0", "2.0", "-2.0", "4.0", "-4.0", "0.15915494"]
                    [float as usize],
            ),
            Self::Literal(dword) => {
                // The assembler would otherwise make an inline constant of it.
                let value = self.constant_bits(ty).unwrap_or_default() as i64;
                if is_inline_constant(value, ty) || is_inline_constant(dword.into(), ty) {
                    write!(f, "lit({})", literal(dword, ty))
                } else {
                    write!(f, "{}", literal(dword, ty))
                }
            }
            Self::Immediate(value @ ..=64) => write!(f, "{value}"),
            Self::Immediate(value) => write!(f, "{value:#x}"),
            Self::Special(special) => f.write_str(match special {
                Special::SharedBase => "src_shared_base",
                Special::SharedLimit => "src_shared_limit",
                Special::PrivateBase => "src_private_base",
                Special::PrivateLimit => "src_private_limit",
                Special::Vccz => "src_vccz",
                Special::Execz => "src_execz",
                Special::Scc => "src_scc",
            }),
        })
    }
}

/// A 16-bit operand ignores the high half, which the assembler sets for a negative number or a float.
fn literal(dword: u32, ty: ValueType) -> impl Display {
    fmt::from_fn(move |f| match dword as i32 {
        value if ty.bits() != 16 || u16::try_from(value).is_ok() => write!(f, "{dword:#x}"),
        value if i16::try_from(value).is_ok() => write!(f, "{value}"),
        _ => write!(f, "{:?}", f32::from_bits(dword)),
    })
}

/// Inside modifiers, the assembler takes an f64 only in this way. No NaN can be written there.
fn decimal_literal(bits: u64) -> impl fmt::Display {
    fmt::from_fn(move |f| match f64::from_bits(bits) {
        f64::INFINITY => f.write_str("1e999"),
        f64::NEG_INFINITY => f.write_str("-1e999"),
        value if is_inline_constant(bits as i64, ValueType::F64) => write!(f, "lit({value:?})"),
        value => write!(f, "{value:?}"),
    })
}

fn registers(f: &mut Formatter, file: &str, index: u8, dwords: u8) -> Result {
    match dwords {
        ..=1 => write!(f, "{file}{index}"),
        _ => write!(f, "{file}[{index}:{}]", u32::from(index) + u32::from(dwords) - 1),
    }
}

fn scalar_registers(f: &mut Formatter, processor: &Processor, index: u8, dwords: u8) -> Result {
    let named = Layouts::of(processor).named_sgprs.iter().find(|named| named.0 == index & !1);
    let pair = match index & !1 {
        _ if let (Some(named), ..=2) = (named, dwords) => named.1,
        sgpr::VCC => "vcc",
        sgpr::EXEC => "exec",
        sgpr::M0 => return f.write_str(if index == sgpr::M0 { "m0" } else { "null" }),
        sgpr::TTMP0.. => return registers(f, "ttmp", index - sgpr::TTMP0, dwords),
        _ => return registers(f, "s", index, dwords),
    };
    let half = if dwords > 1 { "" } else { ["_lo", "_hi"][usize::from(index % 2)] };
    write!(f, "{pair}{half}")
}

struct Printer<'a, 'f> {
    f: &'a mut Formatter<'f>,
    processor: &'a Processor,
    instruction: &'a Instruction,
    info: &'static OpcodeInfo,
    edition: Option<&'static Edition>,
    /// What comes before the next operand.
    separator: &'static str,
}

impl<'a, 'f> Printer<'a, 'f> {
    fn new(
        f: &'a mut Formatter<'f>,
        processor: &'a Processor,
        instruction: &'a Instruction,
    ) -> Self {
        let info = instruction.opcode.info();
        Self { f, processor, instruction, info, edition: info.edition(processor), separator: " " }
    }

    fn has(&self, traits: Traits) -> bool {
        self.edition.is_some_and(|edition| edition.traits.contains(traits))
    }

    fn item(&mut self, item: impl Display) -> Result {
        write!(self.f, "{}{item}", std::mem::replace(&mut self.separator, ", "))
    }

    fn operand(&mut self, operand: Operand, ty: ValueType) -> Result {
        self.item(operand.display(self.processor, ty))
    }

    fn source(&mut self, index: usize) -> Result {
        self.operand(self.instruction.srcs[index], self.info.source(index).ty)
    }

    fn flag(&mut self, set: bool, text: impl Display) -> Result {
        if set { write!(self.f, " {text}") } else { Ok(()) }
    }

    fn instruction(&mut self) -> Result {
        self.mnemonic()?;
        match (self.instruction.opcode, self.instruction.srcs[0]) {
            _ if self.instruction.encoding.is_memory() => self.memory(),
            (Opcode::SWaitcnt, Operand::Immediate(operand)) => self.wait(operand as u16),
            (Opcode::SEndpgm, Operand::Immediate(0)) => Ok(()),
            (Opcode::SSetregB32 | Opcode::SSetregImm32B32, _) => {
                self.source(1)?;
                self.alu_source(0)
            }
            _ => {
                self.alu_operands()?;
                self.modifiers()?;
                self.extension()
            }
        }
    }

    fn mnemonic(&mut self) -> Result {
        let mnemonic = self.edition.map_or(self.info.name, |edition| edition.mnemonic).as_str();
        let encoding = self.instruction.encoding;
        let suffix = match (encoding, self.instruction.extension) {
            (Encoding::Vopd, _) => {
                return write!(self.f, "v_dual_{}", mnemonic.trim_start_matches("v_"));
            }
            (_, Extension::Sdwa(_)) => "_sdwa",
            (Encoding::Vop3 | Encoding::Vop3p, Extension::Dpp16(_) | Extension::Dpp8(_)) => {
                "_e64_dpp"
            }
            (_, Extension::Dpp16(_) | Extension::Dpp8(_)) => "_dpp",
            (Encoding::Vop3, _) if self.edition.is_some_and(|it| it.encoding != encoding) => "_e64",
            _ if self.has(Traits::SHORT_ONLY) || self.info.srcs.is_empty() => "",
            (Encoding::Vop1 | Encoding::Vop2 | Encoding::Vopc, _) => "_e32",
            _ => "",
        };
        write!(self.f, "{mnemonic}{suffix}")
    }

    fn wait(&mut self, operand: u16) -> Result {
        let generation = self.processor.generation;
        let (counts, none) =
            (WaitCounts::decode(generation, operand), WaitCounts::none(generation));
        if counts == none || counts.encode(generation) != operand {
            return self.source(0);
        }
        self.flag(counts.vm != none.vm, format_args!("vmcnt({})", counts.vm))?;
        self.flag(counts.exp != none.exp, format_args!("expcnt({})", counts.exp))?;
        self.flag(counts.lgkm != none.lgkm, format_args!("lgkmcnt({})", counts.lgkm))
    }

    /// For gfx12, LLVM reads halves only with `+real-true16`, so they are named only if need be.
    fn names_halves(&self) -> bool {
        let has_list = self.instruction.encoding == Encoding::Vop3 && self.has(Traits::OP_SEL);
        let needs_names =
            !self.has(Traits::FAKE16) || self.instruction.modifiers.op_sel != 0 && !has_list;
        Layouts::of(self.processor).has(Features::TRUE16)
            && (Layouts::of(self.processor).names_all_halves || needs_names)
    }

    /// The suffix that names a half of a 16-bit VGPR, where the syntax has one.
    fn half(&self, operand: Operand, ty: ValueType, op_sel_bit: u8) -> &'static str {
        let has_halves = matches!(operand, Operand::Vgpr { .. })
            && ty.bits() == 16
            && self.instruction.encoding != Encoding::Vop3p
            && self.names_halves();
        match (has_halves, self.instruction.modifiers.op_sel & op_sel_bit) {
            (false, _) => "",
            (true, 0) => ".l",
            (true, _) => ".h",
        }
    }

    /// The bits of `op_sel` that need no list, since a register's suffix says them.
    fn named_halves(&self) -> u8 {
        let Instruction { defs, srcs, .. } = *self.instruction;
        let result = self.info.defs.first().map(|slot| (defs[0], slot.ty, Modifiers::OP_SEL_DST));
        let sources = self.info.srcs.iter().zip(0..).map(|(slot, at)| (srcs[at], slot.ty, 1 << at));
        let named = sources.chain(result).filter(|&(it, ty, bit)| self.half(it, ty, bit) == ".h");
        named.fold(0, |bits, (_, _, bit)| bits | bit)
    }

    fn alu_operands(&mut self) -> Result {
        let Instruction { defs, encoding, .. } = *self.instruction;
        if !self.has(Traits::EXEC_ONLY) {
            for (slot, def) in self.info.defs.iter().zip(defs) {
                self.operand(def, slot.ty)?;
                self.f.write_str(self.half(def, slot.ty, Modifiers::OP_SEL_DST))?;
            }
        }
        for (index, slot) in self.info.srcs.iter().enumerate() {
            let unwritten_vcc = encoding == Encoding::Vopd && slot.ty == ValueType::Mask;
            if let (3, Operand::Immediate(table)) = (index, self.instruction.srcs[index]) {
                self.flag(table != 0, format_args!("bitop3:{table:#x}"))?;
            } else if slot.kind != SlotKind::Tied && !unwritten_vcc {
                self.alu_source(index)?;
            }
        }
        Ok(())
    }

    fn alu_source(&mut self, index: usize) -> Result {
        let Instruction { srcs, modifiers, extension, .. } = *self.instruction;
        let (operand, slot, bit) = (srcs[index], self.info.source(index), 1 << index);
        if let (SlotKind::Literal, Operand::Literal(dword)) = (slot.kind, operand) {
            return self.item(literal(dword, slot.ty));
        }
        let neg = modifiers.neg & bit != 0 && !self.has(Traits::NEG_HALVES);
        let bar = if modifiers.abs & bit != 0 { "|" } else { "" };
        let is_register = matches!(operand, Operand::Sgpr { .. } | Operand::Vgpr { .. });
        let (open, close) = match extension {
            Extension::Sdwa(sdwa) if sdwa.sext & bit != 0 => ("sext(", ")"),
            _ if neg && is_register => ("-", ""),
            _ if neg => ("neg(", ")"),
            _ => ("", ""),
        };
        if let (Operand::Literal(_), ValueType::F64, Some(bits)) =
            (operand, slot.ty, operand.constant_bits(slot.ty))
            && (neg || !bar.is_empty())
            && !f64::from_bits(bits).is_nan()
        {
            return self.item(format_args!("{open}{bar}{}{bar}{close}", decimal_literal(bits)));
        }
        let half = self.half(operand, slot.ty, bit);
        let text = operand.display(self.processor, slot.ty);
        self.item(format_args!("{open}{bar}{text}{half}{bar}{close}"))
    }

    /// Writes `name:[..]` with `count` fields of `width` bits, lowest first.
    fn list(&mut self, name: &str, bits: u32, count: usize, width: usize) -> Result {
        write!(self.f, " {name}:")?;
        for index in 0..count {
            let value = bits >> (index * width) & ((1 << width) - 1);
            write!(self.f, "{}{value}", if index == 0 { '[' } else { ',' })?;
        }
        self.f.write_str("]")
    }

    fn modifiers(&mut self) -> Result {
        let Modifiers { neg, neg_hi, op_sel, op_sel_hi, clamp, omod, .. } =
            self.instruction.modifiers;
        let sources = self.info.srcs.len().min(3) - usize::from(self.has(Traits::KEEPS_HALF));
        match self.instruction.encoding {
            Encoding::Vop3p => {
                let packed = self.has(Traits::NEG_HALVES);
                let is_key = self.has(Traits::SPARSE);
                self.flag(is_key && op_sel != 0, format_args!("index_key:{op_sel}"))?;
                let lists = [
                    ("op_sel", if is_key { 0 } else { op_sel }, 0),
                    ("op_sel_hi", op_sel_hi, if packed { self.info.op_sel_hi_mask() } else { 0 }),
                    ("neg_lo", if packed { neg } else { 0 }, 0),
                    ("neg_hi", neg_hi, 0),
                ];
                for (name, bits, _) in lists.into_iter().filter(|(_, bits, usual)| bits != usual) {
                    self.list(name, bits.into(), sources, 1)?;
                }
            }
            // The lane permutes keep two flags of their own here.
            Encoding::Vop3 if self.has(Traits::SWAPS) => {
                self.flag(op_sel & 2 != 0, "bound_ctrl:1")?;
                self.flag(op_sel & 1 != 0, "fi:1")?;
            }
            Encoding::Vop3 if op_sel != 0 && self.has(Traits::PERMLANE) => {
                self.list("op_sel", op_sel.into(), 2, 1)?;
            }
            Encoding::Vop3 if op_sel != 0 && self.has(Traits::BYTE_SEL) => {
                let byte = (0..4).find(|&byte| self.info.op_sel_of_byte(byte) == op_sel);
                write!(self.f, " byte_sel:{}", byte.unwrap_or_default())?;
            }
            Encoding::Vop3 if op_sel & !self.named_halves() != 0 => {
                let result = u32::from(op_sel & Modifiers::OP_SEL_DST != 0);
                let bits = u32::from(op_sel & !Modifiers::OP_SEL_DST) | result << sources;
                self.list("op_sel", bits, sources + 1, 1)?;
            }
            _ => {}
        }
        self.flag(clamp, "clamp")?;
        self.flag(omod != 0, ["", "mul:2", "mul:4", "div:2"][usize::from(omod & 3)])
    }

    fn extension(&mut self) -> Result {
        match self.instruction.extension {
            Extension::Sdwa(sdwa) => self.sdwa(sdwa),
            Extension::Dpp16(dpp) => {
                self.dpp_control(dpp.control)?;
                write!(self.f, " row_mask:{:#x} bank_mask:{:#x}", dpp.row_mask, dpp.bank_mask)?;
                self.flag(dpp.bound_ctrl, "bound_ctrl:1")?;
                self.flag(dpp.fetch_inactive, "fi:1")
            }
            Extension::Dpp8(dpp) => {
                self.list("dpp8", dpp.lanes, 8, 3)?;
                self.flag(dpp.fetch_inactive, "fi:1")
            }
            Extension::Dual(Dual { opcode, def, srcs: [a, b, c] }) => {
                let (defs, srcs) = ([def, Operand::None], [a, b, c, Operand::None]);
                let second = Instruction { defs, srcs, ..Instruction::new(opcode, Encoding::Vopd) };
                write!(self.f, " :: {}", second.display(self.processor))
            }
            Extension::Mfma(Mfma { cbsz, abid, blgp, scales, scale_bytes: [a, b] }) => {
                if self.has(Traits::SCALED) {
                    scales.into_iter().try_for_each(|it| self.operand(it, ValueType::B32))?;
                    if (a | b) & 1 != 0 {
                        self.list("op_sel", (a & 1 | (b & 1) << 1).into(), 3, 1)?;
                    }
                    self.list("op_sel_hi", (a >> 1 | b & 2).into(), 3, 1)?;
                }
                self.flag(cbsz != 0, format_args!("cbsz:{cbsz}"))?;
                self.flag(abid != 0, format_args!("abid:{abid}"))?;
                if blgp != 0
                    && Layouts::of(self.processor).blgp_negates
                    && Product::of(self.info.opcode).is_some_and(|it| it.sum == Element::F64)
                {
                    return self.list("neg", blgp.into(), 3, 1);
                }
                self.flag(blgp != 0, format_args!("blgp:{blgp}"))
            }
            Extension::None | Extension::Memory(_) | Extension::Image(_) => Ok(()),
        }
    }

    fn sdwa(&mut self, sdwa: Sdwa) -> Result {
        if self.instruction.encoding != Encoding::Vopc && !self.has(Traits::WHOLE_RESULT) {
            write!(
                self.f,
                " dst_sel:{} dst_unused:{}",
                sdwa.dst_sel.name(),
                sdwa.dst_unused.name()
            )?;
        }
        for (index, sel) in sdwa.src_sel.into_iter().enumerate().take(self.info.srcs.len()) {
            write!(self.f, " src{index}_sel:{}", sel.name())?;
        }
        Ok(())
    }

    fn dpp_control(&mut self, control: DppControl) -> Result {
        let (name, amount) = match control {
            DppControl::QuadPerm(lanes) => return self.list("quad_perm", lanes.into(), 4, 2),
            DppControl::RowMirror => return self.f.write_str(" row_mirror"),
            DppControl::RowHalfMirror => return self.f.write_str(" row_half_mirror"),
            DppControl::RowShl(amount) => ("row_shl", amount),
            DppControl::RowShr(amount) => ("row_shr", amount),
            DppControl::RowRor(amount) => ("row_ror", amount),
            DppControl::WaveShl => ("wave_shl", 1),
            DppControl::WaveRol => ("wave_rol", 1),
            DppControl::WaveShr => ("wave_shr", 1),
            DppControl::WaveRor => ("wave_ror", 1),
            DppControl::RowBcast15 => ("row_bcast", 15),
            DppControl::RowBcast31 => ("row_bcast", 31),
            DppControl::RowShare(lane) => {
                (Layouts::of(self.processor).row_share.unwrap_or("row_share"), lane)
            }
            DppControl::RowXmask(mask) => ("row_xmask", mask),
        };
        write!(self.f, " {name}:{amount}")
    }
}
