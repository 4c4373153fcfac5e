//! Inline assembly, through the whole compiler and on the simulator.

use crate::*;
use gisel_amdgpu::RegisterLimit;

/// Each work-item gets its word of the input as `%x`, and stores `%y`.
fn mapping(body: &str) -> String {
    kernel(&format!(
        "%from = getelementptr i32, ptr addrspace(1) %in, i32 %id
         %x = load i32, ptr addrspace(1) %from
         {body}
         store i32 %y, ptr addrspace(1) %mine"
    ))
}

fn inputs() -> Vec<u32> {
    (0..64_u32).map(|id| (id + 1).wrapping_mul(0x9e37_79b9)).collect()
}

fn cases(function: impl Fn(u32, u32) -> u32) -> String {
    let output: Vec<u32> = inputs().into_iter().zip(0..).map(|(x, id)| function(x, id)).collect();
    one_case(&inputs(), &output)
}

/// Our own code, with all registers and with so few that nearly every value spills.
#[track_caller]
fn ours_passes(processor: &str, text: &str, cases: &str) {
    for limit in [RegisterLimit::NONE, RegisterLimit { sgprs: 1, vgprs: 1, agprs: 1 }] {
        let mut context = context(&Target::new(processor).unwrap());
        context.set_register_limit(limit);
        let module = context.compile(text, Stage::Selected).unwrap();
        let object = context.emit_object(module).unwrap();
        run(&object.bytes, &[], cases, &format!("{processor} with {limit:?}"));
    }
}

/// For statements that mind their own waits and hazards, as LLVM needs.
#[track_caller]
fn maps_as_llvm(processors: &[&str], body: &str, function: impl Fn(u32, u32) -> u32) {
    let (text, cases) = (mapping(body), cases(function));
    for processor in processors {
        agrees_with_llvm(&Target::new(processor).unwrap(), &text, &cases);
        ours_passes(processor, &select(processor, &text).0, &cases);
    }
}

#[track_caller]
fn maps(processors: &[&str], body: &str, function: impl Fn(u32, u32) -> u32) {
    let (text, cases) = (mapping(body), cases(function));
    processors.iter().for_each(|processor| ours_passes(processor, &text, &cases));
}

#[test]
fn tied_early_and_scalar_operands_keep_their_values() {
    let body = r#"
        %first = call i32 asm "v_mov_b32 $0, 77", "=v"()
        %uniform = call i32 @llvm.amdgcn.readfirstlane(i32 %first)
        %all = call { i32, i32, i32, i32 } asm
            "v_not_b32 $0, $6\0Av_xor_b32 $0, $0, $6\0Av_and_b32 $1, $1, $6\0Av_or_b32 $2, $8, $2\0As_add_u32 $3, $7, ${9:n}",
            "=&v,=v,=v,=s,2,1,v,s,I,n,~{scc}"(i32 %x, i32 %id, i32 %x, i32 %uniform, i32 9, i32 1000)
        %a = extractvalue { i32, i32, i32, i32 } %all, 0
        %b = extractvalue { i32, i32, i32, i32 } %all, 1
        %c = extractvalue { i32, i32, i32, i32 } %all, 2
        %d = extractvalue { i32, i32, i32, i32 } %all, 3
        %ab = xor i32 %a, %b
        %cd = mul i32 %c, %d
        %sum = add i32 %ab, %cd
        %y = add i32 %sum, %x"#;
    let d = 77_u32.wrapping_sub(1000);
    maps_as_llvm(&["gfx900", "gfx1200"], body, |x, id| {
        (!(id & x)).wrapping_add((x | 9).wrapping_mul(d)).wrapping_add(x)
    });
}

#[test]
fn values_leave_the_registers_that_a_statement_names() {
    let body = r#"
        br label %loop
      loop:
        %i = phi i32 [0, %entry], [%next, %join]
        %sum = phi i32 [%x, %entry], [%y, %join]
        %bit = and i32 %sum, 4
        %odd = icmp ne i32 %bit, 0
        br i1 %odd, label %then, label %join
      then:
        %both = call { i32, i32 } asm sideeffect
            "v_xor_b32 v3, v0, v1\0Av_xor_b32 $1, $5, v3\0Av_xor_b32 v1, s6, v3\0Av_mov_b32 v2, 0\0As_mov_b64 s[4:5], 0",
            "={v1},=v,{v0},0,{s6},v,~{v[2:3]},~{s[4:5]}"(i32 %sum, i32 %id, i32 %i, i32 %x)
        %a = extractvalue { i32, i32 } %both, 0
        %b = extractvalue { i32, i32 } %both, 1
        %ab = mul i32 %a, %b
        br label %join
      join:
        %z = phi i32 [%ab, %then], [%id, %loop]
        %y = add i32 %z, %sum
        %next = add i32 %i, 1
        %more = icmp ult i32 %next, 37
        br i1 %more, label %loop, label %end
      end:"#;
    maps_as_llvm(&["gfx942", "gfx1100"], body, |x, id| {
        (0..37).fold(x, |sum: u32, i| {
            sum.wrapping_add(if sum & 4 == 0 {
                id
            } else {
                (sum ^ id ^ i).wrapping_mul(sum ^ id ^ x)
            })
        })
    });
}

#[test]
fn a_clobber_of_every_register_spills_what_lives_across_it() {
    let text: String = (0..64).map(|number| format!("v_mov_b32 v{number}, 0\\0A")).collect();
    let body = format!(
        r#"call void asm sideeffect "{text}", "~{{v[0:31]}},~{{v[32:63]}}"()
           %y = xor i32 %x, %id"#
    );
    maps(&["gfx900"], &body, |x, id| x ^ id);
}

#[test]
fn operands_of_any_type_pass_through_an_empty_statement() {
    let mut body = String::from("%y0 = add i32 %x, 0\n");
    let types = [
        ("i1", 1),
        ("i8", 8),
        ("half", 16),
        ("<3 x i16>", 48),
        ("double", 64),
        ("<5 x i32>", 160),
        ("i384", 384),
    ];
    for (index, (ty, bits)) in types.into_iter().enumerate() {
        body += &format!(
            r#"%long{index} = zext i32 %x to i512
               %spread{index} = mul i512 %long{index}, 4294967297
               %int{index} = trunc i512 %spread{index} to i{bits}
               %in{index} = bitcast i{bits} %int{index} to {ty}
               %out{index} = call {ty} asm "; $0", "=v,0"({ty} %in{index})
               %back{index} = bitcast {ty} %out{index} to i{bits}
               %wide{index} = zext i{bits} %back{index} to i512
               %high{index} = lshr i512 %wide{index}, {shift}
               %word{index} = trunc i512 %high{index} to i32
               %y{next} = add i32 %y{index}, %word{index}
            "#,
            shift = if bits > 32 { 32 } else { 0 },
            next = index + 1,
        );
    }
    body += "%y = add i32 %y7, 0";
    let masks = [!0, 1, 0xff, 0xffff, 0xffff, !0, !0, !0];
    let sum = |x: u32, _| masks.iter().fold(0, |sum: u32, mask| sum.wrapping_add(x & mask));
    maps(&["gfx942"], &body, sum);
    for processor in ["gfx600", "gfx90a"] {
        select(processor, &mapping(&body));
    }
}

#[test]
fn accumulators_stay_in_agprs_round_a_loop() {
    let body = r#"
        br label %loop
      loop:
        %i = phi i32 [0, %entry], [%next, %loop]
        %sum = phi <4 x float> [zeroinitializer, %entry], [%more, %loop]
        %more = call <4 x float> asm "v_mfma_f32_4x4x1f32 $0, $1, $2, $0", "=a,v,a,0"(float 2.0, float 3.0, <4 x float> %sum)
        %next = add i32 %i, 1
        %again = icmp ult i32 %next, 100
        br i1 %again, label %loop, label %end
      end:
        %last = extractelement <4 x float> %more, i32 3
        %int = fptoui float %last to i32
        %kept = call i32 asm "v_accvgpr_read $0, a7", "=v,{a7}"(i32 %x)
        %y = add i32 %int, %kept"#;
    maps(&["gfx908", "gfx942"], body, |x, _| x.wrapping_add(600));
    select("gfx942", &mapping(body));
}

#[test]
fn waits_and_hazards_are_cured_in_and_around_a_statement() {
    let body = r#"
        %twice = shl i32 %x, 1
        %pair = call { i32, i32 } asm
            "global_load_dword $0, $2, off\0Av_mov_b32 $1, $3 quad_perm:[1,0,3,2]\0Av_xor_b32 $1, $0, $1\0Aglobal_load_dword $0, $2, off",
            "=&v,=&v,v,v"(ptr addrspace(1) %from, i32 %twice)
        %late = extractvalue { i32, i32 } %pair, 0
        %mixed = extractvalue { i32, i32 } %pair, 1
        %one = call i32 asm "v_rcp_f32 $0, 1.0", "=v"()
        %sum = add i32 %one, %mixed
        %y = add i32 %sum, %late"#;
    maps(&["gfx900", "gfx942", "gfx1100", "gfx1200"], body, |x, id| {
        (inputs()[id as usize ^ 1] << 1 ^ x).wrapping_add(0x3f80_0000).wrapping_add(x)
    });
}

#[test]
fn labels_belong_to_each_copy_of_a_statement() {
    let body = r#"
        br label %loop
      loop:
        %i = phi i32 [0, %entry], [%next, %join]
        %sum = phi i32 [%x, %entry], [%y, %join]
        %small = icmp ult i32 %id, 40
        br i1 %small, label %then, label %join
      then:
        %pair = call { i32, i32 } asm
            "s_mov_b32 $1, $3\0A.Lagain${:uid}: s_cmp_eq_u32 $1, 0\0As_cbranch_scc1 1f\0Av_lshl_add_u32 $0, $0, 1, $0\0As_sub_u32 $1, $1, 1\0As_branch .Lagain${:uid}\0A1:",
            "=v,=&s,0,s,~{scc}"(i32 %sum, i32 %i)
        %tripled = extractvalue { i32, i32 } %pair, 0
        br label %join
      join:
        %y = phi i32 [%tripled, %then], [%sum, %loop]
        %next = add i32 %i, 1
        %more = icmp ult i32 %next, 3
        br i1 %more, label %loop, label %end
      end:"#;
    maps_as_llvm(
        &["gfx90a", "gfx1100"],
        body,
        |x, id| if id < 40 { x.wrapping_mul(27) } else { x },
    );
}

#[test]
fn a_clobber_of_memory_orders_loads_and_stores() {
    let body = r#"
        store i32 1, ptr addrspace(1) %mine
        call void asm "global_store_dword $0, $1, off", "v,v,~{memory}"(ptr addrspace(1) %mine, i32 %x)
        %stored = load i32, ptr addrspace(1) %mine
        %y = xor i32 %stored, -1"#;
    maps(&["gfx900", "gfx1100"], body, |x, _| !x);
}

#[test]
fn special_registers_are_operands_and_unlisted_clobbers() {
    let body = r#"
        %low = icmp ult i32 %id, 20
        %mask = call i64 @llvm.amdgcn.ballot.i64(i1 %low)
        %chosen = call i32 asm "v_cndmask_b32 $0, 0, $1, vcc", "=v,v,{vcc}"(i32 %x, i64 %mask)
        %less = call i64 asm "v_cmp_gt_u32 7, $1", "={vcc},v"(i32 %id)
        %eight = call i32 asm "s_lshl_b32 $0, m0, 1", "=s,{m0}"(i32 4)
        %bits = trunc i64 %less to i32
        %some = select i1 %low, i32 %bits, i32 %eight
        %y = add i32 %chosen, %some"#;
    maps(&["gfx803", "gfx942"], body, |x, id| if id < 20 { x.wrapping_add(0x7f) } else { 8 });
    select("gfx942", &mapping(body));
}

#[test]
fn the_descriptor_counts_registers_that_only_the_text_names() {
    let body = r#"%y = call i32 asm "v_mov_b32 v57, $1\0As_mov_b32 s71, 5\0Av_xor_b32 $0, s71, v57", "=v,v"(i32 %x)"#;
    maps(&["gfx900", "gfx1100"], body, |x, _| x ^ 5);
}

/// `«` marks the place of the error.
#[test]
fn mistakes_have_their_places() {
    use ErrorKind::*;
    for (marked, kind, cause) in [
        (r#"call void asm "s_nop 0\0A\09«v_frob $0", "v"(i32 %x)"#, Unsupported, "`v_frob`"),
        (r#"call void asm "s_mov_b32 «$0, 0", "v"(i32 %x)"#, Invalid, "kind, width or alignment"),
        (r#"call void asm "; «$1", "v"(i32 %x)"#, Invalid, "no operand $1"),
        (r#"call void asm "; «${0:c}", "v"(i32 %x)"#, Invalid, "modifier `c`"),
        (r#"call void asm "«s_branch 9", ""()"#, Unsupported, "its own statement"),
        (
            r#"%t = call i32 asm "«", "=v,0"(i32 %x)
            %w = call i32 @llvm.amdgcn.strict.wwm(i32 %t)
            store i32 %w, ptr addrspace(1) %in"#,
            Unsupported,
            "whole-wave",
        ),
        (r#"call void asm "«", "v,v"(i32 %x)"#, Invalid, "2 inputs, not 0 and 1"),
        (r#"call void asm "«", "I"(i32 65)"#, Unsupported, "within its range"),
        (r#"call void asm "«", "a"(i32 %x)"#, Invalid, "has none"),
        (r#"call void asm "«", "{s[1:2]}"(i64 0)"#, Invalid, "no tuple"),
        (r#"call void asm "«", "{v[1:2]},{v2}"(i64 0, i32 0)"#, Invalid, "same register"),
        (r#"%t = call i32 asm "«", "=v,1"(i32 0)"#, Invalid, "no free output"),
    ] {
        let text = mapping(&format!("{marked}\n%y = add i32 %x, 0"));
        let mut context = context(&Target::new("gfx1100").unwrap());
        let module = context.compile(text.replace('«', ""), Stage::Selected);
        let error = module.and_then(|it| context.emit_object(it)).map(drop).expect_err(marked);
        assert!(error.message().contains(cause), "{marked}: {error}");
        assert_eq!(
            (error.kind(), error.loc().offset()),
            (kind, text.find('«')),
            "{marked}: {error}"
        );
    }
}

/// The caller keeps its values in registers that the callee must save.
#[test]
fn a_function_saves_the_registers_that_its_statements_name() {
    let callee = r#"
        define i32 @callee(i32 %a, i32 %n) noinline {
          %r = call i32 asm sideeffect
              "s_mov_b64 s[34:35], 0\0Av_mov_b32 v1, 0\0Av_mov_b32 v41, 0\0Av_xor_b32 v40, s36, v42",
              "={v40},{v42},{s36},~{s[34:35]},~{v1},~{v41}"(i32 %a, i32 77)
          %sum = add i32 %r, %n
          ret i32 %sum
        }"#;
    let body = "%first = call i32 @callee(i32 %x, i32 %id)
                %second = call i32 @callee(i32 %first, i32 %x)
                %both = mul i32 %first, %second
                %y = add i32 %both, %id";
    let callee_gives = |a: u32, n: u32| (a ^ 77).wrapping_add(n);
    let cases = cases(|x, id| {
        let first = callee_gives(x, id);
        first.wrapping_mul(callee_gives(first, x)).wrapping_add(id)
    });
    for processor in ["gfx900", "gfx1100"] {
        ours_passes(processor, &(mapping(body) + callee), &cases);
    }
}
