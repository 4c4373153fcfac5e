//! Exports, interpolation, rays and ordered accesses against what `llc` selects, and the order that the
//! optimiser must keep among a shader's operations.

use crate::listing::{Shader, marker, select_as_llvm_does};
use crate::*;

const OLD: &[&str] = &["gfx600", "gfx703", "gfx803", "gfx810", "gfx900", "gfx1030"];
const NEW: &[&str] = &["gfx1100", "gfx1200"];
const ALL: &[&str] = &["gfx600", "gfx803", "gfx900", "gfx1030", "gfx1100", "gfx1200"];
const HALVES: &[&str] = &["gfx803", "gfx810", "gfx900", "gfx1030"];
const RAYS: &[&str] = &["gfx1030", "gfx1100", "gfx1200"];

/// The processors, the result, and the call without `llvm.amdgcn.`. `H` is a marker of 16 bits.
#[rustfmt::skip]
const CALLS: &[(&[&str], &str, &str)] = &[
    (ALL, "void", "exp.f32(i32 1, i32 15, float %a, float %b, float %c, float %d, i1 false, i1 false)"),
    (ALL, "void", "exp.i32(i32 0, i32 5, i32 %x, i32 poison, i32 %m, i32 poison, i1 true, i1 true)"),
    (OLD, "void", "exp.compr.v2f16(i32 0, i32 15, <2 x half> %p, <2 x half> %q, i1 true, i1 false)"),
    (OLD, "void", "exp.compr.v2f16(i32 3, i32 12, <2 x half> poison, <2 x half> %q, i1 false, i1 true)"),
    (NEW, "void", "exp.row.f32(i32 12, i32 7, float %d, float %c, float %b, float poison, i1 false, i32 %m)"),
    (NEW, "void", "exp.row.i32(i32 13, i32 1, i32 %x, i32 poison, i32 poison, i32 poison, i1 true, i32 %m)"),
    (NEW, "void", "s.wait.event.export.ready()"),
    (OLD, "float", "interp.mov(i32 1, i32 2, i32 7, i32 %m)"),
    (OLD, "float", "interp.p1(float %b, i32 3, i32 9, i32 %m)"),
    (OLD, "float", "interp.p2(float %c, float %b, i32 1, i32 31, i32 %m)"),
    (HALVES, "float", "interp.p1.f16(float %b, i32 1, i32 2, i1 true, i32 %m)"),
    (HALVES, "half", "interp.p2.f16(float %c, float %b, i32 1, i32 2, i1 true, i32 %m)"),
    (HALVES, "half", "interp.p2.f16(float %c, float %b, i32 3, i32 0, i1 false, i32 %m)"),
    (NEW, "float", "lds.param.load(i32 1, i32 6, i32 %m)"),
    (NEW, "float", "lds.direct.load.f32(i32 %m)"),
    (NEW, "float", "interp.inreg.p10(float %b, float %minus, float %c)"),
    (NEW, "float", "interp.inreg.p2(float %minus, float %c, float %b)"),
    (NEW, "float", "interp.inreg.p10.f16(float %b, float %minus, float %c, i1 true)"),
    (NEW, "half", "interp.inreg.p2.f16(float %b, float %c, float %minus, i1 true)"),
    (NEW, "half", "interp.inreg.p2.f16(float %b, float %c, float %d, i1 false)"),
    (NEW, "float", "interp.p10.rtz.f16(float %b, float %d, float %c, i1 true)"),
    (NEW, "half", "interp.p2.rtz.f16(float %b, float %c, float %d, i1 true)"),
    (RAYS, "<4 x i32>", "image.bvh.intersect.ray(i32 %x, float %a, <3 x float> %o, <3 x float> %u, <3 x float> %v, <4 x i32> %r)"),
    (RAYS, "<4 x i32>", "image.bvh.intersect.ray(i64 %n, float %a, <3 x float> %o, <3 x float> %u, <3 x float> %v, <4 x i32> %r)"),
    (RAYS, "<4 x i32>", "image.bvh.intersect.ray(i32 %x, float %a, <3 x float> %o, <3 x half> <H, H, H>, <3 x half> <H, H, H>, <4 x i32> %r)"),
    (RAYS, "<4 x i32>", "image.bvh.intersect.ray(i64 %n, float %a, <3 x float> %o, <3 x half> <H, H, H>, <3 x half> <H, H, H>, <4 x i32> %r)"),
    (&["gfx1200"], "{ <10 x i32>, <3 x float>, <3 x float> }", "image.bvh8.intersect.ray(i64 %n, float %a, i8 77, <3 x float> %o, <3 x float> %u, i32 %x, <4 x i32> %r)"),
    (&["gfx1200"], "{ <10 x i32>, <3 x float>, <3 x float> }", "image.bvh.dual.intersect.ray(i64 %n, float %a, i8 77, <3 x float> %o, <3 x float> %u, <2 x i32> <i32 90, i32 91>, <4 x i32> %r)"),
    (&["gfx1100"], "{ i32, i32 }", "ds.bvh.stack.rtn(i32 %x, i32 %y, <4 x i32> %r, i32 8)"),
    (NEW, "{ i32, i32 }", "ds.bvh.stack.push4.pop1.rtn(i32 %x, i32 %y, <4 x i32> %r, i32 16)"),
    (&["gfx1200"], "{ i32, i32 }", "ds.bvh.stack.push8.pop1.rtn(i32 %x, i32 %y, <8 x i32> %w, i32 1)"),
    (&["gfx1200"], "{ i64, i32 }", "ds.bvh.stack.push8.pop2.rtn(i32 %x, i32 %y, <8 x i32> %w, i32 1)"),
    (&["gfx600", "gfx900"], "i32", "ds.ordered.add(ptr addrspace(2) %g, i32 %x, i32 0, i32 0, i1 false, i32 5, i1 true, i1 false)"),
    (&["gfx1030", "gfx1100"], "i32", "ds.ordered.swap(ptr addrspace(2) %g, i32 %x, i32 0, i32 0, i1 false, i32 50331649, i1 true, i1 true)"),
    (&["gfx1100"], "i32", "ds.add.gs.reg.rtn(i32 %x, i32 16)"),
    (&["gfx1100"], "i64", "ds.sub.gs.reg.rtn(i32 %x, i32 32)"),
    (&["gfx1200"], "i64", "global.atomic.ordered.add.b64(ptr addrspace(1) %e, i64 %n)"),
    (ALL, "{ i32, i32 }", "raw.buffer.load(<4 x i32> %r, i32 %x, i32 %m, i32 0)"),
    (ALL, "{ <4 x i32>, i32 }", "struct.buffer.load(<4 x i32> %r, i32 %x, i32 %y, i32 %m, i32 1)"),
    (ALL, "{ i8, i32 }", "raw.buffer.load(<4 x i32> %r, i32 0, i32 %m, i32 0)"),
    (ALL, "{ float, i32 }", "struct.buffer.load.format(<4 x i32> %r, i32 %x, i32 0, i32 %m, i32 0)"),
    (ALL, "{ <3 x float>, i32 }", "struct.buffer.load.format(<4 x i32> %r, i32 %x, i32 %y, i32 %m, i32 2)"),
];

/// A shader that returns the words of each of the call's results.
fn shader(result: &str, call: &str) -> Shader {
    let mut pieces = call.split('H');
    let first = pieces.next().unwrap().to_owned();
    let call = (0..)
        .zip(pieces)
        .fold(first, |all, (at, it)| format!("{all}half 0xH{:X}{it}", marker(at, 16)));
    let members: Vec<&str> = result.trim_matches(['{', '}', ' ']).split(", ").collect();
    let (mut body, mut floats, mut results) = (String::new(), Vec::new(), 0);
    for (index, &ty) in members.iter().enumerate().filter(|it| *it.1 != "void") {
        let lanes = ty.trim_start_matches('<').split(' ').next().unwrap().parse().unwrap_or(1);
        let words = if ty == "i64" { 2 } else { lanes };
        let (float, cast) = match ty {
            "half" => ("half".to_owned(), "bitcast"),
            "i8" => ("float".to_owned(), "uitofp"),
            _ => (format!("<{words} x float>"), "bitcast"),
        };
        body += &match members.len() {
            1 => format!("%t{index} = bitcast {ty} %t to {ty}\n"),
            _ => format!("%t{index} = extractvalue {result} %t, {index}\n"),
        };
        let before = if index == 0 { "poison".into() } else { format!("%s{}", index - 1) };
        body += &format!(
            "%f{index} = {cast} {ty} %t{index} to {float}
             %s{index} = insertvalue ALL {before}, {float} %f{index}, {index}\n"
        );
        floats.push(float);
        results += words;
    }
    let (all, named, end) = match floats.len() {
        0 => ("void".into(), "", "ret void".into()),
        count => {
            (format!("{{ {} }}", floats.join(", ")), "%t =", format!("ret ALL %s{}", count - 1))
        }
    };
    let text = format!(
        "define amdgpu_gs ALL @f(<4 x i32> inreg %r, i32 inreg %m, ptr addrspace(2) inreg %g, float %a, float %b,
             float %c, float %d, i32 %x, i32 %y, i64 %n, ptr addrspace(1) %e, <3 x float> %o, <3 x float> %u,
             <3 x float> %v, <8 x i32> %w, float %pw, float %qw) {{
           %minus = fneg float %a
           %p = bitcast float %pw to <2 x half>\n%q = bitcast float %qw to <2 x half>
           {named} call {result} @llvm.amdgcn.{call}\n{body}{end}
         }}\n"
    );
    Shader { text: text.replace("ALL", &all), results }
}

#[test]
fn instructions_and_operands_are_those_of_llvm() {
    for processor in OLD.iter().chain(NEW) {
        let calls = CALLS.iter().filter(|call| call.0.contains(processor));
        let shaders: Vec<_> = calls.map(|call| shader(call.1, call.2)).collect();
        select_as_llvm_does(processor, &shaders, |_| true);
    }
}

#[test]
fn what_a_processor_lacks_is_an_error() {
    let mut context = context(&Target::new("gfx942").unwrap());
    for (_, result, call) in CALLS {
        let error = context.compile(&shader(result, call).text, Stage::Selected).expect_err(call);
        assert_eq!(error.kind(), ErrorKind::Unsupported, "{call}: {error}");
    }
    let text = |index: usize| shader(CALLS[index].1, CALLS[index].2).text;
    refuses("gfx1100", &text(2), "no compressed exports");
    refuses("gfx1100", &text(8), "gfx1100 has no V_INTERP_P1_F32");
    refuses("gfx900", &text(0).replace("(i32 1,", "(i32 64,"), "six bits");
}

#[test]
fn only_llc_finishes_a_kernel_that_has_them() {
    for (processor, call) in [
        (
            "gfx900",
            "call void @llvm.amdgcn.exp.i32(i32 0, i32 1, i32 %id, i32 0, i32 0, i32 0, i1 true, i1 false)",
        ),
        ("gfx900", "%c = icmp eq i32 %id, 3\ncall void @llvm.amdgcn.kill(i1 %c)"),
        ("gfx1100", "call void @llvm.amdgcn.init.exec(i64 3)"),
        (
            "gfx1100",
            "%v = call i32 @llvm.amdgcn.strict.wqm(i32 %id)\nstore i32 %v, ptr addrspace(1) %mine",
        ),
        (
            "gfx1100",
            "%v = call i32 @llvm.amdgcn.wqm(i32 %id)\n%w = call i32 @llvm.amdgcn.strict.wwm(i32 %v)\nstore i32 %w, ptr addrspace(1) %mine",
        ),
        ("gfx1100", "%v = call i1 @llvm.amdgcn.ps.live()\nstore i1 %v, ptr addrspace(1) %mine"),
    ] {
        let object = context(&Target::new(processor).unwrap()).compile_object(kernel(call));
        let error = object.map(drop).expect_err(call);
        assert_eq!(error.kind(), ErrorKind::Unsupported, "{call}: {error}");
    }
}

const SAMPLE: &str = "call float @llvm.amdgcn.image.sample.1d(i32 1, float %u, <8 x i32> %r, <4 x i32> %s, i1 false, i32 0, i32 0)";
const EXPORT: &str = "call void @llvm.amdgcn.exp.f32(i32 0, i32 1, float %t, float poison, float poison, float poison, i1 false, i1 false)";

/// In order, those of `watched` that start an instruction's name, with `|` for the end of a block.
fn order(body: &str, watched: &[&str]) -> String {
    let text = format!(
        "define amdgpu_ps float @f(<8 x i32> inreg %r, <4 x i32> inreg %s, i32 inreg %n, float %u, float %v) {{
         entry:
           %c = fcmp olt float %u, %v
           %d = fcmp olt float %v, 3.0
           {body}
         }}"
    );
    let [old, new] = ["gfx900", "gfx1100"].map(|processor| {
        let lines =
            select(processor, &text.replace("SAMPLE", SAMPLE).replace("EXPORT", EXPORT)).of("f");
        let name = |line: &String| match line.starts_with("bb.") {
            true => Some("|"),
            false => {
                watched.iter().copied().find(|it| line.split(' ').any(|word| word.starts_with(it)))
            }
        };
        let mut names: Vec<_> = lines.iter().filter_map(name).collect();
        names.dedup_by(|a, b| a == b && *a == "|");
        names.join(" ").trim_matches(['|', ' ']).to_owned()
    });
    assert_eq!(old, new);
    new
}

#[test]
fn derivatives_stay_where_whole_quads_run() {
    let watched = ["IMAGE_SAMPLE", "IMAGE_GET_LOD", "WQM", "SI_IF", "EXP"];
    let lod = SAMPLE.replace("sample", "getlod");
    for (call, name) in [
        (SAMPLE, "IMAGE_SAMPLE"),
        (&lod, "IMAGE_GET_LOD"),
        ("call float @llvm.amdgcn.wqm(float %u)", "WQM"),
    ] {
        let branch = "br i1 %c, label %then, label %end\nthen:";
        let end = "EXPORT\nbr label %end\nend:\nret float 0.0";
        // It neither sinks to its only user, nor rises out of its branch, nor stands in for its twin.
        let before = order(&format!("%t = {call}\n{branch}\n{end}"), &watched);
        assert_eq!(before, format!("{name} SI_IF | EXP"));
        let within = format!(
            "{branch}\n%t = {call}\nbr label %end\nend:
             %p = phi float [ %t, %then ], [ %v, %entry ]\nret float %p"
        );
        assert_eq!(order(&within, &watched), format!("SI_IF | {name}"));
        let both = format!("%a = {call}\n{branch}\n%t = {call}\n{}", end.replace("0.0", "%a"));
        assert_eq!(order(&both, &watched), format!("{name} SI_IF | {name} EXP"));
        assert_eq!(order(&format!("%t = {call}\nret float %u"), &watched), "");
    }
}

#[test]
fn nothing_that_depends_on_the_lanes_crosses_a_kill() {
    for (name, pseudo) in [("kill", "SI_KILL"), ("wqm.demote", "SI_DEMOTE")] {
        let watched = [pseudo, "IMAGE_SAMPLE", "SI_LIVE_MASK", "EXP", "V_READFIRSTLANE", "SI_IF"];
        let kill = format!("call void @llvm.amdgcn.{name}(i1 %d)");
        let live = "call i1 @llvm.amdgcn.live.mask()";
        let choose = format!("%l = {live}\n%t = select i1 %l, float %u, float %v");
        for (value, read) in [
            ("%t = SAMPLE", "IMAGE_SAMPLE"),
            ("%t = call float @llvm.amdgcn.readfirstlane(float %u)", "V_READFIRSTLANE"),
            (&choose, "SI_LIVE_MASK"),
        ] {
            let again = value.replace("%t", "%t2").replace("%l", "%l2");
            let body = format!("{value}\n{kill}\n{again}\nEXPORT\n{kill}\nret float %t2");
            assert_eq!(order(&body, &watched), format!("{read} {pseudo} {read} EXP {pseudo}"));
        }
        let guarded = format!(
            "br i1 %c, label %then, label %end\nthen:\n{kill}\nbr label %end\nend:\nret float %u"
        );
        assert_eq!(order(&guarded, &watched), format!("SI_IF | {pseudo}"));
        assert_eq!(order(&format!("{}\nret float %u", kill.replace("%d", "true")), &watched), "");
        assert_eq!(
            order(&format!("{}\nret float %u", kill.replace("%d", "false")), &watched),
            pseudo
        );
    }
}

#[test]
fn a_kill_stays_in_its_loop() {
    let body = "br label %loop\nloop:
        %i = phi i32 [ 0, %entry ], [ %j, %loop ]
        %t = SAMPLE
        call void @llvm.amdgcn.kill(i1 %d)
        EXPORT
        %j = add i32 %i, 1
        %more = icmp ult i32 %j, %n
        br i1 %more, label %loop, label %end\nend:\nret float %u";
    assert_eq!(order(body, &["PHI", "IMAGE", "SI_KILL", "EXP"]), "PHI IMAGE SI_KILL EXP");
}

#[test]
fn exec_starts_from_a_constant_or_an_argument() {
    let text = |call| {
        format!(
            "define amdgpu_hs float @f(i32 inreg %n, float %u, i32 %x) {{
               call void @llvm.amdgcn.init.exec{call}\n%v = fadd float %u, %u\nret float %v
             }}"
        )
    };
    select("gfx900", &text("(i64 4294967295)")).has("f", "SI_INIT_EXEC 4294967295");
    select("gfx1100", &text("(i64 4294967295)")).has("f", "SI_INIT_EXEC -1");
    select("gfx1100", &text(".from.input(i32 %n, i32 8)")).has("f", "SI_INIT_EXEC_FROM_INPUT %, 8");
    refuses("gfx1100", &text(".from.input(i32 %x, i32 8)"), "`inreg` argument");
}

#[test]
fn mesa_has_a_pointer_before_the_arguments() {
    let text = "target triple = \"amdgcn-mesa-mesa3d\"
        define amdgpu_ps i32 @f(i32 inreg %n) {
          %p = call ptr addrspace(4) @llvm.amdgcn.implicit.buffer.ptr()
          %v = load i32, ptr addrspace(4) %p\n%w = add i32 %v, %n\nret i32 %w
        }";
    for processor in ["gfx600", "gfx900", "gfx1100"] {
        select(processor, text).has("f", "COPY $sgpr0_sgpr1;").has("f", "COPY $sgpr2;");
    }
    refuses("gfx900", &text.replace("mesa-mesa3d", "amd-amdpal"), "no ImplicitBufferPtr");
}

#[test]
fn a_shader_has_a_stack_and_hands_it_to_its_callee() {
    let text = |system: &str, sgprs: u32, body: &str| {
        format!(
            "target triple = \"amdgcn-{system}\"
             declare amdgpu_gfx void @g(ptr addrspace(5))
             define amdgpu_ps float @f(<{sgprs} x i32> inreg %s, i32 %i, float %u) {{
               %p = alloca [8 x float], addrspace(5)
               %q = getelementptr float, ptr addrspace(5) %p, i32 %i
               store volatile float %u, ptr addrspace(5) %q\n{body}
               %v = load volatile float, ptr addrspace(5) %p\nret float %v
             }}"
        )
    };
    let call = "call amdgpu_gfx void @g(ptr addrspace(5) %p)";
    for system in ["amd-amdpal", "mesa-mesa3d"] {
        for processor in ["gfx600", "gfx900", "gfx1030"] {
            select(processor, &text(system, 4, call))
                .has("f", "COPY $private_rsrc_reg")
                .has("f", "$sgpr0_sgpr1_sgpr2_sgpr3 = COPY %");
        }
        refuses("gfx1100", &text(system, 33, call), "more than 32 SGPRs");
        let flat = "%f = addrspacecast ptr addrspace(5) %p to ptr\nstore volatile ptr %f, ptr addrspace(1) null";
        refuses("gfx900", &text(system, 4, flat), "a flat pointer to the private memory");
    }
}

#[test]
fn a_compute_shader_has_its_group_ids_on_gfx12() {
    let text =
        "define amdgpu_cs i32 @f() {\n%z = call i32 @llvm.amdgcn.workgroup.id.z()\nret i32 %z\n}";
    select("gfx1200", text).has("f", "COPY $ttmp7;");
    refuses("gfx1100", text, "no WorkgroupIdZ");
    refuses("gfx1200", &text.replace("_cs", "_vs"), "no WorkgroupIdZ");
}

/// `llc` replaces the mask of `set.inactive`, or drops it, as if nothing defined it.
#[test]
fn whole_quads_and_whole_waves_mix() {
    let text = "define amdgpu_ps void @f(i32 inreg %n) {
          %a = call i32 @llvm.amdgcn.struct.buffer.load(<4 x i32> zeroinitializer, i32 %n, i32 0, i32 0, i32 0)
          %b = call i32 @llvm.amdgcn.set.inactive(i32 %a, i32 0)
          %c = add i32 %b, %b
          %d = call i32 @llvm.amdgcn.strict.wwm(i32 %c)
          call void @llvm.amdgcn.struct.buffer.store(i32 %d, <4 x i32> zeroinitializer, i32 %n, i32 0, i32 0, i32 0)
          ret void
        }";
    for processor in ["gfx900", "gfx1100"] {
        for mode in ["strict.wwm", "wqm", "strict.wqm", "softwqm"] {
            select(processor, &text.replace("strict.wwm", mode)).has("f", "V_SET_INACTIVE_B32");
        }
    }
}
