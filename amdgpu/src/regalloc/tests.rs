use super::check::Checker;
use super::frame::Frame;
use super::*;
use crate::target::registers::{numbers, sgprs, vgprs};
use crate::{Context, Stage};
use gisel::ir::{Bank, Operand};

const KERNEL: &str = "
    define amdgpu_kernel void @k(ptr addrspace(1) %p, i32 %n) {
      %id = call i32 @llvm.amdgcn.workitem.id.x()
      %q = getelementptr <4 x i32>, ptr addrspace(1) %p, i32 %id
      %v = load <4 x i32>, ptr addrspace(1) %q
      %w = shufflevector <4 x i32> %v, <4 x i32> poison, <4 x i32> <i32 1, i32 0, i32 3, i32 3>
      %x = insertelement <4 x i32> %w, i32 %n, i32 2
      store <4 x i32> %x, ptr addrspace(1) %q
      ret void
    }";

fn selected(target: &Target, text: &str) -> Function {
    let module = Context::new(target).compile(text, Stage::Selected).unwrap();
    module.functions[module.function_named("k").unwrap()].clone()
}

#[test]
fn the_checker_refuses_each_wrong_source_and_each_lost_instruction() {
    for (processor, starves) in [("gfx900", false), ("gfx1100", false), ("gfx1100", true)] {
        let target = Target::new(processor).unwrap();
        let mut function = selected(&target, KERNEL);
        let before = function.body.clone();
        let mut allocator = Allocator { starves, ..Allocator::default() };
        allocator.run(&target, &mut function).unwrap();
        let frame = Frame::new(target.processor, target.wave, &mut function).unwrap();
        let abi = Abi::new(&function, target.processor, target.wave);
        let arguments = abi.place(Input::KernargPtr).map(|place| place.reg);
        let exec = &allocator.exec;
        let passes = |after: &Body| {
            Checker { before: &before, after, exec, frame, arguments, splits: &[] }.run().is_ok()
        };
        let good = &function.body;
        assert!(passes(good));
        for (position, &inst) in good.insts(Block::ENTRY).iter().enumerate() {
            let mut wrong = good.clone();
            wrong.insts_mut(Block::ENTRY).remove(position);
            // A reload may find its value in the register still.
            let may_be_idle = starves && inst.index() >= before.inst_count();
            assert!(may_be_idle || !passes(&wrong), "{processor}: without instruction {position}");
            for (index, &operand) in good.uses(inst).iter().enumerate() {
                let Operand::Phys(reg) = operand else { continue };
                let Some((bank, regs)) = numbers(reg) else { continue };
                let file = if bank == Bank::Vector { vgprs } else { sgprs };
                let mut wrong = good.clone();
                wrong.uses_mut(inst)[index] = Operand::Phys(file(64, regs.len() as u8));
                assert!(!passes(&wrong), "{processor}: operand {index} of instruction {position}");
            }
        }
    }
}

#[test]
fn the_budget_follows_the_attributes() {
    for (processor, attributes, vgprs) in [
        ("gfx900", "", 64),
        ("gfx900", r#""amdgpu-flat-work-group-size"="1,512""#, 128),
        ("gfx900", r#""amdgpu-flat-work-group-size"="1,256""#, 256),
        ("gfx900", r#""amdgpu-waves-per-eu"="8""#, 32),
        ("gfx900", r#""amdgpu-waves-per-eu"="2""#, 64),
        ("gfx1100", "", 192),
        ("gfx1100", r#""amdgpu-waves-per-eu"="16,16""#, 96),
        ("gfx1030", "", 128),
    ] {
        let target = Target::new(processor).unwrap();
        let text = format!("define amdgpu_kernel void @k() {attributes} {{ ret void }}");
        let budget = Budget::new(target.processor, target.wave, &selected(&target, &text));
        assert_eq!(budget.allowed[File::Vector].len(), vgprs, "{processor} {attributes}");
    }
}
