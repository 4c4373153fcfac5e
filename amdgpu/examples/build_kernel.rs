//! Builds a kernel by calls, compiles it, and runs its code object on the simulator.
//!
//! `cargo run -p gisel-amdgpu --example build_kernel`

use gisel_amdgpu::build::{Access, BinaryOp, Signature};
use gisel_amdgpu::{Context, IntPredicate, Module, Target, Type};
use gisel_amdgpu_sim::{Arg, Buffer, Device, Launch, Simulator};

type AnyError = Box<dyn std::error::Error + Send + Sync>;

/// `out[i] = i!`, with a loop that each lane leaves at a time of its own.
fn build(target: &Target) -> gisel_amdgpu::Result<Module> {
    let mut module = target.builder();
    let signature = Signature::kernel("factorials").param(module.pointer("global")?);
    let mut f = module.function(signature)?;
    let (entry, test, multiply, done) = (f.current_block(), f.block(), f.block(), f.block());

    let one = f.int(Type::I32, 1)?;
    let i = f.intrinsic("llvm.amdgcn.workitem.id.x", Type::I32, &[])?;
    f.jump(test)?;

    f.switch_to(test)?;
    let (factor, product) = (f.phi(Type::I32)?, f.phi(Type::I32)?);
    f.add_input(factor, i, entry)?;
    f.add_input(product, one, entry)?;
    let goes_on = f.icmp(IntPredicate::Ugt, factor, one)?;
    f.branch(goes_on, multiply, done)?;

    f.switch_to(multiply)?;
    let next_product = f.binary(BinaryOp::Mul, product, factor)?;
    let next_factor = f.binary(BinaryOp::Sub, factor, one)?;
    f.add_input(factor, next_factor, multiply)?;
    f.add_input(product, next_product, multiply)?;
    f.jump(test)?;

    f.switch_to(done)?;
    let address = f.offset(f.param(0)?, i, 4)?;
    f.store(product, address, Access::new())?;
    f.ret(&[])?;
    f.finish()?;
    module.finish()
}

fn factorials(count: u32) -> Result<Vec<u32>, AnyError> {
    let target = Target::new("gfx1100")?;
    let object = Context::new(&target).emit_object(build(&target)?)?;

    let out = Arg::Buffer(Buffer::new(vec![0; 4 * count as usize]));
    let mut launch = Launch::new("factorials", [count, 1, 1], [count, 1, 1], vec![out]);
    Simulator::load(&object.bytes)?.launch(&mut launch)?;
    let (words, _) = launch.buffer(0).ok_or("no buffer")?.bytes.as_chunks();
    Ok(words.iter().copied().map(u32::from_le_bytes).collect())
}

fn main() -> Result<(), AnyError> {
    println!("{:?}", factorials(8)?);
    Ok(())
}

#[test]
fn the_kernel_gives_factorials() {
    assert_eq!(factorials(8).unwrap(), [1, 1, 2, 6, 24, 120, 720, 5040]);
}
