//! From bytes of unknown origin to XML elements and the numbers in them.

use std::str::FromStr;

use roxmltree::{Document, ParsingOptions};

use super::MAX_XML_BYTES;
use crate::error::ensure;
use crate::{Error, Result};

const MAX_DEPTH: usize = 32;
const MAX_TAG_BYTES: usize = 512;
const MAX_XML_NODES: u32 = 4_000_000;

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
    let text = plain_elements(text)?;
    let options = ParsingOptions { nodes_limit: MAX_XML_NODES, ..ParsingOptions::default() };
    let document = Document::parse_with_options(&text, options)
        .map_err(|error| Error::Model(format!("the XML is damaged or cut short: {error}")))?;
    read(Element(document.root_element()))
}

/// Blanks comments and declarations, where OpenCV allows what XML does not, and refuses what would
/// cost the XML parser unbounded stack or time. Line numbers are kept for its messages.
fn plain_elements(mut rest: &str) -> Result<String> {
    let (mut plain, mut depth) = (String::with_capacity(rest.len()), 0usize);
    let cut_short = || Error::Model("the XML is damaged or cut short: a tag or comment never ends".into());
    while let Some(start) = rest.find('<') {
        plain.push_str(&rest[..start]);
        rest = &rest[start..];
        if let Some((open, close)) =
            [("<!--", "-->"), ("<?", "?>")].into_iter().find(|(open, _)| rest.starts_with(open))
        {
            let (skipped, after) = rest[open.len()..].split_once(close).ok_or_else(cut_short)?;
            plain.push(' ');
            plain.extend(skipped.matches('\n'));
            rest = after;
            continue;
        }
        let (tag, after) = rest.split_at(tag_length(rest).ok_or_else(cut_short)?);
        ensure!(
            tag.len() <= MAX_TAG_BYTES && !tag.starts_with("<!") && !tag.contains("xmlns"),
            Model,
            "this is not an OpenCV cascade: it has a DTD, CDATA, namespaces or a very long tag"
        );
        if tag.starts_with("</") {
            depth = depth.saturating_sub(1);
        } else if !tag.ends_with("/>") {
            depth += 1;
            ensure!(depth <= MAX_DEPTH, Model, "the XML is nested more than {MAX_DEPTH} deep");
        }
        plain.push_str(tag);
        rest = after;
    }
    Ok(plain)
}

/// The bytes up to and including the first `>` outside quotes.
fn tag_length(text: &str) -> Option<usize> {
    let mut quote = None;
    for (index, byte) in text.bytes().enumerate() {
        match (quote, byte) {
            (None, b'>') => return Some(index + 1),
            (None, b'"' | b'\'') => quote = Some(byte),
            (Some(open), _) if open == byte => quote = None,
            _ => {}
        }
    }
    None
}

#[derive(Clone, Copy)]
pub(super) struct Element<'a>(roxmltree::Node<'a, 'a>);

impl<'a> Element<'a> {
    pub fn name(self) -> &'a str {
        self.0.tag_name().name()
    }

    pub fn children(self) -> impl Iterator<Item = Self> {
        self.0.children().filter(roxmltree::Node::is_element).map(Self)
    }

    pub fn find(self, name: &str) -> Option<Self> {
        self.children().find(|child| child.name() == name)
    }

    pub fn child(self, name: &str) -> Result<Self> {
        self.find(name).ok_or_else(|| Error::Model(format!("<{name}> is missing")))
    }

    pub fn text(self) -> &'a str {
        self.0.text().unwrap_or_default().trim().trim_matches('"')
    }

    pub fn words(self) -> Vec<&'a str> {
        self.text().split_ascii_whitespace().collect()
    }

    /// The element's text, which must be `N` words.
    pub fn exactly<const N: usize>(self) -> Result<[&'a str; N]> {
        self.words().try_into().map_err(|words: Vec<_>| {
            Error::Model(format!("<{}> holds {} values, not {N}", self.name(), words.len()))
        })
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
