//! A target's description as generated code holds it, and the check of selected code against it.

use super::Generated;
use crate::ir::{
    AddressSpace, Annotation, Annotations, Bank, Body, Convention, Dialect, Inst, Names, Opcode,
    OpcodeInfo, Operand, PhysReg, Props, RegClass, Shape, Treatment, Type,
};
use crate::mir::{Machine, Spelling, print_inst, print_inst_for};
use crate::{Error, Result};

/// A class of registers.
#[derive(Debug)]
#[doc(hidden)]
pub struct Class {
    pub name: &'static str,
    /// The word, or the float that it holds.
    pub ty: Type,
}

impl Class {
    pub(super) fn bank(&self) -> Bank {
        if self.ty.is_float() { Bank::Float } else { Bank::Scalar }
    }
}

#[derive(Debug)]
#[doc(hidden)]
pub struct Table {
    pub triple: &'static str,
    pub architecture: &'static str,
    /// The general registers come first.
    pub classes: &'static [Class],
    pub register_types: &'static [Type],
    /// By number.
    pub registers: &'static [&'static str],
    /// These three are by the index of the opcode.
    pub opcodes: &'static [OpcodeInfo],
    pub props: &'static [Props],
    pub signatures: &'static [Signature],
    pub return_opcode: Opcode,
}

#[derive(Debug)]
#[doc(hidden)]
pub struct Signature {
    pub results: usize,
    /// Results first.
    pub operands: &'static [(&'static str, Kind)],
}

/// What an operand of a machine instruction may be.
#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub enum Kind {
    /// Of the class with this number, or a stack slot, whose address LLVM puts in one.
    Register(u8),
    /// From the first to the second, inclusive.
    Immediate(i64, i64),
    Block,
    Symbol,
}

#[doc(hidden)]
pub const fn machine_opcode(name: &'static str, props: Props) -> OpcodeInfo {
    OpcodeInfo { name, props, defs: &[Shape::Rest], uses: &[Shape::Rest], intrinsic: "" }
}

const fn memory(pointer_bits: u32) -> AddressSpace {
    AddressSpace {
        name: "memory",
        pointer_bits,
        null: 0,
        is_constant: false,
        may_be_per_lane: false,
        memories: 1,
    }
}

static ANNOTATIONS: Annotations = Annotations {
    parameters: &[Annotation {
        names: &["nest", "swiftself", "swiftasync", "swifterror", "inalloca", "preallocated"],
        treatment: Treatment::Refused,
        note: "It changes where the argument is passed",
    }],
    ..Annotations::PLAIN
};

/// One memory that all threads share and that holds the stack too, and LLVM's default conventions.
pub const fn dialect<T: Generated>() -> Dialect {
    Dialect {
        triple: T::TABLE.triple,
        shader_triple: T::TABLE.triple,
        architectures: std::slice::from_ref(&T::TABLE.architecture),
        spaces: match T::TABLE.classes[0].ty.bits() {
            32 => const { &[memory(32)] },
            _ => const { &[memory(64)] },
        },
        stack_space: 0,
        flat_space: None,
        entry_pointer_space: 0,
        conventions: &[
            Convention { name: "ccc", is_entry: false, uniform_arguments: true },
            Convention { name: "fastcc", is_entry: false, uniform_arguments: true },
        ],
        annotations: &ANNOTATIONS,
        word: T::TABLE.classes[0].ty,
        register_types: T::TABLE.register_types,
        banks: match T::TABLE.classes.len() {
            1 => &[(Bank::Scalar, "scalar")],
            _ => &[(Bank::Scalar, "scalar"), (Bank::Float, "float")],
        },
        machine_props: T::TABLE.props,
        machine_opcodes: || T::TABLE.opcodes,
        names: Names {
            register: |register, out| out.push_str(T::TABLE.registers[register.0 as usize]),
            class: |class| T::TABLE.class(class).name,
            operand: |opcode, index| Some(T::TABLE.signature(opcode)?.operands.get(index)?.0),
        },
        ..Dialect::PLAIN
    }
}

/// Machines with lanes also have other banks, and packed words and tuples.
pub(super) fn check_registers(body: &Body) -> Result<()> {
    let fits = |reg| {
        let ty = body.ty(reg);
        !ty.is_vector() && body.bank(reg).is_none_or(|bank| bank == body.dialect.uniform_bank(ty))
    };
    let mut insts = body.blocks().flat_map(|block| body.insts(block));
    let Some(&inst) = insts.find(|&&inst| !body.defined_regs(inst).all(fits)) else {
        return Ok(());
    };
    let message = format!("no register holds the result of `{}`", print_inst(body, inst));
    Err(Error::invalid(body.loc(inst), message))
}

impl Table {
    pub(super) fn word(&self) -> Type {
        self.classes[0].ty
    }

    pub(super) fn class(&self, class: RegClass) -> &'static Class {
        &self.classes[usize::from(class.0)]
    }

    /// The class that holds a value of this type.
    pub(super) fn class_for(&self, ty: Type) -> RegClass {
        RegClass(self.classes.iter().position(|class| class.ty == ty).unwrap_or(0) as _)
    }

    /// The class of a result, if the opcode is the machine's.
    pub(super) fn result_class(&self, opcode: Opcode, index: usize) -> Option<RegClass> {
        match self.signature(opcode)?.operands.get(index)? {
            &(_, Kind::Register(class)) => Some(RegClass(class)),
            _ => None,
        }
    }

    fn signature(&self, opcode: Opcode) -> Option<&'static Signature> {
        self.signatures.get(usize::from(opcode.machine_index()?))
    }

    /// Checks the operands of selected code that has passed the verifier.
    pub(super) fn check(&self, body: &Body) -> Result<()> {
        for &inst in body.blocks().flat_map(|block| body.insts(block)) {
            self.check_instruction(body, inst).map_err(|fault| {
                let (name, text) = (body.info(inst).name, print_inst_for(body, inst, &self));
                Error::invalid(body.loc(inst), format!("{name} {fault}, in `{text}`"))
            })?;
        }
        Ok(())
    }

    fn check_instruction(&self, body: &Body, inst: Inst) -> Result<(), String> {
        let (defs, uses) = (body.defs(inst), body.uses(inst));
        if uses.iter().any(|it| matches!(it, Operand::Part(..) | Operand::SubReg(_))) {
            return Err("names a part of a register, which has none".into());
        }
        let Some(signature) = self.signature(body.opcode(inst)) else { return Ok(()) };
        let count = signature.operands.len() - signature.results;
        let is_extra = |operand: &Operand| matches!(operand, Operand::Mem(_) | Operand::Phys(_));
        let has_operands = uses.get(count..).is_some_and(|rest| rest.iter().all(is_extra));
        if defs.len() != signature.results || !has_operands {
            return Err(format!("needs {} results and {count} operands", signature.results));
        }
        for (&(name, kind), &operand) in signature.operands.iter().zip(defs.iter().chain(uses)) {
            let wanted = match (kind, operand) {
                (Kind::Register(class), Operand::Reg(reg))
                    if body.class(reg).is_some_and(|own| own != RegClass(class)) =>
                {
                    &format!("a register of the class {}", self.class(RegClass(class)).name)
                }
                (Kind::Register(_), Operand::Reg(_) | Operand::Phys(_) | Operand::Slot(_))
                | (Kind::Block, Operand::Block(_))
                | (Kind::Symbol, Operand::Global(_) | Operand::Relocated { .. }) => continue,
                (Kind::Immediate(min, max), Operand::Imm(it)) if min <= it && it <= max => continue,
                (Kind::Immediate(min, max), _) => &format!("a number from {min} to {max}"),
                (Kind::Register(_), _) => "a register",
                (Kind::Block, _) => "a block",
                (Kind::Symbol, _) => "a global",
            };
            return Err(format!("needs {name} to be {wanted}"));
        }
        Ok(())
    }
}

impl Machine for &Table {
    fn spelling(&self, opcode: Opcode) -> Spelling {
        let signature = self.signature(opcode);
        let explicit_uses = signature.map_or(0, |it| it.operands.len() - it.results);
        Spelling { is_float: false, explicit_uses, explicit_defs: usize::MAX }
    }

    fn push_class(&self, class: RegClass, out: &mut String) {
        out.push_str(self.class(class).name);
    }

    fn class_named(&self, name: &str) -> Option<(RegClass, Type, Bank)> {
        let (number, class) = (0..).zip(self.classes).find(|(_, class)| class.name == name)?;
        Some((RegClass(number), class.ty, class.bank()))
    }

    fn push_register(&self, register: PhysReg, out: &mut String) {
        out.extend(["$", self.registers[register.0 as usize]]);
    }

    fn register_named(&self, name: &str) -> Option<PhysReg> {
        self.registers.iter().position(|&it| it == name).map(|number| PhysReg(number as u32))
    }
}
