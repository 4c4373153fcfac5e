//! A kernel's arguments, as its metadata lists them.

use crate::target::abi::{Abi, Input};
use crate::target::dialect::space;
use crate::target::function_info::FunctionInfo;
use crate::target::kernarg::{self, HIDDEN_ARGUMENTS, HIDDEN_BYTES, Hidden};
use gisel::Result;
use gisel::ir::{Function, Metadata, Param};

/// OpenCL's types that a runtime must tell from buffers, by `kernel_arg_base_type`.
fn opaque_kind(base_type: &str) -> Option<&'static str> {
    match base_type {
        "image1d_t"
        | "image1d_array_t"
        | "image1d_buffer_t"
        | "image2d_t"
        | "image2d_array_t"
        | "image2d_array_depth_t"
        | "image2d_array_msaa_t"
        | "image2d_array_msaa_depth_t"
        | "image2d_depth_t"
        | "image2d_msaa_t"
        | "image2d_msaa_depth_t"
        | "image3d_t" => Some("image"),
        "sampler_t" => Some("sampler"),
        "queue_t" => Some("queue"),
        _ => None,
    }
}

/// OpenCL's qualifiers of an argument's type.
#[derive(Clone, Copy, Default)]
pub struct Qualifiers {
    pub is_const: bool,
    pub is_pipe: bool,
    pub is_restrict: bool,
    pub is_volatile: bool,
}

impl Qualifiers {
    fn parse(words: &str) -> Qualifiers {
        let mut qualifiers = Qualifiers::default();
        for word in words.split_ascii_whitespace() {
            match word {
                "const" => qualifiers.is_const = true,
                "pipe" => qualifiers.is_pipe = true,
                "restrict" => qualifiers.is_restrict = true,
                "volatile" => qualifiers.is_volatile = true,
                _ => {}
            }
        }
        qualifiers
    }
}

/// What the source says of an explicit argument. What it leaves out is empty.
pub struct Source<'a> {
    pub param: &'a Param,
    /// The address space, if the argument is a pointer.
    pub space: Option<u8>,
    pub name: &'a str,
    pub type_name: &'a str,
    pub access: &'a str,
    pub qualifiers: Qualifiers,
}

pub struct Argument<'a> {
    /// Its `.value_kind`.
    pub kind: &'static str,
    pub offset: u32,
    pub bytes: u32,
    /// `None` for a hidden argument.
    pub source: Option<Source<'a>>,
}

pub struct Segment<'a> {
    pub arguments: Vec<Argument<'a>>,
    pub bytes: u32,
    pub align: u32,
}

impl<'a> Segment<'a> {
    /// `implied` has the hidden arguments that the module and the processor call for.
    pub fn new(kernel: &'a Function, abi: &Abi, mut implied: Hidden) -> Result<Segment<'a>> {
        let hidden = FunctionInfo::of(kernel).hidden;
        let mut arguments =
            Vec::with_capacity(kernel.params.len() + hidden.map_or(0, |_| HIDDEN_ARGUMENTS.len()));
        let columns = [
            "kernel_arg_name",
            "kernel_arg_type",
            "kernel_arg_base_type",
            "kernel_arg_access_qual",
            "kernel_arg_type_qual",
        ]
        .map(|kind| kernel.metadata(kind));
        let extent = kernarg::lay_out(kernel, |param, place| {
            let cell =
                |column: &'a [Metadata]| column.get(arguments.len()).and_then(Metadata::as_str);
            let [name, type_name, base_type, access, qualifiers] = columns;
            let is_pointer = param.ty.is_pointer()
                && !param.ty.is_vector()
                && !place.is_reference
                && param.ty.space() != space::BUFFER_FAT;
            let source = Source {
                param,
                space: is_pointer.then(|| param.ty.space()),
                name: cell(name).unwrap_or(&param.name),
                type_name: cell(type_name).unwrap_or_default(),
                access: cell(access)
                    .filter(|it| matches!(*it, "read_only" | "write_only" | "read_write"))
                    .unwrap_or_default(),
                qualifiers: cell(qualifiers).map(Qualifiers::parse).unwrap_or_default(),
            };
            let opaque = if source.qualifiers.is_pipe {
                Some("pipe")
            } else {
                cell(base_type).and_then(opaque_kind)
            };
            let kind = opaque.unwrap_or(match source.space {
                Some(space::LOCAL) => "dynamic_shared_pointer",
                Some(_) => "global_buffer",
                None => "by_value",
            });
            if source.space == Some(space::LOCAL) {
                implied |= Hidden::DYNAMIC_LDS_SIZE;
            }
            arguments.push(Argument {
                kind,
                offset: place.offset,
                bytes: place.bytes,
                source: Some(source),
            });
        })?;
        let Some(hidden) = hidden else {
            return Ok(Segment {
                arguments,
                bytes: extent.end.next_multiple_of(4),
                align: extent.align,
            });
        };
        if abi.place(Input::QueuePtr).is_some() {
            implied |= Hidden::QUEUE;
        }
        let listed = HIDDEN_ARGUMENTS.iter().filter(|row| (hidden | implied).contains(row.demand));
        arguments.extend(listed.map(|row| Argument {
            kind: row.kind,
            offset: extent.hidden_offset + row.offset,
            bytes: row.bytes,
            source: None,
        }));
        Ok(Segment {
            arguments,
            bytes: extent.hidden_offset + HIDDEN_BYTES,
            align: extent.align.max(8),
        })
    }
}
