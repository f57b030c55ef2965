//! The cascade kernel: a vector of windows runs together until all of them are rejected.
//!
//! Weak classifiers run in short bursts over a list of the vectors that still hold a live window.
//! The list is compacted without a branch, so no rejection is ever mispredicted.

use fearless_simd::{prelude::*, u8x16};

use crate::InstructionSet;
use crate::features::{Family, ORDERED_BINS, Probe, Recipe, Source};
use crate::image::{Planes, Size};
use crate::model::Cascade;
use crate::simd::{Aligned, load, vectorised};

const MAX_BURST: usize = 24;

/// A cascade prepared for vector lanes.
#[derive(Clone, Debug)]
pub struct Program {
    family: Family,
    window: Size,
    bursts: Vec<Burst>,
}

#[derive(Clone, Debug)]
struct Burst {
    restarts: bool,
    steps: Vec<Step>,
}

/// A lane holds its *margin*, the sum less the latest threshold, so rejection is its sign bit.
#[derive(Clone, Debug)]
struct Step {
    recipe: Recipe,
    /// Votes plus 128.
    table: Box<[u8]>,
    /// Turns what the look-up gives into the change of margin.
    bias: i16,
}

/// Which lanes passed a [`Program`], and by how much. Its buffers are reused by each run.
#[derive(Debug, Default)]
pub struct Survivors {
    /// Of the even and of the odd lanes.
    margins: [Aligned<i16>; 2],
    /// The first lane of each vector that holds a live window.
    live: Vec<u32>,
    vector_lanes: usize,
}

impl Survivors {
    /// Each accepted lane, in order, with its sum less the last threshold.
    pub fn iter(&self) -> impl Iterator<Item = (usize, i16)> {
        let margins = [&self.margins[0][..], &self.margins[1][..]];
        let lanes = self.live.iter().flat_map(|&first| first as usize..first as usize + self.vector_lanes);
        lanes.map(move |lane| (lane, margins[lane % 2][lane / 2])).filter(|&(_, margin)| margin >= 0)
    }
}

impl Program {
    /// Prepares a cascade.
    pub fn new(cascade: &Cascade) -> Self {
        let mut bursts = vec![Burst { restarts: true, steps: Vec::new() }];
        let (mut threshold, mut can_stop) = (0, false);
        for (index, weak) in cascade.weaks().iter().enumerate() {
            // Early on most vectors die within a few classifiers; later they last.
            let room = if can_stop { (3 + index / 6).min(MAX_BURST) } else { MAX_BURST };
            if weak.restarts || bursts[bursts.len() - 1].steps.len() >= room {
                bursts.push(Burst { restarts: weak.restarts, steps: Vec::new() });
            }
            let table: Box<[u8]> = weak.votes.iter().map(|&vote| vote as u8 ^ 128).collect();
            // A byte shuffle also looks up the zero in each lane's upper byte.
            let upper = if cascade.family().is_ordered() { i16::from(table[0]) << 8 } else { 0 };
            let before = if weak.restarts { 0 } else { threshold };
            let bias = (before - weak.threshold - 128).wrapping_sub(upper);
            let last = bursts.len() - 1;
            bursts[last].steps.push(Step { recipe: weak.feature.recipe(weak.binning), table, bias });
            (threshold, can_stop) = (weak.threshold, weak.threshold > -crate::model::MAX_THRESHOLD);
        }
        Self { family: cascade.family(), window: cascade.window(), bursts }
    }

    /// The family of its features.
    pub fn family(&self) -> Family {
        self.family
    }

    /// Judges every window of the planes. Panics if they were made for another window or family.
    pub fn run(&self, planes: &Planes, survivors: &mut Survivors, simd: InstructionSet) {
        // With the family a constant, the granular kernel has no branch in it.
        match self.family {
            Family::Granular => {
                vectorised!(simd, simd => self.run_as(simd, Family::Granular, planes, survivors))
            }
            Family::Edges => vectorised!(simd, simd => self.run_as(simd, Family::Edges, planes, survivors)),
            family => vectorised!(simd, simd => self.run_as(simd, family, planes, survivors)),
        }
    }

    #[inline(always)]
    fn run_as<S: Simd>(&self, simd: S, family: Family, planes: &Planes, survivors: &mut Survivors) {
        let (source, lanes) = (Source::new(planes, family, self.window), planes.layout.lanes);
        let Survivors { margins: [even, odd], live, vector_lanes } = survivors;
        let gains = [&planes.gains[0][..lanes / 2], &planes.gains[1][..lanes / 2]];
        even.set_len(lanes / 2);
        odd.set_len(lanes / 2);
        let (even, odd) = (&mut even[..], &mut odd[..]);
        for (margins, gains) in [(&mut *even, gains[0]), (&mut *odd, gains[1])] {
            margins.iter_mut().zip(gains).for_each(|(margin, &gain)| *margin = -i16::from(gain == 0));
        }
        *vector_lanes = S::u8s::LEN;
        live.clear();
        live.extend((0..(lanes / S::u8s::LEN) as u32).map(|vector| vector * S::u8s::LEN as u32));
        let mut placed = Vec::with_capacity(MAX_BURST);
        for burst in &self.bursts {
            placed.clear();
            for step in &burst.steps {
                placed.push(Placed::new(simd, family, step, planes));
            }
            let mut kept = 0;
            for index in 0..live.len() {
                let (lane, pair) = (live[index] as usize, live[index] as usize / 2);
                let (even, odd) = (&mut even[pair..][..S::i16s::LEN], &mut odd[pair..][..S::i16s::LEN]);
                let before = [S::i16s::from_slice(simd, even), S::i16s::from_slice(simd, odd)];
                let mut margins = if burst.restarts { [S::i16s::splat(simd, 0); 2] } else { before };
                let mut signs = before;
                // SAFETY: the gains are as long as the margins, which were just indexed alike.
                let gains = unsafe { [load(simd, gains[0], pair), load(simd, gains[1], pair)] };
                for step in &placed {
                    // SAFETY: `Cascade` checked each feature's family and fit, `Source::new` that the
                    // planes match, and `live` holds only vectors within the layout's lanes.
                    let values = unsafe { step.probe.values(simd, family, source, lane, gains) };
                    step.vote(family, values, &mut margins, &mut signs);
                }
                (margins[0] | (signs[0] & i16::MIN)).store_slice(even);
                (margins[1] | (signs[1] & i16::MIN)).store_slice(odd);
                live[kept] = lane as u32;
                kept += usize::from((signs[0] & signs[1]).simd_ge(0).any_true());
            }
            live.truncate(kept);
            if kept == 0 {
                break;
            }
        }
    }
}

/// A step on planes of one layout.
struct Placed<'a, S: Simd> {
    probe: Probe,
    shuffle: S::u8s,
    bias: S::i16s,
    table: &'a [u8],
}

impl<'a, S: Simd> Placed<'a, S> {
    #[inline(always)]
    fn new(simd: S, family: Family, step: &'a Step, planes: &Planes) -> Self {
        Self {
            probe: step.recipe.place(family, &planes.layout),
            shuffle: S::u8s::block_splat(u8x16::from_slice(simd, &step.table[..ORDERED_BINS])),
            bias: S::i16s::splat(simd, step.bias),
            table: &step.table,
        }
    }

    #[inline(always)]
    fn vote(
        &self,
        family: Family,
        values: [S::i16s; 2],
        margins: &mut [S::i16s; 2],
        signs: &mut [S::i16s; 2],
    ) {
        let bins = self.probe.bins::<S>(family, values);
        for half in 0..2 {
            margins[half] = margins[half].saturating_add(self.change(family, bins[half]));
            signs[half] |= margins[half];
        }
    }

    #[inline(always)]
    fn change(&self, family: Family, mut bins: S::i16s) -> S::i16s {
        if family.is_ordered() {
            return self.shuffle.swizzle_dyn_within_blocks(bins.to_bytes()).bitcast::<S::i16s>() + self.bias;
        }
        let table = &self.table[..family.bins()];
        for bin in bins.as_mut_slice() {
            *bin = table[*bin as usize & (table.len() - 1)].into();
        }
        bins + self.bias
    }
}
