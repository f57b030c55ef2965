//! The pool of positives: each object is kept once, with some surroundings, and jittered on demand.

use rand::prelude::*;

use super::sheet::{CANDIDATES_PER_OBJECT, Sighting, sight};
use super::wear::Wear;
use super::{Random, stream};
use crate::error::ensure;
use crate::image::{Affine, Border, GreyImage, GreyView, Pyramid, Size};
use crate::model::ESTIMATES;
use crate::scan::{Candidate, Landmarks};
use crate::{Detector, InstructionSet, Result, Threads};

/// The windows of a scan that lie nearest an object: two levels, and two by two places on each.
pub const NEIGHBOURS: usize = 8;
/// What is kept around an object, in window sizes from its middle.
const REACH: f64 = 0.8;
/// Objects per job, and so per sheet.
const JOB: usize = 64;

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

impl Default for Jitter {
    fn default() -> Self {
        Self { degrees: 6.0, stretch: 0.08, mirror: true, wear: 0.3 }
    }
}

impl Jitter {
    /// A turn, more often small than large, and this ratio stretched along the two axes.
    pub(super) fn draw(&self, ratio: f64, random: &mut Random) -> (f64, [f64; 2]) {
        let stretch = 1.0 + random.random_range(-0.5..0.5) * self.stretch;
        (self.degrees * (random.random::<f64>() - random.random::<f64>()), [ratio * stretch, ratio / stretch])
    }
}

#[derive(Debug)]
pub(super) struct Object {
    /// From the octave that a scan would read it from.
    pub crop: GreyImage,
    /// In the crop's pixels.
    pub truth: Candidate,
    /// How far it looks to the right; 0 without landmarks.
    pub facing: f64,
}

/// What a refiner's regressor is fitted to.
#[derive(Clone, Debug, PartialEq)]
pub struct Poses {
    /// The descriptor of each draw, end to end.
    pub descriptors: Vec<u8>,
    /// What the regressor should say of each.
    pub estimates: Vec<[f32; ESTIMATES]>,
}

/// Labelled objects, from which patches are drawn for a model's last cascade.
#[derive(Debug)]
pub struct Objects {
    detector: Detector,
    window: Size,
    /// The width of a box in a patch.
    object_width: f64,
    objects: Vec<Object>,
}

impl Objects {
    /// An empty pool for this model.
    pub fn new(detector: Detector) -> Self {
        let (window, object_width) = match detector.model().refiners.last() {
            Some(refiner) => (refiner.cascade.window(), refiner.object_width),
            None => (detector.scanner.window, detector.scanner.framing.object[0]),
        };
        Self { detector, window, object_width: object_width.into(), objects: Vec::new() }
    }

    /// Adds the boxes (x, y, width, height) of a prepared image, with landmarks for all or for none.
    pub fn add(&mut self, image: GreyView, boxes: &[[f32; 4]], landmarks: &[Landmarks]) -> Result<()> {
        ensure!(image.width() > 0 && image.height() > 0, Input, "the image has no pixels");
        ensure!(
            [0, boxes.len()].contains(&landmarks.len()),
            Input,
            "there must be landmarks for every box, or none"
        );
        let (mut halves, shape) = (Vec::new(), self.detector.scanner.framing.object.map(f64::from));
        let pyramid = Pyramid::new(image, &mut halves, InstructionSet::preferred()?);
        // A refiner's objects are resampled twice, on the way through a sheet.
        let finest = self.object_width * if self.detector.looks.is_empty() { 1.0 } else { 1.25 };
        for (index, xywh) in boxes.iter().enumerate() {
            let [x, y, width, height] = xywh.map(f64::from);
            ensure!(
                width > 0.0 && height > 0.0 && x.abs() + y.abs() + width + height < 1e9,
                Input,
                "the box {xywh:?} is unusable"
            );
            let box_width = (width * height * shape[0] / shape[1]).sqrt();
            let (octave, shrink) = pyramid.octave(box_width / finest);
            let (centre, ratio) = (
                [(x + width / 2.0) / shrink, (y + height / 2.0) / shrink],
                box_width / self.object_width / shrink,
            );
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
            let mut truth = Candidate {
                centre: [centre[0] - left as f64, centre[1] - top as f64],
                width: box_width / shrink,
                ..Candidate::default()
            };
            let mut facing = 0.0;
            if let Some(points) = landmarks.get(index) {
                truth.landmarks =
                    points.map(|[x, y]| [x / shrink as f32 - left as f32, y / shrink as f32 - top as f32]);
                (truth.degrees, facing) = roll_and_facing(&truth.landmarks);
                ensure!(facing.is_finite(), Input, "the landmarks {points:?} are unusable");
            }
            self.objects.push(Object { crop, truth, facing });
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

    /// `count` draws, going round the objects evenly. For the scan's cascade, a draw is the window
    /// that would lie nearest the object or, with `neighbours`, all [`NEIGHBOURS`] around it. For a
    /// refiner's, it is a candidate that the model so far finds on the object, so there may be fewer.
    pub fn draw(
        &self,
        count: usize,
        neighbours: bool,
        jitter: Jitter,
        seed: u64,
        threads: Threads,
    ) -> Result<Vec<u8>> {
        let is_scanned = self.detector.looks.is_empty();
        ensure!(is_scanned || !neighbours, Input, "a refiner's candidates have no neighbours");
        let (simd, draw_len) =
            (InstructionSet::preferred()?, self.window.area() * if neighbours { NEIGHBOURS } else { 1 });
        let batches = self.in_batches(count, jitter, seed, threads, |objects, random| {
            let mut patches = Vec::new();
            if is_scanned {
                patches.resize(objects.len() * draw_len, 0);
                for (object, out) in objects.iter().zip(patches.chunks_exact_mut(draw_len)) {
                    self.draw_windows(object, jitter, random, simd, out);
                }
            } else {
                sight(&self.detector, objects, jitter, random, |_, batch| patches.extend(&batch.patches))?;
            }
            Ok(patches)
        })?;
        Ok(batches.concat())
    }

    /// Up to `count` draws for the last refiner's regressor.
    pub fn poses(&self, count: usize, jitter: Jitter, seed: u64, threads: Threads) -> Result<Poses> {
        let batches = self.in_batches(count, jitter, seed, threads, |objects, random| {
            let (mut descriptors, mut estimates) = (Vec::new(), Vec::new());
            sight(&self.detector, objects, jitter, random, |sightings, batch| {
                for (lane, Sighting { found, truth, facing }) in sightings.iter().enumerate() {
                    descriptors.extend(batch.descriptor(lane));
                    estimates.push(found.estimates_for(truth, *facing));
                }
            })?;
            Ok((descriptors, estimates))
        })?;
        let (descriptors, estimates): (Vec<Vec<u8>>, Vec<_>) = batches.into_iter().unzip();
        Ok(Poses { descriptors: descriptors.concat(), estimates: estimates.concat() })
    }

    fn in_batches<R: Send>(
        &self,
        count: usize,
        jitter: Jitter,
        seed: u64,
        threads: Threads,
        work: impl Fn(&[&Object], &mut Random) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        ensure!(!self.is_empty(), Input, "there are no objects to draw from");
        ensure!(
            (0.0..=180.0).contains(&jitter.degrees)
                && (0.0..=0.5).contains(&jitter.stretch)
                && (0.0..=1.0).contains(&jitter.wear),
            Input,
            "the jitter is out of range: {jitter:?}"
        );
        let mut order: Vec<_> = self.objects.iter().collect();
        order.shuffle(&mut stream(seed, u64::MAX));
        let each = if self.detector.looks.is_empty() { 1 } else { CANDIDATES_PER_OBJECT };
        let draws: Vec<_> = order.into_iter().cycle().take(count / each).collect();
        let jobs = draws.chunks(JOB).zip(0..).collect();
        threads.try_map(jobs, |(objects, job)| work(objects, &mut stream(seed, job)))?.into_iter().collect()
    }

    fn draw_windows(
        &self,
        object: &Object,
        jitter: Jitter,
        random: &mut Random,
        simd: InstructionSet,
        out: &mut [u8],
    ) {
        let Size { width, height } = self.window;
        let (degrees, [across, down]) = jitter.draw(object.truth.width / self.object_width, random);
        // How far the nearest window is off, in the scan's steps: of level, across and down.
        let nearest = [(); 3].map(|()| random.random_range(-0.5..0.5f64));
        let flip = if jitter.mirror && random.random() { -1.0 } else { 1.0 };
        let wear = Wear::draw(jitter.wear, 1.0, random);
        for (index, patch) in out.chunks_exact_mut(width * height).enumerate() {
            let [level, x, y] =
                [0, 1, 2].map(|axis| nearest[axis] - nearest[axis].signum() * (index >> axis & 1) as f64);
            let zoom = f64::from(self.detector.scanner.framing.scale_step).powf(level);
            let mut map = Affine::about(
                object.truth.centre,
                [width, height],
                [flip * across * zoom, down * zoom],
                degrees,
            );
            map.origin = map.apply([2.0 * x, 2.0 * y]);
            object.crop.view().warp(map, Border::Reflect, width, patch, simd);
            wear.apply(patch, self.window, random);
        }
    }
}

/// The lean of the line from the mouth to the eyes, and how far the nose lies to its right.
fn roll_and_facing(landmarks: &Landmarks) -> (f64, f64) {
    let [eye, other_eye, nose, corner, other_corner] = landmarks.map(|point| point.map(f64::from));
    let [across, down] =
        [0, 1].map(|axis| (corner[axis] + other_corner[axis] - eye[axis] - other_eye[axis]) / 2.0);
    let [x, y] = [0, 1].map(|axis| nose[axis] - (eye[axis] + other_eye[axis]) / 2.0);
    (across.atan2(down).to_degrees(), (x * down - y * across) / (across * across + down * down))
}
