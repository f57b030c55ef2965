//! Running a cascade over an image.

mod group;
mod lanes;
#[cfg(test)]
mod reference;
mod tiles;

pub(crate) use group::{Bounds, Hit, group};
pub use lanes::{Program, Survivors};
pub(crate) use tiles::{Scanner, Window};
pub mod opencv;
