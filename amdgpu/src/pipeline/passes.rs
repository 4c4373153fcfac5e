//! The passes that only AMDGPU has: a name and a purpose for each, and where its memory is.

use super::Backend;
use crate::banks::split_vector_loads;
use crate::machine::has_packed_floats;
use crate::target::convention;
use crate::target::function_info::FunctionInfo;
use gisel::Module;
use gisel::ir::{Body, Function, LineRow};
use gisel::limits::HUGE;
use gisel::target::ModulePass;
use gisel_amdgpu_isa::Features;

type Pass = gisel::target::Pass<Backend>;

/// Declares passes that always count as a change. Each gets the back end and the function.
macro_rules! passes {
    ($($constant:ident $name:literal, $purpose:literal, |$b:ident, $f:ident| $run:expr $(, $more:ident($value:expr))*;)*) => {$(
        pub const $constant: Pass = Pass::new($name, $purpose, |compiler, unit| {
            let ($b, $f) = (&mut compiler.target, unit.function());
            $b.target = $b.target.for_function($f);
            $run;
            Ok(true)
        })$(.$more($value))*;
    )*};
}

fn allocator_code(b: &Backend, module: &Module, function: &Function) -> String {
    b.allocator.print(&b.machine, module, function)
}

fn machine_code(b: &Backend, module: &Module, _: &Function) -> String {
    b.emitter.display(&b.target, module).to_string()
}

pub const BIND_PRINTF: ModulePass<Backend> =
    ModulePass::new("bind-printf", "makes OpenCL's printf write to its buffer", |_, module| {
        crate::legalize::bind_printf(module)
    });

pub const CALLING_CONVENTIONS: ModulePass<Backend> = ModulePass::new(
    "calling-conventions",
    "decides how each function passes values",
    |c, module| convention::decide(module, &c.target.target),
);

pub const INLINE: ModulePass<Backend> =
    ModulePass::new("inline", "inlines the calls that are worth it", |c, module| {
        use crate::legalize::{can_be_called, region_variables, uses_any};
        // Only a kernel gives those an address.
        let regions = region_variables(module);
        c.inline(module, &|function| can_be_called(function) && !uses_any(function, &regions))
    });

pub const BIND_CALLEES: ModulePass<Backend> = ModulePass::new(
    "bind-callees",
    "gives callees their local memory, and their callers' limits",
    |_, module| {
        convention::bind_callees(module);
        crate::legalize::place_callee_variables(module);
        Ok(())
    },
);

pub const DROP_UNCALLABLE: ModulePass<Backend> = ModulePass::new(
    "drop-uncallable",
    "drops the hidden functions that use a kernel's local variables",
    |_, module| {
        crate::legalize::drop_uncallable_functions(module);
        Ok(())
    },
);

pub const SPLIT_FAT_POINTERS: Pass =
    Pass::new("split-fat-pointers", "gives buffer pointers a base and an offset", |_, unit| {
        crate::legalize::split_fat_pointers(unit.function())
    });

passes! {
    SPLIT_LOADS "split-loads", "splits wide loads that did not get the scalar bank",
        |_b, f| split_vector_loads(&mut f.body);
    EXPAND_INDEXING "expand-indexing", "chooses by selects where a vector's index did not get the scalar bank",
        |_b, f| crate::legalize::expand_divergent_indexing(&mut f.body)?;
    ASSEMBLY_OPERANDS "assembly-operands", "gives inline assembly the values that are copied to the registers it names",
        |b, f| b.machine.fold_assembly_operands(f);
    PRELOAD_ARGUMENTS "preload-arguments", "has the hardware load a kernel's inreg arguments",
        |b, f| b.machine.preload_arguments(&b.target, f)?, only_if(|b| b.target.processor.has(Features::KERNARG_PRELOAD));
    FRAME_LAYOUT "frame-layout", "gives each stack object an offset",
        |b, f| convention::check_for_code_object(f).and_then(|()| b.machine.lay_out_frame(&b.target, f))?;
    SORT_BLOCKS "sort-blocks", "puts each block after a predecessor",
        |b, f| b.machine.sort_blocks(f);
    PACK_F32 "pack-f32", "joins pairs of f32 operations into packed ones",
        |b, f| b.machine.pack_floats(&b.target, f)?, only_if(|b| has_packed_floats(b.target.processor));
    SINK_INDUCTION "sink-induction", "moves the step of an induction variable to its loop's end",
        |b, f| b.machine.sink_induction_steps(f);
    WHOLE_WAVE "whole-wave", "reserves VGPRs for the values that inactive lanes compute too",
        |b, f| b.machine.reserve_whole_wave(&b.target, f)?;
    LOWER_EXEC "lower-exec", "turns divergent control flow into writes of EXEC",
        |b, f| b.machine.lower_exec(&b.target, f)?;
    TRAP_OPERANDS "trap-operands", "lets a trap read the queue from any register",
        |b, f| b.machine.fold_trap_operands(&b.target, f);
    LIVENESS "liveness", "finds live ranges, and isolates phis and tied operands",
        |b, _f| b.allocator.find_liveness(&b.machine), printed_by(allocator_code);
    SCHEDULE "schedule", "orders each block for occupancy, then for latency",
        |b, f| b.allocator.schedule(&b.machine, f)?, printed_by(allocator_code);
    SPILL "spill", "spills and rematerialises until the values fit",
        |b, f| b.allocator.spill(&b.machine, f)?, printed_by(allocator_code);
    ASSIGN "assign", "gives each value a physical register",
        |b, f| {
            b.allocation = b.allocator.assign(&b.machine, f)?;
            b.allocator.check(&b.machine, f)?
        };
    WHOLE_WAVE_EXEC "whole-wave-exec", "turns all lanes on for the instructions of whole-wave mode",
        |b, f| b.machine.switch_whole_wave(&b.target, f);
    PROLOGUE "prologue", "saves the registers that callers keep, and moves the stack pointer",
        |b, f| b.machine.insert_prologue(&b.target, f, b.allocator.saves())?;
    BLOCK_LAYOUT "block-layout", "orders the blocks, and drops needless branches",
        |b, f| b.machine.lay_out_blocks(&b.target, f, b.allocator.split_edges())?;
    FREE_VGPRS "free-vgprs", "frees a wave's VGPRs before its last stores are done",
        |b, f| crate::machine::free_vgprs::before_ends(&b.target, f, &b.allocation)?;
    LOWER "lower", "pseudos become machine instructions",
        |b, f| {
            b.emitter.lower(&b.target, f)?;
            if f.body.inst_count() > HUGE {
                f.body.vacate(&mut Body::new(f.body.dialect));
            }
        }, printed_by(machine_code);
    PEEPHOLE "peephole", "removes redundant scalar work, and forms v_cmpx",
        |b, _f| b.emitter.peephole(&b.target), printed_by(machine_code);
    VOPD "vopd", "pairs vector instructions for dual issue",
        |b, _f| b.emitter.form_vopd(&b.target), printed_by(machine_code), only_if(|b| b.target.processor.has_vopd(b.target.wave));
    ERRATA "errata", "rewrites instructions that the processor executes wrongly",
        |b, _f| b.emitter.avoid_errata(&b.target), printed_by(machine_code);
    WAITS "waits", "inserts wait counts",
        |b, _f| b.emitter.insert_waits(&b.target), printed_by(machine_code);
    HAZARDS "hazards", "inserts wait states",
        |b, _f| b.emitter.fix_hazards(&b.target), printed_by(machine_code);
    HINTS "hints", "inserts s_clause and s_delay_alu",
        |b, _f| b.emitter.insert_hints(&b.target), printed_by(machine_code);
}

pub const FLATTEN: Pass = Pass::new("flatten", "splits registers into words", |c, unit| {
    let (verifies, b) = (c.verifies_each(), &mut c.target);
    let function = unit.function();
    let (own, added) = (FunctionInfo::of(function).lds_bytes, b.target.launch_lds_bytes);
    // The register budget is set here, by all the local memory that a work-group will hold.
    let grows = added != 0 && function.convention.is_entry;
    if grows {
        FunctionInfo::update(function, |info| info.lds_bytes = own.saturating_add(added));
    }
    b.allocator.flatten(&b.machine, &b.target, function, b.register_limit, verifies)?;
    if grows {
        FunctionInfo::update(function, |info| info.lds_bytes = own);
    }
    Ok(true)
})
.printed_by(allocator_code);

pub const ENCODE: Pass =
    Pass::new("encode", "encodes instructions and resolves branches", |c, unit| {
        let Backend { target, emitter, allocation, .. } = &mut c.target;
        emitter.encode(target, unit.id, *allocation).map(|()| true)
    })
    .printed_by(machine_code);

pub const LINE_TABLE: Pass = Pass::new(
    "line-table",
    "finds the code of each source line, if that is asked for",
    |c, unit| {
        let Backend { target, emitter, allocation, .. } = &mut c.target;
        let (lines, function) = (&unit.module.lines, &mut unit.module.functions[unit.id]);
        let Some(lines) = lines else { return Ok(false) };
        let Some(first) = lines.of_function(function.loc) else { return Ok(false) };
        function.line_rows = emitter.line_rows(target, (unit.id, *allocation), lines, first)?;
        Ok(true)
    },
)
.printed_by(|b, module, function| {
    let row = |&LineRow { bytes, source, .. }| {
        let file = &module.lines.as_ref()?.files[source.file as usize].name;
        Some(format!("{bytes:#06x} {}:{}:{}\n", file.escape_debug(), source.line, source.column))
    };
    function.line_rows.iter().filter_map(row).chain([machine_code(b, module, function)]).collect()
});
