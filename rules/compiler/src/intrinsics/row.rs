//! Parses one row of the intrinsic table.

use crate::error::Result;
use crate::types::{Element, Type};

/// The overloaded types: integers, floats, pointers and any.
pub(super) const LETTERS: &str = "IJFGPQXYZ";
/// Those of `gisel::ir::Props` that a row may have.
const PROPS: [&str; 7] =
    ["commutative", "loads", "stores", "effects", "convergent", "divergent", "uniform"];

/// What the names of intrinsics and of opcodes start with.
#[derive(Default)]
pub(super) struct Prefixes {
    pub intrinsic: String,
    pub opcode: String,
}

#[derive(Debug)]
pub(super) struct Row {
    pub intrinsic: Option<String>,
    pub opcode: String,
    pub meaning: Meaning,
    /// What sets a member apart from the others of its family, as a variant of `MemberKind`.
    pub kind: Option<String>,
    pub results: Vec<Slot>,
    pub operands: Vec<Slot>,
    /// In capitals.
    pub props: Vec<String>,
    pub has_scalar_form: bool,
    /// The operand that is read from the first active lane.
    pub scalar_operand: Option<usize>,
    /// How many operands, from the first, get a waterfall loop if they are divergent.
    pub waterfall_operands: usize,
    /// The operand that points at what it accesses. The Legalizer adds a memory operand for that.
    pub address: Option<usize>,
    pub needs: Option<String>,
    pub cases: Vec<Case>,
    /// A variant of the target's `Lowering`.
    pub lowering: Option<&'static str>,
    /// It is tried before the cases.
    pub lowers_first: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Meaning {
    /// The row declares its opcode.
    Own,
    /// Another row does, and this one has that number in its family.
    Member(u16),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Slot {
    Is(Type),
    Letter(char),
    /// With its type, if a call gives it.
    Imm(Option<Type>),
    Mem,
    Rest,
}

/// Types on which the opcode is legal.
#[derive(Debug)]
pub(super) struct Case {
    /// One for each of [`Row::asked_letters`]; none if any will do.
    pub types: Vec<Type>,
    pub needs: Option<String>,
}

fn is_word(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|it| it.is_ascii_lowercase())
}

/// Whether legal code keeps a value of this type as it is, and not in words.
fn is_register(ty: Type) -> bool {
    ty.lanes.is_none()
        && match ty.element {
            Element::Int => matches!(ty.bits(), 1 | 32 | 64),
            Element::Float => true,
            Element::BFloat => false,
            Element::Pointer(_) => ty.bits() <= 64,
        }
}

/// The type that a value has in legal code.
pub(super) fn register(ty: Type) -> Type {
    match ty.bits().div_ceil(32) {
        _ if is_register(ty) => ty,
        words @ ..=2 => Type::int(32 * words),
        words => Type { lanes: Some(words), ..Type::int(32) },
    }
}

impl Row {
    pub fn parse(text: &str, prefixes: &Prefixes, spaces: &[(String, u32)]) -> Result<Row> {
        let mut columns: Vec<&str> = text.split('|').map(str::trim).collect();
        if !(2..=5).contains(&columns.len()) {
            return Err("expected `name | signature`, and at most three more columns".into());
        }
        columns.resize(5, "");
        let mut row = Row::named(columns[0], prefixes)?;
        row.read_signature(columns[1], spaces)?;
        columns[2].split_whitespace().try_for_each(|word| row.add_property(word, prefixes))?;
        row.needs = Some(columns[3].to_owned()).filter(|needs| !needs.is_empty());
        columns[4].split_whitespace().try_for_each(|word| row.add_legalization(word, spaces))?;
        let properties = columns[2].split_whitespace().count();
        match row.meaning {
            Meaning::Own if row.kind.is_some() => {
                return Err("only a member of a family has a `kind:`".into());
            }
            Meaning::Own => row.complete()?,
            _ if columns[4].is_empty() && properties == 1 + usize::from(row.kind.is_some()) => {}
            _ => return Err("a member has the properties and legalization of its family".into()),
        }
        Ok(row)
    }

    fn named(name: &str, prefixes: &Prefixes) -> Result<Row> {
        let is_in_name = |c: char| c.is_ascii_alphanumeric() || matches!(c, '.' | '_' | '!');
        if name.is_empty() || !name.chars().all(is_in_name) {
            return Err(format!("`{name}` is not the name of an intrinsic or an opcode"));
        }
        let derived =
            |stem: &str| prefixes.opcode.clone() + &stem.replace(['.', '!'], "_").to_uppercase();
        let (intrinsic, opcode) = match name.strip_prefix("llvm.") {
            _ if name.starts_with("G_") => (None, name.into()),
            Some(stem) => (Some(name.into()), derived(stem)),
            None => (Some(prefixes.intrinsic.clone() + name), derived(name)),
        };
        Ok(Row {
            intrinsic,
            opcode,
            meaning: Meaning::Own,
            kind: None,
            results: Vec::new(),
            operands: Vec::new(),
            props: Vec::new(),
            has_scalar_form: false,
            scalar_operand: None,
            waterfall_operands: 0,
            address: None,
            needs: None,
            cases: Vec::new(),
            lowering: None,
            lowers_first: false,
        })
    }

    fn read_signature(&mut self, signature: &str, spaces: &[(String, u32)]) -> Result<()> {
        let (results, operands) = signature.split_once('=').ok_or("a signature needs `=`")?;
        for word in results.split_whitespace() {
            // An intrinsic that returns any type may return a struct.
            match if word == "..." { Slot::Rest } else { self.slot(word, spaces)? } {
                Slot::Imm(_) | Slot::Mem => return Err(format!("`{word}` cannot be a result")),
                slot => self.results.push(slot),
            }
        }
        for (index, word) in operands.split_whitespace().enumerate() {
            let word = match word.split_once(':') {
                Some(("first", word)) if self.scalar_operand.replace(index).is_none() => word,
                Some(("each", word)) if self.waterfall_operands == index => {
                    self.waterfall_operands += 1;
                    word
                }
                Some(("address", word)) if self.address.replace(index).is_none() => word,
                Some((mark @ ("first" | "address"), _)) => {
                    return Err(format!("only one operand can be `{mark}:`"));
                }
                Some(("each", _)) => return Err("`each:` operands come before all others".into()),
                _ => word,
            };
            self.operands.push(self.slot(word, spaces)?);
        }
        Ok(())
    }

    fn slot(&self, word: &str, spaces: &[(String, u32)]) -> Result<Slot> {
        let ty = |name| Type::parse(name, spaces).ok_or(format!("there is no type `{name}`"));
        match (word, word.parse::<char>(), word.strip_prefix("imm:")) {
            ("imm" | "mem" | "...", ..) if self.intrinsic.is_some() => {
                Err(format!("an intrinsic gives the type of each argument, so not `{word}`"))
            }
            ("imm", ..) => Ok(Slot::Imm(None)),
            ("mem", ..) => Ok(Slot::Mem),
            ("...", ..) => Ok(Slot::Rest),
            (_, Ok(letter), _) if LETTERS.contains(letter) => Ok(Slot::Letter(letter)),
            (.., Some(name)) => Ok(Slot::Imm(Some(ty(name)?))),
            _ => ty(word).map(Slot::Is),
        }
    }

    fn add_property(&mut self, word: &str, prefixes: &Prefixes) -> Result<()> {
        match word.split_once(':') {
            None if PROPS.contains(&word) => self.props.push(word.to_uppercase()),
            None if word == "scalar" => self.has_scalar_form = true,
            Some(("as", name)) => self.opcode = prefixes.opcode.clone() + name,
            Some(("kind", name)) if is_word(name) => {
                self.kind = Some(name[..1].to_uppercase() + &name[1..]);
            }
            Some((family, number)) if let Ok(number) = number.parse() => {
                self.opcode = prefixes.opcode.clone() + family;
                self.meaning = Meaning::Member(number);
            }
            _ => return Err(format!("`{word}` is no property")),
        }
        Ok(())
    }

    fn add_legalization(&mut self, word: &str, spaces: &[(String, u32)]) -> Result<()> {
        let lowering = [("custom", "Custom"), ("per_word", "PerWord")].into_iter();
        if let Some((_, lowering)) = lowering.into_iter().find(|known| known.0 == word) {
            self.lowers_first = self.cases.is_empty();
            return match self.lowering.replace(lowering) {
                Some(_) => Err("a row has one of `custom` and `per_word` at most".into()),
                None => Ok(()),
            };
        }
        let (types, needs) = word.split_once(':').map_or((word, None), |it| (it.0, Some(it.1)));
        let mut case = Case { types: Vec::new(), needs: needs.map(String::from) };
        if types != "legal" {
            let types = types.split(',').map(|name| Type::parse(name, spaces));
            case.types = types.collect::<Option<_>>().unwrap_or_default();
            if case.types.is_empty() || case.types.len() != self.asked_letters().len() {
                return Err(format!("`{word}` does not give one type for each overloaded one"));
            }
        }
        self.cases.push(case);
        Ok(())
    }

    /// Fills in what a row with an opcode of its own may leave unsaid.
    fn complete(&mut self) -> Result<()> {
        if self.cases.is_empty() && self.lowering.is_none() {
            if self.intrinsic.is_some() && !self.letters().is_empty() {
                return Err("an overloaded intrinsic must say on which types it is legal".into());
            }
            self.cases.push(Case { types: Vec::new(), needs: None });
        }
        let in_cases = self.cases.iter().flat_map(|case| &case.types);
        let needs_words = self.slots().any(|slot| self.in_words(slot).is_some())
            || !in_cases.copied().all(is_register);
        if self.lowering.is_none() && (needs_words || self.address.is_some()) {
            (self.lowering, self.lowers_first) = (Some("InWords"), true);
        }
        let is_asked = |letter| self.queried().contains(&Some(Slot::Letter(letter)));
        if self.cases.iter().any(|case| !case.types.is_empty())
            && let Some(letter) = self.asked_letters().into_iter().find(|&it| !is_asked(it))
        {
            return Err(format!("`{letter}` is neither the result's type nor the last value's"));
        }
        self.check_words()?;
        self.check_address()
    }

    /// Two overloads that become the same words must be told apart by their access.
    fn check_words(&self) -> Result<()> {
        let mut seen = Vec::new();
        for case in self.cases.iter().filter(|case| !case.types.is_empty()) {
            let mut letters = self.asked_letters().into_iter().zip(&case.types);
            if let Some((letter, ty)) = letters.find(|it| !is_register(*it.1) && it.0 < 'X') {
                return Err(format!("{ty} is held in words, so write `X` or `Y` for `{letter}`"));
            }
            let held: Vec<_> = case.types.iter().map(|&ty| register(ty)).collect();
            if self.address.is_none() && seen.contains(&held) {
                return Err("two overloads are held in the same registers".into());
            }
            seen.push(held);
        }
        Ok(())
    }

    fn check_address(&self) -> Result<()> {
        let Some(address) = self.address else { return Ok(()) };
        let is_pointer = matches!(
            self.operands[address],
            Slot::Letter('P' | 'Q') | Slot::Is(Type { element: Element::Pointer(_), .. })
        );
        let accesses = self.props.iter().any(|prop| prop == "LOADS" || prop == "STORES");
        match self.intrinsic.is_some() && self.lowering == Some("InWords") {
            true if is_pointer && accesses => Ok(()),
            true => Err("an `address:` is a pointer, and needs `loads` or `stores`".into()),
            false => Err("only an intrinsic with no lowering of its own has an `address:`".into()),
        }
    }

    fn slots(&self) -> impl Iterator<Item = &Slot> {
        self.results.iter().chain(&self.operands)
    }

    /// In the order of their first uses.
    pub fn letters(&self) -> Vec<char> {
        let mut letters = Vec::new();
        for slot in self.slots() {
            if let Slot::Letter(letter) = *slot
                && !letters.contains(&letter)
            {
                letters.push(letter);
            }
        }
        letters
    }

    /// Those that a case gives types for. The rules alone choose among the spaces of an address.
    pub fn asked_letters(&self) -> Vec<char> {
        let address = self.address.map(|index| self.operands[index]);
        self.letters().into_iter().filter(|&it| address != Some(Slot::Letter(it))).collect()
    }

    /// What `ty` and `other` of a `gisel::legalize::Query` are the types of.
    pub fn queried(&self) -> [Option<Slot>; 2] {
        let is_value = |slot: &&Slot| matches!(slot, Slot::Is(_) | Slot::Letter(_));
        let mut values = self.operands.iter().filter(is_value).copied();
        let is_test = self.results == [Slot::Is(Type::int(1))];
        let first = if is_test { values.clone().next() } else { self.results.first().copied() };
        [first, values.next_back()]
    }

    /// The type that `case` gives to `slot`, if that is overloaded.
    pub fn type_in(&self, case: &Case, slot: Slot) -> Option<Type> {
        let index = self.asked_letters().iter().position(|&letter| slot == Slot::Letter(letter))?;
        case.types.get(index).copied()
    }

    /// The slot in the opcode's signature. An overloaded type with one legal choice is that type.
    pub fn narrowed(&self, slot: Slot) -> Slot {
        match (&self.cases[..], self.lowering) {
            ([only], None | Some("InWords")) => self.type_in(only, slot).map_or(slot, Slot::Is),
            _ => slot,
        }
    }

    /// The register that holds this argument or result in legal code, if it has another type.
    pub fn in_words(&self, slot: &Slot) -> Option<Type> {
        let Slot::Is(ty) = self.narrowed(*slot) else { return None };
        let can_be_legal = self.intrinsic.is_some() && !self.cases.is_empty();
        (can_be_legal && !is_register(ty)).then(|| register(ty))
    }

    /// In the notation of `generic.txt`.
    pub fn legal_shape(&self, slot: &Slot) -> String {
        match self.in_words(slot).map_or(self.narrowed(*slot), Slot::Is) {
            Slot::Is(ty) => ty.to_string().to_uppercase(),
            Slot::Letter(letter) => letter.into(),
            Slot::Imm(_) => "Imm".into(),
            Slot::Mem => "Mem".into(),
            Slot::Rest => "Rest".into(),
        }
    }
}
