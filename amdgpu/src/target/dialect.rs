//! AMDGPU's address spaces and calling conventions.

use crate::target::annotations::ANNOTATIONS;
use crate::target::{registers, scopes};
use gisel::ir::{
    AddressSpace, Bank, Convention, Dialect, Names, Opcode, OpcodeInfo, Props, Shape, Type,
};
use gisel_amdgpu_isa::{Pseudo, PseudoFlags};
use std::sync::LazyLock;

/// The numbers of the address spaces.
pub mod space {
    pub const FLAT: u8 = 0;
    pub const GLOBAL: u8 = 1;
    pub const REGION: u8 = 2;
    pub const LOCAL: u8 = 3;
    pub const CONSTANT: u8 = 4;
    pub const PRIVATE: u8 = 5;
    pub const CONSTANT_32BIT: u8 = 6;
    pub const BUFFER_FAT: u8 = 7;
    pub const BUFFER_RESOURCE: u8 = 8;
    pub const BUFFER_STRIDED: u8 = 9;
}

/// The memories that address spaces reach.
const DEVICE: u8 = 1 << 0;
const GDS: u8 = 1 << 1;
const LDS: u8 = 1 << 2;
const SCRATCH: u8 = 1 << 3;

const fn shared(name: &'static str, pointer_bits: u32, memories: u8) -> AddressSpace {
    // Zero is a valid address in the memories that only the device has.
    let null = if memories & DEVICE == 0 { u32::MAX as u64 } else { 0 };
    AddressSpace { name, pointer_bits, null, is_constant: false, may_be_per_lane: false, memories }
}

const fn per_lane(name: &'static str, pointer_bits: u32, memories: u8) -> AddressSpace {
    AddressSpace { may_be_per_lane: true, ..shared(name, pointer_bits, memories) }
}

const fn constant(name: &'static str, pointer_bits: u32) -> AddressSpace {
    AddressSpace { is_constant: true, ..shared(name, pointer_bits, DEVICE) }
}

const fn callable(name: &'static str) -> Convention {
    Convention { name, is_entry: false, uniform_arguments: false }
}

const fn kernel(name: &'static str) -> Convention {
    Convention { name, is_entry: true, uniform_arguments: true }
}

const fn shader(name: &'static str) -> Convention {
    Convention { name, is_entry: true, uniform_arguments: false }
}

/// What the IR knows of a machine instruction. The instruction table has its operands.
const fn props_of(flags: PseudoFlags) -> Props {
    const MEANINGS: [(PseudoFlags, Props); 5] = [
        (PseudoFlags::MAY_LOAD, Props::LOADS),
        (PseudoFlags::MAY_STORE, Props::STORES),
        (PseudoFlags::SIDE_EFFECTS, Props::EFFECTS),
        (PseudoFlags::TERMINATOR, Props::TERMINATOR),
        (PseudoFlags::CONVERGENT, Props::CONVERGENT),
    ];
    let (mut props, mut index) = (Props::empty(), 0);
    while index < MEANINGS.len() {
        if flags.contains(MEANINGS[index].0) {
            props = props.union(MEANINGS[index].1);
        }
        index += 1;
    }
    props
}

/// By the index of the pseudo.
static MACHINE_PROPS: [Props; Pseudo::COUNT] = {
    let mut table = [Props::empty(); Pseudo::COUNT];
    let mut index = 0;
    while let Some(pseudo) = Pseudo::from_index(index) {
        table[index as usize] = props_of(pseudo.info().flags);
        index += 1;
    }
    table
};

/// As a constant, this would add a megabyte of pointers and their relocations to the library.
static MACHINE_OPCODES: LazyLock<Vec<OpcodeInfo>> = LazyLock::new(|| {
    let row = |(pseudo, &props): (Pseudo, _)| {
        let (name, any) = (pseudo.info().name.as_str(), &[Shape::Rest]);
        OpcodeInfo { name, props, defs: any, uses: any, intrinsic: "" }
    };
    Pseudo::all().zip(&MACHINE_PROPS).map(row).collect()
});

fn operand_name(opcode: Opcode, index: usize) -> Option<&'static str> {
    let pseudo = Pseudo::from_index(opcode.machine_index()?)?;
    Some(pseudo.info().operands.get(index)?.name.name())
}

pub static DIALECT: Dialect = Dialect {
    triple: "amdgcn-amd-amdhsa",
    shader_triple: "amdgcn-amd-amdpal",
    architectures: &["amdgcn", "amdgpu"],
    spaces: &[
        per_lane("flat", 64, DEVICE | LDS | SCRATCH),
        shared("global", 64, DEVICE),
        shared("region", 32, GDS),
        shared("local", 32, LDS),
        constant("constant", 64),
        per_lane("private", 32, SCRATCH),
        constant("constant32", 32),
        shared("buffer_fat", 160, DEVICE),
        shared("buffer_resource", 128, DEVICE),
        shared("buffer_strided", 192, DEVICE),
    ],
    stack_space: space::PRIVATE,
    flat_space: Some(space::FLAT),
    entry_pointer_space: space::GLOBAL,
    scopes: &scopes::NAMES,
    group_scopes: &scopes::WITHIN_GROUP,
    conventions: &[
        callable("ccc"),
        callable("fastcc"),
        kernel("amdgpu_kernel"),
        callable("amdgpu_gfx"),
        shader("amdgpu_cs"),
        shader("amdgpu_ps"),
        shader("amdgpu_vs"),
        shader("amdgpu_gs"),
        shader("amdgpu_hs"),
        shader("amdgpu_es"),
        shader("amdgpu_ls"),
        callable("coldcc"),
        kernel("spir_kernel"),
    ],
    annotations: &ANNOTATIONS,
    word: Type::I32,
    register_types: &[Type::I1, Type::I32, Type::I64, Type::F16, Type::F32, Type::F64],
    banks: &[(Bank::Scalar, "sgpr"), (Bank::Vector, "vgpr"), (Bank::Mask, "vcc")],
    generic_opcodes: crate::target::opcodes::TABLE,
    intrinsics: &crate::target::intrinsics::INTRINSICS,
    machine_props: &MACHINE_PROPS,
    machine_opcodes: || &MACHINE_OPCODES,
    names: Names {
        register: registers::write_name,
        class: |class| registers::class_info(class).name,
        operand: operand_name,
    },
};
