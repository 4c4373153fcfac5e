//! Functions of one operation each.

use super::oracle::FIELD;
use std::fmt::Write;

/// Each type, with its name in those of intrinsics.
pub const INTEGERS: [(&str, &str); 10] = [
    ("i1", "i1"),
    ("i8", "i8"),
    ("i32", "i32"),
    ("i47", "i47"),
    ("i64", "i64"),
    ("<3 x i8>", "v3i8"),
    ("i16", "i16"),
    ("i128", "i128"),
    ("<4 x i16>", "v4i16"),
    ("<2 x i64>", "v2i64"),
];

/// Likewise.
pub const FLOATS: [(&str, &str); 4] =
    [("float", "f32"), ("double", "f64"), ("<4 x float>", "v4f32"), ("<2 x double>", "v2f64")];

/// Lines that compute `%r` from `%x` and `%y`, where `T` is the type and `S` its suffix.
pub fn integer_operations(ty: &str) -> Vec<String> {
    let (lanes, bits) = match ty.strip_prefix('<').and_then(|it| it.split_once(" x i")) {
        Some((lanes, bits)) => (Some(lanes), bits.trim_end_matches('>')),
        None => (None, &ty[1..]),
    };
    let bits: u32 = bits.parse().unwrap();
    let like = |bits: u32| lanes.map_or(format!("i{bits}"), |lanes| format!("<{lanes} x i{bits}>"));
    let all = |n: i64| lanes.map_or(n.to_string(), |_| format!("splat (i{bits} {n})"));
    let (mut lines, truth) = (Vec::new(), like(1));
    let mut each =
        |names: &str, line: &str| lines.extend(names.split(' ').map(|it| line.replace("OP", it)));
    each("add sub mul and or xor", "%r = OP T %x, %y");
    each(
        "eq ne ult ule ugt uge slt sle sgt sge",
        &format!(
            "%c = icmp OP T %x, %y\n%n = xor T %x, {}\n%r = select {truth} %c, T %n, T %y",
            all(-1)
        ),
    );
    each("smin umax uadd.sat sadd.sat usub.sat ssub.sat", "%r = call T @llvm.OP.S(T %x, T %y)");
    each("ctpop bitreverse", "%r = call T @llvm.OP.S(T %x)");
    each("ctlz cttz abs", "%r = call T @llvm.OP.S(T %x, i1 false)");
    each("fshl fshr", "%r = call T @llvm.OP.S(T %x, T %y, T %y)");
    let overflow = format!(
        "%p = call {{T, {truth}}} @llvm.OP.with.overflow.S(T %x, T %y)
         %c = extractvalue {{T, {truth}}} %p, 1\n%v = extractvalue {{T, {truth}}} %p, 0
         %r = select {truth} %c, T %y, T %v"
    );
    each("uadd ssub umul smul", &overflow);
    if bits > 1 {
        each("shl lshr ashr", &format!("%n = urem T %y, {}\n%r = OP T %x, %n", all(bits.into())));
        each("shl lshr ashr", &format!("%r = OP T %x, {}", all((bits - 3).into())));
        // The divisor is neither 0 nor -1.
        let divisor = format!("%o = or T %y, {}\n%d = and T %o, {}", all(2), all(-2));
        each("udiv sdiv urem srem", &format!("{divisor}\n%r = OP T %x, %d"));
        each("udiv sdiv urem srem add and", &format!("%r = OP T %x, {}", all(-7)));
        each("udiv srem", &format!("%r = OP T %x, {}", all(10)));
        for narrow in [like(1), like(bits - 3)] {
            each("zext sext", &format!("%t = trunc T %x to {narrow}\n%r = OP {narrow} %t to T"));
        }
    }
    if bits.is_multiple_of(16) {
        each("bswap", "%r = call T @llvm.OP.S(T %x)");
    }
    lines
}

/// Likewise for floats. Machines differ in which NaN they give, so every NaN becomes one number.
pub fn float_operations((ty, suffix): (&str, &str)) -> Vec<String> {
    let (lanes, element) = match ty.strip_prefix('<').and_then(|it| it.split_once(" x ")) {
        Some((lanes, element)) => (Some(lanes), element.trim_end_matches('>')),
        None => (None, ty),
    };
    let like = |it: &str| lanes.map_or(it.into(), |lanes| format!("<{lanes} x {it}>"));
    let all = |n: &str| lanes.map_or(n.into(), |_| format!("splat ({element} {n})"));
    let (truth, other) = (like("i1"), like(if element == "float" { "double" } else { "float" }));
    let finish =
        format!("%nan = fcmp uno T %v, %v\n%r = select {truth} %nan, T {}, T %v", all("42.0"));
    let mut lines = Vec::new();
    let mut each = |names: &str, line: &str| {
        lines.extend(names.split(' ').map(|it| format!("{}\n{finish}", line.replace("OP", it))));
    };
    each("fadd fsub fmul fdiv", "%v = OP T %x, %y");
    each("fadd fmul fdiv", &format!("%v = OP T %x, {}", all("-1234.5")));
    each("fneg freeze", "%v = OP T %x");
    each("sqrt fabs floor ceil trunc round roundeven", "%v = call T @llvm.OP.S(T %x)");
    each("copysign minimum maximum minimumnum maximumnum", "%v = call T @llvm.OP.S(T %x, T %y)");
    each("fma", "%v = call T @llvm.OP.S(T %x, T %y, T %x)");
    let choose = format!("%v = select {truth} %c, T {}, T %y", all("3.0"));
    each(
        "oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true false",
        &format!("%c = fcmp OP T %x, %y\n{choose}"),
    );
    let classify = format!("%c = call {truth} @llvm.is.fpclass.S(T %x, i32 OP)\n{choose}");
    each("1 2 4 24 96 384 512", &classify);
    let (there, back) =
        if element == "float" { ("fpext", "fptrunc") } else { ("fptrunc", "fpext") };
    each(there, &format!("%o = OP T %x to {other}\n%v = {back} {other} %o to T"));
    let bits = if element == "float" { 32 } else { 64 };
    for width in [8, 32, 47, 64] {
        let (int, whole) = (like(&format!("i{width}")), like(&format!("i{bits}")));
        let int_suffix = suffix.replace(&format!("f{bits}"), &format!("i{width}"));
        let resize = ["trunc", "bitcast", "sext"][(width.cmp(&bits) as i32 + 1) as usize];
        let read = format!("%b = bitcast T %x to {whole}\n%n = {resize} {whole} %b to {int}");
        each("sitofp uitofp", &format!("{read}\n%v = OP {int} %n to T"));
        let saturate = format!("%n = call {int} @llvm.OP.sat.{int_suffix}.S(T %x)");
        each("fptosi fptoui", &format!("{saturate}\n%v = uitofp {int} %n to T"));
    }
    lines
}

/// A module of functions `@f0` and on, and what each is about.
pub fn arithmetic((ty, suffix): (&str, &str), operations: Vec<String>) -> (String, Vec<String>) {
    // What lies past the end of an odd integer in memory is not defined, so those go by way of i64.
    let is_odd = matches!(ty, "i1" | "i47");
    let load = |name: &str, at: &str| match is_odd {
        true => format!("%w{name} = load i64, ptr {at}\n%{name} = trunc i64 %w{name} to T"),
        false => format!("%{name} = load T, ptr {at}"),
    };
    let store = if is_odd { "%w = zext T %r to i64\nstore i64 %w" } else { "store T %r" };
    let mut text = String::new();
    for (index, lines) in operations.iter().enumerate() {
        let (x, y) = (load("x", "%in"), load("y", "%second"));
        let body =
            format!("%second = getelementptr i8, ptr %in, i32 {FIELD}\n{x}\n{y}\n{lines}\n{store}");
        let body = body.replace('T', ty).replace(".S(", &format!(".{suffix}("));
        writeln!(
            text,
            "define void @f{index}(ptr %in, ptr %out) {{\n{body}, ptr %out\nret void\n}}"
        )
        .unwrap();
    }
    (text, operations.iter().map(|lines| format!("{ty}: {lines}")).collect())
}
