use crate::*;

#[test]
fn shaders_take_inreg_arguments_and_give_integers_in_sgprs() {
    let shader = |stage| {
        format!(
            "define amdgpu_{stage} {{ i32, float, i64 }} @{stage}(i64 inreg %a, float %x, i32 inreg %b, i32 %y) {{
               %sum = add i32 %b, %y
               %first = insertvalue {{ i32, float, i64 }} poison, i32 %sum, 0
               %second = insertvalue {{ i32, float, i64 }} %first, float %x, 1
               %all = insertvalue {{ i32, float, i64 }} %second, i64 %a, 2
               ret {{ i32, float, i64 }} %all
             }}\n"
        )
    };
    let stages = ["ps", "vs", "cs", "gs", "hs", "es", "ls"];
    for processor in ["gfx600", "gfx803", "gfx900", "gfx1030", "gfx1100", "gfx1200"] {
        let selected = select(processor, &stages.map(shader).concat());
        assert!(selected.0.contains("target triple = \"amdgcn-amd-amdpal\""));
        let results = "implicit $sgpr0, implicit $vgpr0, implicit $sgpr1, implicit $sgpr2;";
        for stage in stages {
            for register in ["sgpr0", "sgpr1", "sgpr2", "vgpr0", "vgpr1"] {
                selected.has(stage, &format!("% = COPY ${register};"));
            }
            selected
                .has(stage, "V_READFIRSTLANE_B32")
                .has(stage, &format!("SI_RETURN_TO_EPILOG {results}"));
        }
    }
    let under_hsa = format!("target triple = \"amdgcn-amd-amdhsa\"\n{}", shader("ps"));
    refuses("gfx900", &under_hsa, "a shader needs the triple amdgcn-amd-amdpal");
    refuses(
        "gfx900",
        "define amdgpu_cs void @f(<45 x i32> inreg %x) { ret void }",
        "more registers",
    );
    let object = context(&Target::new("gfx900").unwrap()).compile_object(shader("ps"));
    assert!(object.map(drop).unwrap_err().to_string().contains("amdgpu_ps"));
}

#[test]
fn kernels_under_amdpal_have_no_scratch_descriptor() {
    let pal = |body| format!("target triple = \"amdgcn-amd-amdpal\"\n{}", kernel(body));
    let plain = pal("store i32 %id, ptr addrspace(1) %mine");
    for processor in ["gfx600", "gfx900", "gfx1100"] {
        select(processor, &plain).has("k", "COPY $sgpr0_sgpr1;");
    }
    let private = pal("%p = alloca i32, addrspace(5) store volatile i32 1, ptr addrspace(5) %p");
    select("gfx1100", &private).has("k", "SCRATCH_STORE_DWORD");
    select("gfx900", &private).has("k", "COPY $private_rsrc_reg");
    refuses("gfx900", &private.replace("amd-amdpal", "-"), "private memory under this triple");
}

/// It returns the sum of its first and last `inreg` words, and of words 30 to 33 of the others.
fn long_arguments(name: &str, convention: &str) -> String {
    format!(
        "define {convention} i32 @{name}(<5 x i32> inreg %s, <34 x i32> %v) {{
           %words = shufflevector <34 x i32> %v, <34 x i32> poison, <4 x i32> <i32 30, i32 31, i32 32, i32 33>
           %a = call i32 @llvm.vector.reduce.add.v4i32(<4 x i32> %words)
           %first = extractelement <5 x i32> %s, i32 0
           %last = extractelement <5 x i32> %s, i32 4
           %b = add i32 %first, %last
           %sum = add i32 %a, %b
           ret i32 %sum
         }}\n"
    )
}

#[test]
fn arguments_past_the_registers_are_on_the_stack() {
    let text = long_arguments("f", "") + &long_arguments("g", "amdgpu_gfx")
        + "define i32 @copy(i32 %x, ptr addrspace(5) byval([3 x i32]) %p, ptr addrspace(5) byval(i64) %q) {
             %v = load i32, ptr addrspace(5) %q
             ret i32 %v
           }";
    let cases = [
        ("gfx900", ["$sgpr16;", "$sgpr20;"], "S_LSHR_B32 $sgpr32, 6"),
        ("gfx1100", ["$sgpr0;", "$sgpr16;"], "S_MOV_B32 $sgpr32"),
    ];
    for (processor, [first, last], pointer) in cases {
        let selected = select(processor, &text);
        selected.has("f", first).has("f", last).has("f", "$vgpr30").lacks("f", "$vgpr31");
        selected.has("g", "$sgpr4;").has("g", "$sgpr8;").has("g", "$vgpr31");
        selected.has("f", pointer).has("f", ", 8, 0").has("g", ", 4, 0").has("copy", ", 16, 0");
        assert_eq!(["f", "g"].map(|name| selected.count(name, "_LOAD_DWORD")), [3, 2]);
        assert!(selected.0.contains("offset: 0, alignment: 16, size: 12 }"));
    }
    select("gfx700", &text).has("f", "S_LSHR_B32 $sgpr32, 6");
    let large = "define <33 x i32> @f() { ret <33 x i32> zeroinitializer }";
    select("gfx900", large).has("f", "BUFFER_STORE_DWORD");
}

#[test]
fn a_frame_starts_past_the_arguments_on_the_stack() {
    let text = "define void @f(<33 x i32> %v) {
                  %p = alloca i32, addrspace(5)
                  %x = extractelement <33 x i32> %v, i32 32
                  store volatile i32 %x, ptr addrspace(5) %p
                  ret void
                }";
    let mut context = context(&Target::new("gfx1100").unwrap());
    let mut listings = vec![context.compile_assembly(text).unwrap().text];
    if let Some(llvm) = Llvm::find() {
        let flags = ["-mcpu=gfx1100", "-global-isel", "-start-after=instruction-select"];
        let listing = llvm.run("llc", &flags, select("gfx1100", text).0.as_bytes(), "mir");
        listings.push(String::from_utf8(listing.unwrap()).unwrap());
    }
    for listing in listings {
        let line = |name| listing.lines().find(|line| line.contains(name)).unwrap();
        assert!(line("scratch_load_b32").contains("offset:4"), "{listing}");
        assert!(line("scratch_store_b32").contains("s32 offset:8"), "{listing}");
    }
}

#[test]
fn bytes_are_packed_from_gfx8_in_shaders_and_in_functions_that_opt_in() {
    let function = |convention: &str, attribute: &str| {
        format!(
            "define {convention} <8 x i8> @f(<8 x i8> %unused, <8 x i8> %x) {attribute} {{ ret <8 x i8> %x }}"
        )
    };
    let registers = |selected: Selected| selected.count("f", "= COPY $vgpr");
    let (plain, shader) = (function("", ""), function("amdgpu_ps", ""));
    for processor in ["gfx803", "gfx1100"] {
        let target = Target::new(processor).unwrap();
        let [packing, unpacking] = [false, true].map(|it| target.clone().with_unpacked_bytes(it));
        select_for(&target, &plain)
            .has("f", "COPY $vgpr15")
            .has("f", "implicit $vgpr7;")
            .lacks("f", "V_");
        select_for(&packing, &plain)
            .has("f", "COPY $vgpr3")
            .has("f", "implicit $vgpr1;")
            .lacks("f", "V_");
        let cases = [
            (&target, function("amdgpu_gfx", ""), 8),
            (&target, function("hidden", ""), 8),
            (&target, function("", "\"gisel-packed-bytes\""), 2),
            (&packing, function("", "\"gisel-unpacked-bytes\""), 8),
            (&target, shader.clone(), 2),
            (&unpacking, shader.clone(), 8),
        ];
        for (target, text, expected) in cases {
            assert_eq!(registers(select_for(target, &text)), expected, "{text}");
        }
    }
    let half = "define half @h(half %x) { %v = fneg half %x ret half %v }";
    select("gfx700", &(function("", "\"gisel-packed-bytes\"") + half))
        .has("f", "COPY $vgpr15")
        .has("h", "V_CVT_F32_F16");
}

#[test]
fn stored_mir_that_names_no_convention_packs_bytes() {
    let stored = "--- |
  ; gisel MIR 1, translated
  target triple = \"amdgcn-amd-amdhsa\"
  define ccc <8 x i8> @f(<8 x i8> %x) { unreachable }
...
---
name: f
body: |
  bb.0:
    %0:_(<8 x i8>) = G_ARGUMENT 0
    G_RETURN %0
...
";
    assert_eq!(select("gfx900", stored).count("f", "= COPY $vgpr"), 2);
}
