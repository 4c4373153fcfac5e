//! The generic opcodes that AMDGPU adds: its intrinsics, and operations that legalization needs.
//!
//! One that is named after an instruction means what the ISA manuals say of that instruction.

use crate::target::dialect::space;
use gisel::Type;
use gisel::ir::Shape::{self, *};

const I16: Shape = Is(Type::I16);
const I32: Shape = Is(Type::I32);
const I64: Shape = Is(Type::I64);
const F32: Shape = Is(Type::F32);
const V2F32: Shape = Is(Type::F32.times(2));
const V4I32: Shape = Is(Type::I32.times(4));
const V8I32: Shape = Is(Type::I32.times(8));
const PRIVATE_PTR: Shape = Is(Type::pointer(space::PRIVATE, 32));
const CONSTANT_PTR: Shape = Is(Type::pointer(space::CONSTANT, 64));

gisel::opcode_table! { gisel::ir::Opcode::FIRST_TARGET;
    G_AMDGPU_WORKITEM_ID_X: [I32] = [] DIVERGENT, "llvm.amdgcn.workitem.id.x";
    G_AMDGPU_WORKITEM_ID_Y: [I32] = [] DIVERGENT, "llvm.amdgcn.workitem.id.y";
    G_AMDGPU_WORKITEM_ID_Z: [I32] = [] DIVERGENT, "llvm.amdgcn.workitem.id.z";
    G_AMDGPU_WORKGROUP_ID_X: [I32] = [], "llvm.amdgcn.workgroup.id.x";
    G_AMDGPU_WORKGROUP_ID_Y: [I32] = [], "llvm.amdgcn.workgroup.id.y";
    G_AMDGPU_WORKGROUP_ID_Z: [I32] = [], "llvm.amdgcn.workgroup.id.z";
    G_AMDGPU_DISPATCH_PTR: [CONSTANT_PTR] = [], "llvm.amdgcn.dispatch.ptr";
    G_AMDGPU_QUEUE_PTR: [CONSTANT_PTR] = [], "llvm.amdgcn.queue.ptr";
    G_AMDGPU_DISPATCH_ID: [I64] = [], "llvm.amdgcn.dispatch.id";
    G_AMDGPU_KERNARG_SEGMENT_PTR: [CONSTANT_PTR] = [], "llvm.amdgcn.kernarg.segment.ptr";
    /// The hidden arguments, which follow the explicit ones.
    G_AMDGPU_IMPLICITARG_PTR: [CONSTANT_PTR] = [], "llvm.amdgcn.implicitarg.ptr";
    /// What the VGPR of that number holds on entry to a shader or a callable function.
    G_AMDGPU_ARGUMENT_WORD: [I32] = [Imm] DIVERGENT;
    /// Likewise for an SGPR.
    G_AMDGPU_ARGUMENT_SGPR: [I32] = [Imm];
    /// The address of the arguments that are passed on the stack.
    G_AMDGPU_STACK_ARGUMENTS: [PRIVATE_PTR] = [];
    G_AMDGPU_WAVEFRONTSIZE: [I32] = [], "llvm.amdgcn.wavefrontsize";
    /// The upper half of the flat addresses of that address space: local or private.
    G_AMDGPU_APERTURE: [I32] = [Imm];
    G_AMDGPU_IS_SHARED: [B] = [P], "llvm.amdgcn.is.shared";
    G_AMDGPU_IS_PRIVATE: [B] = [P], "llvm.amdgcn.is.private";

    G_AMDGPU_S_BARRIER: [] = [] EFFECTS CONVERGENT, "llvm.amdgcn.s.barrier";
    G_AMDGPU_WAVE_BARRIER: [] = [] EFFECTS CONVERGENT, "llvm.amdgcn.wave.barrier";
    G_AMDGPU_READFIRSTLANE: [X] = [X] CONVERGENT UNIFORM, "llvm.amdgcn.readfirstlane";
    G_AMDGPU_READLANE: [X] = [X, I32] CONVERGENT UNIFORM, "llvm.amdgcn.readlane";
    G_AMDGPU_BALLOT: [I] = [B] CONVERGENT UNIFORM, "llvm.amdgcn.ballot";
    G_AMDGPU_MBCNT_LO: [I32] = [I32, I32] DIVERGENT, "llvm.amdgcn.mbcnt.lo";
    G_AMDGPU_MBCNT_HI: [I32] = [I32, I32] DIVERGENT, "llvm.amdgcn.mbcnt.hi";
    G_AMDGPU_DS_BPERMUTE: [I32] = [I32, I32] CONVERGENT DIVERGENT, "llvm.amdgcn.ds.bpermute";
    G_AMDGPU_DS_PERMUTE: [I32] = [I32, I32] CONVERGENT DIVERGENT, "llvm.amdgcn.ds.permute";

    /// The whole product of the first two, plus the third.
    G_AMDGPU_MAD_U64_U32: [I64] = [I32, I32, I64] COMMUTATIVE;
    G_AMDGPU_MAD_I64_I32: [I64] = [I32, I32, I64] COMMUTATIVE;
    /// The product of the low 24 bits of each operand. The scalar unit has no such instruction.
    G_AMDGPU_MUL_U24: [I32] = [I32, I32] COMMUTATIVE, "llvm.amdgcn.mul.u24";
    G_AMDGPU_MUL_I24: [I32] = [I32, I32] COMMUTATIVE, "llvm.amdgcn.mul.i24";
    /// `G_MUL` of operands that are known to fit 24 bits, so that either unit can do it quickly.
    G_AMDGPU_MUL_FITS_U24: [I32] = [I32, I32] COMMUTATIVE;
    G_AMDGPU_MUL_FITS_I24: [I32] = [I32, I32] COMMUTATIVE;
    /// Leading and trailing zeros; all ones for zero.
    G_AMDGPU_FFBH_U32: [I32] = [I32];
    G_AMDGPU_FFBL_B32: [I32] = [I32];
    G_AMDGPU_UBFE: [I32] = [I32, I32, I32], "llvm.amdgcn.ubfe";
    G_AMDGPU_SBFE: [I32] = [I32, I32, I32], "llvm.amdgcn.sbfe";
    /// Each byte of the third picks one of the second's bytes (0 to 3), the first's (4 to 7), a sign
    /// (8 to 11), zero (12) or all ones.
    G_AMDGPU_PERM: [I32] = [I32, I32, I32], "llvm.amdgcn.perm";
    G_AMDGPU_SAD_U8: [I32] = [I32, I32, I32] COMMUTATIVE, "llvm.amdgcn.sad.u8";
    G_AMDGPU_LERP_U8: [I32] = [I32, I32, I32] COMMUTATIVE, "llvm.amdgcn.lerp";
    /// The last operand says whether the sum saturates.
    G_AMDGPU_UDOT4: [I32] = [I32, I32, I32, Imm] COMMUTATIVE, "llvm.amdgcn.udot4";
    G_AMDGPU_SDOT4: [I32] = [I32, I32, I32, Imm] COMMUTATIVE, "llvm.amdgcn.sdot4";

    G_AMDGPU_RCP: [F] = [F], "llvm.amdgcn.rcp";
    G_AMDGPU_RSQ: [F] = [F], "llvm.amdgcn.rsq";
    G_AMDGPU_SQRT: [F] = [F], "llvm.amdgcn.sqrt";
    G_AMDGPU_EXP2: [F] = [F], "llvm.amdgcn.exp2";
    G_AMDGPU_LOG2: [F] = [F], "llvm.amdgcn.log";
    /// The angle is in turns.
    G_AMDGPU_SIN: [F] = [F], "llvm.amdgcn.sin";
    G_AMDGPU_COS: [F] = [F], "llvm.amdgcn.cos";
    G_AMDGPU_FRACT: [F] = [F], "llvm.amdgcn.fract";
    G_AMDGPU_FREXP_MANT: [F] = [F], "llvm.amdgcn.frexp.mant";
    G_AMDGPU_FREXP_EXP: [I] = [F], "llvm.amdgcn.frexp.exp";
    G_AMDGPU_CLASS: [B] = [F, I32], "llvm.amdgcn.class";
    G_AMDGPU_FMED3: [F] = [F, F, F], "llvm.amdgcn.fmed3";
    /// A product in which zero times anything is zero.
    G_AMDGPU_FMUL_LEGACY: [F32] = [F32, F32] COMMUTATIVE, "llvm.amdgcn.fmul.legacy";
    /// Numerator, denominator, and whether to scale the numerator.
    G_AMDGPU_DIV_SCALE: [F, B] = [F, F, Imm], "llvm.amdgcn.div.scale";
    G_AMDGPU_DIV_FMAS: [F] = [F, F, F, B], "llvm.amdgcn.div.fmas";
    /// Quotient, denominator and numerator.
    G_AMDGPU_DIV_FIXUP: [F] = [F, F, F], "llvm.amdgcn.div.fixup";
    /// `G_FPTOUI` and `G_FPTOSI` that saturate, and give zero for NaN.
    G_AMDGPU_CVT_U32: [I32] = [F];
    G_AMDGPU_CVT_I32: [I32] = [F];

    G_AMDGPU_READCYCLECOUNTER: [I64] = [] EFFECTS UNIFORM, "llvm.readcyclecounter";
    G_AMDGPU_S_MEMTIME: [I64] = [] EFFECTS UNIFORM, "llvm.amdgcn.s.memtime";
    G_AMDGPU_S_MEMREALTIME: [I64] = [] EFFECTS UNIFORM, "llvm.amdgcn.s.memrealtime";
    G_AMDGPU_S_GETREG: [I32] = [Imm] EFFECTS UNIFORM, "llvm.amdgcn.s.getreg";
    G_AMDGPU_S_GET_WAVEID: [I32] = [] EFFECTS UNIFORM, "llvm.amdgcn.s.get.waveid.in.workgroup";
    G_AMDGPU_S_SETREG: [] = [Imm, I32] EFFECTS, "llvm.amdgcn.s.setreg";
    G_AMDGPU_S_SETPRIO: [] = [Imm] EFFECTS, "llvm.amdgcn.s.setprio";
    G_AMDGPU_S_SLEEP: [] = [Imm] EFFECTS, "llvm.amdgcn.s.sleep";
    G_AMDGPU_S_BARRIER_SIGNAL: [] = [Imm] EFFECTS CONVERGENT, "llvm.amdgcn.s.barrier.signal";
    G_AMDGPU_S_BARRIER_WAIT: [] = [Imm] EFFECTS CONVERGENT, "llvm.amdgcn.s.barrier.wait";
    G_AMDGPU_WAVE_ID: [I32] = [], "llvm.amdgcn.wave.id";
    /// Advice for LLVM's scheduler.
    G_AMDGPU_SCHED_BARRIER: [] = [Imm] EFFECTS, "llvm.amdgcn.sched.barrier";
    G_AMDGPU_SCHED_GROUP_BARRIER: [] = [Imm, Imm, Imm] EFFECTS, "llvm.amdgcn.sched.group.barrier";
    G_AMDGPU_IGLP_OPT: [] = [Imm] EFFECTS, "llvm.amdgcn.iglp.opt";
    G_AMDGPU_DS_SWIZZLE: [I32] = [I32, Imm] CONVERGENT DIVERGENT, "llvm.amdgcn.ds.swizzle";
    /// Pairs of halves are words in legal code. The last operand says whether to clamp.
    G_AMDGPU_FDOT2: [F32] = [X, X, F32, Imm], "llvm.amdgcn.fdot2";
    G_AMDGPU_CVT_PKRTZ: [X] = [F32, F32], "llvm.amdgcn.cvt.pkrtz";
    G_AMDGPU_S_DCACHE_INV: [] = [] EFFECTS, "llvm.amdgcn.s.dcache.inv";
    G_AMDGPU_S_DCACHE_INV_VOL: [] = [] EFFECTS, "llvm.amdgcn.s.dcache.inv.vol";
    G_AMDGPU_S_DCACHE_WB: [] = [] EFFECTS, "llvm.amdgcn.s.dcache.wb";
    G_AMDGPU_S_DCACHE_WB_VOL: [] = [] EFFECTS, "llvm.amdgcn.s.dcache.wb.vol";

    /// The old value, the new one, the pattern, masks of rows and banks, and whether to read zeros.
    G_AMDGPU_UPDATE_DPP: [X] = [X, X, Imm, Imm, Imm, Imm] CONVERGENT DIVERGENT, "llvm.amdgcn.update.dpp";
    /// The old value, the new one, two words of lane numbers, and what inactive lanes give.
    G_AMDGPU_PERMLANE16: [X] = [X, X, I32, I32, Imm, Imm] CONVERGENT DIVERGENT, "llvm.amdgcn.permlane16";
    G_AMDGPU_PERMLANEX16: [X] = [X, X, I32, I32, Imm, Imm] CONVERGENT DIVERGENT, "llvm.amdgcn.permlanex16";

    G_AMDGPU_MAKE_BUFFER_RSRC: [P] = [Q, I16, I, I32], "llvm.amdgcn.make.buffer.rsrc";
    G_AMDGPU_CALL_S_BUFFER_LOAD: [X] = [V4I32, I32, Imm], "llvm.amdgcn.s.buffer.load";
    /// These have a member's number in its family, then the arguments of the call.
    G_AMDGPU_CALL_BUFFER_LOAD: [X] = [Imm, Rest] LOADS EFFECTS;
    G_AMDGPU_CALL_BUFFER_STORE: [] = [Imm, Rest] STORES;
    G_AMDGPU_CALL_BUFFER_ATOMIC: [X] = [Imm, Rest] STORES EFFECTS;
    G_AMDGPU_CALL_IMAGE_LOAD: [X] = [Imm, Rest] LOADS EFFECTS CONVERGENT;
    G_AMDGPU_CALL_IMAGE_STORE: [] = [Imm, Rest] STORES;
    G_AMDGPU_CALL_MFMA: [X] = [Imm, Rest] CONVERGENT DIVERGENT;
    /// Both 8-bit floats in the half that the second operand names.
    G_AMDGPU_CVT_PK_F32_FP8: [V2F32] = [I32, Imm], "llvm.amdgcn.cvt.pk.f32.fp8";
    G_AMDGPU_CVT_PK_F32_BF8: [V2F32] = [I32, Imm], "llvm.amdgcn.cvt.pk.f32.bf8";
    /// The 8-bit float in the byte that the second operand names.
    G_AMDGPU_CVT_F32_FP8: [F32] = [I32, Imm], "llvm.amdgcn.cvt.f32.fp8";
    G_AMDGPU_CVT_F32_BF8: [F32] = [I32, Imm], "llvm.amdgcn.cvt.f32.bf8";
    /// Two floats, the word of which they replace a half, and whether that is the high one.
    G_AMDGPU_CVT_PK_FP8_F32: [I32] = [F32, F32, I32, Imm], "llvm.amdgcn.cvt.pk.fp8.f32";
    G_AMDGPU_CVT_PK_BF8_F32: [I32] = [F32, F32, I32, Imm], "llvm.amdgcn.cvt.pk.bf8.f32";
    G_AMDGPU_CALL_WMMA: [X] = [Imm, Rest] CONVERGENT DIVERGENT;

    /// A descriptor, a scalar offset, an index, a vector offset, an immediate one, the member's
    /// number, the cache policy, and any data. A descriptor can add the lane's number to the index.
    G_AMDGPU_BUFFER_LOAD: [X] = [V4I32, I32, I32, I32, Imm, Imm, Imm, Mem] LOADS DIVERGENT;
    G_AMDGPU_BUFFER_STORE: [] = [V4I32, I32, I32, I32, Imm, Imm, Imm, X, Mem] STORES;
    G_AMDGPU_BUFFER_ATOMIC: [X] = [V4I32, I32, I32, I32, Imm, Imm, Imm, Y, Mem] STORES DIVERGENT;
    /// A descriptor, an offset and the cache policy.
    G_AMDGPU_S_BUFFER_LOAD: [X] = [V4I32, I32, Imm, Mem] LOADS;
    /// Descriptors, the member's number, the mask, whether coordinates count texels, the cache
    /// policy, any data, the words of the address and the access. Each component is a result.
    G_AMDGPU_IMAGE_LOAD: [I32, Rest] = [V8I32, Imm, Imm, Imm, Imm, I32, Rest] LOADS DIVERGENT;
    G_AMDGPU_IMAGE_SAMPLE: [I32, Rest] = [V8I32, V4I32, Imm, Imm, Imm, Imm, I32, Rest] LOADS CONVERGENT DIVERGENT;
    G_AMDGPU_IMAGE_STORE: [] = [V8I32, Imm, Imm, Imm, Imm, X, I32, Rest] STORES;
    /// Two factors and a sum, the member's number, the three's modifiers, and whether to saturate.
    G_AMDGPU_WMMA: [X] = [Y, Y, X, Imm, Imm, Imm, Imm, Imm] CONVERGENT DIVERGENT;
    /// Two factors and a sum, the member's number, and the fields `cbsz`, `abid` and `blgp`.
    G_AMDGPU_MFMA: [X] = [Y, Y, X, Imm, Imm, Imm, Imm] CONVERGENT DIVERGENT;
}
