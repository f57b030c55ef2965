//! Takes all the windows of a band through the stages, keeping the lanes as full as it pays to.

use super::cover::Cover;
use super::kernel::Source;
use super::lanes::{Group, LANES, Offsets, each_lane};
use super::plan::{Plan, Stage};
use super::planes::{Aligned, Planes};
use super::reference::{OnHit, Walk};
use super::short::Field;
use crate::InstructionSet;
use crate::image::GreyView;

/// What copying a vector into a patch costs, in corner reads, less what copying later would cost.
const COPY_COST: usize = 2;
/// A round of stages reads at least this many corners for each vector that was copied for it.
const READS_PER_COPY: usize = 2;
/// With more of its groups alive than this, a short stage is faster on the whole field.
const CROWDED_PERCENT: usize = 75;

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
    turns: Aligned,
}

impl Sweep {
    /// The band must be at least as large as the window. `stages` are the plan's, in any order
    /// between the first and the last.
    #[inline(always)]
    pub fn scan(
        &mut self,
        plan: &Plan,
        stages: &[&Stage],
        band: GreyView,
        walk: Walk,
        simd: InstructionSet,
        hit: OnHit,
    ) {
        self.planes.build(band, walk.step, plan.planes(), simd);
        let field = self.start(plan, band, simd);
        for (index, stage) in stages.iter().enumerate() {
            let crowded =
                100 * self.groups.len() > CROWDED_PERCENT * field.rows * field.columns.div_ceil(LANES);
            let whole_field = crowded && stage.short.is_some();
            if index > 0 && !whole_field {
                self.regroup();
                if stage.short.is_none() && self.patches_pay(plan, stage) {
                    self.filter_in_patches(plan, &stages[index..], simd);
                    break;
                }
            }
            if self.groups.is_empty() {
                return;
            }
            let skips = index == 0 && walk.skips;
            if skips {
                self.spare.clone_from(&self.groups);
            }
            self.filter_in_place(stage, whole_field.then_some(field), simd);
            if skips {
                drop_skipped(&self.spare, &mut self.groups);
            }
            if whole_field {
                self.drop_empty();
            }
        }
        self.regroup();
        if let Some(last) = plan.stages.last().filter(|_| !self.groups.is_empty()) {
            let pitch = self.planes.layout.pitch;
            let source = in_place(&self.planes, &self.normalisers, &mut self.offsets, last, simd);
            source.exact_sums(last, &self.groups, &mut |position, sum| {
                hit(position % pitch * walk.step, position / pitch * walk.step, sum);
            });
        }
    }

    /// For each stage, an estimate of the share that it passes of the windows that pass the first.
    pub fn pass_rates(&mut self, plan: &Plan, image: GreyView) -> Vec<f64> {
        let simd = InstructionSet::available()[0];
        self.planes.build(image, 2, plan.planes(), simd);
        self.start(plan, image, simd);
        let mut rates = Vec::new();
        for stage in &plan.stages {
            let mut passed = self.groups.clone();
            in_place(&self.planes, &self.normalisers, &mut self.offsets, stage, simd)
                .filter(stage, &mut passed);
            rates.push((alive(&passed) + 1) as f64 / (alive(&self.groups) + 2) as f64);
            if rates.len() == 1 {
                self.groups = passed;
            }
        }
        rates
    }

    /// Lists every window that has enough contrast.
    fn start(&mut self, plan: &Plan, band: GreyView, simd: InstructionSet) -> Field {
        let layout = self.planes.layout;
        let columns = (band.width() - plan.window.0) / layout.step + 1;
        let rows = (band.height() - plan.window.1) / layout.step + 1;
        self.groups.clear();
        for row in 0..rows {
            self.groups.extend((0..columns).step_by(LANES).map(|column| Group {
                start: (row * layout.pitch + column) as u32,
                lanes: u16::MAX >> (column + LANES).saturating_sub(columns),
            }));
        }
        if let Some(variance) = &plan.variance {
            self.normalisers.resize(layout.sheet.max(self.normalisers.len()), 0.0);
            variance.apply(&self.planes, &mut self.offsets, &mut self.groups, &mut self.normalisers, simd);
            self.drop_empty();
        }
        Field { layout, columns, rows }
    }

    #[inline(always)]
    fn filter_in_place(&mut self, stage: &Stage, field: Option<Field>, simd: InstructionSet) {
        let source = in_place(&self.planes, &self.normalisers, &mut self.offsets, stage, simd);
        match (&stage.short, field) {
            (Some(short), Some(field)) => {
                short.filter_field(source, field, &mut self.turns, &mut self.groups)
            }
            (Some(short), None) => short.filter_groups(source, &mut self.groups),
            (None, _) => source.filter(stage, &mut self.groups),
        }
    }

    /// Like `retain`, without its unpredictable branch.
    fn drop_empty(&mut self) {
        let (groups, mut kept) = (&mut self.groups[..], 0);
        for index in 0..groups.len() {
            let group = groups[index];
            groups[kept] = group;
            kept += usize::from(group.lanes != 0);
        }
        self.groups.truncate(kept);
    }

    /// Covers the live windows with as few groups as possible, each starting at a live one.
    #[inline(always)]
    fn regroup(&mut self) {
        // Each step waits for the one before, so two halves are covered side by side.
        let (first, second) = self.groups.split_at(self.groups.len() / 2);
        self.spare.resize(self.spare.len().max(self.groups.len() + 2), Group::default());
        let (low, high) = self.spare.split_at_mut(first.len() + 1);
        let (mut low, mut high) = (Cover::new(low), Cover::new(high));
        for (&first, &second) in first.iter().zip(second) {
            low.push(first);
            high.push(second);
        }
        second[first.len()..].iter().for_each(|&group| high.push(group));
        self.groups.clear();
        self.groups.extend_from_slice(low.finish());
        self.groups.extend_from_slice(high.finish());
    }

    /// Whether copying the windows now is cheaper than doing so after one more stage in place.
    #[inline(always)]
    fn patches_pay(&self, plan: &Plan, stage: &Stage) -> bool {
        let patches = alive(&self.groups).div_ceil(LANES);
        (self.groups.len() - patches) * stage.corners.len() > COPY_COST * patches * plan.patch.size()
    }

    /// Runs the stages in rounds. Each copies the survivors afresh, which fills the lanes again.
    fn filter_in_patches(&mut self, plan: &Plan, mut stages: &[&Stage], simd: InstructionSet) {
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
    }

    /// Returns which of the `lanes` pass all of `stages`.
    fn filter_patch(
        &mut self,
        plan: &Plan,
        stages: &[&Stage],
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

#[inline(always)]
fn alive(groups: &[Group]) -> usize {
    groups.iter().map(|group| group.lanes.count_ones() as usize).sum()
}

/// The windows where they lie in the band.
#[inline(always)]
fn in_place<'a>(
    planes: &'a Planes,
    normalisers: &'a [f32],
    offsets: &'a mut Offsets,
    stage: &Stage,
    simd: InstructionSet,
) -> Source<'a> {
    offsets.assign(planes.layout.offsets(&stage.corners));
    Source { entries: planes.entries(), offsets, normalisers, simd }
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
