//! Products of tiles as Triton writes them: all loads from local memory first, with masked loads among
//! them, and then the arithmetic. `GISEL_FLOW_SEEDS=FIRST..END` tries other random kernels.

use fastrand::Rng;
use gisel_amdgpu_sim::{Arg, Buffer, Launch};
use gisel_tests::EXECUTED;
use gisel_tests::compare::{context, seeds, simulate};
use std::fmt::Write;

const LANES: u32 = 32;
/// How many vectors of four words each lane has in each memory.
const SLOTS: usize = 32;

macro_rules! line {
    ($kernel:expr, $($text:tt)*) => { writeln!($kernel.text, $($text)*).unwrap() };
}

/// A kernel whose loop is being written. A lane uses only its own slots, so nothing races.
struct Kernel {
    text: String,
    block: String,
    masked: usize,
}

impl Kernel {
    /// A load from `%in` by some lanes, which also do `extra`.
    fn masked_load(&mut self, extra: &str) {
        let (n, from) = (self.masked, &self.block);
        let slot = n % SLOTS;
        line!(
            self,
            "%limit{n} = add i32 %trip, {slot}
             %mask{n} = icmp ult i32 %id, %limit{n}
             br i1 %mask{n}, label %side{n}, label %join{n}
             side{n}:
             %loaded{n} = load <4 x i32>, ptr addrspace(1) %global{slot}
             {extra}
             br label %join{n}
             join{n}:
             %masked{n} = phi <4 x i32> [zeroinitializer, %{from}], [%loaded{n}, %side{n}]"
        );
        (self.block, self.masked) = (format!("join{n}"), n + 1);
    }

    /// Eight words from two slots.
    fn fragment(&mut self, name: &str, slot: usize) {
        for half in 0..2 {
            let slot = (slot + half) % SLOTS;
            line!(self, "%{name}.{half} = load <4 x i32>, ptr addrspace(3) %local{slot}");
        }
        let order = "<i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7>";
        line!(
            self,
            "%{name} = shufflevector <4 x i32> %{name}.0, <4 x i32> %{name}.1, <8 x i32> {order}"
        );
    }
}

#[derive(Clone, Copy)]
struct Shape {
    rows: usize,
    columns: usize,
    depth: usize,
}

/// `between` runs after each fragment, with its number. `step` writes `%result` from `%a`, `%b` and `%sum`.
fn product(shape: Shape, step: &str, mut between: impl FnMut(&mut Kernel, usize)) -> String {
    let Shape { rows, columns, depth } = shape;
    let mut kernel = Kernel { text: String::new(), block: "loop".into(), masked: 0 };
    line!(
        kernel,
        "@tile = internal addrspace(3) global [{LANES} x [{SLOTS} x <4 x i32>]] undef, align 16
         define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in, i32 %n) #0 {{
         entry:
         %id = call i32 @llvm.amdgcn.workitem.id.x()"
    );
    for slot in 0..SLOTS {
        let row = format!("getelementptr [{SLOTS} x <4 x i32>], ptr");
        line!(kernel, "%local{slot} = {row} addrspace(3) @tile, i32 %id, i32 {slot}");
        line!(kernel, "%global{slot} = {row} addrspace(1) %in, i32 %id, i32 {slot}");
        line!(kernel, "%first{slot} = load <4 x i32>, ptr addrspace(1) %global{slot}");
        line!(kernel, "store <4 x i32> %first{slot}, ptr addrspace(3) %local{slot}");
    }
    line!(kernel, "br label %loop\nloop:\n%trip = phi i32 [0, %entry], [%next, %latch]");
    for sum in 0..rows * columns {
        line!(
            kernel,
            "%s{sum}.0 = phi <8 x i32> [zeroinitializer, %entry], [%s{sum}.{depth}, %latch]"
        );
    }
    line!(kernel, "call void @llvm.amdgcn.s.barrier()");
    for index in 0..(rows + columns) * depth {
        kernel.fragment(&format!("f{index}"), 2 * index);
        between(&mut kernel, index);
    }
    for (sum, k) in (0..rows * columns).flat_map(|sum| (0..depth).map(move |k| (sum, k))) {
        let [a, b] = [sum % rows, rows + sum / rows].map(|it| format!("%f{}", it * depth + k));
        let step =
            step.replace("%sum", &format!("%s{sum}.{k}")).replace("%a", &a).replace("%b", &b);
        line!(kernel, "{}", step.replace("%result", &format!("%s{sum}.{}", k + 1)));
    }
    line!(kernel, "br label %latch\nlatch:\ncall void @llvm.amdgcn.s.barrier()");
    for n in 0..kernel.masked {
        line!(kernel, "store <4 x i32> %masked{n}, ptr addrspace(3) %local{}", n % SLOTS);
    }
    line!(kernel, "%next = add i32 %trip, 1\n%more = icmp ult i32 %next, %n");
    line!(kernel, "br i1 %more, label %loop, label %done\ndone:");
    for sum in 0..rows * columns {
        line!(
            kernel,
            "%to{sum} = getelementptr [16 x <8 x i32>], ptr addrspace(1) %out, i32 %id, i32 {sum}"
        );
        line!(kernel, "store <8 x i32> %s{sum}.{depth}, ptr addrspace(1) %to{sum}");
    }
    line!(kernel, "ret void\n}}\nattributes #0 = {{ \"amdgpu-flat-work-group-size\"=\"1,64\" }}");
    kernel.text
}

/// Masked loads, and what a load from the tile must not pass or be moved beyond.
fn disturb(kernel: &mut Kernel, index: usize, rng: &mut Rng) {
    let (slot, earlier) = (rng.usize(..SLOTS), rng.usize(..=index));
    let overwrite = format!("store <4 x i32> %f{earlier}.1, ptr addrspace(3) %local{slot}");
    let clear = format!("store i32 %trip, ptr addrspace(3) %local{}", 2 * earlier % SLOTS);
    match rng.u32(..if index < 3 { 200 } else { 24 }) {
        0..6 => kernel.masked_load(""),
        6 => kernel.masked_load(&overwrite),
        7 => kernel.masked_load(&clear),
        8 => line!(kernel, "{overwrite}"),
        9 => line!(kernel, "{clear}"),
        10 => line!(kernel, "call void @llvm.amdgcn.s.barrier()"),
        11 => {
            let n = kernel.masked;
            kernel.masked_load(&format!("%used{n} = udiv <4 x i32> %f{earlier}.0, splat (i32 3)"));
            let last = format!("[%loaded{n}, %side{n}]");
            kernel.text = kernel.text.replace(&last, &format!("[%used{n}, %side{n}]"));
        }
        _ => {}
    }
}

#[test]
fn random_products_compute_the_same() {
    let step =
        "%result.product = mul <8 x i32> %a, %b\n%result = add <8 x i32> %sum, %result.product";
    let mut contexts = EXECUTED.map(|processor| context(processor, "", false));
    for seed in seeds(0..24) {
        let mut rng = Rng::with_seed(seed);
        let [rows, columns, depth] = [4, 4, 3].map(|most| rng.usize(1..=most));
        let shape = Shape { rows, columns, depth };
        let text = product(shape, step, |kernel, index| disturb(kernel, index, &mut rng));
        let bytes = 16 * SLOTS * LANES as usize;
        let input = std::iter::repeat_with(|| rng.u8(..)).take(bytes).collect();
        let buffers = [vec![0; bytes], input].map(|it| Arg::Buffer(Buffer::new(it)));
        let args = buffers.into_iter().chain([Arg::Value(vec![2, 0, 0, 0])]).collect();
        let launch = Launch::new("k", [LANES, 1, 1], [LANES, 1, 1], args);
        let context = &mut contexts[seed as usize % EXECUTED.len()];
        assert_eq!(simulate(context, &text, &launch), Ok(()), "seed {seed}");
    }
}

/// A row of accesses to a lane's own eight words, most of them under one of three masks.
fn masked_row(rng: &mut Rng) -> String {
    let mut kernel = Kernel { text: String::new(), block: "entry".into(), masked: 0 };
    line!(
        kernel,
        "define amdgpu_kernel void @k(ptr addrspace(1) %memory) {{
         entry:
         %v0 = call i32 @llvm.amdgcn.workitem.id.x()
         %own = getelementptr [8 x i32], ptr addrspace(1) %memory, i32 %v0
         %mask0 = icmp ult i32 %v0, 20
         %mask1 = icmp ugt i32 %v0, 7
         %mask2 = trunc i32 %v0 to i1
         %sum0 = add i32 0, 0"
    );
    let count = rng.usize(2..14);
    for n in 1..=count {
        let (earlier, from) = (if rng.bool() { 0 } else { rng.usize(..n) }, kernel.block.clone());
        line!(kernel, "%x{n} = xor i32 %v{earlier}, {n}\n%slot{n} = and i32 %x{n}, 7");
        let slot = if rng.bool() { format!("%slot{n}") } else { rng.u8(..3).to_string() };
        line!(kernel, "%at{n} = getelementptr i32, ptr addrspace(1) %own, i32 {slot}");
        let access = match rng.u8(..3) {
            0 => format!("store i32 %x{n}, ptr addrspace(1) %at{n}\n%got{n} = add i32 %x{n}, 1"),
            _ => format!("%got{n} = load i32, ptr addrspace(1) %at{n}"),
        };
        if rng.u8(..6) == 0 {
            line!(kernel, "{access}\n%v{n} = add i32 %got{n}, 0");
        } else {
            let [yes, no] = if rng.u8(..6) == 0 { ["join", "side"] } else { ["side", "join"] };
            let (mask, other) =
                (rng.u8(..5) % 3, if rng.bool() { format!("%x{n}") } else { "0".into() });
            line!(
                kernel,
                "br i1 %mask{mask}, label %{yes}{n}, label %{no}{n}
                 side{n}:
                 {access}
                 br label %join{n}
                 join{n}:
                 %v{n} = phi i32 [{other}, %{from}], [%got{n}, %side{n}]"
            );
            kernel.block = format!("join{n}");
        }
        line!(kernel, "%mixed{n} = mul i32 %sum{}, 3\n%sum{n} = add i32 %mixed{n}, %v{n}", n - 1);
    }
    line!(kernel, "%last = getelementptr i32, ptr addrspace(1) %own, i32 7");
    line!(kernel, "store i32 %sum{count}, ptr addrspace(1) %last\nret void\n}}");
    kernel.text
}

#[test]
fn random_rows_of_masked_accesses_compute_the_same() {
    let mut context = context("gfx1100", "", false);
    for seed in seeds(0..80) {
        let mut rng = Rng::with_seed(seed);
        let text = masked_row(&mut rng);
        let memory = std::iter::repeat_with(|| rng.u8(..)).take(32 * LANES as usize).collect();
        let args = vec![Arg::Buffer(Buffer::new(memory))];
        let launch = Launch::new("k", [LANES, 1, 1], [LANES, 1, 1], args);
        assert_eq!(simulate(&mut context, &text, &launch), Ok(()), "seed {seed}");
    }
}

/// These are unrolled whole, in rounds, and in rounds with trips left over.
#[test]
fn loops_of_masked_loads_compute_the_same() {
    let (mut context, mut rng) = (context("gfx1100", "", false), Rng::with_seed(0));
    for (trips, loads) in [(40, 40), (96, 16), (101, 13)] {
        let text = format!(
            "define amdgpu_kernel void @k(ptr addrspace(1) %in, ptr addrspace(1) %out) {{
             entry:
               %lane = call i32 @llvm.amdgcn.workitem.id.x()
               br label %loop
             loop:
               %i = phi i32 [0, %entry], [%next, %latch]
               %sum = phi i32 [1, %entry], [%total, %latch]
               %index = add i32 %lane, %i
               %mask = icmp ult i32 %index, 100
               br i1 %mask, label %side, label %latch
             side:
               %from = getelementptr i32, ptr addrspace(1) %in, i32 %index
               %got = load i32, ptr addrspace(1) %from
               br label %latch
             latch:
               %term = phi i32 [7, %loop], [%got, %side]
               %scaled = mul i32 %sum, 33
               %total = xor i32 %scaled, %term
               %next = add i32 %i, 1
               %again = icmp ult i32 %next, {trips}
               br i1 %again, label %loop, label %done
             done:
               %to = getelementptr i32, ptr addrspace(1) %out, i32 %lane
               store i32 %total, ptr addrspace(1) %to
               ret void
             }}"
        );
        let code = context.compile_assembly(&text).unwrap();
        assert_eq!(code.text.matches("global_load").count(), loads);
        let mut buffer = |size| std::iter::repeat_with(|| rng.u8(..)).take(size).collect();
        let args = [400, 4 * LANES as usize].map(|size| Arg::Buffer(Buffer::new(buffer(size))));
        let launch = Launch::new("k", [LANES, 1, 1], [LANES, 1, 1], args.into());
        assert_eq!(simulate(&mut context, &text, &launch), Ok(()), "{trips}");
    }
}

#[test]
fn a_matrix_product_holds_one_slice_at_a_time() {
    let step = "%result.a = bitcast <8 x i32> %a to <16 x half>
        %result.b = bitcast <8 x i32> %b to <16 x half>
        %result.c = bitcast <8 x i32> %sum to <8 x float>
        %result.d = call <8 x float> @llvm.amdgcn.wmma.f32.16x16x16.f16(<16 x half> %result.a, <16 x half> %result.b, <8 x float> %result.c)
        %result = bitcast <8 x float> %result.d to <8 x i32>";
    for (side, masked) in [(2, 0), (2, 4), (4, 0), (4, 4), (4, 8)] {
        let shape = Shape { rows: side, columns: side, depth: 2 };
        let text = product(shape, step, |kernel, index| {
            if index + 1 == side * shape.depth {
                (0..masked).for_each(|_| kernel.masked_load(""));
            }
        });
        let code = context("gfx1100", "", false).compile_assembly(&text).unwrap();
        let products = code.text.find("v_wmma").unwrap()..code.text.rfind("v_wmma").unwrap();
        let moves = code.text[products].matches("mov_b32").count();
        assert_eq!((code.kernels[0].vgpr_spills, moves), (0, 0), "{side} and {masked}");
    }
}
