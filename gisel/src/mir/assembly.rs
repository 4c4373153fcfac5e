//! The text of inline assembly.
//!
//! Before selection a statement reads `%1:_(i32) = INLINEASM %0, "=v,v", "v_not_b32 $0, $1"`.
//! Selected code has LLVM's form, in which a word of flags before each operand is its constraint.

use super::Machine;
use super::cursor::Cursor;
use super::text::{push_hex, push_number};
use crate::ir::{Body, Constraint, ConstraintKind, InlineAsm, Inst, Opcode, Operand, op};
use crate::{Error, Loc, Result};

// The bits of the number that follows the template.
const SIDE_EFFECTS: u64 = 1;
const LOADS_AND_STORES: u64 = 8 | 16;
const CONVERGENT: u64 = 32;

// A word of flags has a kind, a count of operands, and then a register class or a tie.
const USE: u32 = 1;
const DEF: u32 = 2;
const EARLY_CLOBBER: u32 = 3;
const CLOBBER: u32 = 4;
const IMMEDIATE: u32 = 5;
const ONE_OPERAND: u32 = 1 << 3;
const DATA_SHIFT: u32 = 16;
const TIED: u32 = 1 << 31;

/// Writes a string that already has its escapes.
fn push_spelling(out: &mut String, spelling: &[u8]) {
    out.push('"');
    for &byte in spelling {
        if matches!(byte, b' '..=b'~') {
            out.push(byte.into());
        } else {
            out.push('\\');
            push_hex(out, byte.into(), 2);
        }
    }
    out.push('"');
}

/// Writes the two strings that end a statement before selection.
pub(super) fn push_text(out: &mut String, statement: &InlineAsm) {
    push_spelling(out, statement.constraint_list().as_bytes());
    out.push_str(", ");
    push_spelling(out, &statement.template);
}

/// Takes those strings, and gives the place of the template too.
pub(super) fn parse_text(cursor: &mut Cursor) -> Result<(InlineAsm, Loc)> {
    let constraints = cursor.quoted()?;
    cursor.expect(",")?;
    let (template, loc) = template(cursor)?;
    Ok((InlineAsm::new(constraints.as_bytes(), template.as_bytes()), loc))
}

fn template<'a>(cursor: &mut Cursor<'a>) -> Result<(&'a str, Loc)> {
    let loc = cursor.loc().offset().map_or(Loc::UNKNOWN, |quote| Loc::at(quote + 1));
    Ok((cursor.quoted()?, loc))
}

/// Writes a selected statement. `push_operand` is also told whether the operand is a result.
pub(super) fn push_selected(
    out: &mut String,
    (body, inst): (&Body, Inst),
    machine: &impl Machine,
    mut push_operand: impl FnMut(&mut String, Operand, bool),
) {
    let statement = InlineAsm::of(body.uses(inst));
    let mut effects = CONVERGENT;
    if body.opcode(inst) == op::INLINEASM {
        effects |= SIDE_EFFECTS;
    }
    if statement.constraints.iter().any(Constraint::clobbers_memory) {
        effects |= LOADS_AND_STORES;
    }
    out.push_str("INLINEASM &");
    push_spelling(out, &statement.template);
    out.push_str(", ");
    push_number(out, effects);
    let push_flags = |out: &mut String, flags: u32, words: &str| {
        out.push_str(", ");
        push_number(out, (flags | ONE_OPERAND).into());
        out.extend([", ", words]);
    };
    let operands = body.defs(inst).iter().chain(InlineAsm::inputs(body.uses(inst)));
    for (constraint, &operand) in statement.constraints.iter().zip(operands) {
        let class = operand.as_reg().and_then(|reg| body.class(reg));
        let class = class.and_then(|it| machine.class_number(it));
        let (is_named, tie) = (matches!(operand, Operand::Phys(_)), constraint.tied_to());
        let (kind, words) = match (constraint.kind, is_named) {
            (ConstraintKind::Output, false) => (DEF, "def "),
            (ConstraintKind::Output, true) => (DEF, "implicit-def "),
            (ConstraintKind::EarlyClobber, false) => (EARLY_CLOBBER, "def early-clobber "),
            (ConstraintKind::EarlyClobber, true) => (EARLY_CLOBBER, "implicit-def early-clobber "),
            _ if operand.as_imm().is_some() => (IMMEDIATE, ""),
            _ => (USE, ""),
        };
        let data = match tie {
            Some(output) => TIED | (output as u32) << DATA_SHIFT,
            None => class.map_or(0, |number| (u32::from(number) + 1) << DATA_SHIFT),
        };
        push_flags(out, kind | data, words);
        push_operand(out, operand, constraint.kind != ConstraintKind::Input);
        if let Some(output) = tie {
            out.push_str("(tied-def ");
            push_number(out, 3 + 2 * output as u64);
            out.push(')');
        }
    }
    let clobbers = statement.groups()[2].iter().filter(|it| !it.clobbers_memory());
    for register in clobbers.filter_map(Constraint::register) {
        push_flags(out, CLOBBER, "implicit-def early-clobber $");
        out.push_str(register);
    }
}

/// Takes a selected statement after its `&`. `take_operand` is told whether to take a result.
pub(super) fn parse_selected<'a>(
    cursor: &mut Cursor<'a>,
    mut take_operand: impl FnMut(&mut Cursor<'a>, bool) -> Result<()>,
) -> Result<(Opcode, InlineAsm, Loc)> {
    let (template, loc) = template(cursor)?;
    let mut statement = InlineAsm::new(b"", template.as_bytes());
    cursor.expect(",")?;
    let effects: u64 = cursor.number()?;
    while cursor.eat(",") {
        let (place, flags): (_, u32) = (cursor.loc(), cursor.number()?);
        cursor.expect(",")?;
        while ["def", "implicit-def", "early-clobber"].iter().any(|it| cursor.eat_word(it)) {}
        let kind = match (flags & 0xffff) ^ ONE_OPERAND {
            USE | IMMEDIATE => ConstraintKind::Input,
            DEF => ConstraintKind::Output,
            EARLY_CLOBBER => ConstraintKind::EarlyClobber,
            CLOBBER => ConstraintKind::Clobber,
            _ => return Err(Error::invalid(place, "expected the flags of one operand")),
        };
        let mut ahead = *cursor;
        let codes = match ahead.eat("$") {
            true => format!("{{{}}}", ahead.identifier()),
            false if flags & TIED != 0 => ((flags - TIED) >> DATA_SHIFT).to_string(),
            false if ahead.peek() == Some(b'%') => "r".into(),
            false => "i".into(),
        };
        match kind {
            ConstraintKind::Clobber => *cursor = ahead,
            _ => take_operand(cursor, kind != ConstraintKind::Input)?,
        }
        if cursor.eat("(tied-def") {
            cursor.number::<u32>()?;
            cursor.expect(")")?;
        }
        statement.constraints.push(Constraint { kind, codes });
    }
    if effects & LOADS_AND_STORES != 0 {
        let codes = "{memory}".into();
        statement.constraints.push(Constraint { kind: ConstraintKind::Clobber, codes });
    }
    let is_pure = effects & (SIDE_EFFECTS | LOADS_AND_STORES) == 0;
    Ok((if is_pure { op::INLINEASM_PURE } else { op::INLINEASM }, statement, loc))
}
