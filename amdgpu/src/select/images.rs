//! Image instructions, whose write mask and result shrink to the components that are used.

use super::Amdgpu;
use super::named::malformed;
use super::source::{part_of, width};
use crate::target::intrinsics::{image_member, policy};
use crate::target::opcodes::*;
use gisel::Result;
use gisel::ir::{Operand, Reg, op};
use gisel::select::Selection;
use gisel_amdgpu_isa::{Generation, ImageDim, OperandName::*};
use smallvec::SmallVec;

const SIZES: [&str; 4] = ["_V1", "_V2", "_V3", "_V4"];

impl Amdgpu<'_> {
    pub(super) fn select_image(&mut self, cx: &mut Selection, uses: &[Operand]) -> Result<()> {
        let opcode = cx.body.opcode(cx.root());
        let (descriptors, rest) =
            uses.split_at(if opcode == G_AMDGPU_IMAGE_SAMPLE { 2 } else { 1 });
        let [member, mask, counts_texels, aux, values @ .., Operand::Mem(_)] = rest else {
            return Err(malformed(cx));
        };
        let (operation, dimension) = image_member(member.imm()).ok_or_else(|| malformed(cx))?;
        let (data, address) = values.split_at(usize::from(opcode == G_AMDGPU_IMAGE_STORE));
        let (mask, used) = match data {
            [] => used_components(cx, mask.imm()),
            _ => (mask.imm(), SmallVec::new()),
        };
        let data_words = data.first().map_or(used.len(), |&data| width(cx, data).into());
        let size = |words: usize| SIZES.get(words.wrapping_sub(1)).ok_or_else(|| malformed(cx));
        if !address.iter().all(|word| matches!(word, Operand::Reg(_))) {
            return Err(malformed(cx));
        }
        // From gfx10 on, the words of an address need not be neighbours.
        let is_scattered = address.len() > 1 && self.processor.generation >= Generation::Gfx10;
        let form = if is_scattered { "_nsa" } else { "" };
        let name = [operation.stem, size(data_words)?, size(address.len())?, form];
        let pseudo = self.pseudo_named(cx, &name)?;

        let is_array = {
            use ImageDim::*;
            matches!(dimension, Cube | D1Array | D2Array | D2MsaaArray)
        };
        let mut operands = vec![
            (Dmask, mask.into()),
            (Dim, Operand::Imm(dimension as i64)),
            (Da, Operand::Imm(is_array.into())),
            (Unorm, *counts_texels),
            (Cpol, policy::cache_bits(aux.imm(), self.processor).into()),
        ];
        operands.extend([Srsrc, Ssamp].into_iter().zip(descriptors.iter().copied()));
        operands.extend(data.iter().map(|&data| (Vdata, data)));
        if is_scattered {
            operands
                .extend([Vaddr0, Vaddr1, Vaddr2, Vaddr3].into_iter().zip(address.iter().copied()));
        } else {
            operands.push((Vaddr, self.vector_tuple(cx, address)?));
        }
        if let [only] = *used {
            return self.emit_named(cx, pseudo, only, &operands).map(drop);
        }
        let texel = self.emit_named(cx, pseudo, Reg::NONE, &operands)?;
        for (index, mut component) in (0..).zip(used) {
            self.emit_common(cx, op::COPY, &mut component, &[part_of(texel.into(), index, 1)])?;
        }
        Ok(())
    }
}

/// The root's mask without the components that nothing reads, and the results that remain.
fn used_components(cx: &Selection, mask: i64) -> (i64, SmallVec<[Reg; 4]>) {
    let bits = (0..4).map(|index| 1 << index).filter(|bit| mask & bit != 0);
    let keeps_all = cx.body.has_effects(cx.root());
    let components = bits.zip(cx.body.defined_regs(cx.root()));
    let used = components.filter(|&(_, result)| keeps_all || cx.is_read(result));
    used.fold((0, SmallVec::new()), |(mask, mut results), (bit, result)| {
        results.push(result);
        (mask | bit, results)
    })
}
