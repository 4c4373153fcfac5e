//! Every conversion and dot product: LLVM's code and ours compute what the interpreter does.

use crate::intrinsics::spelling;
use crate::*;
use gisel::ir::{Intrinsic, IntrinsicType};
use gisel_amdgpu::Type;
use gisel_amdgpu::target::dialect::DIALECT;
use gisel_amdgpu::target::intrinsics::Legality;
use gisel_amdgpu_isa::Processor;
use gisel_amdgpu_run::{Arg, Buffer, Device, Launch, Runner};

const LANES: u32 = 4;
/// Enough for the widest operand.
const SLOT_BYTES: u32 = 128;

fn type_of(ty: IntrinsicType) -> Type {
    match ty {
        IntrinsicType::Is(ty) | IntrinsicType::Imm(ty) => ty,
        _ => Type::I32,
    }
}

/// Each lane has a slot for each operand. The immediates change with `turn`.
fn kernel_of(intrinsic: &Intrinsic, turn: usize) -> String {
    let (mut loads, mut arguments) = (String::new(), Vec::new());
    for (index, &param) in intrinsic.params.iter().enumerate() {
        let ty = spelling(type_of(param));
        if let IntrinsicType::Imm(bits) = param {
            arguments.push(format!("{ty} {}", (turn + index) % (1 << bits.bits().min(2))));
            continue;
        }
        let offset = index as u32 * LANES * SLOT_BYTES;
        loads += &format!(
            "%at{index} = getelementptr i8, ptr addrspace(1) %mine, i32 {offset}
             %x{index} = load {ty}, ptr addrspace(1) %at{index}, align 4\n"
        );
        arguments.push(format!("{ty} %x{index}"));
    }
    let (name, result) = (intrinsic.name, spelling(type_of(intrinsic.results[0])));
    format!(
        "define amdgpu_kernel void @k{turn}(ptr addrspace(1) %slots) {{
           %id = call i32 @llvm.amdgcn.workitem.id.x()
           %mine = getelementptr [{SLOT_BYTES} x i8], ptr addrspace(1) %slots, i32 %id
           {loads}
           %result = call {result} @{name}({})
           store {result} %result, ptr addrspace(1) %mine, align 4
           ret void
         }}\n",
        arguments.join(", ")
    )
}

fn result(runner: &mut Runner, turn: usize) -> Vec<u8> {
    // In every format these are numbers of a moderate size.
    let words =
        scrambled(6 * LANES * SLOT_BYTES / 4).into_iter().map(|it| it & 0xbfbf_bfbf | 0x3d01_3d01);
    let slots = Arg::Buffer(Buffer::new(words.flat_map(u32::to_le_bytes).collect()));
    let mut launch = Launch::new(&format!("k{turn}"), [LANES, 1, 1], [LANES, 1, 1], vec![slots]);
    runner.launch(&mut launch).unwrap();
    let slots = launch.buffer(0).unwrap();
    assert!(slots.undefined.is_empty(), "{:?}", slots.undefined);
    slots.bytes.clone()
}

fn all_agree(name: &str, count: usize) {
    let (target, processor) = (Target::new(name).unwrap(), Processor::from_name(name).unwrap());
    let is_wanted = |it: &&Intrinsic| {
        [".cvt.", "dot", ".ashr.pk.", ".bitop3", ".prng."].iter().any(|part| it.name.contains(part))
            && Legality::of(it.opcode).unwrap().needs.is_met(processor, processor.default_wave)
    };
    let intrinsics: Vec<_> = DIALECT.intrinsics.iter().filter(is_wanted).collect();
    assert_eq!(intrinsics.len(), count);
    let module = |is_in: fn(&str) -> bool| -> String {
        let numbered = intrinsics.iter().zip(0..).filter(|(it, _)| is_in(it.name));
        let kernels: String = numbered.map(|(it, turn)| kernel_of(it, turn)).collect();
        format!("target triple = \"amdgcn-amd-amdhsa\"\n{kernels}")
    };
    // LLVM 22 cannot select the first, and loses the bytes that the second should keep.
    let llvm_has = |name: &str| !name.contains("fdot2c") && !name.contains(".sr.pk.fp4.");
    let (mut context, text) = (context(&target), module(|_| true));
    let mut interpreter = Runner::interpret(context.read(&text).unwrap(), &target).unwrap();
    let selected = context.compile(&text, Stage::Selected).unwrap();
    let mut ours = Runner::load(&context.emit_object(selected).unwrap().bytes, &target).unwrap();
    let mut theirs = Llvm::find().map(|llvm| {
        let mut runner =
            Runner::load(&llvm.compile(&module(llvm_has), name).unwrap(), &target).unwrap();
        runner.tolerate_llvm_22();
        runner
    });
    for (turn, intrinsic) in intrinsics.iter().enumerate() {
        let expected = result(&mut interpreter, turn);
        if let Some(theirs) = theirs.as_mut().filter(|_| llvm_has(intrinsic.name)) {
            assert!(result(theirs, turn) == expected, "{} by llc", intrinsic.name);
        }
        assert!(result(&mut ours, turn) == expected, "{}", intrinsic.name);
    }
}

#[test]
fn on_gfx942() {
    all_agree("gfx942", 22);
}

#[test]
fn on_gfx950() {
    all_agree("gfx950", 79);
}

#[test]
fn on_gfx1200() {
    all_agree("gfx1200", 29);
}
