//! Positives: labelled heads, drawn with jitter as the scan would come upon them.

use rand::prelude::*;

use crate::boost::{Jitter, Random, stream};
use crate::error::ensure;
use crate::features::{DepthFamily, Square};
use crate::image::{Affine, DepthImage};
use crate::model::{DepthModel, Sizing};
use crate::scan::Bounds;
use crate::scan::depth::{WINDOW_SIDES, stride_for, with_integral};
use crate::{InstructionSet, Result, Threads};

/// The windows of the scan's lattice that surround a head's centre.
pub const HEAD_NEIGHBOURS: usize = 4;

/// Heads are kept with windows of at most this side, which is three pixels to a cell. With fewer,
/// the second look could tell heads from other things by how coarsely they were resampled.
const KEPT_SIDE: f64 = 72.0;
/// What is kept around a head, in windows, leaves room to turn and shift it.
const KEPT_SPAN: f64 = 1.6;
const DRAWS_PER_JOB: usize = 128;

#[derive(Debug)]
struct Cutout {
    image: DepthImage,
    /// The head's centre in the cutout, and the window's side there.
    centre: [f64; 2],
    side: f64,
    depth: u16,
}

/// A pool of labelled heads.
#[derive(Debug)]
pub struct Heads {
    family: DepthFamily,
    sizing: Sizing,
    cutouts: Vec<Cutout>,
}

impl Heads {
    /// An empty pool for samples that this model can read.
    pub fn new(model: &DepthModel) -> Result<Self> {
        model.validate()?;
        Ok(Self { family: model.family, sizing: model.sizing, cutouts: Vec::new() })
    }

    /// The number of heads.
    pub fn len(&self) -> usize {
        self.cutouts.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.cutouts.is_empty()
    }

    /// Adds the heads in these boxes, but for those that no window would match: with no reading at
    /// their centre, or too far away to fill one.
    pub fn add(&mut self, image: &DepthImage, boxes: &[[f32; 4]]) {
        for Bounds { centre, size } in boxes.iter().copied().map(Bounds::from_corner) {
            let Some(depth) = image.median_near(centre, 0.2 * size[0]) else { continue };
            let radius = self.sizing.radius_px(f32::from(depth) / 1000.0, image.focal_px());
            let side = f64::from(2.0 * self.sizing.window_scale * radius);
            if !WINDOW_SIDES.contains(&(side.round() as i32)) {
                continue;
            }
            let ratio = (side / KEPT_SIDE).max(1.0);
            let span = 2 * (KEPT_SPAN * side / ratio / 2.0).ceil() as usize;
            let corner = centre.map(|value| f64::from(value.round()));
            let image = image.warped(Affine::about(corner, [span; 2], [ratio; 2], 0.0), [span; 2], 1.0);
            let centre =
                [0, 1].map(|axis| (f64::from(centre[axis]) - corner[axis]) / ratio + span as f64 / 2.0);
            self.cutouts.push(Cutout { image, centre, side: side / ratio, depth });
        }
    }

    /// `count` jittered heads, as one sample each or as [`HEAD_NEIGHBOURS`]. The same seed gives
    /// the same bytes on any number of threads.
    pub fn draw(
        &self,
        count: usize,
        neighbours: bool,
        jitter: Jitter,
        seed: u64,
        threads: Threads,
    ) -> Result<Vec<u8>> {
        ensure!(!self.is_empty(), Input, "no labelled head has readings at its centre and is near enough");
        let simd = InstructionSet::preferred()?;
        let first = stream(seed, 0).random_range(0..self.len());
        let parts = threads.map((0..count).step_by(DRAWS_PER_JOB).collect(), |start| {
            let (mut random, mut samples) = (stream(seed, 1 + start as u64), Vec::new());
            for index in start..count.min(start + DRAWS_PER_JOB) {
                let head = &self.cutouts[(first + index) % self.len()];
                let (view, squares) = self.jittered(head, jitter, &mut random);
                with_integral(&view, simd, |integral| {
                    let wanted = if neighbours { HEAD_NEIGHBOURS } else { 1 };
                    for &square in squares.iter().cycle().take(wanted) {
                        self.family.sample(integral, square, &mut samples);
                    }
                });
            }
            samples
        });
        Ok(parts.concat())
    }

    /// A view of the head, and the windows around its centre that are centred on it, nearest first.
    fn jittered(&self, head: &Cutout, jitter: Jitter, random: &mut Random) -> (DepthImage, Vec<Square>) {
        let side = head.side.round() as i32;
        let stride = stride_for(side, &self.sizing) as usize;
        let span = side as usize + 2 * stride;
        let flip = if jitter.mirror && random.random() { -1.0 } else { 1.0 };
        let mut about_zero = |bound: f64| bound * random.random_range(-1.0..=1.0);
        let ratios = [flip * about_zero(jitter.stretch).exp(), about_zero(jitter.stretch).exp()];
        let centre = head.centre.map(|value| value + about_zero(stride as f64 / 2.0));
        let map = Affine::about(centre, [span; 2], ratios, about_zero(jitter.degrees));
        let view = head.image.warped(map, [span; 2], 1.0);
        let middle = span / 2;
        let next = [0, 1].map(|axis| {
            let towards = (head.centre[axis] - centre[axis]) * ratios[axis];
            if towards < 0.0 { middle - stride } else { middle + stride }
        });
        let on_head = |&[x, y]: &[usize; 2]| {
            f32::from(view.at(x, y).abs_diff(head.depth)) < 1500.0 * self.sizing.head_radius
        };
        let mut centres = vec![[middle, middle], [next[0], middle], [middle, next[1]], next];
        if centres.iter().any(on_head) {
            centres.retain(on_head);
        }
        (view, centres.into_iter().map(|[x, y]| Square::about(x, y, side)).collect())
    }
}
