//! From a depth frame to scored heads, each with its place in space.

use std::path::Path;

use crate::error::ensure;
use crate::image::DepthImage;
use crate::model::{DepthModel, VOTE_UNIT};
use crate::scan::depth::{DepthScanner, DepthWindow, Lattice, with_integral};
use crate::scan::{Bounds, Hit, MAX_WINDOWS, group};
use crate::{Detection, InstructionSet, Result, Threads, cancel};

/// Windows are grouped by boxes this much wider than a head: two heads are never so close.
const PERSONAL_SPACE: f32 = 1.6;

/// What to look for. The default is the model's own settings, on all cores.
#[derive(Clone, Copy, Debug, Default)]
pub struct DepthOptions {
    /// The least distance of a head, in metres.
    pub min_distance: Option<f32>,
    /// The greatest distance of a head, in metres.
    pub max_distance: Option<f32>,
    /// The least score; 0 gives every group that passed the cascade.
    pub threshold: Option<f32>,
    /// Where the optical axis meets the frame; by default its centre.
    pub principal_point: Option<[f32; 2]>,
    /// How many threads a large frame may use.
    pub threads: Threads,
    /// `None` takes [`InstructionSet::preferred`].
    pub simd: Option<InstructionSet>,
}

/// One head.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Head {
    /// Its box and its score.
    pub detection: Detection,
    /// The depth of its near side, in metres along the optical axis.
    pub distance: f32,
    /// That point in metres: right of the camera, below it and ahead. It needs the focal length.
    pub position: Option<[f32; 3]>,
}

/// A depth model ready to run. One detector can serve many threads at once.
///
/// ```
/// # #[cfg(feature = "bundled")] {
/// use boostcascade::{DepthDetector, image::DepthImage};
/// let wall = DepthImage::new(&[2500u16; 320 * 240], 320, 240, 1.0)?.with_focal_length(288.0)?;
/// assert!(DepthDetector::load("depth-face")?.detect(&wall, &Default::default())?.is_empty());
/// # }
/// # Ok::<(), boostcascade::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct DepthDetector {
    model: DepthModel,
    pub(crate) scanner: DepthScanner,
}

impl DepthDetector {
    /// Checks the model and prepares it.
    pub fn new(model: DepthModel) -> Result<Self> {
        model.validate()?;
        Ok(Self { scanner: DepthScanner::new(&model), model })
    }

    /// Loads a model as [`DepthModel::load`] does.
    pub fn load(name_or_path: impl AsRef<Path>) -> Result<Self> {
        Self::new(DepthModel::load(name_or_path)?)
    }

    /// The model that it runs.
    pub fn model(&self) -> &DepthModel {
        &self.model
    }

    /// The heads in the frame, best first: the same for any thread count and instruction set.
    pub fn detect(&self, image: &DepthImage, options: &DepthOptions) -> Result<Vec<Head>> {
        let DepthModel { sizing, scoring, .. } = &self.model;
        let threshold = scoring.threshold_or_own(options.threshold)?;
        let near = options.min_distance.unwrap_or(sizing.distances[0]);
        let far = options.max_distance.unwrap_or(sizing.distances[1]);
        ensure!(
            (0.0..=65.0).contains(&near) && near <= far,
            Input,
            "min_distance ({near}) must be from 0 to 65 metres, and at most max_distance ({far})"
        );
        let size = [image.width() as f32, image.height() as f32];
        let axis = options.principal_point.unwrap_or(size.map(|len| len / 2.0));
        ensure!(axis.iter().all(|value| value.is_finite()), Input, "principal_point must be finite");
        let simd = options.simd.map_or_else(InstructionSet::preferred, Ok)?;
        let lattice = Lattice::new(sizing, image.focal_px(), [near, far])?;
        let (windows, _) = with_integral(image, simd, |totals| {
            self.scanner.scan(image, totals, &lattice, simd, options.threads)
        });
        ensure!(
            windows.len() <= MAX_WINDOWS,
            Input,
            "the model accepts more than {MAX_WINDOWS} windows of this frame; train it further"
        );
        let report = |hit: Hit| {
            let (centre, side) = (hit.bounds.centre, hit.bounds.size[0] / PERSONAL_SPACE);
            // The middle of a face may be a hole, as spectacles often are.
            let median = |share: f32| image.median_near(centre, share * side);
            let distance = f32::from(median(0.2).or_else(|| median(0.5))?) / 1000.0;
            let position = image.focal_px().map(|focal_px| {
                let [x, y] = [0, 1].map(|i| (centre[i] - axis[i]) * distance / focal_px);
                [x, y, distance]
            });
            let (xywh, score) =
                (Bounds { centre, size: [side; 2] }.clipped([0.0; 2], size), scoring.score(hit.strength));
            let detection = Detection { xywh, score, strength: hit.strength, angle: 0.0, landmarks: None };
            Some(Head { detection, distance, position })
        };
        let groups = group(windows.iter().map(|window| self.hit(window, PERSONAL_SPACE)).collect());
        cancel::check()?;
        Ok(groups
            .into_iter()
            .filter(|hit| scoring.score(hit.strength) >= threshold)
            .filter_map(report)
            .collect())
    }

    /// The head's box in an accepted window, enlarged by `scale`, and the margin by which that passed.
    pub(crate) fn hit(&self, window: &DepthWindow, scale: f32) -> Hit {
        let size = [scale * window.square.side as f32 / self.model.sizing.window_scale; 2];
        let margin = (window.sum - i32::from(self.model.last_threshold())) as f32 / VOTE_UNIT;
        Hit {
            bounds: Bounds { centre: window.square.centre(), size },
            angle: 0.0,
            strength: margin,
            source: 0,
        }
    }
}
