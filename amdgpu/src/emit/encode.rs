//! Encodes a function with its waits and mitigations, and resolves its branches.

use super::code::{Code, Link, Op, Symbol, instruction, program, sgprs, wait_or_hint};
use super::hazards::{SA_SDST, wait_for};
use super::lower::{add_literal, program_counter};
use super::waits::Wait;
use crate::Target;
use gisel::{Error, Loc, Result};
use gisel_amdgpu_isa::{Encoding, Features, Instruction, Opcode, Operand, Plans};

/// How many bytes a long branch can take.
const LONG_BRANCH_BYTES: usize = 44;
const BRANCH_REACH: usize = 4 * i16::MAX as usize;
/// The offset, in words, that no branch may have with [`Features::BRANCH_OFFSET_BUG`].
const FAULTY_OFFSET: usize = 0x3f;

/// A literal that holds half of the distance to a global.
#[derive(Clone, Copy)]
pub struct Fixup {
    pub literal: usize,
    /// Where the distance is measured from.
    pub origin: usize,
    pub symbol: Symbol,
    pub loc: Loc,
}

/// The code of a module. A place is an offset in `bytes`.
#[derive(Default)]
pub struct Text {
    pub bytes: Vec<u8>,
    pub fixups: Vec<Fixup>,
    /// Kept only when assembly is wanted.
    pub listing: Option<Vec<Line>>,
}

impl Text {
    pub fn append(&mut self, other: &mut Text) {
        let (start, first_fixup) = (self.bytes.len(), self.fixups.len());
        self.bytes.append(&mut other.bytes);
        let shifted =
            |it: Fixup| Fixup { literal: it.literal + start, origin: it.origin + start, ..it };
        self.fixups.extend(other.fixups.drain(..).map(shifted));
        if let (Some(listing), Some(more)) = (&mut self.listing, other.listing.take()) {
            listing.extend(more.into_iter().map(|line| match line {
                Line::Label(place) => Line::Label(place + start),
                Line::Branch(opcode, place) => Line::Branch(opcode, place + start),
                Line::Linked(instruction, fixup) => Line::Linked(instruction, fixup + first_fixup),
                unplaced => unplaced,
            }));
        }
    }
}

pub enum Line {
    /// The place of a block's start.
    Label(usize),
    Instruction(Instruction),
    /// A short branch, with its own place.
    Branch(Opcode, usize),
    /// An instruction whose literal is the fixup with this index.
    Linked(Instruction, usize),
}

#[derive(Clone, Copy)]
struct Branch {
    /// The place after it, or for a long one after its `s_getpc_b64`.
    origin: usize,
    /// For a long one, the places after its two literals and the first of their lines.
    long: Option<([usize; 2], [usize; 2])>,
    target: usize,
}

#[derive(Default)]
pub struct Encoder {
    /// The encoder's cached layouts. A context's processor and wave size never change.
    plans: Option<Plans>,
    /// For each block, its place and how many branches come before it.
    blocks: Vec<(usize, usize)>,
    branches: Vec<Branch>,
    /// By branch; empty while all are short.
    is_long: Vec<bool>,
    /// By branch, whether an `s_nop` follows it; empty while none does.
    is_padded: Vec<bool>,
}

struct Writer<'a> {
    target: &'a Target,
    plans: &'a mut Plans,
    text: &'a mut Text,
    loc: Loc,
    /// The place after the latest `s_getpc_b64`.
    program_counter: usize,
}

impl Writer<'_> {
    #[inline]
    fn put_as(&mut self, instruction: &Instruction, line: impl FnOnce() -> Line) -> Result<()> {
        self.plans
            .encode(instruction, &mut self.text.bytes)
            .map_err(|error| Error::invalid(self.loc, error.to_string()))?;
        if instruction.opcode == Opcode::SGetpcB64 {
            self.program_counter = self.text.bytes.len();
        }
        if let Some(listing) = &mut self.text.listing {
            listing.push(line());
        }
        Ok(())
    }

    fn put(&mut self, instruction: Instruction) -> Result<()> {
        self.put_as(&instruction, || Line::Instruction(instruction))
    }

    #[inline]
    fn put_wait_or_hint(&mut self, opcode: Opcode, field: u16) -> Result<()> {
        if self.text.listing.is_none()
            && let Some(dword) = self.plans.program(opcode, field)
        {
            self.text.bytes.extend_from_slice(&dword.to_le_bytes());
            return Ok(());
        }
        self.put_wait_or_hint_slowly(opcode, field)
    }

    #[cold]
    fn put_wait_or_hint_slowly(&mut self, opcode: Opcode, field: u16) -> Result<()> {
        self.put(wait_or_hint(opcode, field))
    }

    fn long_branch(&mut self, opcode: Opcode, pair: u8, target: usize) -> Result<Branch> {
        let jump = instruction(Opcode::SSetpcB64, Encoding::Sop1, &[], &[sgprs(pair, 2)]);
        // The hazard step never sees this sequence, and a caller's VALU may have read the pair.
        let hazards = Features::MASK_WRITE_HAZARD | Features::SGPR_READ_HAZARD;
        let wait = self.target.processor.features.intersects(hazards).then(|| wait_for(SA_SDST));
        let read = program_counter(self.target, pair);
        let mut sequence: Vec<_> = read.flat_map(|it| [Some(it), wait]).flatten().collect();
        let first_add = sequence.len();
        sequence.extend(add_literal(pair, 0).into_iter().chain(wait).chain([jump]));
        if opcode != Opcode::SBranch {
            let none = || Error::limit(self.loc, "the branch is too far from its target");
            let skip = program(opcode.inverted().ok_or_else(none)?, sequence.len() as i32 + 2);
            self.put(skip)?;
        }
        let (mut ends, mut lines) = ([0; 2], [0; 2]);
        for (index, instruction) in sequence.into_iter().enumerate() {
            let line = self.text.listing.as_ref().map_or(0, Vec::len);
            self.put(instruction)?;
            if let Some(half @ ..2) = index.checked_sub(first_add) {
                (ends[half], lines[half]) = (self.text.bytes.len(), line);
            }
        }
        Ok(Branch { origin: self.program_counter, long: Some((ends, lines)), target })
    }
}

impl Encoder {
    /// Appends the function to `text`. `pair` is the first of two SGPRs that long branches may use.
    pub fn run(
        &mut self,
        target: &Target,
        code: &Code,
        pair: Option<u8>,
        text: &mut Text,
    ) -> Result<()> {
        let (bytes, fixups) = (text.bytes.len(), text.fixups.len());
        let lines = text.listing.as_ref().map_or(0, Vec::len);
        if let Some(listing) = &mut text.listing {
            // With room for waits and hints, so that the list of a huge function does not double.
            listing.reserve(code.ops.len() + code.ops.len() / 2 + code.blocks.len());
        }
        self.is_long.clear();
        self.is_padded.clear();
        self.write(target, code, 0, text)?;
        let mut write_again = |this: &mut Encoder, pair| {
            text.bytes.truncate(bytes);
            text.fixups.truncate(fixups);
            text.listing.iter_mut().for_each(|listing| listing.truncate(lines));
            this.write(target, code, pair, text)
        };
        let may_pad = target.processor.has(Features::BRANCH_OFFSET_BUG);
        if self.find_too_far(if may_pad { 4 } else { 0 }).any(|is_too_far| is_too_far) {
            // A branch stays short only if it would reach with all those between made long, so one
            // more attempt is enough.
            self.is_long = self.find_too_far(LONG_BRANCH_BYTES).collect();
            let none =
                || Error::limit(code.ops[0].loc, "the function is too long for its branches");
            tracing::debug!("encodes again, with long branches");
            write_again(self, pair.ok_or_else(none)?)?;
        }
        if may_pad && self.choose_padding() {
            tracing::debug!(hazard = "offset-3f", "encodes again, with padded branches");
            write_again(self, pair.unwrap_or(0))?;
        }
        self.resolve(text);
        Ok(())
    }

    /// By branch, whether it would not reach if it and each branch on its way grew by `growth` bytes.
    fn find_too_far(&self, growth: usize) -> impl Iterator<Item = bool> {
        self.branches.iter().enumerate().map(move |(index, branch)| {
            let (place, earlier) = self.blocks[branch.target];
            place.abs_diff(branch.origin) + (earlier.abs_diff(index) + 1) * growth > BRANCH_REACH
        })
    }

    /// Chooses the branches that must jump over one more word, and tells whether there are any. That
    /// word lengthens only the forward branches before it, so one walk backwards is enough.
    fn choose_padding(&mut self) -> bool {
        // By branch, how many from it on are padded.
        let mut padded = vec![0; self.branches.len() + 1];
        for (index, branch) in self.branches.iter().enumerate().rev() {
            let ((place, earlier), later) = (self.blocks[branch.target], padded[index + 1]);
            let is_faulty = branch.long.is_none()
                && earlier > index
                && (place - branch.origin) / 4 + later - padded[earlier] == FAULTY_OFFSET;
            padded[index] = later + usize::from(is_faulty);
        }
        self.is_padded.extend(padded.windows(2).map(|pair| pair[0] != pair[1]));
        padded[0] != 0
    }

    /// Appends instructions that need no waits and name no place.
    pub fn put_all(
        &mut self,
        target: &Target,
        all: Vec<Instruction>,
        text: &mut Text,
    ) -> Result<()> {
        let plans = self.plans.get_or_insert_with(|| Plans::new(target.processor, target.wave));
        let mut writer = Writer { target, plans, text, loc: Loc::UNKNOWN, program_counter: 0 };
        all.into_iter().try_for_each(|instruction| writer.put(instruction))
    }

    fn write(&mut self, target: &Target, code: &Code, pair: u8, text: &mut Text) -> Result<()> {
        self.blocks.clear();
        self.branches.clear();
        let mut plans =
            self.plans.take().unwrap_or_else(|| Plans::new(target.processor, target.wave));
        let mut writer =
            Writer { target, plans: &mut plans, text, loc: Loc::UNKNOWN, program_counter: 0 };
        for block in &code.blocks {
            let place = writer.text.bytes.len();
            self.blocks.push((place, self.branches.len()));
            writer.text.listing.iter_mut().for_each(|listing| listing.push(Line::Label(place)));
            code.ops[block.clone()].iter().try_for_each(|op| self.op(&mut writer, op, pair))?;
        }
        self.plans = Some(plans);
        Ok(())
    }

    fn op(&mut self, writer: &mut Writer, op: &Op, pair: u8) -> Result<()> {
        writer.loc = op.loc;
        if op.wait != Wait::NONE {
            op.wait.write(writer.target.processor, |opcode, field| {
                writer.put_wait_or_hint(opcode, field)
            })?;
        }
        if !op.mitigations.is_empty() {
            op.mitigations.write(&op.instruction, |it| writer.put(it))?;
        }
        if op.hints.delay != 0 {
            writer.put_wait_or_hint(Opcode::SDelayAlu, op.hints.delay)?;
        }
        if op.hints.clause != 0 {
            writer.put_wait_or_hint(Opcode::SClause, op.hints.clause.into())?;
        }
        let (instruction, place) = (&op.instruction, writer.text.bytes.len());
        match op.link {
            Link::None => writer.put_as(instruction, || Line::Instruction(*instruction))?,
            Link::Next => {}
            Link::Block(target) if self.is_long.get(self.branches.len()) == Some(&true) => {
                // A long branch overwrites SCC, which inline assembly may count on.
                if op.is_verbatim {
                    return Err(Error::limit(op.loc, "the branch is too far from its target"));
                }
                self.branches.push(writer.long_branch(
                    instruction.opcode,
                    pair,
                    target as usize,
                )?);
            }
            Link::Block(target) => {
                writer.put_as(instruction, || Line::Branch(instruction.opcode, place))?;
                if self.is_padded.get(self.branches.len()) == Some(&true) {
                    writer.put(program(Opcode::SNop, 0))?;
                }
                self.branches.push(Branch {
                    origin: place + 4,
                    long: None,
                    target: target as usize,
                });
            }
            Link::Symbol(symbol) => {
                let (index, origin) = (writer.text.fixups.len(), writer.program_counter);
                writer.put_as(instruction, || Line::Linked(*instruction, index))?;
                writer.text.fixups.push(Fixup { literal: place + 4, origin, symbol, loc: op.loc });
            }
        }
        Ok(())
    }

    fn resolve(&self, text: &mut Text) {
        for &Branch { origin, long, target } in &self.branches {
            let distance = self.blocks[target].0 as i64 - origin as i64;
            let Some((ends, lines)) = long else {
                let dwords = (distance / 4) as i16;
                text.bytes[origin - 4..][..2].copy_from_slice(&dwords.to_le_bytes());
                continue;
            };
            for half in 0..2 {
                let literal = (distance >> (32 * half)) as u32;
                text.bytes[ends[half] - 4..][..4].copy_from_slice(&literal.to_le_bytes());
                if let Some(Line::Instruction(add)) =
                    text.listing.as_mut().map(|listing| &mut listing[lines[half]])
                {
                    add.srcs[1] = Operand::Literal(literal);
                }
            }
        }
    }
}
