//! What the runtime reads of each kernel: MessagePack in a code object, YAML in assembly.

use super::arguments::{Argument, Kind};
use super::descriptor::Kernel;
use crate::Target;
use crate::target::dialect::space;
use gisel::ir::ParamFlags;
use gisel_amdgpu_isa::Features;
use rmp::Marker;
use rmp::encode::{self, ByteBuf};
use std::fmt::Write;

/// By address space.
const SPACE_NAMES: [&str; 6] = ["generic", "global", "region", "local", "constant", "private"];

/// A document is never built: each map or list gives its contents when it is written.
#[derive(Clone, Copy)]
pub enum Value<'a> {
    Flag(bool),
    Number(u32),
    Text(&'a str),
    Numbers(&'a [u32]),
    Module(&'a Target, &'a [Kernel<'a>]),
    Kernels(&'a [Kernel<'a>]),
    Kernel(&'a Kernel<'a>),
    Arguments(&'a [Argument<'a>]),
    Argument(&'a Argument<'a>),
}

/// Those without a value are left out.
type Entries<'a> = [(&'static str, Option<Value<'a>>)];

/// A format that values are written in.
trait Format {
    fn flag(&mut self, flag: bool);
    fn number(&mut self, number: u32);
    fn text(&mut self, text: &str);
    fn list<'a>(&mut self, items: impl ExactSizeIterator<Item = Value<'a>>);
    fn map(&mut self, entries: &Entries);
}

fn text(text: &str) -> Option<Value<'_>> {
    Some(Value::Text(text))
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

fn write_module(target: &Target, kernels: &[Kernel], out: &mut impl Format) {
    out.map(&[
        ("amdhsa.kernels", Some(Value::Kernels(kernels))),
        ("amdhsa.target", text(&target_id(target))),
        ("amdhsa.version", Some(Value::Numbers(&[1, 2]))),
    ]);
}

fn write_kernel(kernel: &Kernel, out: &mut impl Format) {
    let &Kernel { target, function, ref allocation, ref segment, .. } = kernel;
    let (required, largest) =
        (function.required_group_size, crate::target::abi::largest_group(function));
    let is_uniform = function.attribute("uniform-work-group-size") == Some("true");
    let has = |feature| target.processor.has(feature);
    out.map(&[
        (".agpr_count", number(allocation.agprs).filter(|_| has(Features::AGPRS))),
        (".args", Some(Value::Arguments(&segment.arguments))),
        (".group_segment_fixed_size", number(kernel.lds_bytes())),
        (".kernarg_segment_align", number(segment.align)),
        (".kernarg_segment_size", number(segment.bytes)),
        (".max_flat_workgroup_size", number(largest)),
        (".name", text(&function.name)),
        (".private_segment_fixed_size", number(allocation.scratch_bytes)),
        (".reqd_workgroup_size", required.as_ref().map(|size| Value::Numbers(size))),
        (".sgpr_count", number(kernel.sgprs())),
        (".sgpr_spill_count", number(allocation.sgpr_spills)),
        (".symbol", text(&kernel.symbol)),
        (".uniform_work_group_size", number(1).filter(|_| is_uniform)),
        (".uses_dynamic_stack", Some(Value::Flag(false))),
        (".vgpr_count", number(kernel.vector_registers())),
        (".vgpr_spill_count", number(allocation.vgpr_spills)),
        (".wavefront_size", number(target.wave.lanes())),
        (
            ".workgroup_processor_mode",
            number((!target.modes.cu_mode).into()).filter(|_| has(Features::WAVE32)),
        ),
    ]);
}

fn write_argument(argument: &Argument, out: &mut impl Format) {
    let (kind, param, space) = match argument.kind {
        Kind::ByValue(param) => ("by_value", param, None),
        Kind::Pointer(param, space::LOCAL) => ("dynamic_shared_pointer", param, Some(space::LOCAL)),
        Kind::Pointer(param, space) => ("global_buffer", param, Some(space)),
        Kind::Hidden(kind) => {
            let (offset, bytes) = (number(argument.offset), number(argument.bytes));
            return out.map(&[(".offset", offset), (".size", bytes), (".value_kind", text(kind))]);
        }
    };
    let unchanged = ParamFlags::NO_ALIAS | ParamFlags::READ_ONLY;
    let is_read_only = space.is_some() && param.flags.contains(unchanged);
    let pointee_align = param.pointee.map_or(1, |it| it.align.bytes() as u32);
    out.map(&[
        (".actual_access", text("read_only").filter(|_| is_read_only)),
        (".address_space", space.and_then(|space| text(SPACE_NAMES.get(usize::from(space))?))),
        (".name", text(&param.name).filter(|_| !param.name.is_empty())),
        (".offset", number(argument.offset)),
        (".pointee_align", number(pointee_align).filter(|_| space == Some(space::LOCAL))),
        (".size", number(argument.bytes)),
        (".value_kind", text(kind)),
    ]);
}

fn present<'a>(entries: &Entries<'a>) -> impl Iterator<Item = (&'static str, Value<'a>)> {
    entries.iter().filter_map(|&(key, value)| Some((key, value?)))
}

impl Value<'_> {
    pub fn pack(self, out: &mut ByteBuf) {
        self.write(out);
    }

    pub fn to_yaml(self) -> String {
        let mut yaml = Yaml { text: "---".into(), depth: 0 };
        self.write(&mut yaml);
        yaml.text + "\n..."
    }

    #[inline(always)]
    fn write(self, out: &mut impl Format) {
        match self {
            Value::Flag(flag) => out.flag(flag),
            Value::Number(number) => out.number(number),
            Value::Text(text) => out.text(text),
            _ => self.write_compound(out),
        }
    }

    fn write_compound(self, out: &mut impl Format) {
        match self {
            Value::Numbers(numbers) => out.list(numbers.iter().copied().map(Value::Number)),
            Value::Module(target, kernels) => write_module(target, kernels, out),
            Value::Kernels(kernels) => out.list(kernels.iter().map(Value::Kernel)),
            Value::Kernel(kernel) => write_kernel(kernel, out),
            Value::Arguments(arguments) => out.list(arguments.iter().map(Value::Argument)),
            Value::Argument(argument) => write_argument(argument, out),
            Value::Flag(_) | Value::Number(_) | Value::Text(_) => self.write(out),
        }
    }
}

/// MessagePack. Writing to a `ByteBuf` cannot fail.
impl Format for ByteBuf {
    fn flag(&mut self, flag: bool) {
        let _ = encode::write_bool(self, flag);
    }

    #[inline(always)]
    fn number(&mut self, number: u32) {
        match u8::try_from(number) {
            Ok(small @ ..128) => self.as_mut_vec().push(Marker::FixPos(small).to_u8()),
            _ => _ = encode::write_uint(self, number.into()),
        }
    }

    #[inline(always)]
    fn text(&mut self, text: &str) {
        match u8::try_from(text.len()) {
            Ok(length @ ..32) => {
                self.as_mut_vec().push(Marker::FixStr(length).to_u8());
                self.as_mut_vec().extend_from_slice(text.as_bytes());
            }
            _ => _ = encode::write_str(self, text),
        }
    }

    fn list<'a>(&mut self, items: impl ExactSizeIterator<Item = Value<'a>>) {
        let _ = encode::write_array_len(self, items.len() as u32);
        items.for_each(|item| item.write(self));
    }

    #[inline(always)]
    fn map(&mut self, entries: &Entries) {
        let _ = encode::write_map_len(self, present(entries).count() as u32);
        for (key, value) in present(entries) {
            self.text(key);
            value.write(self);
        }
    }
}

/// Each method writes what follows a key or a dash. Writing to a `String` cannot fail.
struct Yaml {
    text: String,
    /// The indentation of nested lines.
    depth: usize,
}

impl Yaml {
    fn nested(&mut self, start: [&str; 2], value: Value) {
        let _ = write!(self.text, "\n{:depth$}{}{}", "", start[0], start[1], depth = self.depth);
        self.depth += 2;
        value.write(self);
        self.depth -= 2;
    }
}

impl Format for Yaml {
    fn flag(&mut self, flag: bool) {
        let _ = write!(self.text, " {flag}");
    }

    fn number(&mut self, number: u32) {
        let _ = write!(self.text, " {number}");
    }

    fn text(&mut self, text: &str) {
        // The tag keeps a name such as `1` a string, and the escapes hide it from the assembler's
        // lexer, which reads these lines first.
        self.text.push_str(" !str \"");
        for character in text.chars() {
            match character {
                'a'..='z' | 'A'..='Z' | '0'..='9' | '_' | '.' | '-' | ':' | '+' => {
                    self.text.push(character)
                }
                _ => _ = write!(self.text, "\\U{:08x}", u32::from(character)),
            }
        }
        self.text.push('"');
    }

    fn list<'a>(&mut self, items: impl ExactSizeIterator<Item = Value<'a>>) {
        if items.len() == 0 {
            self.text.push_str(" []");
        }
        items.for_each(|item| self.nested(["-", ""], item));
    }

    fn map(&mut self, entries: &Entries) {
        present(entries).for_each(|(key, value)| self.nested([key, ":"], value));
    }
}
