//! Targets are shared and contexts are kept, and neither changes what comes out.

use gisel_amdgpu::{Context, Target};
use gisel_tests::{corpus, is_full_run, modules_in};
use std::path::Path;
use std::{fs, thread};

fn own_kernels() -> Vec<String> {
    let paths = modules_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("kernels"));
    paths.iter().map(|path| fs::read_to_string(path).unwrap()).collect()
}

#[test]
fn eight_threads_give_the_bytes_that_one_does() {
    let mut paths = corpus().map_or_else(Vec::new, |folder| modules_in(&folder));
    if !is_full_run() {
        paths.retain(|path| path.metadata().unwrap().len() < 6000);
        paths = paths.into_iter().step_by(12).collect();
    }
    let mut texts = own_kernels();
    texts.extend(paths.iter().map(|path| fs::read_to_string(path).unwrap()));

    let target = Target::new("gfx1100").unwrap();
    // Each thread starts at another module, so its context has another past at every one.
    let compile_from = |start: usize| {
        let mut context = Context::new(&target);
        context.set_verify_each(false);
        let (before, after) = texts.split_at(start);
        let mut objects: Vec<_> =
            after.iter().chain(before).map(|text| context.compile_object(text)).collect();
        objects.rotate_right(start);
        objects
    };
    let alone = compile_from(0);
    assert!(alone.iter().filter(|object| object.is_ok()).count() > texts.len() * 9 / 10);
    thread::scope(|scope| {
        for thread in 0..8 {
            let (alone, texts) = (&alone, &texts);
            scope.spawn(move || {
                let objects = compile_from(thread * texts.len() / 8);
                for ((ours, theirs), text) in objects.iter().zip(alone).zip(texts) {
                    assert!(ours == theirs, "{text:.300}");
                }
            });
        }
    });
}

#[test]
fn memory_stays_flat_in_one_context() {
    const WARM_UP: usize = 100;
    let compiles = if is_full_run() { 100_000 } else { 300 };
    let texts = own_kernels();
    let mut context = Context::new(&Target::new("gfx1100").unwrap());
    // Names are always new, as in a JIT, and some modules fail in the reader or in a later pass.
    let mut compile = |number: usize| {
        let name = format!("void @k{number:06}_");
        let text = texts[number % texts.len()]
            .replace("amdgpu_kernel void @", &format!("amdgpu_kernel {name}"));
        let fault = match number % 11 {
            0 => "ret i32 %nothing",
            1 => "%too.big = alloca [999999 x i8] store volatile i8 0, ptr %too.big ret void",
            _ => "ret void",
        };
        let object = context.compile_object(text.replace("ret void", fault));
        assert_eq!(object.is_ok(), number % 11 > 1, "{:?}", object.err());
    };
    // What is held depends on the module that came last, so compare like with like.
    let period = 11 * texts.len();
    let [start, end] = [WARM_UP, WARM_UP + compiles].map(|it| it.next_multiple_of(period) + 5);
    let held = allocation_counter::measure(|| (0..start).for_each(&mut compile)).bytes_current;
    let added = allocation_counter::measure(|| (start..end).for_each(&mut compile)).bytes_current;
    println!("{held} bytes after {start} compiles, and {added} more after {end}");
    assert!(added < held / 20, "{held} bytes grew by {added}");
}
