//! A module's functions may be spread over threads, and nothing in the outcome shows it.

use gisel_amdgpu::{Context, Stage, Target};
use std::fmt::Write;
use std::num::NonZeroUsize;

/// Kernels of many sizes, with branches and the addresses of variables in them.
fn module(extra_line: impl Fn(usize) -> String) -> String {
    let mut text = String::new();
    for kernel in 0..12 {
        let steps = 50 + kernel * 173 % 700;
        let _ = writeln!(
            text,
            "@table{kernel} = addrspace(1) global [4 x i32] [i32 {kernel}, i32 1, i32 2, i32 3]
            define amdgpu_kernel void @k{kernel}(ptr addrspace(1) %out, i32 %x0) {{
              %id = call i32 @llvm.amdgcn.workitem.id.x()
              br label %again
            again:
              %at = getelementptr i32, ptr addrspace(1) @table{kernel}, i32 %id
              %read = load volatile i32, ptr addrspace(1) %at
              {}",
            extra_line(kernel)
        );
        for step in 1..=steps {
            let operation = ["mul", "xor", "add"][step % 3];
            let _ = writeln!(text, "%x{step} = {operation} i32 %x{}, %read", step - 1);
        }
        let _ = writeln!(
            text,
            "%more = icmp eq i32 %x{steps}, 7
              br i1 %more, label %again, label %done
            done:
              store i32 %read, ptr addrspace(1) %out
              ret void
            }}"
        );
    }
    text
}

fn context(jobs: usize) -> Context {
    let mut context = Context::new(&Target::new("gfx1100").unwrap());
    context.set_jobs(NonZeroUsize::new(jobs).unwrap());
    context
}

#[test]
fn any_number_of_threads_gives_the_same_output() {
    let text = module(|_| String::new());
    let outputs = |context: &mut Context| {
        let selected = context.compile(&text, Stage::Selected).unwrap();
        let (object, assembly) = (context.compile_object(&text), context.compile_assembly(&text));
        (context.print_mir(&selected), object.unwrap(), assembly.unwrap())
    };
    let alone = outputs(&mut context(1));
    assert_eq!(alone.1.kernels.len(), 12);
    for jobs in [2, 3, 1000] {
        assert!(outputs(&mut context(jobs)) == alone, "{jobs} threads");
    }
}

#[test]
fn the_first_error_is_reported_and_leaves_nothing_behind() {
    // gfx1100 has no such instruction.
    let refused = "%m = call <4 x float> @llvm.amdgcn.mfma.f32.4x4x1f32(float 1.0, float 1.0,
            <4 x float> zeroinitializer, i32 0, i32 0, i32 0)
        store volatile <4 x float> %m, ptr addrspace(1) %out";
    let bad = module(|kernel| if kernel >= 7 { refused.into() } else { String::new() });
    let good = module(|_| String::new());
    let [alone, spread] = [1, 4].map(|jobs| {
        let mut context = context(jobs);
        let error = context.compile_object(&bad).unwrap_err();
        (error.to_string(), error.loc().offset(), context.compile_object(&good).unwrap())
    });
    assert!((bad.find("@k7")..bad.find("@k8")).contains(&alone.1), "{}", alone.0);
    assert!(alone == spread);
}
