//! What the constraints and the text of inline assembly mean on AMDGPU.
//!
//! The Legalizer leaves one code in each constraint, and names registers as MIR does.

use super::registers::{self, EXEC, EXEC_LO, M0, VCC, VCC_LO};
use gisel::ir::{Constraint, InlineAsm, PhysReg, Placeholder};
use gisel::{Loc, Result};
use gisel_amdgpu_isa::{Class, ImplicitReg, Opcode, Processor, Traits, ValueType, operations};

/// The letters of the register files, in the order of their numbers.
const FILES: [char; 3] = ['s', 'v', 'a'];

/// Where a constraint puts its operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Sgprs,
    Vgprs,
    Agprs,
    /// In the file that its value is in.
    Anywhere,
    Named(PhysReg),
    /// In the registers of the output with this number.
    Tied(usize),
}

impl Place {
    /// `None` for a code that is no register's.
    pub fn of_code(code: &str) -> Option<Place> {
        Some(match code {
            "s" => Place::Sgprs,
            "v" | "VA" => Place::Vgprs,
            "a" => Place::Agprs,
            "r" | "X" => Place::Anywhere,
            _ if let Ok(output) = code.parse() => Place::Tied(output),
            _ => Place::Named(register_named(code.strip_prefix('{')?.strip_suffix('}')?)?),
        })
    }

    /// The first of the constraint's alternatives that is a register.
    pub fn of(constraint: &Constraint) -> Option<Place> {
        constraint.alternatives().find_map(Place::of_code)
    }

    pub fn code(self) -> String {
        match self {
            Place::Sgprs => "s".into(),
            Place::Vgprs => "v".into(),
            Place::Agprs => "a".into(),
            Place::Anywhere => "r".into(),
            Place::Tied(output) => output.to_string(),
            Place::Named(register) => {
                let mut code = String::from("{");
                registers::write_name(register, &mut code);
                code + "}"
            }
        }
    }

    /// The file that a named register is in. The special registers count as SGPRs.
    pub fn file(self) -> Place {
        match self {
            Place::Named(register) => match run_of(register) {
                Some((file, _)) => [Place::Sgprs, Place::Vgprs, Place::Agprs][usize::from(file)],
                None => Place::Sgprs,
            },
            other => other,
        }
    }
}

/// The number of the file and the numbers of a run of registers.
pub fn run_of(register: PhysReg) -> Option<(u8, std::ops::Range<u32>)> {
    match registers::numbers(register) {
        Some((bank, numbers)) => Some((u8::from(bank == gisel::ir::Bank::Vector), numbers)),
        None => Some((2, registers::agpr_numbers(register)?)),
    }
}

/// How many words a special register has, if it can be an operand.
pub fn special_words(register: PhysReg) -> Option<u32> {
    match register {
        VCC | EXEC => Some(2),
        VCC_LO | EXEC_LO | M0 => Some(1),
        _ => None,
    }
}

/// Reads `v7` and `s[4:7]`, and MIR's names.
fn register_named(name: &str) -> Option<PhysReg> {
    let name = name.to_ascii_lowercase();
    registers::from_name(&name).or_else(|| {
        let file = FILES.iter().position(|&it| name.starts_with(it))?;
        let range = name[1..].strip_prefix('[').and_then(|it| it.strip_suffix(']'));
        let range = range.unwrap_or(&name[1..]);
        let (first, last) = range.split_once(':').unwrap_or((range, range));
        let (first, last): (u8, u8) = (first.parse().ok()?, last.parse().ok()?);
        Some(registers::run_in(file as u8, first.into(), last.checked_sub(first)?.checked_add(1)?))
    })
}

/// The text of a placeholder. `operand` gives that of a register, or else the immediate.
pub fn fill(
    placeholder: Placeholder,
    operand: impl FnOnce(usize) -> Result<String, i64>,
) -> Result<String, String> {
    match placeholder {
        // Each statement has labels of its own, so they need no number.
        Placeholder::Special("uid") => Ok("0".into()),
        Placeholder::Special("comment") => Ok(";".into()),
        Placeholder::Special("private") => Ok(".L".into()),
        Placeholder::Special(name) => Err(format!("`${{:{name}}}` has no meaning")),
        Placeholder::Operand(number, modifier) => match (operand(number), modifier) {
            (Ok(register), None | Some('r')) => Ok(register),
            (Err(value), None | Some('r' | 'c')) => Ok(value.to_string()),
            (Err(value), Some('n')) => Ok(value.wrapping_neg().to_string()),
            (_, Some(modifier)) => {
                Err(format!("the operand cannot have the modifier `{modifier}`"))
            }
        },
    }
}

/// What a statement may do besides writing its outputs, judged before its registers are known.
///
/// Programs often leave SCC, VCC and M0 out of their clobbers, so the text decides for those.
#[derive(Clone, Copy, Debug)]
pub struct Footprint {
    /// It has no instruction, and so writes nothing at all.
    pub is_blank: bool,
    /// It has only arithmetic, so its place in its block does not matter.
    pub is_arithmetic: bool,
    pub may_write_scc: bool,
    pub may_use_vcc: bool,
    /// The length of its text, or `None` if it repeats that.
    pub text_bytes: Option<usize>,
}

impl Footprint {
    pub fn of(statement: &InlineAsm, processor: &Processor) -> Footprint {
        let expansion = statement.expand(Loc::UNKNOWN, |it| fill(it, |_| Err(0)));
        let text = expansion.map_or_else(|_| b"?".into(), |it| it.text);
        let operations = operations(processor, &text);
        let any = |test: fn(Opcode) -> bool| operations.iter().any(|it| it.is_none_or(test));
        let has = |word: &str| text.windows(word.len()).any(|it| it == word.as_bytes());
        let names = |word: &str| {
            has(word) && !operations.is_empty()
                || statement.constraints.iter().any(|it| it.codes.contains(word))
        };
        Footprint {
            is_blank: operations.is_empty(),
            is_arithmetic: !any(|it| !is_arithmetic(it)) && !names("m0") && !names("exec"),
            may_write_scc: any(|it| it.info().implicit_defs.contains(&ImplicitReg::Scc)),
            may_use_vcc: any(may_use_vcc) || names("vcc"),
            text_bytes: Some(text.len()).filter(|_| !has(".rep")),
        }
    }
}

fn is_arithmetic(opcode: Opcode) -> bool {
    let info = opcode.info();
    matches!(info.class, Class::Salu | Class::Valu | Class::Trans | Class::Matrix)
        && !info.traits.contains(Traits::SIDE_EFFECTS)
        && info.implicit_defs.iter().all(|&it| it == ImplicitReg::Scc)
        && !info.implicit_uses.contains(&ImplicitReg::M0)
}

/// A short encoding need not name VCC.
fn may_use_vcc(opcode: Opcode) -> bool {
    let info = opcode.info();
    info.defs.iter().chain(info.srcs.iter()).any(|slot| slot.ty == ValueType::Mask)
        || info.implicit_uses.contains(&ImplicitReg::Vcc)
}
