//! The times at which registers are wanted for values that have yet to be defined.

use super::bundles::Span;
use crate::allocate::code::NONE;
use crate::allocate::set::{FILE_SIZE, RegSet};

/// A search goes no further down the claims of a register.
const LOOKAHEAD: usize = 8;
/// A spilled value needs no register for most of its span, so then only short spans tell the truth.
const SPILLED_HORIZON: u32 = 64;

#[derive(Clone, Copy)]
struct Claim {
    span: Span,
    next: u32,
}

/// A list for each register, in order of time.
pub struct Claims {
    /// The registers whose lists are not empty.
    claimed: RegSet,
    first: [u32; FILE_SIZE],
    pool: Vec<Claim>,
    /// A claim that ends further ahead is not kept.
    horizon: u32,
}

impl Default for Claims {
    fn default() -> Self {
        Claims { claimed: RegSet::EMPTY, first: [NONE; _], pool: Vec::new(), horizon: NONE }
    }
}

impl Claims {
    pub fn reset(&mut self, has_spilled: bool) {
        self.horizon = if has_spilled { SPILLED_HORIZON } else { NONE };
        self.claimed = RegSet::EMPTY;
        self.pool.clear();
    }

    /// The first claim on `at` that is not past.
    #[inline]
    fn first(&mut self, at: u16, now: u32) -> u32 {
        if !self.claimed.contains(at) {
            return NONE;
        }
        let first = &mut self.first[usize::from(at)];
        while let Some(claim) = self.pool.get(*first as usize) {
            if claim.span.until > now {
                return *first;
            }
            *first = claim.next;
        }
        self.claimed.remove(at);
        NONE
    }

    /// When `at` is next wanted.
    #[inline]
    pub fn next_wanted(&mut self, at: u16, now: u32) -> u32 {
        let first = self.first(at, now);
        self.pool.get(first as usize).map_or(NONE, |claim| claim.span.from)
    }

    /// Whether nothing wants `at` during `span`.
    #[inline]
    pub fn leaves_free(&mut self, at: u16, span: Span, now: u32) -> bool {
        let mut next = self.first(at, now);
        for _ in 0..LOOKAHEAD {
            match self.pool.get(next as usize) {
                Some(claim) if claim.span.until <= span.from => next = claim.next,
                Some(claim) => return span.until <= claim.span.from,
                None => return true,
            }
        }
        false
    }

    #[inline]
    pub fn add(&mut self, at: u16, span: Span, now: u32) {
        if span.until.saturating_sub(now) > self.horizon {
            return;
        }
        let (mut before, mut next) = (NONE, self.first(at, now));
        for _ in 0..LOOKAHEAD {
            match self.pool.get(next as usize) {
                Some(claim) if claim.span.from < span.from => (before, next) = (next, claim.next),
                _ => break,
            }
        }
        let index = self.pool.len() as u32;
        self.pool.push(Claim { span, next });
        match self.pool.get_mut(before as usize) {
            Some(before) => before.next = index,
            None => self.first[usize::from(at)] = index,
        }
        self.claimed.insert(at);
    }
}
