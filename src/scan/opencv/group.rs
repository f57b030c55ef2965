//! OpenCV's `groupRectangles`, without comparing every pair.

use super::MAX_HITS;
use super::box_tree::{BoxTree, Point};
use crate::Result;
use crate::cancel::{self, until_stopped};
use crate::error::ensure;

/// Keeps sums and differences of edges inside an `i32`.
const MAX_COORDINATE: i32 = 1 << 28;

/// A box, from one window or from a group of them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Detection {
    /// x, y, width and height, in the image's pixels.
    pub xywh: [i32; 4],
    /// The number of windows in the group.
    pub count: u32,
    /// The largest last-stage sum among them. It can be negative.
    pub weight: f64,
}

impl Detection {
    fn point(&self) -> Point {
        let [x, y, width, height] = self.xywh;
        [x, y, x + width, y + height, self.count as i32]
    }
}

/// Averages each chain of alike boxes, keeps the groups of more than `threshold` boxes, and drops
/// those that lie inside a stronger one. A `threshold` of 0 returns the boxes as they are.
///
/// Two boxes are alike if no edge differs by more than `eps` times their mean smaller side. Each
/// box counts as one, and groups come in the order of their first boxes.
///
/// ```
/// use boostcascade::scan::opencv::{Detection, group_rectangles};
///
/// let boxes = [10, 12, 90].map(|x| Detection { xywh: [x, 0, 20, 20], count: 1, weight: 0.0 });
/// let groups = group_rectangles(boxes.to_vec(), 1, 0.2)?;
/// assert_eq!(groups, [Detection { xywh: [11, 0, 20, 20], count: 2, weight: 0.0 }]);
/// # Ok::<(), boostcascade::Error>(())
/// ```
pub fn group_rectangles(boxes: Vec<Detection>, threshold: u32, eps: f64) -> Result<Vec<Detection>> {
    ensure!(eps.is_finite() && eps >= 0.0, Input, "eps is {eps}; it must be a finite number of 0 or more");
    if threshold == 0 {
        return Ok(boxes);
    }
    ensure!(
        boxes.len() <= MAX_HITS,
        Input,
        "there are {} boxes to group; the limit is {MAX_HITS}",
        boxes.len()
    );
    for &Detection { xywh, .. } in &boxes {
        ensure!(
            xywh.iter().all(|value| (-MAX_COORDINATE..=MAX_COORDINATE).contains(value))
                && xywh[2].min(xywh[3]) >= 0,
            Input,
            "the box {xywh:?} has a negative size or a value beyond {MAX_COORDINATE}"
        );
    }
    let groups = without_enclosed(chains(&boxes, threshold, eps), eps);
    cancel::check()?;
    Ok(groups)
}

/// The means of the connected sets of more than `threshold` boxes, found by flooding.
fn chains(boxes: &[Detection], threshold: u32, eps: f64) -> Vec<Detection> {
    let mut tree = BoxTree::new(boxes.iter().map(|hit| Detection { count: 1, ..*hit }.point()));
    let (mut groups, mut members, mut seen) = (Vec::new(), Vec::new(), vec![false; boxes.len()]);
    for first in until_stopped(0..boxes.len()) {
        if seen[first] {
            continue;
        }
        // A box is alike to itself, so the first search makes it a member.
        members.clear();
        tree.take(&alike(&boxes[first], eps), &mut members);
        for searched in until_stopped(0..) {
            let Some(&member) = members.get(searched) else { break };
            seen[member as usize] = true;
            tree.take(&alike(&boxes[member as usize], eps), &mut members);
        }
        if members.len() > threshold as usize {
            groups.push(mean(members.iter().map(|&member| &boxes[member as usize])));
        }
    }
    groups
}

fn alike(hit: &Detection, eps: f64) -> impl Fn(&Point, &Point) -> bool {
    let (edges, [_, _, width, height]) = (hit.point(), hit.xywh);
    move |least, most| {
        let sides = width.min(most[2] - least[0]) + height.min(most[3] - least[1]);
        let gap = (0..4).fold(0, |gap, i| gap.max(least[i] - edges[i]).max(edges[i] - most[i]));
        f64::from(gap) <= eps * f64::from(sides) * 0.5
    }
}

fn mean<'a>(members: impl Iterator<Item = &'a Detection>) -> Detection {
    let (mut sums, mut count, mut weight) = ([0i64; 4], 0, f64::NEG_INFINITY);
    for member in members {
        sums = std::array::from_fn(|i| sums[i] + i64::from(member.xywh[i]));
        (count, weight) = (count + 1, weight.max(member.weight));
    }
    // OpenCV multiplies by a rounded reciprocal, which now and then differs from dividing.
    let share = 1.0 / count as f32;
    Detection { xywh: sums.map(|sum| (sum as f32 * share).round_ties_even() as i32), count, weight }
}

fn without_enclosed(groups: Vec<Detection>, eps: f64) -> Vec<Detection> {
    let mut tree = BoxTree::new(groups.iter().map(Detection::point));
    let mut enclosed = Vec::new();
    for outer in until_stopped(&groups) {
        let own = outer.point();
        let [dx, dy] = [2, 3].map(|side| {
            (f64::from(outer.xywh[side]) * eps).round_ties_even().min(f64::from(4 * MAX_COORDINATE)) as i32
        });
        // A group of fewer than three gives way to any other, a larger one only to a stronger.
        let weaker_than = own[4].max(3);
        let inside = |least: &Point, most: &Point| {
            let starts = most[0] >= own[0] - dx && most[1] >= own[1] - dy;
            let ends = least[2] <= own[2] + dx && least[3] <= own[3] + dy;
            starts && ends && least[4] < weaker_than
        };
        tree.take(&|least, most| inside(least, most) && (*least != own || *most != own), &mut enclosed);
    }
    let mut keep = vec![true; groups.len()];
    enclosed.iter().for_each(|&index| keep[index as usize] = false);
    // The search spares a group itself, and with it any twin, which should have fallen.
    let mut small: Vec<_> = (0..groups.len()).filter(|&index| groups[index].count < 3).collect();
    small.sort_unstable_by_key(|&index| groups[index].point());
    for pair in small.windows(2).filter(|pair| groups[pair[0]].point() == groups[pair[1]].point()) {
        (keep[pair[0]], keep[pair[1]]) = (false, false);
    }
    groups.into_iter().zip(keep).filter_map(|(group, keep)| keep.then_some(group)).collect()
}
