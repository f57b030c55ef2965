//! From bytes of unknown origin to XML elements and the numbers in them.

use std::borrow::Cow;
use std::fmt::Display;
use std::str::FromStr;

use quick_xml::Reader;
use quick_xml::events::Event;

use super::MAX_XML_BYTES;
use crate::error::ensure;
use crate::{Error, Result};

const MAX_DEPTH: usize = 32;
const MAX_ELEMENTS: usize = 4_000_000;

/// Runs `read` on the document's root element.
pub(super) fn with_root<T>(bytes: &[u8], read: impl FnOnce(Element) -> Result<T>) -> Result<T> {
    ensure!(bytes.len() <= MAX_XML_BYTES, Model, "the file is larger than {} MB", MAX_XML_BYTES >> 20);
    // Authors' names in comments come in any encoding.
    let text = String::from_utf8_lossy(bytes);
    let text = text.trim_start_matches('\u{feff}').trim_start();
    ensure!(!text.is_empty(), Model, "the file is empty");
    let opening = text.chars().take(1024).collect::<String>().to_lowercase();
    ensure!(
        opening.contains("<opencv_storage")
            || !(opening.contains("<!doctype html") || opening.contains("<html")),
        Model,
        "this is an HTML page, not a cascade; download the raw file, not the page that shows it"
    );
    ensure!(text.starts_with('<'), Model, "this is not an XML file");
    read(Element(&entries(text)?))
}

/// One element. Those inside it follow it in the list.
struct Entry<'a> {
    name: &'a str,
    text: Cow<'a, str>,
    descendants: usize,
}

impl<'a> Entry<'a> {
    /// A comment parts words, as it does in OpenCV.
    fn add_text(&mut self, text: Cow<'a, str>) {
        if self.text.is_empty() {
            self.text = text;
        } else {
            self.text.to_mut().extend([" ", &text]);
        }
    }
}

/// The root and everything in it. Comments are not checked, as OpenCV allows in them what XML does not.
fn entries(text: &str) -> Result<Vec<Entry<'_>>> {
    let damaged = |at: u64, cause: &dyn Display| {
        let line = 1 + text.bytes().take(at as usize).filter(|&byte| byte == b'\n').count();
        Error::Model(format!("the XML is damaged or cut short at line {line}: {:.200}", cause.to_string()))
    };
    let mut reader = Reader::from_str(text);
    reader.config_mut().trim_text_start = true;
    reader.config_mut().allow_dangling_amp = true;
    let (mut entries, mut open) = (Vec::<Entry>::new(), Vec::new());
    while entries.is_empty() || !open.is_empty() {
        let event = reader.read_event().map_err(|error| damaged(reader.error_position(), &error))?;
        let (end, inner) = (reader.buffer_position(), open.last().copied());
        match (event, inner) {
            (ref event @ (Event::Start(ref tag) | Event::Empty(ref tag)), _) => {
                ensure!(open.len() < MAX_DEPTH, Model, "the XML is nested more than {MAX_DEPTH} deep");
                ensure!(entries.len() < MAX_ELEMENTS, Model, "the XML has more than {MAX_ELEMENTS} elements");
                let is_empty = matches!(event, Event::Empty(_));
                open.extend((!is_empty).then_some(entries.len()));
                // Taken from the file, as the event lends its name only briefly.
                let start = end as usize - tag.len() - if is_empty { "/>" } else { ">" }.len();
                let name = &text[start..][..tag.name().0.len()];
                entries.push(Entry { name, text: Cow::default(), descendants: 0 });
            }
            (Event::End(_), Some(inner)) => {
                entries[inner].descendants = entries.len() - inner - 1;
                open.pop();
            }
            (Event::Text(words), Some(inner)) => entries[inner].add_text(words.into_inner()),
            // Left as it is, so that a number with one in it is refused.
            (Event::GeneralRef(name), Some(inner)) => entries[inner].add_text(format!("&{};", &*name).into()),
            (Event::DocType(_) | Event::CData(_), _) => {
                return Err(Error::Model("this is not an OpenCV cascade: it has a DTD or CDATA".into()));
            }
            (Event::Eof, _) => return Err(damaged(end, &"the root element never ends")),
            _ => {}
        }
    }
    Ok(entries)
}

/// An entry and its descendants.
#[derive(Clone, Copy)]
pub(super) struct Element<'a>(&'a [Entry<'a>]);

impl<'a> Element<'a> {
    pub fn name(self) -> &'a str {
        self.0[0].name
    }

    pub fn children(self) -> impl Iterator<Item = Self> {
        let mut rest = &self.0[1..];
        std::iter::from_fn(move || rest.split_off(..=rest.first()?.descendants).map(Self))
    }

    pub fn find(self, name: &str) -> Option<Self> {
        self.children().find(|child| child.name() == name)
    }

    pub fn child(self, name: &str) -> Result<Self> {
        self.find(name).ok_or_else(|| Error::Model(format!("<{name}> is missing")))
    }

    pub fn text(self) -> &'a str {
        self.0[0].text.trim_ascii().trim_matches('"')
    }

    pub fn words(self) -> impl Iterator<Item = &'a str> {
        self.text().split_ascii_whitespace()
    }

    /// The element's text, which must be `N` words.
    pub fn exactly<const N: usize>(self) -> Result<[&'a str; N]> {
        let mut rest = self.words();
        let words = [(); N].map(|()| rest.next().unwrap_or_default());
        let fits = !words.contains(&"") && rest.next().is_none();
        ensure!(fits, Model, "<{:.40}> holds {} values, not {N}", self.name(), self.words().count());
        Ok(words)
    }
}

fn number<T: FromStr>(word: &str, expected: &str) -> Result<T> {
    word.parse().map_err(|_| Error::Model(format!("\"{word:.40}\" is not {expected}")))
}

pub(super) fn integer(word: &str) -> Result<i64> {
    number(word, "a whole number")
}

pub(super) fn index(word: &str) -> Result<usize> {
    number(word, "a whole number of 0 or more")
}

/// Rounded twice, as OpenCV does.
pub(super) fn real(word: &str) -> Result<f32> {
    Ok(number::<f64>(word, "a finite number")? as f32)
}
