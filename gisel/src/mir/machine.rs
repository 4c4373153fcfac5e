//! What MIR text needs to know of a processor.

use super::text::{push_attribute, push_number};
use crate::ir::{
    Bank, Body, Function, Inst, Module, Names, Opcode, PhysReg, RegClass, Stage, Type, op,
};

/// What MIR text adds to a machine instruction's stored operands.
#[derive(Clone, Copy, Debug)]
pub struct Spelling {
    /// Whether it is marked `nofpexcept`.
    pub is_float: bool,
    /// Registers among the operands past this many are written as implicit.
    pub explicit_uses: usize,
    /// Likewise results, as the registers in which a call returns values are.
    pub explicit_defs: usize,
}

/// How any instruction is spelled, generic or not.
#[inline]
pub(super) fn spelling(machine: &impl Machine, opcode: Opcode) -> Spelling {
    if opcode.machine_index().is_some() {
        return machine.spelling(opcode);
    }
    Spelling {
        is_float: false,
        explicit_defs: usize::MAX,
        explicit_uses: if opcode == op::COPY { 1 } else { usize::MAX },
    }
}

/// The names in one processor's selected code. The defaults spell everything by number.
pub trait Machine {
    /// Empty if the text is for no processor in particular.
    fn processor(&self) -> &str {
        ""
    }

    /// How a machine instruction is spelled.
    fn spelling(&self, _machine_opcode: Opcode) -> Spelling {
        Spelling { is_float: false, explicit_uses: usize::MAX, explicit_defs: usize::MAX }
    }

    /// The operands that a machine instruction always has, such as `implicit-def dead $scc`, when
    /// the instructions in `rest` follow it in its block.
    fn implicit_operands(
        &self,
        _machine_opcode: Opcode,
        _body: &Body,
        _rest: &[Inst],
    ) -> impl Iterator<Item = &'static str> {
        std::iter::empty()
    }

    /// Writes a register class's name.
    fn push_class(&self, class: RegClass, out: &mut String) {
        out.push_str("class");
        push_number(out, class.0.into());
    }

    /// A class, with the type and the bank to give its registers.
    fn class_named(&self, name: &str) -> Option<(RegClass, Type, Bank)> {
        Some((RegClass(name.strip_prefix("class")?.parse().ok()?), Type::I32, Bank::Vector))
    }

    /// LLVM's number for a class, by which inline assembly keeps an operand in it.
    fn class_number(&self, _class: RegClass) -> Option<u16> {
        None
    }

    /// Writes a register's name, with its `$`.
    fn push_register(&self, register: PhysReg, out: &mut String) {
        out.push_str("$r");
        push_number(out, register.0.into());
    }

    /// The register of that name, which has no `$`.
    fn register_named(&self, name: &str) -> Option<PhysReg> {
        name.strip_prefix('r')?.parse().ok().map(PhysReg)
    }

    /// The set of registers that a call preserves, whose name is written with no `$`.
    fn register_mask_named(&self, _name: &str) -> Option<PhysReg> {
        None
    }

    /// Whether a selected function moves the stack pointer by amounts that are not known.
    fn has_dynamic_stack(&self, _function: &Function) -> bool {
        false
    }

    /// The `target-flags` of each kind of relocation, by number. An empty name is not written.
    fn relocations(&self) -> &[&str] {
        &[]
    }

    /// The name in selected code of a memory operand's flag that nothing has written the memory.
    fn unclobbered_flag(&self) -> &str {
        "unclobbered"
    }

    /// Whether a selected function names a scope by its number.
    fn numbers_scopes(&self, _function: &Function) -> bool {
        false
    }

    /// Writes the lines that declare variables which only LLVM needs, after the module's own.
    fn push_declarations(&self, _module: &Module, _out: &mut String) {}

    /// Writes a function's string attributes, each after a space.
    fn push_attributes(&self, function: &Function, _stage: Stage, out: &mut String) {
        match function.target_info.get() {
            Some(info) => info.push_attributes(function, out),
            None => {
                function.attributes.iter().for_each(|(key, value)| push_attribute(out, key, value))
            }
        }
    }

    /// Writes the lines of YAML that follow from a selected function's attributes and live-ins.
    /// They go under `liveins`, `frameInfo` or `machineFunctionInfo`, which the parser skips.
    fn push_function_info(&self, _function: &Function, _out: &mut String) {}
}

/// No processor in particular.
#[derive(Clone, Copy, Debug)]
pub struct NoMachine;

impl Machine for NoMachine {}

/// It prints a dialect's names, and cannot parse them.
impl Machine for Names {
    fn push_class(&self, class: RegClass, out: &mut String) {
        out.push_str((self.class)(class));
    }

    fn push_register(&self, register: PhysReg, out: &mut String) {
        out.push('$');
        (self.register)(register, out);
    }
}
