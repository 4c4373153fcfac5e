//! The output modifiers `omod` and `clamp`, which scale and clamp a float result for nothing.
//!
//! Selection meets the clamp or the product first. That becomes a copy, and leaves a note for the
//! instruction that gives its operand.

use super::Amdgpu;
use super::source::is_vector;
use crate::target::convention::Kind;
use crate::target::function_info::FunctionInfo;
use crate::target::opcodes::G_AMDGPU_FMED3;
use gisel::ir::{Flags, Function, Operand, Reg, op};
use gisel::select::Selection;
use gisel::{Error, Loc, Result, Type};
use gisel_amdgpu_isa::{OperandName, Pseudo};
use hashbrown::HashMap;

/// The hardware scales first.
#[derive(Clone, Copy, Default)]
struct Modifiers {
    clamp: i64,
    omod: i64,
}

pub struct Outputs {
    /// A NaN is clamped to zero, as the minimum and maximum would make it.
    may_clamp: bool,
    /// The hardware ignores `omod` in IEEE mode, which only shaders lack, and with subnormal results.
    pub may_scale: bool,
    wanted: HashMap<Reg, Modifiers>,
}

impl Outputs {
    pub fn new(function: &Function) -> Outputs {
        let mode = FunctionInfo::of(function).float_mode;
        Outputs {
            may_clamp: mode.dx10_clamp,
            may_scale: Kind::of(function) == Kind::Shader
                && !mode.ieee
                && mode.f32_denormals.flushes_outputs(),
            wanted: HashMap::new(),
        }
    }

    #[inline]
    pub fn are_wanted(&self) -> bool {
        !self.wanted.is_empty()
    }

    /// A rule that selects a sum or a product without its modifiers would otherwise lose them.
    pub fn check_applied(&self, loc: Loc) -> Result<()> {
        let lost = || Error::internal(loc, "no instruction has taken an output modifier");
        self.wanted.is_empty().then_some(()).ok_or_else(lost)
    }
}

/// The value that the root limits to the range from zero to one.
fn clamped(cx: &Selection, ty: Type) -> Option<Reg> {
    let one = match ty {
        Type::F16 => 0x3c00,
        Type::F32 => 1f32.to_bits().into(),
        Type::F64 => 1f64.to_bits() as i64,
        _ => return None,
    };
    let (value, least, most) = match *cx.body.uses(cx.root()) {
        [value, least, most] => (value, least, most),
        [inner, most] if cx.use_count(inner.reg()) == 1 => {
            let inner = cx.defined_by(inner.reg(), op::G_FMAXNUM_IEEE)?;
            (inner[0], inner[1], most)
        }
        _ => return None,
    };
    let limits = [least, most].map(|limit| cx.constant(limit.reg()));
    (limits == [Some(0), Some(one)]).then_some(value.reg())
}

/// The value that the root scales, and the `omod` for the factor. That loses the sign of a zero.
fn scaled(cx: &Selection, ty: Type) -> Option<(Reg, i64)> {
    let uses = cx.body.uses(cx.root());
    let factor = f32::from_bits(cx.constant(uses[1].reg())? as u32);
    let omod = (1..).zip([2.0, 4.0, 0.5]).find(|it| it.1 == factor)?.0;
    (ty == Type::F32 && cx.body.flags(cx.root()).contains(Flags::NSZ))
        .then(|| (uses[0].reg(), omod))
}

impl Amdgpu<'_> {
    /// Selects the root as a copy, if the instruction that gives its operand can do its work.
    #[inline]
    pub(super) fn defer_to_operand(&mut self, cx: &mut Selection, results: &[Reg]) -> Result<bool> {
        match cx.body.opcode(cx.root()) {
            op::G_FMINNUM_IEEE | G_AMDGPU_FMED3 if self.outputs.may_clamp => {
                self.defer(cx, results)
            }
            op::G_FMUL if self.outputs.may_scale => self.defer(cx, results),
            _ => Ok(false),
        }
    }

    #[inline(never)]
    fn defer(&mut self, cx: &mut Selection, results: &[Reg]) -> Result<bool> {
        let mut result = cx.body.result(cx.root());
        let Some((value, modifiers)) = self.deferrable(cx, result).filter(|_| *results == [result])
        else {
            return Ok(false);
        };
        tracing::trace!(modifiers.clamp, modifiers.omod, "output modifiers are folded");
        self.outputs.wanted.remove(&result);
        self.outputs.wanted.insert(value, modifiers);
        self.emit_common(cx, op::COPY, &mut result, &[value.into()]).map(|()| true)
    }

    fn deferrable(&self, cx: &Selection, result: Reg) -> Option<(Reg, Modifiers)> {
        let ty = cx.body.ty(result);
        let (value, modifiers) = if cx.body.opcode(cx.root()) == op::G_FMUL {
            let later = self.outputs.wanted.get(&result).copied().unwrap_or_default();
            let (value, omod) = scaled(cx, ty).filter(|_| later.omod == 0)?;
            (value, Modifiers { omod, ..later })
        } else {
            (clamped(cx, ty)?, Modifiers { clamp: 1, omod: 0 })
        };
        let inst = cx.def(value)?;
        let has_modifiers = match cx.body.opcode(inst) {
            op::G_FMUL | op::G_FCANONICALIZE => true,
            // What is fused may become a mixed-precision instruction, which cannot scale.
            op::G_FADD | op::G_FSUB => {
                modifiers.omod == 0 || !cx.body.flags(inst).contains(Flags::CONTRACT)
            }
            op::G_FMA => modifiers.omod == 0,
            _ => false,
        };
        let is_alone = cx.body.result(inst) == value && cx.use_count(value) == 1;
        (has_modifiers && is_alone && is_vector(cx, value)).then_some((value, modifiers))
    }

    /// Sets the modifiers that a user of this instruction's result has asked for.
    #[cold]
    pub(super) fn modify_output(
        &mut self,
        cx: &Selection,
        pseudo: Pseudo,
        results: &[Reg],
        operands: &mut [Operand],
    ) -> Result<()> {
        let wanted = &mut self.outputs.wanted;
        let Some(modifiers) = results.first().and_then(|it| wanted.remove(it)) else {
            return Ok(());
        };
        let fields = [(OperandName::Clamp, modifiers.clamp), (OperandName::Omod, modifiers.omod)];
        for (name, value) in fields.into_iter().filter(|field| field.1 != 0) {
            let missing =
                || Error::internal(cx.loc(), format!("{pseudo:?} has no {}", name.name()));
            let position = pseudo.info().position(name).ok_or_else(missing)?;
            operands[position - results.len()] = Operand::Imm(value);
        }
        Ok(())
    }
}
