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
}

/// A pixel is a window's centre when both its coordinates are multiples of the stride that its own
/// depth asks for. So the stride is the same share of a head, near or far.
#[derive(Debug)]
pub(crate) struct Lattice {
    /// The window's side for each step of depth.
    sides: Vec<u16>,
    shells: Vec<Shell>,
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
                    shells.push(Shell { stride, depths, multiples });
                }
            }
        }
        Ok(Self { sides, shells })
    }

    /// The side of windows at this depth; 0 if there are none.
    #[inline(always)]
    pub fn side(&self, millimetres: u16) -> i32 {
        self.sides.get(usize::from(millimetres >> DEPTH_SHIFT)).map_or(0, |&side| side.into())
    }

    /// The windows whose centres lie in these rows.
    #[inline(always)]
    pub fn windows<S: Simd>(
        &self,
        simd: S,
        image: &DepthImage,
        integral: DepthIntegral,
        rows: Range<usize>,
    ) -> Vec<DepthWindow> {
        let mut windows = Vec::with_capacity(rows.len() * image.width() / 8);
        for &Shell { stride, depths: [near, far], multiples } in &self.shells {
            // Each vector starts on a multiple of the stride.
            let advance = S::u16s::LEN.next_multiple_of(stride);
            for y in (rows.start.next_multiple_of(stride)..rows.end).step_by(stride) {
                let row = &image.millimetres()[y * image.width()..][..image.width()];
                for first in (0..row.len()).step_by(advance) {
                    let depths = match row[first..].get(..S::u16s::LEN) {
                        Some(depths) => S::u16s::from_slice(simd, depths),
                        None => {
                            let mut padded = S::u16s::splat(simd, 0);
                            padded.as_mut_slice()[..row.len() - first].copy_from_slice(&row[first..]);
                            padded
                        }
                    };
                    for lane in
                        set_bits((depths.simd_ge(near) & depths.simd_le(far)).to_bitmask() & multiples)
                    {
                        let square = Square::about(first + lane, y, self.side(row[first + lane]));
                        windows.push(DepthWindow::new(square, integral));
                    }
                }
            }
        }
        windows
    }
}
