//! What fails the build of a set of rewrites, and what does not change its code.

use gisel_rulegen::File;
use gisel_rulegen::rewrite::{Function, Rewrites};

/// The Rust for these rules, each of which is given its own pattern as an example.
fn compile(rules: &[&str]) -> Result<String, String> {
    let mut text =
        "version 1\nset test\npriority high > default\nfunction odd(int) -> bool\n".to_owned();
    for rule in rules {
        let opcode = rule.split([':', '(']).nth(1).unwrap();
        text += &format!("rule {rule}\nexample {opcode}(x)\n");
    }
    let rewrites = Rewrites::read("", &[File { name: "test.rules", text: &text }]);
    let function = Function { name: "test", builder: "B", facts: None };
    rewrites.map(|it| it.rust(function)).map_err(|errors| errors.to_string())
}

#[track_caller]
fn refuses(rules: &[&str], cause: &str) {
    let error = compile(rules).unwrap_err();
    assert!(error.starts_with("test.rules:") && error.contains(cause), "{error}");
}

#[test]
fn mistakes_of_kind_and_type_are_named() {
    refuses(&["a: G_ADD:f32(x, y) => x"], "G_ADD has no such types");
    refuses(&["a: G_ADD(x, y) => G_FNEG(x)"], "G_FNEG has no such types");
    refuses(&["a: G_ADD(x, y) if odd(y) => x"], "expected int, found value");
    refuses(&["a: G_ADD(x, y) if even(1) => x"], "`even` is not declared");
    refuses(&["a: G_ADD(x, y) => z"], "`z` is not bound");
    refuses(&["a: G_ADD(x, y) => G_TRUNC(G_ZEXT(x))"], "G_ZEXT needs a type");
    refuses(&["a: G_UADDO(x, y) => x"], "G_UADDO has 2 results");
    refuses(&["a: G_LOAD(p) => p"], "no pure function");
    refuses(&[&format!("a: G_ADD(x, y) => {}x", "(".repeat(1000))], "nests more than");
}

#[test]
fn a_rule_needs_an_example() {
    let text = "version 1\nset test\nrule a: G_ADD(x, 0) => x";
    let errors = Rewrites::read("", &[File { name: "test.rules", text }]).err().unwrap();
    assert_eq!(errors.to_string(), "test.rules:3: rule `a`: it has no example\n");
}

#[test]
fn rules_that_overlap_must_be_ordered() {
    let odd = "a: G_MUL(x, const(k)) if odd(k) => G_ADD(x, k)";
    refuses(&[odd, "b: G_MUL(x, const(k)) if k < 9 => G_SUB(x, k)"], "can match the same code");
    for other in [
        "b high: G_MUL(x, const(k)) if k < 9 => G_SUB(x, k)",
        "b: G_MUL(x, const(k)) if !odd(k) => G_SUB(x, k)",
        "b: G_MUL(x, const(k)) => G_SUB(x, k)",
    ] {
        let order = |rules: &[&str]| {
            let rust = compile(rules).unwrap();
            rust.find("\"a (") < rust.find("\"b (")
        };
        assert_eq!(order(&[odd, other]), order(&[other, odd]), "{other}");
        assert_eq!(order(&[odd, other]), !other.contains("high"), "{other}");
    }
}

#[test]
fn a_cycle_must_shrink() {
    let to_add = "a: G_SUB(x, const(k)) => G_ADD(x, -k)";
    refuses(&[to_add, "b: G_ADD(x, const(k)) => G_SUB(x, -k)"], "a -> b -> a may never end");
    refuses(&["a: G_ADD(x, y) => G_ADD(y, x)"], "a -> a may never end");
    refuses(&["a: G_ADD(G_ADD(x, y), z) => G_ADD(x, G_ADD(y, z))"], "may never end");
    refuses(&["a: G_ABS:i64(x) => G_ZEXT(G_ABS(G_TRUNC:word(x)))"], "with 64-bit words");
    compile(&[to_add, "b: G_ADD(x, G_SUB(0, y)) => G_SUB(x, y)"]).unwrap();
    compile(&["a: G_ABS:subword(x) => G_TRUNC(G_ABS(G_SEXT:word(x)))"]).unwrap();
}
