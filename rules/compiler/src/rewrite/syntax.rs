//! Parses one statement of a file of rewrites.

use crate::error::Result;
use crate::scanner::{Scanner, is_word_char};

const MAX_DEPTH: usize = 24;

/// Binary operators, loosest first. Within a level, longer ones precede their prefixes.
const OPERATORS: [&[&str]; 8] = [
    &["or"],
    &["and"],
    &["==", "!=", "<=", ">=", "<", ">"],
    &["|"],
    &["^"],
    &["&"],
    &["+", "-"],
    &["*", "/", "%"],
];

pub enum Statement {
    /// The set that the file's rules are in.
    Set(String),
    /// Highest first.
    Priorities(Vec<String>),
    /// Each word with whether it is taken away.
    Class(String, Vec<(bool, String)>),
    Hook(String, Hook),
    Define(String, Define),
    Rule(Rule),
    Example(Example),
}

/// Something that is implemented in Rust.
pub struct Hook {
    pub role: Role,
    pub parameters: Vec<Kind>,
    /// Each with the class of its type, if it is a value or a type and that is known.
    pub results: Vec<(Kind, Option<String>)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// A fact about the processor or the function.
    Predicate,
    /// It depends on its arguments alone.
    Function,
    /// It asks the builder what is known.
    Analysis,
    /// It builds code.
    Builder,
}

/// What an expression stands for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Value,
    Int,
    Float,
    Bool,
    Type,
    Opcode,
    IntPredicate,
    FloatPredicate,
}

impl Kind {
    const NAMES: [(Kind, &str); 8] = [
        (Kind::Value, "value"),
        (Kind::Int, "int"),
        (Kind::Float, "float"),
        (Kind::Bool, "bool"),
        (Kind::Type, "type"),
        (Kind::Opcode, "opcode"),
        (Kind::IntPredicate, "intpred"),
        (Kind::FloatPredicate, "floatpred"),
    ];

    pub fn name(self) -> &'static str {
        Kind::NAMES[self as usize].1
    }
}

pub struct Define {
    pub parameters: Vec<String>,
    pub steps: Vec<Step>,
}

pub struct Rule {
    pub name: String,
    pub priority: Option<String>,
    pub pattern: Expr,
    pub guards: Vec<Expr>,
    pub steps: Vec<Step>,
}

pub struct Step {
    pub names: Vec<String>,
    pub values: Vec<Expr>,
}

/// Code on which a rule must fire.
#[derive(Clone, Debug)]
pub struct Example {
    /// As it was written.
    pub text: String,
    /// A tree of instructions, in which other names are unknown values.
    pub code: Expr,
    /// What is in its brackets, each as its words.
    pub options: Vec<Vec<String>>,
}

/// A pattern, a guard, a result or an example.
#[derive(Clone, Debug)]
pub struct Expr {
    /// What it is.
    pub node: Node,
    /// What follows its `:`.
    pub ty: Option<String>,
    /// The name that `name = ...` gives an operand.
    pub label: Option<String>,
}

/// The forms of an [`Expr`].
#[derive(Clone, Debug)]
pub enum Node {
    /// A whole number.
    Int(i128),
    /// A number with a point.
    Float(f64),
    /// A name alone.
    Name(String),
    /// `name.flag.flag(operands)`.
    Call(String, Vec<String>, Vec<Expr>),
    /// An operator and its one or two operands.
    Operator(&'static str, Vec<Expr>),
}

impl Expr {
    /// The name that it starts with.
    pub fn name(&self) -> Option<&str> {
        match &self.node {
            Node::Name(name) | Node::Call(name, ..) => Some(name),
            _ => None,
        }
    }
}

impl From<Node> for Expr {
    fn from(node: Node) -> Expr {
        Expr { node, ty: None, label: None }
    }
}

pub(crate) fn parse(text: &str) -> Result<Statement> {
    Parser::whole(text, Parser::statement)
}

/// The grammar of rewrites.
#[derive(Clone, Copy)]
enum Grammar {}

type Parser<'a> = Scanner<'a, Grammar>;

/// Numbers and lists.
impl Parser<'_> {
    fn number(&mut self) -> Result<Node> {
        let start = *self;
        let digits = self.take_while(|c| is_word_char(c) || c == '.').replace('_', "");
        let whole = |value: u64| Node::Int(value.into());
        let number = match digits.strip_prefix("0x") {
            Some(hex) => u64::from_str_radix(hex, 16).ok().map(whole),
            None if digits.contains('.') => digits.parse().ok().map(Node::Float),
            None => digits.parse().ok().map(whole),
        };
        number.ok_or_else(|| start.expected("a name or a number"))
    }

    /// Items with commas between parentheses, if those follow.
    fn list<T>(&mut self, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Option<Vec<T>>> {
        if !self.eat("(") {
            return Ok(None);
        }
        if self.eat(")") {
            return Ok(Some(Vec::new()));
        }
        let items = self.separated(",", item)?;
        self.expect(")").map(|()| Some(items))
    }
}

/// The grammar.
impl Parser<'_> {
    fn statement(&mut self) -> Result<Statement> {
        let keyword = self.name()?;
        Ok(match keyword.as_str() {
            "set" => Statement::Set(self.name()?),
            "priority" => Statement::Priorities(self.separated(">", Self::name)?),
            "type" => self.class()?,
            "predicate" => self.hook(Role::Predicate)?,
            "function" => self.hook(Role::Function)?,
            "analysis" => self.hook(Role::Analysis)?,
            "builder" => self.hook(Role::Builder)?,
            "define" => {
                let (name, parameters) = (self.name()?, self.list(Self::name)?.unwrap_or_default());
                Statement::Define(name, Define { parameters, steps: self.steps()? })
            }
            "rule" => Statement::Rule(self.rule()?),
            "example" => Statement::Example(self.example()?),
            _ => return Err(format!("no statement starts with `{keyword}`")),
        })
    }

    fn class(&mut self) -> Result<Statement> {
        let (name, mut words) = (self.name()?, Vec::new());
        self.expect("=")?;
        while words.is_empty() || !self.rest.is_empty() {
            match (self.eat("-"), self.take_while(|c| is_word_char(c) || c == '.')) {
                (_, "") => return Err(self.expected("a type")),
                (is_removed, word) => words.push((is_removed, word.into())),
            }
        }
        Ok(Statement::Class(name, words))
    }

    fn kind(&mut self) -> Result<Kind> {
        let found = Kind::NAMES.into_iter().find(|(_, name)| self.eat(name));
        found.map(|(kind, _)| kind).ok_or_else(|| self.expected("a kind, such as `value` or `int`"))
    }

    fn hook(&mut self, role: Role) -> Result<Statement> {
        let name = self.name()?;
        let mut hook = Hook { role, parameters: Vec::new(), results: vec![(Kind::Bool, None)] };
        if role != Role::Predicate {
            hook.parameters = self.list(Self::kind)?.unwrap_or_default();
            self.expect("->")?;
            hook.results = self.separated(",", |it| Ok((it.kind()?, it.name_after(":")?)))?;
        }
        if role != Role::Builder && !matches!(hook.results[..], [(kind, _)] if kind != Kind::Value)
        {
            return Err("only a builder gives a value, or several results".into());
        }
        Ok(Statement::Hook(name, hook))
    }

    fn rule(&mut self) -> Result<Rule> {
        let name = self.name()?;
        let priority = self.at_name().then(|| self.name()).transpose()?;
        self.expect(":")?;
        let (pattern, mut guards) = (self.expr(0)?, Vec::new());
        if self.eat("if") {
            guards = self.separated(",", |parser| parser.expr(0))?;
        }
        Ok(Rule { name, priority, pattern, guards, steps: self.steps()? })
    }

    fn steps(&mut self) -> Result<Vec<Step>> {
        self.expect("=>")?;
        self.separated(";", |parser| {
            let names = parser.assigned(|it| it.separated(",", Self::name)).unwrap_or_default();
            Ok(Step { names, values: parser.separated(",", |it| it.expr(0))? })
        })
    }

    fn example(&mut self) -> Result<Example> {
        let (text, code, mut options) = (self.rest.trim().into(), self.expr(0)?, Vec::new());
        if self.eat("[") {
            let words = |option: &str| option.split_whitespace().map(String::from).collect();
            options = self.take_while(|c| c != ']').split(',').map(words).collect();
            self.expect("]")?;
        }
        Ok(Example { text, code, options })
    }

    fn expr(&mut self, depth: usize) -> Result<Expr> {
        self.binary(0, depth)
    }

    fn binary(&mut self, level: usize, mut depth: usize) -> Result<Expr> {
        let Some(operators) = OPERATORS.get(level) else { return self.unary(depth) };
        let mut left = self.binary(level + 1, depth)?;
        while let Some(operator) = operators.iter().find(|operator| self.eat(operator)) {
            depth += 1;
            left = Node::Operator(operator, vec![left, self.binary(level + 1, depth)?]).into();
        }
        Ok(left)
    }

    fn unary(&mut self, depth: usize) -> Result<Expr> {
        if depth > MAX_DEPTH {
            return Err(format!("an expression nests more than {MAX_DEPTH} deep"));
        }
        let Some(operator) = ["-", "!", "~"].into_iter().find(|operator| self.eat(operator)) else {
            return self.primary(depth);
        };
        let mut operand = self.unary(depth + 1)?;
        match (operator, &mut operand.node) {
            ("-", Node::Int(number)) => *number = -*number,
            ("-", Node::Float(number)) => *number = -*number,
            _ => return Ok(Node::Operator(operator, vec![operand]).into()),
        }
        Ok(operand)
    }

    fn primary(&mut self, depth: usize) -> Result<Expr> {
        if !self.at_name() {
            let mut expr = if self.eat("(") {
                self.expr(depth + 1).and_then(|inner| self.expect(")").map(|()| inner))?
            } else {
                self.number()?.into()
            };
            expr.ty = self.name_after(":")?.or(expr.ty);
            return Ok(expr);
        }
        let (name, mut flags) = (self.name()?, Vec::new());
        while let Some(flag) = self.name_after(".")? {
            flags.push(flag);
        }
        let ty = self.name_after(":")?;
        let operand = |parser: &mut Self| {
            let label = parser.assigned(Self::name);
            Ok(Expr { label, ..parser.expr(depth + 1)? })
        };
        let node = match self.list(operand)? {
            Some(operands) => Node::Call(name, flags, operands),
            None if flags.is_empty() => Node::Name(name),
            None => return Err(self.expected("`(`")),
        };
        Ok(Expr { node, ty, label: None })
    }
}
