//! Turns the example of a rewrite into a function from words to words.

use gisel::ir::{
    Block, Body, Dialect, Flags, FloatPredicate, Function, IntPredicate, Module, Opcode, Operand,
    Param, Reg, Shape, Type, op,
};
use gisel::rewrite::{Emit, Op};
use gisel::{Loc, Stage};
use gisel_rulegen::rewrite::{Example, Expr, Node};

/// The offset that an example's root is said to have.
pub const ROOT: usize = 1;

/// An example as the function `f`. Each element of an input or result has words of its own, so that
/// poison stays within it.
pub struct Program {
    pub module: Module,
    /// The type of each element of the inputs, and of the results.
    pub inputs: Vec<Type>,
    pub results: Vec<Type>,
    /// The whole numbers in the example.
    pub constants: Vec<u64>,
}

pub fn program(example: &Example, dialect: &'static Dialect, denormals: Option<&str>) -> Program {
    let mut function = Function::new("f".into(), dialect);
    function.body.new_block();
    if let Some(mode) = denormals {
        function.attributes.push(("denormal-fp-math-f32".into(), mode.into()));
    }
    let mut b = Builder {
        body: &mut function.body,
        names: Vec::new(),
        inputs: Vec::new(),
        constants: Vec::new(),
        words: 0,
    };
    let (mut results, mut words) = (Vec::new(), Vec::new());
    for result in b.instruction(&example.code, None, Loc::at(ROOT)) {
        for element in b.split(result, b.ty(result).element()) {
            results.push(b.ty(element));
            let bits = b.to_int(element);
            let whole = b.cast(op::G_ZEXT, b.in_words(b.ty(element)), bits);
            words.extend(b.split(whole, dialect.word).into_iter().map(Operand::Reg));
        }
    }
    b.append(&Op::new(op::G_RETURN, dialect.word, &words), &[], Loc::UNKNOWN);
    let Builder { inputs, constants, words: params, .. } = b;
    function.params = vec![Param::new(dialect.word); params];
    function.results = vec![dialect.word; words.len()];
    let mut module = Module::new(dialect);
    module.stage = Stage::Translated;
    module.add_function(function);
    Program { module, inputs, results, constants }
}

/// Appends what it is given, and simplifies nothing.
struct Builder<'a> {
    body: &'a mut Body,
    names: Vec<(String, Reg)>,
    inputs: Vec<Type>,
    constants: Vec<u64>,
    /// How many parameters there are so far.
    words: usize,
}

impl Emit for Builder<'_> {
    fn ty(&self, reg: Reg) -> Type {
        self.body.ty(reg)
    }

    fn emit(&mut self, op: &Op<'_>) -> Reg {
        self.append(op, &[op.ty], Loc::UNKNOWN)[0]
    }
}

impl Builder<'_> {
    fn append(&mut self, op: &Op<'_>, types: &[Type], loc: Loc) -> Vec<Reg> {
        let results: Vec<Reg> = types.iter().map(|&ty| self.body.new_reg(ty)).collect();
        let defs: Vec<Operand> = results.iter().map(|&reg| reg.into()).collect();
        let inst = self.body.new_inst(op.opcode, op.flags, &defs, op.uses, loc);
        self.body.append(Block::ENTRY, inst);
        results
    }

    fn in_words(&self, ty: Type) -> Type {
        Type::int(ty.bits().next_multiple_of(self.body.dialect.word.bits()))
    }

    fn split(&mut self, x: Reg, part: Type) -> Vec<Reg> {
        if self.ty(x) == part {
            return vec![x];
        }
        let parts = vec![part; (self.ty(x).bits() / part.bits()) as usize];
        self.append(&Op::new(op::G_UNMERGE_VALUES, part, &[x.into()]), &parts, Loc::UNKNOWN)
    }

    fn join(&mut self, opcode: Opcode, ty: Type, parts: Vec<Operand>) -> Reg {
        if let [only] = parts[..] { only.reg() } else { self.op(opcode, ty, &parts) }
    }

    fn input(&mut self, ty: Type) -> Reg {
        let (element, word) = (ty.element(), self.body.dialect.word);
        let (whole, mut elements) = (self.in_words(element), Vec::new());
        for _ in 0..ty.lanes() {
            let numbers = self.words..self.words + (whole.bits() / word.bits()) as usize;
            self.words = numbers.end;
            let words = numbers.map(|it| self.op(op::G_ARGUMENT, word, &[Operand::Imm(it as i64)]));
            let words = words.map(Operand::Reg).collect();
            let bits = self.join(op::G_MERGE_VALUES, whole, words);
            let bits = self.cast(op::G_TRUNC, element.as_int(), bits);
            elements.push(self.int_as(element, bits).into());
            self.inputs.push(element);
        }
        self.join(op::G_BUILD_VECTOR, ty, elements)
    }

    fn named_type(&self, name: &str) -> Type {
        if let Some(rest) = name.strip_prefix('v') {
            let (lanes, element) = rest.split_at(rest.find(char::is_alphabetic).unwrap());
            return self.named_type(element).times(lanes.parse().unwrap());
        }
        match name {
            "word" => self.body.dialect.word,
            "ptr" => self.body.dialect.pointer(0).unwrap(),
            "f16" => Type::F16,
            "bf16" => Type::BF16,
            "f32" => Type::F32,
            "f64" => Type::F64,
            _ => Type::int(name[1..].parse().expect("a type")),
        }
    }

    fn value(&mut self, expr: &Expr, expected: Option<Type>) -> Reg {
        let ty = expr.ty.as_deref().map(|name| self.named_type(name)).or(expected);
        let needed = || ty.expect("an operand of the example needs a type");
        match &expr.node {
            &Node::Int(number) => {
                self.constants.push(number as u64);
                gisel::generated::rewrite::number(self, needed(), number)
            }
            &Node::Float(number) => self.float(needed(), number),
            Node::Name(name) => match self.names.iter().find(|it| it.0 == *name) {
                Some(&(_, reg)) => reg,
                None => {
                    let reg = self.input(needed());
                    self.names.push((name.clone(), reg));
                    reg
                }
            },
            _ => self.instruction(expr, expected, Loc::UNKNOWN)[0],
        }
    }

    fn instruction(&mut self, expr: &Expr, expected: Option<Type>, loc: Loc) -> Vec<Reg> {
        let Node::Call(name, flags, operands) = &expr.node else { panic!("{expr:?} is no code") };
        let mut opcodes = self.body.dialect.all_generic_opcodes();
        let (opcode, info) = opcodes.find(|(_, info)| info.name == name).expect("an opcode");
        let given = expr.ty.as_deref().map(|name| self.named_type(name)).or(expected);
        let mut letters: Vec<(Shape, Type)> =
            given.map(|ty| (info.defs[0], ty)).into_iter().collect();
        let type_of = |letters: &[(Shape, Type)], shape| match shape {
            Shape::B => Some(Type::I1),
            Shape::Is(ty) => Some(ty),
            _ => letters.iter().find(|it| it.0 == shape).map(|it| it.1),
        };
        let mut uses = Vec::new();
        for (&shape, operand) in info.uses.iter().zip(operands) {
            let word = operand.name().unwrap_or_default();
            uses.push(match (shape, &operand.node) {
                (Shape::Imm, &Node::Int(number)) => Operand::Imm(number as i64),
                (Shape::IntCondition, _) => IntPredicate::from_name(word).unwrap().into(),
                (Shape::FloatCondition, _) => FloatPredicate::from_name(word).unwrap().into(),
                _ => {
                    // A shift's amount has the type of what it shifts.
                    let shifted = || type_of(&letters, Shape::I).filter(|_| uses.len() == 1);
                    let reg = self.value(operand, type_of(&letters, shape).or_else(shifted));
                    letters.push((shape, self.ty(reg)));
                    reg.into()
                }
            });
        }
        let types = info.defs.iter().map(|&shape| type_of(&letters, shape).unwrap_or(Type::I32));
        let types: Vec<Type> = types.collect();
        let flags =
            flags.iter().map(|name| Flags::from_name(&name.to_uppercase()).expect("a flag"));
        self.append(&Op { opcode, flags: flags.collect(), ty: types[0], uses: &uses }, &types, loc)
    }
}
