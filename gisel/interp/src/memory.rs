//! Memory as separate regions, so that an access outside all of them is seen.

use crate::{Byte, Cause, Site};
use gisel::Type;
use gisel::ir::Align;

/// Unmapped bytes after each region that the interpreter places.
const GUARD: u64 = 4096;
/// Where regions with 64-bit addresses start. No 32-bit address reaches them.
const WIDE_START: u64 = 0x7f12_0000_0000;

/// One buffer, global variable or stack slot.
#[derive(Clone, Debug)]
pub struct Region {
    /// What faults call it.
    pub name: String,
    pub bytes: Vec<Byte>,
    pub is_constant: bool,
    /// The first store that put undefined bits in it. Stack slots do not keep this.
    pub first_undefined_store: Option<Site>,
}

impl Region {
    pub fn new(name: impl Into<String>, bytes: &[u8]) -> Region {
        Region {
            bytes: bytes.iter().map(|&byte| byte.into()).collect(),
            ..Region::undefined(name, 0)
        }
    }

    pub fn undefined(name: impl Into<String>, size: usize) -> Region {
        let bytes = vec![Byte::UNDEFINED; size];
        Region { name: name.into(), bytes, is_constant: false, first_undefined_store: None }
    }

    pub fn constant(self) -> Region {
        Region { is_constant: true, ..self }
    }
}

/// Regions, by address space and first address.
#[derive(Clone, Debug, Default)]
pub struct Memory {
    regions: Vec<((u8, u64), Region)>,
}

impl Memory {
    /// Puts a region at an address, in place of any that starts there.
    pub fn map(&mut self, space: u8, address: u64, region: Region) {
        match self.regions.binary_search_by_key(&(space, address), |entry| entry.0) {
            Ok(index) => self.regions[index].1 = region,
            Err(index) => self.regions.insert(index, ((space, address), region)),
        }
    }

    /// Puts a region where a pointer of that type can reach it, and gives its address. That has no
    /// more alignment than was asked for, so that assuming more is seen.
    pub fn allocate(&mut self, pointer: Type, align: Align, region: Region) -> u64 {
        let (start, limit) =
            if pointer.bits() < 64 { (0, WIDE_START) } else { (WIDE_START, u64::MAX) };
        let end = self.before(pointer.space(), limit - 1).map_or(0, |index| {
            let ((_, address), region) = &self.regions[index];
            address + region.bytes.len() as u64
        });
        let address = (end.max(start) + GUARD).next_multiple_of(align.bytes()) | align.bytes();
        self.map(pointer.space(), address, region);
        address
    }

    /// Takes out the region that starts at an address.
    pub fn remove(&mut self, space: u8, address: u64) -> Option<Region> {
        let index = self.regions.binary_search_by_key(&(space, address), |entry| entry.0).ok()?;
        Some(self.regions.remove(index).1)
    }

    /// The bytes at an address, which must all be in one region.
    pub fn read(&mut self, place: (u8, u64), count: usize) -> Result<&[Byte], Cause> {
        let (region, offset) = self.find(place, count as u64)?;
        Ok(&region.bytes[offset..][..count])
    }

    pub fn write(&mut self, place: (u8, u64), bytes: &[Byte]) -> Result<(), Cause> {
        let (region, offset) = self.find(place, bytes.len() as u64)?;
        if region.is_constant {
            return Err(Cause::ReadOnly(region.name.clone()));
        }
        region.bytes[offset..][..bytes.len()].copy_from_slice(bytes);
        Ok(())
    }

    pub(crate) fn len(&self) -> usize {
        self.regions.len()
    }

    /// Keeps the `count` lowest regions, and gives the size of the rest.
    pub(crate) fn truncate(&mut self, count: usize) -> u64 {
        self.regions.drain(count..).map(|(_, region)| region.bytes.len() as u64).sum()
    }

    fn before(&self, space: u8, address: u64) -> Option<usize> {
        let after = self.regions.partition_point(|entry| entry.0 <= (space, address));
        after.checked_sub(1).filter(|&index| self.regions[index].0.0 == space)
    }

    /// The region that holds an access, and the offset in it.
    pub(crate) fn find(
        &mut self,
        place: (u8, u64),
        bytes: u64,
    ) -> Result<(&mut Region, usize), Cause> {
        self.find_within(place, bytes, |end| end)
    }

    /// The same for an access that may run on to the address that `reach` gives for the region's end.
    pub(crate) fn find_within(
        &mut self,
        (space, address): (u8, u64),
        bytes: u64,
        reach: impl Fn(u64) -> u64,
    ) -> Result<(&mut Region, usize), Cause> {
        let out_of_bounds = |nearest| Cause::OutOfBounds { address, bytes, nearest };
        let index = self.before(space, address).ok_or_else(|| out_of_bounds(String::new()))?;
        let ((_, start), region) = &mut self.regions[index];
        let (offset, size) = (address - *start, region.bytes.len() as u64);
        if address.saturating_add(bytes) <= reach(*start + size) {
            return Ok((region, offset as usize));
        }
        Err(out_of_bounds(format!(": offset {offset} in {}, which has {size}", region.name)))
    }
}
