//! Boosting rounds, rejection thresholds and the working set.

use super::learner::{Cell, Learner};
use super::samples::{BATCH, Class, Reader, Weighting};
use super::search::{Candidate, Effort, Search};
use super::working_set::{WorkingSet, draw_by_weight};
use super::{operators, stream};
use crate::error::ensure;
use crate::features::Feature;
use crate::image::Planes;
use crate::model::{Cascade, MAX_THRESHOLD, Weak};
use crate::{InstructionSet, Result, Threads};

/// How each round is done.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Settings {
    /// How votes are chosen.
    pub learner: Learner,
    /// How hard features are searched for.
    pub effort: Effort,
    /// With the same samples, the same seed gives the same cascade on any number of threads.
    pub seed: u64,
    /// The threads to use.
    pub threads: Threads,
}

impl Default for Settings {
    /// What suits granular features and a few hundred objects.
    fn default() -> Self {
        let effort = Effort {
            samples: 2048,
            candidates: 400,
            open: 8,
            steps: 8,
            granule_cost: 0.001,
            granules_per_sign: 2,
        };
        Self { learner: Learner::Table, effort, seed: 0, threads: Threads::ALL }
    }
}

impl Settings {
    pub(super) fn validate(&self) -> Result<()> {
        let Effort { samples, candidates, open, .. } = self.effort;
        ensure!(samples > 0 && candidates > 0 && open > 0, Input, "the search needs samples and candidates");
        Ok(())
    }
}

pub(super) fn check_shrinkage(shrinkage: f32) -> Result<()> {
    ensure!(shrinkage > 0.0 && shrinkage <= 1.0, Input, "shrinkage must be above 0, and at most 1");
    Ok(())
}

/// Grows a cascade. Patches are passed end to end, each one window's pixels, row by row.
#[derive(Debug)]
pub struct Trainer {
    cascade: Cascade,
    settings: Settings,
    reader: Reader,
    seeds: Vec<Feature>,
    set: WorkingSet,
    drawn: [Vec<Planes>; 2],
    restarting: bool,
}

impl std::ops::Deref for Trainer {
    type Target = WorkingSet;

    fn deref(&self) -> &WorkingSet {
        &self.set
    }
}

impl Trainer {
    /// Goes on from `cascade`, which may be empty.
    pub fn new(cascade: Cascade, settings: Settings) -> Result<Self> {
        let (window, family, Settings { learner, .. }) = (cascade.window(), cascade.family(), settings);
        settings.validate()?;
        ensure!(
            family.is_ordered() || !matches!(learner, Learner::Bayes(_)),
            Input,
            "the Bayesian learner merges neighbouring bins, so it needs granular or Haar features"
        );
        Ok(Self {
            reader: Reader { window, family, simd: InstructionSet::preferred()?, threads: settings.threads },
            seeds: operators::seeds(family, window),
            cascade,
            settings,
            set: WorkingSet::new(window),
            drawn: Default::default(),
            restarting: false,
        })
    }

    /// The cascade so far.
    pub fn cascade(&self) -> &Cascade {
        &self.cascade
    }

    /// Replaces one class of the working set. Weights follow from the cascade's sums.
    pub fn set_samples(&mut self, class: Class, patches: Vec<u8>) -> Result<()> {
        self.check_length(&patches, 1)?;
        self.set.working[class as usize].set(patches, &self.cascade, &self.reader);
        Ok(())
    }

    /// Changes how one class is weighted from now on.
    pub fn set_weighting(&mut self, class: Class, weighting: Weighting) -> Result<()> {
        self.set.set_weighting(class, weighting)
    }

    /// Replaces the positives that thresholds are set from. Each run of `windows_per_object` patches
    /// shows one object, which is lost only when all of them are rejected.
    pub fn set_validation(&mut self, patches: Vec<u8>, windows_per_object: usize) -> Result<()> {
        self.check_length(&patches, windows_per_object)?;
        self.set.windows_per_object = windows_per_object;
        self.set.validation.set(patches, &self.cascade, &self.reader);
        Ok(())
    }

    /// Makes the next weak classifier the first of a stage: sums, and so weights, start afresh.
    pub fn start_stage(&mut self) {
        self.restarting = true;
        self.set.restart();
    }

    /// Adds the best weak classifier that the search finds, and returns its weighted error.
    /// It rejects nothing until [`Self::reject_below`] is called.
    ///
    /// Its votes are multiplied by `shrinkage`: below 1, boosting takes longer and overfits less.
    pub fn boost(&mut self, shrinkage: f32) -> Result<f32> {
        check_shrinkage(shrinkage)?;
        self.settings.threads.enter(|| {
            let weights = self.weights(self.settings.threads)?;
            let (Candidate { feature, binning, .. }, cells) = self.best_feature(&weights);
            let votes = self.settings.learner.votes(&cells, WorkingSet::prior(&weights), shrinkage);
            let restarts = std::mem::take(&mut self.restarting);
            self.cascade.push(Weak {
                feature,
                binning,
                votes: votes.clone(),
                threshold: -MAX_THRESHOLD,
                restarts,
            })?;
            let (recipe, reader) = (feature.recipe(binning), self.reader);
            self.set.all_samples().for_each(|samples| samples.add_votes(&recipe, &votes, &reader));
            self.reject_below(-MAX_THRESHOLD);
            Ok(self.settings.learner.error(&cells))
        })
    }

    fn best_feature(&mut self, weights: &[Vec<f32>]) -> (Candidate, Vec<Cell>) {
        let mut random = stream(self.settings.seed, self.cascade.weaks().len() as u64);
        let (count, area) = (self.settings.effort.samples.next_multiple_of(BATCH), self.reader.window.area());
        for ((samples, weights), drawn) in self.set.working.iter().zip(weights).zip(&mut self.drawn) {
            let picks = draw_by_weight(weights, count, &mut random);
            self.reader.load(
                &picks.iter().map(|index| &samples.patches[index * area..][..area]).collect::<Vec<_>>(),
                drawn,
            );
        }
        let Settings { learner, effort, .. } = self.settings;
        let search =
            Search { reader: self.reader, learner, effort, batches: [&self.drawn[0], &self.drawn[1]] };
        let finalists = search.run(&self.seeds, &mut random).into_iter().map(|finalist| {
            let cells = self.weighted_cells(&finalist, weights);
            (Candidate { fitness: search.fitness(&finalist.feature, &cells), ..finalist }, cells)
        });
        finalists.max_by(|a, b| a.0.fitness.total_cmp(&b.0.fitness)).expect("every window has seeds")
    }

    /// The whole working set's weight in each bin, added up batch by batch in a fixed order.
    fn weighted_cells(&self, candidate: &Candidate, weights: &[Vec<f32>]) -> Vec<Cell> {
        let (recipe, bins) = (candidate.feature.recipe(candidate.binning), self.reader.family.bins());
        let mut cells = vec![[0.0; 2]; bins];
        for (class, (samples, weights)) in self.set.working.iter().zip(weights).enumerate() {
            let jobs = samples.batches.chunks(8).zip(weights.chunks(8 * BATCH)).collect();
            let parts = self.reader.threads.map(jobs, |(batches, weights)| {
                let mut part = vec![0.0f32; bins];
                for (planes, weights) in batches.iter().zip(weights.chunks(BATCH)) {
                    self.reader
                        .bins(&recipe, planes)
                        .iter()
                        .zip(weights)
                        .for_each(|(&bin, weight)| part[bin as usize] += weight);
                }
                part
            });
            parts
                .iter()
                .for_each(|part| cells.iter_mut().zip(part).for_each(|(cell, weight)| cell[class] += weight));
        }
        cells
    }

    /// Gives the last weak classifier this threshold. Samples below it leave.
    pub fn reject_below(&mut self, threshold: i16) {
        self.cascade.set_last_threshold(threshold);
        self.set.reject_below(threshold);
    }
}
