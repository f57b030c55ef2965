//! The search for a round's feature: best first, with an open and a closed list.
//!
//! It runs on samples drawn by weight, so that a histogram is a count, which vectors can take.
//! Candidates race: all see one batch of each class, and only the leaders see more.

use std::collections::HashSet;

use fearless_simd::prelude::*;
use rand::prelude::*;

use super::learner::{Cell, Learner};
use super::samples::{BATCH, Reader};
use super::{Random, operators};
use crate::features::{Binning, Family, Feature, ORDERED_BINS, Recipe};
use crate::image::Planes;
use crate::simd::vectorised;

/// The share of a heat that goes on to the next, which sees [`HEAT_GROWTH`] times the samples.
const HEAT_DIVISOR: usize = 10;
const HEAT_GROWTH: usize = 4;
/// The bins span this many standard deviations of a feature's value.
const BINNED_DEVIATIONS: f32 = 4.6;
/// The features that are handed on, to be compared on the whole working set.
const FINALISTS: usize = 3;

/// How hard a round searches.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Effort {
    /// Samples of each class that are drawn for the search.
    pub samples: usize,
    /// How many seeds, and how many granules to add, are tried: a random choice if there are more.
    pub candidates: usize,
    /// The fittest seeds that start the open list.
    pub open: usize,
    /// Features moved to the closed list and expanded.
    pub steps: usize,
    /// What each granule takes off a feature's fitness.
    pub granule_cost: f32,
    /// The most granules of each sign in a feature: up to 2 are read twice as fast as 3 or 4.
    pub granules_per_sign: usize,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Candidate {
    pub feature: Feature,
    pub binning: Binning,
    pub fitness: f32,
}

pub(super) struct Search<'a> {
    pub reader: Reader,
    pub learner: Learner,
    pub effort: Effort,
    /// Full batches of positives, and as many of negatives.
    pub batches: [&'a [Planes]; 2],
}

impl Search<'_> {
    /// The fittest few features of either list.
    pub fn run(&self, seeds: &[Feature], random: &mut Random) -> Vec<Candidate> {
        let window = self.reader.window;
        let granules = operators::granules(self.reader.family, window);
        let mut seeds: Vec<_> = seeds.sample(random, self.effort.candidates).copied().collect();
        seeds.extend(operators::contrast(self.reader.family).filter(|seed| !seeds.contains(seed)));
        let mut open = self.race(self.in_parallel(seeds, |seed| self.binned(seed, 64)), self.effort.open);
        let mut closed: Vec<Candidate> = Vec::new();
        let mut listed: HashSet<_> = open.iter().map(|candidate| candidate.feature).collect();
        while closed.len() < self.effort.steps && !open.is_empty() {
            let parent = open.remove(0);
            closed.push(parent);
            let additions: Vec<_> = granules.sample(random, self.effort.candidates).copied().collect();
            for features in operators::expansions(parent.feature, window, &additions) {
                let fresh =
                    features.into_iter().filter(|feature| self.allows(feature) && !listed.contains(feature));
                if let Some(&best) =
                    self.race(fresh.map(|feature| Candidate { feature, ..parent }).collect(), 1).first()
                {
                    listed.insert(best.feature);
                    let rebinned = self.judged(self.binned(best.feature, BATCH), usize::MAX);
                    open.push(if rebinned.fitness > best.fitness { rebinned } else { best });
                }
            }
            fittest_first(&mut open);
        }
        closed.append(&mut open);
        fittest_first(&mut closed);
        closed.truncate(FINALISTS);
        closed.into_iter().map(|finalist| self.fine_tuned(finalist)).collect()
    }

    fn allows(&self, feature: &Feature) -> bool {
        let is_few = |&count: &i32| count as usize <= self.effort.granules_per_sign;
        !matches!(feature, Feature::Granular(feature) if !feature.counts().iter().all(is_few))
    }

    /// One less the error and the cost of the granules.
    pub fn fitness(&self, feature: &Feature, cells: &[Cell]) -> f32 {
        let granules =
            if let Feature::Granular(feature) = feature { feature.counts().iter().sum() } else { 0 };
        1.0 - self.learner.error(cells) - self.effort.granule_cost * granules as f32
    }

    /// The `keep` fittest, judged on all batches.
    fn race(&self, mut field: Vec<Candidate>, keep: usize) -> Vec<Candidate> {
        // Hundreds of codes need more samples than 16 bins do.
        let mut batches =
            if self.reader.family.is_ordered() { 1 } else { HEAT_GROWTH }.max(self.batches[0].len() / 8);
        loop {
            let last = batches >= self.batches[0].len() || field.len() <= keep + 3;
            field = self.in_parallel(field, |candidate| {
                self.judged(candidate, if last { usize::MAX } else { batches })
            });
            fittest_first(&mut field);
            field.truncate(if last { keep } else { (field.len() / HEAT_DIVISOR).max(keep + 3) });
            if last {
                return field;
            }
            batches *= HEAT_GROWTH;
        }
    }

    fn in_parallel<T: Copy + Sync>(
        &self,
        items: Vec<T>,
        work: impl Fn(T) -> Candidate + Sync,
    ) -> Vec<Candidate> {
        let chunks = items.chunks(items.len().div_ceil(8 * self.reader.threads.count()).max(2)).collect();
        self.reader
            .threads
            .map(chunks, |chunk| chunk.iter().map(|&item| work(item)).collect::<Vec<_>>())
            .concat()
    }

    /// The candidate with its fitness on the first `batches` of each class.
    fn judged(&self, candidate: Candidate, batches: usize) -> Candidate {
        let recipe = candidate.feature.recipe(candidate.binning);
        let batches = self.batches.map(|all| &all[..batches.min(all.len())]);
        let weight = 0.5 / (batches[0].len() * BATCH) as f32;
        let fitness = if self.reader.family.is_ordered() {
            let counts = batches
                .map(|batches| vectorised!(self.reader.simd, simd => self.count(simd, &recipe, batches)));
            let cells: [Cell; ORDERED_BINS] =
                std::array::from_fn(|bin| counts.map(|counts| counts[bin] as f32 * weight));
            self.fitness(&candidate.feature, &cells)
        } else {
            let mut counts = [[0u32; 2]; 512];
            for (class, batches) in batches.into_iter().enumerate() {
                for planes in batches {
                    self.reader
                        .bins(&recipe, planes)
                        .iter()
                        .for_each(|&bin| counts[bin as usize % 512][class] += 1);
                }
            }
            let cells = counts[..self.reader.family.bins()]
                .iter()
                .map(|cell| cell.map(|count| count as f32 * weight));
            self.fitness(&candidate.feature, &cells.collect::<Vec<_>>())
        };
        Candidate { fitness, ..candidate }
    }

    /// A histogram by comparing whole vectors with each bin.
    #[inline(always)]
    fn count<S: Simd>(&self, simd: S, recipe: &Recipe, batches: &[Planes]) -> [u32; ORDERED_BINS] {
        let (mut counts, mut bins) = ([0; ORDERED_BINS], [0u8; BATCH]);
        // Four batches cannot overflow a byte counter, even in 16 lanes.
        for batches in batches.chunks(4) {
            let mut counters = [S::u8s::splat(simd, 0); ORDERED_BINS];
            for planes in batches {
                self.reader.read(
                    simd,
                    recipe,
                    planes,
                    BATCH,
                    #[inline(always)]
                    |reading| reading.bins().store_slice(&mut bins[reading.lane..][..S::u8s::LEN]),
                );
                // Four at a time, so that the counters stay in registers.
                for (group, counters) in counters.as_chunks_mut::<4>().0.iter_mut().enumerate() {
                    for vector in bins.chunks_exact(S::u8s::LEN) {
                        let vector = S::u8s::from_slice(simd, vector);
                        for (index, counter) in counters.iter_mut().enumerate() {
                            *counter -= vector.simd_eq((4 * group + index) as u8).to_vector().to_bytes();
                        }
                    }
                }
            }
            for (count, counter) in counts.iter_mut().zip(counters) {
                *count += u32::from(counter.pairwise_widening_add().reduce_sum());
            }
        }
        counts
    }

    /// The feature with bins that span its values on the first `lanes` samples of each class.
    fn binned(&self, feature: Feature, lanes: usize) -> Candidate {
        // In a large window a lone edge is many times the mean step, and a granular value is one byte.
        let is_large = self.reader.family == Family::Granular && self.reader.window.area() > 1600;
        let trial_scale = if is_large { 24 } else { 64 };
        let mut binning = Binning::default();
        if self.reader.family.is_ordered() {
            let recipe = feature.recipe(Binning { scale: trial_scale, offset: 0 });
            let [sum, squares] = vectorised!(self.reader.simd, simd => self.moments(simd, &recipe, lanes));
            let mean = sum as f32 / (2 * lanes) as f32;
            let deviation = (squares as f32 / (2 * lanes) as f32 - mean * mean).max(1e-3).sqrt();
            let (span, trial) =
                ((ORDERED_BINS << self.reader.family.fine_bits()) as f32, feature.true_scale(trial_scale));
            binning.scale = (trial * span / (BINNED_DEVIATIONS * deviation)).max(1.0) as u8;
            binning.offset =
                (span / 2.0 - (mean + 0.5) * feature.true_scale(binning.scale) / trial).round() as i16;
        }
        Candidate { feature, binning, fitness: 0.0 }
    }

    #[inline(always)]
    fn moments<S: Simd>(&self, simd: S, recipe: &Recipe, lanes: usize) -> [i64; 2] {
        let (mut sum, mut squares) = (0, 0);
        for batches in self.batches {
            self.reader.read(
                simd,
                recipe,
                &batches[0],
                lanes,
                #[inline(always)]
                |reading| {
                    for half in reading.values() {
                        // Bounded, so that a vector's squares fit 32 bits.
                        let half = half.max(-4095).min(4095);
                        sum += i64::from(half.as_slice().iter().map(|&value| i32::from(value)).sum::<i32>());
                        squares += i64::from(
                            half.as_slice().iter().map(|&value| i32::from(value).pow(2)).sum::<i32>(),
                        );
                    }
                },
            );
        }
        [sum, squares]
    }

    /// Tries nearby binnings, which places a stump's threshold finely.
    fn fine_tuned(&self, candidate: Candidate) -> Candidate {
        if !self.reader.family.is_ordered() {
            return candidate;
        }
        let reach = (1i16 << self.reader.family.fine_bits()).max(4) / 2;
        let Binning { scale, offset } = candidate.binning;
        let moved =
            |by| Candidate { binning: Binning { scale, offset: offset.saturating_add(by) }, ..candidate };
        let mut field = self.in_parallel((-reach..=reach).collect(), |by| self.judged(moved(by), usize::MAX));
        fittest_first(&mut field);
        field[0]
    }
}

pub(super) fn fittest_first(candidates: &mut [Candidate]) {
    candidates.sort_by(|a, b| b.fitness.total_cmp(&a.fitness));
}
