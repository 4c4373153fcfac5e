//! The table of generic opcodes.

/// Declares a list of opcodes, and a test for them that compiles to a compare or two.
macro_rules! opcode_group {
    ($(#[$doc:meta])* $list:ident, $test:ident: $($opcode:ident)*) => {
        $(#[$doc])*
        pub const $list: &[crate::ir::Opcode] = &[$($opcode),*];

        #[doc = concat!("Whether it is one of [`", stringify!($list), "`].")]
        #[inline]
        pub const fn $test(opcode: crate::ir::Opcode) -> bool {
            matches!(opcode, $($opcode)|*)
        }
    };
}

/// The generic opcodes. They mean what LLVM's of the same name mean, except where a row says more.
///
/// Each shows its results and its operands. Within one, a letter is one type: `I` and `J` integers,
/// `F` and `G` floats, `P` and `Q` pointers, `X` and `Y` any, `V` a vector and `E` its element, and
/// `B` an `i1`. Arithmetic, compares and conversions also take vectors of these. `Rest` is any
/// number of further operands.
pub mod op {
    use crate::ir::Shape::*;

    crate::opcode_table! { 0;
        // These four may also stand in selected code.
        COPY: [X] = [X];
        /// Pairs of a value and a predecessor, one pair for each distinct predecessor.
        PHI: [X] = [Rest];
        /// Pairs of a value and the part of the result that it fills. Only in selected code.
        REG_SEQUENCE: [X] = [Rest];
        /// Only in selected code.
        IMPLICIT_DEF: [X] = [];

        /// Undefined bits; LLVM's `undef` and `poison` both become this.
        G_IMPLICIT_DEF: [X] = [];
        G_FREEZE: [X] = [X] ELEMENTWISE;
        /// An integer or pointer scalar: its bits, zero-extended, in 64-bit words from the low end.
        G_CONSTANT: [X] = [Imm, Rest];
        /// A float scalar: its bits, zero-extended.
        G_FCONSTANT: [F] = [Imm];
        /// The function's parameter of that number. Only in the entry block.
        G_ARGUMENT: [X] = [Imm];
        G_FRAME_INDEX: [P] = [Slot];
        G_GLOBAL_VALUE: [P] = [Global];
        G_FUNCTION_ADDRESS: [P] = [Function];

        G_ADD: [I] = [I, I] ELEMENTWISE COMMUTATIVE;
        G_SUB: [I] = [I, I] ELEMENTWISE;
        G_MUL: [I] = [I, I] ELEMENTWISE COMMUTATIVE;
        G_UMULH: [I] = [I, I] ELEMENTWISE COMMUTATIVE;
        G_SMULH: [I] = [I, I] ELEMENTWISE COMMUTATIVE;
        G_UDIV: [I] = [I, I] ELEMENTWISE TRAPS;
        G_SDIV: [I] = [I, I] ELEMENTWISE TRAPS;
        G_UREM: [I] = [I, I] ELEMENTWISE TRAPS;
        G_SREM: [I] = [I, I] ELEMENTWISE TRAPS;
        G_AND: [I] = [I, I] ELEMENTWISE COMMUTATIVE;
        G_OR: [I] = [I, I] ELEMENTWISE COMMUTATIVE;
        G_XOR: [I] = [I, I] ELEMENTWISE COMMUTATIVE;
        /// In all three shifts, an amount of the width or more gives poison.
        G_SHL: [I] = [I, J] ELEMENTWISE;
        G_LSHR: [I] = [I, J] ELEMENTWISE;
        G_ASHR: [I] = [I, J] ELEMENTWISE;
        G_FSHL: [I] = [I, I, I] ELEMENTWISE, "llvm.fshl";
        G_FSHR: [I] = [I, I, I] ELEMENTWISE, "llvm.fshr";
        G_SMIN: [I] = [I, I] ELEMENTWISE COMMUTATIVE, "llvm.smin";
        G_SMAX: [I] = [I, I] ELEMENTWISE COMMUTATIVE, "llvm.smax";
        G_UMIN: [I] = [I, I] ELEMENTWISE COMMUTATIVE, "llvm.umin";
        G_UMAX: [I] = [I, I] ELEMENTWISE COMMUTATIVE, "llvm.umax";
        /// The least number gives itself.
        G_ABS: [I] = [I] ELEMENTWISE, "llvm.abs";
        G_SCMP: [I] = [J, J] ELEMENTWISE, "llvm.scmp";
        G_UCMP: [I] = [J, J] ELEMENTWISE, "llvm.ucmp";
        G_UADDSAT: [I] = [I, I] ELEMENTWISE COMMUTATIVE, "llvm.uadd.sat";
        G_SADDSAT: [I] = [I, I] ELEMENTWISE COMMUTATIVE, "llvm.sadd.sat";
        G_USUBSAT: [I] = [I, I] ELEMENTWISE, "llvm.usub.sat";
        G_SSUBSAT: [I] = [I, I] ELEMENTWISE, "llvm.ssub.sat";
        G_USHLSAT: [I] = [I, I] ELEMENTWISE, "llvm.ushl.sat";
        G_SSHLSAT: [I] = [I, I] ELEMENTWISE, "llvm.sshl.sat";
        G_UADDO: [I, B] = [I, I] ELEMENTWISE COMMUTATIVE, "llvm.uadd.with.overflow";
        G_SADDO: [I, B] = [I, I] ELEMENTWISE COMMUTATIVE, "llvm.sadd.with.overflow";
        G_USUBO: [I, B] = [I, I] ELEMENTWISE, "llvm.usub.with.overflow";
        G_SSUBO: [I, B] = [I, I] ELEMENTWISE, "llvm.ssub.with.overflow";
        G_UMULO: [I, B] = [I, I] ELEMENTWISE COMMUTATIVE, "llvm.umul.with.overflow";
        G_SMULO: [I, B] = [I, I] ELEMENTWISE COMMUTATIVE, "llvm.smul.with.overflow";
        G_UADDE: [I, B] = [I, I, B] ELEMENTWISE COMMUTATIVE;
        G_USUBE: [I, B] = [I, I, B] ELEMENTWISE;
        G_CTPOP: [I] = [I] ELEMENTWISE, "llvm.ctpop";
        G_CTLZ: [I] = [I] ELEMENTWISE, "llvm.ctlz";
        G_CTTZ: [I] = [I] ELEMENTWISE, "llvm.cttz";
        G_CTLZ_ZERO_UNDEF: [I] = [I] ELEMENTWISE;
        G_CTTZ_ZERO_UNDEF: [I] = [I] ELEMENTWISE;
        G_BSWAP: [I] = [I] ELEMENTWISE, "llvm.bswap";
        G_BITREVERSE: [I] = [I] ELEMENTWISE, "llvm.bitreverse";
        /// Sign-extends from that many low bits.
        G_SEXT_INREG: [I] = [I, Imm] ELEMENTWISE;

        /// Compares integers or pointers.
        G_ICMP: [B] = [IntCondition, X, X] ELEMENTWISE;
        G_FCMP: [B] = [FloatCondition, F, F] ELEMENTWISE;
        /// The condition may also be one `i1` for a whole vector.
        G_SELECT: [X] = [B, X, X] ELEMENTWISE;

        G_TRUNC: [I] = [J] ELEMENTWISE;
        G_ZEXT: [I] = [J] ELEMENTWISE;
        G_SEXT: [I] = [J] ELEMENTWISE;
        /// Extends with undefined bits.
        G_ANYEXT: [I] = [J] ELEMENTWISE;
        /// Between types of one size that are not pointers. Element 0 is the low end.
        G_BITCAST: [X] = [Y];
        /// Both pointer conversions truncate or zero-extend as needed.
        G_PTRTOINT: [I] = [P] ELEMENTWISE;
        G_INTTOPTR: [P] = [I] ELEMENTWISE;
        G_ADDRSPACE_CAST: [P] = [Q] ELEMENTWISE;
        /// The offset is in bytes, and as wide as the pointer.
        G_PTR_ADD: [P] = [P, I] ELEMENTWISE;
        G_PTRMASK: [P] = [P, I] ELEMENTWISE, "llvm.ptrmask";
        G_FPEXT: [F] = [G] ELEMENTWISE;
        G_FPTRUNC: [F] = [G] ELEMENTWISE;
        G_FPTOSI: [I] = [F] ELEMENTWISE;
        G_FPTOUI: [I] = [F] ELEMENTWISE;
        G_FPTOSI_SAT: [I] = [F] ELEMENTWISE, "llvm.fptosi.sat";
        G_FPTOUI_SAT: [I] = [F] ELEMENTWISE, "llvm.fptoui.sat";
        G_SITOFP: [F] = [I] ELEMENTWISE;
        G_UITOFP: [F] = [I] ELEMENTWISE;

        G_FADD: [F] = [F, F] ELEMENTWISE COMMUTATIVE;
        G_FSUB: [F] = [F, F] ELEMENTWISE;
        G_FMUL: [F] = [F, F] ELEMENTWISE COMMUTATIVE;
        G_FDIV: [F] = [F, F] ELEMENTWISE;
        G_FREM: [F] = [F, F] ELEMENTWISE;
        G_FMA: [F] = [F, F, F] ELEMENTWISE COMMUTATIVE, "llvm.fma";
        /// Fused or not, as the target likes.
        G_FMULADD: [F] = [F, F, F] ELEMENTWISE COMMUTATIVE, "llvm.fmuladd";
        G_FNEG: [F] = [F] ELEMENTWISE;
        G_FABS: [F] = [F] ELEMENTWISE, "llvm.fabs";
        G_FCOPYSIGN: [F] = [F, F] ELEMENTWISE, "llvm.copysign";
        G_FCANONICALIZE: [F] = [F] ELEMENTWISE, "llvm.canonicalize";
        G_FMINNUM: [F] = [F, F] ELEMENTWISE COMMUTATIVE, "llvm.minnum";
        G_FMAXNUM: [F] = [F, F] ELEMENTWISE COMMUTATIVE, "llvm.maxnum";
        /// A signalling NaN gives a quiet one; a quiet NaN gives the other operand; -0 is below +0.
        G_FMINNUM_IEEE: [F] = [F, F] ELEMENTWISE COMMUTATIVE;
        G_FMAXNUM_IEEE: [F] = [F, F] ELEMENTWISE COMMUTATIVE;
        G_FMINIMUM: [F] = [F, F] ELEMENTWISE COMMUTATIVE, "llvm.minimum";
        G_FMAXIMUM: [F] = [F, F] ELEMENTWISE COMMUTATIVE, "llvm.maximum";
        G_FMINIMUMNUM: [F] = [F, F] ELEMENTWISE COMMUTATIVE, "llvm.minimumnum";
        G_FMAXIMUMNUM: [F] = [F, F] ELEMENTWISE COMMUTATIVE, "llvm.maximumnum";
        G_FFLOOR: [F] = [F] ELEMENTWISE, "llvm.floor";
        G_FCEIL: [F] = [F] ELEMENTWISE, "llvm.ceil";
        G_INTRINSIC_TRUNC: [F] = [F] ELEMENTWISE, "llvm.trunc";
        G_INTRINSIC_ROUND: [F] = [F] ELEMENTWISE, "llvm.round";
        /// `llvm.rint` and `llvm.nearbyint` are this too.
        G_INTRINSIC_ROUNDEVEN: [F] = [F] ELEMENTWISE, "llvm.roundeven";
        G_FLDEXP: [F] = [F, I] ELEMENTWISE, "llvm.ldexp";
        G_FFREXP: [F, I] = [F] ELEMENTWISE, "llvm.frexp";
        G_IS_FPCLASS: [B] = [F, Imm] ELEMENTWISE, "llvm.is.fpclass";
        G_FSQRT: [F] = [F] ELEMENTWISE, "llvm.sqrt";
        G_FEXP: [F] = [F] ELEMENTWISE, "llvm.exp";
        G_FEXP2: [F] = [F] ELEMENTWISE, "llvm.exp2";
        G_FEXP10: [F] = [F] ELEMENTWISE, "llvm.exp10";
        G_FLOG: [F] = [F] ELEMENTWISE, "llvm.log";
        G_FLOG2: [F] = [F] ELEMENTWISE, "llvm.log2";
        G_FLOG10: [F] = [F] ELEMENTWISE, "llvm.log10";
        G_FSIN: [F] = [F] ELEMENTWISE, "llvm.sin";
        G_FCOS: [F] = [F] ELEMENTWISE, "llvm.cos";
        G_FPOW: [F] = [F, F] ELEMENTWISE, "llvm.pow";
        /// The exponent is one scalar, even for a vector.
        G_FPOWI: [X] = [X, I], "llvm.powi";

        /// One scalar for each element.
        G_BUILD_VECTOR: [V] = [Rest];
        /// An index past the end gives poison, here and in the next.
        G_EXTRACT_VECTOR_ELT: [E] = [V, I];
        G_INSERT_VECTOR_ELT: [V] = [V, E, I];
        /// Two vectors, then one immediate for each element of the result; -1 is undefined.
        G_SHUFFLE_VECTOR: [X] = [V, V, Rest];
        /// Joins operands of one type, low end first, into any type of their total size.
        G_MERGE_VALUES: [X] = [Rest];
        /// The inverse of `G_MERGE_VALUES`.
        G_UNMERGE_VALUES: [Rest] = [X];
        G_VECREDUCE_ADD: [E] = [V], "llvm.vector.reduce.add";
        G_VECREDUCE_MUL: [E] = [V], "llvm.vector.reduce.mul";
        G_VECREDUCE_AND: [E] = [V], "llvm.vector.reduce.and";
        G_VECREDUCE_OR: [E] = [V], "llvm.vector.reduce.or";
        G_VECREDUCE_XOR: [E] = [V], "llvm.vector.reduce.xor";
        G_VECREDUCE_SMIN: [E] = [V], "llvm.vector.reduce.smin";
        G_VECREDUCE_SMAX: [E] = [V], "llvm.vector.reduce.smax";
        G_VECREDUCE_UMIN: [E] = [V], "llvm.vector.reduce.umin";
        G_VECREDUCE_UMAX: [E] = [V], "llvm.vector.reduce.umax";
        G_VECREDUCE_FMIN: [E] = [V], "llvm.vector.reduce.fmin";
        G_VECREDUCE_FMAX: [E] = [V], "llvm.vector.reduce.fmax";
        G_VECREDUCE_FMINIMUM: [E] = [V], "llvm.vector.reduce.fminimum";
        G_VECREDUCE_FMAXIMUM: [E] = [V], "llvm.vector.reduce.fmaximum";
        G_VECREDUCE_SEQ_FADD: [E] = [E, V], "llvm.vector.reduce.fadd";
        G_VECREDUCE_SEQ_FMUL: [E] = [E, V], "llvm.vector.reduce.fmul";

        /// Where memory is narrower than the result, the upper bits are undefined.
        G_LOAD: [X] = [P, Mem] LOADS;
        G_ZEXTLOAD: [I] = [P, Mem] LOADS;
        G_SEXTLOAD: [I] = [P, Mem] LOADS;
        /// Where memory is narrower than the value, the low bits are stored.
        G_STORE: [] = [X, P, Mem] STORES;
        /// Destination, source and length; the memory operands are `i8`, the destination's first.
        G_MEMCPY: [] = [P, Q, I, Mem, Mem] LOADS STORES;
        G_MEMMOVE: [] = [P, Q, I, Mem, Mem] LOADS STORES;
        /// Destination, byte and length.
        G_MEMSET: [] = [P, J, I, Mem] STORES;
        /// Address, expected value and new value. Gives the old value.
        G_ATOMIC_CMPXCHG: [X] = [P, X, X, Mem] LOADS STORES DIVERGENT;
        G_ATOMICRMW_XCHG: [X] = [P, X, Mem] LOADS STORES DIVERGENT;
        G_ATOMICRMW_ADD: [I] = [P, I, Mem] LOADS STORES DIVERGENT;
        G_ATOMICRMW_SUB: [I] = [P, I, Mem] LOADS STORES DIVERGENT;
        G_ATOMICRMW_AND: [I] = [P, I, Mem] LOADS STORES DIVERGENT;
        G_ATOMICRMW_NAND: [I] = [P, I, Mem] LOADS STORES DIVERGENT;
        G_ATOMICRMW_OR: [I] = [P, I, Mem] LOADS STORES DIVERGENT;
        G_ATOMICRMW_XOR: [I] = [P, I, Mem] LOADS STORES DIVERGENT;
        G_ATOMICRMW_MAX: [I] = [P, I, Mem] LOADS STORES DIVERGENT;
        G_ATOMICRMW_MIN: [I] = [P, I, Mem] LOADS STORES DIVERGENT;
        G_ATOMICRMW_UMAX: [I] = [P, I, Mem] LOADS STORES DIVERGENT;
        G_ATOMICRMW_UMIN: [I] = [P, I, Mem] LOADS STORES DIVERGENT;
        G_ATOMICRMW_UINC_WRAP: [I] = [P, I, Mem] LOADS STORES DIVERGENT;
        G_ATOMICRMW_UDEC_WRAP: [I] = [P, I, Mem] LOADS STORES DIVERGENT;
        G_ATOMICRMW_USUB_COND: [I] = [P, I, Mem] LOADS STORES DIVERGENT;
        G_ATOMICRMW_USUB_SAT: [I] = [P, I, Mem] LOADS STORES DIVERGENT;
        G_ATOMICRMW_FADD: [X] = [P, X, Mem] LOADS STORES DIVERGENT;
        G_ATOMICRMW_FSUB: [X] = [P, X, Mem] LOADS STORES DIVERGENT;
        G_ATOMICRMW_FMAX: [X] = [P, X, Mem] LOADS STORES DIVERGENT;
        G_ATOMICRMW_FMIN: [X] = [P, X, Mem] LOADS STORES DIVERGENT;
        G_ATOMICRMW_FMAXIMUM: [X] = [P, X, Mem] LOADS STORES DIVERGENT;
        G_ATOMICRMW_FMINIMUM: [X] = [P, X, Mem] LOADS STORES DIVERGENT;
        /// The number of an ordering, and a [`FenceScope`](crate::ir::FenceScope).
        G_FENCE: [] = [Imm, Imm] EFFECTS;

        /// The callee and its arguments. Aggregates are flattened, so it may have many results.
        /// In legal code each word of an argument follows the register that takes it, and the
        /// results are words.
        G_CALL: [Rest] = [Function, Rest] LOADS STORES EFFECTS CONVERGENT;
        /// `G_CALL` of an address. The function only lends the call its signature.
        G_CALL_INDIRECT: [Rest] = [P, Function, Rest] LOADS STORES EFFECTS CONVERGENT;
        /// Room for so many bytes of the next call's arguments on the stack, in legal code.
        G_CALL_FRAME: [P] = [Imm] EFFECTS;
        /// So many bytes of the stack at that alignment, until the function returns.
        G_DYN_STACKALLOC: [P] = [I, Imm] EFFECTS CONVERGENT UNIFORM;
        /// A mark for `G_STACKRESTORE`, which frees what has been allocated since.
        G_STACKSAVE: [P] = [] EFFECTS;
        G_STACKRESTORE: [] = [P] EFFECTS CONVERGENT;
        G_TRAP: [] = [] EFFECTS, "llvm.trap";
        /// [Inline assembly](crate::ir::InlineAsm), at any stage: its inputs, then its text. It may
        /// read and write any memory.
        INLINEASM: [Rest] = [Rest] EFFECTS CONVERGENT DIVERGENT;
        /// The same, with neither `sideeffect` nor a clobber of memory.
        INLINEASM_PURE: [Rest] = [Rest] CONVERGENT DIVERGENT;
        /// A copy that keeps its place, and that nothing is folded through.
        G_STRICT_COPY: [X] = [X] EFFECTS;

        // A block of generic code ends in exactly one terminator.
        G_BR: [] = [Label] TERMINATOR;
        /// Goes to the first block if the condition holds, and else to the second.
        G_BRCOND: [] = [B, Label, Label] TERMINATOR;
        /// The value and the default, then pairs of a constant's register and a block.
        G_SWITCH: [] = [I, Label, Rest] TERMINATOR;
        G_RETURN: [] = [Rest] TERMINATOR;
        /// That word of the parameters, in legal code for a target that passes them in registers.
        G_ARGUMENT_WORD: [X] = [Imm];
        G_UNREACHABLE: [] = [] TERMINATOR;

        // RegBankSelect makes the rest, for machines that run many lanes under a mask. Each row
        // gives the meaning for one lane, then what the machine does.
        /// `G_BRCOND`, whose result is the inverse of the condition. Those lanes wait at the second block.
        G_DIVERGE_IF: [B] = [B, Label, Label] TERMINATOR CONVERGENT;
        /// `G_DIVERGE_IF` on the result of another. The lanes that waited run, and the others wait.
        G_DIVERGE_ELSE: [B] = [B, Label, Label] TERMINATOR CONVERGENT;
        /// `G_OR`. Adds the active lanes where the first operand holds to the waiting ones in the second.
        G_DIVERGE_BREAK: [B] = [B, B] CONVERGENT;
        /// Goes to the second block if the operand holds. Those lanes stop; while any run, it takes the first.
        G_DIVERGE_LOOP: [] = [B, Label, Label] TERMINATOR CONVERGENT;
        /// Nothing. The lanes that waited run again. It follows its block's phis directly.
        G_RECONVERGE: [] = [B] EFFECTS CONVERGENT;
        /// The second operand. Lanes that are not active keep the bits of the first.
        G_MASK_MERGE: [B] = [B, B] CONVERGENT;
        /// A copy. It keeps each lane's last value in a loop that lanes leave at different times,
        /// so no pattern looks through it.
        G_LANE_COPY: [X] = [X] CONVERGENT;
    }

    opcode_group! {
        /// The opcodes of `atomicrmw`.
        ATOMIC_RMWS, is_atomic_rmw:
        G_ATOMICRMW_XCHG G_ATOMICRMW_ADD G_ATOMICRMW_SUB G_ATOMICRMW_AND
        G_ATOMICRMW_NAND G_ATOMICRMW_OR G_ATOMICRMW_XOR G_ATOMICRMW_MAX
        G_ATOMICRMW_MIN G_ATOMICRMW_UMAX G_ATOMICRMW_UMIN G_ATOMICRMW_UINC_WRAP
        G_ATOMICRMW_UDEC_WRAP G_ATOMICRMW_USUB_COND G_ATOMICRMW_USUB_SAT G_ATOMICRMW_FADD
        G_ATOMICRMW_FSUB G_ATOMICRMW_FMAX G_ATOMICRMW_FMIN G_ATOMICRMW_FMAXIMUM
        G_ATOMICRMW_FMINIMUM
    }

    const _: () = assert!(TABLE.len() <= crate::ir::Opcode::FIRST_TARGET as usize);
}
