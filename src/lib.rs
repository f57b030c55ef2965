//! Boosted-cascade object detection.

mod error;
mod simd;
mod threads;

pub mod image;
pub mod model;
pub mod scan;

#[cfg(feature = "python")]
mod python;

pub use error::{Error, Result};
pub use simd::InstructionSet;
pub use threads::Threads;
