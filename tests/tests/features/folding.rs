use crate::*;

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
fn a_clamp_modifier_makes_nan_zero() {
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
