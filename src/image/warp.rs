//! Sampling an image along a turned, scaled or mirrored grid.

use super::{GreyView, Pyramid};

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
}

impl Border {
    fn index(self, index: i64, len: usize) -> usize {
        let len = len as i64;
        let inside = match self {
            _ if (0..len).contains(&index) => index,
            Self::Repeat => index.clamp(0, len - 1),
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
        source.warp(map, border, width, out);
    }
}

impl GreyView<'_> {
    /// [`Pyramid::warp`] with no octaves: it aliases at ratios above 2.
    pub(crate) fn warp(&self, map: Affine, border: Border, width: usize, out: &mut [u8]) {
        const UNIT: f64 = (1u64 << 24) as f64;
        let step = map.across.map(|value| (value * UNIT) as i64);
        let (pixels, stride) = self.raw();
        let (inner_width, inner_height) = (self.width() as u64 - 1, self.height() as u64 - 1);
        for (row, out) in out.chunks_exact_mut(width).enumerate() {
            let [mut x, mut y] =
                map.apply([0.5, row as f64 + 0.5]).map(|value| ((value - 0.5) * UNIT) as i64);
            for out in out {
                let (left, top) = (x >> 24, y >> 24);
                let [a, b, c, d] = if (left as u64) < inner_width && (top as u64) < inner_height {
                    let square = &pixels[top as usize * stride + left as usize..][..stride + 2];
                    [square[0], square[1], square[stride], square[stride + 1]]
                } else {
                    let [left, right] = [left, left + 1].map(|x| border.index(x, self.width()));
                    let [upper, lower] = [top, top + 1].map(|y| border.index(y, self.height()) * stride);
                    [pixels[upper + left], pixels[upper + right], pixels[lower + left], pixels[lower + right]]
                }
                .map(i32::from);
                let (across, down) = ((x >> 16) as i32 & 255, (y >> 16) as i32 & 255);
                let (upper, lower) = ((a << 8) + (b - a) * across, (c << 8) + (d - c) * across);
                *out = (((upper << 8) + (lower - upper) * down + 0x8000) >> 16) as u8;
                (x, y) = (x + step[0], y + step[1]);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn warped(ratios: [f64; 2], degrees: f64, size: [usize; 2], border: Border) -> Vec<u8> {
        let mut out = vec![0; size[0] * size[1]];
        let map = Affine::about([1.0, 1.0], size, ratios, degrees);
        GreyView::new(&[10, 20, 30, 40], 2, 2).unwrap().warp(map, border, size[0], &mut out);
        out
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
