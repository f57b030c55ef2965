//! The names that Python gives to enums.

use crate::boost::Class;
use crate::features::Family;
use crate::image::Preparation;
use crate::{Error, Result};

type Names<T> = &'static [(&'static str, T)];

pub(super) const FAMILIES: Names<Family> = &[
    ("granular", Family::Granular),
    ("haar", Family::Haar),
    ("lbp", Family::Lbp),
    ("mct", Family::Mct),
    ("edges", Family::Edges),
];
pub(super) const PREPARATIONS: Names<Preparation> =
    &[("none", Preparation::Luma), ("gamma", Preparation::Gamma), ("equalise", Preparation::Equalise)];
pub(super) const CLASSES: Names<Class> = &[("positive", Class::Positive), ("negative", Class::Negative)];

pub(super) fn named<T: Copy>(names: &[(&str, T)], wanted: &str) -> Result<T> {
    names.iter().find(|(name, _)| *name == wanted).map(|&(_, value)| value).ok_or_else(|| {
        let known: Vec<_> = names.iter().map(|(name, _)| *name).collect();
        Error::Input(format!("{wanted:?} is not one of {}", known.join(", ")))
    })
}

pub(super) fn name_of<T: PartialEq>(names: Names<T>, wanted: T) -> &'static str {
    names.iter().find(|(_, value)| *value == wanted).map_or("", |(name, _)| name)
}
