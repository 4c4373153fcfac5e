//! The intrinsic table against LLVM 22: its names, signatures and effects.

use crate::{agrees_with_llvm, kernel, one_case, refuses};
use gisel::build::Signature;
use gisel::ir::{Intrinsic, IntrinsicType, Kind, Props};
use gisel_amdgpu::target::dialect::DIALECT;
use gisel_amdgpu::{Context, Error, ErrorKind, Stage, Target, Type};
use gisel_tests::llvm::Llvm;
use gisel_tests::llvm_header;
use std::collections::BTreeSet;

/// Every intrinsic of every target, from the table that LLVM's build generates.
pub fn llvm_names() -> Option<BTreeSet<String>> {
    let table = llvm_header("llvm/IR/IntrinsicImpl.inc")?;
    let names = table.lines().filter_map(|line| line.trim().strip_prefix('"')?.split_once("\\0"));
    let names = names.map(|(name, _)| name.to_owned()).filter(|name| name.starts_with("llvm."));
    Some(names.collect())
}

/// The asynchronous loads to LDS and their marks came after LLVM 22.
fn is_newer(name: &str) -> bool {
    name.ends_with("asyncmark") || name.contains(".load.async.")
}

/// For each name, the intrinsic that it is taken for. A call that fits no signature brings that out.
fn taken_for(names: &[String]) -> Vec<Option<String>> {
    let mut module = Target::new("gfx1100").unwrap().builder();
    let mut f = module.function(Signature::function("f")).unwrap();
    let verdict = |name: &String| {
        let error = f.call_intrinsic(name, &[Type::I8; 3], &[]).map(drop).expect_err(name);
        match error.message().split('`').collect::<Vec<_>>()[..] {
            ["this call to ", meant, ..] => Some(meant.to_owned()),
            ["the intrinsic ", named, _] if named == name => {
                assert_eq!(error.kind(), ErrorKind::Unsupported);
                None
            }
            _ => panic!("{name}: {error}"),
        }
    };
    names.iter().map(verdict).collect()
}

#[test]
fn each_of_llvms_names_is_itself_or_unsupported() {
    let Some(all) = llvm_names() else { return };
    assert!(all.len() > 10_000 && all.contains("llvm.amdgcn.fdot2.f32.bf16"));
    for suffix in ["", ".f32", ".bf16", ".v4i32.p1", ".float"] {
        let names: Vec<String> = all.iter().map(|name| format!("{name}{suffix}")).collect();
        for (name, meant) in names.iter().zip(taken_for(&names)) {
            // LLVM takes the longest name that ends at a dot.
            let mut stems = std::iter::successors(Some(&**name), |it| Some(it.rsplit_once('.')?.0));
            let longest = stems.find(|&stem| all.contains(stem));
            assert!(meant.is_none() || meant.as_deref() == longest, "{name} is read as {meant:?}");
        }
    }
}

#[test]
fn each_of_our_names_is_llvms_and_is_found() {
    let Some(all) = llvm_names() else { return };
    let generic = DIALECT.all_generic_opcodes().map(|(_, info)| info.intrinsic);
    let names = generic.chain(DIALECT.intrinsics.iter().map(|intrinsic| intrinsic.name));
    let names: Vec<String> = names.filter(|name| !name.is_empty()).map(String::from).collect();
    for (name, meant) in names.iter().zip(taken_for(&names)) {
        // After a `!` is what a call says in metadata.
        assert!(
            all.contains(name.split('!').next().unwrap()) || is_newer(name),
            "LLVM has no {name}"
        );
        assert_eq!(meant.as_ref(), Some(name));
    }
}

pub fn spelling(ty: Type) -> String {
    match (ty.kind(), ty.bits()) {
        _ if ty.is_vector() => format!("<{} x {}>", ty.lanes(), spelling(ty.element())),
        (Kind::Int, bits) => format!("i{bits}"),
        (Kind::Float, 16) => "half".into(),
        (Kind::Float, 32) => "float".into(),
        (Kind::Float, _) => "double".into(),
        (Kind::BFloat, _) => "bfloat".into(),
        (Kind::Pointer, _) => format!("ptr addrspace({})", ty.space()),
    }
}

/// A call that fits our signature. Each overloaded type is another, where LLVM 22 allows that.
fn call(intrinsic: &Intrinsic) -> String {
    let ty = |ty: &IntrinsicType| match *ty {
        IntrinsicType::Is(ty) | IntrinsicType::Imm(ty) => spelling(ty),
        IntrinsicType::Int(number) => ["i64", "i32"][usize::from(number % 2)].into(),
        IntrinsicType::Float(number) => ["float", "half"][usize::from(number % 2)].into(),
        IntrinsicType::Pointer(number) => format!("ptr addrspace({number})"),
        // Its sum is a third type of floats.
        IntrinsicType::Any(_) if intrinsic.name.ends_with("16x16x32.f16") => "double".into(),
        // Some of the raw forms take only floats.
        IntrinsicType::Any(_) if intrinsic.name.ends_with(".format") => "float".into(),
        IntrinsicType::Any(number) => format!("<{number} x i32>"),
        IntrinsicType::Rest => unreachable!("the table gives each argument"),
    };
    let result =
        match intrinsic.results.strip_suffix(&[IntrinsicType::Rest]).unwrap_or(intrinsic.results) {
            [] => "void".into(),
            [only] => ty(only),
            several => format!("{{ {} }}", several.iter().map(ty).collect::<Vec<_>>().join(", ")),
        };
    let arguments = intrinsic.params.iter().map(|param| format!("{} zeroinitializer", ty(param)));
    format!("call {result} @{}({})\n", intrinsic.name, arguments.collect::<Vec<_>>().join(", "))
}

/// LLVM's parser declares what is called, with its attributes, and refuses a wrong signature.
#[test]
fn signatures_and_effects_are_llvms() {
    let Some(llvm) = Llvm::find() else { return };
    let known =
        || DIALECT.intrinsics.iter().filter(|it| !is_newer(it.name) && !it.name.contains('!'));
    let calls: String = known().map(call).collect();
    let text = format!("define void @f() {{\n{calls}ret void\n}}");
    let printed = llvm.run("opt", &["-S", "-disable-verify"], text.as_bytes(), "ll").unwrap();
    let printed = String::from_utf8(printed).unwrap();
    let callees = printed.lines().filter(|line| line.contains(" call "));
    let callees: Vec<_> = callees.filter_map(|line| line.split(['@', '(']).find(is_name)).collect();
    assert_eq!(callees.len(), known().count());
    for (intrinsic, callee) in known().zip(callees) {
        let name = intrinsic.name;
        let types = intrinsic.results.iter().chain(intrinsic.params);
        let overloads: BTreeSet<_> = types.filter_map(|ty| ty.overload()).collect();
        // Later versions of LLVM overload its count of records too.
        let expected = overloads.len() - usize::from(name.ends_with(".make.buffer.rsrc"));
        assert_eq!(callee[name.len()..].matches('.').count(), expected, "{callee}");

        let (before, params) = printed.rsplit_once(&format!("@{callee}(")).unwrap();
        let params = params.lines().next().unwrap().split(", ");
        // The end of a range is no parameter.
        let params = params.filter(|it| !it.starts_with(char::is_numeric));
        for (ours, theirs) in intrinsic.params.iter().zip(params) {
            assert_eq!(matches!(ours, IntrinsicType::Imm(_)), theirs.contains("immarg"), "{name}");
        }

        let attributes = before.rsplit_once("; Function Attrs:").unwrap().1;
        let has = |props| DIALECT.props(intrinsic.opcode).intersects(props);
        let is_pure = attributes.contains("memory(none)");
        let only_reads = attributes.contains("read)");
        let is_convergent = attributes.contains("convergent");
        assert!(!is_convergent || has(Props::CONVERGENT | Props::EFFECTS), "{name}");
        assert!(is_pure || has(Props::LOADS | Props::STORES | Props::EFFECTS), "{name}");
        assert!(is_pure || only_reads || has(Props::STORES | Props::EFFECTS), "{name}");
    }
}

fn is_name(word: &&str) -> bool {
    word.starts_with("llvm.")
}

fn compile(call: &str, processor: &str) -> Result<String, Error> {
    let text = format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %p, i32 %x, float %f) {{
           {call}
           ret void
         }}"
    );
    let mut context = Context::new(&Target::new(processor).unwrap());
    let module = context.compile(&text, Stage::Selected)?;
    Ok(context.print_mir(&module))
}

#[test]
fn calls_that_llvm_refuses_are_invalid_and_others_at_most_unsupported() {
    use ErrorKind::{Invalid, Unsupported};
    let bfloats = "<2 x bfloat> poison, <2 x bfloat> poison, float %f, i1 false";
    for (call, kind, cause) in [
        (&*format!("float @llvm.amdgcn.fdot2.bf16.f32({bfloats})"), Unsupported, "fdot2.bf16.f32"),
        (&format!("float @llvm.amdgcn.fdot2({bfloats})"), Invalid, "argument 1 must be <2 x f16>"),
        ("i32 @llvm.amdgcn.mbcnt.lo.i32(i32 %x, i32 %x)", Unsupported, "mbcnt.lo.i32"),
        ("i32 @llvm.amdgcn.s.getreg(i16 1)", Invalid, "a constant i32, not i16"),
        ("i32 @llvm.amdgcn.s.getreg(i32 %x)", Invalid, "must be a constant"),
        ("i1 @llvm.amdgcn.is.shared(ptr addrspace(1) %p)", Invalid, "must be p0"),
        ("float @llvm.amdgcn.rcp.f32(double 1.0)", Invalid, "must be f32, not f64"),
        ("<2 x half> @llvm.amdgcn.rcp.v2f16(<2 x half> poison)", Unsupported, "amdgcn.rcp`"),
        ("i64 @llvm.amdgcn.ubfe.i64(i64 1, i32 %x, i32 %x)", Unsupported, "amdgcn.ubfe`"),
        ("{ i8, i8 } @llvm.amdgcn.readfirstlane({ i8, i8 } poison)", Unsupported, "more values"),
        ("i32 @llvm.ctlz.i32(i32 %x, i32 0)", Invalid, "a constant i1"),
        ("i32 @llvm.expect.i32(i32 %x, float %f)", Invalid, "argument 2"),
        ("i32 @llvm.assume(i1 true)", Invalid, "0 results"),
        ("i1 @llvm.is.fpclass.f32(float %f, i8 3)", Invalid, "a constant i32"),
        ("i32 @llvm.is.constant.i32(i32 %x)", Invalid, "result 1 must be i1"),
    ] {
        let error = compile(&format!("%r = call {call}"), "gfx1100").expect_err(call);
        assert!(error.kind() == kind && error.message().contains(cause), "{call}: {error}");
    }
}

#[test]
fn an_overloaded_intrinsic_takes_any_type_suffixes() {
    let root = |suffix| {
        let call = format!(
            "%r = call float @llvm.amdgcn.sqrt{suffix}(float %f)
             store float %r, ptr addrspace(1) %p"
        );
        compile(&call, "gfx900").unwrap()
    };
    assert!(root(".f32").contains("V_SQRT_F32"));
    for suffix in ["", ".float", ".f64", ".f32.1"] {
        assert_eq!(root(suffix), root(".f32"));
    }
}

#[test]
fn calls_in_mir_are_checked_alike() {
    let text = "declare float @llvm.amdgcn.rcp.f32(float)
        define float @f(float %x) {
          %r = call float @llvm.amdgcn.rcp.f32(float %x)
          ret float %r
        }";
    let mut context = Context::new(&Target::new("gfx1100").unwrap());
    let module = context.read(text).unwrap();
    let mir = context.print_mir(&module);
    context.compile(&mir, Stage::Selected).unwrap();
    for (name, kind) in [("rcp.exact", ErrorKind::Unsupported), ("fmed3.f32", ErrorKind::Invalid)] {
        let error = context.compile(mir.replace("rcp.f32", name), Stage::Selected).unwrap_err();
        assert_eq!(error.kind(), kind, "{name}: {error}");
    }
}

#[test]
fn a_dot_product_of_bfloats_is_not_one_of_halves() {
    let text = kernel(
        "%a = load <2 x bfloat>, ptr addrspace(1) %in
         %next = getelementptr i32, ptr addrspace(1) %in, i32 1
         %b = load <2 x bfloat>, ptr addrspace(1) %next
         %c = uitofp i32 %id to float
         %v = call float @llvm.amdgcn.fdot2.f32.bf16(<2 x bfloat> %a, <2 x bfloat> %b, float %c, i1 false)
         store float %v, ptr addrspace(1) %mine",
    );
    // 1 * 3 + 2 * 4.
    let sums: Vec<_> = (0..64u8).map(|id| (11.0 + f32::from(id)).to_bits()).collect();
    for processor in ["gfx950", "gfx1100", "gfx1200"] {
        let cases = one_case(&[0x4000_3f80, 0x4080_4040], &sums);
        agrees_with_llvm(&Target::new(processor).unwrap(), &text, &cases);
    }
    refuses("gfx942", &text, "gfx942 has no V_DOT2_F32_BF16");
}

#[test]
fn atomic_extremes_read_and_write_their_address() {
    let text = kernel(
        "%x = uitofp i32 %id to float
         store float %x, ptr addrspace(1) %mine
         %old = call float @llvm.amdgcn.global.atomic.fmin.num.f32.p1(ptr addrspace(1) %mine, float 40.0)
         %flat = addrspacecast ptr addrspace(1) %mine to ptr
         %unused = call float @llvm.amdgcn.flat.atomic.fmax.num.f32.p0(ptr %flat, float 10.0)
         %new = load float, ptr addrspace(1) %mine
         %v = fadd float %old, %new
         store float %v, ptr addrspace(1) %mine",
    );
    let sums: Vec<_> = (0..64u8).map(|id| f32::from(id + id.clamp(10, 40)).to_bits()).collect();
    agrees_with_llvm(&Target::new("gfx1200").unwrap(), &text, &one_case(&[0], &sums));
    refuses("gfx1100", &text, "gfx1100 has no such instruction");
}
