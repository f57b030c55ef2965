//! The greedy search for the eight bits of one weak classifier.
//!
//! It runs on samples drawn by weight, so each starts with the same weight. Every candidate's
//! values are cut once into levels; a threshold is an edge between two.

use crate::boost::Learner;
use crate::boost::learner::Cell;
use crate::features::DIFFERENCES;
use crate::simd::vectorised;
use crate::{InstructionSet, Threads};

pub(super) const LEVELS: usize = 32;
const ROWS_PER_JOB: usize = 64;
/// What is added to each side of a split when ranking it, in samples, so that luck earns little.
const DOUBT: f32 = 0.5;

/// The candidates' levels on some positives, followed by as many negatives.
pub(super) struct BitSearch {
    /// A row of `samples` for each candidate.
    pub levels: Vec<u8>,
    pub samples: usize,
    pub simd: InstructionSet,
    pub threads: Threads,
}

impl BitSearch {
    /// Chooses each bit, as a row and an edge, to do best together with those before it.
    pub fn run(&self, learner: Learner) -> [(usize, usize); DIFFERENCES] {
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
            (row, edge)
        })
    }

    /// The row and the edge of the least cost; of equals, the first.
    fn best_split(&self, learner: Learner, slots: &[u16], weights: &[f32], codes: usize) -> (usize, usize) {
        let jobs = self.levels.chunks(ROWS_PER_JOB * self.samples).collect();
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

    fn search(rows: &[[u8; 8]]) -> BitSearch {
        let simd = InstructionSet::preferred().unwrap();
        BitSearch { levels: rows.concat(), samples: 8, simd, threads: Threads::ONE }
    }

    #[test]
    fn the_second_bit_is_the_one_that_mends_the_first_ones_mistake() {
        // The first two rows let the same negative through. The last errs more, but on others.
        let rows = [[25, 25, 25, 25, 25, 9, 9, 9], [22, 22, 22, 22, 22, 3, 3, 3], [5, 5, 5, 5, 30, 5, 5, 30]];
        for learner in [Learner::Discrete, Learner::Table] {
            let [first, second, ..] = search(&rows).run(learner);
            assert_eq!(first, (0, 10));
            assert_eq!(second.0, 2);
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
