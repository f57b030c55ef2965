//! One stage on sixteen windows at once.

use fearless_simd::{dispatch, f32x8, i8x32, i16x16, i32x8, mask8x32, prelude::*, u8x16, u8x32};

use super::lanes::{Group, Halves, LANES, Offsets, Reader, bits, each_lane, join};
use super::plan::{Node, SLOTS, Stage};
use super::reference::CLOCKWISE;
use super::shapes::Test;
use crate::InstructionSet;

/// Lanes of all ones or all zeros.
type Masks<S> = Halves<i32x8<S>>;

/// Windows as a stage reads them: integral entries and normalisers, both by position.
#[derive(Clone, Copy)]
pub(super) struct Source<'a> {
    pub entries: &'a [i16],
    /// Where the stage's corners lie in `entries`.
    pub offsets: &'a Offsets,
    pub normalisers: &'a [f32],
    pub simd: InstructionSet,
}

impl Source<'_> {
    /// Clears the lanes of the windows that fail the stage.
    #[inline(never)]
    pub fn filter(self, stage: &Stage, groups: &mut [Group]) {
        dispatch!(self.simd.level, simd => self.filter_with(simd, stage, groups));
    }

    #[inline(always)]
    fn filter_with<S: Simd>(self, simd: S, stage: &Stage, groups: &mut [Group]) {
        let (stumps, branching) = stage.nodes.split_at(stage.stumps);
        let mut slots = [[i32x8::splat(simd, -1); 2]; SLOTS];
        for group in groups {
            let windows = Windows::new(simd, self, group.start);
            let mut sums = [i32x8::splat(simd, stage.base); 2];
            for node in stumps {
                let left = windows.go_left(node);
                sums = [sums[0] + (left[0] & node.gain), sums[1] + (left[1] & node.gain)];
            }
            for node in branching {
                let [left, _] = windows.descend(node, &mut slots);
                sums = [sums[0] + (left[0] & node.gain), sums[1] + (left[1] & node.gain)];
            }
            group.lanes &= !bits([
                sums[0].simd_lt(stage.fail_below).to_vector(),
                sums[1].simd_lt(stage.fail_below).to_vector(),
            ]);
            let certain = bits([
                sums[0].simd_gt(stage.pass_above).to_vector(),
                sums[1].simd_gt(stage.pass_above).to_vector(),
            ]);
            if group.lanes & !certain != 0 {
                let doubtful = Group { lanes: group.lanes & !certain, ..*group };
                self.exact_sums(stage, &[doubtful], &mut |position, sum| {
                    group.lanes &=
                        !(u16::from(sum < stage.pass_mark) << (position - doubtful.start as usize));
                });
            }
        }
    }

    /// Reports each window's position and the stage's sum as OpenCV adds it: in `f64`, tree by tree.
    #[inline(never)]
    pub fn exact_sums(self, stage: &Stage, groups: &[Group], report: &mut dyn FnMut(usize, f64)) {
        dispatch!(self.simd.level, simd => self.exact_sums_with(simd, stage, groups, report));
    }

    #[inline(always)]
    fn exact_sums_with<S: Simd>(
        self,
        simd: S,
        stage: &Stage,
        groups: &[Group],
        report: &mut dyn FnMut(usize, f64),
    ) {
        let mut slots = [[i32x8::splat(simd, -1); 2]; SLOTS];
        let mut chosen = vec![[i32x8::splat(simd, 0); 2]; stage.trees];
        for group in groups {
            let windows = Windows::new(simd, self, group.start);
            for (node, &(tree, leaves)) in stage.nodes.iter().zip(&stage.leaves) {
                for (masks, leaf) in windows.descend(node, &mut slots).into_iter().zip(leaves) {
                    let Some(leaf) = leaf else { continue };
                    for (value, mask) in chosen[tree].iter_mut().zip(masks) {
                        *value = (*value & !mask) | (mask & leaf.to_bits().cast_signed());
                    }
                }
            }
            for lane in each_lane(group.lanes) {
                let leaves =
                    chosen.iter().map(|leaf| f32::from_bits(leaf[lane % 2][lane / 2].cast_unsigned()));
                report(group.start as usize + lane, leaves.fold(0.0, |sum, leaf| sum + f64::from(leaf)));
            }
        }
    }
}

#[derive(Clone, Copy)]
struct Windows<'a, S: Simd> {
    reader: Reader<'a, S>,
    normalisers: Halves<f32x8<S>>,
}

impl<'a, S: Simd> Windows<'a, S> {
    #[inline(always)]
    fn new(simd: S, source: Source<'a>, start: u32) -> Self {
        let normalisers = match source.normalisers.get(start as usize..start as usize + LANES) {
            Some(all) => {
                f32x8::from_slice(simd, &all[..8]).deinterleave(f32x8::from_slice(simd, &all[8..])).into()
            }
            None => [f32x8::splat(simd, 1.0); 2],
        };
        Self { reader: Reader::new(simd, source.entries, start, source.offsets), normalisers }
    }

    /// Splits the lanes that reach a node into those that go left and those that go right.
    #[inline(always)]
    fn descend(self, node: &Node, slots: &mut [Masks<S>; SLOTS]) -> [Masks<S>; 2] {
        let (test, reached) = (self.go_left(node), slots[usize::from(node.reached) % SLOTS]);
        let left = [reached[0] & test[0], reached[1] & test[1]];
        let right = [reached[0] ^ left[0], reached[1] ^ left[1]];
        slots[usize::from(node.onward) % SLOTS] = left;
        slots[(usize::from(node.onward) + 1) % SLOTS] = right;
        [left, right]
    }

    #[inline(always)]
    fn go_left(self, node: &Node) -> Masks<S> {
        let (reader, first) = (self.reader, node.first_corner as usize);
        match &node.test {
            &Test::Edge { weight, limit } => {
                let [a, b, c, d, e, f] = reader.corners(first);
                self.whole_below(a + b - c - d + (e - f) * weight, limit)
            }
            &Test::Line { weight, limit } => {
                let [a, b, c, d, e, f, g, h] = reader.corners(first);
                self.whole_below(a + b - c - d + (e + f - g - h) * weight, limit)
            }
            &Test::Checker { weight, limit } => {
                let [a, b, c, d, e, f, g, h, i] = reader.corners(first);
                let inner = i + i - (e + f + g + h);
                self.whole_below((a + b + c + d + inner + inner) * weight, limit)
            }
            Test::Rects { pieces, weights, threshold } => {
                let (mut totals, mut first) = ([f32x8::splat(reader.simd, 0.0); 2], first);
                for (&pieces, &weight) in pieces.iter().zip(weights).filter(|&(&pieces, _)| pieces > 0) {
                    let [even, odd] = reader.pieces(first, pieces.into());
                    totals[0] += even.to_float::<f32x8<S>>() * weight;
                    totals[1] += odd.to_float::<f32x8<S>>() * weight;
                    first += 4 * usize::from(pieces);
                }
                self.below(totals, *threshold)
            }
            Test::Grid { codes } => look_up(darker_in_grid(reader.corners(first)), codes),
            Test::Cells { pieces, codes } => {
                look_up(darker_cells(reader, first, usize::from(*pieces)), codes)
            }
        }
    }

    #[inline(always)]
    fn whole_below(self, values: i16x16<S>, limit: f32) -> Masks<S> {
        let pairs: i32x8<S> = values.bitcast();
        self.below([(pairs << 16).to_float(), (pairs & !0xffff).to_float()], limit)
    }

    #[inline(always)]
    fn below(self, [even, odd]: Halves<f32x8<S>>, limit: f32) -> Masks<S> {
        let [even, odd] = [even * self.normalisers[0], odd * self.normalisers[1]];
        [even.simd_lt(limit).to_vector(), odd.simd_lt(limit).to_vector()]
    }
}

/// For each outer cell, clockwise, the lanes where it is darker than the centre.
#[inline(always)]
fn darker_in_grid<S: Simd>(mut corners: [i16x16<S>; 16]) -> [i16x16<S>; 8] {
    // Each cell has one of these corners. Flipping its top bit lets unsigned sums compare as signed.
    for index in [5, 7, 13, 15] {
        corners[index] ^= i16::MIN;
    }
    let mut cells = [corners[0]; 9];
    for (index, cell) in cells.iter_mut().enumerate() {
        let at = index / 3 * 4 + index % 3;
        *cell = (corners[at + 5] - corners[at + 4]) - (corners[at + 1] - corners[at]);
    }
    let mut darker = [corners[0]; 8];
    for (mask, index) in darker.iter_mut().zip(CLOCKWISE) {
        *mask = cells[index].simd_lt(cells[4]).to_vector();
    }
    darker
}

/// The same, for cells whose sums need more than 16 bits.
#[inline(always)]
fn darker_cells<S: Simd>(reader: Reader<S>, first: usize, pieces: usize) -> [i16x16<S>; 8] {
    let centre = reader.pieces(first + 4 * 4 * pieces, pieces);
    let mut darker = [i16x16::splat(reader.simd, 0); 8];
    for (mask, index) in darker.iter_mut().zip(CLOCKWISE) {
        let [even, odd] = reader.pieces(first + 4 * index * pieces, pieces);
        *mask = join([even.simd_lt(centre[0]).to_vector(), odd.simd_lt(centre[1]).to_vector()]);
    }
    darker
}

/// The bit of `codes` for each lane's LBP code. Both bytes of a lane do the same work: the code's
/// top five bits choose a byte of the table, and the other three a bit of it.
#[inline(always)]
fn look_up<S: Simd>(darker: [i16x16<S>; 8], codes: &[u8; 32]) -> Masks<S> {
    let simd = darker[0].simd;
    let mut index: u8x32<S> = darker[1].bitcast();
    for mask in &darker[2..5] {
        index = index + index + mask.bitcast::<u8x32<S>>();
    }
    let low = u8x32::block_splat(u8x16::from_slice(simd, &codes[..16])).swizzle_dyn_within_blocks(index + 15);
    let high =
        u8x32::block_splat(u8x16::from_slice(simd, &codes[16..])).swizzle_dyn_within_blocks(index + 15);
    let byte = mask8x32::from_vector(darker[0].bitcast::<i8x32<S>>()).select(low, high);
    let bit: u8x32<S> = ((darker[5] ^ !0x0f0f) & (darker[6] ^ !0x3333) & (darker[7] ^ !0x5555)).bitcast();
    let pairs: i32x8<S> = (byte & bit).simd_eq(bit).to_vector().bitcast();
    [(pairs << 16) >> 16, pairs >> 16]
}
