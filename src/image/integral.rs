//! Integral images: the sum of any rectangle from four entries.

use std::num::Wrapping;
use std::ops::Add;

use fearless_simd::{dispatch, prelude::*, u8x16, u32x8};

use super::GreyView;
use crate::InstructionSet;

/// What the entry at (x, y) of an [`IntegralImage`] adds up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IntegralKind {
    /// The pixels left of column x and above row y.
    Upright,
    /// The squares of those pixels.
    Squared,
    /// The right-angled triangle that widens upwards from the pixel (x - 1, y - 1).
    Tilted,
}

impl IntegralKind {
    /// Writes the table of `image` into `values`, which must be as long as it.
    pub(crate) fn fill(self, image: GreyView, values: &mut [u32], simd: InstructionSet) {
        values[..=image.width()].fill(0);
        dispatch!(simd.level, simd => match self {
            Self::Upright => fill_upright::<_, false>(simd, image, values),
            Self::Squared => fill_upright::<_, true>(simd, image, values),
            Self::Tilted => fill_tilted(image, values),
        });
    }
}

/// A table of running sums, one entry wider and taller than its image.
///
/// Entries wrap at 32 bits. A rectangle's sum is still exact as long as that sum fits.
///
/// ```
/// use boostcascade::InstructionSet;
/// use boostcascade::image::{GreyView, IntegralImage, IntegralKind};
///
/// let image = GreyView::new(&[1, 2, 3, 4], 2, 2)?;
/// let sums = IntegralImage::new(image, IntegralKind::Upright, InstructionSet::preferred()?);
/// assert_eq!(sums.values(), [0, 0, 0, 0, 1, 3, 0, 4, 10]);
/// assert_eq!(sums.sum(1, 0, 1, 2), 2 + 4);
/// # Ok::<(), boostcascade::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct IntegralImage {
    values: Vec<u32>,
    columns: usize,
}

impl IntegralImage {
    /// The table of `image`.
    pub fn new(image: GreyView, kind: IntegralKind, simd: InstructionSet) -> Self {
        let mut table = Self::default();
        table.compute(image, kind, simd);
        table
    }

    /// Replaces the contents with the table of `image`, keeping the allocation.
    pub fn compute(&mut self, image: GreyView, kind: IntegralKind, simd: InstructionSet) {
        self.columns = image.width() + 1;
        self.values.resize(self.columns * (image.height() + 1), 0);
        kind.fill(image, &mut self.values, simd);
    }

    /// Entries per row: the image's width plus one.
    #[inline]
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// The entries, row by row.
    #[inline]
    pub fn values(&self) -> &[u32] {
        &self.values
    }

    /// The entry at (x, y). Panics if there is none.
    #[inline]
    pub fn at(&self, x: usize, y: usize) -> u32 {
        assert!(x < self.columns, "column {x} of {}", self.columns);
        self.values[y * self.columns + x]
    }

    /// The sum over a rectangle, from an upright or squared table. Panics unless it lies inside.
    #[inline]
    pub fn sum(&self, x: usize, y: usize, width: usize, height: usize) -> u32 {
        let added = self.at(x, y).wrapping_add(self.at(x + width, y + height));
        added.wrapping_sub(self.at(x + width, y)).wrapping_sub(self.at(x, y + height))
    }

    /// The sum over a rectangle at 45 degrees, from a tilted table. From its top corner (x, y),
    /// `width` runs down to the right and `height` down to the left. Panics unless it lies inside.
    #[inline]
    pub fn tilted_sum(&self, x: usize, y: usize, width: usize, height: usize) -> u32 {
        assert!(height <= x, "the rectangle leaves the image on the left");
        let added = self.at(x, y).wrapping_add(self.at(x + width - height, y + width + height));
        added.wrapping_sub(self.at(x - height, y + height)).wrapping_sub(self.at(x + width, y + width))
    }
}

#[inline(always)]
fn fill_upright<S: Simd, const SQUARED: bool>(simd: S, image: GreyView, values: &mut [u32]) {
    let (width, zero) = (image.width(), u32x8::splat(simd, 0));
    let term = |pixel: u8| if SQUARED { u32::from(pixel).pow(2) } else { u32::from(pixel) };
    let last_lane = u32x8::splat(simd, u32::from_ne_bytes([12, 13, 14, 15])).to_bytes();
    for y in 0..image.height() {
        let (above, row) = values[y * (width + 1)..].split_at_mut(width + 1);
        let ((vectors, rest), above) = (image.row(y).as_chunks::<16>(), &above[1..]);
        row[0] = 0;
        let mut carry = zero;
        let rows = above.chunks_exact(16).zip(row[1..].chunks_exact_mut(16));
        for (&pixels, (above, out)) in vectors.iter().zip(rows) {
            let (low, high) = u8x16::simd_from(simd, pixels).widen();
            let pixels = low.combine(high);
            // Summing pairs halves the work across lanes.
            let pairs: u32x8<S> = if SQUARED { pixels * pixels } else { pixels }.bitcast();
            let second = if cfg!(target_endian = "little") { pairs >> 16 } else { pairs & 0xffff };
            let mut running = (pairs & 0xffff) + (pairs >> 16);
            running += zero.slide_within_blocks::<3>(running);
            running += zero.slide_within_blocks::<2>(running);
            let totals = running.swizzle_dyn_within_blocks(last_lane);
            running += zero.slide::<4>(totals) + carry;
            carry += totals + totals.slide::<4>(totals);
            let (low, high) = (running - second).interleave(running);
            (low + u32x8::from_slice(simd, &above[..8])).store_slice(&mut out[..8]);
            (high + u32x8::from_slice(simd, &above[8..])).store_slice(&mut out[8..]);
        }
        // Reading this from `carry` makes the compiler keep one lane apart, which slows the loop above.
        let done = width - rest.len();
        let mut total = done.checked_sub(1).map_or(0, |x| row[x + 1].wrapping_sub(above[x]));
        for (x, &pixel) in (done..).zip(rest) {
            total = total.wrapping_add(term(pixel));
            row[x + 1] = above[x].wrapping_add(total);
        }
    }
}

#[inline(always)]
fn fill_tilted(image: GreyView, values: &mut [u32]) {
    let mut rows = TiltedRows::default();
    rows.start(image.width(), image.height());
    for (y, row) in values.chunks_exact_mut(image.width() + 1).skip(1).enumerate() {
        row.copy_from_slice(&rows.advance(image.row(y))[..row.len()]);
    }
}

/// Makes the rows of a tilted integral image, in any wrapping integer type. A triangle is the one
/// above it plus its two edges, and the edges are running sums along diagonals, so no entry
/// depends on its neighbour in the row.
#[derive(Default)]
pub(crate) struct TiltedRows<T> {
    row: Vec<T>,
    from_left: Vec<T>,
    from_right: Vec<T>,
    height: usize,
    done: usize,
}

impl<T: Copy + Default + From<u8>> TiltedRows<T>
where
    Wrapping<T>: Add<Output = Wrapping<T>>,
{
    /// Rows end in this much padding, so that whole vectors can be read from them.
    const PADDING: usize = 128;

    pub(crate) fn start(&mut self, width: usize, height: usize) {
        for buffer in [&mut self.row, &mut self.from_left, &mut self.from_right] {
            buffer.clear();
            buffer.resize(width + height + 1 + Self::PADDING, T::default());
        }
        (self.height, self.done) = (height, 0);
    }

    /// Takes the next row of pixels and returns the row of entries below it.
    #[inline(always)]
    pub(crate) fn advance(&mut self, pixels: &[u8]) -> &[T] {
        let add = |a: T, b: T| (Wrapping(a) + Wrapping(b)).0;
        self.done += 1;
        self.row[0] = add(self.row[0], self.from_right[self.done]);
        let left = &mut self.from_left[self.height - self.done..];
        let right = &mut self.from_right[self.done + 1..];
        for (((entry, left), right), &pixel) in self.row[1..].iter_mut().zip(left).zip(right).zip(pixels) {
            *left = add(*left, pixel.into());
            *entry = add(*entry, add(*left, *right));
            *right = add(*right, pixel.into());
        }
        &self.row
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::image::GreyImage;

    fn by_definition(image: GreyView, kind: IntegralKind, x: usize, y: usize) -> u32 {
        let pixels = (0..y).flat_map(|v| image.row(v).iter().enumerate().map(move |(u, &p)| (u, v, p)));
        let term = |(u, v, pixel): (usize, usize, u8)| match kind {
            IntegralKind::Upright if u < x => u32::from(pixel),
            IntegralKind::Squared if u < x => u32::from(pixel).pow(2),
            IntegralKind::Tilted if (u + 1).abs_diff(x) < y - v => u32::from(pixel),
            _ => 0,
        };
        pixels.map(term).sum()
    }

    #[test]
    fn a_reused_table_matches_the_definition() {
        let mut table = IntegralImage::default();
        for (width, height) in [(33, 9), (0, 3), (3, 0), (1, 1), (8, 20), (17, 2)] {
            let image = GreyImage::from_fn(width, height, |x, y| (x * 89 + y * y * 57 + x * y) as u8);
            for kind in [IntegralKind::Upright, IntegralKind::Squared, IntegralKind::Tilted] {
                let expected: Vec<_> = (0..(width + 1) * (height + 1))
                    .map(|i| by_definition(image.view(), kind, i % (width + 1), i / (width + 1)))
                    .collect();
                for simd in InstructionSet::available() {
                    table.compute(image.view(), kind, simd);
                    assert_eq!(table.values(), expected, "{kind:?} {width}x{height} {}", simd.name());
                }
            }
        }
    }

    #[test]
    fn sums_survive_wrapping() {
        let (white, simd) = (GreyImage::from_fn(400, 400, |_, _| 255), InstructionSet::available()[0]);
        let squares = IntegralImage::new(white.view(), IntegralKind::Squared, simd);
        assert_eq!(squares.sum(300, 300, 100, 100), 100 * 100 * 255 * 255);
        let tilted = IntegralImage::new(white.view(), IntegralKind::Tilted, simd);
        assert_eq!(tilted.tilted_sum(3, 0, 5, 3), 2 * 5 * 3 * 255);
    }
}
