//! The modified census transform.

use fearless_simd::prelude::*;
use serde::{Deserialize, Serialize};

use super::Probe;
use super::haar::grid_fits;
use crate::image::Size;
use crate::simd::load;

/// A 3x3 square of pixels. Its code has a bit for each pixel above the square's mean, from 256 at
/// the top left, row by row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Mct {
    /// The left edge.
    pub x: u8,
    /// The top edge.
    pub y: u8,
}

impl Mct {
    /// Every position in a window.
    ///
    /// ```
    /// use boostcascade::{features::Mct, image::Size};
    /// assert_eq!(Mct::all(Size { width: 22, height: 22 }).count(), 400);
    /// ```
    pub fn all(window: Size) -> impl Iterator<Item = Self> {
        let starts = |len: usize| 0..(len as u8).saturating_sub(2);
        starts(window.height).flat_map(move |y| starts(window.width).map(move |x| Self { x, y }))
    }

    pub(super) fn fits(&self, window: Size) -> bool {
        grid_fits([self.x, self.y, 1, 1], [3, 3], window)
    }
}

/// # Safety
/// As many values as a vector has bytes, from `lane` past the first offset, must lie in `codes`.
#[inline(always)]
pub(super) unsafe fn read<S: Simd>(simd: S, probe: &Probe, codes: &[u16], lane: usize) -> [S::i16s; 2] {
    let at = lane + probe.offsets[0] as usize;
    // SAFETY: the caller's promise.
    let (low, high): (S::u16s, S::u16s) =
        unsafe { (load(simd, codes, at), load(simd, codes, at + S::u16s::LEN)) };
    let (even, odd) = low.deinterleave(high);
    // Lanes with no window may hold what other planes left in the buffer.
    [(even & 511).bitcast(), (odd & 511).bitcast()]
}
