//! The models that the `bundled` feature embeds.

use std::io::{Error, ErrorKind};
use std::path::Path;

#[cfg(feature = "bundled")]
const MODELS: &[(&str, &[u8])] = &[
    ("face", include_bytes!("../../models/face.bcm")),
    ("face-fast", include_bytes!("../../models/face-fast.bcm")),
    ("face-haar", include_bytes!("../../models/face-haar.bcm")),
    ("face-lbp", include_bytes!("../../models/face-lbp.bcm")),
    ("depth-face", include_bytes!("../../models/depth-face.bcm")),
];
#[cfg(not(feature = "bundled"))]
const MODELS: &[(&str, &[u8])] = &[];

/// The names that [`Model::load`](super::Model::load) knows; none without the `bundled` feature.
pub fn bundled_names() -> Vec<&'static str> {
    MODELS.iter().map(|(name, _)| *name).collect()
}

pub(super) fn find(wanted: &str) -> Option<&'static [u8]> {
    MODELS.iter().find(|(name, _)| *name == wanted).map(|(_, bytes)| *bytes)
}

/// A missing file with no folder and no extension was probably meant as a name.
pub(super) fn hint(path: &Path, error: Error) -> Error {
    if error.kind() != ErrorKind::NotFound || path.file_stem() != Some(path.as_os_str()) {
        return error;
    }
    let known = match MODELS {
        [] => "none are built in without the crate's `bundled` feature".to_owned(),
        _ => format!("those are {}", bundled_names().join(", ")),
    };
    Error::new(ErrorKind::NotFound, format!("no such file, and not a bundled model ({known})"))
}
