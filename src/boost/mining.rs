//! Negatives: the windows of a photo that the model so far accepts and that hold no object.

use rand::prelude::*;

use super::{Random, stream};
use crate::detector::refine;
use crate::image::{Affine, Border, GreyImage, GreyView, Pyramid, Size, Tile};
use crate::scan::{BATCH, Bounds, CANDIDATES_PER_BATCH, Candidate, Hit, Window, group};
use crate::{Detector, InstructionSet, Result, Threads};

/// A window that overlaps an object by less is a negative: parts and badly placed boxes count.
const OBJECT_OVERLAP: f32 = 0.3;
/// A window with this share inside an ignored region is no negative.
const IGNORED_SHARE: f32 = 0.4;
/// One call scans at most this many pixels each way, so a huge photo costs no more than a large one.
const MAX_VIEW: f64 = 800.0;

/// One look at one photo.
#[derive(Clone, Copy, Debug)]
pub struct MiningJob<'a, Image = GreyView<'a>> {
    /// The prepared photo, or the depth frame.
    pub image: Image,
    /// Its objects, as x, y, width and height.
    pub objects: &'a [[f32; 4]],
    /// Regions that are neither object nor background.
    pub ignored: &'a [[f32; 4]],
    /// Whether to turn, mirror, stretch and re-tone the photo, which makes new background of old.
    pub disguise: bool,
    /// A window that passes by this much is taken for an object that nobody labelled, and left alone.
    pub suspect_margin: f32,
    /// The most patches to return: a random choice if there are more.
    pub limit: usize,
    /// Decides every random choice.
    pub seed: u64,
}

impl<'a, Image> MiningJob<'a, Image> {
    /// A disguised look at a photo in which every object is labelled.
    pub fn new(image: Image, objects: &'a [[f32; 4]], limit: usize, seed: u64) -> Self {
        Self { image, objects, ignored: &[], disguise: true, suspect_margin: f32::INFINITY, limit, seed }
    }
}

/// What a [`MiningJob`] found.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Mined {
    /// The patches, end to end, exactly as the model's last cascade saw them.
    pub patches: Vec<u8>,
    /// The windows that the model accepted.
    pub accepted: usize,
    /// The windows that it judged.
    pub windows: usize,
}

/// Scans a photo with the production scanner. The result depends on the arguments alone.
pub fn mine(detector: &Detector, job: MiningJob) -> Result<Mined> {
    let (scanner, simd, mut random) =
        (detector.fastest_scanner(), InstructionSet::preferred()?, stream(job.seed, 0));
    if job.image.width() == 0 || job.image.height() == 0 {
        return Ok(Mined::default());
    }
    let (map, size) = choose_view(&job, detector, &mut random);
    let (mut view, mut halves) = (GreyImage::default(), Vec::new());
    let pixels = view.reshape(size.width, size.height);
    Pyramid::new(job.image, &mut halves, simd).warp(map, Border::Reflect, size.width, pixels);
    if job.disguise {
        let gamma = random.random_range(-0.7f32..0.7).exp();
        let tone: [u8; 256] =
            std::array::from_fn(|level| ((level as f32 / 255.0).powf(gamma) * 255.0).round() as u8);
        pixels.iter_mut().for_each(|pixel| *pixel = tone[usize::from(*pixel)]);
    }
    let pyramid = Pyramid::new(view.view(), &mut halves, simd);
    let levels = scanner.levels(size, 1.0, f64::INFINITY)?;
    let mut found = scanner.scan(&pyramid, &levels, &[0], Threads::ONE)?;
    let Size { width, height } = scanner.window;
    let windows =
        levels.iter().map(|level| ((level.width - width) / 2 + 1) * ((level.height - height) / 2 + 1)).sum();
    let in_photo = |centre: [f64; 2], box_width: f64, strength: f32| {
        Candidate {
            centre: map.apply(centre),
            width: box_width * map.ratio(),
            strength,
            ..Candidate::default()
        }
        .hit(scanner.framing.object, 0)
    };
    let Some((look, earlier)) = detector.looks.split_last() else {
        let locate = |window: &Window| {
            in_photo(
                window.centre(scanner.window),
                window.ratio * f64::from(scanner.framing.object[0]),
                window.margin,
            )
        };
        let suspects =
            found.iter().filter(|window| window.margin >= job.suspect_margin).map(locate).collect();
        let (accepted, background) = (found.len(), Background::of(&job, suspects));
        let (mut patches, mut patch) = (Vec::new(), GreyImage::default());
        for &Window { ratio, corner: [x, y], .. } in
            pick(&mut found, job.limit, &mut random, |window| background.holds(&locate(window)))
        {
            pyramid.resample(Tile { ratio, x, y, width, height }, &mut patch);
            patches.extend_from_slice(patch.pixels());
        }
        return Ok(Mined { patches, accepted, windows });
    };
    let mut candidates = detector.candidates(found.iter());
    for look in earlier {
        candidates = refine(look, &pyramid, &candidates, Threads::ONE);
    }
    let mut passed = Vec::new();
    for candidates in candidates.chunks(CANDIDATES_PER_BATCH) {
        BATCH.with_borrow_mut(|batch| {
            look.load(&pyramid, candidates, batch);
            for (lane, margin) in look.accepted(batch, simd) {
                let patch = batch.patches[lane * look.window.area()..][..look.window.area()].to_vec();
                passed.push((in_photo(candidates[lane].centre, candidates[lane].width, margin), patch));
            }
        });
    }
    let suspects =
        passed.iter().map(|(hit, _)| *hit).filter(|hit| hit.strength >= job.suspect_margin).collect();
    let (accepted, background) = (passed.len(), Background::of(&job, suspects));
    let picked = pick(&mut passed, job.limit, &mut random, |(hit, _)| background.holds(hit));
    Ok(Mined {
        patches: picked.iter().map(|(_, patch)| &patch[..]).collect::<Vec<_>>().concat(),
        accepted,
        windows,
    })
}

/// Up to `limit` of the items that pass the test, at random. The shuffle stops early, because at
/// first nearly every window is accepted.
pub(super) fn pick<'a, T>(
    items: &'a mut [T],
    limit: usize,
    random: &mut Random,
    test: impl Fn(&T) -> bool,
) -> &'a [T] {
    let mut picked = 0;
    for seen in 0..items.len() {
        if picked == limit {
            break;
        }
        items.swap(seen, random.random_range(seen..items.len()));
        if test(&items[seen]) {
            items.swap(picked, seen);
            picked += 1;
        }
    }
    &items[..picked]
}

/// The part of a photo that holds no object.
struct Background {
    size: [f32; 2],
    objects: Vec<Bounds>,
    ignored: Vec<Bounds>,
}

impl Background {
    fn of(job: &MiningJob, suspects: Vec<Hit>) -> Self {
        let labelled = job.objects.iter().chain(job.ignored).copied().map(Bounds::from_corner);
        Self {
            size: [job.image.width() as f32, job.image.height() as f32],
            objects: labelled.chain(group(suspects).iter().map(|hit| hit.bounds)).collect(),
            ignored: job.ignored.iter().copied().map(Bounds::from_corner).collect(),
        }
    }

    fn holds(&self, Hit { bounds, .. }: &Hit) -> bool {
        // Beyond the photo lie its reflections, and those of its objects.
        (0..2).all(|axis| (0.0..self.size[axis]).contains(&bounds.centre[axis]))
            && self.objects.iter().all(|object| bounds.overlap(object) < OBJECT_OVERLAP)
            && self.ignored.iter().all(|region| bounds.shared_area(region) < IGNORED_SHARE * bounds.area())
    }
}

/// Which part of the photo is scanned, how finely, and which way up.
fn choose_view(job: &MiningJob, detector: &Detector, random: &mut Random) -> (Affine, Size) {
    let (framing, window) = (&detector.scanner.framing, detector.scanner.window);
    let sides = [job.image.width() as f64, job.image.height() as f64];
    let mut ratio = f64::from(framing.min_size / framing.object[0]);
    let mut log_uniform = |low: f64, high: f64| low * (high / low).powf(random.random());
    ratio = log_uniform(ratio, ratio.max(sides[0].max(sides[1]) / MAX_VIEW));
    let (mut stretch, mut degrees, mut flip) = (1.0, 0.0, 1.0);
    if job.disguise {
        // A crop holds few windows until it is enlarged.
        let is_crop = sides[0] * sides[1] < 16.0 * window.area() as f64 * ratio * ratio;
        ratio *= log_uniform(if is_crop { 0.4 } else { 0.65 }, 1.25);
        stretch = log_uniform(0.85, 1.0 / 0.85);
        degrees = random.random_range(-15.0..15.0)
            + *[0.0, 0.0, 0.0, 0.0, 180.0, 180.0, 90.0, -90.0].choose(random).unwrap_or(&0.0);
        flip = if random.random() { -1.0 } else { 1.0 };
    }
    let spans = sides.map(|side| (side / ratio).clamp(1.0, MAX_VIEW).floor());
    let centre = [0, 1].map(|axis| {
        let seen = spans[axis] * ratio;
        seen / 2.0 + ((sides[axis] - seen).max(0.0) * random.random::<f64>()).floor()
    });
    let sideways = (45.0..135.0).contains(&f64::abs(degrees));
    let [width, height] = if sideways { [spans[1], spans[0]] } else { spans }.map(|span| span as usize);
    (
        Affine::about(centre, [width, height], [flip * ratio * stretch, ratio / stretch], degrees),
        Size { width, height },
    )
}
