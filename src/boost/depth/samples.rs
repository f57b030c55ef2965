//! Training samples, read with the scanner's kernels.

use crate::boost::samples::{BATCH, REJECTED};
use crate::features::{
    Comparison, DIFFERENCES, DepthFamily, DepthProbe, RELIEF_LANES, Relief, Scratch, Square,
};
use crate::image::DepthIntegral;
use crate::scan::depth::{DepthScanner, DepthWindow};
use crate::simd::vectorised;
use crate::{InstructionSet, Threads};

/// A sample as the scanner sees it: a frame of cells, and a window that fills it.
#[inline(always)]
fn as_frame(sample: &[u8], family: DepthFamily) -> (DepthIntegral<'_>, DepthWindow) {
    let integral = DepthIntegral::of_sample(sample, family.cells());
    (integral, DepthWindow::new(Square { left: 0, top: 0, side: family.cells() as i32 }, integral))
}

/// Measures up to [`RELIEF_LANES`] samples.
pub(super) fn read_relief(relief: &mut Relief, samples: &[&[u8]], simd: InstructionSet) {
    let windows: Vec<_> = samples.iter().map(|sample| as_frame(sample, DepthFamily::Differences)).collect();
    relief.read(&windows, simd);
}

/// What reads samples that lie end to end.
#[derive(Clone, Copy, Debug)]
pub(super) struct SampleReader {
    pub family: DepthFamily,
    pub simd: InstructionSet,
    pub threads: Threads,
}

impl SampleReader {
    /// For each probe, its code on every sample.
    pub fn codes(self, samples: &[u8], probes: &[DepthProbe]) -> Vec<Vec<u16>> {
        let len = self.family.sample_size().area();
        let parts = self.threads.map(samples.chunks(BATCH * len).collect(), |batch| {
            let (mut codes, scratch) = (vec![Vec::new(); probes.len()], &mut Scratch::default());
            vectorised!(self.simd, simd => {
                for sample in batch.chunks(len) {
                    let (integral, window) = as_frame(sample, self.family);
                    for (codes, probe) in codes.iter_mut().zip(probes) {
                        codes.push(probe.codes(simd, integral, &[window], scratch)[0]);
                    }
                }
            });
            codes
        });
        (0..probes.len()).map(|index| parts.iter().flat_map(|part| &part[index]).copied().collect()).collect()
    }

    /// Each sample's sum after the first look.
    pub fn first_look(self, samples: &[u8], scanner: &DepthScanner) -> Vec<i32> {
        let len = self.family.sample_size().area();
        let sums = self.threads.map(samples.chunks(BATCH * len).collect(), |batch| {
            let (mut sums, mut windows, scratch) = (Vec::new(), Vec::new(), &mut Scratch::default());
            vectorised!(self.simd, simd => {
                for sample in batch.chunks(len) {
                    let (integral, window) = as_frame(sample, self.family);
                    windows.push(window);
                    scanner.sift(simd, integral, &mut windows, scratch);
                    sums.push(windows.pop().map_or(REJECTED, |window| window.sum));
                }
            });
            sums
        });
        sums.concat()
    }

    /// Measures all the samples, reusing the reliefs that there are.
    pub fn read_reliefs(self, samples: &[u8], reliefs: &mut Vec<Relief>) {
        let samples: Vec<_> = samples.chunks(self.family.sample_size().area()).collect();
        reliefs.resize_with(samples.len().div_ceil(RELIEF_LANES), Relief::default);
        let jobs = reliefs.iter_mut().zip(samples.chunks(RELIEF_LANES)).collect();
        self.threads.map(jobs, |(relief, samples)| read_relief(relief, samples, self.simd));
    }

    /// Takes the sums of the first look through the second.
    pub fn second_look(self, reliefs: &[Relief], sums: &mut [i32], scanner: &DepthScanner) {
        self.threads.map(reliefs.iter().zip(sums.chunks_mut(RELIEF_LANES)).collect(), |(relief, sums)| {
            let passed = scanner.look_again(relief, sums, self.simd);
            for (lane, sum) in sums.iter_mut().enumerate() {
                *sum = if passed >> lane & 1 == 1 { *sum } else { REJECTED };
            }
        });
    }

    /// A feature's code in every lane of the reliefs.
    pub fn relief_codes(self, reliefs: &[Relief], bits: &[Comparison; DIFFERENCES]) -> Vec<u16> {
        let mut codes = Vec::with_capacity(reliefs.len() * RELIEF_LANES);
        vectorised!(self.simd, simd => {
            for relief in reliefs {
                codes.extend(relief.codes(simd, bits));
            }
        });
        codes
    }
}
