//! The candidates for a weak classifier of the first look: the centre's depth less a block's.

use super::search::{BitSearch, LEVELS};
use crate::boost::Learner;
use crate::features::{Block, DIFFERENCES, DepthFamily, Difference, Square};
use crate::image::{DepthIntegral, sum_and_count};
use crate::simd::vectorised;
use crate::{InstructionSet, Threads};

/// The level that starts at a difference of zero. More lie behind the centre than before it.
const ZERO_LEVEL: f32 = 20.0;
/// Edges lie at the squares of multiples of this: 2 mm apart on a face, and 9 cm apart at 90 cm.
const ROOT_STEP: f32 = 1.5;
/// Samples whose corners, side by side, stay in the cache while all blocks are read from them.
pub(super) const BATCH: usize = 64;

/// The least difference of a level.
fn threshold_mm(level: usize) -> i16 {
    let root = (level as f32 - ZERO_LEVEL) * ROOT_STEP;
    (root * root.abs()).round() as i16
}

/// For each corner of a cell, the sum of readings less the centre's depth, and their count.
struct Batch(Vec<[[f32; BATCH]; 2]>);

impl Batch {
    fn new(samples: &[&[u8]]) -> Self {
        let cells = DepthFamily::Differences.cells();
        let mut corners = vec![[[0.0; BATCH]; 2]; (cells + 1).pow(2)];
        for (lane, sample) in samples.iter().enumerate() {
            let integral = DepthIntegral::of_sample(sample, cells);
            let centre = i64::from(Square { left: 0, top: 0, side: cells as i32 }.centre_depth(integral));
            let at = |index: usize| u64::from_le_bytes(integral.totals()[index]);
            for (index, [sums, counts]) in corners.iter_mut().enumerate() {
                let column = index % (cells + 1);
                let inside =
                    at(index).wrapping_add(at(0)).wrapping_sub(at(column)).wrapping_sub(at(index - column));
                let (sum, count) = sum_and_count(inside);
                (sums[lane], counts[lane]) = ((sum - centre * count) as f32, count as f32);
            }
        }
        Self(corners)
    }

    #[inline(always)]
    fn levels(&self, Block { across, down }: Block, levels: &mut [u8; BATCH]) {
        let corner = |x: usize, y: usize| {
            &self.0[usize::from(down[y]) * (DepthFamily::Differences.cells() + 1) + usize::from(across[x])]
        };
        let [a, b, c, d] = [corner(0, 0), corner(1, 0), corner(0, 1), corner(1, 1)];
        for (lane, level) in levels.iter_mut().enumerate() {
            let total = |plane: usize| (a[plane][lane] - b[plane][lane]) - (c[plane][lane] - d[plane][lane]);
            let difference = 0.5 - total(0) / total(1).max(1.0);
            let exact = difference.abs().sqrt().copysign(difference) / ROOT_STEP + ZERO_LEVEL;
            // The sum's low bits are the rounded level, which spares a cast that does not vectorise.
            let rounded = ((exact - 0.5).clamp(0.0, LEVELS as f32 - 1.0) + (1 << 23) as f32).to_bits() as u8;
            *level = if total(1) < 0.5 { 0 } else { rounded };
        }
    }
}

/// The best eight of the blocks, with thresholds. `samples` are positives, then as many negatives,
/// each a multiple of [`BATCH`].
pub(super) fn best_differences(
    blocks: &[Block],
    samples: &[&[u8]],
    learner: Learner,
    simd: InstructionSet,
    threads: Threads,
) -> [Difference; DIFFERENCES] {
    let batches = threads.map(samples.chunks(BATCH).collect(), Batch::new);
    let mut levels = vec![0; blocks.len() * samples.len()];
    let share = blocks.len().div_ceil(threads.count());
    threads.map(
        blocks.chunks(share).zip(levels.chunks_mut(share * samples.len())).collect(),
        |(blocks, rows)| {
            let rows = rows.as_chunks_mut().0;
            vectorised!(simd, _ => {
                for (column, batch) in batches.iter().enumerate() {
                    for (row, &block) in blocks.iter().enumerate() {
                        batch.levels(block, &mut rows[row * batches.len() + column]);
                    }
                }
            });
        },
    );
    let bits = BitSearch { levels, samples: samples.len(), simd, threads }.run(learner);
    bits.map(|(row, edge)| Difference { block: blocks[row], threshold_mm: threshold_mm(edge) })
}
