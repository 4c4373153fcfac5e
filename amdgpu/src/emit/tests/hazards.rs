//! Random code on a few physical registers gets its cures from us. LLVM 22's hazard recognizer must
//! then find nothing left to cure.

use super::{emit, module};
use crate::Target;
use fastrand::Rng;
use gisel_amdgpu_isa::{
    Features, Generation, OperandKind, Processor, Pseudo, PseudoOperand, WaitCounts,
};
use std::io::Write;
use std::process::{Command, Stdio};

const FUNCTIONS: u64 = 150;
const BLOCKS: usize = 4;
const SCALAR_FILLER: &str = "$sgpr_null = S_MOV_B32 0";
const STORE_WAIT: &str = "S_WAITCNT_VSCNT undef $sgpr_null, 0";

/// `{v}` and `{s}` are a VGPR and an SGPR, a digit makes a tuple, and `{m}` is a lane mask.
const ANYWHERE: &[&str] = &[
    "{v} = V_ADD_F32_e64 0, {v}, 0, {v}, 0, 0",
    "{v} = V_ADD_F32_e64 0, {s}, 0, {v}, 0, 0",
    "{v} = V_RCP_F32_e32 {v}",
    "{v} = V_DIV_FMAS_F32_e64 0, {v}, 0, {v}, 0, {v}, 0, 0",
    "{m} = V_CMP_LT_F32_e64 0, {v}, 0, {v}, 0",
    "{v} = V_CNDMASK_B32_e64 0, {v}, 0, {v}, {m}",
    "{v}, {m} = V_ADDC_U32_e64 {v}, {v}, {m}, 0",
    "{s} = V_READFIRSTLANE_B32 {v}",
    "{s} = V_READLANE_B32 {v}, {s}",
    "$vgpr1 = V_WRITELANE_B32 0, {s}, $vgpr1",
    "$vgpr2 = V_MOV_B32_dpp $vgpr2, {v}, 273, 15, 15, 0",
    "{s} = S_ADD_U32 {s}, {s}",
    "{m} = S_AND_B{w} {m}, {m}",
    "{exec} = S_MOV_B{w} {m}",
    "$m0 = S_MOV_B32 {s}",
    "S_SENDMSG 1",
    "S_SETREG_B32 {s}, 1",
    "{s} = S_GETREG_B32 1",
    "{s} = S_LOAD_DWORD_IMM {s2}, 0, 0",
    "{v} = FLAT_LOAD_DWORD {v2}, 0, 0",
    "FLAT_STORE_DWORDX4 {v2}, {v4}, 0, 0",
];
const GFX8: &[&str] = &[
    "{v} = BUFFER_LOAD_DWORD_OFFSET {s4}, {s}, 0, 0, 0",
    "{v} = DS_READ_B32 {v}, 0, 0",
    "{v} = DS_READ_B32 {v}, 0, 1",
];
const GFX6: &[&str] = &[
    "{s} = S_BUFFER_LOAD_DWORD_IMM {s4}, 0, 0",
    "{s} = S_LOAD_DWORD_SGPR {s2}, {s}, 0",
    "BUFFER_STORE_DWORDX4_ADDR64 {v4}, {v2}, {s4}, 0, 0, 0, 0",
    "{m} = V_CMPX_LT_F32_e64 0, {v}, 0, {v}, 0",
];
const RDNA1: &[&str] = &[
    "{v} = BUFFER_LOAD_DWORD_OFFSET {s4}, {s}, 0, 0, 0",
    "DS_WRITE_B32_gfx9 {v}, {v}, 0, 0",
    "{s} = S_BUFFER_LOAD_DWORD_IMM {s4}, 0, 0",
    "{m} = S_AND_SAVEEXEC_B{w} {m}",
    "{m} = S_MOV_B{w} {exec}",
];
const GFX9_ON: &[&str] = &[
    "{v} = GLOBAL_LOAD_DWORD_SADDR {s2}, {v}, 0, 0",
    "{v} = GLOBAL_LOAD_DWORD {v2}, 0, 0",
    "GLOBAL_STORE_DWORDX4 {v2}, {v4}, 0, 0",
    "{v} = DS_READ_B32_gfx9 {v}, 0, 0",
    "{v} = V_PK_ADD_F16 8, {v}, 8, {v}, 0, 0, 0, 0, 0",
];
const GCN: &[&str] =
    &["{m} = V_CMPX_LT_F32_e64 0, {v}, 0, {v}, 0", "{v} = V_MOV_B32_sdwa 0, {v}, 0, 5, 0, 4"];
const CDNA: &[&str] = &[
    "{v} = V_DOT4_U32_U8 8, {v}, 8, {v}, 8, {v}, 0, 0, 0",
    "{v} = V_DOT2_I32_I16 8, {v}, 8, {v}, 8, {v}, 0, 0, 0, 0, 0",
    "{v} = V_FMA_F16_gfx9_e64 8, {v}, 0, {v}, 0, {v}, 0, 0, 0",
    "{v2} = V_FMA_F64_e64 0, {v2}, 0, {v2}, 0, {v2}, 0, 0",
    "{v2} = V_PK_ADD_F32 8, {v2}, 8, {v2}, 0, 0, 0, 0, 0",
];
const GFX950: &[&str] = &[
    "$vgpr1, $vgpr2 = V_PERMLANE16_SWAP_B32_e32 $vgpr1, $vgpr2",
    "$vgpr3 = V_CVT_SCALEF32_PK_FP4_F32_e64 0, {v}, 0, {v}, 4, {v}, $vgpr3, 0",
    "$vgpr3 = V_CVT_SCALEF32_PK_FP8_F16_e64 8, {v}, 0, {v}, $vgpr3, 0",
    "$vgpr3 = V_CVT_SR_FP8_F32_e64 0, {v}, 0, {v}, 4, $vgpr3, 0",
    "{v} = V_CVT_SCALEF32_PK_F16_FP4_e64 4, {v}, 4, {v}, 0",
    "{v} = V_BITOP3_B32_e64 {v}, {v}, {v}, 150",
    "{v2} = DS_READ_B64_TR_B16 {v}, 0, 0",
    "GLOBAL_LOAD_LDS_DWORD_SADDR {s2}, {v}, 0, 0",
    "BUFFER_LOAD_DWORDX4_LDS_OFFSET {s4}, {s}, 0, 0, 0",
];
const SMFMAC: &[&str] = &[
    "$vgpr4_vgpr5_vgpr6_vgpr7 = V_SMFMAC_F32_16X16X32_F16_e64 {v2}, {v4}, {v}, 0, 0, $vgpr4_vgpr5_vgpr6_vgpr7",
];
const RDNA: &[&str] = &[
    "V_CMPX_LT_F32_nosdst_e64 0, {v}, 0, {v}, 0",
    "$vgpr3 = V_PERMLANE16_B32_e64 0, {v}, 0, {s}, 0, {s}, $vgpr3, 0",
];
const WMMA: &[&str] =
    &["early-clobber {v8} = V_WMMA_F32_16X16X16_F16_threeaddr_w32 8, {v8}, 8, {v8}, 8, {v8}, 0, 0"];
const GFX12: &[&str] = &[
    "early-clobber {v8} = V_WMMA_F32_16X16X16_F16_w32_threeaddr 8, {v4}, 8, {v4}, 8, {v8}, 0, 0",
    "{v} = BUFFER_LOAD_DWORD_VBUFFER_OFFSET {s4}, {s}, 0, 0, 0",
];

fn tuple(file: &str, width: u32, rng: &mut Rng) -> String {
    let first = rng.u32(0..(6 / width).max(2)) * width;
    let names: Vec<_> = (first..first + width).map(|number| format!("{file}gpr{number}")).collect();
    format!("${}", names.join("_"))
}

fn instruction(template: &str, lanes: u32, rng: &mut Rng) -> String {
    let low = if lanes == 32 { "_lo" } else { "" };
    let mut text = String::new();
    for (index, piece) in template.split(['{', '}']).enumerate() {
        text += &match piece {
            _ if index % 2 == 0 => piece.into(),
            "w" => lanes.to_string(),
            "exec" => format!("$exec{low}"),
            "m" if rng.bool() => format!("$vcc{low}"),
            "m" => tuple("s", lanes / 32, rng),
            _ => tuple(&piece[..1], piece[1..].parse().unwrap_or(1), rng),
        };
    }
    let info = text.split(' ').find_map(Pseudo::from_name).expect(template).info();
    let defs = info.implicit_defs.iter().map(|it| format!(", implicit-def ${}", it.name()));
    let uses = info.implicit_uses.iter().map(|it| format!(", implicit ${}", it.name()));
    text + &defs.chain(uses).collect::<String>()
}

/// The lines of a body. Only a branch to the next block gives no machine instruction.
fn body(templates: &[&str], lanes: u32, rng: &mut Rng) -> Vec<String> {
    // A few kinds at a time meet each other more often.
    let kinds: Vec<_> = (0..rng.usize(2..8)).map(|_| *rng.choice(templates).unwrap()).collect();
    // Where paths meet, LLVM takes the distance on one and the passes of an MFMA on another.
    let may_branch = kinds.iter().filter(|kind| kind.contains("MFMA")).count() < 2;
    let mut lines = Vec::new();
    for block in 0..BLOCKS {
        lines.push(format!("bb.{block}:"));
        for _ in 0..rng.u32(1..10) {
            lines.push(instruction(rng.choice(&kinds).unwrap(), lanes, rng));
        }
        if rng.bool() && may_branch {
            lines.push(format!("S_CBRANCH_EXECZ %bb.{}, implicit $exec", rng.usize(1..=BLOCKS)));
        }
        lines.push(format!("S_BRANCH %bb.{}", block + 1));
    }
    lines.extend([format!("bb.{BLOCKS}:"), "S_ENDPGM 0".into()]);
    lines
}

/// `lines` with the waits and cures of their `assembly`. The counts of waits are kept if `is_exact`.
fn with_cures(lines: &[String], assembly: &[String], is_exact: bool) -> Vec<String> {
    let mut machine = assembly.iter();
    let mut cured = Vec::new();
    for line in lines.iter().filter(|line| !line.starts_with("S_BRANCH")) {
        while !line.starts_with("bb.") {
            let next = machine.next().unwrap();
            let number = |text: &str| match text.strip_prefix("0x") {
                Some(digits) => u16::from_str_radix(digits, 16).unwrap(),
                None => text.parse().unwrap(),
            };
            cured.push(match next.split_once(' ').unwrap_or((next, "")) {
                ("s_clause" | "s_delay_alu", _) => continue,
                ("v_mov_b32_e32", operands) => {
                    let register = operands.split(',').next().unwrap().replace('v', "$vgpr");
                    format!("{register} = V_MOV_B32_e32 {register}, implicit $exec")
                }
                ("s_mov_b32", "null, 0") => SCALAR_FILLER.into(),
                ("s_waitcnt_vscnt", _) => STORE_WAIT.into(),
                ("s_nop", count) => format!("S_NOP {count}"),
                ("s_waitcnt_depctr" | "s_wait_alu", fields) => {
                    format!("S_WAITCNT_DEPCTR {}", number(fields))
                }
                ("v_nop" | "v_nop_e32", _) => "V_NOP_e32 implicit $exec".into(),
                ("s_waitcnt", counts) if is_exact => {
                    let count = |name: &str| {
                        let rest = counts.split_once(name).and_then(|it| it.1.split_once(')'));
                        rest.map_or(u8::MAX, |it| it.0.parse().unwrap())
                    };
                    let [vm, exp, lgkm] = ["vmcnt(", "expcnt(", "lgkmcnt("].map(count);
                    format!("S_WAITCNT {}", WaitCounts { vm, exp, lgkm }.encode(Generation::Gfx10))
                }
                (wait, _) if wait.starts_with("s_wait") => "S_WAITCNT 0".into(),
                _ => break,
            });
        }
        cured.push(line.clone());
    }
    cured
}

/// What stands between two instructions.
#[derive(Clone, Copy, Default)]
struct Gap {
    nops: u32,
    /// The bits of `s_waitcnt_depctr` that are waited for.
    counters: u16,
}

impl Gap {
    /// LLVM gathers earlier waits for SGPRs into later ones, so one of those fields is enough.
    fn covers(self, other: Gap) -> bool {
        const VA_VDST: u16 = 0xf000;
        self.nops >= other.nops
            && other.counters & VA_VDST & !self.counters == 0
            && (other.counters == 0 || other.counters & self.counters != 0)
    }
}

/// Whether LLVM 22 is installed. With `GISEL_REQUIRE_ORACLES` set, it must be.
fn has_llc() -> bool {
    let is_found = Command::new("llc-22").arg("--version").output().is_ok();
    assert!(is_found || std::env::var_os("GISEL_REQUIRE_ORACLES").is_none(), "llc-22 is missing");
    is_found
}

fn llc(flags: &[&str], mir: &str) -> String {
    let mut llc = Command::new("llc-22");
    llc.args(["-x=mir", "-o=-"]).args(flags).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut llc = llc.spawn().unwrap();
    // It reads all its input before it writes.
    llc.stdin.take().unwrap().write_all(mir.as_bytes()).unwrap();
    let output = llc.wait_with_output().unwrap();
    assert!(output.status.success());
    String::from_utf8(output.stdout).unwrap()
}

/// Each function's gaps and text after one of LLVM's passes.
fn gaps(processor: &str, mir: &str, pass: &str) -> Vec<(Vec<Gap>, String)> {
    let mir = mir.replace("tracksRegLiveness: true", "tracksRegLiveness: false");
    let flags = ["-mtriple=amdgcn-amd-amdhsa", &format!("-mcpu={processor}"), pass];
    let text = llc(&flags, &mir);
    let gaps_of = |body: &str| {
        let (mut gaps, mut gap) = (Vec::new(), Gap::default());
        for line in body.lines().filter(|line| !line.contains(':')) {
            match line.split_whitespace().collect::<Vec<_>>()[..] {
                ["S_NOP", count] => gap.nops += count.parse::<u32>().unwrap() + 1,
                ["V_NOP_e32" | "S_WAITCNT_VSCNT", ..]
                | [_, _, "V_MOV_B32_e32", ..]
                | ["$sgpr_null", ..] => gap.nops += 1,
                ["S_WAITCNT_DEPCTR", bits] => {
                    gap.counters |= 0xff9f & !bits.parse::<u16>().unwrap()
                }
                [] | ["S_WAITCNT", _] => {}
                _ => gaps.push(std::mem::take(&mut gap)),
            }
        }
        gaps
    };
    let bodies = text.split("\nbody:").skip(1).map(|it| it.split("\n...").next().unwrap());
    bodies.map(|body| (gaps_of(body), body.into())).collect()
}

/// Gives how many cures we add, and how many LLVM adds to the same code.
fn check(processor: &str, features: &str, more: &[&[&str]]) -> [u32; 2] {
    const RECOGNIZER: &str = "-run-pass=post-RA-hazard-rec,amdgpu-wait-sgpr-hazards";
    let target = Target::new(processor).unwrap().with_features(features).unwrap();
    let mut templates = [ANYWHERE, &more.concat()].concat();
    let is_here = |word| Pseudo::from_name(word).is_none_or(|it| it.on(target.processor).is_some());
    templates.retain(|template| template.split(' ').all(is_here));
    // On these a wait for some counters is a cure.
    let is_exact = target.processor.has(Features::WAR_HAZARDS);
    let generate = |seed| body(&templates, target.wave_size(), &mut Rng::with_seed(seed));
    let bodies: Vec<_> = (0..FUNCTIONS).map(generate).collect();

    let emitted = emit(&target, &module(&target, &bodies).replace("early-clobber ", "")).unwrap();
    let functions = bodies.iter().zip(&emitted);
    let cured: Vec<_> =
        functions.map(|(lines, assembly)| with_cures(lines, assembly, is_exact)).collect();
    let ours = gaps(processor, &module(&target, &cured), "-run-pass=none");
    let checked = gaps(processor, &module(&target, &cured), RECOGNIZER);
    assert_eq!(ours.len(), FUNCTIONS as usize);
    let missed = ours.iter().zip(&checked).filter(|(ours, checked)| {
        ours.0.len() != checked.0.len() || !ours.0.iter().zip(&checked.0).all(|(a, &b)| a.covers(b))
    });
    if let Some((ours, checked)) = missed.clone().min_by_key(|(ours, _)| ours.1.len()) {
        let count = missed.count();
        panic!("{processor} {features}: LLVM adds to {count}, such as{}\nin{}", checked.1, ours.1);
    }

    let is_cure = |line: &String| {
        let cures =
            ["S_NOP", "S_WAITCNT_DEPCTR", "V_NOP", "V_MOV_B32_e32", SCALAR_FILLER, STORE_WAIT];
        cures.iter().any(|it| line.contains(it))
    };
    let mut bare = cured;
    bare.iter_mut().for_each(|lines| lines.retain(|line| !is_cure(line)));
    let theirs = gaps(processor, &module(&target, &bare), RECOGNIZER);
    [ours, theirs].map(|functions| {
        functions
            .iter()
            .flat_map(|it| &it.0)
            .map(|gap| gap.nops + u32::from(gap.counters != 0))
            .sum()
    })
}

/// Also asks that we add at most `percent` of what LLVM does.
fn assert_cured(processor: &str, features: &str, more: &[&[&str]], percent: u32) {
    if !has_llc() {
        return;
    }
    let [ours, theirs] = check(processor, features, more);
    println!("{processor} {features}: {ours} cures beside {theirs}");
    assert!(theirs > 20 && 100 * ours <= percent * theirs, "{ours} cures, and LLVM has {theirs}");
}

/// LLVM cures fewer hazards here than the manuals list.
#[test]
fn gfx6_and_gfx7() {
    assert_cured("gfx600", "", &[GFX6, GFX8], 250);
    assert_cured("gfx700", "", &[GFX6, GFX8], 500);
}

#[test]
fn gfx8() {
    assert_cured("gfx803", "", &[GFX8, GCN], 110);
}

#[test]
fn gfx9() {
    assert_cured("gfx900", "", &[GFX9_ON, GCN], 110);
    assert_cured("gfx906", "-xnack", &[GFX9_ON, GCN], 110);
}

#[test]
fn cdna() {
    assert_cured("gfx90a", "", &[GFX9_ON, GCN, CDNA], 110);
    assert_cured("gfx942", "", &[GFX9_ON, GCN, CDNA], 110);
}

#[test]
fn gfx950() {
    assert_cured("gfx950", "", &[GFX9_ON, GCN, GFX950, GFX950], 115);
}

#[test]
fn gfx1010() {
    assert_cured("gfx1010", "-xnack", &[GFX9_ON, RDNA, RDNA1], 160);
    assert_cured("gfx1010", "+wavefrontsize64,-xnack", &[GFX9_ON, RDNA, RDNA, RDNA1], 160);
}

/// LLVM has none of the manual's hazards here.
#[test]
fn gfx10() {
    if !has_llc() {
        return;
    }
    let [ours, theirs] = check("gfx1030", "", &[GFX9_ON, RDNA]);
    assert!(ours > 0 && theirs == 0, "{ours} cures, and LLVM has {theirs}");
}

#[test]
fn gfx11() {
    assert_cured("gfx1100", "", &[GFX9_ON, RDNA, WMMA], 120);
    assert_cured("gfx1150", "", &[RDNA, RDNA, WMMA, WMMA], 120);
}

#[test]
fn gfx11_in_wave64() {
    assert_cured("gfx1100", "+wavefrontsize64", &[GFX9_ON, RDNA], 200);
}

#[test]
fn gfx12() {
    assert_cured("gfx1200", "", &[GFX9_ON, RDNA, GFX12], 120);
    assert_cured("gfx1200", "+wavefrontsize64", &[GFX9_ON, RDNA], 120);
}

/// The MFMA instructions with `shape` in their names, among what else can touch its registers.
fn assert_matrices_cured(name: &str, shape: &str, more: &[&str]) {
    let processor = Processor::from_name(name).unwrap();
    let has_all_files = processor.has(Features::UNIFIED_VGPRS);
    let mut templates = Vec::new();
    for info in Pseudo::all().filter(|it| it.is_on(processor)).map(Pseudo::info) {
        if info.name.starts_with("V_MFMA")
            && info.name.contains(shape)
            && !info.name.contains("_mac")
            && (!info.name.contains("F8F6F4")
                || info.name.contains("_f8_f4")
                || info.name.contains("_f4_f6"))
        {
            let [sum, a, b] = [0, 1, 2].map(|at| info.operands[at].ty.bits() / 32);
            let files = if info.name.contains("vgprcd") { ["v", "v"] } else { ["a", "a"] };
            let [sum, a, b] = [(files[0], sum), ("v", a), (files[1], b)]
                .map(|(file, words)| format!("{{{file}{words}}}"));
            let field = |operand: &PseudoOperand| match operand.kind {
                OperandKind::Field { default } => format!(", {default}"),
                _ => ", {v}".into(),
            };
            let fields: String = info.operands[4..].iter().map(field).collect();
            templates.push(format!("{sum} = {} {a}, {b}, {sum}{fields}", info.name));
        }
    }
    let moves = ["{v} = V_ACCVGPR_READ_B32_e64 {a}", "{a} = V_ACCVGPR_WRITE_B32_e64 {v}"];
    let matrices: Vec<_> = templates.iter().map(String::as_str).collect();
    let others = [&moves.repeat(if has_all_files { 4 } else { 6 }), GFX9_ON, GCN, more].concat();
    assert_cured(name, "", &[&matrices, &others], 125);
}

#[test]
fn mfma_on_gfx908() {
    // Here LLVM gives each MFMA the passes of the longest that is near.
    for shape in ["_4X4X", "_16X16X", "_32X32X"] {
        assert_matrices_cured("gfx908", shape, &[]);
    }
}

#[test]
fn mfma_on_gfx90a() {
    assert_matrices_cured("gfx90a", "", CDNA);
}

#[test]
fn mfma_on_gfx942() {
    assert_matrices_cured("gfx942", "", &[CDNA, SMFMAC, SMFMAC].concat());
}

#[test]
fn mfma_on_gfx950() {
    assert_matrices_cured("gfx950", "", &[CDNA, SMFMAC, SMFMAC].concat());
}
