//! Features rewritten as sums of 16-bit integral entries.
//!
//! Entries wrap, so a sum of them is right only if the true result fits in 16 bits. Most features
//! fit whole. The others are cut into pieces that do.

use super::lbp::CodeSet;
use super::planes::{Corner, Plane};
use super::reference::lbp_cell;
use crate::model::xml::{HaarFeature, Rect};

/// The most pixels whose sum always fits in a `u16`.
const PIECE_PIXELS: usize = u16::MAX as usize / 255;

/// A node's decision, over its corners `a`, `b`, `c` and so on.
///
/// A `limit` is the threshold times 65,536, because the kernel widens a value by moving it to the
/// top of a 32-bit lane. Scaling by a power of two changes no rounding.
#[derive(Clone, Copy, Debug)]
pub(super) enum Test {
    /// `a + b - c - d + weight * (e - f)`: two rectangles that share a side.
    Edge { weight: i16, limit: f32 },
    /// `a + b - c - d + weight * (e + f - g - h)`: any two rectangles.
    Line { weight: i16, limit: f32 },
    /// `weight * (a + b + c + d - 2 * (e + f + g + h) + 4 * i)`: four quarters.
    Checker { weight: i16, limit: f32 },
    /// Any Haar feature: rectangles of so many pieces each, combined in floating point.
    Rects { pieces: [u16; 3], weights: [f32; 3], threshold: f32 },
    /// An LBP grid's 16 corners, row by row, and a bit for each code.
    Grid { codes: CodeSet },
    /// An LBP grid of nine large cells, of so many pieces each.
    Cells { pieces: u16, codes: CodeSet },
}

/// The two corners that a rectangle's sum adds, then the two that it subtracts.
fn corners(Rect { x, y, width, height }: Rect, plane: Plane) -> [Corner; 4] {
    let points = if plane == Plane::Tilted {
        [(x, y), (x + width - height, y + width + height), (x - height, y + height), (x + width, y + width)]
    } else {
        [(x, y), (x + width, y + height), (x + width, y), (x, y + height)]
    };
    points.map(|(x, y)| Corner::new(plane, x, y))
}

/// Appends the corners of pieces that tile `rect` and whose sums fit; returns how many pieces.
pub(super) fn push_pieces(rect: Rect, plane: Plane, out: &mut Vec<Corner>) -> u16 {
    let tilted = plane == Plane::Tilted;
    let most = if tilted { PIECE_PIXELS / 2 } else { PIECE_PIXELS };
    let (across, down) = (rect.width.clamp(1, most), rect.height.clamp(1, most));
    let count = |(across, down)| rect.width.div_ceil(across) * rect.height.div_ceil(down);
    let size = std::cmp::min_by_key((across, most / across), (most / down, down), |&size| count(size));
    for v in (0..rect.height).step_by(size.1) {
        for u in (0..rect.width).step_by(size.0) {
            let (x, y) = if tilted { (rect.x + u - v, rect.y + u + v) } else { (rect.x + u, rect.y + v) };
            let (width, height) = (size.0.min(rect.width - u), size.1.min(rect.height - v));
            out.extend(corners(Rect { x, y, width, height }, plane));
        }
    }
    count(size) as u16
}

/// Appends the corners of an LBP node and returns its test.
pub(super) fn lbp(first: Rect, words: [u32; 8], out: &mut Vec<Corner>) -> Test {
    let codes = CodeSet::of_codes(words);
    if first.width * first.height <= PIECE_PIXELS {
        let (x, y) = (|i| first.x + i % 4 * first.width, |i| first.y + i / 4 * first.height);
        out.extend((0..16usize).map(|i| Corner::new(Plane::Sums, x(i), y(i))));
        return Test::Grid { codes };
    }
    let pieces: [u16; 9] = std::array::from_fn(|cell| push_pieces(lbp_cell(first, cell), Plane::Sums, out));
    Test::Cells { pieces: pieces[0], codes }
}

/// Appends the corners of a Haar node and returns its test.
pub(super) fn haar(feature: &HaarFeature, threshold: f32, out: &mut Vec<Corner>) -> Test {
    let plane = if feature.tilted { Plane::Tilted } else { Plane::Sums };
    if fits_whole(feature)
        && let Some((test, corners)) = whole(feature, plane, threshold * 65536.0)
    {
        out.extend(corners);
        return test;
    }
    let (mut pieces, mut weights) = ([0; 3], [0.0; 3]);
    for (i, &(rect, weight)) in feature.rects.iter().enumerate() {
        (pieces[i], weights[i]) = (push_pieces(rect, plane, out), weight);
    }
    Test::Rects { pieces, weights, threshold }
}

/// The cheapest fixed formula for the feature, if it has one.
fn whole(feature: &HaarFeature, plane: Plane, limit: f32) -> Option<(Test, Vec<Corner>)> {
    let mut merged: Vec<(Corner, i32)> = Vec::new();
    for &(rect, weight) in &feature.rects {
        for (corner, sign) in corners(rect, plane).into_iter().zip([1, 1, -1, -1]) {
            match merged.iter_mut().find(|(seen, _)| *seen == corner) {
                Some((_, factor)) => *factor += sign * weight as i32,
                None => merged.push((corner, sign * weight as i32)),
            }
        }
    }
    merged.retain(|&(_, factor)| factor != 0);
    merged.sort_by_key(|&(_, factor)| (factor.abs(), -factor));
    let (points, factors): (Vec<_>, Vec<_>) = merged.into_iter().unzip();
    match (&factors[..], &feature.rects[..]) {
        (&[1, 1, -1, -1, e, f], _) if e == -f => Some((Test::Edge { weight: e as i16, limit }, points)),
        ([1, 1, 1, 1, -2, -2, -2, -2, 4] | [-1, -1, -1, -1, 2, 2, 2, 2, -4], _) => {
            Some((Test::Checker { weight: factors[0] as i16, limit }, points))
        }
        (_, &[(first, sign), (second, weight)]) if sign.abs() == 1.0 => {
            let mut points = [corners(first, plane), corners(second, plane)].concat();
            points[..4].rotate_left(if sign < 0.0 { 2 } else { 0 });
            Some((Test::Line { weight: weight as i16, limit }, points))
        }
        _ => None,
    }
}

/// Whether, on any image, the feature's value fits in an `i16` and OpenCV's floating-point sum of
/// its rectangles is free of rounding.
fn fits_whole(feature: &HaarFeature) -> bool {
    let exact = |&(rect, weight): &(Rect, f32)| {
        let most = f64::from(weight.abs()) * (2 * 255 * (rect.width * rect.height).max(1)) as f64;
        weight.fract() == 0.0 && weight.abs() <= 1024.0 && most <= f64::from(1 << 22)
    };
    if !feature.rects.iter().all(exact) {
        return false;
    }
    // Along the diagonals a tilted rectangle is upright, with a pixel at every other point.
    let spans = |rect: Rect| {
        let [x, y, width, height] = [rect.x, rect.y, rect.width, rect.height].map(|n| n as i64);
        if feature.tilted {
            [x + y..x + y + 2 * width, y - x..y - x + 2 * height]
        } else {
            [x..x + width, y..y + height]
        }
    };
    let rects: Vec<_> = feature.rects.iter().map(|&(rect, weight)| (spans(rect), weight as i64)).collect();
    let [us, vs] = [0, 1].map(|axis| {
        let mut cuts: Vec<_> =
            rects.iter().flat_map(|(span, _)| [span[axis].start, span[axis].end]).collect();
        cuts.sort_unstable();
        cuts
    });
    let (mut added, mut subtracted) = (0, 0);
    for (u, v) in us.windows(2).flat_map(|u| vs.windows(2).map(move |v| (u, v))) {
        let covering =
            rects.iter().filter(|([across, down], _)| across.contains(&u[0]) && down.contains(&v[0]));
        let weight: i64 = covering.map(|(_, weight)| weight).sum();
        let points = (u[1] - u[0]) * (v[1] - v[0]);
        let pixels = if feature.tilted { (points + 1) / 2 } else { points };
        added += pixels * weight.max(0);
        subtracted += pixels * (-weight).max(0);
    }
    255 * added.max(subtracted) <= i64::from(i16::MAX)
}
