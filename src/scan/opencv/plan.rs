//! A cascade laid out for the vector kernel.
//!
//! Each node's decision is exact. A stage's sum is kept in integers, so that nodes can run in any
//! order; the rare sum too close to the threshold to call is added again as OpenCV adds it.

use super::lanes::Offsets;
use super::patches::PatchShape;
use super::planes::{Corner, Plane};
use super::shapes::{self, Test};
use super::short::ShortStage;
use super::variance::Variance;
use crate::model::xml::{self, Branch, Features, Split, Tree, XmlCascade};

/// Masks that the kernel keeps while it walks a tree: all lanes, then two for each level.
pub(super) const SLOTS: usize = 32;
/// Bounds the memory that a cascade of very large features can take.
const MAX_CORNERS: usize = 1 << 22;

pub(super) struct Plan {
    pub window: (usize, usize),
    /// `None` for LBP, which is not normalised.
    pub variance: Option<Variance>,
    pub patch: PatchShape,
    pub stages: Vec<Stage>,
}

pub(super) struct Stage {
    /// Stumps, sorted by test so that the kernel's branches are predictable; then the nodes of
    /// deeper trees, each before its children.
    pub nodes: Vec<Node>,
    pub stumps: usize,
    /// For each node, the tree that it belongs to and the leaves on its left and right.
    pub leaves: Vec<(usize, [Option<f32>; 2])>,
    pub trees: usize,
    pub corners: Vec<Corner>,
    pub patch_offsets: Offsets,
    /// The integer sum of a window that goes right at every node.
    pub base: i32,
    /// An integer sum above this passes for certain.
    pub pass_above: i32,
    /// An integer sum below this fails for certain.
    pub fail_below: i32,
    pub pass_mark: f64,
    /// A faster form of the same stage, over the same corners.
    pub short: Option<ShortStage>,
}

pub(super) struct Node {
    pub test: Test,
    /// Where the node's corners start in the stage's list.
    pub first_corner: u32,
    /// What going left adds to the integer sum, if the window keeps right afterwards.
    pub gain: i32,
    /// The slot that holds the lanes which reach this node.
    pub reached: u8,
    /// The slot for the lanes that go left. The next one takes those that go right.
    pub onward: u8,
}

impl Plan {
    /// `None` if the cascade is beyond the kernel: very deep trees, or very many huge features.
    pub fn new(cascade: &XmlCascade) -> Option<Self> {
        // The kernel reads pairs of 16-bit lanes as one 32-bit lane.
        if cfg!(target_endian = "big") {
            return None;
        }
        let window = cascade.window();
        let (variance, tilted) = match cascade.features() {
            Features::Haar(list) => (Some(Variance::new(window)), list.iter().any(|feature| feature.tilted)),
            Features::Lbp(_) => (None, false),
        };
        let patch = PatchShape::new(window, tilted);
        let mut room = MAX_CORNERS;
        let stages = cascade.stages().iter().map(|stage| {
            let stage = Stage::new(stage, cascade.features(), patch, room)?;
            room -= stage.corners.len();
            Some(stage)
        });
        Some(Self { window, variance, patch, stages: stages.collect::<Option<_>>()? })
    }

    /// The planes that the cascade reads.
    pub fn planes(&self) -> impl Iterator<Item = Plane> {
        let squares = self.variance.iter().flat_map(|_| [Plane::SquaresHigh, Plane::SquaresLow]);
        self.patch.planes().chain(squares)
    }
}

impl Stage {
    fn new(stage: &xml::Stage, features: &Features, patch: PatchShape, room: usize) -> Option<Self> {
        let largest = |tree: &Tree| f64::from(tree.leaves().map(f32::abs).fold(f32::MIN_POSITIVE, f32::max));
        let scale = f64::from(1 << 29) / stage.trees.iter().map(largest).sum::<f64>();
        // The integer value of keeping right from a branch onwards.
        let rightmost = |tree: &Tree, mut branch| loop {
            match branch {
                Branch::Node(child) => branch = tree.nodes[child].right,
                Branch::Leaf(value) => return (f64::from(value) * scale).round() as i32,
            }
        };
        let (mut nodes, mut corners) = (Vec::new(), Vec::new());
        for (number, tree) in stage.trees.iter().enumerate() {
            let mut pending = vec![(0, 0, 1)];
            while let Some((index, reached, onward)) = pending.pop() {
                let xml::Node { feature, split, left, right } = tree.nodes[index];
                let first_corner = corners.len() as u32;
                let test = match (features, split) {
                    (Features::Haar(list), Split::Below(limit)) => {
                        shapes::haar(&list[feature], limit, &mut corners)
                    }
                    (Features::Lbp(list), Split::Codes(words)) => {
                        shapes::lbp(list[feature], words, &mut corners)
                    }
                    _ => unreachable!("a checked cascade's splits suit its features"),
                };
                if usize::from(onward) + 1 >= SLOTS || corners.len() > room {
                    return None;
                }
                let leaves = [(left, onward), (right, onward + 1)].map(|(branch, slot)| match branch {
                    Branch::Leaf(value) => Some(value),
                    Branch::Node(child) => {
                        pending.push((child, slot, onward + 2));
                        None
                    }
                });
                let gain = rightmost(tree, left) - rightmost(tree, right);
                nodes.push((Node { test, first_corner, gain, reached, onward }, (number, leaves)));
            }
        }
        nodes.sort_by_key(|(node, (number, _))| match node.test {
            _ if stage.trees[*number].nodes.len() > 1 => 4,
            Test::Edge { .. } | Test::Grid { .. } => 0,
            Test::Line { .. } => 1,
            Test::Checker { .. } => 2,
            Test::Rects { .. } | Test::Cells { .. } => 3,
        });
        let (nodes, leaves) = nodes.into_iter().unzip();

        // Each leaf is off by half a unit at most. The rest covers the rounding in `f64`.
        let doubt = (stage.trees.len() / 2 + 3) as i32;
        let mark = (stage.pass_mark() * scale).clamp(-f64::from(1 << 30), f64::from(1 << 30)) as i32;
        Some(Self {
            nodes,
            stumps: stage.trees.iter().filter(|tree| tree.nodes.len() == 1).count(),
            leaves,
            trees: stage.trees.len(),
            patch_offsets: Offsets::new(corners.iter().map(|&corner| patch.offset(corner))),
            corners,
            base: stage.trees.iter().map(|tree| rightmost(tree, Branch::Node(0))).sum(),
            pass_above: mark + doubt,
            fail_below: mark - doubt,
            pass_mark: stage.pass_mark(),
            short: ShortStage::new(stage, features),
        })
    }
}
