//! Accesses through a buffer descriptor. Their pseudos differ in too many ways to list in rules.

use super::Amdgpu;
use super::named::malformed;
use super::source::{is_vector, part_of};
use crate::target::intrinsics::{Buffer, policy};
use crate::target::opcodes::*;
use gisel::Result;
use gisel::ir::{Flags, Operand, Reg, op};
use gisel::select::Selection;
use gisel_amdgpu_isa::cache_policy::{DLC, GLC};
use gisel_amdgpu_isa::{Generation, OperandName::*};
use smallvec::SmallVec;

/// How pseudos name an access of so many bytes: a load, then a store.
const SIZES: [(u32, [&str; 2]); 8] = [
    (1, ["UBYTE", "BYTE"]),
    (2, ["USHORT", "SHORT"]),
    (4, ["DWORD"; 2]),
    (8, ["DWORDX2"; 2]),
    (12, ["DWORDX3"; 2]),
    (16, ["DWORDX4"; 2]),
    (32, ["DWORDX8"; 2]),
    (64, ["DWORDX16"; 2]),
];

fn size_names(cx: &Selection, bytes: u32) -> Result<[&'static str; 2]> {
    SIZES.iter().find(|size| size.0 == bytes).map(|size| size.1).ok_or_else(|| malformed(cx))
}

impl Amdgpu<'_> {
    pub(super) fn select_buffer(
        &mut self,
        cx: &mut Selection,
        mut result: Reg,
        uses: &[Operand],
    ) -> Result<()> {
        let (
            &[resource, scalar_offset, index, offset, immediate, member, aux, data, ..],
            Some(mem),
        ) = (uses, cx.mem())
        else {
            return Err(malformed(cx));
        };
        let (member, has_offset) = (Buffer(member.imm()), cx.constant(offset.reg()) != Some(0));
        let (mode, address) = match (member.is_structured(), has_offset) {
            (false, false) => ("_OFFSET", offset),
            (false, true) => ("_OFFEN", offset),
            (true, false) => ("_IDXEN", index),
            (true, true) => ("_BOTHEN", self.vector_tuple(cx, &[index, offset])?),
        };
        let mut cache = policy::cache_bits(aux.imm(), self.processor);
        let name = match cx.body.opcode(cx.root()) {
            G_AMDGPU_BUFFER_LOAD => ["BUFFER_LOAD_", size_names(cx, mem.ty.bytes())?[0], mode, ""],
            G_AMDGPU_BUFFER_STORE => {
                ["BUFFER_STORE_", size_names(cx, mem.ty.bytes())?[1], mode, ""]
            }
            _ => {
                let forms = member.atomic().map_or(&[][..], |atomic| atomic.forms);
                let form =
                    forms.iter().find(|form| form.0 == mem.ty).ok_or_else(|| malformed(cx))?;
                let returns = cx.is_read(result);
                cache = if returns { cache | GLC } else { cache & !GLC };
                ["BUFFER_ATOMIC_", form.1, mode, if returns { "_RTN" } else { "" }]
            }
        };
        let pseudo = self.pseudo_named(cx, &name)?;
        let operands = [
            (Vdata, data),
            (VdataIn, data),
            (Vaddr, address),
            (Srsrc, resource),
            (Soffset, scalar_offset),
            (Offset, immediate),
            (Cpol, cache.into()),
            (Swz, policy::swizzle(aux.imm(), self.processor).into()),
        ];
        // A compare-and-swap gives its result in the first half of its data.
        if pseudo.info().defs == 1 && name[1].starts_with("CMPSWAP") {
            let pair = self.emit_named(cx, pseudo, Reg::NONE, &operands)?;
            let old = part_of(pair.into(), 0, self.words(mem.ty));
            return self.emit_common(cx, op::COPY, &mut result, &[old]);
        }
        self.emit_named(cx, pseudo, result, &operands).map(drop)
    }

    /// Words side by side in VGPRs.
    pub(super) fn vector_tuple(
        &mut self,
        cx: &mut Selection,
        words: &[Operand],
    ) -> Result<Operand> {
        if let [word] = *words {
            return Ok(word);
        }
        let mut tuple = self.temporary(cx, gisel::ir::Bank::Vector, words.len() as u8)?;
        self.emit_common(cx, op::REG_SEQUENCE, &mut tuple, words)?;
        Ok(tuple.into())
    }

    pub(super) fn select_scalar_buffer(
        &mut self,
        cx: &mut Selection,
        result: Reg,
        uses: &[Operand],
    ) -> Result<()> {
        if is_vector(cx, result) {
            return self.select_scalar_buffer_per_lane(cx, result, uses);
        }
        let generation = self.processor.generation;
        let (form, scalar_offset, immediate) = self.scalar_buffer_offset(cx, uses[1].reg());
        let bytes = cx.body.ty(result).bytes();
        // A load that is replayed must still have its descriptor.
        let replay = if self.xnack && bytes > 4 { "_ec" } else { "" };
        let name = ["S_BUFFER_LOAD_", size_names(cx, bytes)?[0], form, replay];
        let pseudo = self.pseudo_named(cx, &name)?;
        let cache = match policy::cache_bits(uses[2].imm(), self.processor) {
            _ if generation < Generation::Gfx8 => 0,
            bits if generation < Generation::Gfx12 => bits & (GLC | DLC),
            bits => bits,
        };
        let operands = [
            (Sbase, uses[0]),
            (Soffset, scalar_offset.into()),
            (Offset, immediate.into()),
            (Cpol, cache.into()),
        ];
        self.emit_named(cx, pseudo, result, &operands).map(drop)
    }

    /// The pseudo's suffix, its register, and its immediate in the generation's unit.
    fn scalar_buffer_offset(&self, cx: &Selection, offset: Reg) -> (&'static str, Reg, i64) {
        let generation = self.processor.generation;
        let (unit, bits) = match generation {
            Generation::Gfx6 | Generation::Gfx7 => (4, 8),
            Generation::Gfx12 => (1, 23),
            _ => (1, 20),
        };
        // The hardware drops the low two bits of each part, and its sum does not wrap.
        let in_units = |reg: Reg| {
            cx.constant(reg).filter(|bytes| bytes % 4 == 0).map(|it| i64::from(it as u32) / unit)
        };
        let fits = |units: &i64| *units < 1 << bits;
        match in_units(offset) {
            Some(units) if fits(&units) => return ("_IMM", offset, units),
            Some(units) if generation == Generation::Gfx7 => return ("_IMM_ci", offset, units),
            _ if generation < Generation::Gfx9 => return ("_SGPR", offset, 0),
            _ => {}
        }
        let cannot_wrap = |inst| cx.body.flags(inst).contains(Flags::NUW);
        if let Some(&[base, constant]) = cx.defined_by(offset, op::G_ADD)
            && cx.def(offset).is_some_and(cannot_wrap)
            && let Some(units) = in_units(constant.reg()).filter(fits)
        {
            return ("_SGPR_IMM", base.reg(), units);
        }
        ("_SGPR_IMM", offset, 0)
    }

    /// Where lanes have offsets of their own, the vector unit loads four words at a time.
    fn select_scalar_buffer_per_lane(
        &mut self,
        cx: &mut Selection,
        mut result: Reg,
        uses: &[Operand],
    ) -> Result<()> {
        let bytes = cx.body.ty(result).bytes();
        let name = ["BUFFER_LOAD_", size_names(cx, bytes.min(16))?[0], "_OFFEN"];
        let pseudo = self.pseudo_named(cx, &name)?;
        let cache = policy::cache_bits(uses[2].imm(), self.processor);
        let mut pieces = SmallVec::<[Operand; 4]>::new();
        for offset in (0..i64::from(bytes)).step_by(16) {
            let operands = [
                (Vaddr, uses[1]),
                (Srsrc, uses[0]),
                (Soffset, Operand::Imm(0)),
                (Offset, offset.into()),
                (Cpol, cache.into()),
            ];
            let piece = if bytes <= 16 { result } else { Reg::NONE };
            pieces.push(self.emit_named(cx, pseudo, piece, &operands)?.into());
        }
        if bytes <= 16 {
            Ok(())
        } else {
            self.emit_common(cx, op::REG_SEQUENCE, &mut result, &pieces)
        }
    }
}
