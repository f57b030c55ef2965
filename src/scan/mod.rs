//! Running a cascade over an image.
