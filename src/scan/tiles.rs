//! The pyramid scan: each level is cut into tiles that fit the cache, and threads share the tiles.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::{Program, Survivors, opencv};
use crate::error::ensure;
use crate::image::{GreyImage, MAX_PIXELS, Planes, Pyramid, Size, Tile};
use crate::model::{Cascade, Classifier, Framing, Model, VOTE_UNIT};
use crate::{Result, Threads};

/// The windows of a tile start within this many pixels across, and in all.
const TILE_WIDTH: usize = 768;
const TILE_AREA: usize = 96 << 10;
/// Below this many pixels in all levels, waking a thread costs more than it saves.
const PARALLEL_PIXELS: usize = 150_000;
/// More accepted windows than this come from a broken model, and would only fill memory.
pub(crate) const MAX_WINDOWS: usize = 4_000_000;
/// The share of a box that may lie outside the image.
const OVERHANG: f32 = 0.2;

/// An accepted window.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Window {
    /// Image pixels per level pixel.
    pub ratio: f64,
    /// The top-left corner, in level pixels.
    pub corner: [i32; 2],
    /// By how much it passed the last threshold.
    pub margin: f32,
    /// The quarter turns, counter-clockwise, of the cascade that accepted it.
    pub turns: u8,
}

impl Window {
    /// Its middle, in image pixels.
    pub fn centre(&self, size: Size) -> [f64; 2] {
        let [x, y] = self.corner.map(f64::from);
        [(x + size.width as f64 / 2.0) * self.ratio, (y + size.height as f64 / 2.0) * self.ratio]
    }
}

#[derive(Clone, Debug)]
enum Engine {
    /// Upright and, where the features allow it, after each further quarter turn.
    Tables(Vec<Program>),
    /// With what turns the last stage's margin into a window's.
    OpenCv(Arc<opencv::Program>, fn(f32) -> f32),
}

#[derive(Default)]
struct Workspace {
    pixels: GreyImage,
    planes: Planes,
    survivors: Survivors,
}

thread_local! {
    static WORKSPACE: RefCell<Workspace> = RefCell::default();
}

/// A classifier ready to be slid over a pyramid.
#[derive(Clone, Debug)]
pub(crate) struct Scanner {
    engine: Engine,
    pub window: Size,
    pub framing: Framing,
}

impl Scanner {
    pub fn new(classifier: &Classifier, framing: Framing) -> Self {
        let engine = match classifier {
            Classifier::Tables(cascade) => {
                let turned = std::iter::successors(Some(cascade.clone()), Cascade::turned).take(4);
                Engine::Tables(turned.map(|cascade| Program::new(&cascade)).collect())
            }
            // Margins have no common scale between files, so the count of windows matters most.
            Classifier::OpenCv(cascade) => {
                Engine::OpenCv(Arc::new(opencv::Program::new(cascade)), |margin| {
                    1.0 - 0.6 / (1.0 + margin.min(1e6))
                })
            }
        };
        Self { engine, window: classifier.window(), framing }
    }

    /// For a model that can be exported. That kernel regroups the live windows after each stage, which
    /// suits staged stumps far better than tables do. An exported threshold is half a vote lower.
    pub fn of_stumps(model: &Model) -> Option<Self> {
        let Classifier::Tables(cascade) = &model.classifier else { return None };
        let program = Arc::new(opencv::Program::new(&model.to_opencv().ok()?));
        let engine = Engine::OpenCv(program, |margin| (margin * VOTE_UNIT).floor() / VOTE_UNIT);
        Some(Self { engine, window: cascade.window(), framing: model.framing })
    }

    /// Whether one set of planes serves all four quarter turns.
    pub fn can_turn(&self) -> bool {
        matches!(&self.engine, Engine::Tables(programs) if programs.len() == 4)
    }

    /// Each level from ratio `first` up to `last` that holds a window, with its border.
    pub fn levels(&self, image: Size, first: f64, last: f64) -> Result<Vec<Tile>> {
        let border = |side: usize, object: f32| {
            ((side as f32 - object) / 2.0 + object * OVERHANG).round().max(0.0) as usize
        };
        let left = border(self.window.width, self.framing.object[0]);
        let top = border(self.window.height, self.framing.object[1]);
        ensure!(
            image.area() as f64 / (first * first) <= 2.0 * MAX_PIXELS as f64,
            Input,
            "min_size is too small: it enlarges the {}x{} image past {} pixels",
            image.width,
            image.height,
            2 * MAX_PIXELS
        );
        let ratios =
            std::iter::successors(Some(first), |ratio| Some(ratio * f64::from(self.framing.scale_step)));
        let levels = ratios.take_while(|&ratio| ratio <= last * (1.0 + 1e-6)).map(|ratio| Tile {
            ratio,
            x: -(left as i32),
            y: -(top as i32),
            width: (image.width as f64 / ratio) as usize + 2 * left,
            height: (image.height as f64 / ratio) as usize + 2 * top,
        });
        let holds_window = |level: &Tile| {
            level.width >= self.window.width.max(2 * left + 1)
                && level.height >= self.window.height.max(2 * top + 1)
        };
        Ok(levels.take_while(holds_window).collect())
    }

    /// The accepted windows of the levels, in an order that depends on nothing else.
    pub fn scan(
        &self,
        pyramid: &Pyramid,
        levels: &[Tile],
        turns: &[u8],
        threads: Threads,
    ) -> Result<Vec<Window>> {
        let pixels: usize = levels.iter().map(|level| level.width * level.height).sum();
        let threads = if pixels < PARALLEL_PIXELS { Threads::ONE } else { threads };
        let total = AtomicUsize::new(0);
        let found = threads.try_map(levels.iter().flat_map(|&level| self.cut(level)).collect(), |tile| {
            if total.load(Ordering::Relaxed) > MAX_WINDOWS {
                return Vec::new();
            }
            let windows =
                WORKSPACE.with_borrow_mut(|workspace| self.scan_tile(pyramid, tile, turns, workspace));
            total.fetch_add(windows.len(), Ordering::Relaxed);
            windows
        })?;
        ensure!(
            total.into_inner() <= MAX_WINDOWS,
            Input,
            "the model accepts more than {MAX_WINDOWS} windows of this image; train it further, or raise min_size"
        );
        Ok(found.concat())
    }

    /// Tiles of about equal size that hold each window of the level once.
    fn cut(&self, level: Tile) -> impl Iterator<Item = Tile> + use<> {
        // Along one axis: each tile's start and length, for windows two pixels apart.
        let spans = |len: usize, window: usize, most: usize| {
            let places = (len - window) / 2 + 1;
            let each = places.div_ceil(places.div_ceil(most.max(window) / 2));
            (0..places)
                .step_by(each)
                .map(move |first| (2 * first as i32, 2 * (each.min(places - first) - 1) + window))
        };
        let Size { width, height } = self.window;
        let columns = spans(level.width, width, TILE_WIDTH);
        let widest = columns.clone().map(|(_, len)| len).max().unwrap_or(width);
        spans(level.height, height, TILE_AREA / widest).flat_map(move |(y, height)| {
            columns.clone().map(move |(x, width)| Tile {
                x: level.x + x,
                y: level.y + y,
                width,
                height,
                ..level
            })
        })
    }

    fn scan_tile(
        &self,
        pyramid: &Pyramid,
        tile: Tile,
        turns: &[u8],
        workspace: &mut Workspace,
    ) -> Vec<Window> {
        let Workspace { pixels, planes, survivors } = workspace;
        let window = |x: usize, y: usize, margin| Window {
            ratio: tile.ratio,
            corner: [tile.x + x as i32, tile.y + y as i32],
            margin,
            turns: 0,
        };
        pyramid.resample(tile, pixels);
        match &self.engine {
            Engine::OpenCv(program, scaled) => {
                let mut found = Vec::new();
                let mut accept = |x, y, margin| found.push(window(x, y, scaled(margin)));
                program.scan_band(pixels.view(), 2, pyramid.simd(), &mut accept);
                found
            }
            Engine::Tables(programs) => {
                planes.load_tile(pixels.view(), self.window, programs[0].family().planes(), pyramid.simd());
                let (mut found, pitch) = (Vec::new(), planes.layout.pitch);
                for &turns in turns {
                    programs[usize::from(turns)].run(planes, survivors, pyramid.simd());
                    found.extend(survivors.iter().map(|(lane, margin)| Window {
                        turns,
                        ..window(lane % pitch * 2, lane / pitch * 2, f32::from(margin) / VOTE_UNIT)
                    }));
                }
                found
            }
        }
    }
}
