//! What tells processors apart.

use bitflags::bitflags;

bitflags! {
    /// What a processor has. Whether it has one instruction is for `Pseudo::on` to say.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Features: u128 {
        // Waves, registers and the ABI.

        /// Waves may have 32 lanes, and a work-group may spread over two compute units.
        const WAVE32 = 1 << 0;
        /// The hardware sets up the scratch base of each wave.
        const ARCHITECTED_FLAT_SCRATCH = 1 << 1;
        /// The work-group ids arrive in `ttmp9` (x) and `ttmp7` (y below z).
        const ARCHITECTED_SGPRS = 1 << 2;
        /// The three work-item ids arrive in v0, ten bits each.
        const PACKED_WORKITEM_IDS = 1 << 3;
        /// Kernel arguments can arrive in SGPRs.
        const KERNARG_PRELOAD = 1 << 4;
        /// `src_shared_base` and its kin; without them the apertures are read from memory.
        const APERTURE_REGISTERS = 1 << 5;
        /// Memory instructions may be replayed after a page fault.
        const XNACK = 1 << 6;
        /// Error correction may be on, and a 16-bit load then clears the register's other half.
        const SRAMECC = 1 << 7;
        /// A tuple of vector registers begins at an even one.
        const ALIGNED_VGPRS = 1 << 8;
        /// Accumulation registers and the MFMA instructions.
        const AGPRS = 1 << 9;
        /// VGPRs and AGPRs share one file of 512 registers.
        const UNIFIED_VGPRS = 1 << 10;
        /// The MODE register has the IEEE and DX10_CLAMP bits.
        const IEEE_MODE = 1 << 11;
        /// The trap handler finds the queue by itself; otherwise it wants its address in `s[0:1]`.
        const DOORBELL_ID = 1 << 112;
        /// FLAT_SCRATCH holds an address; otherwise it holds a size and an offset.
        const FLAT_SCRATCH_IS_POINTER = 1 << 113;
        /// The immediate offset of a scalar load counts bytes, not words.
        const SMEM_BYTE_OFFSET = 1 << 114;

        // Arithmetic.

        /// Operations on 16-bit integers and halves, besides conversions.
        const INSTS_16BIT = 1 << 16;
        /// Operations on pairs of 16-bit values.
        const PACKED_16BIT = 1 << 17;
        const PACKED_F32 = 1 << 18;
        /// A 32-bit vector addition that writes no carry.
        const ADD_NO_CARRY = 1 << 19;
        /// The clamp bit saturates integer operations.
        const INT_CLAMP = 1 << 20;
        /// 1 / 2π is an inline constant.
        const INV_TWO_PI = 1 << 21;
        /// VOP3 takes a literal, and the constant bus carries two values.
        const VOP3_LITERAL = 1 << 22;
        const SDWA = 1 << 23;
        /// SDWA has scalar sources, output modifiers and a choice of the compare's result.
        const SDWA_SCALAR = 1 << 24;
        const DPP = 1 << 25;
        const DPP8 = 1 << 26;
        const VOPD = 1 << 27;
        /// `v_fma_f32` runs at the full rate.
        const FAST_FMA_F32 = 1 << 28;
        /// `v_mad_f32` and `v_mac_f32`, which flush denormals.
        const MAD_F32 = 1 << 29;
        /// `v_fmac_f32` and `v_xnor_b32`.
        const FMAC_F32 = 1 << 30;
        /// `v_mad_mix_*`, whose numbers other processors give to `v_fma_mix_*`.
        const MAD_MIX = 1 << 31;
        const FMA_MIX = 1 << 32;
        /// Dot products of four bytes, signed and unsigned; also of eight nibbles and two halves.
        const DOT4 = 1 << 33;
        /// `v_dot*c_*` and their kin, which accumulate in place.
        const DOT_ACCUMULATE = 1 << 34;
        /// The scalar unit has f32 and f16 arithmetic.
        const SCALAR_FLOAT = 1 << 35;
        /// `v_sin` and `v_cos` need their argument reduced to one turn.
        const TRIG_REDUCED_RANGE = 1 << 36;
        /// Registers are indexed by `v_movrel*`, not by a mode.
        const MOVREL = 1 << 37;
        const WMMA = 1 << 38;
        /// MFMA on `f32` factors at reduced precision.
        const XF32 = 1 << 44;
        /// The deeper MFMA instructions of gfx950.
        const CDNA4_MATRIX = 1 << 45;
        /// CDNA's products and conversions of 8-bit floats.
        const FP8 = 1 << 119;
        /// 8-bit floats have a bias one higher than OCP's, no infinity, and NaN in place of -0.
        const FNUZ_FP8 = 1 << 46;
        /// What else gfx950 adds: scaled conversions, lane swaps, `v_bitop3` and more.
        const GFX950_INSTS = 1 << 47;
        /// What gfx1030 dropped: scalar stores and atomics, `ds_*_src2` and `s_get_waveid_in_workgroup`.
        const RDNA1_INSTS = 1 << 117;
        /// What gfx1030 added: `v_fma_legacy_f32`, `csub` atomics and global `addtid` accesses.
        const RDNA2_INSTS = 1 << 118;

        // Memory.

        const FLAT = 1 << 48;
        /// GLOBAL and SCRATCH instructions, and offsets in FLAT ones.
        const FLAT_SEGMENTS = 1 << 49;
        /// A scratch access may have no address register.
        const SCRATCH_ST = 1 << 50;
        /// A scratch access may have both address registers, or neither.
        const SCRATCH_SVS_AND_ST = 1 << 51;
        /// A buffer access may have a 64-bit address in VGPRs.
        const ADDR64 = 1 << 52;
        /// A buffer's scalar offset is a register, never a constant.
        const RESTRICTED_SOFFSET = 1 << 53;
        /// DS instructions check their address against M0.
        const LDS_NEEDS_M0 = 1 << 54;
        const GDS = 1 << 55;
        const IMAGES = 1 << 56;
        /// Global and buffer accesses need no alignment, if the runtime allows it, as HSA does.
        const UNALIGNED_BUFFER = 1 << 57;
        const UNALIGNED_LDS = 1 << 58;
        const UNALIGNED_SCRATCH = 1 << 59;
        /// A global atomic f32 addition; on gfx908 it cannot return the old value.
        const ATOMIC_FADD = 1 << 60;
        /// Stores have a counter of their own.
        const STORE_COUNTER = 1 << 61;
        /// Each counter has its own `s_wait_*`, and a barrier is a signal and a wait.
        const SPLIT_WAITS = 1 << 62;
        /// A barrier needs no wait for memory before it.
        const BACK_OFF_BARRIER = 1 << 63;
        /// `s_getreg_b32` can read a cycle counter.
        const SHADER_CYCLES = 1 << 64;

        /// Formats and images can convert to 16-bit components, two to a register; or one.
        const PACKED_D16 = 1 << 65;
        const UNPACKED_D16 = 1 << 66;
        /// An image's coordinates can have 16 bits.
        const A16 = 1 << 67;
        /// Its gradients can have 16 bits, whatever the coordinates have.
        const G16 = 1 << 68;
        /// LDS has half the usual banks, which interpolation must allow for.
        const LDS_16_BANKS = 1 << 69;
        /// The image instructions that intersect rays, and `image_msaa_load`.
        const RAYS = 1 << 70;

        // Encodings and issue.

        /// In a short encoding, the top bit of a 16-bit operand's VGPR number selects a half.
        const TRUE16 = 1 << 76;
        /// In a VOPD pair of two moves, Y reads through the port of source 2.
        const VOPD_MOV_SRC2 = 1 << 77;
        /// A message frees a wave's VGPRs before it ends.
        const DEALLOC_VGPRS = 1 << 75;
        /// Vector loads are counted in order, but may write their results in any.
        const UNORDERED_LOAD_WRITES = 1 << 78;

        // Errata, in bits 80 to 111 and from 120. Each has a row in `docs/contributor/errata.md`.

        /// A wave32 kernel must have at least 16 SGPRs initialised.
        const USER_SGPR_INIT16_BUG = 1 << 80;
        /// Every kernel must declare 96 SGPRs.
        const SGPR_INIT_BUG = 1 << 81;
        /// The result of `v_mad_u64_u32` must not overlap its sources.
        const MAD_INTRA_FORWARDING_BUG = 1 << 82;
        /// A scratch access with an SGPR address faults on a negative offset.
        const NEGATIVE_SCRATCH_OFFSET_BUG = 1 << 83;
        /// A DS offset is not added rightly to a negative address.
        const NEGATIVE_LDS_BASE_BUG = 1 << 84;
        /// `s_trap 2` does nothing in privileged mode.
        const TRAP_NOP_BUG = 1 << 85;
        /// The vector unit may read a transcendental result too early.
        const TRANS_USE_HAZARD = 1 << 86;
        /// The accumulator of an MFMA cannot be a constant.
        const MFMA_CONSTANT_BUG = 1 << 87;
        /// Many dependencies between the units have no interlock, and need wait states.
        const DATA_DEP_HAZARDS = 1 << 88;
        /// The result of a dot product needs wait states.
        const DOT_HAZARD = 1 << 89;
        /// Transcendental, partial and scalar results of the vector ALU need wait states.
        const VALU_FORWARDING_HAZARDS = 1 << 90;
        /// `s_setreg` needs a wait state after another, and `s_denorm_mode` after a float atomic.
        const MODE_HAZARDS = 1 << 91;
        /// `v_permlane` must not be the next vector instruction after `v_cmpx`.
        const VCMPX_PERMLANE_HAZARD = 1 << 92;
        /// In wave64, results are forwarded wrongly across a change of EXEC.
        const PARTIAL_FORWARDING_HAZARD = 1 << 93;
        /// In wave64, a write to a lane mask that the vector ALU has read needs a wait.
        const MASK_WRITE_HAZARD = 1 << 94;
        /// A write to a pair of SGPRs that the vector ALU has read needs a wait.
        const SGPR_READ_HAZARD = 1 << 95;
        /// A VOPD pair may read a stale value if one port reads two VGPRs of one parity.
        const VOPD_INTERLOCK_HAZARD = 1 << 96;
        /// The Y half of a VOPD pair cannot read the register that X writes.
        const VOPD_OVERWRITE_HAZARD = 1 << 97;
        /// The amount of a 64-bit shift must not be in the wave's last VGPR.
        const SHIFT64_HIGH_REG_BUG = 1 << 98;
        /// Packed `f32` arithmetic fails with some values of `op_sel`.
        const PK_F32_OP_SEL_BUG = 1 << 99;
        /// A dot product cannot use `op_sel`.
        const DOT_OP_SEL_HAZARD = 1 << 100;
        /// `v_cvt_f32_fp8` and `v_cvt_f32_bf8` are reliable only with SDWA.
        const CVT_FP8_VOP1_BUG = 1 << 101;
        /// A store at system scope must wait for all earlier accesses.
        const SYSTEM_STORE_HAZARD = 1 << 102;
        /// VCCZ follows only those writes that cover all of VCC.
        const PARTIAL_VCC_BUG = 1 << 103;
        /// `s_getpc_b64` extends its 48 bits with zeros, and not with their sign.
        const GETPC_ZERO_EXTENSION_BUG = 1 << 104;
        /// The message that frees a wave's VGPRs needs an `s_nop` before it.
        const DEALLOC_VGPRS_HAZARD = 1 << 105;
        /// A swap of rows needs wait states after the vector ALU writes its VGPRs or EXEC.
        const SWAP_HAZARDS = 1 << 111;
        /// A scalar load needs wait states after its SGPRs are written.
        const SMEM_SGPR_HAZARD = 1 << 109;
        /// A store reads its data late, and `expcnt` counts those that have not.
        const LATE_STORE_DATA_HAZARD = 1 << 110;
        /// A scalar load may corrupt VCCZ when it finishes.
        const SMEM_VCCZ_BUG = 1 << 120;
        /// One unit may overwrite a scalar register that another has yet to read.
        const WAR_HAZARDS = 1 << 121;
        /// An image instruction with separate addresses needs wait states around it.
        const NSA_HAZARDS = 1 << 122;
        /// A branch must not have the offset 0x3f.
        const BRANCH_OFFSET_BUG = 1 << 123;
        /// `s_inst_prefetch` hangs the wave.
        const INST_PREFETCH_BUG = 1 << 124;
        /// A flat access that reaches global memory ignores its offset.
        const FLAT_OFFSET_BUG = 1 << 125;
        /// In WGP mode, a local or flat access of several words must be aligned to its size.
        const LDS_MISALIGNED_BUG = 1 << 126;
        /// A scratch access with a VGPR address fails on a negative offset that is no multiple of 4.
        const UNALIGNED_SCRATCH_OFFSET_BUG = 1 << 127;
    }
}

impl Features {
    /// The flags that stand for faults of the hardware.
    pub const ERRATA: Features =
        Features::from_bits_truncate(((1 << 112) - (1 << 80)) | u128::MAX << 120);
}
