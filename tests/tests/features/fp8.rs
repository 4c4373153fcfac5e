//! Conversions of 8-bit floats: OCP's formats on gfx950 and gfx12, and gfx942's own.

use crate::*;

/// A code of each format, the same number's code on gfx942, and that number.
const FP8: [(u32, u32, f32); 4] =
    [(0x38, 0x40, 1.0), (0xc4, 0xcc, -3.0), (0x01, 0x02, 0.001953125), (0x77, 0x7f, 240.0)];
const BF8: [(u32, u32, f32); 4] =
    [(0x3c, 0x40, 1.0), (0xc2, 0xc6, -3.0), (0x02, 0x04, 1.0 / 32768.0), (0x7b, 0x7f, 57344.0)];

fn each_format(check: impl Fn(&str, &str, u32, [u32; 4])) {
    for processor in ["gfx942", "gfx950", "gfx1200"] {
        for (format, rows) in [("fp8", FP8), ("bf8", BF8)] {
            let codes = rows.map(|row| if processor == "gfx942" { row.1 } else { row.0 } as u8);
            check(processor, format, u32::from_le_bytes(codes), rows.map(|row| row.2.to_bits()));
        }
    }
}

#[test]
fn each_byte_is_widened() {
    each_format(|processor, format, codes, values| {
        let text = kernel(&format!(
            "%w = load i32, ptr addrspace(1) %in
             %a = call float @llvm.amdgcn.cvt.f32.{format}(i32 %w, i32 0)
             %b = call float @llvm.amdgcn.cvt.f32.{format}(i32 %w, i32 1)
             %high = call <2 x float> @llvm.amdgcn.cvt.pk.f32.{format}(i32 %w, i1 true)
             %v0 = shufflevector <2 x float> %high, <2 x float> poison, <4 x i32> <i32 0, i32 0, i32 0, i32 1>
             %v1 = insertelement <4 x float> %v0, float %a, i32 0
             %v2 = insertelement <4 x float> %v1, float %b, i32 1
             store <4 x float> %v2, ptr addrspace(1) %out"
        ));
        passes(processor, &text, &one_case(&[codes], &values));
    });
}

#[test]
fn each_half_is_packed() {
    each_format(|processor, format, codes, values| {
        let lanes =
            (0..4).map(|lane| format!("%x{lane} = extractelement <4 x float> %x, i32 {lane}\n"));
        let text = kernel(&format!(
            "%x = load <4 x float>, ptr addrspace(1) %in
             {}
             %high = call i32 @llvm.amdgcn.cvt.pk.{format}.f32(float %x2, float %x3, i32 %id, i1 true)
             %both = call i32 @llvm.amdgcn.cvt.pk.{format}.f32(float %x0, float %x1, i32 %high, i1 false)
             %sum = xor i32 %both, %high
             store i32 %sum, ptr addrspace(1) %mine
             %last = getelementptr i32, ptr addrspace(1) %out, i32 64
             store i32 %both, ptr addrspace(1) %last",
            lanes.collect::<String>(),
        ));
        let output: Vec<_> = (0..64).map(|id| codes & 0xffff ^ id).chain([codes]).collect();
        agrees_with_llvm(&Target::new(processor).unwrap(), &text, &one_case(&values, &output));
    });
}

#[test]
fn other_processors_refuse_them() {
    let text = kernel(
        "%a = call float @llvm.amdgcn.cvt.f32.fp8(i32 %id, i32 0)
         store float %a, ptr addrspace(1) %mine",
    );
    refuses("gfx1100", &text, "gfx1100 has no V_CVT_F32_FP8");
    refuses("gfx90a", &text, "gfx90a has no V_CVT_F32_FP8");
}
