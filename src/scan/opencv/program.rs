//! A cascade made ready to run at one scale.

use std::cell::Cell;
use std::fmt;
use std::ops::Range;

use super::order::StageOrder;
use super::plan::Plan;
use super::reference::{self, OnHit, Walk};
use super::sweep::Sweep;
use crate::InstructionSet;
use crate::image::GreyView;
use crate::model::xml::XmlCascade;
use crate::simd::vectorised;

/// A strip of this many pixels keeps its integral images in the second-level cache.
const STRIP_PIXELS: usize = 100_000;

thread_local! {
    static SWEEP: Cell<Sweep> = Cell::default();
}

/// A compiled [`XmlCascade`]. Any number of threads can share one.
pub struct Program {
    cascade: XmlCascade,
    plan: Option<Plan>,
    order: StageOrder,
}

impl Program {
    /// Compiles a cascade.
    pub fn new(cascade: &XmlCascade) -> Self {
        Self { cascade: cascade.clone(), plan: Plan::new(cascade), order: StageOrder::default() }
    }

    /// The cascade that was compiled.
    pub fn cascade(&self) -> &XmlCascade {
        &self.cascade
    }

    /// Judges every window of `band` whose x and y are multiples of `step`, on the calling thread.
    ///
    /// Calls `hit(x, y, margin)` for each that passes all stages, row by row. The margin is how far
    /// the last stage's sum exceeds its pass mark. Panics unless `step` is 1 or 2.
    pub fn scan_band(
        &self,
        band: GreyView,
        step: usize,
        simd: InstructionSet,
        hit: &mut dyn FnMut(usize, usize, f32),
    ) {
        assert!(step == 1 || step == 2, "the step is {step}, not 1 or 2");
        let (width, height) = self.cascade.window();
        if band.width() < width || band.height() < height {
            return;
        }
        let mark = self.cascade.stages().last().map_or(0.0, |stage| stage.pass_mark());
        for rows in self.strips(band.width(), band.height() + 1 - height, step) {
            let strip = band.crop(0, rows.start, band.width(), rows.len());
            self.scan(strip, Walk { step, skips: false }, simd, &mut |x, y, sum| {
                hit(x, rows.start + y, (sum - mark) as f32);
            });
        }
    }

    /// Pixel rows of overlapping, cache-sized strips, which between them hold once each window
    /// whose y is below `tops`.
    pub(super) fn strips(
        &self,
        width: usize,
        tops: usize,
        step: usize,
    ) -> impl Iterator<Item = Range<usize>> {
        let height = self.cascade.window().1;
        let most = (STRIP_PIXELS / width).max(4 * height);
        let each = tops.div_ceil(tops.div_ceil(most).max(1)).max(1).next_multiple_of(step);
        (0..tops).step_by(each).map(move |top| top..(top + each).min(tops) + height - 1)
    }

    /// The strip must be at least as large as the window.
    pub(super) fn scan(&self, strip: GreyView, walk: Walk, simd: InstructionSet, hit: OnHit) {
        let Some(plan) = &self.plan else { return reference::scan(&self.cascade, strip, walk, simd, hit) };
        // Taken, not borrowed, so that `hit` may itself scan.
        let mut sweep = SWEEP.take();
        let stages = self.order.stages(plan, strip.width() * strip.height());
        // The bookkeeping gains from the bit instructions that come with each set.
        vectorised!(simd, _simd => sweep.scan(plan, &stages, strip, walk, simd, hit));
        SWEEP.set(sweep);
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (window, stages) = (self.cascade.window(), self.cascade.stage_count());
        out.debug_struct("Program").field("window", &window).field("stages", &stages).finish_non_exhaustive()
    }
}
