//! What only gfx6, gfx7 and gfx1010 to gfx1013 select, executed.

use crate::*;
use std::fmt::Write;

/// What a case file fills its output with.
const UNWRITTEN: u8 = 0xcd;

/// Our assembly, once its code has left `output` from `input`. That of gfx6 needs LLVM's assembler.
#[track_caller]
fn executed(processor: &str, text: &str, input: &[u32], output: &[u32]) -> String {
    let mut context = context(&Target::new(processor).unwrap());
    let assembly = context.compile_assembly(text).unwrap().text;
    let object = match processor.starts_with("gfx6") {
        true => Llvm::find().map(|llvm| llvm.assemble(&assembly, processor).unwrap()),
        false => Some(context.compile_object(text).unwrap().bytes),
    };
    object.iter().for_each(|object| run(object, &[], &one_case(input, output), processor));
    assembly
}

#[track_caller]
fn assert_line(assembly: &str, parts: &[&str]) {
    let has_all = |line: &str| parts.iter().all(|part| format!("{line};").contains(part));
    assert!(assembly.lines().any(has_all), "no line has {parts:?}:\n{assembly}");
}

fn bytes_of(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn words_of(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

/// Each type is copied through a descriptor and an index, through a whole address in VGPRs, and
/// through a descriptor alone, at the last offset that an instruction holds and at the next.
#[test]
fn global_memory_is_reached_through_descriptors() {
    const REGION: usize = 6144;
    let input = scrambled(REGION as u32 / 4);
    let types = [
        ("i8", 1, "ubyte", "byte"),
        ("i16", 2, "ushort", "short"),
        ("i32", 4, "dword", "dword"),
        ("i64", 8, "dwordx2", "dwordx2"),
        ("<3 x i32>", 12, "dwordx3", "dwordx3"),
        ("<4 x i32>", 16, "dwordx4", "dwordx4"),
    ];
    for (ty, size, load, store) in types {
        // The index is negative in half of the lanes.
        let mut body =
            "%centred = sub i32 %id, 32\n%small = mul i32 %centred, 16\n%index = sext i32 %small to i64\n"
                .to_owned();
        let (source, mut output) = (bytes_of(&input), vec![UNWRITTEN; 6 * REGION]);
        let last = 4096 - usize::next_power_of_two(size);
        let modes = [("inbounds", "%index"), ("", "%index"), ("inbounds", "0")];
        for (n, ((flag, index), offset)) in
            modes.into_iter().flat_map(|mode| [(mode, last), (mode, 4096)]).enumerate()
        {
            for (side, start) in [("in", 512), ("out", n * REGION + 512)] {
                let gep = format!("getelementptr {flag} i8, ptr addrspace(1)");
                writeln!(
                    body,
                    "%{side}.start{n} = {gep} %{side}, i64 {start}
                     %{side}.base{n} = call ptr addrspace(1) asm \"\", \"=s,0\"(ptr addrspace(1) %{side}.start{n})
                     %{side}.row{n} = {gep} %{side}.base{n}, i64 {index}
                     %{side}.at{n} = {gep} %{side}.row{n}, i64 {offset}"
                )
                .unwrap();
            }
            let align = usize::min(size, 4);
            writeln!(body, "%v{n} = load volatile {ty}, ptr addrspace(1) %in.at{n}, align {align}")
                .unwrap();
            writeln!(body, "store {ty} %v{n}, ptr addrspace(1) %out.at{n}, align {align}").unwrap();
            for lane in if index == "0" { 32..33 } else { 0..64 } {
                let at = 16 * lane + offset;
                output[n * REGION + at..][..size].copy_from_slice(&source[at..][..size]);
            }
        }
        for processor in ["gfx600", "gfx700"] {
            let assembly = executed(processor, &kernel(&body), &input, &words_of(&output));
            if (processor, size) == ("gfx600", 12) {
                continue;
            }
            for mnemonic in [format!("buffer_load_{load} "), format!("buffer_store_{store} ")] {
                let offset = format!("offset:{last}");
                assert_line(&assembly, &[&mnemonic, "addr64", &offset]);
                assert_line(&assembly, &[&mnemonic, " off,", &offset]);
            }
        }
    }
}

#[test]
fn signed_loads_and_atomics_are_reached_through_descriptors() {
    let relaxed = "syncscope(\"agent\") monotonic, !amdgpu.no.fine.grained.memory !{}";
    let body = format!(
        "%from = getelementptr inbounds i32, ptr addrspace(1) %in, i32 %id
         %byte = load volatile i8, ptr addrspace(1) %from
         %half = load volatile i16, ptr addrspace(1) %in
         %a = sext i8 %byte to i32
         %b = sext i16 %half to i32
         %sum = add i32 %a, %b
         store volatile i32 0, ptr addrspace(1) %mine
         %zero = atomicrmw add ptr addrspace(1) %mine, i32 %sum {relaxed}
         %pair = cmpxchg ptr addrspace(1) %mine, i32 %sum, i32 %id syncscope(\"agent\") monotonic monotonic
         %old = extractvalue {{ i32, i1 }} %pair, 0
         %same = add i32 %old, %zero
         %last = atomicrmw xor ptr addrspace(1) %mine, i32 %same {relaxed}
         %wide = zext i32 %id to i64
         %high = shl i64 %wide, 58
         %shared = getelementptr inbounds i8, ptr addrspace(1) %out, i64 256
         %most = atomicrmw umax ptr addrspace(1) %shared, i64 %high {relaxed}"
    );
    let input = scrambled(64);
    let sum = |word: u32| (i32::from(word as i8) + i32::from(input[0] as i16)) as u32;
    let own = input.iter().zip(0..).map(|(&word, id)| sum(word) ^ id);
    let output: Vec<u32> = own.chain([0, 63 << 26]).collect();
    for processor in ["gfx600", "gfx700"] {
        let assembly = executed(processor, &kernel(&body), &input, &output);
        assert_line(&assembly, &["buffer_load_sbyte", "addr64"]);
        assert_line(&assembly, &["buffer_load_sshort", " off,"]);
        assert_line(&assembly, &["buffer_atomic_cmpswap", "addr64", "glc"]);
        assert_line(&assembly, &["buffer_atomic_umax_x2", " off,", "offset:256"]);
    }
}

/// The field counts dwords up to 255. Past that, gfx7 has a literal, and gfx6 an SGPR that counts bytes.
#[test]
fn scalar_offsets_count_dwords() {
    let mut input = scrambled(3000);
    input[0] = 700;
    for (words, suffix) in [(1, " "), (2, "x2"), (4, "x4"), (8, "x8"), (16, "x16")] {
        let ty = if words == 1 { "i32".into() } else { format!("<{words} x i32>") };
        let mut body = "%table = addrspacecast ptr addrspace(1) %in to ptr addrspace(4)
            %first = load i32, ptr addrspace(4) %table
            %variable = shl i32 %first, 2
            %made = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %in, i16 0, i64 12000, i32 159744)
            %bits = ptrtoint ptr addrspace(8) %made to i128
            %buffer = bitcast i128 %bits to <4 x i32>
            %sum0 = add i32 0, 0\n"
            .to_owned();
        let offsets = [("1020", 255), ("1024", 256), ("10000", 2500), ("%variable", 700)];
        let (mut count, mut expected) = (0, 0_u32);
        for (n, (offset, first)) in offsets.into_iter().enumerate() {
            let overload = if words == 1 { "i32".into() } else { format!("v{words}i32") };
            writeln!(
                body,
                "%offset{n} = zext i32 {offset} to i64
                 %table{n} = call ptr addrspace(4) asm \"; {n}\", \"=s,0\"(ptr addrspace(4) %table)
                 %at{n} = getelementptr i8, ptr addrspace(4) %table{n}, i64 %offset{n}
                 %plain{n} = load {ty}, ptr addrspace(4) %at{n}, align 4
                 %checked{n} = call {ty} @llvm.amdgcn.s.buffer.load.{overload}(<4 x i32> %buffer, i32 {offset}, i32 0)"
            )
            .unwrap();
            for (name, word) in
                ["plain", "checked"].iter().flat_map(|it| (0..words).map(move |word| (it, word)))
            {
                let part = match words {
                    1 => format!("bitcast i32 %{name}{n} to i32"),
                    _ => format!("extractelement {ty} %{name}{n}, i32 {word}"),
                };
                let next = count + 1;
                writeln!(body, "%word{count} = {part}\n%scaled{count} = mul i32 %sum{count}, 33")
                    .unwrap();
                writeln!(body, "%sum{next} = xor i32 %scaled{count}, %word{count}").unwrap();
                (count, expected) = (next, expected.wrapping_mul(33) ^ input[first + word]);
            }
        }
        writeln!(body, "store i32 %sum{count}, ptr addrspace(1) %mine").unwrap();
        for processor in ["gfx600", "gfx700"] {
            let assembly = executed(processor, &kernel(&body), &input, &[expected; 64]);
            for load in ["s_load_dword", "s_buffer_load_dword"].map(|it| [it, suffix].concat()) {
                let offsets = assembly.lines().filter(|line| line.contains(&load));
                let offsets: Vec<_> = offsets.filter_map(|line| line.rsplit(' ').next()).collect();
                let has = |dwords: u32| {
                    offsets
                        .iter()
                        .any(|&it| it == dwords.to_string() || it == format!("{dwords:#x}"))
                };
                let has_literals = processor == "gfx700";
                assert_eq!(
                    [255, 256, 2500].map(has),
                    [true, has_literals, has_literals],
                    "{assembly}"
                );
                assert!(offsets.iter().any(|it| it.starts_with('s')), "{assembly}");
            }
        }
    }
}

#[test]
fn the_oldest_approximations_give_no_infinity() {
    let values = [0.0, -0.0, 4.0, 0.25, 1e-40, f32::INFINITY, 1.0, 16.0];
    let input: Vec<u32> = values.repeat(8).into_iter().map(f32::to_bits).collect();
    let [least, infinity] = [f32::MIN, f32::INFINITY];
    for (name, results) in [
        ("log.clamp.f32", [least, least, 2.0, -2.0, least, infinity, 0.0, 4.0]),
        ("rcp.legacy", [0.0, -0.0, 0.25, 4.0, 0.0, 0.0, 1.0, 0.0625]),
        ("rsq.legacy", [0.0, -0.0, 0.5, 2.0, 0.0, 0.0, 1.0, 0.25]),
    ] {
        let text = kernel(&format!(
            "%from = getelementptr float, ptr addrspace(1) %in, i32 %id
             %x = load float, ptr addrspace(1) %from
             %y = call float @llvm.amdgcn.{name}(float %x)
             store float %y, ptr addrspace(1) %mine"
        ));
        let output: Vec<u32> = results.repeat(8).into_iter().map(f32::to_bits).collect();
        agrees_with_llvm(&Target::new("gfx700").unwrap(), &text, &one_case(&input, &output));
        refuses("gfx803", &text, "gfx803 has no");
    }
}

#[test]
fn a_wave_knows_its_number_on_gfx1010() {
    let text = kernel(
        "%wave = call i32 @llvm.amdgcn.s.get.waveid.in.workgroup()
         store i32 %wave, ptr addrspace(1) %mine",
    );
    let cases = one_case(&[0], &(0..64).map(|id| id / 32).collect::<Vec<_>>());
    for processor in ["gfx1010", "gfx10-1-generic"] {
        agrees_with_llvm(&Target::new(processor).unwrap(), &text, &cases);
    }
    let target = Target::new("gfx1013").unwrap();
    let module = context(&target).compile(&text, Stage::Legalized).unwrap();
    let mut interpreter = gisel_amdgpu_run::Runner::interpret(module, &target).unwrap();
    let verdict = CaseFile::parse(&cases).unwrap().cases[0].run(&mut interpreter);
    assert!(verdict.passed(), "{verdict}");
}

#[test]
fn inline_assembly_gets_the_cures_of_each() {
    // The branch follows a scalar load, and `v_cmpx` a scalar read of EXEC.
    let statement = [
        "v_cmp_eq_u32 VCC, $2, $2",
        "s_load_dword $1, $3, 0",
        "s_cbranch_vccz 1f",
        "v_readfirstlane_b32 $1, $2",
        "s_mov_b32 exec_lo, exec_lo",
        "v_cmpx_eq_u32 MASK $2, $2",
        "v_xor_b32 $0, $1, $2",
        "1:",
    ];
    let input = scrambled(64);
    for (processor, vcc, mask, lanes) in [
        ("gfx600", "vcc", "vcc,", 64),
        ("gfx700", "vcc", "vcc,", 64),
        ("gfx1010", "vcc_lo", "", 32),
    ] {
        let statement = statement.join("\\0A").replace("VCC", vcc).replace("MASK", mask);
        let text = kernel(&format!(
            "%from = getelementptr i32, ptr addrspace(1) %in, i32 %id
             %x = load i32, ptr addrspace(1) %from
             %both = call {{ i32, i32 }} asm \"{statement}\", \"=&v,=&s,v,s,~{{vcc}}\"(i32 %x, ptr addrspace(1) %in)
             %y = extractvalue {{ i32, i32 }} %both, 0
             store i32 %y, ptr addrspace(1) %mine"
        ));
        let output: Vec<u32> = (0..64).map(|id| input[id] ^ input[id / lanes * lanes]).collect();
        executed(processor, &text, &input, &output);
    }
}

#[test]
fn a_kernel_cannot_name_the_sgprs_that_hold_vcc_on_gfx7() {
    let naming =
        |sgpr| kernel(&format!("call void asm sideeffect \"s_mov_b32 s{sgpr}, vcc_lo\", \"\"()"));
    let mut context = context(&Target::new("gfx700").unwrap());
    assert_eq!(context.compile_object(naming(101)).unwrap().kernels[0].sgprs, 104);
    let error = context.compile_object(naming(102)).unwrap_err();
    assert!(error.message().contains("no room for VCC"), "{error}");
}
