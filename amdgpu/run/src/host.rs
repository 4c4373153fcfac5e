//! AMDGPU as the interpreter sees it: address spaces, what a lane is told, and cross-lane operations.

use crate::{float, integer, lanes, memory, packed};
use gisel::GlobalId;
use gisel::ir::{Bank, Opcode, PhysReg};
use gisel_amdgpu::target::convention::{MOST_VGPRS, STACK_POINTER};
use gisel_amdgpu::target::dialect::space;
use gisel_amdgpu::target::opcodes::*;
use gisel_amdgpu::target::registers;
use gisel_amdgpu_isa::{Processor, WaveSize};
use gisel_interp::{Cause, Cooperation, Host, Memory, Operation, Scalar, Value};

/// The upper halves of flat addresses in LDS and on the stack.
pub(crate) const LOCAL_APERTURE: u64 = 0x1_0000;
pub(crate) const PRIVATE_APERTURE: u64 = 0x2_0000;
/// Zero is an address in LDS and on the stack, so their null pointer is all ones.
const SEGMENT_NULL: u64 = 0xffff_ffff;

/// A legalized function's arguments are the words of its VGPRs, and from this one on of its SGPRs.
const FIRST_SGPR_ARGUMENT: usize = MOST_VGPRS as usize;

/// The addresses that a kernel starts with.
#[derive(Default)]
pub(crate) struct Pointers {
    pub packet: u64,
    pub queue: u64,
    pub kernarg: u64,
    pub hidden: u64,
}

pub(crate) struct Amdgpu {
    pub processor: &'static Processor,
    pub wave: WaveSize,
    pub pointers: Pointers,
    /// The addresses of the variables in local and region memory.
    pub lds_variables: Vec<(GlobalId, u64)>,
    pub group_id: [u32; 3],
    /// Of the running group, which is smaller than the others at the edge of the grid.
    pub group_size: [u32; 3],
}

fn aperture(space: u8) -> Option<u64> {
    match space {
        space::LOCAL => Some(LOCAL_APERTURE),
        space::PRIVATE => Some(PRIVATE_APERTURE),
        _ => None,
    }
}

/// Where among a legalized function's arguments the word is that `operation` reads, if it reads one.
fn passed_word(operation: &Operation) -> Option<usize> {
    let number = || operation.uses()[0].imm() as usize;
    match operation.opcode() {
        G_AMDGPU_ARGUMENT_WORD => Some(number()),
        G_AMDGPU_ARGUMENT_SGPR => Some(FIRST_SGPR_ARGUMENT.wrapping_add(number())),
        G_AMDGPU_STACK_ARGUMENTS => {
            Some(FIRST_SGPR_ARGUMENT + registers::numbers(STACK_POINTER)?.1.start as usize)
        }
        _ => None,
    }
}

/// The place of number `index` in a box of that size, with x running fastest.
pub(crate) fn coordinates(index: u32, [width, height, _]: [u32; 3]) -> [u32; 3] {
    [index % width, index / width % height, index / width / height]
}

/// Reads or replaces one word of a tuple. Poison in the other words stays there.
fn index_words(operation: &Operation, results: &mut Vec<Scalar>) {
    let (words, index) = (operation.value(0), operation.scalar(1));
    let place = index.to_u64().map(|it| it as usize).filter(|&it| it < words.len());
    let unknown = if index.is_poison() { Scalar::poison(32) } else { Scalar::undefined(32) };
    if operation.opcode() == G_AMDGPU_INDEXED_READ {
        return results.push(place.map_or(unknown, |place| words[place].clone()));
    }
    results.extend(words.iter().enumerate().map(|(position, word)| match place {
        Some(place) if place == position => operation.scalar(3).clone(),
        Some(_) => word.clone(),
        None => unknown.clone(),
    }));
}

impl Amdgpu {
    pub fn new(processor: &'static Processor, wave: WaveSize) -> Amdgpu {
        Amdgpu {
            processor,
            wave,
            pointers: Pointers::default(),
            lds_variables: Vec::new(),
            group_id: [0; 3],
            group_size: [1; 3],
        }
    }

    /// The result of an opcode that only reads the launch, if this is one.
    fn input(&self, operation: &Operation) -> Option<u64> {
        let item_id =
            |axis: usize| coordinates(operation.lane as u32, self.group_size)[axis].into();
        Some(match operation.opcode() {
            G_AMDGPU_WORKITEM_ID_X => item_id(0),
            G_AMDGPU_WORKITEM_ID_Y => item_id(1),
            G_AMDGPU_WORKITEM_ID_Z => item_id(2),
            G_AMDGPU_WORKGROUP_ID_X => self.group_id[0].into(),
            G_AMDGPU_WORKGROUP_ID_Y => self.group_id[1].into(),
            G_AMDGPU_WORKGROUP_ID_Z => self.group_id[2].into(),
            G_AMDGPU_DISPATCH_PTR => self.pointers.packet,
            G_AMDGPU_QUEUE_PTR => self.pointers.queue,
            G_AMDGPU_DISPATCH_ID | G_AMDGPU_RETURNADDRESS => 0,
            G_AMDGPU_KERNARG_SEGMENT_PTR => self.pointers.kernarg,
            G_AMDGPU_IMPLICITARG_PTR => self.pointers.hidden,
            G_AMDGPU_WAVEFRONTSIZE => self.wave_size() as u64,
            G_AMDGPU_S_GET_WAVEID => (operation.lane / self.wave_size()) as u64,
            G_AMDGPU_APERTURE => aperture(u8::try_from(operation.uses()[0].imm()).ok()?)?,
            _ => return None,
        })
    }
}

impl Host for Amdgpu {
    fn resolve(&self, space: u8, address: u64) -> (u8, u64) {
        match (space, address >> 32) {
            (space::FLAT, LOCAL_APERTURE) => (space::LOCAL, address & 0xffff_ffff),
            (space::FLAT, PRIVATE_APERTURE) => (space::PRIVATE, address & 0xffff_ffff),
            (space::FLAT | space::CONSTANT | space::CONSTANT_32BIT, _) => (space::GLOBAL, address),
            _ => (space, address),
        }
    }

    fn cast(&self, from: u8, to: u8, address: u64) -> Result<u64, Cause> {
        let is_global = |space| self.resolve(space, 0).0 == space::GLOBAL;
        match (aperture(from), aperture(to)) {
            _ if from == to || is_global(from) && is_global(to) => Ok(address),
            (Some(_), _) if to == space::FLAT && address == SEGMENT_NULL => Ok(0),
            (Some(upper), _) if to == space::FLAT => Ok(upper << 32 | address),
            (_, Some(_)) if from == space::FLAT => {
                Ok(if address == 0 { SEGMENT_NULL } else { address })
            }
            _ => Err(Cause::Unsupported(format!("address space {from} cannot be cast to {to}"))),
        }
    }

    fn place(&self, global: GlobalId) -> Option<u64> {
        self.lds_variables.iter().find(|variable| variable.0 == global).map(|variable| variable.1)
    }

    fn argument_index(&self, register: PhysReg) -> Option<usize> {
        let (bank, numbers) = registers::numbers(register)?;
        Some(numbers.start as usize + if bank == Bank::Scalar { FIRST_SGPR_ARGUMENT } else { 0 })
    }

    fn wave_size(&self) -> usize {
        self.wave.lanes() as usize
    }

    fn cooperation(&self, opcode: Opcode) -> Cooperation {
        match opcode {
            G_AMDGPU_S_BARRIER => Cooperation::Group,
            _ if lanes::knows(opcode) || memory::needs_wave(opcode) => Cooperation::Wave,
            _ => Cooperation::Lane,
        }
    }

    fn access(
        &self,
        operation: &Operation,
        wave: &[Operation],
        memory: &mut Memory,
        results: &mut Vec<Scalar>,
    ) -> Result<(), Cause> {
        let (processor, wave_size) = (self.processor, self.wave_size());
        let bytes = memory::Access { operation, processor, wave_size, memory }.execute(wave)?;
        if operation.has_result() {
            results.extend_from_slice(Value::from_bytes(operation.result_ty(0), &bytes).elements());
        }
        Ok(())
    }

    fn execute(
        &self,
        operation: &Operation,
        wave: &[Operation],
        results: &mut Vec<Scalar>,
    ) -> Result<(), Cause> {
        if !wave.is_empty() {
            return lanes::execute(operation, wave, self.wave.lanes(), results);
        }
        let opcode = operation.opcode();
        if opcode == G_AMDGPU_INDEXED_READ || opcode == G_AMDGPU_INDEXED_WRITE {
            index_words(operation, results);
            return Ok(());
        }
        if let Some(input) = self.input(operation) {
            results.push(Scalar::new(operation.result_ty(0).bits(), input));
        } else if let Some(index) = passed_word(operation) {
            let word = operation.arguments().get(index);
            results
                .push(word.map_or(Scalar::undefined(32), |word| word.elements()[0].any_extend(32)));
        } else if opcode == G_AMDGPU_IS_SHARED || opcode == G_AMDGPU_IS_PRIVATE {
            let wanted =
                if opcode == G_AMDGPU_IS_SHARED { LOCAL_APERTURE } else { PRIVATE_APERTURE };
            let upper = operation.scalar(0).field(32, 32).to_u64();
            results
                .push(upper.map_or(Scalar::undefined(1), |upper| Scalar::truth(upper == wanted)));
        } else if let Some(result) = integer::execute(operation, operation.lane % self.wave_size())?
        {
            results.push(result);
        } else if !packed::execute(operation, self.processor, results) {
            float::execute(operation, self.processor, results)?;
        }
        if operation.registers().any(|value| value[0].is_poison()) {
            results.iter_mut().for_each(|result| *result = Scalar::poison(result.width()));
        }
        Ok(())
    }
}
