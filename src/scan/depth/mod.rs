//! One pass over a depth frame: the depth at a pixel says how large a head there would be.

mod lattice;
#[cfg(test)]
mod tests;

use fearless_simd::prelude::*;

pub(crate) use lattice::{Lattice, WINDOW_SIDES, stride_for};

pub(crate) use crate::features::DepthWindow;
use crate::features::{DepthProbe, PROBED_AT_ONCE, Scratch};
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

/// The places of a word's ones, lowest first.
#[inline(always)]
fn set_bits(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let place = (word != 0).then(|| word.trailing_zeros() as usize);
        word &= word.wrapping_sub(1);
        place
    })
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
            vectorised!(simd, simd => {
                let mut windows = lattice.windows(simd, image, integral, top..image.height().min(top + BAND));
                let judged = windows.len();
                self.sift(simd, integral, &mut windows, &mut Scratch::default());
                (windows, judged)
            })
        });
        (bands.iter().flat_map(|band| &band.0).copied().collect(), bands.iter().map(|band| band.1).sum())
    }

    /// Keeps the windows that the cascade accepts. Each weak classifier sees all that are left
    /// before the next one starts, so that no branch depends on a window.
    #[inline(always)]
    pub fn sift<S: Simd>(
        &self,
        simd: S,
        integral: DepthIntegral,
        windows: &mut Vec<DepthWindow>,
        scratch: &mut Scratch,
    ) {
        for (probe, weak) in &self.steps {
            let (mut kept, threshold) = (0, i32::from(weak.threshold));
            for first in (0..windows.len()).step_by(PROBED_AT_ONCE) {
                let (mut passed, last) = (0u64, windows.len().min(first + PROBED_AT_ONCE));
                let codes = probe.codes(simd, integral, &windows[first..last], scratch);
                for (lane, (window, &code)) in windows[first..].iter_mut().zip(codes).enumerate() {
                    let vote = weak.votes[usize::from(code)];
                    window.sum = if weak.restarts { 0 } else { window.sum } + i32::from(vote);
                    passed |= u64::from(window.sum >= threshold) << lane;
                }
                for lane in set_bits(passed) {
                    windows[kept] = windows[first + lane];
                    kept += 1;
                }
            }
            windows.truncate(kept);
            if kept == 0 {
                break;
            }
        }
    }
}
