//! What the allocator needs to know of a pseudo, worked out once from the instruction table.

use crate::regalloc::code::{Effects, Role};
use gisel_amdgpu_isa::{
    Form, ImplicitReg, Opcode, OperandKind, OperandName, Pseudo, PseudoFlags, PseudoInfo, Traits,
};

/// Pseudos with no encoding that the emitter expands by itself.
const LEFT_TO_EMIT: PseudoFlags = PseudoFlags::SIDE_EFFECTS.union(PseudoFlags::RETURN);
/// No operand after these has a role.
const ROLES: usize = 12;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Nature {
    Arithmetic,
    /// With an immediate, it makes a constant.
    Move,
    Load,
    Store,
    /// It has effects that fix its place.
    Barrier,
    WritesExec,
    Return,
    Branch,
    /// Two moves of a word each.
    WideMove,
    Unencoded,
}

#[derive(Clone, Copy)]
pub struct Shape {
    pub nature: Nature,
    pub effects: Effects,
    roles: [Role; ROLES],
}

impl Shape {
    /// Results are counted before sources.
    #[inline]
    pub fn role(&self, operand: usize) -> Role {
        self.roles.get(operand).copied().unwrap_or(Role::empty())
    }

    #[cold]
    fn new(pseudo: Pseudo) -> Shape {
        let info = pseudo.info();
        let (reads, writes) = (&*info.implicit_uses, &*info.implicit_defs);
        let mut effects = Effects::empty();
        effects.set(Effects::READS_SCC, reads.contains(&ImplicitReg::Scc));
        effects.set(Effects::WRITES_SCC, writes.contains(&ImplicitReg::Scc));
        effects.set(Effects::READS_VCC, reads.contains(&ImplicitReg::Vcc));
        effects.set(Effects::NEEDS_VCC, [reads, writes].concat().contains(&ImplicitReg::Vcc));
        effects.set(Effects::EARLY, info.operands.iter().any(|it| it.early_clobber));
        let is_plain = matches!(info.form, Form::Native | Form::E64) && effects.is_empty();
        effects.set(Effects::PAIRS, is_plain && info.opcode.is_some_and(pairs));
        let mut roles = [Role::empty(); ROLES];
        for (index, operand) in info.operands.iter().enumerate().take(ROLES) {
            let is_result = index < info.defs.into();
            let is_sum = operand.name == OperandName::Src2;
            if let Some(result) = operand.tied_to {
                roles[usize::from(result)] |= Role::TIED;
                roles[index] |= Role::TIED;
                effects |= Effects::TIED;
            } else if is_sum && (is_mfma(info) || info.opcode.is_some_and(has_form_in_place)) {
                roles[index] |= Role::REUSED;
                effects |= Effects::REUSED;
            }
            roles[index].set(Role::ACCUMULATES, is_mfma(info) && (is_result || is_sum));
            roles[index].set(Role::MODIFIES, matches!(operand.kind, OperandKind::Field { .. }));
            let is_mask = operand.kind == OperandKind::LaneMask;
            roles[index].set(Role::MASK, is_mask && info.flags.contains(PseudoFlags::VALU));
        }
        Shape { nature: nature(pseudo), effects, roles }
    }
}

fn nature(pseudo: Pseudo) -> Nature {
    let info = pseudo.info();
    let has = |flags| info.flags.intersects(flags);
    let is_state = |reg: &ImplicitReg| !matches!(reg, ImplicitReg::Scc | ImplicitReg::Vcc);
    match (pseudo, info.opcode) {
        (Pseudo::V_MOV_B64_PSEUDO | Pseudo::S_MOV_B64_IMM_PSEUDO, _) => Nature::WideMove,
        (Pseudo::SI_PC_ADD_REL_OFFSET, _) => Nature::Arithmetic,
        (_, None) if !has(LEFT_TO_EMIT) => Nature::Unencoded,
        (_, Some(_)) if has(PseudoFlags::BRANCH) => Nature::Branch,
        _ if info.implicit_defs.contains(&ImplicitReg::Exec) => Nature::WritesExec,
        _ if has(PseudoFlags::RETURN) => Nature::Return,
        _ if has(PseudoFlags::SIDE_EFFECTS | PseudoFlags::TERMINATOR) => Nature::Barrier,
        _ if info.implicit_defs.iter().any(is_state) => Nature::Barrier,
        _ if has(PseudoFlags::MAY_STORE) => Nature::Store,
        _ if has(PseudoFlags::MAY_LOAD) => Nature::Load,
        (_, Some(Opcode::SMovB32 | Opcode::SMovB64 | Opcode::VMovB32)) => Nature::Move,
        _ => Nature::Arithmetic,
    }
}

pub fn is_mfma(info: &PseudoInfo) -> bool {
    info.opcode.is_some_and(|opcode| opcode.info().traits.contains(Traits::MFMA))
}

/// Whether it has a short form in which the third source is also the result.
fn has_form_in_place(opcode: Opcode) -> bool {
    matches!(opcode, Opcode::VFmaF32 | Opcode::VFmaF16 | Opcode::VMadF32)
}

fn pairs(opcode: Opcode) -> bool {
    use Opcode::*;
    matches!(opcode, VMovB32 | VCndmaskB32 | VAddNcU32 | VLshlrevB32 | VAndB32)
        || matches!(opcode, VAddF32 | VSubF32 | VMulF32 | VFmaF32 | VMinF32 | VMaxF32)
}

/// The shapes of the pseudos that have been met.
#[derive(Default)]
pub struct Shapes {
    /// By pseudo, one more than the index of its shape.
    numbers: Vec<u16>,
    known: Vec<Shape>,
}

impl Shapes {
    #[inline]
    pub fn of(&mut self, pseudo: Pseudo) -> Shape {
        let number = self.numbers.get(usize::from(pseudo.index())).copied().unwrap_or(0);
        match self.known.get(usize::from(number.wrapping_sub(1))) {
            Some(&shape) => shape,
            None => self.add(pseudo),
        }
    }

    #[cold]
    fn add(&mut self, pseudo: Pseudo) -> Shape {
        let shape = Shape::new(pseudo);
        self.known.push(shape);
        self.numbers.resize(Pseudo::COUNT, 0);
        self.numbers[usize::from(pseudo.index())] = self.known.len() as u16;
        shape
    }
}

#[test]
fn every_tied_operand_has_its_role() {
    for info in Pseudo::all().map(Pseudo::info) {
        assert!(info.operands.iter().skip(ROLES).all(|it| it.tied_to.is_none()), "{}", info.name);
    }
}
