//! Bad and unsupported input gets an error of the right kind, at the right place, that says why.

use crate::prepare;
use gisel::ErrorKind::{self, Invalid, Limit, Unsupported};

/// `«` marks where the error must point.
#[track_caller]
fn check(marked: &str, kind: ErrorKind, cause: &str) {
    let error = prepare(marked.replace('«', "")).expect_err(marked);
    assert!(error.message().contains(cause), "{marked}: {error}");
    assert_eq!((error.kind(), error.loc().offset()), (kind, marked.find('«')), "{marked}: {error}");
}

#[test]
fn in_functions() {
    let rows = [
        ("%y = «ad i32 %x, 1", Invalid, "an instruction"),
        ("%y = add i64 «%x, 1", Invalid, "`%x` is `i32`, but is used as `i64`"),
        ("%y = add i32 «%z, 1", Invalid, "`%z` is not defined"),
        ("%y = add i8 «%z, 1 %z = add i32 1, 1", Invalid, "used as `i8`"),
        ("«%x = add i32 1, 1", Invalid, "defined twice"),
        ("«%y = fadd i32 %x, %x", Invalid, "a float"),
        ("%y = fadd float «1, 1.0", Invalid, "a float"),
        ("%y = fadd float «0x3FB999999999999A, 1.0", Invalid, "not a value"),
        ("«%y = store i32 0, ptr %p", Invalid, "no result"),
        ("%y = load i32, «i32 %x", Invalid, "a pointer"),
        ("%y = load i32, ptr %p, align «3", Invalid, "power of two"),
        ("%y = load atomic i32, ptr %p «release", Invalid, "an ordering"),
        ("%y = extractvalue { i8 } undef, «1", Invalid, "no member 1"),
        ("%y = getelementptr { i8 }, ptr %p, i32 0, «i32 %x", Invalid, "variable index"),
        ("%y = shufflevector <1 x i8> undef, <1 x i8> undef, <1 x i32> <i32 «2>", Invalid, "picks"),
        ("ret «i32 0 next:", Invalid, "`void`"),
        ("%y = add i32 1, 1 «next:", Invalid, "no terminator"),
        ("br label «%x next:", Invalid, "a label"),
        ("br label %b b: %y = phi i32 [ 1, %0 ], «[ 2, %0 ]", Invalid, "two values"),
        ("«%y = call i32 @llvm.fabs.i32(i32 %x)", Invalid, "`llvm.fabs`"),
        ("«%y = call i32 @llvm.ctlz.i32(i32 %x)", Invalid, "needs 2 arguments"),
        ("call void «@missing()", Invalid, "not defined"),
        ("«call void @llvm.no.such.thing()", Unsupported, "`llvm.no.such.thing`"),
        ("«%y = call float @llvm.amdgcn.rsq.other.f32(float 1.0)", Unsupported, "rsq.other"),
        ("«call void @f(i32 0, ptr %p)", Unsupported, "recursion"),
        ("«call void %p()", Unsupported, "indirect call"),
        ("call void asm \"\", «\"*m\"(ptr elementtype(i8) %p)", Unsupported, "in memory"),
        ("«invoke void @f() to label %a unwind label %b", Unsupported, "exception"),
        ("%y = load «fp128, ptr %p", Unsupported, "`fp128`"),
        ("%y = load «<vscale x 2 x i8>, ptr %p", Unsupported, "scalable"),
        ("%y = load ptr «addrspace(12), ptr %p", Unsupported, "address space 12"),
        ("fence syncscope(«\"galaxy\") acquire", Unsupported, "galaxy"),
        ("%y = load «i1025, ptr %p", Limit, "1024 bits"),
        ("%y = load «<1025 x i8>, ptr %p", Limit, "1024 elements"),
        ("«%y = load [4097 x i8], ptr %p", Limit, "4096 parts"),
        ("«%y = alloca [4000000000 x [4000000000 x i64]]", Limit, "bytes"),
    ];
    for (code, kind, cause) in rows {
        check(&format!("define void @f(i32 %x, ptr %p) {{\n{code}\nret void\n}}"), kind, cause);
    }
}

#[test]
fn in_modules() {
    let rows = [
        ("«int main() {}", Invalid, "expected LLVM IR"),
        ("define void @f() {«\n", Invalid, "the input ends"),
        ("@gr«öße = global i8 0", Invalid, "U+00F6 is not ASCII, and needs quotes"),
        ("@g =«\u{a0}global i8 0", Invalid, "U+00A0"),
        ("@g = global i8 0 «@g = global i8 0", Invalid, "defined twice"),
        ("@g = global ptr «@h @h = addrspace(1) global i8 0", Invalid, "address space 1"),
        ("@g = global [2 x i8] [i8 1«]", Invalid, "`,`"),
        ("%t = type { «%t }", Invalid, "contains itself"),
        ("@g = global «%t undef", Invalid, "not defined"),
        ("target triple = «\"x86_64-linux-gnu\"", Unsupported, "x86_64"),
        ("target datalayout = «\"e-p:32:32\"", Unsupported, "p:32:32"),
        ("define «ptx_kernel void @f() { ret void }", Unsupported, "ptx_kernel"),
        ("declare void @g() define void @f() { «call void @g() ret void }", Unsupported, "link"),
        ("module asm «\"x\"", Unsupported, "assembly outside a function"),
        ("@a = alias i8, ptr «@g", Invalid, "not defined"),
    ];
    for (text, kind, cause) in rows {
        check(text, kind, cause);
    }
}

#[test]
fn past_the_limits() {
    let chain = |link: &dyn Fn(usize) -> String| (0..1000).map(link).collect::<String>();
    let texts = [
        format!("@g = global {}", "[1 x ".repeat(100_000)),
        format!("@g = global {}", "i64 add (".repeat(100_000)),
        chain(&|n| format!("%t{n} = type {{ %t{} }}\n", n + 1)),
        "%t0 = type i8\n".to_owned() + &chain(&|n| format!("%t{} = type {{ %t{n} }}\n", n + 1)),
        chain(&|n| {
            format!(
                "define void @f{n}() {{ call void @f{0}() call void @f{0}() ret void }}\n",
                n + 1
            )
        }) + "define void @f1000() { ret void }",
    ];
    for text in texts {
        assert_eq!(prepare(&text).unwrap_err().kind(), Limit, "{}", &text[..60]);
    }
}
