//! One instruction in one lane, with the values of its operands.

use crate::frame::Frame;
use crate::{Byte, Cause, Format, Host, Scalar, Site, Value};
use gisel::Type;
use gisel::ir::{Body, InlineAsm, Inst, MemOperand, Opcode, Operand};

/// How much of a program's meaning is taken to be defined.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Strictness {
    /// Only what every correct compilation agrees on. A NaN's payload and what `G_FREEZE` picks stay
    /// undefined, and an undefined bit spoils the result of any arithmetic on it. Run the input of a
    /// pass this way, and its output must refine the results.
    Cautious,
    /// What LLVM defines.
    #[default]
    Strict,
    /// Also what real code counts on: `nuw` and `nsw` results wrap, conversions to integers
    /// saturate, and a load just past the end of an object gives undefined bits.
    Tolerant,
}

/// What a run makes of values that are not wholly defined.
#[derive(Clone, Copy)]
pub(crate) struct Rules {
    /// Several elements share a register now, so what would be poison is only undefined bits.
    pub is_legalized: bool,
    pub cautious: bool,
    pub tolerant: bool,
}

/// An instruction that one lane is about to execute.
#[derive(Clone, Copy)]
pub struct Operation<'a> {
    pub(crate) frame: &'a Frame<'a>,
    pub(crate) host: &'a dyn Host,
    pub(crate) rules: Rules,
    pub(crate) inst: Inst,
    /// The lane's number in its group.
    pub lane: usize,
}

impl<'a> Operation<'a> {
    pub(crate) fn body(&self) -> &'a Body {
        &self.frame.function.body
    }

    pub fn opcode(&self) -> Opcode {
        self.body().opcode(self.inst)
    }

    pub fn uses(&self) -> &'a [Operand] {
        self.body().uses(self.inst)
    }

    /// Only a statement with no text has a meaning here: each output is the input tied to it.
    pub(crate) fn empty_assembly(&self, results: &mut Vec<Scalar>) -> Result<(), Cause> {
        let (body, statement) = (self.body(), InlineAsm::of(self.uses()));
        let refusal = || Cause::Unsupported("inline assembly needs a simulator".into());
        if !statement.template.trim_ascii().is_empty() {
            return Err(refusal());
        }
        for (output, result) in body.defined_regs(self.inst).enumerate() {
            let tied = statement.groups()[1].iter().position(|it| it.tied_to() == Some(output));
            let input = tied.and_then(|index| self.uses()[index].as_reg());
            let input = input.filter(|&it| body.ty(it) == body.ty(result)).ok_or_else(refusal)?;
            results.extend_from_slice(self.frame.get(input));
        }
        Ok(())
    }

    /// The elements of a register operand.
    pub fn value(&self, index: usize) -> &'a [Scalar] {
        self.frame.get(self.uses()[index].reg())
    }

    /// The elements of each register operand.
    pub fn registers(&self) -> impl Iterator<Item = &'a [Scalar]> {
        let frame = self.frame;
        self.body().used_regs(self.inst).map(|reg| frame.get(reg))
    }

    /// What a store of a register operand writes.
    pub fn bytes(&self, index: usize) -> Vec<Byte> {
        crate::value::pack(self.value(index)).into_vec()
    }

    /// The address space and the address of the memory that a pointer operand names.
    pub fn place(&self, index: usize) -> Result<(u8, u64), Cause> {
        Ok(self.host.resolve(self.ty(index).space(), self.defined(index, "address")?))
    }

    pub fn mem(&self) -> Option<MemOperand> {
        self.body().mem(self.inst)
    }

    pub fn has_result(&self) -> bool {
        !self.body().defs(self.inst).is_empty()
    }

    pub fn scalar(&self, index: usize) -> &'a Scalar {
        &self.value(index)[0]
    }

    /// An operand that must be defined, because it is the `role`.
    pub fn defined(&self, index: usize, role: &'static str) -> Result<u64, Cause> {
        let value = self.scalar(index);
        if value.is_defined() {
            return Ok(value.to_u64().unwrap_or(u64::MAX));
        }
        Err(Cause::Undefined { role, value: value.clone() })
    }

    pub fn ty(&self, index: usize) -> Type {
        self.body().ty(self.uses()[index].reg())
    }

    pub fn result_ty(&self, index: usize) -> Type {
        self.body().ty(self.body().defs(self.inst)[index].reg())
    }

    /// What the running function was called with.
    pub fn arguments(&self) -> &'a [Value] {
        &self.frame.arguments
    }

    /// The format of a float type, in the running function's denormal mode.
    pub fn format(&self, ty: Type) -> Format {
        let layout = &self.frame.layout;
        let format = Format::of(ty);
        let is_single = format.exponent_bits == 8;
        Format { flushes: if is_single { layout.flushes_f32 } else { layout.flushes }, ..format }
    }

    pub fn unsupported(&self) -> Cause {
        let name = self.body().info(self.inst).name;
        Cause::Unsupported(format!("the interpreter cannot execute this {name}"))
    }

    pub(crate) fn site(&self) -> Site {
        Site {
            function: self.frame.function.name.clone(),
            instruction: self.text(),
            loc: self.body().loc(self.inst),
            lane: self.lane,
        }
    }

    pub(crate) fn text(&self) -> String {
        gisel::mir::print_inst(self.body(), self.inst)
    }
}
