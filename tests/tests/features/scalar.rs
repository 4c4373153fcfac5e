use crate::*;

fn buffer_load(name: &str, ty: &str, offset: &str) -> String {
    format!(
        "define {ty} @{name}(<4 x i32> inreg %r, i32 inreg %s, i32 %x) {{
           %o = {offset}
           %v = call {ty} @llvm.amdgcn.s.buffer.load.i{}(<4 x i32> %r, i32 %o, i32 0)
           ret {ty} %v
         }}\n",
        ty.len()
    )
}

#[test]
fn scalar_buffer_loads_have_each_generations_offsets() {
    let constants = [1020, 1024, 0xf_fffc, 0x10_0000];
    let constant =
        |bytes| buffer_load(&format!("at{bytes}"), "i32", &format!("add i32 0, {bytes}"));
    let text = constants.map(constant).concat()
        + &buffer_load("sum", "i32", "add nuw i32 %s, 16")
        + &buffer_load("wraps", "i32", "add i32 %s, 16")
        + &buffer_load("wide", "<16 x i32>", "add i32 %s, 0")
        + &buffer_load("lanes", "<8 x i32>", "add i32 %x, 0");
    let (register, register_and_zero) = ("SGPR %, %, 0;", "SGPR_IMM %, %, 0, 0;");
    let bytes = ["IMM %, 1020,", "IMM %, 1024,", "IMM %, 1048572,"];
    let expected = [
        ("gfx600", ["IMM %, 255,", register, register], register),
        ("gfx700", ["IMM %, 255,", "IMM_ci %, 256,", "IMM_ci %, 262143,"], "IMM_ci %, 262144,"),
        ("gfx803", bytes, register),
        ("gfx900", bytes, register_and_zero),
        ("gfx942", bytes, register_and_zero),
        ("gfx1030", bytes, register_and_zero),
        ("gfx1100", bytes, register_and_zero),
        ("gfx1200", bytes, "IMM %, 1048576,"),
    ];
    for (index, (processor, near, far)) in expected.into_iter().enumerate() {
        let selected = select(processor, &text);
        let pseudo = |form| format!("S_BUFFER_LOAD_DWORD_{form}");
        for (bytes, form) in constants.into_iter().zip(near.into_iter().chain([far])) {
            selected.has(&format!("at{bytes}"), &pseudo(form));
        }
        let has_both = index >= 3;
        selected
            .has("sum", &pseudo(if has_both { "SGPR_IMM %, %, 16," } else { register }))
            .has("wraps", &pseudo(if has_both { register_and_zero } else { register }))
            .has("wide", "S_BUFFER_LOAD_DWORDX16_SGPR")
            .lacks("lanes", "S_BUFFER_LOAD");
        assert_eq!(selected.count("lanes", "BUFFER_LOAD_DWORDX4"), 2);
    }
}

#[test]
fn scalar_buffer_loads_give_the_words_at_their_offset() {
    let text = kernel(
        "%made = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc(ptr addrspace(1) %in, i16 0, i64 512, i32 FLAGS)
         %bits = ptrtoint ptr addrspace(8) %made to i128
         %r = bitcast i128 %bits to <4 x i32>
         %shared = call <3 x i32> @llvm.amdgcn.s.buffer.load.v3i32(<4 x i32> %r, i32 20, i32 0)
         %at = shl i32 %id, 2
         %own = call <8 x i32> @llvm.amdgcn.s.buffer.load.v8i32(<4 x i32> %r, i32 %at, i32 0)
         %a = extractelement <3 x i32> %shared, i32 2
         %b = extractelement <8 x i32> %own, i32 6
         %v = xor i32 %a, %b
         store i32 %v, ptr addrspace(1) %mine",
    );
    let input = scrambled(128);
    computes(&text, &input, &(0..64).map(|id| input[7] ^ input[id + 6]).collect::<Vec<_>>());
}

#[test]
fn wide_loads_are_whole_only_where_they_are_uniform() {
    let text = kernel(
        "%shared = load <24 x i32>, ptr addrspace(1) %in, align 4
         %at = getelementptr i32, ptr addrspace(1) %in, i32 %id
         %own = load <8 x i32>, ptr addrspace(1) %at, align 4
         %a = call i32 @llvm.vector.reduce.xor.v24i32(<24 x i32> %shared)
         %b = call i32 @llvm.vector.reduce.add.v8i32(<8 x i32> %own)
         %v = xor i32 %a, %b
         store i32 %v, ptr addrspace(1) %mine",
    );
    let input = scrambled(72);
    let shared = input[..24].iter().fold(0, |all, word| all ^ word);
    let word =
        |id: usize| shared ^ input[id..id + 8].iter().fold(0, |sum, &it| it.wrapping_add(sum));
    computes(&text, &input, &(0..64).map(word).collect::<Vec<_>>());
    for processor in FAMILIES {
        let selected = select(processor, &text);
        selected.has("k", "S_LOAD_DWORDX16_IMM").has("k", "S_LOAD_DWORDX8_IMM");
        assert_eq!(selected.count("k", "_LOAD_DWORDX4") - selected.count("k", "S_LOAD_DWORDX4"), 2);
    }
}

#[test]
fn clocks_and_cache_operations_select_where_they_exist() {
    // The name, the result, the pseudo, and the families that have it.
    let intrinsics = [
        ("amdgcn.s.memtime", "i64", "S_MEMTIME", 0..7),
        ("amdgcn.s.memrealtime", "i64", "S_MEMREALTIME", 2..7),
        ("amdgcn.s.dcache.inv", "void", "S_DCACHE_INV", 0..9),
        ("amdgcn.s.dcache.inv.vol", "void", "S_DCACHE_INV_VOL", 1..6),
        ("amdgcn.s.dcache.wb", "void", "S_DCACHE_WB", 2..6),
        ("amdgcn.s.dcache.wb.vol", "void", "S_DCACHE_WB_VOL", 2..6),
    ];
    let call = |name: &str, ty: &str| {
        let (result, value) = if ty == "void" { ("", "") } else { ("%v =", "%v") };
        format!("define {ty} @{name}() {{ {result} call {ty} @llvm.{name}() ret {ty} {value} }}\n")
    };
    for (index, processor) in FAMILIES.into_iter().enumerate() {
        let (present, absent): (Vec<_>, Vec<_>) =
            intrinsics.iter().partition(|row| row.3.contains(&index));
        let text: String = present.iter().map(|row| call(row.0, row.1)).collect();
        let selected = select(processor, &(text + &call("readcyclecounter", "i64")));
        for (name, _, pseudo, _) in present {
            selected.has(name, &format!("{pseudo};"));
        }
        for (name, ty, pseudo, _) in absent {
            refuses(processor, &call(name, ty), &format!("{processor} has no {pseudo}"));
        }
        refuses(processor, &call("amdgcn.s.get.waveid.in.workgroup", "i32"), "gfx1010");
        let counter = match processor {
            "gfx1030" | "gfx1100" => "S_GETREG_B32 38941",
            "gfx1200" => "S_GETREG_B32 63518",
            _ => "S_MEMTIME",
        };
        selected.has("readcyclecounter", counter);
    }
}
