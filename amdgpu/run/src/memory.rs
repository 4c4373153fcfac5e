//! AMDGPU's own accesses to memory: buffers, loads to LDS, counters and transposing loads.

use gisel::ir::{Opcode, op};
use gisel_amdgpu::target::dialect::space;
use gisel_amdgpu::target::intrinsics::is_indexed;
use gisel_amdgpu::target::opcodes::*;
use gisel_amdgpu_isa::{Generation, Processor, WordFormat};
use gisel_interp::{Byte, Cause, Memory, Operation, Scalar, Value};

/// The rows of `buffer_atomics`, in `rules/amdgpu/families.rules`.
const BUFFER_ATOMICS: [Opcode; 18] = [
    op::G_ATOMICRMW_XCHG,
    op::G_ATOMIC_CMPXCHG,
    op::G_ATOMICRMW_ADD,
    op::G_ATOMICRMW_SUB,
    op::G_ATOMICRMW_MIN,
    op::G_ATOMICRMW_UMIN,
    op::G_ATOMICRMW_MAX,
    op::G_ATOMICRMW_UMAX,
    op::G_ATOMICRMW_AND,
    op::G_ATOMICRMW_OR,
    op::G_ATOMICRMW_XOR,
    op::G_ATOMICRMW_UINC_WRAP,
    op::G_ATOMICRMW_UDEC_WRAP,
    op::G_ATOMICRMW_FADD,
    op::G_ATOMICRMW_FMIN,
    op::G_ATOMICRMW_FMAX,
    op::G_ATOMICRMW_USUB_SAT,
    op::G_ATOMICRMW_USUB_COND,
];

/// The width of a transposing load's elements.
fn transposed_bits(opcode: Opcode) -> Option<u32> {
    match opcode {
        G_AMDGPU_DS_READ_TR4_B64 => Some(4),
        G_AMDGPU_DS_READ_TR6_B96 => Some(6),
        G_AMDGPU_DS_READ_TR8_B64 | G_AMDGPU_GLOBAL_LOAD_TR_B64 => Some(8),
        G_AMDGPU_DS_READ_TR16_B64 | G_AMDGPU_GLOBAL_LOAD_TR_B128 => Some(16),
        _ => None,
    }
}

pub(crate) fn needs_wave(opcode: Opcode) -> bool {
    matches!(opcode, G_AMDGPU_DS_APPEND | G_AMDGPU_DS_CONSUME) || transposed_bits(opcode).is_some()
}

/// One lane's access, in legal code.
pub(crate) struct Access<'a> {
    pub operation: &'a Operation<'a>,
    pub processor: &'static Processor,
    pub wave_size: usize,
    pub memory: &'a mut Memory,
}

/// An address in a buffer, and how many bytes from there on pass the range check.
struct Element {
    address: u64,
    room: u64,
}

impl Element {
    /// The check goes word by word.
    fn inside(&self, bytes: usize) -> usize {
        if self.room >= bytes as u64 { bytes } else { self.room as usize & !3 }
    }
}

impl Access<'_> {
    /// Returns the bytes of the result. Any that are missing are undefined.
    pub fn execute(&mut self, wave: &[Operation]) -> Result<Vec<Byte>, Cause> {
        let operation = self.operation;
        let size = operation.mem().ok_or_else(|| operation.unsupported())?.ty.bytes() as usize;
        match operation.opcode() {
            G_AMDGPU_BUFFER_LOAD => self.load(&self.element()?, size),
            G_AMDGPU_BUFFER_STORE => {
                let (element, data) = (self.element()?, operation.bytes(7));
                self.store(element.address, &data[..element.inside(size)])
            }
            G_AMDGPU_BUFFER_ATOMIC => self.update(size),
            G_AMDGPU_FORMAT_LOAD | G_AMDGPU_FORMAT_STORE => self.convert(),
            G_AMDGPU_S_BUFFER_LOAD => {
                let (base, stride, records, _) = self.descriptor()?;
                let offset = operation.defined(1, "offset")? & !3;
                let room = (records * stride.max(1)).saturating_sub(offset);
                self.load(&Element { address: base + offset, room }, size)
            }
            G_AMDGPU_BUFFER_LOAD_LDS => self.load_to_lds(&self.element()?, size, (7, 4)),
            G_AMDGPU_GLOBAL_LOAD_LDS => {
                let address = operation.defined(0, "address")?;
                let address = address.wrapping_add_signed(operation.uses()[1].imm());
                self.load_to_lds(&Element { address, room: u64::MAX }, size, (3, 1))
            }
            G_AMDGPU_FLAT_ATOMIC_FMIN_NUM | G_AMDGPU_GLOBAL_ATOMIC_FMIN_NUM => {
                self.keep_extreme(op::G_FMINIMUMNUM)
            }
            G_AMDGPU_FLAT_ATOMIC_FMAX_NUM | G_AMDGPU_GLOBAL_ATOMIC_FMAX_NUM => {
                self.keep_extreme(op::G_FMAXIMUMNUM)
            }
            G_AMDGPU_DS_APPEND | G_AMDGPU_DS_CONSUME => self.count(wave),
            opcode if let Some(bits) = transposed_bits(opcode) => self.transpose(wave, bits),
            _ => Err(operation.unsupported()),
        }
    }

    /// The base, the stride, the number of records and the last word.
    fn descriptor(&self) -> Result<(u64, u64, u64, u32), Cause> {
        let word = |index: usize| {
            let value = &self.operation.value(0)[index];
            value.to_u64().ok_or(Cause::Undefined { role: "descriptor", value: value.clone() })
        };
        let (high, flags) = (word(1)?, word(3)? as u32);
        if high >> 30 != 0 || flags >> 23 & 1 != 0 {
            return Err(Cause::Unsupported("a swizzled buffer needs a simulator".into()));
        }
        Ok(((high & 0xffff) << 32 | word(0)?, high >> 16, word(2)?, flags))
    }

    fn element(&self) -> Result<Element, Cause> {
        let (operation, generation) = (self.operation, self.processor.generation);
        let (base, stride, records, flags) = self.descriptor()?;
        let has_index = is_indexed(operation.uses()[5].imm());
        let index = if has_index { operation.defined(2, "index")? } else { 0 };
        let offset = (operation.defined(3, "offset")? + operation.uses()[4].imm() as u64) as u32;
        let offset = u64::from(offset);
        let in_record = |room| if index < records { room } else { 0 };
        let room = match (generation >= Generation::Gfx10).then_some(flags >> 28 & 3) {
            _ if generation == Generation::Gfx8 => records.saturating_sub(index * stride + offset),
            Some(0) => in_record(stride.saturating_sub(offset)),
            Some(1) => in_record(u64::MAX),
            None if has_index && stride != 0 => in_record(u64::MAX),
            Some(2) if records != 0 => u64::MAX,
            _ => records.saturating_sub(offset),
        };
        let address = base + operation.defined(1, "offset")? + index * stride + offset;
        Ok(Element { address, room })
    }

    /// At least a word, with zeros past `size` and outside the buffer.
    fn load(&mut self, element: &Element, size: usize) -> Result<Vec<Byte>, Cause> {
        let mut bytes = match element.inside(size) {
            0 => Vec::new(),
            inside => self.memory.read((space::GLOBAL, element.address), inside)?.to_vec(),
        };
        bytes.resize(size.max(4), Byte::default());
        Ok(bytes)
    }

    fn store(&mut self, address: u64, bytes: &[Byte]) -> Result<Vec<Byte>, Cause> {
        if !bytes.is_empty() {
            self.memory.write((space::GLOBAL, address), bytes)?;
        }
        Ok(Vec::new())
    }

    fn update(&mut self, size: usize) -> Result<Vec<Byte>, Cause> {
        let (operation, element) = (self.operation, self.element()?);
        let opcode = BUFFER_ATOMICS.get(operation.uses()[5].imm() as usize / 2);
        let (&opcode, mem) = opcode.zip(operation.mem()).ok_or_else(|| operation.unsupported())?;
        if element.inside(size) < size {
            return Ok(vec![Byte::default(); size]);
        }
        let (old, data) = (self.load(&element, size)?, operation.bytes(7));
        // A compare-and-swap has the new value first.
        let [old_value, first, last] = [&old[..], &data[..size], &data[data.len() - size..]]
            .map(|bytes| Value::from_bytes(mem.ty, bytes));
        let new = (0..mem.ty.lanes() as usize).map(|index| {
            let [old, first, last] = [&old_value, &first, &last].map(|it| &it.elements()[index]);
            operation.updated(opcode, mem.ty, old, [last, first])
        });
        let new = Value::from_elements(mem.ty, &new.collect::<Result<Vec<_>, _>>()?);
        self.store(element.address, &new.to_bytes())?;
        Ok(old)
    }

    fn keep_extreme(&mut self, extreme: Opcode) -> Result<Vec<Byte>, Cause> {
        let (operation, ty) = (self.operation, self.operation.result_ty(0));
        let place = operation.place(0)?;
        let old = self.memory.read(place, ty.bytes() as usize)?.to_vec();
        let operands = [&Value::from_bytes(ty, &old).elements()[0].clone(), operation.scalar(1)];
        let new = Value::from_elements(ty, &[operation.apply(extreme, ty, &operands)?]);
        self.memory.write(place, &new.to_bytes()).map(|()| old)
    }

    /// Only formats that hold the access's components as whole words are interpreted.
    fn convert(&mut self) -> Result<Vec<Byte>, Cause> {
        let (operation, element) = (self.operation, self.element()?);
        let member = operation.uses()[5].imm();
        let (count, is_d16) = (member as usize / 4 % 4 + 1, member >= 16);
        let format = match member & 2 {
            0 => WordFormat::of_descriptor(self.processor, self.descriptor()?.3),
            _ => WordFormat::numbered(self.processor, operation.uses()[7].imm() as u8),
        };
        if format.is_none_or(|it| usize::from(it.components) != count || is_d16 && !it.is_unsigned)
        {
            return Err(operation.unsupported());
        }
        let (size, held) = (4 * count, if is_d16 { 2 } else { 4 });
        let room = if element.inside(size) == size { element.room } else { 0 };
        let zero = Byte::default();
        if operation.opcode() == G_AMDGPU_FORMAT_STORE {
            let data = operation.bytes(8);
            let words = data.chunks(held).flat_map(|it| it.iter().chain([&zero; 2]).take(4));
            let bytes: Vec<Byte> = words.copied().take(size.min(room as usize)).collect();
            return self.store(element.address, &bytes);
        }
        let words = self.load(&Element { room, ..element }, size)?;
        let narrowed = words.chunks(4).flat_map(|word| {
            let fits = word[held..].iter().all(|&byte| byte == zero);
            word[..held].iter().map(move |&byte| if fits { byte } else { Byte::UNDEFINED })
        });
        Ok(narrowed.collect())
    }

    /// `lds` and `offset` say where those operands are.
    fn load_to_lds(
        &mut self,
        source: &Element,
        size: usize,
        (lds, offset): (usize, usize),
    ) -> Result<Vec<Byte>, Cause> {
        let (operation, bytes) = (self.operation, self.load(source, size)?);
        let start = operation.defined(lds, "address")?;
        let own = operation.lane % self.wave_size * bytes.len().next_power_of_two();
        let address = (start + own as u64).wrapping_add_signed(operation.uses()[offset].imm());
        self.memory.write((space::LOCAL, address & 0xffff_ffff), &bytes)?;
        Ok(Vec::new())
    }

    /// Every lane reads the counter, and the last one changes it.
    fn count(&mut self, wave: &[Operation]) -> Result<Vec<Byte>, Cause> {
        let operation = self.operation;
        let place = (operation.ty(0).space(), wave[0].defined(0, "address")?);
        let (old, ty) = (self.memory.read(place, 4)?.to_vec(), operation.result_ty(0));
        if wave[wave.len() - 1].lane == operation.lane {
            let step = if operation.opcode() == G_AMDGPU_DS_APPEND { op::G_ADD } else { op::G_SUB };
            let (count, lanes) = (Value::from_bytes(ty, &old), Scalar::new(32, wave.len() as u64));
            let new = operation.apply(step, ty, &[&count.elements()[0], &lanes])?;
            self.memory.write(place, &Value::from_elements(ty, &[new]).to_bytes())?;
        }
        Ok(old)
    }

    /// What a group of lanes points at is a matrix in rows, and each lane gets a column.
    fn transpose(&mut self, wave: &[Operation], bits: u32) -> Result<Vec<Byte>, Cause> {
        let operation = self.operation;
        if wave.len() != self.wave_size {
            return Err(operation.unsupported());
        }
        let (space, lane) = (operation.ty(0).space(), operation.lane % self.wave_size);
        let rows = (operation.result_ty(0).bits() / bits) as usize;
        // In global memory, the upper lanes of wave64 get the lower rows of the same 8 by 8.
        let (columns, per_lane, first_lane, first_row) = match space {
            space::LOCAL => (16, rows, lane & !15, 0),
            _ => (8, 8, lane & 24, lane / 32 * rows),
        };
        let element = gisel::Type::int(bits);
        let mut column = Vec::new();
        for row in first_row..first_row + rows {
            let index = row * columns + lane % columns;
            let address = wave[first_lane + index / per_lane].defined(0, "address")?;
            let ty = element.times(per_lane as u32);
            let bytes = self.memory.read((space, address), ty.bytes() as usize)?;
            column.push(Value::from_bytes(ty, bytes).elements()[index % per_lane].clone());
        }
        Ok(Value::from_elements(element.times(rows as u32), &column).to_bytes())
    }
}
