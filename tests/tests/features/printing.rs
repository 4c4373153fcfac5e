//! `printf`, assertions and `malloc`: what the compiler makes of them, and how the simulator serves them.

use crate::*;
use gisel_amdgpu_sim::{Arg, Buffer, Error, FaultKind, Launch};

/// Runs `k` with an output of 64 words, from our code and from LLVM's.
fn launches(processor: &str, text: &str, items: u32) -> Vec<(Result<(), Error>, Launch)> {
    let ours = context(&Target::new(processor).unwrap()).compile_object(text).unwrap().bytes;
    let theirs = Llvm::find().map(|llvm| llvm.compile(text, processor).unwrap());
    let theirs = theirs.map(|object| gisel_tests::llvm::simulator(&object).unwrap());
    let run = |mut simulator: Simulator| {
        let buffers = vec![Arg::Buffer(Buffer::new(vec![0; 256])); 2];
        let mut launch = Launch::new("k", [items, 1, 1], [items, 1, 1], buffers);
        (simulator.run(&mut launch).map(drop), launch)
    };
    theirs.into_iter().chain([Simulator::load(&ours).unwrap()]).map(run).collect()
}

fn words(launch: &Launch) -> Vec<u32> {
    launch.buffer(0).unwrap().bytes.as_chunks().0.iter().map(|&it| u32::from_le_bytes(it)).collect()
}

fn text(bytes: &[u8]) -> &str {
    str::from_utf8(bytes).unwrap()
}

/// The device library's protocol, for one lane at a time. It gives the first word of the answer.
const HOSTCALL: &str = r#"
    define internal i64 @hostcall(i32 %service, <8 x i64> %words) alwaysinline {
    entry:
      %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
      %slot = getelementptr i8, ptr addrspace(4) %hidden, i64 80
      %buffer = load ptr addrspace(1), ptr addrspace(4) %slot
      %fields = load volatile { ptr addrspace(1), ptr addrspace(1), ptr addrspace(1), i64, i64, i64 }, ptr addrspace(1) %buffer
      %headers = extractvalue { ptr addrspace(1), ptr addrspace(1), ptr addrspace(1), i64, i64, i64 } %fields, 0
      %payloads = extractvalue { ptr addrspace(1), ptr addrspace(1), ptr addrspace(1), i64, i64, i64 } %fields, 1
      %doorbell = extractvalue { ptr addrspace(1), ptr addrspace(1), ptr addrspace(1), i64, i64, i64 } %fields, 2
      %packet = extractvalue { ptr addrspace(1), ptr addrspace(1), ptr addrspace(1), i64, i64, i64 } %fields, 3
      %mask = extractvalue { ptr addrspace(1), ptr addrspace(1), ptr addrspace(1), i64, i64, i64 } %fields, 5
      %index = and i64 %packet, %mask
      %header = getelementptr [3 x i64], ptr addrspace(1) %headers, i64 %index
      %payload = getelementptr [512 x i64], ptr addrspace(1) %payloads, i64 %index
      store <8 x i64> %words, ptr addrspace(1) %payload, align 8
      %request = insertelement <6 x i32> <i32 0, i32 0, i32 1, i32 0, i32 0, i32 1>, i32 %service, i32 4
      store <6 x i32> %request, ptr addrspace(1) %header, align 8
      %ready = getelementptr i8, ptr addrspace(1) %buffer, i64 32
      store atomic i64 %packet, ptr addrspace(1) %ready release, align 8
      %value = getelementptr i8, ptr addrspace(1) %doorbell, i64 8
      %rung = atomicrmw add ptr addrspace(1) %value, i64 1 release
      %control = getelementptr i8, ptr addrspace(1) %header, i64 20
      br label %wait
    wait:
      %flags = load atomic i32, ptr addrspace(1) %control acquire, align 4
      %is_done = icmp eq i32 %flags, 0
      br i1 %is_done, label %done, label %wait
    done:
      %answer = load i64, ptr addrspace(1) %payload
      ret i64 %answer
    }"#;

#[test]
fn a_message_by_host_call_is_printed_even_if_the_kernel_then_traps() {
    let format = u64::from_le_bytes(*b"%d, %s\n\0");
    let string = u64::from_le_bytes(*b"failed\0\0");
    let body = format!(
        "%first = call i64 @hostcall(i32 2, <8 x i64> <i64 65, i64 1, i64 {format}, i64 0, i64 0, i64 0, i64 0, i64 0>)
         %last = or i64 %first, 2
         %rest = insertelement <8 x i64> <i64 0, i64 -7, i64 {string}, i64 0, i64 0, i64 0, i64 0, i64 0>, i64 %last, i32 0
         %count = call i64 @hostcall(i32 2, <8 x i64> %rest)
         %is_right = icmp eq i64 %count, 11
         br i1 %is_right, label %trap, label %done
       trap:
         call void @llvm.trap()
         unreachable
       done:"
    );
    for (result, launch) in launches("gfx942", &(kernel(&body) + HOSTCALL), 1) {
        assert!(matches!(result, Err(Error::Fault(fault)) if fault.kind == FaultKind::Trap));
        assert_eq!(
            [text(&launch.printed.stdout), text(&launch.printed.stderr)],
            ["", "-7, failed\n"]
        );
    }
}

#[test]
fn the_host_allocates_aligned_blocks_and_a_freed_one_is_out_of_bounds() {
    let program = |last: &str| {
        let body = format!(
            "%address = call i64 @hostcall(i32 3, <8 x i64> <i64 0, i64 4096, i64 0, i64 0, i64 0, i64 0, i64 0, i64 0>)
             %block = inttoptr i64 %address to ptr addrspace(1)
             %low = trunc i64 %address to i32
             %marked = or i32 %low, 5
             store volatile i32 %marked, ptr addrspace(1) %block
             %x = load volatile i32, ptr addrspace(1) %block
             store i32 %x, ptr addrspace(1) %mine
             %free = insertelement <8 x i64> zeroinitializer, i64 %address, i32 0
             %freed = call i64 @hostcall(i32 3, <8 x i64> %free)
             {last}"
        );
        launches("gfx1100", &(kernel(&body) + HOSTCALL), 1)
    };
    for (result, launch) in program("") {
        result.unwrap();
        assert_eq!(words(&launch)[0], 5);
    }
    for (last, cause) in [
        ("store volatile i32 1, ptr addrspace(1) %block", "of a freed block"),
        ("%again = call i64 @hostcall(i32 3, <8 x i64> %free)", "which is not allocated"),
        ("%other = call i64 @hostcall(i32 9, <8 x i64> %free)", "no host service 9"),
    ] {
        for (result, _) in program(last) {
            let error = result.unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}

#[test]
fn hips_buffered_records_name_their_format_by_hash_or_hold_it() {
    let format = u32::from_le_bytes(*b"%x!\0");
    let body = format!(
        "%hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
         %slot = getelementptr i8, ptr addrspace(4) %hidden, i64 72
         %buffer = load ptr addrspace(1), ptr addrspace(4) %slot
         store i32 40, ptr addrspace(1) %buffer
         %records = getelementptr i8, ptr addrspace(1) %buffer, i64 8
         store <10 x i32> <i32 82, i32 171, i32 0, i32 0, i32 1073217536,
                           i32 81, i32 {format}, i32 0, i32 255, i32 0>, ptr addrspace(1) %records, align 4"
    );
    let module = kernel(&body) + "\n!llvm.printf.fmts = !{!0}\n!0 = !{!\"0:0:ab,%.2f\\0A\"}";
    for (result, launch) in launches("gfx942", &module, 1) {
        result.unwrap();
        assert_eq!([text(&launch.printed.stdout), text(&launch.printed.stderr)], ["1.50\n", "ff!"]);
    }
}

const PRINTS: &str = r#"
    @format = private addrspace(4) constant [43 x i8] c"%d: %u %ld%% %s%s|%s %f %.1f %e %v3hhd %c\0A\00"
    @word = private addrspace(4) constant [8 x i8] c"a hello\00"
    @empty = private addrspace(4) constant [1 x i8] zeroinitializer
    declare i32 @printf(ptr addrspace(4), ...)
    define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
      %id = call i32 @llvm.amdgcn.workitem.id.x()
      %byte = trunc i32 %id to i8
      %negative = sub i8 -1, %byte
      %float = uitofp i32 %id to float
      %double = fpext float %float to double
      %bytes = insertelement <3 x i8> <i8 -3, i8 0, i8 9>, i8 %byte, i32 1
      %unknown = addrspacecast ptr addrspace(1) %in to ptr addrspace(4)
      %status = call i32 (ptr addrspace(4), ...) @printf(ptr addrspace(4) @format, i8 %negative, i8 %negative,
          i64 -5000000000, ptr addrspace(4) getelementptr (i8, ptr addrspace(4) @word, i64 2),
          ptr addrspace(4) @empty, ptr addrspace(4) %unknown, double %double, double 2.5, double %double,
          <3 x i8> %bytes, i32 33)
      %mine = getelementptr i32, ptr addrspace(1) %out, i32 %id
      %marked = add i32 %status, 7
      store i32 %marked, ptr addrspace(1) %mine
      ret void
    }"#;

const PRINTED: &str = "-1: 255 -5000000000% hello|??? 0.000000 2.5 0.000000e+00 -3,0,9 !\n\
                       -2: 254 -5000000000% hello|??? 1.000000 2.5 1.000000e+00 -3,1,9 !\n";

/// An allocator that never finds the buffer full, or always does.
fn allocator(result: &str) -> String {
    format!(
        "define ptr addrspace(1) @__printf_alloc(i32 %bytes) {{
           %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
           %slot = getelementptr i8, ptr addrspace(4) %hidden, i64 72
           %buffer = load ptr addrspace(1), ptr addrspace(4) %slot
           %is_full = icmp eq ptr addrspace(1) {result}, null
           %taken = select i1 %is_full, i32 0, i32 %bytes
           %used = atomicrmw add ptr addrspace(1) %buffer, i32 %taken monotonic
           %start = getelementptr [8 x i8], ptr addrspace(1) %buffer, i32 1, i32 %used
           %given = select i1 %is_full, ptr addrspace(1) null, ptr addrspace(1) %start
           ret ptr addrspace(1) %given
         }}"
    )
}

#[test]
fn opencls_printf_writes_what_llvms_does() {
    for (buffer, printed, status) in [("%buffer", PRINTED, 7), ("null", "", 6)] {
        for (result, launch) in launches("gfx1100", &(allocator(buffer) + PRINTS), 2) {
            result.unwrap();
            assert_eq!(text(&launch.printed.stdout), printed);
            assert_eq!(words(&launch)[..2], [status; 2]);
        }
    }
}

#[test]
fn opencls_printf_needs_no_device_library() {
    let cases = one_case(&[0], &[7, 7]).replace("64, 1, 1", "2, 1, 1");
    passes("gfx900", PRINTS, &cases);
    let object = context(&Target::new("gfx942").unwrap()).compile_object(PRINTS).unwrap();
    let case = &CaseFile::parse(&cases).unwrap().cases[0];
    let verdict = case.run(&mut Simulator::load(&object.bytes).unwrap());
    assert_eq!(text(&verdict.printed.stdout), PRINTED);

    let variable = PRINTS.replace("constant [43", "global [43");
    refuses("gfx942", &variable, "`printf` needs a format that is a constant string");
}
