//! A list for each entity, all in one vector.

use crate::ir::Entity;

/// Values grouped by key: `add` them in any order, `finish`, then `get`.
#[derive(Debug)]
pub struct Groups<K, V> {
    added: Vec<(K, V)>,
    starts: Vec<u32>,
    values: Vec<V>,
}

impl<K, V> Default for Groups<K, V> {
    fn default() -> Self {
        Groups { added: Vec::new(), starts: Vec::new(), values: Vec::new() }
    }
}

impl<K: Entity, V: Copy> Groups<K, V> {
    /// Adds a value, for the next `finish`.
    #[inline]
    pub fn add(&mut self, key: K, value: V) {
        self.added.push((key, value));
    }

    /// Replaces the groups by what was added since the last call. All keys are below `key_count`.
    pub fn finish(&mut self, key_count: usize) {
        find_ends(&mut self.starts, key_count, self.added.iter().map(|&(key, _)| key));
        self.values.clear();
        self.values.extend(self.added.iter().map(|&(_, value)| value));
        for &(key, value) in self.added.iter().rev() {
            place(&mut self.starts, &mut self.values, key, value);
        }
        self.added.clear();
    }

    /// Starts on groups that come in the order of their keys, by `push` and `end_group`.
    pub fn clear(&mut self) {
        self.values.clear();
        self.starts.clear();
        self.starts.push(0);
    }

    /// Adds a value to the group in hand.
    #[inline]
    pub fn push(&mut self, value: V) {
        self.values.push(value);
    }

    /// Goes on to the next key's group.
    #[inline]
    pub fn end_group(&mut self) {
        self.starts.push(self.values.len() as u32);
    }

    /// How many values all groups have.
    pub fn value_count(&self) -> usize {
        self.values.len()
    }

    /// The values of `key`, in the order that they were added.
    #[inline]
    pub fn get(&self, key: K) -> &[V] {
        &self.values[self.starts[key.index()] as usize..self.starts[key.index() + 1] as usize]
    }
}

impl<K: Entity> Groups<K, K> {
    /// Gives each key those in whose groups of `other` it is, in their order.
    pub fn invert(&mut self, other: &Self) {
        let key_count = other.starts.len() - 1;
        find_ends(&mut self.starts, key_count, other.values.iter().copied());
        self.values.clone_from(&other.values);
        for from in (0..key_count).rev().map(K::new) {
            for &to in other.get(from) {
                place(&mut self.starts, &mut self.values, to, from);
            }
        }
    }
}

/// Where the group of each key will end.
#[inline]
fn find_ends<K: Entity>(ends: &mut Vec<u32>, key_count: usize, keys: impl Iterator<Item = K>) {
    ends.clear();
    ends.resize(key_count + 1, 0);
    keys.for_each(|key| ends[key.index()] += 1);
    let mut total = 0;
    for end in ends {
        total += *end;
        *end = total;
    }
}

/// Puts a value at the front of its group.
#[inline]
fn place<K: Entity, V>(starts: &mut [u32], values: &mut [V], key: K, value: V) {
    let start = &mut starts[key.index()];
    *start -= 1;
    values[*start as usize] = value;
}
