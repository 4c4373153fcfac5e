//! Rates and latencies, in cycles of the shader clock. The scheduler and the simulator's timing
//! model both read them. `docs/user/timing.md` gives the source of each figure.

use crate::{
    Class, Element, Family, Features, MatrixCore, Opcode, OpcodeInfo, Processor, Product, SlotKind,
    ValueType, WaveSize,
};

/// A part of the hardware that works on one instruction at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Scalar,
    Vector,
    Transcendental,
    Matrix,
    /// Shared by the SIMDs of a compute unit. Instructions queue for it, and their wave goes on.
    Lds,
    /// Likewise.
    VectorMemory,
}

impl Unit {
    pub const COUNT: usize = Self::VectorMemory as usize + 1;
}

/// The operations that take the same time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SchedClass {
    Salu,
    SaluFloat,
    /// Branches, waits, barriers and messages, which use no unit.
    Control,
    /// Full rate, with packed math.
    Valu,
    /// Fused multiply-adds of `f32`, which are slow without [`Features::FAST_FMA_F32`].
    Fma,
    /// Between `f32` and integers or halves.
    Convert,
    /// Between 32 floats of 6 bits and wider ones.
    ConvertBlock,
    /// Shifts, sums and compares of 64-bit integers.
    Valu64,
    /// 32-bit products, and the sums of differences that take as long.
    IntMul,
    Trans,
    /// A transcendental operation on SGPRs.
    ScalarTrans,
    Double,
    DoubleTrans,
    Matrix,
    Smem,
    Lds,
    Vmem,
}

impl SchedClass {
    pub fn of(opcode: Opcode) -> Self {
        use ValueType::*;
        let info = opcode.info();
        let has = |is: fn(ValueType) -> bool| {
            info.defs.iter().chain(info.srcs.iter()).any(|slot| is(slot.ty))
        };
        let is_scalar = || info.defs.iter().any(|slot| slot.kind == SlotKind::Sgpr);
        match info.class {
            Class::Salu if has(ValueType::is_float) => Self::SaluFloat,
            Class::Salu => Self::Salu,
            Class::Branch | Class::Wait | Class::Message | Class::Control => Self::Control,
            Class::Valu if has(|ty| ty == F64) => Self::Double,
            Class::Valu if has(|ty| ty == B192) => Self::ConvertBlock,
            Class::Valu => match Self::listed(opcode) {
                Some(class) => class,
                None if has(|ty| matches!(ty, B64 | I64 | U64)) => Self::Valu64,
                None => Self::Valu,
            },
            Class::Trans if has(|ty| ty == F64) => Self::DoubleTrans,
            Class::Trans if is_scalar() => Self::ScalarTrans,
            Class::Trans => Self::Trans,
            Class::Matrix => Self::Matrix,
            Class::Smem => Self::Smem,
            Class::Lds => Self::Lds,
            Class::Vmem | Class::Flat => Self::Vmem,
        }
    }

    /// The vector operations whose class does not follow from their types.
    fn listed(opcode: Opcode) -> Option<Self> {
        use Opcode::*;
        Some(match opcode {
            VMulLoU32 | VMulHiU32 | VMulHiI32 | VMadU64U32 | VMadI64I32 | VQsadPkU16U8
            | VMqsadPkU16U8 | VMqsadU32U8 => Self::IntMul,
            VFmaF32 | VDivScaleF32 | VDivFmasF32 => Self::Fma,
            VCvtF32I32 | VCvtF32U32 | VCvtI32F32 | VCvtU32F32 | VCvtF16F32 | VCvtF32F16
            | VCvtNearestI32F32 | VCvtFloorI32F32 | VCvtOffF32I4 | VCvtF32Fp8 | VCvtF32Bf8 => {
                Self::Convert
            }
            _ => return None,
        })
    }
}

/// What one instruction of one wave takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cost {
    /// Until the wave may issue its next instruction.
    pub issue: u16,
    /// Until an ALU may read the result, or a wait for the access may end.
    pub latency: u16,
    /// Until a matrix instruction may take the result as its sum.
    pub accumulate: u16,
    pub unit: Option<Unit>,
    /// For how long it occupies that unit.
    pub busy: u16,
    /// For how long it keeps other instructions from the vector ALU.
    pub vector_busy: u16,
}

/// For how long an operation occupies its unit, and when its result is ready.
#[derive(Clone, Copy, Debug)]
struct Rate(u16, u16);

/// A path to memory. Every access is taken to hit the cache, with its lanes side by side.
#[derive(Clone, Copy, Debug)]
struct Path {
    /// Of an access of one dword a lane.
    latency: u16,
    /// For the whole compute unit.
    bytes_per_cycle: u16,
}

/// The rates and latencies of one generation.
#[derive(Clone, Copy, Debug)]
pub struct Timing {
    /// From one instruction of a wave to its next, at best.
    pub issue: u16,
    /// From a branch to the next instruction, if it falls through and if it is taken.
    pub branch: [u16; 2],
    /// From the last wave's arrival at a barrier until all go on.
    pub barrier: u16,
    /// How much later than the vector ALU itself every other unit sees one of its results.
    pub vector_writeback: u16,
    /// How much later than the ALUs a branch or a memory instruction sees a scalar result.
    pub scalar_writeback: u16,
    /// An LDS or vector memory instruction waits for the write-back of all earlier vector
    /// instructions, and a scalar load for that of all scalar ones, whether it uses them or not.
    pub memory_drains_alu: bool,
    /// The lanes of a wave for which the rates hold. A wider one takes two passes.
    lanes: u32,
    salu: Rate,
    salu_float: Rate,
    valu: Rate,
    convert: Rate,
    valu64: Rate,
    int_mul: Rate,
    trans: Rate,
    scalar_trans: Rate,
    double: Rate,
    double_trans: Rate,
    /// Whether the vector ALU goes on beside a transcendental operation.
    has_trans_unit: bool,
    /// The cycles of a 16 by 16 by 16 WMMA, on factors of 16, 8 and 4 bits.
    wmma: [u16; 3],
    smem_latency: u16,
    lds: Path,
    vmem: Path,
}

const GCN: Timing = Timing {
    issue: 4,
    branch: [4, 16],
    barrier: 16,
    vector_writeback: 0,
    scalar_writeback: 0,
    memory_drains_alu: false,
    lanes: 64,
    salu: Rate(4, 4),
    salu_float: Rate(4, 4),
    valu: Rate(4, 4),
    convert: Rate(16, 16),
    valu64: Rate(8, 8),
    int_mul: Rate(16, 16),
    trans: Rate(16, 16),
    scalar_trans: Rate(16, 16),
    double: Rate(64, 64),
    double_trans: Rate(64, 64),
    has_trans_unit: false,
    wmma: [0; 3],
    smem_latency: 30,
    lds: Path { latency: 44, bytes_per_cycle: 128 },
    vmem: Path { latency: 320, bytes_per_cycle: 64 },
};
const CDNA2: Timing = Timing {
    valu64: Rate(4, 4),
    int_mul: Rate(4, 4),
    double: Rate(4, 4),
    double_trans: Rate(16, 16),
    ..GCN
};
const RDNA2: Timing = Timing {
    issue: 1,
    branch: [3, 9],
    lanes: 32,
    salu: Rate(1, 2),
    salu_float: Rate(1, 4),
    valu: Rate(1, 5),
    convert: Rate(1, 5),
    valu64: Rate(2, 6),
    int_mul: Rate(4, 8),
    trans: Rate(4, 10),
    scalar_trans: Rate(1, 7),
    double: Rate(16, 22),
    double_trans: Rate(16, 24),
    has_trans_unit: true,
    lds: Path { latency: 32, bytes_per_cycle: 128 },
    vmem: Path { latency: 320, bytes_per_cycle: 128 },
    ..GCN
};
const RDNA3: Timing = Timing {
    vector_writeback: 12,
    scalar_writeback: 7,
    memory_drains_alu: true,
    double: Rate(32, 38),
    double_trans: Rate(32, 40),
    wmma: [32, 32, 16],
    ..RDNA2
};
const RDNA4: Timing = Timing { trans: Rate(4, 9), wmma: [16, 8, 8], ..RDNA3 };

impl Processor {
    pub const fn timing(&self) -> &'static Timing {
        match self.family {
            Family::Gfx6 | Family::Gfx7 | Family::Gfx8 | Family::Gfx9 => &GCN,
            Family::Gfx90a | Family::Gfx942 => &CDNA2,
            Family::Gfx10 => &RDNA2,
            Family::Gfx11 => &RDNA3,
            Family::Gfx12 => &RDNA4,
        }
    }

    /// What `opcode` takes. A VOPD pair takes as long as one of its halves.
    pub fn cost(&self, opcode: Opcode, wave: WaveSize) -> Cost {
        let timing = self.timing();
        let vector = |unit, rate| timing.vector(unit, rate, wave);
        match SchedClass::of(opcode) {
            SchedClass::Salu => timing.on(Some(Unit::Scalar), timing.salu),
            SchedClass::SaluFloat => timing.on(Some(Unit::Scalar), timing.salu_float),
            SchedClass::Control => timing.on(None, Rate(0, timing.issue)),
            SchedClass::Fma if !self.has(Features::FAST_FMA_F32) => {
                vector(Unit::Vector, timing.double)
            }
            SchedClass::Valu | SchedClass::Fma => vector(Unit::Vector, timing.valu),
            SchedClass::Convert => vector(Unit::Vector, timing.convert),
            SchedClass::ConvertBlock => {
                vector(Unit::Vector, Rate(16 * timing.valu.0, 15 * timing.valu.0 + timing.valu.1))
            }
            SchedClass::Valu64 => vector(Unit::Vector, timing.valu64),
            SchedClass::IntMul => vector(Unit::Vector, timing.int_mul),
            SchedClass::Trans => vector(Unit::Transcendental, timing.trans),
            SchedClass::ScalarTrans => vector(Unit::Transcendental, timing.scalar_trans),
            SchedClass::Double => vector(Unit::Vector, timing.double),
            SchedClass::DoubleTrans => vector(Unit::Vector, timing.double_trans),
            SchedClass::Matrix => match Product::of(opcode) {
                Some(product) => self.product_cost(product),
                None => vector(Unit::Vector, timing.valu),
            },
            SchedClass::Smem => {
                timing.on(Some(Unit::Scalar), Rate(timing.issue, timing.smem_latency))
            }
            SchedClass::Lds => timing.access(Unit::Lds, timing.lds, opcode.info(), wave),
            SchedClass::Vmem => timing.access(Unit::VectorMemory, timing.vmem, opcode.info(), wave),
        }
    }

    /// What a product takes, which can depend on the formats that its fields name.
    pub fn product_cost(&self, product: &Product) -> Cost {
        let timing = self.timing();
        let Some(core) = self.matrix_core else { return timing.wmma(product) };
        let passes = match (product.sum, product.size, core) {
            (Element::F64, 4, _) => 4,
            (Element::F64, _, MatrixCore::Cdna4) => 16,
            (Element::F64, ..) => 8,
            _ => product.passes(self).into(),
        };
        let busy = passes * timing.issue;
        // The widest products run on the vector ALU's own multipliers.
        let vector_busy = match (product.factors[0], core) {
            (Element::F64, _) | (Element::F32, MatrixCore::Cdna3 | MatrixCore::Cdna4) => busy,
            (_, MatrixCore::Cdna1) => 2 * timing.issue,
            _ => timing.issue,
        };
        let rate = Rate(busy, busy + 3 * timing.issue);
        Cost { accumulate: busy, vector_busy, ..timing.on(Some(Unit::Matrix), rate) }
    }
}

impl Timing {
    fn on(&self, unit: Option<Unit>, Rate(busy, latency): Rate) -> Cost {
        Cost { issue: self.issue, latency, accumulate: latency, unit, busy, vector_busy: 0 }
    }

    fn vector(&self, unit: Unit, Rate(busy, latency): Rate, wave: WaveSize) -> Cost {
        let passes = wave.lanes().div_ceil(self.lanes) as u16;
        let cost = self.on(Some(unit), Rate(passes * busy, latency + (passes - 1) * busy));
        let is_beside = unit == Unit::Transcendental && self.has_trans_unit;
        let vector_busy = if is_beside { passes } else { cost.busy };
        // Without a pipeline, the wave waits for each result.
        let issue = if latency == busy { cost.busy } else { passes };
        Cost { issue, vector_busy, ..cost }
    }

    fn wmma(&self, product: &Product) -> Cost {
        let busy = match product.factors[0].bits() {
            16 => self.wmma[0],
            8 => self.wmma[1],
            _ => self.wmma[2],
        };
        let rate = Rate(busy, busy + self.valu.1 - self.valu.0);
        Cost { vector_busy: busy, ..self.on(Some(Unit::Matrix), rate) }
    }

    fn access(&self, unit: Unit, path: Path, info: &OpcodeInfo, wave: WaveSize) -> Cost {
        let bytes = info.access().map_or(4, |access| {
            u16::from(access.bytes).max(4) << u16::from(access.pair_stride != 0)
        });
        let cycles = |bytes: u16| (bytes * wave.lanes() as u16).div_ceil(path.bytes_per_cycle);
        self.on(Some(unit), Rate(cycles(bytes), path.latency + cycles(bytes) - cycles(4)))
    }
}
