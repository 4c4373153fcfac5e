//! Oversized input is refused, with a place, before it has cost much.

use gisel::ErrorKind;
use gisel_amdgpu::{Context, Target};

fn repeat(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|index| line(index) + "\n").collect()
}

fn kernel(name: &str, code: &str) -> String {
    format!(
        "define amdgpu_kernel void @{name}(ptr addrspace(1) %p, i32 %n) {{\n{code}\nret void\n}}"
    )
}

/// A kernel that repeats `operation`, in which `$` is the type, `%a` the last result and `%b` a load.
fn chain(name: &str, ty: &str, operation: &str, count: usize) -> String {
    let step = |n| format!("%v{} = {}", n + 1, operation.replace("%a", &format!("%v{n}")));
    let code = format!(
        "%v0 = load volatile $, ptr addrspace(1) %p\n%b = load volatile $, ptr addrspace(1) %p\n\
         {}store $ %v{count}, ptr addrspace(1) %p",
        repeat(count, step)
    );
    kernel(name, &code.replace('$', ty))
}

/// `@f{depth}`, which runs `leaf` two to the power of `depth` times.
fn doubling(leaf: &str, depth: usize) -> String {
    let define = |n, code: &str| {
        format!("define internal void @f{n}(ptr %p) alwaysinline {{{code} ret void}}")
    };
    let twice = |n| define(n + 1, &format!(" call void @f{n}(ptr %p)").repeat(2));
    define(0, leaf) + "\n" + &repeat(depth, twice)
}

/// The error must be in a line that has `culprit`.
#[track_caller]
fn check(text: &str, culprit: &str, cause: &str) {
    const MOST_BYTES: u64 = 200 << 20;
    let mut context = Context::new(&Target::new("gfx1100").unwrap());
    let mut error = None;
    let memory = allocation_counter::measure(|| error = context.compile_object(text).err());
    let error = error.expect("a refusal");
    assert!(error.kind() == ErrorKind::Limit && error.message().contains(cause), "{error:?}");
    let (line, _) = error.loc().line_and_column(text).expect("a place");
    let line = text.lines().nth(line - 1).unwrap();
    assert!(line.contains(culprit), "{error} at {line:.80}");
    assert!(memory.bytes_max < MOST_BYTES, "{error} after {} bytes", memory.bytes_max);
}

const HEAVY: &str = "3500000 operations";

#[test]
fn wide_code_is_refused_before_it_is_split() {
    for (ty, operation, count) in [
        ("<1024 x i1024>", "udiv $ %a, %b", 3),
        ("<1024 x i1024>", "mul $ %a, %b", 2),
        ("<1024 x i1024>", "shl $ %a, %b", 6),
        ("<1024 x i1024>", "add $ %a, %b", 110),
        ("<1024 x i64>", "mul $ %a, %b", 900),
        ("<1024 x i8>", "mul $ %a, %b", 3500),
        ("<1024 x i64>", "srem $ %a, %b", 40),
        ("<1024 x double>", "frem $ %a, %b", 60),
        ("<1024 x i32>", "insertelement $ %a, i32 1, i32 %n", 1800),
    ] {
        check(&chain("k", ty, operation, count), operation.split(' ').next().unwrap(), HEAVY);
    }
    let store = "store [4096 x <64 x i1024>] undef, ptr addrspace(1) %p";
    check(&kernel("k", store), "store", HEAVY);
}

#[test]
fn functions_count_together() {
    let divides = |n| chain(&format!("k{n}"), "<1024 x i64>", "sdiv $ %a, %b", 2);
    check(&repeat(20, divides), "@k16(", HEAVY);
    let wide_parameters = |n| format!("declare void @f{n}([4096 x i8])");
    check(&repeat(900, wide_parameters), "@f854(", HEAVY);
    let attributes = format!("attributes #0 = {{ \"a\"=\"{}\" }}", "x".repeat(16_000));
    let marked = |n| format!("define void @f{n}() #0 {{ ret void }}");
    check(&(repeat(5000, marked) + &attributes), "define", "all together");
}

#[test]
fn inlining_is_refused_before_anything_is_copied() {
    let call = |name: &str, depth| kernel(name, &format!("call void @f{depth}(ptr null)")) + "\n";
    check(&(doubling("", 60) + &call("k", 60)), "call", HEAVY);
    let wide = "store volatile <1024 x i32> undef, ptr %p";
    check(&(doubling(wide, 12) + &call("k", 12)), "@f12(", HEAVY);
    check(&(doubling("", 12) + &repeat(500, |n| call(&format!("k{n}"), 12))), "@k", HEAVY);
}

#[test]
fn data_that_the_file_would_have_to_hold() {
    let zeros = "[1000000000 x i8] zeroinitializer";
    check(&format!("@g = addrspace(4) constant {zeros}"), "@g", "67108864 bytes");
    let mixed = format!("@g = addrspace(1) global {{i8, [1000000000 x i8]}} {{i8 1, {zeros}}}");
    check(&mixed, "@g", "67108864 bytes");
    let padded = |n| format!("@g{n} = addrspace(4) constant i8 1, align 65536");
    check(&repeat(2000, padded), "@g1024 ", "67108864 bytes");

    let mut context = Context::new(&Target::new("gfx1100").unwrap());
    let zeroed = context.compile_object(format!("@g = addrspace(1) global {zeros}")).unwrap();
    assert!(zeroed.bytes.len() < 10_000);
}

#[test]
fn text_symbols_and_the_machines_memories() {
    check(&" ".repeat((64 << 20) + 1), " ", "67108864 bytes");
    check(&repeat(200_001, |n| format!("@{n}=global i8 undef")), "@200000=", "functions and");
    let touch = "store volatile i8 1, ptr addrspace(5) %a";
    let slot = kernel("k", &format!("%a = alloca [1000000000 x i8], addrspace(5)\n{touch}"));
    check(&slot, "@k", "private memory");
}

#[test]
fn a_long_vector_may_be_built_an_element_at_a_time() {
    let text = chain("k", "<1024 x i32>", "insertelement $ %a, i32 %n, i32 7", 2048);
    Context::new(&Target::new("gfx1100").unwrap()).compile_object(text).unwrap();
}

#[test]
fn spill_code_is_refused_before_it_is_written() {
    let load = |n| format!("%v{n} = load volatile $, ptr addrspace(1) %p");
    let step = |n| format!("%v{} = call $ @llvm.fma($ %v{n}, $ %v{}, $ %v{})", n + 3, n + 1, n + 2);
    let code = repeat(3, load) + &repeat(2000, step) + "store $ %v2002, ptr addrspace(1) %p";
    let text = kernel("k", &code.replace('$', "<1024 x float>"));
    let mut context = Context::new(&Target::new("gfx900").unwrap());
    context.set_verify_each(false);
    let mut error = None;
    let memory = allocation_counter::measure(|| error = context.compile_object(&text).err());
    let error = error.expect("a refusal");
    assert!(error.kind() == ErrorKind::Limit && error.message().contains("spill code"), "{error}");
    assert!(memory.bytes_max < 2_000_000_000 && memory.bytes_current < 1 << 20, "{memory:?}");
}

#[test]
fn a_context_does_not_keep_the_memory_of_a_huge_function() {
    let text = chain("k", "<16 x i32>", "mul $ %a, %b", 20_000);
    let mut context = Context::new(&Target::new("gfx1100").unwrap());
    context.set_verify_each(false);
    let memory = allocation_counter::measure(|| drop(context.compile_object(&text).unwrap()));
    assert!(memory.bytes_current < memory.bytes_max as i64 / 5, "{memory:?}");
}
