//! The samples that a trainer holds, and what follows from their sums whatever the features are.

use rand::prelude::*;

use super::Random;
use super::samples::{Class, REJECTED, Samples, Weighting};
use crate::error::ensure;
use crate::image::Size;
use crate::model::MAX_THRESHOLD;
use crate::{Result, Threads};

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

/// The samples that classifiers are fitted to, and the positives that thresholds are set from.
#[derive(Debug)]
pub struct WorkingSet {
    patch: Size,
    weightings: [Weighting; 2],
    /// Positives and negatives.
    pub(super) working: [Samples; 2],
    pub(super) validation: Samples,
    pub(super) windows_per_object: usize,
}

impl WorkingSet {
    pub(super) fn new(patch: Size) -> Self {
        Self {
            patch,
            weightings: Default::default(),
            working: Default::default(),
            validation: Samples::default(),
            windows_per_object: 1,
        }
    }

    /// The bytes in each row of a sample, and the number of rows.
    pub fn patch(&self) -> Size {
        self.patch
    }

    pub(super) fn set_weighting(&mut self, class: Class, weighting: Weighting) -> Result<()> {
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

    /// Each class's weights for a round of boosting.
    pub(super) fn weights(&self, threads: Threads) -> Result<Vec<Vec<f32>>> {
        let classes = vec![Class::Positive, Class::Negative];
        ensure!(
            classes.iter().all(|&class| self.live(class) > 0),
            Input,
            "boosting needs positives and negatives that the cascade accepts"
        );
        Ok(threads.map(classes, |class| {
            self.working[class as usize].weights(class, self.weightings[class as usize])
        }))
    }

    /// About two samples' worth in each cell of a table, counting uneven weights as fewer samples.
    pub(super) fn prior(weights: &[Vec<f32>]) -> f32 {
        (4.0 * weights.iter().flatten().map(|&weight| f64::from(weight).powi(2)).sum::<f64>()) as f32
    }

    pub(super) fn restart(&mut self) {
        self.all_samples().for_each(|samples| samples.update(|_| 0));
    }

    pub(super) fn reject_below(&mut self, threshold: i16) {
        self.all_samples()
            .for_each(|samples| samples.update(|sum| if sum < threshold.into() { REJECTED } else { sum }));
    }

    pub(super) fn check_length(&self, patches: &[u8], multiple: usize) -> Result<()> {
        let unit = self.patch.area() * multiple;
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
        let (samples, area) = (&self.working[class as usize], self.patch.area());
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

    /// The best sum of each validation object that is still found.
    fn validation_sums(&self) -> Vec<i32> {
        let objects = self.validation.sums.chunks(self.windows_per_object);
        objects.filter_map(|sums| sums.iter().copied().max()).filter(|&sum| sum != REJECTED).collect()
    }

    pub(super) fn all_samples(&mut self) -> impl Iterator<Item = &mut Samples> {
        self.working.iter_mut().chain([&mut self.validation])
    }
}

/// Systematic resampling, which is less noisy than independent draws; shuffled, so that any batch
/// of the result is a fair sample too.
pub(super) fn draw_by_weight(weights: &[f32], count: usize, random: &mut Random) -> Vec<usize> {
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
