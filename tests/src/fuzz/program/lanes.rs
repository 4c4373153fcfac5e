//! Operations across the lanes of a wave.

use super::Generator;
use gisel::Type;
use gisel::ir::{Operand, Reg, op};
use gisel_amdgpu::target::opcodes::*;

/// More than one row, and within a wave of either size.
pub const MOST_LANES: u32 = 20;

impl Generator<'_, '_> {
    pub(super) fn exchange(&mut self) {
        let ty = self.choose_type(|ty| ty.bits() <= 128, Self::exchanged_type);
        let result = match self.below(9) {
            0 => self.first_lane(ty),
            1 => {
                let (value, lane) = (self.defined_operand(ty), self.an_active_lane());
                self.binary(G_AMDGPU_READLANE, value, lane)
            }
            2 => {
                let (value, lane) = (self.first_lane(ty), self.an_active_lane());
                let old = self.defined_operand(ty);
                self.emit(G_AMDGPU_WRITELANE, ty, &[value.into(), lane.into(), old.into()])
            }
            3 => self.ballot(),
            4 => {
                let (mask, one) = (self.ballot(), self.splat(Type::I64, &[1]));
                let shifted = self.binary(op::G_LSHR, mask, one);
                self.emit(G_AMDGPU_INVERSE_BALLOT, Type::I1, &[shifted.into()])
            }
            5 if self.has_dpp => {
                let [address, value] = [(); 2].map(|()| self.defined_operand(Type::I32));
                let within = self.splat(Type::I32, &[31 << 2]);
                let address = self.binary(op::G_AND, address, within);
                self.binary(G_AMDGPU_DS_BPERMUTE, address, value)
            }
            5 | 6 => {
                let (value, pattern) = (self.defined_operand(Type::I32), self.below(0x8100));
                self.emit(
                    G_AMDGPU_DS_SWIZZLE,
                    Type::I32,
                    &[value.into(), Operand::Imm(pattern.into())],
                )
            }
            7 if self.has_dpp => self.within_rows(ty),
            _ => self.reduction(),
        };
        self.offer(result);
    }

    fn exchanged_type(&mut self) -> Type {
        let words = [Type::I32, Type::I32, Type::F32, Type::I8.times(4), Type::F16.times(2)];
        let others = [Type::I1, Type::I16, Type::F16, Type::I64, Type::F64, Type::I32.times(3)];
        self.pick(&[&words[..], &others].concat())
    }

    fn first_lane(&mut self, ty: Type) -> Reg {
        let value = self.defined_operand(ty);
        self.emit(G_AMDGPU_READFIRSTLANE, ty, &[value.into()])
    }

    fn ballot(&mut self) -> Reg {
        let vote = self.defined_operand(Type::I1);
        self.emit(G_AMDGPU_BALLOT, Type::I64, &[vote.into()])
    }

    /// The first or the last.
    fn an_active_lane(&mut self) -> Reg {
        match self.one_in(2) {
            true => {
                self.emit(G_AMDGPU_WAVE_REDUCE_UMAX, Type::I32, &[self.lane_id.into(), 0.into()])
            }
            false => self.emit(G_AMDGPU_READFIRSTLANE, Type::I32, &[self.lane_id.into()]),
        }
    }

    fn within_rows(&mut self, ty: Type) -> Reg {
        let [old, value] = [(); 2].map(|()| self.defined_operand(ty).into());
        let pattern = match self.below(5) {
            0 => self.below(0x100),
            1 => 0x140 + self.below(2),
            kind => 0x101 + 0x10 * (kind - 2) + self.below(15),
        };
        let [rows, banks] = [(); 2].map(|()| if self.one_in(3) { self.below(16) } else { 15 });
        let fields = [pattern, rows, banks, self.below(2)].map(|field| Operand::Imm(field.into()));
        self.emit(G_AMDGPU_UPDATE_DPP, ty, &[&[old, value][..], &fields].concat())
    }

    fn reduction(&mut self) -> Reg {
        let opcode = self.pick(&[
            G_AMDGPU_WAVE_REDUCE_ADD,
            G_AMDGPU_WAVE_REDUCE_SUB,
            G_AMDGPU_WAVE_REDUCE_AND,
            G_AMDGPU_WAVE_REDUCE_OR,
            G_AMDGPU_WAVE_REDUCE_XOR,
            G_AMDGPU_WAVE_REDUCE_MIN,
            G_AMDGPU_WAVE_REDUCE_MAX,
            G_AMDGPU_WAVE_REDUCE_UMIN,
            G_AMDGPU_WAVE_REDUCE_UMAX,
        ]);
        let ty = self.pick(&[Type::I32, Type::I64, Type::I16, Type::I8]);
        let value = self.defined_operand(ty);
        self.emit(opcode, ty, &[value.into(), 0.into()])
    }
}
