//! From bytes to an [`Instruction`].

mod memory;

use crate::layout::{Field, Layout, Layouts, Variant};
use crate::site::{FIRST_VGPR_CODE, HIGH_HALF, LITERAL_CODE, SDWA_SDST_ENABLE, Site};
use crate::*;

/// Why bytes are no instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    #[error("the code ends inside an instruction")]
    Truncated,
    #[error("{0:#010x} begins no known encoding")]
    UnknownEncoding(u32),
    #[error("{encoding:?} has no known operation {number:#x}")]
    UnknownOpcode { encoding: Encoding, number: u16 },
    #[error("{} has an operand or a field that is invalid or unsupported", .0.info().name)]
    InvalidField(Opcode),
}

/// The instruction at the start of `bytes`, and its size.
pub fn decode(
    processor: &Processor,
    wave: WaveSize,
    bytes: &[u8],
) -> Result<(Instruction, usize), DecodeError> {
    let mut window = [0; 16];
    let available = bytes.len().min(window.len());
    window[..available].copy_from_slice(&bytes[..available]);
    let bits = u128::from_le_bytes(window);

    let unknown = DecodeError::UnknownEncoding(bits as u32);
    let layouts = Layouts::of(processor);
    let layout = layouts
        .all
        .iter()
        .copied()
        .flatten()
        .rfind(|layout| layout.matches(bits))
        .ok_or(unknown)?;
    if available < layout.bytes {
        return Err(DecodeError::Truncated);
    }
    let mut decoder = Decoder { processor, wave, layouts, layout, bits, has_literal: false };
    let instruction = decoder.instruction()?;
    let size = layout.bytes + if decoder.has_literal { 4 } else { 0 };
    if available < size { Err(DecodeError::Truncated) } else { Ok((instruction, size)) }
}

struct Decoder<'a> {
    processor: &'a Processor,
    wave: WaveSize,
    layouts: &'static Layouts,
    layout: &'static Layout,
    bits: u128,
    has_literal: bool,
}

impl Decoder<'_> {
    fn get(&self, field: Field) -> u32 {
        self.layout.get(self.bits, field)
    }

    fn flag(&self, field: Field) -> bool {
        self.get(field) != 0
    }

    fn instruction(&mut self) -> Result<Instruction, DecodeError> {
        let mut instruction = self.operation(None)?;
        if let (Encoding::Vopd, Some(layout)) = (instruction.encoding, self.layouts.dual_y) {
            let odd = self.get(Field::Vdst).is_multiple_of(2);
            self.layout = layout;
            let Instruction { opcode, defs: [def, _], srcs: [a, b, c, _], .. } =
                self.operation(Some(Site::DualResult { odd }))?;
            instruction.extension = Extension::Dual(Dual { opcode, def, srcs: [a, b, c] });
        }
        Ok(instruction)
    }

    fn operation(&mut self, result: Option<Site>) -> Result<Instruction, DecodeError> {
        let (encoding, number) = (self.layout.encoding, self.get(Field::Op) as u16);
        let (opcode, traits) =
            self.opcode(number).ok_or(DecodeError::UnknownOpcode { encoding, number })?;
        let mut instruction = Instruction::new(opcode, encoding);
        let decoded = if self.flag(Field::Unsupported) || !self.layout.suits(traits) {
            None
        } else if encoding.is_memory() {
            self.memory(&mut instruction, traits)
        } else {
            self.alu(&mut instruction, traits, result)
        };
        decoded.map(|()| instruction).ok_or(DecodeError::InvalidField(opcode))
    }

    fn opcode(&self, number: u16) -> Option<(Opcode, Traits)> {
        let find = |encoding, number| {
            let opcode = Opcode::numbered(self.processor, encoding, number)?;
            Some((opcode, opcode.info().edition(self.processor)?.traits))
        };
        find(self.layout.encoding, number).or_else(|| {
            let offsets = self.layouts.vop3_offsets;
            let (short, offset) = offsets.into_iter().rfind(|&(_, offset)| offset <= number)?;
            find(short, number - offset).filter(|(_, traits)| {
                self.layout.encoding == Encoding::Vop3 && !traits.contains(Traits::SHORT_ONLY)
            })
        })
    }

    fn alu(&mut self, out: &mut Instruction, traits: Traits, result: Option<Site>) -> Option<()> {
        let (info, layout) = (out.opcode.info(), self.layout);
        let is_mfma = traits.contains(Traits::MFMA);
        if !is_mfma {
            out.modifiers = self.modifiers(info);
        }
        for (index, &slot) in info.defs.iter().enumerate() {
            let site = result.unwrap_or_else(|| layout.def_site(index, slot, traits));
            let operand = self.operand(slot, site)?;
            out.defs[index] = self.half(slot, operand, Modifiers::OP_SEL_DST, &mut out.modifiers);
        }
        for (index, (slot, site)) in layout.source_sites(info).enumerate() {
            out.srcs[index] = if site == Site::Tied {
                out.defs[info.tied_result(index)]
            } else {
                let operand = self.operand(slot, site)?;
                self.half(slot, operand, 1 << index, &mut out.modifiers)
            };
        }
        out.modifiers.op_sel &= !info.tied_op_sel();
        if out.modifiers.op_sel & Modifiers::OP_SEL_DST != 0 {
            out.modifiers.op_sel |= info.tied_op_sel();
        }
        out.extension = if is_mfma { self.mfma(out, traits)? } else { self.extension(info)? };
        (!self.has_literal || self.layouts.allows_literal(layout, traits)).then_some(())
    }

    /// Moves the operands to the files that their bits say, and gives the other fields.
    fn mfma(&mut self, out: &mut Instruction, traits: Traits) -> Option<Extension> {
        let [cbsz, abid, blgp] =
            [Field::Cbsz, Field::Abid, Field::Blgp].map(|field| self.get(field) as u8);
        let mut fields = Mfma { cbsz, abid, blgp, ..Mfma::default() };
        if traits.contains(Traits::FORMATS) {
            for (index, format) in fields.formats()?.into_iter().enumerate() {
                let site = Site::Code([Field::Src0, Field::Src1][index]);
                out.srcs[index] = self.operand(Slot::of_factor(format), site)?;
            }
        }
        if traits.contains(Traits::SCALED) {
            fields.scales[0] = self.operand(Slot::SCALE, Site::Code(Field::Scale0))?;
            fields.scales[1] = self.operand(Slot::SCALE, Site::Code(Field::Scale1))?;
            fields.scale_bytes =
                [Field::ScaleBytes0, Field::ScaleBytes1].map(|field| self.get(field) as u8);
        }
        if self.flag(Field::Acc) || !self.layout.has(Field::Acc) {
            out.accumulators().for_each(|operand| *operand = operand.in_other_file());
        }
        for (index, source) in out.srcs[..2].iter_mut().enumerate() {
            if self.get(Field::AccSources) >> index & 1 != 0 {
                *source = source.in_other_file();
            }
        }
        Some(Extension::Mfma(fields))
    }

    /// Moves the choice of a half from a register's number to `op_sel`.
    fn half(&self, slot: Slot, operand: Operand, bit: u8, modifiers: &mut Modifiers) -> Operand {
        match operand {
            Operand::Vgpr { index: index @ HIGH_HALF.., dwords }
                if self.layouts.half_in_number(self.layout, slot) =>
            {
                modifiers.op_sel |= bit;
                Operand::Vgpr { index: index - HIGH_HALF, dwords }
            }
            _ => operand,
        }
    }

    fn modifiers(&self, info: &OpcodeInfo) -> Modifiers {
        let get = |field| self.get(field) as u8;
        if info.traits.contains(Traits::TRUTH_TABLE) {
            return Modifiers { op_sel: get(Field::OpSel), ..Modifiers::NONE };
        }
        let mut modifiers = Modifiers {
            neg: get(Field::Neg),
            op_sel_hi: get(Field::OpSelHi) & info.op_sel_hi_mask(),
            clamp: self.flag(Field::Clamp),
            omod: get(Field::Omod),
            ..Modifiers::default()
        };
        if self.layout.encoding != Encoding::Vop3 || !info.has_carry() {
            (modifiers.abs, modifiers.op_sel) = (get(Field::Abs), get(Field::OpSel));
        } else if !self.layouts.has(Features::INT_CLAMP) {
            // The second result lies over this bit too.
            modifiers.clamp = false;
        }
        if info.traits.contains(Traits::NEG_HALVES) {
            modifiers.neg_hi = get(Field::NegHi);
        } else {
            modifiers.abs |= get(Field::NegHi);
        }
        modifiers
    }

    fn extension(&self, info: &OpcodeInfo) -> Option<Extension> {
        let sel = |field, present: bool| match present {
            true => SdwaSel::ALL.get(self.get(field) as usize).copied(),
            false => Some(SdwaSel::Dword),
        };
        Some(match self.layout.variant {
            Variant::Plain | Variant::Nsa | Variant::Scaled => Extension::None,
            Variant::Sdwa => Extension::Sdwa(Sdwa {
                src_sel: [sel(Field::Src0Sel, true)?, sel(Field::Src1Sel, info.srcs.len() > 1)?],
                sext: self.get(Field::Sext) as u8,
                dst_sel: sel(Field::DstSel, self.layout.has(Field::DstSel))?,
                dst_unused: *SdwaUnused::ALL.get(self.get(Field::DstUnused) as usize)?,
            }),
            Variant::Dpp16 => Extension::Dpp16(Dpp16 {
                control: DppControl::from_code(self.get(Field::DppControl))
                    .filter(|control| control.is_on(self.processor.family))?,
                row_mask: self.get(Field::RowMask) as u8,
                bank_mask: self.get(Field::BankMask) as u8,
                bound_ctrl: self.flag(Field::BoundCtrl),
                fetch_inactive: self.flag(Field::FetchInactive),
            }),
            Variant::Dpp8 { fetch_inactive } => {
                Extension::Dpp8(Dpp8 { lanes: self.get(Field::DppControl), fetch_inactive })
            }
        })
    }

    fn operand(&mut self, slot: Slot, site: Site) -> Option<Operand> {
        let code = match site {
            Site::Code(field) => self.get(field),
            Site::SdwaCode(field) => self.get(field) ^ FIRST_VGPR_CODE,
            Site::SdwaMask => {
                self.get(Field::Sdst).checked_sub(SDWA_SDST_ENABLE).unwrap_or(sgpr::VCC.into())
            }
            Site::Vgpr(field) => FIRST_VGPR_CODE + self.get(field),
            Site::DualResult { odd } => {
                FIRST_VGPR_CODE + self.get(Field::Vdst) * 2 + u32::from(odd)
            }
            Site::Vcc => sgpr::VCC.into(),
            Site::Exec => sgpr::EXEC.into(),
            Site::Literal => LITERAL_CODE,
            Site::Immediate(field) if slot.ty.is_signed() => {
                return Some(Operand::Immediate((self.get(field) as i16).into()));
            }
            Site::Immediate(field) => return Some(Operand::Immediate(self.get(field) as i32)),
            Site::Tied => return None,
        };
        self.coded(slot, code)
    }

    fn coded(&mut self, slot: Slot, code: u32) -> Option<Operand> {
        let operand = if code == LITERAL_CODE {
            self.has_literal = true;
            Operand::Literal(self.bits.checked_shr(self.layout.bytes as u32 * 8)? as u32)
        } else {
            self.layouts.operand(code, slot.ty.dwords(self.wave))?
        };
        let operand = if slot.kind == SlotKind::Agpr { operand.in_other_file() } else { operand };
        self.layouts.admits(slot, operand).then_some(operand)
    }
}
