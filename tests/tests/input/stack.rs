//! Whatever is within the limits compiles on a small stack. An overflow aborts the test's process.

use gisel::limits::MAX_NESTING;
use gisel_amdgpu::{Context, Stage, Target};
use gisel_tests::fuzz::Program;
use gisel_tests::shapes::SHAPES;
use gisel_tests::{corpus, is_full_run, modules_in};

const STACK_BYTES: usize = 64 << 10;
/// A recursion this deep overflows that stack, however small its frames are.
const DEPTH: usize = 2500;

fn on_small_stack(work: impl FnOnce() + Send) {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
        thread.spawn_scoped(scope, work).unwrap().join().unwrap();
    });
}

fn context(processor: &str) -> Context {
    let mut context = Context::new(&Target::new(processor).unwrap());
    context.set_verify_each(false);
    context
}

/// Takes `text` in and out in every way.
fn compile_in_every_way(context: &mut Context, text: &str) -> gisel::Result<()> {
    for stage in [Stage::Translated, Stage::Selected] {
        let module = context.compile(text, stage)?;
        let mir = context.print_mir(&module);
        context.read(mir)?;
    }
    assert!(!context.explain(text).to_string().is_empty());
    context.compile_assembly(text)?;
    context.compile_object(text).map(drop)
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|index| line(index) + "\n").collect()
}

fn kernel(code: &str) -> String {
    format!(
        "define amdgpu_kernel void @k(ptr %p, i32 %n) {{
         entry:
           %lane = call i32 @llvm.amdgcn.workitem.id.x()
           {code}
           ret void
         }}\n"
    )
}

/// `%v` is the last result, and `$` the step's number.
fn chain(ty: &str, first: &str, step: &str) -> String {
    let step = |n: usize| {
        format!(
            "%v{} = {}",
            n + 1,
            step.replace("%v", &format!("%v{n}")).replace('$', &n.to_string())
        )
    };
    let use_last = if ty == "ptr" { "store i8 1, ptr %v" } else { "store TY %v, ptr %p" };
    let use_last = use_last.replace("TY", ty).replace("%v", &format!("%v{DEPTH}"));
    kernel(&format!("%c = icmp ult i32 %lane, %n\n%v0 = {first}\n{}{use_last}", lines(DEPTH, step)))
}

fn nest(open: &str, core: &str, close: &str) -> String {
    let depth = MAX_NESTING - 2;
    open.repeat(depth) + core + &close.repeat(depth)
}

fn deep_inputs() -> Vec<(&'static str, String)> {
    let structure = nest("{", "i32", "}");
    let value = (0..MAX_NESTING / 2).fold(("i32".to_owned(), "7".to_owned()), |(ty, value), _| {
        (format!("{{{ty}}}"), format!("{{{ty} {value}}}"))
    });
    let address = nest("getelementptr (i8, ptr addrspace(1) ", "@g", ", i64 1)");
    let call = |n| {
        format!("define internal void @f{}(ptr %p) {{ call void @f{n}(ptr %p) ret void }}", n + 1)
    };
    let head = |n| format!("br label %head{n}\nhead{n}:");
    let latch = |n| {
        let n = DEPTH / 10 - 1 - n;
        format!(
            "%again{n} = load volatile i1, ptr %p\nbr i1 %again{n}, label %head{n}, label %done{n}\ndone{n}:"
        )
    };
    let branch = |n| {
        format!(
            "%c{n} = icmp ugt i32 %lane, {n}\nstore volatile i8 0, ptr %p\nbr i1 %c{n}, label %in{n}, label %out\nin{n}:"
        )
    };
    vec![
        ("sums", chain("i32", "mul i32 %lane, %n", "add nsw i32 %v, %n")),
        ("wide sums", chain("i64", "zext i32 %lane to i64", "add i64 %v, %v")),
        ("selects", chain("i32", "mul i32 %lane, %n", "select i1 %c, i32 %v, i32 $")),
        ("masks", chain("i1", "icmp eq i32 %lane, 1", "xor i1 %v, %c")),
        ("negations", chain("float", "load float, ptr %p", "fneg float %v")),
        ("addresses", chain("ptr", "load ptr, ptr %p", "getelementptr i8, ptr %v, i32 %lane")),
        ("pointer chasing", chain("ptr", "load ptr, ptr %p", "load ptr, ptr %v")),
        (
            "insertions",
            chain("<8 x i8>", "load <8 x i8>, ptr %p", "insertelement <8 x i8> %v, i8 1, i32 %n"),
        ),
        (
            "a wide division",
            kernel(
                "%a = load i1024, ptr %p\n%b = sdiv i1024 77, %a\n%f = sitofp i1024 %b to half\nstore half %f, ptr %p",
            ),
        ),
        (
            "nested types",
            kernel(&format!(
                "%v = load {structure}, ptr %p\nstore volatile {structure} %v, ptr %p"
            )),
        ),
        (
            "nested values",
            format!(
                "@g = addrspace(1) global {} {}\n{}",
                value.0,
                value.1,
                kernel("store i8 1, ptr %p")
            ),
        ),
        (
            "nested constants",
            format!(
                "@g = addrspace(1) global [99 x i8] undef\n{}",
                kernel(&format!("store i8 1, ptr addrspace(1) {address}"))
            ),
        ),
        (
            "metadata",
            kernel("store i8 1, ptr %p, !other !0")
                + &lines(DEPTH, |n| format!("!{n} = !{{!{}}}", (n + 1) % DEPTH)),
        ),
        (
            "calls",
            format!(
                "define internal void @f0(ptr %p) {{ store i8 1, ptr %p ret void }}\n{}{}",
                lines(DEPTH / 5, call),
                kernel(&format!("call void @f{}(ptr %p)", DEPTH / 5))
            ),
        ),
        ("nested loops", kernel(&(lines(DEPTH / 10, head) + &lines(DEPTH / 10, latch)))),
        ("nested branches", kernel(&(lines(DEPTH / 2, branch) + "br label %out\nout:"))),
    ]
}

#[test]
fn deep_input() {
    let shapes = SHAPES.map(|(name, make)| (name, make(300)));
    let inputs = [deep_inputs(), shapes.into()].concat();
    on_small_stack(|| {
        let mut contexts = ["gfx1100", "gfx942", "gfx803"].map(context);
        for (index, (name, text)) in inputs.iter().enumerate() {
            compile_in_every_way(&mut contexts[index % 3], text).expect(name);
        }
    });
}

#[test]
fn input_that_is_too_deep_is_an_error() {
    let too_deep = |open: &str| open.repeat(100_000);
    on_small_stack(|| {
        for text in [
            format!("@g = global {}", too_deep("{")),
            format!("@g = global {}", too_deep("[1 x ")),
            format!("@g = global ptr {}", too_deep("getelementptr (i8, ptr ")),
            format!("!0 = {}", too_deep("!{")),
            lines(DEPTH, |n| format!("%t{n} = type {{%t{}}}", (n + 1) % DEPTH))
                + "@g = global %t0 undef",
        ] {
            assert!(context("gfx1100").compile_object(&text).is_err(), "{text:.60}");
        }
    });
}

#[test]
fn random_programs() {
    let programs: Vec<_> = (0..20).map(Program::with_loops).collect();
    on_small_stack(|| {
        for program in programs.into_iter().filter(|it| it.processor.name.len() > 6) {
            context(program.processor.name).emit_object(program.module).unwrap();
        }
    });
}

/// Some of these are refused, which must not overflow either.
#[test]
fn what_clients_write() {
    let Some(corpus) = corpus() else { return };
    let modules = modules_in(corpus.parent().unwrap());
    let step = if is_full_run() { 1 } else { 40 };
    on_small_stack(|| {
        let (mut contexts, mut compiled) = (["gfx942", "gfx1100", "gfx1201"].map(context), 0);
        for (index, path) in modules.iter().step_by(step).enumerate() {
            let is_named = |it: &Context| path.to_string_lossy().contains(it.target().processor());
            let chosen = contexts.iter().position(is_named).unwrap_or(index % 3);
            let context = &mut contexts[chosen];
            compiled += usize::from(context.compile_object(std::fs::read(path).unwrap()).is_ok());
        }
        assert!(2 * compiled > modules.len() / step);
    });
}
