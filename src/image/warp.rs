//! Sampling an image along a turned, scaled or mirrored grid.

use super::pyramid::blend;
use super::{GreyView, Pyramid};
use crate::InstructionSet;
use crate::simd::vectorised;

/// Outputs that are located, fetched and blended together.
const RUN: usize = 32;
/// Positions are in 1/65536 pixel.
const UNIT: f64 = 65536.0;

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
    fn index(self, index: i64, len: usize) -> usize {
        let len = len as i64;
        let inside = match self {
            _ if (0..len).contains(&index) => index,
            Self::Repeat | Self::Blank => index.clamp(0, len - 1),
            Self::Reflect if (-len..2 * len).contains(&index) => {
                if index < 0 {
                    -1 - index
                } else {
                    2 * len - 1 - index
                }
            }
            Self::Reflect => index.rem_euclid(2 * len).min((-1 - index).rem_euclid(2 * len)),
        };
        inside as usize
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
    /// [`Pyramid::warp`] with no octaves: it aliases at ratios above 2.
    pub(crate) fn warp(
        &self,
        map: Affine,
        border: Border,
        width: usize,
        out: &mut [u8],
        simd: InstructionSet,
    ) {
        // No caller steps this far, and the limit keeps a run's positions within 32 bits.
        let step = map.across.map(|value| (value.clamp(-512.0, 512.0) * UNIT).round() as i32);
        vectorised!(simd, _ => {
            for (row, out) in out.chunks_exact_mut(width).enumerate() {
                for (run, out) in out.chunks_mut(RUN).enumerate() {
                    let [x, y] = map.apply([(run * RUN) as f64 + 0.5, row as f64 + 0.5]);
                    let start = [x, y].map(|value| ((value.clamp(-1e9, 1e9) - 0.5) * UNIT) as i64);
                    self.warp_run(start, step, border, out);
                }
            }
        });
    }

    /// Only the fetching is scalar, and inside the image it needs no test.
    #[inline(always)]
    fn warp_run(&self, start: [i64; 2], step: [i32; 2], border: Border, out: &mut [u8]) {
        const BLANK_BEYOND: i64 = 6;
        let (pixels, stride) = self.raw();
        let (mut wholes, mut weights) = ([[0i32; RUN]; 2], [[0u16; RUN]; 2]);
        for axis in 0..2 {
            for i in 0..RUN {
                let position = (start[axis] & 0xffff) as i32 + i as i32 * step[axis];
                (wholes[axis][i], weights[axis][i]) = (position >> 16, (position >> 8) as u16 & 255);
            }
        }
        let corner = |i: usize| {
            [(start[0] >> 16) + i64::from(wholes[0][i]), (start[1] >> 16) + i64::from(wholes[1][i])]
        };
        let (width, height) = (self.width() as i64, self.height() as i64);
        let is_inside = |[x, y]: [i64; 2]| (0..width - 1).contains(&x) && (0..height - 1).contains(&y);
        let (mut upper, mut lower) = ([0u16; RUN], [0u16; RUN]);
        if is_inside(corner(0)) && is_inside(corner(out.len() - 1)) {
            for i in 0..out.len().min(RUN) {
                let [x, y] = corner(i);
                let pair = |at: usize| {
                    // SAFETY: positions move one way along each axis, so with both ends of the run
                    // inside, each has a pixel to its right and a row below it.
                    u16::from_le_bytes(unsafe { pixels.as_ptr().add(at).cast::<[u8; 2]>().read() })
                };
                let at = y as usize * stride + x as usize;
                (upper[i], lower[i]) = (pair(at), pair(at + stride));
            }
        } else {
            for i in 0..out.len().min(RUN) {
                let [x, y] = corner(i);
                if border == Border::Blank && x.min(y).min(width - x).min(height - y) < -BLANK_BEYOND {
                    (upper[i], lower[i]) = (0x8080, 0x8080);
                    continue;
                }
                let (left, right) = (border.index(x, self.width()), border.index(x + 1, self.width()));
                let pair = |y: i64| {
                    let row = border.index(y, self.height()) * stride;
                    u16::from_le_bytes([pixels[row + left], pixels[row + right]])
                };
                (upper[i], lower[i]) = (pair(y), pair(y + 1));
            }
        }
        let mut blended = [0; RUN];
        for i in 0..RUN {
            let across = |pair: u16| blend(pair as u8, (pair >> 8) as u8, weights[0][i]);
            blended[i] = blend(across(upper[i]), across(lower[i]), weights[1][i]);
        }
        match out.first_chunk_mut() {
            Some(whole) => *whole = blended,
            None => out.copy_from_slice(&blended[..out.len()]),
        }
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
