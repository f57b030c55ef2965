//! Running a cascade over an image.

pub mod opencv;
