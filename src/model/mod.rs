//! Cascades as plain data, and the files that hold them.

mod bundled;
mod cascade;
mod container;
mod depth;
mod export;
mod format;
mod refiner;
pub mod xml;

use serde::{Deserialize, Serialize};

pub use bundled::bundled_names;
pub use cascade::{Cascade, MAX_THRESHOLD, VOTE_UNIT, Weak};
pub use container::write_atomically;
pub(crate) use depth::MAX_DEPTH_VOTE;
pub use depth::{DepthModel, DepthWeak, SizePolynomial, Sizing};
pub use refiner::{ESTIMATES, LANDMARKS, Refiner, Regressor};

use crate::Result;
use crate::error::ensure;
use crate::features::Family;
use crate::image::{Preparation, Size};
use refiner::MAX_REFINERS;

/// All that a [`Detector`](crate::Detector) needs, and all that a model file holds.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    /// What judges a window.
    pub classifier: Classifier,
    /// How windows are laid over an image.
    pub framing: Framing,
    /// Further looks at what the classifier accepts, in order.
    pub refiners: Vec<Refiner>,
    /// How a group of accepted windows is scored.
    pub scoring: Scoring,
    /// How the model was trained, as JSON; empty if that is not known.
    pub card: String,
}

/// What judges a window.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Classifier {
    /// A cascade trained by this library.
    Tables(Cascade),
    /// A cascade from one of OpenCV's XML files.
    OpenCv(xml::XmlCascade),
}

impl Classifier {
    /// The pixels it looks at.
    pub fn window(&self) -> Size {
        match self {
            Self::Tables(cascade) => cascade.window(),
            Self::OpenCv(cascade) => Size { width: cascade.window().0, height: cascade.window().1 },
        }
    }
}

/// How windows are laid over an image.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Framing {
    /// The width and height of the reported box, in window pixels. It lies in the window's middle.
    pub object: [f32; 2],
    /// The width of the smallest box that is looked for by default, in image pixels.
    pub min_size: f32,
    /// The ratio between neighbouring pyramid levels.
    pub scale_step: f32,
    /// Scans this many degrees apart find every roll between them; 0 if that is not known.
    pub roll_step: f32,
    /// How an image is made grey.
    pub preparation: Preparation,
}

impl Framing {
    pub(crate) fn validate(&self, window: Size) -> Result<()> {
        let fits = |side: f32, len: usize| side >= len as f32 / 4.0 && side <= len as f32 * 2.0;
        ensure!(
            fits(self.object[0], window.width) && fits(self.object[1], window.height),
            Model,
            "a box of {:?} does not suit a {}x{} window",
            self.object,
            window.width,
            window.height
        );
        ensure!(
            (1.0..=1e6).contains(&self.min_size),
            Model,
            "the smallest size, {}, is unusable",
            self.min_size
        );
        ensure!(
            self.roll_step == 0.0 || (1.0..=360.0).contains(&self.roll_step),
            Model,
            "the roll step is unusable"
        );
        ensure!((1.02..=2.0).contains(&self.scale_step), Model, "the scale step must be from 1.02 to 2");
        Ok(())
    }
}

/// Turns a group's strength into a score from 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scoring {
    /// The strength that scores 0.5.
    pub centre: f32,
    /// The rise in strength that takes the score from 0.5 to 0.85.
    pub spread: f32,
    /// The least score that is reported by default.
    pub threshold: f32,
}

impl Default for Scoring {
    fn default() -> Self {
        Self { centre: 4.0, spread: 2.0, threshold: 0.5 }
    }
}

impl Scoring {
    /// An S-curve whose tails fall off as a square, not exponentially, so sure detections do not tie.
    pub fn score(&self, strength: f32) -> f32 {
        let z = f64::from(strength - self.centre) / f64::from(self.spread);
        (0.5 + 0.5 * z / (1.0 + z * z).sqrt()) as f32
    }

    /// The caller's threshold, checked, or else the default.
    pub(crate) fn threshold_or_own(&self, threshold: Option<f32>) -> Result<f32> {
        let threshold = threshold.unwrap_or(self.threshold);
        ensure!((0.0..=1.0).contains(&threshold), Input, "threshold must be from 0 to 1, not {threshold}");
        Ok(threshold)
    }

    fn validate(&self) -> Result<()> {
        let Self { centre, spread, threshold } = *self;
        ensure!(
            centre.abs() <= 1e9 && (1e-6..=1e9).contains(&spread) && (0.0..=1.0).contains(&threshold),
            Model,
            "the scoring is unusable: {self:?}"
        );
        Ok(())
    }
}

impl From<xml::XmlCascade> for Model {
    /// With OpenCV's usual scale step, and a threshold that asks for about three windows.
    fn from(cascade: xml::XmlCascade) -> Self {
        let object = [cascade.window().0 as f32, cascade.window().1 as f32];
        Self {
            classifier: Classifier::OpenCv(cascade),
            framing: Framing {
                object,
                min_size: object[0],
                scale_step: 1.1,
                roll_step: 0.0,
                preparation: Preparation::Luma,
            },
            refiners: Vec::new(),
            scoring: Scoring { centre: 1.8, spread: 1.0, threshold: 0.5 },
            card: String::new(),
        }
    }
}

impl Model {
    /// The start of training: it accepts every window, and its boxes fill the window.
    pub fn untrained(window: Size, family: Family) -> Result<Self> {
        let object = [window.width as f32, window.height as f32];
        Ok(Self {
            classifier: Classifier::Tables(Cascade::new(window, family, Vec::new())?),
            framing: Framing {
                object,
                min_size: object[0],
                scale_step: 1.2,
                roll_step: 0.0,
                preparation: Preparation::Luma,
            },
            refiners: Vec::new(),
            scoring: Scoring::default(),
            card: String::new(),
        })
    }

    /// Whether its detections have landmarks.
    pub fn has_landmarks(&self) -> bool {
        self.refiners.last().is_some_and(|refiner| refiner.regressor.has_landmarks)
    }

    /// The cascade that has the last word, which is the one that training adds to.
    pub fn last_cascade(&self) -> Result<&Cascade> {
        match (self.refiners.last(), &self.classifier) {
            (Some(Refiner { cascade, .. }), _) | (None, Classifier::Tables(cascade)) => Ok(cascade),
            _ => Err(crate::Error::Model(
                "this needs a model trained by boostcascade, not an OpenCV file".into(),
            )),
        }
    }

    /// Replaces [`Self::last_cascade`].
    pub fn set_last_cascade(&mut self, cascade: Cascade) {
        match self.refiners.last_mut() {
            Some(refiner) => refiner.cascade = cascade,
            None => self.classifier = Classifier::Tables(cascade),
        }
    }

    pub(crate) fn validate(&self) -> Result<()> {
        self.scoring.validate()?;
        let scans_edges =
            matches!(&self.classifier, Classifier::Tables(cascade) if cascade.family() == Family::Edges);
        ensure!(!scans_edges, Model, "edge features are for refiners, and cannot be scanned");
        ensure!(
            self.refiners.len() <= MAX_REFINERS,
            Model,
            "a model may have at most {MAX_REFINERS} refiners"
        );
        let patch = |refiner: &Refiner| (refiner.cascade.window(), refiner.object_width);
        ensure!(
            !self.refiners.first().is_some_and(|first| first.is_branch)
                && self
                    .refiners
                    .windows(2)
                    .all(|pair| !pair[1].is_branch || patch(&pair[0]) == patch(&pair[1])),
            Model,
            "a refiner's branches must share one patch"
        );
        self.refiners.iter().try_for_each(Refiner::validate)?;
        self.framing.validate(self.classifier.window())
    }
}
