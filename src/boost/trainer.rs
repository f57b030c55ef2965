//! Boosting rounds, rejection thresholds and the working set.

use rand::prelude::*;

use super::learner::{Cell, Learner};
use super::samples::{BATCH, Class, REJECTED, Reader, Samples, Weighting};
use super::search::{Candidate, Effort, Search};
use super::{Random, operators, stream};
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

/// Samples in order of weight.
#[derive(Clone, Debug, PartialEq)]
pub struct Ranked {
    /// Their patches, end to end.
    pub patches: Vec<u8>,
    /// Their weights, which add up to one half.
    pub weights: Vec<f32>,
    /// Their running sums.
    pub sums: Vec<i32>,
}

/// Grows a cascade. Patches are passed end to end, each one window's pixels, row by row.
#[derive(Debug)]
pub struct Trainer {
    cascade: Cascade,
    settings: Settings,
    reader: Reader,
    seeds: Vec<Feature>,
    /// Positives and negatives.
    working: [Samples; 2],
    weightings: [Weighting; 2],
    drawn: [Vec<Planes>; 2],
    validation: Samples,
    windows_per_object: usize,
    restarting: bool,
}

impl Trainer {
    /// Goes on from `cascade`, which may be empty.
    pub fn new(cascade: Cascade, settings: Settings) -> Result<Self> {
        let (window, family, Settings { effort, learner, .. }) =
            (cascade.window(), cascade.family(), settings);
        ensure!(
            effort.samples > 0 && effort.candidates > 0 && effort.open > 0,
            Input,
            "the search needs samples and candidates"
        );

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
            working: Default::default(),
            weightings: Default::default(),
            drawn: Default::default(),
            validation: Samples::default(),
            windows_per_object: 1,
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
        self.working[class as usize].set(patches, &self.cascade, &self.reader);
        Ok(())
    }

    /// Changes how one class is weighted from now on.
    pub fn set_weighting(&mut self, class: Class, weighting: Weighting) -> Result<()> {
        let Weighting { sharpness, outliers, fading } = weighting;
        ensure!(
            (0.0..=8.0).contains(&sharpness)
                && (0.0..1.0).contains(&outliers)
                && (0.0..=8.0).contains(&fading),
            Input,
            "the weighting is out of range: {weighting:?}"
        );
        self.weightings[class as usize] = weighting;
        Ok(())
    }

    /// Replaces the positives that thresholds are set from. Each run of `windows_per_object` patches
    /// shows one object, which is lost only when all of them are rejected.
    pub fn set_validation(&mut self, patches: Vec<u8>, windows_per_object: usize) -> Result<()> {
        self.check_length(&patches, windows_per_object)?;
        self.windows_per_object = windows_per_object;
        self.validation.set(patches, &self.cascade, &self.reader);
        Ok(())
    }

    fn check_length(&self, patches: &[u8], multiple: usize) -> Result<()> {
        let unit = self.reader.window.area() * multiple;
        ensure!(
            unit > 0 && patches.len().is_multiple_of(unit),
            Input,
            "{} bytes are not runs of {multiple} whole patches",
            patches.len()
        );
        Ok(())
    }

    /// The working samples of a class that the cascade still accepts.
    pub fn live(&self, class: Class) -> usize {
        self.working[class as usize].live()
    }

    /// The share of validation objects that the cascade still finds.
    pub fn detection_rate(&self) -> f64 {
        self.validation_sums().len() as f64
            / (self.validation.sums.len() / self.windows_per_object).max(1) as f64
    }

    /// The live samples of a class, heaviest first.
    pub fn heaviest(&self, class: Class) -> Ranked {
        let (samples, area) = (&self.working[class as usize], self.reader.window.area());
        let weights = samples.weights(class, self.weightings[class as usize]);
        let mut order: Vec<_> = (0..weights.len()).filter(|&index| samples.sums[index] != REJECTED).collect();
        order.sort_by(|&a, &b| weights[b].total_cmp(&weights[a]));
        Ranked {
            patches: order
                .iter()
                .map(|&index| &samples.patches[index * area..][..area])
                .collect::<Vec<_>>()
                .concat(),
            weights: order.iter().map(|&index| weights[index]).collect(),
            sums: order.iter().map(|&index| samples.sums[index]).collect(),
        }
    }

    /// Makes the next weak classifier the first of a stage: sums, and so weights, start afresh.
    pub fn start_stage(&mut self) {
        self.restarting = true;
        self.all_samples().for_each(|samples| samples.update(|_| 0));
    }

    /// Adds the best weak classifier that the search finds, and returns its weighted error.
    /// It rejects nothing until [`Self::reject_below`] is called.
    ///
    /// Its votes are multiplied by `shrinkage`: below 1, boosting takes longer and overfits less.
    pub fn boost(&mut self, shrinkage: f32) -> Result<f32> {
        ensure!(shrinkage > 0.0 && shrinkage <= 1.0, Input, "shrinkage must be above 0, and at most 1");
        ensure!(
            self.live(Class::Positive) > 0 && self.live(Class::Negative) > 0,
            Input,
            "boosting needs positives and negatives that the cascade accepts"
        );
        self.settings.threads.enter(|| {
            let classes = vec![Class::Positive, Class::Negative];
            let weights = self.reader.threads.map(classes, |class| {
                self.working[class as usize].weights(class, self.weightings[class as usize])
            });
            let (Candidate { feature, binning, .. }, cells) = self.best_feature(&weights);
            // About two samples' worth in each cell, counting uneven weights as fewer samples.
            let prior = 4.0 * weights.iter().flatten().map(|&weight| f64::from(weight).powi(2)).sum::<f64>();
            let votes = self.settings.learner.votes(&cells, prior as f32, shrinkage);
            let restarts = std::mem::take(&mut self.restarting);
            self.cascade.push(Weak {
                feature,
                binning,
                votes: votes.clone(),
                threshold: -MAX_THRESHOLD,
                restarts,
            })?;
            let (recipe, reader) = (feature.recipe(binning), self.reader);
            self.all_samples().for_each(|samples| samples.add_votes(&recipe, &votes, &reader));
            self.reject_below(-MAX_THRESHOLD);
            Ok(self.settings.learner.error(&cells))
        })
    }

    fn best_feature(&mut self, weights: &[Vec<f32>]) -> (Candidate, Vec<Cell>) {
        let mut random = stream(self.settings.seed, self.cascade.weaks().len() as u64);
        let (count, area) = (self.settings.effort.samples.next_multiple_of(BATCH), self.reader.window.area());
        for ((samples, weights), drawn) in self.working.iter().zip(weights).zip(&mut self.drawn) {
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
        for (class, (samples, weights)) in self.working.iter().zip(weights).enumerate() {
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

    /// The highest threshold at which the cascade still finds `detection_rate` of the validation
    /// objects, lowered by `slack` standard deviations of their sums in case they are too few.
    pub fn threshold_for(&self, detection_rate: f64, slack: f64) -> i16 {
        let mut sums = self.validation_sums();
        if sums.is_empty() {
            return -MAX_THRESHOLD;
        }
        let needed =
            (detection_rate * (self.validation.sums.len() / self.windows_per_object) as f64).ceil() as usize;
        let count = sums.len() as f64;
        let mean = sums.iter().map(|&sum| f64::from(sum)).sum::<f64>() / count;
        let deviation = (sums.iter().map(|&sum| (f64::from(sum) - mean).powi(2)).sum::<f64>() / count).sqrt();
        let spare = sums.len().saturating_sub(needed.max(1));
        let threshold = f64::from(*sums.select_nth_unstable(spare).1) - (slack * deviation).round();
        (threshold as i16).clamp(-MAX_THRESHOLD, MAX_THRESHOLD)
    }

    /// The share of the live working negatives that a threshold would let through.
    pub fn false_positive_rate(&self, threshold: i16) -> f64 {
        let passing =
            self.working[Class::Negative as usize].sums.iter().filter(|&&sum| sum >= threshold.into());
        passing.count() as f64 / self.live(Class::Negative).max(1) as f64
    }

    /// Gives the last weak classifier this threshold. Samples below it leave.
    pub fn reject_below(&mut self, threshold: i16) {
        self.cascade.set_last_threshold(threshold);
        self.all_samples()
            .for_each(|samples| samples.update(|sum| if sum < threshold.into() { REJECTED } else { sum }));
    }

    /// The best sum of each validation object that is still found.
    fn validation_sums(&self) -> Vec<i32> {
        let objects = self.validation.sums.chunks(self.windows_per_object);
        objects.filter_map(|sums| sums.iter().copied().max()).filter(|&sum| sum != REJECTED).collect()
    }

    fn all_samples(&mut self) -> impl Iterator<Item = &mut Samples> {
        self.working.iter_mut().chain([&mut self.validation])
    }
}

/// Systematic resampling, which is less noisy than independent draws; shuffled, so that any batch
/// of the result is a fair sample too.
fn draw_by_weight(weights: &[f32], count: usize, random: &mut Random) -> Vec<usize> {
    let step = weights.iter().map(|&weight| f64::from(weight)).sum::<f64>() / count as f64;
    let (mut picks, mut ahead) = (Vec::with_capacity(count + 1), step * random.random_range(0.001..0.999));
    for (index, &weight) in weights.iter().enumerate() {
        ahead -= f64::from(weight);
        while ahead < 0.0 {
            picks.push(index);
            ahead += step;
        }
    }
    picks.shuffle(random);
    picks
}
