//! Copies of sixteen scattered windows' integral entries, one window to a lane.
//!
//! Late stages are long and their windows far apart. A copy costs about as much as one such stage,
//! and after it every lane does useful work.

use fearless_simd::{dispatch, i16x8, i16x16, prelude::*};

use super::lanes::LANES;
use super::planes::{Aligned, Corner, Plane, Planes};
use crate::InstructionSet;

/// Entries of each window that are moved together.
const BLOCK: usize = 8;

#[derive(Clone, Copy)]
pub(super) struct PatchShape {
    columns: usize,
    rows: usize,
    tilted: bool,
}

impl PatchShape {
    pub fn new((width, height): (usize, usize), tilted: bool) -> Self {
        Self { columns: width + 1, rows: height + 1, tilted }
    }

    pub fn planes(self) -> impl Iterator<Item = Plane> {
        [Plane::Sums, Plane::Tilted].into_iter().take(1 + usize::from(self.tilted))
    }

    /// Vectors in a patch.
    pub fn size(self) -> usize {
        self.planes().count() * self.rows * self.columns
    }

    pub fn offset(self, corner: Corner) -> usize {
        let row = corner.plane as usize * self.rows + usize::from(corner.y);
        (row * self.columns + usize::from(corner.x)) * LANES
    }

    /// Fills `patch` with the windows at `positions`.
    #[inline(never)]
    pub fn gather(
        self,
        planes: &Planes,
        positions: &[u32; LANES],
        patch: &mut Aligned,
        simd: InstructionSet,
    ) {
        let patch = patch.reserve((self.size() + 2 * BLOCK) * LANES);
        dispatch!(simd.level, simd => self.gather_with(simd, planes, positions, patch));
    }

    /// A row's last block spills into the next row, which is written later.
    #[inline(always)]
    fn gather_with<S: Simd>(self, simd: S, planes: &Planes, positions: &[u32; LANES], patch: &mut [i16]) {
        let (layout, entries) = (planes.layout, planes.entries());
        let furthest = positions.iter().copied().max().unwrap_or(0) as usize;
        for plane in self.planes() {
            for y in 0..self.rows {
                for parity in 0..layout.step {
                    let mut x = parity;
                    while x < self.columns {
                        let source = &entries[layout.offset(plane, x, y)..][..furthest + BLOCK];
                        let mut block = [i16x16::splat(simd, 0); BLOCK];
                        for (lane, row) in block.iter_mut().enumerate() {
                            let (low, high) = (positions[lane] as usize, positions[lane + BLOCK] as usize);
                            // SAFETY: no position is beyond `furthest`, and `source` ends a block after it.
                            let (low, high) = unsafe {
                                (
                                    source.get_unchecked(low..low + BLOCK),
                                    source.get_unchecked(high..high + BLOCK),
                                )
                            };
                            *row = i16x8::from_slice(simd, low).combine(i16x8::from_slice(simd, high));
                        }
                        let out = &mut patch[self.offset(Corner::new(plane, x, y))..][..2 * BLOCK * LANES];
                        let stride = if layout.step == 1 { LANES } else { 2 * LANES };
                        for (index, column) in shuffle(shuffle(shuffle(block))).iter().enumerate() {
                            column.store_slice(&mut out[index * stride..][..LANES]);
                        }
                        x += BLOCK * layout.step;
                    }
                }
            }
        }
    }
}

/// A perfect shuffle in each 128-bit half. Three of them transpose the two 8x8 blocks.
#[inline(always)]
fn shuffle<S: Simd>(rows: [i16x16<S>; BLOCK]) -> [i16x16<S>; BLOCK] {
    let mut out = rows;
    for i in 0..BLOCK / 2 {
        (out[2 * i], out[2 * i + 1]) = interleave_halves(rows[i], rows[i + BLOCK / 2]);
    }
    out
}

#[inline(always)]
fn interleave_halves<S: Simd>(a: i16x16<S>, b: i16x16<S>) -> (i16x16<S>, i16x16<S>) {
    // AVX2 does this in two instructions, which the portable form does not compile to.
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = a.simd.level().as_avx2() {
        use std::arch::x86_64::{__m256i, _mm256_unpackhi_epi16, _mm256_unpacklo_epi16};
        fearless_simd::kernel!(
            #[inline(always)]
            fn unpack(avx2: Avx2, a: __m256i, b: __m256i) -> (__m256i, __m256i) {
                (_mm256_unpacklo_epi16(a, b), _mm256_unpackhi_epi16(a, b))
            }
        );
        let lanes = |vector: i16x16<S>| i16x16::simd_from(avx2, vector.to_array()).into();
        let back = |raw: __m256i| i16x16::simd_from(a.simd, i16x16::simd_from(avx2, raw).to_array());
        let (low, high) = unpack(avx2, lanes(a), lanes(b));
        return (back(low), back(high));
    }
    let (a, b) = (a.split(), b.split());
    let (low, high) = (a.0.interleave(b.0), a.1.interleave(b.1));
    (low.0.combine(high.0), low.1.combine(high.1))
}
