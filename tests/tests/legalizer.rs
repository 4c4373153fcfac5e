//! Legalized arithmetic against Rust's own, and the shape of legalized code.
//!
//! The interpreter only models `v_rcp_f32` and its kin, whose exact results AMD does not publish, so
//! the bounds here are those of the sequences around them.

use gisel::{ErrorKind, Stage, Type};
use gisel_amdgpu::{Context, Module, Target};
use gisel_amdgpu_isa::GFX1100;
use gisel_amdgpu_run::Interpreter;
use gisel_interp::Value;

const SAMPLES: usize = 1500;

fn legalize(text: &str) -> gisel::Result<Module> {
    Context::new(&Target::new("gfx1100").unwrap()).compile(text, Stage::Legalized)
}

/// A legalized function of `%x` and `%y` that returns `expression`.
struct Binary {
    module: Module,
    words: usize,
}

impl Binary {
    fn new(ty: &str, expression: &str) -> Binary {
        Binary::of_body(ty, &format!("%r = {expression}"))
    }

    /// `body` defines `%r`.
    fn of_body(ty: &str, body: &str) -> Binary {
        // The upper bits of the word that returns a `half` would be undefined.
        let (result, ret) = match ty {
            "half" => {
                ("i32", "%b = bitcast half %r to i16 %w = zext i16 %b to i32 ret i32 %w".into())
            }
            _ => (ty, format!("ret {ty} %r")),
        };
        let text = format!("define {result} @f({ty} %x, {ty} %y) {{ {body} {ret} }}");
        let words = if matches!(ty, "i64" | "double") { 2 } else { 1 };
        Binary { module: legalize(&text).unwrap(), words }
    }

    fn call(&self, x: u64, y: u64) -> u64 {
        self.try_call(x, y).expect("a defined result")
    }

    fn try_call(&self, x: u64, y: u64) -> Option<u64> {
        let words = |bits: u64| (0..self.words).map(move |word| (bits >> (32 * word)) as u32);
        let arguments = words(x).chain(words(y)).map(|word| Value::new(Type::I32, word.into()));
        let arguments: Vec<Value> = arguments.collect();
        let results = Interpreter::new(&self.module, GFX1100).call("f", &arguments).unwrap();
        results.iter().rev().try_fold(0, |bits, word| Some(bits << 32 | word.to_u64()?))
    }
}

/// Numbers of every length, and the neighbours of powers of two.
fn integer(random: &mut fastrand::Rng, bits: u32) -> u64 {
    let shift = random.u32(..bits);
    let value = match random.u8(..3) {
        0 => (1u64 << shift).wrapping_add_signed(random.i64(-2..3)),
        1 => !(random.u64(..) >> (64 - bits) >> shift),
        _ => random.u64(..) >> (64 - bits) >> shift,
    };
    value & (u64::MAX >> (64 - bits))
}

#[test]
fn division_is_exact_by_variables_and_by_constants() {
    let random = &mut fastrand::Rng::with_seed(1);
    for bits in [32, 64] {
        let (ty, unused) = (format!("i{bits}"), 64 - bits);
        let signed = |value: u64| i128::from((value << unused) as i64 >> unused);
        for name in ["udiv", "urem", "sdiv", "srem"] {
            let by_variable = Binary::new(&ty, &format!("{name} {ty} %x, %y"));
            for _ in 0..SAMPLES / 10 {
                let y = integer(random, bits).max(1);
                let by_constant = Binary::new(&ty, &format!("{name} {ty} %x, {}", signed(y)));
                for _ in 0..10 {
                    let near_multiple = integer(random, bits) / y * y;
                    let x = near_multiple.saturating_sub(random.u64(..2));
                    let expected = match name {
                        "udiv" => x / y,
                        "urem" => x % y,
                        _ if signed(y) == -1 && x == 1 << (bits - 1) => continue,
                        "sdiv" => (signed(x) / signed(y)) as u64,
                        _ => (signed(x) % signed(y)) as u64,
                    } << unused
                        >> unused;
                    assert_eq!(by_variable.call(x, y), expected, "{name} {ty} {x}, {y}");
                    assert_eq!(by_constant.call(x, y), expected, "{name} {ty} {x}, constant {y}");
                }
            }
        }
    }
}

fn single(random: &mut fastrand::Rng) -> f32 {
    const EDGES: [f32; 10] =
        [0.0, 1.0, 2.0, 3.0, 0.5, f32::MAX, f32::MIN_POSITIVE, 1e-45, f32::INFINITY, f32::NAN];
    let magnitude = match random.u8(..4) {
        0 => EDGES[random.usize(..EDGES.len())],
        1 => f32::from_bits(random.u32(..1 << 31)),
        2 => random.f32() * 2.0,
        _ => random.f32() * 160.0,
    };
    if random.bool() { magnitude } else { -magnitude }
}

/// Checks an `f32` expression; `allowed` gives the error in ulps for the exact result.
fn check_single(expression: &str, exact: fn(f64, f64) -> f64, allowed: impl Fn(f64, f64) -> f64) {
    let (function, random) = (Binary::new("float", expression), &mut fastrand::Rng::with_seed(2));
    for _ in 0..SAMPLES {
        let (x, y) = (single(random), single(random));
        let got = f32::from_bits(function.call(x.to_bits().into(), y.to_bits().into()) as u32);
        let exact = exact(x.into(), y.into());
        let nearest = exact as f32;
        let ulp = f64::from(nearest.abs()) - f64::from(nearest.abs().next_down());
        let is_close = (f64::from(got) - exact).abs() < allowed(x.into(), exact) * ulp;
        let is_same = got.to_bits() == nearest.to_bits() || got.is_nan() && nearest.is_nan();
        assert!(
            is_same || is_close && nearest.is_finite(),
            "{expression} of {x:e}, {y:e}: {got:e}, not {exact:e}"
        );
    }
}

fn call(name: &str) -> String {
    format!("call float @llvm.{name}.f32(float %x)")
}

#[test]
fn exact_operations_are_correctly_rounded() {
    check_single("fdiv float %x, %y", |x, y| x / y, |_, _| 0.0);
    check_single("frem float %x, %y", |x, y| x % y, |_, _| 0.0);
    check_single(&call("sqrt"), |x, _| x.sqrt(), |_, _| 0.0);
    check_single(&call("round"), |x, _| x.round(), |_, _| 0.0);
}

#[test]
fn exact_operations_on_doubles_are_correctly_rounded() {
    type Exact = fn(f64, f64) -> f64;
    let operations: [(&str, Exact); 3] = [
        ("fdiv double %x, %y", |x, y| x / y),
        ("frem double %x, %y", |x, y| x % y),
        ("call double @llvm.sqrt.f64(double %x)", |x, _| x.sqrt()),
    ];
    let random = &mut fastrand::Rng::with_seed(3);
    for (expression, exact) in operations {
        let function = Binary::new("double", expression);
        for _ in 0..SAMPLES {
            let mut double = || {
                if random.bool() {
                    f64::from_bits(integer(random, 64))
                } else {
                    single(random).into()
                }
            };
            let (x, y) = (double(), double());
            let (got, exact) =
                (f64::from_bits(function.call(x.to_bits(), y.to_bits())), exact(x, y));
            let is_same = got.to_bits() == exact.to_bits() || got.is_nan() && exact.is_nan();
            // Markstein's exception: here the last bit rests on the hardware's first estimate.
            let is_all_ones = expression.starts_with("fdiv") && y.to_bits().trailing_ones() >= 52;
            let is_allowed = is_same || is_all_ones && got.to_bits().abs_diff(exact.to_bits()) == 1;
            assert!(is_allowed, "{expression} of {x:e}, {y:e}: {got:e}, not {exact:e}");
        }
    }
}

#[test]
fn exponentials_and_logarithms_are_within_two_ulps() {
    check_single(&call("exp2"), |x, _| x.exp2(), |_, _| 1.0);
    check_single(&call("log2"), |x, _| x.log2(), |_, _| 1.0);
    check_single(&call("exp"), |x, _| x.exp(), |_, _| 2.0);
    check_single(&call("exp10"), |x, _| 10f64.powf(x), |_, _| 2.0);
    check_single(&call("log"), |x, _| x.ln(), |_, _| 2.0);
    check_single(&call("log10"), |x, _| x.log10(), |_, _| 2.0);
}

#[test]
fn powers_lose_an_ulp_for_each_binade_of_the_result() {
    let allowed = |_, exact: f64| 2.0 + 1.5 * exact.abs().log2().abs();
    check_single("call float @llvm.pow.f32(float %x, float %y)", f64::powf, allowed);
}

#[test]
fn sines_have_a_small_absolute_error() {
    // 2^-22 in all, for angles up to 2^20.
    let allowed =
        |x: f64, exact: f64| if x.abs() < 1e6 { 4.0 / exact.abs() } else { f64::INFINITY };
    check_single(&call("sin"), |x, _| x.sin(), allowed);
    check_single(&call("cos"), |x, _| x.cos(), allowed);
}

/// A float type, with the bits of a value and the value of some bits.
struct Float {
    name: &'static str,
    encode: fn(f64) -> u64,
    decode: fn(u64) -> f64,
    /// Numbers whose reciprocals overflow and are subnormal.
    extremes: [f64; 2],
}

const FLOATS: [Float; 3] = [
    Float {
        name: "half",
        encode: |x| half::f16::from_f64(x).to_bits().into(),
        decode: |bits| half::f16::from_bits(bits as u16).into(),
        extremes: [1e-6, 6e4],
    },
    Float {
        name: "float",
        encode: |x| (x as f32).to_bits().into(),
        decode: |bits| f32::from_bits(bits as u32).into(),
        extremes: [1e-40, 3e38],
    },
    Float {
        name: "double",
        encode: f64::to_bits,
        decode: f64::from_bits,
        extremes: [1e-310, 1e308],
    },
];

/// Checks `body` wherever an operand is a zero, an infinity or NaN that `flags` do not rule out.
fn check_special_values(float: &Float, flags: &str, body: &str, exact: fn(f64, f64) -> f64) {
    let body = body.replace("FLAGS", flags).replace('T', float.name);
    let function = Binary::of_body(float.name, &body);
    let is_special = |x: f64| x == 0.0 || !x.is_finite();
    let is_waived =
        |x: f64| x.is_nan() && flags.contains("nnan") || x.is_infinite() && flags.contains("ninf");
    let mut values = vec![0.0, f64::INFINITY, f64::NAN, 1.0, 4.0];
    if body.starts_with("%r = fdiv") && !flags.contains("arcp") && !flags.contains("ninf") {
        values.extend(float.extremes);
    }
    let values: Vec<f64> = values.iter().flat_map(|&x| [x, -x]).collect();
    for (&x, &y) in values.iter().flat_map(|x| values.iter().map(move |y| (x, y))) {
        let expected = exact(x, y);
        let is_read = is_special(x) || is_special(y) && body.contains("%y");
        if !is_read || [x, y, expected].into_iter().any(is_waived) {
            continue;
        }
        let got = function.try_call((float.encode)(x), (float.encode)(y));
        let got =
            (float.decode)(got.unwrap_or_else(|| panic!("{body} of {x:e}, {y:e} is undefined")));
        let is_same = got.to_bits() == expected.to_bits()
            || got.is_nan() && expected.is_nan()
            || got == expected && flags.contains("nsz");
        assert!(is_same, "{body} of {x:e}, {y:e}: {got:e}, not {expected:e}");
    }
}

#[test]
fn approximations_are_right_at_zeros_infinities_and_nan() {
    type Exact = fn(f64, f64) -> f64;
    let quotients: [(&str, Exact); 6] = [
        ("%r = fdiv FLAGS T %x, %y", |x, y| x / y),
        ("%r = fdiv FLAGS T 1.0, %x", |x, _| 1.0 / x),
        ("%r = fdiv FLAGS T %x, 3.0", |x, _| x / 3.0),
        ("%r = call FLAGS T @llvm.sqrt(T %x)", |x, _| x.sqrt()),
        ("%s = call FLAGS T @llvm.sqrt(T %x) %r = fdiv FLAGS T 1.0, %s", |x, _| 1.0 / x.sqrt()),
        ("%r = call FLAGS T @llvm.powi(T %x, i32 -3)", |x, _| x.powi(-3)),
    ];
    let elementary: [(&str, Exact); 9] = [
        ("%r = call FLAGS T @llvm.exp(T %x)", |x, _| x.exp()),
        ("%r = call FLAGS T @llvm.exp2(T %x)", |x, _| x.exp2()),
        ("%r = call FLAGS T @llvm.exp10(T %x)", |x, _| 10f64.powf(x)),
        ("%r = call FLAGS T @llvm.log(T %x)", |x, _| x.ln()),
        ("%r = call FLAGS T @llvm.log2(T %x)", |x, _| x.log2()),
        ("%r = call FLAGS T @llvm.log10(T %x)", |x, _| x.log10()),
        ("%r = call FLAGS T @llvm.sin(T %x)", |x, _| x.sin()),
        ("%r = call FLAGS T @llvm.cos(T %x)", |x, _| x.cos()),
        ("%r = call FLAGS T @llvm.pow(T %x, T %y)", f64::powf),
    ];
    let flags = ["", "afn", "afn contract", "afn arcp contract nsz", "afn ninf", "afn nnan"];
    for float in &FLOATS {
        let elementary = if float.name == "double" { &[][..] } else { &elementary };
        for flags in flags.into_iter().chain(["afn ninf nnan nsz"]) {
            for &(body, exact) in quotients.iter().chain(elementary) {
                check_special_values(float, flags, body, exact);
            }
        }
    }
}

#[test]
fn an_operation_without_instructions_is_named() {
    let text = "define double @f(double %x) {\n  %r = call double @llvm.sin.f64(double %x)\n  ret double %r\n}";
    let error = legalize(text).unwrap_err();
    assert_eq!((error.kind(), error.loc().offset()), (ErrorKind::Unsupported, text.find("%r =")));
    assert!(error.message().starts_with("G_FSIN (llvm.sin) f64 is not supported"), "{error}");
}

/// The opcodes that legalized code has, beside those that cost nothing.
fn work(ty: &str, result: &str, body: &str) -> Vec<String> {
    let head = format!("define {result} @f({ty} %x, {ty} %y) \"gisel-packed-bytes\"");
    let text = format!("{head} {{ {body} ret {result} %r }}");
    let mir = Context::new(&Target::new("gfx1100").unwrap()).print_mir(&legalize(&text).unwrap());
    let free = ["G_BITCAST", "G_CONSTANT", "G_RETURN", "G_AMDGPU_ARGUMENT_WORD"];
    let opcodes =
        mir.split_whitespace().filter(|word| word.starts_with("G_") && !free.contains(word));
    opcodes.map(str::to_owned).collect()
}

#[test]
fn bytes_stay_packed() {
    const V4: &str = "<4 x i8>";
    assert!(work(V4, "i32", "%r = bitcast <4 x i8> %x to i32").is_empty());
    assert!(work(V4, "<2 x i16>", "%r = bitcast <4 x i8> %x to <2 x i16>").is_empty());
    assert!(work("<2 x i8>", "i16", "%r = bitcast <2 x i8> %x to i16").is_empty());
    assert_eq!(work("<11 x i8>", "<11 x i8>", "%r = xor <11 x i8> %x, %y"), ["G_XOR"; 3]);
    assert_eq!(
        work(V4, V4, "%r = add <4 x i8> %x, %y"),
        ["G_AND", "G_ADD", "G_ADD", "G_AMDGPU_PERM"]
    );
    let shuffle = |mask| format!("%r = shufflevector <4 x i8> %x, <4 x i8> %y, {mask}");
    assert_eq!(work(V4, V4, &shuffle("<4 x i32> <i32 7, i32 0, i32 5, i32 2>")), ["G_AMDGPU_PERM"]);
    assert_eq!(work(V4, "<2 x i8>", &shuffle("<2 x i32> <i32 2, i32 3>")), ["G_LSHR"]);
    let concatenate = "<8 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7>";
    assert!(work(V4, "<8 x i8>", &shuffle(concatenate)).is_empty());
    assert_eq!(work("<4 x i16>", V4, "%r = trunc <4 x i16> %x to <4 x i8>"), ["G_AMDGPU_PERM"]);
}

#[test]
fn byte_idioms_take_one_instruction_for_each_word() {
    let widen =
        |how| format!("%a = {how} <8 x i8> %x to <8 x i16> %b = {how} <8 x i8> %y to <8 x i16>");
    let reduce = "%r = call i16 @llvm.vector.reduce.add.v8i16(<8 x i16> %t)";
    let dot = format!("{} %t = mul <8 x i16> %a, %b {reduce}", widen("sext"));
    assert_eq!(work("<8 x i8>", "i16", &dot), ["G_AMDGPU_SDOT4"; 2]);
    let distance =
        "%d = sub <8 x i16> %a, %b %t = call <8 x i16> @llvm.abs.v8i16(<8 x i16> %d, i1 0)";
    let distance = format!("{} {distance} {reduce}", widen("zext"));
    assert_eq!(work("<8 x i8>", "i16", &distance), ["G_AMDGPU_SAD_U8"; 2]);
    let average = "%s = add <8 x i16> %a, %b %u = add <8 x i16> %s, splat (i16 1)
        %h = lshr <8 x i16> %u, splat (i16 1) %r = trunc <8 x i16> %h to <8 x i8>";
    let average = format!("{} {average}", widen("zext"));
    assert_eq!(work("<8 x i8>", "<8 x i8>", &average), ["G_AMDGPU_LERP_U8"; 2]);
}

#[test]
fn the_remainder_of_an_undefined_float_branches_on_nothing_undefined() {
    let function = Binary::new("float", "frem float %x, undef");
    let arguments = [0, 0].map(|bits| Value::new(Type::I32, bits));
    let outcome = Interpreter::new(&function.module, GFX1100).call("f", &arguments);
    assert!(outcome.is_ok(), "{outcome:?}");
}

#[test]
fn an_undefined_lane_does_not_spread_to_its_neighbour() {
    let text = "define i32 @f(i32 %x) {
        %lane = trunc i32 %x to i5
        %v = insertelement <2 x i5> undef, i5 %lane, i32 1
        %a = call <2 x i5> @llvm.abs.v2i5(<2 x i5> %v, i1 0)
        %bits = bitcast <2 x i5> %a to i10
        %high = lshr i10 %bits, 5
        %r = zext i10 %high to i32
        ret i32 %r
    }";
    let module = legalize(text).unwrap();
    let results = Interpreter::new(&module, GFX1100).call("f", &[Value::new(Type::I32, 0x1d)]);
    assert_eq!(results.unwrap()[0].to_u64(), Some(3));
}

/// A random `i64` operation on two named values, with each flag that holds for them, and its result.
fn wide_operation(
    random: &mut fastrand::Rng,
    (a, x): &(String, u64),
    (b, y): &(String, u64),
) -> (String, u64) {
    let (x, y, k) = (*x, *y, random.choice([1, 2, 8, 30, 31, 32, 32, 33, 63]).unwrap());
    let flag = |name, holds: bool| if holds { name } else { "" };
    let call = |name, rest| format!("call i64 @llvm.{name}.i64(i64 {a}, {rest})");
    match random.u8(..14) {
        0 => (format!("add {} i64 {a}, {b}", flag("nuw", x <= !y)), x.wrapping_add(y)),
        1 => (format!("sub {} i64 {a}, {b}", flag("nuw", x >= y)), x.wrapping_sub(y)),
        2 => (format!("mul i64 {a}, {b}"), x.wrapping_mul(y)),
        3 => (format!("or {} i64 {a}, {b}", flag("disjoint", x & y == 0)), x | y),
        4 => (format!("xor i64 {a}, {b}"), x ^ y),
        5 => (format!("and i64 {a}, {}", u64::MAX >> k), x & u64::MAX >> k),
        6 | 7 => {
            let keeps_sign = (x as i64) << k >> k == x as i64;
            (format!("shl {} i64 {a}, {k}", flag("nsw", keeps_sign)), x << k)
        }
        8 => (format!("lshr {} i64 {a}, {k}", flag("exact", x.trailing_zeros() >= k)), x >> k),
        9 => (format!("ashr i64 {a}, {k}"), (x as i64 >> k) as u64),
        10 => (call("ctlz", "i1 false".into()), x.leading_zeros().into()),
        11 => (call("cttz", "i1 false".into()), x.trailing_zeros().into()),
        12 => (call("fshl", format!("i64 {a}, i64 {b}")), x.rotate_left(y as u32 % 64)),
        _ => (call("ssub.sat", format!("i64 {b}")), (x as i64).saturating_sub(y as i64) as u64),
    }
}

#[test]
fn wide_expressions_keep_the_bits_that_are_read() {
    let random = &mut fastrand::Rng::with_seed(7);
    for _ in 0..SAMPLES {
        let (x, y) = (integer(random, 64), integer(random, 64));
        let (mut values, mut body) =
            (vec![("%x".to_owned(), x), ("%y".to_owned(), y)], String::new());
        for index in 0..random.u8(1..7) {
            let (last, other) = (&values[values.len() - 1], random.choice(&values).unwrap());
            let (mut text, mut value) = wide_operation(random, last, other);
            if random.u8(..6) == 0 {
                let bound = (other.1 & !0xffff_ffff).wrapping_add_signed(random.i64(-1..2));
                let (condition, holds) = match random.u8(..4) {
                    0 => ("ult", other.1 < bound),
                    1 => ("ugt", other.1 > bound),
                    2 => ("sle", other.1 as i64 <= bound as i64),
                    _ => ("sge", other.1 as i64 >= bound as i64),
                };
                body += &format!("%c{index} = icmp {condition} i64 {}, {bound}\n", other.0);
                text = format!("select i1 %c{index}, i64 {}, i64 %x", last.0);
                value = if holds { last.1 } else { x };
            }
            body += &format!("%v{index} = {text}\n");
            values.push((format!("%v{index}"), value));
        }
        let ((name, value), mask) = (&values[values.len() - 1], u64::MAX >> random.u32(..50));
        body += &format!("%r = and i64 {name}, {mask}");
        assert_eq!(Binary::of_body("i64", &body).call(x, y), value & mask, "{x:#x} {y:#x}\n{body}");
    }
}

#[test]
fn a_distance_is_the_greater_less_the_lesser() {
    let random = &mut fastrand::Rng::with_seed(8);
    for condition in ["sgt", "sle", "uge", "ult"] {
        let function = Binary::of_body(
            "i32",
            &format!(
                "%c = icmp {condition} i32 %y, %x  %up = sub i32 %x, %y  %down = sub i32 %y, %x
                 %r = select i1 %c, i32 %up, i32 %down"
            ),
        );
        for _ in 0..100 {
            let [x, y] = [(); 2].map(|()| integer(random, 32) as u32);
            let holds = match condition {
                "sgt" => y as i32 > x as i32,
                "sle" => y as i32 <= x as i32,
                "uge" => y >= x,
                _ => y < x,
            };
            let expected = if holds { x.wrapping_sub(y) } else { y.wrapping_sub(x) };
            assert_eq!(
                function.call(x.into(), y.into()),
                u64::from(expected),
                "{condition} {x} {y}"
            );
        }
    }
}

#[test]
fn words_that_are_divided_as_wider_numbers_do_not_overflow() {
    let function = Binary::of_body(
        "i64",
        "%a = trunc i64 %x to i32  %b = trunc i64 %y to i32
         %c = sext i32 %a to i64  %d = sext i32 %b to i64
         %q = sdiv i64 %c, %d  %m = srem i64 %c, %d  %s = shl i64 %m, 33  %r = xor i64 %q, %s",
    );
    let edges = [i32::MIN, -7, -1, 1, 3, i32::MAX].map(i64::from);
    for (x, y) in edges.into_iter().flat_map(|x| edges.map(|y| (x, y))) {
        assert_eq!(function.call(x as u64, y as u64) as i64, (x / y) ^ (x % y) << 33, "{x} {y}");
    }
}
