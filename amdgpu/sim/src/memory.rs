//! Memory that knows its bounds and which of its bits are defined.

use crate::bits::{Bits, Holder, Origin};
use crate::error::{FaultKind, Outcome, stop};
use crate::loader::{IMAGE_BASE, Image, Segment};
use std::ops::{Range, RangeInclusive};

/// Allocations lie this far apart, so that a stray address is in none of them.
const SLOT_BITS: u32 = 34;
const FIRST_SLOT: u64 = 16;
pub const MAX_ALLOCATIONS: usize = 4096;

const _: () = assert!(IMAGE_BASE + 0x1000 == FIRST_SLOT << SLOT_BITS);
pub const SHARED_APERTURE: u64 = 1 << 48;
pub const PRIVATE_APERTURE: u64 = 2 << 48;
/// Where the scratch of all waves seems to be. Only scratch accesses reach it.
pub const SCRATCH_BASE: u64 = (8 << SLOT_BITS) - 0x100;

/// On gfx8, FLAT_SCRATCH counts from a hidden base, this far below [`SCRATCH_BASE`].
pub const SCRATCH_OFFSET: u64 = 0x1_0000;

/// Allocations are padded to this. Real kernels read the fourth element of a last `float3`.
const GRANULE: usize = 16;

const PAGE: usize = 128;

/// The values of [`Origin::word`] that a launch has not yet used.
pub type WordNames = RangeInclusive<u16>;

/// The store that wrote a byte.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Writer {
    pub address: u32,
    pub lane: u8,
}

/// What is known of a byte besides its value.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Shadow {
    undefined: u8,
    pub origin: Origin,
    pub writer: Writer,
}

/// A run of bytes. Shadow pages appear only where a byte stops being as it began.
pub struct Storage {
    bytes: Vec<u8>,
    shadows: Vec<Option<Box<[Shadow; PAGE]>>>,
    initial: Shadow,
}

impl Storage {
    pub fn holding(bytes: Vec<u8>) -> Self {
        Storage { bytes, shadows: Vec::new(), initial: Shadow::default() }
    }

    pub fn uninitialised(size: usize) -> Self {
        let initial = Shadow { undefined: 0xff, ..Shadow::default() };
        Storage { initial, ..Storage::holding(vec![0; size]) }
    }

    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    /// Up to four bytes, which must be in bounds.
    pub fn read(&self, offset: usize, size: usize) -> Bits {
        let mut bits = Bits::ZERO;
        for (index, at) in (offset..offset + size).enumerate() {
            let page = self.shadows.get(at / PAGE).and_then(Option::as_ref);
            let shadow = page.map_or(&self.initial, |page| &page[at % PAGE]);
            if shadow.undefined != 0 && bits.undefined == 0 {
                bits.origin = shadow.origin;
            }
            let is_copy = offset.is_multiple_of(4) && shadow.origin.word == bits.origin.word;
            if shadow.undefined != 0 && !is_copy {
                bits.origin = bits.origin.changed();
            }
            bits.undefined |= u64::from(shadow.undefined) << (8 * index);
            bits.value |= u64::from(self.bytes[at]) << (8 * index);
        }
        bits
    }

    pub fn write(&mut self, offset: usize, size: usize, bits: Bits, writer: Writer) {
        self.bytes[offset..offset + size].copy_from_slice(&bits.value.to_le_bytes()[..size]);
        if self.shadows.is_empty() && bits.undefined == 0 && self.initial.undefined == 0 {
            return;
        }
        let origin = if offset.is_multiple_of(4) { bits.origin } else { bits.origin.changed() };
        for (at, undefined) in (offset..offset + size).zip(bits.undefined.to_le_bytes()) {
            *self.shadow(at) = Shadow { undefined, origin, writer };
        }
    }

    fn shadow(&mut self, at: usize) -> &mut Shadow {
        if self.shadows.is_empty() {
            self.shadows = vec![None; self.size().div_ceil(PAGE)];
        }
        &mut self.shadows[at / PAGE].get_or_insert_with(|| Box::new([self.initial; PAGE]))
            [at % PAGE]
    }

    /// As `read`, but names an aligned word's unknown bits, while there are names left.
    fn read_named(&mut self, offset: usize, size: usize, names: &mut WordNames) -> Bits {
        let mut bits = self.read(offset, size);
        let is_word = size == 4 && offset.is_multiple_of(4);
        if is_word && bits.undefined != 0 && bits.origin.word == 0 {
            bits.origin.word = names.next().unwrap_or(0);
            (offset..offset + 4).for_each(|at| self.shadow(at).origin.word = bits.origin.word);
        }
        bits
    }

    pub fn write_bytes(&mut self, offset: usize, bytes: &[u8]) {
        for (at, &byte) in (offset..).zip(bytes) {
            self.write(at, 1, Bits::of(byte.into()), Writer::default());
        }
    }

    /// The runs of bytes to which one store wrote undefined bits.
    pub fn undefined_runs(&self) -> Vec<(Range<usize>, Shadow)> {
        let mut runs: Vec<(Range<usize>, Shadow)> = Vec::new();
        let pages = self.shadows.iter().enumerate();
        let shadows = pages.flat_map(|(number, page)| {
            (number * PAGE..).zip(page.iter().flat_map(|page| page.iter()))
        });
        for (at, shadow) in shadows.filter(|(_, shadow)| shadow.undefined != 0) {
            let shadow = Shadow { origin: shadow.origin.changed(), ..*shadow };
            match runs.last_mut() {
                Some((range, last)) if range.end == at && *last == shadow => range.end += 1,
                _ => runs.push((at..at + 1, shadow)),
            }
        }
        runs
    }

    /// The wholly defined bytes of a storage that began uninitialised, with their offsets.
    pub fn defined_bytes(&self) -> impl Iterator<Item = (usize, u8)> {
        let pages = self.shadows.iter().enumerate();
        let pages =
            pages.filter_map(|(number, page)| Some((number * PAGE..).zip(&**page.as_ref()?)));
        pages.flatten().filter(|it| it.1.undefined == 0).map(|(at, _)| (at, self.bytes[at]))
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }
}

/// An access to part of a [`Storage`], not yet checked.
pub struct Window<'s> {
    pub storage: &'s mut Storage,
    /// The part of the storage that the access may touch.
    pub bounds: Range<usize>,
    /// Where the access begins, from the start of `bounds`.
    pub offset: i64,
    /// The address that the kernel gave, which decides the alignment.
    pub address: u64,
    /// How many bytes after `bounds` can be read.
    pub padding: usize,
    pub writable: bool,
    pub name: &'s str,
}

impl Window<'_> {
    /// The storage's offset for an access of `size` bytes that must lie wholly in bounds.
    fn check(&self, size: usize, verb: &str) -> Outcome<usize> {
        let (offset, name, capacity) = (self.offset, self.name, self.bounds.len());
        match usize::try_from(offset) {
            Ok(offset) if offset + size <= capacity => Ok(self.bounds.start + offset),
            _ => stop(
                FaultKind::OutOfBounds,
                format!(
                    "it {verb} {size} bytes at offset {offset} of {name}, which has {capacity}"
                ),
            ),
        }
    }

    /// Loads `size` bytes, four to each of `dwords`.
    ///
    /// Two kinds of load may reach beyond the bounds, where they get undefined bits, since neither
    /// can fault on hardware: one that a compiler has widened up to its alignment, and one that
    /// stays in the padding.
    pub fn load(
        &mut self,
        size: usize,
        dwords: &mut [Bits],
        reader: u32,
        names: &mut WordNames,
    ) -> Outcome {
        let (capacity, offset) = (self.bounds.len(), self.offset as usize);
        let widened = offset < capacity && self.is_aligned(size.next_power_of_two());
        let start = match widened || offset.saturating_add(size) <= capacity + self.padding {
            true => self.bounds.start + offset,
            false => self.check(size, "reads")?,
        };
        for (at, dword) in (start..start + size).step_by(4).zip(dwords) {
            let wanted = (start + size - at).min(4);
            let inside = wanted.min(self.bounds.end.saturating_sub(at));
            *dword = self.storage.read_named(at, inside, names).read_as(Holder::Memory, reader);
            if inside < wanted {
                let overhang = Bits::FRESH.read_as(Holder::Overhang, reader);
                *dword = overhang.with_field(0, 8 * inside as u32, *dword).zext(8 * wanted as u32);
            }
        }
        Ok(())
    }

    pub fn store(&mut self, size: usize, dwords: &[Bits], writer: Writer) -> Outcome {
        let start = self.check(size, "writes")?;
        if !self.writable {
            return stop(FaultKind::OutOfBounds, format!("{} is read-only", self.name));
        }
        for (at, &dword) in (start..start + size).step_by(4).zip(dwords) {
            self.storage.write(at, (start + size - at).min(4), dword, writer);
        }
        Ok(())
    }

    fn is_aligned(&self, alignment: usize) -> bool {
        self.address.is_multiple_of(alignment as u64)
    }

    pub fn require_alignment(&self, alignment: usize) -> Outcome {
        if self.is_aligned(alignment) {
            return Ok(());
        }
        let (offset, name) = (self.offset, self.name);
        stop(
            FaultKind::Misaligned,
            format!("offset {offset} of {name} is no multiple of {alignment}"),
        )
    }
}

struct Region {
    name: String,
    base: u64,
    storage: Storage,
    writable: bool,
}

/// The global address space of one launch.
pub struct GlobalMemory<'a> {
    image: Storage,
    segments: &'a [Segment],
    regions: Vec<Region>,
}

/// Where the first allocation is.
pub const FIRST_ALLOCATION: u64 = middle_of_slot(0) - STRADDLE;
const STRADDLE: u64 = 0x100;

const fn middle_of_slot(region: usize) -> u64 {
    (FIRST_SLOT + 1 + region as u64) << SLOT_BITS
}

fn region_at(address: u64) -> usize {
    let slot = address.wrapping_add(1 << (SLOT_BITS - 1)) >> SLOT_BITS;
    slot.wrapping_sub(FIRST_SLOT + 1) as usize
}

impl<'a> GlobalMemory<'a> {
    pub fn new(image: &'a Image) -> Self {
        let storage = Storage::holding(image.bytes.clone());
        GlobalMemory { image: storage, segments: &image.segments, regions: Vec::new() }
    }

    /// Gives the new allocation's address.
    pub fn allocate(&mut self, name: String, storage: Storage, writable: bool) -> u64 {
        // It straddles a multiple of 4 GiB, so that a lost carry in an address shows.
        let base = middle_of_slot(self.regions.len()) - STRADDLE;
        self.regions.push(Region { name, base, storage, writable });
        base
    }

    /// A writable allocation with any alignment that an allocator may count on.
    pub fn allocate_aligned(&mut self, name: String, storage: Storage) -> u64 {
        let base = middle_of_slot(self.regions.len());
        self.regions.push(Region { name, base, storage, writable: true });
        base
    }

    /// Any later access to the allocation at `base` is out of bounds.
    pub fn free(&mut self, base: u64) {
        let region = &mut self.regions[region_at(base)];
        (region.name, region.storage) = ("a freed block".into(), Storage::uninitialised(0));
    }

    /// The storage and the offset of bytes that the host accesses.
    fn host_access(&mut self, address: u64, size: usize) -> Result<(Window<'_>, usize), String> {
        let window = self.window(address).map_err(|stop| stop.detail)?;
        let start = window.check(size, "has the host access").map_err(|stop| stop.detail)?;
        Ok((window, start))
    }

    pub fn host_bytes(&mut self, address: u64, size: usize) -> Result<&[u8], String> {
        let (window, start) = self.host_access(address, size)?;
        Ok(&window.storage.bytes[start..start + size])
    }

    /// Eight bytes, which must be defined.
    pub fn host_load(&mut self, address: u64) -> Result<u64, String> {
        let (Window { storage, name, .. }, start) = self.host_access(address, 8)?;
        let word = storage.read(start + 4, 4) << 32 | storage.read(start, 4);
        word.get().ok_or_else(|| format!("it leaves undefined bits at offset {start} of {name}"))
    }

    pub fn host_store(&mut self, address: u64, word: u64) -> Result<(), String> {
        let (window, start) = self.host_access(address, 8)?;
        window.storage.write_bytes(start, &word.to_le_bytes());
        Ok(())
    }

    /// The allocations, in the order in which they were made.
    pub fn into_allocations(self) -> impl Iterator<Item = Storage> + use<> {
        self.regions.into_iter().map(|region| region.storage)
    }

    pub fn window(&mut self, address: u64) -> Outcome<Window<'_>> {
        if let Some(Region { name, base, storage, writable }) =
            self.regions.get_mut(region_at(address))
        {
            let offset = address.wrapping_sub(*base) as i64;
            let bounds = 0..storage.size();
            let padding = bounds.end.next_multiple_of(GRANULE) - bounds.end;
            return Ok(Window {
                storage,
                bounds,
                offset,
                address,
                padding,
                writable: *writable,
                name,
            });
        }
        let at = address.wrapping_sub(IMAGE_BASE) as usize;
        match self.segments.iter().find(|segment| segment.range.contains(&at)) {
            Some(segment) => Ok(Window {
                storage: &mut self.image,
                bounds: segment.range.clone(),
                offset: (at - segment.range.start) as i64,
                address,
                padding: 0,
                writable: segment.writable,
                name: "a segment of the code object",
            }),
            None => stop(FaultKind::OutOfBounds, format!("nothing is allocated at {address:#x}")),
        }
    }
}
