//! Covering live windows with few groups.

use std::hint::select_unpredictable;

use super::lanes::{Group, LANES};

/// Takes groups in order, and writes groups that each start at a live window.
pub(super) struct Cover<'a> {
    out: &'a mut [Group],
    count: usize,
    start: u32,
    lanes: u32,
}

impl<'a> Cover<'a> {
    /// `out` needs room for one more group than will be pushed.
    #[inline(always)]
    pub fn new(out: &'a mut [Group]) -> Self {
        // Begin with an empty group that no window falls into.
        Self { out, count: 0, start: 0u32.wrapping_sub(LANES as u32), lanes: 0 }
    }

    /// Whatever does not fit into the open group opens the next. No branch could be predicted here.
    #[inline(always)]
    pub fn push(&mut self, group: Group) {
        let shift = group.start.wrapping_sub(self.start).min(LANES as u32);
        let lanes = self.lanes | u32::from(group.lanes) << shift;
        self.out[self.count] = Group { start: self.start, lanes: lanes as u16 };
        let rest = lanes >> LANES;
        let first = rest.trailing_zeros();
        self.count += usize::from(rest != 0);
        self.start = select_unpredictable(rest != 0, group.start + LANES as u32 - shift + first, self.start);
        self.lanes = select_unpredictable(rest != 0, rest.wrapping_shr(first), lanes);
    }

    #[inline(always)]
    pub fn finish(self) -> &'a [Group] {
        self.out[self.count] = Group { start: self.start, lanes: self.lanes as u16 };
        &self.out[1..=self.count]
    }
}
