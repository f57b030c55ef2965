//! Haar-like features: two, three or four equal cells side by side.

use fearless_simd::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Points, Probe};
use crate::image::{HAAR_GAIN, Size};
use crate::simd::load;

/// Weights are in 1/4096.
const WEIGHT_BITS: u32 = 12;

/// How a Haar feature's cells lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum HaarShape {
    /// The right cell against the left.
    TwoAcross,
    /// The lower cell against the upper.
    TwoDown,
    /// The middle cell against its left and right neighbours.
    ThreeAcross,
    /// The middle cell against those above and below it.
    ThreeDown,
    /// One diagonal against the other.
    Four,
}

impl HaarShape {
    /// All five.
    pub const ALL: [Self; 5] =
        [Self::TwoAcross, Self::TwoDown, Self::ThreeAcross, Self::ThreeDown, Self::Four];

    /// The cells across and down, and the positive ones among them.
    fn grid(self) -> ([u8; 2], &'static [[u8; 2]]) {
        match self {
            Self::TwoAcross => ([2, 1], &[[1, 0]]),
            Self::TwoDown => ([1, 2], &[[0, 1]]),
            Self::ThreeAcross => ([3, 1], &[[1, 0]]),
            Self::ThreeDown => ([1, 3], &[[0, 1]]),
            Self::Four => ([2, 2], &[[0, 0], [1, 1]]),
        }
    }
}

/// The mean of the positive cells minus the mean of all cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Haar {
    /// How the cells lie.
    pub shape: HaarShape,
    /// The left edge.
    pub x: u8,
    /// The top edge.
    pub y: u8,
    /// The width of one cell.
    pub width: u8,
    /// The height of one cell.
    pub height: u8,
}

impl Haar {
    /// Every feature of a window.
    ///
    /// ```
    /// use boostcascade::{features::Haar, image::Size};
    /// assert_eq!(Haar::all(Size { width: 24, height: 24 }).count(), 162_336);
    /// ```
    pub fn all(window: Size) -> impl Iterator<Item = Self> {
        HaarShape::ALL.into_iter().flat_map(move |shape| {
            placements(window, shape.grid().0).map(move |[x, y, width, height]| Self {
                shape,
                x,
                y,
                width,
                height,
            })
        })
    }

    pub(super) fn fits(&self, window: Size) -> bool {
        grid_fits([self.x, self.y, self.width, self.height], self.shape.grid().0, window)
    }

    /// The whole feature with weight -1, then each positive cell with the weight that cancels it.
    pub fn weighted_rectangles(&self) -> impl Iterator<Item = ([u8; 4], i8)> + use<> {
        let (([across, down], cells), Self { x, y, width, height, .. }) = (self.shape.grid(), *self);
        let weight = (across * down) as i8 / cells.len() as i8;
        let cells = cells.iter().map(move |[i, j]| ([x + i * width, y + j * height, width, height], weight));
        std::iter::once(([x, y, across * width, down * height], -1)).chain(cells)
    }

    pub(super) fn rectangles(&self) -> Vec<([u8; 4], i8)> {
        self.weighted_rectangles().map(|(rectangle, weight)| (rectangle, weight.signum())).collect()
    }

    /// What one step of a binning with this scale is, as the weighted sum over the deviation.
    pub(crate) fn step(&self, scale: u8) -> f64 {
        f64::from(1u32 << (WEIGHT_BITS + 16)) / (f64::from(-self.weights(scale)[0]) * f64::from(HAAR_GAIN))
    }

    pub(super) fn weights(&self, scale: u8) -> [i32; 3] {
        let [across, down] = self.shape.grid().0.map(i32::from);
        let area = across * down * i32::from(self.width) * i32::from(self.height);
        let unit = ((i32::from(scale) << WEIGHT_BITS) / area).max(1);
        let mut weights = self.weighted_rectangles().map(|(_, weight)| i32::from(weight) * unit);
        [(); 3].map(|()| weights.next().unwrap_or(0))
    }

    pub(super) fn points(&self) -> Points {
        let mut rectangles = self.weighted_rectangles();
        let rectangles = [(); 4].map(|()| rectangles.next().unwrap_or_default().0);
        Points::from_fn(|i| {
            let [x, y, width, height] = rectangles[i / 4];
            [0, x + width * (i as u8 & 1), y + height * (i as u8 >> 1 & 1)]
        })
    }
}

/// The x, y, cell width and cell height of each way to put a grid of equal cells in the window.
pub(super) fn placements(window: Size, [across, down]: [u8; 2]) -> impl Iterator<Item = [u8; 4]> {
    let along = |len: u8, cells: u8| {
        (1..=len / cells).flat_map(move |cell| (0..=len - cell * cells).map(move |at| (at, cell)))
    };
    along(window.height as u8, down).flat_map(move |(y, height)| {
        along(window.width as u8, across).map(move |(x, width)| [x, y, width, height])
    })
}

pub(super) fn grid_fits(placement: [u8; 4], grid: [u8; 2], window: Size) -> bool {
    let ([x, y, width, height], [across, down]) = (placement.map(usize::from), grid.map(usize::from));
    width > 0 && height > 0 && x + across * width <= window.width && y + down * height <= window.height
}

/// # Safety
/// As many values as a vector has bytes, from `lane` past each offset, must lie in `sums`.
#[inline(always)]
pub(super) unsafe fn read<S: Simd>(simd: S, probe: &Probe, sums: &[u32], lane: usize) -> [S::i16s; 2] {
    let mut quarters = [S::i32s::splat(simd, 0); 4];
    for (corners, &weight) in probe.offsets.as_chunks::<4>().0.iter().zip(&probe.weights) {
        if weight == 0 {
            break;
        }
        for (quarter, total) in quarters.iter_mut().enumerate() {
            let at = lane + quarter * S::u32s::LEN;
            // SAFETY: the caller's promise.
            let sum: S::u32s = unsafe {
                load::<S, S::u32s>(simd, sums, at + corners[0] as usize)
                    - load::<S, S::u32s>(simd, sums, at + corners[1] as usize)
                    - load::<S, S::u32s>(simd, sums, at + corners[2] as usize)
                    + load::<S, S::u32s>(simd, sums, at + corners[3] as usize)
            };
            *total += sum.bitcast::<S::i32s>() * weight;
        }
    }
    let [a, b, c, d] = quarters;
    let low = (a >> WEIGHT_BITS).saturating_narrow(b >> WEIGHT_BITS);
    low.deinterleave((c >> WEIGHT_BITS).saturating_narrow(d >> WEIGHT_BITS)).into()
}
