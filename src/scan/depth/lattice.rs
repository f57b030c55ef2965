//! Which pixels are the centres of windows, and how large those are.

use std::ops::{Range, RangeInclusive};

use fearless_simd::prelude::*;

use super::{DepthWindow, set_bits};
use crate::Result;
use crate::error::ensure;
use crate::features::Square;
use crate::image::{DepthImage, DepthIntegral};
use crate::model::Sizing;

/// A smaller window would have cells without pixels, and a larger one could overflow their sums.
pub(crate) const WINDOW_SIDES: RangeInclusive<i32> = 24..=2048;
/// Depths are looked up in steps of 8 mm.
const DEPTH_SHIFT: u32 = 3;

/// Where a head's surroundings are read: left, right and above, in head widths from its centre.
const AROUND: [[f32; 2]; 5] = [[-0.9, 0.0], [-0.64, -0.64], [0.0, -0.9], [0.64, -0.64], [0.9, 0.0]];

/// The stride, in pixels, between windows of this side.
#[inline(always)]
pub(crate) fn stride_for(side: i32, sizing: &Sizing) -> i32 {
    (side as f32 / f32::from(sizing.strides) + 0.5).max(1.0) as i32
}

/// The depths whose windows have one stride.
#[derive(Clone, Copy, Debug)]
struct Shell {
    stride: usize,
    /// The least and the greatest depth, in millimetres.
    depths: [u16; 2],
    /// A one at every multiple of the stride.
    multiples: u64,
    /// [`AROUND`] in pixels.
    around: [[isize; 2]; 5],
}

/// A pixel is a window's centre when both its coordinates are multiples of the stride that its own
/// depth asks for. So the stride is the same share of a head, near or far.
#[derive(Debug)]
pub(crate) struct Lattice {
    /// The window's side for each step of depth.
    sides: Vec<u16>,
    shells: Vec<Shell>,
    clearance_mm: u16,
}

impl Lattice {
    /// For heads from `near` to `far` metres away.
    pub fn new(sizing: &Sizing, focal_px: Option<f32>, [near, far]: [f32; 2]) -> Result<Self> {
        ensure!(
            focal_px.is_some() || sizing.polynomial.is_some(),
            Input,
            "this model needs focal_px, the depth camera's focal length in pixels"
        );
        let step_at = |metres: f32| (metres * 1000.0) as u16 >> DEPTH_SHIFT;
        let (mut sides, mut shells) = (vec![0; usize::from(step_at(far)) + 1], Vec::<Shell>::new());
        for step in step_at(near).max(1)..=step_at(far) {
            let distance = (f32::from(step) + 0.5) * (f32::from(1u8 << DEPTH_SHIFT) / 1000.0);
            let side = (2.0 * sizing.window_scale * sizing.radius_px(distance, focal_px) + 0.5) as i32;
            if !WINDOW_SIDES.contains(&side) {
                continue;
            }
            sides[usize::from(step)] = side as u16;
            let (stride, least) = (stride_for(side, sizing) as usize, step << DEPTH_SHIFT);
            let depths = [least, least | ((1 << DEPTH_SHIFT) - 1)];
            match shells.last_mut() {
                Some(shell) if shell.stride == stride && shell.depths[1] == least - 1 => {
                    shell.depths[1] = depths[1]
                }
                _ => {
                    let multiples = (0..u64::BITS).step_by(stride).map(|bit| 1u64 << bit).sum();
                    let head = stride as f32 * f32::from(sizing.strides) / sizing.window_scale;
                    let around = AROUND.map(|place| place.map(|widths| (widths * head).round() as isize));
                    shells.push(Shell { stride, depths, multiples, around });
                }
            }
        }
        Ok(Self { sides, shells, clearance_mm: (sizing.clearance * 1000.0).round() as u16 })
    }

    /// The side of windows at this depth; 0 if there are none.
    #[inline(always)]
    pub fn side(&self, millimetres: u16) -> i32 {
        self.sides.get(usize::from(millimetres >> DEPTH_SHIFT)).map_or(0, |&side| side.into())
    }

    /// The windows whose centres lie in these rows and stand out, and the number of all.
    #[inline(always)]
    pub fn windows<S: Simd>(
        &self,
        simd: S,
        image: &DepthImage,
        integral: DepthIntegral,
        rows: Range<usize>,
    ) -> (Vec<DepthWindow>, usize) {
        let (mut windows, mut count) = (Vec::with_capacity(rows.len() * image.width() / 8), 0);
        for shell in &self.shells {
            let Shell { stride, depths: [near, far], multiples, .. } = *shell;
            // Each vector starts on a multiple of the stride.
            let advance = S::u16s::LEN.next_multiple_of(stride);
            for y in (rows.start.next_multiple_of(stride)..rows.end).step_by(stride) {
                for first in (0..image.width()).step_by(advance) {
                    let depths = readings(simd, image, y * image.width() + first);
                    let mut centres = (depths.simd_ge(near) & depths.simd_le(far)).to_bitmask() & multiples;
                    if centres == 0 {
                        continue;
                    }
                    centres &= lanes_below((image.width() - first) as isize);
                    count += centres.count_ones() as usize;
                    if self.clearance_mm > 0 {
                        centres &= self.standing_out(simd, image, shell, [first, y], depths);
                    }
                    for lane in set_bits(centres) {
                        let square = Square::about(first + lane, y, self.side(depths.as_slice()[lane]));
                        windows.push(DepthWindow::new(square, integral));
                    }
                }
            }
        }
        (windows, count)
    }

    /// The lanes for which three of the five pixels around are holes or lie well behind. That is
    /// not so on walls, floors and most furniture, and costs far less than one weak classifier.
    #[inline(always)]
    fn standing_out<S: Simd>(
        &self,
        simd: S,
        image: &DepthImage,
        shell: &Shell,
        [first, y]: [usize; 2],
        depths: S::u16s,
    ) -> u64 {
        let (width, least) = (image.width() as isize, depths.saturating_add(self.clearance_mm - 1));
        let (mut once, mut twice, mut thrice) = (0, 0, 0);
        for [across, down] in shell.around {
            let (x, y) = (first as isize + across, y as isize + down);
            let inside = if y < 0 { 0 } else { lanes_below(width - x) & !lanes_below(-x) };
            let mut clear = !inside;
            if inside != 0 {
                // Less one, a hole wraps round to the farthest of all.
                clear |= (readings(simd, image, (y * width + x) as usize) - 1).simd_ge(least).to_bitmask();
            }
            (once, twice, thrice) = (once | clear, twice | once & clear, thrice | twice & clear);
        }
        thrice
    }
}

/// The mask of the first `count` lanes. No vector has 63.
#[inline(always)]
fn lanes_below(count: isize) -> u64 {
    (1 << count.clamp(0, 63)) - 1
}

/// The readings from an index on, across the ends of rows. The index may have wrapped below zero.
#[inline(always)]
fn readings<S: Simd>(simd: S, image: &DepthImage, first: usize) -> S::u16s {
    let all = image.millimetres();
    if let Some(depths) = all.get(first..first.wrapping_add(S::u16s::LEN)) {
        return S::u16s::from_slice(simd, depths);
    }
    let mut padded = S::u16s::splat(simd, 0);
    for (lane, depth) in padded.as_mut_slice().iter_mut().enumerate() {
        *depth = all.get(first.wrapping_add(lane)).copied().unwrap_or(0);
    }
    padded
}
