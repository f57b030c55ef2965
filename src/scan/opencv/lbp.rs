//! LBP codes in vectors.

use fearless_simd::{i8x32, i16x16, mask8x32, prelude::*, u8x16, u8x32};

use super::lanes::{GridReader, Reader, join};
use super::reference::CLOCKWISE;

/// For each outer cell, clockwise, all ones where its sum is less than the centre's. These are the
/// bits of the code's complement, highest first.
pub(super) type Darker<S> = [u8x32<S>; 8];

/// The sums of 3x3 cells, which move up as rows of corners are pushed in below.
pub(super) struct Grid<S: Simd> {
    cells: [i16x16<S>; 9],
    /// The differences along the last row of corners.
    spans: [i16x16<S>; 3],
}

impl<S: Simd> Grid<S> {
    /// For cells whose sums fit in an `i16`.
    #[inline(always)]
    pub fn read(reader: GridReader<S>, position: usize) -> Self {
        let mut grid = Self::start(reader.row(position, 0));
        for row in 1..4 {
            grid.push(reader.row(position, row));
        }
        grid
    }

    /// For sums that fit only in a `u16`. Each cell has one of the four corners whose top
    /// bit is flipped here, which makes unsigned sums compare as signed ones.
    #[inline(always)]
    pub fn unsigned(mut corners: [i16x16<S>; 16]) -> Self {
        for index in [5, 7, 13, 15] {
            corners[index] ^= i16::MIN;
        }
        let rows = corners.as_chunks().0;
        let mut grid = Self::start(rows[0]);
        for &row in &rows[1..] {
            grid.push(row);
        }
        grid
    }

    /// A grid that needs three more rows of corners.
    #[inline(always)]
    pub fn start([a, b, c, d]: [i16x16<S>; 4]) -> Self {
        Self { cells: [a; 9], spans: [b - a, c - b, d - c] }
    }

    #[inline(always)]
    pub fn push(&mut self, corners: [i16x16<S>; 4]) {
        let ([_, _, _, a, b, c, d, e, f], old, new) = (self.cells, self.spans, Self::start(corners).spans);
        self.cells = [a, b, c, d, e, f, new[0] - old[0], new[1] - old[1], new[2] - old[2]];
        self.spans = new;
    }

    #[inline(always)]
    pub fn darker(&self) -> Darker<S> {
        let mut darker = [self.cells[0].bitcast(); 8];
        for (mask, index) in darker.iter_mut().zip(CLOCKWISE) {
            *mask = self.cells[index].simd_lt(self.cells[4]).to_vector().bitcast();
        }
        darker
    }
}

/// Compares nine large cells of so many `pieces` each, whose corners start at `first`.
#[inline(always)]
pub(super) fn darker_in_pieces<S: Simd>(reader: Reader<S>, first: usize, pieces: usize) -> Darker<S> {
    let centre = reader.pieces(first + 4 * 4 * pieces, pieces);
    let mut darker = [u8x32::splat(reader.simd, 0); 8];
    for (mask, index) in darker.iter_mut().zip(CLOCKWISE) {
        let [even, odd] = reader.pieces(first + 4 * index * pieces, pieces);
        *mask = join([even.simd_lt(centre[0]).to_vector(), odd.simd_lt(centre[1]).to_vector()]).bitcast();
    }
    darker
}

/// A set of bytes. A value's top five bits choose a byte of the table, and the rest a bit of that.
#[derive(Clone, Copy, Debug)]
pub(super) struct CodeSet([u8; 32]);

impl CodeSet {
    pub fn from_fn(has: impl Fn(usize) -> bool) -> Self {
        Self(std::array::from_fn(|byte| (0..8).map(|bit| u8::from(has(8 * byte + bit)) << bit).sum()))
    }

    /// A node's codes, kept as their complements for [`Self::has_code`].
    pub fn of_codes(words: [u32; 8]) -> Self {
        Self::from_fn(|complement| words[(255 - complement) / 32] >> ((255 - complement) % 32) & 1 == 1)
    }

    /// All ones in each byte whose code is in the set.
    #[inline(always)]
    pub fn has_code<S: Simd>(&self, darker: Darker<S>) -> u8x32<S> {
        let index = ((darker[1] & 8) | (darker[2] & 4) | (darker[3] & 2)) - darker[4];
        let bit = (darker[5] ^ 0x0f) & (darker[6] ^ 0x33) & (darker[7] ^ 0x55);
        self.test(byte_mask(darker[0]), index, bit)
    }

    /// All ones in each byte that is in the set.
    #[inline(always)]
    pub fn has<S: Simd>(&self, values: u8x32<S>) -> u8x32<S> {
        let bits = table(values.simd, &[1, 2, 4, 8, 16, 32, 64, 128, 0, 0, 0, 0, 0, 0, 0, 0]);
        self.test(
            values.cast_signed().simd_lt(0),
            (values >> 3) & 15,
            bits.swizzle_dyn_within_blocks(values & 7),
        )
    }

    #[inline(always)]
    fn test<S: Simd>(&self, in_high_half: mask8x32<S>, index: u8x32<S>, bit: u8x32<S>) -> u8x32<S> {
        let low = table(bit.simd, &self.0[..16]).swizzle_dyn_within_blocks(index);
        let high = table(bit.simd, &self.0[16..]).swizzle_dyn_within_blocks(index);
        (in_high_half.select(high, low) & bit).simd_eq(bit).to_vector().bitcast()
    }
}

/// Sixteen bytes in each half of a vector.
#[inline(always)]
fn table<S: Simd>(simd: S, bytes: &[u8]) -> u8x32<S> {
    u8x32::block_splat(u8x16::from_slice(simd, bytes))
}

#[inline(always)]
fn byte_mask<S: Simd>(bytes: u8x32<S>) -> mask8x32<S> {
    mask8x32::from_vector(bytes.bitcast::<i8x32<S>>())
}
