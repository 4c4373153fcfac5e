//! A context's options, its list of refusals, and disassembly.

use gisel_amdgpu::{Context, ErrorKind, FpContract, Options, Stage, Target, disassemble};
use gisel_tests::llvm::Llvm;
use gisel_tests::llvm_tool;

pub fn context(processor: &str, change: impl FnOnce(&mut Options)) -> Context {
    let (mut context, mut options) =
        (Context::new(&Target::new(processor).unwrap()), Options::default());
    change(&mut options);
    context.set_options(options);
    context
}

/// What one of LLVM's tools prints for a code object. It must have nothing to complain of.
pub fn inspect(tool: &str, flags: &[&str], object: &[u8]) -> Option<String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, object).unwrap();
    let output = llvm_tool(tool)?.args(flags).arg(file.path()).output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    let complaints = String::from_utf8(output.stderr).unwrap();
    // The sources of line tables are not here.
    let is_fine = complaints.lines().all(|line| line.contains("failed to find source"));
    assert!(output.status.success() && is_fine, "{text}\n{complaints}");
    Some(text)
}

const SUMS: &str = "
    define amdgpu_kernel void @k(ptr addrspace(1) %p, float %a) {
      %x = load volatile float, ptr addrspace(1) %p
      %y = fmul float %x, %a
      %z = fsub float %y, %x
      store float %z, ptr addrspace(1) %p
      ret void
    }";

#[test]
fn fast_contraction_is_the_flag_on_everything() {
    let mut plain = context("gfx942", |_| {});
    let flagged = SUMS.replace("fmul", "fmul contract").replace("fsub", "fsub contract");
    let fast = context("gfx942", |it| it.fp_contract = FpContract::Fast).compile_object(SUMS);
    assert!(fast == plain.compile_object(flagged) && fast != plain.compile_object(SUMS));
}

#[test]
fn kept_kernels_give_the_object_of_a_module_with_only_those() {
    let kept = "
        @seen = addrspace(1) global i32 1
        define internal void @shared() noinline { store volatile i32 1, ptr addrspace(1) @seen ret void }
        define amdgpu_kernel void @a() { call void @shared() ret void }
        define amdgpu_kernel void @b() { ret void }";
    let others = "
        @table = internal addrspace(1) global ptr @visible
        define void @visible() { ret void }
        define amdgpu_kernel void @c() { call void @shared() call void @llvm.unheard.of() ret void }
        define amdgpu_kernel void @d(fp128 %x) { ret void }";
    let whole = [kept, others].concat();
    let keeping = |names: &[&str]| {
        context("gfx1100", |it| it.kernels = Some(names.iter().map(|&it| it.into()).collect()))
    };
    let mut plain = context("gfx1100", |_| {});
    assert!(
        keeping(&["b", "a"]).compile_object(&whole).unwrap() == plain.compile_object(kept).unwrap()
    );
    let selected = plain.compile(kept, Stage::Selected).unwrap();
    assert_eq!(keeping(&["b"]).emit_object(selected).unwrap().kernels.len(), 1);
    for (name, cause) in [("c", "unheard"), ("d", "fp128"), ("visible", "no kernel \"visible\"")] {
        let error = keeping(&[name]).compile_object(&whole).unwrap_err();
        assert!(error.message().contains(cause), "{error}");
    }
    // A variable that a host can look up is kept, and so it cannot be left out for being refused.
    for (words, is_kept) in [("", true), ("weak", true), ("internal", false)] {
        let text = format!("@wide = {words} addrspace(1) global fp128 undef {kept}");
        assert_eq!(keeping(&["b"]).compile_object(text).is_err(), is_kept, "{words}");
    }
}

#[test]
fn local_memory_at_launch_limits_occupancy_as_static_memory_does() {
    let kernel = |attribute: &str| {
        SUMS.replace(
            ") {",
            &format!(") \"amdgpu-flat-work-group-size\"=\"256,256\" {attribute} {{"),
        )
    };
    let stats = |bytes, text: String| {
        let object = context("gfx942", |it| it.launch_lds_bytes = bytes).compile_object(text);
        object.map(|it| (it.kernels[0].occupancy, it.kernels[0].lds_bytes))
    };
    // Two groups of four waves share 64 KiB and four SIMDs.
    assert_eq!(stats(0, kernel("")), Ok((8, 0)));
    assert_eq!(stats(0, kernel("\"amdgpu-lds-size\"=\"32768\"")), Ok((2, 32768)));
    assert_eq!(stats(32768, kernel("")), Ok((2, 0)));
    assert_eq!(stats(32768, kernel("\"amdgpu-lds-size\"=\"4\"")), Ok((1, 4)));
    for bytes in [65533, u32::MAX] {
        let error = stats(bytes, kernel("\"amdgpu-lds-size\"=\"4\"")).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Limit);
    }
}

#[test]
fn one_compile_gives_what_two_do() {
    let mut old = context("gfx600", |_| {});
    let refusal = old.compile_object(SUMS).unwrap_err();
    assert_eq!(old.compile_object_and_assembly(SUMS).unwrap_err(), refusal);
    let mut context = context("gfx1100", |_| {});
    let apart = (context.compile_object(SUMS).unwrap(), context.compile_assembly(SUMS).unwrap());
    assert!(context.compile_object_and_assembly(SUMS).unwrap() == apart);
}

#[test]
fn a_check_lists_every_refusal_once() {
    // Each line that is refused ends with a word of the cause.
    let text = "
        @local = thread_local addrspace(1) global i32 0 ; thread-local
        @placed = addrspace(1) global i32 0, section \"own\" ; section
        declare i32 @absent(i32)
        define internal i32 @long(i32 %x) {
          %y = sitofp i32 %x to fp128 ; fp128
          ret i32 0
        }
        define amdgpu_kernel void @first(ptr addrspace(1) %p, i32 %n) {
          %a = call i32 @llvm.unheard.of(i32 %n) ; unheard
          %b = call i32 @llvm.unheard.of(i32 %a)
          %c = call i32 @absent(i32 %b) ; absent
          %d = call i32 @long(i32 %c)
          %e = call i32 @llvm.amdgcn.permlane64.i32(i32 %d) ; permlane64
          store i32 %e, ptr addrspace(1) %p
          ret void
        }
        define amdgpu_kernel void @second() \"target-features\"=\"+wavefrontsize32\" { ; waves
          ret void
        }
        define amdgpu_kernel void @third() naked { ret void } ; naked";
    let mut context = context("gfx900", |_| {});
    let errors = context.check(text);
    let expected =
        (1..).zip(text.lines()).filter_map(|(at, it)| Some((at, it.split_once("; ")?.1)));
    assert_eq!(errors.len(), expected.clone().count(), "{errors:#?}");
    for (error, (line, cause)) in errors.iter().zip(expected) {
        assert_eq!(error.loc().line_and_column(text).unwrap().0, line, "{error}");
        assert!(error.message().to_lowercase().contains(cause), "{error}");
    }
    assert_eq!(context.check(SUMS), []);
    assert_eq!(context.check("define"), [context.compile_object("define").unwrap_err()]);
    let calls: String = (0..150).map(|it| format!("call void @llvm.unheard.{it}()\n")).collect();
    assert_eq!(context.check(format!("define void @f() {{ {calls} ret void }}")).len(), 100);
}

/// Each instruction's address and words, and its text up to the first comma. The rest can be spelt in
/// several ways, and so can the operand of a branch, a wait or a hint.
fn instructions(listing: &str) -> Vec<String> {
    let describe = |(text, comment): (&str, &str)| {
        let start = text.split_once(',').map_or(text.split(' ').next().unwrap(), |it| it.0);
        format!("{start} {}", comment.split(" <").next().unwrap())
    };
    listing
        .lines()
        .filter_map(|line| line.strip_prefix('\t')?.split_once("// "))
        .map(describe)
        .collect()
}

#[test]
fn disassembly_agrees_with_llvms() {
    let Some(llvm) = Llvm::find() else { return };
    let text = include_str!("../../kernels/collatz.ll");
    for (processor, features) in [("gfx942", ""), ("gfx1100", ""), ("gfx1201", "+wavefrontsize64")]
    {
        let target = Target::new(processor).unwrap().with_features(features).unwrap();
        let ours = Context::new(&target).compile_object(text).unwrap().bytes;
        let theirs = features.is_empty().then(|| llvm.compile(text, processor).unwrap());
        for object in theirs.into_iter().chain([ours]) {
            let listing = disassemble(&object).unwrap();
            let (_, branch) = listing.split_once(" <").unwrap();
            assert!(listing.contains(&format!("// {}:", &branch[..12])), "{listing}");
            let found = instructions(&listing);
            let flags = ["-d", &format!("--mattr={features}")];
            let expected = instructions(&inspect("llvm-objdump", &flags, &object).unwrap());
            // LLVM goes on into the padding.
            assert!(found.len() > 20);
            assert_eq!(found, expected[..found.len()]);
        }
    }
}

#[test]
fn a_damaged_object_is_disassembled_or_refused() {
    let object = context("gfx1100", |_| {}).compile_object(SUMS).unwrap().bytes;
    let mut rng = fastrand::Rng::with_seed(0);
    let mutants = (0..2000).map(|_| gisel_tests::fuzz::mutate_bits(&object, &mut rng));
    let kinds: Vec<_> = mutants.filter_map(|it| Some(disassemble(it).err()?.kind())).collect();
    assert!(kinds.contains(&ErrorKind::Invalid) && !kinds.contains(&ErrorKind::Internal));
    assert_eq!(disassemble(SUMS).unwrap_err().kind(), ErrorKind::Invalid);
}
