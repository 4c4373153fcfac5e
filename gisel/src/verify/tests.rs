use super::*;
use crate::ir::Dialect;
use crate::mir::{parse, parse_body};

static PLAIN: Dialect = Dialect::PLAIN;

const VALUES: &str = "
    %b:_(i1) = G_ARGUMENT 0
    %i:_(i32) = G_ARGUMENT 1
    %l:_(i64) = G_ARGUMENT 2
    %f:_(f32) = G_ARGUMENT 3
    %p:_(p1) = G_ARGUMENT 4
    %v:_(<2 x i32>) = G_ARGUMENT 5
";

/// Verifies `lines`, which `|` separates, between some values and a return.
fn verify(stage: Stage, lines: &str) -> Result<()> {
    let text = format!("{VALUES}{}\nG_RETURN", lines.replace('|', "\n"));
    Verifier::default().run(&parse_body(&text, &PLAIN, stage).unwrap())
}

fn assert_faults(stage: Stage, cases: &[(&str, &str)]) {
    for (lines, fault) in cases {
        let error = verify(stage, lines).expect_err(lines);
        assert!(error.message().contains(fault), "{lines}: {error}");
    }
}

#[test]
fn well_formed_code_passes() {
    for lines in [
        "%0:_(<2 x i32>) = G_SELECT %b, %v, %v",
        "%0:_(<2 x i1>) = G_ICMP intpred(eq), %v, %v | %1:_(<2 x i32>) = G_SELECT %0, %v, %v",
        "%0:_(i64) = G_SHL %l, %i | %1:_(i32), %2:_(i32) = G_UNMERGE_VALUES %0",
        "%0:_(<3 x i32>) = G_SHUFFLE_VECTOR %v, %v, 3, -1, 0",
        "%0:_(i32) = G_SEXTLOAD %p :: (load (i8), addrspace 1)",
        "%0:_(f32) = G_ATOMICRMW_FADD %p, %f :: (load store monotonic (f32), addrspace 1)",
        "G_BR %bb.1 | bb.1: | %0:_(i32) = PHI %i, %bb.0, %0, %bb.1 | G_BRCOND %b, %bb.1, %bb.2 | bb.2:",
        "G_BR %bb.2 | bb.1: | %1:_(i32) = COPY %0 | G_RETURN | bb.2: | %0:_(i32) = COPY %i | G_BR %bb.1 | bb.3:",
        "G_RETURN | bb.1: | %0:_(i32) = G_ADD %0, %i",
    ] {
        assert_eq!(verify(Stage::Input, lines), Ok(()), "{lines}");
    }
}

#[test]
fn operands_must_fit_their_opcode() {
    assert_faults(
        Stage::Input,
        &[
            ("%0:_(i32) = G_ADD %i, %l", "G_ADD needs i32 as operand 2, not i64"),
            ("%0:_(i32) = G_ADD %i", "needs 2 operands, not 1"),
            ("%0:_(i32) = G_ADD %i, 1", "needs i32 as operand 2"),
            ("G_ADD %i, %i", "needs 1 result, not 0"),
            ("%0:_(i32) = G_FNEG %i", "needs a float as result 1, not i32"),
            ("%0:_(<2 x i32>) = G_SHL %v, %i", "an integer in each of 2 elements as operand 2"),
            ("%0:_(i64) = G_EXTRACT_VECTOR_ELT %v, %i", "needs an element of <2 x i32>, not i64"),
            ("%0:_(i64) = G_TRUNC %i", "cannot narrow i32 to i64"),
            ("%0:_(i32) = G_ZEXT %i", "cannot widen i32 to i32"),
            ("%0:_(i64) = G_BITCAST %p", "cannot make i64 from p1"),
            ("%0:_(p1) = G_PTR_ADD %p, %i", "needs an integer of 64 bits"),
            ("%0:_(i1) = G_ICMP intpred(eq), %f, %f", "cannot compare floats"),
            ("%0:_(i32) = G_SEXT_INREG %i, 32", "extends from 1 to 31 bits"),
            ("%0:_(<2 x i32>) = G_BUILD_VECTOR %i", "needs 2 operands of type i32"),
            ("%0:_(<1 x i32>) = G_SHUFFLE_VECTOR %v, %v, 4", "needs indices from -1 to 3"),
            ("%0:_(i96) = G_MERGE_VALUES %i, %l", "parts of one type that fill i96"),
            ("%0:_(i32) = G_VECREDUCE_FMIN %v", "needs floats"),
            ("%0:_(p2) = G_FRAME_INDEX %stack.0", "does not exist"),
            ("G_FENCE 2, 1", "acquire or a stronger one"),
        ],
    );
}

#[test]
fn memory_operands_must_fit_their_instruction() {
    assert_faults(
        Stage::Input,
        &[
            ("%0:_(i32) = G_LOAD %p", "needs 2 operands"),
            ("%0:_(i32) = G_LOAD %p :: (load (i32))", "in address space 1"),
            ("%0:_(i32) = G_LOAD %p :: (store (i32), addrspace 1)", "another kind of access"),
            ("%0:_(i32) = G_LOAD %p :: (load (i64), addrspace 1)", "cannot keep i32 as i64"),
            ("%0:_(i32) = G_ZEXTLOAD %p :: (load (i32), addrspace 1)", "fewer bits"),
            ("G_STORE %i, %p :: (store acquire (i32), addrspace 1)", "the ordering acquire"),
            (
                "G_STORE %b, %p :: (store monotonic (i1), addrspace 1)",
                "cannot access i1 atomically",
            ),
            ("%0:_(i32) = G_ATOMICRMW_OR %p, %i :: (load store (i32), addrspace 1)", "monotonic"),
            (
                "%0:_(i32) = G_ATOMIC_CMPXCHG %p, %i, %i :: (load store seq_cst (i32), addrspace 1)",
                "needs a second ordering",
            ),
        ],
    );
}

#[test]
fn values_must_be_defined_once_and_before_their_uses() {
    let diamond = "G_BRCOND %b, %bb.1, %bb.2 | bb.1: | %0:_(i32) = COPY %i | G_BR %bb.2 | bb.2: |";
    assert_faults(
        Stage::Input,
        &[
            ("%i:_(i32) = G_CONSTANT 1", "has another definition"),
            ("%0:_(i32) = COPY %1", "uses %1, which nothing defines"),
            ("%0:_(i32) = G_ADD %0, %i", NOT_DOMINATED),
            (&format!("{diamond} %1:_(i32) = COPY %0"), NOT_DOMINATED),
            (&format!("{diamond} %1:_(i32) = PHI %0, %bb.0, %0, %bb.1"), NOT_DOMINATED),
            (&format!("{diamond} %1:_(i32) = PHI %0, %bb.1"), "a value for each predecessor"),
            (&format!("{diamond} %1:_(i32) = PHI %0, %bb.1, %0, %bb.1"), "names block 1 twice"),
            (&format!("{diamond} %1:_(i32) = PHI %0, %bb.1, %i, %bb.2"), "not a predecessor"),
            (&format!("{diamond} %1:_(i32) = PHI %0, %bb.1, %l, %bb.0"), "values of type i32"),
            ("%0:_(i32) = PHI", "before all else"),
        ],
    );
}

#[test]
fn blocks_must_be_finished() {
    let case = "%0:_(i32) = G_CONSTANT 1 | G_SWITCH %i, %bb.1";
    assert_faults(
        Stage::Input,
        &[
            ("bb.1:", "block 0 does not end in a terminator"),
            ("G_UNREACHABLE", "must end its block"),
            ("G_BR %bb.0 | bb.1:", "branches to the entry block"),
            (&format!("{case}, %i, %bb.1 | bb.1:"), "pairs of a constant"),
            (&format!("{case}, %0, %bb.1, %0, %bb.1 | bb.1:"), "two cases of one value"),
            ("G_RETURN %i | bb.1:", "needs the function's result types, [i32]"),
        ],
    );
}

#[test]
fn each_stage_has_its_own_contract() {
    assert_faults(
        Stage::Translated,
        &[
            ("G_SWITCH %i, %bb.1 | bb.1:", "cannot be in translated code, in `G_SWITCH %1, %bb.1`"),
            ("G_RETURN | bb.1:", "does not follow any of its predecessors"),
            ("%0:_(i32) = G_LANE_COPY %i", "cannot be in translated code"),
            ("%0:class1 = COPY %i", "a register class in selected code"),
        ],
    );
    assert_faults(Stage::Legalized, &[("", "G_ARGUMENT cannot be in legalized code")]);
    assert_faults(Stage::BanksSelected, &[("", "no bank")]);
}

#[test]
fn calls_must_fit_their_callee() {
    for (callee, fault) in [
        ("i32 @g(i64)", "needs the parameter types of \"g\", [i64]"),
        ("void @g(i32)", "needs the result types of \"g\", []"),
        ("spir_kernel void @g(i32)", "cannot call the entry point"),
        ("spir_kernel i32 @g(i32)", "is an entry point, so it has no result"),
        ("i32 @g(i32 %a, i32 %a)", "two parameters called \"a\""),
    ] {
        let text = format!(
            "--- |\n ; gisel MIR 1, input\n declare {callee}\n define void @f() {{ unreachable }}\n\
             ---\nname: f\nbody: |\n %0:_(i32) = G_CONSTANT 0\n %1:_(i32) = G_CALL @g, %0\n G_RETURN"
        );
        let error = Verifier::default().run(&parse(&text, &PLAIN).unwrap()).unwrap_err();
        assert!(error.message().contains(fault), "{callee}: {error}");
    }
}
