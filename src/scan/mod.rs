//! Running a cascade over an image.

pub(crate) mod depth;
mod group;
mod lanes;
#[cfg(test)]
mod reference;
mod refine;
mod tiles;
mod turning;

pub(crate) use group::{Bounds, Hit, group, group_with, merge};
pub use lanes::{Program, Survivors};
pub use refine::Landmarks;
pub(crate) use refine::{BATCH, Batch, CANDIDATES_PER_BATCH, Candidate, Look};
pub(crate) use tiles::{MAX_WINDOWS, Scanner, Window};
pub(crate) use turning::canvases;
pub mod opencv;
