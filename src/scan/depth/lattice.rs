//! Which pixels are the centres of windows, and how large those are.

use std::ops::{Range, RangeInclusive};

use crate::error::ensure;
use crate::features::Square;
use crate::image::DepthImage;
use crate::model::Sizing;
use crate::simd::vectorised;
use crate::{InstructionSet, Result};

/// A smaller window would have cells without pixels, and a larger one could overflow their sums.
pub(crate) const WINDOW_SIDES: RangeInclusive<i32> = 24..=2048;
/// Depths are looked up in steps of 8 mm.
const DEPTH_SHIFT: u32 = 3;

/// The stride, in pixels, between windows of this side.
#[inline(always)]
pub(crate) fn stride_for(side: i32, sizing: &Sizing) -> i32 {
    (side as f32 / f32::from(sizing.strides) + 0.5).max(1.0) as i32
}

/// A pixel is a window's centre when both its coordinates are multiples of the stride that its own
/// depth asks for. So the stride is the same share of a head, near or far.
#[derive(Debug)]
pub(crate) struct Lattice {
    /// The side and the stride for each step of depth. The first and the last have no window.
    by_depth: Vec<[u16; 2]>,
    strides: RangeInclusive<usize>,
}

impl Lattice {
    /// For heads from `near` to `far` metres away.
    pub fn new(
        sizing: &Sizing,
        focal_px: Option<f32>,
        [near, far]: [f32; 2],
        simd: InstructionSet,
    ) -> Result<Self> {
        ensure!(
            focal_px.is_some() || sizing.polynomial.is_some(),
            Input,
            "this model needs focal_px, the depth camera's focal length in pixels"
        );
        let step = |metres: f32| usize::from((metres * 1000.0) as u16 >> DEPTH_SHIFT);
        let mut by_depth = vec![[0; 2]; step(far) + 2];
        let (mut least, mut most) = (usize::MAX, 0);
        vectorised!(simd, _ => {
            for (step, entry) in by_depth.iter_mut().enumerate().take(step(far) + 1).skip(step(near).max(1)) {
                let distance = (step as f32 + 0.5) * (f32::from(1u8 << DEPTH_SHIFT) / 1000.0);
                let side = (2.0 * sizing.window_scale * sizing.radius_px(distance, focal_px) + 0.5) as i32;
                if WINDOW_SIDES.contains(&side) {
                    let stride = stride_for(side, sizing);
                    *entry = [side as u16, stride as u16];
                    (least, most) = (least.min(stride as usize), most.max(stride as usize));
                }
            }
        });
        Ok(Self { by_depth, strides: least..=most })
    }

    /// The side and the stride of windows at this depth; both are 0 if there are none.
    #[inline(always)]
    pub fn at(&self, millimetres: u16) -> [u16; 2] {
        self.by_depth[usize::from(millimetres >> DEPTH_SHIFT).min(self.by_depth.len() - 1)]
    }

    /// The windows whose centres lie in these rows.
    pub fn squares(&self, image: &DepthImage, rows: Range<usize>) -> Vec<Square> {
        let mut squares = Vec::new();
        for stride in self.strides.clone() {
            for y in (rows.start.next_multiple_of(stride)..rows.end).step_by(stride) {
                let row = &image.millimetres()[y * image.width()..][..image.width()];
                for (x, &millimetres) in row.iter().enumerate().step_by(stride) {
                    let [side, own_stride] = self.at(millimetres);
                    if usize::from(own_stride) == stride {
                        squares.push(Square::about(x, y, side.into()));
                    }
                }
            }
        }
        squares
    }
}
