//! Boosted-cascade object detection.

mod detector;
mod error;
mod simd;
#[cfg(test)]
mod testing;
mod threads;

pub mod boost;
pub mod features;
pub mod image;
pub mod model;
pub mod recognition;
pub mod scan;

#[cfg(feature = "python")]
mod python;

pub use detector::{DetectOptions, Detection, Detector};
pub use error::{Error, Result};
pub use simd::InstructionSet;
pub use threads::Threads;
