//! Which field holds each operand, and the codes of operands. Encoder and decoder share both.

use std::ops::Range;

use crate::layout::{Field, Layout, Layouts, SmemOffset, Variant};
use crate::*;

pub(crate) const LITERAL_CODE: u32 = 255;
const ZERO_CODE: u32 = 128;
const SIXTY_FOUR_CODE: u32 = 192;
const MINUS_ONE_CODE: u32 = 193;
const MINUS_SIXTEEN_CODE: u32 = 208;
const HALF_CODE: u32 = 240;
pub(crate) const FIRST_VGPR_CODE: u32 = 256;
/// In the result field of an SDWA compare: the other bits name a register, which is otherwise VCC.
pub(crate) const SDWA_SDST_ENABLE: u32 = 0x80;
/// In a short encoding's 16-bit VGPR, on generations with `true16`.
pub(crate) const HIGH_HALF: u8 = 0x80;

/// The bits that are zero in the first number of a tuple of SGPRs.
#[inline]
pub(crate) fn sgpr_alignment_mask(dwords: u8) -> u8 {
    if dwords > 2 { 3 } else { dwords >> 1 }
}

/// How an encoding says one operand.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Site {
    /// An operand code.
    Code(Field),
    /// An operand code whose ninth bit is inverted.
    SdwaCode(Field),
    SdwaMask,
    /// The number of a VGPR.
    Vgpr(Field),
    /// The number of the Y half's result, less its lowest bit, which is opposite to that of X's.
    DualResult {
        odd: bool,
    },
    Vcc,
    Exec,
    Tied,
    Literal,
    Immediate(Field),
}

impl Layout {
    #[inline]
    pub(crate) fn is_short_vector(&self) -> bool {
        matches!(self.encoding, Encoding::Vop1 | Encoding::Vop2 | Encoding::Vopc | Encoding::Vopd)
    }

    /// How many operands an image's address can have.
    pub(crate) fn address_operands(&self) -> u8 {
        1 + (self.width(Field::MoreAddresses) + self.width(Field::FifthAddress)) as u8 / 8
    }

    /// Whether the operation has this variant of its encoding.
    #[inline]
    pub(crate) fn suits(&self, traits: Traits) -> bool {
        match self.variant {
            Variant::Plain | Variant::Nsa => !traits.contains(Traits::SCALED),
            Variant::Scaled => traits.contains(Traits::SCALED),
            Variant::Sdwa => traits.contains(Traits::SDWA),
            Variant::Dpp16 | Variant::Dpp8 { .. } => traits.contains(Traits::DPP),
        }
    }

    /// The site of result `index` of an ALU operation.
    #[inline]
    pub(crate) fn def_site(&self, index: usize, slot: Slot, traits: Traits) -> Site {
        match slot.kind {
            SlotKind::Vgpr if index == 1 => Site::Code(Field::Src0),
            SlotKind::Vgpr | SlotKind::Agpr => Site::Vgpr(Field::Vdst),
            _ if traits.contains(Traits::EXEC_ONLY) => Site::Exec,
            _ if slot.ty == ValueType::Mask && self.is_short_vector() => {
                if self.has(Field::Sdst) {
                    Site::SdwaMask
                } else {
                    Site::Vcc
                }
            }
            _ if index == 0 && self.has(Field::Vdst) => Site::Code(Field::Vdst),
            _ => Site::Code(Field::Sdst),
        }
    }

    /// The sites of an ALU operation's sources, which take the source fields in turn.
    #[inline]
    pub(crate) fn source_sites(&self, info: &OpcodeInfo) -> impl Iterator<Item = (Slot, Site)> {
        let mut fields = [Field::Src0, Field::Src1, Field::Src2].into_iter();
        info.srcs.iter().map(move |&slot| {
            let mut next_field = || fields.next().unwrap_or(Field::TruthTable);
            let site = match slot.kind {
                SlotKind::Tied => Site::Tied,
                SlotKind::Literal => Site::Literal,
                SlotKind::Immediate | SlotKind::Label if self.has(Field::Simm16) => {
                    Site::Immediate(Field::Simm16)
                }
                SlotKind::Immediate => Site::Immediate(next_field()),
                _ if self.encoding == Encoding::Sopk => Site::Code(Field::Sdst),
                _ if slot.ty == ValueType::Mask && self.is_short_vector() => Site::Vcc,
                _ => match (next_field(), self.variant) {
                    (field, Variant::Sdwa) => Site::SdwaCode(field),
                    (Field::Src0, Variant::Dpp16 | Variant::Dpp8 { .. }) => Site::Vgpr(Field::Src0),
                    (Field::Src1, _) if self.is_short_vector() && slot.kind != SlotKind::Scalar => {
                        Site::Vgpr(Field::Src1)
                    }
                    (field, _) => Site::Code(field),
                },
            };
            (slot, site)
        })
    }
}

impl Layouts {
    /// The number of an operation in `layout`.
    #[inline]
    pub(crate) fn number(&self, layout: &Layout, edition: &Edition) -> Option<u16> {
        match layout.encoding {
            Encoding::Vopd => edition.dual_number.map(u16::from),
            encoding if encoding == edition.encoding => Some(edition.number),
            Encoding::Vop3 if !edition.traits.contains(Traits::SHORT_ONLY) => {
                let mut offsets = self.vop3_offsets.into_iter();
                let (_, offset) = offsets.find(|&(short, _)| short == edition.encoding)?;
                Some(edition.number + offset)
            }
            _ => None,
        }
    }

    #[inline]
    pub(crate) fn allows_literal(&self, layout: &Layout, traits: Traits) -> bool {
        layout.variant == Variant::Plain
            && !traits.contains(Traits::NO_LITERAL)
            && match layout.encoding {
                Encoding::Vop3 | Encoding::Vop3p => self.has(Features::VOP3_LITERAL),
                encoding => !encoding.is_buffer(),
            }
    }

    /// Whether a VGPR in `slot` has its half in its number.
    #[inline]
    pub(crate) fn half_in_number(&self, layout: &Layout, slot: Slot) -> bool {
        self.has(Features::TRUE16) && layout.is_short_vector() && slot.ty.bits() == 16
    }

    /// Whether `operand` exists on this generation and may stand in `slot`.
    #[inline(always)]
    pub(crate) fn admits(&self, slot: Slot, operand: Operand) -> bool {
        use SlotKind::*;
        match operand {
            Operand::Vgpr { index, dwords } => {
                matches!(slot.kind, Vgpr | Any | Tied) && self.has_vgprs(index, dwords)
            }
            Operand::Agpr { index, dwords } => slot.kind == Agpr && self.has_vgprs(index, dwords),
            Operand::Sgpr { index, dwords } => {
                matches!(slot.kind, Sgpr | Scalar | Any | Tied) && self.has_sgprs(index, dwords)
            }
            Operand::Int(value) => matches!(slot.kind, Scalar | Any) && (-16..=64).contains(&value),
            Operand::Float(float) => {
                matches!(slot.kind, Scalar | Any) && float.is_in(self.features, slot.ty)
            }
            Operand::Special(special) => {
                matches!(slot.kind, Scalar | Any) && self.has_special(special)
            }
            Operand::Literal(_) => matches!(slot.kind, Scalar | Any | Literal),
            Operand::Immediate(_) => matches!(slot.kind, Immediate | Label),
            Operand::None => slot.kind == Absent,
        }
    }

    fn has_special(&self, special: Special) -> bool {
        match special {
            Special::Scc => true,
            Special::Vccz | Special::Execz => self.zero_flags,
            _ => self.has(Features::APERTURE_REGISTERS),
        }
    }

    #[inline]
    fn has_vgprs(&self, index: u8, dwords: u8) -> bool {
        u32::from(index) + u32::from(dwords) <= 256
            && (dwords == 1 || index.is_multiple_of(2) || !self.has(Features::ALIGNED_VGPRS))
    }

    /// How far the trap registers lie above their indices, which leaves fewer of them.
    #[inline]
    fn ttmp_shift(&self) -> u8 {
        self.ttmp_code as u8 - sgpr::TTMP0
    }

    /// A tuple is aligned, and lies within one group of registers.
    #[inline]
    fn has_sgprs(&self, index: u8, dwords: u8) -> bool {
        let end = match index {
            sgpr::NULL => return self.null_code.is_some(),
            ..sgpr::VCC => sgpr::VCC,
            sgpr::VCC..sgpr::TTMP0 => sgpr::TTMP0,
            sgpr::TTMP0..sgpr::M0 => sgpr::M0 - self.ttmp_shift(),
            sgpr::M0 => sgpr::NULL,
            _ => sgpr::EXEC + 2,
        };
        index & sgpr_alignment_mask(dwords) == 0 && index.saturating_add(dwords) <= end
    }

    /// The code of an operand that [`Self::admits`] has passed.
    #[inline(always)]
    pub(crate) fn code(&self, operand: Operand) -> Option<u32> {
        Some(match operand {
            Operand::Sgpr { index: sgpr::M0, .. } => self.m0_code,
            Operand::Sgpr { index: sgpr::NULL, .. } => self.null_code?,
            Operand::Sgpr { index: index @ sgpr::TTMP0..sgpr::M0, .. } => {
                (index + self.ttmp_shift()).into()
            }
            Operand::Sgpr { index, .. } => index.into(),
            Operand::Vgpr { index, .. } | Operand::Agpr { index, .. } => {
                FIRST_VGPR_CODE + u32::from(index)
            }
            Operand::Int(value @ 0..) => ZERO_CODE + value as u32,
            Operand::Int(value) => SIXTY_FOUR_CODE + u32::from(value.unsigned_abs()),
            Operand::Float(float) => HALF_CODE + float as u32,
            Operand::Special(special) => special as u32,
            Operand::Literal(_) => LITERAL_CODE,
            Operand::None | Operand::Immediate(_) => return None,
        })
    }

    /// The operand that has `code`, unless it is a literal.
    pub(crate) fn operand(&self, code: u32, dwords: u8) -> Option<Operand> {
        Some(match code {
            _ if code == self.m0_code => Operand::Sgpr { index: sgpr::M0, dwords },
            _ if Some(code) == self.null_code => Operand::Sgpr { index: sgpr::NULL, dwords },
            _ if (sgpr::TTMP0.into()..sgpr::M0.into()).contains(&code) => Operand::Sgpr {
                index: sgpr::TTMP0 + code.checked_sub(self.ttmp_code)? as u8,
                dwords,
            },
            ..ZERO_CODE => Operand::Sgpr { index: code as u8, dwords },
            ZERO_CODE..=SIXTY_FOUR_CODE => Operand::Int((code - ZERO_CODE) as i8),
            MINUS_ONE_CODE..=MINUS_SIXTEEN_CODE => Operand::Int(-((code - SIXTY_FOUR_CODE) as i8)),
            HALF_CODE..=248 => Operand::Float(InlineFloat::ALL[(code - HALF_CODE) as usize]),
            FIRST_VGPR_CODE.. => Operand::Vgpr { index: code as u8, dwords },
            _ => Operand::Special(Special::ALL.into_iter().find(|&it| it as u32 == code)?),
        })
    }
}

impl OpcodeInfo {
    /// The slot at `index` of the sources, which is absent past their end.
    #[inline]
    pub(crate) fn source(&self, index: usize) -> Slot {
        self.srcs.get(index).copied().unwrap_or(Slot::ABSENT)
    }

    /// The bits of VOP3P's `op_sel_hi` that mean something. The others are encoded as ones.
    pub(crate) fn op_sel_hi_mask(&self) -> u8 {
        if self.traits.contains(Traits::OP_SEL_HI) { (1 << self.srcs.len().min(3)) - 1 } else { 0 }
    }

    /// Whether in VOP3 its second result lies where others have `abs` and `op_sel`.
    pub(crate) fn has_carry(&self) -> bool {
        self.masks[0] == Some(1)
    }

    /// The `op_sel` bit of a 16-bit tied source, which must be that of the result.
    pub(crate) fn tied_op_sel(&self) -> u8 {
        let is_tied_half = |slot: &Slot| slot.kind == SlotKind::Tied && slot.ty.bits() == 16;
        self.srcs.iter().position(is_tied_half).map_or(0, |index| 1 << index)
    }

    /// The offsets that a memory operation can have on `processor`, in bytes; for a DS operation
    /// with two addresses, in elements. Before gfx8, a scalar offset is also a multiple of 4.
    pub fn offsets(&self, processor: &Processor) -> Range<i32> {
        let find = |edition: &Edition| Layouts::find(processor, edition.encoding, Variant::Plain);
        let Some(layout) = self.edition(processor).and_then(find) else { return 0..0 };
        let span = 1 << layout.width(Field::Offset);
        let layouts = Layouts::of(processor);
        match layout.encoding {
            encoding if self.srcs.is_empty() && encoding != Encoding::Ds => 0..1,
            Encoding::Smem => match layouts.smem_offset {
                SmemOffset::Dwords => 0..span * 4,
                SmemOffset::DwordsOrLiteral => 0..i32::MAX,
                SmemOffset::Unsigned => 0..span,
                // A buffer's offset is never negative.
                _ if self.source(Instruction::BASE).ty == ValueType::B128 => 0..span / 2,
                SmemOffset::Signed => -span / 2..span / 2,
            },
            Encoding::Global | Encoding::Scratch => -span / 2..span / 2,
            Encoding::Flat if layouts.signed_flat_offset => -span / 2..span / 2,
            _ if self.access().is_some_and(|access| access.pair_stride != 0) => 0..256,
            _ => 0..span,
        }
    }
}

impl Operand {
    /// The same register numbers in the other vector file, if it is a vector register.
    pub(crate) fn in_other_file(self) -> Self {
        match self {
            Self::Vgpr { index, dwords } => Self::Agpr { index, dwords },
            Self::Agpr { index, dwords } => Self::Vgpr { index, dwords },
            _ => self,
        }
    }
}

impl Instruction {
    /// The operands that [`Field::Acc`] moves to AGPRs.
    pub(crate) fn accumulators(&mut self) -> impl Iterator<Item = &mut Operand> {
        let sources = match self.encoding {
            Encoding::Vop3p => 2..3,
            Encoding::Ds => Self::DATA..Self::DATA1 + 1,
            _ => Self::DATA..Self::DATA + 1,
        };
        self.defs.iter_mut().chain(&mut self.srcs[sources])
    }
}

impl MemoryFields {
    /// The slot of a buffer's vector address.
    pub(crate) fn buffer_address(self) -> Slot {
        let (kind, ty) = match (self.addr64, self.offen, self.idxen) {
            (false, false, false) => (SlotKind::Absent, ValueType::U32),
            (true, ..) | (_, true, true) => (SlotKind::Vgpr, ValueType::B64),
            _ => (SlotKind::Vgpr, ValueType::U32),
        };
        Slot { kind, ty }
    }
}

impl Slot {
    pub(crate) const ABSENT: Self = Self { kind: SlotKind::Absent, ty: ValueType::B32 };
    pub(crate) const SCALE: Self = Self { kind: SlotKind::Any, ty: ValueType::B32 };

    /// The slot of a factor whose format a field names.
    pub(crate) fn of_factor(element: Element) -> Self {
        let ty = match element.bits() {
            4 => ValueType::B128,
            6 => ValueType::B192,
            _ => ValueType::B256,
        };
        Self { kind: SlotKind::Vgpr, ty }
    }

    /// This slot with the type of a tuple of one to twelve registers.
    pub(crate) fn resized(self, dwords: u8) -> Option<Self> {
        use ValueType::*;
        let tuples = [B32, B64, B96, B128, B160, B192, B224, B256, B288, B320, B352, B384];
        Some(Self { ty: *tuples.get(usize::from(dwords).checked_sub(1)?)?, ..self })
    }
}
