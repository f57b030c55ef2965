//! Merging the many windows that accept one object into one box.

use std::collections::HashMap;

use crate::cancel::until_stopped;

/// A window joins the strongest group whose first window it overlaps by this share of their union.
const JOINING_OVERLAP: f32 = 0.4;
/// A group goes if a stronger one shares this much of the smaller box: it is a part or a surround.
const NESTED_SHARE: f32 = 0.5;
/// What a window counts for just by passing, beside its margin.
const BASE_WEIGHT: f32 = 0.5;
/// Refiners can multiply a strength, and enlarge a box, far past any use. These keep the weighted
/// sums finite and the grid small.
const STRONGEST: f32 = 1e9;
const MOST_CELLS_ACROSS: f32 = 128.0;

/// A box by its middle and size.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Bounds {
    pub centre: [f32; 2],
    pub size: [f32; 2],
}

impl Bounds {
    pub fn from_corner([x, y, width, height]: [f32; 4]) -> Self {
        Self { centre: [x + width / 2.0, y + height / 2.0], size: [width, height] }
    }

    /// As x, y, width and height, once moved by `shift` and cut to an image of `size`.
    pub fn clipped(&self, shift: [f32; 2], size: [f32; 2]) -> [f32; 4] {
        let corner = |side: f32| {
            [0, 1]
                .map(|axis| (shift[axis] + self.centre[axis] + side * self.size[axis]).clamp(0.0, size[axis]))
        };
        let ([left, top], [right, bottom]) = (corner(-0.5), corner(0.5));
        [left, top, right - left, bottom - top]
    }

    pub fn area(&self) -> f32 {
        self.size[0] * self.size[1]
    }

    pub fn shared_area(&self, other: &Self) -> f32 {
        let along = |axis: usize| {
            let (a, b) = (self.size[axis], other.size[axis]);
            ((a + b) / 2.0 - (self.centre[axis] - other.centre[axis]).abs()).min(a.min(b)).max(0.0)
        };
        along(0) * along(1)
    }

    /// Intersection over union.
    pub fn overlap(&self, other: &Self) -> f32 {
        let shared = self.shared_area(other);
        shared / (self.area() + other.area() - shared)
    }
}

/// An accepted window, or a group of them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Hit {
    pub bounds: Bounds,
    pub angle: f32,
    /// A window's margin, or a group's strength.
    pub strength: f32,
    /// The caller's number for it; a group has that of its strongest window.
    pub source: usize,
}

/// Boxes by the cells that they cover, so that grouping is linear in the number of windows.
struct Grid {
    cell: f32,
    cells: HashMap<[i32; 2], Vec<usize>>,
}

impl Grid {
    fn suiting(hits: &[Hit]) -> Self {
        let sides = || hits.iter().map(|hit| hit.bounds.area().sqrt());
        let (smallest, largest) = (sides().fold(f32::INFINITY, f32::min), sides().fold(0.0, f32::max));
        Self { cell: (4.0 * smallest.max(1.0)).max(largest / MOST_CELLS_ACROSS), cells: HashMap::new() }
    }

    fn covered(&self, bounds: &Bounds) -> impl Iterator<Item = [i32; 2]> + use<> {
        let index = |axis: usize, side: f32| {
            ((bounds.centre[axis] + side * bounds.size[axis]) / self.cell).floor() as i32
        };
        let (xs, ys) = (index(0, -0.5)..=index(0, 0.5), index(1, -0.5)..=index(1, 0.5));
        ys.flat_map(move |y| xs.clone().map(move |x| [x, y]))
    }

    fn insert(&mut self, bounds: &Bounds, index: usize) {
        self.covered(bounds).for_each(|cell| self.cells.entry(cell).or_default().push(index));
    }

    /// The first box that meets `bounds` and passes the test.
    fn first(&self, bounds: &Bounds, test: impl Fn(usize) -> bool) -> Option<usize> {
        let cells = self.covered(bounds).filter_map(|cell| self.cells.get(&cell));
        cells.filter_map(|indices| indices.iter().copied().find(|&index| test(index))).min()
    }
}

struct Group {
    leader: Hit,
    weight: f32,
    /// Weighted sums of the centre and the size.
    sums: [f32; 4],
}

fn strongest_first(hits: &mut [Hit]) {
    hits.sort_by(|a, b| b.strength.total_cmp(&a.strength));
}

/// One box per object, strongest first.
pub(crate) fn group(windows: Vec<Hit>) -> Vec<Hit> {
    group_with(windows, |_, _, _| ())
}

/// As [`group`], calling `join` as [`merge`] does.
pub(crate) fn group_with(windows: Vec<Hit>, join: impl FnMut(&Hit, &Hit, f32)) -> Vec<Hit> {
    let mut merged = merge(windows, JOINING_OVERLAP, join);
    strongest_first(&mut merged);
    let (mut kept, mut grid) = (Vec::<Hit>::new(), Grid::suiting(&merged));
    for hit in until_stopped(merged) {
        let nested = |index: usize| {
            let other = &kept[index].bounds;
            other.shared_area(&hit.bounds) >= NESTED_SHARE * other.area().min(hit.bounds.area())
        };
        if grid.first(&hit.bounds, nested).is_none() {
            grid.insert(&hit.bounds, kept.len());
            kept.push(hit);
        }
    }
    kept
}

/// Joins each window to the strongest one that it overlaps enough. A group's box is the weighted
/// mean; its strength is the root of the total weight, so many weak windows can match a strong one.
/// `join` is told each window's leader, the window, and its share of the group's weight so far.
pub(crate) fn merge(mut windows: Vec<Hit>, overlap: f32, mut join: impl FnMut(&Hit, &Hit, f32)) -> Vec<Hit> {
    strongest_first(&mut windows);
    let (mut groups, mut grid) = (Vec::<Group>::new(), Grid::suiting(&windows));
    for hit in until_stopped(windows) {
        // At such an overlap, the leader covers the window's middle.
        let middle = Bounds { size: [0.0; 2], ..hit.bounds };
        let joined = grid.first(&middle, |index| groups[index].leader.bounds.overlap(&hit.bounds) >= overlap);
        let index = joined.unwrap_or_else(|| {
            grid.insert(&hit.bounds, groups.len());
            groups.push(Group { leader: hit, weight: 0.0, sums: [0.0; 4] });
            groups.len() - 1
        });
        let (group, weight) = (&mut groups[index], (BASE_WEIGHT + hit.strength.min(STRONGEST)).powi(2));
        group.weight += weight;
        join(&group.leader, &hit, weight / group.weight);
        for (sum, value) in group.sums.iter_mut().zip([hit.bounds.centre, hit.bounds.size].as_flattened()) {
            *sum += weight * value;
        }
    }
    let merge = |group: &Group| {
        let [x, y, width, height] = group.sums.map(|sum| sum / group.weight);
        let bounds = Bounds { centre: [x, y], size: [width, height] };
        Hit { bounds, strength: group.weight.sqrt(), ..group.leader }
    };
    groups.iter().map(merge).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hit(x: f32, side: f32, margin: f32) -> Hit {
        Hit { bounds: Bounds { centre: [x, 50.0], size: [side; 2] }, angle: 0.0, strength: margin, source: 0 }
    }

    #[test]
    fn neighbours_merge_parts_go_and_strangers_stay() {
        let found = group(vec![
            hit(200.0, 40.0, 0.5),
            hit(50.0, 40.0, 3.5),
            hit(55.0, 40.0, 2.5),
            hit(45.0, 10.0, 1.0),
        ]);
        // Weights of 16 and 9.
        assert_eq!(found, [hit(51.8, 40.0, 5.0), hit(200.0, 40.0, 1.0)]);
    }

    #[test]
    fn a_vast_and_overwhelming_hit_is_grouped_like_any_other() {
        let found = group(vec![hit(50.0, 1e8, 1e25), hit(50.0, 3.0, 1.0)]);
        assert!(matches!(found[..], [Hit { bounds, .. }] if (0.99e8..1.01e8).contains(&bounds.size[0])));
    }

    #[test]
    fn a_crowd_keeps_every_member() {
        let crowd: Vec<_> =
            (0..20_000).flat_map(|i| [0.0, 2.0].map(|dx| hit(i as f32 * 20.0 + dx, 24.0, 1.0))).collect();
        assert_eq!(group(crowd).len(), 20_000);
    }
}
