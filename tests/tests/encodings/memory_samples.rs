//! Samples of memory operations.

use gisel_amdgpu_isa::*;

use crate::samples::Sampler;

impl Sampler {
    pub fn memory(&mut self) {
        let encoding = self.edition.encoding;
        let plain = MemoryFields { gds: self.has(Traits::GDS_ONLY), ..MemoryFields::default() };
        let basic = Instruction { extension: Extension::Memory(plain), ..self.basic(encoding) };
        if encoding == Encoding::Ds {
            self.ds(basic, plain);
        } else if encoding.is_image() {
            self.images(basic);
        } else if self.info.srcs.is_empty() {
            let reach = match self.processor.family {
                Family::Gfx942 if self.has(Traits::SCOPED) => MemoryFields { sc1: true, ..plain },
                Family::Gfx12 if self.has(Traits::SCOPED) => MemoryFields { scope: 2, ..plain },
                _ => plain,
            };
            self.with_fields(basic, reach);
        } else {
            self.address_modes(basic).into_iter().for_each(|it| self.offsets_and_policies(it));
        }
        let has_data = !self.info.defs.is_empty()
            || self.has(Traits::STORES) && !self.has(Traits::GDS_ONLY | Traits::TO_LDS);
        if self.with(Features::UNIFIED_VGPRS) && encoding != Encoding::Smem && has_data {
            self.add(self.samples[0], data_in_agprs);
        }
    }

    fn offsets_and_policies(&mut self, addressed: Instruction) {
        let (mode, range) = (addressed.memory(), self.info.offsets(self.processor));
        let mut offsets = vec![0, range.start, range.end - 1];
        if addressed.encoding == Encoding::Smem {
            let has_register = addressed.srcs[Instruction::SOFFSET] != Operand::None;
            offsets = match has_register && !self.is_from(Generation::Gfx9) {
                true => vec![0],
                false => vec![0, 0x3fc, range.start, (range.end - 1) & !3],
            };
        }
        offsets.dedup();
        let placed = offsets.into_iter().map(|offset| MemoryFields { offset, ..mode });
        let formats = (addressed.encoding == Encoding::Mtbuf).then_some([22, 127]);
        let typed = formats.into_iter().flatten().map(|format| MemoryFields { format, ..mode });
        for fields in placed.chain(self.policies(mode)).chain(typed) {
            self.with_fields(addressed, fields);
        }
    }

    /// `mode` with each bit of the cache policy that the operation has.
    fn policies(&self, mode: MemoryFields) -> Vec<MemoryFields> {
        let is_scalar = self.edition.encoding == Encoding::Smem;
        if !self.has(Traits::LOADS | Traits::STORES) || is_scalar && !self.is_from(Generation::Gfx8)
        {
            return Vec::new();
        }
        let is_gfx12 = self.is_from(Generation::Gfx12);
        // LLVM drops these two bits from some atomics.
        let is_atomic = self.info.is_atomic();
        let has_dlc = match self.processor.generation {
            Generation::Gfx10 => !is_atomic,
            generation => generation > Generation::Gfx10 && !(is_gfx12 && is_scalar),
        };
        let has_sc1 = self.processor.family == Family::Gfx942
            || self.processor.family == Family::Gfx90a && !is_atomic;
        let mut policies = vec![
            MemoryFields { glc: !self.has(Traits::NO_RETURN), ..mode },
            MemoryFields { slc: !is_scalar || is_gfx12, ..mode },
            MemoryFields { dlc: has_dlc, ..mode },
            MemoryFields { sc1: has_sc1 && !is_scalar, ..mode },
        ];
        if is_gfx12 {
            let scope = 1 + (self.info.opcode as usize % 3) as u8;
            policies.push(MemoryFields { glc: true, slc: !is_atomic, scope, ..mode });
        }
        policies.retain(|&policy| policy != mode);
        policies
    }

    /// Each shape, with its address as one tuple and as separate registers.
    fn images(&mut self, basic: Instruction) {
        let has_sampler = self.info.srcs.len() > Instruction::SOFFSET;
        let (has_dim, is_gfx12) =
            (self.is_from(Generation::Gfx10), self.is_from(Generation::Gfx12));
        let policies =
            [vec![MemoryFields::default()], self.policies(MemoryFields::default())].concat();
        let (opcode, processor) = (self.info.opcode, self.processor);
        let traits = opcode.image_traits();
        let dims = ImageDim::ALL.into_iter().filter(|&dim| traits.takes(dim, has_sampler));
        let is_atomic = self.info.is_atomic();
        let can_report = !self.info.defs.is_empty() && !is_atomic;
        let has_d16 = processor.features.intersects(Features::PACKED_D16 | Features::UNPACKED_D16)
            && !traits.contains(ImageTraits::NO_D16);
        let is_vimage = is_gfx12 && self.edition.encoding == Encoding::Mimg;
        let masks = match self.info.access().map(|access| access.operation) {
            Some(MemoryOp::Atomic(AtomicOp::CmpSwap)) => [3, 15, 3, 15],
            Some(_) => [1, 3, 1, 1],
            None if traits.intersects(ImageTraits::GATHER | ImageTraits::MULTISAMPLED) => {
                [1, 2, 4, 8]
            }
            None => [0b0100, 0b1001, 0b0111, 0b1111],
        };
        // Each row starts at another turn, so that together they have many combinations.
        for (turn, dim) in (opcode as usize..).zip(dims) {
            let d16 = turn % 5 < 2 && has_d16;
            let image = ImageFields {
                policy: policies[turn % policies.len()],
                dmask: masks[turn % 4],
                dim: if has_dim { dim } else { ImageDim::D1 },
                unorm: turn % 3 == 1 && !is_vimage,
                da: turn % 3 == 2 && !has_dim,
                a16: turn % 7 < 3 && self.with(Features::A16),
                d16,
                tfe: turn % 3 == 0 && can_report && !d16 && !self.with(Features::UNIFIED_VGPRS),
                lwe: turn % 4 == 1 && can_report && !is_vimage,
                later_addresses: LaterAddresses::default(),
            };
            let count = image.address_dwords(opcode, processor);
            let mut sample = Instruction { extension: Extension::Image(image), ..basic };
            let data = Operand::Vgpr { index: 20, dwords: image.data_dwords(opcode, processor) };
            let returns = !self.info.defs.is_empty() && (image.policy.glc || !is_atomic);
            sample.defs[0] = if returns { data } else { Operand::None };
            if self.has(Traits::STORES) {
                sample.srcs[Instruction::DATA] = data;
            }
            sample.srcs[Instruction::ADDRESS] = Operand::Vgpr { index: 200, dwords: count };
            if count == 1 || !is_gfx12 {
                self.samples.push(sample);
            }
            if count > 1 && (self.is_from(Generation::Gfx11) || has_dim && count <= 5) {
                let most = if is_gfx12 { 4 } else { 5 };
                let later_addresses = LaterAddresses::new([255, 99, 180, 31], count, most);
                sample.extension = Extension::Image(ImageFields { later_addresses, ..image });
                self.add(sample, |it| {
                    it.srcs[Instruction::ADDRESS] = Operand::Vgpr { index: 7, dwords: 1 }
                });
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
            Encoding::Scratch => {
                let mut modes = vec![with(&[no_vaddr]), with(&[no_base])];
                modes.extend(self.with(Features::SCRATCH_SVS_AND_ST).then_some(basic));
                modes.extend(self.with(Features::SCRATCH_ST).then(|| with(&[no_vaddr, no_base])));
                modes
            }
            _ => {
                let zero = match self.with(Features::RESTRICTED_SOFFSET) {
                    true => self.sgpr(sgpr::NULL, ValueType::U32),
                    false => Operand::Int(0),
                };
                let addr64 =
                    Extension::Memory(MemoryFields { addr64: true, ..MemoryFields::default() });
                let mut modes = vec![
                    buffer(&[no_vaddr], false, false),
                    buffer(&[(Instruction::SOFFSET, zero)], true, false),
                    buffer(&[], false, true),
                    buffer(&[vaddr(2)], true, true),
                ];
                modes.extend(
                    self.with(Features::ADDR64)
                        .then(|| Instruction { extension: addr64, ..with(&[vaddr(2)]) }),
                );
                modes
            }
        }
    }

    fn ds(&mut self, basic: Instruction, plain: MemoryFields) {
        let mut choices = vec![plain];
        if self.info.access().is_some_and(|access| access.pair_stride != 0) {
            choices.push(MemoryFields { offset: 255, offset1: 129, ..plain });
        } else if !self.has(Traits::NO_OFFSET) {
            choices.push(MemoryFields { offset: 0xff01, ..plain });
        }
        if self.with(Features::GDS) && !self.has(Traits::NO_OFFSET | Traits::LDS_ONLY) {
            choices.push(MemoryFields { gds: true, ..plain });
        }
        for fields in choices {
            self.add(basic, |it| it.extension = Extension::Memory(fields));
        }
    }
}

fn data_in_agprs(instruction: &mut Instruction) {
    let last =
        if instruction.encoding == Encoding::Ds { Instruction::DATA1 } else { Instruction::DATA };
    for operand in
        instruction.defs.iter_mut().chain(&mut instruction.srcs[Instruction::DATA..=last])
    {
        if let Operand::Vgpr { index, dwords } = *operand {
            *operand = Operand::Agpr { index, dwords };
        }
    }
}
