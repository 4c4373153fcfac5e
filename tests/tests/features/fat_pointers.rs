//! Address spaces 7 and 9, and variables that name no address space.

use crate::*;

const P7: &str = "ptr addrspace(7)";

/// A kernel in which `%to` covers the output, and `%from` the first `bytes` of the input.
fn buffer_kernel(bytes: u32, body: &str) -> String {
    kernel(&format!(
        "%to = call {P7} @llvm.amdgcn.make.buffer.rsrc.p7.p1(ptr addrspace(1) %out, i16 0, i64 4096, i32 FLAGS)
         %resource = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %in, i16 0, i64 {bytes}, i32 FLAGS)
         %from = addrspacecast ptr addrspace(8) %resource to {P7}
         %source = getelementptr i32, {P7} %from, i32 %id
         %target = getelementptr i32, {P7} %to, i32 %id
         {body}"
    ))
}

/// The values that we, LLVM, and LLVM from our MIR must all compute.
#[track_caller]
fn all_compute(text: &str, input: &[u32], output: &[u32]) {
    for processor in ["gfx942", "gfx1200"] {
        let (target, text) = (Target::new(processor).unwrap(), with_flags(text, processor));
        agrees_with_llvm(&target, &text, &one_case(input, output));
    }
}

/// As [`all_compute`], for what LLVM does not compile from IR.
#[track_caller]
fn we_compute(text: &str, input: &[u32], output: &[u32]) {
    for processor in ["gfx900", "gfx1100"] {
        passes(processor, &with_flags(text, processor), &one_case(input, output));
    }
}

#[test]
fn what_is_past_the_end_reads_as_zero_and_offsets_wrap_without_a_carry() {
    let body = format!(
        "%below = getelementptr i32, {P7} %source, i64 -1000
         %frozen = freeze {P7} %below
         %back = getelementptr [2 x i16], {P7} %frozen, i32 1001
         %x = load i32, {P7} %back
         store i32 %x, {P7} %target"
    );
    let input = scrambled(64);
    let output: Vec<_> = (1..=64).map(|at| if at < 40 { input[at] } else { 0 }).collect();
    all_compute(&buffer_kernel(160, &body), &input, &output);
}

#[test]
fn every_type_is_moved_whole() {
    let types = ["i8", "i24", "half", "<3 x i16>", "i96", "<7 x float>", "{ i16, double }", P7];
    let sizes = [1, 3, 2, 6, 12, 28, 16, 20];
    let input = scrambled(64);
    let (mut body, mut output) = (String::new(), vec![0xcd; 256]);
    let bytes: Vec<u8> = input.iter().flat_map(|word| word.to_le_bytes()).collect();
    for (index, (ty, size)) in types.into_iter().zip(sizes).enumerate() {
        let at = 32 * index;
        body += &format!(
            "%s{index} = getelementptr i8, {P7} %from, i32 {at}
             %t{index} = getelementptr i8, {P7} %to, i32 {at}
             %v{index} = load {ty}, {P7} %s{index}, align 4
             store {ty} %v{index}, {P7} %t{index}, align 4\n"
        );
        output[at..at + size].copy_from_slice(&bytes[at..at + size]);
    }
    // The struct's padding is not moved.
    output[6 * 32 + 2..6 * 32 + 8].fill(0xcd);
    let output: Vec<_> = output.as_chunks().0.iter().map(|&it| u32::from_le_bytes(it)).collect();
    all_compute(&buffer_kernel(256, &body), &input, &output);
}

#[test]
fn lanes_may_choose_different_buffers() {
    let body = format!(
        "store i32 %id, {P7} %target
         %is_odd = trunc i32 %id to i1
         br i1 %is_odd, label %odd, label %join
       odd:
         %next = getelementptr i32, {P7} %source, i32 -1
         br label %join
       join:
         %p = phi {P7} [%target, %entry], [%next, %odd]
         %x = load volatile i32, {P7} %p
         %is_target = icmp eq {P7} %p, %target
         %offset = ptrtoint {P7} %p to i32
         %extra = select i1 %is_target, i32 %offset, i32 7
         %sum = add i32 %x, %extra
         store i32 %sum, {P7} %target"
    );
    let input = scrambled(64);
    let each = |id: u32| if id % 2 == 1 { input[id as usize - 1].wrapping_add(7) } else { 5 * id };
    all_compute(&buffer_kernel(256, &body), &input, &(0..64).map(each).collect::<Vec<_>>());
}

#[test]
fn pointers_survive_memory_integers_vectors_and_masks() {
    let body = format!(
        "%slot = alloca {{ i8, {P7} }}, addrspace(5)
         %pair = insertvalue {{ i8, {P7} }} zeroinitializer, {P7} %source, 1
         store volatile {{ i8, {P7} }} %pair, ptr addrspace(5) %slot
         %loaded = load volatile {{ i8, {P7} }}, ptr addrspace(5) %slot
         %kept = extractvalue {{ i8, {P7} }} %loaded, 1
         %bits = ptrtoint {P7} %kept to i160
         %stepped = add i160 %bits, 4
         %rebuilt = inttoptr i160 %stepped to {P7}
         %even = call {P7} @llvm.ptrmask.p7.i32({P7} %rebuilt, i32 -8)
         %one = insertelement <2 x {P7}> poison, {P7} %even, i32 0
         %both = insertelement <2 x {P7}> %one, {P7} %to, i32 1
         %steps = insertelement <2 x i32> <i32 1, i32 0>, i32 %id, i32 1
         %moved = getelementptr i32, <2 x {P7}> %both, <2 x i32> %steps
         %swapped = shufflevector <2 x {P7}> %moved, <2 x {P7}> poison, <2 x i32> <i32 1, i32 0>
         %read = extractelement <2 x {P7}> %swapped, i32 1
         %written = extractelement <2 x {P7}> %swapped, i32 0
         %x = load i32, {P7} %read
         store i32 %x, {P7} %written"
    );
    let input = scrambled(66);
    let output: Vec<_> = (0..64).map(|id| input[(id + 1) | 1]).collect();
    all_compute(&buffer_kernel(264, &body), &input, &output);
}

#[test]
fn atomics_use_an_instruction_or_a_loop() {
    let body = format!(
        "%x = load atomic i32, {P7} %source syncscope(\"agent\") acquire, align 4
         store atomic i32 %x, {P7} %target syncscope(\"agent\") release, align 4
         %a = atomicrmw add {P7} %target, i32 5 syncscope(\"agent\") monotonic
         %b = atomicrmw nand {P7} %target, i32 255 seq_cst
         %c = atomicrmw umax {P7} %target, i32 9 syncscope(\"agent\") monotonic, !amdgpu.no.fine.grained.memory !{{}}
         %missed = cmpxchg {P7} %target, i32 0, i32 1 monotonic monotonic
         %now = extractvalue {{ i32, i1 }} %missed, 0
         %next = xor i32 %now, %a
         %hit = cmpxchg {P7} %target, i32 %now, i32 %next acq_rel acquire"
    );
    let input = scrambled(64);
    let output: Vec<_> = input.iter().map(|x| !(x.wrapping_add(5) & 255) ^ x).collect();
    all_compute(&buffer_kernel(256, &body), &input, &output);

    let body = format!(
        "store float 1.5, {P7} %target
         %a = atomicrmw fadd {P7} %target, float 2.0 syncscope(\"agent\") monotonic, !amdgpu.no.fine.grained.memory !{{}}
         %b = atomicrmw fmax {P7} %target, float 4.0 syncscope(\"agent\") monotonic, !amdgpu.no.fine.grained.memory !{{}}
         %byte = getelementptr i8, {P7} %target, i32 1
         %low = trunc i32 %id to i8
         %c = atomicrmw add {P7} %byte, i8 %low monotonic"
    );
    let output: Vec<_> = (0..64).map(|id| 4f32.to_bits() | id << 8).collect();
    we_compute(&buffer_kernel(256, &body), &input, &output);
}

#[test]
fn bytes_are_copied_filled_and_moved_over_themselves() {
    let body = format!(
        "%is_first = icmp eq i32 %id, 0
         br i1 %is_first, label %work, label %done
       work:
         %length = load i32, {P7} %from
         call void @llvm.memset.p7.i32({P7} %to, i8 1, i32 256, i1 false)
         call void @llvm.memcpy.p7.p1.i32({P7} %to, ptr addrspace(1) %in, i32 %length, i1 false)
         %later = getelementptr i32, {P7} %to, i32 2
         call void @llvm.memmove.p7.p1.i32({P7} %later, ptr addrspace(1) %out, i32 %length, i1 false)
         br label %done
       done:"
    );
    let mut input = scrambled(64);
    input[0] = 4 * 37;
    let output = [&input[..2], &input[..37], &[0x0101_0101; 25]].concat();
    we_compute(&buffer_kernel(256, &body), &input, &output);
}

#[test]
fn a_load_to_lds_takes_a_fat_pointer() {
    let body = format!(
        "call void @llvm.amdgcn.load.to.lds.p7({P7} %source, ptr addrspace(3) @tile, i32 4, i32 0, i32 0)
         %slot = getelementptr i32, ptr addrspace(3) @tile, i32 %id
         %x = load i32, ptr addrspace(3) %slot
         store i32 %x, {P7} %target"
    );
    let text =
        "@tile = addrspace(3) global [64 x i32] poison\n".to_owned() + &buffer_kernel(256, &body);
    let (target, input) = (Target::new("gfx942").unwrap(), scrambled(64));
    agrees_with_llvm(&target, &with_flags(&text, "gfx942"), &one_case(&input, &input));
}

#[test]
fn a_strided_pointer_has_an_index() {
    let body = format!(
        "%rows = call ptr addrspace(9) @llvm.amdgcn.make.buffer.rsrc.p9.p1(ptr addrspace(1) %in, i16 8, i64 4096, i32 FLAGS)
         %bits = ptrtoint ptr addrspace(9) %rows to i192
         %index = zext i32 %id to i192
         %shifted = shl i192 %index, 32
         %indexed = or i192 %bits, %shifted
         %row = inttoptr i192 %indexed to ptr addrspace(9)
         %second = getelementptr i32, ptr addrspace(9) %row, i32 1
         %x = load i32, ptr addrspace(9) %second
         store i32 %x, {P7} %target"
    );
    let input = scrambled(128);
    let output: Vec<_> = (0..64).map(|id| input[2 * id + 1]).collect();
    we_compute(&buffer_kernel(512, &body), &input, &output);
}

#[test]
fn a_function_takes_and_gives_the_descriptor_before_the_offset() {
    let text = format!(
        "define {P7} @step({P7} %p) {{
           %next = getelementptr i8, {P7} %p, i32 12
           ret {P7} %next
         }}"
    );
    let mut listings =
        vec![context(&Target::new("gfx900").unwrap()).compile_assembly(&text).unwrap().text];
    listings.extend(Llvm::find().map(|llvm| llvm.compile_to_assembly(&text, "gfx900").unwrap()));
    for listing in listings {
        let vector: Vec<_> =
            listing.lines().map(str::trim).filter(|it| it.starts_with("v_")).collect();
        assert_eq!(vector, ["v_add_u32_e32 v4, 12, v4"]);
    }
}

#[test]
fn a_variable_that_names_no_space_is_in_global_memory() {
    let body = "%low = and i32 %id, 3
                %at = getelementptr i32, ptr @primes, i32 %low
                %x = load i32, ptr %at
                %alias = load ptr, ptr @pointer
                %y = load i32, ptr %alias
                %sum = add i32 %x, %y
                store i32 %sum, ptr addrspace(1) %mine";
    let text = format!(
        "@primes = private constant [4 x i32] [i32 2, i32 3, i32 5, i32 7]
         @pointer = global ptr getelementptr (i32, ptr @primes, i32 3)
         {}",
        kernel(body)
    );
    let output: Vec<_> = (0..64).map(|id| [2, 3, 5, 7][id % 4] + 7).collect();
    all_compute(&text, &[0], &output);
}
