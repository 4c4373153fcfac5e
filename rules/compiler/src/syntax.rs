//! Parses one statement.

use crate::error::Result;
use crate::scanner::{Scanner, is_word_char};
use std::fmt;

/// A path through a pattern has a hexadecimal digit for each level, in 32 bits.
const MAX_DEPTH: usize = 8;

/// As the last operand of a pattern, it stands for any further ones.
pub(crate) const ANY_MORE: &str = "...";

pub(crate) enum Statement {
    Types(String, Vec<String>),
    Spaces(String, Vec<String>),
    /// Highest first.
    Priorities(Vec<String>),
    Hook(Hook),
    Fragment(String, Fragment),
    Rule(Rule),
    Example(Example),
}

/// Something that the target implements in Rust.
pub(crate) struct Hook {
    pub name: String,
    pub role: Role,
    pub parameters: Vec<Kind>,
    pub results: Vec<Kind>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// A predicate is a guard with no parameters.
    Guard,
    /// It gives a number, which a condition compares.
    Query,
    Matcher {
        can_fail: bool,
    },
    Function,
}

/// What a bound name holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Reg,
    Imm,
    Value,
}

impl Kind {
    pub fn name(self) -> &'static str {
        ["reg", "imm", "value"][self as usize]
    }

    pub fn accepts(self, given: Kind) -> bool {
        self == Kind::Value || self == given
    }
}

pub(crate) struct Fragment {
    pub bases: Vec<String>,
    pub clauses: Vec<Clause>,
}

pub(crate) enum Clause {
    Memory(Vec<String>),
    /// `None` accepts both.
    Atomic(Option<bool>),
    Align(u64),
    In(Vec<String>),
}

pub(crate) struct Rule {
    pub name: String,
    pub priority: Option<String>,
    pub pattern: Expr,
    /// Each with the answer that it must give.
    pub conditions: Vec<(Expr, bool)>,
    pub steps: Vec<Step>,
}

pub(crate) struct Step {
    pub names: Vec<String>,
    pub values: Vec<Expr>,
}

pub(crate) struct Example {
    pub is_miss: bool,
    pub text: String,
    pub code: Expr,
    /// The words in its brackets.
    pub access: Vec<String>,
    pub align: Option<u64>,
    pub attributes: Vec<(String, String)>,
}

/// `head.flag:type@banks(arguments)`
pub(crate) struct Expr {
    pub head: Head,
    pub flags: Vec<String>,
    pub ty: Option<String>,
    pub banks: Option<String>,
    /// Each with its label, if it has one.
    pub arguments: Option<Vec<(Option<String>, Expr)>>,
}

pub(crate) enum Head {
    Name(String),
    Number(Number),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Number {
    Int(i64),
    Float(f64),
}

impl Expr {
    pub fn name(&self) -> Option<&str> {
        if let Head::Name(name) = &self.head { Some(name) } else { None }
    }

    pub fn is_annotated(&self) -> bool {
        !self.flags.is_empty() || self.ty.is_some() || self.banks.is_some()
    }

    /// The name, if that is all that there is.
    pub fn bare_name(&self) -> Result<&str> {
        let name = self.name().filter(|_| !self.is_annotated() && self.arguments.is_none());
        name.ok_or_else(|| format!("expected a plain name at `{}`", self.head))
    }

    /// The arguments, none of which may have a label.
    pub fn positional(&self) -> Result<Vec<&Expr>> {
        let arguments = self.arguments.iter().flatten().map(|(label, argument)| match label {
            Some(label) => Err(format!("`{}` has no operand named `{label}`", self.head)),
            None => Ok(argument),
        });
        arguments.collect()
    }
}

impl fmt::Display for Head {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Head::Name(name) => f.write_str(name),
            Head::Number(Number::Int(number)) => write!(f, "{number}"),
            Head::Number(Number::Float(number)) => write!(f, "{number:?}"),
        }
    }
}

pub(crate) fn parse(text: &str) -> Result<Statement> {
    Parser::whole(text, Parser::statement)
}

/// The grammar of selection rules.
#[derive(Clone, Copy)]
enum Grammar {}

type Parser<'a> = Scanner<'a, Grammar>;

/// Numbers and lists.
impl Parser<'_> {
    fn names(&mut self) -> Result<Vec<String>> {
        let mut names = vec![self.name()?];
        while self.at_name() {
            names.push(self.name()?);
        }
        Ok(names)
    }

    fn number(&mut self) -> Result<Number> {
        let start = *self;
        let sign = if self.eat("-") { -1 } else { 1 };
        let digits = self.take_while(|c| is_word_char(c) || c == '.').replace('_', "");
        let whole = |value: u64| Number::Int((value as i64).wrapping_mul(sign));
        let number = match digits.strip_prefix("0x") {
            Some(hex) => u64::from_str_radix(hex, 16).ok().map(whole),
            None if digits.contains('.') => {
                digits.parse().ok().map(|value: f64| Number::Float(value * sign as f64))
            }
            None => digits.parse().ok().map(whole),
        };
        number.ok_or_else(|| start.expected("a name or a number"))
    }

    fn alignment(&mut self) -> Result<u64> {
        match self.number()? {
            Number::Int(bytes @ 1..=0x1_0000_0000) if bytes.count_ones() == 1 => Ok(bytes as u64),
            _ => Err("an alignment is a power of two, up to 2^32".into()),
        }
    }

    /// The rest of a string whose opening quote is gone.
    fn string(&mut self) -> Result<String> {
        let text = self.take_while(|c| c != '"');
        self.expect("\"")?;
        Ok(text.into())
    }

    /// Items with commas, up to `close`. A comma may follow the last, as an empty cell leaves one.
    fn until<T>(
        &mut self,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            if !self.eat(",") {
                self.expect(close)?;
                break;
            }
        }
        Ok(items)
    }
}

/// The grammar.
impl Parser<'_> {
    fn statement(&mut self) -> Result<Statement> {
        let keyword = self.name()?;
        Ok(match keyword.as_str() {
            "type" => Statement::Types(self.declared()?, self.names()?),
            "spaces" => Statement::Spaces(self.declared()?, self.names()?),
            "priority" => Statement::Priorities(self.separated(">", Self::name)?),
            "predicate" | "guard" | "query" | "matcher" | "function" => {
                Statement::Hook(self.hook(&keyword)?)
            }
            "fragment" => Statement::Fragment(self.declared()?, self.fragment()?),
            "rule" => Statement::Rule(self.rule()?),
            "example" | "miss" => Statement::Example(self.example(keyword == "miss")?),
            _ => return Err(format!("no statement starts with `{keyword}`")),
        })
    }

    fn declared(&mut self) -> Result<String> {
        let name = self.name()?;
        self.expect("=")?;
        Ok(name)
    }

    fn kind(&mut self) -> Result<Kind> {
        let kind = [Kind::Reg, Kind::Imm, Kind::Value].into_iter().find(|k| self.eat(k.name()));
        kind.ok_or_else(|| self.expected("`reg`, `imm` or `value`"))
    }

    fn hook(&mut self, keyword: &str) -> Result<Hook> {
        let name = self.name()?;
        let mut hook = Hook { name, role: Role::Guard, parameters: vec![], results: vec![] };
        if matches!(keyword, "guard" | "query" | "function") {
            self.expect("(")?;
            hook.parameters = self.until(")", Self::kind)?;
        }
        if keyword == "function" {
            hook.role = Role::Function;
            hook.results.extend(self.eat("->").then(|| self.kind()).transpose()?);
        } else if keyword == "query" {
            hook.role = Role::Query;
        } else if keyword == "matcher" {
            self.expect("->")?;
            hook.results = self.separated(",", Self::kind)?;
            hook.role = Role::Matcher { can_fail: !self.eat("always") };
        }
        Ok(hook)
    }

    fn fragment(&mut self) -> Result<Fragment> {
        let mut fragment = Fragment { bases: self.separated("or", Self::name)?, clauses: vec![] };
        while self.eat(",") {
            if !self.at_name() {
                continue;
            }
            fragment.clauses.push(match self.name()?.as_str() {
                "memory" => Clause::Memory(self.names()?),
                "atomic" => Clause::Atomic(Some(true)),
                "maybe_atomic" => Clause::Atomic(None),
                "align" => Clause::Align(self.alignment()?),
                "in" => Clause::In(self.names()?),
                other => return Err(format!("a fragment has no check `{other}`")),
            });
        }
        Ok(fragment)
    }

    fn rule(&mut self) -> Result<Rule> {
        let name = self.name()?;
        let priority = self.at_name().then(|| self.name()).transpose()?;
        self.expect(":")?;
        let pattern = self.expr(0)?;
        let mut conditions = Vec::new();
        while self.eat("if") || self.eat(",") {
            let holds = !self.eat("!");
            if self.at_name() || !holds {
                conditions.push((self.condition()?, holds));
            }
        }
        self.expect("=>")?;
        let steps = if self.eat("nothing") { vec![] } else { self.separated(";", Self::step)? };
        Ok(Rule { name, priority, pattern, conditions, steps })
    }

    /// `query(a) = 1` is read as `=(query(a), 1)`.
    fn condition(&mut self) -> Result<Expr> {
        let asked = self.expr(0)?;
        if !self.eat("=") {
            return Ok(asked);
        }
        let (head, arguments) =
            (Head::Name("=".into()), vec![(None, asked), (None, self.expr(0)?)]);
        Ok(Expr { head, flags: Vec::new(), ty: None, banks: None, arguments: Some(arguments) })
    }

    fn step(&mut self) -> Result<Step> {
        let names = self.assigned(|parser| parser.separated(",", Self::name)).unwrap_or_default();
        Ok(Step { names, values: self.separated(",", |parser| parser.expr(0))? })
    }

    fn example(&mut self, is_miss: bool) -> Result<Example> {
        let (text, code) = (self.rest.trim().into(), self.expr(0)?);
        let mut example =
            Example { is_miss, text, code, access: vec![], align: None, attributes: vec![] };
        if self.eat("[") {
            self.until("]", |parser| parser.option(&mut example))?;
        }
        Ok(example)
    }

    fn option(&mut self, example: &mut Example) -> Result<()> {
        if self.eat("align") {
            example.align = Some(self.alignment()?);
        } else if self.eat("\"") {
            let key = self.string()?;
            self.expect("=")?;
            self.expect("\"")?;
            example.attributes.push((key, self.string()?));
        } else if !self.rest.trim_start().starts_with(',') {
            example.access.push(self.name()?);
        }
        Ok(())
    }

    fn expr(&mut self, depth: usize) -> Result<Expr> {
        if depth > MAX_DEPTH {
            return Err(format!("operands nest more than {MAX_DEPTH} deep"));
        }
        let head = match self.at_name() {
            true => Head::Name(self.name()?),
            false if self.eat(ANY_MORE) => Head::Name(ANY_MORE.into()),
            false => Head::Number(self.number()?),
        };
        let mut flags = Vec::new();
        while let Some(flag) = self.name_after(".")? {
            flags.push(flag);
        }
        let (ty, banks) = (self.name_after(":")?, self.name_after("@")?);
        let argument =
            |parser: &mut Self| Ok((parser.assigned(Self::name), parser.expr(depth + 1)?));
        let arguments = self.eat("(").then(|| self.until(")", argument)).transpose()?;
        let (ty, banks) = match (ty, banks) {
            (None, None) => (self.name_after(":")?, self.name_after("@")?),
            given => given,
        };
        Ok(Expr { head, flags, ty, banks, arguments })
    }
}
