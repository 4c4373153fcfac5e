//! What ROCm's runtime does for a running kernel: it prints, allocates, and describes the grid.
//!
//! The layouts are those that the device libraries and the runtime agree on.

mod format;
mod hostcall;
mod printf_buffer;

use crate::memory::{GlobalMemory, Storage};
use crate::{Error, Launch, Printed};
use hostcall::Hostcalls;

/// The device library's record of its slabs, which starts as zeros.
const HEAP_BYTES: usize = 128 << 10;

/// The services that one launch has asked for, by its hidden arguments.
#[derive(Default)]
pub struct Runtime {
    hostcalls: Option<Hostcalls>,
    printf_buffer: Option<u64>,
    printed: Printed,
}

/// Why the runtime cannot do what a kernel asks.
type Served<T = ()> = Result<T, String>;

impl Runtime {
    /// Sets up the service of this hidden argument, if it is one, and gives the argument's value.
    pub fn provide(
        &mut self,
        kind: &str,
        launch: &Launch,
        memory: &mut GlobalMemory,
    ) -> Option<u64> {
        Some(match kind {
            "hidden_printf_buffer" => *self.printf_buffer.insert(printf_buffer::allocate(memory)),
            "hidden_hostcall_buffer" => {
                self.hostcalls.insert(Hostcalls::new(launch, memory)).buffer
            }
            "hidden_heap_v1" => {
                memory.allocate("the heap".into(), Storage::holding(vec![0; HEAP_BYTES]), true)
            }
            "hidden_multigrid_sync_arg" => describe_grid(launch, memory),
            _ => return None,
        })
    }

    /// Answers the host calls that are waiting.
    pub fn poll(&mut self, memory: &mut GlobalMemory) -> Result<(), Error> {
        let Some(hostcalls) = &mut self.hostcalls else { return Ok(()) };
        hostcalls.poll(memory, &mut self.printed).map_err(Error::Service)
    }

    /// Prints what is in the buffer, whose records refer to `formats`.
    pub fn drain(&mut self, memory: &mut GlobalMemory, formats: &[Vec<u8>]) -> Result<(), Error> {
        let Some(buffer) = self.printf_buffer else { return Ok(()) };
        printf_buffer::print(memory, buffer, formats, &mut self.printed).map_err(Error::Service)
    }

    pub fn into_printed(self) -> Printed {
        self.printed
    }
}

/// The record of a cooperative launch on one device, with the counters of its barriers.
fn describe_grid(launch: &Launch, memory: &mut GlobalMemory) -> u64 {
    let barrier = memory.allocate("the grids' barrier".into(), words(&[0]), true);
    let items = launch.grid.iter().map(|&it| u64::from(it)).product();
    let groups = (0..3).map(|axis| u64::from(launch.grid[axis].div_ceil(launch.group[axis])));
    let (grid_0_of_1, items_before, own_barrier) = (1 << 32, 0, 0);
    let record = [barrier, grid_0_of_1, items_before, items, own_barrier, groups.product()];
    memory.allocate("the grid's record".into(), words(&record), true)
}

fn words(words: &[u64]) -> Storage {
    Storage::holding(words.iter().flat_map(|word| word.to_le_bytes()).collect())
}
