//! Small programs whose results and faults are known.

use gisel::ir::Dialect;
use gisel::{Module, Stage, mir};
use gisel_interp::Strictness::{Cautious, Strict, Tolerant};
use gisel_interp::{Cause, Fault, Machine, PlainHost, Strictness, Value};

static PLAIN: Dialect = Dialect::PLAIN;
const SLOT: &str = "- { id: 0, size: 6, alignment: 4 }; %p:_(p2) = G_FRAME_INDEX %stack.0";

/// Parses a body whose lines end in semicolons.
fn parse(body: &str, stage: Stage) -> Module {
    mir::parse_body(&body.replace(';', "\n"), &PLAIN, stage)
        .unwrap_or_else(|error| panic!("{body}: {error}"))
}

fn run(body: &str, stage: Stage, strictness: Strictness) -> Result<String, Fault> {
    let (module, host) = (parse(body, stage), PlainHost(&PLAIN));
    let mut machine = Machine::new(&module, &host)?;
    (machine.step_limit, machine.strictness) = (1000, strictness);
    let results = machine.call(&host, module.function_ids()[0], &[])?;
    Ok(results.iter().map(Value::to_string).collect::<Vec<_>>().join(" "))
}

fn results(body: &str) -> String {
    run(body, Stage::Translated, Strict).unwrap()
}

fn cause(body: &str) -> Cause {
    run(body, Stage::Translated, Strict).unwrap_err().cause
}

/// One instruction on the constants `%a` and `%b`.
fn binary(ty: &str, a: &str, b: &str, result: &str, instruction: &str) -> String {
    let constant = if ty.starts_with('i') { "G_CONSTANT" } else { "G_FCONSTANT" };
    format!(
        "%a:_({ty}) = {constant} {a}; %b:_({ty}) = {constant} {b}; %r:_({result}) = {instruction}; G_RETURN %r"
    )
}

#[test]
fn only_empty_assembly_has_a_meaning() {
    let body = r#"%a:_(i8) = G_CONSTANT 3; %b:_(i8) = G_CONSTANT 4; %x:_(i8), %y:_(i8) = INLINEASM %a, %b, "=v,=v,1,0", ""; G_RETURN %x, %y"#;
    assert_eq!(results(body), results(&body.replace("%x, %y", "%b, %a")));
    assert!(matches!(cause(&body.replace("\"\"", "\"nop\"")), Cause::Unsupported(_)));
}

#[test]
fn edge_values() {
    for (ty, a, b, result, instruction, expected) in [
        ("i8", "127", "1", "i8", "G_ADD %a, %b", "0x80"),
        ("i8", "127", "1", "i8", "nsw G_ADD %a, %b", "poison"),
        ("i8", "127", "1", "i8", "nuw G_ADD %a, %b", "0x80"),
        ("i8", "0", "1", "i8", "nuw G_SUB %a, %b", "poison"),
        ("i8", "64", "1", "i8", "nsw G_SHL %a, %b", "poison"),
        ("i8", "1", "8", "i8", "G_SHL %a, %b", "poison"),
        ("i8", "3", "1", "i8", "exact G_LSHR %a, %b", "poison"),
        ("i8", "3", "1", "i8", "disjoint G_OR %a, %b", "poison"),
        ("i8", "-7", "2", "i8", "G_SDIV %a, %b", "0xfd"),
        ("i8", "-7", "2", "i8", "G_SREM %a, %b", "0xff"),
        ("i8", "-128", "3", "i8", "G_SMULH %a, %b", "0xfe"),
        ("i8", "-128", "0", "i8", "G_ABS %a", "0x80"),
        ("i8", "-3", "6", "i8", "G_SSHLSAT %a, %b", "0x80"),
        ("i8", "-3", "6", "i2", "G_SCMP %a, %b", "0x3"),
        ("i8", "0", "0", "i8", "G_CTLZ_ZERO_UNDEF %a", "poison"),
        ("i8", "18", "0", "i16", "G_ANYEXT %a", "0x??12"),
        ("i7", "65", "8", "i7", "G_FSHL %a, %a, %b", "0x03"),
        ("i1", "1", "1", "i1", "G_FSHR %a, %a, %b", "0x1"),
        ("i72", "-1", "-1", "i72", "G_UMULH %a, %b", "0xfffffffffffffffffe"),
        ("i200", "-1", "0", "f32", "G_UITOFP %a", "0x7f800000"),
        ("i200", "-1", "0", "bf16", "G_SITOFP %a", "0xbf80"),
        ("f32", "0x43800000", "0x0", "i8", "G_FPTOUI %a", "poison"),
        ("f32", "0xBF7FFFFF", "0x0", "i8", "G_FPTOUI %a", "0x00"),
        ("f32", "0xFF800000", "0x0", "i8", "G_FPTOSI_SAT %a", "0x80"),
        ("f32", "0x7F800001", "0x3F800000", "f32", "G_FMINNUM_IEEE %a, %b", "0x7fc00001"),
        ("f32", "0x7FC00000", "0x3F800000", "f32", "G_FMINNUM_IEEE %a, %b", "0x3f800000"),
        ("f32", "0x7FC00000", "0x3F800000", "f32", "nnan G_FADD %a, %b", "poison"),
        ("f16", "0x0", "0x8000", "f16", "G_FMINIMUM %a, %b", "0x8000"),
        ("f16", "0x8001", "0x0", "i1", "G_IS_FPCLASS %a, 16", "0x1"),
    ] {
        assert_eq!(results(&binary(ty, a, b, result, instruction)), expected, "{ty} {instruction}");
    }
}

#[test]
fn poison_spoils_its_element_until_the_legalizer_and_only_its_bits_after() {
    let body = "%a:_(i16) = G_CONSTANT 3; %n:_(i16) = G_CONSTANT 16; %x:_(i16) = G_SHL %a, %n;
        %v:_(<2 x i16>) = G_BUILD_VECTOR %a, %x; %w:_(i32) = G_BITCAST %v;
        %m:_(i32) = G_CONSTANT 255; %r:_(i32) = G_AND %w, %m; G_RETURN %v, %r";
    assert_eq!(results(body), "[0x0003, poison] poison");
    assert_eq!(run(body, Stage::Legalized, Strict).unwrap(), "[0x0003, 0x????] 0x00000003");
}

#[test]
fn a_cautious_run_defines_only_what_every_compilation_agrees_on() {
    let body = "%u:_(i8) = G_IMPLICIT_DEF; %f:_(i8) = G_FREEZE %u; %z:_(f32) = G_FCONSTANT 0x0;
        %n:_(f32) = G_FDIV %z, %z; G_RETURN %f, %n";
    assert_eq!(results(body), "0xa7 0x7fc00000");
    assert_eq!(run(body, Stage::Translated, Cautious).unwrap(), "0x?? 0x?f??????");
}

#[test]
fn memory_packs_elements_and_keeps_undefined_bits() {
    let body = format!(
        "{SLOT}; %a:_(i4) = G_CONSTANT 5; %u:_(i4) = G_IMPLICIT_DEF;
        %v:_(<3 x i4>) = G_BUILD_VECTOR %a, %u, %a; G_STORE %v, %p :: (store (<3 x i4>), align 4, addrspace 2);
        %r:_(i32) = G_ZEXTLOAD %p :: (load (i24), align 4, addrspace 2); G_RETURN %r"
    );
    assert_eq!(results(&body), "0x00??05?5");
}

#[test]
fn only_legalized_or_tolerated_loads_may_run_past_the_end() {
    let body = format!(
        "{SLOT}; %o:_(i32) = G_CONSTANT 4; %q:_(p2) = G_PTR_ADD %p, %o;
        %r:_(i32) = G_LOAD %q :: (load (i32), align 4, addrspace 2); G_RETURN %r"
    );
    assert!(matches!(cause(&body), Cause::OutOfBounds { bytes: 4, .. }));
    assert_eq!(run(&body, Stage::Legalized, Strict).unwrap(), "0x????????");
    assert_eq!(run(&body, Stage::Translated, Tolerant).unwrap(), "0x????????");
}

#[test]
fn undefined_behaviour_is_a_located_fault() {
    let divide = |a, b| binary("i8", a, b, "i8", "G_SDIV %a, %b");
    assert_eq!(cause(&divide("-128", "-1")), Cause::DivisionOverflow);
    let fault = run(&divide("1", "0"), Stage::Translated, Strict).unwrap_err();
    assert_eq!(fault.cause, Cause::DivisionByZero);
    assert_eq!(fault.site.unwrap().loc.offset(), divide("1", "0").find("%r"));

    for (role, body) in [
        ("divisor", "%u:_(i8) = G_IMPLICIT_DEF; %r:_(i8) = G_UREM %u, %u; G_RETURN"),
        (
            "branch condition",
            "%u:_(i1) = G_IMPLICIT_DEF; G_BRCOND %u, %bb.1, %bb.1; bb.1:; G_RETURN",
        ),
        (
            "address",
            "%u:_(p1) = G_IMPLICIT_DEF; G_STORE %u, %u :: (store (p1), align 8, addrspace 1); G_RETURN",
        ),
    ] {
        assert!(matches!(cause(body), Cause::Undefined { role: found, .. } if found == role));
    }
    let misaligned =
        format!("{SLOT}; G_STORE %p, %p :: (store (p2), align 8, addrspace 2); G_RETURN");
    assert!(matches!(cause(&misaligned), Cause::Misaligned { align: 8, .. }));
    assert_eq!(cause("G_BR %bb.1; bb.1:; G_BR %bb.1"), Cause::StepLimit(1000));
    assert_eq!(cause("G_UNREACHABLE"), Cause::Unreachable);
}

#[test]
fn phis_are_assigned_at_once_and_a_switch_picks_its_case() {
    let body = "bb.0:; %one:_(i8) = G_CONSTANT 1; %four:_(i8) = G_CONSTANT 4; G_BR %bb.1;
        bb.1:; %a:_(i8) = PHI %one, %bb.0, %b, %bb.1; %b:_(i8) = PHI %four, %bb.0, %a, %bb.1;
        G_SWITCH %a, %bb.1, %four, %bb.2; bb.2:; G_RETURN %a, %b";
    assert_eq!(results(body), "0x04 0x01");
}

#[test]
fn a_tolerant_run_wraps_and_saturates_but_keeps_other_poison() {
    let tolerant = |body: String| run(&body, Stage::Translated, Tolerant).unwrap();
    assert_eq!(tolerant(binary("i8", "127", "1", "i8", "nsw G_ADD %a, %b")), "0x80");
    assert_eq!(tolerant(binary("f32", "0x43800000", "0x0", "i8", "G_FPTOUI %a")), "0xff");
    assert_eq!(tolerant(binary("i8", "1", "8", "i8", "G_SHL %a, %b")), "poison");
}

#[test]
fn a_legalized_swap_may_include_undefined_neighbours_and_pass_the_end() {
    let body = format!(
        "{SLOT}; %o:_(i32) = G_CONSTANT 4; %q:_(p2) = G_PTR_ADD %p, %o;
        G_STORE %o, %q :: (store (i8), align 4, addrspace 2);
        %a:_(i32) = G_LOAD %q :: (load monotonic (i32), align 4, addrspace 2);
        %b:_(i32) = G_ATOMIC_CMPXCHG %q, %a, %a :: (load store monotonic monotonic (i32), align 4, addrspace 2);
        %r:_(i1) = G_ICMP intpred(eq), %a, %b; G_RETURN %r"
    );
    assert_eq!(run(&body, Stage::Legalized, Strict).unwrap(), "0x1");
}
