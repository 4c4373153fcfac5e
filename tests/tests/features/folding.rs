use crate::*;

const BYTE_SHIFT: &str = "
    define i32 @f(i32 %x) {
      %high = lshr i32 %x, 8
      %byte = and i32 %high, 255
      %v = shl i32 %byte, 2
      ret i32 %v
    }
    define i32 @halves(i32 %x, i32 %y) {
      %a = ashr i32 %x, 16
      %b = and i32 %y, 255
      %v = sub i32 %a, %b
      ret i32 %v
    }";

#[test]
fn extracts_fold_into_their_user_from_gfx8_to_gfx10() {
    for processor in FAMILIES {
        let selected = select(processor, BYTE_SHIFT);
        if matches!(processor, "gfx600" | "gfx700" | "gfx1100" | "gfx1200") {
            selected.lacks("f", "_sdwa").lacks("halves", "_sdwa");
            continue;
        }
        selected.has("f", "V_LSHLREV_B32_sdwa 0, %, 0, %, 0, 6, 0, 6, 1;").lacks("f", "V_BFE");
        if processor != "gfx803" {
            selected.has("halves", "V_SUB_U32_sdwa 16, %, 0, %, 0, 6, 0, 5, 0;");
        }
    }
}

/// Two bytes of each word are shifted by `amount`, in a loop.
fn shifts_in_loop(amount: &str) -> String {
    kernel(&format!(
        "%count = load i32, ptr addrspace(1) %in
         br label %loop
         loop:
         %i = phi i32 [0, %entry], [%next, %loop]
         %sum = phi i32 [0, %entry], [%total, %loop]
         %next = add i32 %i, 1
         %index = add i32 %next, %id
         %at = getelementptr i32, ptr addrspace(1) %in, i32 %index
         %x = load i32, ptr addrspace(1) %at
         %high = lshr i32 %x, 8
         %second = and i32 %high, 255
         %fourth = ashr i32 %x, 24
         %a = shl i32 %second, {amount}
         %b = shl i32 %fourth, {amount}
         %least = call i32 @llvm.umin.i32(i32 %a, i32 %sum)
         %mixed = sub i32 %b, %least
         %total = sub i32 %mixed, %sum
         %again = icmp ult i32 %next, %count
         br i1 %again, label %loop, label %after
         after:
         store i32 %total, ptr addrspace(1) %mine"
    ))
}

/// The instruction, and the block, that define the first source of each SDWA shift.
fn shift_amounts(selected: &Selected) -> Vec<(usize, String)> {
    let definition = |line: &str| {
        let amount = line.split_once("V_LSHLREV_B32_sdwa 0, ")?.1.split([',', '.']).next()?;
        let start = selected.0.find(&format!("  {amount}:"))?;
        let block = selected.0[..start].matches("\n  bb.").count() - 1;
        Some((block, selected.0[start..].lines().next()?.to_owned()))
    };
    selected.0.lines().filter_map(definition).collect()
}

#[test]
fn a_constant_or_sgpr_is_moved_once_and_outside_the_loop() {
    let cases = [
        ("gfx803", "2", "vgpr_32 = V_MOV_B32_e32 2"),
        ("gfx803", "%count", "vgpr_32 = COPY"),
        ("gfx900", "2", "sgpr_32 = S_MOV_B32 2"),
        ("gfx900", "%count", "sgpr_32 = S_LOAD_DWORD"),
    ];
    for (processor, amount, expected) in cases {
        let selected = select(processor, &shifts_in_loop(amount));
        let amounts = shift_amounts(&selected);
        let [(0, first), (0, second)] = &amounts[..] else { panic!("{}", selected.0) };
        assert!(first == second && first.contains(expected), "{processor}: {amounts:?}");
    }
    let mut input = scrambled(70);
    input[0] = 5;
    for (amount, bits) in [("2", 2), ("%count", 5)] {
        let step = |sum: u32, &x: &u32| {
            let (a, b) = ((x >> 8 & 255) << bits, ((x as i32 >> 24) as u32) << bits);
            b.wrapping_sub(a.min(sum)).wrapping_sub(sum)
        };
        let output: Vec<_> = (0..64).map(|id| input[id + 1..id + 6].iter().fold(0, step)).collect();
        computes(&shifts_in_loop(amount), &input, &output);
    }
}

const CLAMP: &str = "
    %above = call float @llvm.maxnum.f32(float %sum, float 0.0)
    %v = call float @llvm.minnum.f32(float %above, float 1.0)";

#[test]
fn a_clamp_to_the_unit_range_is_a_modifier() {
    let function = |name, body: &str| {
        format!(
            "define float @{name}(float %x, float %y) {{ %sum = fadd float %x, %y {body} ret float %v }}\n"
        )
    };
    let text = function("clamp", CLAMP)
        + &function(
            "median",
            "%v = call float @llvm.amdgcn.fmed3.f32(float %sum, float 0.0, float 1.0)",
        )
        + &function("other", &CLAMP.replace("1.0", "2.0"))
        + "define float @half(i32 %w, float %y) {
             %high = lshr i32 %w, 16
             %bits = trunc i32 %high to i16
             %h = bitcast i16 %bits to half
             %v = fpext half %h to float
             ret float %v
           }";
    for processor in FAMILIES {
        let selected = select(processor, &text);
        for name in ["clamp", "median"] {
            selected.has(name, "V_ADD_F32_e64 0, %, 0, %, 1, 0").lacks(name, "V_M");
        }
        selected.has("other", "V_ADD_F32_e64 0, %, 0, %, 0, 0");
        if processor == "gfx900" {
            selected.has("half", "V_CVT_F32_F16_sdwa 0, %, 0, 0, 6, 0, 5");
        }
    }
    let body = format!(
        "%at = getelementptr float, ptr addrspace(1) %in, i32 %id
         %x = load float, ptr addrspace(1) %at
         %sum = fadd float %x, 0.25 {CLAMP}
         store float %v, ptr addrspace(1) %mine"
    );
    let mut input: Vec<f32> = (-32..32).map(|step| step as f32 / 16.0).collect();
    input[..3].copy_from_slice(&[f32::NAN, f32::INFINITY, f32::NEG_INFINITY]);
    let clamp = |x: &f32| if x.is_nan() { 0 } else { (x + 0.25).clamp(0.0, 1.0).to_bits() };
    let bits: Vec<u32> = input.iter().map(|x| x.to_bits()).collect();
    computes(&kernel(&body), &bits, &input.iter().map(clamp).collect::<Vec<_>>());
}

#[test]
fn sdwa_takes_a_clamp_from_gfx9() {
    let text = "define half @f(<2 x half> %pair, half %y) {
                  %x = extractelement <2 x half> %pair, i32 1
                  %sum = fadd half %x, %y
                  %above = call half @llvm.maxnum.f16(half %sum, half 0.0)
                  %v = call half @llvm.minnum.f16(half %above, half 1.0)
                  ret half %v
                }";
    select("gfx803", text).has("f", "V_ADD_F16_e64 0, %, 0, %, 1, 0");
    select("gfx900", text).has("f", "V_ADD_F16_sdwa 0, %, 0, %, 1, 0, 6, 0, ").lacks("f", "V_M");
}

#[test]
fn only_a_shader_that_flushes_and_ignores_signs_of_zero_scales_by_a_modifier() {
    let function = |name, convention, flags, mode| {
        format!(
            "define {convention} float @{name}(float %x, float %y) \"denormal-fp-math-f32\"=\"{mode}\" {{
               %first = fadd float %x, %y
               %sum = fmul {flags} float %first, 4.0 {CLAMP}
               ret float %v
             }}\n"
        )
    };
    let text = function("scales", "amdgpu_vs", "nsz", "preserve-sign")
        + &function("signed", "amdgpu_vs", "", "preserve-sign")
        + &function("subnormal", "amdgpu_vs", "nsz", "ieee")
        + &function("ieee", "", "nsz", "preserve-sign");
    for processor in ["gfx700", "gfx900", "gfx1100"] {
        let selected = select(processor, &text);
        selected.has("scales", "V_ADD_F32_e64 0, %, 0, %, 1, 2").lacks("scales", "V_M");
        for name in ["signed", "subnormal", "ieee"] {
            selected.has(name, "V_ADD_F32_e64 0, %, 0, %, 0, 0").has(name, "V_MUL_F32");
        }
    }
}

#[test]
fn a_half_is_loaded_into_its_place_unless_memory_changes_first() {
    let text = |between: &str| {
        kernel(&format!(
            "%near = getelementptr i32, ptr addrspace(1) %in, i32 %id
             %far = getelementptr i8, ptr addrspace(1) %near, i32 258
             %high = load i16, ptr addrspace(1) %far
             %low = load i16, ptr addrspace(1) %near
             {between}
             %one = insertelement <2 x i16> poison, i16 %low, i32 0
             %both = insertelement <2 x i16> %one, i16 %high, i32 1
             store <2 x i16> %both, ptr addrspace(1) %mine"
        ))
    };
    let (plain, changing) = (text(""), text("store i16 0, ptr addrspace(1) %far"));
    let input = scrambled(128);
    let output: Vec<_> = (0..64).map(|id| input[id + 64] & !0xffff | input[id] & 0xffff).collect();
    computes(&plain, &input, &output);
    computes(&changing, &input, &output);
    for processor in ["gfx900", "gfx1100"] {
        select(processor, &plain).has("k", "LOAD_SHORT_D16_HI").lacks("k", "V_PERM");
        select(processor, &changing).lacks("k", "D16_HI");
    }
    select("gfx942", &plain).lacks("k", "D16_HI");
}
