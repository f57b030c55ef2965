//! The checks that scanning relies on.

use super::{Branch, Features, HaarFeature, MAX_WINDOW_SIDE, Rect, Split, Stage, Tree, within};
use crate::Result;
use crate::error::ensure;

pub(super) fn check(window: (usize, usize), features: &Features, stages: &[Stage]) -> Result<()> {
    let (width, height) = window;
    ensure!(
        width.min(height) >= 3 && width.max(height) <= MAX_WINDOW_SIDE,
        Model,
        "the window is {width}x{height}; each side must be from 3 to {MAX_WINDOW_SIDE} pixels"
    );
    match features {
        Features::Haar(list) => each("feature", list, |feature| check_haar(feature, window))?,
        Features::Lbp(list) => each("feature", list, |&cell| check_lbp(cell, window))?,
    }
    ensure!(!stages.is_empty(), Model, "the cascade has no stages");
    each("stage", stages, |stage| {
        ensure!(!stage.trees.is_empty(), Model, "it has no trees");
        finite(stage.threshold, "the threshold")?;
        each("tree", &stage.trees, |tree| check_tree(tree, features))
    })
}

fn each<T>(part: &str, list: &[T], check: impl Fn(&T) -> Result<()>) -> Result<()> {
    list.iter().enumerate().try_for_each(|(index, item)| within(part, index, check(item)))
}

fn finite(value: f32, what: &str) -> Result<()> {
    ensure!(value.is_finite(), Model, "{what} is {value}, not a finite number");
    Ok(())
}

/// Checks that a rectangle reaching this far left, right and down of its (x, y) is in the window.
fn inside(rect: Rect, [left, right, down]: [usize; 3], window: (usize, usize)) -> Result<()> {
    let Rect { x, y, width, height } = rect;
    ensure!(
        left <= x && x.saturating_add(right) <= window.0 && y.saturating_add(down) <= window.1,
        Model,
        "with the rectangle {x} {y} {width} {height} it reaches outside the {}x{} window",
        window.0,
        window.1
    );
    Ok(())
}

fn check_haar(feature: &HaarFeature, window: (usize, usize)) -> Result<()> {
    let count = feature.rects.len();
    ensure!((1..=3).contains(&count), Model, "it has {count} rectangles, not 1 to 3");
    feature.rects.iter().try_for_each(|&(rect, weight)| {
        finite(weight, "a weight")?;
        let Rect { width, height, .. } = rect;
        let reach =
            if feature.tilted { [height, width, width.saturating_add(height)] } else { [0, width, height] };
        inside(rect, reach, window)
    })
}

fn check_lbp(cell: Rect, window: (usize, usize)) -> Result<()> {
    inside(cell, [0, cell.width.saturating_mul(3), cell.height.saturating_mul(3)], window)
}

fn check_tree(tree: &Tree, features: &Features) -> Result<()> {
    let count = tree.nodes.len();
    ensure!(count > 0, Model, "it has no nodes");
    let mut parents = vec![0usize; count];
    for (index, node) in tree.nodes.iter().enumerate() {
        let available = match (features, node.split) {
            (Features::Haar(list), Split::Below(threshold)) => {
                finite(threshold, "a node's threshold")?;
                list.len()
            }
            (Features::Lbp(list), Split::Codes(_)) => list.len(),
            _ => return Err(crate::Error::Model("a split does not suit the kind of feature".into())),
        };
        ensure!(node.feature < available, Model, "it uses feature {} of {available}", node.feature);
        for branch in [node.left, node.right] {
            match branch {
                Branch::Leaf(value) => finite(value, "a leaf")?,
                Branch::Node(child) => {
                    ensure!(child < count, Model, "node {index} leads to node {child} of {count}");
                    ensure!(child > index, Model, "node {index} leads back to node {child}, as in a cycle");
                    parents[child] += 1;
                }
            }
        }
    }
    ensure!(parents[1..].iter().all(|&n| n == 1), Model, "a node has no parent, or more than one");
    Ok(())
}
