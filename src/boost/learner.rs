//! Weak learners: from the weight of each class in each bin to a table of votes.

use std::ops::Range;

use crate::features::ORDERED_BINS;
use crate::model::VOTE_UNIT;

/// The weight of objects and of background in one bin. Each class adds up to one half.
pub(super) type Cell = [f32; 2];

/// The Bayesian table's guard against empty segments.
const BAYES_EPSILON: f32 = 1e-7;

/// How much a table is smoothed: more to rank features than to vote.
const RANKING_PASSES: usize = 6;
const VOTING_PASSES: usize = 2;

/// How a weak classifier's votes are chosen.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Learner {
    /// Real AdaBoost on every bin, smoothed; features are ranked by the boosting loss.
    Table,
    /// Real AdaBoost on bins merged into this many segments; features are ranked by Bayes error.
    Bayes(usize),
    /// Real AdaBoost on two sides: of a threshold, or of a set of codes.
    Stump,
    /// Discrete AdaBoost: the same two sides, with equal and opposite votes.
    Discrete,
}

impl Learner {
    /// The error that features are ranked by, from 0 to one half. For the real-valued learners it
    /// is that of a discrete classifier which would lower the boosting loss as much.
    #[inline(always)]
    pub(super) fn error(self, cells: &[Cell]) -> f32 {
        let loss = match self {
            Self::Bayes(_) => return bayes_error(cells),
            Self::Discrete => return bayes_error(&self.sides(cells).1),
            Self::Table => {
                cells.try_into().map_or_else(|_| loss(cells), |bins| loss(&smoothed(bins, RANKING_PASSES)))
            }
            Self::Stump => loss(&self.sides(cells).1),
        };
        0.5 - 0.5 * (1.0 - loss * loss).max(0.0).sqrt()
    }

    /// The vote of each bin. `prior` is a weight added to every cell, which tames rare bins.
    pub(super) fn votes(self, cells: &[Cell], prior: f32, shrinkage: f32) -> Vec<i8> {
        let votes = self.exact_votes(cells, prior, shrinkage);
        votes.into_iter().map(|vote| vote.round().clamp(-127.0, 127.0) as i8).collect()
    }

    /// The same before they are rounded to bytes.
    pub(super) fn exact_votes(self, cells: &[Cell], prior: f32, shrinkage: f32) -> Vec<f32> {
        let votes: Vec<f32> = match self {
            Self::Table => {
                let cells = cells
                    .try_into()
                    .map_or_else(|_| cells.to_vec(), |bins| smoothed(bins, VOTING_PASSES).to_vec());
                cells.into_iter().map(|cell| half_log_odds(cell, prior)).collect()
            }
            Self::Bayes(count) => {
                let vote = |segment: Range<usize>| {
                    vec![half_log_odds(total(&cells[segment.clone()]), BAYES_EPSILON); segment.len()]
                };
                segments(cells, count).into_iter().flat_map(vote).collect()
            }
            Self::Stump | Self::Discrete => {
                let (edge, sides) = self.sides(cells);
                let mut votes = sides.map(|side| half_log_odds(side, prior));
                if self == Self::Discrete {
                    let error = bayes_error(&sides);
                    votes = votes.map(|vote| half_log_odds([1.0 - error, error], prior).copysign(vote));
                }
                let side = |(bin, cell): (usize, &Cell)| edge.map_or(cell[0] > cell[1], |edge| bin >= edge);
                cells.iter().enumerate().map(|bin| votes[usize::from(side(bin))]).collect()
            }
        };
        votes.into_iter().map(|vote| vote * shrinkage * VOTE_UNIT).collect()
    }

    /// The best split in two: at an edge between ordered bins, or of codes by their heavier class.
    #[inline(always)]
    fn sides(self, cells: &[Cell]) -> (Option<usize>, [Cell; 2]) {
        let all = total(cells);
        let with_rest = |side: Cell| [side, [(all[0] - side[0]).max(0.0), (all[1] - side[1]).max(0.0)]];
        if cells.len() != ORDERED_BINS {
            let background = cells.iter().map(|&cell| if cell[0] > cell[1] { [0.0; 2] } else { cell });
            return (None, with_rest(background.fold([0.0; 2], add)));
        }
        let (mut below, mut best) = ([0.0; 2], (f32::INFINITY, 1, [[0.0; 2]; 2]));
        for edge in 1..cells.len() {
            below = add(below, cells[edge - 1]);
            let sides = with_rest(below);
            let cost = if self == Self::Discrete { bayes_error(&sides) } else { loss(&sides) };
            if cost < best.0 {
                best = (cost, edge, sides);
            }
        }
        (Some(best.1), best.2)
    }
}

#[inline(always)]
fn add(a: Cell, b: Cell) -> Cell {
    [a[0] + b[0], a[1] + b[1]]
}

#[inline(always)]
fn total(cells: &[Cell]) -> Cell {
    cells.iter().copied().fold([0.0; 2], add)
}

#[inline(always)]
fn bayes_error(cells: &[Cell]) -> f32 {
    cells.iter().map(|cell| cell[0].min(cell[1])).sum()
}

/// The factor by which Real AdaBoost's votes on these cells would shrink the total weight.
#[inline(always)]
fn loss(cells: &[Cell]) -> f32 {
    2.0 * cells.iter().map(|cell| (cell[0] * cell[1]).sqrt()).sum::<f32>()
}

fn half_log_odds(cell: Cell, prior: f32) -> f32 {
    0.5 * ((cell[0] + prior) / (cell[1] + prior)).ln()
}

/// Each pass lends half of every bin's weight to its two neighbours. Sixteen free bins can fit any
/// noise, and a search over thousands of features would then find little else.
#[inline(always)]
fn smoothed(mut cells: [Cell; ORDERED_BINS], passes: usize) -> [Cell; ORDERED_BINS] {
    for _ in 0..passes {
        let mut padded = [cells[0]; ORDERED_BINS + 2];
        padded[1..=ORDERED_BINS].copy_from_slice(&cells);
        padded[ORDERED_BINS + 1] = cells[ORDERED_BINS - 1];
        let padded = padded.as_flattened();
        for (i, weight) in cells.as_flattened_mut().iter_mut().enumerate() {
            *weight = 0.25 * (padded[i] + padded[i + 4]) + 0.5 * padded[i + 2];
        }
    }
    cells
}

/// Runs of bins with the same heavier class, merged or split until there are `count`.
fn segments(cells: &[Cell], count: usize) -> Vec<Range<usize>> {
    let weight = |segment: &Range<usize>| total(&cells[segment.clone()]);
    let joined = |segments: Vec<Range<usize>>| {
        let lead = |segment: &Range<usize>| weight(segment)[0] - weight(segment)[1];
        segments.into_iter().fold(Vec::<Range<usize>>::new(), |mut runs, next| {
            match runs.last_mut() {
                Some(last) if lead(last) * lead(&next) >= 0.0 => last.end = next.end,
                _ => runs.push(next),
            }
            runs
        })
    };
    let mut segments = joined((0..cells.len()).map(|bin| bin..bin + 1).collect());
    while segments.len() > count.max(1) {
        let lead = |index: usize| (weight(&segments[index])[0] - weight(&segments[index])[1]).abs();
        let weakest = (0..segments.len()).min_by(|&a, &b| lead(a).total_cmp(&lead(b))).unwrap_or(0);
        let (first, last) = (weakest.saturating_sub(1), (weakest + 1).min(segments.len() - 1));
        let merged = segments[first].start..segments[last].end;
        segments.splice(first..=last, [merged]);
    }
    let entropy = |segment: Range<usize>| {
        let cell = weight(&segment);
        cell.iter()
            .filter(|&&part| part > 0.0)
            .map(|part| -part * (part / (cell[0] + cell[1])).ln())
            .sum::<f32>()
    };
    while segments.len() < count {
        let splits = segments.iter().enumerate().flat_map(|(index, whole)| {
            let gain = move |at| entropy(whole.clone()) - entropy(whole.start..at) - entropy(at..whole.end);
            (whole.start + 1..whole.end).map(move |at| (gain(at), index, at))
        });
        let Some((_, index, at)) = splits.max_by(|a, b| a.0.total_cmp(&b.0)) else { break };
        let whole = segments[index].clone();
        segments.splice(index..=index, [whole.start..at, at..whole.end]);
    }
    segments
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Objects have 0.1 below bin 6 and 0.4 from it on; background has the reverse.
    fn step() -> Vec<Cell> {
        (0..16).map(|bin| if bin < 6 { [0.1 / 6.0, 0.4 / 6.0] } else { [0.04, 0.01] }).collect()
    }

    #[test]
    fn each_learner_finds_a_step() {
        // Half of ln 4 is 88.7 units.
        let expected: Vec<i8> = (0..16).map(|bin| if bin < 6 { -89 } else { 89 }).collect();
        for learner in [Learner::Bayes(2), Learner::Bayes(5), Learner::Stump, Learner::Discrete] {
            assert_eq!(learner.votes(&step(), 0.0, 1.0), expected, "{learner:?}");
            assert!((learner.error(&step()) - 0.2).abs() < 1e-5);
        }
        let smooth = Learner::Table.votes(&step(), 0.0, 0.5);
        assert_eq!((smooth[0], smooth[15]), (-44, 44));
        assert!(smooth[5] > -44 && smooth[6] < 44 && smooth.is_sorted());
    }

    #[test]
    fn discrete_votes_are_opposite_where_real_ones_are_not() {
        let mut cells = vec![[0.0; 2]; 16];
        (cells[2], cells[9]) = ([0.05, 0.3], [0.45, 0.2]);
        let ends = |learner: Learner| [0, 15].map(|bin| learner.votes(&cells, 0.0, 1.0)[bin]);
        assert_eq!(ends(Learner::Discrete), [-70, 70]); // Half of ln(0.75 / 0.25).
        assert_eq!(ends(Learner::Stump), [-115, 52]);
    }

    #[test]
    fn the_least_decided_segment_is_merged_and_the_most_mixed_is_split() {
        let cells = [[9.0, 1.0], [5.0, 4.0], [2.0, 3.0], [8.0, 1.0], [1.0, 9.0], [1.0, 9.0]];
        assert_eq!(segments(&cells, 4), [0..2, 2..3, 3..4, 4..6]);
        assert_eq!(segments(&cells, 2), [0..4, 4..6]);
        assert_eq!(segments(&cells, 5), [0..1, 1..2, 2..3, 3..4, 4..6]);
    }

    #[test]
    fn codes_vote_for_their_heavier_class() {
        let mut cells = vec![[0.0; 2]; 256];
        (cells[3], cells[200], cells[77]) = ([0.2, 0.05], [0.2, 0.05], [0.1, 0.4]);
        let votes = Learner::Discrete.votes(&cells, 0.0, 1.0);
        assert_eq!([votes[3], votes[200], votes[77], votes[0]], [89, 89, -89, -89]);
    }
}
