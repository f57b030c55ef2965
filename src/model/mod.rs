//! Cascades as plain data, and the files that hold them.

pub mod xml;
