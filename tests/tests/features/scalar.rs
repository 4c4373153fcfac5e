use crate::*;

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
        refuses(processor, &call("amdgcn.s.get.waveid.in.workgroup", "i32"), "has no S_GET_WAVEID");
        let counter = match processor {
            "gfx1030" | "gfx1100" => "S_GETREG_B32 38941",
            "gfx1200" => "S_GETREG_B32 63518",
            _ => "S_MEMTIME",
        };
        selected.has("readcyclecounter", counter);
    }
}
