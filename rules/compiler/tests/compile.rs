//! What the compiler accepts, and each way in which rules fail the build.

use gisel_rulegen::{
    Description, Errors, File, Instruction, IntrinsicTable, Operand, OperandKind, Target, compile,
};
use std::collections::BTreeSet;

const TOY: &str = include_str!("toy.rules");

/// A name, results, and named operands.
type Row<'a> = (&'a str, &'a [OperandKind], &'a [(&'a str, OperandKind)]);

fn target() -> Target {
    use OperandKind::*;
    let (v, s, mask) =
        (Vector { bits: Some(32) }, Scalar { bits: Some(32) }, Scalar { bits: None });
    let (clamp, offset) = (("clamp", Field { default: 0 }), ("offset", Field { default: 0 }));
    let rows: [Row; 9] = [
        ("V_ADD", &[v], &[("a", v), ("b", v), clamp]),
        ("V_SUB", &[v], &[("a", v), ("b", v), clamp]),
        ("S_ADD", &[s], &[("a", s), ("b", s)]),
        ("S_SUB", &[s], &[("a", s), ("b", s)]),
        ("V_FMA", &[v], &[("a", v), ("b", v), ("c", v)]),
        ("V_ADDC", &[v, mask], &[("a", v), ("b", v), ("carry", mask)]),
        ("V_LESS", &[mask], &[("a", v), ("b", v)]),
        ("JUMP", &[], &[("to", Other)]),
        ("LOAD", &[v], &[("address", Vector { bits: Some(64) }), offset]),
    ];
    let operand = |name: &str, kind| Operand { name: name.into(), kind };
    let instructions = (0..).zip(rows).map(|(index, (name, results, operands))| Instruction {
        name: name.into(),
        index,
        results: results.iter().map(|&kind| operand("result", kind)).collect(),
        operands: operands.iter().map(|&(name, kind)| operand(name, kind)).collect(),
        accesses_memory: name == "LOAD",
    });
    Target {
        rust_type: "Toy".into(),
        spaces: vec![("flat".into(), 64), ("global".into(), 64), ("stack".into(), 32)],
        opcodes: "    G_TOY_FIRST: [I32] = [I32] CONVERGENT, \"toy.first\";".into(),
        instructions: instructions.collect(),
    }
}

fn build(text: &str) -> Result<String, Errors> {
    compile(&target(), &[File { name: "t.rules", text }])
}

/// Gives each rule an example of its root's opcode, on the next line.
fn with_examples(lines: &str) -> String {
    let mut text = String::from("version 1\n");
    for line in lines.lines().map(str::trim) {
        text += line;
        text += match line.split_once(": ").filter(|_| line.starts_with("rule ")) {
            Some((_, pattern)) if pattern.starts_with("G_ADD") => "\nexample G_ADD(x, y)\n",
            Some((_, pattern)) if pattern.starts_with("G_SUB") => "\nexample G_SUB(x, y)\n",
            Some(_) => "\nexample G_LOAD:i32(p:p1)\n",
            None => "\n",
        };
    }
    text
}

#[track_caller]
fn assert_fails(text: &str, line: u32, cause: &str) {
    let report = build(text).expect_err(text).to_string();
    assert!(report.starts_with(&format!("t.rules:{line}: ")), "{text}\n{report}");
    assert!(report.contains(cause), "{text}\n{report}");
}

/// The rules in the order that the generated code tries them.
fn order(lines: &str) -> Vec<String> {
    let code = build(&with_examples(lines)).unwrap_or_else(|errors| panic!("{errors}"));
    let leaves = code.lines().filter(|line| line.trim().starts_with("return Some("));
    leaves.map(|leaf| leaf.split_whitespace().nth(3).unwrap().to_string()).collect()
}

#[test]
fn every_form_of_the_language_compiles_however_the_file_is_saved() {
    let clean = build(TOY).unwrap_or_else(|errors| panic!("{errors}"));
    assert!(clean.contains("fn r#address(&self, cx: &Selection, _: Reg) -> (Operand, i64);"));
    let untidy = format!("\u{feff}{}", TOY.trim_end().replace('\n', " \t\r\n\t"));
    assert_eq!(build(&untidy).unwrap(), clean);
}

/// The file is as the first release had it, and may not change.
#[test]
fn released_rules_compile_to_a_tree_that_reaches_each() {
    let code = build(include_str!("released.rules")).unwrap_or_else(|errors| panic!("{errors}"));
    let leaves = code.lines().filter(|line| line.trim().starts_with("return Some("));
    let names: BTreeSet<_> = leaves.map(|leaf| leaf.split_whitespace().nth(3)).collect();
    assert_eq!(names.len(), 18);
}

#[test]
fn a_description_must_be_whole() {
    let cause = |machine: &Description| machine.compile(&[]).unwrap_err().to_string();
    let mut machine = Description::new("Toy", "riscv32", "gpr");
    assert!(cause(&machine).contains("exactly one instruction must return"));
    machine.register("x0").register("X0").instruction("RET").returns();
    assert!(cause(&machine).contains("\"X0\" is not a word, or is given twice"));
}

#[test]
fn a_mistyped_rule_fails() {
    for (rule, cause) in [
        ("G_ADD:f32@v(a, b) => V_ADD(a, b)", "both an integer and f32"),
        ("G_ADD:i32@v(a:i64, b) => V_ADD(a, b)", "`a` would have to be both i32 and i64"),
        ("G_ADD:i32@v(G_FNEG(a), b) => V_ADD(a, b)", "both i32 and a float"),
        ("G_ADD:i33x@v(a, b) => V_ADD(a, b)", "no type `i33x`"),
        ("G_ADD:i32@q(a, b) => V_ADD(a, b)", "`@q` is not made of the banks"),
        ("G_ADD.fast:i32@v(a, b) => V_ADD(a, b)", "no flag `fast`"),
        ("G_ADD:i32@v(a) => V_ADD(a, a)", "G_ADD takes 2 operands, not 1"),
        ("G_ADDD:i32@v(a, b) => V_ADD(a, b)", "`G_ADDD` is not a generic opcode"),
        ("G_ADD:i32@v(a, 0x100000000) => V_ADD(a, a)", "does not fit in i32"),
        ("G_ADD:i32@v(a, 1.5) => V_ADD(a, a)", "1.5 is not a constant of i32"),
        ("G_ICMP(olt, a, b) => V_LESS(a, b)", "`olt` is not a condition of G_ICMP"),
        ("G_ADD:i64@v(a, b) => V_ADD(a, b)", "`a` of V_ADD has 32 bits, but is given 64"),
        ("G_ADD:i64@v(a, b) => V_ADD(1, 2)", "result of G_ADD has 64 bits, but is given 32"),
        ("G_ADD:i32@s(a, b) => V_ADD(a, b)", "the root must be `@v`"),
        ("G_ADD:i32@v(a@s, b@s) => S_ADD(a, b)", "the root must be `@s`"),
        ("G_ADD:i32@v(a, b) => COPY(S_ADD(a, b))", "`a` of S_ADD is scalar"),
        ("G_ADD:i32@v(a, b) => V_ADD(a)", "V_ADD(a, b, [clamp]) lacks `b`"),
        ("G_ADD:i32@v(a, b) => V_ADD(a, b, 1)", "too many operands"),
        ("G_ADD:i32@v(a, b) => V_ADD(a, b, omod=1)", "has no operand `omod`"),
        ("G_ADD:i32@v(a, b) => V_ADD(a, b, clamp=a)", "takes `imm`, but is given `reg`"),
        ("G_ADD:i32@v(a, b) => V_ADD(a, c)", "nothing binds `c`"),
        ("G_ADD:i32@v(a, b) => V_MUL(a, b)", "`V_MUL` is not an instruction"),
        ("G_ADD:i32@v(a, b) if small(b) => V_ADD(a, b)", "takes `imm`, but `b` is `reg`"),
        ("G_ADD:i32@v(a, b) if large(b) => V_ADD(a, b)", "not a predicate or guard"),
        ("G_UADDO:i32@v(a, b) => V_ADD(a, b)", "2 results, but the last step gives 1"),
        ("G_ZEXTLOAD:i32@v(p) => LOAD(p)", "needs a fragment with a `memory` check"),
        ("G_LOAD:i32@v(p) => COPY(0)", "no instruction of the result accesses memory"),
        ("G_ADD:i32@v(a, b) => V_ADD(a, b", "expected `)`"),
    ] {
        assert_fails(&with_examples(&format!("guard small(imm)\nrule r: {rule}")), 3, cause);
    }
}

#[test]
fn what_must_not_move_cannot_be_nested() {
    for nested in
        ["G_LOAD(a)", "G_LANE_COPY(a)", "G_FREEZE(a)", "G_TOY_FIRST(a)", "G_ATOMICRMW_ADD(a, b)"]
    {
        let rule = format!("rule r: G_ADD:i32@v({nested}, b) => V_ADD(b, b)");
        assert_fails(&with_examples(&rule), 2, "must not be moved or repeated");
    }
}

#[test]
fn an_ambiguous_rule_fails() {
    let pair = |one: &str, other: &str| {
        let names = "priority x > default\npriority y > default\npredicate fast\npredicate slow";
        with_examples(&format!("{names}\nrule {one} => COPY(a)\nrule {other} => COPY(a)"))
    };
    for (one, other, cause) in [
        ("a: G_SUB(a@s, b)", "b: G_SUB(a, const(k))", "neither is narrower"),
        ("a: G_SUB(a, b) if fast", "b: G_SUB(a, b) if slow", "neither is narrower"),
        ("a: G_ADD(a, 1)", "b: G_ADD(a, 1)", "they match the very same code"),
        ("a x: G_SUB(a@s, b)", "b y: G_SUB(a, b@s)", "no `priority` line orders"),
    ] {
        let cause = format!("rule `b` is ambiguous with `a` at t.rules:6: {cause}");
        assert_fails(&pair(one, other), 8, &cause);
    }
    for (one, other) in [
        ("a x: G_SUB(a@s, b)", "b: G_SUB(a, const(k))"),
        ("a: G_SUB(a@s, b) if fast", "b: G_SUB(a, b@s) if !fast"),
        ("a: G_ADD(a, 1)", "b: G_ADD(a, 2)"),
    ] {
        build(&pair(one, other)).unwrap();
    }
}

#[test]
fn an_unreachable_rule_fails() {
    let shadowed = "priority high > default
        rule all high: G_ADD:i32(a, b) => COPY(a)
        rule some: G_ADD:i32(a, 0) => COPY(a)";
    assert_fails(
        &with_examples(shadowed),
        5,
        "`some` is unreachable: all that it matches goes to `all` at t.rules:3",
    );
    let shared_out = "type word = i32 v2i16
        rule one: G_ADD:i32(a, b) => COPY(a)
        rule other: G_ADD:v2i16(a, b) => COPY(a)
        rule both: G_ADD:word(a, b) => COPY(a)";
    assert_fails(&with_examples(shared_out), 7, "`both` is unreachable");
    let never = "predicate fast\nrule r: G_ADD(a, b) if fast, !fast => COPY(a)";
    assert_fails(&with_examples(never), 3, "contradicts itself");
}

#[test]
fn a_rule_needs_a_sound_example() {
    let rule = "version 1\nrule r: G_FADD(a, b) => COPY(a)\n";
    assert_fails(rule, 2, "rule `r` has no example");
    assert_fails(&format!("{rule}miss G_FADD:f32(x, y)"), 2, "has no example");
    assert_fails(&format!("{rule}example G_FADD(x, y)"), 3, "needs one type");
    assert_fails(&format!("{rule}example G_FSUB:f32(x, y)"), 3, "of another opcode");
    assert_fails(&format!("{rule}example G_FADD:f32(x, y) [i8]"), 3, "no memory operand");
    assert_fails("version 1\nexample G_ADD(x, y)", 2, "must follow its rule");
}

#[test]
fn a_bad_declaration_or_table_fails() {
    assert_fails("type a = i32", 1, "starts with `version 1`");
    assert_fails("\nversion 2", 2, "version `2` is unknown");
    for (text, line, cause) in [
        ("type a = i32\ntype a = i64", 3, "`a` is already taken"),
        ("type a = a", 2, "holds no type"),
        ("spaces a = moon", 2, "no address space `moon`"),
        ("priority a > b\npriority b > a", 3, "above itself"),
        ("fragment f = G_ADD, atomic", 2, "needs a memory opcode"),
        ("fragment f = f, atomic", 2, "defined by itself"),
        ("fragment f = G_LOAD, in flat\nfragment g = f, in stack", 3, "exclude each other"),
        ("fragment f = G_LOAD, align 3", 2, "power of two"),
        ("matcher m -> imm, imm, imm, imm, imm", 2, "at most 4"),
        ("for x in a b\ntype $x = i32", 2, "has no `end`"),
        ("end", 2, "has no `for`"),
        ("for rows\nend", 2, "no table `rows`"),
        ("table t\n| a | b |\n| 1 |", 4, "1 cells, and its table 2"),
        ("for x in a\ntype $y = i32\nend", 3, "a column `y`"),
        ("for\n| t |\n| i32 |\n| i0 |\ntype x$t = $t\nend", 6, "stamped with the row at t.rules:5"),
    ] {
        assert_fails(&format!("version 1\n{text}"), line, cause);
    }
}

#[test]
fn input_past_the_limits_is_refused() {
    let loops = |depth| "for x in a b c d e f g h\n".repeat(depth) + &"end\n".repeat(depth);
    assert_fails(&format!("version 1\n{}", loops(9)), 10, "nest more than 8");
    assert!(build(&format!("version 1\n{}", loops(8))).unwrap_err().to_string().contains("100000"));
    let deep = format!("version 1\nrule r: {}a => COPY(a)", "G_ABS(".repeat(500));
    assert_fails(&deep, 2, "nest more than 8");
}

#[test]
fn priority_then_size_then_narrowness_decide_whatever_the_order_in_the_file() {
    let mut rules = [
        "rule high top: G_SUB(a, b) if fast => COPY(a)",
        "rule nested: G_SUB(G_ABS(a), b) => COPY(a)",
        "rule one: G_SUB(a, 1) => COPY(a)",
        "rule constant: G_SUB(a, const(k)) => COPY(a)",
        "rule scalar: G_SUB(a, b@s) => COPY(a)",
        "rule plain: G_SUB(a, b) => COPY(a)",
    ];
    for _ in 0..2 {
        let text = format!("priority top > default\npredicate fast\n{}", rules.join("\n"));
        assert_eq!(order(&text), ["high", "nested", "one", "constant", "scalar", "plain"]);
        rules.reverse();
    }
}

#[test]
fn only_operands_that_differ_are_commuted() {
    assert_eq!(order("rule r: G_ADD(a, b) => COPY(a)").len(), 1);
    assert_eq!(order("rule r: G_ADD(G_MUL(a, b), c) => COPY(a)").len(), 2);
    assert_eq!(order("rule r: G_ADD(G_MUL(a, 3), c) => COPY(a)").len(), 4);
    assert_eq!(order("rule r: G_SUB(a, 3) => COPY(a)").len(), 1);
}

#[test]
fn damaged_rules_give_an_error_with_a_line_and_never_a_panic() {
    let lines = TOY.lines().count() as u32;
    let damage = ["", "(", ")", ",", "$", "|", "é", "0", "\n", "_", ":i1", "@m", "G_STORE", "a"];
    for (at, piece) in (0..TOY.len() - 3).zip(damage.iter().cycle()) {
        let text = format!("{}{piece}{}", &TOY[..at], &TOY[at + at % 3..]);
        for error in build(&text).err().iter().flat_map(Errors::as_slice) {
            assert!((1..=lines + 1).contains(&error.line), "{error}");
        }
    }
}

#[test]
fn the_answers_to_a_query_exclude_each_other() {
    let rules = |second: &str| {
        with_examples(&format!(
            "query kind(reg)
             rule one: G_SUB:i32@v(a, b) if kind(a) = 1 => V_SUB(a, b)
             rule other: G_SUB:i32@v(a, b) if {second} => V_SUB(b, a)"
        ))
    };
    let code = build(&rules("kind(a) = 2")).unwrap_or_else(|errors| panic!("{errors}"));
    assert_eq!(code.matches("s.query(").count(), 1);
    assert_fails(&rules("kind(b) = 2"), 5, "is ambiguous with `one`");
    assert_fails(&rules("kind(a)"), 5, "`kind` is not a predicate or guard");
    assert_fails(&rules("!kind(a) = 2"), 5, "takes no `!`");
    assert_fails(&rules("kind(a) = b"), 5, "compared with a whole number");
}

fn intrinsics(rows: &str) -> Result<IntrinsicTable, Errors> {
    let text = format!("version 1\nprefixes llvm.toy. G_TOY_\n{rows}");
    IntrinsicTable::read(&[File { name: "t.txt", text: &text }], &target().spaces)
}

#[test]
fn an_intrinsic_that_loads_a_vector_is_a_row_and_a_rule() {
    let table = intrinsics("fetch | X = address:P | loads | | v2i16 v2f16").unwrap();
    let facts = table.facts_in_rust(&|_| None).unwrap();
    assert_eq!(facts.matches("held: [Some(Type::int(32)), None]").count(), 2, "{facts}");
    let text = "version 1
        fragment fetch = G_TOY_FETCH, in global
        rule fetch: fetch:i32@v(p) => LOAD(p)
          example G_TOY_FETCH:i32@v(p:p1)";
    let target = Target { opcodes: table.signatures(), ..target() };
    compile(&target, &[File { name: "t.rules", text }]).unwrap_or_else(|errors| panic!("{errors}"));
}

#[test]
fn a_wrong_row_of_intrinsics_fails() {
    for (rows, cause) in [
        ("a | i32 = i32\na | i32 = i32", "is also declared"),
        ("a | F = F", "must say on which types it is legal"),
        ("a | F = F | | | v2f16 f32", "write `X` or `Y` for `F`"),
        ("a | X = X | | | v2f16 v2i16", "held in the same registers"),
        ("a | i32 = address:i32 | loads", "is a pointer"),
        ("a | i32 = address:p1", "needs `loads` or `stores`"),
        ("a | i32 = i32 | MISSING:1", "is not an opcode whose operands are `imm ...`"),
    ] {
        let report = intrinsics(rows).expect_err(rows).to_string();
        assert!(report.starts_with("t.txt:") && report.contains(cause), "{rows}\n{report}");
    }
}
