//! What the walk promises, whatever the rules.

use gisel::ir::{Body, Stage};
use gisel::notes::{Note, Notes, Topic};
use gisel::{ErrorKind, Result};
use gisel_amdgpu::select::InstructionSelector;
use gisel_amdgpu::target::dialect::DIALECT;
use gisel_amdgpu_isa::{GFX900, WaveSize};

pub const TESTS: &[(&str, fn())] = &[
    ("driver::dead_and_folded_instructions_vanish", dead_and_folded_instructions_vanish),
    ("driver::a_value_with_two_uses_is_not_folded", a_value_with_two_uses_is_not_folded),
    ("driver::patterns_see_through_casts_only", patterns_see_through_casts_only),
    ("driver::a_cast_does_not_change_an_operation", a_cast_does_not_change_an_operation),
    ("driver::memory_accesses_keep_their_order", memory_accesses_keep_their_order),
    ("driver::a_frozen_undefined_value_is_one_value", a_frozen_undefined_value_is_one_value),
    ("driver::phi_inputs_are_made_in_predecessors", phi_inputs_are_made_in_predecessors),
    ("driver::a_long_chain_needs_no_stack", a_long_chain_needs_no_stack),
    ("driver::notes_name_the_rule_and_its_line", notes_name_the_rule_and_its_line),
    ("driver::a_failure_names_the_nearest_rules", a_failure_names_the_nearest_rules),
];

/// Selects `code`, in which `%x` and `%y` are vector words.
fn select(code: &str) -> (Result<Body>, Vec<Note>) {
    let inputs = "%x:vgpr(i32) = G_AMDGPU_ARGUMENT_WORD 0\n%y:vgpr(i32) = G_AMDGPU_ARGUMENT_WORD 1";
    let text = format!("bb.0:\n{inputs}\n{code}");
    let mut module = gisel::mir::parse_body(&text, &DIALECT, Stage::BanksSelected).unwrap();
    let (id, mut notes) = (module.function_ids()[0], Notes::keeping());
    let function = &mut module.functions[id];
    let mut selector = InstructionSelector::default();
    let result = selector.run(
        &mut Default::default(),
        (GFX900, WaveSize::Wave64),
        (&module.globals, &Default::default()),
        function,
        &mut notes,
    );
    (result.map(|()| function.body.clone()), notes.take())
}

/// The opcodes of each block, without copies and returns.
fn opcodes(code: &str) -> String {
    let body = select(code).0.unwrap();
    let blocks = body.blocks().map(|block| {
        let names = body.insts(block).iter().map(|&inst| body.info(inst).name);
        names.filter(|name| !["COPY", "SI_RETURN"].contains(name)).collect::<Vec<_>>().join(" ")
    });
    blocks.collect::<Vec<_>>().join(" | ")
}

fn dead_and_folded_instructions_vanish() {
    let code = "%dead:vgpr(i32) = G_MUL %x, %y
        %also_dead:vgpr(i32) = G_SUB %dead, %y
        %sum:vgpr(i32) = G_ADD %x, %y
        %total:vgpr(i32) = G_ADD %x, %sum
        G_RETURN %total";
    assert_eq!(opcodes(code), "V_ADD3_U32_e64");
}

fn a_value_with_two_uses_is_not_folded() {
    let code = "%sum:vgpr(i32) = G_ADD %x, %y
        %view:vgpr(i32) = COPY %sum
        %total:vgpr(i32) = G_ADD %sum, %x
        G_RETURN %total, %view";
    assert_eq!(opcodes(code), "V_ADD_U32_e64 V_ADD_U32_e64");
}

fn patterns_see_through_casts_only() {
    let through = |between: &str| {
        opcodes(&format!(
            "%sum:vgpr(i32) = G_ADD %x, %y
            {between}
            %total:vgpr(i32) = G_ADD %same, %x
            G_RETURN %total"
        ))
    };
    assert_eq!(through("%same:vgpr(i32) = COPY %sum"), "V_ADD3_U32_e64");
    let casts = "%f:vgpr(f32) = G_BITCAST %sum\n%same:vgpr(i32) = G_BITCAST %f";
    assert_eq!(through(casts), "V_ADD3_U32_e64");
    assert_eq!(through("%same:vgpr(i32) = G_LANE_COPY %sum"), "V_ADD_U32_e64 V_ADD_U32_e64");
    assert_eq!(through("%same:vgpr(i32) = G_FREEZE %sum"), "V_ADD_U32_e64 V_ADD_U32_e64");
}

fn a_cast_does_not_change_an_operation() {
    let code = "%halves:vgpr(<2 x i16>) = G_BITCAST %x
        %sums:vgpr(<2 x i16>) = G_ADD %halves, %halves
        %word:vgpr(i32) = G_BITCAST %sums
        %total:vgpr(i32) = G_ADD %word, %y
        G_RETURN %total";
    assert_eq!(opcodes(code), "V_PK_ADD_U16 V_ADD_U32_e64");
}

fn memory_accesses_keep_their_order() {
    let code = "%p:vgpr(p3) = G_INTTOPTR %x
        %old:vgpr(i32) = G_LOAD %p :: (load (i32), align 4, addrspace 3)
        %unused:vgpr(i32) = G_ZEXTLOAD %p :: (load (i16), align 4, addrspace 3)
        G_STORE %y, %p :: (store (i32), align 4, addrspace 3)
        %kept:vgpr(i32) = G_ZEXTLOAD %p :: (volatile load (i8), align 4, addrspace 3)
        %twice:vgpr(i32) = G_MUL %old, %old
        G_RETURN %twice";
    assert_eq!(
        opcodes(code),
        "DS_READ_B32_gfx9 DS_WRITE_B32_gfx9 DS_READ_U8_gfx9 V_MUL_LO_U32_e64"
    );
}

fn a_frozen_undefined_value_is_one_value() {
    let code = "%undefined:sgpr(i32) = G_IMPLICIT_DEF
        %frozen:sgpr(i32) = G_FREEZE %undefined
        %less:vgpr(i32) = G_SUB %x, %frozen
        %same:vgpr(i32) = G_UMAX %less, %frozen
        G_RETURN %same";
    assert_eq!(opcodes(code), "S_MOV_B32 V_SUB_U32_e64 V_MAX_U32_e64");
}

fn phi_inputs_are_made_in_predecessors() {
    let code = "%one:sgpr(i32) = G_CONSTANT 1
        G_BR %bb.1
      bb.1:
        %value:vgpr(i32) = PHI %one, %bb.0, %view, %bb.1
        %count:sgpr(i32) = PHI %one, %bb.0, %next, %bb.1
        %product:vgpr(i32) = G_MUL %value, %x
        %view:vgpr(i32) = COPY %product
        %next:sgpr(i32) = G_ADD %count, %one
        %more:sgpr(i1) = G_ICMP intpred(ne), %next, %one
        G_BRCOND %more, %bb.1, %bb.2
      bb.2:
        G_RETURN %value";
    let repeated = "PHI PHI V_MUL_LO_U32_e64 S_ADD_I32 S_CMP_LG_U32 S_CBRANCH_SCC1 S_BRANCH";
    assert_eq!(opcodes(code), format!("V_MOV_B32_e32 S_MOV_B32 S_BRANCH | {repeated} | "));
}

fn a_long_chain_needs_no_stack() {
    let link =
        |n| format!("%c{n}:vgpr(i32) = COPY %v{n}\n%v{}:vgpr(i32) = G_SUB %c{n}, %y\n", n + 1);
    let chain: String = (0..20_000).map(link).collect();
    let selected = opcodes(&format!("%v0:vgpr(i32) = COPY %x\n{chain}G_RETURN %v20000"));
    assert_eq!(selected.matches("V_SUB_U32_e64").count(), 20_000);
}

fn notes_name_the_rule_and_its_line() {
    let (_, notes) =
        select("%sum:vgpr(i32) = G_ADD %x, %y\n%total:vgpr(i32) = G_ADD %x, %sum\nG_RETURN %total");
    let note = notes.iter().find(|note| note.text.starts_with("G_ADD")).unwrap();
    assert_eq!(note.topic, Topic::Rule);
    let place = note.text.strip_prefix("G_ADD: rule v_add3 (").unwrap().strip_suffix(')').unwrap();
    let (file, line) = place.split_once(':').unwrap();
    let text =
        std::fs::read_to_string(format!("{}/../{file}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let line = text.lines().nth(line.parse::<usize>().unwrap() - 1).unwrap();
    assert!(line.trim().starts_with("rule v_"), "{line}");
}

fn a_failure_names_the_nearest_rules() {
    let code = "%p:vgpr(p2) = G_INTTOPTR %x
        %value:vgpr(i32) = G_LOAD %p :: (load (i32), align 2, addrspace 2)
        G_RETURN %value";
    let (result, notes) = select(code);
    let error = result.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    let lines: Vec<&str> = error.message().lines().collect();
    assert_eq!(lines[0], "no rule selects G_LOAD:i32@v(p2@v) [i32, align 2]");
    assert!(lines[1].starts_with("  rule load_b32_gds (rules/amdgpu/memory.rules:"), "{error}");
    assert!(lines[1].ends_with("needs that the access is aligned to 4 bytes"), "{error}");
    assert!(lines[2..].iter().any(|line| line.contains(", but it is ")), "{error}");
    assert!(notes.iter().any(|note| note.text == error.message() && note.loc == error.loc()));
}
