//! The contrast of each window, which normalises its Haar features.

use fearless_simd::{dispatch, f32x8, f64x4, i32x8, prelude::*};

use super::lanes::{Group, LANES, Offsets, Reader};
use super::planes::{Corner, Plane, Planes};
use super::reference::{inset, normaliser};
use super::shapes::push_pieces;
use crate::InstructionSet;

pub(super) struct Variance {
    /// The same pieces in the plane of sums, of high bytes and of low bytes.
    corners: Vec<Corner>,
    area: f64,
    /// The largest spread at which a window is too flat to be a hit.
    flat: f64,
}

impl Variance {
    pub fn new(window: (usize, usize)) -> Self {
        let (inner, mut corners) = (inset(window), Vec::new());
        for plane in [Plane::Sums, Plane::SquaresHigh, Plane::SquaresLow] {
            push_pieces(inner, plane, &mut corners);
        }
        let area = (inner.width * inner.height) as f64;
        // Spreads are whole numbers, and a larger one is never flatter: find the edge bit by bit.
        let flat = (0..52).rev().fold(0.0, |flat, bit| {
            let larger = flat + (1u64 << bit) as f64;
            if normaliser(area, larger).is_none() { larger } else { flat }
        });
        Self { corners, area, flat }
    }

    /// Clears the lanes of flat windows, and stores the others' normalisers by position.
    pub fn apply(
        &self,
        planes: &Planes,
        offsets: &mut Offsets,
        groups: &mut [Group],
        normalisers: &mut [f32],
        simd: InstructionSet,
    ) {
        offsets.assign(planes.layout.offsets(&self.corners));
        dispatch!(simd.level, simd => for group in groups.iter_mut() {
            let reader = Reader::new(simd, planes.entries(), group.start, offsets);
            group.lanes &= self.measure(reader, &mut normalisers[group.start as usize..][..LANES]);
        });
    }

    #[inline(always)]
    fn measure<S: Simd>(&self, reader: Reader<S>, normalisers: &mut [f32]) -> u16 {
        let (simd, pieces) = (reader.simd, self.corners.len() / 12);
        let sums = reader.pieces(0, pieces);
        let (high, low) = (reader.pieces(4 * pieces, pieces), reader.pieces(8 * pieces, pieces));
        let sums = sums[0].interleave(sums[1]);
        let squares = ((high[0] << 8) + low[0]).interleave((high[1] << 8) + low[1]);
        let (first, second) = (self.spreads(sums.0, squares.0), self.spreads(sums.1, squares.1));
        let spreads = [first[0], first[1], second[0], second[1]];
        let mut lanes = 0;
        for (quarter, spread) in spreads.iter().enumerate() {
            lanes |= spread.simd_gt(self.flat).to_bitmask() << (4 * quarter);
        }
        if lanes != 0 {
            let one = f64x4::splat(simd, 1.0);
            for (pair, out) in [first, second].iter().zip(normalisers.chunks_exact_mut(LANES / 2)) {
                let factors: f32x8<S> = (one / pair[0].sqrt()).narrow(one / pair[1].sqrt());
                factors.store_slice(out);
            }
        }
        lanes as u16
    }

    /// Exact, since every product is a whole number below 2^53. Squares are read as unsigned.
    #[inline(always)]
    fn spreads<S: Simd>(&self, sums: i32x8<S>, squares: i32x8<S>) -> [f64x4<S>; 2] {
        let (sums, squares) = (unsigned_to_f64(sums), unsigned_to_f64(squares));
        [squares[0] * self.area - sums[0] * sums[0], squares[1] * self.area - sums[1] * sums[1]]
    }
}

/// Below 2^53, the low bits of a float from 2^52 up count in ones.
#[inline(always)]
fn unsigned_to_f64<S: Simd>(values: i32x8<S>) -> [f64x4<S>; 2] {
    const BIAS: f64 = (1u64 << 52) as f64;
    let (low, high) = values.cast_unsigned().widen();
    [
        (low | BIAS.to_bits()).bitcast::<f64x4<S>>() - BIAS,
        (high | BIAS.to_bits()).bitcast::<f64x4<S>>() - BIAS,
    ]
}
