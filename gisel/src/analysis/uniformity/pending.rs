//! A segment tree, which finds the joins and the escaping values that a divergent branch affects.

use std::ops::Range;

/// A row of numbers, from which those in a range that exceed a bound can be taken, each once and in
/// logarithmic time.
#[derive(Debug, Default)]
pub(super) struct Pending {
    /// A complete binary tree of maxima; zero stands for nothing.
    tree: Vec<u32>,
}

impl Pending {
    pub fn fill(&mut self, numbers: impl ExactSizeIterator<Item = u32>) {
        let leaves = numbers.len().next_power_of_two();
        self.tree.clear();
        self.tree.resize(leaves, 0);
        self.tree.extend(numbers);
        self.tree.resize(2 * leaves, 0);
        for node in (1..leaves).rev() {
            self.tree[node] = self.tree[2 * node].max(self.tree[2 * node + 1]);
        }
    }

    /// Removes the first number in `range` that is above `bound`, and gives its index.
    pub fn take(&mut self, range: Range<usize>, bound: u32) -> Option<usize> {
        let leaves = self.tree.len() / 2;
        if range.is_empty() {
            return None;
        }
        let mut node = leaves + range.start;
        while self.tree[node] <= bound {
            // On to the subtree that starts where this one ends.
            node = (node >> node.trailing_ones()) + 1;
            if node == 1 {
                return None;
            }
        }
        while node < leaves {
            node = 2 * node + usize::from(self.tree[2 * node] <= bound);
        }
        let index = node - leaves;
        if index >= range.end {
            return None;
        }
        self.tree[node] = 0;
        while node > 1 {
            node /= 2;
            self.tree[node] = self.tree[2 * node].max(self.tree[2 * node + 1]);
        }
        Some(index)
    }
}
