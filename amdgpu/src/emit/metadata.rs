//! What the runtime reads of each kernel: MessagePack in a code object, YAML in assembly.

use super::arguments::{Argument, Kind};
use super::descriptor::Kernel;
use crate::Target;
use crate::dialect::space;
use gisel::ir::ParamFlags;
use gisel_amdgpu_isa::Features;
use rmp::encode::{self, ByteBuf};
use std::borrow::Cow;
use std::fmt::{self, Display};

/// By address space.
const SPACE_NAMES: [&str; 6] = ["generic", "global", "region", "local", "constant", "private"];

pub enum Value<'a> {
    Flag(bool),
    Number(u32),
    Text(Cow<'a, str>),
    List(Vec<Value<'a>>),
    /// Entries without a value are left out.
    Map(Vec<(&'static str, Option<Value<'a>>)>),
}

fn text(text: &str) -> Option<Value<'_>> {
    Some(Value::Text(text.into()))
}

fn number<'a>(number: u32) -> Option<Value<'a>> {
    Some(Value::Number(number))
}

/// The triple, the processor and the settings that the code depends on.
pub fn target_id(target: &Target) -> String {
    let word =
        |setting: Option<bool>, words: [_; 2]| setting.map_or("", |it| words[usize::from(it)]);
    let sramecc = word(target.modes.sramecc, [":sramecc-", ":sramecc+"]);
    let xnack = word(target.modes.xnack, [":xnack-", ":xnack+"]);
    ["amdgcn-amd-amdhsa--", target.processor.name, sramecc, xnack].concat()
}

pub fn metadata<'a>(target: &Target, kernels: &[Kernel<'a>]) -> Value<'a> {
    Value::Map(vec![
        ("amdhsa.kernels", Some(Value::List(kernels.iter().map(kernel).collect()))),
        ("amdhsa.target", Some(Value::Text(target_id(target).into()))),
        ("amdhsa.version", Some(Value::List(vec![Value::Number(1), Value::Number(2)]))),
    ])
}

fn kernel<'a>(kernel: &Kernel<'a>) -> Value<'a> {
    let &Kernel { target, function, ref allocation, ref segment, .. } = kernel;
    let (required, largest) = (function.required_group_size, crate::abi::largest_group(function));
    let is_uniform = function.attribute("uniform-work-group-size") == Some("true");
    let has = |feature| target.processor.has(feature);
    Value::Map(vec![
        (".agpr_count", number(allocation.agprs).filter(|_| has(Features::AGPRS))),
        (".args", Some(Value::List(segment.arguments.iter().map(argument).collect()))),
        (".group_segment_fixed_size", number(kernel.lds_bytes())),
        (".kernarg_segment_align", number(segment.align)),
        (".kernarg_segment_size", number(segment.bytes)),
        (".max_flat_workgroup_size", number(largest)),
        (".name", text(&function.name)),
        (".private_segment_fixed_size", number(allocation.scratch_bytes)),
        (".reqd_workgroup_size", required.map(|size| Value::List(size.map(Value::Number).into()))),
        (".sgpr_count", number(kernel.sgprs())),
        (".sgpr_spill_count", number(allocation.sgpr_spills)),
        (".symbol", Some(Value::Text([&function.name, ".kd"].concat().into()))),
        (".uniform_work_group_size", number(1).filter(|_| is_uniform)),
        (".uses_dynamic_stack", Some(Value::Flag(false))),
        (".vgpr_count", number(kernel.vector_registers())),
        (".vgpr_spill_count", number(allocation.vgpr_spills)),
        (".wavefront_size", number(target.wave.lanes())),
        (
            ".workgroup_processor_mode",
            number((!target.modes.cu_mode).into()).filter(|_| has(Features::WAVE32)),
        ),
    ])
}

fn argument<'a>(argument: &Argument<'a>) -> Value<'a> {
    let (kind, param, space) = match argument.kind {
        Kind::ByValue(param) => ("by_value", Some(param), None),
        Kind::Pointer(param, space::LOCAL) => {
            ("dynamic_shared_pointer", Some(param), Some(space::LOCAL))
        }
        Kind::Pointer(param, space) => ("global_buffer", Some(param), Some(space)),
        Kind::Hidden(kind) => (kind, None, None),
    };
    let unchanged = ParamFlags::NO_ALIAS | ParamFlags::READ_ONLY;
    let is_read_only = space.is_some() && param.is_some_and(|it| it.flags.contains(unchanged));
    let pointee_align = param.and_then(|it| it.pointee).map_or(1, |it| it.align.bytes() as u32);
    Value::Map(vec![
        (".actual_access", text("read_only").filter(|_| is_read_only)),
        (".address_space", space.and_then(|space| text(SPACE_NAMES.get(usize::from(space))?))),
        (".name", param.filter(|it| !it.name.is_empty()).and_then(|it| text(&it.name))),
        (".offset", number(argument.offset)),
        (".pointee_align", number(pointee_align).filter(|_| space == Some(space::LOCAL))),
        (".size", number(argument.bytes)),
        (".value_kind", text(kind)),
    ])
}

fn present<'a, 'b>(
    entries: &'b [(&'static str, Option<Value<'a>>)],
) -> impl Iterator<Item = (&'static str, &'b Value<'a>)> {
    entries.iter().filter_map(|(key, value)| Some((*key, value.as_ref()?)))
}

impl Value<'_> {
    pub fn pack(&self, out: &mut ByteBuf) {
        // Writing to a `ByteBuf` cannot fail.
        match self {
            Value::Flag(flag) => drop(encode::write_bool(out, *flag)),
            Value::Number(number) => drop(encode::write_uint(out, (*number).into())),
            Value::Text(text) => drop(encode::write_str(out, text)),
            Value::List(items) => {
                let _ = encode::write_array_len(out, items.len() as u32);
                items.iter().for_each(|item| item.pack(out));
            }
            Value::Map(entries) => {
                let _ = encode::write_map_len(out, present(entries).count() as u32);
                for (key, value) in present(entries) {
                    let _ = encode::write_str(out, key);
                    value.pack(out);
                }
            }
        }
    }

    /// Writes what follows a key or a dash, with nested lines indented by `depth`.
    fn write_yaml(&self, f: &mut fmt::Formatter<'_>, depth: usize) -> fmt::Result {
        match self {
            Value::Flag(flag) => write!(f, " {flag}"),
            Value::Number(number) => write!(f, " {number}"),
            Value::Text(text) => {
                // The tag keeps a name such as `1` a string, and the escapes hide it from the
                // assembler's lexer, which reads these lines first.
                f.write_str(" !str \"")?;
                for character in text.chars() {
                    match character {
                        'a'..='z' | 'A'..='Z' | '0'..='9' | '_' | '.' | '-' | ':' | '+' => {
                            write!(f, "{character}")?
                        }
                        _ => write!(f, "\\U{:08x}", u32::from(character))?,
                    }
                }
                f.write_str("\"")
            }
            Value::List(items) if items.is_empty() => f.write_str(" []"),
            Value::List(items) => items.iter().try_for_each(|item| {
                write!(f, "\n{:depth$}-", "")?;
                item.write_yaml(f, depth + 2)
            }),
            Value::Map(entries) => present(entries).try_for_each(|(key, value)| {
                write!(f, "\n{:depth$}{key}:", "")?;
                value.write_yaml(f, depth + 2)
            }),
        }
    }
}

/// As a YAML document.
impl Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("---")?;
        self.write_yaml(f, 0)?;
        f.write_str("\n...")
    }
}
