//! Boosting rounds on depth samples.

use rand::prelude::*;

use super::search::DifferenceSearch;
use crate::boost::learner::Cell;
use crate::boost::samples::{BATCH, REJECTED, Samples};
use crate::boost::trainer::check_shrinkage;
use crate::boost::working_set::draw_by_weight;
use crate::boost::{Class, Learner, Settings, Weighting, WorkingSet, stream};
use crate::error::ensure;
use crate::features::{Block, DepthFamily, DepthFeature, DepthProbe, Mct, Scratch, Square};
use crate::image::{DepthIntegral, Size};
use crate::model::{DepthModel, DepthWeak, MAX_DEPTH_VOTE, MAX_THRESHOLD};
use crate::scan::depth::{DepthScanner, DepthWindow};
use crate::simd::vectorised;
use crate::{InstructionSet, Result};

/// The most levels, of a byte each, that one search may hold.
const MAX_SEARCH_BYTES: usize = 1 << 30;

/// Grows a depth cascade, by the same steps as a [`Trainer`](crate::boost::Trainer).
#[derive(Debug)]
pub struct DepthTrainer {
    model: DepthModel,
    settings: Settings,
    simd: InstructionSet,
    set: WorkingSet,
    blocks: Vec<Block>,
    /// Each class's codes at every census position, kept until its samples change.
    census: [Option<Vec<Vec<u16>>>; 2],
    restarting: bool,
}

impl std::ops::Deref for DepthTrainer {
    type Target = WorkingSet;

    fn deref(&self) -> &WorkingSet {
        &self.set
    }
}

impl DepthTrainer {
    /// Goes on from `model`, whose cascade may be empty. Of the effort, the samples and the
    /// candidates count; a census is searched at every position, on every sample.
    pub fn new(model: DepthModel, settings: Settings) -> Result<Self> {
        model.validate()?;
        settings.validate()?;
        ensure!(
            matches!(settings.learner, Learner::Table | Learner::Discrete),
            Input,
            "depth features need the table learner or the discrete one"
        );
        let blocks = Block::all();
        ensure!(
            settings.effort.samples.saturating_mul(2 * settings.effort.candidates.min(blocks.len()))
                <= MAX_SEARCH_BYTES,
            Input,
            "the search would need more than 1 GB: give it fewer samples or fewer candidates"
        );
        let set = WorkingSet::new(model.family.sample_size());
        let simd = InstructionSet::preferred()?;
        Ok(Self { model, settings, simd, set, blocks, census: [None, None], restarting: false })
    }

    /// The model so far.
    pub fn model(&self) -> &DepthModel {
        &self.model
    }

    /// Replaces one class of the working set. Weights follow from the cascade's sums.
    pub fn set_samples(&mut self, class: Class, patches: Vec<u8>) -> Result<()> {
        self.check_length(&patches, 1)?;
        self.set.working[class as usize] = self.judged(patches);
        self.census[class as usize] = None;
        Ok(())
    }

    /// Replaces the positives that thresholds are set from, in runs that each show one head.
    pub fn set_validation(&mut self, patches: Vec<u8>, windows_per_object: usize) -> Result<()> {
        self.check_length(&patches, windows_per_object)?;
        self.set.validation = self.judged(patches);
        self.set.windows_per_object = windows_per_object;
        Ok(())
    }

    /// Changes how one class is weighted from now on.
    pub fn set_weighting(&mut self, class: Class, weighting: Weighting) -> Result<()> {
        self.set.set_weighting(class, weighting)
    }

    /// Makes the next weak classifier the first of a stage: sums, and so weights, start afresh.
    pub fn start_stage(&mut self) {
        self.restarting = true;
        self.set.restart();
    }

    /// Gives the last weak classifier this threshold. Samples below it leave.
    pub fn reject_below(&mut self, threshold: i16) {
        self.model.set_last_threshold(threshold);
        self.set.reject_below(threshold);
    }

    /// Adds the best weak classifier that the search finds, and returns its weighted error.
    /// It rejects nothing until [`Self::reject_below`] is called.
    pub fn boost(&mut self, shrinkage: f32) -> Result<f32> {
        check_shrinkage(shrinkage)?;
        let Settings { learner, threads, .. } = self.settings;
        threads.enter(|| {
            let weights = self.weights(threads)?;
            let feature = match self.model.family {
                DepthFamily::Differences => self.best_differences(&weights),
                DepthFamily::Census => self.best_census(&weights),
            };
            let all = [&self.set.working[0], &self.set.working[1], &self.set.validation];
            let codes = all.map(|samples| self.codes(samples, &[feature]).concat());
            let cells = self.cells([&codes[0], &codes[1]], &weights);
            let limit = f32::from(MAX_DEPTH_VOTE);
            let votes = learner.exact_votes(&cells, WorkingSet::prior(&weights), shrinkage);
            let votes: Vec<_> =
                votes.into_iter().map(|vote| vote.round().clamp(-limit, limit) as i16).collect();
            for (samples, codes) in self.set.all_samples().zip(codes) {
                let live = samples.sums.iter_mut().zip(codes).filter(|(sum, _)| **sum != REJECTED);
                live.for_each(|(sum, code)| *sum += i32::from(votes[usize::from(code)]));
            }
            let restarts = std::mem::take(&mut self.restarting);
            self.model.weaks.push(DepthWeak { feature, votes, threshold: -MAX_THRESHOLD, restarts });
            self.reject_below(-MAX_THRESHOLD);
            Ok(learner.error(&cells))
        })
    }

    fn best_differences(&self, weights: &[Vec<f32>]) -> DepthFeature {
        let Settings { effort, learner, seed, threads, .. } = self.settings;
        let mut random = stream(seed, self.model.weaks.len() as u64);
        let (count, len) = (effort.samples.next_multiple_of(DifferenceSearch::MULTIPLE), self.patch().area());
        let mut drawn = Vec::new();
        for (samples, weights) in self.set.working.iter().zip(weights) {
            let picks = draw_by_weight(weights, count, &mut random);
            drawn
                .extend(picks.iter().cycle().take(count).map(|index| &samples.patches[index * len..][..len]));
        }
        let blocks: Vec<_> =
            self.blocks.sample(&mut random, effort.candidates.min(self.blocks.len())).copied().collect();
        DepthFeature::Differences(DifferenceSearch::new(&blocks, &drawn, self.simd, threads).run(learner))
    }

    fn best_census(&mut self, weights: &[Vec<f32>]) -> DepthFeature {
        let cells = self.model.family.cells();
        let features: Vec<_> =
            Mct::all(Size { width: cells, height: cells }).map(DepthFeature::Census).collect();
        let codes = [0, 1].map(|class| {
            self.census[class].take().unwrap_or_else(|| self.codes(&self.set.working[class], &features))
        });
        let errors =
            self.settings.threads.map(codes[0].iter().zip(&codes[1]).collect(), |(positives, negatives)| {
                self.settings.learner.error(&self.cells([positives, negatives], weights))
            });
        self.census = codes.map(Some);
        features[(0..errors.len()).min_by(|&a, &b| errors[a].total_cmp(&errors[b])).unwrap_or(0)]
    }

    /// Each class's weight at each code.
    fn cells(&self, codes: [&[u16]; 2], weights: &[Vec<f32>]) -> Vec<Cell> {
        let mut cells = vec![[0.0; 2]; self.model.family.bins()];
        for (class, (codes, weights)) in codes.into_iter().zip(weights).enumerate() {
            codes.iter().zip(weights).for_each(|(&code, weight)| cells[usize::from(code)][class] += weight);
        }
        cells
    }

    /// A sample as the scanner sees it: a frame of cells, and a window that fills it.
    #[inline(always)]
    fn as_frame<'a>(&self, sample: &'a [u8]) -> (DepthIntegral<'a>, DepthWindow) {
        let cells = self.model.family.cells();
        let integral = DepthIntegral::of_sample(sample, cells);
        (integral, DepthWindow::new(Square { left: 0, top: 0, side: cells as i32 }, integral))
    }

    /// For each feature, its code on every sample.
    fn codes(&self, samples: &Samples, features: &[DepthFeature]) -> Vec<Vec<u16>> {
        let (probes, len): (Vec<_>, _) =
            (features.iter().map(DepthProbe::new).collect(), self.patch().area());
        let parts = self.settings.threads.map(samples.patches.chunks(BATCH * len).collect(), |batch| {
            let (mut codes, scratch) = (vec![Vec::new(); probes.len()], &mut Scratch::default());
            vectorised!(self.simd, simd => {
                for sample in batch.chunks(len) {
                    let (integral, window) = self.as_frame(sample);
                    for (codes, probe) in codes.iter_mut().zip(&probes) {
                        codes.push(probe.codes(simd, integral, &[window], scratch)[0]);
                    }
                }
            });
            codes
        });
        (0..probes.len()).map(|index| parts.iter().flat_map(|part| &part[index]).copied().collect()).collect()
    }

    /// Runs the cascade on samples with the scanner's kernel.
    fn judged(&self, patches: Vec<u8>) -> Samples {
        let (scanner, len) = (DepthScanner::new(&self.model), self.patch().area());
        let sums = self.settings.threads.map(patches.chunks(BATCH * len).collect(), |batch| {
            let (mut sums, mut windows, scratch) = (Vec::new(), Vec::new(), &mut Scratch::default());
            vectorised!(self.simd, simd => {
                for sample in batch.chunks(len) {
                    let (integral, window) = self.as_frame(sample);
                    windows.push(window);
                    scanner.sift(simd, integral, &mut windows, scratch);
                    sums.push(windows.pop().map_or(REJECTED, |window| window.sum));
                }
            });
            sums
        });
        Samples { sums: sums.concat(), patches, batches: Vec::new() }
    }
}
