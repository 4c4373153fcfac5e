//! The table of processors, against what `llvm-mc` accepts and what `llc` makes.

use std::io::Write;

use gisel_amdgpu_isa::{Features, PROCESSORS, Processor};
use gisel_tests::llvm_tool;

use crate::assemble;

/// An instruction that only processors with the feature have.
const INSTRUCTIONS: &[(Features, &str)] = &[
    (Features::APERTURE_REGISTERS, "s_mov_b64 s[0:1], src_shared_base"),
    (Features::AGPRS, "v_accvgpr_read_b32 v0, a0"),
    (Features::UNIFIED_VGPRS, "ds_read_b32 a0, v0"),
    (Features::INSTS_16BIT, "v_add_f16 v0, v1, v2"),
    (Features::PACKED_16BIT, "v_pk_add_f16 v0, v1, v2"),
    (Features::PACKED_F32, "v_pk_add_f32 v[0:1], v[2:3], v[4:5]"),
    (Features::INT_CLAMP, "v_mad_u32_u24 v0, v1, v2, v3 clamp"),
    (Features::VOP3_LITERAL, "v_fma_f32 v0, s1, v2, 0x1234"),
    (Features::SDWA, "v_mov_b32_sdwa v0, v1"),
    (Features::SDWA_SCALAR, "v_mov_b32_sdwa v0, s1"),
    (Features::DPP, "v_mov_b32 v0, v1 row_shl:1"),
    (Features::DPP8, "v_mov_b32 v0, v1 dpp8:[0,0,0,0,0,0,0,0]"),
    (Features::VOPD, "v_dual_mov_b32 v0, v2 :: v_dual_mov_b32 v1, v3"),
    (Features::MAD_F32, "v_mad_f32 v0, v1, v2, v3"),
    (Features::FMAC_F32, "v_fmac_f32 v0, v1, v2"),
    (Features::MAD_MIX, "v_mad_mix_f32 v0, v1, v2, v3"),
    (Features::FMA_MIX, "v_fma_mix_f32 v0, v1, v2, v3"),
    (Features::DOT4, "v_dot4_u32_u8 v0, v1, v2, v3"),
    (Features::DOT_ACCUMULATE, "v_dot2c_f32_f16 v0, v1, v2"),
    (Features::SCALAR_FLOAT, "s_add_f32 s0, s1, s2"),
    (Features::MOVREL, "v_movrels_b32 v0, v1"),
    (Features::FLAT, "flat_load_dword v0, v[2:3]"),
    (Features::FLAT_SEGMENTS, "global_load_dword v0, v[2:3], off"),
    (Features::SCRATCH_ST, "scratch_load_dword v0, off, off"),
    (Features::SCRATCH_SVS_AND_ST, "scratch_load_dword v0, v1, s2"),
    (Features::ADDR64, "buffer_load_dword v0, v[2:3], s[4:7], s0 addr64"),
    (Features::GDS, "ds_add_u32 v0, v1 gds"),
    (Features::ATOMIC_FADD, "global_atomic_add_f32 v[2:3], v0, off"),
    (Features::RDNA1_INSTS, "s_get_waveid_in_workgroup s0"),
    (Features::SPLIT_WAITS, "s_wait_loadcnt 0"),
];

/// An instruction that only processors without the feature have.
const LOST_INSTRUCTIONS: &[(Features, &str)] = &[
    (Features::ALIGNED_VGPRS, "v_rcp_f64 v[1:2], v[3:4]"),
    (Features::RESTRICTED_SOFFSET, "buffer_load_dword v0, off, s[4:7], 0"),
];

/// The parameters and body of a function, and what its code has only with the feature.
const FUNCTIONS: &[(Features, &str, &str, &str)] = &[
    (Features::INV_TWO_PI, "float %x", "%r = fmul float %x, 0x3FC45F3060000000", "0.15915494"),
    (Features::TRIG_REDUCED_RANGE, "float %x", "%r = call float @llvm.sin(float %x)", "v_fract"),
    (
        Features::ARCHITECTED_FLAT_SCRATCH,
        "ptr addrspace(5) %p",
        "%r = load float, ptr addrspace(5) %p",
        "scratch_load",
    ),
    (Features::LDS_NEEDS_M0, "ptr addrspace(3) %p", "%r = load float, ptr addrspace(3) %p", "m0"),
    (
        Features::UNALIGNED_LDS,
        "ptr addrspace(3) %p",
        "%r = load float, ptr addrspace(3) %p, align 1",
        "_b32 v0, v0\n",
    ),
    (
        Features::ARCHITECTED_SGPRS,
        "",
        "%x = call i32 @llvm.amdgcn.workgroup.id.x()\n%r = bitcast i32 %x to float",
        "ttmp9",
    ),
];

/// The VGPRs that some kernels use.
const VGPR_COUNTS: [u32; 6] = [1, 25, 65, 97, 130, 256];

#[test]
fn names_give_the_elf_flags_that_llvm_writes() {
    for &processor in PROCESSORS {
        for name in [processor.name].iter().chain(processor.aliases) {
            let Some(mut assembler) = llvm_tool("llvm-mc") else { return };
            assembler.args(["-triple=amdgcn-amd-amdhsa", "-filetype=obj", "-mcpu", name]);
            let object = assembler.output().unwrap().stdout;
            let (mach, modes) = (object[48], object[49]);
            assert_eq!(Processor::from_elf_mach(mach), Some(processor), "{name}");
            assert_eq!(Processor::from_name(name), Some(processor));
            let ours = [Features::XNACK, Features::SRAMECC].map(|it| processor.has(it));
            assert_eq!([modes & 0b11 != 0, modes & 0b1100 != 0], ours, "{name}");
        }
    }
}

#[test]
fn features_agree_with_the_assembler() {
    for &processor in PROCESSORS {
        let Some(assembler) = llvm_tool("llvm-mc") else { return };
        let probes = [(INSTRUCTIONS, true), (LOST_INSTRUCTIONS, false)];
        let lines = probes.iter().flat_map(|it| it.0).map(|(_, line)| format!("{line}\n"));
        let (_, errors) = assemble(assembler, processor, "", &lines.collect::<String>());
        for (list, is_gained) in probes {
            for &(feature, line) in list {
                let accepted = !errors.contains(&format!("\n{line}\n"));
                assert_eq!(
                    accepted == is_gained,
                    processor.has(feature),
                    "{}: {line}",
                    processor.name
                );
            }
        }
    }
}

#[test]
fn features_and_occupancy_agree_with_the_compiler() {
    let mut source = tempfile::NamedTempFile::new().unwrap();
    for (index, (_, parameters, body, _)) in FUNCTIONS.iter().enumerate() {
        writeln!(source, "define float @f{index}({parameters}) {{\n{body}\nret float %r }}")
            .unwrap();
    }
    for count in VGPR_COUNTS {
        let body = format!("call void asm sideeffect \"\", \"~{{v{}}}\"()", count - 1);
        let attribute = "\"amdgpu-flat-work-group-size\"=\"1,256\" \"amdgpu-agpr-alloc\"=\"0\"";
        writeln!(
            source,
            "define amdgpu_kernel void @k{count}() {attribute} {{\n{body}\nret void }}"
        )
        .unwrap();
    }
    for &processor in PROCESSORS {
        let Some(mut llc) = llvm_tool("llc") else { return };
        llc.args(["-mtriple=amdgcn", "-mattr=+unaligned-access-mode", "-mcpu", processor.name]);
        let output = llc.args(["-o", "-"]).arg(source.path()).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let listing = String::from_utf8(output.stdout).unwrap();

        let functions = listing.split("Begin function").skip(1);
        for (&(feature, .., mark), code) in FUNCTIONS.iter().zip(functions) {
            assert_eq!(code.contains(mark), processor.has(feature), "{}: {code}", processor.name);
        }
        let theirs: Vec<u32> = listing
            .lines()
            .filter_map(|it| it.strip_prefix("; Occupancy: ")?.parse().ok())
            .collect();
        let ours =
            VGPR_COUNTS.map(|count| processor.waves_with_vgprs(processor.default_wave, count));
        // Its 96 SGPRs leave room for only eight waves.
        let most = if processor.has(Features::SGPR_INIT_BUG) { 8 } else { u32::MAX };
        assert_eq!(theirs, ours.map(|waves| waves.min(most)), "{}", processor.name);
    }
}
