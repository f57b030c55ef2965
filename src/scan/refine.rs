//! Running refiners: candidates become the lanes of one batch, so late capacity costs little.

use std::cell::RefCell;

use fearless_simd::{i16x16, i32x8, prelude::*};

use super::{Bounds, Hit, Program, Survivors};
use crate::InstructionSet;
use crate::image::{Affine, Border, EDGE_PLANE, PlaneKind, Planes, Pyramid, Size};
use crate::model::{ESTIMATES, LANDMARKS, Refiner, Regressor, VOTE_UNIT};
use crate::simd::vectorised;

/// Candidates per batch: few enough for the planes to stay in cache.
pub(crate) const CANDIDATES_PER_BATCH: usize = 64;
/// Where each landmark goes in a mirror.
const MIRRORED: [usize; LANDMARKS] = [1, 0, 2, 4, 3];

/// Five points, each as x and y.
pub type Landmarks = [[f32; 2]; LANDMARKS];

/// Where an object is thought to be, and how sure that is.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Candidate {
    pub centre: [f64; 2],
    /// The width of its box.
    pub width: f64,
    /// Counter-clockwise.
    pub degrees: f64,
    /// Whether it is looked at in a mirror, so that all objects face the same way.
    pub mirrored: bool,
    pub landmarks: Landmarks,
    pub strength: f32,
}

impl From<Hit> for Candidate {
    fn from(Hit { bounds, angle, strength, .. }: Hit) -> Self {
        let (centre, width) = (bounds.centre.map(f64::from), bounds.size[0].into());
        Self { centre, width, degrees: angle.into(), strength, ..Self::default() }
    }
}

impl Candidate {
    /// As a hit with a box of this shape.
    pub fn hit(&self, shape: [f32; 2], source: usize) -> Hit {
        let (centre, width) = (self.centre.map(|value| value as f32), self.width as f32);
        let bounds = Bounds { centre, size: [width, width * shape[1] / shape[0]] };
        Hit { bounds, angle: self.degrees as f32, strength: self.strength, source }
    }

    /// Moves its landmarks a share of the way to another's on the same object, if they lean alike.
    pub fn blend_landmarks(&mut self, other: &Self, share: f32) {
        if (self.degrees - other.degrees).to_radians().cos() > 0.85 {
            let pairs = self.landmarks.as_flattened_mut().iter_mut().zip(other.landmarks.as_flattened());
            pairs.for_each(|(own, other)| *own += share * (other - *own));
        }
    }

    /// From box widths about its middle, upright and facing the usual way, to the image.
    fn frame(&self) -> Affine {
        Affine::about(self.centre, [0, 0], [self.flip() * self.width, self.width], self.degrees)
    }

    fn flip(&self) -> f64 {
        if self.mirrored { -1.0 } else { 1.0 }
    }

    fn landmark_order(&self) -> [usize; LANDMARKS] {
        if self.mirrored { MIRRORED } else { [0, 1, 2, 3, 4] }
    }

    /// Follows a regressor, though never further than it was trained to move.
    fn moved(&self, estimates: [f32; ESTIMATES]) -> Self {
        let [x, y, growth, roll, facing, ..] = estimates.map(|estimate| f64::from(estimate.clamp(-0.6, 0.6)));
        let frame = self.frame();
        let landmark = |index: usize| {
            frame.apply([5, 6].map(|at| estimates[at + 2 * index].into())).map(|value| value as f32)
        };
        Self {
            centre: frame.apply([x, y]),
            width: self.width * growth.exp(),
            degrees: self.degrees + self.flip() * roll.to_degrees(),
            mirrored: self.mirrored != (facing < 0.0),
            landmarks: self.landmark_order().map(landmark),
            strength: self.strength,
        }
    }

    /// The estimates that would move it to `truth`, whose object faces right by `facing`.
    pub fn estimates_for(&self, truth: &Self, facing: f64) -> [f32; ESTIMATES] {
        let frame = self.frame();
        let [x, y] = frame.invert(truth.centre);
        let roll = self.flip() * (truth.degrees - self.degrees).to_radians();
        let points = self.landmark_order().map(|index| frame.invert(truth.landmarks[index].map(f64::from)));
        let pose = [x, y, (truth.width / self.width).ln(), roll, self.flip() * facing];
        let mut estimates = pose.into_iter().chain(points.into_iter().flatten());
        [(); ESTIMATES].map(|()| estimates.next().unwrap_or(0.0) as f32)
    }
}

/// A refiner ready to run.
#[derive(Clone, Debug)]
pub(crate) struct Look {
    pub window: Size,
    pub object_width: f64,
    branches: Vec<Branch>,
}

#[derive(Clone, Debug)]
struct Branch {
    program: Program,
    regressor: Regressor,
    /// The regressor's, widened once.
    weights: Vec<[i16; ESTIMATES]>,
    carry: f32,
}

/// The patches of one batch, and what was computed from them.
#[derive(Default)]
pub(crate) struct Batch {
    pub patches: Vec<u8>,
    planes: Planes,
    survivors: Survivors,
    descriptor: Vec<u8>,
}

thread_local! {
    pub(crate) static BATCH: RefCell<Batch> = RefCell::default();
}

impl Look {
    /// A look for each refiner and its branches.
    pub fn all(refiners: &[Refiner]) -> Vec<Self> {
        let branch = |refiner: &Refiner| Branch {
            program: Program::new(&refiner.cascade),
            regressor: refiner.regressor.clone(),
            weights: refiner
                .regressor
                .weights
                .iter()
                .map(|row| row.map(|weight| weight.max(-127).into()))
                .collect(),
            carry: refiner.carry,
        };
        let look = |branches: &[Refiner]| Self {
            window: branches[0].cascade.window(),
            object_width: branches[0].object_width.into(),
            branches: branches.iter().map(branch).collect(),
        };
        refiners.chunk_by(|_, next| next.is_branch).map(look).collect()
    }

    /// Fills the batch with each candidate's patch, upright and at the refiner's size.
    pub fn load(&self, pyramid: &Pyramid, candidates: &[Candidate], batch: &mut Batch) {
        let (Size { width, height }, simd) = (self.window, pyramid.simd());
        batch.patches.resize(candidates.len() * width * height, 0);
        for (found, patch) in candidates.iter().zip(batch.patches.chunks_exact_mut(width * height)) {
            let ratio = found.width / self.object_width;
            let map =
                Affine::about(found.centre, [width, height], [found.flip() * ratio, ratio], found.degrees);
            pyramid.warp(map, Border::Repeat, width, patch);
        }
        let patches: Vec<_> = batch.patches.chunks_exact(self.window.area()).collect();
        batch.planes.load_patches(&patches, self.window, PlaneKind::Edges, simd);
    }

    /// The index and the margin of each loaded candidate that the last branch accepts.
    pub fn accepted(&self, batch: &mut Batch, simd: InstructionSet) -> Vec<(usize, f32)> {
        self.branches[self.branches.len() - 1].accepted(batch, simd)
    }

    /// The loaded candidates that some branch accepts, moved and scored afresh.
    pub fn refined(
        &self,
        candidates: &[Candidate],
        batch: &mut Batch,
        simd: InstructionSet,
    ) -> Vec<Candidate> {
        let mut best: Vec<Option<(f32, &Branch)>> = vec![None; candidates.len()];
        for branch in &self.branches {
            for (lane, margin) in branch.accepted(batch, simd) {
                if best[lane].is_none_or(|(greatest, _)| margin > greatest) {
                    best[lane] = Some((margin, branch));
                }
            }
        }
        let refine = |(lane, found): (usize, &Candidate)| {
            let (margin, branch) = best[lane]?;
            Some(Candidate {
                strength: margin + branch.carry * found.strength,
                ..branch.moved(found, lane, batch, simd)
            })
        };
        candidates.iter().enumerate().filter_map(refine).collect()
    }
}

impl Branch {
    fn accepted(&self, batch: &mut Batch, simd: InstructionSet) -> Vec<(usize, f32)> {
        self.program.run(&batch.planes, &mut batch.survivors, simd);
        batch.survivors.iter().map(|(lane, margin)| (lane, f32::from(margin) / VOTE_UNIT)).collect()
    }

    /// Where the regressor puts the candidate that was loaded into this lane.
    fn moved(
        &self,
        candidate: &Candidate,
        lane: usize,
        batch: &mut Batch,
        simd: InstructionSet,
    ) -> Candidate {
        let (weights, Regressor { scales, biases, .. }) = (&self.weights, &self.regressor);
        if weights.is_empty() {
            return *candidate;
        }
        let descriptor = batch.descriptor(lane);
        let sums = vectorised!(simd, simd => weighted_sums(simd, descriptor, weights));
        candidate.moved(std::array::from_fn(|i| sums[i] as f32 * scales[i] + biases[i]))
    }
}

/// Two products of signed bytes could just overflow 16 bits, but a weight is never -128.
#[inline(always)]
fn weighted_sums<S: Simd>(simd: S, descriptor: &[u8], weights: &[[i16; ESTIMATES]]) -> [i32; ESTIMATES] {
    let mut sums = [i32x8::splat(simd, 0); 2];

    for (bytes, weights) in descriptor.chunks(2).zip(weights.chunks(2)) {
        let pair = match (bytes, weights) {
            ([a, b], [of_a, of_b]) => term(simd, *a, of_a) + term(simd, *b, of_b),
            _ => term(simd, bytes[0], &weights[0]),
        };
        let (low, high) = pair.widen();
        sums = [sums[0] + low, sums[1] + high];
    }
    sums[0].combine(sums[1]).to_array()
}

#[inline(always)]
fn term<S: Simd>(simd: S, byte: u8, weights: &[i16; ESTIMATES]) -> i16x16<S> {
    i16x16::from_slice(simd, weights) * (i16::from(byte) - 128)
}

impl Batch {
    /// The bytes that a regressor reads of one lane: row by row the edge plane, then the 2x2 means.
    pub fn descriptor(&mut self, lane: usize) -> &[u8] {
        let (layout, Size { width, height }) = (&self.planes.layout, self.planes.window);
        let cells =
            |plane, x, y| self.planes.bytes[layout.offset(plane, x, y) + lane..].chunks(layout.spacing);
        self.descriptor.resize(Regressor::descriptor_len(self.planes.window), 0);
        let (edges, means) = self.descriptor.split_at_mut(width * height);
        for (y, row) in edges.chunks_exact_mut(width).enumerate() {
            let pairs = cells(EDGE_PLANE, 0, y).zip(cells(EDGE_PLANE, 1, y));
            row.as_chunks_mut()
                .0
                .iter_mut()
                .zip(pairs)
                .for_each(|(out, (even, odd))| *out = [even[0], odd[0]]);
        }
        for (y, row) in means.chunks_exact_mut(width / 2).enumerate() {
            row.iter_mut().zip(cells(1, 0, 2 * y)).for_each(|(out, cell)| *out = cell[0]);
        }
        &self.descriptor
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_estimates_for_a_pose_move_a_candidate_to_it() {
        let landmarks = [[40.0, 41.0], [55.0, 38.0], [49.0, 50.0], [44.0, 60.0], [57.0, 58.0]];
        let truth =
            Candidate { centre: [48.0, 51.0], width: 40.0, degrees: 12.0, landmarks, ..Candidate::default() };
        for (mirrored, facing) in [(false, 0.2), (false, -0.2), (true, 0.2), (true, -0.2)] {
            let start = Candidate {
                centre: [52.0, 47.0],
                width: 33.0,
                degrees: -5.0,
                mirrored,
                ..Candidate::default()
            };
            let moved = start.moved(start.estimates_for(&truth, facing));
            let errors =
                [moved.centre[0] - 48.0, moved.centre[1] - 51.0, moved.width - 40.0, moved.degrees - 12.0];
            assert!(errors.iter().all(|error| error.abs() < 1e-4), "{moved:?}");
            assert!(
                moved
                    .landmarks
                    .as_flattened()
                    .iter()
                    .zip(landmarks.as_flattened())
                    .all(|(a, b)| (a - b).abs() < 1e-3)
            );
            assert_eq!(moved.mirrored, facing < 0.0);
        }
    }
}
