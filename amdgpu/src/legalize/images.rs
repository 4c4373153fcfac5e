//! Calls of image intrinsics. The instruction table says what each one's address holds.

use super::call::{
    Arguments, Outcome, WRONG_ARGUMENTS, access, data_and_status, join, packed_words,
    packs_components, texel_from, texel_words, tuple,
};
use crate::target::intrinsics::{G16_MEMBERS, ImageFlags, Need, editions, image_member};
use crate::target::isa_facts::IsaFacts;
use crate::target::opcodes::*;
use gisel::Type;
use gisel::ir::{MemFlags, Opcode, Operand, Reg};
use gisel::legalize::{Lowering, Regs};
use gisel::rewrite::{Emit, Op, Results};
use gisel_amdgpu_isa::{
    AtomicOp, Features, ImageDim, ImageTraits, MemoryOp, OperandName, Processor, Pseudo, PseudoInfo,
};

/// What all calls end with: the address, the descriptors and the flags.
struct Access {
    /// One of the processor's sizes of the instruction.
    form: &'static PseudoInfo,
    member: i64,
    address: Regs,
    descriptors: Regs,
    flags: ImageFlags,
    policy: i64,
}

/// The instruction that the call's row names, in one of its sizes.
fn instruction(op: &Op<'_>, processor: &Processor) -> Outcome<Pseudo> {
    let &[(_, Need::Instruction(pseudo))] = editions(op.opcode, op.uses[0].imm()) else {
        return Err(WRONG_ARGUMENTS);
    };
    pseudo.on(processor).ok_or("this processor has no such image instruction")
}

impl Access {
    fn read(
        b: &mut Lowering<'_>,
        op: &Op<'_>,
        mut arguments: Arguments<'_>,
        processor: &Processor,
    ) -> Outcome<Access> {
        let mut access = Access {
            form: instruction(op, processor)?.info(),
            member: op.uses[0].imm(),
            address: Regs::new(),
            descriptors: Regs::new(),
            flags: ImageFlags::UNORM,
            policy: 0,
        };
        access.read_address(b, &mut arguments, image_member(access.member).1, processor)?;
        access.descriptors.push(arguments.words(b, 8)?);
        if access.has(OperandName::Ssamp) {
            access.descriptors.push(arguments.words(b, 4)?);
            access.flags.set(ImageFlags::UNORM, arguments.constant(b)? != 0);
        }
        let reports @ 0..4 = arguments.constant(b)? else {
            return Err("only the reports `tfe` and `lwe` exist");
        };
        access.flags.set(ImageFlags::TFE, reports & 1 != 0);
        access.flags.set(ImageFlags::LWE, reports & 2 != 0);
        access.policy = arguments.constant(b)?;
        arguments.end().map(|()| access)
    }

    fn has(&self, operand: OperandName) -> bool {
        self.form.position(operand).is_some()
    }

    fn traits(&self) -> ImageTraits {
        self.form.opcode.map_or(ImageTraits::empty(), |opcode| opcode.image_traits())
    }

    fn read_address(
        &mut self,
        b: &mut Lowering<'_>,
        arguments: &mut Arguments<'_>,
        dim: ImageDim,
        processor: &Processor,
    ) -> Outcome<()> {
        let traits = self.traits();
        let mut take = |count: u8| (0..count).map(|_| arguments.value()).collect::<Outcome<Regs>>();
        let leading = take(traits.leading_words())?;
        let [across, down] = [take(traits.gradients(dim))?, take(traits.gradients(dim))?];
        let coordinates = take(traits.coordinates(dim))?;

        let is_narrow = |group: &[Reg]| {
            let ty = group.first().map_or(Type::I32, |&first| b.ty(first));
            let is_alike = group.iter().all(|&it| b.ty(it) == ty);
            let fits = is_alike && !ty.is_vector() && matches!(ty.bits(), 16 | 32);
            fits.then_some(ty.bits() == 16).ok_or("an address has values of 16 or 32 bits")
        };
        let (a16, g16) = (is_narrow(&coordinates)?, is_narrow(&[&across[..], &down].concat())?);
        let bias =
            traits.contains(ImageTraits::BIAS).then_some(traits.contains(ImageTraits::OFFSET));
        for (index, value) in leading.chunks(1).enumerate() {
            if is_narrow(value)? != (a16 && bias.map(usize::from) == Some(index)) {
                return Err("a bias must have the size of the coordinates");
            }
        }
        if a16 && !processor.has(Features::A16) {
            return Err("this processor has no coordinates of 16 bits");
        } else if processor.has(Features::G16) {
            self.member += if g16 { G16_MEMBERS } else { 0 };
        } else if g16 != a16 && !across.is_empty() {
            return Err("on this processor, gradients must have the size of the coordinates");
        }
        self.flags.set(ImageFlags::A16, a16);
        for group in leading.chunks(1).chain([&across[..], &down, &coordinates]) {
            self.address.extend(packed_words(b, group));
        }
        Ok(())
    }

    /// Notes the size of the components of `ty`, and says whether they lie as in memory.
    fn set_data_type(&mut self, ty: Type, processor: &Processor) -> Outcome<bool> {
        match ty.element_bits() {
            _ if ty.lanes() > 4 => Err("a texel has up to four components"),
            32 => Ok(true),
            16 if self.has(OperandName::D16) => {
                self.flags |= ImageFlags::D16;
                packs_components(processor)
            }
            _ => Err("the instruction has no components of that size"),
        }
    }

    fn without_reports(self) -> Outcome<Access> {
        match self.flags.intersects(ImageFlags::STATUS) {
            true => Err("only a load that returns a struct can report its failure"),
            false => Ok(self),
        }
    }

    /// Appends the legal operation, which moves so many `words`, and gives its results.
    fn build(
        &self,
        b: &mut Lowering<'_>,
        (opcode, kind): (Opcode, MemFlags),
        dmask: i64,
        data: Option<&[Reg]>,
        (words, results): (usize, usize),
    ) -> Regs {
        let mut uses: Vec<Operand> = self.descriptors.iter().map(|&it| it.into()).collect();
        uses.extend([self.member, dmask, self.flags.bits(), self.policy].map(Operand::Imm));
        uses.extend(data.map(|data| Operand::Reg(join(b, data))));
        uses.extend(self.address.iter().map(|&word| Operand::Reg(word)));
        uses.push(access(kind, tuple(words), self.policy).into());
        if results == 0 {
            b.legal(&Op::new(opcode, Type::I1, &uses));
            return Regs::new();
        }
        b.legal_with(&Op::new(opcode, Type::I32, &uses), &vec![Type::I32; results])
    }
}

fn read_mask(b: &Lowering<'_>, arguments: &mut Arguments<'_>) -> Outcome<i64> {
    Some(arguments.constant(b)?).filter(|it| (0..16).contains(it)).ok_or("a mask has four bits")
}

/// How many words hold so many components of `ty`.
fn words_of(components: u32, ty: Type, is_packed: bool) -> usize {
    (if is_packed { (components * ty.element_bits()).div_ceil(32) } else { components }) as usize
}

/// A load, a sample, a gather or a query. Each word is a result, so that selection sees which are read.
pub fn load(
    b: &mut Lowering<'_>,
    op: &Op<'_>,
    results: &[Type],
    processor: &Processor,
) -> Outcome<Regs> {
    let ((ty, wants_status), mut arguments) = (data_and_status(results)?, Arguments::of(op));
    let mut dmask = read_mask(b, &mut arguments)?;
    let mut access = Access::read(b, op, arguments, processor)?;
    let is_packed = access.set_data_type(ty, processor)?;
    if !wants_status {
        access = access.without_reports()?;
    } else if access.flags.contains(ImageFlags::TFE) && !access.has(OperandName::Tfe) {
        return Err("this processor cannot report a failed fetch");
    } else if !access.has(OperandName::Lwe) {
        // It has no sampler, so nothing clamps its level of detail.
        access.flags -= ImageFlags::LWE;
    }
    let has_status = access.flags.intersects(ImageFlags::STATUS);
    let gathers = access.traits().contains(ImageTraits::GATHER);
    while !gathers && dmask.count_ones() > ty.lanes() {
        dmask ^= 1 << dmask.ilog2();
    }
    if dmask == 0 && has_status && !gathers {
        dmask = 1;
    }
    let words = words_of(if gathers { 4 } else { dmask.count_ones() }, ty, is_packed);
    let opcode = match access.has(OperandName::Ssamp) {
        true => G_AMDGPU_IMAGE_SAMPLE,
        false => G_AMDGPU_IMAGE_LOAD,
    };
    let loaded = match words + usize::from(has_status) {
        0 => Regs::new(),
        all => access.build(b, (opcode, MemFlags::LOAD), dmask, None, (words, all)),
    };
    let status = loaded.get(words).copied().unwrap_or_else(|| b.constant(Type::I32, 0));
    Ok([texel_from(b, ty, &loaded[..words], is_packed), status].into_iter().collect())
}

/// A sample that only brings its texels into the cache.
pub fn prefetch(b: &mut Lowering<'_>, op: &Op<'_>, processor: &Processor) -> Outcome<Results> {
    let mut arguments = Arguments::of(op);
    let dmask = read_mask(b, &mut arguments)?;
    let access = Access::read(b, op, arguments, processor)?.without_reports()?;
    let words = dmask.count_ones().max(1) as usize;
    access.build(b, (G_AMDGPU_IMAGE_PREFETCH, MemFlags::LOAD), dmask, None, (words, 0));
    Ok(Results::NONE)
}

pub fn store(b: &mut Lowering<'_>, op: &Op<'_>, processor: &Processor) -> Outcome<Results> {
    let mut arguments = Arguments::of(op);
    let (value, dmask) = (arguments.value()?, read_mask(b, &mut arguments)?);
    let mut access = Access::read(b, op, arguments, processor)?.without_reports()?;
    let (ty, components) = (b.ty(value), dmask.count_ones().max(1));
    let is_packed = access.set_data_type(ty, processor)?;
    let mut data = texel_words(b, value, is_packed);
    let words = words_of(components, ty, is_packed);
    let held = if IsaFacts::of(processor).pads_half_stores { components as usize } else { words };
    data.resize(held, b.undefined(Type::I32));
    access.build(b, (G_AMDGPU_IMAGE_STORE, MemFlags::STORE), dmask, Some(&data), (words, 0));
    Ok(Results::NONE)
}

pub fn atomic(b: &mut Lowering<'_>, op: &Op<'_>, processor: &Processor) -> Outcome<Results> {
    if !matches!(op.ty.bits(), 32 | 64) {
        return Err("no atomic instruction takes that type");
    }
    let operation = instruction(op, processor)?.info().opcode.and_then(|it| it.info().access());
    let is_pair = operation.is_some_and(|it| it.operation == MemoryOp::Atomic(AtomicOp::CmpSwap));
    let (mut arguments, mut data) = (Arguments::of(op), Regs::new());
    for _ in 0..=usize::from(is_pair) {
        let value = Some(arguments.value()?).filter(|&it| b.ty(it) == op.ty);
        data.extend(b.words(value.ok_or(WRONG_ARGUMENTS)?));
    }
    let access = Access::read(b, op, arguments, processor)?.without_reports()?;
    let (kind, words) = (MemFlags::LOAD | MemFlags::STORE, data.len());
    let dmask = (1 << words) - 1;
    let old = access.build(b, (G_AMDGPU_IMAGE_ATOMIC, kind), dmask, Some(&data), (words, words));
    Ok(texel_from(b, op.ty, &old, true).into())
}
