//! Memory instructions.

use super::Result;
use super::constants::Number;
use super::expression::within;
use super::statement::{Argument, Statement, Value};
use crate::layout::{Layouts, Policy};
use crate::print::{IMAGE_DIMS, SCOPES, temporal_hints};
use crate::*;

const OFFSETS: std::ops::RangeInclusive<i64> = i32::MIN as i64 / 4..=i32::MAX as i64;

impl Statement<'_> {
    pub(super) fn memory(&mut self) -> Result<Instruction> {
        let (info, encoding) = (self.info, self.edition.encoding);
        let mut out = Instruction::new(info.opcode, encoding);
        let mut fields = self.memory_fields()?;
        let image = encoding.is_image().then(|| self.image_fields(fields)).transpose()?;
        self.fields.finish()?;

        let shares_data = matches!(encoding, Encoding::Smem | Encoding::Mubuf | Encoding::Mimg)
            && info.is_atomic();
        let returns = fields.glc || !info.is_atomic() || encoding == Encoding::Ds;
        let result = info.defs.first().filter(|_| returns);
        let order = match encoding {
            Encoding::Smem
            | Encoding::Mubuf
            | Encoding::Mtbuf
            | Encoding::Mimg
            | Encoding::Vsample => [1, 0, 2, 3],
            _ => [0, 1, 2, 3],
        };
        let sources = order.into_iter().map(|index| (Some(index), info.source(index)));
        let mut slots: Vec<_> = (result.filter(|_| !shares_data).map(|&slot| (None, slot)))
            .into_iter()
            .chain(sources.filter(|it| it.1.kind != SlotKind::Absent))
            .collect();
        // A scalar access may leave out an offset of zero.
        if encoding == Encoding::Smem && self.arguments.len() + 1 == slots.len() {
            slots.retain(|it| it.0 != Some(Instruction::SOFFSET));
        }
        if slots.len() != self.arguments.len() {
            return Err(self.wrong_count(slots.len()));
        }

        let (mut placed, mut later_addresses) = (Vec::new(), LaterAddresses::default());
        for ((at, slot), argument) in slots.into_iter().zip(&self.arguments) {
            if argument.neg || argument.abs || argument.sext || argument.half == Some(true) {
                return argument.token.invalid("the operand cannot have this modifier");
            }
            let operand = match (at, &argument.value) {
                (Some(Instruction::SOFFSET), &Value::Number(Number::Int(value)))
                    if encoding == Encoding::Smem && fields.offset == 0 =>
                {
                    fields.offset = self.scalar_offset(argument, value)?;
                    Operand::None
                }
                (Some(Instruction::ADDRESS), Value::Registers(list))
                    if image.is_some() && list.len() > 1 =>
                {
                    later_addresses = all_but_the_first(argument, list)?;
                    list[0]
                }
                (
                    Some(Instruction::BASE),
                    Value::Register(Operand::Sgpr { index: sgpr::NULL, .. }),
                ) if matches!(encoding, Encoding::Scratch | Encoding::Global) => Operand::None,
                (
                    None | Some(Instruction::DATA),
                    Value::Register(Operand::Sgpr { index: sgpr::M0 | sgpr::EXEC.., .. }),
                ) => {
                    return argument.token.invalid("M0 and EXEC cannot be loaded or stored");
                }
                _ => self.operand(argument, slot)?,
            };
            if let (Operand::Int(_) | Operand::Float(_), true) =
                (operand, self.processor.has(Features::RESTRICTED_SOFFSET))
            {
                return argument.token.invalid("expected an SGPR or `null`");
            }
            *at.map_or(&mut out.defs[0], |index| &mut out.srcs[index]) = operand;
            placed.push((operand, argument.token.offset));
        }
        if let (Some(slot), true) = (result, shares_data) {
            out.defs[0] = out.srcs[Instruction::DATA];
            if let Operand::Sgpr { dwords, .. }
            | Operand::Vgpr { dwords, .. }
            | Operand::Agpr { dwords, .. } = &mut out.defs[0]
                && image.is_none()
            {
                *dwords = slot.ty.dwords(self.wave);
            }
        }
        out.extension = match image {
            Some(image) => Extension::Image(ImageFields { later_addresses, ..image }),
            None => Extension::Memory(fields),
        };
        self.check_encoding(&out, &placed).map(|()| out)
    }

    /// In bytes, though the oldest families write it in dwords.
    fn scalar_offset(&self, argument: &Argument, value: i64) -> Result<i32> {
        let unit = if Layouts::of(self.processor).smem_offset.counts_dwords() { 4 } else { 1 };
        Ok((within(argument.token, value, *OFFSETS.start()..=OFFSETS.end() / unit)? * unit) as i32)
    }

    fn memory_fields(&mut self) -> Result<MemoryFields> {
        let mut out = MemoryFields::default();
        let is_paired = self.info.access().is_some_and(|access| access.pair_stride != 0);
        let (encoding, always_gds) = (self.edition.encoding, self.has(Traits::GDS_ONLY));
        let fields = &mut self.fields;
        if is_paired {
            out.offset = fields.byte("offset0", u8::MAX)?.unwrap_or(0).into();
            out.offset1 = fields.byte("offset1", u8::MAX)?.unwrap_or(0);
        } else if !encoding.is_image() {
            let range = self.info.offsets(self.processor);
            out.offset = fields
                .int("offset", range.start.into()..=i64::from(range.end) - 1)?
                .unwrap_or(0) as i32;
        }
        match encoding {
            Encoding::Ds => {
                out.gds = fields.flag("gds")? || always_gds;
                return Ok(out);
            }
            Encoding::Mubuf | Encoding::Mtbuf => {
                if encoding == Encoding::Mtbuf {
                    out.format = fields.byte("format", 127)?.unwrap_or(1);
                }
                (out.offen, out.idxen) = (fields.flag("offen")?, fields.flag("idxen")?);
                out.addr64 = fields.flag("addr64")?;
            }
            _ => {}
        }
        let names = match Layouts::of(self.processor).policy {
            Policy::Scoped => return self.hint_and_scope(out),
            Policy::Sc0 if encoding != Encoding::Smem => ["sc0", "nt", "dlc", "sc1"],
            _ => ["glc", "slc", "dlc", "scc"],
        };
        for (bit, name) in
            [&mut out.glc, &mut out.slc, &mut out.dlc, &mut out.sc1].into_iter().zip(names)
        {
            *bit = fields.flag(name)?;
        }
        Ok(out)
    }

    fn hint_and_scope(&mut self, mut out: MemoryFields) -> Result<MemoryFields> {
        let scope =
            |word: &str| SCOPES.iter().position(|&it| word.strip_prefix("SCOPE_") == Some(it));
        out.scope = self.fields.word("scope", scope)?.unwrap_or(0) as u8;
        let (kind, names) = temporal_hints(self.info);
        let bypasses = out.scope == SYSTEM_SCOPE && !self.info.is_atomic();
        let hint = self.fields.word("th", |word| {
            if word == "TH_DEFAULT" {
                return Some(0);
            }
            match word.strip_prefix("TH_")?.strip_prefix(kind)?.strip_prefix('_')? {
                "BYPASS" if bypasses => Some(3),
                "RT_RETURN" if self.info.is_atomic() => Some(1),
                name => names.iter().position(|&it| it == name),
            }
        })?;
        [out.glc, out.slc, out.dlc] = [1, 2, 4].map(|bit| hint.unwrap_or(0) & bit != 0);
        Ok(out)
    }

    fn image_fields(&mut self, policy: MemoryFields) -> Result<ImageFields> {
        let fields = &mut self.fields;
        let dim = |word: &str| {
            let name = word.trim_start_matches("SQ_RSRC_IMG_");
            ImageDim::ALL.into_iter().find(|&it| IMAGE_DIMS[it as usize] == name)
        };
        let dim = match Layouts::of(self.processor).image_dim {
            true => fields
                .word("dim", dim)?
                .map_or_else(|| self.mnemonic.invalid("expected `dim`"), Ok)?,
            false => ImageDim::default(),
        };
        Ok(ImageFields {
            policy,
            dmask: fields.byte("dmask", 15)?.unwrap_or(0),
            dim,
            unorm: fields.flag("unorm")?,
            da: fields.flag("da")?,
            a16: fields.flag("a16")?,
            d16: fields.flag("d16")?,
            tfe: fields.flag("tfe")?,
            lwe: fields.flag("lwe")?,
            later_addresses: LaterAddresses::default(),
        })
    }
}

fn all_but_the_first(argument: &Argument, list: &[Operand]) -> Result<LaterAddresses> {
    let mut later = LaterAddresses::default();
    if list.len() > later.vgprs.len() + 1 {
        return argument.token.unsupported("an image's address can have up to five operands");
    }
    match list[1..].iter().try_for_each(|&register| later.push(register)) {
        Some(()) => Ok(later),
        None => argument.token.invalid("expected a list of VGPRs"),
    }
}
