//! Inputs that once gave wrong code, and that no single operation shows.

use gisel::{ErrorKind, Stage, Type};
use gisel_amdgpu::{Context, Module, Target};
use gisel_amdgpu_isa::GFX1100;
use gisel_amdgpu_run::Interpreter;
use gisel_interp::Value;

fn legalize(text: &str) -> gisel::Result<Module> {
    Context::new(&Target::new("gfx1100").unwrap()).compile(text, Stage::Legalized)
}

/// The words that `@f` returns for one word.
fn call(module: &Module, argument: u32) -> Vec<u64> {
    let arguments = [Value::new(Type::I32, argument.into())];
    let results = Interpreter::new(module, GFX1100).call("f", &arguments).unwrap();
    results.iter().map(|word| word.to_u64().unwrap()).collect()
}

#[test]
fn exponents_of_two_widths_stay_apart() {
    let module = legalize(
        "define i32 @f(float %x) {
           %a = call {float, i32} @llvm.frexp.f32.i32(float %x)
           %b = call {float, i16} @llvm.frexp.f32.i16(float %x)
           %wide = extractvalue {float, i32} %a, 1
           %narrow = extractvalue {float, i16} %b, 1
           %extended = zext i16 %narrow to i32
           %r = xor i32 %wide, %extended
           ret i32 %r
         }",
    );
    assert_eq!(call(&module.unwrap(), 0.125f32.to_bits()), [0xffff_0000]);
}

#[test]
fn hidden_arguments_of_an_old_layout_are_refused() {
    let compile = |intrinsic: &str, version: u32| {
        legalize(&format!(
            r#"define amdgpu_kernel void @k(ptr addrspace(1) %out) {{
                 %segment = call ptr addrspace(4) @llvm.amdgcn.{intrinsic}.ptr()
                 %first = load i64, ptr addrspace(4) %segment
                 store i64 %first, ptr addrspace(1) %out
                 ret void
               }}
               !llvm.module.flags = !{{!0, !1}}
               !0 = !{{i32 1, !"amdgpu_printf_kind", !"hostcall"}}
               !1 = !{{i32 1, !"amdhsa_code_object_version", i32 {version}}}"#
        ))
        .map(drop)
        .map_err(|error| error.kind())
    };
    assert_eq!(compile("implicitarg", 400), Err(ErrorKind::Unsupported));
    assert_eq!(compile("implicitarg", 500), Ok(()));
    assert_eq!(compile("implicitarg", 600), Ok(()));
    assert_eq!(compile("dispatch", 400), Ok(()));
}

#[test]
fn an_empty_local_array_follows_the_others() {
    for definition in
        ["external addrspace(3) global [0 x i32]", "addrspace(3) global [0 x i32] undef"]
    {
        let module = legalize(&format!(
            "@fixed = addrspace(3) global [3 x i8] undef
             @sized_at_launch = {definition}, align 16
             define amdgpu_kernel void @k() {{
               store i8 1, ptr addrspace(3) @fixed
               store i32 2, ptr addrspace(3) @sized_at_launch
               ret void
             }}"
        ))
        .unwrap();
        let kernel = &module.functions[module.function_ids()[0]];
        let info = gisel_amdgpu::target::function_info::FunctionInfo::of(kernel);
        assert_eq!(info.lds_bytes, 16, "{definition}");
    }
}

#[test]
fn short_constant_pointers_take_their_high_bits_from_the_attribute() {
    let widen = |bits: &str| {
        legalize(&format!(
            r#"define ptr addrspace(4) @f(ptr addrspace(6) %short)
                   "amdgpu-32bit-address-high-bits"="{bits}" {{
                 %long = addrspacecast ptr addrspace(6) %short to ptr addrspace(4)
                 ret ptr addrspace(4) %long
               }}"#
        ))
    };
    assert_eq!(call(&widen("0xffff8000").unwrap(), 64), [64, 0xffff_8000]);
    assert_eq!(call(&widen("10").unwrap(), 64), [64, 10]);
    assert_eq!(widen("high").map(drop).map_err(|error| error.kind()), Err(ErrorKind::Invalid));
}

/// The expected values are what `llc-22` does with each.
#[test]
fn atomics_keep_their_instruction_only_where_the_memory_allows() {
    const AGENT: &str = r#"syncscope("agent")"#;
    const COARSE: &str = ", !amdgpu.no.fine.grained.memory !0";
    const NEAR: &str = ", !amdgpu.no.remote.memory !0";
    const FLUSHED: &str = ", !amdgpu.no.fine.grained.memory !0, !amdgpu.ignore.denormal.mode !0";
    let rows = [
        ("gfx1100", "or", 1, "", "", true),
        ("gfx1100", "umax", 0, r#"syncscope("one-as")"#, "", true),
        ("gfx1100", "add", 1, "", "", false),
        ("gfx1100", "or", 3, "", "", false),
        ("gfx1100", "or", 1, AGENT, "", true),
        ("gfx1100", "or", 1, "", COARSE, false),
        ("gfx1100", "sub", 0, AGENT, NEAR, false),
        ("gfx1100", "fadd", 1, AGENT, NEAR, true),
        ("gfx1100", "fadd", 1, AGENT, COARSE, false),
        ("gfx1030", "fadd", 1, AGENT, COARSE, true),
        ("gfx1030", "fmax", 1, "", COARSE, false),
        ("gfx90a", "fadd", 1, AGENT, COARSE, true),
        ("gfx90a", "fadd", 1, AGENT, FLUSHED, false),
        ("gfx942", "or", 1, AGENT, "", false),
        ("gfx942", "or", 1, "", "", true),
        ("gfx1200", "fadd", 0, AGENT, "", false),
        ("gfx1200", "fadd", 1, "", NEAR, false),
        ("gfx803", "fmin", 3, "", "", false),
    ];
    for (cpu, operation, space, scope, promises, swaps) in rows {
        let value = if operation.starts_with('f') { "float 4.0" } else { "i32 4" };
        let text = format!(
            "define void @f(ptr addrspace({space}) %p) {{
               atomicrmw {operation} ptr addrspace({space}) %p, {value} {scope} monotonic{promises}
               ret void
             }}
             !0 = !{{}}"
        );
        let mut context = Context::new(&Target::new(cpu).unwrap());
        let module = context.compile(&text, Stage::Selected).unwrap();
        assert_eq!(context.print_mir(&module).contains("CMPSWAP"), swaps, "{cpu}: {text}");
    }
}

#[test]
fn an_empty_range_of_group_sizes_bounds_no_id() {
    let reads_id = |range: &str| {
        let text = format!(
            "define i32 @f() \"amdgpu-flat-work-group-size\"=\"{range}\" {{
               %id = call i32 @llvm.amdgcn.workitem.id.x()
               ret i32 %id
             }}"
        );
        let mut context = Context::new(&Target::new("gfx1100").unwrap());
        context.print_mir(&legalize(&text).unwrap()).contains("WORKITEM_ID_X")
    };
    assert!(!reads_id("1,1"));
    assert!(reads_id("256,1"));
}

#[test]
fn a_loop_stays_in_order_when_its_empty_header_is_skipped() {
    let module = legalize(
        "define i32 @f(i32 %x) {
           %slot = alloca i32, addrspace(5)
           store volatile i32 %x, ptr addrspace(5) %slot
           %even = icmp eq i32 %x, 0
           br i1 %even, label %header, label %side
         side:
           store volatile i32 4, ptr addrspace(5) %slot
           br label %body
         header:
           br label %body
         body:
           %old = load volatile i32, ptr addrspace(5) %slot
           %new = add i32 %old, 3
           store volatile i32 %new, ptr addrspace(5) %slot
           %again = icmp ult i32 %new, 8
           br i1 %again, label %header, label %done
         done:
           ret i32 %new
         }",
    );
    let module = module.unwrap();
    assert_eq!([call(&module, 0), call(&module, 1)], [[9], [10]]);
}
