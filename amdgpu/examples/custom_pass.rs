//! Adds a pass between two stages. It specializes a kernel for an argument that is known at launch,
//! after which the Legalizer turns a division into a multiplication.

use gisel_amdgpu::code::Editor;
use gisel_amdgpu::{Context, Error, Module, Stage, Target};

const KERNEL: &str = "
    define amdgpu_kernel void @rows(ptr addrspace(1) %out, i32 %width) {
      %item = call i32 @llvm.amdgcn.workitem.id.x()
      %row = udiv i32 %item, %width
      %at = getelementptr inbounds i32, ptr addrspace(1) %out, i32 %item
      store i32 %row, ptr addrspace(1) %at
      ret void
    }";

/// Replaces the reads of one parameter by a constant.
fn specialize(editor: &mut Editor<'_>, parameter: i64, bits: u64) -> Result<(), Error> {
    let function = editor.function();
    for instruction in function.instructions().filter(|it| it.opcode() == "G_ARGUMENT") {
        if instruction.operand(0).and_then(|it| it.immediate()) == Some(parameter)
            && let Some(argument) = instruction.result()
        {
            let known = editor.constant(argument.ty(), bits);
            editor.replace_uses(argument, known);
            editor.remove(instruction);
        }
    }
    Ok(())
}

fn count_instructions(module: &Module) -> usize {
    module.functions().map(|function| function.instructions().count()).sum()
}

fn main() -> Result<(), Error> {
    let mut context = Context::new(&Target::new("gfx1100")?);
    let translated = context.compile(KERNEL, Stage::Translated)?;

    let special = translated.clone().rewrite(|editor| specialize(editor, 1, 24))?;
    let special = context.select_instructions(special)?;
    let general = context.select_instructions(translated.clone())?;
    let [before, after] = [&general, &special].map(count_instructions);
    println!("{before} instructions for any width, and {after} for a width of 24");
    assert!(after < before);
    println!("{}", context.emit_assembly(special)?.text);

    // A pass that breaks the code is an error.
    let broken = translated.rewrite(|editor| {
        let divisions = editor.function().instructions().filter(|it| it.opcode() == "G_UDIV");
        divisions.for_each(|division| editor.remove(division));
        Ok(())
    });
    println!("{}", broken.expect_err("the store still uses the quotient"));
    Ok(())
}

#[test]
fn runs() {
    main().unwrap();
}
