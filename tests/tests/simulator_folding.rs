//! Instructions that the corpus uses little, against LLVM's constant folder.
//!
//! Each operation is compiled twice. One kernel loads its operands, so the simulator computes the
//! results. The other has them as constants, so LLVM does, and the kernel only stores them.

use gisel_amdgpu_sim::{Arg, Buffer, Launch, Simulator};
use gisel_tests::llvm::Llvm;
use std::fmt::Write;

const ROWS: usize = 256;

/// The type of `%a`, `%b`, `%c` and `%r` | part of a mnemonic that must be selected | the IR.
const OPERATIONS: &str = "
i32 | v_perm_b32 | %s = and i32 %c, 252645135; %r = call i32 @llvm.amdgcn.perm(i32 %a, i32 %b, i32 %s)
i32 | v_bfe_u32 | %r = call i32 @llvm.amdgcn.ubfe(i32 %a, i32 %b, i32 13)
i32 | v_bfe_i32 | %o = and i32 %b, 15; %r = call i32 @llvm.amdgcn.sbfe(i32 %a, i32 %o, i32 13)
i32 | v_alignbit | %r = call i32 @llvm.fshr(i32 %a, i32 %b, i32 %c)
i32 | v_add | %r = call i32 @llvm.sadd.sat(i32 %a, i32 %b)
i32 | v_sub | %r = call i32 @llvm.usub.sat(i32 %a, i32 %b)
i16 | v_sub | %r = call i16 @llvm.ssub.sat(i16 %a, i16 %b)
i64 | v_mad_u64_u32 | %p = mul i64 %a, %b; %r = add i64 %p, %c
i64 | v_mad_i64_i32 | %x = ashr i64 %a, 32; %y = ashr i64 %b, 32; %p = mul i64 %x, %y; %r = add i64 %p, %c
i64 | v_mul_hi_u32 | %d = or i64 %b, 1; %r = udiv i64 %a, %d
<2 x i16> | v_pk_add_i16 | %r = call <2 x i16> @llvm.sadd.sat(<2 x i16> %a, <2 x i16> %b)
<2 x i16> | v_pk_add_u16 | %r = call <2 x i16> @llvm.uadd.sat(<2 x i16> %a, <2 x i16> %b)
<2 x i16> | v_pk_sub_i16 | %r = call <2 x i16> @llvm.ssub.sat(<2 x i16> %a, <2 x i16> %b)
<2 x i16> | v_pk_ashrrev | %s = and <2 x i16> %b, splat (i16 15); %r = ashr <2 x i16> %a, %s
<2 x half> | v_pk_fma_f16 | %r = call <2 x half> @llvm.fma(<2 x half> %a, <2 x half> %b, <2 x half> %c)
half | v_div_fixup_f16 | %r = fdiv half %a, %b
float | v_div_fmas_f32 | %r = fdiv float %a, %b
double | v_div_fmas_f64 | %r = fdiv double %a, %b
float | v_sqrt_f32 | %x = call float @llvm.fabs(float %a); %y = call float @llvm.minnum(float %x, float 0x47D0000000000000); %r = call float @llvm.sqrt(float %y)
float | v_ldexp_f32 | %i = bitcast float %b to i32; %e = ashr i32 %i, 23; %r = call float @llvm.ldexp(float %a, i32 %e)
double | v_ldexp_f64 | %i = bitcast double %b to i64; %j = ashr i64 %i, 52; %e = trunc i64 %j to i32; %r = call double @llvm.ldexp(double %a, i32 %e)
double | v_frexp_mant | %r = call double @llvm.amdgcn.frexp.mant(double %a)
float | v_fract_f32 | %r = call float @llvm.amdgcn.fract(float %a)
float | _f32 | %r = call float @llvm.amdgcn.fmul.legacy(float %a, float %b)
float | v_cubeid_f32 | %r = call float @llvm.amdgcn.cubeid(float %a, float %b, float %c)
float | v_cubesc_f32 | %r = call float @llvm.amdgcn.cubesc(float %a, float %b, float %c)
float | v_cubetc_f32 | %r = call float @llvm.amdgcn.cubetc(float %a, float %b, float %c)
float | v_cubema_f32 | %r = call float @llvm.amdgcn.cubema(float %a, float %b, float %c)
float | v_med3_f32 | %r = call float @llvm.amdgcn.fmed3(float %a, float %b, float %c)
float | rtz_f16_f32 | %p = call <2 x half> @llvm.amdgcn.cvt.pkrtz(float %a, float %b); %r = bitcast <2 x half> %p to float
float | v_cvt_f16_f32 | %h = fptrunc float %a to half; %r = fpext half %h to float
double | v_cvt_f32_f64 | %h = fptrunc double %a to float; %r = fpext float %h to double
float | v_cmp_class | %k = call i1 @llvm.is.fpclass(float %a, i32 404); %r = select i1 %k, float %b, float %c
double | v_trig_preop | %i = bitcast double %b to i64; %s = trunc i64 %i to i32; %t = and i32 %s, 3; %x = call double @llvm.fabs(double %a); %y = call double @llvm.minnum(double %x, double 1.0e300); %r = call double @llvm.amdgcn.trig.preop(double %y, i32 %t)
";

/// The width of `ty`, that of its elements, and the fraction bits of a float element.
fn layout(ty: &str) -> (u32, u32, Option<u32>) {
    match ty {
        "i16" => (16, 16, None),
        "i32" => (32, 32, None),
        "i64" => (64, 64, None),
        "<2 x i16>" => (32, 16, None),
        "half" => (16, 16, Some(10)),
        "<2 x half>" => (32, 16, Some(10)),
        "float" => (32, 32, Some(23)),
        _ => (64, 64, Some(52)),
    }
}

/// Elements with every NaN made the same quiet one.
fn canonical(ty: &str, bits: u64) -> u64 {
    let (width, element, Some(fraction)) = layout(ty) else { return bits };
    let magnitude = u64::MAX >> (65 - element);
    let infinity = magnitude >> fraction << fraction;
    (0..width).step_by(element as usize).fold(bits, |bits, low| match bits >> low & magnitude {
        nan if nan > infinity => {
            bits & !((2 * magnitude + 1) << low) | (infinity | infinity >> 1) << low
        }
        _ => bits,
    })
}

/// Random, with the ends of the exponent range and sparse fractions common.
fn operand(ty: &str, random: &mut fastrand::Rng) -> u64 {
    let mut bits = || random.u64(..);
    let sparse = bits() & bits() & bits();
    let choices = [bits(), bits(), bits() >> 3, sparse, !sparse, bits() | 0x7c << 56, bits() << 63];
    let choice = choices[random.usize(..choices.len())];
    canonical(ty, choice >> (64 - layout(ty).0))
}

fn module(ty: &str, body: &str, operands: &[[u64; 3]]) -> String {
    let (body, width) = (body.replace("; ", "\n"), layout(ty).0);
    let mut text = format!(
        "define internal {ty} @operation({ty} %a, {ty} %b, {ty} %c) alwaysinline {{\n{body}\nret {ty} %r\n}}
        define amdgpu_kernel void @computed(ptr addrspace(1) %out, ptr addrspace(1) %in) {{
        %id = call i32 @llvm.amdgcn.workitem.id.x()\n"
    );
    for (index, name) in ["a", "b", "c"].into_iter().enumerate() {
        writeln!(
            text,
            "%{name}p = getelementptr [3 x i64], ptr addrspace(1) %in, i32 %id, i32 {index}"
        )
        .unwrap();
        writeln!(text, "%{name} = load {ty}, ptr addrspace(1) %{name}p").unwrap();
    }
    let store = |row: &str, name: &str, arguments: String| {
        format!(
            "%r{name} = call {ty} @operation({arguments})
            %p{name} = getelementptr i64, ptr addrspace(1) %out, i32 {row}
            store {ty} %r{name}, ptr addrspace(1) %p{name}\n"
        )
    };
    text += &store("%id", "", format!("{ty} %a, {ty} %b, {ty} %c"));
    text += "ret void\n}\ndefine amdgpu_kernel void @folded(ptr addrspace(1) %out, ptr addrspace(1) %in) {\n";
    for (row, values) in operands.iter().enumerate() {
        let constants = values.map(|value| format!("{ty} bitcast (i{width} {value} to {ty})"));
        text += &store(&row.to_string(), &row.to_string(), constants.join(", "));
    }
    text + "ret void\n}\n"
}

fn results(simulator: &mut Simulator, kernel: &str, items: u32, operands: &[[u64; 3]]) -> Vec<u64> {
    let input = operands.iter().flatten().flat_map(|value| value.to_le_bytes()).collect();
    let args = [vec![0; 8 * ROWS], input].map(|bytes| Arg::Buffer(Buffer::new(bytes)));
    let mut launch = Launch::new(kernel, [items, 1, 1], [items, 1, 1], args.into());
    simulator.run(&mut launch).unwrap();
    let output = launch.buffer(0).unwrap();
    assert!(output.undefined.is_empty(), "{:?}", output.undefined[0]);
    output.bytes.as_chunks().0.iter().map(|&bytes| u64::from_le_bytes(bytes)).collect()
}

fn agrees_on(cpu: &str) {
    let Some(llvm) = Llvm::find() else { return };
    let mut failures = Vec::new();
    for line in OPERATIONS.trim().lines() {
        let [ty, mnemonic, body] = line.split(" | ").collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        let mut random = fastrand::Rng::with_seed(3);
        let operands: Vec<_> =
            (0..ROWS).map(|_| [(); 3].map(|()| operand(ty, &mut random))).collect();
        let assembly = llvm.compile_to_assembly(&module(ty, body, &operands), cpu).unwrap();
        let (computed, folded) = assembly.split_once("\nfolded:").unwrap();
        if !computed.contains(mnemonic) || folded.contains(mnemonic) {
            failures.push(format!("{line}: only the first kernel should have the instruction"));
        }
        let mut simulator =
            gisel_tests::llvm::simulator(&llvm.assemble(&assembly, cpu).unwrap()).unwrap();
        let actual = results(&mut simulator, "computed", ROWS as u32, &operands);
        let expected = results(&mut simulator, "folded", 1, &operands);
        let differs = |&row: &usize| canonical(ty, actual[row]) != canonical(ty, expected[row]);
        failures.extend((0..ROWS).filter(differs).take(3).map(|row| {
            format!("{line}: {:x?} gave {:x}, not {:x}", operands[row], actual[row], expected[row])
        }));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn gfx900_agrees_with_the_constant_folder() {
    agrees_on("gfx900");
}

#[test]
fn gfx1100_agrees_with_the_constant_folder() {
    agrees_on("gfx1100");
}
