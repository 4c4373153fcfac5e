//! The times at which registers are wanted for values that have yet to be defined.

use super::bundles::Span;
use crate::regalloc::code::{FILE_SIZE, NONE};

/// A search goes no further down the claims of a register.
const LOOKAHEAD: usize = 8;
/// A spilled value needs no register for most of its span, so then only short spans tell the truth.
const SPILLED_HORIZON: u32 = 64;

#[derive(Clone, Copy)]
struct Claim {
    span: Span,
    next: u32,
}

/// Every list ends in the first claim of the pool, whose time never comes.
const END: u32 = 0;
const NEVER: Claim = Claim { span: Span { from: NONE, until: NONE }, next: END };

/// A list for each register, in order of time.
pub struct Claims {
    first: [u32; FILE_SIZE],
    pool: Vec<Claim>,
    /// A claim that ends further ahead is not kept.
    horizon: u32,
}

impl Default for Claims {
    fn default() -> Self {
        Claims { first: [END; _], pool: Vec::new(), horizon: NONE }
    }
}

impl Claims {
    pub fn reset(&mut self, has_spilled: bool) {
        self.horizon = if has_spilled { SPILLED_HORIZON } else { NONE };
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
        while self.pool[*first as usize].span.until <= now {
            *first = self.pool[*first as usize].next;
        }
        *first
    }

    /// When `at` is next wanted.
    #[inline]
    pub fn next_wanted(&mut self, at: u16, now: u32) -> u32 {
        let first = self.first(at, now);
        self.pool[first as usize].span.from
    }

    /// Whether nothing wants `at` during `span`.
    #[inline]
    pub fn leaves_free(&mut self, at: u16, span: Span, now: u32) -> bool {
        let mut next = self.first(at, now);
        for _ in 0..LOOKAHEAD {
            let claim = &self.pool[next as usize];
            if claim.span.until > span.from {
                return span.until <= claim.span.from;
            }
            next = claim.next;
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
    }
}
