//! Lets a load of a byte or a half do the work of the one instruction that reads its result.

use super::{opcode, pseudo_of};
use gisel::ir::{Body, Entity, Flags, Inst, MemFlags, Operand, Props, Reg};
use gisel_amdgpu_isa::{Features, Processor, Pseudo};
use smallvec::SmallVec;

/// The selector of `v_perm_b32` that puts its first source's low half above that of its second.
const LOW_HALVES: Operand = Operand::Imm(0x0504_0100);

/// Each load of a half, and the one that writes only the high half of its register.
const INTO_HIGH_HALF: [(Pseudo, Pseudo); 6] = [
    (Pseudo::DS_READ_U16_gfx9, Pseudo::DS_READ_U16_D16_HI),
    (Pseudo::GLOBAL_LOAD_USHORT, Pseudo::GLOBAL_LOAD_SHORT_D16_HI),
    (Pseudo::GLOBAL_LOAD_USHORT_SADDR, Pseudo::GLOBAL_LOAD_SHORT_D16_HI_SADDR),
    (Pseudo::FLAT_LOAD_USHORT, Pseudo::FLAT_LOAD_SHORT_D16_HI),
    (Pseudo::SCRATCH_LOAD_USHORT, Pseudo::SCRATCH_LOAD_SHORT_D16_HI),
    (Pseudo::SCRATCH_LOAD_USHORT_SADDR, Pseudo::SCRATCH_LOAD_SHORT_D16_HI_SADDR),
];

/// The bits that a buffer load reads, that load, and the one that extends their sign.
const SIGN_EXTENDING: [(i64, Pseudo, Pseudo); 10] = [
    (8, Pseudo::BUFFER_LOAD_UBYTE_OFFSET, Pseudo::BUFFER_LOAD_SBYTE_OFFSET),
    (8, Pseudo::BUFFER_LOAD_UBYTE_OFFEN, Pseudo::BUFFER_LOAD_SBYTE_OFFEN),
    (8, Pseudo::BUFFER_LOAD_UBYTE_IDXEN, Pseudo::BUFFER_LOAD_SBYTE_IDXEN),
    (8, Pseudo::BUFFER_LOAD_UBYTE_BOTHEN, Pseudo::BUFFER_LOAD_SBYTE_BOTHEN),
    (8, Pseudo::BUFFER_LOAD_UBYTE_ADDR64, Pseudo::BUFFER_LOAD_SBYTE_ADDR64),
    (16, Pseudo::BUFFER_LOAD_USHORT_OFFSET, Pseudo::BUFFER_LOAD_SSHORT_OFFSET),
    (16, Pseudo::BUFFER_LOAD_USHORT_OFFEN, Pseudo::BUFFER_LOAD_SSHORT_OFFEN),
    (16, Pseudo::BUFFER_LOAD_USHORT_IDXEN, Pseudo::BUFFER_LOAD_SSHORT_IDXEN),
    (16, Pseudo::BUFFER_LOAD_USHORT_BOTHEN, Pseudo::BUFFER_LOAD_SSHORT_BOTHEN),
    (16, Pseudo::BUFFER_LOAD_USHORT_ADDR64, Pseudo::BUFFER_LOAD_SSHORT_ADDR64),
];

#[derive(Clone, Copy, Default)]
struct Facts {
    readers: u8,
    /// The stretch of code that defines it. Each block and each write to memory begins another.
    stretch: u32,
    /// Where its definition is in its block.
    position: u32,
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
        let mut list = std::mem::take(body.insts_mut(block));
        for position in 0..list.len() {
            folder.visit(body, &mut list, position);
        }
        list.retain(|&inst| inst != Inst::NONE);
        *body.insts_mut(block) = list;
    }
}

impl Folder<'_> {
    /// Makes one load of the instruction at `position` and the load that it reads, if they suit.
    fn visit(&mut self, body: &mut Body, list: &mut [Inst], position: usize) -> Option<()> {
        let inst = list[position];
        let is_ordered = body.mem(inst).is_some_and(|mem| !mem.is_simple());
        if is_ordered || body.props(inst).intersects(Props::STORES | Props::EFFECTS) {
            self.stretch += 1;
        }
        for reg in body.defined_regs(inst) {
            let facts = &mut self.facts[reg.index()];
            (facts.stretch, facts.position) = (self.stretch, position as u32);
        }
        let (loaded, pseudo, kept) = match (pseudo_of(body, inst)?, body.uses(inst)) {
            (Pseudo::V_PERM_B32_e64, &[Operand::Reg(high), low, selector]) => {
                (high, self.high_half_load(body, high, low, selector)?, Some(low))
            }
            (Pseudo::V_BFE_I32_e64, &[Operand::Reg(word), Operand::Imm(0), Operand::Imm(bits)]) => {
                (word, signed_load(body, self.own_load(body, word)?, bits, self.processor)?, None)
            }
            _ => return None,
        };
        let (load, from) = (body.def(loaded), self.facts[loaded.index()]);
        let comes_later = |reg: Reg| {
            let facts = self.facts[reg.index()];
            facts.stretch >= self.first_of_block && facts.position >= from.position
        };
        // The load stays where it is, unless it must wait for the half that it keeps.
        let must_move = kept.and_then(Operand::as_reg).is_some_and(comes_later);
        let mem = body.mem(load)?;
        let is_unchanged = from.stretch == self.stretch || mem.flags.contains(MemFlags::INVARIANT);
        if must_move && !(mem.is_simple() && is_unchanged) {
            return None;
        }
        tracing::trace!(?pseudo, must_move, "a load does the work of its user");
        let mut uses = SmallVec::<[Operand; 8]>::from_slice(body.uses(load));
        // The kept register is the last operand before the access.
        uses.insert_many(uses.len() - 1, kept);
        let (result, loc) = (body.result(inst), body.loc(load));
        let place = if must_move { position } else { from.position as usize };
        (list[position], list[from.position as usize]) = (Inst::NONE, Inst::NONE);
        list[place] = body.new_inst(opcode(pseudo), Flags::empty(), &[result.into()], &uses, loc);
        self.facts[result.index()].position = place as u32;
        Some(())
    }

    /// The load of this block that gives `reg`, if it has one reader.
    fn own_load(&self, body: &Body, reg: Reg) -> Option<Inst> {
        let (facts, load) = (self.facts[reg.index()], body.def(reg));
        let is_own = facts.readers == 1 && facts.stretch >= self.first_of_block;
        (is_own && !body.mem(load)?.is_atomic()).then_some(load)
    }

    fn high_half_load(
        &self,
        body: &Body,
        high: Reg,
        low: Operand,
        selector: Operand,
    ) -> Option<Pseudo> {
        let load = self.own_load(body, high)?;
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

/// The form of a load from a buffer that extends the sign of so many bits.
fn signed_load(body: &Body, load: Inst, bits: i64, processor: &Processor) -> Option<Pseudo> {
    let pseudo = pseudo_of(body, load)?;
    let is_it = |row: &&(i64, Pseudo, Pseudo)| row.0 == bits && row.1.on(processor) == Some(pseudo);
    SIGN_EXTENDING.iter().find(is_it)?.2.on(processor)
}
