//! The model file: a signature, a version, tagged sections and a checksum. `docs/model-file.md`
//! gives the bytes. Sections are encoded by position, so a stored type never changes: what is new
//! gets a new section, or a new last variant of an enum.

use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::bundled;
use crate::error::ensure;
use crate::{Error, Result};

/// The high byte and the line ends show up a transfer in text mode.
const SIGNATURE: &[u8; 8] = b"\x89BCM\r\n\x1a\n";
const VERSION: u32 = 1;
const MAX_BYTES: u64 = 64 << 20;

pub(super) const TABLES: &[u8; 4] = b"CASC";
pub(super) const OPENCV: &[u8; 4] = b"OXML";
pub(super) const DEPTH: &[u8; 4] = b"DPTH";
pub(super) const REFINER: &[u8; 4] = b"REFI";
pub(super) const FRAMING: &[u8; 4] = b"FRAM";
pub(super) const SCORING: &[u8; 4] = b"SCOR";
pub(super) const CARD: &[u8; 4] = b"CARD";

/// Parses the bundled model of this name or, if there is none, the file at this path.
pub(super) fn load<T>(path: &Path, parse: impl Fn(&[u8]) -> Result<T>) -> Result<T> {
    let named = |error| Error::Model(format!("{}: {error}", path.display()));
    if let Some(bytes) = path.to_str().and_then(bundled::find) {
        return parse(bytes).map_err(named);
    }
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|source| Error::Io { path: path.into(), source: bundled::hint(path, source) })?;
    parse(&bytes).map_err(named)
}

/// Whether the bytes are XML, and not a model file. Anything else is an error.
pub(super) fn is_markup(bytes: &[u8]) -> Result<bool> {
    ensure!(bytes.len() as u64 <= MAX_BYTES, Model, "a model may take at most {} MB", MAX_BYTES >> 20);
    ensure!(!bytes.is_empty(), Model, "the model file is empty");
    if bytes.starts_with(&SIGNATURE[..4]) {
        return Ok(false);
    }
    ensure!(
        bytes.iter().take(256).find(|byte| byte.is_ascii_graphic()) == Some(&b'<'),
        Model,
        "this is neither a boostcascade model nor an OpenCV cascade's XML file"
    );
    Ok(true)
}

/// The tag and the body of each section, once the checksum and the version have passed.
pub(super) fn sections(bytes: &[u8]) -> Result<Vec<(&[u8; 4], &[u8])>> {
    let intact =
        bytes.split_last_chunk().filter(|(body, sum)| crc32fast::hash(body) == u32::from_le_bytes(**sum));
    let (version, mut rest) = intact
        .and_then(|(body, _)| body.strip_prefix(SIGNATURE)?.split_first_chunk())
        .ok_or_else(|| damaged("its checksum is wrong, so it was cut short or changed"))?;
    let version = u32::from_le_bytes(*version);
    if version != VERSION {
        return Err(too_new(&format!("format version {version}")));
    }
    let mut sections = Vec::new();
    while !rest.is_empty() {
        sections.push(next_section(&mut rest).ok_or_else(|| damaged("a section overruns the file"))?);
    }
    Ok(sections)
}

/// What comes before the first section.
pub(super) fn header() -> Vec<u8> {
    [SIGNATURE.as_slice(), &VERSION.to_le_bytes()].concat()
}

/// Ends a file with its checksum.
pub(super) fn sealed(mut bytes: Vec<u8>) -> Vec<u8> {
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    bytes
}

/// Replaces the file in one step: after a crash or a full disk it is the old one or the new, whole.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || {
        // A link stays a link, and the file keeps its permissions.
        let target = path.canonicalize().unwrap_or_else(|_| path.into());
        let folder =
            target.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let file =
            tempfile::Builder::new().suffix(".partial").make_in(folder, |path| File::create_new(path))?;
        if let Ok(old) = target.metadata() {
            if !old.is_file() {
                return Err(std::io::Error::other("this is not a regular file"));
            }
            file.as_file().set_permissions(old.permissions())?;
        }
        // Not through `tempfile`, whose errors name the temporary file and lose their errno.
        file.as_file().write_all(bytes)?;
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

pub(super) fn append(bytes: &mut Vec<u8>, tag: &[u8; 4], value: &impl Serialize) {
    let body = postcard::to_stdvec(value).expect("plain data can be encoded");
    bytes.extend([tag.as_slice(), &(body.len() as u32).to_le_bytes(), &body].concat());
}

/// The checksum has passed, so what cannot be decoded is what a later version wrote.
pub(super) fn decode<T: DeserializeOwned>(tag: &[u8; 4], body: &[u8]) -> Result<T> {
    match postcard::take_from_bytes(body) {
        Ok((value, [])) => Ok(value),
        _ => Err(too_new(&format!("unknown contents in its section \"{}\"", tag.escape_ascii()))),
    }
}

pub(super) fn damaged(how: &str) -> Error {
    Error::Model(format!("the model is damaged: {how}"))
}

fn too_new(what: &str) -> Error {
    Error::Model(format!("the model has {what}, and needs a newer boostcascade"))
}

pub(super) fn unknown_section(tag: &[u8; 4]) -> Error {
    too_new(&format!("a section \"{}\"", tag.escape_ascii()))
}
