//! What the runtime and the ABI give a kernel, in forms that the corpus lacks.

use gisel_amdgpu_sim::{Arg, Buffer, Launch};
use gisel_tests::llvm::Llvm;

const TARGETS: [(&str, &str); 9] = [
    ("gfx700", ""),
    ("gfx803", ""),
    ("gfx900", ""),
    ("gfx942", ""),
    ("gfx1010", ""),
    ("gfx1030", ""),
    ("gfx1100", ""),
    ("gfx1100", "+wavefrontsize64"),
    ("gfx1200", ""),
];

/// Runs `body` for 70 work-items in groups of 48, and compares each one's `%r` with `expected`.
fn check(globals: &str, body: &str, expected: impl Fn(u32) -> u32) {
    let Some(llvm) = Llvm::find() else { return };
    for (cpu, features) in TARGETS {
        let ir = format!(
            r#"target triple = "amdgcn-amd-amdhsa"
            {globals}
            define amdgpu_kernel void @k(ptr addrspace(1) %out) #0 {{
              %item = call i32 @llvm.amdgcn.workitem.id.x()
              %group = call i32 @llvm.amdgcn.workgroup.id.x()
              %first = mul i32 %group, 48
              %id = add i32 %first, %item
              {body}
              %result = getelementptr i32, ptr addrspace(1) %out, i32 %id
              store i32 %r, ptr addrspace(1) %result
              ret void
            }}
            attributes #0 = {{ noinline "target-features"="{features}" }}"#
        );
        let mut simulator = gisel_tests::llvm::simulator(&llvm.compile(&ir, cpu).unwrap()).unwrap();
        let output = Arg::Buffer(Buffer::new(vec![0; 280]));
        let mut launch = Launch::new("k", [70, 1, 1], [48, 1, 1], vec![output]);
        launch.offset[1] = 9;
        simulator.run(&mut launch).unwrap_or_else(|error| panic!("{cpu} {features}: {error}"));
        let output = launch.buffer(0).unwrap();
        assert!(output.undefined.is_empty(), "{cpu} {features}: {:?}", output.undefined[0]);
        let expected: Vec<u8> = (0..70).flat_map(|id| expected(id).to_le_bytes()).collect();
        assert_eq!(output.bytes, expected, "{cpu} {features}");
    }
}

#[test]
fn recursion_through_a_relocated_function_pointer() {
    let globals = "
        @table = addrspace(1) global ptr @triangle
        define i32 @triangle(i32 %n) #0 {
          %done = icmp eq i32 %n, 0
          br i1 %done, label %base, label %step
        base:
          ret i32 0
        step:
          %less = sub i32 %n, 1
          %rest = call i32 @triangle(i32 %less)
          %sum = add i32 %rest, %n
          ret i32 %sum
        }";
    let body = "%f = load ptr, ptr addrspace(1) @table
        %r = call i32 %f(i32 %id)";
    check(globals, body, |id| id * (id + 1) / 2);
}

#[test]
fn a_flat_pointer_reaches_every_address_space() {
    let globals = "
        @local = addrspace(3) global [48 x i32] poison
        @global = addrspace(1) global [70 x i32] zeroinitializer
        define void @set(ptr %p, i32 %value) #0 {
          store i32 %value, ptr %p
          ret void
        }";
    let body = "%private = alloca i32, addrspace(5)
        %in_local = getelementptr i32, ptr addrspace(3) @local, i32 %item
        %in_global = getelementptr i32, ptr addrspace(1) @global, i32 %id
        %p = addrspacecast ptr addrspace(5) %private to ptr
        %l = addrspacecast ptr addrspace(3) %in_local to ptr
        %g = addrspacecast ptr addrspace(1) %in_global to ptr
        call void @set(ptr %p, i32 %id)
        call void @set(ptr %l, i32 %item)
        call void @set(ptr %g, i32 1000)
        %a = load i32, ptr addrspace(5) %private
        %b = load i32, ptr addrspace(3) %in_local
        %c = load i32, ptr addrspace(1) %in_global
        %ab = mul i32 %a, %b
        %r = add i32 %ab, %c";
    check(globals, body, |id| id * (id % 48) + 1000);
}

#[test]
fn hidden_arguments_and_the_packet_describe_the_launch() {
    let body = "%hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
        %packet = call ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()
        %which = urem i32 %id, 6
        %in_packet = icmp eq i32 %which, 5
        %base = select i1 %in_packet, ptr addrspace(4) %packet, ptr addrspace(4) %hidden
        %offset = extractelement <6 x i32> <i32 0, i32 12, i32 18, i32 48, i32 64, i32 12>, i32 %which
        %field = getelementptr i8, ptr addrspace(4) %base, i32 %offset
        %value = load i16, ptr addrspace(4) %field
        %r = zext i16 %value to i32";
    check("", body, |id| [1, 48, 22, 9, 3, 70][id as usize % 6]);
}

#[test]
fn a_vector_is_indexed_through_m0() {
    let elements: Vec<String> = (0..32).map(|index| format!("i32 {}", 100 * index)).collect();
    let body = format!(
        "%index = and i32 %id, 31
        %changed = insertelement <32 x i32> <{}>, i32 7, i32 %group
        %r = extractelement <32 x i32> %changed, i32 %index",
        elements.join(", ")
    );
    check("", &body, |id| if id % 32 == id / 48 { 7 } else { id % 32 * 100 });
}

#[test]
fn a_narrow_atomic_ends_beside_bytes_that_were_never_written() {
    let body = "%word = getelementptr i32, ptr addrspace(3) @words, i32 %item
        %within = urem i32 %id, 3
        %byte = getelementptr i8, ptr addrspace(3) %word, i32 %within
        %start = trunc i32 %id to i8
        store i8 %start, ptr addrspace(3) %byte
        %added = atomicrmw add ptr addrspace(3) %byte, i8 200 monotonic
        %swapped = cmpxchg ptr addrspace(3) %byte, i8 201, i8 7 monotonic monotonic
        %value = load i8, ptr addrspace(3) %byte
        %r = zext i8 %value to i32";
    let expected = |id| if id == 1 { 7 } else { (id + 200) % 256 };
    check("@words = addrspace(3) global [48 x i32] poison", body, expected);
}

#[test]
fn ids_on_three_axes_and_preloaded_arguments_arrive() {
    let Some(llvm) = Llvm::find() else { return };
    let mut ir = r#"target triple = "amdgcn-amd-amdhsa"
        define amdgpu_kernel void @k(ptr addrspace(1) inreg %out, i16 inreg %start) {
          %sum0 = add i32 0, 0
        "#
    .to_owned();
    let ids = ["workitem", "workgroup"].map(|kind| ["x", "y", "z"].map(|axis| (kind, axis)));
    for (bit, (kind, axis)) in ids.concat().into_iter().enumerate() {
        ir += &format!(
            "%id{bit} = call i32 @llvm.amdgcn.{kind}.id.{axis}()
            %bit{bit} = shl i32 %id{bit}, {bit}
            %sum{} = add i32 %sum{bit}, %bit{bit}\n",
            bit + 1
        );
    }
    ir += "%id = trunc i32 %sum6 to i16
        %value = add i16 %id, %start
        %place = getelementptr i16, ptr addrspace(1) %out, i32 %sum6
        store i16 %value, ptr addrspace(1) %place
        ret void
        }";
    for cpu in ["gfx803", "gfx942", "gfx1030", "gfx1200"] {
        let mut simulator = gisel_tests::llvm::simulator(&llvm.compile(&ir, cpu).unwrap()).unwrap();
        let args = vec![Arg::Buffer(Buffer::new(vec![0; 128])), Arg::Value(vec![0, 1])];
        let mut launch = Launch::new("k", [4, 4, 4], [2, 2, 2], args);
        simulator.run(&mut launch).unwrap_or_else(|error| panic!("{cpu}: {error}"));
        let expected: Vec<u8> = (256..320_u16).flat_map(u16::to_le_bytes).collect();
        assert_eq!(launch.buffer(0).unwrap().bytes, expected, "{cpu}");
    }
}
