//! A work-group must fit on its SIMDs: four, or from gfx10 on two with `+cumode`.

use super::context;
use gisel_amdgpu_sim::{Arg, Buffer, Launch, Simulator};
use gisel_tests::is_full_run;
use gisel_tests::llvm::Llvm;

/// A kernel for groups of `items`, which keeps `live` words in registers and has `lds` bytes.
fn kernel(items: u32, live: u32, lds: u32) -> String {
    let each = |line: fn(u32) -> String| (0..live / 4).map(line).collect::<String>();
    let loads = each(|it| format!("%v{it} = load volatile <4 x i32>, ptr addrspace(1) %at\n"));
    let stores = each(|it| format!("store volatile <4 x i32> %v{it}, ptr addrspace(1) %at\n"));
    format!(
        r#"@shared = internal addrspace(3) global [{lds} x i8] poison
        define amdgpu_kernel void @k(ptr addrspace(1) %p) "amdgpu-flat-work-group-size"="{items},{items}" {{
          %id = call i32 @llvm.amdgcn.workitem.id.x()
          %at = getelementptr <4 x i32>, ptr addrspace(1) %p, i32 %id
          {loads} {stores}
          store volatile i8 0, ptr addrspace(3) @shared
          ret void
        }}"#
    )
}

fn launch(object: &[u8], items: u32) -> Result<(), String> {
    let args = vec![Arg::Buffer(Buffer::new(vec![1; 16 * items as usize]))];
    let mut launch = Launch::new("k", [items, 1, 1], [items, 1, 1], args);
    Simulator::load(object).unwrap().run(&mut launch).map(drop).map_err(|it| it.to_string())
}

/// The number after `label` in LLVM's assembly.
fn reported(llvm: &Llvm, setting: &str, ir: &str, label: &str) -> u32 {
    let (processor, features) = setting.split_at(setting.find('+').unwrap_or(setting.len()));
    let flags = [
        "-mtriple=amdgcn-amd-amdhsa",
        &format!("-mcpu={processor}"),
        &format!("-mattr={features}"),
    ];
    let text = String::from_utf8(llvm.run("llc", &flags, ir.as_bytes(), "ll").unwrap()).unwrap();
    text.lines().find_map(|line| line.strip_prefix(label)).unwrap().trim().parse().unwrap()
}

#[test]
fn a_work_group_fits_on_its_simds() {
    // The most VGPRs, from the size of the register file and its granule.
    for (setting, items, most) in [
        ("gfx1030+cumode", 1024, 64),
        ("gfx1100+cumode", 1024, 96),
        ("gfx1102+cumode", 1024, 64),
        ("gfx1201+cumode", 1024, 96),
        ("gfx1100+cumode,+wavefrontsize64", 1024, 96),
        ("gfx1030+cumode", 544, 112),
        ("gfx1151+cumode", 768, 120),
        ("gfx1030+cumode", 512, 128),
        ("gfx1030", 1024, 128),
        ("gfx900+cumode", 1024, 64),
    ] {
        let object = context(setting).compile_object(kernel(items, 132, 4)).unwrap();
        let vgprs = object.kernels[0].vgprs;
        assert!((most - 7..=most).contains(&vgprs), "{setting}, {items}: {vgprs} VGPRs");
        assert_eq!(launch(&object.bytes, items), Ok(()), "{setting}");
    }
}

#[test]
fn the_simulator_refuses_a_work_group_that_does_not_fit() {
    let Some(llvm) = Llvm::find() else { return };
    let text = context("gfx1100").compile_assembly(kernel(1024, 100, 4)).unwrap().text;
    let in_mode = |wgp| {
        let text = text.replace("processor_mode 1", &format!("processor_mode {wgp}"));
        llvm.assemble(&text, "gfx1100").unwrap()
    };
    assert_eq!(launch(&in_mode(1), 1024), Ok(()));
    assert_eq!(launch(&in_mode(0), 768), Ok(()));
    let error = launch(&in_mode(0), 769).unwrap_err();
    assert!(error.contains("25 waves") && error.contains("2 SIMDs hold only 24"), "{error}");
}

#[test]
fn occupancy_is_that_of_llvm() {
    let Some(llvm) = Llvm::find() else { return };
    let settings = [
        "gfx1100+cumode",
        "gfx1030",
        "gfx1030+cumode,+wavefrontsize64",
        "gfx900",
        "gfx1201+cumode",
        "gfx942",
    ];
    for setting in settings.into_iter().take(if is_full_run() { 6 } else { 3 }) {
        for (items, lds) in
            [(64, 16 << 10), (96, 20 << 10), (256, 32 << 10), (512, 64 << 10), (256, 1 << 10)]
        {
            let ir = kernel(items, 4, lds);
            let ours = context(setting).compile_object(&ir).unwrap().kernels[0].occupancy;
            assert_eq!(
                ours,
                reported(&llvm, setting, &ir, "; Occupancy:"),
                "{setting}, {items}, {lds}"
            );
        }
    }
}
