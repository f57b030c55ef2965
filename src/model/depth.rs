//! A depth cascade as plain data, and its section of the model file.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::cascade::MAX_WEAKS;
use super::container::{self, CARD, DEPTH, SCORING, append, damaged, decode, unknown_section};
use super::{MAX_THRESHOLD, Scoring};
use crate::error::ensure;
use crate::features::{DepthFamily, DepthFeature};
use crate::{Error, Result};

/// The bound on a vote's size.
pub(crate) const MAX_DEPTH_VOTE: i16 = 512;

/// One weak classifier, and the test that follows it. It is a [`Weak`](super::Weak) for depth.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DepthWeak {
    /// What is measured.
    pub feature: DepthFeature,
    /// What each code adds to the window's sum; more is more like a head.
    pub votes: Vec<i16>,
    /// A window whose sum is now below this is rejected.
    pub threshold: i16,
    /// Whether the sum goes back to zero first, as at the start of a stage.
    pub restarts: bool,
}

/// A head's radius in pixels as a function of its distance, for one camera.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct SizePolynomial {
    /// The constant, linear and square terms, for a distance in metres.
    pub coefficients: [f32; 3],
    /// The least and the greatest distance that it holds for, in metres.
    pub distances: [f32; 2],
}

/// How windows are laid over a depth frame.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sizing {
    /// Half the side of the reported box, in metres.
    pub head_radius: f32,
    /// The window's side, in sides of the box.
    pub window_scale: f32,
    /// The strides that make up a window's side.
    pub strides: u8,
    /// How far a head stands out from what is beside and above it, in metres. Windows that stand
    /// out less are not judged; with 0 all are.
    pub clearance: f32,
    /// The least and the greatest distance that is searched by default, in metres.
    pub distances: [f32; 2],
    /// What sizes the windows of a frame whose focal length is not known.
    pub polynomial: Option<SizePolynomial>,
}

impl Sizing {
    /// A head's radius in pixels at a distance in metres: by the pinhole rule if the focal length
    /// is known, or else by the polynomial. It is 0 where neither holds.
    #[inline(always)]
    pub fn radius_px(&self, distance: f32, focal_px: Option<f32>) -> f32 {
        match (focal_px, self.polynomial) {
            (Some(focal_px), _) => focal_px * self.head_radius / distance,
            (None, Some(SizePolynomial { coefficients: [a, b, c], distances: [near, far] })) => {
                if (near..=far).contains(&distance) { a + distance * (b + distance * c) } else { 0.0 }
            }
            (None, None) => 0.0,
        }
    }

    fn is_usable(&self) -> bool {
        let is_range = |[near, far]: [f32; 2]| 0.0 <= near && near <= far && far.is_finite();
        (0.005..=2.0).contains(&self.head_radius)
            && (1.0..=8.0).contains(&self.window_scale)
            && (4..=48).contains(&self.strides)
            && (0.0..=1.0).contains(&self.clearance)
            && is_range(self.distances)
            && self
                .polynomial
                .is_none_or(|fit| is_range(fit.distances) && fit.coefficients.iter().all(|c| c.is_finite()))
    }
}

/// All that a [`DepthDetector`](crate::DepthDetector) needs, and all that its file holds.
#[derive(Clone, Debug, PartialEq)]
pub struct DepthModel {
    /// The kind of all its features.
    pub family: DepthFamily,
    /// Its weak classifiers, in order. With none, every window is accepted.
    pub weaks: Vec<DepthWeak>,
    /// How windows are laid over a frame.
    pub sizing: Sizing,
    /// How a group of accepted windows is scored.
    pub scoring: Scoring,
    /// How the model was trained, as JSON; empty if that is not known.
    pub card: String,
}

impl DepthModel {
    /// Loads the bundled model of this name or, if there is none, the file at this path.
    pub fn load(name_or_path: impl AsRef<Path>) -> Result<Self> {
        container::load(name_or_path.as_ref(), Self::from_bytes)
    }

    /// Whether the name or the regular file is that of an intact depth model.
    pub fn is_at(name_or_path: impl AsRef<Path>) -> bool {
        let path = name_or_path.as_ref();
        let is_depth = |bytes: &[u8]| Ok(container::sections(bytes)?.iter().any(|(tag, _)| *tag == DEPTH));
        // A pipe could not be read a second time.
        (path.is_file() || !path.exists()) && container::load(path, is_depth).unwrap_or(false)
    }

    /// Reads the contents of a model file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let for_pictures =
            || Error::Model("this model is for pictures, not depth: load it as a Detector".into());
        if container::is_markup(bytes)? {
            return Err(for_pictures());
        }
        let sections = container::sections(bytes)?;
        if sections.iter().all(|(tag, _)| *tag != DEPTH) {
            return Err(for_pictures());
        }
        let (mut cascade, mut scoring, mut card) = (None, None, None);
        for (tag, body) in sections {
            match tag {
                DEPTH => cascade = Some(decode(tag, body)?),
                SCORING => scoring = Some(decode(tag, body)?),
                CARD => card = Some(decode(tag, body)?),
                _ => return Err(unknown_section(tag)),
            }
        }
        let (Some((family, sizing, weaks)), Some(scoring), Some(card)) = (cascade, scoring, card) else {
            return Err(damaged("a section is missing"));
        };
        let model = Self { family, weaks, sizing, scoring, card };
        model.validate()?;
        Ok(model)
    }

    /// The contents of its file. Equal models give equal bytes.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = container::header();
        append(&mut bytes, DEPTH, &(self.family, self.sizing, &self.weaks));
        append(&mut bytes, SCORING, &self.scoring);
        append(&mut bytes, CARD, &self.card);
        container::sealed(bytes)
    }

    /// Writes its file with [`write_atomically`](super::write_atomically).
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        super::write_atomically(path.as_ref(), &self.to_bytes())
    }

    /// The threshold that decides what the whole cascade accepts.
    pub fn last_threshold(&self) -> i16 {
        self.weaks.last().map_or(0, |weak| weak.threshold)
    }

    /// Sets that threshold.
    pub fn set_last_threshold(&mut self, threshold: i16) {
        if let Some(last) = self.weaks.last_mut() {
            last.threshold = threshold.clamp(-MAX_THRESHOLD, MAX_THRESHOLD);
        }
    }

    pub(crate) fn validate(&self) -> Result<()> {
        ensure!(
            self.weaks.len() <= MAX_WEAKS,
            Model,
            "a cascade may have at most {MAX_WEAKS} weak classifiers"
        );
        ensure!(self.sizing.is_usable(), Model, "the sizing is unusable: {:?}", self.sizing);
        ensure!(
            self.weaks.is_sorted_by_key(|weak| weak.feature.reads_relief()),
            Model,
            "the weak classifiers of the second look must come last"
        );
        for (index, weak) in self.weaks.iter().enumerate() {
            ensure!(
                weak.feature.family() == self.family
                    && weak.feature.fits()
                    && weak.votes.len() == self.family.bins()
                    && weak.votes.iter().all(|vote| (-MAX_DEPTH_VOTE..=MAX_DEPTH_VOTE).contains(vote))
                    && (-MAX_THRESHOLD..=MAX_THRESHOLD).contains(&weak.threshold),
                Model,
                "weak classifier {index} has a feature, a table or a threshold out of range"
            );
        }
        self.scoring.validate()
    }
}
