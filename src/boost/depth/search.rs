//! The greedy search for the eight differences of one weak classifier.
//!
//! It runs on samples drawn by weight, so each starts with the same weight. Every candidate's
//! values are cut once into levels; a threshold is an edge between two.

use crate::boost::Learner;
use crate::boost::learner::Cell;
use crate::features::{Block, DIFFERENCES, DepthFamily, Difference, Square};
use crate::image::{DepthIntegral, sum_and_count};
use crate::simd::vectorised;
use crate::{InstructionSet, Threads};

const LEVELS: usize = 32;
/// The level that starts at a difference of zero. More lie behind the centre than before it.
const ZERO_LEVEL: f32 = 20.0;
/// Edges lie at the squares of multiples of this: 2 mm apart on a face, and 9 cm apart at 90 cm.
const ROOT_STEP: f32 = 1.5;
/// Samples whose corners, side by side, stay in the cache while all blocks are read from them.
const BATCH: usize = 64;
const BLOCKS_PER_JOB: usize = 64;
/// What is added to each side of a split when ranking it, in samples, so that luck earns little.
const DOUBT: f32 = 0.5;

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

/// The candidates' levels on some positives, followed by as many negatives.
pub(super) struct DifferenceSearch<'a> {
    blocks: &'a [Block],
    /// A row of `samples` for each block.
    levels: Vec<u8>,
    samples: usize,
    simd: InstructionSet,
    threads: Threads,
}

impl<'a> DifferenceSearch<'a> {
    /// The number of samples must be a multiple of this.
    pub const MULTIPLE: usize = BATCH;

    pub fn new(blocks: &'a [Block], samples: &[&[u8]], simd: InstructionSet, threads: Threads) -> Self {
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
        Self { blocks, levels, samples: samples.len(), simd, threads }
    }

    /// Chooses each difference to do best together with those before it.
    pub fn run(&self, learner: Learner) -> [Difference; DIFFERENCES] {
        // A sample's slot is its code so far, doubled, plus its class.
        let mut slots: Vec<u16> =
            (0..self.samples).map(|index| u16::from(2 * index >= self.samples)).collect();
        let mut weights = vec![1.0 / self.samples as f32; self.samples];
        std::array::from_fn(|bit| {
            let (row, edge) = self.best_split(learner, &slots, &weights, 1 << bit);
            for (slot, &level) in slots.iter_mut().zip(&self.levels[row * self.samples..]) {
                *slot |= u16::from(usize::from(level) >= edge) << (bit + 1);
            }
            if learner == Learner::Discrete {
                reweigh(&slots, &mut weights);
            }
            Difference { block: self.blocks[row], threshold_mm: threshold_mm(edge) }
        })
    }

    /// The row and the edge of the least cost; of equals, the first.
    fn best_split(&self, learner: Learner, slots: &[u16], weights: &[f32], codes: usize) -> (usize, usize) {
        let jobs = self.levels.chunks(BLOCKS_PER_JOB * self.samples).collect();
        let splits = self.threads.map(jobs, |rows: &[u8]| {
            let (mut splits, mut counts) = (Vec::new(), vec![[0; LEVELS]; 2 * codes]);
            vectorised!(self.simd, _ => {
                for levels in rows.chunks(self.samples) {
                    splits.push(match learner {
                        Learner::Discrete => least_error(levels, slots, weights, codes),
                        _ => least_loss(levels, slots, &mut counts),
                    });
                }
            });
            splits
        });
        let best = splits.into_iter().flatten().enumerate().min_by(|a, b| a.1.0.total_cmp(&b.1.0));
        best.map_or((0, 1), |(row, (_, edge))| (row, edge))
    }
}

/// The paper's steps 1 and 2: the edge that errs least alone, and its error joined to the code.
#[inline(always)]
fn least_error(levels: &[u8], slots: &[u16], weights: &[f32], codes: usize) -> (f32, usize) {
    let mut alone = [[0.0f32; 2]; LEVELS];
    for ((&level, &slot), weight) in levels.iter().zip(slots).zip(weights) {
        alone[usize::from(level) % LEVELS][usize::from(slot) % 2] += weight;
    }
    let total_lead: f32 = alone.iter().map(|cell| cell[0] - cell[1]).sum();
    let (mut lead, mut best) = (0.0, (f32::NEG_INFINITY, 1));
    for edge in 1..LEVELS {
        lead += alone[edge - 1][0] - alone[edge - 1][1];
        // Whichever side is called a face, the error falls as this rises.
        let separation = (2.0 * lead - total_lead).abs();
        if separation > best.0 {
            best = (separation, edge);
        }
    }
    let mut cells = [[0.0; 2]; 1 << DIFFERENCES];
    for ((&level, &slot), weight) in levels.iter().zip(slots).zip(weights) {
        cells.as_flattened_mut()
            [usize::from(slot) + 2 * codes * usize::from(usize::from(level) >= best.1)] += weight;
    }
    (cells[..2 * codes].iter().map(|cell: &Cell| cell[0].min(cell[1])).sum(), best.1)
}

/// The paper's steps 3 and 4: the samples that the table so far gets wrong gain weight.
fn reweigh(slots: &[u16], weights: &mut [f32]) {
    let mut cells = [[0.0f32; 2]; 1 << DIFFERENCES];
    slots
        .iter()
        .zip(&*weights)
        .for_each(|(&slot, weight)| cells.as_flattened_mut()[usize::from(slot)] += weight);
    let error: f32 = cells.iter().map(|cell| cell[0].min(cell[1])).sum();
    if error > 0.0 {
        for (&slot, weight) in slots.iter().zip(weights) {
            let cell = cells[usize::from(slot / 2)];
            let is_right = (cell[0] > cell[1]) == (slot % 2 == 0);
            // Multiplying by exp(-a) or exp(a) and normalising comes to this.
            *weight /= 2.0 * if is_right { 1.0 - error } else { error };
        }
    }
}

/// The edge that, joined to the code, leaves Real AdaBoost the least loss. All edges are tried at
/// once, each in a lane.
#[inline(always)]
fn least_loss(levels: &[u8], slots: &[u16], counts: &mut [[u32; LEVELS]]) -> (f32, usize) {
    counts.fill([0; LEVELS]);
    for (&level, &slot) in levels.iter().zip(slots) {
        counts[usize::from(slot)][usize::from(level) % LEVELS] += 1;
    }
    let mut losses = [0.0f32; LEVELS];
    for classes in counts.as_chunks_mut().0 {
        let [positives, negatives] = classes;
        let (all_positives, all_negatives) = (count_below(positives), count_below(negatives));
        if all_positives + all_negatives == 0 {
            continue;
        }
        let loss = |positives: u32, negatives: u32| {
            ((positives as i32 as f32 + DOUBT) * (negatives as i32 as f32 + DOUBT)).sqrt()
        };
        for edge in 0..LEVELS {
            let (below, rest) = (positives[edge], all_positives - positives[edge]);
            losses[edge] += loss(below, negatives[edge]) + loss(rest, all_negatives - negatives[edge]);
        }
    }
    (1..LEVELS).map(|edge| (losses[edge], edge)).min_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or((0.0, 1))
}

/// Replaces each count by the sum of those before it, and returns the sum of all.
#[inline(always)]
fn count_below(counts: &mut [u32; LEVELS]) -> u32 {
    counts.iter_mut().fold(0, |below, count| below + std::mem::replace(count, below))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn search<'a>(blocks: &'a [Block], rows: &[[u8; 8]]) -> DifferenceSearch<'a> {
        let simd = InstructionSet::preferred().unwrap();
        DifferenceSearch { blocks, levels: rows.concat(), samples: 8, simd, threads: Threads::ONE }
    }

    #[test]
    fn the_second_bit_is_the_one_that_mends_the_first_ones_mistake() {
        let blocks = &Block::all()[..3];
        // The first two rows let the same negative through. The last errs more, but on others.
        let rows = [[25, 25, 25, 25, 25, 9, 9, 9], [22, 22, 22, 22, 22, 3, 3, 3], [5, 5, 5, 5, 30, 5, 5, 30]];
        for learner in [Learner::Discrete, Learner::Table] {
            let [first, second, ..] = search(blocks, &rows).run(learner);
            assert_eq!(first, Difference { block: blocks[0], threshold_mm: -225 });
            assert_eq!(second.block, blocks[2]);
        }
    }

    #[test]
    fn reweighing_is_the_papers_formula() {
        let (slots, mut weights) = ([0, 0, 0, 1, 3], [0.2f32; 5]);
        reweigh(&slots, &mut weights);
        let a = 0.5 * (0.8f32 / 0.2).ln();
        let expected = [-a, -a, -a, a, -a].map(|power| power.exp() / (4.0 * (-a).exp() + a.exp()));
        assert!(weights.iter().zip(expected).all(|(got, wanted)| (got - wanted).abs() < 1e-6));
    }
}
