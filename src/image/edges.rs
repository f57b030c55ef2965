//! Planes of edge strength by direction, for the few windows that a refiner looks at.
//!
//! They hold four directions for each 2x2 cell, in the cell's four places: the lowest bits of x and
//! y pick the direction. Larger cells then come from smaller ones exactly as granules do.

use fearless_simd::prelude::*;

use super::{EDGE_PLANE, Layout, Size};
use crate::simd::multiply_high;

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

/// Gives the middle of each patch the same mean and deviation.
#[inline(always)]
pub(super) fn even_out<S: Simd>(simd: S, bytes: &mut [u8], layout: &Layout, window: Size) {
    let middle = |len: usize| (len / 8..len - len / 8).step_by(2);
    let (mut sums, mut squares) = (vec![0i32; layout.lanes], vec![0i32; layout.lanes]);
    for y in middle(window.height) {
        for x in middle(window.width) {
            accumulate(&bytes[layout.offset(0, x, y)..], &mut sums, &mut squares);
        }
    }
    let count = (middle(window.width).len() * middle(window.height).len()) as f32;
    for lane in (0..layout.lanes).step_by(S::u8s::LEN) {
        let (mut means, mut gains) = ([S::i16s::splat(simd, 0); 2], [S::i16s::splat(simd, 0); 2]);
        for i in 0..S::u8s::LEN {
            let mean = sums[lane + i] as f32 / count;
            let deviation = (squares[lane + i] as f32 / count - mean * mean).max(FLOOR * FLOOR).sqrt();
            means[i % 2].as_mut_slice()[i / 2] = (64.0 * mean) as i16;
            gains[i % 2].as_mut_slice()[i / 2] = (1024.0 * EVEN_DEVIATION / deviation) as i16;
        }
        for y in 0..window.height {
            for x in 0..window.width {
                let at = layout.offset(0, x, y) + lane;
                let [even, odd] = widened(simd, bytes, at);
                let even = multiply_high::<S>((even << 6) - means[0], gains[0]) + 128;
                let odd = multiply_high::<S>((odd << 6) - means[1], gains[1]) + 128;
                store_clamped::<S>([even, odd], bytes, at);
            }
        }
    }
}

/// Fills the finest edge plane. Each cell is divided by the strength around it, so that an edge in
/// shadow counts nearly as much as one in light.
#[inline(always)]
pub(super) fn find<S: Simd>(simd: S, bytes: &mut [u8], layout: &Layout, window: Size) {
    let (across, down, zero) = (window.width / 2, window.height / 2, S::i16s::splat(simd, 0));
    let mut cells = vec![[[zero; 2]; 4]; across * down];
    let mut totals = vec![[zero; 2]; across * down];
    for lane in (0..layout.lanes).step_by(S::u8s::LEN) {
        for (index, (cell, total)) in cells.iter_mut().zip(&mut totals).enumerate() {
            *cell = strengths(simd, &bytes[lane..], layout, window, [index % across * 2, index / across * 2]);
            for half in 0..2 {
                total[half] = cell[0][half] + cell[1][half] + cell[2][half] + cell[3][half];
            }
        }
        for (index, cell) in cells.iter().enumerate() {
            let (x, y) = (index % across, index / across);
            let mut around = [zero; 2];
            for row in [y.saturating_sub(1), y, (y + 1).min(down - 1)] {
                for column in [x.saturating_sub(1), x, (x + 1).min(across - 1)] {
                    let total = &totals[row * across + column];
                    around = [around[0] + total[0], around[1] + total[1]];
                }
            }
            let gains = [edge_gains(simd, around[0]), edge_gains(simd, around[1])];
            for (direction, [even, odd]) in cell.iter().enumerate() {
                let even = multiply_high::<S>(*even << 4, gains[0]) + BASE;
                let odd = multiply_high::<S>(*odd << 4, gains[1]) + BASE;
                let at = layout.offset(EDGE_PLANE, 2 * x + direction % 2, 2 * y + direction / 2);
                store_clamped::<S>([even, odd], bytes, at + lane);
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
/// directions nearest to it. No strength passes 1,530, and no cell's total does.
#[inline(always)]
fn strengths<S: Simd>(
    simd: S,
    bytes: &[u8],
    layout: &Layout,
    window: Size,
    [left, top]: [usize; 2],
) -> [[S::i16s; 2]; 4] {
    let mut sums = [[S::i16s::splat(simd, 0); 2]; 4];
    for (x, y) in [(left, top), (left + 1, top), (left, top + 1), (left + 1, top + 1)] {
        let west = widened(simd, bytes, layout.offset(0, x.saturating_sub(1), y));
        let east = widened(simd, bytes, layout.offset(0, (x + 1).min(window.width - 1), y));
        let north = widened(simd, bytes, layout.offset(0, x, y.saturating_sub(1)));
        let south = widened(simd, bytes, layout.offset(0, x, (y + 1).min(window.height - 1)));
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
        InstructionSet::available().into_iter().for_each(|simd| assert_eq!(edges(&patches, simd), alone));
    }
}
