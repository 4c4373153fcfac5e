//! The numbers of LLVM's bitcode format, and the words that text has for them.

use super::{Fault, Result};

pub mod block {
    pub const MODULE: u64 = 8;
    pub const ATTRIBUTE_LISTS: u64 = 9;
    pub const ATTRIBUTE_GROUPS: u64 = 10;
    pub const CONSTANTS: u64 = 11;
    pub const FUNCTION: u64 = 12;
    pub const IDENTIFICATION: u64 = 13;
    pub const NAMES: u64 = 14;
    pub const METADATA: u64 = 15;
    pub const ATTACHMENTS: u64 = 16;
    pub const TYPES: u64 = 17;
    pub const BUNDLE_TAGS: u64 = 21;
    pub const METADATA_KINDS: u64 = 22;
    pub const STRINGS: u64 = 23;
    pub const SCOPES: u64 = 26;
}

/// The records of a function.
pub mod inst {
    pub const BLOCK_COUNT: u32 = 1;
    pub const BINARY: u32 = 2;
    pub const CAST: u32 = 3;
    pub const EXTRACT_ELEMENT: u32 = 6;
    pub const INSERT_ELEMENT: u32 = 7;
    pub const SHUFFLE: u32 = 8;
    pub const RETURN: u32 = 10;
    pub const BRANCH: u32 = 11;
    pub const SWITCH: u32 = 12;
    pub const UNREACHABLE: u32 = 15;
    pub const PHI: u32 = 16;
    pub const ALLOCA: u32 = 19;
    pub const LOAD: u32 = 20;
    pub const VA_ARG: u32 = 23;
    pub const EXTRACT_VALUE: u32 = 26;
    pub const INSERT_VALUE: u32 = 27;
    pub const COMPARE: u32 = 28;
    pub const SELECT: u32 = 29;
    pub const SAME_LOCATION: u32 = 33;
    pub const CALL: u32 = 34;
    pub const LOCATION: u32 = 35;
    pub const FENCE: u32 = 36;
    pub const ATOMIC_LOAD: u32 = 41;
    pub const ADDRESS: u32 = 43;
    pub const STORE: u32 = 44;
    pub const ATOMIC_STORE: u32 = 45;
    pub const COMPARE_EXCHANGE: u32 = 46;
    pub const BUNDLE: u32 = 55;
    pub const NEGATE: u32 = 56;
    pub const FREEZE: u32 = 58;
    pub const ATOMIC_RMW: u32 = 59;
    /// From here to the last, records say who takes a block's address and where variables are.
    pub const FIRST_NOTE: u32 = 60;
    pub const LAST_NOTE: u32 = 66;

    /// The opcode of an instruction that the parser refuses at its first word, and whether it ends
    /// its block.
    pub fn refused(code: u32) -> Option<(&'static str, bool)> {
        Some(match code {
            13 => ("invoke", true),
            31 => ("indirectbr", true),
            39 => ("resume", true),
            47 => ("landingpad", false),
            48 => ("cleanupret", true),
            49 => ("catchret", true),
            50 => ("catchpad", false),
            51 => ("cleanuppad", false),
            52 => ("catchswitch", true),
            57 => ("callbr", true),
            _ => return None,
        })
    }
}

type Words = &'static [&'static str];

pub const FAST_MATH: Words = &["fast", "nnan", "ninf", "nsz", "arcp", "contract", "afn", "reassoc"];
pub const ADDRESS_FLAGS: Words = &["inbounds", "nusw", "nuw"];
const WRAPS: Words = &["nuw", "nsw"];

/// An opcode and its flags.
pub fn binary(number: u64, is_float: bool) -> Result<(&'static str, Words)> {
    Ok(match (number, is_float) {
        (0, true) => ("fadd", FAST_MATH),
        (1, true) => ("fsub", FAST_MATH),
        (2, true) => ("fmul", FAST_MATH),
        (4, true) => ("fdiv", FAST_MATH),
        (6, true) => ("frem", FAST_MATH),
        (0, _) => ("add", WRAPS),
        (1, _) => ("sub", WRAPS),
        (2, _) => ("mul", WRAPS),
        (3, _) => ("udiv", &["exact"]),
        (4, _) => ("sdiv", &["exact"]),
        (5, _) => ("urem", &[]),
        (6, _) => ("srem", &[]),
        (7, _) => ("shl", WRAPS),
        (8, _) => ("lshr", &["exact"]),
        (9, _) => ("ashr", &["exact"]),
        (10, _) => ("and", &[]),
        (11, _) => ("or", &["disjoint"]),
        (12, _) => ("xor", &[]),
        _ => return Err(Fault::Unknown("the operation", number)),
    })
}

/// An opcode and its flags.
pub fn cast(number: u64) -> Result<(&'static str, Words)> {
    Ok(match number {
        0 => ("trunc", WRAPS),
        1 => ("zext", &["nneg"]),
        2 => ("sext", &[]),
        3 => ("fptoui", &[]),
        4 => ("fptosi", &[]),
        5 => ("uitofp", &["nneg"]),
        6 => ("sitofp", &[]),
        7 => ("fptrunc", FAST_MATH),
        8 => ("fpext", FAST_MATH),
        9 => ("ptrtoint", &[]),
        10 => ("inttoptr", &[]),
        11 => ("bitcast", &[]),
        12 => ("addrspacecast", &[]),
        13 => ("ptrtoaddr", &[]),
        _ => return Err(Fault::Unknown("the cast", number)),
    })
}

/// An opcode, its flags and its condition.
pub fn comparison(number: u64) -> Result<(&'static str, Words, &'static str)> {
    use gisel::{FloatPredicate, IntPredicate};
    match number {
        ..16 => Ok(("fcmp", FAST_MATH, FloatPredicate::ALL[number as usize].name())),
        32..42 => Ok(("icmp", &["samesign"], IntPredicate::ALL[number as usize - 32].name())),
        _ => Err(Fault::Unknown("the condition", number)),
    }
}

#[rustfmt::skip]
pub const ATOMIC_OPERATIONS: Words = &[
    "xchg", "add", "sub", "and", "nand", "or", "xor", "max", "min", "umax", "umin", "fadd", "fsub",
    "fmax", "fmin", "uinc_wrap", "udec_wrap", "usub_cond", "usub_sat", "fmaximum", "fminimum",
];

pub const ORDERINGS: Words =
    &["notatomic", "unordered", "monotonic", "acquire", "release", "acq_rel", "seq_cst"];

pub const VISIBILITIES: Words = &["", "hidden ", "protected "];

/// With a space after it. External linkage has no word.
pub fn linkage(number: u64) -> Result<&'static str> {
    Ok(match number {
        0 => "",
        2 => "appending ",
        3 => "internal ",
        7 => "extern_weak ",
        8 => "common ",
        9 => "private ",
        12 => "available_externally ",
        16 => "weak ",
        17 => "weak_odr ",
        18 => "linkonce ",
        19 => "linkonce_odr ",
        _ => return Err(Fault::Unknown("the linkage", number)),
    })
}

/// The others are spelt by their numbers.
pub fn convention(number: u64) -> Option<&'static str> {
    Some(match number {
        8 => "fastcc",
        9 => "coldcc",
        71 => "ptx_kernel",
        72 => "ptx_device",
        75 => "spir_func",
        76 => "spir_kernel",
        87 => "amdgpu_vs",
        88 => "amdgpu_gs",
        89 => "amdgpu_ps",
        90 => "amdgpu_cs",
        91 => "amdgpu_kernel",
        93 => "amdgpu_hs",
        95 => "amdgpu_ls",
        96 => "amdgpu_es",
        100 => "amdgpu_gfx",
        104 => "amdgpu_cs_chain",
        105 => "amdgpu_cs_chain_preserve",
        124 => "amdgpu_gfx_whole_wave",
        _ => return None,
    })
}

/// By number, ten to a row.
#[rustfmt::skip]
pub const ATTRIBUTES: Words = &[
    "", "align", "alwaysinline", "byval", "inlinehint", "inreg", "minsize", "naked", "nest",
        "noalias",
    "nobuiltin", "nocapture", "noduplicate", "noimplicitfloat", "noinline", "nonlazybind",
        "noredzone", "noreturn", "nounwind", "optsize",
    "readnone", "readonly", "returned", "returns_twice", "signext", "alignstack", "ssp", "sspreq",
        "sspstrong", "sret",
    "sanitize_address", "sanitize_thread", "sanitize_memory", "uwtable", "zeroext", "builtin",
        "cold", "optnone", "inalloca", "nonnull",
    "jumptable", "dereferenceable", "dereferenceable_or_null", "convergent", "safestack",
        "argmemonly", "swiftself", "swifterror", "norecurse", "inaccessiblememonly",
    "inaccessiblemem_or_argmemonly", "allocsize", "writeonly", "speculatable", "strictfp",
        "sanitize_hwaddress", "nocf_check", "optforfuzzing", "shadowcallstack",
        "speculative_load_hardening",
    "immarg", "willreturn", "nofree", "nosync", "sanitize_memtag", "preallocated", "nomerge",
        "null_pointer_is_valid", "noundef", "byref",
    "mustprogress", "nocallback", "hot", "noprofile", "vscale_range", "swiftasync",
        "nosanitize_coverage", "elementtype", "disable_sanitizer_instrumentation",
        "nosanitize_bounds",
    "allocalign", "allocptr", "allockind", "presplitcoroutine", "fn_ret_thunk_extern",
        "skipprofile", "memory", "nofpclass", "optdebug", "writable",
    "coro_only_destroy_when_complete", "dead_on_unwind", "range", "sanitize_numerical_stability",
        "initializes", "hybrid_patchable", "sanitize_realtime", "sanitize_realtime_blocking",
        "coro_elide_safe", "noext",
    "nodivergencesource", "sanitize_type", "captures", "dead_on_return", "sanitize_alloc_token",
        "nocreateundeforpoison", "denormal_fpenv", "nooutline",
];
