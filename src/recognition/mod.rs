//! Naming aligned faces by their best-matching parts.
//!
//! A face becomes two [`Maps`]. [`Bases`] turn windows of each map into parts, and an [`Index`] finds
//! the people whose parts match a new face's best. The bases are learnt elsewhere and passed in.

mod index;
mod maps;
mod parts;
#[cfg(test)]
mod tests;

pub use index::{Index, Match, Search};
pub use maps::{CELLS, CHANNELS, FILTER_SIDE, FILTERS, Face, Filters, Maps, SIDE};
pub use parts::{Bases, COEFFICIENTS, Projection, WINDOW_VALUES};
