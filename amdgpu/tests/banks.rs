//! RegBankSelect's notes and growth, and its checker on programs that are wrong.

use gisel::banks::{BankChecker, BankSelector};
use gisel::ir::{Function, op};
use gisel::mir::{parse_body, print_body};
use gisel::notes::Notes;
use gisel::verify::Verifier;
use gisel::{Module, Stage};
use gisel_amdgpu::banks::Banks;
use gisel_amdgpu::target::dialect::DIALECT;
use std::fmt::Write;

/// `%u` and `%uniform` are the same in all lanes, and `%lane` and `%divergent` are not.
const ENTRY: &str = "bb.0:
    %zero:_(i32) = G_CONSTANT 0
    %one:_(i32) = G_CONSTANT 1
    %u:_(i32) = G_AMDGPU_WORKGROUP_ID_X
    %lane:_(i32) = G_AMDGPU_WORKITEM_ID_X
    %uniform:_(i1) = G_ICMP intpred(eq), %u, %one
    %divergent:_(i1) = G_ICMP intpred(ult), %lane, %u
";

fn function(module: &mut Module) -> &mut Function {
    let id = module.function_ids()[0];
    &mut module.functions[id]
}

fn select_with_notes(code: &str, notes: &mut Notes) -> Module {
    let mut module = parse_body(&format!("{ENTRY}{code}"), &DIALECT, Stage::Legalized).unwrap();
    Verifier::default().run(&module).unwrap();
    BankSelector::default()
        .run(function(&mut module), &Banks::new(gisel_amdgpu_isa::GFX1100), notes)
        .unwrap();
    module.stage = Stage::BanksSelected;
    Verifier::default().run(&module).unwrap();
    BankChecker::default().run(function(&mut module)).unwrap();
    module
}

const DIAMOND: &str = "G_BRCOND %CONDITION, %bb.1, %bb.2
    bb.1:
    %sum:_(i32) = G_ADD %u, %one
    G_BR %bb.3
    bb.2:
    %product:_(i32) = G_MUL %u, %u
    G_BR %bb.3
    bb.3:
    %joined:_(i32) = PHI %sum, %bb.1, %product, %bb.2
    G_RETURN %joined";

const DO_WHILE: &str = "G_BR %bb.1
    bb.1:
    %count:_(i32) = PHI %zero, %bb.0, %next, %bb.1
    %next:_(i32) = G_ADD %count, %one
    %odd:_(i1) = G_ICMP intpred(eq), %next, %u
    %done:_(i1) = G_ICMP intpred(ugt), %next, %lane
    G_BRCOND %done, %bb.2, %bb.1
    bb.2:
    %result:_(i32) = G_SELECT %odd, %next, %zero
    G_RETURN %result";

#[test]
fn notes_name_what_made_a_value_divergent() {
    let notes_of = |code: &str| {
        let mut notes = Notes::keeping();
        select_with_notes(code, &mut notes);
        notes.take().into_iter().map(|note| note.text).collect::<Vec<_>>().join("\n")
    };
    let diamond = notes_of(&DIAMOND.replace("CONDITION", "divergent"));
    let paths = "PHI in vgpr: divergent, because lanes arrive by different paths, which depend on ";
    assert!(diamond.contains(&format!("{paths}llvm.amdgcn.workitem.id.x")), "{diamond}");
    assert!(diamond.contains("divergent branch: it depends on llvm.amdgcn.workitem.id.x"));
    let looping = notes_of(DO_WHILE);
    assert!(looping.contains("out of its loop at different iterations"), "{looping}");
}

/// What the checker says of a correct program once `old` is replaced by `new` in its selected text.
fn complaint(code: &str, old: &str, new: &str) -> String {
    let text = print_body(&function(&mut select_with_notes(code, &mut Notes::default())).body);
    assert!(text.contains(old), "{text}");
    let mut module = parse_body(&text.replace(old, new), &DIALECT, Stage::BanksSelected).unwrap();
    BankChecker::default().run(function(&mut module)).unwrap_err().to_string()
}

#[test]
fn the_checker_finds_what_only_the_wave_would_show() {
    let diamond = &*DIAMOND.replace("CONDITION", "divergent");
    let uniform = &*DIAMOND.replace("CONDITION", "uniform");
    for (code, old, new, expected) in [
        (diamond, "%12:vgpr", "%12:sgpr", "divergent: lanes arrive by different paths"),
        (diamond, "PHI %0, %bb.0", "PHI %3, %bb.0", "%9 is in the sgpr bank but is divergent"),
        (diamond, "G_MUL %3, %3", "G_MUL %3, %4", "it depends on llvm.amdgcn.workitem.id.x"),
        (diamond, "G_RECONVERGE %10", "", "must start by resuming the lanes in %10"),
        (diamond, "G_RECONVERGE %10", "G_RECONVERGE %7", "resuming the lanes in %10"),
        (diamond, "G_BR %bb.4", "G_RETURN %11", "lanes still wait"),
        (uniform, "G_BRCOND %4", "G_BRCOND %5", "G_BRCOND needs a uniform condition"),
        (uniform, "G_RETURN", "G_RECONVERGE %5\nG_RETURN", "no lanes wait for this"),
        (uniform, "%6:sgpr", "%6:vgpr", "its operand %6 is not"),
        (DO_WHILE, "%15, %16, %2", "%15, %11, %2", "without a G_LANE_COPY"),
        (DO_WHILE, "%15, %16, %2", "%13, %16, %2", "without a G_MASK_MERGE"),
        (DO_WHILE, "%16:vgpr", "%16:sgpr", "at different iterations"),
        (DO_WHILE, "PHI %1, %bb.0, %14", "PHI %0, %bb.0, %14", "does not gather the lanes"),
        (DO_WHILE, "G_DIVERGE_BREAK %13, %9", "G_OR %13, %9", "does not gather the lanes"),
    ] {
        let complaint = complaint(code, old, new);
        assert!(complaint.contains(expected), "{old} -> {new}: {complaint}");
    }
}

/// How many instructions there are after selection, for each block that there was.
fn growth(code: &str) -> usize {
    let mut module = select_with_notes(code, &mut Notes::default());
    let body = &function(&mut module).body;
    let insts = || body.blocks().flat_map(|block| body.insts(block));
    assert!(insts().any(|&inst| body.opcode(inst) == op::G_RECONVERGE));
    insts().count() / code.matches(":\n").count()
}

/// Blocks 1 to `count`, each of which counts and then may go to the block that `target` names. The
/// branches of the first `uniform` blocks are uniform.
fn chain(count: usize, uniform: usize, target: impl Fn(usize) -> Option<usize>) -> String {
    let mut preds = vec![Vec::new(); count + 1];
    for block in 0..count {
        preds[block + 1].push(block);
        if let Some(target) = target(block).filter(|&target| block > 0 && target != block + 1) {
            preds[target].push(block);
        }
    }
    let mut code = "%n0:_(i32) = G_ADD %u, %one\nG_BR %bb.1\n".to_owned();
    for (block, preds) in preds.iter().enumerate().take(count + 1).skip(1) {
        let inputs: Vec<_> = preds.iter().map(|pred| format!("%n{pred}, %bb.{pred}")).collect();
        writeln!(code, "bb.{block}:\n%p{block}:_(i32) = PHI {}", inputs.join(", ")).unwrap();
        writeln!(code, "%n{block}:_(i32) = G_ADD %p{block}, %one").unwrap();
        let bound = if block <= uniform { "%u" } else { "%lane" };
        writeln!(code, "%c{block}:_(i1) = G_ICMP intpred(eq), %n{block}, {bound}").unwrap();
        match target(block) {
            _ if block == count => writeln!(code, "G_RETURN %n{block}"),
            Some(target) => writeln!(code, "G_BRCOND %c{block}, %bb.{target}, %bb.{}", block + 1),
            None => writeln!(code, "G_BR %bb.{}", block + 1),
        }
        .unwrap();
    }
    code
}

#[test]
fn code_grows_in_proportion_however_long_or_deep() {
    let n = 1000;
    type Target<'a> = &'a dyn Fn(usize) -> Option<usize>;
    let shapes: [(&str, Target); 9] = [
        ("ifs in a row", &|b| (b % 2 == 1).then_some(n.min(b + 2))),
        ("overlapping ifs", &|b| Some(n.min(b + 2))),
        ("early exits", &|_| Some(n)),
        ("nested ifs", &|b| (b < n / 2).then_some(n - b)),
        ("nested loops", &|b| (b > n / 2).then_some(n - b)),
        ("exits from a nest", &|b| Some(if b > n / 2 { n - b } else { n })),
        ("a tangle", &|b| Some(1 + b * 7919 % n)),
        ("crossing jumps", &|b| (b < n / 2).then_some(b + n / 2)),
        ("entries to a nest", &|b| {
            (b < n / 3).then_some(b + n / 3).or((b > 2 * n / 3).then(|| n + n / 3 - b))
        }),
    ];
    for (name, target) in shapes {
        let growth = growth(&chain(n, 0, target));
        assert!(growth < 40, "{name}: {growth} instructions for each block");
    }
    let falling_through = chain(n, n / 2 - 2, |b| (b < n / 2).then_some(b + n / 2));
    assert!(growth(&falling_through) < 40, "a uniform switch whose cases fall through");
}
