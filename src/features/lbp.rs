//! Multi-block local binary patterns.

use fearless_simd::prelude::*;
use serde::{Deserialize, Serialize};

use super::haar::{grid_fits, placements};
use super::{Points, Probe};
use crate::image::Size;
use crate::simd::load;

/// A cell's sum must fit 16 bits.
const MAX_CELL_AREA: usize = 257;
/// The outer cells, clockwise from the top left, by their top-left corner in the 4x4 corners.
const RING: [usize; 8] = [0, 1, 2, 6, 10, 9, 8, 4];
const CENTRE: usize = 5;

/// A 3x3 grid of cells. Its code has a bit for each outer cell whose sum is at least the centre's,
/// from 128 at the top left, clockwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Lbp {
    /// The left edge.
    pub x: u8,
    /// The top edge.
    pub y: u8,
    /// The width of one cell.
    pub width: u8,
    /// The height of one cell.
    pub height: u8,
}

impl Lbp {
    /// Every feature of a window.
    ///
    /// ```
    /// use boostcascade::{features::Lbp, image::Size};
    /// assert_eq!(Lbp::all(Size { width: 24, height: 24 }).count(), 8464);
    /// ```
    pub fn all(window: Size) -> impl Iterator<Item = Self> {
        let features = placements(window, [3, 3]).map(|[x, y, width, height]| Self { x, y, width, height });
        features.filter(move |feature| feature.fits(window))
    }

    pub(super) fn fits(&self, window: Size) -> bool {
        grid_fits([self.x, self.y, self.width, self.height], [3, 3], window)
            && usize::from(self.width) * usize::from(self.height) <= MAX_CELL_AREA
    }

    pub(super) fn rectangles(&self) -> Vec<([u8; 4], i8)> {
        let Self { x, y, width, height } = *self;
        vec![([x, y, 3 * width, 3 * height], 1), ([x + width, y + height, width, height], -1)]
    }

    pub(super) fn points(&self) -> Points {
        Points::from_fn(|i| [0, self.x + i as u8 % 4 * self.width, self.y + i as u8 / 4 * self.height])
    }
}

#[inline(always)]
fn cell<S: Simd>(corners: &[S::u16s; 16], first: usize) -> S::u16s {
    (corners[first + 5] - corners[first + 4]) - (corners[first + 1] - corners[first])
}

/// # Safety
/// As many values as a vector has bytes, from `lane` past each offset, must lie in `sums`.
#[inline(always)]
pub(super) unsafe fn read<S: Simd>(simd: S, probe: &Probe, sums: &[u16], lane: usize) -> [S::i16s; 2] {
    let zero = S::u16s::splat(simd, 0);
    let mut codes = [zero; 2];
    for (half, code) in codes.iter_mut().enumerate() {
        let mut corners = [zero; 16];
        for (corner, &offset) in corners.iter_mut().zip(&probe.offsets) {
            // SAFETY: the caller's promise.
            *corner = unsafe { load(simd, sums, lane + half * S::u16s::LEN + offset as usize) };
        }
        let centre = cell::<S>(&corners, CENTRE);
        for (index, first) in RING.into_iter().enumerate() {
            *code |=
                cell::<S>(&corners, first).simd_ge(centre).select(S::u16s::splat(simd, 128 >> index), zero);
        }
    }
    let (even, odd) = codes[0].deinterleave(codes[1]);
    [even.bitcast(), odd.bitcast()]
}
