//! AMDGPU's operations across the active lanes of a wave.

use gisel::ir::{Opcode, op};
use gisel_amdgpu::target::opcodes::*;
use gisel_interp::{Cause, Operation, Scalar};

const OPCODES: [Opcode; 13] = [
    G_AMDGPU_WAVE_BARRIER,
    G_AMDGPU_SCHED_BARRIER,
    G_AMDGPU_SCHED_GROUP_BARRIER,
    G_AMDGPU_IGLP_OPT,
    G_AMDGPU_READFIRSTLANE,
    G_AMDGPU_READLANE,
    G_AMDGPU_WRITELANE,
    G_AMDGPU_BALLOT,
    G_AMDGPU_INVERSE_BALLOT,
    G_AMDGPU_DS_BPERMUTE,
    G_AMDGPU_DS_PERMUTE,
    G_AMDGPU_DS_SWIZZLE,
    G_AMDGPU_UPDATE_DPP,
];

/// The step of a reduction of integers. One of floats depends on the order, which is not specified.
fn reduction_step(opcode: Opcode) -> Option<Opcode> {
    Some(match opcode {
        G_AMDGPU_WAVE_REDUCE_ADD | G_AMDGPU_WAVE_REDUCE_SUB => op::G_ADD,
        G_AMDGPU_WAVE_REDUCE_AND => op::G_AND,
        G_AMDGPU_WAVE_REDUCE_OR => op::G_OR,
        G_AMDGPU_WAVE_REDUCE_XOR => op::G_XOR,
        G_AMDGPU_WAVE_REDUCE_MIN => op::G_SMIN,
        G_AMDGPU_WAVE_REDUCE_MAX => op::G_SMAX,
        G_AMDGPU_WAVE_REDUCE_UMIN => op::G_UMIN,
        G_AMDGPU_WAVE_REDUCE_UMAX => op::G_UMAX,
        _ => return None,
    })
}

pub(crate) fn knows(opcode: Opcode) -> bool {
    OPCODES.contains(&opcode) || reduction_step(opcode).is_some()
}

/// The active lanes of a wave, each about to do one operation.
struct Wave<'a> {
    active: &'a [Operation<'a>],
    size: u64,
}

impl<'a> Wave<'a> {
    fn number(&self, lane: &Operation) -> u64 {
        lane.lane as u64 % self.size
    }

    fn lane(&self, number: u64) -> Option<&'a Operation<'a>> {
        self.active.iter().find(|&lane| self.number(lane) == number % self.size)
    }

    /// The permutes address lanes as 32-bit words.
    fn addressed(&self, lane: &Operation) -> Option<u64> {
        lane.scalar(0).field(2, self.size.ilog2()).to_u64()
    }
}

/// A word from a lane, or zero if that is not active.
fn word(lane: Option<&Operation>, operand: usize) -> Scalar {
    lane.map_or(Scalar::new(32, 0), |lane| lane.scalar(operand).clone())
}

/// The lane that a selector of two bits for each of four names.
fn in_quad(selectors: u64, lane: u64) -> u64 {
    lane & !3 | selectors >> (2 * (lane % 4)) & 3
}

pub(crate) fn execute(
    operation: &Operation,
    active: &[Operation],
    size: u32,
    results: &mut Vec<Scalar>,
) -> Result<(), Cause> {
    let wave = Wave { active, size: size.into() };
    let own = wave.number(operation);
    match operation.opcode() {
        G_AMDGPU_READFIRSTLANE => results.extend_from_slice(active[0].value(0)),
        G_AMDGPU_READLANE => match wave.lane(active[0].defined(1, "lane number")?) {
            Some(lane) => results.extend_from_slice(lane.value(0)),
            None => {
                results.extend(operation.value(0).iter().map(|old| Scalar::undefined(old.width())))
            }
        },
        G_AMDGPU_WRITELANE => {
            let is_chosen = active[0].defined(1, "lane number")? % wave.size == own;
            results.extend_from_slice(if is_chosen {
                active[0].value(0)
            } else {
                operation.value(2)
            })
        }
        G_AMDGPU_BALLOT => {
            let bit =
                |lane| wave.lane(lane).map_or(Scalar::truth(false), |it| it.scalar(0).unpoisoned());
            let mask = (1..wave.size).fold(bit(0), |mask, lane| mask.concat(&bit(lane)));
            results.push(mask.resize(operation.result_ty(0).bits()));
        }
        G_AMDGPU_INVERSE_BALLOT => {
            results.push(active[0].scalar(0).resize(size).field(own as u32, 1))
        }
        G_AMDGPU_DS_BPERMUTE => {
            let from = wave.addressed(operation);
            results.push(from.map_or(Scalar::undefined(32), |lane| word(wave.lane(lane), 1)));
        }
        G_AMDGPU_DS_PERMUTE if active.iter().any(|lane| wave.addressed(lane).is_none()) => {
            results.push(Scalar::undefined(32));
        }
        G_AMDGPU_DS_PERMUTE => {
            results.push(word(active.iter().rfind(|lane| wave.addressed(lane) == Some(own)), 1))
        }
        G_AMDGPU_DS_SWIZZLE => {
            let pattern = operation.uses()[1].imm() as u64 & 0xffff;
            let [and, or, xor] = [0, 5, 10].map(|low| pattern >> low & 31);
            let from = match pattern {
                ..0x8000 => own & 32 | (own & and | or) ^ xor,
                0x8000..0xc000 => in_quad(pattern, own),
                _ => return Err(operation.unsupported()),
            };
            results.push(word(wave.lane(from), 0));
        }
        G_AMDGPU_UPDATE_DPP => exchange_in_rows(operation, &wave, results)?,
        opcode if let Some(step) = reduction_step(opcode) => {
            let ty = operation.ty(0);
            if !ty.is_int() || ty.is_vector() {
                return Err(operation.unsupported());
            }
            let add =
                |total, lane: &Operation| operation.apply(step, ty, &[&total, lane.scalar(0)]);
            let total = active[1..].iter().try_fold(active[0].scalar(0).clone(), add)?;
            results.push(match opcode {
                G_AMDGPU_WAVE_REDUCE_SUB => {
                    operation.apply(op::G_SUB, ty, &[&Scalar::new(ty.bits(), 0), &total])?
                }
                _ => total,
            });
        }
        _ => {}
    }
    Ok(())
}

/// `update.dpp`, with the patterns that all processors have.
fn exchange_in_rows(
    operation: &Operation,
    wave: &Wave,
    results: &mut Vec<Scalar>,
) -> Result<(), Cause> {
    let [pattern, rows, banks, zeros] = [2, 3, 4, 5].map(|at| operation.uses()[at].imm() as u64);
    let own = wave.number(operation);
    let (place, amount) = (own % 16, pattern % 16);
    let from = match pattern {
        ..=0xff => in_quad(pattern, place),
        0x101..=0x10f => place + amount,
        0x111..=0x11f => place.wrapping_sub(amount),
        0x121..=0x12f => place.wrapping_sub(amount) % 16,
        0x140 => place ^ 15,
        0x141 => place ^ 7,
        _ => return Err(operation.unsupported()),
    };
    let is_written = rows >> (own / 16) & banks >> (place / 4) & 1 != 0;
    match (from < 16).then(|| wave.lane(own - place + from)).flatten() {
        Some(lane) if is_written => results.extend_from_slice(lane.value(1)),
        None if is_written && zeros != 0 => {
            results.extend(operation.value(0).iter().map(|old| Scalar::new(old.width(), 0)))
        }
        _ => results.extend_from_slice(operation.value(0)),
    }
    Ok(())
}
