//! The predicates, guards, queries, matchers and functions that `rules/amdgpu/common.rules` declares and
//! describes.

use super::rules::Hooks;
use super::source::{Source, part_of};
use super::{Amdgpu, intrinsics, modifiers, opcode, source};
use crate::legalize::float_atomic;
use crate::target::abi::SCRATCH_RESOURCE;
use crate::target::intrinsics::image_member;
use crate::target::registers;
use gisel::ir::{Align, Bank, Flags, Operand, Reg, StackSlot, Type, op};
use gisel::rewrite::{decode, low_mask};
use gisel::select::Selection;
use gisel_amdgpu_isa::cache_policy::{GLC, SC1};
use gisel_amdgpu_isa::source_modifier::{ABS, DST_OP_SEL, NEG, NEG_HI, OP_SEL};
use gisel_amdgpu_isa::{Features, Pseudo, WaveSize};

impl Amdgpu<'_> {
    fn has(&self, pseudo: Pseudo) -> bool {
        pseudo.on(self.processor).is_some()
    }

    /// A processor without an IEEE mode takes every NaN in a minimum or a maximum for a quiet one.
    fn unquieted(&self, cx: &Selection, reg: Reg) -> Reg {
        match cx.operand_of(reg, op::G_FCANONICALIZE, 0) {
            Some(raw) if !self.processor.has(Features::IEEE_MODE) => raw.reg(),
            _ => reg,
        }
    }
}

impl Hooks for Amdgpu<'_> {
    fn wave32(&self) -> bool {
        self.wave == WaveSize::Wave32
    }

    fn scratch_instructions(&self) -> bool {
        self.processor.has(Features::ARCHITECTED_FLAT_SCRATCH)
    }

    fn simulated_trap(&self) -> bool {
        self.processor.has(Features::TRAP_NOP_BUG)
    }

    fn xnack(&self) -> bool {
        self.xnack
    }

    fn fast_fma_f32(&self) -> bool {
        self.processor.has(Features::FAST_FMA_F32)
    }

    fn may_scale(&self) -> bool {
        self.outputs.may_scale
    }

    fn has_xor3(&self) -> bool {
        self.has(Pseudo::V_XOR3_B32_e64)
    }

    fn has_bitop3(&self) -> bool {
        self.has(Pseudo::V_BITOP3_B32_e64)
    }

    fn has_xnor(&self) -> bool {
        self.has(Pseudo::V_XNOR_B32_e64)
    }

    fn has_minmax(&self) -> bool {
        self.has(Pseudo::V_MINMAX_I32_e64)
    }

    fn has_minimum3(&self) -> bool {
        self.has(Pseudo::V_MINIMUM3_F32_e64)
    }

    fn has_packed_truncation(&self) -> bool {
        self.has(Pseudo::V_CVT_PK_F16_F32_e64)
    }

    fn has_minimum(&self) -> bool {
        self.has(Pseudo::V_MINIMUM_F32_e64)
    }

    fn has_dot4(&self) -> bool {
        self.has(Pseudo::V_DOT4_U32_U8)
    }

    fn has_mixed_sign_dot4(&self) -> bool {
        self.has(Pseudo::V_DOT4_I32_IU8)
    }

    fn has_cmpstore(&self) -> bool {
        self.has(Pseudo::DS_CMPSTORE_RTN_B32)
    }

    fn has_fma_mix(&self) -> bool {
        self.has(Pseudo::V_FMA_MIX_F32)
    }

    fn has_carryless_add(&self) -> bool {
        self.processor.has(Features::ADD_NO_CARRY)
    }

    fn has_fused_pairs(&self) -> bool {
        self.has(Pseudo::V_ADD3_U32_e64)
    }

    fn has_lshl_add64(&self) -> bool {
        self.has(Pseudo::V_LSHL_ADD_U64_e64)
    }

    fn has_scalar_lshl_add(&self) -> bool {
        self.has(Pseudo::S_LSHL1_ADD_U32)
    }

    fn has_scalar_floats(&self) -> bool {
        self.processor.has(Features::SCALAR_FLOAT)
    }

    fn has_scalar_int64(&self) -> bool {
        self.has(Pseudo::S_ADD_U64)
    }

    fn has_scalar_estimates(&self) -> bool {
        self.has(Pseudo::V_S_RCP_F32_e64)
    }

    fn has_narrow_scalar_loads(&self) -> bool {
        self.has(Pseudo::S_LOAD_U8_IMM)
    }

    fn has_scalar_pack(&self) -> bool {
        self.has(Pseudo::S_PACK_LL_B32_B16)
    }

    fn has_scalar_compare64(&self) -> bool {
        self.has(Pseudo::S_CMP_LG_U64)
    }

    fn has_perm(&self) -> bool {
        self.has(Pseudo::V_PERM_B32_e64)
    }

    fn has_reversed_shift64(&self) -> bool {
        self.has(Pseudo::V_LSHLREV_B64_e64)
    }

    fn has_half_select(&self) -> bool {
        self.has(Pseudo::V_FMA_F16_gfx9_e64)
    }

    fn max_flushes(&self) -> bool {
        self.generation.max_flushes
    }

    fn split_barriers(&self) -> bool {
        self.processor.has(Features::SPLIT_WAITS)
    }

    fn has_trap_handler(&self) -> bool {
        !self.is_for_pal
    }

    fn trap_finds_queue(&self) -> bool {
        self.processor.has(Features::DOORBELL_ID)
    }

    fn has_flat(&self) -> bool {
        self.processor.has(Features::FLAT)
    }

    fn has_global(&self) -> bool {
        self.processor.has(Features::FLAT_SEGMENTS)
    }

    fn has_addr64(&self) -> bool {
        self.processor.has(Features::ADDR64)
    }

    fn has_region(&self) -> bool {
        self.processor.has(Features::GDS)
    }

    fn has_high_stores(&self) -> bool {
        self.has(Pseudo::GLOBAL_STORE_SHORT_D16_HI)
    }

    fn has_wide_local(&self) -> bool {
        self.has(Pseudo::DS_READ_B128)
    }

    fn misaligned_local(&self) -> bool {
        self.processor.has(Features::UNALIGNED_LDS) && !self.is_for_pal
    }

    fn has_scalar_literal(&self) -> bool {
        self.has(Pseudo::S_LOAD_DWORD_IMM_ci)
    }

    fn has_scalar_sgpr_imm(&self) -> bool {
        self.has(Pseudo::S_LOAD_DWORD_SGPR_IMM)
    }

    fn has_sdwa(&self) -> bool {
        self.processor.has(Features::SDWA)
    }

    fn has_ray_tuple(&self) -> bool {
        self.has(Pseudo::IMAGE_BVH_INTERSECT_RAY_sa_gfx10)
    }

    fn has_ds_param_load(&self) -> bool {
        self.has(Pseudo::DS_PARAM_LOAD)
    }

    fn unified_vgprs(&self) -> bool {
        self.processor.has(Features::UNIFIED_VGPRS)
    }

    fn is_implicit_def(&self, cx: &Selection, reg: Reg) -> bool {
        cx.body.defined_by(cx.origin(reg), op::G_IMPLICIT_DEF).is_some()
    }

    fn is_inline_sum(&self, cx: &Selection, sum: Reg) -> bool {
        !self.processor.has(Features::MFMA_CONSTANT_BUG) && intrinsics::is_zero(cx, sum)
    }

    fn is_scalar_offset(&self, _: &Selection, bytes: i64) -> bool {
        bytes % 4 == 0 && self.generation.scalar_offsets.contains(&bytes)
    }

    fn is_word_offset(&self, _: &Selection, bytes: i64) -> bool {
        bytes % 4 == 0 && bytes >= 0
    }

    fn image_operation(&self, _: &Selection, member: i64) -> i64 {
        image_member(member).0
    }

    fn is_attribute(&self, _: &Selection, attribute: i64, channel: i64) -> bool {
        (0..64).contains(&attribute) && (0..4).contains(&channel)
    }

    fn is_undefined(&self, cx: &Selection, reg: Reg) -> bool {
        Source::of(cx, reg.into()) == Source::Undefined
    }

    fn has_float_atomic(&self, cx: &Selection, _: Reg) -> bool {
        let pseudo = cx.mem().and_then(|mem| float_atomic(cx.body.opcode(cx.root()), &mem));
        pseudo.is_some_and(|pseudo| self.has(pseudo))
    }

    fn is_between(&self, _: &Selection, value: i64, least: i64, most: i64) -> bool {
        (least..=most).contains(&value)
    }

    fn is_at_most(&self, _: &Selection, a: i64, b: i64) -> bool {
        a <= b
    }

    fn is_at_most_unsigned(&self, _: &Selection, a: i64, b: i64) -> bool {
        a as u64 <= b as u64
    }

    fn are_float_bounds(&self, _: &Selection, least: i64, most: i64, bits: i64) -> bool {
        let ty = if bits == 16 { Type::F16 } else { Type::F32 };
        let [least, most] = [least, most].map(|it| decode(ty, it as u64 & low_mask(ty.bits())));
        least.zip(most).is_some_and(|(least, most)| least < most && most != 0.0)
    }

    fn is_whole(&self, cx: &Selection, reg: Reg) -> bool {
        source::is_whole(cx, reg)
    }

    fn is_power_of_two_plus_one(&self, _: &Selection, value: i64) -> bool {
        value > 2 && (value as u64 - 1).is_power_of_two()
    }

    fn is_bit(&self, _: &Selection, mask: i64, bit: i64, bits: i64) -> bool {
        mask as u64 & low_mask(bits as u32) == 1 << bit
    }

    fn are_complements(&self, _: &Selection, a: i64, b: i64) -> bool {
        a == !b
    }

    fn is_funnel(&self, _: &Selection, left: i64, right: i64) -> bool {
        (1..32).contains(&left) && left + right == 32
    }

    fn is_low_mask(&self, _: &Selection, mask: i64) -> bool {
        mask > 0 && (mask as u64 + 1).is_power_of_two()
    }

    fn is_field(&self, _: &Selection, offset: i64, width: i64) -> bool {
        (0..32).contains(&offset) && (1..32).contains(&width) && offset + width <= 32
    }

    fn fmods(&self, cx: &Selection, reg: Reg) -> (Operand, i64) {
        modifiers::float(cx, reg)
    }

    fn negatable(&self, cx: &Selection, reg: Reg) -> (Operand, i64) {
        Some(modifiers::float(cx, reg)).filter(|it| it.1 & ABS == 0).unwrap_or((reg.into(), 0))
    }

    fn pkmods(&self, cx: &Selection, reg: Reg) -> (Operand, i64) {
        modifiers::packed(cx, reg)
    }

    fn mixed_half(&self, cx: &Selection, reg: Reg) -> Option<(Operand, i64)> {
        modifiers::mixed_half(cx, reg)
    }

    fn any_half(&self, cx: &Selection, reg: Reg) -> Option<(Operand, i64)> {
        Some(modifiers::half(cx, reg)).filter(|&(_, modifiers)| modifiers & ABS == 0)
    }

    fn high_half(&self, cx: &Selection, reg: Reg) -> Option<(Operand, i64)> {
        self.any_half(cx, reg).filter(|&(word, modifiers)| {
            modifiers & OP_SEL != 0 && Source::of(cx, word).is_vector(cx)
        })
    }

    fn own_half(&self, cx: &Selection, reg: Reg) -> Option<(Operand, i64)> {
        modifiers::mixed_half(cx, reg)
            .filter(|_| cx.use_count(modifiers::float(cx, reg).0.reg()) == 1)
    }

    fn mixed(&self, cx: &Selection, reg: Reg) -> (Operand, i64) {
        modifiers::mixed(cx, reg)
    }

    fn extremum(&self, cx: &Selection, reg: Reg) -> (Operand, i64) {
        modifiers::float(cx, self.unquieted(cx, reg))
    }

    fn pkextremum(&self, cx: &Selection, reg: Reg) -> (Operand, i64) {
        modifiers::packed(cx, self.unquieted(cx, reg))
    }

    fn computed(&self, cx: &Selection, reg: Reg) -> Option<(Operand, i64)> {
        modifiers::computed(cx, reg)
    }

    fn computed_half(&self, cx: &Selection, word: Reg) -> Option<(Operand, i64)> {
        let half = Some(cx.storage(word)).filter(|&half| cx.ty(half) == Type::F16)?;
        modifiers::computed(cx, half)
    }

    fn one_bit(&self, cx: &Selection, reg: Reg) -> Option<(Operand, i64)> {
        modifiers::one_bit(cx, reg)
    }

    fn logic3(&self, cx: &Selection, _: Reg) -> Option<(Operand, Operand, Operand, i64)> {
        super::logic3::of_root(cx)
    }

    fn amount32(&self, cx: &Selection, reg: Reg) -> Operand {
        modifiers::shift_amount(cx, reg, 32)
    }

    fn amount64(&self, cx: &Selection, reg: Reg) -> Operand {
        modifiers::shift_amount(cx, reg, 64)
    }

    fn low24(&self, cx: &Selection, reg: Reg) -> Operand {
        modifiers::low_24_bits(cx, reg)
    }

    fn flat_address(&self, cx: &Selection, address: Reg) -> (Operand, i64) {
        self.match_flat(cx, address)
    }

    fn global_address(&self, cx: &Selection, address: Reg) -> (Operand, i64) {
        self.match_global(cx, address)
    }

    fn global_saddr(&self, cx: &Selection, address: Reg) -> Option<(Operand, Operand, i64)> {
        self.match_global_scalar_base(cx, address)
    }

    fn scalar_address(&self, cx: &Selection, address: Reg) -> (Operand, i64) {
        let (base, offset) = self.match_scalar(cx, address);
        (base.into(), offset)
    }

    fn narrow_scalar_address(&self, cx: &Selection, address: Reg) -> (Operand, i64) {
        self.match_narrow_scalar(cx, address)
    }

    fn scalar_indexed(&self, cx: &Selection, address: Reg) -> Option<(Operand, Operand, i64)> {
        self.match_scalar_indexed(cx, address)
    }

    fn scalar_literal(&self, cx: &Selection, address: Reg) -> Option<(Operand, i64)> {
        self.match_scalar_far(cx, address).map(|(base, offset)| (base.into(), offset))
    }

    fn descriptor_address(&self, cx: &Selection, address: Reg) -> (Operand, i64) {
        self.match_descriptor(cx, address)
    }

    fn addr64_address(&self, cx: &Selection, address: Reg) -> (Operand, Operand, i64) {
        self.match_addr64(cx, address)
    }

    fn local_address(&self, cx: &Selection, address: Reg) -> (Operand, i64) {
        self.match_local(cx, address)
    }

    fn local_pair32(&self, cx: &Selection, address: Reg) -> (Operand, i64, i64) {
        self.match_local_pair(cx, address, 4)
    }

    fn local_pair64(&self, cx: &Selection, address: Reg) -> (Operand, i64, i64) {
        self.match_local_pair(cx, address, 8)
    }

    fn buffer_address(&self, cx: &Selection, address: Reg) -> (Operand, i64) {
        self.match_private_buffer(cx, address)
    }

    fn scratch_address(&self, cx: &Selection, address: Reg) -> (Operand, i64) {
        self.match_scratch(cx, address)
    }

    fn lo(&mut self, _: &mut Selection, value: Operand) -> Operand {
        part_of(value, 0, 1)
    }

    fn hi(&mut self, _: &mut Selection, value: Operand) -> Operand {
        part_of(value, 1, 1)
    }

    fn pair(&mut self, _: &mut Selection, value: Operand, first: i64) -> Operand {
        part_of(value, first as u8, 2)
    }

    fn exec(&mut self, _: &mut Selection) -> Operand {
        Operand::Phys(registers::exec(self.wave))
    }

    fn m0(&mut self, _: &mut Selection) -> Operand {
        Operand::Phys(registers::M0)
    }

    fn in_sgpr(&mut self, cx: &mut Selection, value: i64) -> Operand {
        self.moved(cx, Source::Constant(value), Bank::Scalar, 1).expect("a word has a class")
    }

    fn in_register(&mut self, cx: &mut Selection, value: Operand) -> Operand {
        match Source::of(cx, value) {
            Source::Constant(bits) => self.in_sgpr(cx, bits),
            _ => value,
        }
    }

    fn scratch_resource(&mut self, cx: &mut Selection) -> Operand {
        // LLVM sets the descriptor up only in a kernel that has a stack.
        if cx.body.slots.is_empty() && self.is_kernel {
            cx.body.slots.push(StackSlot { bytes: 4, align: Align::from_log2(2) });
        }
        if self.is_given_scratch_resource {
            return Operand::Phys(SCRATCH_RESOURCE);
        }
        // LLVM's verifier accepts the name only as the source of a copy.
        let unplaced = Source::Fixed(Operand::Phys(registers::UNPLACED_SCRATCH_RESOURCE));
        self.moved(cx, unplaced, Bank::Scalar, 4).expect("a descriptor has a class")
    }

    fn set_vcc(&mut self, cx: &mut Selection, mask: Operand) {
        let (opcode, from) = match (Source::of(cx, mask).defined(), self.wave) {
            (Source::Constant(value), WaveSize::Wave32) => {
                (opcode(Pseudo::S_MOV_B32), value.into())
            }
            (Source::Constant(value), WaveSize::Wave64) => {
                (opcode(Pseudo::S_MOV_B64), value.into())
            }
            _ => (op::COPY, mask),
        };
        cx.push(opcode, Flags::empty(), &[Operand::Phys(registers::vcc(self.wave))], &[from]);
    }

    fn set_m0(&mut self, cx: &mut Selection, value: Operand) {
        self.move_to_m0(cx, value).expect("a word has a class")
    }

    fn memory_format(&mut self, _: &mut Selection) -> i64 {
        // The format only has to be valid. HSA's addresses also need translating, by the ATC.
        const ANY_FORMAT: i64 = 0xf000;
        const ATC: i64 = 1 << 24;
        if self.is_for_pal { ANY_FORMAT } else { ANY_FORMAT | ATC }
    }

    fn scalar_offset(&mut self, _: &mut Selection, bytes: i64) -> i64 {
        bytes / self.generation.scalar_offset_unit
    }

    fn in_vgprs(&mut self, cx: &mut Selection, value: Operand) -> Operand {
        self.vector_operand(cx, value).expect("a rule gives only types that have a class")
    }

    fn as_agprs(&mut self, cx: &mut Selection, reg: Reg) -> Operand {
        let class = registers::agpr_class(self.words(cx.body.ty(reg)));
        cx.body.set_class(reg, class.expect("a rule gives only the sums that gfx908 has"));
        reg.into()
    }

    fn undefined_vgpr(&mut self, cx: &mut Selection) -> Operand {
        self.undefined_word(cx).expect("a word has a class")
    }

    fn undefined_mask(&mut self, cx: &mut Selection) -> Operand {
        let mask = self.temporary(cx, Bank::Mask, self.wave.mask_dwords());
        let mask = mask.expect("a mask has a class");
        cx.push(op::IMPLICIT_DEF, Flags::empty(), &[mask.into()], &[]);
        mask.into()
    }

    fn cache_bits(&mut self, _: &mut Selection, policy: i64) -> i64 {
        policy & (self.generation.cache_bits | if self.unified_vgprs() { SC1 } else { 0 })
    }

    fn returning(&mut self, _: &mut Selection, cache_bits: i64) -> i64 {
        cache_bits | GLC
    }

    fn scalar_cache_bits(&mut self, _: &mut Selection, policy: i64) -> i64 {
        policy & self.generation.scalar_cache_bits
    }

    fn swizzle(&mut self, _: &mut Selection, policy: i64) -> i64 {
        policy >> self.generation.swizzle_bit & 1
    }

    fn image_dim(&mut self, _: &mut Selection, member: i64) -> i64 {
        image_member(member).1 as i64
    }

    fn exported(&mut self, cx: &mut Selection, word: Reg) -> Operand {
        if self.is_implicit_def(cx, word) { self.undefined_vgpr(cx) } else { word.into() }
    }

    fn export_ready_event(&mut self, _: &mut Selection) -> i64 {
        self.generation.export_ready_event
    }

    fn lane_bits(&mut self, _: &mut Selection, mask: i64) -> i64 {
        if self.wave32() { (mask as i32).into() } else { mask }
    }

    fn exiting_wave_id(&mut self, _: &mut Selection) -> Operand {
        Operand::Phys(registers::EXITING_WAVE_ID)
    }

    fn op_sel(&mut self, _: &mut Selection, flag: i64) -> i64 {
        OP_SEL * (flag & 1)
    }

    fn dst_op_sel(&mut self, _: &mut Selection, flag: i64) -> i64 {
        DST_OP_SEL * (flag & 1)
    }

    fn scale_byte(&mut self, _: &mut Selection, byte: i64) -> i64 {
        OP_SEL * (byte & 3)
    }

    fn halved(&mut self, _: &mut Selection, byte: i64) -> i64 {
        byte >> 1
    }

    fn low8(&mut self, _: &mut Selection, value: i64) -> i64 {
        value & 0xff
    }

    fn low16(&mut self, _: &mut Selection, value: i64) -> i64 {
        value & 0xffff
    }

    fn signed16(&mut self, _: &mut Selection, value: i64) -> i64 {
        (value as i16).into()
    }

    fn negated(&mut self, _: &mut Selection, modifiers: i64) -> i64 {
        modifiers ^ NEG
    }

    fn both_negated(&mut self, _: &mut Selection, modifiers: i64) -> i64 {
        modifiers ^ (NEG | NEG_HI)
    }

    fn plus(&mut self, _: &mut Selection, a: i64, b: i64) -> i64 {
        a.wrapping_add(b)
    }

    fn minus(&mut self, _: &mut Selection, a: i64, b: i64) -> i64 {
        a.wrapping_sub(b)
    }

    fn low5(&mut self, _: &mut Selection, value: i64) -> i64 {
        value & 31
    }

    fn power_of_two(&mut self, _: &mut Selection, exponent: i64) -> i64 {
        1 << exponent
    }

    fn count_ones(&mut self, _: &mut Selection, mask: i64) -> i64 {
        mask.count_ones().into()
    }

    fn field(&mut self, _: &mut Selection, offset: i64, width: i64) -> i64 {
        (width & 31) << 16 | offset & 31
    }
}
