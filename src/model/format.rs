//! The model file: a signature, a version, tagged sections and a checksum. `docs/model-file.md`
//! gives the bytes. Sections are encoded by position, so a stored type never changes: what is new
//! gets a new section, or a new last variant of an enum.

use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::xml::XmlCascade;
use super::{Cascade, Classifier, Model, Refiner, bundled};
use crate::error::ensure;
use crate::{Error, Result};

/// The high byte and the line ends show up a transfer in text mode.
const SIGNATURE: &[u8; 8] = b"\x89BCM\r\n\x1a\n";
const VERSION: u32 = 1;
const MAX_BYTES: u64 = 64 << 20;

const TABLES: &[u8; 4] = b"CASC";
const OPENCV: &[u8; 4] = b"OXML";
const REFINER: &[u8; 4] = b"REFI";
const FRAMING: &[u8; 4] = b"FRAM";
const SCORING: &[u8; 4] = b"SCOR";
const CARD: &[u8; 4] = b"CARD";

impl Model {
    /// Loads the bundled model of this name or, if there is none, the file at this path.
    pub fn load(name_or_path: impl AsRef<Path>) -> Result<Self> {
        let path = name_or_path.as_ref();
        if let Some(bytes) = path.to_str().and_then(bundled::find) {
            return Self::from_bytes(bytes);
        }
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
            .map_err(|source| Error::Io { path: path.into(), source: bundled::hint(path, source) })?;
        Self::from_bytes(&bytes).map_err(|error| Error::Model(format!("{}: {error}", path.display())))
    }

    /// Reads the contents of a model file, or of an OpenCV cascade's XML file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        ensure!(bytes.len() as u64 <= MAX_BYTES, Model, "a model may take at most {} MB", MAX_BYTES >> 20);
        ensure!(!bytes.is_empty(), Model, "the model file is empty");
        if !bytes.starts_with(&SIGNATURE[..4]) {
            let is_markup = bytes.iter().take(256).find(|byte| byte.is_ascii_graphic()) == Some(&b'<');
            ensure!(
                is_markup,
                Model,
                "this is neither a boostcascade model nor an OpenCV cascade's XML file"
            );
            return Ok(XmlCascade::parse(bytes)?.into());
        }
        let intact =
            bytes.split_last_chunk().filter(|(body, sum)| crc32fast::hash(body) == u32::from_le_bytes(**sum));
        let (version, mut rest) = intact
            .and_then(|(body, _)| body.strip_prefix(SIGNATURE)?.split_first_chunk())
            .ok_or_else(|| damaged("its checksum is wrong, so it was cut short or changed"))?;
        let version = u32::from_le_bytes(*version);
        if version != VERSION {
            return Err(too_new(&format!("format version {version}")));
        }
        let (mut classifier, mut framing, mut scoring, mut card) = (None, None, None, None);
        let mut refiners = Vec::new();
        while !rest.is_empty() {
            let (tag, body) =
                next_section(&mut rest).ok_or_else(|| damaged("a section overruns the file"))?;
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
                _ => return Err(too_new(&format!("a section \"{}\"", tag.escape_ascii()))),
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
        let mut bytes = [SIGNATURE.as_slice(), &VERSION.to_le_bytes()].concat();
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
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        bytes
    }

    /// Writes its file with [`write_atomically`].
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        write_atomically(path.as_ref(), &self.to_bytes())
    }
}

/// Replaces the file in one step: after a crash or a full disk it is the old one or the new, whole.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || {
        // A link stays a link, and the file keeps its permissions.
        let target = path.canonicalize().unwrap_or_else(|_| path.into());
        let folder =
            target.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let mut file =
            tempfile::Builder::new().suffix(".partial").make_in(folder, |path| File::create_new(path))?;
        if let Ok(old) = target.metadata() {
            if !old.is_file() {
                return Err(std::io::Error::other("this is not a regular file"));
            }
            file.as_file().set_permissions(old.permissions())?;
        }
        file.write_all(bytes)?;
        file.as_file().sync_all()?;
        file.persist(&target).map(drop).map_err(|error| error.error)
    };
    write().map_err(|source| Error::Io { path: path.into(), source })
}

fn next_section<'a>(rest: &mut &'a [u8]) -> Option<(&'a [u8; 4], &'a [u8])> {
    let (tag, after_tag) = rest.split_first_chunk()?;
    let (len, after_len) = after_tag.split_first_chunk()?;
    let (body, after) = after_len.split_at_checked(u32::from_le_bytes(*len) as usize)?;
    *rest = after;
    Some((tag, body))
}

fn append(bytes: &mut Vec<u8>, tag: &[u8; 4], value: &impl Serialize) {
    let body = postcard::to_stdvec(value).expect("plain data can be encoded");
    bytes.extend([tag.as_slice(), &(body.len() as u32).to_le_bytes(), &body].concat());
}

/// The checksum has passed, so what cannot be decoded is what a later version wrote.
fn decode<T: DeserializeOwned>(tag: &[u8; 4], body: &[u8]) -> Result<T> {
    match postcard::take_from_bytes(body) {
        Ok((value, [])) => Ok(value),
        _ => Err(too_new(&format!("unknown contents in its section \"{}\"", tag.escape_ascii()))),
    }
}

fn damaged(how: &str) -> Error {
    Error::Model(format!("the model is damaged: {how}"))
}

fn too_new(what: &str) -> Error {
    Error::Model(format!("the model has {what}, and needs a newer boostcascade"))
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
