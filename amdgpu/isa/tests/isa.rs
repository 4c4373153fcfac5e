//! Checks that need no LLVM. Expected bytes are those of `llvm-mc` 22.

use gisel_amdgpu_isa::MirOperand::{Imm, Sgpr, Vgpr};
use gisel_amdgpu_isa::*;

fn bytes_of(
    processor: &Processor,
    pseudo: Pseudo,
    operands: &[MirOperand],
) -> Result<Vec<u8>, String> {
    let instruction = pseudo.instruction(processor, processor.default_wave, operands);
    let mut code = Vec::new();
    let encoded = encode(processor, &instruction.map_err(|error| error.to_string())?, &mut code);
    assert!(encoded.is_ok() || code.is_empty());
    encoded.map(|()| code).map_err(|error| error.to_string())
}

#[test]
fn known_words_decode_and_print() {
    let cases: &[(&Processor, &[u32], &str)] = &[
        (GFX900, &[0xc006_0002, 0x10], "s_load_dwordx2 s[0:1], s[4:5], 0x10"),
        (GFX900, &[0xbf8c_c07f], "s_waitcnt lgkmcnt(0)"),
        (GFX900, &[0x6800_0501], "v_add_u32_e32 v0, v1, v2"),
        (GFX1100, &[0xf404_0002, 0xf800_0010], "s_load_b64 s[0:1], s[4:5], 0x10"),
        (GFX1100, &[0xbf89_03f7], "s_waitcnt vmcnt(0)"),
        (GFX1100, &[0x4a00_0501], "v_add_nc_u32_e32 v0, v1, v2"),
        (GFX1100, &[0x6500_0581], "v_add_f16_e32 v0.h, v1.h, v2.l"),
        (GFX1100, &[0xbefd_00ff, 0x1234_5678], "s_mov_b32 m0, 0x12345678"),
        (GFX600, &[0xc040_0504], "s_load_dwordx2 s[0:1], s[4:5], 0x4"),
        (GFX700, &[0xc000_82ff, 0x100], "s_load_dword s1, s[2:3], 0x100"),
        (GFX700, &[0xbee8_0470], "s_mov_b64 flat_scratch, ttmp[0:1]"),
        (GFX803, &[0x3200_0501], "v_add_u32_e32 v0, vcc, v1, v2"),
        (GFX942, &[0xde50_8000, 0x01ff_0002], "global_load_dword a1, v[2:3], off sc1"),
        (GFX1030, &[0xdc30_4000, 0x017f_0000], "scratch_load_dword v1, off, off"),
        (GFX1200, &[0xee0a_c07c, 0x8_0000, 0], "global_inv scope:SCOPE_DEV"),
    ];
    for &(processor, words, text) in cases {
        let bytes: Vec<_> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        let (instruction, size) = decode(processor, processor.default_wave, &bytes).unwrap();
        assert_eq!(
            (instruction.display(processor).to_string().as_str(), size),
            (text, bytes.len())
        );
        let cut = decode(processor, processor.default_wave, &bytes[..size - 1]);
        assert!(cut.is_err(), "{text}");
    }
}

#[test]
fn random_bytes_decode_to_something_stable_or_to_an_error() {
    let mut state = 0x9e37_79b9_7f4a_7c15_u64;
    let mut random = || {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
        state
    };
    let mut stable = 0;
    for round in 0..300_000 {
        let processor = MAIN_PROCESSORS[round % Family::COUNT];
        let wave = processor.default_wave;
        // Most encodings begin with two ones, which plain random words seldom reach.
        let prefix = if round % 5 > 1 { 0xc000_0000 } else { 0 };
        let bytes = (u128::from(random()) << 64 | u128::from(random() | prefix)).to_le_bytes();
        let length = if round % 7 == 0 { round % 16 } else { 16 };
        let Ok((instruction, size)) = decode(processor, wave, &bytes[..length]) else { continue };
        assert!(size <= length);
        let text = instruction.display(processor).to_string();
        let mut code = Vec::new();
        if encode(processor, &instruction, &mut code).is_ok() {
            assert_eq!(decode(processor, wave, &code), Ok((instruction, size)), "{text}");
            stable += 1;
        }
    }
    assert!(stable > 50_000, "only {stable} instructions");
}

#[test]
fn offsets_stop_at_the_edge_of_their_field() {
    let load = |processor, pseudo, address, offset| {
        let result = if matches!(address, Sgpr(_)) { Sgpr(0) } else { Vgpr(0) };
        bytes_of(processor, pseudo, &[result, address, Imm(offset), Imm(0)]).is_ok()
    };
    let (global, flat) = (Pseudo::GLOBAL_LOAD_DWORD, Pseudo::FLAT_LOAD_DWORD);
    let (scalar, buffer) = (Pseudo::S_LOAD_DWORD_IMM, Pseudo::S_BUFFER_LOAD_DWORD_IMM);
    let cases: &[(&[&Processor], _, _, _)] = &[
        (&[GFX900, GFX942, GFX1100], global, Vgpr(2), -4096..4096),
        (&[GFX1030], global, Vgpr(2), -2048..2048),
        (&[GFX1200], global, Vgpr(2), -(1 << 23)..1 << 23),
        (&[GFX700, GFX803], flat, Vgpr(2), 0..1),
        (&[GFX900, GFX942, GFX1100], flat, Vgpr(2), 0..4096),
        (&[GFX1030], flat, Vgpr(2), 0..2048),
        (&[GFX1200], flat, Vgpr(2), -(1 << 23)..1 << 23),
        (&[GFX600, GFX803, GFX900], Pseudo::DS_READ_B32, Vgpr(2), 0..1 << 16),
        // In dwords.
        (&[GFX600], scalar, Sgpr(4), 0..256),
        (&[GFX803], scalar, Sgpr(4), 0..1 << 20),
        (&[GFX900, GFX1030, GFX1100], scalar, Sgpr(4), -(1 << 20)..1 << 20),
        (&[GFX1200], scalar, Sgpr(4), -(1 << 23)..1 << 23),
        (&[GFX803, GFX900, GFX1030, GFX1100], buffer, Sgpr(4), 0..1 << 20),
        (&[GFX1200], buffer, Sgpr(4), 0..1 << 23),
    ];
    for (processors, pseudo, address, range) in cases.iter().cloned() {
        for &processor in processors {
            let accepted = [range.start - 1, range.start, range.end - 1, range.end]
                .map(|offset| load(processor, pseudo, address, offset));
            assert_eq!(accepted, [false, true, true, false], "{pseudo:?} on {}", processor.name);
        }
    }
}

#[test]
fn what_has_no_encoding_is_an_error() {
    let cases: &[(&Processor, Pseudo, &[MirOperand], &str)] = &[
        (GFX900, Pseudo::V_AND_B32_e64, &[Vgpr(0), Imm(999), Vgpr(1)], "more literals"),
        (GFX1100, Pseudo::S_ADD_U32, &[Sgpr(0), Imm(998), Imm(999)], "more literals"),
        (GFX900, Pseudo::V_AND_B32_e32, &[Vgpr(0), Vgpr(1), Sgpr(2)], "Sgpr { index: 2"),
        (GFX900, Pseudo::S_MOV_B32, &[Sgpr(0), Vgpr(1)], "Vgpr { index: 1"),
        (GFX900, Pseudo::S_MOV_B64, &[Sgpr(1), Imm(0)], "Sgpr { index: 1"),
        (GFX900, Pseudo::S_MOV_B32, &[Sgpr(sgpr::NULL), Imm(0)], "Sgpr { index: 125"),
        (GFX900, Pseudo::V_LSHLREV_B64_e64, &[Vgpr(255), Imm(1), Vgpr(0)], "index: 255"),
        (GFX1100, Pseudo::V_ADD_F16_fake16_e32, &[Vgpr(128), Vgpr(0), Vgpr(1)], "index: 128"),
        (GFX1100, Pseudo::S_MOV_B64, &[Sgpr(0), Imm(-17)], "src0 of S_MOV_B64"),
        (GFX1100, Pseudo::S_MOV_B32, &[Sgpr(0), Imm(1 << 32)], "src0 of S_MOV_B32"),
        (GFX1100, Pseudo::S_BRANCH, &[Imm(1 << 15)], "target of S_BRANCH"),
        (GFX1100, Pseudo::V_FMAC_F32_e32, &[Vgpr(0), Vgpr(1), Vgpr(2), Vgpr(3)], "src2 of"),
        (GFX1100, Pseudo::S_MOV_B32, &[Sgpr(0)], "takes 2 operands"),
        (GFX1100, Pseudo::V_MAC_F32_e32, &[], "no encoding"),
        (GFX1100, Pseudo::SI_END_CF, &[Sgpr(0)], "no encoding"),
        (GFX600, Pseudo::FLAT_LOAD_DWORD, &[], "no encoding"),
        (GFX803, Pseudo::V_ADD_U32_e32, &[], "no encoding"),
        (GFX700, Pseudo::V_AND_B32_e64, &[Vgpr(0), Imm(0x3e22_f983), Vgpr(1)], "more literals"),
        (
            GFX700,
            Pseudo::V_MAD_U32_U24_e64,
            &[Vgpr(0), Vgpr(0), Vgpr(0), Vgpr(0), Imm(1)],
            "no such form",
        ),
        (
            GFX803,
            Pseudo::V_MOV_B32_sdwa,
            &[Vgpr(0), Imm(0), Sgpr(1), Imm(0), Imm(6), Imm(0), Imm(6)],
            "Src0",
        ),
        (GFX90A, Pseudo::V_LSHLREV_B64_e64, &[Vgpr(1), Imm(1), Vgpr(2)], "index: 1"),
        (GFX942, Pseudo::DS_READ_B32_gfx9, &[Vgpr(0), Vgpr(1), Imm(0), Imm(1)], "no such form"),
        (GFX900, Pseudo::DS_READ_B32_gfx9, &[MirOperand::Agpr(0), Vgpr(1), Imm(0), Imm(0)], "Acc"),
        // Without GLC the hardware would return nothing.
        (
            GFX900,
            Pseudo::GLOBAL_ATOMIC_ADD_RTN,
            &[Vgpr(9), Vgpr(2), Vgpr(4), Imm(0), Imm(0)],
            "index: 9",
        ),
    ];
    for &(processor, pseudo, operands, cause) in cases {
        let error = bytes_of(processor, pseudo, operands).unwrap_err();
        assert!(error.contains(cause), "{pseudo:?}: {error}");
    }
}

#[test]
fn a_neutral_name_leads_to_each_processors_variant() {
    for (neutral, gfx9, gfx11) in [
        ("V_ADD_U32_e64", Some("V_ADD_U32_e64"), Some("V_ADD_U32_e64")),
        ("V_ADD_F16_e64", Some("V_ADD_F16_e64"), Some("V_ADD_F16_fake16_e64")),
        ("V_ADD_U16_e64", Some("V_ADD_U16_e64"), Some("V_ADD_NC_U16_fake16_e64")),
        ("V_AND_B16_e64", None, Some("V_AND_B16_fake16_e64")),
        ("V_MAD_U64_U32_e64", Some("V_MAD_U64_U32_e64"), Some("V_MAD_U64_U32_gfx11_e64")),
        ("V_ADD_CO_U32_e32", Some("V_ADD_CO_U32_e32"), None),
        ("DS_READ_B32", Some("DS_READ_B32_gfx9"), Some("DS_READ_B32_gfx9")),
        ("SCRATCH_LOAD_DWORD_SVS", None, Some("SCRATCH_LOAD_DWORD_SVS")),
        ("SI_IF", Some("SI_IF"), Some("SI_IF")),
    ] {
        let pseudo = Pseudo::from_name(neutral).unwrap();
        let variants =
            [GFX900, GFX1100].map(|it| pseudo.on(it).map(|found| found.info().name.as_str()));
        assert_eq!(variants, [gfx9, gfx11]);
    }
    for (neutral, processor, variant) in [
        (Pseudo::DS_READ_B32, GFX803, Pseudo::DS_READ_B32),
        (Pseudo::V_MAX_F64_e64, GFX1200, Pseudo::V_MAX_NUM_F64_e64),
        (Pseudo::BUFFER_LOAD_DWORD_OFFEN, GFX1200, Pseudo::BUFFER_LOAD_DWORD_VBUFFER_OFFEN),
    ] {
        assert_eq!(neutral.on(processor), Some(variant));
    }
    for (any_size, processor, (data, address), sized) in [
        (Pseudo::IMAGE_LOAD, GFX1030, (4, 2), Some("IMAGE_LOAD_V4_V2_nsa_gfx10")),
        (Pseudo::IMAGE_LOAD, GFX90A, (1, 1), Some("IMAGE_LOAD_V1_V2_gfx90a")),
        (Pseudo::IMAGE_GATHER4, GFX1200, (3, 2), Some("IMAGE_GATHER4_V4_V2_gfx12")),
        (Pseudo::IMAGE_ATOMIC_ADD_NORTN, GFX803, (2, 1), Some("IMAGE_ATOMIC_ADD_NORTN_V2_V1_vi")),
        (Pseudo::IMAGE_LOAD, GFX1100, (6, 1), None),
    ] {
        let found = any_size.sized(processor, data, address);
        assert_eq!(found.map(|it| it.info().name.as_str()), sized);
    }
    assert!(Pseudo::all().all(|pseudo| Pseudo::from_name(&pseudo.info().name) == Some(pseudo)));
}

#[test]
fn inline_constants_depend_on_the_type() {
    use ValueType::*;
    for (value, ty, inline) in [
        (64, I32, true),
        (65, I32, false),
        (-16, U64, true),
        (-17, U64, false),
        (0xffff_ffff, B32, true),
        (0xffff_ffff, B64, false),
        (0xfff0, I16, true),
        (0xfff0, V2I16, false),
        (0x3c00, F16, true),
        (0x3c00, I16, false),
        (0x3f80, Bf16, true),
        (0x3c00, V2F16, true),
        (0x3c00_3c00, V2F16, false),
        ((-4.0_f32).to_bits().into(), U32, true),
        ((-0.0_f32).to_bits().into(), F32, false),
        (0.5_f64.to_bits() as i64, F64, true),
        (0.5_f32.to_bits().into(), F64, false),
        (0x3e22_f983, F32, true),
    ] {
        assert_eq!(is_inline_constant(value, ty), inline, "{value:#x} as {ty:?}");
    }
}

#[test]
fn a_literal_widens_by_the_type() {
    let literal = Operand::Literal(0x8000_0000);
    assert_eq!(literal.constant_bits(ValueType::U64), Some(0x8000_0000));
    assert_eq!(literal.constant_bits(ValueType::I64), Some(0xffff_ffff_8000_0000));
    assert_eq!(literal.constant_bits(ValueType::F64), Some(0x8000_0000_0000_0000));
    assert_eq!(Operand::constant(0x8000_0000, ValueType::I64), None);
    assert_eq!(Operand::constant(0.1_f64.to_bits() as i64, ValueType::F64), None);
}

#[test]
fn wait_counts_saturate_and_span_split_fields() {
    let counts = WaitCounts { vm: 17, exp: 200, lgkm: 2 };
    assert_eq!(counts.encode(Generation::Gfx9), 0x4271);
    assert_eq!(counts.encode(Generation::Gfx11), 0x4427);
    assert_eq!(WaitCounts::decode(Generation::Gfx9, 0x4271), WaitCounts { exp: 7, ..counts });
}

/// What `Pseudo::start` and `Filler::set` take for granted.
#[test]
fn pseudos_agree_with_their_operations() {
    for info in Pseudo::all().map(Pseudo::info) {
        let Some(operation) = info.opcode.map(Opcode::info) else { continue };
        for slots in [operation.defs, operation.srcs] {
            assert!(
                slots.iter().filter(|it| it.ty == ValueType::Mask).count() < 2,
                "{}",
                info.name
            );
        }
        for operand in info.operands {
            if let Some(def) = operand.tied_to {
                assert_eq!(info.operands[usize::from(def)].place, Place::Def(def), "{}", info.name);
            }
        }
    }
}
