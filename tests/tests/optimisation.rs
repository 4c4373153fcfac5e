//! What the optimiser must keep, and how much of it the fuzzer reaches. `tests/files` shows each pass.

use gisel::analysis::cfg::{Loops, Structure};
use gisel::ir::{Body, Module};
use gisel::{Stage, Type};
use gisel_amdgpu::{Context, Target};
use gisel_amdgpu_isa::GFX1100;
use gisel_amdgpu_run::Interpreter;
use gisel_interp::Value;
use gisel_tests::fuzz::Program;

fn context() -> Context {
    let mut context = Context::new(&Target::new("gfx1100").unwrap());
    context.set_verify_each(true);
    context
}

fn body(module: &Module) -> &Body {
    &module.functions[module.function_ids()[0]].body
}

fn loops(module: &Module) -> Loops {
    let mut structure = Structure::default();
    structure.compute(body(module));
    structure.loops
}

fn loop_count(module: &Module) -> usize {
    let loops = loops(module);
    body(module).blocks().filter(|&block| loops.is_header(block)).count()
}

/// `(x + constant) + y` may fit 32 bits where `x + y` does not.
#[test]
fn an_index_keeps_its_value_where_a_part_of_it_would_overflow() {
    const EDGES: [i32; 7] = [0, 3, -3, i32::MAX, i32::MAX - 3, i32::MIN, i32::MIN + 3];
    let mut context = context();
    for (constant, x_mask, y_mask) in [5, -5]
        .into_iter()
        .flat_map(|it| [(it, -1, -1), (it, 7, -1), (it, -1, 7), (it, i32::MAX, i32::MAX)])
    {
        let text = format!(
            "define i64 @f(i32 %a, i32 %b) {{
               %x = and i32 %a, {x_mask}
               %y = and i32 %b, {y_mask}
               %first = add nsw i32 %x, {constant}
               %index = add nsw i32 %first, %y
               %address = getelementptr i32, ptr addrspace(1) null, i32 %index
               %bits = ptrtoint ptr addrspace(1) %address to i64
               ret i64 %bits
             }}"
        );
        let module = context.compile(&text, Stage::Legalized).unwrap();
        for (a, b) in EDGES.into_iter().flat_map(|a| EDGES.map(|b| (a, b))) {
            let first = (a & x_mask).checked_add(constant);
            let Some(index) = first.and_then(|it| it.checked_add(b & y_mask)) else { continue };
            let arguments = [a, b].map(|it| Value::new(Type::I32, (it as u32).into()));
            let words = Interpreter::new(&module, GFX1100).call("f", &arguments).unwrap();
            let found =
                words[0].to_u64().zip(words[1].to_u64()).map(|(low, high)| high << 32 | low);
            assert_eq!(found, Some((4 * i64::from(index)) as u64), "{a} and {b} in {text}");
        }
    }
}

/// Few cases and many, dense and sparse, across zero and the sign, with every kind of default.
#[test]
fn a_switch_that_becomes_selects_chooses_the_same_values() {
    let mut context = context();
    let shapes = [(0, 3, 1), (0, 16, 1), (5, 11, 1), (-4, 9, 1), (122, 12, 1), (1, 9, 3)];
    for (first, count, step) in shapes {
        let keys: Vec<i8> = (0..count).map(|index: i32| (first + index * step) as i8).collect();
        let each = |text: fn(i8) -> String| keys.iter().map(|&key| text(key)).collect::<String>();
        let cases = each(|key| format!("i8 {key}, label %case{key} "));
        let arms = each(|key| format!("case{key}:\n br label %join\n"));
        let inputs = each(|key| format!(", [{}, %case{key}]", 7 * i32::from(key)));
        for (default, from, end) in [
            ("join", "entry", "unreachable"),
            ("other", "other", "br label %join"),
            ("other", "other", "%q = udiv i32 %y, %y\n br label %join"),
        ] {
            let text = format!(
                "define i32 @f(i32 %x, i32 %y) {{
                 entry:
                   %key = trunc i32 %x to i8
                   switch i8 %key, label %{default} [{cases}]
                 {arms}
                 other:
                   {end}
                 join:
                   %chosen = phi i32 [%y, %{from}]{inputs}
                   ret i32 %chosen
                 }}"
            );
            let module = context.compile(&text, Stage::Legalized).unwrap();
            assert!(body(&module).block_count() == 1 || end.contains("udiv"), "{text}");
            for key in i8::MIN..=i8::MAX {
                let arguments = [key as u64 & 0xff, 1000].map(|it| Value::new(Type::I32, it));
                let found = Interpreter::new(&module, GFX1100).call("f", &arguments).unwrap();
                let expected = if keys.contains(&key) { 7 * i32::from(key) } else { 1000 };
                assert_eq!(found[0].to_u64(), Some((expected as u32).into()), "{key} in {text}");
            }
        }
    }
}

/// Otherwise the fuzzer would check little of the loop passes.
#[test]
fn generated_loops_are_often_unrolled_and_often_kept() {
    let (mut context, mut unrolled, mut kept) = (context(), 0, 0);
    for program in (0..40).map(Program::with_loops) {
        let before = context.run_until(program.module, Stage::Translated).unwrap();
        let loops = loop_count(&before);
        let left = loop_count(&context.run_until(before, Stage::Legalized).unwrap());
        unrolled += usize::from(left < loops);
        kept += usize::from(loops > 0 && left > 0);
    }
    assert!(unrolled >= 8 && kept >= 8, "{unrolled} and {kept}");
}

#[test]
fn some_generated_loops_step_a_pointer() {
    let mut context = context();
    let steps = |program: Program| {
        let module = context.run_until(program.module, Stage::Legalized).unwrap();
        let body = body(&module);
        let mut phis = body.blocks().flat_map(|block| body.phis(block));
        phis.any(|&phi| body.ty(body.result(phi)).is_pointer())
    };
    let count = (0..300).map(Program::with_loops).map(steps).filter(|&it| it).count();
    assert!(count >= 5, "{count}");
}

/// Bounds are near the start, and near where the counter wraps.
#[test]
fn a_hinted_loop_makes_the_same_trips_for_any_bound() {
    let mut context = context();
    let counters = [
        ("slt", 100, 3),
        ("ule", 200, 7),
        ("sgt", -100, -2),
        ("uge", 40, -5),
        ("ne", 250, 1),
        ("ne", 3, -1),
    ];
    for ((predicate, start, step), count) in counters.into_iter().zip([2, 3, 4].into_iter().cycle())
    {
        let text = format!(
            "define i32 @f(i32 %wide) {{
             entry:
               %bound = trunc i32 %wide to i8
               br label %loop
             loop:
               %i = phi i8 [{start}, %entry], [%next, %latch]
               %sum = phi i32 [1, %entry], [%total, %latch]
               %term = zext i8 %i to i32
               %is_odd = trunc i8 %i to i1
               br i1 %is_odd, label %odd, label %latch
             odd:
               %part = udiv i32 %sum, %term
               br label %latch
             latch:
               %more = phi i32 [%term, %loop], [%part, %odd]
               %scaled = mul i32 %sum, 33
               %total = add i32 %scaled, %more
               %next = add i8 %i, {step}
               %again = icmp {predicate} i8 %next, %bound
               br i1 %again, label %loop, label %done, !llvm.loop !0
             done:
               ret i32 %total
             }}
             !0 = distinct !{{!0, !1}}
             !1 = !{{!\"llvm.loop.unroll.count\", i32 {count}}}"
        );
        let modules =
            [Stage::Translated, Stage::Legalized].map(|it| context.compile(&text, it).unwrap());
        assert_eq!(loop_count(&modules[1]), 2, "{text}");
        for bound in (-3..27).map(|it: i32| start + it * i32::signum(step)) {
            let arguments = [Value::new(Type::I32, (bound as u32).into())];
            let run = |module| {
                Interpreter::new(module, GFX1100).call("f", &arguments).unwrap()[0].to_u64()
            };
            assert_eq!(run(&modules[0]), run(&modules[1]), "{bound} in {text}");
        }
    }
}
