//! Selected code as LLVM 22's MIR: its names, and what `llc` needs to know of a function.

mod assembly;
mod calls;
mod check;
mod control;
mod scalars;
#[cfg(test)]
mod tests;

pub use check::{check_instructions, check_selected};

use crate::target::abi::{self, Abi};
use crate::target::convention::{self, Kind};
use crate::target::dialect::DIALECT;
use crate::target::function_info::{FloatMode, FunctionInfo};
use crate::target::isa_facts::IsaFacts;
use crate::target::kernarg::Hidden;
use crate::target::registers::{self, relocation};
use crate::target::{Target, attributes};
use gisel::ir::{Bank, Body, Function, Inst, Opcode, ParamFlags, PhysReg, RegClass, TargetInfo};
use gisel::mir::{Machine, NoMachine, Spelling, push_name, push_number};
use gisel::{Module, Result, Stage, Type};
use gisel_amdgpu_isa::{
    Features, ImplicitReg, Processor, Pseudo, PseudoFlags, PseudoInfo, WaveSize,
};
use hashbrown::HashSet;
use std::borrow::Cow;

/// Ends the name of a class whose tuples start at even registers.
const ALIGNED_SUFFIX: &str = "_align2";

/// The MIR of one processor.
#[derive(Clone, Debug)]
pub struct Syntax {
    processor: &'static Processor,
    wave: WaveSize,
    target: Target,
}

impl Target {
    pub(crate) fn syntax(&self) -> Syntax {
        Syntax { processor: self.processor, wave: self.wave, target: self.clone() }
    }
}

impl Syntax {
    pub fn new(processor: &'static Processor, wave: WaveSize) -> Syntax {
        Target::of(processor, wave).syntax()
    }

    /// The features that the code relies on, so that `llc` needs no `-mattr`.
    fn push_features(&self, function: &Function, out: &mut String) {
        let modes = self.target.for_function(function).modes;
        let features = [
            // We keep 16-bit values in whole registers.
            ("-real-true16", IsaFacts::of(self.processor).has_true16),
            ("+wavefrontsize64", self.wave != self.processor.default_wave),
            ("+cumode", modes.cu_mode),
            ("+tgsplit", modes.tg_split),
            ("+sramecc", modes.sramecc == Some(true)),
            ("-sramecc", modes.sramecc == Some(false)),
            ("+xnack", modes.xnack == Some(true)),
            ("-xnack", modes.xnack == Some(false)),
        ];
        let mut separator = " \"target-features\"=\"";
        for (feature, _) in features.into_iter().filter(|&(_, is_set)| is_set) {
            out.extend([std::mem::replace(&mut separator, ","), feature]);
        }
        if separator == "," {
            out.push('"');
        }
    }

    /// Parses a file of any stage. It is not verified yet.
    pub fn parse(&self, text: &str) -> Result<Module> {
        let mut module = gisel::mir::parse_for(text, &DIALECT, self)?;
        attributes::interpret_for_mir(&mut module);
        attributes::apply_module_flags(&mut module)?;
        for function in module.functions.values_mut() {
            if module.stage == Stage::Selected {
                function.inputs = abi::inputs_from_attributes(function);
                calls::survey(function);
            }
            // In MIR text, bytes are packed unless an attribute or the caller says otherwise.
            if convention::passes_byte_vectors(function) {
                let packs = self.target.packs_bytes.filter(|_| module.stage < Stage::Legalized);
                FunctionInfo::update(function, |info| {
                    _ = info.packs_bytes.get_or_insert(packs.unwrap_or(true))
                });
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
            explicit_defs: info.map_or(usize::MAX, |info| info.defs.into()),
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
            .map_or((&[][..], &[][..]), |info| (&*info.implicit_defs, &*info.implicit_uses));
        let defs = defs.iter().map(|&register| match register {
            // LLVM moves and merges only instructions whose other results are dead.
            ImplicitReg::Scc if !reads_scc(body, rest) => "implicit-def dead $scc",
            _ => implicit_names(register)[0],
        });
        defs.chain(uses.iter().map(|&register| implicit_names(register)[1]))
    }

    #[inline]
    fn push_class(&self, class: RegClass, out: &mut String) {
        let info = registers::class_info(class);
        out.push_str(info.name);
        if info.bank == Bank::Vector
            && info.words > 1
            && self.processor.has(Features::ALIGNED_VGPRS)
        {
            out.push_str(ALIGNED_SUFFIX);
        }
    }

    fn class_named(&self, name: &str) -> Option<(RegClass, Type, Bank)> {
        let class = registers::class_named(name.strip_suffix(ALIGNED_SUFFIX).unwrap_or(name))?;
        let info = registers::class_info(class);
        let is_mask = info.bank == Bank::Mask;
        Some((class, Type::int(if is_mask { 1 } else { 32 * u32::from(info.words) }), info.bank))
    }

    fn class_number(&self, class: RegClass) -> Option<u16> {
        assembly::class_number(class, self.processor.has(Features::ALIGNED_VGPRS))
    }

    fn push_register(&self, register: PhysReg, out: &mut String) {
        if registers::mask_name(register).is_none() {
            out.push('$');
        }
        registers::write_name(register, out);
    }

    fn register_mask_named(&self, name: &str) -> Option<PhysReg> {
        registers::mask_named(name)
    }

    fn has_dynamic_stack(&self, function: &Function) -> bool {
        FunctionInfo::of(function).has_dynamic_stack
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

    /// LLVM lists `hidden_dynamic_lds_size` for a kernel only if it finds a variable of this name.
    fn push_declarations(&self, module: &Module, out: &mut String) {
        if module.stage != Stage::Selected {
            return;
        }
        let mut declared: Option<HashSet<&str>> = None;
        for function in module.function_ids().iter().map(|&id| &module.functions[id]) {
            let reads_size = |hidden: Hidden| hidden.contains(Hidden::DYNAMIC_LDS_SIZE);
            if !FunctionInfo::of(function).hidden.is_some_and(reads_size) {
                continue;
            }
            let name = ["llvm.amdgcn.", &function.name, ".dynlds"].concat();
            let names = || module.globals.values().map(|it| it.name.as_str()).collect();
            if !declared.get_or_insert_with(names).contains(name.as_str()) {
                out.push_str("  ");
                push_name(out, '@', &name);
                out.push_str(" = external addrspace(3) global [0 x i8], align 1\n");
            }
        }
    }

    fn push_attributes(&self, function: &Function, stage: Stage, out: &mut String) {
        if function.is_declaration() {
            return NoMachine.push_attributes(function, stage, out);
        }
        let mut info = Cow::Borrowed(FunctionInfo::of(function));
        if info.packs_bytes.is_none() && convention::passes_byte_vectors(function) {
            info.to_mut().packs_bytes =
                Some(convention::packs_bytes(function, self.target.packs_bytes));
        }
        if stage != Stage::Selected {
            return info.push_attributes(function, out);
        }
        // The input's own processor and features would override those that the code is for.
        let is_replaced = |key: &str| {
            matches!(key, "target-cpu" | "target-features") || abi::decides_attribute(key)
        };
        info.push_attributes_except(function, is_replaced, out);
        for key in Abi::new(function, self.processor, self.wave).attributes() {
            out.push_str(" \"");
            out.push_str(key);
            out.push('"');
        }
        self.push_features(function, out);
    }

    fn push_function_info(&self, function: &Function, out: &mut String) {
        let (info, body) = (FunctionInfo::of(function), &function.body);
        // LLVM would take such code for allocated, and then abort where it makes a virtual register.
        let mut insts = body.blocks().flat_map(|block| body.insts(block));
        if insts.all(|&inst| body.defined_regs(inst).next().is_none()) {
            out.push_str("noVRegs: false\n");
        }
        if let bytes @ 1.. = info.stack_argument_bytes {
            out.push_str("fixedStack:\n  - { id: 0, offset: 0, alignment: 16, size: ");
            push_number(out, bytes.into());
            out.push_str(" }\n");
        }
        if info.has_calls {
            out.push_str("frameInfo:\n  adjustsStack: true\n  hasCalls: true\n");
        }
        out.push_str("machineFunctionInfo:\n");
        if Kind::of(function) == Kind::Shader {
            push_shader_inputs(function, self.processor, out);
        }
        // Reading MIR, LLVM takes these from here and not from the attributes.
        for (field, bytes) in
            [("  ldsSize: ", info.lds_bytes), ("  gdsSize: ", info.gds_bytes.unwrap_or(0))]
        {
            if bytes != 0 {
                out.push_str(field);
                push_number(out, bytes.into());
                out.push('\n');
            }
        }
        push_float_mode(info.float_mode, out);
        Abi::new(function, self.processor, self.wave).write_function_info(out);
    }
}

/// Every argument has its registers, whether or not it is used.
fn push_shader_inputs(function: &Function, processor: &Processor, out: &mut String) {
    let [sgprs, vgprs] = convention::shader_registers(function, processor);
    let mut fields = vec![("numWaveDispatchSGPRs", sgprs), ("numWaveDispatchVGPRs", vgprs)];
    if function.convention.name == "amdgpu_ps" {
        let per_lane = function.params.iter().filter(|it| !it.flags.contains(ParamFlags::IN_REG));
        // The hardware hangs unless it interpolates something.
        let enabled = u16::MAX >> (16 - per_lane.count().clamp(1, 16));
        fields.extend([("psInputAddr", enabled), ("psInputEnable", enabled)]);
    }
    for (key, value) in fields {
        out.extend(["  ", key, ": "]);
        push_number(out, value.into());
        out.push('\n');
    }
}

/// Writes the fields of the mode that are off. LLVM takes the others to be on.
fn push_float_mode(mode: FloatMode, out: &mut String) {
    let fields = [
        ("ieee", !mode.ieee),
        ("dx10-clamp", !mode.dx10_clamp),
        ("fp32-input-denormals", mode.f32_denormals.flushes_inputs()),
        ("fp32-output-denormals", mode.f32_denormals.flushes_outputs()),
        ("fp64-fp16-input-denormals", mode.f64_f16_denormals.flushes_inputs()),
        ("fp64-fp16-output-denormals", mode.f64_f16_denormals.flushes_outputs()),
    ];
    let mut heading = "  mode:\n";
    for (key, _) in fields.into_iter().filter(|&(_, is_off)| is_off) {
        out.extend([std::mem::take(&mut heading), "    ", key, ": false\n"]);
    }
}
