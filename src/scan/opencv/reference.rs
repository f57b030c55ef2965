//! The meaning of a cascade, one window at a time. The vector path is tested against this, and
//! leaves to it the rare cascade that it cannot hold.

use crate::InstructionSet;
use crate::image::{GreyView, IntegralImage, IntegralKind};
use crate::model::xml::{Branch, Features, HaarFeature, Node, Rect, Split, Stage, XmlCascade};

/// Takes the x, the y and the last stage's sum of a window that passed every stage.
pub(super) type OnHit<'a> = &'a mut dyn FnMut(usize, usize, f64);

/// Which windows of a band are judged.
#[derive(Clone, Copy, Debug)]
pub(super) struct Walk {
    /// Pixels between windows, across and down: 1 or 2.
    pub step: usize,
    /// Whether the window after one that fails the first stage is passed over, as in OpenCV.
    pub skips: bool,
}

/// The part of the window whose contrast normalises Haar features.
pub(super) fn inset((width, height): (usize, usize)) -> Rect {
    Rect { x: 1, y: 1, width: width - 2, height: height - 2 }
}

/// The factor on a window's Haar features, or `None` if it is too flat to be a hit. `spread` is
/// `area * sum of squares - sum * sum`.
pub(super) fn normaliser(area: f64, spread: f64) -> Option<f32> {
    let factor = (1.0 / spread.sqrt()) as f32;
    (spread > 0.0 && area * f64::from(factor) < 0.1).then_some(factor)
}

pub(super) fn scan(cascade: &XmlCascade, band: GreyView, walk: Walk, simd: InstructionSet, hit: OnHit) {
    let tables = [IntegralKind::Upright, IntegralKind::Squared, IntegralKind::Tilted]
        .map(|kind| IntegralImage::new(band, kind, simd));
    let (width, height) = cascade.window();
    for y in (0..=band.height() - height).step_by(walk.step) {
        let mut columns = (0..=band.width() - width).step_by(walk.step);
        while let Some(x) = columns.next() {
            let Some(window) = Window::new(cascade, &tables, x, y) else { continue };
            let mut sum = 0.0;
            let failed = cascade.stages().iter().position(|stage| {
                sum = window.stage_sum(stage);
                sum < stage.pass_mark()
            });
            match failed {
                None => hit(x, y, sum),
                Some(0) if walk.skips => drop(columns.next()),
                Some(_) => {}
            }
        }
    }
}

struct Window<'a> {
    features: &'a Features,
    upright: &'a IntegralImage,
    tilted: &'a IntegralImage,
    x: usize,
    y: usize,
    normaliser: f32,
}

impl<'a> Window<'a> {
    fn new(cascade: &'a XmlCascade, tables: &'a [IntegralImage; 3], x: usize, y: usize) -> Option<Self> {
        let [upright, squared, tilted] = tables;
        let mut window = Self { features: cascade.features(), upright, tilted, x, y, normaliser: 1.0 };
        if let Features::Haar(_) = window.features {
            let inner = inset(cascade.window());
            let area = (inner.width * inner.height) as f64;
            let [sum, squares] = [upright, squared].map(|table| f64::from(window.sum(table, inner)));
            window.normaliser = normaliser(area, area * squares - sum * sum)?;
        }
        Some(window)
    }

    fn sum(&self, table: &IntegralImage, rect: Rect) -> u32 {
        table.sum(self.x + rect.x, self.y + rect.y, rect.width, rect.height)
    }

    fn stage_sum(&self, stage: &Stage) -> f64 {
        stage.trees.iter().fold(0.0, |sum, tree| {
            let mut node = &tree.nodes[0];
            loop {
                match if self.goes_left(node) { node.left } else { node.right } {
                    Branch::Node(child) => node = &tree.nodes[child],
                    Branch::Leaf(value) => return sum + f64::from(value),
                }
            }
        })
    }

    fn goes_left(&self, node: &Node) -> bool {
        match (self.features, node.split) {
            (Features::Haar(list), Split::Below(threshold)) => self.haar(&list[node.feature]) < threshold,
            (Features::Lbp(list), Split::Codes(words)) => {
                let code = self.lbp(list[node.feature]);
                words[code / 32] >> (code % 32) & 1 == 1
            }
            _ => unreachable!("a checked cascade's splits suit its features"),
        }
    }

    fn haar(&self, feature: &HaarFeature) -> f32 {
        let total = feature.rects.iter().fold(0.0, |total, &(rect, weight)| {
            let sum = if feature.tilted {
                self.tilted.tilted_sum(self.x + rect.x, self.y + rect.y, rect.width, rect.height)
            } else {
                self.sum(self.upright, rect)
            };
            total + weight * sum as f32
        });
        total * self.normaliser
    }

    fn lbp(&self, first: Rect) -> usize {
        let cell = |index| self.sum(self.upright, lbp_cell(first, index));
        let centre = cell(4);
        CLOCKWISE.iter().fold(0, |code, &index| code * 2 + usize::from(cell(index) >= centre))
    }
}

/// The outer cells of a 3x3 grid, from the code's highest bit to its lowest.
pub(super) const CLOCKWISE: [usize; 8] = [0, 1, 2, 5, 8, 7, 6, 3];

/// A cell of the 3x3 grid, counted row by row.
pub(super) fn lbp_cell(first: Rect, index: usize) -> Rect {
    Rect { x: first.x + index % 3 * first.width, y: first.y + index / 3 * first.height, ..first }
}
