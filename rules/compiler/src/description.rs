//! What a build script says of a machine.

use crate::{Error, Errors, File, Instruction, Operand, OperandKind, Target};
use std::collections::BTreeSet;
use std::ops::RangeInclusive;

/// A machine without lanes: its registers and instructions, under their names in LLVM's MIR.
///
/// ```
/// use gisel_rulegen::Description;
///
/// let mut machine = Description::new("Toy", "riscv32-unknown-elf", "gpr");
/// machine.instruction("ADD").result("rd").register("rs1").register("rs2");
/// machine.instruction("PseudoRET").returns();
/// let rules = "version 1
///     rule add: G_ADD:i32(a, b) => ADD(a, b)
///       example G_ADD(x, y)";
/// assert!(machine.compile(&[("toy.rules", rules)])?.contains("pub trait Hooks"));
/// # Ok::<(), gisel_rulegen::Errors>(())
/// ```
#[derive(Clone, Debug)]
pub struct Description {
    pub(crate) rust_type: String,
    pub(crate) triple: String,
    /// The general registers, then those for floats, each with its width.
    pub(crate) classes: Vec<(String, u32)>,
    pub(crate) registers: Vec<String>,
    pub(crate) instructions: Vec<Signature>,
}

/// The results, operands and effects of a machine instruction. Operands come in MIR's order.
#[derive(Clone, Debug)]
pub struct Signature {
    pub(crate) name: String,
    pub(crate) results: Vec<(String, Kind)>,
    pub(crate) operands: Vec<(String, Kind)>,
    /// Constants of `gisel::ir::Props`, in lower case.
    pub(crate) props: Vec<&'static str>,
    pub(crate) returns: bool,
}

/// Mirrors `gisel::target::described::table::Kind`.
#[derive(Clone, Debug)]
pub(crate) enum Kind {
    /// Of the class of that name, or else a general one.
    Register(Option<String>),
    Immediate(i64, i64),
    Block,
    Symbol,
}

/// Opcodes are numbered in 16 bits, after the generic ones.
const MAX_INSTRUCTIONS: usize = 60_000;

impl Description {
    /// A machine with no instructions yet. `rust_type` names the type that will implement
    /// `gisel::target::Target`; `triple` and `register_class` are LLVM's. The registers of that
    /// class hold integers and pointers.
    pub fn new(rust_type: &str, triple: &str, register_class: &str) -> Description {
        Description {
            rust_type: rust_type.into(),
            triple: triple.into(),
            classes: vec![(register_class.into(), 32)],
            registers: Vec::new(),
            instructions: Vec::new(),
        }
    }

    /// Sets the width of the general registers and of pointers, which is 32 at first, to 32 or 64.
    pub fn word_bits(&mut self, bits: u32) -> &mut Description {
        self.classes[0].1 = bits;
        self
    }

    /// Adds a class of registers that holds the floats of 32 or of 64 bits. Such classes form a
    /// bank of their own. Without one, a float is only the words that hold its bits.
    pub fn float_class(&mut self, name: &str, bits: u32) -> &mut Description {
        self.classes.push((name.into(), bits));
        self
    }

    /// Adds a machine register that code may name. `x10` becomes the constant `registers::X10`.
    pub fn register(&mut self, name: &str) -> &mut Description {
        self.registers.push(name.into());
        self
    }

    /// Adds an instruction, which has no results, operands or effects until it is given them.
    pub fn instruction(&mut self, name: &str) -> &mut Signature {
        let (results, operands, props) = Default::default();
        let index = self.instructions.len();
        let signature = Signature { name: name.into(), results, operands, props, returns: false };
        self.instructions.push(signature);
        &mut self.instructions[index]
    }

    /// Checks files of rules, each a name for messages and a text, and returns the Rust that the
    /// target's crate includes where its type is in scope. That needs the `gisel` of this version.
    ///
    /// It declares the trait `Hooks`, with a method for each predicate, guard, matcher and function
    /// of the rules, and the module `registers`. It implements `gisel::target::Generated`.
    pub fn compile(&self, files: &[(&str, &str)]) -> Result<String, Errors> {
        let fault = |message| Error { file: "the description".into(), line: 0, message };
        self.check().map_err(fault)?;
        let target = Target {
            rust_type: self.rust_type.clone(),
            spaces: vec![("memory".into(), self.classes[0].1)],
            opcodes: String::new(),
            instructions: self
                .instructions
                .iter()
                .zip(0..)
                .map(|it| self.for_checking(it))
                .collect(),
        };
        let files: Vec<_> = files.iter().map(|&(name, text)| File { name, text }).collect();
        crate::compile_with(&target, Some(self), &files)
    }

    fn check(&self) -> Result<(), String> {
        let is_word = |name: &str| {
            name.starts_with(|c: char| c.is_ascii_alphabetic())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        let instructions: Vec<_> = self.instructions.iter().map(|it| it.name.clone()).collect();
        let registers = self.registers.iter().map(|it| it.to_uppercase()).collect();
        let classes: Vec<_> = self.classes.iter().map(|it| it.0.clone()).collect();
        for names in [instructions, registers, classes] {
            let mut seen = BTreeSet::new();
            if let Some(name) = names.iter().find(|&name| !is_word(name) || !seen.insert(name)) {
                return Err(format!("{name:?} is not a word, or is given twice"));
            }
        }
        self.check_classes()?;
        if self.instructions.len() > MAX_INSTRUCTIONS {
            return Err(format!("a machine has at most {MAX_INSTRUCTIONS} instructions"));
        }
        let returns: Vec<_> = self.instructions.iter().filter(|it| it.returns).collect();
        match returns[..] {
            [only] if only.results.is_empty() && only.operands.is_empty() => Ok(()),
            _ => Err("exactly one instruction must return, with no results or operands".into()),
        }
    }

    fn check_classes(&self) -> Result<(), String> {
        if let Some((name, _)) = self.classes.iter().find(|class| !matches!(class.1, 32 | 64)) {
            return Err(format!("the registers of {name} must have 32 or 64 bits"));
        }
        let floats = &self.classes[1..];
        if floats.iter().map(|class| class.1).collect::<BTreeSet<_>>().len() < floats.len() {
            return Err("two classes hold the same floats".into());
        }
        if floats.iter().any(|class| class.1 > self.classes[0].1) {
            return Err("a float class must be no wider than the general registers".into());
        }
        let operands =
            self.instructions.iter().flat_map(|it| it.results.iter().chain(&it.operands));
        for (name, kind) in operands {
            if let Kind::Register(class) = kind
                && self.class_number(class).is_none()
            {
                return Err(format!("the operand {name} is of a class that the machine lacks"));
            }
        }
        Ok(())
    }

    pub(crate) fn class_number(&self, name: &Option<String>) -> Option<usize> {
        name.as_ref().map_or(Some(0), |name| self.classes.iter().position(|it| it.0 == *name))
    }

    fn for_checking(&self, (signature, index): (&Signature, u16)) -> Instruction {
        // A 64-bit register holds narrower values too. The examples show a class that does not fit.
        let bits = Some(self.classes[0].1).filter(|&bits| bits == 32);
        let operand = |(name, kind): &(String, Kind)| {
            let kind = match kind {
                Kind::Register(_) => OperandKind::Scalar { bits },
                Kind::Immediate(..) => OperandKind::Immediate,
                Kind::Block | Kind::Symbol => OperandKind::Other,
            };
            Operand { name: name.clone(), kind }
        };
        Instruction {
            name: signature.name.clone(),
            index,
            results: signature.results.iter().map(operand).collect(),
            operands: signature.operands.iter().map(operand).collect(),
            accesses_memory: signature.props.iter().any(|&prop| matches!(prop, "loads" | "stores")),
        }
    }
}

impl Signature {
    /// Adds a result, which is a general register.
    pub fn result(&mut self, name: &str) -> &mut Signature {
        self.results.push((name.into(), Kind::Register(None)));
        self
    }

    /// Adds a result that is a register of this class.
    pub fn result_in(&mut self, name: &str, class: &str) -> &mut Signature {
        self.results.push((name.into(), Kind::Register(Some(class.into()))));
        self
    }

    /// Adds an operand that is a general register, or the address of a stack slot.
    pub fn register(&mut self, name: &str) -> &mut Signature {
        self.operand(name, Kind::Register(None))
    }

    /// Adds an operand that is a register of this class.
    pub fn register_in(&mut self, name: &str, class: &str) -> &mut Signature {
        self.operand(name, Kind::Register(Some(class.into())))
    }

    /// Adds an operand that is a number in this range.
    pub fn immediate(&mut self, name: &str, range: RangeInclusive<i64>) -> &mut Signature {
        self.operand(name, Kind::Immediate(*range.start(), *range.end()))
    }

    /// Adds an operand that is a block to go to, which makes the instruction a terminator.
    pub fn block(&mut self, name: &str) -> &mut Signature {
        self.operand(name, Kind::Block).with("terminator")
    }

    /// Adds an operand that is a global variable.
    pub fn symbol(&mut self, name: &str) -> &mut Signature {
        self.operand(name, Kind::Symbol)
    }

    /// It reads memory, and is given the memory operand of the instruction that it replaces.
    pub fn loads(&mut self) -> &mut Signature {
        self.with("loads")
    }

    /// It writes memory, likewise.
    pub fn stores(&mut self) -> &mut Signature {
        self.with("stores")
    }

    /// It must run even if nothing uses its results.
    pub fn has_effects(&mut self) -> &mut Signature {
        self.with("effects")
    }

    /// It is the instruction that ends a function, once the results are in their registers.
    pub fn returns(&mut self) -> &mut Signature {
        self.returns = true;
        self.with("terminator")
    }

    fn operand(&mut self, name: &str, kind: Kind) -> &mut Signature {
        self.operands.push((name.into(), kind));
        self
    }

    fn with(&mut self, prop: &'static str) -> &mut Signature {
        self.props.push(prop);
        self
    }
}
