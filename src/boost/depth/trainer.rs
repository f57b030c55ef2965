//! Boosting rounds on depth samples.

use rand::prelude::*;

use super::comparisons::{best_comparisons, random_comparison};
use super::differences::{BATCH, best_differences};
use super::samples::SampleReader;
use crate::boost::learner::Cell;
use crate::boost::samples::{REJECTED, Samples};
use crate::boost::trainer::check_shrinkage;
use crate::boost::working_set::draw_by_weight;
use crate::boost::{Class, Learner, Random, Settings, Weighting, WorkingSet, stream};
use crate::error::ensure;
use crate::features::{Block, DepthFamily, DepthFeature, DepthProbe, Mct, Relief};
use crate::image::Size;
use crate::model::{DepthModel, DepthWeak, MAX_DEPTH_VOTE, MAX_THRESHOLD};
use crate::scan::depth::DepthScanner;
use crate::{InstructionSet, Result};

/// The most levels, of a byte each, that one search may hold.
const MAX_SEARCH_BYTES: usize = 1 << 30;

/// The place of the validation samples, after the two classes.
const VALIDATION: usize = 2;

/// Grows a depth cascade, by the same steps as a [`Trainer`](crate::boost::Trainer).
#[derive(Debug)]
pub struct DepthTrainer {
    model: DepthModel,
    settings: Settings,
    reader: SampleReader,
    set: WorkingSet,
    blocks: Vec<Block>,
    /// Each class's codes at every census position, kept until its samples change.
    census: [Option<Vec<Vec<u16>>>; 2],
    /// In the second look, those of the positives, the negatives and the validation samples.
    reliefs: Option<[Vec<Relief>; 3]>,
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
        let reader = SampleReader {
            family: model.family,
            simd: InstructionSet::preferred()?,
            threads: settings.threads,
        };
        let reliefs = model.weaks.iter().any(|weak| weak.feature.reads_relief()).then(Default::default);
        Ok(Self { model, settings, reader, set, blocks, census: [None, None], reliefs, restarting: false })
    }

    /// The model so far.
    pub fn model(&self) -> &DepthModel {
        &self.model
    }

    /// Replaces one class of the working set. Weights follow from the cascade's sums.
    pub fn set_samples(&mut self, class: Class, patches: Vec<u8>) -> Result<()> {
        self.check_length(&patches, 1)?;
        self.set.working[class as usize] = self.judged(patches, class as usize);
        self.census[class as usize] = None;
        Ok(())
    }

    /// Replaces the positives that thresholds are set from, in runs that each show one head.
    pub fn set_validation(&mut self, patches: Vec<u8>, windows_per_object: usize) -> Result<()> {
        self.check_length(&patches, windows_per_object)?;
        self.set.validation = self.judged(patches, VALIDATION);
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

    /// Makes every weak classifier from now on read the relief, unless they do already.
    pub fn start_second_look(&mut self) -> Result<()> {
        ensure!(self.model.family == DepthFamily::Differences, Input, "only differences have a second look");
        if self.reliefs.is_none() {
            for (samples, reliefs) in self.set.all_samples().zip(self.reliefs.insert(Default::default())) {
                self.reader.read_reliefs(&samples.patches, reliefs);
            }
        }
        Ok(())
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
                DepthFamily::Differences => self.best_bits(&weights),
                DepthFamily::Census => self.best_census(&weights),
            };
            let codes = [0, 1, VALIDATION].map(|which| self.codes(which, &feature));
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

    fn best_bits(&self, weights: &[Vec<f32>]) -> DepthFeature {
        let Settings { effort, learner, seed, threads, .. } = self.settings;
        let mut random = stream(seed, self.model.weaks.len() as u64);
        let (drawn, count) = (self.drawn(weights, &mut random), effort.candidates.min(self.blocks.len()));
        if self.reliefs.is_some() {
            let candidates: Vec<_> = (0..count).map(|_| random_comparison(&mut random)).collect();
            return DepthFeature::Relief(best_comparisons(
                &candidates,
                &drawn,
                learner,
                self.reader.simd,
                threads,
            ));
        }
        let blocks: Vec<_> = self.blocks.sample(&mut random, count).copied().collect();
        DepthFeature::Differences(best_differences(&blocks, &drawn, learner, self.reader.simd, threads))
    }

    /// Positives drawn by weight, and as many negatives.
    fn drawn(&self, weights: &[Vec<f32>], random: &mut Random) -> Vec<&[u8]> {
        let (count, len) = (self.settings.effort.samples.next_multiple_of(BATCH), self.patch().area());
        let mut drawn = Vec::new();
        for (samples, weights) in self.set.working.iter().zip(weights) {
            let picks = draw_by_weight(weights, count, random);
            drawn
                .extend(picks.iter().cycle().take(count).map(|index| &samples.patches[index * len..][..len]));
        }
        drawn
    }

    fn best_census(&mut self, weights: &[Vec<f32>]) -> DepthFeature {
        let cells = self.model.family.cells();
        let features: Vec<_> =
            Mct::all(Size { width: cells, height: cells }).map(DepthFeature::Census).collect();
        let probes: Vec<_> = features.iter().filter_map(DepthProbe::new).collect();
        let codes = [0, 1].map(|class| {
            self.census[class]
                .take()
                .unwrap_or_else(|| self.reader.codes(&self.set.working[class].patches, &probes))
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

    /// A feature's code on the samples of a class, or on the validation samples.
    fn codes(&self, which: usize, feature: &DepthFeature) -> Vec<u16> {
        if let (DepthFeature::Relief(bits), Some(reliefs)) = (feature, &self.reliefs) {
            return self.reader.relief_codes(&reliefs[which], bits);
        }
        let samples = self.set.working.get(which).unwrap_or(&self.set.validation);
        self.reader.codes(&samples.patches, DepthProbe::new(feature).as_slice()).concat()
    }

    /// Runs the cascade on the new samples of a class, or on the validation samples.
    fn judged(&mut self, patches: Vec<u8>, which: usize) -> Samples {
        let scanner = DepthScanner::new(&self.model);
        let mut sums = self.reader.first_look(&patches, &scanner);
        if let Some(reliefs) = &mut self.reliefs {
            self.reader.read_reliefs(&patches, &mut reliefs[which]);
            self.reader.second_look(&reliefs[which], &mut sums, &scanner);
        }
        Samples { sums, patches, batches: Vec::new() }
    }
}
