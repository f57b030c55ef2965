//! Features of a depth window. The window is a square of cells, whatever its size in pixels, and
//! every feature reads means of blocks of cells. Holes enter no mean; a block of nothing else is
//! taken to lie infinitely far away, as what a camera cannot see beside a head usually does.

use std::collections::BTreeSet;

use fearless_simd::prelude::*;
use fearless_simd::{i32x16, mask32x16};
use serde::{Deserialize, Serialize};

use super::{Comparison, Mct};
use crate::image::{DepthIntegral, Size, sum_and_count};

/// The differences in one weak classifier, each of which gives a bit.
pub const DIFFERENCES: usize = 8;
/// The greatest number of blocks that a window's side is cut into.
const MOST_BLOCKS: usize = 12;
/// Places in a window are fractions of its side, with this many bits.
const FRACTION_BITS: u32 = 16;

/// A kind of depth feature. A cascade uses one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum DepthFamily {
    /// I-MCTBoost: thresholded differences between the centre's depth and blocks' mean depths,
    /// which comparisons of the relief may follow.
    Differences,
    /// The modified census transform of the cells' mean depths.
    Census,
}

impl DepthFamily {
    /// The cells along a window's side.
    pub const fn cells(self) -> usize {
        match self {
            Self::Differences => 2 * MOST_BLOCKS,
            Self::Census => 22,
        }
    }

    /// The length of a table.
    pub fn bins(self) -> usize {
        match self {
            Self::Differences => 1 << DIFFERENCES,
            Self::Census => 512,
        }
    }

    /// The shape of a training sample in bytes: a total for each corner of a cell.
    pub fn sample_size(self) -> Size {
        Size { width: (self.cells() + 1) * size_of::<u64>(), height: self.cells() + 1 }
    }

    /// Where the given edge between cells lies along the window's side.
    #[inline(always)]
    fn fraction(self, edge: u8) -> i32 {
        ((usize::from(edge) << FRACTION_BITS).div_ceil(self.cells())) as i32
    }

    /// The same in a frame of `len` pixels, for a window that begins at `start`.
    #[inline(always)]
    pub(super) fn pixel(self, edge: u8, start: i32, side: i32, len: usize) -> usize {
        let offset = (self.fraction(edge) * side + (1 << (FRACTION_BITS - 1))) >> FRACTION_BITS;
        (start + offset).clamp(0, len as i32) as usize
    }

    /// Appends the sample of a window. Features have the same codes on it as in the frame.
    pub(crate) fn sample(self, integral: DepthIntegral, square: Square, into: &mut Vec<u8>) {
        let [width, height] = integral.size();
        let edges = |start: i32, len: usize| -> Vec<usize> {
            (0..=self.cells() as u8).map(|edge| self.pixel(edge, start, square.side, len)).collect()
        };
        let columns = edges(square.left, width);
        for row in edges(square.top, height) {
            columns.iter().for_each(|column| into.extend(integral.totals()[row * (width + 1) + column]));
        }
    }
}

/// A rectangle of cells, by the edges between them: each span is a first and a last edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Block {
    /// The left and right edges.
    pub across: [u8; 2],
    /// The top and bottom edges.
    pub down: [u8; 2],
}

impl Block {
    /// The four cells whose mean is the depth at the window's centre.
    pub const CENTRE: Self = Self { across: Self::MIDDLE, down: Self::MIDDLE };
    const MIDDLE: [u8; 2] = [MOST_BLOCKS as u8 - 1, MOST_BLOCKS as u8 + 1];

    /// Every way to cut a side into 1 to 12 blocks and slide one by half its size, with its ends
    /// rounded to the nearest edge.
    fn spans() -> impl Iterator<Item = [u8; 2]> {
        let edge = |halves: usize, blocks: usize| ((2 * MOST_BLOCKS * halves + blocks) / (2 * blocks)) as u8;
        (1..=MOST_BLOCKS).flat_map(move |n| (0..2 * n - 1).map(move |at| [edge(at, n), edge(at + 2, n)]))
    }

    /// The paper's 20,736 blocks, less those that rounding makes equal to another.
    pub fn all() -> Vec<Self> {
        let spans: BTreeSet<_> = Self::spans().collect();
        spans.iter().flat_map(|&down| spans.iter().map(move |&across| Self { across, down })).collect()
    }
}

/// One bit: whether the depth at the centre, less the block's mean depth, reaches a threshold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Difference {
    /// What the centre is compared with.
    pub block: Block,
    /// In millimetres. Both means are rounded down to whole ones.
    pub threshold_mm: i16,
}

/// What turns a depth window into the index of a table entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum DepthFeature {
    /// Difference k gives bit k.
    Differences([Difference; DIFFERENCES]),
    /// A bit for each of nine cells that is farther than the mean of those with readings.
    Census(Mct),
    /// Comparison k gives bit k. These come last in a cascade, as its second look.
    Relief([Comparison; DIFFERENCES]),
}

impl DepthFeature {
    /// The family it belongs to.
    pub fn family(&self) -> DepthFamily {
        match self {
            Self::Differences(_) | Self::Relief(_) => DepthFamily::Differences,
            Self::Census(_) => DepthFamily::Census,
        }
    }

    /// Whether it belongs to the second look.
    pub fn reads_relief(&self) -> bool {
        matches!(self, Self::Relief(_))
    }

    /// The blocks that it reads.
    pub fn blocks(&self) -> Vec<Block> {
        match *self {
            Self::Differences(bits) => bits.iter().map(|bit| bit.block).collect(),
            Self::Relief(bits) => bits.iter().flat_map(Comparison::blocks).collect(),
            Self::Census(Mct { x, y }) => {
                let span = |first: u8, step: u8| [step, step + 1].map(|edge| first.saturating_add(edge));
                (0..9).map(|cell| Block { across: span(x, cell % 3), down: span(y, cell / 3) }).collect()
            }
        }
    }

    /// Whether it is well formed and lies inside the window.
    pub fn fits(&self) -> bool {
        if let Self::Relief(bits) = self {
            return bits.iter().all(Comparison::fits);
        }
        let fits = |[first, last]: [u8; 2]| first < last && usize::from(last) <= self.family().cells();
        self.blocks().iter().all(|block| fits(block.across) && fits(block.down))
    }
}

/// A window, in pixels. What overhangs the frame counts as holes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Square {
    pub left: i32,
    pub top: i32,
    pub side: i32,
}

impl Square {
    /// The window whose central cells hold this pixel.
    #[inline(always)]
    pub fn about(x: usize, y: usize, side: i32) -> Self {
        Self { left: x as i32 - side / 2, top: y as i32 - side / 2, side }
    }

    pub fn centre(&self) -> [f32; 2] {
        [self.left, self.top].map(|start| start as f32 + self.side as f32 / 2.0)
    }

    /// The mean depth of [`Block::CENTRE`].
    #[inline(always)]
    pub fn centre_depth(&self, integral: DepthIntegral) -> i32 {
        let [width, height] = integral.size();
        let edge = |start: i32, end: usize, len: usize| {
            DepthFamily::Differences.pixel(Block::MIDDLE[end], start, self.side, len)
        };
        let at = |right: usize, lower: usize| {
            let index = edge(self.top, lower, height) * (width + 1) + edge(self.left, right, width);
            u64::from_le_bytes(integral.totals()[index])
        };
        let (sum, count) = sum_and_count(block_total([at(0, 0), at(1, 0), at(0, 1), at(1, 1)]));
        (sum as f64 / count.max(1) as f64) as i32
    }
}

/// From the top-left, top-right, bottom-left and bottom-right corners.
#[inline(always)]
pub(super) fn block_total([a, b, c, d]: [u64; 4]) -> u64 {
    a.wrapping_add(d).wrapping_sub(b).wrapping_sub(c)
}

/// A window on its way through the cascade.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct DepthWindow {
    pub square: Square,
    pub centre_depth: i32,
    pub sum: i32,
}

impl DepthWindow {
    #[inline(always)]
    pub fn new(square: Square, integral: DepthIntegral) -> Self {
        Self { square, centre_depth: square.centre_depth(integral), sum: 0 }
    }
}

/// The most windows in one call of [`DepthProbe::codes`].
pub(crate) const PROBED_AT_ONCE: usize = 32;

/// Room for the steps of [`DepthProbe::codes`].
#[derive(Default)]
#[repr(align(64))]
pub(crate) struct Scratch {
    corners: [[[i32; 16]; 2]; PROBED_AT_ONCE],
    cells: [[[i32; 16]; 2]; PROBED_AT_ONCE],
    codes: [u16; PROBED_AT_ONCE],
}

/// A feature laid out for vectors. Neighbouring windows differ in size, so the lanes are not
/// windows, as they are on a pyramid, but the sixteen edges of one window's blocks.
#[derive(Clone, Copy, Debug)]
pub(crate) struct DepthProbe {
    across: [i32; 16],
    down: [i32; 16],
    /// A bit is set when the block's mean is below the centre's depth plus this.
    limits: [i64; DIFFERENCES],
    family: DepthFamily,
}

impl DepthProbe {
    /// There is none for a feature of the second look.
    pub fn new(feature: &DepthFeature) -> Option<Self> {
        let (edges, limits): ([[u8; 2]; 16], _) = match *feature {
            DepthFeature::Differences(bits) => {
                let edge = |lane: usize| {
                    let Block { across, down } = bits[lane % DIFFERENCES].block;
                    [across[lane / DIFFERENCES], down[lane / DIFFERENCES]]
                };
                (std::array::from_fn(edge), bits.map(|bit| 1 - i64::from(bit.threshold_mm)))
            }
            DepthFeature::Census(Mct { x, y }) => {
                (std::array::from_fn(|lane| [x + lane as u8 % 4, y + lane as u8 / 4]), [0; DIFFERENCES])
            }
            DepthFeature::Relief(_) => return None,
        };
        let family = feature.family();
        let [across, down] = [0, 1].map(|axis| edges.map(|edge| family.fraction(edge[axis])));
        Some(Self { across, down, limits, family })
    }

    /// The bins of up to [`PROBED_AT_ONCE`] windows, each below the family's count of them.
    /// Each step is done for all of them before the next: one window's steps form a chain too long
    /// for a CPU to overlap with another's.
    #[inline(always)]
    pub fn codes<'a, S: Simd>(
        &self,
        simd: S,
        integral: DepthIntegral,
        windows: &[DepthWindow],
        scratch: &'a mut Scratch,
    ) -> &'a [u16] {
        let ([width, height], len) = (integral.size().map(|len| len as i32), windows.len());
        let (corners, codes) = (&mut scratch.corners[..len], &mut scratch.codes[..len]);
        for ([falling, rising], DepthWindow { square, .. }) in corners.iter_mut().zip(windows) {
            let columns = edges(simd, &self.across, square.left, square.side, width);
            let rows = edges(simd, &self.down, square.top, square.side, height) * (width + 1);
            // A block's top-left and bottom-right corners, and its other two. A census needs only
            // the first vector, which is then its grid.
            (rows + columns).store_array(falling);
            (rows + columns.rotate_elements_left::<DIFFERENCES>()).store_array(rising);
        }
        let at = |index: i32| {
            // SAFETY: every index is one of `rows` plus one of `columns`. `edges` clamps those to the
            // frame, and an integral has a total for each of the frame's corners.
            u64::from_le_bytes(unsafe { *integral.totals().get_unchecked(index as u32 as usize) })
        };
        if self.family == DepthFamily::Differences {
            for ((code, [falling, rising]), window) in codes.iter_mut().zip(&*corners).zip(windows) {
                let mut bits = 0;
                for bit in (0..DIFFERENCES).rev() {
                    let other = bit + DIFFERENCES;
                    let total = block_total([
                        at(falling[bit]),
                        at(rising[bit]),
                        at(rising[other]),
                        at(falling[other]),
                    ]);
                    let (sum, count) = sum_and_count(total);
                    // Multiplied out: no division, and not negative for a block of holes.
                    let shortfall = sum - (i64::from(window.centre_depth) + self.limits[bit]) * count;
                    bits = bits << 1 | (shortfall as u64) >> 63;
                }
                *code = bits as u16;
            }
            return codes;
        }
        for ([sums, counts], [grid, _]) in scratch.cells.iter_mut().zip(&*corners) {
            for cell in 0..9 {
                let first = cell / 3 * 4 + cell % 3;
                let total = block_total([
                    at(grid[first]),
                    at(grid[first + 1]),
                    at(grid[first + 4]),
                    at(grid[first + 5]),
                ]);
                // A cell has under 2^14 pixels, so its sum fits.
                let (sum, count) = sum_and_count(total);
                (sums[8 - cell], counts[8 - cell]) = (sum as i32, count as i32);
            }
        }
        for (code, [sums, counts]) in codes.iter_mut().zip(&scratch.cells) {
            *code = census(i32x16::load_array_ref(simd, sums), i32x16::load_array_ref(simd, counts));
        }
        codes
    }
}

#[inline(always)]
fn edges<S: Simd>(simd: S, fractions: &[i32; 16], start: i32, side: i32, len: i32) -> i32x16<S> {
    let offsets =
        (i32x16::load_array_ref(simd, fractions) * side + (1 << (FRACTION_BITS - 1))) >> FRACTION_BITS;
    (offsets + start).max(0).min(len)
}

/// Lanes past the ninth hold no readings. Means are whole millimetres, so their sum is exact.
#[inline(always)]
fn census<S: Simd>(sums: i32x16<S>, counts: i32x16<S>) -> u16 {
    let float = |values: i32x16<S>| values.to_float::<fearless_simd::f32x16<S>>();
    let means: i32x16<S> = (float(sums) / float(counts.max(1))).to_int();
    let holes: mask32x16<S> = counts.simd_eq(0);
    let holes = holes.to_bitmask() as u16;
    let farther = (means * holes.count_zeros() as i32).simd_gt(means.reduce_sum()).to_bitmask() as u16;
    (farther | holes) & 511
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_are_the_papers_to_the_nearest_cell() {
        assert_eq!(Block::spans().count().pow(2), 20_736);
        assert_eq!(Block::spans().take(4).collect::<Vec<_>>(), [[0, 24], [0, 12], [6, 18], [12, 24]]);
        // Fifths: 4.8 cells long, sliding by 2.4.
        assert_eq!(Block::spans().skip(16).take(3).collect::<Vec<_>>(), [[0, 5], [2, 7], [5, 10]]);
        assert!(Block::all().contains(&Block::CENTRE));
    }
}
