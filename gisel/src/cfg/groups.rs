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
    #[inline]
    pub fn add(&mut self, key: K, value: V) {
        self.added.push((key, value));
    }

    /// Replaces the groups by what was added since the last call. All keys are below `key_count`.
    pub fn finish(&mut self, key_count: usize) {
        self.starts.clear();
        self.starts.resize(key_count + 1, 0);
        self.values.clear();
        for &(key, value) in &self.added {
            self.starts[key.index()] += 1;
            self.values.push(value);
        }
        let mut end = 0;
        for start in &mut self.starts {
            end += *start;
            *start = end;
        }
        for (key, value) in self.added.drain(..).rev() {
            let start = &mut self.starts[key.index()];
            *start -= 1;
            self.values[*start as usize] = value;
        }
    }

    /// The values of `key`, in the order that they were added.
    #[inline]
    pub fn get(&self, key: K) -> &[V] {
        &self.values[self.starts[key.index()] as usize..self.starts[key.index() + 1] as usize]
    }
}
