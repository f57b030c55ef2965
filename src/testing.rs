//! Seeded inputs for the unit tests.

use proptest::test_runner::{Config, RngSeed};
use rand::prelude::*;

use crate::boost::stream;
use crate::features::{Binning, Family, Feature, Granular, Granule, Haar, Lbp, Mct};
use crate::image::{GreyImage, Preparation, Size};
use crate::model::{Cascade, Classifier, Framing, MAX_THRESHOLD, Model, Scoring, Weak};

pub fn cases(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// Blocks of noise, of flat grey, and of pure black and white, which finds overflows.
pub fn noise(width: usize, height: usize, seed: u64) -> GreyImage {
    let mut random = stream(seed, 0);
    GreyImage::from_fn(width, height, |x, y| match (x / 29 + y / 17 + seed as usize) % 5 {
        0 => 120 + random.random_range(0..6),
        1 => 255 * ((x / 8 + y / 8) % 2) as u8,
        _ => random.random(),
    })
}

/// A model that accepts a fair share of windows.
pub fn random_model(family: Family, window: Size, weaks: usize, staged: bool, seed: u64) -> Model {
    let random = &mut stream(seed, 1);
    let granules: Vec<_> = Granule::all(window).collect();
    let weaks = (0..weaks).map(|index| {
        let feature = match family {
            Family::Granular | Family::Edges => {
                let (positives, negatives) = (random.random_range(1..=4), random.random_range(1..=4));
                let chosen: Vec<_> = granules.sample(random, positives + negatives).copied().collect();
                Granular::new(&chosen[..positives], &chosen[positives..]).map(Feature::Granular)
            }
            Family::Haar => Haar::all(window).choose(random).map(Feature::Haar),
            Family::Lbp => Lbp::all(window).choose(random).map(Feature::Lbp),
            Family::Mct => Mct::all(window).choose(random).map(Feature::Mct),
        };
        Weak {
            feature: feature.unwrap(),
            binning: Binning {
                scale: random.random(),
                offset: random.random_range(0..16 << family.fine_bits()),
            },
            votes: (0..family.bins()).map(|_| random.random()).collect(),
            threshold: if staged && index % 3 < 2 { -MAX_THRESHOLD } else { random.random_range(-260..-100) },
            restarts: staged && index % 3 == 0,
        }
    });
    let object = [window.width as f32, window.height as f32];
    Model {
        classifier: Classifier::Tables(Cascade::new(window, family, weaks.collect()).unwrap()),
        framing: Framing {
            object,
            min_size: object[0],
            scale_step: 1.3,
            roll_step: 0.0,
            preparation: Preparation::Luma,
        },
        refiners: Vec::new(),
        scoring: Scoring::default(),
        card: "{}".into(),
    }
}
