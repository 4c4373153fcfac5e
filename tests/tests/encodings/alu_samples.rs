//! Samples of scalar and vector ALU operations.

use gisel_amdgpu_isa::*;

use crate::samples::Sampler;

impl Sampler {
    pub fn alu(&mut self) {
        if self.has(Traits::MFMA) {
            return self.mfma();
        }
        let native = self.edition.encoding;
        let is_short = matches!(native, Encoding::Vop1 | Encoding::Vop2 | Encoding::Vopc);
        let long = (is_short && !self.has(Traits::SHORT_ONLY)).then_some(Encoding::Vop3);
        for encoding in [native].into_iter().chain(long).filter(|&it| it != Encoding::Vopd) {
            let basic = self.basic(encoding);
            self.samples.push(basic);
            self.sources(basic);
            self.halves(basic);
            match encoding {
                Encoding::Vop3 => self.vop3_modifiers(basic),
                Encoding::Vop3p => self.packed_modifiers(basic),
                _ if self.has(Traits::SDWA) => self.sdwa(basic),
                _ => {}
            }
            if self.has(Traits::DPP)
                && (self.is_from(Generation::Gfx11) || encoding != Encoding::Vop3)
            {
                self.dpp(basic);
            }
        }
        if self.edition.dual_number.is_some() && self.wave == WaveSize::Wave32 {
            self.duals();
        }
    }

    /// Each kind of operand, in each source that takes more than one kind.
    fn sources(&mut self, basic: Instruction) {
        let is_long = matches!(basic.encoding, Encoding::Vop3 | Encoding::Vop3p);
        let is_scalar = basic.encoding <= Encoding::Sopp;
        let reads = |slot: &Slot| slot.ty == ValueType::Mask || slot.kind == SlotKind::Literal;
        let bus_is_free = is_scalar
            || !(self.info.srcs.iter().any(reads)
                || self
                    .info
                    .implicit_uses
                    .iter()
                    .any(|&it| matches!(it, ImplicitReg::Vcc | ImplicitReg::M0)));
        let has_literal = self.info.srcs.iter().any(|slot| slot.kind == SlotKind::Literal);
        for (index, &Slot { kind, ty }) in self.info.srcs.iter().enumerate() {
            if !matches!(kind, SlotKind::Any | SlotKind::Scalar)
                || index > 0 && !is_long && !is_scalar && kind == SlotKind::Any
            {
                continue;
            }
            let mut operands = vec![Operand::Int(-16), Operand::Int(64)];
            operands.retain(|_| self.processor.is_inline_constant(64, ty));
            if ty.is_float() || matches!(ty.bits(), 32 | 64) {
                let float = InlineFloat::ALL[(self.info.opcode as usize + index) % 9];
                let exists = self.processor.is_inline_constant(float.bits(ty) as i64, ty);
                operands.extend((exists && !self.is_barrier()).then_some(Operand::Float(float)));
            }
            let takes_sgprs = !self.is_barrier()
                && (self.info.opcode != Opcode::VAccvgprWriteB32
                    || self.with(Features::UNIFIED_VGPRS));
            if bus_is_free && takes_sgprs && ty.bits() <= 64 && (is_scalar || kind == SlotKind::Any)
            {
                operands.extend([self.sgpr(6, ty), self.sgpr(sgpr::EXEC, ty)]);
                if ty.bits() <= 32 {
                    operands.push(self.sgpr(sgpr::M0, ty));
                }
                if !self.has(Traits::NO_LITERAL)
                    && (!is_long || self.with(Features::VOP3_LITERAL))
                    && !has_literal
                {
                    operands.push(Operand::Literal(if ty.bits() == 16 {
                        0x1234
                    } else {
                        0x1234_5678
                    }));
                }
            }
            if self.info.opcode == Opcode::SMovB64 {
                let exists = |it: &Special| match it {
                    Special::Scc => true,
                    Special::Vccz | Special::Execz => !self.is_from(Generation::Gfx11),
                    _ => self.with(Features::APERTURE_REGISTERS),
                };
                operands.extend(Special::ALL.into_iter().filter(exists).map(Operand::Special));
                operands.extend([Operand::Literal(1), self.sgpr(sgpr::TTMP0 + 2, ty)]);
                let peculiar = match self.processor.generation {
                    Generation::Gfx6 => 102,
                    Generation::Gfx7 => sgpr::GFX7_FLAT_SCRATCH,
                    Generation::Gfx8 | Generation::Gfx9 => sgpr::FLAT_SCRATCH,
                    _ => sgpr::NULL,
                };
                operands.push(self.sgpr(peculiar, ty));
            }
            for operand in operands {
                self.add(basic, |it| it.srcs[index] = operand);
            }
        }
    }

    /// The high half of each 16-bit operand.
    fn halves(&mut self, basic: Instruction) {
        if basic.encoding <= Encoding::Sopp || basic.encoding == Encoding::Vop3p {
            return;
        }
        if self.info.name.starts_with("v_s_")
            || !self.is_from(Generation::Gfx11) && !self.has(Traits::OP_SEL)
        {
            return;
        }
        let sources =
            self.source_bits(|slot| slot.ty.bits() == 16 && slot.kind != SlotKind::Literal);
        for bit in each_bit(sources) {
            self.add(basic, |it| it.modifiers.op_sel = bit);
        }
        if self.info.defs.first().is_some_and(|def| def.ty.bits() == 16) {
            let tied = self.info.srcs.iter().position(|slot| slot.kind == SlotKind::Tied);
            let op_sel = Modifiers::OP_SEL_DST | tied.map_or(0, |index| 1 << index);
            self.add(basic, |it| it.modifiers.op_sel = op_sel);
        }
    }

    fn float_modifiers(&mut self, basic: Instruction) {
        for bit in each_bit(self.source_bits(|slot| slot.ty.is_float())) {
            self.add(basic, |it| it.modifiers.neg = bit);
            if self.info.defs.len() == 1 {
                self.add(basic, |it| it.modifiers.abs = bit);
            }
        }
    }

    fn result_modifiers(&mut self, basic: Instruction) {
        let clamps =
            self.with(Features::INT_CLAMP) || matches!(*self.info.defs, [it] if it.ty.is_float());
        if self.has(Traits::CLAMP) && clamps && !self.info.name.starts_with("v_align") {
            self.add(basic, |it| it.modifiers.clamp = true);
        }
        let scales = self.with(Features::SDWA_SCALAR) || basic.extension == Extension::None;
        if self.has(Traits::OMOD) && scales && self.info.defs[0].ty.is_float() {
            let omod = 1 + (self.info.opcode as usize % 3) as u8;
            self.add(basic, |it| it.modifiers.omod = omod);
        }
    }

    fn vop3_modifiers(&mut self, basic: Instruction) {
        if self.has(Traits::MODS | Traits::SRC0_MODS) {
            self.float_modifiers(basic);
        }
        if self.has(Traits::CONVERGENT) && self.has(Traits::OP_SEL | Traits::SWAPS) {
            self.add(basic, |it| it.modifiers.op_sel = 0b10);
        }
        if self.has(Traits::TRUTH_TABLE) {
            self.add(basic, |it| it.srcs[3] = Operand::Immediate(0x9c));
        }
        // The part of the result that a narrow conversion writes.
        if self.info.name.starts_with("v_cvt")
            && self.info.srcs.iter().any(|it| it.kind == SlotKind::Tied)
        {
            self.add(basic, |it| it.modifiers.op_sel = Modifiers::OP_SEL_DST);
        }
        self.result_modifiers(basic);
    }

    fn packed_modifiers(&mut self, basic: Instruction) {
        self.result_modifiers(basic);
        if self.has(Traits::SPARSE) && !self.info.name.contains("x64_") {
            self.add(basic, |it| it.modifiers.op_sel = 1);
        }
        if !self.has(Traits::NEG_HALVES) {
            self.float_modifiers(basic);
        } else if self.info.srcs[0].ty.is_float() || self.info.name.contains("_iu") {
            self.add(basic, |it| it.modifiers.neg = 0b01);
            if self.info.srcs[0].ty.is_float() {
                self.add(basic, |it| it.modifiers.neg_hi = 0b10);
            }
        }
        let is_fixed = self.processor.family == Family::Gfx942 && self.info.name.contains("dot");
        if self.has(Traits::OP_SEL) && !is_fixed {
            let bits =
                if self.info.class == Class::Matrix { 0b100 } else { self.source_bits(|_| true) };
            for bit in each_bit(bits) {
                self.add(basic, |it| it.modifiers.op_sel = bit);
                self.add(basic, |it| it.modifiers.op_sel_hi ^= bit);
            }
        }
    }

    fn sdwa(&mut self, mut basic: Instruction) {
        let sel = |turn: usize| SdwaSel::ALL[(self.info.opcode as usize + turn) % 7];
        let mut sdwa = Sdwa::default();
        for index in 0..self.info.srcs.len().min(2) {
            sdwa.src_sel[index] = sel(index);
        }
        if basic.encoding != Encoding::Vopc && !self.has(Traits::WHOLE_RESULT) {
            (sdwa.dst_sel, sdwa.dst_unused) =
                (sel(2), SdwaUnused::ALL[self.info.opcode as usize % 3]);
        }
        basic.extension = Extension::Sdwa(sdwa);
        self.samples.push(basic);
        self.float_modifiers(basic);
        if self.info.opcode != Opcode::VCndmaskB32 && !self.has(Traits::WHOLE_RESULT) {
            for sext in each_bit(self.source_bits(|slot| !slot.ty.is_float())) {
                self.add(basic, |it| it.extension = Extension::Sdwa(Sdwa { sext, ..sdwa }));
            }
        }
        if basic.encoding != Encoding::Vopc {
            self.result_modifiers(basic);
        }
        if !self.with(Features::SDWA_SCALAR) {
            return;
        }
        if basic.encoding == Encoding::Vopc && !self.has(Traits::EXEC_ONLY) {
            let mask = self.sgpr(10, ValueType::Mask);
            self.add(basic, |it| it.defs[0] = mask);
        }
        for index in 0..self.info.srcs.len().min(2) {
            self.add(basic, |it| it.srcs[index] = Operand::Int(7));
            if self.info.srcs.len() < 3 {
                self.add(basic, |it| it.srcs[index] = Operand::Sgpr { index: 5, dwords: 1 });
            }
        }
    }

    fn dpp(&mut self, mut basic: Instruction) {
        let controls: Vec<_> = (0xfe..0x170)
            .filter_map(DppControl::from_code)
            .filter(|control| control.is_on(self.processor.family))
            .collect();
        let turn = self.info.opcode as usize;
        let dpp = |control| Dpp16 {
            control,
            row_mask: 0xa,
            bank_mask: 0x3,
            bound_ctrl: turn.is_multiple_of(2),
            fetch_inactive: self.with(Features::DPP8) && turn.is_multiple_of(3),
        };
        let patterns: Vec<_> = controls.into_iter().map(dpp).map(Extension::Dpp16).collect();
        basic.extension = patterns[turn % patterns.len()];
        self.samples.push(basic);
        self.halves(basic);
        if self.has(Traits::MODS) && !self.has(Traits::NEG_HALVES) {
            self.float_modifiers(basic);
        }
        if self.info.opcode == Opcode::VMovB32 {
            self.samples
                .extend(patterns.iter().map(|&extension| Instruction { extension, ..basic }));
        }
        if self.with(Features::DPP8) {
            let dpp8 = Dpp8 { lanes: 0o1357_0246, fetch_inactive: turn.is_multiple_of(2) };
            self.add(basic, |it| it.extension = Extension::Dpp8(dpp8));
        }
    }

    /// Each operand in each file that it can be in.
    fn mfma(&mut self) {
        let file = |operand, in_agprs| match operand {
            Operand::Vgpr { dwords, index } if in_agprs => Operand::Agpr { index, dwords },
            _ => operand,
        };
        let mut basic = self.basic(Encoding::Vop3p);
        let mut plain = Mfma::default();
        if self.has(Traits::SCALED) {
            plain.scales = [7, 9].map(|index| Operand::Vgpr { index, dwords: 1 });
        }
        let blgp = if self.has(Traits::SPARSE) { 0 } else { 3 };
        let mut fields = Mfma { cbsz: 1, abid: 2, blgp, ..plain };
        if self.has(Traits::FORMATS) {
            (plain.cbsz, plain.blgp) = (4, 4);
            fields = Mfma {
                scale_bytes: [1, 2].map(|it| it * u8::from(self.has(Traits::SCALED))),
                ..plain
            };
            self.formats(basic, fields);
        }
        basic.extension = Extension::Mfma(plain);
        for choice in 0..if self.with(Features::UNIFIED_VGPRS) { 8 } else { 4 } {
            let mut sample = basic;
            let [a, b, c, _] = basic.srcs;
            sample.defs[0] = file(basic.defs[0], choice < 4);
            sample.srcs[..3].copy_from_slice(&[
                file(a, choice & 1 != 0),
                file(b, choice & 2 != 0),
                file(c, choice < 4),
            ]);
            self.samples.push(sample);
            self.add(sample, |it| it.extension = Extension::Mfma(fields));
            if !self.with(Features::MFMA_CONSTANT_BUG) && !self.has(Traits::SPARSE) {
                self.add(sample, |it| it.srcs[2] = Operand::Int(0));
            }
        }
    }

    /// Each format for each factor.
    fn formats(&mut self, basic: Instruction, fields: Mfma) {
        for cbsz in 0..5 {
            let fields = Mfma { cbsz, blgp: (cbsz + 2) % 5, ..fields };
            self.add(basic, |it| {
                it.extension = Extension::Mfma(fields);
                for (at, format) in fields.formats().unwrap().into_iter().enumerate() {
                    it.srcs[at] =
                        Operand::Vgpr { index: 100 + 10 * at as u8, dwords: format.bits() as u8 };
                }
            });
        }
    }

    /// The operation as each half that it can be, beside a move.
    fn duals(&mut self) {
        let vgpr = |index| Operand::Vgpr { index, dwords: 1 };
        let own = self.basic(Encoding::Vopd);
        let mut other = Instruction::new(Opcode::VMovB32, Encoding::Vopd);
        (other.defs[0], other.srcs[0]) = (vgpr(200), vgpr(202));
        let can_be_first = self.edition.dual_number < Some(16);
        for (first, second) in
            [(other, own)].into_iter().chain(can_be_first.then_some((own, other)))
        {
            let [a, b, c, _] = second.srcs;
            let dual = Dual { opcode: second.opcode, def: second.defs[0], srcs: [a, b, c] };
            self.add(first, |it| it.extension = Extension::Dual(dual));
        }
    }
}

fn each_bit(bits: u8) -> impl Iterator<Item = u8> {
    (0..8).map(|index| 1 << index).filter(move |bit| bits & bit != 0)
}
