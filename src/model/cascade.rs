//! A cascade of look-up tables. Stumps are tables with two values, and stages are runs of
//! classifiers of which only the last can reject.

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::error::ensure;
use crate::features::{Binning, Family, Feature};
use crate::image::{Size, WINDOW_SIDES};

/// Votes, sums and thresholds are integers: this many make one unit of half the log odds.
pub const VOTE_UNIT: f32 = 128.0;
/// The bound on a threshold's size; its negative stands for "reject nothing".
pub const MAX_THRESHOLD: i16 = 12_000;
pub(super) const MAX_WEAKS: usize = 20_000;

/// One weak classifier, and the test that follows it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Weak {
    /// What is measured.
    pub feature: Feature,
    /// How that is cut into bins.
    pub binning: Binning,
    /// What each bin adds to the window's sum.
    pub votes: Vec<i8>,
    /// A window whose sum is now below this is rejected.
    pub threshold: i16,
    /// Whether the sum goes back to zero first, as at the start of a stage.
    pub restarts: bool,
}

/// Weak classifiers of one family, each checked against the window: a scan relies on that.
#[derive(Clone, Debug, PartialEq)]
pub struct Cascade {
    window: Size,
    family: Family,
    weaks: Vec<Weak>,
}

impl Cascade {
    /// Checks the parts. With no weak classifiers, every window is accepted.
    pub fn new(window: Size, family: Family, weaks: Vec<Weak>) -> Result<Self> {
        ensure!(
            window.is_window(),
            Model,
            "the window is {}x{}; its sides must be even, from {} to {}",
            window.width,
            window.height,
            WINDOW_SIDES.start(),
            WINDOW_SIDES.end()
        );
        let mut cascade = Self { window, family, weaks: Vec::with_capacity(weaks.len()) };
        weaks.into_iter().try_for_each(|weak| cascade.push(weak))?;
        Ok(cascade)
    }

    pub(crate) fn push(&mut self, weak: Weak) -> Result<()> {
        let index = self.weaks.len();
        ensure!(index < MAX_WEAKS, Model, "a cascade may have at most {MAX_WEAKS} weak classifiers");
        ensure!(
            weak.feature.belongs_to(self.family) && weak.feature.fits(self.window),
            Model,
            "feature {index} is outside the window, or of another family"
        );
        ensure!(
            weak.votes.len() == self.family.bins()
                && (-MAX_THRESHOLD..=MAX_THRESHOLD).contains(&weak.threshold),
            Model,
            "weak classifier {index} has a table of the wrong length, or a threshold out of range"
        );
        self.weaks.push(weak);
        Ok(())
    }

    /// Sets the threshold that decides what the whole cascade accepts.
    pub fn set_last_threshold(&mut self, threshold: i16) {
        if let Some(last) = self.weaks.last_mut() {
            last.threshold = threshold.clamp(-MAX_THRESHOLD, MAX_THRESHOLD);
        }
    }

    /// The pixels it looks at.
    pub fn window(&self) -> Size {
        self.window
    }

    /// Its kind of feature.
    pub fn family(&self) -> Family {
        self.family
    }

    /// Its weak classifiers, in order.
    pub fn weaks(&self) -> &[Weak] {
        &self.weaks
    }

    /// The cascade for objects a quarter turn counter-clockwise, if its features can be turned.
    pub(crate) fn turned(&self) -> Option<Self> {
        let turn = |weak: &Weak| match weak.feature {
            Feature::Granular(feature) => Some(Weak {
                feature: Feature::Granular(feature.turned(self.window.width as u8)),
                ..weak.clone()
            }),
            _ => None,
        };
        let can_turn = self.family == Family::Granular && self.window.width == self.window.height;
        can_turn.then(|| {
            Self::new(self.window, self.family, self.weaks.iter().map(turn).collect::<Option<_>>()?).ok()
        })?
    }

    /// Its first `count` weak classifiers alone.
    pub fn truncated(&self, count: usize) -> Self {
        Self { weaks: self.weaks.iter().take(count).cloned().collect(), ..*self }
    }
}
