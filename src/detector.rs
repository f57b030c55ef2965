//! From an image to scored boxes.

use std::cell::RefCell;
use std::path::Path;
use std::sync::OnceLock;

use crate::error::ensure;
use crate::image::{Border, GreyImage, ImageView, Pyramid, Size};
use crate::model::Model;
use crate::scan::{
    BATCH, CANDIDATES_PER_BATCH, Candidate, Hit, Landmarks, Look, MAX_WINDOWS, Scanner, Window, canvases,
    group_with, merge,
};
use crate::{InstructionSet, Result, Threads, cancel};

/// Windows that overlap this much are refined as one.
const CANDIDATE_OVERLAP: f32 = 0.55;
/// A refined box this far outside the sizes asked for is still reported, at the nearest of them.
const SIZE_TOLERANCE: f64 = 1.35;
/// Between so many candidates, a detection can be cancelled.
const REFINED_AT_ONCE: usize = 128 * CANDIDATES_PER_BATCH;
const MAX_ANGLES: usize = 360;
/// `min_size` may enlarge an image by this factor at most.
const MAX_ENLARGEMENT: f32 = 8.0;
/// A thread keeps its whole-image buffers between calls for images of up to this many pixels.
const KEPT_PIXELS: usize = 9_000_000;

/// What to look for. The default is the model's own settings, on all cores.
#[derive(Clone, Debug, Default)]
pub struct DetectOptions {
    /// The least width of a box. Less than the model's own enlarges the image.
    pub min_size: Option<f32>,
    /// The greatest width of a box.
    pub max_size: Option<f32>,
    /// The least score; 0 gives every group that passed the cascade.
    pub threshold: Option<f32>,
    /// The rolls to look at, in degrees counter-clockwise; empty means upright.
    pub angles: Vec<f32>,
    /// The part of the image to search, as x, y, width and height.
    pub region: Option<[f32; 4]>,
    /// How many threads a large image may use.
    pub threads: Threads,
    /// `None` takes [`InstructionSet::preferred`].
    pub simd: Option<InstructionSet>,
}

/// One object.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Detection {
    /// The upright box as x, y, width and height, clipped to the image.
    pub xywh: [f32; 4],
    /// From 0 to 1; higher is surer.
    pub score: f32,
    /// The evidence that the score is a rising function of.
    pub strength: f32,
    /// The roll, in degrees counter-clockwise, above -180 and up to 180.
    pub angle: f32,
    /// The eyes, the nose and the mouth's corners, each pair from the left of an upright face.
    pub landmarks: Option<Landmarks>,
}

/// A model ready to run. One detector can serve many threads at once.
#[derive(Clone, Debug)]
pub struct Detector {
    model: Model,
    pub(crate) scanner: Scanner,
    /// Made on first use, so that a model that is only saved or inspected does not pay for it.
    stumps: OnceLock<Option<Scanner>>,
    pub(crate) looks: Vec<Look>,
}

#[derive(Default)]
struct Buffers {
    grey: GreyImage,
    halves: Vec<GreyImage>,
    turned: GreyImage,
    turned_halves: Vec<GreyImage>,
}

thread_local! {
    static BUFFERS: RefCell<Buffers> = RefCell::default();
}

impl Detector {
    /// Checks the model and prepares it.
    pub fn new(model: Model) -> Result<Self> {
        model.validate()?;
        Ok(Self {
            scanner: Scanner::new(&model.classifier, model.framing),
            stumps: OnceLock::new(),
            looks: Look::all(&model.refiners),
            model,
        })
    }

    /// Loads a model as [`Model::load`] does.
    pub fn load(name_or_path: impl AsRef<Path>) -> Result<Self> {
        Self::new(Model::load(name_or_path)?)
    }

    /// The model that it runs.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The objects in the image, best first: the same for any thread count and instruction set.
    pub fn detect(&self, image: ImageView, options: &DetectOptions) -> Result<Vec<Detection>> {
        let ratios = self.ratios(options)?;
        let threshold = self.model.scoring.threshold_or_own(options.threshold)?;
        ensure!(
            options.angles.len() <= MAX_ANGLES && options.angles.iter().all(|angle| angle.is_finite()),
            Input,
            "angles must be at most {MAX_ANGLES} finite numbers"
        );
        let [left, top, width, height] = searched_part(image, options.region)?;
        if width == 0 || height == 0 {
            return Ok(Vec::new());
        }
        // Taken, not borrowed: a thread that waits inside rayon may start another detection.
        let mut buffers = BUFFERS.take();
        let mut candidates =
            self.find(image.crop(left, top, width, height), ratios, options, &mut buffers)?;
        if width * height <= KEPT_PIXELS {
            BUFFERS.set(buffers);
        }
        let hits = candidates
            .iter()
            .enumerate()
            .map(|(index, found)| found.hit(self.model.framing.object, index))
            .collect();
        let groups = group_with(hits, |leader, member, share| {
            let other = candidates[member.source];
            candidates[leader.source].blend_landmarks(&other, share);
        });
        cancel::check()?;
        let report = |hit: Hit| {
            let size = [image.width() as f32, image.height() as f32];
            let xywh = hit.bounds.clipped([left as f32, top as f32], size);
            let score = self.model.scoring.score(hit.strength);
            let angle = hit.angle - 360.0 * ((hit.angle - 180.0) / 360.0).ceil();
            let landmarks = self
                .model
                .has_landmarks()
                .then(|| candidates[hit.source].landmarks.map(|[x, y]| [x + left as f32, y + top as f32]));
            Detection { xywh, score, strength: hit.strength, angle, landmarks }
        };
        Ok(groups.into_iter().map(report).filter(|detection| detection.score >= threshold).collect())
    }

    pub(crate) fn fastest_scanner(&self) -> &Scanner {
        // Made outside the lock, which a child forked meanwhile would find held for ever.
        let stumps = self.stumps.get().unwrap_or_else(|| {
            let made = Scanner::of_stumps(&self.model);
            self.stumps.get_or_init(|| made)
        });
        stumps.as_ref().unwrap_or(&self.scanner)
    }

    /// The least and the greatest number of image pixels per window pixel.
    fn ratios(&self, options: &DetectOptions) -> Result<[f64; 2]> {
        let framing = &self.model.framing;
        let (min, max) =
            (options.min_size.unwrap_or(framing.min_size), options.max_size.unwrap_or(f32::INFINITY));
        let least = framing.object[0] / MAX_ENLARGEMENT;
        ensure!(
            min.is_finite() && min >= least,
            Input,
            "min_size must be at least {least} for this model, not {min}"
        );
        ensure!(max >= min, Input, "max_size ({max}) must be at least min_size ({min})");
        Ok([min, max].map(|size| f64::from(size) / f64::from(framing.object[0])))
    }

    fn find(
        &self,
        image: ImageView,
        [first, last]: [f64; 2],
        options: &DetectOptions,
        buffers: &mut Buffers,
    ) -> Result<Vec<Candidate>> {
        let simd = options.simd.map_or_else(InstructionSet::preferred, Ok)?;
        let (size, framing) = (Size { width: image.width(), height: image.height() }, &self.model.framing);
        let grey = framing.preparation.apply(image, &mut buffers.grey, simd, options.threads);
        let pyramid = Pyramid::new(grey, &mut buffers.halves, simd);
        let inside = |found: &Candidate| {
            (0.0..size.width as f64).contains(&found.centre[0])
                && (0.0..size.height as f64).contains(&found.centre[1])
        };
        let mut candidates = Vec::new();
        for canvas in
            canvases(size, &options.angles, first, self.scanner.can_turn(), framing.roll_step.into())?
        {
            let view = if canvas.degrees == 0.0 {
                pyramid
            } else {
                let pixels = buffers.turned.reshape(canvas.size.width, canvas.size.height);
                pyramid.warp(canvas.map, Border::Blank, canvas.size.width, pixels);
                Pyramid::new(buffers.turned.view(), &mut buffers.turned_halves, simd)
            };
            let zoom = canvas.map.ratio();
            let levels = self.scanner.levels(canvas.size, first / zoom, last / zoom)?;
            let windows = self.fastest_scanner().scan(&view, &levels, &canvas.turns, options.threads)?;
            for &turns in &canvas.turns {
                let on_canvas = self.candidates(windows.iter().filter(|window| window.turns == turns));
                let degrees = canvas.degrees + 90.0 * f64::from(turns);
                let in_image = |found: Candidate| Candidate {
                    centre: canvas.map.apply(found.centre),
                    width: found.width * zoom,
                    degrees,
                    ..found
                };
                candidates.extend(on_canvas.into_iter().map(in_image).filter(inside));
            }
            ensure!(
                candidates.len() <= MAX_WINDOWS,
                Input,
                "the model accepts more than {MAX_WINDOWS} windows over these angles; give fewer, or raise min_size"
            );
        }
        for look in &self.looks {
            let part = |part| cancel::check().map(|()| refine(look, &pyramid, part, options.threads));
            candidates = candidates.chunks(REFINED_AT_ONCE).map(part).collect::<Result<Vec<_>>>()?.concat();
        }
        // A refiner may have moved a box out of the image, or past the sizes asked for.
        let [least, most] = [first, last].map(|ratio| ratio * f64::from(framing.object[0]));
        candidates.retain(|found| {
            inside(found) && found.width * SIZE_TOLERANCE >= least && found.width <= most * SIZE_TOLERANCE
        });
        candidates.iter_mut().for_each(|found| found.width = found.width.clamp(least, most));
        Ok(candidates)
    }

    /// The windows as upright candidates; near ones as one, if they are to be refined.
    pub(crate) fn candidates<'a>(&self, windows: impl Iterator<Item = &'a Window>) -> Vec<Candidate> {
        let candidates = windows.map(|window| Candidate {
            centre: window.centre(self.scanner.window),
            width: window.ratio * f64::from(self.model.framing.object[0]),
            strength: window.margin,
            ..Candidate::default()
        });
        if self.looks.is_empty() {
            return candidates.collect();
        }
        let hits = candidates.map(|found| found.hit(self.model.framing.object, 0)).collect();
        merge(hits, CANDIDATE_OVERLAP, |_, _, _| ()).into_iter().map(Candidate::from).collect()
    }
}

/// The candidates that pass one look, moved and scored afresh.
pub(crate) fn refine(
    look: &Look,
    pyramid: &Pyramid,
    candidates: &[Candidate],
    threads: Threads,
) -> Vec<Candidate> {
    let batches = threads.map(candidates.chunks(CANDIDATES_PER_BATCH).collect(), |candidates| {
        BATCH.with_borrow_mut(|batch| {
            look.load(pyramid, candidates, batch);
            look.refined(candidates, batch, pyramid.simd())
        })
    });
    batches.concat()
}

/// The region in whole pixels, clipped to the image.
fn searched_part(image: ImageView, region: Option<[f32; 4]>) -> Result<[usize; 4]> {
    let Some(region @ [x, y, width, height]) = region else {
        return Ok([0, 0, image.width(), image.height()]);
    };
    ensure!(
        region.iter().all(|value| value.is_finite()) && width >= 0.0 && height >= 0.0,
        Input,
        "region must be a finite x, y, width and height, not {region:?}"
    );
    let span = |start: f32, len: f32, limit: usize| {
        let first = (start.floor() as usize).min(limit);
        (first, ((start + len).ceil() as usize).clamp(first, limit) - first)
    };
    let ((left, width), (top, height)) = (span(x, width, image.width()), span(y, height, image.height()));
    Ok([left, top, width, height])
}
