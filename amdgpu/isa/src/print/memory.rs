//! The operands and fields of memory instructions.

use std::fmt::Result;

use super::Printer;
use crate::layout::{Layouts, Policy};
use crate::*;

pub(crate) const SCOPES: [&str; 4] = ["CU", "SE", "DEV", "SYS"];
pub(crate) const IMAGE_DIMS: [&str; 8] =
    ["1D", "2D", "3D", "CUBE", "1D_ARRAY", "2D_ARRAY", "2D_MSAA", "2D_MSAA_ARRAY"];

/// The kind of access that gfx12's temporal hints name, and those hints by number.
pub(crate) fn temporal_hints(info: &OpcodeInfo) -> (&'static str, [&'static str; 8]) {
    if info.is_atomic() {
        (
            "ATOMIC",
            [
                "RT",
                "RETURN",
                "NT",
                "NT_RETURN",
                "CASCADE_RT",
                "CASCADE_RT_RETURN",
                "CASCADE_NT",
                "CASCADE_NT_RETURN",
            ],
        )
    } else if info.traits.contains(Traits::STORES) {
        ("STORE", ["RT", "NT", "HT", "WB", "NT_RT", "RT_NT", "NT_HT", "NT_WB"])
    } else {
        ("LOAD", ["RT", "NT", "HT", "LU", "NT_RT", "RT_NT", "NT_HT", "RESERVED"])
    }
}

impl Printer<'_, '_> {
    pub(super) fn memory(&mut self) -> Result {
        use Instruction as At;
        if let Extension::Image(image) = self.instruction.extension {
            return self.image(image);
        }
        let (Instruction { defs, srcs, encoding, .. }, fields) =
            (*self.instruction, self.instruction.memory());
        let data_first = encoding == Encoding::Smem || encoding.is_buffer();
        if defs[0] != Operand::None && !(data_first && self.info.is_atomic()) {
            self.operand(defs[0], ValueType::B32)?;
        }
        let order = if data_first { [At::DATA, At::ADDRESS] } else { [At::ADDRESS, At::DATA] };
        let mut offset_written = fields.offset == 0 && !fields.adds_zero;
        for index in order.into_iter().chain([At::BASE, At::SOFFSET]) {
            match (self.info.source(index).kind, srcs[index]) {
                (SlotKind::Absent, _) => {}
                (_, Operand::None) if encoding == Encoding::Smem => {
                    let sign = if fields.offset < 0 { "-" } else { "" };
                    let unit =
                        if Layouts::of(self.processor).smem_offset.counts_dwords() { 4 } else { 1 };
                    self.item(format_args!("{sign}{:#x}", fields.offset.unsigned_abs() / unit))?;
                    offset_written = true;
                }
                _ => self.source(index)?,
            }
        }
        self.flag(encoding == Encoding::Mtbuf, format_args!("format:{}", fields.format))?;
        self.flag(fields.idxen, "idxen")?;
        self.flag(fields.offen, "offen")?;
        self.flag(fields.addr64, "addr64")?;
        let paired = self.info.access().is_some_and(|access| access.pair_stride != 0);
        let name = if paired { "offset0" } else { "offset" };
        self.flag(!offset_written, format_args!("{name}:{}", fields.offset))?;
        self.flag(fields.offset1 != 0, format_args!("offset1:{}", fields.offset1))?;
        self.flag(fields.gds, "gds")?;
        self.policy(fields)?;
        self.flag(self.has(Traits::LDS_BIT), "lds")
    }

    fn policy(&mut self, fields: MemoryFields) -> Result {
        let names = match Layouts::of(self.processor).policy {
            Policy::Scoped => return self.hint_and_scope(fields),
            Policy::Sc0 if self.instruction.encoding != Encoding::Smem => {
                ["sc0", "nt", "dlc", "sc1"]
            }
            _ => ["glc", "slc", "dlc", "scc"],
        };
        let bits = [fields.glc, fields.slc, fields.dlc, fields.sc1];
        bits.into_iter().zip(names).try_for_each(|(set, name)| self.flag(set, name))
    }

    fn hint_and_scope(&mut self, fields: MemoryFields) -> Result {
        let hint =
            usize::from(fields.glc) | usize::from(fields.slc) << 1 | usize::from(fields.dlc) << 2;
        let (kind, names) = temporal_hints(self.info);
        let bypasses = hint == 3 && fields.scope == SYSTEM_SCOPE && !self.info.is_atomic();
        let name = if bypasses { "BYPASS" } else { names[hint] };
        self.flag(hint != 0, format_args!("th:TH_{kind}_{name}"))?;
        let scope = SCOPES[usize::from(fields.scope & SYSTEM_SCOPE)];
        self.flag(fields.scope != 0, format_args!("scope:SCOPE_{scope}"))
    }

    fn image(&mut self, image: ImageFields) -> Result {
        let Instruction { defs: [result, _], srcs: [address, data, ..], .. } = *self.instruction;
        self.operand(if result == Operand::None { data } else { result }, ValueType::B32)?;
        if !image.later_addresses.is_empty() {
            self.item(format_args!("[{}", address.display(self.processor, ValueType::B32)))?;
            let later = image.later_addresses.operands().into_iter();
            for operand in later.filter(|&it| it != Operand::None) {
                self.operand(operand, ValueType::B32)?;
            }
            self.f.write_str("]")?;
        } else {
            self.source(Instruction::ADDRESS)?;
        }
        (Instruction::BASE..self.info.srcs.len()).try_for_each(|index| self.source(index))?;
        self.flag(image.dmask != 0, format_args!("dmask:{:#x}", image.dmask))?;
        let dim = IMAGE_DIMS[image.dim as usize];
        self.flag(Layouts::of(self.processor).image_dim, format_args!("dim:SQ_RSRC_IMG_{dim}"))?;
        self.flag(image.unorm, "unorm")?;
        self.policy(image.policy)?;
        self.flag(image.a16, "a16")?;
        self.flag(image.tfe, "tfe")?;
        self.flag(image.lwe, "lwe")?;
        self.flag(image.da, "da")?;
        self.flag(image.d16, "d16")
    }
}
