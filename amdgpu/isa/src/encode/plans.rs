//! Encodes the ALU instructions without SDWA or DPP, which are most of all. What the table and the
//! layouts say of an operation is gathered in a plan when it is first met. Whatever a plan does not
//! allow is left to [`encode`], which also finds the reason for a refusal.

use super::Encoder;
use crate::layout::{Field, Layout, Layouts, Variant};
use crate::site::{FIRST_VGPR_CODE, HIGH_HALF, LITERAL_CODE, Site, sgpr_alignment_mask};
use crate::*;

/// Where the code of one operand goes, and what the operand may be. The default takes nothing.
#[derive(Clone, Copy, Default)]
struct Spot {
    /// The bits of the code that the field holds, and how far up.
    mask: u16,
    shift: u8,
    dwords: u8,
    /// The numbers below which a tuple may start, and the bits that must be zero in them.
    vgpr_limit: u8,
    vgpr_alignment: u8,
    sgpr_limit: u8,
    sgpr_alignment: u8,
    takes: Takes,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Default)]
    struct Takes: u8 {
        const NOTHING = 1 << 0;
        const VCC = 1 << 1;
        const EXEC = 1 << 2;
        const INT = 1 << 3;
        const FLOAT = 1 << 4;
        const LITERAL = 1 << 5;
        const SIGNED_FIELD = 1 << 6;
        const UNSIGNED_FIELD = 1 << 7;
    }
}

/// One operation in one encoding.
#[derive(Clone, Copy)]
struct Plan {
    /// With the operation's number.
    bits: u64,
    encoding: Encoding,
    is_long: bool,
    /// The source that must be the result.
    tied: Option<u8>,
    defs: [Spot; 2],
    srcs: [Spot; 3],
}

/// Which of an operation's plans is meant.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Shortest,
    Long,
    DualX,
    DualY,
}

/// An encoder for one processor and wave size.
pub struct Plans {
    processor: &'static Processor,
    layouts: &'static Layouts,
    wave: WaveSize,
    /// By opcode and role, one more than an index in `plans`, or 0.
    places: Box<[[u16; 4]; Opcode::COUNT]>,
    plans: Vec<Option<Plan>>,
}

impl Plans {
    pub fn new(processor: &'static Processor, wave: WaveSize) -> Self {
        let (layouts, places) = (Layouts::of(processor), Box::new([[0; 4]; Opcode::COUNT]));
        Self { processor, layouts, wave, places, plans: Vec::new() }
    }

    /// As [`encode`].
    #[inline]
    pub fn encode(
        &mut self,
        instruction: &Instruction,
        code: &mut Vec<u8>,
    ) -> Result<(), EncodeError> {
        let start = code.len();
        if self.encode_planned(instruction, code).is_none() {
            return encode(self.processor, instruction, code);
        }
        debug_assert!({
            let mut general = Vec::new();
            encode(self.processor, instruction, &mut general).is_ok() && general == code[start..]
        });
        Ok(())
    }

    /// The dword of a SOPP instruction, such as a wait.
    #[inline]
    pub fn program(&mut self, opcode: Opcode, field: u16) -> Option<u32> {
        let plan = self.plan(opcode, Encoding::Sopp, Role::Shortest)?;
        Some(plan.bits as u32 | u32::from(field))
    }

    fn encode_planned(&mut self, instruction: &Instruction, code: &mut Vec<u8>) -> Option<()> {
        let &Instruction { opcode, encoding, ref defs, ref srcs, modifiers, ref extension } =
            instruction;
        let role = match (extension, encoding) {
            (Extension::None, Encoding::Vop3) => Role::Long,
            (Extension::None, _) => Role::Shortest,
            (Extension::Dual(_), Encoding::Vopd) => Role::DualX,
            _ => return None,
        };
        let mut words = Words { layouts: self.layouts, bits: 0, literal: None };
        let plan = self.plan(opcode, encoding, role)?;
        let is_long = plan.is_long;
        words.add(plan, &defs[0], [&srcs[0], &srcs[1], &srcs[2]])?;
        words.put(&plan.defs[1], &defs[1])?;
        if !matches!(srcs[3], Operand::None) {
            return None;
        }
        if !modifiers.is_empty() || encoding == Encoding::Vop3p {
            words.bits |= self.modifier_bits(instruction)?;
        }
        if let Extension::Dual(second) = extension {
            self.add_second(&mut words, defs[0], second)?;
        }
        match is_long {
            true => code.extend_from_slice(&words.bits.to_le_bytes()),
            false => code.extend_from_slice(&(words.bits as u32).to_le_bytes()),
        }
        if let Some(literal) = words.literal {
            code.extend_from_slice(&literal.to_le_bytes());
        }
        Some(())
    }

    #[inline(never)]
    fn modifier_bits(&self, instruction: &Instruction) -> Option<u64> {
        let info = instruction.opcode.info();
        // Elsewhere the choice of a half can be in a register's number, or implied.
        if !matches!(instruction.encoding, Encoding::Vop3 | Encoding::Vop3p)
            || instruction.modifiers.op_sel & info.tied_op_sel() != 0
        {
            return None;
        }
        let mut encoder = Encoder::new(self.processor, instruction).ok()?;
        encoder.modifiers(info, instruction.modifiers).ok()?;
        Some(encoder.bits as u64)
    }

    #[inline(always)]
    fn add_second(
        &mut self,
        words: &mut Words,
        first_result: Operand,
        second: &Dual,
    ) -> Option<()> {
        match (first_result, second.def) {
            (Operand::Vgpr { index: x, .. }, Operand::Vgpr { index: y, .. }) if x % 2 != y % 2 => {}
            _ => return None,
        }
        let plan = self.plan(second.opcode, Encoding::Vopd, Role::DualY)?;
        let [a, b, c] = &second.srcs;
        words.add(plan, &second.def, [a, b, c])
    }

    #[inline(always)]
    fn plan(&mut self, opcode: Opcode, encoding: Encoding, role: Role) -> Option<&Plan> {
        let place = match self.places[opcode as usize][role as usize] {
            0 => self.add_plan(opcode, role),
            place => place,
        };
        self.plans[usize::from(place) - 1].as_ref().filter(|plan| plan.encoding == encoding)
    }

    #[cold]
    fn add_plan(&mut self, opcode: Opcode, role: Role) -> u16 {
        self.plans.push(self.make_plan(opcode, role));
        self.places[opcode as usize][role as usize] = self.plans.len() as u16;
        self.plans.len() as u16
    }

    fn make_plan(&self, opcode: Opcode, role: Role) -> Option<Plan> {
        let (info, edition) = (opcode.info(), opcode.info().edition(self.processor)?);
        let plain = |encoding| Layouts::find(self.processor, encoding, Variant::Plain);
        let layout = match role {
            _ if edition.encoding.is_memory()
                || info.traits.intersects(Traits::MFMA | Traits::SWAPS)
                || info.srcs.len() > 3 =>
            {
                return None;
            }
            Role::Shortest if edition.encoding == Encoding::Vopd => return None,
            Role::Shortest => plain(edition.encoding)?,
            Role::Long => plain(Encoding::Vop3)?,
            Role::DualX => plain(Encoding::Vopd)?,
            Role::DualY => self.layouts.dual_y?,
        };
        let number = layout.place(Field::Op, self.layouts.number(layout, edition)?.into())?;
        let unused = Spot { takes: Takes::NOTHING, ..Spot::default() };
        let mut plan = Plan {
            bits: (layout.fixed_bits | number) as u64,
            encoding: layout.encoding,
            is_long: layout.bytes == 8,
            tied: None,
            defs: [unused; 2],
            srcs: [unused; 3],
        };
        for (index, &slot) in info.defs.iter().enumerate() {
            plan.defs[index] =
                self.spot(layout, edition, slot, layout.def_site(index, slot, edition.traits));
        }
        if role == Role::DualY {
            // Its field leaves out the lowest bit.
            plan.defs[0] = Spot { mask: 0xfe, shift: plan.defs[0].shift - 1, ..plan.defs[0] };
        }
        for (index, (slot, site)) in layout.source_sites(info).enumerate() {
            plan.srcs[index] = match site {
                Site::Tied => {
                    plan.tied = Some(index as u8);
                    Spot { mask: 0, ..plan.defs[0] }
                }
                _ => self.spot(layout, edition, slot, site),
            };
        }
        Some(plan)
    }

    fn spot(&self, layout: &Layout, edition: &Edition, slot: Slot, site: Site) -> Spot {
        let (layouts, dwords) = (self.layouts, slot.ty.dwords(self.wave));
        let admits = |operand| layouts.admits(slot, operand);
        let mut spot = Spot { dwords, ..Spot::default() };
        let (field, has_vgprs, has_sgprs) = match site {
            Site::Code(field) => (Some(field), layout.width(field) > 8, layout.has(field)),
            Site::Vgpr(field) => (Some(field), layout.has(field), false),
            Site::Immediate(Field::Simm16) => (Some(Field::Simm16), false, false),
            Site::Exec => (Some(Field::Vdst), false, false),
            _ => (None, false, false),
        };
        if let Some(field) = field {
            (spot.mask, spot.shift) =
                (((1u32 << layout.width(field)) - 1) as u16, layout.shift(field));
        }
        if has_vgprs && admits(Operand::Vgpr { index: 0, dwords }) {
            spot.vgpr_limit = if layouts.half_in_number(layout, slot) {
                HIGH_HALF
            } else {
                dwords.wrapping_neg()
            };
            spot.vgpr_alignment = u8::from(!admits(Operand::Vgpr { index: 1, dwords }));
        }
        if has_sgprs && admits(Operand::Sgpr { index: 0, dwords }) {
            (spot.sgpr_limit, spot.sgpr_alignment) =
                (sgpr::VCC + 1 - dwords, sgpr_alignment_mask(dwords));
        }
        let has_constants = has_sgprs && spot.mask >= 0xff;
        let has_literal = (has_constants || site == Site::Literal)
            && layouts.allows_literal(layout, edition.traits);
        let is_field = site == Site::Immediate(Field::Simm16);
        for (flag, has_room, sample) in [
            (
                Takes::VCC,
                has_sgprs || site == Site::Vcc,
                Operand::Sgpr { index: sgpr::VCC, dwords },
            ),
            (
                Takes::EXEC,
                has_sgprs || site == Site::Exec,
                Operand::Sgpr { index: sgpr::EXEC, dwords },
            ),
            (Takes::INT, has_constants, Operand::Int(0)),
            (Takes::FLOAT, has_constants, Operand::Float(InlineFloat::InverseTwoPi)),
            (Takes::LITERAL, has_literal, Operand::Literal(0)),
            (Takes::SIGNED_FIELD, is_field && slot.ty.is_signed(), Operand::Immediate(0)),
            (Takes::UNSIGNED_FIELD, is_field && !slot.ty.is_signed(), Operand::Immediate(0)),
        ] {
            spot.takes.set(flag, has_room && admits(sample));
        }
        spot
    }
}

/// An instruction so far.
struct Words {
    layouts: &'static Layouts,
    bits: u64,
    literal: Option<u32>,
}

impl Words {
    #[inline(always)]
    fn add(&mut self, plan: &Plan, result: &Operand, sources: [&Operand; 3]) -> Option<()> {
        self.bits |= plan.bits;
        self.put(&plan.defs[0], result)?;
        self.put(&plan.srcs[0], sources[0])?;
        self.put(&plan.srcs[1], sources[1])?;
        self.put(&plan.srcs[2], sources[2])?;
        plan.tied.is_none_or(|index| sources[usize::from(index)] == result).then_some(())
    }

    #[inline(always)]
    fn put(&mut self, spot: &Spot, operand: &Operand) -> Option<()> {
        let code = match *operand {
            Operand::None => return spot.takes.contains(Takes::NOTHING).then_some(()),
            Operand::Vgpr { index, dwords }
                if index < spot.vgpr_limit
                    && dwords == spot.dwords
                    && index & spot.vgpr_alignment == 0 =>
            {
                FIRST_VGPR_CODE + u32::from(index)
            }
            _ => self.other_code(spot, operand)?,
        };
        self.bits |= u64::from(code & u32::from(spot.mask)) << spot.shift;
        Some(())
    }

    #[inline(always)]
    fn other_code(&mut self, spot: &Spot, operand: &Operand) -> Option<u32> {
        let takes = |flag| spot.takes.contains(flag);
        let (code, is_taken) = match *operand {
            Operand::Sgpr { index, dwords } if dwords == spot.dwords => {
                let is_taken = index < spot.sgpr_limit && index & spot.sgpr_alignment == 0
                    || index == sgpr::VCC && takes(Takes::VCC)
                    || index == sgpr::EXEC && takes(Takes::EXEC);
                (index.into(), is_taken)
            }
            Operand::Int(-16..=64) => (self.layouts.code(*operand)?, takes(Takes::INT)),
            Operand::Float(_) => (self.layouts.code(*operand)?, takes(Takes::FLOAT)),
            Operand::Literal(value) => {
                (LITERAL_CODE, takes(Takes::LITERAL) && *self.literal.get_or_insert(value) == value)
            }
            Operand::Immediate(value) => {
                let is_taken = takes(Takes::SIGNED_FIELD) && i16::try_from(value).is_ok()
                    || takes(Takes::UNSIGNED_FIELD) && u16::try_from(value).is_ok();
                (value as u32, is_taken)
            }
            _ => return None,
        };
        is_taken.then_some(code)
    }
}
