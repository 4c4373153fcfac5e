//! Selected code as LLVM 22's MIR: its names, and what `llc` needs to know of a function.

mod check;
#[cfg(test)]
mod tests;

pub use check::check_selected;

use crate::abi::{self, Abi};
use crate::dialect::DIALECT;
use crate::registers::{self, relocation};
use gisel::ir::{Bank, Body, Function, Inst, Opcode, PhysReg, RegClass};
use gisel::mir::{Machine, Spelling, push_attribute, push_number};
use gisel::{Module, Result, Stage, Type};
use gisel_amdgpu_isa::{
    Generation, ImplicitReg, Processor, Pseudo, PseudoFlags, PseudoInfo, WaveSize,
};

/// The MIR of one processor.
#[derive(Clone, Copy, Debug)]
pub struct Syntax {
    processor: &'static Processor,
    wave: WaveSize,
}

impl Syntax {
    pub fn new(processor: &'static Processor, wave: WaveSize) -> Syntax {
        Syntax { processor, wave }
    }

    /// Parses a file of any stage. It is not verified yet.
    pub fn parse(&self, text: &str) -> Result<Module> {
        let mut module = gisel::mir::parse_for(text, &DIALECT, self)?;
        if module.stage == Stage::Selected {
            for function in module.functions.values_mut() {
                function.inputs = abi::inputs_from_attributes(function);
            }
        }
        Ok(module)
    }
}

#[inline]
fn pseudo_info(opcode: Opcode) -> Option<&'static PseudoInfo> {
    opcode.machine_index().and_then(Pseudo::from_index).map(Pseudo::info)
}

/// Whether SCC is read in the rest of a block before it is written. It is never live out of one.
fn reads_scc(body: &Body, rest: &[Inst]) -> bool {
    let mut pseudos = rest.iter().filter_map(|&inst| pseudo_info(body.opcode(inst)));
    let reads = |info: &PseudoInfo| info.implicit_uses.contains(&ImplicitReg::Scc);
    let next = pseudos.find(|info| reads(info) || info.implicit_defs.contains(&ImplicitReg::Scc));
    next.is_some_and(reads)
}

/// A register as an implicit result and as an implicit operand. LLVM's parser wants all of VCC and
/// EXEC in wave32 too.
fn implicit_names(register: ImplicitReg) -> [&'static str; 2] {
    match register {
        ImplicitReg::Exec => ["implicit-def $exec", "implicit $exec"],
        ImplicitReg::Mode => ["implicit-def $mode", "implicit $mode"],
        ImplicitReg::Scc => ["implicit-def $scc", "implicit $scc"],
        ImplicitReg::Vcc => ["implicit-def $vcc", "implicit $vcc"],
        ImplicitReg::M0 => ["implicit-def $m0", "implicit $m0"],
        ImplicitReg::FlatScr => ["implicit-def $flat_scr", "implicit $flat_scr"],
    }
}

impl Machine for Syntax {
    fn processor(&self) -> &str {
        self.processor.name
    }

    #[inline]
    fn spelling(&self, opcode: Opcode) -> Spelling {
        let info = pseudo_info(opcode);
        Spelling {
            is_float: info.is_some_and(|it| it.flags.contains(PseudoFlags::MAY_RAISE_FP_EXCEPTION)),
            explicit_uses: info.map_or(0, |info| info.operands.len() - usize::from(info.defs)),
        }
    }

    #[inline]
    fn implicit_operands(
        &self,
        opcode: Opcode,
        body: &Body,
        rest: &[Inst],
    ) -> impl Iterator<Item = &'static str> {
        let (defs, uses) = pseudo_info(opcode)
            .map_or((&[][..], &[][..]), |info| (info.implicit_defs, info.implicit_uses));
        let defs = defs.iter().map(|&register| match register {
            // LLVM moves and merges only instructions whose other results are dead.
            ImplicitReg::Scc if !reads_scc(body, rest) => "implicit-def dead $scc",
            _ => implicit_names(register)[0],
        });
        defs.chain(uses.iter().map(|&register| implicit_names(register)[1]))
    }

    #[inline]
    fn push_class(&self, class: RegClass, out: &mut String) {
        out.push_str(registers::class_info(class).name);
    }

    fn class_named(&self, name: &str) -> Option<(RegClass, Type, Bank)> {
        let class = registers::class_named(name)?;
        let info = registers::class_info(class);
        let is_mask = info.bank == Bank::Mask;
        Some((class, Type::int(if is_mask { 1 } else { 32 * u32::from(info.words) }), info.bank))
    }

    fn push_register(&self, register: PhysReg, out: &mut String) {
        out.push('$');
        registers::write_name(register, out);
    }

    fn register_named(&self, name: &str) -> Option<PhysReg> {
        registers::from_name(name)
    }

    fn relocations(&self) -> &[&str] {
        &relocation::NAMES
    }

    fn unclobbered_flag(&self) -> &str {
        "\"amdgpu-noclobber\""
    }

    fn numbers_scopes(&self, function: &Function) -> bool {
        let body = &function.body;
        let fence = Opcode::machine(Pseudo::ATOMIC_FENCE.index());
        body.blocks().flat_map(|block| body.insts(block)).any(|&inst| body.opcode(inst) == fence)
    }

    fn push_attributes(&self, function: &Function, out: &mut String) {
        for (key, value) in &function.attributes {
            // The input's own processor and features would override those that the code is for.
            if !matches!(&**key, "target-cpu" | "target-features") && !abi::decides_attribute(key) {
                push_attribute(out, key, value);
            }
        }
        for key in Abi::new(function, self.processor, self.wave).attributes() {
            out.push_str(" \"");
            out.push_str(key);
            out.push('"');
        }
        if self.processor.generation >= Generation::Gfx11 {
            // We keep 16-bit values in whole registers.
            out.push_str(" \"target-features\"=\"-real-true16\"");
        }
    }

    fn push_function_info(&self, function: &Function, out: &mut String) {
        out.push_str("machineFunctionInfo:\n");
        // Reading MIR, LLVM takes these from here and not from the attributes.
        let lds = function.attribute("amdgpu-lds-size").and_then(|size| size.parse().ok());
        if let Some(bytes @ 1..) = lds {
            out.push_str("  ldsSize: ");
            push_number(out, bytes);
            out.push('\n');
        }
        push_float_mode(function, out);
        Abi::new(function, self.processor, self.wave).write_function_info(out);
    }
}

fn push_float_mode(function: &Function, out: &mut String) {
    let any_type = function.attribute("denormal-fp-math");
    let modes = [
        ("fp32", function.attribute("denormal-fp-math-f32").or(any_type)),
        ("fp64-fp16", any_type),
    ];
    let mut heading = "  mode:\n";
    for (types, mode) in modes {
        let Some(mode) = mode else { continue };
        let (results, operands) = mode.split_once(',').unwrap_or((mode, mode));
        for (side, treatment) in [("-input", operands), ("-output", results)] {
            if matches!(treatment, "preserve-sign" | "positive-zero") {
                out.extend([std::mem::take(&mut heading), "    ", types, side]);
                out.push_str("-denormals: false\n");
            }
        }
    }
}
