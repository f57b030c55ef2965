//! Two kernels for the short LBP stages that most windows die in. Both take one stump at a time
//! over many windows, which keeps its offsets and its table in registers.

use fearless_simd::{dispatch, i16x16, mask16x16, prelude::*, u8x32};

use super::kernel::Source;
use super::lanes::{GridReader, Group, LANES};
use super::lbp::{CodeSet, Grid};
use super::planes::{Aligned, Layout};
use crate::model::xml::{self, Branch, Features, Split};

/// Groups that go through all the stumps together, while their entries are in the nearest cache.
const BATCH: usize = 64;

/// A stage of at most eight stumps. Their turns make one byte, which is looked up in a table of
/// verdicts, so no leaves are added.
pub(super) struct ShortStage {
    /// Each stump's cell height, and the codes that turn left.
    stumps: Vec<(usize, CodeSet)>,
    /// The turns that pass. A set bit is a left turn, the last stump's is the lowest, and bits
    /// beyond the first stump's make no difference.
    verdicts: CodeSet,
}

/// All the windows of a band.
#[derive(Clone, Copy)]
pub(super) struct Field {
    pub layout: Layout,
    pub columns: usize,
    pub rows: usize,
}

impl ShortStage {
    /// `None` unless the stage is such a stage, and its cells' sums fit in an `i16`.
    pub fn new(stage: &xml::Stage, features: &Features) -> Option<Self> {
        let Features::Lbp(cells) = features else { return None };
        if stage.trees.len() > 8 {
            return None;
        }
        let (mut stumps, mut sums) = (Vec::new(), vec![0.0]);
        for tree in &stage.trees {
            let xml::Node { feature, split, left, right } = tree.nodes[0];
            let (Split::Codes(words), Branch::Leaf(left), Branch::Leaf(right)) = (split, left, right) else {
                return None;
            };
            let cell = cells[feature];
            if !(1..=i16::MAX as usize / 255).contains(&(cell.width * cell.height)) {
                return None;
            }
            stumps.push((cell.height, CodeSet::of_codes(words)));
            sums = sums.iter().flat_map(|sum| [sum + f64::from(right), sum + f64::from(left)]).collect();
        }
        Some(Self {
            stumps,
            verdicts: CodeSet::from_fn(|turns| sums[turns % sums.len()] >= stage.pass_mark()),
        })
    }

    /// Clears the lanes of the windows that fail.
    #[inline(never)]
    pub fn filter_groups(&self, source: Source, groups: &mut [Group]) {
        dispatch!(source.simd.level, simd => {
            let mut turns = [u8x32::splat(simd, 0); BATCH];
            for batch in groups.chunks_mut(BATCH) {
                for (stump, &(_, codes)) in self.stumps.iter().enumerate() {
                    let reader = GridReader::new(simd, source.entries, source.offsets, 16 * stump);
                    // Each grid is summed one turn of the loop before it is looked up, so that the
                    // look-up need not wait for the loads.
                    let mut darker = Grid::read(reader, batch[0].start as usize).darker();
                    for (next, turns) in batch[1..].iter().zip(&mut turns) {
                        let left = codes.has_code(darker);
                        darker = Grid::read(reader, next.start as usize).darker();
                        *turns = *turns + *turns - left;
                    }
                    let last = &mut turns[batch.len() - 1];
                    *last = *last + *last - codes.has_code(darker);
                }
                for (group, &turns) in batch.iter_mut().zip(&turns) {
                    group.lanes &= self.passed(turns);
                }
            }
        });
    }

    /// The same, by judging all of the field's windows, alive or not.
    ///
    /// A window one cell below another shares three of its four rows of corners. So this walks down
    /// the field a cell at a time, and reads a quarter as much.
    #[inline(never)]
    pub fn filter_field(&self, source: Source, field: Field, turns: &mut Aligned, groups: &mut [Group]) {
        let turns = turns.reserve(field.layout.sheet);
        dispatch!(source.simd.level, simd => {
            for (stump, &(height, codes)) in self.stumps.iter().enumerate() {
                let reader = GridReader::new(simd, source.entries, source.offsets, 16 * stump);
                // At step 2 there is no window an odd number of pixels below another.
                if height % field.layout.step == 0 {
                    walk_down::<_, 1>(reader, field, height, codes, turns);
                } else {
                    walk_down::<_, 2>(reader, field, height, codes, turns);
                }
            }
            for group in groups.iter_mut() {
                group.lanes &= self.passed(i16x16::from_slice(simd, &turns[group.start as usize..][..LANES]).bitcast());
            }
        });
    }

    /// Both bytes of a lane hold its turns.
    #[inline(always)]
    fn passed<S: Simd>(&self, turns: u8x32<S>) -> u16 {
        mask16x16::from_vector(self.verdicts.has(turns).bitcast()).to_bitmask() as u16
    }
}

/// Shifts one stump's turn into the entry of `turns` at each position, stepping `CELLS` cells at a time.
#[inline(always)]
fn walk_down<S: Simd, const CELLS: usize>(
    reader: GridReader<S>,
    field: Field,
    height: usize,
    codes: CodeSet,
    turns: &mut [i16],
) {
    let Field { layout: Layout { step, pitch, .. }, columns, rows } = field;
    let stride = CELLS * height / step;
    let last = (rows - 1) * pitch + (columns - 1) / LANES * LANES;
    // Checked here so that the compiler can drop the checks in the loop.
    assert!(reader.reaches(last) && turns.len() >= LANES && last <= turns.len() - LANES);
    for first_row in 0..stride.min(rows) {
        for column in (0..columns).step_by(LANES) {
            let mut position = first_row * pitch + column;
            let mut grid = Grid::start(reader.row(position, 0));
            for row in 1..4 - CELLS {
                grid.push(reader.row(position, row));
            }
            while position <= last {
                for row in 4 - CELLS..4 {
                    grid.push(reader.row(position, row));
                }
                let entries = &mut turns[position..position + LANES];
                let before: u8x32<S> = i16x16::from_slice(reader.simd, entries).bitcast();
                (before + before - codes.has_code(grid.darker())).bitcast::<i16x16<S>>().store_slice(entries);
                position += stride * pitch;
            }
        }
    }
}
