//! A second look at what the scan found: each candidate is cut out again, judged, and moved to
//! where its object seems to be.

use serde::{Deserialize, Serialize};

use super::Cascade;
use crate::Result;
use crate::error::ensure;
use crate::features::Family;
use crate::image::Size;

/// Points per object, where a model has any: two eyes, a nose and the two corners of a mouth.
pub const LANDMARKS: usize = 5;
/// What a [`Regressor`] estimates, in the patch's frame and in box widths from its middle: the box's
/// middle (2), the logarithm of its size, its roll in radians, which way it faces, each landmark (10)
/// and one unused number.
pub const ESTIMATES: usize = 16;
pub(super) const MAX_REFINERS: usize = 16;

/// One look at each candidate.
#[derive(Clone, Debug, PartialEq)]
pub struct Refiner {
    /// The width of the candidate's box in the patch, whose size is the cascade's window.
    pub object_width: f32,
    /// Judges the patch; of the [`Family::Edges`] family.
    pub cascade: Cascade,
    /// Moves the candidates that pass.
    pub regressor: Regressor,
    /// The share of a candidate's strength so far that is added to the cascade's margin.
    pub carry: f32,
    /// Whether it is a further branch of the refiner before, for another pose. Branches judge the
    /// same patch, and the one with the greatest margin scores and moves it.
    pub is_branch: bool,
}

/// A linear map from a patch's descriptor to its [`ESTIMATES`]. Without weights it moves nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Regressor {
    /// For each byte of the descriptor, less 128.
    pub weights: Vec<[i8; ESTIMATES]>,
    /// What each weighted sum is multiplied by.
    pub scales: [f32; ESTIMATES],
    /// What is then added.
    pub biases: [f32; ESTIMATES],
    /// Whether the landmarks' estimates mean anything.
    pub has_landmarks: bool,
}

impl Regressor {
    /// The bytes that describe a patch: for each 2x2 cell, its mean and its four edge strengths.
    pub fn descriptor_len(window: Size) -> usize {
        window.area() / 4 * 5
    }
}

impl Refiner {
    pub(super) fn validate(&self) -> Result<()> {
        let (window, Regressor { weights, scales, biases, .. }) = (self.cascade.window(), &self.regressor);
        ensure!(
            self.cascade.family() == Family::Edges
                && (window.width as f32 / 4.0..=window.width as f32).contains(&self.object_width)
                && (0.0..=16.0).contains(&self.carry),
            Model,
            "a refiner has the wrong features, box or carry"
        );
        ensure!(
            [0, Regressor::descriptor_len(window)].contains(&weights.len())
                && scales.iter().chain(biases).all(|value| value.abs() < 1e6),
            Model,
            "a refiner's regressor does not suit its window"
        );
        Ok(())
    }
}
