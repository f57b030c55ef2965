//! One stage on sixteen windows at once.

use fearless_simd::{dispatch, f32x8, i16x16, i32x8, prelude::*, u8x32};

use super::lanes::{Group, Halves, LANES, Offsets, Reader, bits, each_lane};
use super::lbp::{Grid, darker_in_pieces};
use super::plan::{Node, SLOTS, Stage};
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
    /// LBP cascades do not use these, and need have none.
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
            let [even, odd] = sums;
            let (low, high) = (stage.fail_below, stage.pass_above);
            group.lanes &= !bits([even.simd_lt(low).to_vector(), odd.simd_lt(low).to_vector()]);
            let certain = bits([even.simd_gt(high).to_vector(), odd.simd_gt(high).to_vector()]);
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
            Test::Grid { codes } => widen(codes.has_code(Grid::unsigned(reader.corners(first)).darker())),
            Test::Cells { pieces, codes } => {
                widen(codes.has_code(darker_in_pieces(reader, first, usize::from(*pieces))))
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

#[inline(always)]
fn widen<S: Simd>(mask: u8x32<S>) -> Masks<S> {
    let pairs: i32x8<S> = mask.bitcast();
    [(pairs << 16) >> 16, pairs >> 16]
}
