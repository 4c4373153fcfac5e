//! Instruction descriptors: what the allocator needs to know of a pseudo, cached from the table.

use crate::regalloc::code::{Effects, Role};
use gisel_amdgpu_isa::{
    Form, ImplicitReg, Opcode, OperandKind, OperandName, Pseudo, PseudoFlags, PseudoInfo, Traits,
};

/// Pseudos with no encoding that the emitter expands by itself.
const EXPANDED_BY_EMITTER: PseudoFlags = PseudoFlags::SIDE_EFFECTS.union(PseudoFlags::RETURN);
/// No operand after these has a role.
const ROLES: usize = 12;

/// The kinds of instruction that flattening tells apart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Category {
    Arithmetic,
    /// With an immediate, it makes a constant.
    Move,
    Load,
    Store,
    /// It orders memory accesses, but arithmetic may pass it.
    Fence,
    /// It keeps its place among stores and among accesses to LDS.
    OrdersLds,
    /// It only advises the scheduler.
    Hint,
    SchedBarrier,
    /// It has side effects, so nothing may pass it.
    Barrier,
    WritesExec,
    Return,
    Call,
    Branch,
    /// Two moves of a word each.
    WideMove,
    /// A pseudo that an earlier pass should have expanded.
    Unencoded,
    /// Only `llc` can finish it.
    ForLlc,
    /// A load or a query of an image.
    Image,
}

#[derive(Clone, Copy)]
pub struct Descriptor {
    pub category: Category,
    pub effects: Effects,
    roles: [Role; ROLES],
}

impl Descriptor {
    /// Results are counted before sources.
    #[inline]
    pub fn role(&self, operand: usize) -> Role {
        self.roles.get(operand).copied().unwrap_or(Role::empty())
    }

    #[cold]
    fn new(pseudo: Pseudo) -> Descriptor {
        let info = pseudo.info();
        let (reads, writes) = (&*info.implicit_uses, &*info.implicit_defs);
        let mut effects = Effects::empty();
        effects.set(Effects::READS_SCC, reads.contains(&ImplicitReg::Scc));
        effects.set(Effects::WRITES_SCC, writes.contains(&ImplicitReg::Scc));
        effects.set(Effects::READS_VCC, reads.contains(&ImplicitReg::Vcc));
        effects.set(Effects::NEEDS_VCC, [reads, writes].concat().contains(&ImplicitReg::Vcc));
        effects.set(Effects::EARLY_CLOBBER, info.operands.iter().any(|it| it.early_clobber));
        let is_plain = matches!(info.form, Form::Native | Form::E64) && effects.is_empty();
        effects.set(Effects::PAIRS, is_plain && info.opcode.is_some_and(has_vopd_form));
        let mut roles = [Role::empty(); ROLES];
        for (index, operand) in info.operands.iter().enumerate().take(ROLES) {
            let is_result = index < info.defs.into();
            let is_addend = operand.name == OperandName::Src2;
            if let Some(result) = operand.tied_to {
                roles[usize::from(result)] |= Role::TIED;
                roles[index] |= Role::TIED;
                effects |= Effects::TIED;
            } else if is_addend && (is_mfma(info) || info.opcode.is_some_and(has_two_address_form))
                || info.opcode.and_then(accumulator_of_pairs) == Some(operand.name)
            {
                roles[index] |= Role::REUSED;
                effects |= Effects::REUSED;
            }
            roles[index].set(Role::ACCUMULATOR, is_mfma(info) && (is_result || is_addend));
            roles[index].set(Role::MODIFIER, matches!(operand.kind, OperandKind::Field { .. }));
            let is_mask = operand.kind == OperandKind::LaneMask;
            roles[index].set(Role::MASK, is_mask && info.flags.contains(PseudoFlags::VALU));
        }
        Descriptor { category: category(pseudo), effects, roles }
    }
}

fn category(pseudo: Pseudo) -> Category {
    let info = pseudo.info();
    let has = |flags| info.flags.intersects(flags);
    let is_state = |reg: &ImplicitReg| !matches!(reg, ImplicitReg::Scc | ImplicitReg::Vcc);
    match (pseudo, info.opcode) {
        _ if info.form.is_for_llc() => Category::ForLlc,
        _ if matches!(info.form, Form::Image { .. }) && !has(PseudoFlags::MAY_STORE) => {
            Category::Image
        }
        (Pseudo::V_MOV_B64_PSEUDO | Pseudo::S_MOV_B64_IMM_PSEUDO, _) => Category::WideMove,
        (Pseudo::SI_CALL | Pseudo::SI_TCRETURN, _) => Category::Call,
        (Pseudo::SI_PC_ADD_REL_OFFSET, _) => Category::Arithmetic,
        (Pseudo::ATOMIC_FENCE | Pseudo::WAVE_BARRIER, _) => Category::Fence,
        (_, Some(Opcode::SBarrier | Opcode::SBarrierSignal | Opcode::SBarrierWait)) => {
            Category::Fence
        }
        (Pseudo::SCHED_GROUP_BARRIER | Pseudo::IGLP_OPT, _) => Category::Hint,
        (Pseudo::SI_INIT_M0 | Pseudo::ASYNCMARK | Pseudo::WAIT_ASYNCMARK, _) => Category::OrdersLds,
        // They write M0, which only barriers and accesses to local memory read.
        (Pseudo::SI_INDIRECT_SRC_V16 | Pseudo::SI_INDIRECT_SRC_V32, _) => Category::OrdersLds,
        (Pseudo::SI_INDIRECT_DST_V16 | Pseudo::SI_INDIRECT_DST_V32, _) => Category::OrdersLds,
        (Pseudo::SCHED_BARRIER, _) => Category::SchedBarrier,
        (_, None) if !has(EXPANDED_BY_EMITTER) => Category::Unencoded,
        (_, Some(_)) if has(PseudoFlags::BRANCH) => Category::Branch,
        _ if info.implicit_defs.contains(&ImplicitReg::Exec) => Category::WritesExec,
        _ if has(PseudoFlags::RETURN) => Category::Return,
        _ if has(PseudoFlags::SIDE_EFFECTS | PseudoFlags::TERMINATOR) => Category::Barrier,
        _ if info.implicit_defs.iter().any(is_state) => Category::Barrier,
        _ if has(PseudoFlags::MAY_STORE) => Category::Store,
        _ if has(PseudoFlags::MAY_LOAD) => Category::Load,
        (_, Some(Opcode::SMovB32 | Opcode::SMovB64 | Opcode::VMovB32)) => Category::Move,
        _ => Category::Arithmetic,
    }
}

pub fn is_mfma(info: &PseudoInfo) -> bool {
    info.opcode.is_some_and(|opcode| opcode.info().traits.contains(Traits::MFMA))
}

/// Whether it has a short form in which the third source is also the result.
fn has_two_address_form(opcode: Opcode) -> bool {
    matches!(opcode, Opcode::VFmaF32 | Opcode::VFmaF16 | Opcode::VFmaF64 | Opcode::VMadF32)
}

/// The source of a packed `f32` operation whose pair the result would best take over. A loop's sums
/// then stay in the registers of their phis.
fn accumulator_of_pairs(opcode: Opcode) -> Option<OperandName> {
    match opcode {
        Opcode::VPkFmaF32 => Some(OperandName::Src2),
        Opcode::VPkAddF32 | Opcode::VPkMulF32 => Some(OperandName::Src1),
        _ => None,
    }
}

/// Whether it has a VOPD form.
fn has_vopd_form(opcode: Opcode) -> bool {
    use Opcode::*;
    matches!(opcode, VMovB32 | VCndmaskB32 | VAddNcU32 | VLshlrevB32 | VAndB32)
        || matches!(opcode, VAddF32 | VSubF32 | VMulF32 | VFmaF32 | VMinF32 | VMaxF32)
}

/// The descriptors of the pseudos that have been met.
#[derive(Default)]
pub struct Descriptors {
    /// By pseudo, one more than the index of its descriptor, or zero.
    numbers: Vec<u16>,
    known: Vec<Descriptor>,
}

impl Descriptors {
    #[inline]
    pub fn of(&mut self, pseudo: Pseudo) -> Descriptor {
        let number = self.numbers.get(usize::from(pseudo.index())).copied().unwrap_or(0);
        match self.known.get(usize::from(number.wrapping_sub(1))) {
            Some(&descriptor) => descriptor,
            None => self.add(pseudo),
        }
    }

    #[cold]
    fn add(&mut self, pseudo: Pseudo) -> Descriptor {
        let descriptor = Descriptor::new(pseudo);
        self.known.push(descriptor);
        self.numbers.resize(Pseudo::COUNT, 0);
        self.numbers[usize::from(pseudo.index())] = self.known.len() as u16;
        descriptor
    }
}

#[test]
fn every_tied_operand_has_its_role() {
    for info in Pseudo::all().map(Pseudo::info) {
        assert!(info.operands.iter().skip(ROLES).all(|it| it.tied_to.is_none()), "{}", info.name);
    }
}
