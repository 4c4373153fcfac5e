//! The words of the format, and how numbers, names and types are written.

use crate::ir::{Flags, Kind, MemFlags, ParamFlags, Stage, SubReg, Type};

pub(super) const STAGES: [Stage; 5] =
    [Stage::Input, Stage::Translated, Stage::Legalized, Stage::BanksSelected, Stage::Selected];

pub(super) const FLAGS: [(Flags, &str); 15] = [
    (Flags::NNAN, "nnan"),
    (Flags::NINF, "ninf"),
    (Flags::NSZ, "nsz"),
    (Flags::ARCP, "arcp"),
    (Flags::CONTRACT, "contract"),
    (Flags::AFN, "afn"),
    (Flags::REASSOC, "reassoc"),
    (Flags::NUW, "nuw"),
    (Flags::NSW, "nsw"),
    (Flags::EXACT, "exact"),
    (Flags::DISJOINT, "disjoint"),
    (Flags::NNEG, "nneg"),
    (Flags::INBOUNDS, "inbounds"),
    (Flags::ULP1, "ulp1"),
    (Flags::ULP2_5, "ulp2_5"),
];

/// The flag that MIR spells so.
pub fn flag_named(name: &str) -> Option<Flags> {
    FLAGS.iter().find(|entry| entry.1 == name).map(|entry| entry.0)
}

/// In the order that LLVM's parser needs. [`Machine`](super::Machine) names the unclobbered flag.
pub(super) const MEM_FLAGS: [(MemFlags, &str); 6] = [
    (MemFlags::VOLATILE, "volatile"),
    (MemFlags::NON_TEMPORAL, "non-temporal"),
    (MemFlags::INVARIANT, "invariant"),
    (MemFlags::COARSE_GRAINED, "coarse-grained"),
    (MemFlags::NOT_REMOTE, "not-remote"),
    (MemFlags::MAY_FLUSH, "may-flush"),
];

pub(super) const PARAM_FLAGS: [(ParamFlags, &str); 8] = [
    (ParamFlags::IN_REG, "inreg"),
    (ParamFlags::NO_ALIAS, "noalias"),
    (ParamFlags::READ_ONLY, "readonly"),
    (ParamFlags::WRITE_ONLY, "writeonly"),
    (ParamFlags::ZERO_EXT, "zeroext"),
    (ParamFlags::SIGN_EXT, "signext"),
    (ParamFlags::BY_VAL, "byval"),
    (ParamFlags::BY_REF, "byref"),
];

/// Each float type as MIR and as LLVM IR name it.
pub(super) const FLOATS: [(Type, &str, &str); 4] = [
    (Type::F32, "f32", "float"),
    (Type::F16, "f16", "half"),
    (Type::F64, "f64", "double"),
    (Type::BF16, "bf16", "bfloat"),
];

/// The word for a stage in a file's first comment.
pub fn stage_name(stage: Stage) -> &'static str {
    match stage {
        Stage::Input => "input",
        Stage::Translated => "translated",
        Stage::Legalized => "legalized",
        Stage::BanksSelected => "banks-selected",
        Stage::Selected => "selected",
    }
}

#[inline]
fn push_digit(out: &mut String, digit: u64) {
    out.push(char::from(b'0' | (digit as u8 & 15)));
}

/// Writes a number in decimal.
#[inline]
pub fn push_number(out: &mut String, number: u64) {
    // Most numbers are short, and for those a call to `memcpy` costs more than the digits.
    if number >= 1000 {
        return out.push_str(itoa::Buffer::new().format(number));
    }
    if number >= 100 {
        push_digit(out, number / 100);
    }
    if number >= 10 {
        push_digit(out, number / 10 % 10);
    }
    push_digit(out, number % 10);
}

#[inline]
pub(super) fn push_signed(out: &mut String, number: i64) {
    if number < 0 {
        out.push('-');
    }
    push_number(out, number.unsigned_abs());
}

pub(super) fn push_hex(out: &mut String, number: u64, digits: u32) {
    for digit in (0..digits).rev() {
        out.push(char::from(b"0123456789ABCDEF"[(number >> (4 * digit)) as usize & 15]));
    }
}

fn needs_no_escape(byte: u8) -> bool {
    matches!(byte, b' '..=b'~') && byte != b'"' && byte != b'\\'
}

/// Writes a string as LLVM IR does.
pub(super) fn push_bytes(out: &mut String, bytes: &[u8]) {
    out.push('"');
    for &byte in bytes {
        if needs_no_escape(byte) {
            out.push(char::from(byte));
        } else {
            out.push('\\');
            push_hex(out, byte.into(), 2);
        }
    }
    out.push('"');
}

pub(super) fn push_string(out: &mut String, text: &str) {
    if text.bytes().all(needs_no_escape) {
        out.push('"');
        out.push_str(text);
        out.push('"');
    } else {
        push_bytes(out, text.as_bytes());
    }
}

fn is_identifier(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'.')
}

/// Writes a user's name as LLVM IR does, after its `@` or `%`.
pub fn push_name(out: &mut String, sigil: char, name: &str) {
    out.push(sigil);
    if is_identifier(name) { out.push_str(name) } else { push_string(out, name) }
}

/// Writes a user's name as a YAML scalar.
pub(super) fn push_yaml_name(out: &mut String, name: &str) {
    if is_identifier(name) {
        return out.push_str(name);
    }
    out.push('"');
    for character in name.chars() {
        if u8::try_from(character).is_ok_and(needs_no_escape) {
            out.push(character);
        } else {
            out.push_str("\\U");
            push_hex(out, character.into(), 8);
        }
    }
    out.push('"');
}

/// Writes a space and a string attribute.
pub fn push_attribute(out: &mut String, key: &str, value: &str) {
    out.push(' ');
    push_string(out, key);
    if !value.is_empty() {
        out.push('=');
        push_string(out, value);
    }
}

fn push_shaped(out: &mut String, ty: Type, push_element: impl FnOnce(&mut String, Type)) {
    if !ty.is_vector() {
        return push_element(out, ty);
    }
    out.push('<');
    push_number(out, ty.lanes().into());
    out.push_str(" x ");
    push_element(out, ty.element());
    out.push('>');
}

/// Writes a type as MIR does.
pub(super) fn push_type(out: &mut String, ty: Type) {
    push_shaped(out, ty, |out, element| {
        let (prefix, number) = match element.kind() {
            Kind::Int => ("i", element.bits()),
            Kind::Float => ("f", element.bits()),
            Kind::BFloat => ("bf", element.bits()),
            Kind::Pointer => ("p", element.space().into()),
        };
        out.push_str(prefix);
        push_number(out, number.into());
    });
}

/// Writes a type as LLVM IR does.
pub(super) fn push_ir_type(out: &mut String, ty: Type) {
    push_shaped(out, ty, |out, element| {
        if element.is_pointer() {
            out.push_str("ptr");
            push_address_space(out, element.space());
        } else if let Some((_, _, name)) = FLOATS.iter().find(|float| float.0 == element) {
            out.push_str(name);
        } else {
            push_type(out, element);
        }
    });
}

pub(super) fn push_address_space(out: &mut String, space: u8) {
    if space != 0 {
        out.push_str(" addrspace(");
        push_number(out, space.into());
        out.push(')');
    }
}

/// Writes `sub1`, `sub2_sub3` and the like.
pub(super) fn push_sub_register(out: &mut String, part: SubReg) {
    for word in 0..part.words {
        out.push_str(if word == 0 { "sub" } else { "_sub" });
        push_number(out, u64::from(part.first) + u64::from(word));
    }
}

pub(super) fn sub_register_named(name: &str) -> Option<SubReg> {
    let mut words = name.split('_').map(|word| word.strip_prefix("sub")?.parse::<u8>().ok());
    let mut part = SubReg { first: words.next()??, words: 1 };
    for word in words {
        if word? != part.first.checked_add(part.words)? {
            return None;
        }
        part.words = part.words.checked_add(1)?;
    }
    Some(part)
}
