//! Exchanges between lanes. Each expected value must also come from an object that is all LLVM's.

use crate::*;

/// `%x` is the work-item's word of the input.
fn exchange(lines: &str) -> String {
    kernel(&format!(
        "%at = getelementptr i32, ptr addrspace(1) %in, i32 %id
         %x = load i32, ptr addrspace(1) %at
         {lines}
         store i32 %v, ptr addrspace(1) %mine"
    ))
}

fn update(control: u32) -> String {
    exchange(&format!(
        "%v = call i32 @llvm.amdgcn.update.dpp.i32(i32 %id, i32 %x, i32 {control}, i32 15, i32 15, i1 false)"
    ))
}

/// Runs kernels on one input. Each is given as its lines, and what it gives a work-item.
fn all_compute(processor: &str, kernels: impl Iterator<Item = (String, Vec<u32>)>) {
    let mut text = String::from("target triple = \"amdgcn-amd-amdhsa\"\n");
    let mut cases = Vec::new();
    for (index, (lines, output)) in kernels.enumerate() {
        text += &(exchange(&lines).replace("@k(", &format!("@k{index}(")) + "\n");
        let case = one_case(&scrambled(64), &output).replace("\"k\"", &format!("\"k{index}\""));
        cases.push(case["{\"cases\": [".len()..case.len() - 2].to_owned());
    }
    let cases = format!(r#"{{"cases": [{}]}}"#, cases.join(","));
    agrees_with_llvm(&Target::new(processor).unwrap(), &with_flags(&text, processor), &cases);
}

fn each_item(word: impl Fn(usize) -> u32) -> Vec<u32> {
    (0..64).map(word).collect()
}

/// The work-item that a pattern has `id` read from.
fn supplier(control: usize, id: usize) -> Option<usize> {
    let (row, place, amount) = (id & !15, id % 16, control % 16);
    match control {
        ..=0xff => Some(id & !3 | control >> (id % 4 * 2) & 3),
        0x101..=0x10f => (place + amount < 16).then_some(id + amount),
        0x111..=0x11f => place.checked_sub(amount).map(|place| row + place),
        0x121..=0x12f => Some(row + (place + 16 - amount) % 16),
        0x130 => (id < 63).then_some(id + 1),
        0x134 => Some((id + 1) % 64),
        0x138 => id.checked_sub(1),
        0x13c => Some((id + 63) % 64),
        0x140 => Some(id ^ 15),
        0x141 => Some(id ^ 7),
        0x142 => row.checked_sub(1),
        0x143 => (id >= 32).then_some(31),
        0x150..=0x15f => Some(row + amount),
        _ => Some(id ^ amount),
    }
}

/// The operation, its identity, and its meaning.
type User = (&'static str, u32, fn(u32, u32) -> u32);

#[test]
fn every_pattern_of_lanes_feeds_its_user() {
    const ANYWHERE: [usize; 11] =
        [0x4e, 0xb1, 0x101, 0x111, 0x112, 0x113, 0x114, 0x118, 0x125, 0x140, 0x141];
    const USERS: [User; 5] = [
        ("or i32 %moved, 0", 7, |moved, _| moved),
        ("add i32 %moved, %x", 0, u32::wrapping_add),
        ("sub i32 %x, %moved", 0, |moved, x| x.wrapping_sub(moved)),
        ("call i32 @llvm.umin.i32(i32 %x, i32 %moved)", u32::MAX, u32::min),
        ("xor i32 %x, %moved", 5, |moved, x| moved ^ x),
    ];
    let input = scrambled(64);
    for processor in CLIENTS {
        let (lanes, own): (_, &[usize]) = match processor {
            "gfx900" => (64, &[0x130, 0x134, 0x138, 0x13c, 0x142, 0x143]),
            "gfx90a" | "gfx942" => (64, &[0x130, 0x138, 0x142, 0x143, 0x153]),
            _ => (32, &[0x153, 0x161, 0x162, 0x164, 0x168]),
        };
        let controls = ANYWHERE.iter().chain(own).cycle().take(3 * ANYWHERE.len() + 15);
        let kernels = controls.enumerate().map(|(index, &control)| {
            let (user, old, meaning) = USERS[index % USERS.len()];
            let (rows, banks) = match control {
                0x142 => (10, 15),
                0x143 => (12, 15),
                _ => [(15, 15), (15, 15), (5, 14)][index % 3],
            };
            let reads_zero = index % 7 < 3;
            let lines = format!(
                "%moved = call i32 @llvm.amdgcn.update.dpp.i32(i32 {}, i32 %x, i32 {control}, i32 {rows}, i32 {banks}, i1 {reads_zero})
                 %v = {user}",
                old as i32
            );
            let word = |id: usize| {
                let is_enabled = rows >> (id % lanes / 16) & banks >> (id % 16 / 4) & 1 != 0;
                let moved = match supplier(control, id) {
                    Some(from) if is_enabled => input[from],
                    None if is_enabled && reads_zero => 0,
                    _ => old,
                };
                meaning(moved, input[id])
            };
            (lines, each_item(word))
        });
        all_compute(processor, kernels);
    }
}

#[test]
fn patterns_are_selected_where_they_exist() {
    for processor in &FAMILIES[2..] {
        select(processor, &update(0x113)).has("k", "V_MOV_B32_dpp %, %, 275, 15, 15, 0");
    }
    let sum = exchange(
        "%moved = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %x, i32 273, i32 15, i32 15, i1 true)
         %v = add i32 %x, %moved",
    );
    select("gfx1100", &sum).has("k", "V_ADD_U32_dpp").lacks("k", "V_MOV_B32_dpp");
    refuses("gfx700", &update(0x113), "gfx700 has no V_MOV_B32_dpp");
    refuses("gfx1100", &update(0x142), "no such pattern");
    refuses("gfx942", &update(0x161), "no such pattern");
}

#[test]
fn an_exchange_stays_with_the_lanes_that_ran_it() {
    let lines = "%moved = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %x, i32 177, i32 15, i32 15, i1 true)
                 %is_odd = trunc i32 %id to i1
                 br i1 %is_odd, label %odd, label %join
                 odd:
                 %sum = add i32 %moved, %x
                 store volatile i32 0, ptr addrspace(1) %mine
                 br label %join
                 join:
                 %v = phi i32 [%sum, %odd], [0, %entry]";
    let input = scrambled(64);
    let output = each_item(|id| input[id].wrapping_add(input[id ^ 1]) * (id as u32 % 2));
    computes(&exchange(lines), &input, &output);
}

#[test]
fn rows_are_permuted_from_gfx10() {
    let text = exchange(
        "%v = call i32 @llvm.amdgcn.permlanex16.i32(i32 poison, i32 %x, i32 1985229328, i32 %id, i1 true, i1 false)",
    );
    for processor in &FAMILIES[6..] {
        select(processor, &text)
            .has("k", "V_PERMLANEX16_B32_e64 4, %, 0, ")
            .has("k", "READFIRSTLANE");
    }
    refuses("gfx900", &text, "gfx900 has no V_PERMLANEX16_B32");
    let input = scrambled(64);
    for processor in ["gfx1100", "gfx1200"] {
        let kernels = [("permlanex16", 16), ("permlane16", 0)].map(|(name, other)| {
            let lines = format!(
                "%v = call i32 @llvm.amdgcn.{name}.i32(i32 %x, i32 %x, i32 -1985229329, i32 19088743, i1 true, i1 false)"
            );
            (lines, each_item(|id| input[id ^ 15 ^ other]))
        });
        all_compute(processor, kernels.into_iter());
    }
}

#[test]
fn lanes_are_read_counted_and_permuted() {
    let input = scrambled(64);
    for processor in CLIENTS {
        let lanes = if processor.starts_with("gfx9") { 64 } else { 32 };
        let wave = |id: usize| id - id % lanes..id - id % lanes + lanes;
        let odd = |ids: std::ops::Range<usize>| ids.filter(|&id| input[id] & 8 != 0).count() as u32;
        let vote = "%bit = and i32 %x, 8
                    %votes = icmp ne i32 %bit, 0
                    %mask = call i64 @llvm.amdgcn.ballot.i64(i1 %votes)";
        let address = "%lane = mul i32 %id, 5
                       %byte = shl i32 %lane, 2
                       %next = add i32 %byte, 12";
        let kernels = [
            (
                "%v = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %x)".into(),
                each_item(|id| input[wave(id).start]),
            ),
            (
                "%f = bitcast i32 %x to float
                 %r = call float @llvm.amdgcn.readlane.f32(float %f, i32 31)
                 %v = bitcast float %r to i32"
                    .into(),
                each_item(|id| input[wave(id).start + 31]),
            ),
            (
                format!(
                    "{vote}
                     %count = call i64 @llvm.ctpop.i64(i64 %mask)
                     %v = trunc i64 %count to i32"
                ),
                each_item(|id| odd(wave(id))),
            ),
            (
                format!(
                    "{vote}
                     %halves = bitcast i64 %mask to <2 x i32>
                     %low = extractelement <2 x i32> %halves, i32 0
                     %high = extractelement <2 x i32> %halves, i32 1
                     %some = call i32 @llvm.amdgcn.mbcnt.lo(i32 %low, i32 0)
                     %v = call i32 @llvm.amdgcn.mbcnt.hi(i32 %high, i32 %some)"
                ),
                each_item(|id| odd(wave(id).start..id)),
            ),
            (
                format!("{address}\n%v = call i32 @llvm.amdgcn.ds.bpermute(i32 %next, i32 %x)"),
                each_item(|id| input[wave(id).start + (5 * id + 3) % lanes]),
            ),
            (
                format!("{address}\n%v = call i32 @llvm.amdgcn.ds.permute(i32 %next, i32 %x)"),
                each_item(|id| {
                    input[wave(id).find(|from| (5 * from + 3) % lanes == id % lanes).unwrap()]
                }),
            ),
        ];
        all_compute(processor, kernels.into_iter());
    }
}

/// Triton writes these in its loops of products, its shuffles and its conversions.
#[test]
fn hints_change_nothing_and_single_instructions_keep_their_meaning() {
    let input = scrambled(64);
    let kernels = [
        (
            "call void @llvm.amdgcn.s.setprio(i16 1)
             call void @llvm.amdgcn.sched.barrier(i32 0)
             %v = call i32 @llvm.amdgcn.ds.swizzle(i32 %x, i32 16415)
             call void @llvm.amdgcn.sched.group.barrier(i32 8, i32 1, i32 0)
             call void @llvm.amdgcn.s.sleep(i32 1)",
            each_item(|id| input[id ^ 16]),
        ),
        (
            "%f = uitofp i32 %id to float
             %pair = call <2 x half> @llvm.amdgcn.cvt.pkrtz(float %f, float 2051.0)
             %dot = call float @llvm.amdgcn.fdot2(<2 x half> %pair, <2 x half> <half 3.0, half 2.0>, float %f, i1 false)
             %v = fptoui float %dot to i32
             call void @llvm.amdgcn.iglp.opt(i32 0)",
            each_item(|id| 4 * id as u32 + 4100),
        ),
        (
            "call void @llvm.amdgcn.s.setreg(i32 1473, i32 1)
             %again = load volatile i32, ptr addrspace(1) %at
             %large = or i32 %again, 1048576
             %f = uitofp i32 %large to float
             %h = fptrunc float %f to half
             %bits = bitcast half %h to i16
             %v = zext i16 %bits to i32",
            each_item(|_| 0x7bff),
        ),
    ];
    for processor in &CLIENTS[1..] {
        all_compute(
            processor,
            kernels.iter().map(|(lines, words)| (lines.to_string(), words.clone())),
        );
    }
}

#[test]
fn gfx12_numbers_its_waves_and_splits_its_barrier() {
    let lines = "call void @llvm.amdgcn.s.barrier.signal(i32 -1)
                 %v = call i32 @llvm.amdgcn.wave.id()
                 call void @llvm.amdgcn.s.barrier.wait(i16 -1)";
    all_compute("gfx1200", [(lines.into(), each_item(|id| id as u32 / 32))].into_iter());
    refuses("gfx1100", &exchange(lines), "gfx1100 has no");
    refuses("gfx1200", &exchange(&lines.replace("i32 -1", "i32 2")), "only barrier -1");
}

/// Triton masks an access by giving it an offset past the end of the buffer.
#[test]
fn masked_accesses_read_zero_and_write_nothing() {
    let input = scrambled(64);
    let masked = |buffer: &str| {
        format!(
            "%r = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %{buffer}, i16 0, i64 2147483646, i32 FLAGS)
             %is_in = icmp ult i32 %id, 41
             %byte = shl i32 %id, 2
             %offset = select i1 %is_in, i32 %byte, i32 -2147483648
             store volatile i32 1065353216, ptr addrspace(1) %mine"
        )
    };
    let (address, again) = (
        "ptr addrspace(8) %r, i32 %offset, i32 0, i32 0",
        "load volatile i32, ptr addrspace(1) %mine",
    );
    let word = |inside: &dyn Fn(usize) -> u32, outside| {
        each_item(|id| if id < 41 { inside(id) } else { outside })
    };
    let one = 1f32.to_bits();
    let change =
        |call: &str| format!("{}\n{call}, {address})\nfence seq_cst\n%v = {again}", masked("out"));
    let kernels = [
        (
            format!(
                "{}\n%v = call i32 @llvm.amdgcn.raw.ptr.buffer.load.i32({address})",
                masked("in")
            ),
            word(&|id| input[id], 0),
        ),
        (
            format!(
                "{}\n%b = call i8 @llvm.amdgcn.raw.ptr.buffer.load.i8({address})\n%v = sext i8 %b to i32",
                masked("in")
            ),
            word(&|id| input[id] as i8 as u32, 0),
        ),
        (change("call void @llvm.amdgcn.raw.ptr.buffer.store.i16(i16 7"), word(&|_| one | 7, one)),
        (
            change("%old = call i32 @llvm.amdgcn.raw.ptr.buffer.atomic.add.i32(i32 %x"),
            word(&|id| one.wrapping_add(input[id]), one),
        ),
        (
            change("%old = call float @llvm.amdgcn.raw.ptr.buffer.atomic.fadd.f32(float 2.5"),
            word(&|_| 3.5f32.to_bits(), one),
        ),
    ];
    for processor in &CLIENTS[1..] {
        all_compute(processor, kernels.iter().cloned());
    }
}
