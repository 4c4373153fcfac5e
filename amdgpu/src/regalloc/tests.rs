use super::check::Checker;
use super::*;
use crate::target::registers::{numbers, sgprs, vgprs};
use crate::{Context, Stage};
use gisel::ir::{Bank, Entity, Operand};

const NONE: RegisterLimit = RegisterLimit::NONE;
const FEWEST: RegisterLimit = RegisterLimit { sgprs: 1, vgprs: 1, agprs: 0 };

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

/// Runs the passes that come before `assign`.
fn spilled(
    target: &Target,
    function: &mut Function,
    limit: RegisterLimit,
) -> (MachinePasses, Allocator) {
    let (mut machine, mut allocator) = (MachinePasses::default(), Allocator::default());
    machine.lay_out_frame(target, function).unwrap();
    machine.sort_blocks(function);
    machine.lower_exec(target, function).unwrap();
    allocator.flatten(&machine, target, function, limit, false).unwrap();
    allocator.find_liveness(&machine);
    allocator.schedule(&machine, function).unwrap();
    allocator.spill(&machine, function).unwrap();
    (machine, allocator)
}

#[test]
fn spilled_code_prints_with_its_tuples_kills_and_slots() {
    let target = Target::new("gfx1100").unwrap();
    let module = Context::new(&target).compile(KERNEL, Stage::Selected).unwrap();
    let mut function = selected(&target, KERNEL);
    let (machine, allocator) = spilled(&target, &mut function, FEWEST);
    let text = allocator.print(&machine, &module, &function);
    for part in [
        "bb.0:  ; pressure: ",
        " in $vgpr0 = INPUTS",
        "] = GLOBAL_LOAD_DWORDX4",
        "killed %v",
        "  SPILL ",
        " = RELOAD slot ",
    ] {
        assert!(text.contains(part), "no {part:?} in\n{text}");
    }
}

#[test]
fn the_checker_refuses_each_wrong_source_and_each_lost_instruction() {
    for (processor, limit) in [("gfx900", NONE), ("gfx1100", NONE), ("gfx1100", FEWEST)] {
        let target = Target::new(processor).unwrap();
        let mut function = selected(&target, KERNEL);
        let before = function.body.clone();
        let (machine, mut allocator) = spilled(&target, &mut function, limit);
        allocator.assign(&machine, &mut function).unwrap();
        let (exec, frame) = (&machine.exec, machine.frame(&target, &function));
        let kernarg_pointer = allocator.constraints.unwrap().kernarg_pointer;
        let passes = |after: &Body| {
            Checker { before: &before, after, exec, frame, kernarg_pointer, splits: &[] }
                .run()
                .is_ok()
        };
        let good = &function.body;
        assert!(passes(good));
        for (position, &inst) in good.insts(Block::ENTRY).iter().enumerate() {
            let mut wrong = good.clone();
            wrong.insts_mut(Block::ENTRY).remove(position);
            // A reload may find its value in the register still.
            let may_be_idle = limit == FEWEST && inst.index() >= before.inst_count();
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
fn the_checker_refuses_a_repeated_load_of_anything_else() {
    let text = "
        define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(4) %table, i32 %n) {
          %v = load <8 x i32>, ptr addrspace(4) %table
          store volatile <8 x i32> %v, ptr addrspace(1) %out
          %skips = icmp eq i32 %n, 0
          br i1 %skips, label %done, label %again
        again:
          store volatile <8 x i32> %v, ptr addrspace(1) %out
          br label %done
        done:
          ret void
        }";
    let target = Target::new("gfx1100").unwrap();
    let mut function = selected(&target, text);
    let (mut machine, mut allocator) = (MachinePasses::default(), Allocator::default());
    machine.lay_out_frame(&target, &mut function).unwrap();
    machine.sort_blocks(&mut function);
    machine.lower_exec(&target, &mut function).unwrap();
    allocator.flatten(&machine, &target, &mut function, FEWEST, true).unwrap();
    allocator.find_liveness(&machine);
    allocator.schedule(&machine, &mut function).unwrap();
    allocator.spill(&machine, &function).unwrap();
    allocator.assign(&machine, &mut function).unwrap();
    let (before, good) = (allocator.original.clone().unwrap(), &function.body);
    let is_repeated = |&&inst: &&gisel::ir::Inst| {
        inst.index() >= before.inst_count() && good.mem(inst).is_some_and(|it| it.ty.bits() == 256)
    };
    let load =
        *good.blocks().flat_map(|it| good.insts(it)).find(is_repeated).expect("a second load");
    let (base, offset) = (good.uses(load)[0], good.uses(load)[1]);
    for (operands, is_right) in [
        ([base, offset], true),
        ([base, Operand::Imm(4)], false),
        ([Operand::Phys(sgprs(64, 2)), offset], false),
    ] {
        let mut function = function.clone();
        function.body.uses_mut(load)[..2].copy_from_slice(&operands);
        allocator.original = Some(before.clone());
        assert_eq!(allocator.check(&machine, &function).is_ok(), is_right, "{operands:?}");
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
        let budget = Budget::new(&target, &selected(&target, &text));
        assert_eq!(budget.allowed[File::Vector].len(), vgprs, "{processor} {attributes}");
    }
}
