//! What the runtime reads of each kernel: MessagePack in a code object, YAML in assembly.

use super::Image;
use super::arguments::{Argument, Source};
use super::descriptor::Kernel;
use crate::Target;
use crate::target::dialect::space;
use crate::target::function_info::Structor;
use crate::target::kernarg::PRINTF_FORMATS;
use gisel::Type;
use gisel::ir::{Metadata, ParamFlags};
use gisel_amdgpu_isa::Features;
use rmp::Marker;
use rmp::encode::{self, ByteBuf};
use std::fmt::Write;

type OpenClVersion<'a> = Option<&'a [u32; 2]>;

/// By address space.
const SPACE_NAMES: [&str; 6] = ["generic", "global", "region", "local", "constant", "private"];

/// A document is never built: each map or list gives its contents when it is written.
#[derive(Clone, Copy)]
pub(super) enum Value<'a> {
    Flag(bool),
    Number(u32),
    Text(&'a str),
    Numbers(&'a [u32]),
    /// A string that need not be UTF-8.
    Bytes(&'a [u8]),
    Strings(&'a [&'a [u8]]),
    Module(&'a Image<'a>),
    Kernels(&'a [Kernel<'a>], OpenClVersion<'a>),
    Kernel(&'a Kernel<'a>, OpenClVersion<'a>),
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
    fn bytes(&mut self, bytes: &[u8]);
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

fn nonempty(text: &str) -> Option<Value<'_>> {
    (!text.is_empty()).then_some(Value::Text(text))
}

fn flag<'a>(is_set: bool) -> Option<Value<'a>> {
    is_set.then_some(Value::Flag(true))
}

/// The first `N` operands, if they are integers.
fn integers<const N: usize>(operands: &[Metadata]) -> Option<[u32; N]> {
    let mut integers = [0; N];
    for (integer, operand) in integers.iter_mut().zip(operands.get(..N)?) {
        *integer = operand.as_int()? as u32;
    }
    Some(integers)
}

/// OpenCL's name for the type in a `!vec_type_hint`.
fn hinted_type(operands: &[Metadata]) -> Option<String> {
    let &[Metadata::Poison(ty), Metadata::Int(_, is_signed)] = operands else { return None };
    let element = match ty.element() {
        Type::I8 => "char",
        Type::I16 => "short",
        Type::I32 => "int",
        Type::I64 => "long",
        Type::F16 => "half",
        Type::F32 => "float",
        Type::F64 => "double",
        _ => "unknown",
    };
    let sign = if ty.is_int() && is_signed == 0 { "u" } else { "" };
    let lanes = if ty.is_vector() { ty.lanes().to_string() } else { String::new() };
    Some([sign, element, &lanes].concat())
}

fn write_module(image: &Image, out: &mut impl Format) {
    let formats = image.module.named_metadata(PRINTF_FORMATS).filter_map(|it| it.operands.first());
    let formats: Vec<_> = formats.filter_map(Metadata::as_bytes).collect();
    let version = image.module.named_metadata("opencl.ocl.version").next();
    let opencl_version = version.and_then(|node| integers(&node.operands));
    out.map(&[
        ("amdhsa.kernels", Some(Value::Kernels(&image.kernels, opencl_version.as_ref()))),
        ("amdhsa.printf", (!formats.is_empty()).then_some(Value::Strings(&formats))),
        ("amdhsa.target", text(&target_id(&image.target))),
        ("amdhsa.version", Some(Value::Numbers(&[1, 2]))),
    ]);
}

#[inline(never)]
fn write_kernel(kernel: &Kernel, opencl_version: OpenClVersion, out: &mut impl Format) {
    let &Kernel { ref target, function, info, ref allocation, ref segment, .. } = kernel;
    let (launch, required) = (&info.launch, &function.required_group_size);
    let size_hint = integers::<3>(function.metadata("work_group_size_hint"));
    let type_hint = hinted_type(function.metadata("vec_type_hint"));
    let kind = launch.structor.map(|it| if it == Structor::Init { "init" } else { "fini" });
    let has = |feature| target.processor.has(feature);
    out.map(&[
        (".agpr_count", number(allocation.agprs).filter(|_| has(Features::AGPRS))),
        (".args", Some(Value::Arguments(&segment.arguments))),
        (".cluster_dims", launch.cluster_dims.as_ref().map(|dims| Value::Numbers(dims))),
        (".group_segment_fixed_size", number(info.lds_bytes)),
        (".kernarg_segment_align", number(segment.align)),
        (".kernarg_segment_size", number(segment.bytes)),
        (".kind", kind.map(Value::Text)),
        (".language", opencl_version.and(text("OpenCL C"))),
        (".language_version", opencl_version.map(|version| Value::Numbers(version))),
        (".max_flat_workgroup_size", number(info.max_group_size)),
        (".max_num_workgroups_x", launch.max_groups[0].map(Value::Number)),
        (".max_num_workgroups_y", launch.max_groups[1].map(Value::Number)),
        (".max_num_workgroups_z", launch.max_groups[2].map(Value::Number)),
        (".name", text(&function.name)),
        (".private_segment_fixed_size", number(allocation.scratch_bytes)),
        (".reqd_workgroup_size", required.as_ref().map(|size| Value::Numbers(size))),
        (".sgpr_count", number(kernel.sgprs())),
        (".sgpr_spill_count", number(allocation.sgpr_spills)),
        (".symbol", text(&kernel.symbol)),
        (".uniform_work_group_size", number(1).filter(|_| launch.has_uniform_groups)),
        (".uses_dynamic_stack", Some(Value::Flag(allocation.has_dynamic_stack))),
        (".vec_type_hint", type_hint.as_deref().map(Value::Text)),
        (".vgpr_count", number(kernel.vector_registers())),
        (".vgpr_spill_count", number(allocation.vgpr_spills)),
        (".wavefront_size", number(target.wave.lanes())),
        (
            ".workgroup_processor_mode",
            number((!target.modes.cu_mode).into()).filter(|_| has(Features::WAVE32)),
        ),
        (".workgroup_size_hint", size_hint.as_ref().map(|size| Value::Numbers(size))),
    ]);
}

#[inline(never)]
fn write_argument(argument: &Argument, out: &mut impl Format) {
    let (kind, offset, bytes) = (argument.kind, number(argument.offset), number(argument.bytes));
    let Some(Source { param, space, name, type_name, access, qualifiers }) = argument.source else {
        return out.map(&[(".offset", offset), (".size", bytes), (".value_kind", text(kind))]);
    };
    let actual_access = match param.flags {
        flags if space.is_none() || !flags.contains(ParamFlags::NO_ALIAS) => "",
        flags if flags.contains(ParamFlags::READ_ONLY) => "read_only",
        flags if flags.contains(ParamFlags::WRITE_ONLY) => "write_only",
        _ => "",
    };
    let buffer_space = space.filter(|_| matches!(kind, "global_buffer" | "dynamic_shared_pointer"));
    let pointee_align = param.pointee.map_or(1, |it| it.align.bytes() as u32);
    out.map(&[
        (".access", nonempty(access)),
        (".actual_access", nonempty(actual_access)),
        (".address_space", buffer_space.and_then(|it| text(SPACE_NAMES.get(usize::from(it))?))),
        (".is_const", flag(qualifiers.is_const)),
        (".is_pipe", flag(qualifiers.is_pipe)),
        (".is_restrict", flag(qualifiers.is_restrict)),
        (".is_volatile", flag(qualifiers.is_volatile)),
        (".name", nonempty(name)),
        (".offset", offset),
        (".pointee_align", number(pointee_align).filter(|_| space == Some(space::LOCAL))),
        (".size", bytes),
        (".type_name", nonempty(type_name)),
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
            Value::Bytes(bytes) => out.bytes(bytes),
            Value::Strings(strings) => out.list(strings.iter().map(|it| Value::Bytes(it))),
            Value::Module(image) => write_module(image, out),
            Value::Kernels(kernels, version) => {
                out.list(kernels.iter().map(|it| Value::Kernel(it, version)))
            }
            Value::Kernel(kernel, version) => write_kernel(kernel, version, out),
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

    fn bytes(&mut self, bytes: &[u8]) {
        let _ = encode::write_str_len(self, bytes.len() as u32);
        self.as_mut_vec().extend_from_slice(bytes);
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

    /// YAML is Unicode, so it has no way to spell other bytes.
    fn bytes(&mut self, bytes: &[u8]) {
        self.text(&String::from_utf8_lossy(bytes));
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
