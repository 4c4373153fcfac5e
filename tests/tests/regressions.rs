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
