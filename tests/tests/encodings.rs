//! Every row of the instruction table, in every form, against `llvm-mc`.

use std::collections::HashMap;
use std::io::Write;

use gisel_amdgpu_isa::*;
use gisel_tests::llvm_tool;

const TARGETS: [(&Processor, WaveSize); 3] =
    [(GFX900, WaveSize::Wave64), (GFX1100, WaveSize::Wave32), (GFX1100, WaveSize::Wave64)];

#[test]
fn every_form_decodes_back() {
    for (processor, wave) in TARGETS {
        for sample in samples(processor, wave) {
            let bytes = encoded(processor, &sample);
            let text = sample.display(processor);
            assert_eq!(decode(processor, wave, &bytes), Ok((sample, bytes.len())), "{text}");
        }
    }
}

#[test]
fn every_form_encodes_as_llvm_does() {
    for (processor, wave) in TARGETS {
        let Some(mut assembler) = llvm_tool("llvm-mc") else { return };
        let samples = samples(processor, wave);
        let mut source = tempfile::NamedTempFile::new().unwrap();
        let lines = samples
            .iter()
            .enumerate()
            .map(|(index, sample)| format!("sample{index}: {}\n", sample.display(processor)));
        source.write_all(lines.collect::<String>().as_bytes()).unwrap();
        let output = assembler
            .args(["-triple=amdgcn-amd-amdhsa", "-show-encoding"])
            .arg(format!("-mcpu={}", processor.name))
            .arg(format!("-mattr=+wavefrontsize{}", wave.lanes()))
            .arg(source.path())
            .output()
            .unwrap();

        let theirs = encodings_by_sample(&String::from_utf8_lossy(&output.stdout));
        let mut faults = String::from_utf8_lossy(&output.stderr).into_owned();
        for (index, sample) in samples.iter().enumerate() {
            let (ours, text) = (encoded(processor, sample), sample.display(processor));
            if let Some(theirs) = theirs.get(&index).filter(|&theirs| *theirs != ours) {
                faults += &format!("{text}: ours {ours:02x?}, LLVM's {theirs:02x?}\n");
            }
        }
        assert!(faults.is_empty(), "{} {wave:?}:\n{faults}", processor.name);
        assert_eq!(theirs.len(), samples.len());
        println!("{} {wave:?}: {} instructions agree", processor.name, samples.len());
    }
}

fn encoded(processor: &Processor, instruction: &Instruction) -> Vec<u8> {
    let mut bytes = Vec::new();
    if let Err(error) = encode(processor, instruction, &mut bytes) {
        panic!("{}: {error}", instruction.display(processor));
    }
    bytes
}

fn encodings_by_sample(listing: &str) -> HashMap<usize, Vec<u8>> {
    let parse = |text: &str| {
        let (index, rest) = text.split_once(':')?;
        let bytes = rest.split_once("encoding: [")?.1.split_once(']')?.0.split(',');
        let bytes = bytes.map(|byte| u8::from_str_radix(byte.trim_start_matches("0x"), 16).ok());
        Some((index.parse().ok()?, bytes.collect::<Option<_>>()?))
    };
    listing.split("sample").filter_map(parse).collect()
}

fn samples(processor: &'static Processor, wave: WaveSize) -> Vec<Instruction> {
    let mut all = Vec::new();
    for info in Opcode::all().map(Opcode::info) {
        let Some(edition) = info.edition(processor) else { continue };
        let mut sampler = Sampler { processor, wave, info, edition, samples: Vec::new() };
        if edition.encoding.is_memory() {
            sampler.memory();
        } else {
            sampler.alu();
        }
        assert!(!sampler.samples.is_empty() || wave == WaveSize::Wave64, "{}", info.name);
        all.extend(sampler.samples);
    }
    all
}

/// Makes the instructions that show each form and field of one operation.
struct Sampler {
    processor: &'static Processor,
    wave: WaveSize,
    info: &'static OpcodeInfo,
    edition: &'static Edition,
    samples: Vec<Instruction>,
}

impl Sampler {
    fn has(&self, traits: Traits) -> bool {
        self.edition.traits.intersects(traits)
    }

    fn is_gfx11(&self) -> bool {
        self.processor.generation == Generation::Gfx11
    }

    fn add(&mut self, mut instruction: Instruction, change: impl FnOnce(&mut Instruction)) {
        change(&mut instruction);
        self.samples.push(instruction);
    }

    fn sgpr(&self, index: u8, ty: ValueType) -> Operand {
        Operand::Sgpr { index, dwords: ty.dwords(self.wave) }
    }

    fn operand(&self, slot: Slot, index: u8, encoding: Encoding) -> Operand {
        let is_short = !matches!(encoding, Encoding::Vop3 | Encoding::Vop3p);
        match slot.kind {
            SlotKind::Absent | SlotKind::Tied => Operand::None,
            SlotKind::Vgpr | SlotKind::Any => {
                Operand::Vgpr { index: index + 1, dwords: slot.ty.dwords(self.wave) }
            }
            _ if slot.ty == ValueType::Mask && is_short => self.sgpr(sgpr::VCC, slot.ty),
            SlotKind::Sgpr if self.info.class == Class::Wait => self.sgpr(sgpr::NULL, slot.ty),
            // One register for all, to stay within the constant bus.
            SlotKind::Scalar if self.info.class == Class::Valu => self.sgpr(9, slot.ty),
            SlotKind::Sgpr | SlotKind::Scalar => self.sgpr(index, slot.ty),
            SlotKind::Literal => Operand::Literal(0x1234),
            SlotKind::Immediate | SlotKind::Label if slot.ty.is_signed() => Operand::Immediate(-77),
            SlotKind::Immediate | SlotKind::Label => Operand::Immediate(3),
        }
    }

    /// The operation with a different register in each place.
    fn basic(&self, encoding: Encoding) -> Instruction {
        let mut out = Instruction::new(self.info.opcode, encoding);
        for (index, &slot) in self.info.defs.iter().enumerate() {
            out.defs[index] = self.operand(slot, 16 * (index as u8 + 1), encoding);
        }
        if self.has(Traits::EXEC_ONLY) {
            out.defs[0] = self.sgpr(sgpr::EXEC, ValueType::Mask);
        }
        for (index, &slot) in self.info.srcs.iter().enumerate() {
            out.srcs[index] = match slot.kind {
                SlotKind::Tied => out.defs[0],
                _ => self.operand(slot, 48 + 12 * index as u8, encoding),
            };
        }
        if self.has(Traits::NEG_HALVES) && self.has(Traits::OP_SEL_HI) {
            out.modifiers.op_sel_hi = self.source_bits(|_| true);
        }
        out
    }

    /// A bit for each source that can have modifiers and passes `test`.
    fn source_bits(&self, test: impl Fn(Slot) -> bool) -> u8 {
        let slots = self.info.srcs.iter().take(3).enumerate();
        let modifiable = |slot: Slot| slot.kind != SlotKind::Tied && slot.ty != ValueType::Mask;
        slots.map(|(index, &slot)| u8::from(modifiable(slot) && test(slot)) << index).sum()
    }

    fn alu(&mut self) {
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
            if self.has(Traits::DPP) && (self.is_gfx11() || encoding != Encoding::Vop3) {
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
        for (index, &Slot { kind, ty }) in self.info.srcs.iter().enumerate() {
            if !matches!(kind, SlotKind::Any | SlotKind::Scalar)
                || index > 0 && !is_long && !is_scalar
            {
                continue;
            }
            let mut operands = vec![Operand::Int(-16), Operand::Int(64)];
            if ty.is_float() || matches!(ty.bits(), 32 | 64) {
                let float = InlineFloat::ALL[(self.info.opcode as usize + index) % 9];
                operands.push(Operand::Float(float));
            }
            if bus_is_free && ty.bits() <= 64 && (is_scalar || kind == SlotKind::Any) {
                operands.extend([self.sgpr(6, ty), self.sgpr(sgpr::EXEC, ty)]);
                if ty.bits() <= 32 {
                    operands.push(self.sgpr(sgpr::M0, ty));
                }
                if !self.has(Traits::NO_LITERAL) && (!is_long || self.is_gfx11()) {
                    operands.push(Operand::Literal(if ty.bits() == 16 {
                        0x1234
                    } else {
                        0x1234_5678
                    }));
                }
            }
            if self.info.opcode == Opcode::SMovB64 {
                let exists = |it: &Special| {
                    !self.is_gfx11() || !matches!(it, Special::Vccz | Special::Execz)
                };
                operands.extend(Special::ALL.into_iter().filter(exists).map(Operand::Special));
                operands.extend([Operand::Literal(1), self.sgpr(sgpr::TTMP0 + 2, ty)]);
                operands.push(
                    self.sgpr(if self.is_gfx11() { sgpr::NULL } else { sgpr::FLAT_SCRATCH }, ty),
                );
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
        if !self.is_gfx11() && !self.has(Traits::OP_SEL) {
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
        if self.has(Traits::CLAMP) && !self.info.name.starts_with("v_align") {
            self.add(basic, |it| it.modifiers.clamp = true);
        }
        if self.has(Traits::OMOD) && self.info.defs[0].ty.is_float() {
            let omod = 1 + (self.info.opcode as usize % 3) as u8;
            self.add(basic, |it| it.modifiers.omod = omod);
        }
    }

    fn vop3_modifiers(&mut self, basic: Instruction) {
        if self.has(Traits::MODS | Traits::SRC0_MODS) {
            self.float_modifiers(basic);
        }
        if self.has(Traits::CONVERGENT) && self.has(Traits::OP_SEL) {
            self.add(basic, |it| it.modifiers.op_sel = 0b10);
        }
        self.result_modifiers(basic);
    }

    fn packed_modifiers(&mut self, basic: Instruction) {
        self.result_modifiers(basic);
        if !self.has(Traits::NEG_HALVES) {
            self.float_modifiers(basic);
        } else if self.info.srcs[0].ty.is_float() || self.info.name.contains("_iu") {
            self.add(basic, |it| it.modifiers.neg = 0b01);
            if self.info.srcs[0].ty.is_float() {
                self.add(basic, |it| it.modifiers.neg_hi = 0b10);
            }
        }
        if self.has(Traits::OP_SEL) {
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
        if basic.encoding != Encoding::Vopc {
            (sdwa.dst_sel, sdwa.dst_unused) =
                (sel(2), SdwaUnused::ALL[self.info.opcode as usize % 3]);
        }
        basic.extension = Extension::Sdwa(sdwa);
        self.samples.push(basic);
        self.float_modifiers(basic);
        if self.info.opcode != Opcode::VCndmaskB32 {
            for sext in each_bit(self.source_bits(|slot| !slot.ty.is_float())) {
                self.add(basic, |it| it.extension = Extension::Sdwa(Sdwa { sext, ..sdwa }));
            }
        }
        if basic.encoding == Encoding::Vopc {
            let mask = self.sgpr(10, ValueType::Mask);
            self.add(basic, |it| it.defs[0] = mask);
        } else {
            self.result_modifiers(basic);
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
            .filter(|control| control.is_on(self.processor.generation))
            .collect();
        let turn = self.info.opcode as usize;
        let dpp = |control| Dpp16 {
            control,
            row_mask: 0xa,
            bank_mask: 0x3,
            bound_ctrl: turn.is_multiple_of(2),
            fetch_inactive: self.is_gfx11() && turn.is_multiple_of(3),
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
        if self.is_gfx11() {
            let dpp8 = Dpp8 { lanes: 0o1357_0246, fetch_inactive: turn.is_multiple_of(2) };
            self.add(basic, |it| it.extension = Extension::Dpp8(dpp8));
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

    fn memory(&mut self) {
        let encoding = self.edition.encoding;
        let plain = MemoryFields { gds: self.has(Traits::GDS_ONLY), ..MemoryFields::default() };
        let basic = Instruction { extension: Extension::Memory(plain), ..self.basic(encoding) };
        if encoding == Encoding::Ds {
            return self.ds(basic, plain);
        }
        if self.info.srcs.is_empty() {
            return self.samples.push(basic);
        }
        let offsets: &[i32] = match encoding {
            Encoding::Smem if self.info.srcs[Instruction::BASE].ty.bits() == 128 => &[0, 0xf_fffc],
            Encoding::Smem => &[0, 0xf_fffc, -0x10_0000],
            Encoding::Global | Encoding::Scratch => &[0, 4095, -4096],
            _ => &[0, 4095],
        };
        let has_policy = self.has(Traits::LOADS | Traits::STORES);
        for addressed in self.address_modes(basic) {
            let mode = addressed.memory();
            let mut choices: Vec<_> =
                offsets.iter().map(|&offset| MemoryFields { offset, ..mode }).collect();
            if has_policy {
                choices.push(MemoryFields { glc: true, ..mode });
                choices.push(MemoryFields { slc: encoding != Encoding::Smem, ..mode });
                choices.push(MemoryFields { dlc: self.is_gfx11(), ..mode });
            }
            for fields in choices {
                self.with_fields(addressed, fields);
            }
        }
    }

    fn with_fields(&mut self, mut instruction: Instruction, fields: MemoryFields) {
        instruction.extension = Extension::Memory(fields);
        if self.info.is_atomic() {
            let shares = matches!(instruction.encoding, Encoding::Smem | Encoding::Mubuf);
            let [result, data] =
                [&mut instruction.defs[0], &mut instruction.srcs[Instruction::DATA]];
            match (result, data) {
                // These exist only with a result.
                _ if !fields.glc && self.info.name.contains("csub") => return,
                (result, _) if !fields.glc => *result = Operand::None,
                (Operand::Sgpr { index, .. }, Operand::Sgpr { index: data, .. })
                | (Operand::Vgpr { index, .. }, Operand::Vgpr { index: data, .. })
                    if shares =>
                {
                    *index = *data
                }
                _ => {}
            }
        }
        self.samples.push(instruction);
    }

    fn address_modes(&self, basic: Instruction) -> Vec<Instruction> {
        let with = |changes: &[(usize, Operand)]| {
            let mut changed = basic;
            changes.iter().for_each(|&(index, operand)| changed.srcs[index] = operand);
            changed
        };
        let vaddr = |dwords| (Instruction::ADDRESS, Operand::Vgpr { index: 200, dwords });
        let [no_vaddr, no_base, no_soffset] =
            [Instruction::ADDRESS, Instruction::BASE, Instruction::SOFFSET]
                .map(|at| (at, Operand::None));
        let buffer = |changes: &[_], offen, idxen| Instruction {
            extension: Extension::Memory(MemoryFields { offen, idxen, ..MemoryFields::default() }),
            ..with(changes)
        };
        match basic.encoding {
            Encoding::Smem => vec![basic, with(&[no_soffset])],
            Encoding::Flat => vec![basic],
            Encoding::Global if basic.srcs[0] == Operand::None => vec![basic, with(&[no_base])],
            Encoding::Global => vec![with(&[vaddr(1)]), with(&[no_base])],
            Encoding::Scratch if self.processor.has(Features::SCRATCH_SVS_AND_ST) => {
                vec![basic, with(&[no_vaddr]), with(&[no_base]), with(&[no_vaddr, no_base])]
            }
            Encoding::Scratch => vec![with(&[no_vaddr]), with(&[no_base])],
            _ => vec![
                buffer(&[no_vaddr], false, false),
                buffer(&[(Instruction::SOFFSET, Operand::Int(0))], true, false),
                buffer(&[], false, true),
                buffer(&[vaddr(2)], true, true),
            ],
        }
    }

    fn ds(&mut self, basic: Instruction, plain: MemoryFields) {
        let mut choices = vec![plain];
        if self.info.access().is_some_and(|access| access.pair_stride != 0) {
            choices.push(MemoryFields { offset: 255, offset1: 129, ..plain });
        } else if !self.has(Traits::NO_OFFSET) {
            choices.push(MemoryFields { offset: 0xff01, ..plain });
        }
        if !self.has(Traits::NO_OFFSET | Traits::LDS_ONLY) {
            choices.push(MemoryFields { gds: true, ..plain });
        }
        for fields in choices {
            self.add(basic, |it| it.extension = Extension::Memory(fields));
        }
    }
}

fn each_bit(bits: u8) -> impl Iterator<Item = u8> {
    (0..8).map(|index| 1 << index).filter(move |bit| bits & bit != 0)
}
