//! The live ranges for which each register is promised to values that are not yet defined.
//!
//! A bundle claims its registers when its first value is assigned. Other values avoid a register
//! whose next claim interferes with them, as linear scan avoids fixed intervals.

use super::bundles::LiveRange;
use crate::regalloc::code::{FILE_SIZE, NONE};

/// A search goes no further down the claims of a register.
const LOOKAHEAD: usize = 8;

#[derive(Clone, Copy)]
struct Claim {
    range: LiveRange,
    next: u32,
}

/// Every list ends in a sentinel, the first claim of the pool, which never starts.
const END: u32 = 0;
const NEVER: Claim = Claim { range: LiveRange { from: NONE, until: NONE }, next: END };

/// A list for each register, in order of time.
pub struct Claims {
    first: [u32; FILE_SIZE],
    pool: Vec<Claim>,
}

impl Default for Claims {
    fn default() -> Self {
        Claims { first: [END; _], pool: Vec::new() }
    }
}

impl Claims {
    pub fn reset(&mut self) {
        if self.pool.len() > 1 {
            self.first.fill(END);
        }
        self.pool.clear();
        self.pool.push(NEVER);
    }

    /// The first claim on `at` that is not past.
    #[inline]
    fn first(&mut self, at: u16, now: u32) -> u32 {
        let first = &mut self.first[usize::from(at) % FILE_SIZE];
        while self.pool[*first as usize].range.until <= now {
            *first = self.pool[*first as usize].next;
        }
        *first
    }

    /// The start of the next claim on `at`.
    #[inline]
    pub fn next_claim(&mut self, at: u16, now: u32) -> u32 {
        let first = self.first(at, now);
        self.pool[first as usize].range.from
    }

    /// Whether no claim on `at` interferes with `range`.
    #[inline]
    pub fn leaves_free(&mut self, at: u16, range: LiveRange, now: u32) -> bool {
        let mut next = self.first(at, now);
        for _ in 0..LOOKAHEAD {
            let claim = &self.pool[next as usize];
            if claim.range.until > range.from {
                return range.until <= claim.range.from;
            }
            next = claim.next;
        }
        false
    }

    #[inline]
    pub fn add(&mut self, at: u16, range: LiveRange, now: u32) {
        let (mut before, mut next) = (NONE, self.first(at, now));
        for _ in 0..LOOKAHEAD {
            match self.pool.get(next as usize) {
                Some(claim) if claim.range.from < range.from => (before, next) = (next, claim.next),
                _ => break,
            }
        }
        let index = self.pool.len() as u32;
        self.pool.push(Claim { range, next });
        match self.pool.get_mut(before as usize) {
            Some(before) => before.next = index,
            None => self.first[usize::from(at)] = index,
        }
    }
}
