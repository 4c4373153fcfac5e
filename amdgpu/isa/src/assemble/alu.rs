//! Instructions of the ALUs. Each gets the shortest encoding that can say all that is written.

use super::Result;
use super::constants::{Number, constant};
use super::mnemonics::Suffix;
use super::statement::{Argument, Statement, Value};
use crate::layout::Layouts;
use crate::*;

/// Which of an instruction's operands an argument is.
#[derive(Clone, Copy, PartialEq)]
enum At {
    Def(usize),
    Source(usize),
    /// Of a factor of a scaled product.
    Scale(usize),
}

/// The source that is written as the modifier `bitop3`.
const TRUTH_TABLE: usize = 3;

fn is_short(encoding: Encoding) -> bool {
    matches!(encoding, Encoding::Vop1 | Encoding::Vop2 | Encoding::Vopc | Encoding::Vopd)
}

impl Statement<'_> {
    pub(super) fn alu(&mut self) -> Result<Instruction> {
        let mut base = Instruction::new(self.info.opcode, self.edition.encoding);
        base.extension = self.extension()?;
        base.modifiers = self.modifiers()?;
        if self.has(Traits::TRUTH_TABLE) {
            let table = self.fields.byte("bitop3", u8::MAX)?.unwrap_or(0);
            base.srcs[TRUTH_TABLE] = Operand::Immediate(table.into());
        }
        self.fields.finish()?;
        let (native, has_long) = (base.encoding, !self.has(Traits::SHORT_ONLY));
        let long = if is_short(native) && has_long { Encoding::Vop3 } else { native };
        let is_sdwa = matches!(base.extension, Extension::Sdwa(_));
        let (first, second) = match self.suffix {
            Suffix::Dual => (Encoding::Vopd, None),
            Suffix::E64 | Suffix::E64Dpp => (long, None),
            Suffix::E32 => (native, None),
            _ => (native, Some(long).filter(|&it| it != native && !is_sdwa)),
        };
        let attempt = |encoding| self.in_encoding(Instruction { encoding, ..base });
        // The long form takes the most, so its complaint is the one to hear.
        attempt(first).or_else(|error| second.map_or(Err(error), attempt))
    }

    /// The operands that are written, in the order of the text. A short form may leave VCC out.
    fn written(&self, encoding: Encoding) -> Result<Vec<(At, Slot)>> {
        let defs = self.info.defs.iter().enumerate().map(|(index, &it)| (At::Def(index), it));
        let srcs = self.info.srcs.iter().enumerate().map(|(index, &it)| (At::Source(index), it));
        let mut slots: Vec<_> = defs
            .filter(|_| !self.has(Traits::EXEC_ONLY))
            .chain(srcs.filter(|it| it.1.kind != SlotKind::Tied))
            .collect();
        match self.info.opcode {
            _ if self.has(Traits::TRUTH_TABLE) => {
                slots.retain(|it| it.0 != At::Source(TRUTH_TABLE))
            }
            _ if self.has(Traits::SCALED) => {
                slots.extend([0, 1].map(|it| (At::Scale(it), Slot::SCALE)))
            }
            Opcode::SSetregB32 | Opcode::SSetregImm32B32 => slots.reverse(),
            Opcode::SEndpgm if self.arguments.is_empty() => slots.clear(),
            _ => {}
        }
        let all = slots.len();
        if is_short(encoding) && self.arguments.len() != all {
            slots.retain(|it| it.1.ty != ValueType::Mask);
        }
        if self.arguments.len() == slots.len() { Ok(slots) } else { Err(self.wrong_count(all)) }
    }

    fn in_encoding(&self, mut out: Instruction) -> Result<Instruction> {
        let mask = if self.has(Traits::EXEC_ONLY) { sgpr::EXEC } else { sgpr::VCC };
        let unwritten = |slot: &Slot| match slot.ty {
            ValueType::Mask => Operand::Sgpr { index: mask, dwords: self.wave.mask_dwords() },
            _ => Operand::Immediate(0),
        };
        let defs = out.defs.iter_mut().zip(self.info.defs.iter());
        let all = defs.chain(out.srcs.iter_mut().zip(self.info.srcs.iter()));
        all.filter(|it| *it.0 == Operand::None).for_each(|it| *it.0 = unwritten(it.1));
        let mut placed = Vec::new();
        for ((at, slot), argument) in self.written(out.encoding)?.into_iter().zip(&self.arguments) {
            let operand = self.place(&mut out, (at, slot), argument)?;
            match (at, &mut out.extension) {
                (At::Def(index), _) => out.defs[index] = operand,
                (At::Source(index), _) => out.srcs[index] = operand,
                (At::Scale(index), Extension::Mfma(fields)) => fields.scales[index] = operand,
                (At::Scale(_), _) => unreachable!("only an MFMA is scaled"),
            }
            placed.push((operand, argument.token.offset));
        }
        for (index, slot) in self.info.srcs.iter().enumerate() {
            if slot.kind == SlotKind::Tied {
                out.srcs[index] = out.defs[self.info.tied_result(index)];
            }
        }
        // The two halves of a pair are encoded together.
        if out.encoding != Encoding::Vopd {
            self.check_encoding(&out, &placed)?;
            self.check_constant_bus(&out)?;
            self.check_accumulator(&out)?;
        }
        Ok(out)
    }

    /// Gives an argument's operand, and puts its modifiers in `out`.
    fn place(
        &self,
        out: &mut Instruction,
        (at, slot): (At, Slot),
        argument: &Argument,
    ) -> Result<Operand> {
        let &Argument { token, neg, abs, sext, half, .. } = argument;
        let operand = self.operand(argument, slot)?;
        if let Operand::Sgpr { dwords, .. } | Operand::Vgpr { dwords, .. } = operand
            && let (wanted, false) = (slot.ty.dwords(self.wave), self.has(Traits::FORMATS))
            && dwords != wanted
        {
            return token.invalid(format!("expected {wanted} registers here, not {dwords}"));
        }
        // Scalars came here in the same processors as scalar floats.
        if matches!(out.extension, Extension::Dpp16(_) | Extension::Dpp8(_))
            && at == At::Source(1)
            && !matches!(operand, Operand::Vgpr { .. })
            && !self.processor.has(Features::SCALAR_FLOAT)
        {
            return token.invalid("with DPP, the second source must be a VGPR");
        }
        let bit = if let At::Source(index) = at { 1 << index } else { Modifiers::OP_SEL_DST };
        if let Some(is_high) = half {
            let is_vgpr = matches!(operand, Operand::Vgpr { .. });
            if slot.ty.bits() != 16 || !is_vgpr || !self.processor.has(Features::TRUE16) {
                return token.invalid("the operand cannot be half of a register");
            }
            out.modifiers.op_sel |= if is_high { bit } else { 0 };
        }
        if !(neg || abs || sext) {
            return Ok(operand);
        }
        let takes_modifiers = match at {
            At::Source(index @ ..3) if slot.ty != ValueType::Mask => {
                self.has(Traits::MODS) || index == 0 && self.has(Traits::SRC0_MODS)
            }
            _ => false,
        };
        match (&mut out.extension, &argument.value) {
            (Extension::Sdwa(sdwa), _) if sext && !(neg || abs) => sdwa.sext |= bit,
            // The short encodings have no modifiers, but a constant can be given another sign.
            (Extension::None, &Value::Number(number))
                if is_short(out.encoding)
                    && slot.ty.is_float()
                    && (takes_modifiers && !sext)
                    && !matches!((number, slot.ty), (Number::Int(_), ValueType::F64)) =>
            {
                let sign = 1 << (slot.ty.bits() - 1);
                let bits = self.bits(argument, number, slot.ty)? & !(i64::from(abs) * sign);
                return Ok(constant(bits ^ (i64::from(neg) * sign), slot.ty, self.processor));
            }
            _ if takes_modifiers && !sext && !self.has(Traits::NEG_HALVES) => {
                out.modifiers.neg |= if neg { bit } else { 0 };
                out.modifiers.abs |= if abs { bit } else { 0 };
            }
            _ => return token.invalid("the operand cannot have this modifier"),
        }
        Ok(operand)
    }

    fn modifiers(&mut self) -> Result<Modifiers> {
        let mut out = Modifiers::NONE;
        let sources = self.info.srcs.len().min(3) - usize::from(self.has(Traits::KEEPS_HALF));
        let traits = self.edition.traits;
        let fields = &mut self.fields;
        let mut list = |name, is_allowed: bool| match is_allowed {
            true => fields.list(name, 1..=4, 1).map(|bits| bits.map(|bits| bits as u8)),
            false => Ok(None),
        };
        if self.edition.encoding == Encoding::Vop3p {
            let is_packed = traits.contains(Traits::NEG_HALVES);
            let (mask, selects) = (self.info.op_sel_hi_mask(), traits.contains(Traits::OP_SEL));
            out.op_sel = list("op_sel", selects)?.unwrap_or(0) & 0b111;
            out.op_sel_hi =
                list("op_sel_hi", selects)?.unwrap_or(if is_packed { mask } else { 0 }) & mask;
            out.neg = list("neg_lo", is_packed)?.unwrap_or(0);
            out.neg_hi = list("neg_hi", is_packed)?.unwrap_or(0);
        } else {
            let has_halves = self.info.has_halves && self.processor.has(Features::TRUE16);
            let bits = list("op_sel", traits.contains(Traits::OP_SEL) || has_halves)?.unwrap_or(0);
            // The item after those of the sources is the result's.
            let result = if bits >> sources & 1 != 0 { Modifiers::OP_SEL_DST } else { 0 };
            out.op_sel = bits & ((1 << sources) - 1) | result;
        }
        out.op_sel |= self.op_sel_by_other_names()?;
        let is_sdwa = self.is_sdwa();
        out.clamp = (self.has(Traits::CLAMP) || is_sdwa) && self.fields.flag("clamp")?;
        if self.has(Traits::OMOD) {
            out.omod = match (self.fields.byte("mul", 4)?, self.fields.byte("div", 2)?) {
                (None | Some(1), None) | (None, Some(1)) => 0,
                (Some(2), None) => 1,
                (Some(4), None) => 2,
                (None, Some(2)) => 3,
                _ => return self.mnemonic.invalid("expected `mul:2`, `mul:4` or `div:2`"),
            };
        }
        Ok(out)
    }

    fn op_sel_by_other_names(&mut self) -> Result<u8> {
        Ok(if self.has(Traits::SWAPS) {
            u8::from(self.bound_ctrl()?) << 1 | self.fields.byte("fi", 1)?.unwrap_or(0)
        } else if self.has(Traits::BYTE_SEL) {
            self.fields.byte("byte_sel", 3)?.map_or(0, |byte| self.info.op_sel_of_byte(byte))
        } else if self.has(Traits::SPARSE) && !self.has(Traits::MFMA) {
            self.fields.byte("index_key", 3)?.unwrap_or(0)
        } else {
            0
        })
    }

    fn bound_ctrl(&mut self) -> Result<bool> {
        let zero_sets = Layouts::of(self.processor).zero_sets_bound_ctrl;
        Ok(self.fields.byte("bound_ctrl", 1)?.is_some_and(|it| it == 1 || zero_sets))
    }

    fn check_constant_bus(&self, instruction: &Instruction) -> Result<()> {
        if !matches!(self.info.class, Class::Valu | Class::Trans) {
            return Ok(());
        }
        let mut scalars = scalars_read(instruction.opcode, &instruction.srcs, self.wave);
        if self.info.opcode == Opcode::VWritelaneB32 {
            scalars.retain(|it| !matches!(it, Operand::Sgpr { index: sgpr::M0, .. }));
        }
        let limit = if self.has(Traits::SHIFT64) { 1 } else { self.processor.constant_bus_limit() };
        self.check_scalar_count(scalars.len(), limit)
    }

    /// A long MFMA writes some of its result before it has read all of its accumulator.
    fn check_accumulator(&self, instruction: &Instruction) -> Result<()> {
        use Operand::{Agpr, Vgpr};
        match (instruction.defs[0], instruction.srcs[2]) {
            (Vgpr { index, dwords }, Vgpr { index: other, .. })
            | (Agpr { index, dwords }, Agpr { index: other, .. })
                if self.has(Traits::MFMA)
                    && self.info.srcs[2].ty == self.info.defs[0].ty
                    && dwords > 4
                    && (1..dwords).contains(&index.abs_diff(other)) =>
            {
                self.mnemonic.invalid("the result overlaps a part of the accumulator")
            }
            _ => Ok(()),
        }
    }

    fn check_scalar_count(&self, count: usize, limit: u32) -> Result<()> {
        if count <= limit as usize {
            return Ok(());
        }
        self.mnemonic.invalid(format!(
            "the instruction reads {count} SGPRs and literals, and the constant bus carries {limit}"
        ))
    }

    /// Joins this half of a VOPD pair to the one after it.
    pub(super) fn pair_with(&mut self, second: &mut Statement) -> Result<Instruction> {
        if let Some(half) = [&*self, &*second].iter().find(|it| it.suffix != Suffix::Dual) {
            return half.mnemonic.invalid("each half of a pair must be a `v_dual_` instruction");
        }
        if !self.processor.has_vopd(self.wave) {
            return self.mnemonic.invalid("only waves of 32 lanes issue pairs");
        }
        let (mut x, y) = (self.alu()?, second.alu()?);
        if !y.modifiers.is_empty()
            || (x.extension, y.extension) != (Extension::None, Extension::None)
        {
            return self.mnemonic.invalid("the halves of a pair have no modifiers");
        }
        let [a, b, c, _] = y.srcs;
        x.extension = Extension::Dual(Dual { opcode: y.opcode, def: y.defs[0], srcs: [a, b, c] });
        self.check_encoding(&x, &[(y.defs[0], second.arguments[0].token.offset)])?;
        let moves_apart = self.processor.has(Features::VOPD_MOV_SRC2)
            && (x.opcode, y.opcode) == (Opcode::VMovB32, Opcode::VMovB32);
        for (port, banks) in [(0, 4), (1, 4), (2, 2)] {
            if let (Operand::Vgpr { index, .. }, Operand::Vgpr { index: other, .. }) =
                (x.srcs[port], y.srcs[port])
                && index % banks == other % banks
                && !moves_apart
            {
                let cause = format!("both halves read source {port} from one bank of VGPRs");
                return second.mnemonic.invalid(cause);
            }
        }
        let mut scalars = scalars_read(x.opcode, &x.srcs, self.wave);
        let others = scalars_read(y.opcode, &y.srcs, self.wave);
        scalars.retain(|it| !others.contains(it));
        self.check_scalar_count(scalars.len() + others.len(), self.processor.constant_bus_limit())?;
        Ok(x)
    }

    fn is_sdwa(&self) -> bool {
        self.suffix == Suffix::Sdwa
    }

    fn extension(&mut self) -> Result<Extension> {
        if self.has(Traits::MFMA) {
            return self.mfma().map(Extension::Mfma);
        }
        let selects =
            ["dst_sel", "dst_unused", "src0_sel", "src1_sel"].iter().any(|it| self.fields.has(it));
        if self.suffix == Suffix::None && (selects || self.arguments.iter().any(|it| it.sext)) {
            self.suffix = Suffix::Sdwa;
        }
        match self.suffix {
            Suffix::Sdwa => self.sdwa().map(Extension::Sdwa),
            Suffix::None => Ok(self.dpp()?.unwrap_or(Extension::None)),
            Suffix::Dpp | Suffix::E64Dpp => {
                self.dpp()?.map_or_else(|| self.mnemonic.invalid("expected a pattern of lanes"), Ok)
            }
            Suffix::E32 | Suffix::E64 | Suffix::Dual => Ok(Extension::None),
        }
    }

    fn mfma(&mut self) -> Result<Mfma> {
        let negates = Layouts::of(self.processor).blgp_negates
            && Product::of(self.info.opcode).is_some_and(|it| it.sum == Element::F64);
        let blgp = match negates {
            true => self.fields.list("neg", 1..=3, 1)?.map(|bits| bits as u8),
            false => self.fields.byte("blgp", 7)?,
        };
        let mut out = Mfma { blgp: blgp.unwrap_or(0), ..Mfma::default() };
        out.cbsz = self.fields.byte("cbsz", 7)?.unwrap_or(0);
        if !self.has(Traits::FORMATS) {
            out.abid = self.fields.byte("abid", 15)?.unwrap_or(0);
        }
        if self.has(Traits::SCALED) {
            let low = self.fields.list("op_sel", 1..=3, 1)?.unwrap_or(0);
            let high = self.fields.list("op_sel_hi", 1..=3, 1)?.unwrap_or(0);
            out.scale_bytes = [0, 1].map(|at| (low >> at & 1 | (high >> at & 1) << 1) as u8);
        }
        Ok(out)
    }

    fn sdwa(&mut self) -> Result<Sdwa> {
        let part = |word: &str| SdwaSel::ALL.into_iter().find(|it| it.name() == word);
        let mut out = Sdwa::default();
        if self.edition.encoding != Encoding::Vopc && !self.has(Traits::WHOLE_RESULT) {
            let unused = |word: &str| SdwaUnused::ALL.into_iter().find(|it| it.name() == word);
            out.dst_sel = self.fields.word("dst_sel", part)?.unwrap_or_default();
            out.dst_unused =
                self.fields.word("dst_unused", unused)?.unwrap_or(SdwaUnused::Preserve);
        }
        for (sel, name) in
            out.src_sel.iter_mut().zip(["src0_sel", "src1_sel"]).take(self.info.srcs.len())
        {
            *sel = self.fields.word(name, part)?.unwrap_or_default();
        }
        Ok(out)
    }

    fn dpp(&mut self) -> Result<Option<Extension>> {
        let control = self.dpp_control()?;
        let bound_ctrl = control.is_some() && self.bound_ctrl()?;
        let fields = &mut self.fields;
        if control.is_none() && !fields.has("dpp8") {
            return Ok(None);
        }
        let fetch_inactive = fields.byte("fi", 1)? == Some(1);
        Ok(match control {
            Some(control) => Some(Extension::Dpp16(Dpp16 {
                control,
                row_mask: fields.byte("row_mask", 15)?.unwrap_or(15),
                bank_mask: fields.byte("bank_mask", 15)?.unwrap_or(15),
                bound_ctrl,
                fetch_inactive,
            })),
            None => fields
                .list("dpp8", 8..=8, 3)?
                .map(|lanes| Extension::Dpp8(Dpp8 { lanes, fetch_inactive })),
        })
    }

    fn dpp_control(&mut self) -> Result<Option<DppControl>> {
        use DppControl::*;
        type Pattern = (&'static str, [i64; 2], fn(u8) -> DppControl);
        let patterns: [Pattern; 10] = [
            ("row_shl", [1, 15], RowShl),
            ("row_shr", [1, 15], RowShr),
            ("row_ror", [1, 15], RowRor),
            ("wave_shl", [1, 1], |_| WaveShl),
            ("wave_rol", [1, 1], |_| WaveRol),
            ("wave_shr", [1, 1], |_| WaveShr),
            ("wave_ror", [1, 1], |_| WaveRor),
            ("row_xmask", [0, 15], RowXmask),
            (Layouts::of(self.processor).row_share.unwrap_or("row_share"), [0, 15], RowShare),
            ("row_bcast", [15, 31], |lane| if lane == 15 { RowBcast15 } else { RowBcast31 }),
        ];
        let fields = &mut self.fields;
        for (name, [least, most], pattern) in patterns {
            match fields.int(name, least..=most)? {
                Some(16..31) => return self.mnemonic.invalid("`row_bcast` takes 15 or 31"),
                Some(amount) => return Ok(Some(pattern(amount as u8))),
                None => {}
            }
        }
        Ok(match fields.list("quad_perm", 4..=4, 2)? {
            Some(lanes) => Some(QuadPerm(lanes as u8)),
            None if fields.flag("row_mirror")? => Some(RowMirror),
            None => fields.flag("row_half_mirror")?.then_some(RowHalfMirror),
        })
    }
}

/// What a vector instruction reads over the constant bus, each once.
fn scalars_read(opcode: Opcode, sources: &[Operand], wave: WaveSize) -> Vec<Operand> {
    let implicit = opcode.info().implicit_uses.iter().filter_map(|register| match register {
        ImplicitReg::Vcc => Some(Operand::Sgpr { index: sgpr::VCC, dwords: wave.mask_dwords() }),
        ImplicitReg::M0 => Some(Operand::Sgpr { index: sgpr::M0, dwords: 1 }),
        _ => None,
    });
    let mut scalars = Vec::new();
    for operand in sources.iter().copied().chain(implicit) {
        let is_scalar = match operand {
            Operand::Sgpr { index, .. } => index != sgpr::NULL,
            other => matches!(other, Operand::Literal(_) | Operand::Special(_)),
        };
        if is_scalar && !scalars.contains(&operand) {
            scalars.push(operand);
        }
    }
    scalars
}
