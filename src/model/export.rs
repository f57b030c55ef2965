//! Our staged Haar and LBP stumps as an OpenCV cascade.

use super::xml::{Features, HaarFeature, Rect, Split, Stage, Tree, XmlCascade};
use super::{Cascade, Classifier, MAX_THRESHOLD, Model, VOTE_UNIT, Weak};
use crate::features::{Family, Feature};
use crate::image::{Preparation, Size};
use crate::{Error, Result};

impl Model {
    /// The same classifier as OpenCV runs it, or the reason why its files cannot express it.
    pub fn to_opencv(&self) -> Result<XmlCascade> {
        let cascade = match &self.classifier {
            Classifier::OpenCv(cascade) => return Ok(cascade.clone()),
            Classifier::Tables(cascade) => cascade,
        };
        let window = cascade.window();
        let features = features(cascade)?;
        if !self.refiners.is_empty() {
            return Err(refusal("it has refiners; train it with refiners=0"));
        }
        if self.framing.preparation != Preparation::Luma {
            return Err(refusal("it prepares each image by gamma or equalisation, and OpenCV would not"));
        }
        if self.framing.object != [window.width as f32, window.height as f32] {
            return Err(refusal("its window takes in more than the box; train it with context=0"));
        }
        let (weaks, mut stages) = (cascade.weaks(), Vec::new());
        let mut first = 0;
        for stage in weaks.chunk_by(|_, next| !next.restarts) {
            let (last, others) = stage.split_last().expect("a chunk is not empty");
            if others.iter().any(|weak| weak.threshold > -MAX_THRESHOLD) {
                return Err(refusal("it is a soft cascade; train it with cascade=staged"));
            }
            let trees = stage
                .iter()
                .zip(first..)
                .map(|(weak, index)| stump(weak, index, window))
                .collect::<Result<_>>()?;
            // Half a unit lower, so that rounding cannot matter.
            stages.push(Stage { threshold: (f32::from(last.threshold) - 0.5) / VOTE_UNIT, trees });
            first += stage.len();
        }
        XmlCascade::new((window.width, window.height), features, stages)
    }
}

fn refusal(reason: &str) -> Error {
    Error::Model(format!("OpenCV's XML cannot express this model: {reason}"))
}

fn rect(sides: [u8; 4]) -> Rect {
    let [x, y, width, height] = sides.map(usize::from);
    Rect { x, y, width, height }
}

fn features(cascade: &Cascade) -> Result<Features> {
    let (mut haar, mut lbp) = (Vec::new(), Vec::new());
    for weak in cascade.weaks() {
        match weak.feature {
            Feature::Haar(feature) => {
                let rects = feature.weighted_rectangles().map(|(sides, weight)| (rect(sides), weight.into()));
                haar.push(HaarFeature { rects: rects.collect(), tilted: false });
            }
            Feature::Lbp(cell) => lbp.push(rect([cell.x, cell.y, cell.width, cell.height])),
            _ => return Err(refusal("it has only Haar and LBP features; train with method haar or lbp")),
        }
    }
    Ok(if cascade.family() == Family::Haar { Features::Haar(haar) } else { Features::Lbp(lbp) })
}

fn stump(weak: &Weak, index: usize, window: Size) -> Result<Tree> {
    let (votes, left) = (&weak.votes, weak.votes[0]);
    let edge = votes.iter().position(|&vote| vote != left).unwrap_or(0);
    let right = votes[edge];
    let split = match weak.feature {
        Feature::Haar(feature) if votes[edge..].iter().all(|&vote| vote == right) => {
            let steps = (edge << Family::Haar.fine_bits()) as f64 - f64::from(weak.binning.offset);
            // OpenCV divides by the area of the window less its border, as well as by the deviation.
            let area = ((window.width - 2) * (window.height - 2)) as f64;
            Split::Below((steps * feature.step(weak.binning.scale) / area) as f32)
        }
        Feature::Lbp(_) if votes.iter().all(|&vote| vote == left || vote == right) => {
            let word =
                |codes: &[i8]| codes.iter().rev().fold(0, |word, &vote| word << 1 | u32::from(vote == left));
            Split::Codes(std::array::from_fn(|i| word(&votes[32 * i..][..32])))
        }
        _ => return Err(refusal("its weak classifiers are tables; train it with learner=stump")),
    };
    Ok(Tree::stump(index, split, f32::from(left) / VOTE_UNIT, f32::from(right) / VOTE_UNIT))
}
