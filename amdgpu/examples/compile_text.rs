//! Compiles LLVM IR text on two threads, and reports each result or error.
//!
//! `cargo run -p gisel-amdgpu --example compile_text`

use gisel_amdgpu::{Context, Target};
use std::thread;

const SQUARE: &str = "\
define amdgpu_kernel void @square(ptr addrspace(1) %data) {
  %i = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr float, ptr addrspace(1) %data, i32 %i
  %x = load float, ptr addrspace(1) %at
  %y = fmul float %x, %x
  store float %y, ptr addrspace(1) %at
  ret void
}";

fn report(context: &mut Context, text: &str) -> String {
    match context.compile_object(text) {
        // A JIT would hand `object.bytes` to `hipModuleLoadData` here.
        Ok(object) => {
            let kernel = &object.kernels[0];
            format!("{}: {} bytes, {} VGPRs", kernel.name, object.bytes.len(), kernel.vgprs)
        }
        Err(error) => match error.loc().line_and_column(text) {
            Some((line, column)) => format!("{line}:{column}: {error}"),
            None => error.to_string(),
        },
    }
}

fn reports() -> gisel_amdgpu::Result<[String; 2]> {
    let target = Target::new("gfx1100")?.with_features("+cumode")?;
    let texts = [SQUARE, &SQUARE.replace("fmul float", "fmul double")];
    // The threads share the target. Each has a context, which it would keep for its next module.
    Ok(thread::scope(|scope| {
        let threads = texts.map(|text| scope.spawn(|| report(&mut Context::new(&target), text)));
        threads.map(|thread| thread.join().expect("the compiler does not panic"))
    }))
}

fn main() -> gisel_amdgpu::Result<()> {
    println!("{}", reports()?.join("\n"));
    Ok(())
}

#[test]
fn one_compiles_and_the_other_is_refused() {
    let [good, bad] = reports().unwrap();
    assert!(good.starts_with("square: "), "{good}");
    assert_eq!(bad, "5:20: `%x` is `float`, but is used as `double`");
}
