//! Lets a load of a byte or a half do the work of the one instruction that reads its result.

use super::opcode;
use gisel::ir::{Body, Entity, Flags, Inst, MemFlags, Operand, Props, Reg};
use gisel_amdgpu_isa::{Features, Processor, Pseudo};
use smallvec::SmallVec;

/// The selector of `v_perm_b32` that puts its first source's low half above that of its second.
const LOW_HALVES: Operand = Operand::Imm(0x0504_0100);

/// Each load of a half, and the one that writes only the high half of its register.
const INTO_HIGH_HALF: [(Pseudo, Pseudo); 4] = [
    (Pseudo::DS_READ_U16_gfx9, Pseudo::DS_READ_U16_D16_HI),
    (Pseudo::GLOBAL_LOAD_USHORT, Pseudo::GLOBAL_LOAD_SHORT_D16_HI),
    (Pseudo::GLOBAL_LOAD_USHORT_SADDR, Pseudo::GLOBAL_LOAD_SHORT_D16_HI_SADDR),
    (Pseudo::FLAT_LOAD_USHORT, Pseudo::FLAT_LOAD_SHORT_D16_HI),
];

#[derive(Clone, Copy, Default)]
struct Facts {
    readers: u8,
    /// The stretch of code that defines it. Each block and each write to memory begins another.
    stretch: u32,
    /// Its load has been replaced.
    is_superseded: bool,
}

struct Folder<'a> {
    processor: &'a Processor,
    facts: Vec<Facts>,
    stretch: u32,
    first_of_block: u32,
}

pub fn fold(body: &mut Body, processor: &Processor) {
    let mut facts = vec![Facts::default(); body.reg_count()];
    for &inst in body.blocks().flat_map(|block| body.insts(block)) {
        for reg in body.used_regs(inst) {
            facts[reg.index()].readers = facts[reg.index()].readers.saturating_add(1);
        }
    }
    let mut folder = Folder { processor, facts, stretch: 0, first_of_block: 0 };
    for block in body.blocks() {
        folder.stretch += 1;
        folder.first_of_block = folder.stretch;
        let mut has_changed = false;
        for position in 0..body.insts(block).len() {
            let inst = body.insts(block)[position];
            if let Some(load) = folder.visit(body, inst) {
                body.insts_mut(block)[position] = load;
                has_changed = true;
            }
        }
        if has_changed {
            let is_superseded = |reg: Reg| folder.facts[reg.index()].is_superseded;
            body.retain(block, |body, inst| !body.defined_regs(inst).any(is_superseded));
        }
    }
}

impl Folder<'_> {
    /// The load that takes the place of `inst`, if there is one.
    fn visit(&mut self, body: &mut Body, inst: Inst) -> Option<Inst> {
        let is_ordered = body.mem(inst).is_some_and(|mem| !mem.is_simple());
        if is_ordered || body.props(inst).intersects(Props::STORES | Props::EFFECTS) {
            self.stretch += 1;
        }
        body.defined_regs(inst).for_each(|reg| self.facts[reg.index()].stretch = self.stretch);
        let (loaded, pseudo, kept) = match (pseudo_of(body, inst)?, body.uses(inst)) {
            (Pseudo::V_PERM_B32_e64, &[Operand::Reg(high), low, selector]) => {
                (high, self.high_half_load(body, high, low, selector)?, Some(low))
            }
            (Pseudo::V_BFE_I32_e64, &[Operand::Reg(word), Operand::Imm(0), Operand::Imm(bits)]) => {
                (word, signed_load(body, self.movable_load(body, word)?, bits)?, None)
            }
            _ => return None,
        };
        let load = body.def(loaded);
        let mut uses = SmallVec::<[Operand; 8]>::from_slice(body.uses(load));
        // The kept register is the last operand before the access.
        uses.insert_many(uses.len() - 1, kept);
        self.facts[loaded.index()].is_superseded = true;
        let (result, loc) = (body.defs(inst)[0], body.loc(load));
        Some(body.new_inst(opcode(pseudo), Flags::empty(), &[result], &uses, loc))
    }

    /// The load that gives `reg`, if it has one reader and would give the same here.
    fn movable_load(&self, body: &Body, reg: Reg) -> Option<Inst> {
        let facts = self.facts[reg.index()];
        if facts.readers != 1 || facts.stretch < self.first_of_block {
            return None;
        }
        let mem = body.mem(body.def(reg)).filter(|mem| mem.is_simple())?;
        let is_unchanged = facts.stretch == self.stretch || mem.flags.contains(MemFlags::INVARIANT);
        is_unchanged.then_some(body.def(reg))
    }

    fn high_half_load(
        &self,
        body: &Body,
        high: Reg,
        low: Operand,
        selector: Operand,
    ) -> Option<Pseudo> {
        let load = self.movable_load(body, high)?;
        let selector = match selector {
            Operand::Reg(reg) => *body.defined_by(reg, opcode(Pseudo::S_MOV_B32))?.first()?,
            constant => constant,
        };
        let is_in_vgpr =
            low.as_reg().and_then(|reg| body.bank(reg)) == Some(gisel::ir::Bank::Vector);
        // With error correction, such a load clears the other half.
        if selector != LOW_HALVES || !is_in_vgpr || self.processor.has(Features::SRAMECC) {
            return None;
        }
        let (_, pseudo) = INTO_HIGH_HALF.iter().find(|row| opcode(row.0) == body.opcode(load))?;
        let is_plain = body.uses(load).len() + 1 == pseudo.info().operands.len();
        Some(*pseudo).filter(|pseudo| is_plain && pseudo.is_on(self.processor))
    }
}

fn pseudo_of(body: &Body, inst: Inst) -> Option<Pseudo> {
    body.opcode(inst).machine_index().and_then(Pseudo::from_index)
}

/// The form of a load from a buffer that extends the sign of so many bits.
fn signed_load(body: &Body, load: Inst, bits: i64) -> Option<Pseudo> {
    let (unsigned, signed) = match bits {
        8 => ("BUFFER_LOAD_UBYTE", "BUFFER_LOAD_SBYTE"),
        16 => ("BUFFER_LOAD_USHORT", "BUFFER_LOAD_SSHORT"),
        _ => return None,
    };
    Pseudo::from_name(&[signed, body.info(load).name.strip_prefix(unsigned)?].concat())
}
