//! One pass over a depth frame: the depth at a pixel says how large a head there would be.

mod lattice;
#[cfg(test)]
mod tests;

use fearless_simd::prelude::*;

pub(crate) use lattice::{Lattice, WINDOW_SIDES, stride_for};

use crate::features::{DepthProbe, Square};
use crate::image::{DepthImage, DepthIntegral, Total};
use crate::model::{DepthModel, DepthWeak};
use crate::simd::vectorised;
use crate::{InstructionSet, Threads};

/// Rows of window centres in one job: their windows' part of the integral stays in the cache.
const BAND: usize = 48;
/// A smaller frame is done before a second thread has woken.
const PIXELS_FOR_THREADS: usize = 150_000;

thread_local! {
    static TOTALS: std::cell::RefCell<Vec<Total>> = const { std::cell::RefCell::new(Vec::new()) };
}

/// Runs `work` on the frame's integral, in a buffer that the thread keeps.
pub(crate) fn with_integral<R>(
    image: &DepthImage,
    simd: InstructionSet,
    work: impl FnOnce(DepthIntegral) -> R,
) -> R {
    // Taken, not borrowed: a thread that waits inside rayon may start another detection.
    let mut totals = TOTALS.take();
    let result = work(DepthIntegral::of(image, &mut totals, simd));
    TOTALS.set(totals);
    result
}

/// A window on its way through the cascade.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct DepthWindow {
    pub square: Square,
    pub centre_depth: i32,
    pub sum: i32,
}

impl DepthWindow {
    #[inline(always)]
    pub fn new(square: Square, integral: DepthIntegral) -> Self {
        Self { square, centre_depth: square.centre_depth(integral), sum: 0 }
    }
}

/// A checked cascade, laid out for scanning.
#[derive(Clone, Debug)]
pub(crate) struct DepthScanner {
    steps: Vec<(DepthProbe, DepthWeak)>,
}

impl DepthScanner {
    pub fn new(model: &DepthModel) -> Self {
        Self {
            steps: model.weaks.iter().map(|weak| (DepthProbe::new(&weak.feature), weak.clone())).collect(),
        }
    }

    /// The accepted windows, in an order that no thread count changes, and the number judged.
    pub fn scan(
        &self,
        image: &DepthImage,
        integral: DepthIntegral,
        lattice: &Lattice,
        simd: InstructionSet,
        threads: Threads,
    ) -> (Vec<DepthWindow>, usize) {
        let threads = if image.millimetres().len() < PIXELS_FOR_THREADS { Threads::ONE } else { threads };
        let bands = threads.map((0..image.height()).step_by(BAND).collect(), |top| {
            let squares = lattice.squares(image, top..image.height().min(top + BAND));
            vectorised!(simd, simd => {
                let mut windows = Vec::with_capacity(squares.len());
                for &square in &squares {
                    windows.push(DepthWindow::new(square, integral));
                }
                self.sift(simd, integral, &mut windows);
                (windows, squares.len())
            })
        });
        (bands.iter().flat_map(|band| &band.0).copied().collect(), bands.iter().map(|band| band.1).sum())
    }

    /// Keeps the windows that the cascade accepts. Each weak classifier sees all that are left
    /// before the next one starts, so that no branch depends on a window.
    #[inline(always)]
    pub fn sift<S: Simd>(&self, simd: S, integral: DepthIntegral, windows: &mut Vec<DepthWindow>) {
        for (probe, weak) in &self.steps {
            let mut kept = 0;
            for index in 0..windows.len() {
                let DepthWindow { square, centre_depth, sum } = windows[index];
                let vote = weak.votes[probe.code(simd, integral, square, centre_depth)];
                let sum = if weak.restarts { 0 } else { sum } + i32::from(vote);
                windows[kept] = DepthWindow { square, centre_depth, sum };
                kept += usize::from(sum >= weak.threshold.into());
            }
            windows.truncate(kept);
            if kept == 0 {
                break;
            }
        }
    }
}
