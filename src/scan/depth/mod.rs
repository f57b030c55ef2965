//! One pass over a depth frame: the depth at a pixel says how large a head there would be.

mod lattice;
#[cfg(test)]
mod tests;

use std::cell::RefCell;

use fearless_simd::i32x16;
use fearless_simd::prelude::*;

pub(crate) use lattice::{Lattice, WINDOW_SIDES, stride_for};

pub(crate) use crate::features::DepthWindow;
use crate::features::{DIFFERENCES, DepthFeature, DepthProbe, PROBED_AT_ONCE, RELIEF_LANES, Relief, Scratch};
use crate::image::{DepthImage, DepthIntegral, Total};
use crate::model::{DepthModel, DepthWeak, MAX_THRESHOLD};
use crate::simd::vectorised;
use crate::{InstructionSet, Threads};

/// Rows of window centres in one job: their windows' part of the integral stays in the cache.
const BAND: usize = 48;
/// A smaller frame is done before a second thread has woken.
const PIXELS_FOR_THREADS: usize = 150_000;

thread_local! {
    static TOTALS: RefCell<Vec<Total>> = const { RefCell::new(Vec::new()) };
    static RELIEF: RefCell<Relief> = RefCell::default();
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
    first_look: Vec<(DepthProbe, DepthWeak)>,
    second_look: Vec<DepthWeak>,
}

impl DepthScanner {
    pub fn new(model: &DepthModel) -> Self {
        let probed = |weak: &DepthWeak| Some((DepthProbe::new(&weak.feature)?, weak.clone()));
        let first_look: Vec<_> = model.weaks.iter().map_while(probed).collect();
        Self { second_look: model.weaks[first_look.len()..].to_vec(), first_look }
    }

    /// The accepted windows, in an order that no thread count changes, and the number of all.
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
                let (mut windows, count) = lattice.windows(simd, image, integral, top..image.height().min(top + BAND));
                self.sift(simd, integral, &mut windows, &mut Scratch::default());
                (windows, count)
            })
        });
        let mut windows: Vec<_> = bands.iter().flat_map(|band| &band.0).copied().collect();
        if !self.second_look.is_empty() {
            // All bands together, as one alone seldom leaves enough windows to fill the lanes.
            // The likely ones share a batch, so that the other batches end early.
            windows.sort_by_key(|window| -window.sum);
            let batches = windows.chunks(RELIEF_LANES).collect();
            windows = threads.map(batches, |batch| self.confirmed(integral, batch, simd)).concat();
        }
        (windows, bands.iter().map(|band| band.1).sum())
    }

    /// Those of up to [`RELIEF_LANES`] windows that the second look accepts.
    fn confirmed(
        &self,
        integral: DepthIntegral,
        windows: &[DepthWindow],
        simd: InstructionSet,
    ) -> Vec<DepthWindow> {
        let mut sums: Vec<_> = windows.iter().map(|window| window.sum).collect();
        let passed = RELIEF.with_borrow_mut(|relief| {
            relief.read(&windows.iter().map(|&window| (integral, window)).collect::<Vec<_>>(), simd);
            self.look_again(relief, &mut sums, simd)
        });
        set_bits(passed).map(|lane| DepthWindow { sum: sums[lane], ..windows[lane] }).collect()
    }

    /// Adds the second look's votes to the sums of a relief's windows, and returns the mask of those
    /// that pass. A sum below every threshold stands for a window that was rejected before.
    pub fn look_again(&self, relief: &Relief, sums: &mut [i32], simd: InstructionSet) -> u64 {
        let is_live = |(lane, &sum): (usize, &i32)| u64::from(sum >= (-MAX_THRESHOLD).into()) << lane;
        let (mut passed, mut lanes) = (sums.iter().enumerate().map(is_live).sum::<u64>(), [0; RELIEF_LANES]);
        set_bits(passed).for_each(|lane| lanes[lane] = sums[lane]);
        vectorised!(simd, simd => {
            let mut running = i32x16::load_array(simd, lanes);
            for weak in &self.second_look {
                let (DepthFeature::Relief(bits), 1..) = (&weak.feature, passed) else { break };
                let table = &weak.votes[..1 << DIFFERENCES];
                for (vote, code) in lanes.iter_mut().zip(relief.codes(simd, bits)) {
                    *vote = table[usize::from(code as u8)].into();
                }
                let votes = i32x16::load_array(simd, lanes);
                running = if weak.restarts { votes } else { running + votes };
                passed &= running.simd_ge(i32::from(weak.threshold)).to_bitmask();
            }
            running.store_array(&mut lanes);
        });
        sums.copy_from_slice(&lanes[..sums.len()]);
        passed
    }

    /// Keeps the windows that the first look accepts. Each weak classifier sees all that are left
    /// before the next one starts, so that no branch depends on a window.
    #[inline(always)]
    pub fn sift<S: Simd>(
        &self,
        simd: S,
        integral: DepthIntegral,
        windows: &mut Vec<DepthWindow>,
        scratch: &mut Scratch,
    ) {
        for (probe, weak) in &self.first_look {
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
