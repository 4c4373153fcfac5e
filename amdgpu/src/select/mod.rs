//! InstructionSelect for AMDGPU: what the rules in `rules/amdgpu` call on, and the few things that
//! no rule can say.

mod address;
mod assembly;
mod calls;
mod custom;
mod desc;
mod dpp;
mod ds_pairs;
mod emit;
mod hooks;
mod images;
mod inputs;
mod intrinsics;
mod logic3;
mod m0;
mod modifiers;
mod moves;
mod narrow_loads;
mod operands;
mod output_modifiers;
mod scc;
mod sdwa;
mod source;

pub(crate) use operands::{constant_bus, fits_literal};
pub use rules::EXAMPLES;

use crate::target::callees::Callees;
use crate::target::convention::{self, Kind};
use crate::target::function_info::{FunctionInfo, Os};
use crate::target::isa_facts::IsaFacts;
use crate::target::registers;
use desc::InstrDescs;
use gisel::ir::{Body, Function, Global, GlobalId, Inst, Opcode, Operand, PhysReg, Reg, Type};
use gisel::notes::Notes;
use gisel::select::{Selection, Selector, SelectorInfo};
use gisel::{Error, Result};
use gisel_amdgpu_isa::{Features, Processor, Pseudo, PseudoFlags, WaveSize};
use inputs::Wanted;
use moves::Moves;
use slotmap::SlotMap;
use smallvec::SmallVec;
use source::Source;

/// The offsets that an access to global memory can have.
pub(crate) fn global_offsets(processor: &Processor) -> std::ops::Range<i64> {
    IsaFacts::of(processor).global_offsets.clone()
}

mod rules {
    use super::Amdgpu;
    use crate::target::opcodes::*;

    include!(concat!(env!("OUT_DIR"), "/rules.rs"));
}

/// InstructionSelect, for one function at a time.
///
/// It needs legal generic code with banks. It leaves LLVM's pseudo instructions with operands that
/// their encodings allow, a class on every register, and the function's inputs and live-ins.
#[derive(Default)]
pub struct InstructionSelector {
    descs: Option<InstrDescs>,
    /// The code will not run with XNACK on, even if the processor has it.
    pub xnack_is_off: bool,
}

impl InstructionSelector {
    pub fn run(
        &mut self,
        selector: &mut Selector,
        (processor, wave): (&'static Processor, WaveSize),
        (globals, callees): (&SlotMap<GlobalId, Global>, &Callees),
        function: &mut Function,
        notes: &mut Notes,
    ) -> Result<()> {
        let descs = self.descs.take().filter(|descs| descs.are_for(processor, wave));
        let descs = descs.unwrap_or_else(|| InstrDescs::new(processor, wave));
        let mut target = Amdgpu::with_descs(processor, wave, function, globals, descs);
        target.xnack &= !self.xnack_is_off;
        assembly::restore_scalar_outputs(&mut function.body);
        target.calls.callees = Some(callees);
        selector.run(&mut target, &mut function.body, notes)?;
        let finished = target.finish(function);
        self.descs = Some(target.descs);
        finished
    }
}

/// The target's side of selecting one function.
pub struct Amdgpu<'a> {
    processor: &'static Processor,
    generation: &'static IsaFacts,
    wave: WaveSize,
    globals: &'a SlotMap<GlobalId, Global>,
    is_kernel: bool,
    is_for_pal: bool,
    /// Otherwise `llc` makes the descriptor of its private memory, in registers of its choice.
    is_given_scratch_resource: bool,
    xnack: bool,
    descs: InstrDescs,
    calls: calls::Calls<'a>,
    moves: Moves,
    hoisted: sdwa::Hoisted,
    exchanges: dpp::Exchanges,
    outputs: output_modifiers::Outputs,
    /// The register of each word of a shader's results.
    shader_results: Vec<PhysReg>,
    /// The registers that hold inputs, which are defined once all of them are known.
    wanted: SmallVec<[(Wanted, Reg); 8]>,
    uses_flat_scratch: bool,
    region_bytes: u16,
    sets_m0: bool,
    /// The last root whose rule gave M0 an operand.
    m0_is_for: Inst,
    emitted: Emitted,
}

/// How many instructions there are of the kinds that a walk over the selected code can improve.
#[derive(Default, PartialEq)]
struct Emitted {
    scalar_selects: u32,
    narrow_loads: u32,
    /// Those that a narrow load may stand in for.
    joins_and_extensions: u32,
    local_accesses: u32,
}

impl Emitted {
    fn may_count(pseudo: Pseudo) -> bool {
        let mut trial = Emitted::default();
        trial.count(pseudo, None);
        trial != Emitted::default() || pseudo.info().flags.contains(PseudoFlags::MAY_LOAD)
    }

    #[inline]
    fn count(&mut self, pseudo: Pseudo, mem: Option<&Operand>) {
        match pseudo {
            Pseudo::S_CSELECT_B32 | Pseudo::S_CSELECT_B64 => self.scalar_selects += 1,
            Pseudo::V_PERM_B32_e64 | Pseudo::V_BFE_I32_e64 => self.joins_and_extensions += 1,
            _ if matches!(mem, Some(Operand::Mem(mem)) if mem.ty.bits() < 32) => {
                self.narrow_loads += u32::from(pseudo.info().defs > 0)
            }
            _ if ds_pairs::paired_forms(pseudo).is_some() => self.local_accesses += 1,
            _ => {}
        }
    }

    fn improve(&self, processor: &Processor, body: &mut Body) {
        if self.scalar_selects > 1 {
            scc::remove_repeated(body);
        }
        if self.narrow_loads > 0 && self.joins_and_extensions > 0 {
            narrow_loads::fold(body, processor);
        }
        if self.local_accesses > 1 {
            ds_pairs::join(body);
        }
    }
}

impl<'a> Amdgpu<'a> {
    pub fn new(
        processor: &'static Processor,
        wave: WaveSize,
        function: &Function,
        globals: &'a SlotMap<GlobalId, Global>,
    ) -> Self {
        Amdgpu::with_descs(processor, wave, function, globals, InstrDescs::new(processor, wave))
    }

    fn with_descs(
        processor: &'static Processor,
        wave: WaveSize,
        function: &Function,
        globals: &'a SlotMap<GlobalId, Global>,
        descs: InstrDescs,
    ) -> Self {
        Amdgpu {
            processor,
            generation: IsaFacts::of(processor),
            wave,
            globals,
            is_kernel: function.convention.is_entry,
            is_for_pal: FunctionInfo::of(function).os != Os::Hsa,
            is_given_scratch_resource: !convention::builds_scratch_resource(function),
            xnack: processor.has(Features::XNACK),
            descs,
            calls: calls::Calls::new(function),
            moves: Moves::default(),
            hoisted: sdwa::Hoisted::default(),
            exchanges: dpp::Exchanges::default(),
            outputs: output_modifiers::Outputs::new(function),
            shader_results: match Kind::of(function) {
                Kind::Shader => convention::shader_results(function, processor),
                _ => Vec::new(),
            },
            wanted: SmallVec::new(),
            uses_flat_scratch: false,
            region_bytes: m0::region_bytes(function),
            sets_m0: false,
            m0_is_for: Inst::NONE,
            emitted: Emitted::default(),
        }
    }

    /// Completes a function that the [`Selector`] has run on.
    pub fn finish(&self, function: &mut Function) -> Result<()> {
        self.moves.remove_superseded(&mut function.body);
        if self.sets_m0 {
            m0::remove_repeated_limits(&mut function.body);
        }
        self.outputs.check_applied(function.loc)?;
        self.calls.record(function);
        self.define_inputs(function)?;
        self.hoisted.place(&mut function.body);
        self.emitted.improve(self.processor, &mut function.body);
        function.body.check_size(function.loc)
    }

    /// Gives a register of the generic code the class of its type and bank.
    #[inline]
    fn classify(&self, cx: &mut Selection, reg: Reg) -> Result<()> {
        let ty = cx.body.ty(reg);
        let class = cx.body.bank(reg).and_then(|bank| registers::class_of(ty, bank, self.wave));
        let class = class.ok_or_else(|| no_class(cx, ty))?;
        cx.body.set_class(reg, class);
        Ok(())
    }

    /// How many 32-bit registers hold a value.
    #[inline]
    fn words(&self, ty: Type) -> u8 {
        if ty == Type::I1 { self.wave.mask_dwords() } else { ty.bits().div_ceil(32) as u8 }
    }
}

#[cold]
fn no_class(cx: &Selection, ty: Type) -> Error {
    Error::unsupported(cx.loc(), format!("no register holds a {ty}"))
}

/// The IR's opcode for a pseudo.
#[inline]
pub const fn opcode(pseudo: Pseudo) -> Opcode {
    Opcode::machine(pseudo.index())
}

#[inline]
fn pseudo_of(body: &Body, inst: Inst) -> Option<Pseudo> {
    body.opcode(inst).machine_index().and_then(Pseudo::from_index)
}

impl SelectorInfo for Amdgpu<'_> {
    #[inline]
    fn emit(
        &mut self,
        cx: &mut Selection,
        opcode: Opcode,
        results: &mut [Reg],
        operands: &mut [Operand],
    ) -> Result<()> {
        match opcode.machine_index().and_then(Pseudo::from_index) {
            Some(pseudo) => self.emit_pseudo(cx, pseudo, results, operands),
            None => self.emit_common(cx, opcode, &mut results[0], operands),
        }
    }

    fn select(&mut self, cx: &mut Selection, inst: Inst) -> Result<bool> {
        self.select_custom(cx, inst)
    }

    fn is_free_cast(&self, body: &Body, inst: Inst) -> bool {
        let fits_a_word = |reg: Reg| (2..=32).contains(&body.ty(reg).bits());
        fits_a_word(body.result(inst)) && body.used_regs(inst).all(fits_a_word)
    }

    fn phi_accepts(&self, cx: &Selection, result: Reg, input: Reg) -> bool {
        matches!(Source::of(cx, input.into()), Source::Register(_))
            && source::is_vector(cx, input) == source::is_vector(cx, result)
    }
}
