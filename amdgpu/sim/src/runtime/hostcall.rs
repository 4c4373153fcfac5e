//! Host calls: a wave fills a packet, pushes it on a stack, rings a doorbell and waits.

use super::format::{Arguments, print};
use super::{Served, words};
use crate::memory::{GlobalMemory, MAX_ALLOCATIONS, Storage};
use crate::{Launch, Printed};
use std::collections::BTreeMap;

// Offsets in the buffer, in a signal, and in a packet's header.
const READY_STACK: u64 = 32;
const SIGNAL_VALUE: u64 = 8;
const ACTIVE_LANES: u64 = 8;
const SERVICE_AND_CONTROL: u64 = 16;
const HEADER_BYTES: u64 = 24;
/// A lane has eight words of a packet's payload.
const SLOT_BYTES: u64 = 64;
const PAYLOAD_BYTES: u64 = 64 * SLOT_BYTES;
/// In the control word, which follows the service.
const IS_READY: u64 = 1 << 32;

const PRINTF: u32 = 2;
const DEVICE_MEMORY: u32 = 3;

// In the first word of a packet that carries a part of a message.
const BEGINS: u64 = 1;
const ENDS: u64 = 2;
const LENGTH_SHIFT: u32 = 5;
const ID_SHIFT: u32 = 8;

/// What `malloc` can have in one launch.
const MAX_HEAP_BYTES: u64 = 256 << 20;

pub struct Hostcalls {
    pub buffer: u64,
    headers: u64,
    payloads: u64,
    doorbell: u64,
    packets: u64,
    /// The doorbell's value when the host last looked.
    rings: u64,
    /// The messages that have begun and not ended, by id.
    messages: BTreeMap<u64, Vec<u8>>,
    next_id: u64,
    /// The size of each block that is allocated, by address.
    blocks: BTreeMap<u64, u64>,
    allocations: usize,
}

impl Hostcalls {
    pub fn new(launch: &Launch, memory: &mut GlobalMemory) -> Hostcalls {
        // A wave holds one packet at a time, and work-groups run one after another.
        let packets = u64::from(launch.group.iter().product::<u32>().div_ceil(32));
        let packets = packets.next_power_of_two();
        // A reference is a tag above an index, and zero ends a stack. All packets start as free.
        let reference = |index| if index < packets { packets + index } else { 0 };
        let headers: Vec<_> = (0..packets).flat_map(|index| [reference(index + 1), 0, 0]).collect();
        let mut allocate =
            |name: &str, storage| memory.allocate(format!("the host calls' {name}"), storage, true);
        let headers = allocate("headers", words(&headers));
        let payloads = Storage::uninitialised((packets * PAYLOAD_BYTES) as usize);
        let payloads = allocate("payloads", payloads);
        let (user_signal, mailbox, event) = (1, allocate("mailbox", words(&[0])), 1);
        let doorbell = allocate("doorbell", words(&[user_signal, 0, mailbox, event, 0, 0, 0, 0]));
        let buffer = words(&[headers, payloads, doorbell, reference(0), 0, packets - 1]);
        Hostcalls {
            buffer: allocate("buffer", buffer),
            headers,
            payloads,
            doorbell,
            packets,
            rings: 0,
            messages: BTreeMap::new(),
            next_id: 0,
            blocks: BTreeMap::new(),
            allocations: 0,
        }
    }

    /// Serves the ready packets, oldest first, if the doorbell has rung.
    pub fn poll(&mut self, memory: &mut GlobalMemory, printed: &mut Printed) -> Served {
        let rings = memory.host_load(self.doorbell + SIGNAL_VALUE)?;
        if std::mem::replace(&mut self.rings, rings) == rings {
            return Ok(());
        }
        let (mut ready, mut next) = (Vec::new(), memory.host_load(self.buffer + READY_STACK)?);
        memory.host_store(self.buffer + READY_STACK, 0)?;
        while next != 0 {
            if ready.len() as u64 == self.packets {
                return Err("the stack of its host calls is a cycle".into());
            }
            let index = next % self.packets;
            ready.push(index);
            next = memory.host_load(self.headers + index * HEADER_BYTES)?;
        }
        ready.into_iter().rev().try_for_each(|index| self.serve(index, memory, printed))
    }

    fn serve(&mut self, index: u64, memory: &mut GlobalMemory, printed: &mut Printed) -> Served {
        let header = self.headers + index * HEADER_BYTES;
        let request = memory.host_load(header + SERVICE_AND_CONTROL)?;
        for lane in crate::bits::ones(memory.host_load(header + ACTIVE_LANES)?) {
            let slot = self.payloads + index * PAYLOAD_BYTES + u64::from(lane) * SLOT_BYTES;
            let answer = match request as u32 {
                PRINTF => self.append(slot, memory, printed)?,
                DEVICE_MEMORY => self.allocate_or_free(slot, memory)?,
                service => return Err(format!("the simulator has no host service {service}")),
            };
            memory.host_store(slot, answer)?;
        }
        memory.host_store(header + SERVICE_AND_CONTROL, request & !IS_READY)
    }

    /// Adds a lane's words to its message. It gives the descriptor for the next ones, or after the
    /// last, how many bytes were printed.
    fn append(
        &mut self,
        slot: u64,
        memory: &mut GlobalMemory,
        printed: &mut Printed,
    ) -> Served<u64> {
        let mut descriptor = memory.host_load(slot)?;
        if descriptor & BEGINS != 0 {
            descriptor = self.next_id << ID_SHIFT | descriptor & ((1 << ID_SHIFT) - 1) & !BEGINS;
            self.messages.insert(self.next_id, Vec::new());
            self.next_id += 1;
        }
        let id = descriptor >> ID_SHIFT;
        let Some(mut message) = self.messages.remove(&id) else {
            return Err(format!("it adds to the message {id}, which has not begun"));
        };
        for word in 1..=descriptor >> LENGTH_SHIFT & 7 {
            message.extend(memory.host_load(slot + 8 * word)?.to_le_bytes());
        }
        if descriptor & ENDS == 0 {
            self.messages.insert(id, message);
            return Ok(descriptor);
        }
        let (control, rest) =
            message.split_first_chunk::<8>().ok_or("it prints an empty message")?;
        let mut arguments = Arguments::in_words(rest);
        let format = arguments.string().unwrap_or_default();
        Ok(print(format, arguments, printed.stream(control[0] & 1 != 0)) as u64)
    }

    /// Frees the block at a lane's first word, or if that is null, gives one of its second's size.
    fn allocate_or_free(&mut self, slot: u64, memory: &mut GlobalMemory) -> Served<u64> {
        let address = memory.host_load(slot)?;
        if address != 0 {
            let freed = self.blocks.remove(&address);
            freed.ok_or_else(|| format!("it frees {address:#x}, which is not allocated"))?;
            memory.free(address);
            return Ok(0);
        }
        let bytes = memory.host_load(slot + 8)?;
        if bytes > MAX_HEAP_BYTES - self.blocks.values().sum::<u64>()
            || self.allocations == MAX_ALLOCATIONS
        {
            return Ok(0);
        }
        let storage = Storage::uninitialised(bytes as usize);
        let address = memory.allocate_aligned("a block of the heap".into(), storage);
        self.blocks.insert(address, bytes);
        self.allocations += 1;
        Ok(address)
    }
}
