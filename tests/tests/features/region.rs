//! Region memory, which all the work-groups of a launch share.

use crate::*;
use gisel_amdgpu_run::Runner;
use gisel_amdgpu_sim::{Arg, Buffer, Device, Launch};

const WITH_REGION: [&str; 4] = ["gfx803", "gfx900", "gfx1030", "gfx1100"];

/// The interpreter before and after legalization, and the simulator.
fn devices(processor: &str, text: &str) -> Vec<Runner> {
    let target = Target::new(processor).unwrap();
    let mut context = context(&target);
    let interpreters = [Stage::Translated, Stage::Legalized, Stage::BanksSelected]
        .map(|stage| Runner::interpret(context.compile(text, stage).unwrap(), &target).unwrap());
    let simulator = Runner::load(&context.compile_object(text).unwrap().bytes, &target).unwrap();
    interpreters.into_iter().chain([simulator]).collect()
}

/// Runs groups of one work-item, each with a word of output.
fn launch(device: &mut Runner, groups: u32, index: u32) -> Result<Buffer, String> {
    let out = Arg::Buffer(Buffer::new(vec![0; 4 * groups as usize]));
    let args = vec![out, Arg::Value(index.to_le_bytes().into())];
    let mut launch = Launch::new("k", [groups, 1, 1], [1, 1, 1], args);
    device.launch(&mut launch).map_err(|error| error.to_string())?;
    Ok(launch.buffer(0).unwrap().clone())
}

fn with_table(body: &str) -> String {
    format!(
        r#"@table = addrspace(2) global [4 x i32] undef
        @local = addrspace(3) global [8 x i32] undef
        define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %index) "amdgpu-gds-size"="8" {{
        entry:
          %group = call i32 @llvm.amdgcn.workgroup.id.x()
          %mine = getelementptr i32, ptr addrspace(1) %out, i32 %group
          %word = getelementptr i32, ptr addrspace(2) @table, i32 %index
          {body}
          ret void
        }}"#
    )
}

#[test]
fn groups_share_it_and_it_is_not_lds() {
    let text = with_table(
        r#"%is_first = icmp eq i32 %group, 0
          br i1 %is_first, label %clear, label %count
        clear:
          store volatile i32 100, ptr addrspace(2) %word
          store volatile i32 7, ptr addrspace(2) inttoptr (i32 4 to ptr addrspace(2))
          br label %count
        count:
          store volatile <8 x i32> zeroinitializer, ptr addrspace(3) @local
          %step = load volatile i32, ptr addrspace(2) inttoptr (i32 4 to ptr addrspace(2))
          %old = atomicrmw add ptr addrspace(2) %word, i32 %step syncscope("agent") monotonic
          store i32 %old, ptr addrspace(1) %mine"#,
    );
    for processor in WITH_REGION {
        for mut device in devices(processor, &text) {
            let found = launch(&mut device, 3, 3).unwrap();
            assert_eq!(
                found.bytes,
                [100u32, 107, 114].map(u32::to_le_bytes).concat(),
                "{processor}"
            );
            assert!(found.undefined.is_empty());
        }
    }
}

#[test]
fn it_starts_undefined_and_ends_with_the_last_variable() {
    let text = with_table(
        "%value = load volatile i32, ptr addrspace(2) %word
         store volatile i32 0, ptr addrspace(2) %word
         store i32 %value, ptr addrspace(1) %mine",
    );
    for processor in WITH_REGION {
        for mut device in devices(processor, &text) {
            assert!(!launch(&mut device, 1, 3).unwrap().undefined.is_empty(), "{processor}");
            let error = launch(&mut device, 1, 4).unwrap_err();
            assert!(error.contains("out of bounds"), "{processor}: {error}");
        }
    }
}

#[test]
fn a_counter_is_at_its_address() {
    let text = with_table(
        "store volatile i32 40, ptr addrspace(2) %word
         %first = call i32 @llvm.amdgcn.ds.append.p2(ptr addrspace(2) %word, i1 false)
         %second = load volatile i32, ptr addrspace(2) %word
         %both = add i32 %first, %second
         store i32 %both, ptr addrspace(1) %mine",
    );
    for processor in WITH_REGION {
        // Until it is legal, the call has no memory operand.
        for mut device in devices(processor, &text).into_iter().skip(1) {
            assert_eq!(
                launch(&mut device, 1, 2).unwrap().bytes,
                81u32.to_le_bytes(),
                "{processor}"
            );
        }
    }
}

/// Each access is the first of its block, or is joined with another, and must still find M0 set.
#[test]
fn newer_and_joined_instructions_reach_it() {
    let text = with_table(
        r#"%wide = mul i32 %index, 196613
          %high = lshr i32 %wide, 16
          %half = trunc i32 %high to i16
          %next = getelementptr inbounds i32, ptr addrspace(2) %word, i32 2
          store volatile i16 %half, ptr addrspace(2) %word
          %upper = getelementptr inbounds i16, ptr addrspace(2) %word, i32 1
          store volatile i16 0, ptr addrspace(2) %upper
          store volatile i32 9, ptr addrspace(2) %next
          store volatile <8 x i32> zeroinitializer, ptr addrspace(3) @local
          %swapped = cmpxchg ptr addrspace(2) %word, i32 3, i32 20 monotonic monotonic
          %a = load i32, ptr addrspace(2) %word
          %b = load i32, ptr addrspace(2) %next
          fence syncscope("agent") seq_cst
          %c = load i16, ptr addrspace(2) %word
          %d = load i16, ptr addrspace(2) %next
          %low = insertelement <2 x i16> poison, i16 %c, i32 0
          %pair = insertelement <2 x i16> %low, i16 %d, i32 1
          %both = bitcast <2 x i16> %pair to i32
          %product = mul i32 %a, %b
          %sum = add i32 %product, %both
          store i32 %sum, ptr addrspace(1) %mine"#,
    );
    for processor in WITH_REGION {
        select(processor, &text);
        for mut device in devices(processor, &text) {
            let found = launch(&mut device, 1, 1).unwrap();
            assert_eq!(found.bytes, (9 << 16 | 200u32).to_le_bytes(), "{processor}");
        }
    }
}
