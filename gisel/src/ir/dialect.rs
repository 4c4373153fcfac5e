//! What a target adds to the IR's vocabulary.

use super::{
    Align, Annotations, Bank, Intrinsic, Opcode, OpcodeInfo, PhysReg, Props, RegClass, Scope, Type,
    op,
};

/// A kind of memory that pointers can point into.
#[derive(Debug)]
pub struct AddressSpace {
    /// For messages.
    pub name: &'static str,
    /// The width of its pointers.
    pub pointer_bits: u32,
    /// What a null pointer of another space becomes in this one.
    pub null: u64,
    /// Nothing writes it while a program runs.
    pub is_constant: bool,
    /// One address names different memory in each lane, so a load may be divergent whatever its address.
    pub may_be_per_lane: bool,
    /// A bit for each of the machine's memories that it reaches. Spaces that share none do not alias.
    pub memories: u8,
}

/// A calling convention.
#[derive(Debug)]
pub struct Convention {
    /// As LLVM IR spells it.
    pub name: &'static str,
    /// It is launched, and never called.
    pub is_entry: bool,
    /// Every argument is the same in all lanes.
    pub uniform_arguments: bool,
}

impl Convention {
    /// An entry point that is not a kernel is a shader, which has its arguments in registers.
    pub fn is_kernel(&self) -> bool {
        self.is_entry && self.uniform_arguments
    }
}

/// The names that printed code gives to a target's registers, classes and operands.
#[derive(Debug)]
pub struct Names {
    /// Appends a register's name, without a `$`.
    pub register: fn(PhysReg, &mut String),
    /// A register class's name.
    pub class: fn(RegClass) -> &'static str,
    /// The role of a machine instruction's operand. Its results count first.
    pub operand: fn(Opcode, usize) -> Option<&'static str>,
}

/// The names and numbers that one target's modules use. It is the same for all its processors.
#[derive(Debug)]
pub struct Dialect {
    /// The triple of a module that states none.
    pub triple: &'static str,
    /// The triple of modules that have shaders.
    pub shader_triple: &'static str,
    /// What the first part of an acceptable triple starts with.
    pub architectures: &'static [&'static str],
    /// By number.
    pub spaces: &'static [AddressSpace],
    /// The address space of stack slots.
    pub stack_space: u8,
    /// The address space whose pointers can point into the others, if there is one.
    pub flat_space: Option<u8>,
    /// Where flat pointers that an entry point is given point.
    pub entry_pointer_space: u8,
    /// By number; `singlethread`, then the system scope, whose name is empty, then the target's own.
    pub scopes: &'static [&'static str],
    /// Those of them that hold only threads of one work-group.
    pub group_scopes: &'static [Scope],
    /// By number; the first is the default.
    pub conventions: &'static [Convention],
    /// What becomes of each attribute and metadata kind in the input.
    pub annotations: &'static Annotations,
    /// The integer that fills a general register: `i32` or `i64`. A value that fits no register is
    /// split into these.
    pub word: Type,
    /// The scalars that one register holds, beside pointers. `i1` and the word are among them.
    pub register_types: &'static [Type],
    /// The banks that it has, with their names in MIR.
    pub banks: &'static [(Bank, &'static str)],
    /// Numbered from [`Opcode::FIRST_TARGET`].
    pub generic_opcodes: &'static [OpcodeInfo],
    /// The target's own, in the order of their names.
    pub intrinsics: &'static [Intrinsic],
    /// Numbered from [`Opcode::FIRST_MACHINE`].
    pub machine_props: &'static [Props],
    /// Their whole rows. Only text needs these, so a large table can be made on first use.
    pub machine_opcodes: fn() -> &'static [OpcodeInfo],
    /// What selected code calls registers, classes and operands.
    pub names: Names,
}

impl Dialect {
    /// An opcode's row.
    #[inline]
    pub fn info(&self, opcode: Opcode) -> &'static OpcodeInfo {
        if opcode.0 < Opcode::FIRST_TARGET {
            &op::TABLE[usize::from(opcode.0)]
        } else if let Some(index) = opcode.machine_index() {
            &(self.machine_opcodes)()[usize::from(index)]
        } else {
            &self.generic_opcodes[usize::from(opcode.0 - Opcode::FIRST_TARGET)]
        }
    }

    /// An opcode's properties, without the cost of its whole row.
    #[inline]
    pub fn props(&self, opcode: Opcode) -> Props {
        match op::TABLE.get(usize::from(opcode.0)) {
            Some(info) => info.props,
            None => match opcode.machine_index() {
                Some(index) => self.machine_props[usize::from(index)],
                None => self.generic_opcodes[usize::from(opcode.0 - Opcode::FIRST_TARGET)].props,
            },
        }
    }

    /// Every opcode that is not a machine instruction.
    pub fn all_generic_opcodes(&self) -> impl Iterator<Item = (Opcode, &'static OpcodeInfo)> {
        let numbered = |first: u16, table: &'static [OpcodeInfo]| (first..).map(Opcode).zip(table);
        numbered(0, op::TABLE).chain(numbered(Opcode::FIRST_TARGET, self.generic_opcodes))
    }

    /// The type of pointers into `space`, if the target has that address space.
    #[inline]
    pub fn pointer(&self, space: u8) -> Option<Type> {
        self.spaces.get(usize::from(space)).map(|info| Type::pointer(space, info.pointer_bits))
    }

    /// The facts about an address space that verified code uses.
    #[inline]
    pub fn space(&self, space: u8) -> &'static AddressSpace {
        &self.spaces[usize::from(space)]
    }

    /// Whether no other thread can reach this memory. A stack that shares its space is not private.
    #[inline]
    pub fn is_private(&self, space: u8) -> bool {
        space == self.stack_space && self.space(space).may_be_per_lane
    }

    /// The bank of a value that is the same in all lanes.
    pub fn uniform_bank(&self, ty: Type) -> Bank {
        if ty.is_float() && self.bank_name(Bank::Float).is_some() {
            Bank::Float
        } else {
            Bank::Scalar
        }
    }

    /// The name of a bank, if the target has it.
    #[inline]
    pub fn bank_name(&self, bank: Bank) -> Option<&'static str> {
        self.banks.iter().find(|entry| entry.0 == bank).map(|entry| entry.1)
    }

    /// The synchronization scope of this name.
    pub fn scope(&self, name: &str) -> Option<Scope> {
        self.scopes.iter().position(|scope| *scope == name).map(|index| Scope(index as u8))
    }

    /// The calling convention of this name.
    pub fn convention(&self, name: &str) -> Option<&'static Convention> {
        self.conventions.iter().find(|convention| convention.name == name)
    }

    /// The alignment that a type has in memory unless the input says otherwise.
    pub fn abi_align(&self, ty: Type) -> Align {
        let natural = Align::natural(ty);
        if ty.is_int() && !ty.is_vector() { natural.min(Align::from_log2(3)) } else { natural }
    }

    /// A dialect of no real machine, for testing what is the same on all.
    pub const PLAIN: Dialect = Dialect {
        triple: "unknown",
        shader_triple: "unknown",
        architectures: &["unknown"],
        spaces: &[
            AddressSpace {
                name: "flat",
                memories: 0b11,
                pointer_bits: 64,
                null: 0,
                is_constant: false,
                may_be_per_lane: true,
            },
            AddressSpace {
                name: "global",
                memories: 0b01,
                pointer_bits: 64,
                null: 0,
                is_constant: false,
                may_be_per_lane: false,
            },
            AddressSpace {
                name: "stack",
                memories: 0b10,
                pointer_bits: 32,
                null: 0,
                is_constant: false,
                may_be_per_lane: true,
            },
        ],
        stack_space: 2,
        flat_space: Some(0),
        entry_pointer_space: 1,
        scopes: &["singlethread", ""],
        group_scopes: &[Scope::SINGLE_THREAD],
        conventions: &[
            Convention { name: "ccc", is_entry: false, uniform_arguments: false },
            Convention { name: "spir_kernel", is_entry: true, uniform_arguments: true },
        ],
        annotations: &Annotations::PLAIN,
        word: Type::I32,
        register_types: &[Type::I1, Type::I32],
        banks: &[(Bank::Scalar, "scalar"), (Bank::Vector, "vector"), (Bank::Mask, "mask")],
        generic_opcodes: &[],
        intrinsics: &[],
        machine_props: &[],
        machine_opcodes: || &[],
        names: Names {
            register: |register, out| out.push_str(&format!("r{}", register.0)),
            class: |_| "class",
            operand: |_, _| None,
        },
    };
}
