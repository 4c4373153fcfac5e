//! Every image intrinsic, with each size of its values, against what `llc` selects.

use crate::intrinsics::spelling;
use crate::listing::{Shader, marker, select_as_llvm_does};
use crate::*;
use gisel::Type;
use gisel::ir::{Intrinsic, IntrinsicType};
use gisel_amdgpu::target::dialect::DIALECT;

pub const WITH_IMAGES: [&str; 7] =
    ["gfx600", "gfx700", "gfx803", "gfx900", "gfx1030", "gfx1100", "gfx1200"];

/// How a call departs from one that reads all of four floats.
#[derive(Clone, Copy, Debug, Default)]
struct Variant {
    a16: bool,
    g16: bool,
    /// For an atomic operation: it has 64 bits.
    d16: bool,
    /// For an atomic operation: nothing reads its result.
    is_partly_read: bool,
    reports: u8,
    dmask: u8,
}

const PLAIN: Variant =
    Variant { a16: false, g16: false, d16: false, is_partly_read: false, reports: 0, dmask: 15 };
const VARIANTS: [Variant; 8] = [
    PLAIN,
    Variant { a16: true, g16: true, dmask: 0b1101, ..PLAIN },
    Variant { g16: true, is_partly_read: true, ..PLAIN },
    Variant { a16: true, d16: true, dmask: 0b0110, ..PLAIN },
    Variant { d16: true, ..PLAIN },
    Variant { reports: 1, is_partly_read: true, ..PLAIN },
    Variant { reports: 2, dmask: 0b0100, ..PLAIN },
    Variant { reports: 1, d16: true, dmask: 0b1011, ..PLAIN },
];

/// A constant whose elements are the markers after `count`.
fn constant(ty: Type, count: &mut u32) -> String {
    if ty.is_vector() {
        let lanes = (0..ty.lanes()).map(|_| constant(ty.element(), count));
        return format!("{} <{}>", spelling(ty), lanes.collect::<Vec<_>>().join(", "));
    }
    *count += 2;
    let bits = marker(*count, ty.bits());
    match ty {
        Type::F16 => format!("half 0xH{bits:04X}"),
        Type::BF16 => format!("bfloat 0xR{bits:04X}"),
        Type::F32 => format!("float {:#018x}", f64::from(f32::from_bits(bits)).to_bits()),
        Type::I64 => format!("i64 {}", u64::from(marker(*count + 1, 32)) << 32 | u64::from(bits)),
        _ => format!("{} {bits}", spelling(ty)),
    }
}

fn atomic_type(name: &str, is_wide: bool) -> Type {
    let lanes = if is_wide { 4 } else { 2 };
    match name {
        _ if name.contains(".bf16") => Type::BF16.times(lanes),
        _ if name.contains(".f16") => Type::F16.times(lanes),
        _ if name.contains(".fm") || name.contains(".flt") => Type::F32,
        _ => Type::int(16 * lanes),
    }
}

/// A shader that makes the call with markers, and returns what it gives.
fn shader(intrinsic: &Intrinsic, variant: Variant) -> Shader {
    let name = intrinsic.name;
    let (is_atomic, loads) = (name.contains(".atomic."), intrinsic.results.len() == 2);
    let gathers = name.contains(".gather4") || name.contains(".msaa.load.2");
    let dmask = if gathers { 1 << variant.dmask.trailing_zeros() } else { variant.dmask };
    let lanes = if gathers { 4 } else { dmask.count_ones() };
    let float = |is_narrow| if is_narrow { Type::F16 } else { Type::F32 };
    let data = match float(variant.d16) {
        _ if is_atomic => atomic_type(name, variant.d16),
        element if lanes == 1 => element,
        element => element.times(lanes),
    };
    let reports = match variant.reports {
        // `llc` cannot select a gather of halves with a status.
        _ if !loads || gathers && variant.d16 => 0,
        // On gfx12 it gives a load with `lwe` alone a status that nothing has written.
        2 if !intrinsic.params.contains(&IntrinsicType::Imm(Type::I1)) => 3,
        reports => reports,
    };
    let has_bias = name.contains(".b.");
    let (mut count, last) = (0, intrinsic.params.len() - 1);
    let argument = |(index, param): (usize, &IntrinsicType)| match *param {
        IntrinsicType::Imm(Type::I1) => format!("i1 {}", variant.a16),
        IntrinsicType::Imm(_) if index == last => format!("i32 {}", 2 * u8::from(variant.g16)),
        IntrinsicType::Imm(_) if index == last - 1 => format!("i32 {reports}"),
        IntrinsicType::Imm(_) => format!("i32 {dmask}"),
        IntrinsicType::Is(ty) => constant(ty, &mut count),
        // Any data comes first.
        _ if *param == intrinsic.params[0] => constant(data, &mut count),
        IntrinsicType::Int(_) => constant(float(variant.a16).as_int(), &mut count),
        IntrinsicType::Float(3) if !has_bias => constant(float(variant.g16), &mut count),
        IntrinsicType::Float(_) => constant(float(variant.a16), &mut count),
        IntrinsicType::Any(7) => "<8 x i32> %image".into(),
        _ => "<4 x i32> %sampler".into(),
    };
    let arguments =
        intrinsic.params.iter().enumerate().map(argument).collect::<Vec<_>>().join(", ");
    let (ty, call) = (spelling(data), format!("@{name}({arguments})"));
    let (result, results, body) = if intrinsic.results.is_empty() {
        ("void".into(), 0, format!("call void {call}\nret void"))
    } else if is_atomic && variant.is_partly_read {
        ("void".into(), 0, format!("%t = call {ty} {call}\nret void"))
    } else {
        let (kept, keep) = match data.bits() / 32 {
            words if is_atomic => (Type::F32.times(words), "bitcast TY %t to KEPT"),
            4 if variant.is_partly_read => {
                (Type::F32.times(2), "shufflevector TY %t, TY poison, <2 x i32> <i32 3, i32 1>")
            }
            _ => (data, "bitcast TY %t to KEPT"),
        };
        let get = match reports {
            0 => "%t = call TY CALL\n%s = add i32 0, 0",
            _ => {
                "%p = call { TY, i32 } CALL
                  %t = extractvalue { TY, i32 } %p, 0\n%s = extractvalue { TY, i32 } %p, 1"
            }
        };
        let body = format!(
            "{get}\n%k = {keep}\n%f = bitcast i32 %s to float
             %a = insertvalue {{ float, KEPT }} poison, float %f, 0
             %b = insertvalue {{ float, KEPT }} %a, KEPT %k, 1\nret {{ float, KEPT }} %b"
        );
        let fill = |text: &str| text.replace("KEPT", &spelling(kept)).replace("TY", &ty);
        (fill("{ float, KEPT }"), 1 + kept.bits() as usize / 32, fill(&body).replace("CALL", &call))
    };
    let parameters = "<8 x i32> inreg %image, <4 x i32> inreg %sampler";
    Shader { text: format!("define amdgpu_ps {result} @f({parameters}) {{\n{body}\n}}\n"), results }
}

fn intrinsics() -> impl Iterator<Item = &'static Intrinsic> {
    DIALECT.intrinsics.iter().filter(|it| it.name.contains(".image.") && !it.name.contains("bvh"))
}

fn is_accepted(context: &mut Context, shader: &Shader) -> bool {
    match context.compile(&shader.text, Stage::Legalized) {
        Ok(_) => true,
        Err(error) if error.kind() == ErrorKind::Unsupported => false,
        Err(error) => panic!("{}: {error}", shader.text),
    }
}

#[test]
fn every_image_intrinsic_is_accepted_on_some_processor() {
    let mut contexts = ["gfx1030", "gfx1200"].map(|it| Context::new(&Target::new(it).unwrap()));
    assert_eq!(intrinsics().count(), 758);
    for intrinsic in intrinsics() {
        let shader = shader(intrinsic, PLAIN);
        assert!(contexts.iter_mut().any(|it| is_accepted(it, &shader)), "{}", intrinsic.name);
    }
}

#[test]
fn instructions_operands_and_packing_are_those_of_llvm() {
    let processors = [
        "gfx1200", "gfx1100", "gfx1030", "gfx1010", "gfx810", "gfx90a", "gfx900", "gfx803",
        "gfx700", "gfx600",
    ];
    // It has no factor in common with the numbers of variants and of dimensions.
    let stride = if gisel_tests::is_full_run() { 1 } else { 71 };
    for (turn, processor) in processors.into_iter().enumerate() {
        let mut context = Context::new(&Target::new(processor).unwrap());
        let calls = intrinsics().flat_map(|intrinsic| VARIANTS.map(|it| (intrinsic, it)));
        let calls = calls.skip(7 * turn % stride).step_by(stride);
        let shaders = calls.map(|(intrinsic, variant)| shader(intrinsic, variant));
        let accepted: Vec<_> = shaders.filter(|it| is_accepted(&mut context, it)).collect();
        println!("{processor}: {} calls", accepted.len());
        assert!(!accepted.is_empty());
        // What is left in a register that only pads a tuple does not matter.
        let is_set = |word: &str| {
            word != "0" && word.strip_prefix('v').is_none_or(|it| it.parse::<u8>().is_err())
        };
        for batch in accepted.chunks(500) {
            select_as_llvm_does(processor, batch, is_set);
        }
    }
}

#[test]
fn an_undeclared_intrinsic_with_many_arguments_may_have_two_signatures() {
    let longest = intrinsics().max_by_key(|it| (it.results.len(), it.params.len())).unwrap();
    let [floats, halves] = [VARIANTS[0], VARIANTS[4]].map(|it| shader(longest, it).text);
    select("gfx900", &(floats + &halves.replace("@f(", "@g("))).has("g", "IMAGE_SAMPLE");
}

/// Its descriptor differs between lanes.
const DIVERGENT: &str = "
    define amdgpu_ps float @divergent(<8 x i32> %r, <4 x i32> inreg %s, float %u, float %v) {
      %t = call <4 x float> @llvm.amdgcn.image.sample.2d(i32 15, float %u, float %v, <8 x i32> %r, <4 x i32> %s, i1 false, i32 0, i32 0)
      %z = extractelement <4 x float> %t, i32 2
      ret float %z
    }";

const COPY: &str = "
    define amdgpu_kernel void @copy(<8 x i32> %from, <8 x i32> %to, i32 %x, i32 %y, i32 %z) {
      %t = call <4 x float> @llvm.amdgcn.image.load.mip.2darray(i32 15, i32 %x, i32 %y, i32 %z, i32 1, <8 x i32> %from, i32 0, i32 1)
      call void @llvm.amdgcn.image.store.1d(<4 x float> %t, i32 15, i32 %x, <8 x i32> %to, i32 0, i32 0)
      ret void
    }\n";

#[test]
fn a_sample_in_a_waterfall_loop_fetches_only_what_is_read() {
    for processor in WITH_IMAGES {
        select(processor, DIVERGENT).has("divergent", "SI_LOOP").has("divergent", "SAMPLE_V1_V2");
    }
}

#[test]
fn halves_are_left_out_in_whole_words() {
    let text = DIVERGENT.replace("<4 x float>", "<4 x half>").replace("ret float", "ret half");
    let text = text.replace("amdgpu_ps float", "amdgpu_ps half");
    select("gfx803", &text).has("divergent", "SAMPLE_V1_V2 %, %, %, 4,");
    select("gfx900", &text).has("divergent", "SAMPLE_V1_V2 %, %, %, 12,");
}

#[test]
fn a_kernel_with_images_has_the_instructions_of_llvms() {
    let Some(llvm) = Llvm::find() else { return };
    let text = "target triple = \"amdgcn-amd-amdhsa\"
        define amdgpu_kernel void @k(<8 x i32> %r, <4 x i32> %s, float %u, float %v, i32 %x) {
          %size = call i32 @llvm.amdgcn.image.atomic.cmpswap.2d(i32 %x, i32 1, i32 %x, i32 2, <8 x i32> %r, i32 0, i32 0)
          %n = call float @llvm.amdgcn.image.getresinfo.2d(i32 1, i32 %size, <8 x i32> %r, i32 0, i32 0)
          %t = call float @llvm.amdgcn.image.sample.d.2d(i32 2, float %n, float %u, float %v, float 1.0, float %u, float %v, <8 x i32> %r, <4 x i32> %s, i1 false, i32 0, i32 0)
          %g = call <4 x half> @llvm.amdgcn.image.gather4.lz.2d(i32 4, float %t, float %v, <8 x i32> %r, <4 x i32> %s, i1 false, i32 0, i32 0)
          call void @llvm.amdgcn.image.store.1d(<4 x half> %g, i32 15, i32 %x, <8 x i32> %r, i32 0, i32 0)
          %old = call i32 @llvm.amdgcn.image.atomic.add.1d(i32 1, i32 %x, <8 x i32> %r, i32 0, i32 0)
          ret void
        }";
    // The mnemonic and the fields.
    let images = |object: &[u8]| -> Vec<String> {
        let lines = formats::disassembly(object);
        let lines = lines.iter().filter(|line| line.starts_with("image_"));
        let brief =
            |it: &String| Some([it.split_once(' ')?.0, it.split_once(" dmask")?.1].concat());
        lines.filter_map(brief).collect()
    };
    for processor in ["gfx803", "gfx810", "gfx900", "gfx1030", "gfx1100", "gfx1200"] {
        let ours = context(&Target::new(processor).unwrap()).compile_object(text).unwrap();
        assert_eq!(images(&ours.bytes).len(), 6, "{processor}");
        assert_eq!(images(&ours.bytes), images(&llvm.compile(text, processor).unwrap()));
    }
}

#[test]
fn what_images_cannot_do_is_an_error() {
    refuses("gfx942", COPY, "no such image instruction");
    refuses("gfx900", &COPY.replace("i32 0, i32 1)", "i32 1, i32 1)"), "returns a struct");
    refuses("gfx900", &COPY.replace("i32 0, i32 1)", "i32 4, i32 1)"), "`tfe` and `lwe`");
    refuses("gfx700", &COPY.replace("float", "half"), "no components of 16 bits");
    refuses("gfx900", &COPY.replace("float", "double"), "no components of that size");
    refuses("gfx900", &COPY.replace("4 x float", "5 x float"), "up to four components");
    refuses("gfx900", &COPY.replace("i32 15", "i32 16"), "four bits");
    let narrow = DIVERGENT.replace("float %u", "half %u").replace("float %v", "half %v");
    refuses("gfx803", &narrow, "no coordinates of 16 bits");
}

#[test]
fn a_code_object_cannot_have_a_status() {
    let load = "%t = call <4 x float> @llvm.amdgcn.image.load.mip.2darray";
    let text =
        COPY.replace(load, "%p = call { <4 x float>, i32 } @llvm.amdgcn.image.load.mip.2darray");
    let text = text
        .replace("i32 0, i32 1)", "i32 1, i32 1)\n%t = extractvalue { <4 x float>, i32 } %p, 0");
    select("gfx1100", &text).has("copy", "IMAGE_LOAD_MIP_V5_V4");
    let error =
        context(&Target::new("gfx1100").unwrap()).compile_object(text).map(drop).unwrap_err();
    assert!(error.kind() == ErrorKind::Unsupported && error.message().contains("`tfe`"), "{error}");
}
