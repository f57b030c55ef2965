//! Boosted-cascade object detection: train on a CPU in seconds, scan with SIMD, and run OpenCV's
//! cascade files.
//!
//! ```
//! # #[cfg(feature = "bundled")] {
//! use boostcascade::image::{Channels, ImageView};
//! use boostcascade::{DetectOptions, Detector};
//!
//! let photo = image::open("python/boostcascade/demo/astronaut.jpg")?.into_rgb8();
//! let view = ImageView::new(&photo, photo.width() as usize, photo.height() as usize, Channels::Rgb)?;
//! let faces = Detector::load("face-fast")?.detect(view, &DetectOptions::default())?;
//! assert_eq!(faces.len(), 1);
//! # }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The `bundled` feature embeds the face models, whose terms differ from the code's. [`boost`] has
//! the steps of training, and [`scan::opencv`] gives exactly OpenCV's results on its XML files.

mod cancel;
mod depth_detector;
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

#[cfg(all(doctest, feature = "bundled"))]
#[doc = include_str!("../docs/rust.md")]
mod guide {}

pub use cancel::cancellable;
pub use depth_detector::{DepthDetector, DepthOptions, Head};
pub use detector::{DetectOptions, Detection, Detector};
pub use error::{Error, Result};
pub use simd::InstructionSet;
pub use threads::Threads;
