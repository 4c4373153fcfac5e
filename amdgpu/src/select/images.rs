//! From the image pseudo of no size that a rule names to the one that fits the root.

use super::Amdgpu;
use super::source::{is_vector, part_of, width};
use crate::target::intrinsics::ImageFlags;
use gisel::ir::{Operand, Reg, Type, op};
use gisel::select::Selection;
use gisel::{Error, Result};
use gisel_amdgpu_isa::cache_policy::GLC;
use gisel_amdgpu_isa::{
    Features, Form, ImageDim, ImageFields, ImageTraits, OperandKind, OperandName, Pseudo,
};
use smallvec::SmallVec;

type Operands = SmallVec<[Operand; 16]>;

/// What an image instruction moves.
struct Texel {
    dmask: i64,
    /// The results of the root that its words define, in order.
    results: SmallVec<[Reg; 5]>,
    /// The size of its data operand.
    words: u8,
}

impl Amdgpu<'_> {
    /// `given` are the operands of `named`. It defines the results of the root.
    #[inline(never)]
    pub(super) fn emit_image(
        &mut self,
        cx: &mut Selection,
        mut named: Pseudo,
        given: &[Operand],
    ) -> Result<()> {
        use OperandName::*;
        let info = named.info();
        let (sources, defs) =
            (info.operands.len() - usize::from(info.defs), usize::from(info.defs));
        let operand = |name| info.position(name).map(|at| given[at - defs]);
        let field = |name| operand(name).map_or(0, Operand::imm);
        let flags = ImageFlags::from_bits_truncate(field(Flags));
        let dim = ImageDim::ALL[field(Dim) as usize];
        let has_status = flags.intersects(ImageFlags::STATUS);
        let loc = cx.loc();
        let misfit = || Error::invalid(loc, format!("its values do not suit {}", info.name));

        let address = self.image_address(cx, named, dim, flags, operand(Vdata).is_some());
        let texel = self.texel(cx, named, field(Dmask), flags, operand(Vdata));
        let (address, texel) = address.zip(texel).ok_or_else(misfit)?;
        if !texel.results.iter().any(|&it| cx.is_read(it)) {
            named = named.image_without_result().unwrap_or(named);
        }
        // The status follows all the registers that the data is counted for.
        let sized = |words| named.sized(self.processor, words, address.len() as u8);
        let sized = sized(texel.words).and_then(|pseudo| match pseudo.info().form {
            Form::Image { data, .. } if has_status => sized(data + 1),
            _ => Some(pseudo),
        });
        let sized = sized.ok_or_else(misfit)?;

        let (results, slots) = sized.info().operands.split_at(sized.info().defs.into());
        let (mut operands, mut address) = (Operands::new(), address.into_iter());
        for slot in slots {
            let flag = |flag| Operand::Imm(flags.contains(flag).into());
            operands.push(match (slot.name, slot.kind) {
                (Vaddr | Vaddr0 | Vaddr1 | Vaddr2 | Vaddr3 | Vaddr4, _) => {
                    let count = slot.ty.dwords(self.wave);
                    let word = |_| address.next().map_or_else(|| self.undefined_word(cx), Ok);
                    let words = (0..count).map(word);
                    match words.collect::<Result<Operands>>()?[..] {
                        [word] => word,
                        ref words => self.vector_tuple(cx, words)?,
                    }
                }
                (Dmask, _) => texel.dmask.into(),
                // In an atomic operation, GLC is what asks for the old value.
                (Cpol, OperandKind::Field { default })
                    if info.opcode.is_some_and(|it| it.info().is_atomic()) =>
                {
                    Operand::Imm(field(Cpol) & !GLC | i64::from(default))
                }
                (Da, _) => Operand::Imm(dim.is_array().into()),
                (Unorm, _) => flag(ImageFlags::UNORM),
                (A16, _) => flag(ImageFlags::A16),
                (D16, _) => flag(ImageFlags::D16),
                (Tfe, _) => flag(ImageFlags::TFE),
                (Lwe, _) => flag(ImageFlags::LWE),
                (name, _) => operand(name).unwrap_or(Operand::Imm(0)),
            });
        }
        operands.extend_from_slice(&given[sources..]);

        let (desc, mut tuple) = (self.descs.get(sized), [Reg::NONE]);
        self.emit_variant(cx, &desc, &mut tuple[..results.len()], &mut operands)?;
        for (index, mut result) in (0..).zip(texel.results).filter(|_| !results.is_empty()) {
            self.emit_common(cx, op::COPY, &mut result, &[part_of(tuple[0].into(), index, 1)])?;
        }
        Ok(())
    }

    /// The last values of the root. `None` if they are not those that the operation needs, as they
    /// may not be in code that was read as text.
    fn image_address(
        &self,
        cx: &Selection,
        named: Pseudo,
        dim: ImageDim,
        flags: ImageFlags,
        has_data: bool,
    ) -> Option<Operands> {
        let uses = cx.body.uses(cx.root());
        let first = uses.iter().rposition(|it| it.as_imm().is_some())? + 1 + usize::from(has_data);
        let words = uses.get(first..)?.iter().filter(|it| it.as_mem().is_none());
        let is_word =
            |word: &Operand| matches!(*word, Operand::Reg(it) if cx.body.ty(it) == Type::I32);
        let fields =
            ImageFields { dim, a16: flags.contains(ImageFlags::A16), ..Default::default() };
        let needed = fields.address_dwords(named.info().opcode?, self.processor);
        let fits = words.clone().all(is_word) && words.clone().count() == needed.into();
        fits.then(|| words.map(|word| cx.storage(word.reg()).into()).collect())
    }

    /// A load leaves out the words that nothing reads. `None` as for the address.
    fn texel(
        &self,
        cx: &Selection,
        named: Pseudo,
        dmask: i64,
        flags: ImageFlags,
        data: Option<Operand>,
    ) -> Option<Texel> {
        let (opcode, d16) = (named.info().opcode?, flags.contains(ImageFlags::D16));
        let dmask_field = u8::try_from(dmask).ok().filter(|&it| it < 16)?;
        let fields = ImageFields { dmask: dmask_field, d16, ..Default::default() };
        let words = fields.data_dwords(opcode, self.processor);
        let results: SmallVec<_> = cx.body.defined_regs(cx.root()).collect();
        let has_status = flags.intersects(ImageFlags::STATUS);
        let is_word = |&it: &Reg| is_vector(cx, it) && cx.body.ty(it) == Type::I32;
        let expected = named.info().defs * (words + u8::from(has_status));
        if results.len() != expected.into() || !results.iter().all(is_word) {
            return None;
        }
        if let Some(data) = data {
            let held = width(cx, data);
            let fits = (held == words || held > words && results.is_empty()) && !has_status;
            return fits.then_some(Texel { dmask, results, words: held });
        }
        let gathers = opcode.image_traits().contains(ImageTraits::GATHER);
        if results.is_empty() || gathers || dmask == 0 || cx.body.has_effects(cx.root()) {
            return Some(Texel { dmask, words: words * named.info().defs, results });
        }
        let bits: SmallVec<[i64; 4]> =
            (0..4).map(|it| 1 << it).filter(|it| dmask & it != 0).collect();
        let per_word = 1 + usize::from(d16 && self.processor.has(Features::PACKED_D16));
        let (components, status) = results.split_at(words.into());
        let is_any_read = components.iter().any(|&it| cx.is_read(it));
        let mut texel = Texel { dmask: 0, results: SmallVec::new(), words: 0 };
        for (bits, &result) in bits.chunks(per_word).zip(components) {
            if cx.is_read(result) || !is_any_read && texel.words == 0 {
                texel.dmask |= bits.iter().sum::<i64>();
                texel.results.push(result);
                texel.words += 1;
            }
        }
        texel.results.extend_from_slice(status);
        Some(texel)
    }
}
