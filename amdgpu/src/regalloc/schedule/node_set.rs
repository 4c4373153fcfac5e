//! A set of nodes that gives up its last member quickly.

#[derive(Default)]
pub struct NodeSet {
    bits: Vec<u64>,
    /// No member is at or after this.
    end: u32,
    len: u32,
}

impl NodeSet {
    /// Needs an empty set.
    pub fn reserve(&mut self, nodes: usize) {
        self.bits.resize(self.bits.len().max(nodes.div_ceil(64)), 0);
    }

    #[inline]
    pub fn len(&self) -> u32 {
        self.len
    }

    #[inline]
    pub fn insert(&mut self, node: u32) {
        self.bits[node as usize / 64] |= 1 << (node % 64);
        self.end = if self.len == 0 { node + 1 } else { self.end.max(node + 1) };
        self.len += 1;
    }

    /// Returns whether it was a member.
    #[inline]
    pub fn remove(&mut self, node: u32) -> bool {
        let (limb, bit) = (&mut self.bits[node as usize / 64], 1 << (node % 64));
        // Not `len -= u32::from(is_member)`: rustc 1.95 loses that in a release build, where the
        // caller branches on the same flag.
        if *limb & bit == 0 {
            return false;
        }
        *limb ^= bit;
        self.len -= 1;
        true
    }

    /// The last member, unless it is before `floor`.
    #[inline]
    pub fn last(&mut self, floor: u32) -> Option<u32> {
        if self.len == 0 {
            return None;
        }
        let last = self.last_in(floor, self.end);
        self.end = last.map_or(self.end.min(floor), |last| last + 1);
        last
    }

    /// The last member in `floor..end`.
    #[inline]
    pub fn last_in(&self, floor: u32, mut end: u32) -> Option<u32> {
        while end > floor {
            let top = end - 1;
            let limb = self.bits[top as usize / 64] << (63 - top % 64);
            if limb != 0 {
                return Some(top - limb.leading_zeros()).filter(|&node| node >= floor);
            }
            end = top - top % 64;
        }
        None
    }
}
