//! Sampling an image along a turned, scaled or mirrored grid.

use fearless_simd::prelude::*;

use super::{GreyImage, GreyView, Pyramid};
use crate::InstructionSet;
use crate::cancel::until_stopped;
use crate::simd::{WIDEST, vectorised};

/// Outputs that are located, fetched and blended together, wherever the rows end.
const RUN: usize = 256;
/// How many repeated pixels [`Border::Blank`] has before its grey.
const BLANK_BEYOND: f32 = 6.0;

/// A map from output to image coordinates. Pixel (i, j) covers i..i+1 and j..j+1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Affine {
    /// Where the output's top-left corner lands.
    pub origin: [f64; 2],
    /// The move for one output pixel to the right.
    pub across: [f64; 2],
    /// The move for one output pixel down.
    pub down: [f64; 2],
}

impl Affine {
    /// Puts the middle of an output of `size` on `centre`, with `ratios` image pixels per output
    /// pixel along its axes (negative mirrors). What leans `degrees` counter-clockwise in the image
    /// comes out upright.
    pub fn about(centre: [f64; 2], size: [usize; 2], ratios: [f64; 2], degrees: f64) -> Self {
        let (sin, cos) = degrees.to_radians().sin_cos();
        let (across, down) = ([cos * ratios[0], -sin * ratios[0]], [sin * ratios[1], cos * ratios[1]]);
        let origin = Self { origin: centre, across, down }.apply(size.map(|side| side as f64 / -2.0));
        Self { origin, across, down }
    }

    /// The image point under an output point.
    pub fn apply(&self, [x, y]: [f64; 2]) -> [f64; 2] {
        [0, 1].map(|axis| self.origin[axis] + x * self.across[axis] + y * self.down[axis])
    }

    /// The output point over an image point.
    pub fn invert(&self, point: [f64; 2]) -> [f64; 2] {
        let ([x, y], [a, b], [c, d]) =
            ([0, 1].map(|axis| point[axis] - self.origin[axis]), self.across, self.down);
        [(x * d - y * c) / (a * d - b * c), (y * a - x * b) / (a * d - b * c)]
    }

    /// Image pixels per output pixel, by area.
    pub fn ratio(&self) -> f64 {
        (self.across[0] * self.down[1] - self.across[1] * self.down[0]).abs().sqrt()
    }
}

/// What lies outside an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Border {
    /// The nearest edge pixel, as in a scan.
    Repeat,
    /// The image's mirror image, which leaves no streaks for a classifier to learn.
    Reflect,
    /// One grey, which a cascade rejects at once, beyond a few repeated pixels.
    Blank,
}

impl Border {
    /// The pixel at or before each position, which has another after it, and that other's weight in 1/256.
    #[inline(always)]
    fn locate<S: Simd>(self, mut position: S::f32s, len: usize) -> [S::i32s; 2] {
        if self == Self::Reflect {
            let turns = (position + 0.5) * (0.5 / len as f32);
            position = (turns - turns.round_ties_even()).abs() * (2 * len) as f32 - 0.5;
        }
        let position = position.max(0.0).min(len as f32 - 1.0);
        // Clamped as an integer too, so that not even a NaN leads outside.
        let whole = S::i32s::truncate_from(position).max(0).min(len as i32 - 2);
        [whole, S::i32s::truncate_from((position - S::f32s::float_from(whole)) * 256.0 + 0.5)]
    }
}

impl Pyramid<'_> {
    /// Fills `out`, whose rows are `width` long, by bilinear interpolation in the fitting octave.
    pub fn warp(&self, map: Affine, border: Border, width: usize, out: &mut [u8]) {
        let (source, ratio) = self.octave(map.ratio());
        let shrink = |point: [f64; 2]| point.map(|value| value / ratio);
        let map = Affine { origin: shrink(map.origin), across: shrink(map.across), down: shrink(map.down) };
        source.warp(map, border, width, out, self.simd());
    }
}

impl GreyView<'_> {
    /// False only for a part of an image that is itself far past the size limit.
    pub(super) fn is_compact(&self) -> bool {
        i32::try_from(self.raw().0.len()).is_ok()
    }

    /// [`Pyramid::warp`] with no octaves: it aliases at ratios above 2.
    pub(crate) fn warp(
        &self,
        map: Affine,
        border: Border,
        width: usize,
        out: &mut [u8],
        simd: InstructionSet,
    ) {
        // The kernel reads 2x2 pixels, at 31-bit offsets.
        if self.width() < 2 || self.height() < 2 || !self.is_compact() {
            let (across, down) = (self.width(), self.height());
            let pixel = |x: usize, y: usize| self.row(y % down)[x % across];
            return GreyImage::from_fn(across.max(2), down.max(2), pixel)
                .view()
                .warp(map, border, width, out, simd);
        }
        vectorised!(simd, simd => {
            let mut run = Run { corners: [0; RUN], weights: [[0; RUN]; 2], upper: [0; RUN], lower: [0; RUN] };
            for (index, out) in until_stopped(out.chunks_mut(RUN)).enumerate() {
                run.locate(simd, *self, map, border, [index * RUN, out.len(), width]);
                run.fetch(*self, out.len());
                run.blend(out);
            }
        });
    }
}

/// For each output: its top-left source pixel, the weights across and down, and the two pairs of pixels.
struct Run {
    corners: [i32; RUN],
    weights: [[i32; RUN]; 2],
    upper: [u16; RUN],
    lower: [u16; RUN],
}

impl Run {
    /// A blank output gets a negative weight across.
    #[inline(always)]
    fn locate<S: Simd>(&mut self, simd: S, source: GreyView, map: Affine, border: Border, span: [usize; 3]) {
        let ([first, len, width], sides) = (span, [source.width(), source.height()]);
        let start = map.apply([0.5, (first / width) as f64 + 0.5]).map(|value| (value - 0.5) as f32);
        let (across, down) = (map.across.map(|step| step as f32), map.down.map(|step| step as f32));
        let lanes = S::f32s::from_fn(simd, |lane| lane as f32);
        for at in (0..len).step_by(S::f32s::LEN) {
            let index = lanes + (first % width + at) as f32;
            let row = ((index + 0.5) * (1.0 / width as f32)).floor();
            let column = index - row * width as f32;
            let (mut outside, mut corner) = (S::f32s::splat(simd, 0.0), S::i32s::splat(simd, 0));
            for axis in [1, 0] {
                let position = column * across[axis] + row * down[axis] + start[axis];
                let [whole, mut weight] = border.locate::<S>(position, sides[axis]);
                if border == Border::Blank {
                    outside = outside.max(-position).max(position - sides[axis] as f32);
                    weight = outside.simd_gt(BLANK_BEYOND).select(S::i32s::splat(simd, -1), weight);
                }
                corner = corner * source.raw().1 as i32 + whole;
                weight.store_slice(&mut self.weights[axis][at..][..S::i32s::LEN]);
            }
            corner.store_slice(&mut self.corners[at..][..S::i32s::LEN]);
        }
    }

    /// The only scalar step.
    #[inline(always)]
    fn fetch(&mut self, source: GreyView, len: usize) {
        let (pixels, stride) = source.raw();
        for i in 0..len.min(RUN) {
            let at = self.corners[i] as u32 as usize;
            // SAFETY: `Border::locate` gives only pixels with one to their right and a row below.
            // The stores are volatile only so that the compiler does not gather, which is slower.
            unsafe {
                let pair = |at: usize| pixels.as_ptr().add(at).cast::<u16>().read_unaligned();
                (&raw mut self.upper[i]).write_volatile(pair(at));
                (&raw mut self.lower[i]).write_volatile(pair(at + stride));
            }
        }
    }

    #[inline(always)]
    fn blend(&self, out: &mut [u8]) {
        let mut blended = [0; RUN];
        // In whole vectors: a scalar tail would cost more than the surplus.
        for (i, out) in blended.iter_mut().enumerate().take(out.len().next_multiple_of(WIDEST)) {
            let [x, y] = [self.weights[0][i] as u16, self.weights[1][i] as u16];
            let mix = |a: u16, b: u16, weight: u16| {
                b.wrapping_sub(a).wrapping_mul(weight).wrapping_add((a << 8) + 128) >> 8
            };
            let across = |pair: u16| mix(pair & 255, pair >> 8, x);
            let pixel = mix(across(self.upper[i]), across(self.lower[i]), y);
            *out = if x > 256 { 128 } else { pixel as u8 };
        }
        out.copy_from_slice(&blended[..out.len()]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::image::GreyImage;

    fn warped(ratios: [f64; 2], degrees: f64, size: [usize; 2], border: Border) -> Vec<u8> {
        let mut out = vec![0; size[0] * size[1]];
        let map = Affine::about([1.0, 1.0], size, ratios, degrees);
        GreyView::new(&[10, 20, 30, 40], 2, 2).unwrap().warp(
            map,
            border,
            size[0],
            &mut out,
            InstructionSet::preferred().unwrap(),
        );
        out
    }

    #[test]
    fn any_grid_matches_plain_bilinear_interpolation() {
        let image = GreyImage::from_fn(70, 50, |x, y| (x * 2 + y * 2 + (x + y) % 3) as u8);
        for (case, simd) in
            (0..24).flat_map(|case| InstructionSet::available().into_iter().map(move |simd| (case, simd)))
        {
            let ratio = 0.3 + 0.07 * f64::from(case);
            let (map, mut out) =
                (Affine::about([30.0, 26.0], [45, 20], [-ratio, ratio], 31.0 * f64::from(case)), [0; 900]);
            image.view().warp(map, Border::Repeat, 45, &mut out, simd);
            for (i, &pixel) in out.iter().enumerate() {
                let [x, y] = map.apply([(i % 45) as f64 + 0.5, (i / 45) as f64 + 0.5]).map(|at| at - 0.5);
                let at =
                    |x: f64, y: f64| f64::from(image.view().row((y as usize).min(49))[(x as usize).min(69)]);
                let row =
                    |y: f64| at(x.floor(), y) + (at(x.floor() + 1.0, y) - at(x.floor(), y)) * (x - x.floor());
                let plain = row(y.floor()) + (row(y.floor() + 1.0) - row(y.floor())) * (y - y.floor());
                assert!((f64::from(pixel) - plain).abs() < 1.1, "case {case}, pixel {i}");
            }
        }
    }

    #[test]
    fn worked_examples() {
        assert_eq!(warped([-1.0, 1.0], 0.0, [2, 2], Border::Repeat), [20, 10, 40, 30]);
        // Something that leans a quarter turn counter-clockwise has its top on the left.
        assert_eq!(warped([1.0, 1.0], 90.0, [2, 2], Border::Repeat), [30, 10, 40, 20]);
        assert_eq!(warped([1.0, 1.0], 0.0, [6, 1], Border::Repeat), [20, 20, 20, 30, 30, 30]);
        assert_eq!(warped([1.0, 1.0], 0.0, [6, 1], Border::Reflect), [30, 20, 20, 30, 30, 20]);
    }
}
