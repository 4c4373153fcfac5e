//! The rules, read from the text that the compiler is built from.

use gisel::ir::{Opcode, Type};
use gisel::select::Rules;
use gisel::select::example::Example;
use gisel_amdgpu::select::{Amdgpu, EXAMPLES};
use gisel_amdgpu::target::dialect::DIALECT;
use gisel_rulegen::File;
use gisel_rulegen::statements::{self as syntax, Define, Role, Statement};
use gisel_rules::*;
use gisel_tests::examples::is_arithmetic;
use std::collections::HashMap;
use std::sync::LazyLock;

/// Selection, simplification and lowering.
pub static BOOKS: LazyLock<[Book; 3]> = LazyLock::new(|| {
    [
        Book::read(Kind::Selection, &[AMDGPU_RULES]),
        Book::read(Kind::Simplification, &[GENERIC_SIMPLIFICATIONS, AMDGPU_IDIOMS]),
        Book::read(Kind::Lowering, &[GENERIC_LOWERINGS, AMDGPU_LOWERINGS]),
    ]
});

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Selection,
    Simplification,
    Lowering,
}

pub struct Book {
    /// Of selection rules, only those for arithmetic.
    pub rules: Vec<Rule>,
    pub defines: HashMap<String, Define>,
    pub classes: HashMap<String, Vec<(bool, String)>>,
    /// In the order that numbers them.
    pub hooks: Vec<(String, Role)>,
}

pub struct Rule {
    pub kind: Kind,
    pub set: String,
    pub text: String,
    pub syntax: syntax::Rule,
    /// Of a selection rule. It gives the types that the pattern leaves to the Legalizer.
    pub example: Option<&'static Example>,
    /// Its example says that it never has a defined value.
    pub is_undefined: bool,
}

impl Book {
    fn read(kind: Kind, tables: &[&[TableFile]]) -> Book {
        let files: Vec<File> =
            tables.concat().iter().map(|it| File { name: it.path, text: it.text }).collect();
        let mut book = Book {
            rules: Vec::new(),
            defines: HashMap::new(),
            classes: HashMap::new(),
            hooks: Vec::new(),
        };
        let name_of = |example: &Example| Amdgpu::table().rules[usize::from(example.rule)].name;
        let examples =
            EXAMPLES.iter().rev().filter(|it| kind == Kind::Selection && is_arithmetic(it));
        let examples: HashMap<_, _> = examples.map(|it| (name_of(it), it)).collect();
        let mut set = String::from("select");
        for text in syntax::stamped(&files).expect("the rules are well formed") {
            match parse(kind, &text) {
                Some(Statement::Set(name)) => set = name,
                Some(Statement::Class(name, words)) => drop(book.classes.insert(name, words)),
                Some(Statement::Define(name, define)) => drop(book.defines.insert(name, define)),
                Some(Statement::Hook(name, hook)) => book.hooks.push((name, hook.role)),
                Some(Statement::Rule(syntax)) => {
                    let example = examples.get(&*syntax.name).copied();
                    if kind != Kind::Selection || example.is_some() {
                        book.rules.push(Rule {
                            kind,
                            set: set.clone(),
                            text,
                            syntax,
                            example,
                            is_undefined: false,
                        });
                    }
                }
                Some(Statement::Example(example)) if example.options.concat() == ["undefined"] => {
                    book.rules.last_mut().expect("a rule").is_undefined = true;
                }
                _ => {}
            }
        }
        book
    }

    pub fn hook(&self, name: &str) -> Option<(u16, Role)> {
        (0..).zip(&self.hooks).find(|it| it.1.0 == name).map(|(number, hook)| (number, hook.1))
    }
}

fn parse(kind: Kind, text: &str) -> Option<Statement> {
    let statement = match kind {
        Kind::Selection => syntax::of_selection(text),
        _ => syntax::of_rewrites(text).map(Some),
    };
    statement.unwrap_or_else(|why| panic!("{text}: {why}"))
}

pub fn rules() -> impl Iterator<Item = &'static Rule> {
    BOOKS.iter().flat_map(|book| &book.rules)
}

impl Rule {
    pub fn name(&self) -> String {
        format!("{}::{}", self.set, self.syntax.name)
    }

    pub fn book(&self) -> &'static Book {
        &BOOKS[self.kind as usize]
    }

    /// The rule as it would be with this text.
    pub fn rewritten(&self, text: String) -> Rule {
        let Some(Statement::Rule(syntax)) = parse(self.kind, &text) else {
            panic!("{text} is no rule")
        };
        Rule { set: self.set.clone(), text, syntax, ..*self }
    }

    /// Whether it names a float type, or an opcode that takes or gives floats.
    pub fn has_floats(&self) -> bool {
        use gisel::ir::Shape;
        let is_float = |shape: &Shape| {
            matches!(shape, Shape::F | Shape::G) || matches!(shape, Shape::Is(ty) if ty.is_float())
        };
        self.text.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| {
            let info = opcode(word).map(|it| DIALECT.info(it));
            word.to_lowercase().split('_').any(|part| named_type(part).is_some_and(Type::is_float))
                || info.is_some_and(|info| info.defs.iter().chain(info.uses).any(is_float))
        })
    }
}

pub fn opcode(name: &str) -> Option<Opcode> {
    static ALL: LazyLock<HashMap<&str, Opcode>> = LazyLock::new(|| {
        DIALECT.all_generic_opcodes().map(|(opcode, info)| (info.name, opcode)).collect()
    });
    ALL.get(name).copied()
}

pub fn named_type(name: &str) -> Option<Type> {
    match (name, name.split_at_checked(1)?) {
        ("f16", _) => Some(Type::F16),
        ("bf16", _) => Some(Type::BF16),
        ("f32", _) => Some(Type::F32),
        ("f64", _) => Some(Type::F64),
        (_, ("i", bits)) => Type::integer(bits.parse().ok()?),
        (_, ("p", space)) => DIALECT.pointer(space.parse().ok()?),
        (_, ("v", rest)) => {
            let (lanes, element) = rest.split_at(rest.find(char::is_alphabetic)?);
            named_type(element)?.vector(lanes.parse().ok()?)
        }
        _ => None,
    }
}
