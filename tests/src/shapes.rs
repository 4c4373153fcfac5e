//! Kernels of any size, in the shapes that make a compiler's time grow faster than its input.
//!
//! Each is `@k(ptr %out, ptr %in, i32 %n)`, for 64 work-items. It ends quickly when `%n` is 1.

use std::fmt::Write;

/// A name, and what writes a kernel of about so many instructions.
pub type Shape = (&'static str, fn(usize) -> String);

pub const SHAPES: [Shape; 9] = [
    ("straight", straight),
    ("live-values", live_values),
    ("branches", branches),
    ("early-exits", early_exits),
    ("nested-branches", nested_branches),
    ("uniform-nest", |size| loop_nest(size, "%n")),
    ("divergent-nest", |size| loop_nest(size, "%trips")),
    ("many-vectors", |size| vectors(16, size)),
    ("wide-vectors", |size| vectors((size / 200).clamp(2, 1024), 200)),
];

/// The text of a kernel's body. `%v0` differs between lanes.
struct Kernel(String);

macro_rules! line {
    ($kernel:expr, $($text:tt)*) => {{ let _ = writeln!($kernel.0, $($text)*); }};
}

impl Kernel {
    fn new() -> Kernel {
        Kernel(String::from(
            "target triple = \"amdgcn-amd-amdhsa\"
declare i32 @llvm.amdgcn.workitem.id.x()
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in, i32 %n) #0 {
b0:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr i32, ptr addrspace(1) %in, i32 %id
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  %v0 = load i32, ptr addrspace(1) %from
  %trips = and i32 %v0, %n
  %odd = or i32 %v0, 1
",
        ))
    }

    /// Defines `%name` by `count` dependent operations on `from`, which no folding shortens.
    fn mix(&mut self, name: &str, from: &str, count: usize, salt: usize) {
        let mut last = from.to_owned();
        for step in 0..count {
            let next =
                if step + 1 == count { format!("%{name}") } else { format!("%{name}.{step}") };
            match step % 4 {
                0 => line!(self, "  {next} = xor i32 {last}, {}", salt + step + 1),
                1 => line!(self, "  {next} = mul i32 {last}, %odd"),
                2 => line!(self, "  {next} = add i32 {last}, {from}"),
                _ => line!(self, "  {next} = call i32 @llvm.fshl.i32(i32 {last}, i32 %v0, i32 7)"),
            }
            last = next;
        }
    }

    fn load(&mut self, name: &str, slot: usize) {
        let offset = slot * 64;
        line!(self, "  %{name}.at = getelementptr i32, ptr addrspace(1) %from, i32 {offset}");
        line!(self, "  %{name} = load i32, ptr addrspace(1) %{name}.at");
    }

    fn store(&mut self, name: &str, slot: usize) {
        let offset = slot * 64;
        line!(self, "  %{name}.to = getelementptr i32, ptr addrspace(1) %to, i32 {offset}");
        line!(self, "  store i32 %{name}, ptr addrspace(1) %{name}.to");
    }

    fn finish(mut self, result: &str) -> String {
        line!(self, "  store i32 %{result}, ptr addrspace(1) %to\n  ret void\n}}");
        line!(self, "declare i32 @llvm.fshl.i32(i32, i32, i32)");
        line!(self, "attributes #0 = {{ \"amdgpu-flat-work-group-size\"=\"1,256\" }}");
        self.0
    }
}

fn straight(size: usize) -> String {
    let (mut kernel, rounds) = (Kernel::new(), size / 20);
    for i in 1..=rounds {
        kernel.load(&format!("l{i}"), i);
        line!(kernel, "  %s{i} = add i32 %v{}, %l{i}", i - 1);
        kernel.mix(&format!("v{i}"), &format!("%s{i}"), 15, i);
        kernel.store(&format!("v{i}"), i);
    }
    kernel.finish(&format!("v{rounds}"))
}

/// A chain of values, which a second chain then takes from last to first.
fn live_values(size: usize) -> String {
    let (mut kernel, count) = (Kernel::new(), size / 10);
    for i in 1..=count {
        kernel.mix(&format!("v{i}"), &format!("%v{}", i - 1), 5, i);
    }
    line!(kernel, "  %u0 = add i32 %v{count}, 1");
    for i in 1..=count {
        line!(kernel, "  %s{i} = add i32 %u{}, %v{}", i - 1, count - i);
        kernel.mix(&format!("u{i}"), &format!("%s{i}"), 4, i);
    }
    kernel.finish(&format!("u{count}"))
}

fn branches(size: usize) -> String {
    let (mut kernel, count) = (Kernel::new(), size / 14);
    for i in 1..=count {
        let before = format!("%v{}", i - 1);
        line!(kernel, "  %m{i} = and i32 {before}, {}", 1 << (i % 8));
        line!(kernel, "  %c{i} = icmp eq i32 %m{i}, 0");
        line!(kernel, "  br i1 %c{i}, label %then{i}, label %else{i}\nthen{i}:");
        kernel.mix(&format!("t{i}"), &before, 2, i);
        kernel.store(&format!("t{i}"), i);
        line!(kernel, "  br label %b{i}\nelse{i}:");
        kernel.mix(&format!("e{i}"), &before, 4, 2 * i);
        line!(kernel, "  br label %b{i}\nb{i}:");
        line!(kernel, "  %v{i} = phi i32 [ %t{i}, %then{i} ], [ %e{i}, %else{i} ]");
    }
    kernel.finish(&format!("v{count}"))
}

/// Divergent branches in a row that all leave for one block.
fn early_exits(size: usize) -> String {
    let (mut kernel, count) = (Kernel::new(), size / 8);
    for i in 1..=count {
        kernel.mix(&format!("v{i}"), &format!("%v{}", i - 1), 4, i);
        kernel.store(&format!("v{i}"), i);
        line!(kernel, "  %c{i} = icmp ult i32 %v{i}, 50000000");
        line!(kernel, "  br i1 %c{i}, label %exit, label %b{i}\nb{i}:");
    }
    let incoming: String = (1..=count).map(|i| format!("[ %v{i}, %b{} ], ", i - 1)).collect();
    line!(kernel, "  br label %exit\nexit:\n  %result = phi i32 {incoming}[ 0, %b{count} ]");
    kernel.finish("result")
}

fn nested_branches(size: usize) -> String {
    let (mut kernel, depth) = (Kernel::new(), size / 20);
    for i in 1..=depth {
        kernel.mix(&format!("v{i}"), &format!("%v{}", i - 1), 8, i);
        line!(kernel, "  %c{i} = icmp ult i32 %v{i}, 50000000");
        line!(kernel, "  br i1 %c{i}, label %j{i}, label %b{i}\nb{i}:");
    }
    let (mut value, mut block) = (format!("v{depth}"), format!("b{depth}"));
    for i in (1..=depth).rev() {
        line!(kernel, "  br label %j{i}\nj{i}:");
        line!(kernel, "  %p{i} = phi i32 [ %v{i}, %b{} ], [ %{value}, %{block} ]", i - 1);
        (value, block) = (format!("u{i}"), format!("j{i}"));
        kernel.mix(&value, &format!("%p{i}"), 6, i);
        kernel.store(&value, i);
    }
    kernel.finish(&value)
}

/// Loops inside each other, each of which runs `trips` times, or once.
fn loop_nest(size: usize, trips: &str) -> String {
    let (mut kernel, depth) = (Kernel::new(), size / 20);
    for i in 1..=depth {
        let outer = i - 1;
        line!(kernel, "  br label %b{i}\nb{i}:");
        line!(kernel, "  %i{i} = phi i32 [ 0, %b{outer} ], [ %next{i}, %latch{i} ]");
        line!(kernel, "  %p{i} = phi i32 [ %v{outer}, %b{outer} ], [ %u{i}, %latch{i} ]");
        line!(kernel, "  %s{i} = add i32 %p{i}, %i{i}");
        kernel.mix(&format!("v{i}"), &format!("%s{i}"), 7, i);
    }
    line!(kernel, "  br label %latch{depth}");
    let mut value = format!("v{depth}");
    for i in (1..=depth).rev() {
        line!(kernel, "latch{i}:");
        kernel.mix(&format!("u{i}"), &format!("%{value}"), 6, i);
        value = format!("u{i}");
        line!(kernel, "  %next{i} = add i32 %i{i}, 1");
        line!(kernel, "  %again{i} = icmp ult i32 %next{i}, {trips}");
        line!(kernel, "  br i1 %again{i}, label %b{i}, label %latch{}", i - 1);
    }
    line!(kernel, "latch0:");
    kernel.finish(&value)
}

fn vectors(lanes: usize, count: usize) -> String {
    let (mut kernel, ty) = (Kernel::new(), format!("<{lanes} x i16>"));
    let rotated: Vec<_> = (1..=lanes).map(|lane| format!("i32 {lane}")).collect();
    let rotation = format!("<{lanes} x i32> <{}>", rotated.join(", "));
    line!(kernel, "  %wide.from = getelementptr {ty}, ptr addrspace(1) %in, i32 %id");
    line!(kernel, "  %wide.to = getelementptr {ty}, ptr addrspace(1) %to, i32 %id");
    line!(kernel, "  %w0 = load {ty}, ptr addrspace(1) %wide.from, align 4");
    for i in 1..=count {
        let last = format!("{ty} %w{}", i - 1);
        match i % 8 {
            0 => line!(kernel, "  %w{i} = shufflevector {last}, {ty} %w0, {rotation}"),
            1 | 5 => line!(kernel, "  %w{i} = mul {last}, %w0"),
            2 | 6 => line!(kernel, "  %w{i} = xor {last}, splat (i16 {})", i % 30_000),
            3 => line!(kernel, "  %w{i} = add {last}, %w{}", i - 3),
            _ => line!(kernel, "  %w{i} = sub {last}, %w{}", i - 2),
        }
    }
    line!(kernel, "  %lane = extractelement {ty} %w{count}, i32 1");
    line!(kernel, "  %result = zext i16 %lane to i32");
    line!(kernel, "  %apart = getelementptr i32, ptr addrspace(1) %wide.to, i32 4096");
    line!(kernel, "  store {ty} %w{count}, ptr addrspace(1) %apart, align 4");
    kernel.finish("result")
}
