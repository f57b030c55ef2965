//! The pool of positives: each object is kept once, with some surroundings, and jittered on demand.

use rand::prelude::*;

use super::{Random, stream};
use crate::error::ensure;
use crate::image::{Affine, Border, GreyImage, GreyView, Pyramid, Size};
use crate::model::Framing;
use crate::{InstructionSet, Result, Threads};

/// The windows of a scan that lie nearest an object: two levels, and two by two places on each.
pub const NEIGHBOURS: usize = 8;
/// What is kept around an object, in window sizes from its middle.
const REACH: f64 = 0.8;
const DRAWS_PER_JOB: usize = 256;

/// How an object varies from draw to draw, beyond the shifts and scales between a scan's windows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Jitter {
    /// The greatest turn, in degrees.
    pub degrees: f64,
    /// The greatest change of aspect ratio, as a share.
    pub stretch: f64,
    /// Whether half of the draws are mirrored.
    pub mirror: bool,
    /// The chance of each of: uneven light, a change of tone, blur and noise.
    pub wear: f64,
}

#[derive(Debug)]
struct Object {
    /// From the octave that a scan would read it from.
    crop: GreyImage,
    centre: [f64; 2],
    /// Crop pixels per window pixel.
    ratio: f64,
}

/// Labelled objects, from which patches are drawn.
#[derive(Debug)]
pub struct Objects {
    window: Size,
    framing: Framing,
    objects: Vec<Object>,
}

impl Objects {
    /// An empty pool for a model of this shape.
    pub fn new(window: Size, framing: Framing) -> Result<Self> {
        framing.validate(window)?;
        Ok(Self { window, framing, objects: Vec::new() })
    }

    /// Adds the boxes (x, y, width, height) of a prepared image.
    pub fn add(&mut self, image: GreyView, boxes: &[[f32; 4]]) -> Result<()> {
        ensure!(image.width() > 0 && image.height() > 0, Input, "the image has no pixels");
        let mut halves = Vec::new();
        let pyramid = Pyramid::new(image, &mut halves, InstructionSet::preferred()?);
        for xywh in boxes {
            let [x, y, width, height] = xywh.map(f64::from);
            let ratio = (width * height / f64::from(self.framing.object[0] * self.framing.object[1])).sqrt();
            ensure!(
                width > 0.0 && ratio > 0.0 && (x + y + ratio).abs() < 1e9,
                Input,
                "the box {xywh:?} is unusable"
            );
            let (octave, shrink) = pyramid.octave(ratio);
            let (centre, ratio) = ([(x + width / 2.0) / shrink, (y + height / 2.0) / shrink], ratio / shrink);
            let span = |centre: f64, side: usize, len: usize| {
                let reach = (REACH * side as f64 + 2.0) * ratio;
                let first = ((centre - reach) as usize).min(len - 1);
                (first, ((centre + reach).ceil() as usize).clamp(first + 1, len) - first)
            };
            let (left, across) = span(centre[0], self.window.width, octave.width());
            let (top, down) = span(centre[1], self.window.height, octave.height());
            let mut crop = GreyImage::default();
            for (y, row) in crop.reshape(across, down).chunks_exact_mut(across).enumerate() {
                row.copy_from_slice(&octave.row(top + y)[left..][..across]);
            }
            self.objects.push(Object {
                crop,
                centre: [centre[0] - left as f64, centre[1] - top as f64],
                ratio,
            });
        }
        Ok(())
    }

    /// The number of objects.
    pub fn len(&self) -> usize {
        self.objects.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.objects.is_empty()
    }

    /// `count` draws, going round the objects evenly. A draw is the one window of a scan that would
    /// lie nearest the object or, with `neighbours`, all [`NEIGHBOURS`] around it.
    pub fn draw(
        &self,
        count: usize,
        neighbours: bool,
        jitter: Jitter,
        seed: u64,
        threads: Threads,
    ) -> Result<Vec<u8>> {
        ensure!(!self.is_empty(), Input, "there are no objects to draw from");
        ensure!(
            (0.0..=180.0).contains(&jitter.degrees)
                && (0.0..=0.5).contains(&jitter.stretch)
                && (0.0..=1.0).contains(&jitter.wear),
            Input,
            "the jitter is out of range: {jitter:?}"
        );
        let draw_len = self.window.area() * if neighbours { NEIGHBOURS } else { 1 };
        let mut order: Vec<_> = self.objects.iter().collect();
        order.shuffle(&mut stream(seed, u64::MAX));
        let mut patches = vec![0; count * draw_len];
        threads.map(patches.chunks_mut(DRAWS_PER_JOB * draw_len).enumerate().collect(), |(job, draws)| {
            let mut random = stream(seed, job as u64);
            for (index, out) in draws.chunks_exact_mut(draw_len).enumerate() {
                self.draw_one(order[(job * DRAWS_PER_JOB + index) % order.len()], jitter, &mut random, out);
            }
        });
        Ok(patches)
    }

    fn draw_one(&self, object: &Object, jitter: Jitter, random: &mut Random, out: &mut [u8]) {
        let Size { width, height } = self.window;
        let mut spread = |most: f64| most * random.random_range(-1.0..1.0);
        let (degrees, stretch) =
            (spread(jitter.degrees / 2.0) + spread(jitter.degrees / 2.0), 1.0 + spread(jitter.stretch / 2.0));
        // How far the nearest window is off, in the scan's steps: of level, across and down.
        let nearest = [spread(0.5), spread(0.5), spread(0.5)];
        let flip = if jitter.mirror && random.random() { -1.0 } else { 1.0 };
        let wear = Wear::draw(jitter.wear, random);
        for (index, patch) in out.chunks_exact_mut(width * height).enumerate() {
            let [level, x, y] =
                [0, 1, 2].map(|axis| nearest[axis] - nearest[axis].signum() * (index >> axis & 1) as f64);
            let ratio = object.ratio * f64::from(self.framing.scale_step).powf(level);
            let mut map = Affine::about(
                object.centre,
                [width, height],
                [flip * ratio * stretch, ratio / stretch],
                degrees,
            );
            map.origin = map.apply([2.0 * x, 2.0 * y]);
            object.crop.view().warp(map, Border::Reflect, width, patch);
            wear.apply(patch, self.window, random);
        }
    }
}

/// What poor light, a poor camera and the image's edge do to an object.
struct Wear {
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
    fn draw(chance: f64, random: &mut Random) -> Self {
        let [light, tone, blur, noise, cut] =
            [1.0, 1.0, 1.0, 1.0, 0.25].map(|share| f32::from(random.random_bool(chance * share)));
        let mut between = |low: f32, high: f32| random.random_range(low..high);
        Self {
            slope: [light * between(-0.5, 0.5), light * between(-0.3, 0.3)],
            contrast: 1.0 - tone * between(0.0, 0.5),
            bend: tone * between(-0.8, 0.9),
            blur: blur * between(0.05, 0.33),
            noise: noise * between(2.0, 14.0),
            cut: (between(0.0, 4.0) as usize, cut * between(0.05, 0.2)),
        }
    }

    fn apply(&self, patch: &mut [u8], Size { width, height }: Size, random: &mut Random) {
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
            for i in 0..patch.len() {
                patch[i] = patch[(i / width).clamp(top, bottom) * width + (i % width).clamp(left, right)];
            }
        }
    }
}
