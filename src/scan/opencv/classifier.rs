//! OpenCV's `detectMultiScale`.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::group::{Detection, group_rectangles};
use super::program::Program;
use super::reference::Walk;
use super::resize::{Resizer, to_grey};
use super::scales::{Level, enlarge, levels};
use crate::error::ensure;
use crate::image::{GreyView, ImageView};
use crate::model::xml::XmlCascade;
use crate::{InstructionSet, Result, Threads};

/// The most windows that may pass the cascade in one call.
pub const MAX_HITS: usize = 1 << 22;
/// Strips span the image's width, so this bounds their memory.
const MAX_SIDE: usize = 1 << 17;
/// Below this many pixels, waking other threads costs more than it saves.
const THREADED_PIXELS: usize = 96 * 96;

thread_local! {
    static RESIZER: RefCell<Resizer> = RefCell::default();
}

/// The arguments of `detectMultiScale`, with OpenCV's defaults.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// The ratio of each scale to the one before; above 1.
    pub scale_factor: f64,
    /// A group needs more windows than this. With 0, windows are not grouped.
    pub min_neighbors: u32,
    /// The least width and height of a box.
    pub min_size: (usize, usize),
    /// The greatest width and height of a box. A 0 in either means the image's size.
    pub max_size: (usize, usize),
    /// How many threads to use.
    pub threads: Threads,
    /// `None` takes [`InstructionSet::preferred`].
    pub simd: Option<InstructionSet>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            scale_factor: 1.1,
            min_neighbors: 3,
            min_size: (0, 0),
            max_size: (0, 0),
            threads: Threads::ALL,
            simd: None,
        }
    }
}

/// Finds exactly the boxes that OpenCV's class of this name finds. Any number of threads can share one.
///
/// ```no_run
/// use boostcascade::image::{Channels, ImageView};
/// use boostcascade::model::xml::XmlCascade;
/// use boostcascade::scan::opencv::{CascadeClassifier, Options};
///
/// let cascade = XmlCascade::parse(&std::fs::read("haarcascade_frontalface_default.xml")?)?;
/// let pixels = vec![0; 640 * 480];
/// let image = ImageView::new(&pixels, 640, 480, Channels::Grey)?;
/// for face in CascadeClassifier::new(&cascade).detect(image, &Options::default())? {
///     println!("{:?} from {} windows", face.xywh, face.count);
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct CascadeClassifier {
    program: Program,
}

impl CascadeClassifier {
    /// Compiles a cascade.
    pub fn new(cascade: &XmlCascade) -> Self {
        Self { program: Program::new(cascade) }
    }

    /// The cascade that was compiled.
    pub fn cascade(&self) -> &XmlCascade {
        self.program.cascade()
    }

    /// Scans every scale and groups the hits. The order is OpenCV's on one thread.
    pub fn detect(&self, image: ImageView, options: &Options) -> Result<Vec<Detection>> {
        let (width, height) = (image.width(), image.height());
        ensure!(
            width.max(height) <= MAX_SIDE,
            Input,
            "the image is {width}x{height}; the limit is {MAX_SIDE} a side"
        );
        let simd = options.simd.map_or_else(InstructionSet::preferred, Ok)?;
        let levels = levels((width, height), self.cascade().window(), options)?;
        let converted;
        let grey = match image.as_grey() {
            Some(grey) => grey,
            None => {
                converted = to_grey(image, simd);
                converted.view()
            }
        };

        let mut strips = Vec::new();
        for level in &levels {
            strips
                .extend(self.program.strips(level.size.0, level.tops, level.step).map(|rows| (level, rows)));
        }
        let threads = if width * height < THREADED_PIXELS { Threads::ONE } else { options.threads };
        let total = AtomicUsize::new(0);
        let hits = threads.try_map(strips, |(level, rows)| {
            if total.load(Ordering::Relaxed) > MAX_HITS {
                return Vec::new();
            }
            let hits = self.scan_strip(grey, level, rows, simd);
            total.fetch_add(hits.len(), Ordering::Relaxed);
            hits
        })?;
        ensure!(
            total.into_inner() <= MAX_HITS,
            Input,
            "more than {MAX_HITS} windows pass the cascade; raise the scale factor or the minimum size"
        );

        let mut found = group_rectangles(hits.concat(), options.min_neighbors, 0.2)?;
        found.retain_mut(|Detection { xywh: [x, y, box_width, box_height], .. }| {
            *box_width = (*box_width).min(width as i32 - *x);
            *box_height = (*box_height).min(height as i32 - *y);
            *box_width > 0 && *box_height > 0
        });
        Ok(found)
    }

    fn scan_strip(
        &self,
        image: GreyView,
        level: &Level,
        rows: Range<usize>,
        simd: InstructionSet,
    ) -> Vec<Detection> {
        let (top, (width, height)) = (rows.start, self.cascade().window());
        let mut hits = Vec::new();
        RESIZER.with_borrow_mut(|resizer| {
            let strip = if level.size == (image.width(), image.height()) {
                image.crop(0, top, image.width(), rows.len())
            } else {
                resizer.rows(image, level.size, rows, simd)
            };
            self.program.scan(strip, Walk { step: level.step, skips: true }, simd, &mut |x, y, weight| {
                let xywh = [x, top + y, width, height].map(|length| enlarge(length, level.scale) as i32);
                // A tall window makes a strip as large as the image.
                if hits.len() <= MAX_HITS {
                    hits.push(Detection { xywh, count: 1, weight });
                }
            });
        });
        hits
    }
}
