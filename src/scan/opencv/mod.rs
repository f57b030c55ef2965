//! Running OpenCV's cascades, with exactly OpenCV's results.
//!
//! [`CascadeClassifier`] is the whole of `detectMultiScale`. [`Program`] is its inner part, which
//! judges the windows of one image at one scale.
//!
//! The fast path keeps integral images in 16 bits and judges 16 windows at once: neighbours where
//! they lie in the early stages, and scattered survivors, copied side by side, in the late ones.

mod box_tree;
mod classifier;
mod cover;
mod group;
mod kernel;
mod lanes;
mod lbp;
mod order;
mod patches;
mod plan;
mod planes;
mod program;
mod reference;
mod resize;
mod scales;
mod shapes;
mod short;
mod sweep;
#[cfg(test)]
mod tests;
mod variance;

pub use classifier::{CascadeClassifier, MAX_HITS, Options};
pub use group::{Detection, group_rectangles};
pub use program::Program;
pub use scales::MAX_SCALES;
