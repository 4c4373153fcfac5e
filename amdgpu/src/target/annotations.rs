//! What becomes of each attribute, metadata kind and triple that LLVM's AMDGPU back end acts on.
//!
//! The readers consult this table, and `docs/user/input.md` shows it.

use gisel::ir::Treatment::{self, Dropped, Hint, Honoured, Refused};
use gisel::ir::{Annotation, Annotations, StructorKernel};

const fn row(
    treatment: Treatment,
    names: &'static [&'static str],
    note: &'static str,
) -> Annotation {
    Annotation { names, treatment, note }
}

#[rustfmt::skip]
pub static ANNOTATIONS: Annotations = Annotations {
    triples: &[
        row(Honoured, &["amdgcn-amd-amdhsa"], "The default, unless the module has a shader"),
        row(Honoured, &["amdgcn-amd-amdpal"], "For MIR only"),
        row(Honoured, &["amdgcn-mesa-mesa3d"], "Hidden arguments are aligned to 4 bytes, and a kernel that reads them has no code object"),
        row(Honoured, &["amdgcn--"], "Any other operating system. A kernel's arguments start at byte 36"),
    ],
    data_layout: &[
        row(Honoured, &["e", "p*", "i*", "f*", "v*", "a*"], "A size or an alignment that is not the target's is an error"),
        row(Hint, &["m*", "n*", "A*", "F*", "G*", "P*", "S*"], "The text names each address space itself"),
        row(Refused, &["E"], "The target is little-endian"),
    ],
    symbols: &[
        row(Honoured, &["external", "protected", "default", "common"], "A global symbol. The module's own code always uses its own definition"),
        row(Honoured, &["weak", "weak_odr", "linkonce", "linkonce_odr", "extern_weak"], "A weak symbol. A `linkonce` function is dropped if nothing names it after inlining"),
        row(Honoured, &["hidden"], "Hidden in MIR, and local in a code object. A kernel is exported all the same"),
        row(Honoured, &["internal", "private", "available_externally"], "Dropped if nothing needs it. A kernel is exported all the same"),
        row(Honoured, &["llvm.used", "llvm.compiler.used"], "What they list is kept, with its symbol"),
        row(Honoured, &["llvm.global_ctors", "llvm.global_dtors"], "The kernels `amdgcn.device.init` and `amdgcn.device.fini` call them by priority"),
        row(Honoured, &["externally_initialized"], "Its initial value is not assumed"),
        row(Honoured, &["section"], "In MIR. A code object has only `.text`, `.rodata`, `.data` and `.bss`, and any other is an error"),
        row(Honoured, &["align"], "In a code object, up to 256 for a function and 65,536 for a variable"),
        row(Hint, &["comdat", "dso_local", "dso_preemptable", "unnamed_addr", "local_unnamed_addr", "dllimport", "dllexport", "partition", "code_model", "llvm.global.annotations"], ""),
        row(Honoured, &["alias"], "Another symbol for the same address"),
        row(Refused, &["ifunc", "thread_local", "personality", "gc", "prefix", "prologue"], ""),
    ],
    function_keywords: &[
        row(Honoured, &["denormal_fpenv"], "As the strings that it replaces"),
        row(Honoured, &["alwaysinline", "noinline"], "See [inlining](conventions.md#inlining)"),
        row(Hint, &["optnone", "optsize", "minsize"], "Every function is optimised"),
        row(Hint, &["convergent", "null_pointer_is_valid", "alignstack", "strictfp", "uwtable", "nounwind", "norecurse"], "The code is right with or without them"),
        row(Refused, &["naked"], "The compiler writes every prologue"),
        row(Refused, &["sanitize_address"], "Compile without -fsanitize=address"),
    ],
    function_strings: &[
        row(Honoured, &["target-features"], "See the features"),
        row(Honoured, &["denormal-fp-math", "denormal-fp-math-f32", "amdgpu-ieee", "amdgpu-dx10-clamp"], "The floating-point mode"),
        row(Honoured, &["amdgpu-flat-work-group-size", "amdgpu-waves-per-eu"], "They set the register budget"),
        row(Honoured, &["amdgpu-lds-size"], "The least size of static local memory. What is sized at launch follows it"),
        row(Honoured, &["amdgpu-gds-size"], "Region memory that is set aside before the variables"),
        row(Honoured, &["amdgpu-32bit-address-high-bits"], "The upper half of addresses in address space 6"),
        row(Honoured, &["uniform-work-group-size", "amdgpu-max-num-workgroups", "amdgpu-cluster-dims", "device-init", "device-fini"], "In the metadata"),
        row(Honoured, &["amdgpu-color-export", "amdgpu-depth-export", "amdgpu-ps-wqm-outputs", "amdgpu-git-ptr-high"], "For `llc`, which finishes a shader's MIR"),
        row(Honoured, &["gisel-packed-bytes", "gisel-unpacked-bytes"], "How [byte vectors](conventions.md#byte-vectors) are passed"),
        row(Hint, &["target-cpu"], "The code is for the processor that you name, as with a version in the triple"),
        row(Hint, &["amdgpu-num-sgpr", "amdgpu-num-vgpr", "amdgpu-agpr-alloc"], "They do not limit registers"),
        row(Hint, &["InitialPSInputAddr"], "Every argument of a pixel shader is enabled"),
        row(Hint, &["unsafe-fp-math", "no-nans-fp-math", "no-infs-fp-math", "no-signed-zeros-fp-math", "approx-func-fp-math", "amdgpu-unsafe-fp-atomics"], "Only an instruction's own flags and metadata relax it"),
        row(Hint, &["amdgpu-memory-bound", "amdgpu-wave-limiter", "amdgpu-wave-priority-threshold", "amdgpu-sched-strategy", "amdgpu-post-ra-direction", "amdgpu-expert-scheduling-mode", "amdgpu-max-memory-*", "amdgpu-hard-clause-length-limit", "amdgpu-nsa-threshold", "amdgpu-unroll-threshold", "amdgpu-promote-alloca-*", "amdgpu-prealloc-sgpr-spill-vgprs", "amdgpu-sgpr-hazard-*", "amdgpu-expand-waitcnt-profiling", "stackrealign"], "They tune LLVM's passes"),
        row(Dropped, &["amdgpu-no-*", "amdgpu-implicitarg-num-bytes"], "Front ends put them on kernels that break them, so a kernel's inputs are derived from its body"),
        row(Dropped, &["gisel-stack-argument-bytes", "gisel-hidden-arguments"], "They are derived, and only MIR states them"),
        Annotations::HOST_ATTRIBUTES,
        row(Honoured, &["amdgpu-dynamic-vgpr-block-size"], "Any size but 0 is an error"),
        row(Refused, &["runtime-handle"], "A kernel cannot be enqueued from the device"),
        row(Refused, &["patchable-function*", "instrument-function*", "fentry-call"], "Functions are not instrumented"),
    ],
    features: &[
        row(Honoured, &["cumode", "tgsplit"], "For that function. As in `llc`, `--mattr` overrides it, and a processor without the mode ignores it"),
        row(Honoured, &["xnack", "sramecc"], "Likewise, for the whole code object. Functions that disagree are an error"),
        row(Honoured, &["wavefrontsize32", "wavefrontsize64"], "It must be the target's wave size, which `--mattr` sets"),
        row(Honoured, &["enable-flat-scratch"], "It changes the calling convention, so before gfx942 and gfx11 it is an error on a callable function"),
        row(Hint, &["unaligned-access-mode", "trap-handler"], "Only code for `amdhsa` makes misaligned accesses or calls a trap handler. Elsewhere `llvm.trap` ends the wave"),
        row(Hint, &["dot*", "gfx*", "mai-insts", "real-true16", "auto-waitcnt-before-barrier", "max-private-element-size-*"], "As with every other feature, the processor decides"),
        row(Refused, &["precise-memory"], "The code does not wait after each access"),
        row(Refused, &["wavefrontsize16"], "No processor has such waves"),
    ],
    parameters: &[
        row(Honoured, &["inreg", "byval", "byref", "zeroext", "signext", "align"], "See [conventions](conventions.md). A kernel's leading `inreg` arguments are [preloaded](../contributor/register-allocation.md#preloaded-arguments) where the processor can"),
        row(Honoured, &["noalias", "readonly", "readnone", "writeonly"], "For alias analysis, and `.actual_access` in the metadata"),
        row(Hint, &["sret", "nest", "returned", "noundef", "nonnull", "captures", "dereferenceable", "range", "nofpclass"], ""),
        row(Refused, &["inalloca", "preallocated", "swiftself", "swiftasync", "swifterror"], "It belongs to another calling convention"),
        row(Refused, &["amdgpu-hidden-argument", "amdgpu-work-group-info-arg-no"], "Give the IR as it was before LLVM's back end ran"),
    ],
    calls: &[
        row(Hint, &["tail", "musttail", "notail", "noinline", "convergent"], "The callee decides on inlining, and the call's place on [tail calls](conventions.md#calls)"),
        row(Hint, &["convergencectrl"], "Lanes [meet as early as they can](../contributor/selection.md#control-flow), whatever the token"),
        row(Refused, &["deopt"], "As is every other operand bundle, but on `llvm.assume`"),
    ],
    function_metadata: &[
        row(Honoured, &["kernel_arg_access_qual", "kernel_arg_type", "kernel_arg_base_type", "kernel_arg_type_qual", "kernel_arg_name"], "They describe arguments in the metadata, such as images, samplers, pipes and queues"),
        row(Honoured, &["reqd_work_group_size", "work_group_size_hint", "vec_type_hint"], "In the metadata"),
        row(Hint, &["dbg", "kernel_arg_addr_space"], ""),
        row(Refused, &["associated"], "A kernel cannot be enqueued from the device"),
    ],
    other_metadata: &[
        row(Honoured, &["absolute_symbol"], "The address of a local or region variable. On another variable that is used, it is an error"),
        row(Honoured, &["fpmath", "invariant.load", "nontemporal", "amdgpu.noclobber", "amdgpu.no.fine.grained.memory", "amdgpu.no.remote.memory", "amdgpu.ignore.denormal.mode"], "They allow faster code"),
        row(Honoured, &["llvm.loop"], "Its hints on unrolling a counted loop are followed"),
        row(Honoured, &["mmra"], "A fence whose one tag is `\"amdgpu-synchronize-as\"` `\"local\"` waits only for LDS. Any other orders every address space"),
        row(Hint, &["dbg", "tbaa", "alias.scope", "noalias", "noalias.addrspace", "range", "amdgpu.uniform", "amdgpu.last.use"], ""),
    ],
    named_metadata: &[
        row(Honoured, &["llvm.printf.fmts"], "`amdhsa.printf` in the metadata, and the printf buffer among the hidden arguments"),
        row(Honoured, &["opencl.ocl.version"], "The language in the metadata"),
        row(Honoured, &["amdgpu.pal.metadata", "amdgpu.pal.metadata.msgpack"], "For `llc`, which finishes the MIR"),
        row(Honoured, &["llvm.module.flags"], "See the module flags"),
        row(Hint, &["llvm.dbg.cu", "llvm.ident"], ""),
    ],
    module_flags: &[
        row(Honoured, &["amdhsa_code_object_version", "amdgpu_code_object_version"], "Code objects are of version 5, which runtimes for 6 load too, or of 6 for a generic processor. Below 500, reading hidden arguments is an error"),
        row(Honoured, &["amdgpu.xnack", "amdgpu.sramecc"], "As those features on every function"),
        row(Hint, &["amdgpu.buffer.oob.mode", "amdgpu_printf_kind", "PIC Level", "wchar_size"], ""),
    ],
    structor_kernels: Some([
        StructorKernel { name: "amdgcn.device.init", attributes: &[("device-init", ""), ("amdgpu-flat-work-group-size", "1,1")] },
        StructorKernel { name: "amdgcn.device.fini", attributes: &[("device-fini", ""), ("amdgpu-flat-work-group-size", "1,1")] },
    ]),
};
