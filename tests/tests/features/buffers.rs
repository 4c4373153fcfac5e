use crate::*;

const MAKE: &str = "call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1";
const RAW: &str = "@llvm.amdgcn.raw.ptr.buffer";

/// A function with a uniform descriptor `%r` and scalar `%s`, and divergent words `%x` and `%y`.
fn function(name: &str, result: &str, body: &str) -> String {
    format!(
        "define {result} @{name}(ptr addrspace(8) inreg %r, i32 inreg %s, i32 %x, i32 %y) {{ {body} }}\n"
    )
}

fn atomic(name: &str, ty: &str, returns: bool) -> String {
    let data = vec![format!("{ty} %d"); if name == "cmpswap" { 2 } else { 1 }].join(", ");
    format!(
        "define {ty} @{name}_{ty}_{returns}(<4 x i32> inreg %r, {ty} %d, i32 %x) {{
           %v = call {ty} @llvm.amdgcn.raw.buffer.atomic.{name}.{ty}({data}, <4 x i32> %r, i32 %x, i32 0, i32 2)
           ret {ty} {}
         }}\n",
        if returns { "%v" } else { "%d" }
    )
}

#[test]
fn atomics_return_only_what_is_used() {
    let names = "swap cmpswap add sub smin umin smax umax and or xor inc dec".split(' ');
    let all =
        |name| [atomic(name, "i32", true), atomic(name, "i64", true), atomic(name, "i32", false)];
    let text = names.clone().flat_map(all).collect::<String>();
    for processor in FAMILIES {
        let selected = select(processor, &text);
        let form = if processor == "gfx1200" { "VBUFFER_OFFEN" } else { "OFFEN" };
        for name in names.clone() {
            let stem = format!("BUFFER_ATOMIC_{}", name.to_uppercase());
            selected
                .has(&format!("{name}_i32_true"), &format!("{stem}_{form}_RTN"))
                .has(&format!("{name}_i32_true"), ", 0, 3;")
                .has(&format!("{name}_i64_true"), &format!("{stem}_X2_{form}_RTN"))
                .has(&format!("{name}_i32_false"), &format!("{stem}_{form} "))
                .has(&format!("{name}_i32_false"), ", 0, 2;");
        }
    }
    let floats = ["fadd", "fmin", "fmax"].map(|name| atomic(name, "float", true)).concat();
    select("gfx1100", &floats).has("fadd_float_true", "BUFFER_ATOMIC_ADD_F32_OFFEN_RTN");
    select("gfx942", &atomic("fmax", "double", true)).has("fmax_double_true", "MAX_F64");
    refuses("gfx900", &floats, "gfx900 has no BUFFER_ATOMIC_ADD_F32");
    refuses("gfx900", &atomic("add", "i16", true), "no atomic instruction takes that type");
}

#[test]
fn wrong_calls_are_errors() {
    let call = |ty, arguments| {
        function("f", ty, &format!("%v = call {ty} {RAW}.load.i32({arguments}) ret {ty} %v"))
    };
    for (arguments, cause) in [
        ("ptr addrspace(8) %r", "needs 4 arguments"),
        ("i32 %x, i32 %x, i32 0, i32 0", "argument 1 must be p8"),
        ("ptr addrspace(8) %r, i32 %x, i32 0, i32 %x", "argument 4 must be a constant"),
    ] {
        let mut context = context(&Target::new("gfx900").unwrap());
        let error = context.compile(call("i32", arguments), Stage::Selected).unwrap_err();
        assert!(error.kind() == ErrorKind::Invalid && error.message().contains(cause), "{error}");
    }
    refuses("gfx900", &call("i1", "ptr addrspace(8) %r, i32 %x, i32 0, i32 0"), "whole bytes");
}

#[test]
fn accesses_past_the_end_read_zero_and_write_nothing() {
    let text = kernel(&format!(
        "%from = {MAKE}(ptr addrspace(1) %in, i16 0, i64 160, i32 FLAGS)
         %to = {MAKE}(ptr addrspace(1) %out, i16 0, i64 240, i32 FLAGS)
         %at = shl i32 %id, 2
         %next = add i32 %at, 4
         %bytes = call <3 x i8> {RAW}.load.v3i8(ptr addrspace(8) %from, i32 %next, i32 0, i32 0)
         %narrow = bitcast <3 x i8> %bytes to i24
         %v = zext i24 %narrow to i32
         call void {RAW}.store.i32(i32 %v, ptr addrspace(8) %to, i32 %at, i32 0, i32 0)"
    ));
    let input = scrambled(40);
    let word = |id: usize| input.get(id + 1).map_or(0, |word| word & 0xff_ffff);
    let output: Vec<_> = (0..64).map(|id| if id < 60 { word(id) } else { 0xcdcd_cdcd }).collect();
    computes(&text, &input, &output);
}

#[test]
fn a_divergent_descriptor_runs_once_for_each_value() {
    let text = kernel(&format!(
        "%group = urem i32 %id, 5
         %base = getelementptr [16 x i32], ptr addrspace(1) %in, i32 %group
         %from = {MAKE}(ptr addrspace(1) %base, i16 0, i64 64, i32 FLAGS)
         %odd = and i32 %id, 1
         %skip = shl i32 %odd, 2
         %at = and i32 %id, 24
         %pair = call <2 x i32> {RAW}.load.v2i32(ptr addrspace(8) %from, i32 %at, i32 %skip, i32 0)
         %a = extractelement <2 x i32> %pair, i32 0
         %b = extractelement <2 x i32> %pair, i32 1
         %to = {MAKE}(ptr addrspace(1) %mine, i16 0, i64 4, i32 FLAGS)
         call void {RAW}.store.i32(i32 %a, ptr addrspace(8) %to, i32 0, i32 0, i32 0)
         %old = call i32 {RAW}.atomic.cmpswap.i32(i32 %b, i32 %a, ptr addrspace(8) %to, i32 0, i32 0, i32 0)
         %half = lshr i32 %old, 1
         %unused = call i32 {RAW}.atomic.add.i32(i32 %half, ptr addrspace(8) %to, i32 0, i32 0, i32 0)"
    ));
    let input = scrambled(80);
    let word = |id: usize| {
        let at = id % 5 * 16 + (id & 24) / 4 + id % 2;
        input[at + 1].wrapping_add(input[at] >> 1)
    };
    computes(&text, &input, &(0..64).map(word).collect::<Vec<_>>());
    for processor in FAMILIES {
        assert_eq!(select(processor, &text.replace("FLAGS", "0")).count("k", "SI_LOOP"), 4);
    }
}

#[test]
fn a_descriptor_from_a_loop_that_lanes_leave_apart_is_divergent() {
    let text = kernel(&format!(
        "br label %loop
         loop:
         %i = phi i32 [0, %entry], [%next, %loop]
         %base = getelementptr i32, ptr addrspace(1) %in, i32 %i
         %from = {MAKE}(ptr addrspace(1) %base, i16 0, i64 4, i32 FLAGS)
         %first = call i32 {RAW}.load.i32(ptr addrspace(8) %from, i32 0, i32 0, i32 0)
         %next = add i32 %i, 1
         %limit = and i32 %id, 7
         %again = icmp ult i32 %i, %limit
         br i1 %again, label %loop, label %after
         after:
         %second = call i32 {RAW}.load.i32(ptr addrspace(8) %from, i32 0, i32 0, i32 1)
         %v = add i32 %first, %second
         store i32 %v, ptr addrspace(1) %mine"
    ));
    let input = scrambled(8);
    computes(&text, &input, &(0..64).map(|id| input[id % 8].wrapping_mul(2)).collect::<Vec<_>>());
}
