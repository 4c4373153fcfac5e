//! Random kernels over random types, with every generic operation.
//!
//! A kernel is a few operations whose operands are earlier results, constants, arguments or loads.
//! Each lane has a record of its own in the input and the output buffer. Programs have no undefined
//! behaviour, though their results may be poison.

mod calls;
mod control;
mod elementwise;
mod idioms;
mod lanes;
mod loops;
mod memory;
mod rows;
mod types;
mod vector;

use arbitrary::{Arbitrary, Unstructured};
use gisel::ir::{Block, Flags, Function, Inst, Opcode, Operand, Param, Reg, op};
use gisel::{Loc, Module, Type};
use gisel_amdgpu::target::dialect::{DIALECT, space};
use gisel_amdgpu::target::opcodes::G_AMDGPU_WORKITEM_ID_X;
use gisel_amdgpu_isa::{Features, GFX803, Processor};
use gisel_amdgpu_sim::{Arg, Buffer, Launch};
use memory::Records;
use std::fmt;

const MAX_OPERATIONS: u32 = 12;

/// A kernel, and a launch of it. Argument 0 is the output.
pub struct Program {
    pub module: Module,
    pub launch: Launch,
    pub processor: &'static Processor,
    pub(super) outputs: Vec<Output>,
}

/// A value that each lane stores in its record of the output.
pub(super) struct Output {
    pub value: Reg,
    pub ty: Type,
    pub offset: usize,
    pub accuracy: Accuracy,
}

/// How near to the interpreter's value a result must be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Accuracy {
    Exact,
    Ulps(u64),
    Any,
}

/// A value that later operations may use.
#[derive(Clone, Copy)]
struct Known {
    reg: Reg,
    /// No bit of it can be undefined, so it may decide a branch or be a divisor.
    is_defined: bool,
    is_used: bool,
}

struct Generator<'a, 'u> {
    choices: &'a mut Unstructured<'u>,
    /// For data, of which there is too much to take from `choices`.
    rng: fastrand::Rng,
    module: Module,
    kernel: Function,
    block: Block,
    /// Arguments and constants, which go before the rest of the entry block.
    prologue: Vec<Inst>,
    known: Vec<Known>,
    /// Whether the operation being made has only defined operands and cannot give poison.
    is_defined: bool,
    /// Whether an operation may be a call.
    makes_calls: bool,
    lanes: u32,
    /// Half of the operations are across lanes.
    exchanges: bool,
    /// Whether those may be DPP and `ds_bpermute`, which gfx7 lacks.
    has_dpp: bool,
    lane_id: Reg,
    input: Records,
    output: Records,
    value_arguments: Vec<Arg>,
    outputs: Vec<Output>,
}

impl Program {
    /// It comes after the functions that it calls.
    pub fn kernel(&self) -> &Function {
        &self.module.functions[*self.module.function_ids().last().expect("a kernel")]
    }

    pub fn from_seed(seed: u64) -> Program {
        let mut bytes = [0; 1024];
        fastrand::Rng::with_seed(seed).fill(&mut bytes);
        Program::generate(&mut Unstructured::new(&bytes))
    }

    /// A program of counted loops over arrays.
    pub fn with_loops(seed: u64) -> Program {
        let mut bytes = [0; 4096];
        fastrand::Rng::with_seed(seed).fill(&mut bytes);
        let mut choices = Unstructured::new(&bytes);
        let mut generator = Generator::new(&mut choices);
        let processor = generator.pick(&super::PROCESSORS);
        generator.loops_over_arrays();
        generator.finish(processor)
    }

    /// A program of rows of like `f32` operations, for a processor that packs them.
    pub fn with_rows(seed: u64) -> Program {
        let mut bytes = [0; 4096];
        fastrand::Rng::with_seed(seed).fill(&mut bytes);
        let mut choices = Unstructured::new(&bytes);
        let mut generator = Generator::new(&mut choices);
        let name = generator.pick(&["gfx942", "gfx950", "gfx90a"]);
        generator.rows_of_floats();
        generator.finish(Processor::from_name(name).expect("a known processor"))
    }

    /// A program whose lanes exchange values. The interpreter cannot run it once it is legalized.
    pub fn across_lanes(choices: &[u8]) -> Program {
        let mut choices = Unstructured::new(choices);
        let mut generator = Generator::new(&mut choices);
        let processor = generator.pick(&super::PROCESSORS);
        (generator.lanes, generator.exchanges) = (2 + generator.below(lanes::MOST_LANES - 1), true);
        generator.has_dpp = processor.has(Features::DPP);
        for _ in 0..=generator.below(MAX_OPERATIONS / 2) {
            generator.operation(0);
        }
        generator.finish(processor)
    }

    /// Makes it a program for `processor`, or for gfx8 if it must pass halves. Before gfx8 a call
    /// passes a half as a float, which makes a NaN quiet.
    pub fn move_to(&mut self, processor: &'static Processor) {
        let callees = self.module.functions.values().filter(|it| !it.convention.is_entry);
        let mut types = callees.flat_map(|it| &it.params).map(|it| it.ty);
        let passes_halves = types.any(|ty| ty.is_float() && ty.element_bits() == 16);
        let is_too_old = passes_halves && !processor.has(Features::INSTS_16BIT);
        self.processor = if is_too_old { GFX803 } else { processor };
    }

    fn generate(choices: &mut Unstructured) -> Program {
        let mut generator = Generator::new(choices);
        let processor = generator.pick(&super::PROCESSORS);
        let most = if generator.one_in(8) { MAX_OPERATIONS } else { 3 };
        for _ in 0..=generator.below(most) {
            generator.operation(0);
        }
        if generator.one_in(64) {
            generator.loops_over_arrays();
        } else if generator.one_in(64) {
            generator.rows_of_floats();
        }
        generator.makes_calls = generator.one_in(8);
        for _ in 0..if generator.makes_calls { 4 } else { 0 } {
            generator.operation(0);
        }
        generator.finish(processor)
    }
}

impl Arbitrary<'_> for Program {
    fn arbitrary(choices: &mut Unstructured) -> arbitrary::Result<Program> {
        Ok(Program::generate(choices))
    }
}

/// MIR, with the launch in comments.
impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "# {}, {} lanes", self.processor.name, self.launch.grid[0])?;
        for (index, arg) in self.launch.args.iter().enumerate().skip(1) {
            if let Arg::Value(bytes) | Arg::Buffer(Buffer { bytes, .. }) = arg {
                let digits: String = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
                writeln!(f, "# argument {index}: {digits}")?;
            }
        }
        f.write_str(&gisel::mir::print(&self.module))
    }
}

impl<'a, 'u> Generator<'a, 'u> {
    fn new(choices: &'a mut Unstructured<'u>) -> Self {
        let mut kernel = Function::new("kernel".into(), &DIALECT);
        kernel.convention = DIALECT.convention("amdgpu_kernel").expect("kernels exist");
        let mut generator = Generator {
            rng: fastrand::Rng::with_seed(choices.arbitrary::<u16>().unwrap_or(0).into()),
            choices,
            module: Module::new(&DIALECT),
            block: kernel.body.new_block(),
            kernel,
            prologue: Vec::new(),
            known: Vec::new(),
            is_defined: true,
            makes_calls: false,
            lanes: 1,
            exchanges: false,
            has_dpp: false,
            lane_id: Reg::NONE,
            input: Records::default(),
            output: Records::default(),
            value_arguments: Vec::new(),
            outputs: Vec::new(),
        };
        generator.lanes += generator.below(3);
        let id = generator.emit(G_AMDGPU_WORKITEM_ID_X, Type::I32, &[]);
        generator.lane_id = id;
        generator.output = generator.records();
        generator.input = generator.records();
        generator
    }

    fn finish(mut self, processor: &'static Processor) -> Program {
        self.keep_results(0);
        self.effect(op::G_RETURN, &[]);
        let [output, input] = self.buffers().map(|bytes| Arg::Buffer(Buffer::new(bytes)));
        self.kernel.body.insts_mut(Block::ENTRY).splice(0..0, self.prologue);
        // The interpreter tells the trips of a loop apart by the layout.
        gisel::analysis::cfg::BlockSorter::default().run(&mut self.kernel.body);
        self.module.add_function(self.kernel);

        let args = [output, input].into_iter().chain(self.value_arguments).collect();
        let launch = Launch::new("kernel", [self.lanes, 1, 1], [self.lanes, 1, 1], args);
        let mut program = Program { module: self.module, launch, processor, outputs: self.outputs };
        program.move_to(processor);
        program
    }

    fn operation(&mut self, depth: u32) {
        self.is_defined = true;
        match self.below(if self.exchanges { 90 } else { 36 }) {
            72.. if depth < 2 => self.control(depth + 1),
            36.. => self.exchange(),
            0..14 if self.makes_calls => self.call(),
            32.. => self.idiom(),
            0..18 => self.elementwise(),
            18..25 => self.across_elements(),
            25..30 => self.memory(),
            _ if depth < 2 => self.control(depth + 1),
            _ => self.elementwise(),
        }
    }

    // Choices. When the input runs out they are zero, which is always the plainest.

    fn below(&mut self, count: u32) -> u32 {
        self.choices.int_in_range(0..=count - 1).unwrap_or(0)
    }

    fn one_in(&mut self, count: u32) -> bool {
        self.below(count) == count - 1
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len() as u32) as usize]
    }

    // Instructions.

    fn ty(&self, reg: Reg) -> Type {
        self.kernel.body.ty(reg)
    }

    fn instruction(
        &mut self,
        opcode: Opcode,
        flags: Flags,
        types: &[Type],
        uses: &[Operand],
    ) -> Vec<Reg> {
        let body = &mut self.kernel.body;
        let results: Vec<Reg> = types.iter().map(|&ty| body.new_reg(ty)).collect();
        let defs: Vec<Operand> = results.iter().map(|&reg| reg.into()).collect();
        let inst = body.new_inst(opcode, flags, &defs, uses, Loc::at(body.inst_count()));
        match opcode {
            op::G_CONSTANT | op::G_FCONSTANT | op::G_IMPLICIT_DEF | op::G_ARGUMENT => {
                self.prologue.push(inst)
            }
            _ => body.append(self.block, inst),
        }
        results
    }

    fn emit(&mut self, opcode: Opcode, ty: Type, uses: &[Operand]) -> Reg {
        self.instruction(opcode, Flags::empty(), &[ty], uses)[0]
    }

    fn effect(&mut self, opcode: Opcode, uses: &[Operand]) {
        self.instruction(opcode, Flags::empty(), &[], uses);
    }

    fn binary(&mut self, opcode: Opcode, a: Reg, b: Reg) -> Reg {
        self.emit(opcode, self.ty(a), &[a.into(), b.into()])
    }

    // Values.

    /// Makes a result available to later operations.
    fn offer(&mut self, reg: Reg) {
        self.known.push(Known { reg, is_defined: self.is_defined, is_used: false });
    }

    /// Forgets the values from `first` on, and stores those that nothing uses and some others.
    fn keep_results(&mut self, first: usize) {
        for known in self.known.split_off(first) {
            if !known.is_used || self.one_in(3) {
                self.store_result(known.reg, Accuracy::Exact);
            }
        }
    }

    fn operand(&mut self, ty: Type) -> Reg {
        if self.one_in(64) {
            self.is_defined = false;
            return self.emit(op::G_IMPLICIT_DEF, ty, &[]);
        }
        self.choose_operand(ty, false)
    }

    fn defined_operand(&mut self, ty: Type) -> Reg {
        self.choose_operand(ty, true)
    }

    fn choose_operand(&mut self, ty: Type, must_be_defined: bool) -> Reg {
        let suits =
            |known: &Known| self.ty(known.reg) == ty && (known.is_defined || !must_be_defined);
        let earlier: Vec<usize> =
            (0..self.known.len()).filter(|&index| suits(&self.known[index])).collect();
        match self.below(8) {
            0..4 if !earlier.is_empty() => {
                let index = self.pick(&earlier);
                self.known[index].is_used = true;
                self.is_defined &= self.known[index].is_defined;
                self.known[index].reg
            }
            6 => self.random_constant(ty),
            7 if self.one_in(2) => self.random_constant(ty),
            7 if ty.bytes() <= 64 && self.value_arguments.len() < 8 => {
                let mut bytes = types::data(ty, &mut self.rng);
                bytes.resize(
                    bytes.len().next_multiple_of(DIALECT.abi_align(ty).bytes() as usize),
                    0,
                );
                self.value_arguments.push(Arg::Value(bytes));
                self.argument(ty)
            }
            _ => self.load_input(ty),
        }
    }

    fn argument(&mut self, ty: Type) -> Reg {
        self.kernel.params.push(Param::new(ty));
        self.emit(op::G_ARGUMENT, ty, &[Operand::Imm(self.kernel.params.len() as i64 - 1)])
    }

    fn scalar_constant(&mut self, ty: Type, words: &[u64]) -> Reg {
        let word = |index: u32| {
            let mask = u64::MAX >> (64 * (index + 1)).saturating_sub(ty.bits());
            Operand::Imm((words.get(index as usize).unwrap_or(&0) & mask) as i64)
        };
        let words: Vec<Operand> = (0..ty.bits().div_ceil(64)).map(word).collect();
        self.emit(if ty.is_float() { op::G_FCONSTANT } else { op::G_CONSTANT }, ty, &words)
    }

    /// A value whose elements all have these bits.
    fn splat(&mut self, ty: Type, words: &[u64]) -> Reg {
        let element = self.scalar_constant(ty.element(), words);
        if !ty.is_vector() {
            return element;
        }
        self.emit(op::G_BUILD_VECTOR, ty, &vec![element.into(); ty.lanes() as usize])
    }

    fn random_constant(&mut self, ty: Type) -> Reg {
        if !ty.is_vector() || self.one_in(2) {
            let words = types::element(ty, &mut self.rng);
            return self.splat(ty, &words);
        }
        let elements: Vec<Operand> = (0..ty.lanes())
            .map(|_| {
                let words = types::element(ty, &mut self.rng);
                self.scalar_constant(ty.element(), &words).into()
            })
            .collect();
        self.emit(op::G_BUILD_VECTOR, ty, &elements)
    }

    /// An integer that is nearly always below `count`.
    fn bounded(&mut self, ty: Type, count: u32) -> Reg {
        let fits = ty.element_bits() >= 32 || count < 1 << ty.element_bits();
        if !fits || self.one_in(16) {
            self.is_defined &= !fits;
            return self.operand(ty);
        }
        if self.one_in(3) {
            let value = self.below(count);
            return self.splat(ty, &[value.into()]);
        }
        let value = self.operand(ty);
        if count.is_power_of_two() {
            let mask = self.splat(ty, &[u64::from(count - 1)]);
            return self.binary(op::G_AND, value, mask);
        }
        let mask = self.splat(ty, &[u64::from(count.next_power_of_two() - 1)]);
        let (masked, most) =
            (self.binary(op::G_AND, value, mask), self.splat(ty, &[u64::from(count - 1)]));
        self.binary(op::G_UMIN, masked, most)
    }
}

fn pointer(space: u8) -> Type {
    DIALECT.pointer(space).expect("one of the dialect's address spaces")
}

/// The address spaces that a kernel can write.
const WRITABLE: [u8; 3] = [space::GLOBAL, space::LOCAL, space::PRIVATE];
