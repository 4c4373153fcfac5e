//! Views of code, and custom passes: right ones give right code, and wrong ones give errors.

use gisel_amdgpu::code::{Bank, Editor, Function, Instruction, Operand};
use gisel_amdgpu::{Context, ErrorKind, Module, Result, Stage, Target, Type};
use gisel_amdgpu_run::{CaseFile, Runner};

const COLLATZ: &str = include_str!("../../kernels/collatz.ll");
const GROUP_SUM: &str = include_str!("../../kernels/group_sum.ll");
const SAXPY: &str = include_str!("../../kernels/saxpy.ll");
const STAGES: [Stage; 5] =
    [Stage::Input, Stage::Translated, Stage::Legalized, Stage::BanksSelected, Stage::Selected];

/// Stores the work-item's number minus the argument.
const DIFFERENCE: &str = "
    define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %n) {
      %item = call i32 @llvm.amdgcn.workitem.id.x()
      %difference = sub nsw i32 %item, %n
      %at = getelementptr inbounds i32, ptr addrspace(1) %out, i32 %item
      store volatile i32 %difference, ptr addrspace(1) %at
      ret void
    }";

fn context(processor: &str) -> Context {
    Context::new(&Target::new(processor).unwrap())
}

fn find<'a>(function: Function<'a>, opcode: &str) -> Instruction<'a> {
    function.instructions().find(|it| it.opcode().starts_with(opcode)).expect(opcode)
}

/// Runs the kernel on two work-items, with 7 for its argument.
#[track_caller]
fn assert_stores(module: Module, expected: [i32; 2]) {
    let mut context = context("gfx1100");
    let hex: String = expected.iter().map(|it| format!("{:08x}", it.swap_bytes())).collect();
    let cases = format!(
        r#"{{"cases": [{{"name": "two", "kernel": "k", "grid": [2, 1, 1], "group": [2, 1, 1], "args": [
            {{"kind": "buffer", "size": 8, "expect": {{"type": "i32", "hex": "{hex}"}}}},
            {{"kind": "value", "hex": "07000000"}}]}}]}}"#
    );
    let object = context.emit_object(module).unwrap();
    let mut runner = Runner::load(&object.bytes, context.target()).unwrap();
    let verdicts = runner.run(&CaseFile::parse(&cases).unwrap()).unwrap();
    assert!(verdicts[0].passed(), "{}", verdicts[0]);
}

#[test]
fn views_show_opcodes_operands_banks_and_memory() {
    let mut context = context("gfx1100");
    let module = context.compile(DIFFERENCE, Stage::Translated).unwrap();
    let function = module.functions().next().unwrap();
    assert_eq!((function.name(), function.convention()), ("k", "amdgpu_kernel"));
    assert_eq!(function.parameters().last(), Some(Type::I32));
    let sub = find(function, "G_SUB");
    assert!(sub.has_flag("nsw") && !sub.has_flag("nuw") && !sub.has_effects());
    assert!(DIFFERENCE[sub.loc().offset().unwrap()..].starts_with("%difference"));
    let n = sub.operand(1).unwrap().value().unwrap();
    assert_eq!((n.definition().unwrap().opcode(), n.bank()), ("G_ARGUMENT", None));
    assert!(sub.operand(2).is_none() && sub.operand(usize::MAX).is_none());

    let module = context.select_instructions(module).unwrap();
    let function = module.functions().next().unwrap();
    let sub = find(function, "V_SUB");
    let sources = sub.operands().filter_map(|it| Some((it.name()?, it.value()?.bank()?)));
    assert_eq!(sources.collect::<Vec<_>>(), [("src0", Bank::Vector), ("src1", Bank::Scalar)]);
    assert_eq!(sub.result().unwrap().class(), Some("vgpr_32"));
    assert!(sub.to_string().contains(":vgpr_32 = V_SUB_U32_e64 %"), "{sub}");
    let access = find(function, "GLOBAL_STORE").memory().unwrap();
    assert_eq!((access.bytes(), access.space(), access.align()), (4, 1, 4));
    assert!(access.is_store() && access.is_volatile() && !access.is_load());
    let inputs = function.instructions().filter_map(|it| it.operand(0)?.register());
    assert!(inputs.into_iter().any(|name| name == "vgpr0"));
    assert!(function.instructions().next_back().unwrap().is_terminator());
}

#[test]
fn each_edit_works_at_each_stage() {
    for stage in STAGES {
        let module = context("gfx1100").compile(DIFFERENCE, stage).unwrap();
        let is_selected = stage == Stage::Selected;
        let [sub, add, store] = match is_selected {
            true => ["V_SUB_U32_e64", "V_ADD_U32_e64", "GLOBAL_STORE"],
            false => ["G_SUB", "G_ADD", "G_STORE"],
        };
        let rewritten = |pass: &dyn Fn(&mut Editor<'_>)| {
            let pass = |editor: &mut Editor<'_>| {
                pass(editor);
                Ok(())
            };
            module.clone().rewrite(pass).unwrap()
        };
        assert_stores(rewritten(&|_| {}), [-7, -6]);
        let replaced = rewritten(&|editor| {
            let old = find(editor.function(), sub);
            editor.replace(old, add, &old.operands().collect::<Vec<_>>());
        });
        assert_stores(replaced, [7, 8]);
        let with_constant = rewritten(&|editor| {
            let hundred: Operand =
                if is_selected { 100.into() } else { editor.constant(Type::I32, 100).into() };
            editor.set_operand(find(editor.function(), sub), 1, hundred);
        });
        assert_stores(with_constant, [-100, -99]);
        let doubled = rewritten(&|editor| {
            let old = find(editor.function(), sub).result().unwrap();
            let operands = [old.into(), old.into(), 0.into()];
            let operands = &operands[..2 + usize::from(is_selected)];
            let new = editor.insert_like(find(editor.function(), store), add, old, operands);
            editor.replace_uses(old, new);
        });
        assert_stores(doubled, [-14, -12]);
        let moved = rewritten(&|editor| {
            let (old, last) =
                (find(editor.function(), store), editor.function().instructions().last());
            editor.insert_effect(last.unwrap(), old.opcode(), &old.operands().collect::<Vec<_>>());
            editor.remove(old);
        });
        assert_stores(moved, [-7, -6]);
    }
}

#[test]
fn a_wrong_pass_is_an_error() {
    type Pass = for<'a> fn(&mut Editor<'a>, Instruction<'a>);
    let passes: [(Stage, Pass, &str); 12] = [
        (Stage::Translated, |e, sub| e.remove(sub), "which nothing defines"),
        (Stage::Translated, |e, sub| e.replace(sub, "G_SUBB", &[]), "no opcode at this stage"),
        (Stage::Translated, |e, sub| e.replace(sub, "G_SUB", &[]), "needs 2 operands"),
        (Stage::Translated, |e, sub| e.set_operand(sub, 2, 0), "which has none"),
        (Stage::Translated, |e, sub| [sub; 2].into_iter().for_each(|it| e.remove(it)), "two ways"),
        (Stage::Translated, |e, sub| e.set_operand(sub, 0, sub.result().unwrap()), "on every path"),
        (Stage::Translated, |e, _| e.remove(find(e.function(), "G_RETURN")), "in a terminator"),
        (
            Stage::Translated,
            |e, sub| {
                let wide = e.constant(Type::I64, 1);
                e.replace_uses(sub.result().unwrap(), wide);
            },
            "a value of i32 by one of i64",
        ),
        (
            Stage::Translated,
            |e, sub| {
                let other = Box::leak(Box::new(context("gfx1100").read(SAXPY).unwrap()));
                let foreign = find(other.functions().next().unwrap(), "G_ADD");
                e.set_operand(sub, 0, foreign.result().unwrap());
            },
            "another function",
        ),
        (
            Stage::Legalized,
            |e, sub| e.replace(sub, "G_SDIV", &sub.operands().collect::<Vec<_>>()),
            "not legal",
        ),
        (Stage::Selected, |e, sub| e.set_operand(sub, 1, 1 << 40), "32-bit literal"),
        (Stage::Selected, |e, sub| e.replace(sub, "S_ENDPGM", &[0.into()]), "must end its block"),
    ];
    let mut context = context("gfx1100");
    for (stage, pass, cause) in passes {
        let sub = if stage == Stage::Selected { "V_SUB" } else { "G_SUB" };
        let outcome = context.compile(DIFFERENCE, stage).unwrap().rewrite(|editor| {
            pass(editor, find(editor.function(), sub));
            Ok(())
        });
        let error = outcome.and_then(|module| context.emit_object(module)).expect_err(cause);
        assert!(error.kind() == ErrorKind::Invalid && error.message().contains(cause), "{error}");
    }
}

/// One edit, made of the function's own opcodes and operands so that it is often nearly right.
fn edit_at_random(editor: &mut Editor<'_>, random: &mut fastrand::Rng) -> Result<()> {
    let all: Vec<Instruction> = editor.function().instructions().collect();
    let [one, other] = [(); 2].map(|()| all[random.usize(..all.len())]);
    let mut operands: Vec<Operand> = all.iter().flat_map(|it| it.operands()).collect();
    operands.extend([-1, 0, 77, 1 << 20, i64::MIN].map(Operand::from));
    let (operand, own) =
        (operands[random.usize(..operands.len())], one.operands().collect::<Vec<_>>());
    match (random.u8(..8), one.result(), other.result()) {
        (0, ..) => editor.remove(one),
        (1, ..) => editor.replace(one, other.opcode(), &own),
        (2, ..) => editor.replace(other, one.opcode(), &own),
        (3, Some(old), Some(new)) => editor.replace_uses(old, new),
        (4, Some(model), _) => _ = editor.insert_like(other, one.opcode(), model, &own),
        (4, None, _) => editor.insert_effect(other, one.opcode(), &own),
        _ => editor.set_operand(one, random.usize(..own.len().max(1)), operand),
    }
    Ok(())
}

#[test]
fn random_edits_compile_or_are_refused() {
    let rounds = if gisel_tests::is_full_run() { 1500 } else { 100 };
    let (mut compiled, mut refused, mut faults) = (0, 0, Vec::new());
    for (processor, text) in [("gfx1100", COLLATZ), ("gfx900", GROUP_SUM), ("gfx900", SAXPY)] {
        for stage in STAGES {
            let mut compiler = context(processor);
            let module = compiler.compile(text, stage).unwrap();
            for seed in 0..rounds {
                let mut random = fastrand::Rng::with_seed(seed);
                let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
                    let edited = module.clone().rewrite(|it| edit_at_random(it, &mut random))?;
                    compiler.emit_object(edited)
                }));
                match outcome {
                    Ok(Ok(_)) => compiled += 1,
                    Ok(Err(error)) if error.kind() != ErrorKind::Internal => refused += 1,
                    Ok(Err(error)) => faults.push(format!("{processor} {stage:?} {seed}: {error}")),
                    Err(_) => faults.push(format!("{processor} {stage:?} {seed}: a panic")),
                }
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(compiled > rounds && refused > rounds, "{compiled} compiled, {refused} refused");
}

#[test]
fn selected_code_must_resume_the_lanes_that_wait() {
    let mut context = context("gfx1100");
    for position in 0..2 {
        let edited = context.compile(COLLATZ, Stage::Selected).unwrap().rewrite(|editor| {
            let mut ends = editor.function().instructions().filter(|it| it.opcode() == "SI_END_CF");
            editor.remove(ends.nth(position).unwrap());
            Ok(())
        });
        let error = edited.and_then(|module| context.emit_object(module)).unwrap_err();
        assert!(error.message().contains("needs an SI_END_CF"), "{error}");
    }
}

#[test]
fn selected_input_keeps_to_the_constant_bus_and_to_one_literal() {
    let [bus, literal] = ["the constant bus carries", "literal"].map(Some);
    for (line, on_gfx900, on_gfx1100) in [
        ("%r:vgpr_32 = V_ADD3_U32_e64 %a, %a, 64", None, None),
        ("%r:vgpr_32 = V_ADD3_U32_e64 %a, %b, %v", bus, None),
        ("%r:vgpr_32 = V_ADD3_U32_e64 %a, %b, %c", bus, bus),
        ("%r:vgpr_32 = V_ADD3_U32_e64 %a, %b, 100", literal, bus),
        ("%r:vgpr_32 = V_ADD3_U32_e64 %v, 100, 100", literal, None),
        ("%r:vgpr_32 = V_ADD3_U32_e64 %v, 100, 101", literal, literal),
        ("%r:vreg_64 = V_LSHRREV_B64_e64 %a, %wide", bus, bus),
        ("%r:sgpr_32 = S_ADD_I32 100, 100", None, None),
        ("%r:sgpr_32 = S_ADD_I32 100, 101", literal, literal),
        ("%r:sgpr_32 = S_CSELECT_B32 %a, %b", Some("reads SCC"), Some("reads SCC")),
    ] {
        for (processor, cause) in [("gfx900", on_gfx900), ("gfx1100", on_gfx1100)] {
            let mut context = context(processor);
            let empty =
                context.compile("define amdgpu_kernel void @k() { ret void }", Stage::Selected);
            let values = "%a:sgpr_32 = S_MOV_B32 1\n    %b:sgpr_32 = S_MOV_B32 2
    %c:sgpr_32 = S_MOV_B32 3\n    %v:vgpr_32 = COPY %a\n    %wide:sgpr_64 = S_MOV_B64 4";
            let code = format!("{values}\n    {line}\n    S_ENDPGM");
            let mir = context.print_mir(&empty.unwrap()).replace("S_ENDPGM", &code);
            match (context.compile_object(&mir), cause) {
                (Ok(_), None) => {}
                (Err(error), Some(cause)) if error.message().contains(cause) => {
                    assert!(mir[error.loc().offset().unwrap()..].starts_with(line));
                }
                (outcome, _) => panic!("`{line}` on {processor}: {:?}", outcome.err()),
            }
        }
    }
}
