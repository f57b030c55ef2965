//! The candidates for a weak classifier of the second look.

use fearless_simd::prelude::*;
use rand::prelude::*;

use super::samples::read_relief;
use super::search::{BitSearch, LEVELS};
use crate::boost::{Learner, Random};
use crate::features::{CHANNELS, Comparison, DIFFERENCES, RELIEF_LANES, Relief, SPOTS};
use crate::simd::vectorised;
use crate::{InstructionSet, Threads};

/// Samples in one job.
const JOB: usize = 16 * RELIEF_LANES;

/// A channel in one spot, or in two of one size, of which near ones are the likelier.
pub(super) fn random_comparison(random: &mut Random) -> Comparison {
    let spot = random.random_range(0..SPOTS.len());
    let (reach, block) = (*[0, 2, 4, 24].choose(random).unwrap_or(&0), SPOTS[spot]);
    let side = block.across[1] - block.across[0];
    let is_partner = |&other: &usize| {
        let (across, down) = (SPOTS[other].across, SPOTS[other].down);
        let apart = across[0].abs_diff(block.across[0]).max(down[0].abs_diff(block.down[0]));
        across[1] - across[0] == side && (1..=reach * side).contains(&apart)
    };
    let partners: Vec<_> = (0..SPOTS.len()).filter(is_partner).collect();
    let less = partners.choose(random).map(|&other| other as u16);
    Comparison { channel: random.random_range(0..CHANNELS as u8), spot: spot as u16, less, threshold: 0 }
}

/// Even steps of a power of two, which span at least two standard deviations each way.
struct Ladder {
    lowest: i16,
    shift: u32,
}

impl Ladder {
    #[inline(always)]
    fn suiting(parts: &[&[i16]]) -> Self {
        let (mut count, mut sum, mut squares) = (0, 0i64, 0i64);
        for part in parts {
            count += part.len() as i64;
            sum += i64::from(part.iter().map(|&value| i32::from(value)).sum::<i32>());
            squares += i64::from(part.iter().map(|&value| i32::from(value).pow(2)).sum::<i32>());
        }
        let (mean, half) = (sum / count, LEVELS as i16 / 2);
        let step = (2 * (squares / count - mean * mean).isqrt() as u32).div_ceil(half as u32);
        let shift = step.next_power_of_two().trailing_zeros();
        Self { lowest: mean as i16 - (half << shift), shift }
    }

    #[inline(always)]
    fn level(&self, value: i16) -> u8 {
        ((value - self.lowest) >> self.shift).clamp(0, LEVELS as i16 - 1) as u8
    }

    /// The least value of a level.
    fn threshold(&self, level: usize) -> i16 {
        self.lowest + ((level as i16) << self.shift)
    }
}

/// The best eight of the candidates, with thresholds. `samples` are positives, then as many negatives.
pub(super) fn best_comparisons(
    candidates: &[Comparison],
    samples: &[&[u8]],
    learner: Learner,
    simd: InstructionSet,
    threads: Threads,
) -> [Comparison; DIFFERENCES] {
    let jobs = threads.map(samples.chunks(JOB).collect(), |samples| {
        let (mut values, mut relief) = (vec![0; candidates.len() * samples.len()], Relief::default());
        for (index, batch) in samples.chunks(RELIEF_LANES).enumerate() {
            read_relief(&mut relief, batch, simd);
            vectorised!(simd, simd => {
                for (row, candidate) in values.chunks_mut(samples.len()).zip(candidates) {
                    relief.values(simd, candidate).store_slice(&mut row[index * RELIEF_LANES..][..RELIEF_LANES]);
                }
            });
        }
        values
    });
    let (mut levels, mut ladders) = (Vec::with_capacity(candidates.len() * samples.len()), Vec::new());
    vectorised!(simd, _ => {
        for row in 0..candidates.len() {
            let part = |job: &Vec<i16>| job.len() / candidates.len();
            let parts: Vec<_> = jobs.iter().map(|job| &job[row * part(job)..][..part(job)]).collect();
            let ladder = Ladder::suiting(&parts);
            for part in parts {
                levels.extend(part.iter().map(|&value| ladder.level(value)));
            }
            ladders.push(ladder);
        }
    });
    let bits = BitSearch { levels, samples: samples.len(), simd, threads }.run(learner);
    bits.map(|(row, edge)| Comparison { threshold: ladders[row].threshold(edge), ..candidates[row] })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_threshold_divides_values_as_its_level_does() {
        for values in [[-255, 255, 0, 90], [7, 7, 7, 7], [100, 120, 140, 101]] {
            let ladder = Ladder::suiting(&[&values[..1], &values[1..]]);
            for (value, edge) in (-255..=255).flat_map(|value| (1..LEVELS).map(move |edge| (value, edge))) {
                assert_eq!(usize::from(ladder.level(value)) >= edge, value >= ladder.threshold(edge));
            }
        }
    }
}
