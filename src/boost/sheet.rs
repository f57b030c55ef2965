//! Positives for a refiner: objects are laid out on a sheet, and the model so far looks for them.
//!
//! Jitter alone will not do. Every negative has passed the earlier cascades; if the positives had
//! not, the refiner would learn that whatever those would reject is an object.

use rand::prelude::*;

use super::Random;
use super::objects::{Jitter, Object};
use super::wear::Wear;
use crate::detector::refine;
use crate::image::{Affine, Border, GreyImage, Pyramid, Size};
use crate::scan::{BATCH, Batch, CANDIDATES_PER_BATCH, Candidate};
use crate::{Detector, InstructionSet, Result, Threads};

/// A cell's size, in box sizes.
const CELL: f64 = 1.7;
const COLUMNS: usize = 8;
/// A candidate that overlaps its object less is no positive.
const LEAST_OVERLAP: f32 = 0.45;
/// Easy objects draw many candidates, and must not outweigh the others.
pub(super) const CANDIDATES_PER_OBJECT: usize = 2;

/// A candidate, and the object that it is on, in the sheet's pixels.
pub(super) struct Sighting {
    pub found: Candidate,
    pub truth: Candidate,
    pub facing: f64,
}

/// Calls `take` with each batch of sightings, loaded as the detector's last refiner loads them.
pub(super) fn sight(
    detector: &Detector,
    objects: &[&Object],
    jitter: Jitter,
    random: &mut Random,
    mut take: impl FnMut(&[Sighting], &mut Batch),
) -> Result<()> {
    let Some((look, earlier)) = detector.looks.split_last() else { return Ok(()) };
    let (simd, shape) = (InstructionSet::preferred()?, detector.scanner.framing.object);
    let width = look.object_width * random.random_range(0.8..2.2f64).min(1.6);
    let [across, down] = [1.0, f64::from(shape[1] / shape[0])].map(|side| (side * width * CELL) as usize);
    let size = Size { width: COLUMNS * across, height: objects.len().div_ceil(COLUMNS) * down };
    let (mut sheet, mut cell, mut truths) = (GreyImage::default(), vec![0; across * down], Vec::new());
    let pixels = sheet.reshape(size.width, size.height);
    for (index, object) in objects.iter().enumerate() {
        let (degrees, ratios) = jitter.draw(object.truth.width / width, random);
        let mut map = Affine::about(object.truth.centre, [across, down], ratios, degrees);
        object.crop.view().warp(map, Border::Reflect, across, &mut cell, simd);
        Wear::draw(jitter.wear, CELL as f32, random).apply(
            &mut cell,
            Size { width: across, height: down },
            random,
        );
        let (left, top) = (index % COLUMNS * across, index / COLUMNS * down);
        for (y, row) in cell.chunks_exact(across).enumerate() {
            pixels[(top + y) * size.width + left..][..across].copy_from_slice(row);
        }
        map.origin = map.apply([-(left as f64), -(top as f64)]);
        let landmarks =
            object.truth.landmarks.map(|point| map.invert(point.map(f64::from)).map(|at| at as f32));
        let (centre, degrees) = (map.invert(object.truth.centre), object.truth.degrees - degrees);
        truths.push(Candidate { centre, width, degrees, landmarks, ..Candidate::default() });
    }
    let mut halves = Vec::new();
    let pyramid = Pyramid::new(sheet.view(), &mut halves, simd);
    let ratio = width / f64::from(shape[0]);
    let levels = detector.scanner.levels(size, ratio * random.random_range(0.72..0.87), ratio * 1.35)?;
    let mut candidates =
        detector.candidates(detector.scanner.scan(&pyramid, &levels, &[0], Threads::ONE)?.iter());
    let object_under = |found: &Candidate| {
        let index = found.centre[1] as usize / down * COLUMNS + found.centre[0] as usize / across;
        let bounds = found.hit(shape, 0).bounds;
        truths
            .get(index)
            .filter(|truth| truth.hit(shape, 0).bounds.overlap(&bounds) >= LEAST_OVERLAP)
            .map(|_| index)
    };
    // The strongest first, and of each object no more than the earlier refiners might leave two of.
    let thinned = |candidates: &mut Vec<Candidate>, most: usize| {
        let mut counts = vec![0; objects.len()];
        candidates.sort_by(|a, b| b.strength.total_cmp(&a.strength));
        candidates.retain(|found| {
            object_under(found).is_some_and(|index| {
                counts[index] += 1;
                counts[index] <= most
            })
        });
    };
    thinned(&mut candidates, CANDIDATES_PER_OBJECT + usize::from(!earlier.is_empty()));
    candidates.iter_mut().for_each(|found| found.mirrored = jitter.mirror && random.random());
    for look in earlier {
        candidates = refine(look, &pyramid, &candidates, Threads::ONE);
    }
    thinned(&mut candidates, CANDIDATES_PER_OBJECT);
    for candidates in candidates.chunks(CANDIDATES_PER_BATCH) {
        let sighting = |found: &Candidate| {
            let index = object_under(found)?;
            let facing = if jitter.mirror { objects[index].facing } else { 0.0 };
            Some(Sighting { found: *found, truth: truths[index], facing })
        };
        BATCH.with_borrow_mut(|batch| {
            look.load(&pyramid, candidates, batch);
            take(&candidates.iter().filter_map(sighting).collect::<Vec<_>>(), batch);
        });
    }
    Ok(())
}
