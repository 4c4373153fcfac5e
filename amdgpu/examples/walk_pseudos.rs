//! Stops after InstructionSelect, and walks LLVM's pseudo instructions: their opcodes, operands,
//! banks and memory operands.

use gisel_amdgpu::code::{Instruction, Operand};
use gisel_amdgpu::{Context, Error, Stage, Target};

const KERNEL: &str = "
    define amdgpu_kernel void @scale(ptr addrspace(1) %data, float %factor) {
      %item = call i32 @llvm.amdgcn.workitem.id.x()
      %at = getelementptr inbounds float, ptr addrspace(1) %data, i32 %item
      %old = load float, ptr addrspace(1) %at
      %new = fmul float %old, %factor
      store float %new, ptr addrspace(1) %at
      ret void
    }";

fn describe(operand: Operand<'_>) -> Option<String> {
    let what = if let Some(value) = operand.value() {
        let part = operand.words().map(|words| format!(", words {words:?}")).unwrap_or_default();
        format!("%{} ({:?} bank, {}{part})", value.number(), value.bank()?, value.class()?)
    } else if let Some(access) = operand.memory() {
        let verb = if access.is_store() { "writes" } else { "reads" };
        format!("{verb} {} bytes in address space {}", access.bytes(), access.space())
    } else if let Some(block) = operand.block() {
        format!("block {}", block.index())
    } else {
        // A field that is zero is seldom of interest.
        operand.register().or(operand.immediate().filter(|&it| it != 0).map(|it| it.to_string()))?
    };
    Some(format!("{:>8}  {what}", operand.name().unwrap_or_default()))
}

fn main() -> Result<(), Error> {
    let mut context = Context::new(&Target::new("gfx1100")?);
    let module = context.compile(KERNEL, Stage::Selected)?;

    for function in module.functions() {
        println!("{}:", function.name());
        for instruction in function.instructions() {
            println!("  {}", instruction.opcode());
            for line in instruction.results().chain(instruction.operands()).filter_map(describe) {
                println!("    {line}");
            }
        }
        let accesses = function.instructions().filter_map(Instruction::memory);
        let bytes: u32 = accesses.filter(|it| it.space() == 1).map(|it| it.bytes()).sum();
        println!("each work-item moves {bytes} bytes of global memory");
        assert_eq!(bytes, 8);
    }

    // The module can still be finished.
    println!("the code object has {} bytes", context.emit_object(module)?.bytes.len());
    Ok(())
}

#[test]
fn runs() {
    main().unwrap();
}
