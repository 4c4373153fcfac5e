//! Generic processors, and target ids.

use crate::*;
use gisel_amdgpu_isa::PROCESSORS;

/// It has a 64-bit product, a transcendental result that is used at once, mixed precision and a stack.
fn varied_kernel() -> String {
    kernel(
        "%slots = alloca [40 x i32], addrspace(5)
         %at = getelementptr i32, ptr addrspace(1) %in, i32 %id
         %x = load i32, ptr addrspace(1) %at
         %low = and i32 %x, 15
         %slot = getelementptr i32, ptr addrspace(5) %slots, i32 %low
         store volatile i32 %x, ptr addrspace(5) %slot
         %y = load volatile i32, ptr addrspace(5) %slot
         %wide = zext i32 %y to i64
         %square = mul i64 %wide, %wide
         %shifted = lshr i64 %square, 32
         %high = trunc i64 %shifted to i32
         %half = uitofp i32 %low to half
         %float = fpext half %half to float
         %power = call float @llvm.amdgcn.exp2.f32(float %float)
         %mixed = call float @llvm.fma.f32(float %float, float %float, float %power)
         %whole = fptoui float %mixed to i32
         %sum = add i32 %high, %whole
         store i32 %sum, ptr addrspace(1) %mine",
    )
}

#[test]
fn generic_code_runs_on_every_member() {
    let input = scrambled(64);
    let value = |&x: &u32| {
        (((u64::from(x).pow(2)) >> 32) as u32).wrapping_add((x & 15).pow(2) + (1 << (x & 15)))
    };
    let cases = one_case(&input, &input.iter().map(value).collect::<Vec<_>>());
    let case = &CaseFile::parse(&cases).unwrap().cases[0];
    for generic in PROCESSORS.iter().filter(|it| it.is_generic()) {
        let target = Target::new(generic.name).unwrap();
        agrees_with_llvm(&target, &varied_kernel(), &cases);
        let object = context(&target).compile_object(varied_kernel()).unwrap().bytes;
        for member in generic.members {
            let verdict = case.run(&mut Simulator::load_on(&object, member.name).unwrap());
            assert!(verdict.passed(), "{} on {}: {verdict}", generic.name, member.name);
        }
        let error = Simulator::load_on(&object, "gfx90a").map(drop).unwrap_err().to_string();
        assert!(error.ends_with(&format!("it is for {}, not gfx90a", generic.name)), "{error}");
    }
}

#[test]
fn the_header_and_the_target_id_are_llvms() {
    let Some(llvm) = Llvm::find() else { return };
    let text = "define amdgpu_kernel void @k() { ret void }";
    let generics = PROCESSORS.iter().filter(|it| it.is_generic()).map(|it| (it.name, ""));
    for (id, features) in generics.chain([
        ("gfx9-4-generic:sramecc+:xnack-", "+sramecc,-xnack"),
        ("gfx9-generic:xnack+", "+xnack"),
    ]) {
        let ours = context(&Target::new(id).unwrap()).compile_object(text).unwrap().bytes;
        let (cpu, features) =
            (format!("-mcpu={}", id.split(':').next().unwrap()), format!("-mattr={features}"));
        let flags = ["-mtriple=amdgcn-amd-amdhsa", &cpu, &features, "-filetype=obj"];
        let theirs = llvm.run("llc", &flags, text.as_bytes(), "ll").unwrap();
        // The identification, with the ABI's version, and the flags.
        assert_eq!([&ours[..16], &ours[48..52]], [&theirs[..16], &theirs[48..52]], "{id}");
        let named = format!("amdgcn-amd-amdhsa--{id}");
        for object in [ours, theirs] {
            assert!(object.windows(named.len()).any(|it| it == named.as_bytes()), "{id}");
        }
    }
}

#[test]
fn a_target_id_sets_what_features_do() {
    let text = varied_kernel();
    let compile = |target: Target| context(&target).compile_object(&text).unwrap().bytes;
    let expected =
        compile(Target::new("gfx942").unwrap().with_features("+sramecc,-xnack").unwrap());
    for id in ["gfx942:sramecc+:xnack-", "amdgcn-amd-amdhsa--gfx942:xnack-:sramecc+"] {
        assert_eq!(compile(Target::new(id).unwrap()), expected, "{id}");
    }
    assert_ne!(compile(Target::new("gfx942").unwrap()), expected);
    for (id, message) in [
        ("gfx1100:xnack-", "gfx1100 has no xnack setting"),
        ("gfx9-generic:sramecc+", "gfx9-generic has no sramecc setting"),
        ("gfx942:xnack+:xnack-", "the target id sets xnack twice"),
        ("gfx942:xnack", "unknown setting \"xnack\""),
        ("gfx942:", "unknown setting \"\""),
        ("gfx943:xnack+", "unknown processor \"gfx943\""),
    ] {
        let error = Target::new(id).unwrap_err();
        assert!(
            error.kind() == ErrorKind::Unsupported && error.message().starts_with(message),
            "{error}"
        );
    }
}

#[test]
fn what_only_some_members_have_is_refused() {
    let dot = kernel(
        "%x = call i32 @llvm.amdgcn.udot4(i32 %id, i32 %id, i32 0, i1 false)
         store i32 %x, ptr addrspace(1) %mine",
    );
    refuses("gfx9-generic", &dot, "gfx9-generic has no");
    let fp8 = kernel(
        "%x = call float @llvm.amdgcn.cvt.f32.fp8(i32 %id, i32 0)
         store float %x, ptr addrspace(1) %mine",
    );
    refuses("gfx9-4-generic", &fp8, "gfx9-4-generic has no");
}
