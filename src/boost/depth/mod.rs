//! The steps of training on depth frames, which the same loop drives as those for pictures.
//!
//! A sample is the integral of a window's cells, so a feature has the same code on it as in a scan.

mod comparisons;
mod differences;
mod heads;
mod mining;
mod samples;
mod search;
mod trainer;

pub use heads::{HEAD_NEIGHBOURS, Heads};
pub use mining::mine_depth;
pub use trainer::DepthTrainer;
