//! Training patches in vector lanes, each with its running sum.

use fearless_simd::prelude::*;

use crate::features::{Family, Probe, Recipe, Source};
use crate::image::{Planes, Size};
use crate::model::{Cascade, VOTE_UNIT};
use crate::scan::{Program, Survivors};
use crate::simd::vectorised;
use crate::{InstructionSet, Threads};

/// Patches per batch: the unit of work for a thread, and the first heat of the feature search.
pub(super) const BATCH: usize = 512;
/// The sum of a sample that the cascade has rejected.
pub(super) const REJECTED: i32 = i32::MIN;

/// The two kinds of sample.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// Windows on objects.
    Positive,
    /// Windows on anything else.
    Negative,
}

/// How a sample's weight follows from its sum. The default is AdaBoost's exp(-y sum).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Weighting {
    /// What the exponent is multiplied by.
    pub sharpness: f64,
    /// The share of samples that would weigh most, and weigh no more than the next: a wrong label
    /// must not take over.
    pub outliers: f64,
    /// How fast those outliers' weights fall again, the further out they lie.
    pub fading: f64,
}

impl Default for Weighting {
    fn default() -> Self {
        Self { sharpness: 1.0, outliers: 0.0, fading: 0.0 }
    }
}

/// What every step needs to read features.
#[derive(Clone, Copy, Debug)]
pub(super) struct Reader {
    pub window: Size,
    pub family: Family,
    pub simd: InstructionSet,
    pub threads: Threads,
}

/// One feature on one vector of samples. The search offers only features that fit, `Source::new`
/// checked the planes, and [`Reader::read`] stays within their lanes: that makes the reads sound.
pub(super) struct Reading<'a, S: Simd> {
    pub lane: usize,
    simd: S,
    family: Family,
    is_light: bool,
    probe: &'a Probe,
    source: Source<'a>,
    gains: [S::i16s; 2],
}

impl<S: Simd> Reading<'_, S> {
    #[inline(always)]
    pub fn values(&self) -> [S::i16s; 2] {
        // SAFETY: see the type.
        unsafe { self.probe.values(self.simd, self.family, self.source, self.lane, self.gains) }
    }

    /// For ordered families.
    #[inline(always)]
    pub fn bins(&self) -> S::u8s {
        let Self { lane, simd, family, probe, source, gains, .. } = *self;
        assert!(family.is_ordered());
        // SAFETY: see the type.
        unsafe {
            match self.is_light {
                true => probe.bins::<S, 1, true>(simd, family, source, [lane], &[gains])[0],
                false => probe.bins::<S, 1, false>(simd, family, source, [lane], &[gains])[0],
            }
        }
    }
}

impl Reader {
    /// Calls `sink` with each vector among the first `lanes`. The recipe's feature must fit the window
    /// and the family.
    #[inline(always)]
    pub fn read<S: Simd>(
        &self,
        simd: S,
        recipe: &Recipe,
        planes: &Planes,
        lanes: usize,
        mut sink: impl FnMut(Reading<S>),
    ) {
        let (family, is_light) = (self.family, recipe.is_light);
        let (probe, source) = (&recipe.place(&planes.layout), Source::new(planes, family, self.window));
        let gains =
            planes.gains[0].chunks_exact(S::i16s::LEN).zip(planes.gains[1].chunks_exact(S::i16s::LEN));
        for (index, (even, odd)) in gains.take(lanes.div_ceil(S::u8s::LEN)).enumerate() {
            let gains = [S::i16s::from_slice(simd, even), S::i16s::from_slice(simd, odd)];
            sink(Reading { lane: index * S::u8s::LEN, simd, family, is_light, probe, source, gains });
        }
    }

    /// The bin of each lane of a batch, in order; lanes past its end hold any valid bin.
    pub fn bins(&self, recipe: &Recipe, planes: &Planes) -> [i16; BATCH] {
        #[inline(always)]
        fn fill<S: Simd>(simd: S, reader: &Reader, recipe: &Recipe, planes: &Planes, bins: &mut [i16]) {
            reader.read(
                simd,
                recipe,
                planes,
                BATCH,
                #[inline(always)]
                |reading| {
                    let (low, high) = if reader.family.is_ordered() {
                        reading.bins().bitcast::<S::i8s>().widen()
                    } else {
                        let [even, odd] = reading.values();
                        even.interleave(odd)
                    };
                    let (first, second) = bins[reading.lane..][..S::u8s::LEN].split_at_mut(S::i16s::LEN);
                    low.store_slice(first);
                    high.store_slice(second);
                },
            );
        }
        let mut bins = [0; BATCH];
        vectorised!(self.simd, simd => fill(simd, self, recipe, planes, &mut bins));
        bins
    }

    /// Loads each run of [`BATCH`] patches into planes, reusing those there are.
    pub fn load(&self, patches: &[&[u8]], batches: &mut Vec<Planes>) {
        batches.resize_with(patches.len().div_ceil(BATCH), Planes::default);
        self.threads.map(batches.iter_mut().zip(patches.chunks(BATCH)).collect(), |(planes, patches)| {
            planes.load_patches(patches, self.window, self.family.planes(), self.simd);
        });
    }
}

/// A set of patches that follows the cascade as it grows.
#[derive(Debug, Default)]
pub(super) struct Samples {
    pub patches: Vec<u8>,
    pub batches: Vec<Planes>,
    pub sums: Vec<i32>,
}

impl Samples {
    /// Replaces the patches, and runs the cascade on them with the scanner's kernel.
    pub fn set(&mut self, patches: Vec<u8>, cascade: &Cascade, reader: &Reader) {
        self.patches = patches;
        let patches: Vec<_> = self.patches.chunks_exact(reader.window.area()).collect();
        reader.load(&patches, &mut self.batches);
        self.sums = vec![REJECTED; patches.len()];
        let program = Program::new(cascade);
        let threshold = cascade.weaks().last().map_or(0, |weak| i32::from(weak.threshold));
        reader.threads.map(
            self.batches.iter().zip(self.sums.chunks_mut(BATCH)).collect(),
            |(planes, sums)| {
                let mut survivors = Survivors::default();
                program.run(planes, &mut survivors, reader.simd);
                survivors.iter().for_each(|(lane, margin)| sums[lane] = i32::from(margin) + threshold);
            },
        );
    }

    pub fn live(&self) -> usize {
        self.sums.iter().filter(|&&sum| sum != REJECTED).count()
    }

    pub fn add_votes(&mut self, recipe: &Recipe, votes: &[i8], reader: &Reader) {
        reader.threads.map(
            self.batches.iter().zip(self.sums.chunks_mut(BATCH)).collect(),
            |(planes, sums)| {
                for (sum, bin) in sums.iter_mut().zip(reader.bins(recipe, planes)) {
                    *sum += if *sum == REJECTED { 0 } else { votes[bin as usize].into() };
                }
            },
        );
    }

    /// Applies `change` to the sum of each live sample.
    pub fn update(&mut self, change: impl Fn(i32) -> i32) {
        self.sums.iter_mut().for_each(|sum| *sum = if *sum == REJECTED { REJECTED } else { change(*sum) });
    }

    /// Boosting's weights, adding up to one half.
    pub fn weights(&self, class: Class, Weighting { sharpness, outliers, fading }: Weighting) -> Vec<f32> {
        let sign = if class == Class::Positive { -1 } else { 1 };
        let exponents = || self.sums.iter().filter(|&&sum| sum != REJECTED).map(|sum| sign * sum);
        let (low, high) = exponents().fold((i32::MAX, i32::MIN), |(low, high), x| (low.min(x), high.max(x)));
        if low > high {
            return vec![0.0; self.sums.len()];
        }
        // Sums are small integers, so each distinct weight is computed once, heaviest first.
        let mut counts = vec![0u32; (high - low) as usize + 1];
        exponents().for_each(|exponent| counts[(high - exponent) as usize] += 1);
        let mut spare = (outliers * f64::from(counts.iter().sum::<u32>())) as i64;
        let cap = counts.iter().position(|&count| {
            spare -= i64::from(count);
            spare < 0
        });
        let weight = |rank: usize| {
            let past_cap = (rank as f64 - cap.unwrap_or(0) as f64) / f64::from(VOTE_UNIT);
            (past_cap * if past_cap > 0.0 { -sharpness } else { fading }).exp()
        };
        let table: Vec<f64> = (0..counts.len()).map(weight).collect();
        let scale =
            0.5 / table.iter().zip(&counts).map(|(weight, &count)| weight * f64::from(count)).sum::<f64>();
        let weight = |&sum: &i32| {
            if sum == REJECTED { 0.0 } else { (table[(high - sign * sum) as usize] * scale) as f32 }
        };
        self.sums.iter().map(weight).collect()
    }
}
