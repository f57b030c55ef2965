//! The sections that hold a [`Model`].

use std::path::Path;

use super::container::{
    self, CARD, DEPTH, FRAMING, OPENCV, REFINER, SCORING, TABLES, append, damaged, decode, unknown_section,
};
use super::xml::XmlCascade;
use super::{Cascade, Classifier, Model, Refiner, write_atomically};
use crate::{Error, Result};

impl Model {
    /// Loads the bundled model of this name or, if there is none, the file at this path.
    pub fn load(name_or_path: impl AsRef<Path>) -> Result<Self> {
        container::load(name_or_path.as_ref(), Self::from_bytes)
    }

    /// Reads the contents of a model file, or of an OpenCV cascade's XML file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        if container::is_markup(bytes)? {
            return Ok(XmlCascade::parse(bytes)?.into());
        }
        let (mut classifier, mut framing, mut scoring, mut card) = (None, None, None, None);
        let mut refiners = Vec::new();
        for (tag, body) in container::sections(bytes)? {
            match tag {
                TABLES => {
                    let (window, family, weaks) = decode(tag, body)?;
                    classifier = Some(Classifier::Tables(Cascade::new(window, family, weaks)?));
                }
                OPENCV => {
                    classifier =
                        Some(Classifier::OpenCv(XmlCascade::parse(decode::<String>(tag, body)?.as_bytes())?))
                }
                REFINER => {
                    let (window, family, weaks, object_width, regressor, carry, is_branch) =
                        decode(tag, body)?;
                    refiners.push(Refiner {
                        object_width,
                        cascade: Cascade::new(window, family, weaks)?,
                        regressor,
                        carry,
                        is_branch,
                    });
                }
                FRAMING => framing = Some(decode(tag, body)?),
                SCORING => scoring = Some(decode(tag, body)?),
                CARD => card = Some(decode(tag, body)?),
                DEPTH => {
                    return Err(Error::Model(
                        "this model is for depth frames: load it as a DepthDetector".into(),
                    ));
                }
                _ => return Err(unknown_section(tag)),
            }
        }
        let (Some(classifier), Some(framing), Some(scoring), Some(card)) =
            (classifier, framing, scoring, card)
        else {
            return Err(damaged("a section is missing"));
        };
        let model = Self { classifier, framing, refiners, scoring, card };
        model.validate()?;
        Ok(model)
    }

    /// The contents of its file. Equal models give equal bytes.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = container::header();
        match &self.classifier {
            Classifier::Tables(cascade) => {
                append(&mut bytes, TABLES, &(cascade.window(), cascade.family(), cascade.weaks()));
            }
            Classifier::OpenCv(cascade) => append(&mut bytes, OPENCV, &cascade.to_xml()),
        }
        for Refiner { object_width, cascade, regressor, carry, is_branch } in &self.refiners {
            append(
                &mut bytes,
                REFINER,
                &(
                    cascade.window(),
                    cascade.family(),
                    cascade.weaks(),
                    object_width,
                    regressor,
                    carry,
                    is_branch,
                ),
            );
        }
        append(&mut bytes, FRAMING, &self.framing);
        append(&mut bytes, SCORING, &self.scoring);
        append(&mut bytes, CARD, &self.card);
        container::sealed(bytes)
    }

    /// Writes its file with [`write_atomically`].
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        write_atomically(path.as_ref(), &self.to_bytes())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::features::Family;
    use crate::image::Size;
    use crate::testing::random_model;

    fn bytes() -> Vec<u8> {
        random_model(Family::Granular, Size { width: 12, height: 10 }, 5, false, 1).to_bytes()
    }

    fn resealed(edit: impl FnOnce(&mut Vec<u8>)) -> Result<Model> {
        let mut bytes = bytes();
        bytes.truncate(bytes.len() - 4);
        edit(&mut bytes);
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        Model::from_bytes(&bytes)
    }

    #[test]
    fn every_family_survives_a_file() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("model.bcm");
        for family in [Family::Granular, Family::Haar, Family::Lbp, Family::Mct] {
            let model = random_model(family, Size { width: 20, height: 8 }, 9, true, 2);
            model.save(&path).unwrap();
            assert_eq!(Model::load(&path).unwrap(), model);
        }
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }

    #[test]
    fn any_cut_or_changed_byte_is_noticed() {
        let bytes = bytes();
        for at in 0..bytes.len() {
            let mut changed = bytes.clone();
            changed[at] ^= 0x10;
            assert!(Model::from_bytes(&changed).is_err() && Model::from_bytes(&bytes[..at]).is_err());
        }
    }

    #[test]
    fn later_versions_and_sections_ask_for_an_upgrade() {
        for result in [resealed(|bytes| bytes[8] = 2), resealed(|bytes| append(bytes, b"NEXT", &1u8))] {
            assert!(result.unwrap_err().to_string().contains("needs a newer boostcascade"));
        }
    }

    #[test]
    fn whatever_loads_with_a_good_checksum_can_be_run() {
        let image = crate::testing::noise(40, 30, 3);
        let mut loaded = 0;
        for (at, value) in (12..bytes().len() - 4).flat_map(|at| [0, 9, 127, 255].map(|value| (at, value))) {
            if let Ok(model) = resealed(|bytes| bytes[at] = value) {
                let found =
                    crate::Detector::new(model).unwrap().detect(image.view().into(), &Default::default());
                assert!(found.iter().flatten().all(|detection| (0.0..=1.0).contains(&detection.score)));
                loaded += 1;
            }
        }
        assert!(loaded > 100);
    }
}
