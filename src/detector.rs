//! From an image to scored boxes.

use std::cell::RefCell;
use std::path::Path;

use crate::error::ensure;
use crate::image::{Affine, Border, GreyImage, ImageView, Pyramid, Size};
use crate::model::Model;
use crate::scan::{Bounds, Hit, Scanner, group};
use crate::{InstructionSet, Result, Threads};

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
    /// The roll, in degrees counter-clockwise.
    pub angle: f32,
}

/// A model ready to run. One detector can serve many threads at once.
#[derive(Clone, Debug)]
pub struct Detector {
    model: Model,
    pub(crate) scanner: Scanner,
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
        Ok(Self { scanner: Scanner::new(&model.classifier, model.framing), model })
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
        let threshold = options.threshold.unwrap_or(self.model.scoring.threshold);
        ensure!((0.0..=1.0).contains(&threshold), Input, "threshold must be from 0 to 1, not {threshold}");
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
        let hits = self.find(image.crop(left, top, width, height), ratios, options, &mut buffers)?;
        if width * height <= KEPT_PIXELS {
            BUFFERS.set(buffers);
        }
        let report = |hit: Hit| {
            let Bounds { centre, size } = hit.bounds;
            let span = |axis: usize, start: usize, len: usize| {
                let edge =
                    |side: f32| (start as f32 + centre[axis] + side * size[axis]).clamp(0.0, len as f32);
                (edge(-0.5), edge(0.5) - edge(-0.5))
            };
            let ((x, width), (y, height)) = (span(0, left, image.width()), span(1, top, image.height()));
            let score = self.model.scoring.score(hit.strength);
            Detection { xywh: [x, y, width, height], score, strength: hit.strength, angle: hit.angle }
        };
        Ok(group(hits).into_iter().map(report).filter(|detection| detection.score >= threshold).collect())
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
    ) -> Result<Vec<Hit>> {
        let simd = options.simd.map_or_else(InstructionSet::preferred, Ok)?;
        let size = Size { width: image.width(), height: image.height() };
        let grey = self.model.framing.preparation.apply(image, &mut buffers.grey, simd, options.threads);
        let pyramid = Pyramid::new(grey, &mut buffers.halves, simd);
        let mut hits = Vec::new();
        for &angle in if options.angles.is_empty() { &[0.0][..] } else { &options.angles } {
            let (map, canvas) = upright_canvas(size, angle, first)?;
            let view = if angle % 360.0 == 0.0 {
                pyramid
            } else {
                pyramid.warp(
                    map,
                    Border::Repeat,
                    canvas.width,
                    buffers.turned.reshape(canvas.width, canvas.height),
                );
                Pyramid::new(buffers.turned.view(), &mut buffers.turned_halves, simd)
            };
            let zoom = map.ratio();
            let levels = self.scanner.levels(canvas, first / zoom, last / zoom)?;
            let windows = self.scanner.scan(&view, &levels, options.threads)?;
            let boxes = windows.iter().map(|window| {
                let centre = map.apply(window.centre(self.scanner.window)).map(|value| value as f32);
                let size = self.model.framing.object.map(|side| side * (window.ratio * zoom) as f32);
                Hit { bounds: Bounds { centre, size }, angle, strength: window.margin }
            });
            let inside = |[x, y]: [f32; 2]| {
                (0.0..size.width as f32).contains(&x) && (0.0..size.height as f32).contains(&y)
            };
            hits.extend(boxes.filter(|hit| inside(hit.bounds.centre)));
        }
        Ok(hits)
    }
}

/// A canvas that holds the image turned so that what leans by `angle` is upright, and no finer
/// than `ratio` needs.
fn upright_canvas(image: Size, angle: f32, ratio: f64) -> Result<(Affine, Size)> {
    if angle % 360.0 == 0.0 {
        return Ok((Affine { origin: [0.0; 2], across: [1.0, 0.0], down: [0.0, 1.0] }, image));
    }
    let (width, height, zoom) = (image.width as f64, image.height as f64, ratio.max(1.0));
    let (sin, cos) = f64::from(angle).to_radians().sin_cos();
    let side = |along: f64, against: f64| {
        (((along * cos.abs() + against * sin.abs()) / zoom).round() as usize).max(1)
    };
    let canvas = Size { width: side(width, height), height: side(height, width) };
    ensure!(
        canvas.area() <= 2 * crate::image::MAX_PIXELS,
        Input,
        "the image is too large to turn by {angle} degrees"
    );
    let map =
        Affine::about([width / 2.0, height / 2.0], [canvas.width, canvas.height], [zoom; 2], angle.into());
    Ok((map, canvas))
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
