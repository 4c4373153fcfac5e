//! AMDGPU's opcodes on the interpreter.

use gisel::{Module, Stage, Type, mir};
use gisel_amdgpu::target::dialect::DIALECT;
use gisel_amdgpu::{Context, Target};
use gisel_amdgpu_isa::{GFX900, GFX1100};
use gisel_amdgpu_run::Interpreter;
use gisel_amdgpu_sim::{Arg, Buffer, Device, Launch};
use gisel_interp::{Format, Value};

/// Parses a body whose lines end in semicolons.
fn parse(body: &str) -> Module {
    mir::parse_body(&body.replace(';', "\n"), &DIALECT, Stage::Translated).unwrap()
}

#[test]
fn edge_values() {
    for (instruction, operands, expected) in [
        ("PERM %a, %b, %c", [0x8877_6655, 0x4433_2211, 0x0c0b_0400], 0x00ff_5511),
        ("SBFE %a, %b, %c", [0x8000_0000, 28, 8], 0xffff_fff8),
        ("UBFE %a, %b, %c", [0xabcd, 36, 8], 0xbc),
        ("FFBH_U32 %a", [0, 0, 0], 0xffff_ffff),
        ("FFBL_B32 %a", [0x80, 0, 0], 7),
        ("MUL_I24 %a, %b", [0x01ff_ffff, 2, 0], 0xffff_fffe),
        ("SAD_U8 %a, %b, %c", [0x00ff_0102, 0xff00_0201, 1], 513),
        ("LERP_U8 %a, %b, %c", [0xff01_0100, 0xff02_0200, 0x0100], 0xff01_0200),
        ("SDOT4 %a, %b, %c, 1", [0x80, 0x7f, 0x8000_0001], 0x8000_0000),
        ("UDOT4 %a, %b, %c, 0", [0x0203, 0x0405, 0xffff_ffff], 22),
    ] {
        let module = parse(&format!(
            "%a:_(i32) = G_ARGUMENT 0; %b:_(i32) = G_ARGUMENT 1; %c:_(i32) = G_ARGUMENT 2;
            %r:_(i32) = G_AMDGPU_{instruction}; G_RETURN %r"
        ));
        let results = Interpreter::new(&module, GFX1100)
            .call("f", &operands.map(|bits| Value::new(Type::I32, bits)));
        assert_eq!(results.unwrap()[0].to_u64(), Some(expected), "{instruction}");
    }
}

/// The helpers exist so that this sequence rounds correctly, which checks their scaling.
#[test]
fn the_division_sequence_is_correctly_rounded() {
    let mut rng = fastrand::Rng::with_seed(3);
    for ty in [Type::F32, Type::F64] {
        let format = Format::of(ty);
        let refine = if ty == Type::F64 {
            "%e1 = G_FMA %minus, %r1, %one; %r = G_FMA %r1, %e1, %r1; %q = G_FMUL %sn, %r"
        } else {
            "%r = COPY %r1; %q0 = G_FMUL %sn, %r; %e1 = G_FMA %minus, %q0, %sn; %q = G_FMA %e1, %r, %q0"
        };
        let body = format!(
            "%n = G_ARGUMENT 0; %d = G_ARGUMENT 1; %one = G_FCONSTANT {:#x};
            %sd:_({ty}), %unused:_(i1)= G_AMDGPU_DIV_SCALE %n, %d, 0;
            %sn:_({ty}), %rescale:_(i1)= G_AMDGPU_DIV_SCALE %n, %d, 1;
            %minus = G_FNEG %sd; %r0 = G_AMDGPU_RCP %sd; %e0 = G_FMA %minus, %r0, %one;
            %r1 = G_FMA %e0, %r0, %r0; {refine}; %e = G_FMA %minus, %q, %sn;
            %near = G_AMDGPU_DIV_FMAS %e, %r, %q, %rescale; %x = G_AMDGPU_DIV_FIXUP %near, %d, %n; G_RETURN %x",
            format.encode(1.0)
        );
        let module = parse(&body.replace(" = ", &format!(":_({ty}) = ")));
        for _ in 0..20_000 {
            let [n, d] = [(); 2]
                .map(|()| rng.u64(..) >> (64 - ty.bits()) >> (rng.u32(0..400).saturating_sub(340)));
            let arguments = [n, d].map(|bits| Value::new(ty, bits));
            let found = Interpreter::new(&module, GFX900).call("f", &arguments).unwrap()[0]
                .to_u64()
                .unwrap();
            let expected = format.encode(format.decode(n) / format.decode(d));
            let same = found == expected || format.is_nan(found) && format.is_nan(expected);
            assert!(same, "{arguments:?} gives {found:#x}, not {expected:#x}");
        }
    }
}

/// Launches four lanes that each store the `%r` of `body`, which may read `%id`.
fn lane_results(body: &str) -> Buffer {
    let module = parse(&format!(
        "bb.0:; %out:_(p1) = G_ARGUMENT 0; %id:_(i32) = G_AMDGPU_WORKITEM_ID_X;
        %zero:_(i32) = G_CONSTANT 0; %one:_(i32) = G_CONSTANT 1; %true:_(i1) = G_CONSTANT 1;
        %offset:_(i64) = G_ZEXT %id; %mine:_(p1) = G_PTR_ADD %out, %offset; {body};
        G_STORE %r, %mine :: (store (i8), align 1, addrspace 1); G_RETURN"
    ));
    let mut launch =
        Launch::new("f", [4, 1, 1], [4, 1, 1], vec![Arg::Buffer(Buffer::new(vec![0; 4]))]);
    Interpreter::new(&module, GFX1100).launch(&mut launch).unwrap();
    launch.buffer(0).unwrap().clone()
}

#[test]
fn lanes_meet_only_in_the_same_trip_of_a_loop_and_all_meet_after_it() {
    // Lane n votes in trip n and then leaves, so each votes alone.
    let body = "G_BR %bb.1; bb.1:; %i:_(i32) = PHI %zero, %bb.0, %next, %bb.3;
        %turn:_(i1) = G_ICMP intpred(eq), %i, %id; G_BRCOND %turn, %bb.2, %bb.3;
        bb.2:; %vote:_(i32) = G_AMDGPU_BALLOT %true; G_BR %bb.3;
        bb.3:; %alone:_(i32) = PHI %zero, %bb.1, %vote, %bb.2; %next:_(i32) = G_ADD %i, %one;
        G_BRCOND %turn, %bb.4, %bb.1;
        bb.4:; %all:_(i32) = G_AMDGPU_BALLOT %true; %r:_(i32) = G_XOR %all, %alone";
    assert_eq!(lane_results(body).bytes, [14, 13, 11, 7]);
}

#[test]
fn a_barrier_waits_for_every_lane() {
    let body = "G_STORE %id, %mine :: (store (i8), align 1, addrspace 1); G_AMDGPU_S_BARRIER;
        %r:_(i32) = G_LOAD %out :: (load (i32), align 4, addrspace 1); G_AMDGPU_S_BARRIER";
    let last_byte =
        body.replace("%r:", "%all:") + "; %n:_(i32) = G_CONSTANT 24; %r:_(i32) = G_LSHR %all, %n";
    assert_eq!(lane_results(&last_byte).bytes, [3; 4]);
}

#[test]
fn undefined_results_name_their_store() {
    let buffer = lane_results("%r:_(i32) = G_IMPLICIT_DEF");
    assert_eq!(buffer.undefined[0].range, 0..4);
    assert!(buffer.undefined[0].cause.contains("G_STORE"), "{}", buffer.undefined[0].cause);
}

#[test]
fn what_it_cannot_execute_is_an_error() {
    let target = Target::new("gfx1100").unwrap();
    for call in [
        "%r = call <8 x float> @llvm.amdgcn.wmma.f32.16x16x16.f16(<16 x half> undef, <16 x half> undef, <8 x float> undef)",
        "call void @llvm.amdgcn.raw.buffer.store.f32(float 1.0, <4 x i32> zeroinitializer, i32 0, i32 0, i32 0)",
    ] {
        let text = format!("define void @f() {{\n{call}\nret void\n}}");
        let module = Context::new(&target).compile(&text, Stage::Translated).unwrap();
        let error = Interpreter::new(&module, GFX1100).call("f", &[]).unwrap_err();
        assert!(error.to_string().contains("cannot execute"), "{error}");
    }
}
