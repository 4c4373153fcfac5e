//! What the reader makes of valid text.

use crate::{prepare, read, run, translate};
use gisel::ir::{Initializer, Relocation, Symbol};
use gisel::mir::print;
use gisel::{Module, Type};
use gisel_amdgpu::target::dialect::DIALECT;
use gisel_llvm::Reader;
use gisel_tests::llvm_tool;

const SAMPLE: &str = include_str!("sample.ll");

fn data(module: &Module, name: &str) -> (Vec<u8>, Vec<Relocation>) {
    match &module.globals.values().find(|global| global.name == name).unwrap().initializer {
        Initializer::Data { bytes, relocations } => (bytes.clone(), relocations.clone()),
        other => panic!("{name} is {other:?}"),
    }
}

#[test]
fn literals_have_their_bits() {
    let rows: &[(&str, u128)] = &[
        ("i1 true", 1),
        ("i8 -1", 0xFF),
        ("i8 300", 44),
        ("i32 u0xDEADBEEF", 0xDEAD_BEEF),
        ("i16 s0x0F", 0xFFFF),
        ("i64 -9223372036854775808", 1 << 63),
        ("i64 18446744073709551615", u64::MAX.into()),
        ("i65 -2", (1 << 65) - 2),
        ("i128 170141183460469231731687303715884105728", 1 << 127),
        ("half 0xH3C01", 0x3C01),
        ("half -2.500000e+00", 0xC100),
        ("half 0x3E70000000000000", 1),
        ("half +inf", 0x7C00),
        ("bfloat 0xR3F80", 0x3F80),
        ("bfloat 1.5", 0x3FC0),
        ("bfloat +nan(0x3F)", 0x7FFF),
        ("float 0.8999999761581421", 0x3F66_6666),
        ("float -0.0", 0x8000_0000),
        ("float f0x3FB8AA3B", 0x3FB8_AA3B),
        ("float 0x36A0000000000000", 1),
        ("float 0x7FF4000000000000", 0x7FA0_0000),
        ("float -qnan", 0xFFC0_0000),
        ("float +snan(0x1)", 0x7F80_0001),
        ("float +0x1.8p3", 0x4140_0000),
        ("double 1.0e-1", 0x3FB9_9999_9999_999A),
        ("double 0xFFF0000000000000", 0xFFF0 << 48),
        ("<3 x i1> <i1 true, i1 false, i1 1>", 5),
        ("<2 x i16> splat (i16 7)", 0x7_0007),
        ("i32 bitcast (float 1.0 to i32)", 0x3F80_0000),
        (
            "i64 ptrtoint (ptr getelementptr (i32, ptr null, i32 -1) to i64)",
            u128::from(-4i64 as u64),
        ),
    ];
    for &(literal, bits) in rows {
        let (bytes, _) = data(&read(format!("@g = global {literal}")).expect(literal), "g");
        assert_eq!(bytes, bits.to_le_bytes()[..bytes.len()], "{literal}");
    }
}

/// A type, indices into it, and the offset that they give.
const OFFSETS: &[(&str, &str, u64)] = &[
    ("i1", "i32 3", 3),
    ("i24", "i32 1", 4),
    ("i128", "i8 -1", -16i64 as u64),
    ("i72", "i32 1", 16),
    ("<3 x i32>", "i32 1, i32 2", 24),
    ("<5 x i8>", "i32 1", 8),
    ("<33 x i32>", "i32 1", 256),
    ("{ i8, i128 }", "i32 0, i32 1", 8),
    ("{ i8, ptr addrspace(3), double, i8 }", "i32 1, i32 3", 40),
    ("<{ i8, i64 }>", "i64 2, i32 1", 19),
    ("[3 x { i16, [0 x i64], {} }]", "i32 1, i32 2, i32 2", 48),
];

#[test]
fn indices_give_the_offsets_of_llvm() {
    let mut text = String::from("target triple = \"amdgcn-amd-amdhsa\"\n");
    for (number, (ty, indices, offset)) in OFFSETS.iter().enumerate() {
        let body = format!(
            "() {{ %p = getelementptr {ty}, ptr null, {indices} %o = ptrtoint ptr %p to i64 ret i64 %o }}\n"
        );
        assert_eq!(run(&read(format!("define i64 @f{body}")).unwrap(), &[]), *offset, "{ty}");
        text += &format!("define i64 @f{number}{body}");
    }
    let Some(mut opt) = llvm_tool("opt") else { return };
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    let folded = opt.args(["-S", "-passes=instcombine"]).arg(file.path()).output().unwrap().stdout;
    let folded = String::from_utf8(folded).unwrap();
    let theirs = folded.lines().filter_map(|line| line.trim().strip_prefix("ret i64 "));
    let ours = OFFSETS.iter().map(|row| (row.2 as i64).to_string());
    assert_eq!(theirs.collect::<Vec<_>>(), ours.collect::<Vec<_>>());
}

#[test]
fn the_sample_keeps_what_matters() {
    let module = read(SAMPLE).unwrap();
    assert_eq!(data(&module, "table").0, [1, 0xFE, 0xFF, 0xFF, 0xFF, 0, 0, 0, 0, 0]);
    assert_eq!(data(&module, "größe").0, [0xF1, 3]);
    let (bytes, relocations) = data(&module, "link");
    assert_eq!(bytes, b"\0\0\0\0\0\0\0\0a\"\0\0\0\0\0\0");
    let [Relocation { offset: 0, addend: 2, target: Symbol::Variable(target), .. }] =
        relocations[..]
    else {
        panic!("{relocations:?}")
    };
    assert_eq!(module.globals[target].name, "größe");

    let kernel = &module.functions[module.function_named("k").unwrap()];
    assert_eq!(kernel.required_group_size, Some([8, 4, 2]));
    let keys: Vec<_> = kernel.attributes.iter().map(|(key, _)| key).collect();
    assert_eq!(keys, ["denormal-fp-math-f32", "uniform-work-group-size"]);
    assert_eq!(kernel.params[1].ty, Type::pointer(4, 64));
    assert_eq!(kernel.params[1].pointee.map(|it| (it.bytes, it.align.bytes())), Some((16, 8)));
    let body = &kernel.body;
    let insts = || body.blocks().flat_map(|block| body.insts(block).iter().copied());
    let only = |opcode| insts().find(|&inst| body.opcode(inst) == opcode).unwrap();
    use gisel::ir::{Flags, MemFlags, op};
    assert_eq!(body.flags(only(op::G_FDIV)), Flags::NNAN | Flags::ULP1 | Flags::ULP2_5);
    let store = MemFlags::STORE | MemFlags::VOLATILE | MemFlags::NON_TEMPORAL;
    assert_eq!(body.mem(only(op::G_STORE)).unwrap().flags, store);
    assert_eq!(body.mem(only(op::G_MEMSET)).unwrap().align.bytes(), 8);
    assert_eq!(body.slots.values()[0].bytes, 16);
    prepare(SAMPLE).unwrap();
}

#[test]
fn spacing_changes_nothing_and_neither_does_a_used_reader() {
    let expected = print(&read(SAMPLE).unwrap());
    let code = SAMPLE.split_once('\n').unwrap().1;
    let spellings = [
        SAMPLE.replace('\n', "\r\n"),
        format!("\u{feff}{}", SAMPLE.trim_end()),
        code.replace('\n', " "),
        code.replace(", ", ",").replace(" = ", "="),
        code.replace(", ", " ; }\" \n\t, /* ) */ ").replace('(', " (\n"),
    ];
    let mut reader = Reader::default();
    for text in spellings {
        assert!(reader.read(&text[..text.find("fence").unwrap()], &DIALECT).is_err());
        let module = reader.read(&text, &DIALECT).expect(&text);
        assert_eq!(print(&module), expected, "{text}");
        reader.recycle(module);
    }
}

#[test]
fn a_file_that_is_cut_inside_a_function_or_before_its_metadata_is_refused() {
    let bytes = SAMPLE.trim_end().as_bytes();
    for len in SAMPLE.find("define").unwrap() + 1..bytes.len() {
        let error = read(&bytes[..len]).expect_err(&format!("{len} bytes"));
        assert!(error.loc().offset().unwrap() <= len);
    }
}

#[test]
fn damaged_text_is_compiled_or_refused_with_a_place() {
    let words: Vec<&str> = SAMPLE.split_inclusive([' ', '(', ',']).collect();
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..10_000 {
        let mut damaged = words.clone();
        for _ in 0..rng.usize(1..3) {
            damaged[rng.usize(..words.len())] =
                if rng.bool() { words[rng.usize(..words.len())] } else { "" };
        }
        let text = damaged.concat();
        if let Err(error) = prepare(&text) {
            assert!(error.loc().offset().is_some_and(|at| at <= text.len()), "{error}\n{text}");
        }
    }
}

#[test]
fn aggregates_pass_through_memory_phis_selects_and_calls() {
    let text = "
        %t = type { i8, [2 x i32] }
        define i32 @f(i32 %x) {
          %slot = alloca %t
          br label %first
        second:
          %both = phi %t [ %chosen, %first ]
          store %t %both, ptr %slot
          %back = load %t, ptr %slot
          %pair = call [2 x i32] @inner(%t %back)
          %a = extractvalue [2 x i32] %pair, 0
          %b = extractvalue [2 x i32] %pair, 1
          %r = sub i32 %a, %b
          ret i32 %r
        first:
          %set = insertvalue %t { i8 1, [2 x i32] [i32 50, i32 9] }, i32 %x, 1, 1
          %c = icmp ne i32 %x, 0
          %chosen = select i1 %c, %t %set, %t zeroinitializer
          br label %second
        }
        define internal [2 x i32] @inner(%t) {
          %2 = extractvalue %t %0, 1
          ret [2 x i32] %2
        }";
    for module in [read(text).unwrap(), prepare(text).unwrap()] {
        assert_eq!([run(&module, &[8]), run(&module, &[0])], [42, 0]);
    }
}

#[test]
fn intrinsics_need_neither_declarations_nor_the_right_suffixes() {
    let text = "
        define i32 @f(i32 %x) {
          %byte = trunc i32 %x to i8
          %a = call i8 @llvm.ctlz(i8 %byte, i1 false)
          %b = call i32 @llvm.ctlz(i32 %x, i1 true)
          %wide = zext i8 %a to i32
          %sum = call { i32, i1 } @llvm.uadd.with.overflow.float(i32 %wide, i32 %b)
          %low = extractvalue { i32, i1 } %sum, 0
          %known = call i1 @llvm.is.constant.i32(i32 %x)
          call void @llvm.assume(i1 true) [ \"align\"(ptr null, i32 4) ]
          %hinted = call i32 @llvm.expect.i32(i32 %low, i32 0)
          %r = select i1 %known, i32 0, i32 %hinted
          ret i32 %r
        }";
    let module = translate(read(text).unwrap()).unwrap();
    assert_eq!(run(&module, &[256]), 8 + 23);
    assert_eq!(module.function_ids().len(), 1);
}

#[test]
fn a_local_is_known_by_its_whole_name_however_it_is_spelt() {
    let text = r#"define i32 @f(i32 %v1, i32 %v01, i32 %1, i32 %v0) {
      v2:
        %"v3" = sub i32 %"v1", %v01
        %v99999999999 = mul i32 %v3, %1
        %v3x = add i32 %v99999999999, %"\760"
        ret i32 %v3x
      }"#;
    assert_eq!(crate::run(&crate::prepare(text).unwrap(), &[9, 2, 10, 3]), 73);
    let twice = crate::read(text.replace("v2:", "v3:")).unwrap_err();
    assert!(twice.to_string().contains("defined twice"), "{twice}");
}
