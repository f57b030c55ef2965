//! Negatives: the windows of a frame that the model so far accepts and that are not on a head.

use rand::prelude::*;

use crate::boost::mining::pick;
use crate::boost::{Mined, MiningJob, Random, stream};
use crate::image::{Affine, DepthImage};
use crate::scan::depth::{DepthWindow, Lattice, with_integral};
use crate::scan::{Bounds, Hit, group};
use crate::{DepthDetector, InstructionSet, Result, Threads};

/// A window is a negative if its centre is farther than this from every head's, in sides of the box.
const CLEARANCE: f32 = 0.65;

/// Scans a frame with the production scanner. The result depends on the arguments alone.
/// A disguise makes the scene larger or smaller, stretches it, mirrors it and turns it.
pub fn mine_depth(detector: &DepthDetector, job: MiningJob<&DepthImage>) -> Result<Mined> {
    let (model, simd, mut random) = (detector.model(), InstructionSet::preferred()?, stream(job.seed, 0));
    let disguise = job.disguise.then(|| disguised(job.image, &mut random));
    let view = disguise.as_ref().map_or(job.image, |(view, _)| view);
    let lattice = Lattice::new(&model.sizing, view.focal_px(), model.sizing.distances)?;
    let in_frame = |window: &DepthWindow| {
        let mut hit = detector.hit(window, 1.0);
        if let Some((_, map)) = &disguise {
            hit.bounds.centre = map.apply(hit.bounds.centre.map(f64::from)).map(|value| value as f32);
        }
        hit
    };
    with_integral(view, simd, |integral| {
        let (mut found, windows) = detector.scanner.scan(view, integral, &lattice, simd, Threads::ONE);
        let suspects =
            group(found.iter().map(in_frame).filter(|hit| hit.strength >= job.suspect_margin).collect());
        let heads = job.objects.iter().chain(job.ignored).copied().map(Bounds::from_corner);
        let heads: Vec<_> = heads.chain(suspects.iter().map(|hit| hit.bounds)).collect();
        let is_background = |hit: Hit| {
            let apart =
                |head: &Bounds, axis: usize| (hit.bounds.centre[axis] - head.centre[axis]) / head.size[axis];
            heads.iter().all(|head| apart(head, 0).powi(2) + apart(head, 1).powi(2) > CLEARANCE * CLEARANCE)
        };
        // Windows on heads are not counted as survivors: they can be a hundredth of all.
        found.retain(|window| is_background(in_frame(window)));
        let (accepted, mut patches) = (found.len(), Vec::new());
        for window in pick(&mut found, job.limit, &mut random, |_| true) {
            model.family.sample(integral, window.square, &mut patches);
        }
        Ok(Mined { patches, accepted, windows })
    })
}

/// The frame in disguise, and the map from there back to the frame.
fn disguised(image: &DepthImage, random: &mut Random) -> (DepthImage, Affine) {
    let mut factor = |most: f64| most.powf(random.random_range(-1.0..1.0));
    let (gain, stretch) = (factor(1.35), factor(1.15));
    let quarters = *[0, 0, 0, 0, 0, 1, 2, 3].choose(random).unwrap_or(&0);
    let degrees = f64::from(90 * quarters) + random.random_range(-15.0..15.0);
    let flip = if random.random() { -1.0 } else { 1.0 };
    let sides = [image.width(), image.height()];
    let size = if quarters % 2 == 1 { [sides[1], sides[0]] } else { sides };
    let map =
        Affine::about(sides.map(|side| side as f64 / 2.0), size, [flip * stretch, 1.0 / stretch], degrees);
    (image.warped(map, size, gain), map)
}
