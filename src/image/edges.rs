//! Planes of edge strength by direction, for the few windows that a refiner looks at.
//!
//! They hold four directions for each 2x2 cell, in the cell's four places: the lowest bits of x and
//! y pick the direction. Larger cells then come from smaller ones exactly as granules do.

use fearless_simd::prelude::*;

use super::{CONTRAST_PLANE, EDGE_PLANE, Layout, Size};
use crate::simd::{each, multiply_high};

/// The deviation that each patch is given, in grey levels.
const EVEN_DEVIATION: f32 = 44.0;
/// What a scan's gain would be for such a patch.
pub(super) const EVEN_GAIN: i16 = 279;
/// Fainter patches are not amplified further.
const FLOOR: f32 = 5.0;
/// An edge is stored as `BASE + GAIN * strength / (strength all around + CALM)`.
const BASE: i16 = 56;
const GAIN: f32 = 3600.0;
const CALM: f32 = 500.0;

#[inline(always)]
fn widened<S: Simd>(simd: S, bytes: &[u8], at: usize) -> [S::i16s; 2] {
    let pairs: S::u16s = S::u8s::from_slice(simd, &bytes[at..at + S::u8s::LEN]).bitcast();
    [(pairs & 255).bitcast(), (pairs >> 8).bitcast()]
}

#[inline(always)]
fn store_clamped<S: Simd>([even, odd]: [S::i16s; 2], bytes: &mut [u8], at: usize) {
    (even.max(0).min(255) | (odd.max(0).min(255) << 8))
        .to_bytes()
        .store_slice(&mut bytes[at..at + S::u8s::LEN]);
}

#[inline(always)]
fn accumulate(values: &[u8], sums: &mut [i32], squares: &mut [i32]) {
    for ((sum, square), &value) in sums.iter_mut().zip(squares).zip(values) {
        *sum += i32::from(value);
        *square += i32::from(u16::from(value) * u16::from(value));
    }
}

/// Gives the middle of each patch the same mean and deviation, and notes the contrast that it had: evened
/// out, a blank wall can look like anything. That is relative to the mean, so dim objects do not suffer.
#[inline(always)]
pub(super) fn even_out<S: Simd>(simd: S, bytes: &mut [u8], layout: &Layout, window: Size) {
    let middle = |len: usize| (len / 8..len - len / 8).step_by(2);
    let (mut sums, mut squares) = (vec![0i32; layout.spacing], vec![0i32; layout.spacing]);
    for y in middle(window.height) {
        for x in middle(window.width) {
            accumulate(&bytes[layout.offset(0, x, y)..], &mut sums, &mut squares);
        }
    }
    let count = (middle(window.width).len() * middle(window.height).len()) as f32;
    let (mut means, mut gains) = (Words::new(layout.pitch), Words::new(layout.pitch));
    for (lane, (&sum, &square)) in sums.iter().zip(&squares).enumerate() {
        let mean = sum as f32 / count;
        let deviation = (square as f32 / count - mean * mean).max(0.0).sqrt();
        bytes[layout.offset(CONTRAST_PLANE, 0, 0) + lane] =
            (220.0 * (deviation / (mean + 16.0)).sqrt()) as u8;
        bytes[layout.offset(CONTRAST_PLANE, 1, 0) + lane] = 128;
        means.0[lane % 2][lane / 2] = (64.0 * mean) as i16;
        gains.0[lane % 2][lane / 2] = (1024.0 * EVEN_DEVIATION / deviation.max(FLOOR)) as i16;
    }
    for at in (layout.spacing..layout.pitch).step_by(layout.spacing) {
        means.copy(0, at, layout.spacing.min(layout.pitch - at));
        gains.copy(0, at, layout.spacing.min(layout.pitch - at));
    }
    for (x, y) in (0..window.height).flat_map(|y| [(0, y), (1, y)]) {
        let row = &mut bytes[layout.offset(0, x, y)..][..layout.pitch];
        for at in (0..window.width / 2 * layout.spacing).step_by(S::u8s::LEN) {
            let (pixels, means, gains) = (widened(simd, row, at), means.load(simd, at), gains.load(simd, at));
            let evened =
                each!(2, pixels[0], |i| multiply_high::<S>((pixels[i] << 6) - means[i], gains[i]) + 128);
            store_clamped::<S>(evened, row, at);
        }
    }
}

/// A word for each byte of a row: those of the even bytes, and those of the odd.
struct Words([Vec<i16>; 2]);

impl Words {
    fn new(bytes: usize) -> Self {
        Self([vec![0; bytes / 2], vec![0; bytes / 2]])
    }

    #[inline(always)]
    fn load<S: Simd>(&self, simd: S, at: usize) -> [S::i16s; 2] {
        each!(2, S::i16s::splat(simd, 0), |half| S::i16s::from_slice(
            simd,
            &self.0[half][at / 2..][..S::i16s::LEN]
        ))
    }

    #[inline(always)]
    fn store<S: Simd>(&mut self, at: usize, values: [S::i16s; 2]) {
        for (words, values) in self.0.iter_mut().zip(values) {
            values.store_slice(&mut words[at / 2..][..S::i16s::LEN]);
        }
    }

    fn copy(&mut self, from: usize, to: usize, len: usize) {
        self.0.iter_mut().for_each(|words| words.copy_within(from / 2..(from + len) / 2, to / 2));
    }
}

/// Fills the finest edge plane. Each cell is divided by the strength around it, so that an edge in
/// shadow counts nearly as much as one in light. Border pixels and cells repeat.
#[inline(always)]
pub(super) fn find<S: Simd>(simd: S, bytes: &mut [u8], layout: &Layout, window: Size) {
    let (down, spacing, zero) = (window.height / 2, layout.spacing, S::i16s::splat(simd, 0));
    let len = window.width / 2 * spacing;
    for y in 0..window.height {
        let (even, odd) = (layout.offset(0, 0, y), layout.offset(0, 1, y));
        bytes.copy_within(even..even + spacing, odd - spacing);
        bytes.copy_within(odd + len - spacing..odd + len, even + len);
    }
    // The last three rows of cells, and each one's totals with those to either side.
    let vectors = len.div_ceil(S::u8s::LEN);
    let (mut cells, mut wide) = (vec![[[zero; 2]; 4]; 3 * vectors], vec![[zero; 2]; 3 * vectors]);
    let mut totals = Words::new(layout.pitch + 2 * spacing);
    for row in 0..=down {
        if row < down {
            let ys =
                [(2 * row).saturating_sub(1), 2 * row, 2 * row + 1, (2 * row + 2).min(window.height - 1)];
            let starts = ys.map(|y| {
                let (even, odd) = (layout.offset(0, 0, y), layout.offset(0, 1, y));
                [odd - spacing, even, odd, even + spacing]
            });
            for (index, cell) in cells[row % 3 * vectors..][..vectors].iter_mut().enumerate() {
                *cell = strengths(simd, &bytes[index * S::u8s::LEN..], &starts);
                let total =
                    each!(2, zero, |half| cell[0][half] + cell[1][half] + cell[2][half] + cell[3][half]);
                totals.store::<S>(spacing + index * S::u8s::LEN, total);
            }
            totals.copy(spacing, 0, spacing);
            totals.copy(len, len + spacing, spacing);
            for (index, wide) in wide[row % 3 * vectors..][..vectors].iter_mut().enumerate() {
                let near = each!(3, [zero; 2], |i| totals.load(simd, index * S::u8s::LEN + i * spacing));
                *wide = each!(2, zero, |half| near[0][half] + near[1][half] + near[2][half]);
            }
        }
        let Some(y) = row.checked_sub(1) else { continue };
        let [above, here, below] = [y.saturating_sub(1), y, row.min(down - 1)].map(|y| y % 3 * vectors);
        let outs =
            [0, 1, 2, 3].map(|direction| layout.offset(EDGE_PLANE, direction % 2, 2 * y + direction / 2));
        for index in 0..vectors {
            let near = [&wide[above + index], &wide[here + index], &wide[below + index]];
            let gains =
                each!(2, zero, |half| edge_gains(simd, near[0][half] + near[1][half] + near[2][half]));
            for (strengths, out) in cells[here + index].iter().zip(outs) {
                let scaled =
                    each!(2, zero, |half| multiply_high::<S>(strengths[half] << 4, gains[half]) + BASE);
                store_clamped::<S>(scaled, bytes, out + index * S::u8s::LEN);
            }
        }
    }
}

/// In 1/4096.
#[inline(always)]
fn edge_gains<S: Simd>(simd: S, around: S::i16s) -> S::i16s {
    let (low, high) = around.widen();
    let numerator = S::f32s::splat(simd, 4096.0 * GAIN);
    let low = S::i32s::truncate_from(numerator / (S::f32s::float_from(low) + CALM));
    low.narrow(S::i32s::truncate_from(numerator / (S::f32s::float_from(high) + CALM)))
}

/// The cell's upright, level, rising and falling edges. Each gradient is shared between the two
/// directions nearest to it. `around` locates the 4x4 pixels. A cell's four strengths total at most 1,532.
#[inline(always)]
fn strengths<S: Simd>(simd: S, bytes: &[u8], around: &[[usize; 4]; 4]) -> [[S::i16s; 2]; 4] {
    let mut sums = [[S::i16s::splat(simd, 0); 2]; 4];
    for (x, y) in [(1, 1), (2, 1), (1, 2), (2, 2)] {
        let (west, east) = (widened(simd, bytes, around[y][x - 1]), widened(simd, bytes, around[y][x + 1]));
        let (north, south) = (widened(simd, bytes, around[y - 1][x]), widened(simd, bytes, around[y + 1][x]));
        for half in 0..2 {
            let (dx, dy) = (east[half] - west[half], south[half] - north[half]);
            let straight = dx.abs() - dy.abs();
            // Three quarters stand in for 1 / sqrt(2).
            let slanted = (((dx + dy).abs() - (dx - dy).abs()) * 3) >> 2;
            sums[0][half] += straight.max(0);
            sums[1][half] += (-straight).max(0);
            sums[2][half] += slanted.max(0);
            sums[3][half] += (-slanted).max(0);
        }
    }
    sums
}

#[cfg(test)]
mod tests {
    use crate::InstructionSet;
    use crate::image::{EDGE_PLANE, GreyImage, PlaneKind, Planes, Size};

    const WINDOW: Size = Size { width: 16, height: 12 };

    /// For each patch, its edge planes at each place where all four directions fit.
    fn edges(patches: &[GreyImage], simd: InstructionSet) -> Vec<Vec<[u8; 4]>> {
        let mut planes = Planes::default();
        planes.load_patches(
            &patches.iter().map(GreyImage::pixels).collect::<Vec<_>>(),
            WINDOW,
            PlaneKind::Edges,
            simd,
        );
        let places = || {
            (0..3)
                .flat_map(|plane| [(0usize, 0usize), (4, 2), (8, 4)].map(|(x, y)| (EDGE_PLANE + plane, x, y)))
        };
        let read = |lane: usize, (plane, x, y): (usize, usize, usize)| {
            [0, 1, 2, 3].map(|i| planes.bytes[planes.layout.offset(plane, x + i % 2, y + i / 2) + lane])
        };
        (0..patches.len()).map(|lane| places().map(|place| read(lane, place)).collect()).collect()
    }

    #[test]
    fn a_slope_shows_in_its_own_direction_at_any_contrast() {
        let slope = |[dx, dy]: [i32; 2]| {
            GreyImage::from_fn(16, 12, |x, y| (100 + dx * x as i32 + dy * y as i32) as u8)
        };
        let found = edges(
            &[[2, 0], [0, 2], [2, 2], [2, -2], [8, 0]].map(slope),
            InstructionSet::preferred().unwrap(),
        );
        for (direction, patch) in found[..4].iter().enumerate() {
            // The middle place is clear of the border, where differences are one-sided.
            for cell in patch.iter().skip(1).step_by(3) {
                assert!(
                    (0..4).all(|other| if other == direction { cell[other] > 130 } else { cell[other] < 70 }),
                    "{cell:?}"
                );
            }
        }
        assert!(found[0].iter().zip(&found[4]).all(|(faint, strong)| faint[0].abs_diff(strong[0]) < 8));
    }

    #[test]
    fn neither_the_instruction_set_nor_the_lane_matters() {
        let patches: Vec<_> = (0..70).map(|seed| crate::testing::noise(16, 12, seed)).collect();
        let alone: Vec<_> =
            patches.chunks(1).flat_map(|patch| edges(patch, InstructionSet::available()[0])).collect();
        for simd in InstructionSet::available() {
            for count in [2, 3, 7, 16, 17, 40, 64, 70] {
                assert_eq!(edges(&patches[..count], simd), alone[..count], "{count} on {}", simd.name());
            }
        }
    }
}
