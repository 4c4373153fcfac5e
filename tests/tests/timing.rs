//! The timing model beside hardware traces and `llvm-mca`, and what it makes of whole launches.

use gisel_amdgpu::{Context, Target};
use gisel_amdgpu_isa::{Features, GFX1100, Processor};
use gisel_amdgpu_sim::bench::{Bench, issue_cycles};
use gisel_amdgpu_sim::{Arg, Buffer, Cycles, Error, Launch, Limit, Simulator};
use gisel_tests::llvm::Llvm;
use gisel_tests::quality::geometric_mean;
use gisel_tests::workloads::{Client, PROCESSORS, workloads};
use gisel_tests::{is_full_run, llvm_tool};
use object::{Object, ObjectSection};

/// The cycle in which a lone wave issues each line.
fn issued(llvm: &Llvm, cpu: &str, lines: &[&str]) -> Vec<u64> {
    issued_apart(llvm, cpu, &[lines.to_vec()]).remove(0)
}

/// Likewise for several pieces of code.
fn issued_apart(llvm: &Llvm, cpu: &str, pieces: &[Vec<&str>]) -> Vec<Vec<u64>> {
    let processor = Processor::from_name(cpu).unwrap();
    let time = |code: &Vec<u8>| issue_cycles(processor, processor.default_wave, code).unwrap();
    assembled(llvm, cpu, pieces).iter().map(time).collect()
}

fn assembled(llvm: &Llvm, cpu: &str, pieces: &[Vec<&str>]) -> Vec<Vec<u8>> {
    let section = |(index, lines): (usize, &Vec<&str>)| {
        format!(".section .text.{index}\n{}\n", lines.join("\n"))
    };
    let text: String = pieces.iter().enumerate().map(section).collect();
    let flags = ["-triple=amdgcn-amd-amdhsa", &format!("-mcpu={cpu}"), "-filetype=obj"];
    let object = llvm.run("llvm-mc", &flags, text.as_bytes(), "s").unwrap();
    let file = object::File::parse(&object[..]).unwrap();
    let sections = (0..pieces.len()).map(|index| file.section_by_name(&format!(".text.{index}")));
    sections.map(|section| section.unwrap().data().unwrap().to_vec()).collect()
}

/// Processors, code, and the least and most cycles before its last instruction, as thread traces
/// of those processors show them for such pairs.
#[rustfmt::skip]
const TRACED: &[(&[&str], &[&str], [u64; 2])] = {
    const RDNA: &[&str] = &["gfx1100", "gfx1200"];
    const ADD: &str = "v_add_f32 v0, v1, v2";
    const OTHER: &str = "v_mov_b32 v30, 0";
    const WMMA: &str = "v_wmma_f32_16x16x16_f16 v[0:7], v[8:11], v[12:15], v[0:7]";
    &[
        (RDNA, &[ADD, OTHER], [1, 1]),
        (RDNA, &[ADD, "s_delay_alu instid0(VALU_DEP_1)", "v_add_f32 v0, v0, v3"], [5, 5]),
        (RDNA, &["v_lshlrev_b64 v[0:1], 2, v[0:1]", OTHER], [2, 2]),
        (RDNA, &["s_mov_b32 s0, 1", "s_delay_alu instid0(SALU_CYCLE_1)", "s_lshl_b32 s0, s0, 2"], [2, 2]),
        (RDNA, &[ADD, "ds_store_b32 v3, v0"], [17, 18]),
        (RDNA, &[ADD, "ds_load_b32 v4, v3"], [17, 19]),
        (RDNA, &[ADD, "global_store_b32 v3, v0, s[0:1]"], [17, 20]),
        (RDNA, &["s_lshl_b32 s2, s3, 5", "s_load_b64 s[4:5], s[0:1], 0"], [9, 9]),
        (RDNA, &["v_cmpx_eq_u32 0, v0", "s_cbranch_execz 1"], [16, 17]),
        (RDNA, &["s_cbranch_execz 1", OTHER], [3, 3]),
        (&["gfx1100"], &["ds_load_b32 v0, v1", "s_waitcnt lgkmcnt(0)"], [32, 33]),
        (&["gfx1100"], &["global_store_b32 v3, v0, s[0:1]", "s_waitcnt_vscnt null, 0"], [320, 327]),
        (&["gfx1200"], &["ds_load_b32 v0, v1", "s_wait_dscnt 0"], [32, 33]),
        (&["gfx1200"], &["v_mad_co_u64_u32 v[0:1], null, v2, v3, v[4:5]", OTHER], [4, 4]),
        (&["gfx1200"], &["v_rcp_f32 v0, v1", "v_s_exp_f32 s0, s1"], [4, 4]),
        (&["gfx1200"], &["v_s_rcp_f32 s0, s1", "v_rcp_f32 v0, v1"], [1, 1]),
        (&["gfx1200"], &[WMMA, OTHER], [16, 16]),
        (&["gfx1200"], &["v_wmma_i32_16x16x16_iu8 v[0:7], v[8:9], v[10:11], v[0:7]", OTHER], [8, 8]),
        (&["gfx1200"], &["s_mov_b32 s0, 1", "s_wait_alu 0xfffe", "s_lshl_b32 s1, s0, 2"], [9, 9]),
        (&["gfx1200"], &["v_add_co_u32 v0, vcc_lo, v1, v2", "s_wait_alu 0xfffd", OTHER], [17, 17]),
        (&["gfx950"], &[ADD, "v_add_f32 v0, v0, v3"], [4, 4]),
        (&["gfx950"], &["v_lshl_add_u64 v[0:1], v[2:3], 2, v[4:5]", OTHER], [4, 4]),
        (&["gfx950"], &["v_pk_mul_f32 v[0:1], v[2:3], v[4:5]", "s_nop 0"], [4, 4]),
        (&["gfx950"], &["ds_write_b32 v0, v1", "s_waitcnt lgkmcnt(0)"], [36, 48]),
    ]
};

#[test]
fn gaps_between_instructions_are_as_hardware_traces_show_them() {
    let Some(llvm) = Llvm::find() else { return };
    for &(processors, lines, [least, most]) in TRACED {
        for cpu in processors {
            let gap = *issued(&llvm, cpu, lines).last().unwrap();
            assert!((least..=most).contains(&gap), "{cpu} {lines:?}: {gap}");
        }
    }
}

/// AMD's matrix instruction calculator gives the cycles, and whether the vector ALU goes on meanwhile.
#[test]
fn matrix_instructions_take_their_documented_cycles() {
    let Some(llvm) = Llvm::find() else { return };
    for (cpu, product, cycles, until_vector) in [
        ("gfx908", "v_mfma_f32_32x32x8f16 a[0:15], v[0:1], v[2:3], a[0:15]", 64, 8),
        ("gfx90a", "v_mfma_f32_16x16x4f32 a[0:3], v0, v1, 0", 32, 4),
        ("gfx90a", "v_mfma_f64_4x4x4f64 a[0:1], v[0:1], v[2:3], 0", 16, 16),
        ("gfx942", "v_mfma_f32_32x32x8_f16 a[0:15], v[0:1], v[2:3], a[0:15]", 32, 4),
        ("gfx942", "v_mfma_i32_16x16x32_i8 a[0:3], v[0:1], v[2:3], a[0:3]", 16, 4),
        ("gfx942", "v_mfma_f32_32x32x2_f32 a[0:15], v0, v1, 0", 64, 64),
        ("gfx1100", "v_wmma_i32_16x16x16_iu8 v[0:7], v[8:11], v[12:15], v[16:23]", 32, 32),
        ("gfx1100", "v_wmma_i32_16x16x16_iu4 v[0:7], v[8:9], v[12:13], v[16:23]", 16, 16),
    ] {
        assert_eq!(issued(&llvm, cpu, &[product, product])[1], cycles, "{cpu} {product}");
        let beside = issued(&llvm, cpu, &[product, "v_mov_b32 v30, 0"]);
        assert_eq!(beside[1], until_vector, "{cpu} {product}");
    }
}

/// The runs of at least 30 instructions between labels, branches and barriers.
fn blocks(assembly: &str, takes: fn(&str) -> bool) -> Vec<Vec<&str>> {
    const ENDS: [&str; 5] = ["s_cbranch", "s_branch", "s_barrier", "s_endpgm", "s_setpc"];
    let lines = assembly.lines().map(|line| line.split(';').next().unwrap_or_default().trim());
    let lines: Vec<&str> = lines.filter(|line| !line.is_empty()).collect();
    let is_end = |line: &&str| {
        !line.starts_with(char::is_lowercase)
            || line.contains('@')
            || line.split(' ').next().is_some_and(|word| word.ends_with(':'))
            || ENDS.iter().any(|end| line.starts_with(end))
    };
    let blocks = lines.split(is_end).map(|it| it.iter().copied().filter(|it| takes(it)).collect());
    blocks.filter(|block: &Vec<_>| block.len() >= 30).collect()
}

/// Our cycles over `llvm-mca`'s, for each block of LLVM's code for tinygrad's kernels.
fn beside_mca(cpu: &str, takes: fn(&str) -> bool) -> Option<Vec<f64>> {
    let (llvm, _) = (Llvm::find()?, llvm_tool("llvm-mca")?);
    let mut all = workloads(&[cpu])?;
    all.retain(|it| it.client == Client::Tinygrad && (is_full_run() || it.ir().len() < 20_000));
    let assembly: String =
        all.iter().map(|it| llvm.compile_to_assembly(&it.ir(), cpu).unwrap()).collect();
    let mut blocks = blocks(&assembly, takes);
    // `llvm-mca` counts until every access has ended.
    let processor = Processor::from_name(cpu).unwrap();
    let stores = processor.has(Features::STORE_COUNTER).then_some("s_waitcnt_vscnt null, 0");
    let end = stores.into_iter().chain(["s_waitcnt 0", "s_nop 0"]);
    blocks.iter_mut().for_each(|block| block.extend(end.clone()));

    let region = |it: &Vec<&str>| format!("# LLVM-MCA-BEGIN\n{}\n# LLVM-MCA-END\n", it.join("\n"));
    let text: String = blocks.iter().map(region).collect();
    let cpu_flag = format!("-mcpu={cpu}");
    let flags = ["-mtriple=amdgcn", &cpu_flag, "-iterations=1", "-all-views=0", "-summary-view"];
    let report = String::from_utf8(llvm.run("llvm-mca", &flags, text.as_bytes(), "s").unwrap());
    let totals = report.as_ref().unwrap().lines().filter_map(|it| it.strip_prefix("Total Cycles:"));
    // Its cycle is the time between two instructions of a wave.
    let cycle = f64::from(processor.timing().issue);
    let theirs: Vec<f64> = totals.map(|it| cycle * it.trim().parse::<f64>().unwrap()).collect();
    assert!(theirs.len() == blocks.len() && blocks.len() >= 5, "{cpu}: {} blocks", blocks.len());
    let ours = issued_apart(&llvm, cpu, &blocks);
    Some(
        ours.iter()
            .zip(theirs)
            .map(|(ours, theirs)| ours[ours.len() - 1] as f64 / theirs)
            .collect(),
    )
}

/// Whether it is for an ALU, and runs at the full rate, which `llvm-mca` takes all to do.
fn is_full_rate(line: &str) -> bool {
    const OTHERS: [&str; 13] = [
        "s_load",
        "s_waitcnt",
        "v_cvt",
        "v_exp",
        "v_log",
        "v_rcp",
        "v_rsq",
        "v_sqrt",
        "v_mul_lo",
        "v_mul_hi",
        "v_mad_u64",
        "v_mad_i64",
        "v_lshlrev_b64",
    ];
    (line.starts_with("v_") || line.starts_with("s_"))
        && !OTHERS.iter().any(|start| line.starts_with(start))
}

#[test]
fn blocks_take_about_as_long_as_llvm_mca_says() {
    let (all, mut errors): (fn(&str) -> bool, _) = (|_| true, Vec::new());
    for cpu in ["gfx942", "gfx1030"] {
        for (part, takes) in [("whole", all), ("full rate", is_full_rate)] {
            let Some(mut ratios) = beside_mca(cpu, takes) else { return };
            ratios.sort_by(f64::total_cmp);
            let error = geometric_mean(ratios.iter().map(|it| it.max(1.0 / it))) - 1.0;
            let (mean, count) = (geometric_mean(ratios.iter().copied()), ratios.len());
            let [least, median, most] = [0, count / 2, count - 1].map(|index| ratios[index]);
            println!(
                "{cpu} {part}: {count} blocks, mean {mean:.3}, median {median:.3}, \
                 {least:.2} to {most:.2}, error {error:.3}"
            );
            errors.push(error);
        }
    }
    assert!(errors.iter().all(|&error| error < 0.2), "{errors:?}");
}

/// Times one work-group of `items` that runs `body`, which has `%p`, and `%x` loaded from there.
fn time(cpu: &str, items: u32, lds: u32, body: &str) -> Cycles {
    let ir = format!(
        "declare i32 @llvm.amdgcn.workitem.id.x()
        declare void @llvm.amdgcn.s.barrier()
        define amdgpu_kernel void @k(ptr addrspace(1) %data) {{
          %id = call i32 @llvm.amdgcn.workitem.id.x()
          %p = getelementptr i32, ptr addrspace(1) %data, i32 %id
          %x = load i32, ptr addrspace(1) %p
          {body}
          ret void
        }}"
    );
    let object = Context::new(&Target::new(cpu).unwrap()).compile_object(ir).unwrap();
    let data = Arg::Buffer(Buffer::new(vec![0; 4 * items as usize]));
    let mut launch = Launch::new("k", [items, 1, 1], [items, 1, 1], vec![data]);
    launch.lds = lds;
    Simulator::load(&object.bytes).unwrap().time(&mut launch).unwrap().1
}

fn spent(cycles: &Cycles, cause: &str) -> u64 {
    cycles.spent.iter().find(|it| it.0 == cause).unwrap().1
}

const INCREMENT: &str = "%y = add i32 %x, 1\n store i32 %y, ptr addrspace(1) %p";

#[test]
fn other_waves_hide_memory_unless_the_launch_takes_their_lds() {
    for (cpu, items, slots, by_lds) in [("gfx942", 256, 8.0, 2.0), ("gfx1100", 128, 16.0, 4.0)] {
        let [free, crowded] = [0, 32 << 10].map(|lds| time(cpu, items, lds, INCREMENT));
        assert_eq!((free.waves_per_simd, free.limit), (slots, Limit::Slots), "{cpu}");
        assert_eq!((crowded.waves_per_simd, crowded.limit), (by_lds, Limit::Lds), "{cpu}");
        assert_eq!(free.one_wave, crowded.one_wave, "{cpu}");
        assert!((600..=640).contains(&spent(&free, "vector memory")), "{cpu}\n{free}");
        for cycles in [free, crowded] {
            let hidden = cycles.at_occupancy as f64 * cycles.waves_per_simd;
            assert!((hidden / cycles.one_wave as f64 - 1.0).abs() < 0.1, "{cpu}\n{cycles}");
        }
    }
}

#[test]
fn idle_simds_count_against_a_launch() {
    let cycles = time("gfx942", 64, 64 << 10, INCREMENT);
    assert_eq!((cycles.waves_per_simd, cycles.at_occupancy), (0.25, 4 * cycles.one_wave));
}

/// A loop of 200 dependent products, for the work-items that pass `test`. Its names end in `n`.
fn long_loop(test: &str, n: u32) -> String {
    format!(
        "%runs{n} = icmp {test}
          br i1 %runs{n}, label %start{n}, label %end{n}
        start{n}:
          br label %loop{n}
        loop{n}:
          %i{n} = phi i32 [ 0, %start{n} ], [ %next{n}, %loop{n} ]
          %v{n} = phi i32 [ %x, %start{n} ], [ %square{n}, %loop{n} ]
          %mixed{n} = xor i32 %v{n}, %i{n}
          %square{n} = mul i32 %mixed{n}, %mixed{n}
          %next{n} = add i32 %i{n}, 1
          %again{n} = icmp ult i32 %next{n}, 200
          br i1 %again{n}, label %loop{n}, label %done{n}
        done{n}:
          store i32 %square{n}, ptr addrspace(1) %p
          br label %end{n}
        end{n}:"
    )
}

#[test]
fn waves_cannot_hide_a_busy_unit() {
    let cycles = time("gfx1100", 32, 0, &long_loop("ult i32 %id, 64", 0));
    // Each turn has a full-rate and a quarter-rate instruction.
    assert!((1000..1050).contains(&cycles.at_occupancy), "{cycles}");
    assert!(cycles.busy.iter().any(|(unit, share)| unit == "vector ALU" && share > 0.95));
}

#[test]
fn a_barrier_holds_a_wave_until_the_slowest_arrives() {
    // The second wave loops before the barrier, and the first after it.
    let (second, first) = (long_loop("uge i32 %id, 64", 0), long_loop("ult i32 %id, 64", 1));
    for cpu in PROCESSORS {
        let apart = time(cpu, 128, 0, &format!("{second}\n{first}"));
        let joined = format!("{second}\ncall void @llvm.amdgcn.s.barrier()\n{first}");
        let joined = time(cpu, 128, 0, &joined);
        assert!(2 * joined.one_wave > 3 * apart.one_wave, "{cpu}\n{apart}\n{joined}");
    }
}

/// Without `GISEL_FULL`, the two smallest modules of each client and processor.
#[test]
fn clients_kernels_give_the_values_of_llvms_code() {
    let (Some(llvm), Some(mut all)) = (Llvm::find(), workloads(&PROCESSORS)) else { return };
    all.sort_by_key(|it| it.path.metadata().unwrap().len());
    for (client, cpu) in Client::ALL.into_iter().flat_map(|it| PROCESSORS.map(|cpu| (it, cpu))) {
        let suited = all.iter().filter(|it| it.client == client && it.processor == cpu);
        for workload in suited.take(if is_full_run() { usize::MAX } else { 2 }) {
            let theirs = workload.measure_llvm(&workload.compile_with_llvm(&llvm).unwrap());
            let ours = theirs.and_then(|theirs| workload.measure(&workload.compile()?, &theirs));
            ours.unwrap_or_else(|cause| panic!("{}: {cause}", workload.name));
        }
    }
}

#[test]
fn code_with_one_wrong_sign_does_not_agree() {
    let (Some(llvm), Some(mut all)) = (Llvm::find(), workloads(&["gfx1100"])) else { return };
    all.retain(|it| it.client == Client::Tinygrad && it.ir().contains("= fadd "));
    let workload = all.iter().min_by_key(|it| it.ir().len()).unwrap();
    let theirs = workload.measure_llvm(&workload.compile_with_llvm(&llvm).unwrap()).unwrap();
    let wrong = workload.ir().replacen("= fadd ", "= fsub ", 1);
    let object = Context::new(&Target::new("gfx1100").unwrap()).compile_object(wrong).unwrap();
    let cause = workload.measure(&object.bytes, &theirs).err().unwrap();
    assert!(cause.contains("LLVM's code gives"), "{cause}");
}

#[test]
fn a_transcendental_half_leaves_the_other_half_free() {
    let Some(llvm) = Llvm::find() else { return };
    for (reader, is_hazard) in [
        ("v_fma_mixhi_f16 v1, v2, v3, 0", false),
        ("v_add_f16 v2.l, v1.h, v3.l", false),
        ("v_fma_mix_f32 v2, v1, v3, 0 op_sel:[1,0,0] op_sel_hi:[1,0,0]", false),
        ("v_fma_mix_f32 v2, v1, v3, 0 op_sel_hi:[1,0,0]", true),
        ("v_fma_mixhi_f16 v2, v1, v3, 0", true),
        ("v_add_f16 v2.l, v1.l, v3.l", true),
        ("v_fmac_f16 v1.l, v2.l, v3.l", true),
        ("v_mov_b32 v2, v1", true),
    ] {
        let code = assembled(&llvm, "gfx1100", &[vec!["v_rcp_f16 v1.l, v0.l", reader]]);
        let mut bench = Bench::new(GFX1100, GFX1100.default_wave);
        bench.check_hazards(false);
        match bench.run(&code[0]) {
            Err(Error::Fault(fault)) if is_hazard => assert_eq!(fault.erratum, Some("trans-use")),
            other => assert!(other.is_ok() && !is_hazard, "{reader}: {other:?}"),
        }
    }
}
