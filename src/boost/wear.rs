//! What poor light, a poor camera and the image's edge do to an object.

use rand::prelude::*;

use super::Random;
use crate::image::Size;

pub(super) struct Wear {
    /// The change of brightness from the middle to the right and to the bottom edge.
    slope: [f32; 2],
    contrast: f32,
    /// Above zero brightens the middle tones.
    bend: f32,
    blur: f32,
    noise: f32,
    /// The side (left, right, top, bottom) and the share of the window that lies outside the image.
    cut: (usize, f32),
}

impl Wear {
    /// For a picture that is `extent` times its object's size.
    pub fn draw(chance: f64, extent: f32, random: &mut Random) -> Self {
        let [light, tone, blur, noise, cut] =
            [1.0, 1.0, 0.4, 0.4, 0.15].map(|share| f32::from(random.random_bool(chance * share)));
        let mut between = |low: f32, high: f32| random.random_range(low..high);
        Self {
            slope: [light * between(-0.5, 0.5), light * between(-0.3, 0.3)],
            contrast: 1.0 - tone * between(0.0, 0.5),
            bend: tone * between(-0.8, 0.9),
            blur: blur * between(0.05, 0.33),
            noise: noise * between(2.0, 14.0),
            cut: (between(0.0, 4.0) as usize, cut * (0.5 - between(0.3, 0.45) / extent)),
        }
    }

    pub fn apply(&self, patch: &mut [u8], Size { width, height }: Size, random: &mut Random) {
        if self.blur > 0.0 {
            let side = (self.blur * 256.0) as u32;
            let mut blur_line = |first: usize, step: usize, len: usize| {
                let mut before = u32::from(patch[first]);
                for i in 0..len {
                    let [here, after] = [i, (i + 1).min(len - 1)].map(|i| u32::from(patch[first + i * step]));
                    patch[first + i * step] =
                        ((side * (before + after) + (256 - 2 * side) * here + 128) >> 8) as u8;
                    before = here;
                }
            };
            (0..height).for_each(|y| blur_line(y * width, 1, width));
            (0..width).for_each(|x| blur_line(x, width, height));
        }
        if self.slope != [0.0; 2] || self.contrast < 1.0 || self.noise > 0.0 {
            let mut grain = vec![0u8; width];
            let (per_column, per_row) =
                (2.0 * self.slope[0] / width as f32, 2.0 * self.slope[1] / height as f32);
            for (y, row) in patch.chunks_exact_mut(width).enumerate() {
                random.fill_bytes(&mut grain);
                let mut light = (1.0 - self.slope[0] - self.slope[1] + per_row * y as f32) / 255.0;
                for (pixel, &grain) in row.iter_mut().zip(&grain) {
                    let level = (f32::from(*pixel) * light).min(1.0);
                    let toned = (level + self.bend * level * (1.0 - level)) * self.contrast * 255.0;
                    *pixel =
                        (toned + self.noise * self.contrast * (f32::from(grain) / 255.0 - 0.5) + 0.5) as u8;
                    light += per_column / 255.0;
                }
            }
        }
        if self.cut.1 > 0.0 {
            let outside = |side: usize, len: usize| {
                if self.cut.0 == side { (self.cut.1 * len as f32) as usize } else { 0 }
            };
            let (left, right) = (outside(0, width), width - 1 - outside(1, width));
            let (top, bottom) = (outside(2, height), height - 1 - outside(3, height));
            for y in 0..height {
                for x in 0..width {
                    patch[y * width + x] = patch[y.clamp(top, bottom) * width + x.clamp(left, right)];
                }
            }
        }
    }
}
