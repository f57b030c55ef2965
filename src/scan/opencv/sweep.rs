//! Takes all the windows of a band through the stages, keeping the lanes as full as it pays to.

use std::hint::select_unpredictable;

use super::kernel::Source;
use super::lanes::{Group, LANES, Offsets, each_lane};
use super::plan::{Plan, Stage};
use super::planes::{Aligned, Planes};
use super::reference::{OnHit, Walk};
use crate::InstructionSet;
use crate::image::GreyView;

/// What copying a vector into a patch costs, in corner reads, less what copying later would cost.
const COPY_COST: usize = 2;
/// A round of stages reads at least this many corners for each vector that was copied for it.
const READS_PER_COPY: usize = 2;

/// Buffers that are reused from band to band.
#[derive(Default)]
pub(super) struct Sweep {
    planes: Planes,
    normalisers: Vec<f32>,
    offsets: Offsets,
    /// The windows still alive, in order.
    groups: Vec<Group>,
    spare: Vec<Group>,
    positions: Vec<u32>,
    patch: Aligned,
}

impl Sweep {
    /// The band must be at least as large as the window.
    pub fn scan(&mut self, plan: &Plan, band: GreyView, walk: Walk, simd: InstructionSet, hit: OnHit) {
        self.planes.build(band, walk.step, plan.planes(), simd);
        self.start(plan, band, simd);
        for (index, stage) in plan.stages.iter().enumerate() {
            if self.groups.is_empty() {
                return;
            }
            if index > 0 && self.patches_pay(plan, stage) {
                self.filter_in_patches(plan, &plan.stages[index..], simd);
                break;
            }
            let skips = index == 0 && walk.skips;
            if skips {
                self.spare.clone_from(&self.groups);
            }
            let (source, groups) = self.in_place(stage, simd);
            source.filter(stage, groups);
            if skips {
                drop_skipped(&self.spare, &mut self.groups);
            }
            self.regroup();
        }
        if let Some(last) = plan.stages.last().filter(|_| !self.groups.is_empty()) {
            let pitch = self.planes.layout.pitch;
            let (source, groups) = self.in_place(last, simd);
            source.exact_sums(last, groups, &mut |position, sum| {
                hit(position % pitch * walk.step, position / pitch * walk.step, sum);
            });
        }
    }

    /// Lists every window that has enough contrast.
    fn start(&mut self, plan: &Plan, band: GreyView, simd: InstructionSet) {
        let layout = self.planes.layout;
        let columns = (band.width() - plan.window.0) / layout.step + 1;
        self.groups.clear();
        for row in 0..=(band.height() - plan.window.1) / layout.step {
            self.groups.extend((0..columns).step_by(LANES).map(|column| Group {
                start: (row * layout.pitch + column) as u32,
                lanes: u16::MAX >> (column + LANES).saturating_sub(columns),
            }));
        }
        if let Some(variance) = &plan.variance {
            self.normalisers.resize(layout.sheet.max(self.normalisers.len()), 0.0);
            variance.apply(&self.planes, &mut self.offsets, &mut self.groups, &mut self.normalisers, simd);
            self.groups.retain(|group| group.lanes != 0);
        }
    }

    fn in_place(&mut self, stage: &Stage, simd: InstructionSet) -> (Source<'_>, &mut [Group]) {
        let layout = self.planes.layout;
        self.offsets.assign(stage.corners.iter().map(|&corner| layout.corner(corner)));
        let (entries, offsets, normalisers) = (self.planes.entries(), &self.offsets, &self.normalisers[..]);
        (Source { entries, offsets, normalisers, simd }, &mut self.groups)
    }

    /// Covers the live windows with as few groups as possible, each starting at a live one.
    fn regroup(&mut self) {
        let (mut count, mut start, mut lanes) = (0, 0u32.wrapping_sub(LANES as u32), 0u32);
        self.spare.resize(self.groups.len() + 1, Group::default());
        for group in &self.groups {
            let shift = group.start.wrapping_sub(start).min(LANES as u32);
            lanes |= u32::from(group.lanes) << shift;
            self.spare[count] = Group { start, lanes: lanes as u16 };
            let (overflows, first) = (lanes >> LANES != 0, (lanes >> LANES).trailing_zeros() % 16);
            count += usize::from(overflows);
            start = select_unpredictable(overflows, group.start + LANES as u32 - shift + first, start);
            lanes = select_unpredictable(overflows, lanes >> LANES >> first, lanes);
        }
        self.spare[count] = Group { start, lanes: lanes as u16 };
        // The first group is the empty one that the loop began with.
        self.groups.clear();
        self.groups.extend_from_slice(&self.spare[1..=count]);
    }

    /// Whether copying the windows now is cheaper than doing so after one more stage in place.
    fn patches_pay(&self, plan: &Plan, stage: &Stage) -> bool {
        let alive: usize = self.groups.iter().map(|group| group.lanes.count_ones() as usize).sum();
        let patches = alive.div_ceil(LANES);
        (self.groups.len() - patches) * stage.corners.len() > COPY_COST * patches * plan.patch.size()
    }

    /// Runs the stages in rounds. Each copies the survivors afresh, which fills the lanes again.
    fn filter_in_patches(&mut self, plan: &Plan, mut stages: &[Stage], simd: InstructionSet) {
        self.positions.clear();
        for group in &self.groups {
            self.positions.extend(each_lane(group.lanes).map(|lane| group.start + lane as u32));
        }
        while !stages.is_empty() && !self.positions.is_empty() {
            let mut reads = 0;
            let long_enough = stages.iter().position(|stage| {
                reads += stage.corners.len();
                self.positions.len() > LANES && reads >= READS_PER_COPY * plan.patch.size()
            });
            let round;
            (round, stages) = stages.split_at(long_enough.map_or(stages.len(), |index| index + 1));
            let mut kept = 0;
            for first in (0..self.positions.len()).step_by(LANES) {
                let count = LANES.min(self.positions.len() - first);
                let positions = std::array::from_fn(|lane| self.positions[first + lane.min(count - 1)]);
                let lanes = self.filter_patch(plan, round, &positions, u16::MAX >> (LANES - count), simd);
                for lane in each_lane(lanes) {
                    self.positions[kept] = positions[lane];
                    kept += 1;
                }
            }
            self.positions.truncate(kept);
        }
        self.groups.clear();
        self.groups.extend(self.positions.iter().map(|&start| Group { start, lanes: 1 }));
        self.regroup();
    }

    /// Returns which of the `lanes` pass all of `stages`.
    fn filter_patch(
        &mut self,
        plan: &Plan,
        stages: &[Stage],
        positions: &[u32; LANES],
        lanes: u16,
        simd: InstructionSet,
    ) -> u16 {
        plan.patch.gather(&self.planes, positions, &mut self.patch, simd);
        let normalisers = &positions.map(|at| self.normalisers.get(at as usize).copied().unwrap_or(1.0));
        let mut group = [Group { start: 0, lanes }];
        for stage in stages {
            let source =
                Source { entries: self.patch.entries(), offsets: &stage.patch_offsets, normalisers, simd };
            source.filter(stage, &mut group);
            if group[0].lanes == 0 {
                break;
            }
        }
        group[0].lanes
    }
}

/// OpenCV passes over the window after each one that it sees fail the first stage. So in a run of
/// failures it sees every other one, and misses the next window if the run's length is odd.
fn drop_skipped(judged: &[Group], passed: &mut [Group]) {
    const EVEN: u32 = 0x5555_5555;
    let (mut carry, mut next) = (0, 0);
    for (judged, passed) in judged.iter().zip(passed) {
        carry &= u32::from(judged.start == next);
        let failed = u32::from(judged.lanes & !passed.lanes) & !carry;
        let after_failure = failed << 1 | carry;
        // Adding a run's first bit clears the run: this leaves the runs that start on even lanes.
        let even_runs = failed + (failed & !after_failure & !EVEN);
        let skipped = (EVEN ^ even_runs << 1) & after_failure;
        passed.lanes &= !skipped as u16;
        (carry, next) = (skipped >> LANES & 1, judged.start + LANES as u32);
    }
}
