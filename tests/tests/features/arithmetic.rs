//! The values of the intrinsics that compute within a lane, AMDGPU's and LLVM's own.

use crate::rows::*;
use crate::*;

const TWO: [&str; 2] = ["gfx900", "gfx1100"];

fn distances(a: u32, b: u32, is_masked: bool) -> u32 {
    let pairs = a.to_le_bytes().into_iter().zip(b.to_le_bytes());
    pairs.filter(|pair| !is_masked || pair.1 != 0).map(|(a, b)| u32::from(a.abs_diff(b))).sum()
}

fn low24(x: u32) -> i64 {
    ((x << 8) as i32 >> 8).into()
}

/// A row whose last instruction defines the float `%real`.
fn real(text: &str) -> String {
    format!("{text}\n%v = bitcast float %real to i32")
}

#[test]
fn amdgpus_own() {
    let window = "%long = zext i32 %x to i64
        %bytes = mul i64 %long, 4295032833
        %sparse = and i32 %y, -65281";
    let rows: &[Row] = &[
        ("%v = call i32 @llvm.amdgcn.alignbyte(i32 %x, i32 %y, i32 %id)", &|l| {
            ((u64::from(l.x) << 32 | u64::from(l.y)) >> (l.id % 4 * 8)) as u32
        }),
        ("%v = call i32 @llvm.amdgcn.mulhi.i24(i32 %x, i32 %y)", &|l| {
            ((low24(l.x) * low24(l.y)) >> 32) as u32
        }),
        ("%wide = call i64 @llvm.amdgcn.mul.u24.i64(i32 %x, i32 %y)\nFOLD", &|l| {
            folded(u64::from(l.x & 0xff_ffff) * u64::from(l.y & 0xff_ffff))
        }),
        ("%v = call i32 @llvm.amdgcn.sffbh.i32(i32 %x)", &|l| {
            l.x.leading_zeros().max(l.x.leading_ones())
        }),
        ("%v = call i32 @llvm.amdgcn.sad.hi.u8(i32 %x, i32 %y, i32 %id)", &|l| {
            (distances(l.x, l.y, false) << 16) + l.id
        }),
        (
            &format!(
                "{window}
                 %sums = call <4 x i32> @llvm.amdgcn.mqsad.u32.u8(i64 %bytes, i32 %sparse, <4 x i32> <i32 1, i32 2, i32 3, i32 4>)
                 %part = and i32 %id, 3
                 %v = extractelement <4 x i32> %sums, i32 %part"
            ),
            &|l| {
                let bytes = u64::from(l.x).wrapping_mul(0x1_0001_0001);
                distances((bytes >> (l.id % 4 * 8)) as u32, l.y & !0xff00, true) + l.id % 4 + 1
            },
        ),
        (&real("%real = call float @llvm.amdgcn.cubema(float %f, float 1.0, float -9.0)"), &|l| {
            (2.0 * if l.f().abs() > 9.0 { l.f() } else { -9.0 }).to_bits()
        }),
        (&real("%real = call float @llvm.amdgcn.fdiv.fast(float %g, float 4.0)"), &|l| {
            (l.g() / 4.0).to_bits()
        }),
        (
            &real(
                "%zero = fsub float %f, %f
                 %real = call float @llvm.amdgcn.rsq.clamp.f32(float %zero)",
            ),
            &|_| f32::MAX.to_bits(),
        ),
        // The first 53 bits of 2/pi.
        (
            "%angle = fpext float %f to double
             %part = call double @llvm.amdgcn.trig.preop.f64(double %angle, i32 0)
             %wide = bitcast double %part to i64\nFOLD",
            &|_| folded(0x3fe4_5f30_6dc9_c882),
        ),
    ];
    hold(&TWO, rows);
    // The simulator lacks the instruction that llc has for the sixth.
    hold_as_in_llvm(&TWO, &[&rows[..5], &rows[6..]].concat());
}

#[test]
fn roundings_and_pairs() {
    let directed = |mode| {
        format!(
            "%half = call half @llvm.fptrunc.round.f16.f32(float %g, metadata !\"round.{mode}\")
             %real = fpext half %half to float
             %v = bitcast float %real to i32"
        )
    };
    // A half has 11 bits, and these are all normal.
    let to_half = |x: f32, round: fn(f32) -> f32| {
        let unit = (x.abs().log2().floor() - 10.0).exp2();
        (round(x / unit) * unit).to_bits()
    };
    let modf = |part| {
        real(&format!(
            "%pair = call {{ float, float }} @llvm.modf.f32(float %f)
             %real = extractvalue {{ float, float }} %pair, {part}"
        ))
    };
    let rows: &[Row] = &[
        ("%v = call i32 @llvm.lround.i32.f32(float %f)", &|l| l.f().round() as i32 as u32),
        ("%wide = call i64 @llvm.llrint.i64.f32(float %f)\nFOLD", &|l| {
            folded(l.f().round_ties_even() as i64 as u64)
        }),
        (&modf(0), &|l| l.f().fract().copysign(l.f()).to_bits()),
        (&modf(1), &|l| l.f().trunc().to_bits()),
        (&directed("upward"), &|l| to_half(l.g(), f32::ceil)),
        (&directed("downward"), &|l| to_half(l.g(), f32::floor)),
        (&directed("towardzero"), &|l| to_half(l.g(), f32::trunc)),
        (
            "%pair = call { float, float } @llvm.sincos.f32(float %f)
             %sine = extractvalue { float, float } %pair, 0
             %cosine = extractvalue { float, float } %pair, 1
             %less = fcmp olt float %sine, %cosine
             %v = zext i1 %less to i32",
            &|l| (l.f().sin() < l.f().cos()).into(),
        ),
        (
            &real(
                "%sum = fadd reassoc float %g, 0x4190000000000000
                 %kept = call float @llvm.arithmetic.fence.f32(float %sum)
                 %real = fsub reassoc nsz float %kept, 0x4190000000000000",
            ),
            &|l| (l.g() + 67_108_864.0 - 67_108_864.0).to_bits(),
        ),
    ];
    hold(&TWO, rows);
    hold_as_in_llvm(&TWO[1..], &[&rows[..2], &rows[4..]].concat());
}

/// The sum is neither folded nor shared, and stays between the changes of mode.
#[test]
fn constrained_arithmetic_follows_the_mode() {
    let sum = |mode: u32| {
        real(&format!(
            "call void @llvm.set.rounding(i32 {mode})
             %real = call float @llvm.experimental.constrained.fadd.f32(float 1.0, float 0x3E10000000000000, metadata !\"round.dynamic\", metadata !\"fpexcept.ignore\")
             call void @llvm.set.rounding(i32 1)"
        ))
    };
    let rows: &[Row] = &[
        (&sum(2), &|_| 0x3f80_0001),
        (&sum(3), &|_| 0x3f80_0000),
        (
            "%below = call i1 @llvm.experimental.constrained.fcmp.f32(float %f, float %g, metadata !\"olt\", metadata !\"fpexcept.strict\")
             %v = zext i1 %below to i32",
            &|l| (l.f() < l.g()).into(),
        ),
        ("%v = call i32 @llvm.get.fpmode.i32()", &|_| 0x3f0),
    ];
    hold(&TWO, rows);
    hold_as_in_llvm(&TWO, &[rows[0], rows[3]]);

    // Each of LLVM's numbers comes back, and sets the fields that its code does.
    let numbers = [0u32, 1, 2, 3].into_iter().chain(8..20);
    let fields = [15u32, 0, 5, 10, 4, 8, 12, 1, 9, 13, 2, 6, 14, 3, 7, 11];
    let text = |number| {
        format!(
            "%unknown = lshr i32 %s, 31
             %number = add i32 %unknown, {number}
             %less = sub i32 %number, 1
             call void @llvm.set.rounding(i32 %less)
             %back = call i32 @llvm.get.rounding()
             %mode = call i32 @llvm.amdgcn.s.getreg(i32 6145)
             call void @llvm.set.rounding(i32 1)
             %high = shl i32 %mode, 8
             %v = or i32 %back, %high"
        )
    };
    let rows =
        numbers.zip(fields).map(|(number, field)| (text(number), move |_| field << 8 | number));
    let rows: Vec<_> = rows.collect();
    let rows: Vec<Row> = rows.iter().map(|(text, value)| (&**text, value as _)).collect();
    hold_as_in_llvm(&TWO[..1], &rows);

    let quotient = "define float @f(float %x) {
        %q = call float @llvm.experimental.constrained.fdiv.f32(float %x, float 3.0, metadata !\"round.dynamic\", metadata !\"fpexcept.strict\")
        ret float %q
    }";
    refuses("gfx900", quotient, "round to nearest");
}

#[test]
fn fixed_point() {
    let call = |name: &str| {
        format!(
            "%small = lshr i32 %y, 12
             %other = sub i32 %small, 500000
             %v = call i32 @llvm.{name}.i32(i32 %x, i32 %other, i32 17)"
        )
    };
    let other = |l: Lane| (l.y >> 12).wrapping_sub(500_000);
    let signed = |l: Lane| (i64::from(l.x as i32), i64::from(other(l) as i32));
    let product = |l| (signed(l).0 * signed(l).1) >> 17;
    let quotient = |l| {
        let (x, y) = signed(l);
        ((x << 17) * y.signum()).div_euclid(y.abs())
    };
    let clamp = |x: i64| x.clamp(i32::MIN.into(), i32::MAX.into()) as u32;
    let rows: &[Row] = &[
        (&call("smul.fix"), &|l| product(l) as u32),
        (&call("smul.fix.sat"), &|l| clamp(product(l))),
        (&call("sdiv.fix.sat"), &|l| clamp(quotient(l))),
        (&call("umul.fix.sat"), &|l| {
            ((u64::from(l.x) * u64::from(other(l))) >> 17).min(u32::MAX.into()) as u32
        }),
        (&call("udiv.fix.sat"), &|l| {
            ((u64::from(l.x) << 17) / u64::from(other(l))).min(u32::MAX.into()) as u32
        }),
        ("%v = call i32 @llvm.clmul.i32(i32 %x, i32 %y)", &|l| {
            (0..32).filter(|bit| l.y >> bit & 1 != 0).fold(0, |sum, bit| sum ^ l.x << bit)
        }),
    ];
    hold_as_in_llvm(&TWO[1..], rows);
}

/// `%xs` and `%ys` are the bytes of `%x` and `%y`, and `%on` the low bits of `%id`. `%bytes` is `%v`.
fn on_bytes(text: &str) -> String {
    format!(
        "%xs = bitcast i32 %x to <4 x i8>
         %ys = bitcast i32 %y to <4 x i8>
         %bits = trunc i32 %id to i4
         %on = bitcast i4 %bits to <4 x i1>
         {text}
         {}",
        if text.contains("%v =") { "" } else { "%v = bitcast <4 x i8> %bytes to i32" }
    )
}

fn word(byte: impl FnMut(usize) -> u8) -> u32 {
    u32::from_le_bytes(std::array::from_fn(byte))
}

fn byte(word: u32, index: usize) -> u8 {
    word.to_le_bytes()[index]
}

fn is_on(l: Lane, index: usize) -> bool {
    l.id >> index & 1 != 0
}

/// The bytes of `from` that are on, in order, over those of `onto`.
fn compressed(l: Lane, from: u32, onto: u32) -> u32 {
    let mut kept = (0..4).filter(|&at| is_on(l, at));
    word(|at| kept.next().map_or(byte(onto, at), |kept| byte(from, kept)))
}

#[test]
fn vectors() {
    let rows: &[Row] = &[
        (&on_bytes("%bytes = call <4 x i8> @llvm.vector.reverse(<4 x i8> %xs)"), &|l| l.x.swap_bytes()),
        (&on_bytes("%bytes = call <4 x i8> @llvm.vector.splice.left(<4 x i8> %xs, <4 x i8> %ys, i32 1)"), &|l| l.x >> 8 | l.y << 24),
        (&on_bytes("%bytes = call <4 x i8> @llvm.vector.splice.right(<4 x i8> %xs, <4 x i8> %ys, i32 1)"), &|l| l.x >> 24 | l.y << 8),
        (
            &on_bytes(
                "%pair = call <2 x i8> @llvm.vector.extract(<4 x i8> %xs, i64 2)
                 %bytes = call <4 x i8> @llvm.vector.insert(<4 x i8> %ys, <2 x i8> %pair, i64 0)",
            ),
            &|l| l.x >> 16 | l.y & !0xffff,
        ),
        (
            &on_bytes(
                "%parts = call { <2 x i8>, <2 x i8> } @llvm.vector.deinterleave2(<4 x i8> %xs)
                 %even = extractvalue { <2 x i8>, <2 x i8> } %parts, 0
                 %odd = extractvalue { <2 x i8>, <2 x i8> } %parts, 1
                 %bytes = call <4 x i8> @llvm.vector.interleave2(<2 x i8> %odd, <2 x i8> %even)",
            ),
            &|l| word(|at| byte(l.x, at ^ 1)),
        ),
        (&on_bytes("%bytes = call <4 x i8> @llvm.stepvector.v4i8()"), &|_| 0x0302_0100),
        (&on_bytes("%v = call i32 @llvm.experimental.cttz.elts(<4 x i1> %on, i1 false)"), &|l| (l.id | 16).trailing_zeros()),
        (
            &on_bytes(
                "%below = call <4 x i1> @llvm.get.active.lane.mask(i32 %id, i32 12)
                 %bytes = zext <4 x i1> %below to <4 x i8>",
            ),
            &|l| word(|at| (l.id + (at as u32) < 12).into()),
        ),
        (&on_bytes("%bytes = call <4 x i8> @llvm.experimental.vector.compress(<4 x i8> %xs, <4 x i1> %on, <4 x i8> %ys)"), &|l| compressed(l, l.x, l.y)),
        (
            &on_bytes(
                "%last = call i8 @llvm.experimental.vector.extract.last.active(<4 x i8> %xs, <4 x i1> %on, i8 7)
                 %v = zext i8 %last to i32",
            ),
            &|l| (0..4).rfind(|&at| is_on(l, at)).map_or(7, |at| byte(l.x, at).into()),
        ),
        (
            &on_bytes(
                "%few = and <4 x i8> %xs, splat (i8 3)
                 %found = call <4 x i1> @llvm.experimental.vector.match(<4 x i8> %few, <2 x i8> <i8 1, i8 2>, <4 x i1> %on)
                 %bytes = zext <4 x i1> %found to <4 x i8>",
            ),
            &|l| word(|at| (is_on(l, at) && matches!(byte(l.x, at) & 3, 1 | 2)).into()),
        ),
        (
            &on_bytes(
                "%sums = call <2 x i8> @llvm.vector.partial.reduce.add(<2 x i8> <i8 1, i8 2>, <4 x i8> %xs)
                 %sum = call i8 @llvm.vector.reduce.add(<2 x i8> %sums)
                 %v = zext i8 %sum to i32",
            ),
            &|l| l.x.to_le_bytes().into_iter().fold(3, u8::wrapping_add).into(),
        ),
    ];
    hold(&TWO, rows);
}

#[test]
fn masked_accesses() {
    let place = "%at = getelementptr i32, ptr addrspace(1) %in, i32 %id";
    let places =
        "%ats = getelementptr i8, ptr addrspace(1) %at, <4 x i32> <i32 3, i32 2, i32 1, i32 0>";
    let load = |call: &str| {
        on_bytes(&format!("{place}\n{places}\n%bytes = call <4 x i8> @llvm.masked.{call}"))
    };
    let store = |call: &str| {
        on_bytes(&format!(
            "%at = getelementptr i32, ptr addrspace(1) %mine, i32 0
             {places}
             %old = load i32, ptr addrspace(1) %at
             store i32 %y, ptr addrspace(1) %at
             call void @llvm.masked.{call}
             %v = load i32, ptr addrspace(1) %at
             store i32 %old, ptr addrspace(1) %at"
        ))
    };
    let blend = |l: Lane, from: u32| word(|at| byte(if is_on(l, at) { from } else { l.y }, at));
    let rows: &[Row] = &[
        (&load("load(ptr addrspace(1) align 4 %at, <4 x i1> %on, <4 x i8> %ys)"), &|l| {
            blend(l, l.x)
        }),
        (&load("load.v4i8.p1(ptr addrspace(1) %at, i32 4, <4 x i1> %on, <4 x i8> %ys)"), &|l| {
            blend(l, l.x)
        }),
        (
            &load("load(ptr addrspace(1) align 4 %at, <4 x i1> splat (i1 true), <4 x i8> %ys)"),
            &|l| l.x,
        ),
        (&load("gather(<4 x ptr addrspace(1)> align 1 %ats, <4 x i1> %on, <4 x i8> %ys)"), &|l| {
            blend(l, l.x.swap_bytes())
        }),
        (&store("store(<4 x i8> %xs, ptr addrspace(1) align 4 %at, <4 x i1> %on)"), &|l| {
            blend(l, l.x)
        }),
        (
            &store("scatter(<4 x i8> %xs, <4 x ptr addrspace(1)> align 1 %ats, <4 x i1> %on)"),
            &|l| word(|at| if is_on(l, 3 - at) { byte(l.x, 3 - at) } else { byte(l.y, at) }),
        ),
        (
            &load("expandload(ptr %flat, <4 x i1> %on, <4 x i8> %ys)").replace(
                "%bytes = call",
                "%flat = addrspacecast ptr addrspace(1) %at to ptr\n%bytes = call",
            ),
            &|l| {
                let mut next = 0..;
                word(
                    |at| if is_on(l, at) { byte(l.x, next.next().unwrap()) } else { byte(l.y, at) },
                )
            },
        ),
        (
            &store("compressstore(<4 x i8> %xs, ptr %flat, <4 x i1> %on)").replace(
                "call void",
                "%flat = addrspacecast ptr addrspace(1) %at to ptr\ncall void",
            ),
            &|l| compressed(l, l.x, l.y),
        ),
    ];
    hold_as_in_llvm(&TWO, rows);
}

#[test]
fn subtractions_in_buffers_stop_at_zero() {
    let call = |name: &str| {
        format!(
            "%buffer = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc(ptr addrspace(1) %out, i16 0, i64 256, i32 822243328)
             %own = shl i32 %id, 2
             %first = call i32 @llvm.amdgcn.raw.ptr.buffer.atomic.swap(i32 %x, ptr addrspace(8) %buffer, i32 %own, i32 0, i32 0)
             %old = call i32 @llvm.amdgcn.raw.ptr.buffer.atomic.{name}(i32 %y, ptr addrspace(8) %buffer, i32 %own, i32 0, i32 0)
             %new = call i32 @llvm.amdgcn.raw.ptr.atomic.buffer.load(ptr addrspace(8) %buffer, i32 %own, i32 0, i32 0)
             %v = xor i32 %old, %new"
        )
    };
    hold_as_in_llvm(&["gfx1100"], &[(&call("sub.clamp.u32"), &|l| l.x ^ l.x.saturating_sub(l.y))]);
    let kept = |l: Lane| l.x ^ l.x.checked_sub(l.y).unwrap_or(l.x);
    hold_as_in_llvm(&["gfx1200"], &[(&call("cond.sub.u32"), &kept)]);
}

#[test]
fn hints_and_tokens_give_no_code() {
    let rows: &[Row] = &[(
        "%token = call token @llvm.experimental.convergence.anchor()
         %first = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %x) [ \"convergencectrl\"(token %token) ]
         notail call void (...) @llvm.fake.use(i32 %y, float %f)
         %allowed = call i1 @llvm.allow.runtime.check(metadata !\"bounds\")
         %v = select i1 %allowed, i32 %first, i32 0",
        &|l| l.active().next().unwrap().x,
    )];
    hold(&TWO, rows);
}

#[test]
fn what_llvm_refuses_is_invalid() {
    for (call, cause) in [
        ("<2 x i8> @llvm.vector.extract(<4 x i8> poison, i64 3)", "out of range"),
        ("<4 x i8> @llvm.vector.interleave2(<4 x i8> poison, <4 x i8> poison)", "lengths"),
        ("<2 x i8> @llvm.masked.load(ptr null, <4 x i1> poison, <2 x i8> poison)", "mask"),
        (
            "<2 x i8> @llvm.masked.load(ptr null, i32 3, <2 x i1> poison, <2 x i8> poison)",
            "alignment",
        ),
        ("i8 @llvm.smul.fix(i8 1, i8 1, i32 8)", "scale"),
        ("<2 x i32> @llvm.lround(float 1.0)", "llvm.lround"),
        ("double @llvm.fptrunc.round(float 1.0, metadata !\"round.upward\")", "narrow"),
        (
            "i1 @llvm.experimental.constrained.fcmp(float 1.0, float 1.0, metadata !\"less\")",
            "condition",
        ),
    ] {
        let text = format!("define void @f() {{\n%r = call {call}\nret void\n}}");
        let mut context = context(&Target::new("gfx900").unwrap());
        let error = context.compile(&text, Stage::Translated).map(drop).expect_err(call);
        assert!(
            error.kind() == ErrorKind::Invalid && error.message().contains(cause),
            "{call}: {error}"
        );
    }
}
