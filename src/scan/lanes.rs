//! The cascade kernel: a vector of windows runs together until all of them are rejected.
//!
//! Weak classifiers run in bursts, from one threshold to the next, over a list of the vectors that
//! still hold a live window. The list is compacted without a branch, so no rejection is mispredicted.

use fearless_simd::{prelude::*, u8x16};

use crate::InstructionSet;
use crate::features::{Family, ORDERED_BINS, Probe, Recipe, Source};
use crate::image::{Planes, Size};
use crate::model::{Cascade, MAX_THRESHOLD};
use crate::simd::{Aligned, each, load, vectorised};

/// The votes of this many classifiers, and a change of threshold, fit 16 bits.
const MAX_BURST: usize = 48;
/// Vectors that run in step: one alone would wait on its own results.
const TOGETHER: usize = 3;

/// A cascade prepared for vector lanes.
#[derive(Clone, Debug)]
pub struct Program {
    family: Family,
    window: Size,
    bursts: Vec<Burst>,
}

/// A lane holds its *margin*, the sum less the latest threshold, so rejection is its sign bit.
#[derive(Clone, Debug)]
struct Burst {
    restarts: bool,
    /// Whether no feature has more than two granules of a sign.
    is_light: bool,
    steps: Vec<Step>,
    /// Turns the total of the look-ups into the change of margin.
    bias: i16,
}

#[derive(Clone, Debug)]
struct Step {
    recipe: Recipe,
    /// Votes plus 128.
    table: Box<[u8]>,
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
        let runs = cascade.weaks().chunk_by(|weak, next| weak.threshold == -MAX_THRESHOLD && !next.restarts);
        let (mut bursts, mut threshold) = (Vec::new(), 0);
        for weaks in runs.flat_map(|run| run.chunks(MAX_BURST)) {
            let step = |weak: &crate::model::Weak| Step {
                recipe: weak.feature.recipe(weak.binning),
                table: weak.votes.iter().map(|&vote| vote as u8 ^ 128).collect(),
            };
            let (steps, restarts): (Vec<_>, _) = (weaks.iter().map(step).collect(), weaks[0].restarts);
            let before = std::mem::replace(&mut threshold, weaks[weaks.len() - 1].threshold);
            let bias = if restarts { 0 } else { before } - threshold - 128 * steps.len() as i16;
            let is_light = steps.iter().all(|step| step.recipe.is_light);
            bursts.push(Burst { restarts, is_light, steps, bias });
        }
        Self { family: cascade.family(), window: cascade.window(), bursts }
    }

    /// The family of its features.
    pub fn family(&self) -> Family {
        self.family
    }

    /// Judges every window of the planes. Panics if they were made for another window or family.
    pub fn run(&self, planes: &Planes, survivors: &mut Survivors, simd: InstructionSet) {
        match self.family {
            // With the family a constant, the kernel has no branch in it.
            Family::Granular | Family::Edges => {
                vectorised!(simd, simd => self.run_as(simd, Family::Granular, planes, survivors))
            }
            family => vectorised!(simd, simd => self.run_as(simd, family, planes, survivors)),
        }
    }

    #[inline(always)]
    fn run_as<S: Simd>(&self, simd: S, family: Family, planes: &Planes, survivors: &mut Survivors) {
        let (source, lanes) = (Source::new(planes, self.family, self.window), planes.layout.lanes);
        assert!(lanes.is_multiple_of(S::u8s::LEN), "planes for a narrower instruction set");
        let Survivors { margins: [even, odd], live, vector_lanes } = survivors;
        let gains = [&planes.gains[0][..lanes / 2], &planes.gains[1][..lanes / 2]];
        even.set_len(lanes / 2);
        odd.set_len(lanes / 2);
        let mut tile = Lanes { simd, family, source, gains, margins: [&mut even[..], &mut odd[..]] };
        for (margins, gains) in tile.margins.iter_mut().zip(gains) {
            margins.iter_mut().zip(gains).for_each(|(margin, &gain)| *margin = -i16::from(gain == 0));
        }
        *vector_lanes = S::u8s::LEN;
        live.clear();
        live.extend((0..(lanes / S::u8s::LEN) as u32).map(|vector| vector * S::u8s::LEN as u32));
        let mut placed = Vec::with_capacity(MAX_BURST);
        for burst in &self.bursts {
            placed.clear();
            for step in &burst.steps {
                placed.push((step.recipe.place(&planes.layout), &step.table[..]));
            }
            match family == Family::Granular && burst.is_light {
                true => tile.thin_out::<true>(burst, &placed, live),
                false => tile.thin_out::<false>(burst, &placed, live),
            }
            if live.is_empty() {
                break;
            }
        }
    }
}

/// The windows of one run. Margins and gains are equally long: half of the layout's lanes.
struct Lanes<'a, S> {
    simd: S,
    family: Family,
    source: Source<'a>,
    gains: [&'a [i16]; 2],
    margins: [&'a mut [i16]; 2],
}

impl<S: Simd> Lanes<'_, S> {
    /// Runs a burst on the live vectors, several at a time where there are enough.
    #[inline(always)]
    fn thin_out<const LIGHT: bool>(&mut self, burst: &Burst, steps: &[(Probe, &[u8])], live: &mut Vec<u32>) {
        let (mut kept, list) = (0, &mut live[..]);
        let together = list.len() / TOGETHER * TOGETHER;
        for first in (0..together).step_by(TOGETHER) {
            let vectors = each!(TOGETHER, 0, |i| list[first + i]);
            let alive = self.judge::<TOGETHER, LIGHT>(burst, steps, vectors);
            for i in 0..TOGETHER {
                list[kept] = vectors[i];
                kept += usize::from(alive[i]);
            }
        }
        for index in together..list.len() {
            list[kept] = list[index];
            kept += usize::from(self.judge::<1, LIGHT>(burst, steps, [list[kept]])[0]);
        }
        live.truncate(kept);
    }

    /// Updates the margins of the vectors that start at these lanes, and says which still live.
    #[inline(always)]
    fn judge<const N: usize, const LIGHT: bool>(
        &mut self,
        burst: &Burst,
        steps: &[(Probe, &[u8])],
        vectors: [u32; N],
    ) -> [bool; N] {
        let Self { simd, family, source, .. } = *self;
        let (zero, mut alive) = (S::i16s::splat(simd, 0), [false; N]);
        let (mut gains, mut words, mut odd) = ([[zero; 2]; N], [zero; N], [zero; N]);
        for (gains, lane) in gains.iter_mut().zip(vectors) {
            // SAFETY: the list of live vectors holds only vectors within the layout's lanes.
            *gains = unsafe {
                [load(simd, self.gains[0], lane as usize / 2), load(simd, self.gains[1], lane as usize / 2)]
            };
        }
        let (lanes, blank) = (vectors.map(|lane| lane as usize), S::u8s::splat(simd, 0));
        for (probe, table) in steps {
            // SAFETY: so too here; `Cascade` checked each feature's family and fit, and `Source::new`
            // that the planes match.
            let votes = unsafe {
                if family.is_ordered() {
                    let bins = probe.bins::<S, N, LIGHT>(simd, family, source, lanes, &gains);
                    each!(N, blank, |i| look_up(simd, table, bins[i]))
                } else {
                    each!(N, blank, |i| look_up_codes(
                        simd,
                        table,
                        probe.values(simd, family, source, lanes[i], gains[i])
                    ))
                }
            };
            for (i, votes) in votes.into_iter().enumerate() {
                // Bytes are added in pairs, as words, and the odd ones also alone.
                words[i] += votes.bitcast::<S::i16s>();
                odd[i] += (votes.bitcast::<S::u16s>() >> 8).bitcast::<S::i16s>();
            }
        }
        for i in 0..N {
            let mut dead = S::i16s::splat(simd, -1);
            for (margins, votes) in self.margins.iter_mut().zip([words[i] - (odd[i] << 8), odd[i]]) {
                let margins = &mut margins[vectors[i] as usize / 2..][..S::i16s::LEN];
                let before = S::i16s::from_slice(simd, margins);
                let carried = if burst.restarts { zero } else { before };
                let after = carried.saturating_add(votes + burst.bias) | (before & i16::MIN);
                after.store_slice(margins);
                dead &= after;
            }
            alive[i] = dead.simd_ge(0).any_true();
        }
        alive
    }
}

#[inline(always)]
fn look_up<S: Simd>(simd: S, table: &[u8], bins: S::u8s) -> S::u8s {
    S::u8s::block_splat(u8x16::from_slice(simd, &table[..ORDERED_BINS])).swizzle_dyn_within_blocks(bins)
}

/// A long table is as many shuffles as it has runs of 16 entries.
#[inline(always)]
fn look_up_codes<S: Simd>(simd: S, table: &[u8], [even, odd]: [S::i16s; 2]) -> S::u8s {
    let run = ((even >> 4) | ((odd >> 4) << 8)).to_bytes();
    let place = ((even & 15) | ((odd & 15) << 8)).to_bytes();
    let mut votes = S::u8s::splat(simd, 0);
    for (index, entries) in table.chunks_exact(ORDERED_BINS).enumerate() {
        votes = run.simd_eq(index as u8).select(look_up(simd, entries, place), votes);
    }
    votes
}
