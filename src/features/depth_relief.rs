//! The features of the second look, which only the few windows that pass the first are worth.
//!
//! A difference of mean depths is swayed by how far away the background happens to be, and says
//! little about a surface. A window's relief is its cells' depths, cut off a little before and behind
//! its centre, and what follows from those: slopes, curvature and the direction of edges.

use std::cell::RefCell;

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i16x16, i32x16, u8x16, u16x16};
use serde::{Deserialize, Serialize};

use super::depth::{Block, DIFFERENCES, DepthFamily, DepthWindow, block_total};
use crate::InstructionSet;
use crate::image::{DepthIntegral, sum_and_count};
use crate::simd::vectorised;

/// The windows in one [`Relief`], each in a lane.
pub(crate) const RELIEF_LANES: usize = 16;
/// The measures of a cell, each from 0 to 255. See [`channels`].
pub(crate) const CHANNELS: usize = 12;
/// Millimetres from the centre's depth at which a cell's is cut off. A hole lies this far behind.
const RELIEF_MM: i32 = 300;
const CELLS: usize = DepthFamily::Differences.cells();

/// Square grids of spots, as a spot's side, the step, the first edge and the count along each axis.
/// The finest cover only the head.
const GRIDS: [[u8; 4]; 5] = [[1, 1, 6, 12], [2, 2, 5, 7], [2, 2, 0, 12], [4, 2, 0, 11], [8, 4, 0, 5]];

/// The blocks over which channels are averaged.
pub(crate) const SPOTS: [Block; 483] = {
    let (mut spots, mut filled, mut grid) = ([Block::CENTRE; 483], 0, 0);
    while grid < GRIDS.len() {
        let ([side, step, first, count], mut at) = (GRIDS[grid], 0);
        while at < count * count {
            let (x, y) = (first + at % count * step, first + at / count * step);
            spots[filled] = Block { across: [x, x + side], down: [y, y + side] };
            (filled, at) = (filled + 1, at + 1);
        }
        grid += 1;
    }
    assert!(filled == spots.len());
    spots
};

/// One bit: whether a channel's mean in a spot, perhaps less that in another, reaches a threshold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Comparison {
    /// Which measure of the cells is read.
    pub channel: u8,
    /// The number of the spot that is added.
    pub spot: u16,
    /// The number of the spot that is subtracted.
    pub less: Option<u16>,
    /// In the channel's units. Means are rounded down.
    pub threshold: i16,
}

impl Comparison {
    /// The blocks of its spots, the added one first.
    pub fn blocks(&self) -> impl Iterator<Item = Block> + use<> {
        self.spots().filter_map(|spot| SPOTS.get(spot).copied())
    }

    pub(super) fn fits(&self) -> bool {
        usize::from(self.channel) < CHANNELS && self.spots().all(|spot| spot < SPOTS.len())
    }

    fn spots(&self) -> impl Iterator<Item = usize> + use<> {
        [Some(self.spot), self.less].into_iter().flatten().map(usize::from)
    }
}

#[derive(Clone, Copy, Default)]
#[repr(align(32))]
struct Lanes([i16; RELIEF_LANES]);

/// Room for the steps of [`Relief::read`]. It is too large to allocate for each frame.
#[derive(Default)]
struct Steps {
    depths: Vec<[Lanes; CELLS]>,
    /// Each channel's integral. It wraps, and a spot's own sum still comes out right.
    corners: Vec<[[Lanes; CHANNELS]; CELLS + 1]>,
}

thread_local! {
    static STEPS: RefCell<Steps> = RefCell::default();
}

/// Every channel's mean in every spot, for up to [`RELIEF_LANES`] windows.
#[derive(Debug, Default)]
pub(crate) struct Relief(Vec<[[u8; RELIEF_LANES]; CHANNELS]>);

impl Relief {
    /// Measures these windows. Lanes past the last hold anything.
    pub fn read(&mut self, windows: &[(DepthIntegral, DepthWindow)], simd: InstructionSet) {
        STEPS.with_borrow_mut(|steps| vectorised!(simd, simd => self.fill(simd, windows, steps)));
    }

    #[inline(always)]
    fn fill<S: Simd>(&mut self, simd: S, windows: &[(DepthIntegral, DepthWindow)], steps: &mut Steps) {
        let Steps { depths, corners } = steps;
        depths.resize_with(CELLS, Default::default);
        corners.resize_with(CELLS + 1, Default::default);
        self.0.resize_with(SPOTS.len(), Default::default);
        cell_depths(simd, windows, depths);
        for y in 0..CELLS {
            let [above, row, below] = [y.saturating_sub(1), y, (y + 1).min(CELLS - 1)].map(|y| &depths[y]);
            let (upper, lower) = corners.split_at_mut(y + 1);
            let mut running = [i16x16::splat(simd, 0); CHANNELS];
            for x in 0..CELLS {
                let sides = [&row[x.saturating_sub(1)], &row[(x + 1).min(CELLS - 1)], &above[x], &below[x]];
                let values = channels(simd, &row[x], sides);
                for channel in 0..CHANNELS {
                    running[channel] += values[channel];
                    (running[channel] + load(simd, &upper[y][x + 1][channel]))
                        .store_array(&mut lower[0][x + 1][channel].0);
                }
            }
        }
        for (means, Block { across, down }) in self.0.iter_mut().zip(&SPOTS) {
            let corner = |x: usize, y: usize| &corners[usize::from(down[y])][usize::from(across[x])];
            let [a, b, c, d] = [corner(0, 0), corner(1, 0), corner(0, 1), corner(1, 1)];
            let shift = 2 * (across[1] - across[0]).trailing_zeros();
            for (channel, mean) in means.iter_mut().enumerate() {
                let sum = load(simd, &a[channel]) + load(simd, &d[channel])
                    - load(simd, &b[channel])
                    - load(simd, &c[channel]);
                let (low, high) = (sum.bitcast::<u16x16<S>>() >> shift).split();
                low.narrow(high).store_array(mean);
            }
        }
    }

    /// What a comparison sets against its threshold.
    #[inline(always)]
    pub fn values<S: Simd>(&self, simd: S, comparison: &Comparison) -> i16x16<S> {
        let added = self.means(simd, comparison.spot, comparison.channel);
        match comparison.less {
            Some(spot) => added - self.means(simd, spot, comparison.channel),
            None => added,
        }
    }

    /// Each window's bin. Comparison k gives bit k.
    #[inline(always)]
    pub fn codes<S: Simd>(&self, simd: S, bits: &[Comparison; DIFFERENCES]) -> [u16; RELIEF_LANES] {
        let mut codes = i16x16::splat(simd, 0);
        for bit in bits.iter().rev() {
            // A true lane is -1.
            codes = codes + codes - self.values(simd, bit).simd_ge(bit.threshold).to_vector();
        }
        codes.bitcast::<u16x16<S>>().to_array()
    }

    #[inline(always)]
    fn means<S: Simd>(&self, simd: S, spot: u16, channel: u8) -> i16x16<S> {
        let (low, high) =
            u8x16::load_array_ref(simd, &self.0[usize::from(spot)][usize::from(channel)]).widen();
        low.combine(high).bitcast()
    }
}

#[inline(always)]
fn load<S: Simd>(simd: S, lanes: &Lanes) -> i16x16<S> {
    i16x16::load_array_ref(simd, &lanes.0)
}

/// Each cell's mean depth less the centre's, rounded towards zero and cut off.
#[inline(always)]
fn cell_depths<S: Simd>(simd: S, windows: &[(DepthIntegral, DepthWindow)], depths: &mut [[Lanes; CELLS]]) {
    let family = DepthFamily::Differences;
    let (mut columns, mut centres) = ([[0; CELLS + 1]; RELIEF_LANES], [0; RELIEF_LANES]);
    for (lane, (integral, DepthWindow { square, centre_depth, .. })) in windows.iter().enumerate() {
        for (edge, column) in columns[lane].iter_mut().enumerate() {
            *column = family.pixel(edge as u8, square.left, square.side, integral.size()[0]);
        }
        centres[lane] = *centre_depth;
    }
    let (centres, mut totals) = (i32x16::load_array(simd, centres), [[[0u64; RELIEF_LANES]; CELLS + 1]; 2]);
    for edge in 0..=CELLS {
        for (lane, (columns, (integral, DepthWindow { square, .. }))) in
            columns.iter().zip(windows).enumerate()
        {
            let [width, height] = integral.size();
            let row =
                &integral.totals()[family.pixel(edge as u8, square.top, square.side, height) * (width + 1)..];
            for (total, &column) in totals[edge % 2].iter_mut().zip(columns) {
                total[lane] = u64::from_le_bytes(row[column]);
            }
        }
        let Some(y) = edge.checked_sub(1) else { continue };
        let (upper, lower) = (&totals[y % 2], &totals[edge % 2]);
        for (x, depth) in depths[y].iter_mut().enumerate() {
            let (mut sums, mut counts) = ([0; RELIEF_LANES], [0; RELIEF_LANES]);
            for lane in 0..RELIEF_LANES {
                let total =
                    block_total([upper[x][lane], upper[x + 1][lane], lower[x][lane], lower[x + 1][lane]]);
                // A cell has under 2^14 pixels, so its sum fits.
                let (sum, count) = sum_and_count(total);
                (sums[lane], counts[lane]) = (sum as i32, count as i32);
            }
            let counts = i32x16::load_array(simd, counts);
            // Within the cut-off this is small enough for the float quotient to be exact.
            let excess = (i32x16::load_array(simd, sums) - counts * centres).to_float::<f32x16<S>>();
            let means: i32x16<S> = (excess / counts.max(1).to_float::<f32x16<S>>()).to_int();
            let far = i32x16::splat(simd, RELIEF_MM);
            let (low, high) = counts.simd_eq(0).select(far, means.clamp(-RELIEF_MM, RELIEF_MM)).split();
            low.narrow(high).store_array(&mut depth.0);
        }
    }
}

/// The measures of a cell, from its depth and those of its four neighbours.
#[inline(always)]
fn channels<S: Simd>(
    simd: S,
    cell: &Lanes,
    [left, right, above, below]: [&Lanes; 4],
) -> [i16x16<S>; CHANNELS] {
    let (depth, zero) = (load(simd, cell), i16x16::splat(simd, 0));
    let (left, right, above, below) =
        (load(simd, left), load(simd, right), load(simd, above), load(simd, below));
    let (across, down) = (right - left, below - above);
    let (bend_across, bend_down) = (left + right - depth - depth, above + below - depth - depth);
    let (upright, slanted) = (across.abs() - down.abs(), across.abs().min(down.abs()));
    let is_rising = (across ^ down).simd_ge(0);
    let at_head = (zero + 200 - (depth - 30).abs()).clamp(0, 127) << 1;
    let mut values = [
        (depth + 210) >> 1,
        at_head,
        // What stands before the head.
        (zero - depth - 30) << 1,
        // The slope and the curvature of a surface; a step saturates them.
        (across << 1) + 128,
        (down << 1) + 128,
        (bend_across << 2) + 128,
        (bend_down << 2) + 128,
        // Steps, by their direction.
        upright,
        zero - upright,
        is_rising.select(slanted, zero),
        is_rising.select(zero, slanted),
        // What is both flat and at the head's depth, as furniture is.
        at_head - ((bend_across.abs() + bend_down.abs()) << 3),
    ];
    for value in &mut values {
        *value = value.clamp(0, 255);
    }
    values
}
