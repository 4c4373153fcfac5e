//! Whatever calls a builder gets, in whatever order, the outcome is code or an error of the caller's.

use fastrand::Rng;
use gisel::build::{
    Access, AtomicOp, BinaryOp, Block, CastOp, Flags, Function, FunctionBuilder, Global,
    ModuleBuilder, Param, Signature, Value, Variable,
};
use gisel::{ErrorKind, FloatPredicate, IntPredicate, Module, Ordering, Result, Type};
use gisel_amdgpu::target::dialect::DIALECT;
use gisel_amdgpu::{Context, Target};
use std::panic::{AssertUnwindSafe, catch_unwind};

const NUMBERS: [u64; 12] = [0, 1, 1, 2, 3, 4, 4, 8, 16, 1 << 31, 1 << 32, u64::MAX];
const NAMES: [&str; 8] = ["a", "b", "c", "größe", "a.kd", "x y\"\n", "llvm.x", ""];
const ORDERINGS: [Ordering; 6] = {
    use Ordering::*;
    [NotAtomic, Unordered, Monotonic, Acquire, Release, SeqCst]
};
const ATTRIBUTES: [&str; 5] = [
    "amdgpu-flat-work-group-size",
    "amdgpu-waves-per-eu",
    "amdgpu-implicitarg-num-bytes",
    "denormal-fp-math-f32",
    "",
];

/// Makes calls at random, with any handle that an earlier call gave.
struct Caller {
    rng: Rng,
    types: Vec<Type>,
    intrinsics: Vec<&'static str>,
    values: Vec<Value>,
    blocks: Vec<Block>,
    globals: Vec<Global>,
    functions: Vec<Function>,
}

impl Caller {
    fn new(seed: u64, module: &ModuleBuilder) -> Caller {
        let mut rng = Rng::with_seed(seed);
        let mut all = vec![Type::I1, Type::I8, Type::I16, Type::I64, Type::F16, Type::BF16];
        all.extend([Type::F32, Type::F64]);
        all.extend([7, 96].into_iter().filter_map(Type::integer));
        all.extend(DIALECT.spaces.iter().map(|space| module.pointer(space.name).unwrap()));
        // With few types, operands often happen to fit.
        let mut types = rng.choose_multiple(all, 3);
        types.extend([Type::I32, Type::I1, module.pointer("global").unwrap()]);
        types.extend(types[rng.usize(..4)].vector(rng.u32(1..5)));
        let names = DIALECT.all_generic_opcodes().map(|(_, info)| info.intrinsic);
        let intrinsics = names.filter(|name| !name.is_empty()).collect();
        let (values, blocks, globals, functions) = Default::default();
        Caller { rng, types, intrinsics, values, blocks, globals, functions }
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())]
    }

    fn ty(&mut self) -> Type {
        self.types[self.rng.usize(..self.types.len())]
    }

    fn value(&mut self) -> Value {
        self.values[self.rng.usize(..self.values.len())]
    }

    fn block(&mut self) -> Block {
        self.blocks[self.rng.usize(..self.blocks.len())]
    }

    /// Mostly a small number, and now and then an absurd one.
    fn number(&mut self) -> u64 {
        let end = if self.rng.u8(..8) == 0 { NUMBERS.len() } else { NUMBERS.len() - 3 };
        self.pick(&NUMBERS[..end])
    }

    fn access(&mut self) -> Access<'static> {
        let access = match self.rng.u8(..8) {
            0 => Access::new().volatile(),
            1 => Access::new().invariant(),
            2 => Access::new().non_temporal(),
            3 => Access::new().align(self.number()),
            _ => Access::new(),
        };
        let atomic = access.atomic(self.pick(&ORDERINGS), self.pick(DIALECT.scopes));
        if self.rng.bool() { atomic } else { access }
    }

    fn variable(&mut self) -> Variable {
        let space = DIALECT.spaces[self.rng.usize(..DIALECT.spaces.len())].name;
        let (name, bytes) = (format!("{}.", self.pick(&NAMES)), self.number());
        let variable = Variable::new(name, space, bytes, self.number());
        match self.rng.u8(..6) {
            0 => variable.zeroed(),
            1 => variable.external(),
            2 => variable.constant().exported(),
            3 => variable,
            _ => variable.data(vec![1; bytes.min(16) as usize]),
        }
    }

    fn param(&mut self) -> Param {
        let param = Param::new(self.ty());
        match self.rng.u8(..24) {
            0 => param.name(self.pick(&NAMES)),
            1 => param.no_alias().read_only(),
            2 => param.in_reg(),
            3 => param.sign_ext(),
            4 => param.zero_ext().sign_ext(),
            5 => param.align(self.number()),
            6 => param.by_val(self.number(), self.number()),
            7 => param.by_ref(self.number(), self.number()),
            _ => param,
        }
    }

    fn signature(&mut self) -> Signature {
        let name = self.pick(&NAMES);
        let mut signature = match self.rng.u8(..4) {
            0 => Signature::function(name),
            1 => Signature::function(name).exported(),
            _ => Signature::kernel(name),
        };
        for _ in 0..self.rng.u8(..6) {
            signature = signature.param(self.param());
        }
        match self.rng.u8(..12) {
            0 => signature.result(self.ty()),
            1 => signature.group_size([(); 3].map(|()| self.number() as u32)),
            2 => signature.attribute(self.pick(&ATTRIBUTES), self.number().to_string()),
            3 => {
                let range = format!("{},{}", self.number(), self.number());
                signature.attribute(self.pick(&ATTRIBUTES), range)
            }
            _ => signature,
        }
    }

    /// One call that may give values.
    fn operation(&mut self, f: &mut FunctionBuilder) -> Result<Vec<Value>> {
        use {AtomicOp as A, BinaryOp as B, CastOp as C};
        let (ty, number, access) = (self.ty(), self.number(), self.access());
        let operands = [(); 5].map(|()| self.value());
        let ([a, b, c, ..], some) = (operands, &operands[..self.rng.usize(..=4)]);
        let nothing = |()| Vec::new();
        let value = match self.rng.u8(..34) {
            0 => f.int(ty, number as i64),
            1 => f.float(ty, number as f64),
            2 => f.bits(ty, &[number, 1][..self.rng.usize(..=2)]),
            3 => f.undefined(ty),
            4 => f.binary(self.pick(&[B::Add, B::Mul, B::SDiv, B::URem, B::Shl, B::AShr]), a, b),
            5 => f.binary(self.pick(&[B::Xor, B::FAdd, B::FDiv, B::FRem]), a, b),
            6 => f.fneg(a).or_else(|_| f.freeze(a)),
            7 => f.icmp(IntPredicate::Slt, a, b).or_else(|_| f.fcmp(FloatPredicate::Olt, a, b)),
            8 => f.select(a, b, c),
            9 => f.cast(self.pick(&[C::Trunc, C::SExt, C::FpTrunc, C::FpToSi, C::UiToFp]), a, ty),
            10 => {
                f.cast(self.pick(&[C::PtrToInt, C::IntToPtr, C::Bitcast, C::AddrSpaceCast]), a, ty)
            }
            11 => f.vector(some),
            12 => f.extract(a, b),
            13 => f.insert(a, b, c),
            14 => f.shuffle(a, b, &[Some(number as u32), None][..self.rng.usize(..=2)]),
            15 => f.stack_slot(number, self.number()),
            16 => f.offset(a, b, number),
            17 => f.load(ty, a, access),
            18 => f.atomic(self.pick(&[A::Xchg, A::Add, A::Nand, A::FAdd, A::FMax]), a, b, access),
            19 => f.compare_exchange(a, b, c, access, self.pick(&ORDERINGS)).map(|it| it.0),
            20 => return f.store(a, b, access).map(nothing),
            21 => return f.memcpy(a, b, c, access).map(nothing),
            22 => return f.memmove(a, b, c, access).or(f.memset(a, b, c, access)).map(nothing),
            23 => return f.fence(self.pick(&ORDERINGS), self.pick(DIALECT.scopes)).map(nothing),
            24 => {
                let flags = [Flags::NUW | Flags::EXACT, Flags::INBOUNDS, Flags::AFN | Flags::NNAN];
                return f.set_flags(a, self.pick(&flags)).map(nothing);
            }
            25 => match self.rng.choice(&self.globals) {
                Some(&global) => f.address_of(global),
                None => f.param(number as usize),
            },
            26 => match self.rng.choice(&self.functions) {
                Some(&callee) => return f.call(callee, some),
                None => return f.add_input(a, b, self.block()).map(nothing),
            },
            _ => {
                let name = self.intrinsics[self.rng.usize(..self.intrinsics.len())];
                let results = [self.pick(&[ty, a.ty()]), Type::I1];
                return f.call_intrinsic(name, &results[..self.pick(&[0, 1, 1, 1, 2])], some);
            }
        };
        Ok(vec![value?])
    }

    fn terminator(&mut self, f: &mut FunctionBuilder) -> Result<()> {
        let (value, first, second) = (self.value(), self.block(), self.block());
        let cases = [(self.number().into(), second), (self.number().into(), first)];
        match self.rng.u8(..8) {
            0 => f.unreachable(),
            1 => f.jump(first),
            2 => f.switch(value, &cases, first),
            3 | 4 => f.branch(value, first, second),
            _ => f.ret(&[]).or_else(|_| f.ret(&[value])),
        }
    }

    fn function(&mut self, module: &mut ModuleBuilder) -> Result<Function> {
        let out = module.pointer("global")?;
        let mut f = module.function(self.signature())?;
        // One handle of the function before stays among them.
        self.values.truncate(1);
        self.values.extend((0..6).filter_map(|index| f.param(index).ok()));
        let out = f.int(out, 256)?;
        self.values.extend([out, f.int(Type::I32, 1)?, f.int(Type::I1, 0)?]);
        self.blocks = (0..self.rng.u8(1..4)).map(|_| f.block()).collect();
        for block in [f.current_block()].into_iter().chain(self.blocks.clone()) {
            let (is_entry, dominating) = (block == f.current_block(), self.values.len());
            f.switch_to(block)?;
            if self.rng.u8(..16) == 0 {
                self.values.extend(f.phi(Type::I32));
            }
            for _ in 0..40 {
                let loc = f.next_loc();
                match self.operation(&mut f) {
                    Ok(values) => {
                        // A result that is not used would never reach the later passes.
                        for &value in &values {
                            f.store(value, out, Access::new().volatile())?;
                        }
                        self.values.extend(values);
                    }
                    Err(error) => assert!(error.loc() >= loc && error.loc() <= f.next_loc()),
                }
            }
            while self.terminator(&mut f).is_err() {}
            if !is_entry && self.rng.u8(..16) > 0 {
                self.values.truncate(dominating);
            }
        }
        f.finish()
    }

    fn module(&mut self, mut module: ModuleBuilder) -> Result<Module> {
        for _ in 0..self.rng.u8(..3) {
            let Ok(global) = module.global(self.variable()) else { continue };
            self.globals.push(global);
            let _ = module.set_address(global, self.number(), self.globals[0], self.rng.i64(..));
        }
        for _ in 0..self.rng.u8(1..3) {
            let function = self.function(&mut module);
            self.functions.extend(function);
        }
        module.finish()
    }
}

#[test]
fn random_calls_give_code_or_an_error_with_a_place() {
    let seeds = if gisel_tests::is_full_run() { 20_000 } else { 300 };
    let targets = ["gfx900", "gfx1100"].map(|name| Target::new(name).unwrap());
    let (mut compiled, mut faults) = (0, Vec::new());
    for (seed, target) in (0..seeds).zip(targets.iter().cycle()) {
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            let module = Caller::new(seed, &target.builder()).module(target.builder())?;
            let mut context = Context::new(target);
            context.set_verify_each(true);
            context.emit_object(module)
        }));
        match outcome {
            Ok(Ok(_)) => compiled += 1,
            Ok(Err(it)) if it.kind() != ErrorKind::Internal && it.loc().offset().is_some() => {}
            Ok(Err(error)) => faults.push(format!("seed {seed}: {error:?}")),
            Err(_) => faults.push(format!("seed {seed} panicked")),
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(compiled > seeds / 8, "only {compiled} modules got through");
}
