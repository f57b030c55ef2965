//! Haar and LBP cascades as OpenCV's XML files describe them.

mod document;
mod parse;
#[cfg(test)]
mod tests;
mod validate;
mod write;

use crate::Result;

/// The largest XML file that is read, in bytes.
pub const MAX_XML_BYTES: usize = 64 << 20;
/// The longest side of a cascade's window, in pixels.
pub const MAX_WINDOW_SIDE: usize = 1024;

/// A rectangle in the window, in pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rect {
    /// The left edge, or the top corner's column if the feature is tilted.
    pub x: usize,
    /// The top edge.
    pub y: usize,
    /// The extent to the right, or down to the right if tilted.
    pub width: usize,
    /// The extent downwards, or down to the left if tilted.
    pub height: usize,
}

/// A weighted sum of rectangle sums.
///
/// Its value is that sum divided by `area * deviation`, both taken over the window less a border of
/// one pixel. A window whose deviation is 10 grey levels or less is never a hit.
#[derive(Clone, Debug, PartialEq)]
pub struct HaarFeature {
    /// One to three rectangles, each with its weight.
    pub rects: Vec<(Rect, f32)>,
    /// Whether the rectangles are turned by 45 degrees.
    pub tilted: bool,
}

/// The features that a cascade's nodes refer to by index.
#[derive(Clone, Debug, PartialEq)]
pub enum Features {
    /// Haar features.
    Haar(Vec<HaarFeature>),
    /// The top-left cell of each 3x3 grid. A bit of the code is set where a cell's sum is at least
    /// the centre's, from 128 at the top left clockwise to 1 at the middle left.
    Lbp(Vec<Rect>),
}

/// When a node takes its left branch.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Split {
    /// The Haar feature's value is below this.
    Below(f32),
    /// Bit `code % 32` of word `code / 32` is set for the LBP code.
    Codes([u32; 8]),
}

/// Where one side of a node leads.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Branch {
    /// To a later node of the same tree.
    Node(usize),
    /// To a value that is added to the stage's sum.
    Leaf(f32),
}

/// One decision.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Node {
    /// An index into the cascade's [`Features`].
    pub feature: usize,
    /// The test on that feature.
    pub split: Split,
    /// Taken when the test holds.
    pub left: Branch,
    /// Taken otherwise.
    pub right: Branch,
}

/// A weak classifier.
#[derive(Clone, Debug, PartialEq)]
pub struct Tree {
    /// The root first. Every other node has exactly one parent, which comes before it.
    pub nodes: Vec<Node>,
}

impl Tree {
    /// A tree of one decision.
    pub fn stump(feature: usize, split: Split, left: f32, right: f32) -> Self {
        Self { nodes: vec![Node { feature, split, left: Branch::Leaf(left), right: Branch::Leaf(right) }] }
    }

    /// The values of the leaves, node by node, left before right.
    pub fn leaves(&self) -> impl Iterator<Item = f32> {
        self.nodes.iter().flat_map(|node| [node.left, node.right]).filter_map(|branch| match branch {
            Branch::Leaf(value) => Some(value),
            Branch::Node(_) => None,
        })
    }
}

/// Trees whose leaves are summed, and the sum that a window needs to go on.
#[derive(Clone, Debug, PartialEq)]
pub struct Stage {
    /// The threshold as the file holds it; see [`Stage::pass_mark`].
    pub threshold: f32,
    /// At least one tree.
    pub trees: Vec<Tree>,
}

impl Stage {
    /// The least sum that passes. OpenCV lowers each threshold a little when it loads a file.
    pub fn pass_mark(&self) -> f64 {
        f64::from(self.threshold - 1e-5)
    }
}

/// A checked cascade: every index is in range, every number finite, every feature inside the window.
///
/// ```
/// use boostcascade::model::xml::{Features, Rect, Split, Stage, Tree, XmlCascade};
///
/// let grid = Features::Lbp(vec![Rect { x: 0, y: 0, width: 2, height: 2 }]);
/// let stage = Stage { threshold: 0.0, trees: vec![Tree::stump(0, Split::Codes([1; 8]), 1.0, -1.0)] };
/// let cascade = XmlCascade::new((6, 6), grid, vec![stage])?;
/// assert_eq!(XmlCascade::parse(cascade.to_xml().as_bytes())?, cascade);
/// # Ok::<(), boostcascade::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct XmlCascade {
    window: (usize, usize),
    features: Features,
    stages: Vec<Stage>,
}

impl XmlCascade {
    /// Checks the parts and joins them. `window` is (width, height).
    pub fn new(window: (usize, usize), features: Features, stages: Vec<Stage>) -> Result<Self> {
        validate::check(window, &features, &stages)?;
        Ok(Self { window, features, stages })
    }

    /// Reads a file's contents, in OpenCV's current format or its old one.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        parse::cascade(bytes)
    }

    /// The cascade in OpenCV's current format. Reading it back gives an equal cascade.
    pub fn to_xml(&self) -> String {
        write::Xml(self).to_string()
    }

    /// The window's width and height.
    pub fn window(&self) -> (usize, usize) {
        self.window
    }

    /// The features.
    pub fn features(&self) -> &Features {
        &self.features
    }

    /// The stages, in the order in which they run.
    pub fn stages(&self) -> &[Stage] {
        &self.stages
    }

    /// The number of stages.
    pub fn stage_count(&self) -> usize {
        self.stages.len()
    }

    /// The number of trees in all stages.
    pub fn weak_count(&self) -> usize {
        self.stages.iter().map(|stage| stage.trees.len()).sum()
    }
}

/// Says where in the cascade an error arose.
fn within<T>(part: &str, index: usize, result: Result<T>) -> Result<T> {
    result.map_err(|error| crate::Error::Model(format!("{part} {index}: {error}")))
}
