//! Legalizes inline assembly: each operand becomes an immediate or one tuple of words, and each
//! constraint keeps the one alternative that was chosen.

use super::call::{join, spread, tuple};
use crate::target::assembly::{Place, fill, run_of, special_words};
use crate::target::opcodes::G_AMDGPU_READFIRSTLANE;
use crate::target::registers::{self, EXEC, EXEC_LO, VCC, VCC_LO};
use gisel::ir::{Bank, Constraint, ConstraintKind, InlineAsm, Operand, Reg, sign_extend};
use gisel::legalize::{Lowering, Regs};
use gisel::rewrite::{Emit, Op};
use gisel::{Error, Loc, Result, Type};
use gisel_amdgpu_isa::{Features, Processor, ValueType};

/// The allocator numbers an instruction's operands in a byte.
const MOST_OPERANDS: usize = 250;
const IMMEDIATE_CODES: [&str; 10] = ["i", "n", "X", "I", "J", "A", "B", "C", "DA", "DB"];
/// The special registers that LLVM's MIR can have as clobbers, under both their names.
const SPECIAL_CLOBBERS: [(&str, &str); 6] = [
    ("memory", "memory"),
    ("vcc_hi", "vcc_hi"),
    ("exec_hi", "exec_hi"),
    ("flat_scratch", "flat_scr"),
    ("flat_scratch_lo", "flat_scr_lo"),
    ("flat_scratch_hi", "flat_scr_hi"),
];

pub fn lower(
    b: &mut Lowering<'_>,
    op: &Op<'_>,
    outputs: &[Type],
    processor: &Processor,
) -> Result<Regs> {
    let (given, inputs) = (InlineAsm::of(op.uses), InlineAsm::inputs(op.uses));
    let check = Check { processor, loc: b.code.loc };
    if outputs.len() + inputs.len() > MOST_OPERANDS {
        let cause = format!("inline assembly has at most {MOST_OPERANDS} operands");
        return Err(Error::limit(check.loc, cause));
    }
    let mut legal = InlineAsm { constraints: Vec::new(), template: given.template.clone() };
    let mut add = |kind, codes| legal.constraints.push(Constraint { kind, codes });
    let [output_constraints, input_constraints, clobbers] = given.groups();

    let mut places = Vec::new();
    for (constraint, &ty) in output_constraints.iter().zip(outputs) {
        let words = b.word_count(ty);
        let place = match check.place(constraint, words)? {
            Place::Anywhere => Place::Sgprs,
            Place::Tied(_) => return Err(Error::invalid(check.loc, "an output cannot be tied")),
            place => place,
        };
        add(constraint.kind, place.code());
        places.push((place, words));
    }
    let (mut uses, mut named_inputs) = (Vec::new(), Vec::new());
    for (constraint, &input) in input_constraints.iter().zip(inputs) {
        let value = input.as_reg().unwrap_or_else(|| b.constant(Type::I64, input.imm() as u64));
        if let Some(bits) =
            constraint.alternatives().find_map(|it| immediate(b, it, value, processor))
        {
            add(ConstraintKind::Input, "i".into());
            uses.push(Operand::Imm(bits));
            continue;
        }
        let mut words = b.words(value);
        let mut place = check.place(constraint, words.len() as u32)?;
        let mut file = place.file();
        if let Place::Tied(output) = place {
            let (result, width) = places[output];
            words.resize(width as usize, b.undefined(Type::I32));
            file = result.file();
            place = if let Place::Named(_) = result { result } else { place };
        }
        if file == Place::Sgprs {
            first_lanes(b, &mut words);
        }
        add(ConstraintKind::Input, place.code());
        named_inputs.push(place);
        uses.push(join(b, &words).into());
    }
    check.apart(places.iter().map(|it| it.0))?;
    check.apart(named_inputs.into_iter())?;
    for code in clobbers.iter().flat_map(|it| clobbered(it, processor)) {
        add(ConstraintKind::Clobber, code);
    }
    let operand = |number: usize| match number.checked_sub(outputs.len()).map(|it| uses[it]) {
        Some(Operand::Imm(value)) => Err(value),
        _ => Ok(String::new()),
    };
    legal.expand(check.loc, |it| fill(it, operand))?;

    uses.extend(legal.operands());
    let types = places.iter().map(|it| tuple(it.1 as usize));
    let inst = b.code.inst_of(&Op { uses: &uses, ..*op }, types);
    let results: Regs = b.code.body.defined_regs(inst).collect();
    let value = |((result, &ty), (place, _)): ((Reg, &Type), (Place, u32))| {
        let mut words = spread(b, result);
        // The statement counts as divergent. This tells the analysis which results are not.
        if place.file() == Place::Sgprs {
            first_lanes(b, &mut words);
        }
        b.value_from(ty, &words)
    };
    Ok(results.into_iter().zip(outputs).zip(places).map(value).collect())
}

/// It costs nothing for a word that is in an SGPR anyway.
fn first_lanes(b: &mut Lowering<'_>, words: &mut [Reg]) {
    for word in words {
        if b.code.value(*word).is_none() && !b.code.is_undefined(*word) {
            *word = b.legal(&Op::new(G_AMDGPU_READFIRSTLANE, Type::I32, &[(*word).into()])).0;
        }
    }
}

/// The number that `value` is printed as, if it is a constant that `code` accepts.
fn immediate(b: &mut Lowering<'_>, code: &str, value: Reg, processor: &Processor) -> Option<i64> {
    let ty = b.ty(value);
    let (bits, is_pair) = (ty.element_bits(), ty.lanes() == 2 && ty.element_bits() == 16);
    if !IMMEDIATE_CODES.contains(&code) || bits > 64 || ty.is_vector() && !is_pair {
        return None;
    }
    let unsigned = if is_pair { b.uniform_constant(value) } else { b.code.value(value) }?;
    let signed = sign_extend(unsigned, bits);
    let is_small = (-16..=64).contains(&signed);
    let is_inline = |value: i64, bits| {
        let ty = match (bits, ty.element()) {
            (16, Type::BF16) => ValueType::Bf16,
            (16, Type::F16) => ValueType::F16,
            (32, _) => ValueType::B32,
            (64, _) => ValueType::B64,
            _ => return is_small,
        };
        processor.is_inline_constant(value, ty)
    };
    let fits = match code {
        "i" | "n" | "X" => return Some(if bits == 1 { unsigned as i64 } else { signed }),
        "I" => is_small,
        "J" => i16::try_from(signed).is_ok(),
        "A" => is_inline(signed, bits),
        "B" => i32::try_from(signed).is_ok(),
        "C" => is_small || u32::try_from(unsigned).is_ok(),
        "DA" => {
            is_inline(signed >> 32, bits.min(32)) && is_inline((signed as i32).into(), bits.min(32))
        }
        _ => true,
    };
    fits.then_some(if is_small { signed } else { unsigned as i64 })
}

/// The codes of a clobber's registers, one by one. As in LLVM, an unknown name counts for nothing.
fn clobbered(clobber: &Constraint, processor: &Processor) -> Vec<String> {
    let Some(Place::Named(register)) = Place::of(clobber) else {
        let special = SPECIAL_CLOBBERS.iter().find(|it| Some(it.0) == clobber.register());
        return special.map(|it| format!("{{{}}}", it.1)).into_iter().collect();
    };
    let Some((file, numbers)) = run_of(register) else {
        return vec![Place::Named(register).code()];
    };
    let numbers = numbers.filter(|&number| number < file_size(processor, file));
    numbers.map(|it| Place::Named(registers::run_in(file, it as u16, 1)).code()).collect()
}

fn file_size(processor: &Processor, file: u8) -> u32 {
    [processor.resources.sgprs, 256, if processor.has(Features::AGPRS) { 256 } else { 0 }]
        [usize::from(file)]
}

struct Check<'a> {
    processor: &'a Processor,
    loc: Loc,
}

impl Check<'_> {
    /// Where `constraint` puts an operand of so many words.
    fn place(&self, constraint: &Constraint, words: u32) -> Result<Place> {
        let (name, codes) = (self.processor.name, &constraint.codes);
        let invalid = |cause: &str| {
            Err(Error::invalid(self.loc, format!("the constraint `{codes}` {cause}")))
        };
        let unsupported = |cause: &str| {
            Err(Error::unsupported(self.loc, format!("the constraint `{codes}` {cause}")))
        };
        let Some(place) = Place::of(constraint) else {
            return match constraint.alternatives().any(|it| IMMEDIATE_CODES.contains(&it)) {
                true => unsupported("needs a number within its range"),
                false => unsupported("is not supported"),
            };
        };
        if registers::class(Bank::Vector, words).is_none() {
            return invalid(&format!("has an operand of {words} words, which fits no register"));
        }
        if place.file() == Place::Agprs && !self.processor.has(Features::AGPRS) {
            return invalid(&format!("asks for AGPRs, and {name} has none"));
        }
        let Place::Named(register) = place else { return Ok(place) };
        let Some((file, numbers)) = run_of(register) else {
            return match (register, words) {
                (VCC, 1) => Ok(Place::Named(VCC_LO)),
                (EXEC, 1) => Ok(Place::Named(EXEC_LO)),
                _ if special_words(register) == Some(words) => Ok(place),
                _ => unsupported("names a register that cannot hold its operand"),
            };
        };
        // One register stands for the tuple that starts there.
        if numbers.len() != 1 && numbers.len() as u32 != words {
            return invalid(&format!("names {} registers for {words} words", numbers.len()));
        }
        let alignment = if file == 0 { words.next_power_of_two().min(4) } else { 1 };
        if numbers.start + words > file_size(self.processor, file) || numbers.start % alignment != 0
        {
            return invalid(&format!("names no tuple of {words} registers that {name} has"));
        }
        Ok(Place::Named(registers::run_in(file, numbers.start as u16, words as u8)))
    }

    /// Fails if two of `places` name one register.
    fn apart(&self, places: impl Iterator<Item = Place>) -> Result<()> {
        let run = |place| if let Place::Named(it) = place { run_of(it) } else { None };
        let mut runs: Vec<_> = places.filter_map(run).collect();
        runs.sort_unstable_by_key(|it| (it.0, it.1.start));
        match runs.windows(2).any(|it| it[0].0 == it[1].0 && it[0].1.end > it[1].1.start) {
            true => Err(Error::invalid(self.loc, "two operands name the same register")),
            false => Ok(()),
        }
    }
}
