//! Formatted and typed buffer accesses. The simulator has none, so they are compared with LLVM's.

use crate::*;

/// A function for each type, which loads one way and stores another.
fn module() -> String {
    let types = [
        "float",
        "<2 x float>",
        "<3 x float>",
        "<4 x float>",
        "half",
        "<2 x half>",
        "<3 x half>",
        "<4 x half>",
    ];
    let function = |(index, ty): (usize, &str)| {
        format!(
            "define void @f{index}(ptr addrspace(8) inreg %r, i32 inreg %s, i32 %x, i32 %y) {{
               %a = call {ty} @llvm.amdgcn.raw.ptr.buffer.load.format.i{index}(ptr addrspace(8) %r, i32 %x, i32 %s, i32 1)
               call void @llvm.amdgcn.struct.ptr.tbuffer.store.i{index}({ty} %a, ptr addrspace(8) %r, i32 %y, i32 12, i32 %s, i32 22, i32 2)
               %b = call {ty} @llvm.amdgcn.struct.ptr.tbuffer.load.i{index}(ptr addrspace(8) %r, i32 %x, i32 %y, i32 %s, i32 61, i32 0)
               call void @llvm.amdgcn.raw.ptr.buffer.store.format.i{index}({ty} %b, ptr addrspace(8) %r, i32 40, i32 %s, i32 0)
               ret void
             }}\n"
        )
    };
    let functions: String = types.into_iter().enumerate().map(function).collect();
    "target triple = \"amdgcn-amd-amdhsa\"\n".to_owned() + &functions
}

/// The lines that `llvm-objdump` gives for a code object, without their comments.
pub fn disassembly(object: &[u8]) -> Vec<String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, object).unwrap();
    let mut objdump = gisel_tests::llvm_tool("llvm-objdump").unwrap();
    let listing =
        String::from_utf8(objdump.arg("-d").arg(file.path()).output().unwrap().stdout).unwrap();
    listing.lines().map(|line| line.split("//").next().unwrap().trim().to_owned()).collect()
}

/// The buffer instructions of a code object, without the numbers of their registers.
fn accesses(object: &[u8]) -> Vec<String> {
    let listing = disassembly(object);
    let lines = listing.iter().filter(|line| line.contains("buffer_") && line.contains("format"));
    let shape = |word: &str| match word.starts_with(['v', 's'])
        && word.contains(|it: char| it.is_ascii_digit())
        && !word.starts_with("sc")
    {
        true => word[..1].to_owned(),
        false => word.to_owned(),
    };
    lines.map(|line| line.split_whitespace().map(shape).collect::<Vec<_>>().join(" ")).collect()
}

#[test]
fn the_instructions_are_those_that_llvm_chooses() {
    let Some(llvm) = Llvm::find() else { return };
    for processor in ["gfx803", "gfx810", "gfx900", "gfx942", "gfx1030", "gfx1100", "gfx1200"] {
        select(processor, &module());
        let ours = context(&Target::new(processor).unwrap()).compile_object(module()).unwrap();
        let theirs = accesses(&llvm.compile(&module(), processor).unwrap());
        assert_eq!(theirs.len(), 32);
        assert_eq!(accesses(&ours.bytes), theirs, "{processor}");
    }
}

#[test]
fn what_has_no_instruction_is_refused() {
    refuses("gfx700", &module(), "no components of 16 bits");
    refuses("gfx900", &module().replace("<2 x float>", "<2 x i8>"), "components of 16 or 32 bits");
    refuses("gfx900", &module().replace("i32 61", "i32 128"), "seven bits");
}
