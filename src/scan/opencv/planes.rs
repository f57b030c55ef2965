//! The 16-bit integral images of a band.
//!
//! At step 2 each is stored as four sheets, by the parity of row and column. So at either step the
//! same corner of neighbouring windows lies in neighbouring entries, at a fixed offset from the
//! window's position `row * pitch + column`.

use fearless_simd::{dispatch, i16x16, prelude::*, u8x16, u8x32, u16x16};

use super::lanes::LANES;
use crate::InstructionSet;
use crate::image::{GreyView, TiltedRows};

/// What an integral image adds up. Squares are split into bytes, so that their sums wrap no sooner
/// than those of pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Plane {
    Sums,
    Tilted,
    SquaresHigh,
    SquaresLow,
}

/// An entry of an integral image, counted from the window's top left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Corner {
    pub plane: Plane,
    pub x: u16,
    pub y: u16,
}

impl Corner {
    /// A window's side is far below 65,536.
    pub fn new(plane: Plane, x: usize, y: usize) -> Self {
        Self { plane, x: x as u16, y: y as u16 }
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Layout {
    pub step: usize,
    /// Entries from one row of a sheet to the next; always more than the windows in a row.
    pub pitch: usize,
    /// Entries from one sheet to the next.
    pub sheet: usize,
}

impl Layout {
    fn new(band: GreyView, step: usize) -> Self {
        // An odd number of vectors spreads a column over all of the cache's sets.
        let pitch = ((band.width() / step + 2).div_ceil(LANES) | 1) * LANES;
        Self { step, pitch, sheet: pitch * (band.height() / step + 1) + 2 * LANES }
    }

    #[inline(always)]
    pub fn offset(self, plane: Plane, x: usize, y: usize) -> usize {
        let halved = self.step - 1;
        let sheet = (((plane as usize) << halved | y & halved) << halved) | x & halved;
        sheet * self.sheet + (y >> halved) * self.pitch + (x >> halved)
    }

    #[inline(always)]
    pub fn offsets(self, corners: &[Corner]) -> impl Iterator<Item = usize> {
        corners.iter().map(move |corner| self.offset(corner.plane, corner.x.into(), corner.y.into()))
    }
}

/// Entries that start on a cache line.
#[derive(Default)]
pub(super) struct Aligned(Vec<i16>);

impl Aligned {
    const LINE: usize = 32;

    /// Room for at least `length` entries, with any contents.
    pub fn reserve(&mut self, length: usize) -> &mut [i16] {
        if self.0.len() < length + Self::LINE {
            self.0 = vec![0; length + Self::LINE];
        }
        let start = self.start();
        &mut self.0[start..]
    }

    pub fn entries(&self) -> &[i16] {
        &self.0[self.start()..]
    }

    fn start(&self) -> usize {
        self.0.as_ptr().align_offset(2 * Self::LINE) % Self::LINE
    }
}

#[derive(Default)]
pub(super) struct Planes {
    pub layout: Layout,
    entries: Aligned,
    /// A row of pixels, padded to whole vectors.
    pixels: Vec<u8>,
    column_sums: Aligned,
    tilted: TiltedRows<i16>,
}

impl Planes {
    pub fn entries(&self) -> &[i16] {
        self.entries.entries()
    }

    pub fn build(
        &mut self,
        band: GreyView,
        step: usize,
        planes: impl Iterator<Item = Plane>,
        simd: InstructionSet,
    ) {
        let layout = Layout::new(band, step);
        self.layout = layout;
        self.pixels.resize(layout.pitch * step, 0);
        for plane in planes {
            let entries = self.entries.reserve(4 * step * step * layout.sheet);
            (0..step).for_each(|x| entries[layout.offset(plane, x, 0)..][..layout.pitch].fill(0));
            dispatch!(simd.level, simd => match plane {
                Plane::Sums => self.fill_upright(simd, band, Plane::Sums),
                Plane::SquaresHigh => self.fill_upright(simd, band, Plane::SquaresHigh),
                Plane::SquaresLow => self.fill_upright(simd, band, Plane::SquaresLow),
                Plane::Tilted => self.fill_tilted(simd, band),
            });
        }
    }

    #[inline(always)]
    fn fill_upright<S: Simd>(&mut self, simd: S, band: GreyView, plane: Plane) {
        let Layout { step, pitch, sheet } = self.layout;
        let entries = self.entries.reserve(0);
        let column_sums = &mut self.column_sums.reserve(pitch * step)[..pitch * step];
        column_sums.fill(0);
        for y in 0..band.height() {
            self.pixels[..band.width()].copy_from_slice(band.row(y));
            let (even, odd) = entries[self.layout.offset(plane, 0, y + 1)..].split_at_mut(pitch);
            let mut carry = i16x16::splat(simd, 0);
            let inputs = self.pixels.chunks_exact(LANES).zip(column_sums.chunks_exact_mut(LANES));
            if step == 1 {
                for ((pixels, sums), out) in inputs.zip(even.chunks_exact_mut(LANES)) {
                    let (low, high) = u8x16::from_slice(simd, pixels).widen();
                    let sums = accumulate(low.combine(high), plane, sums);
                    sum_before(sums, &mut carry).store_slice(out);
                }
                continue;
            }
            let inputs = self.pixels.chunks_exact(2 * LANES).zip(column_sums.chunks_exact_mut(2 * LANES));
            let outputs = even.chunks_exact_mut(LANES).zip(odd[sheet - pitch..].chunks_exact_mut(LANES));
            for ((pixels, sums), (even, odd)) in inputs.zip(outputs) {
                let pairs: u16x16<S> = u8x32::from_slice(simd, pixels).bitcast();
                let first = accumulate(pairs & 0xff, plane, &mut sums[..LANES]);
                let second = accumulate(pairs >> 8, plane, &mut sums[LANES..]);
                let before = sum_before(first + second, &mut carry);
                before.store_slice(even);
                (before + first).store_slice(odd);
            }
        }
    }

    #[inline(always)]
    fn fill_tilted<S: Simd>(&mut self, simd: S, band: GreyView) {
        let Layout { step, pitch, sheet } = self.layout;
        let entries = self.entries.reserve(0);
        self.tilted.start(band.width(), band.height());
        for y in 0..band.height() {
            let row = self.tilted.advance(band.row(y));
            let (even, odd) = entries[self.layout.offset(Plane::Tilted, 0, y + 1)..].split_at_mut(pitch);
            if step == 1 {
                even.copy_from_slice(&row[..pitch]);
                continue;
            }
            let outputs = even.chunks_exact_mut(LANES).zip(odd[sheet - pitch..].chunks_exact_mut(LANES));
            for (row, (even, odd)) in row.chunks_exact(2 * LANES).zip(outputs) {
                let low = i16x16::from_slice(simd, &row[..LANES]);
                let (first, second) = low.deinterleave(i16x16::from_slice(simd, &row[LANES..]));
                first.store_slice(even);
                second.store_slice(odd);
            }
        }
    }
}

/// Adds the plane's terms for these pixels to their columns' sums, and returns the new sums.
#[inline(always)]
fn accumulate<S: Simd>(pixels: u16x16<S>, plane: Plane, column_sums: &mut [i16]) -> i16x16<S> {
    let terms = match plane {
        Plane::SquaresHigh => (pixels * pixels) >> 8,
        Plane::SquaresLow => (pixels * pixels) & 0xff,
        Plane::Sums | Plane::Tilted => pixels,
    };
    let sums = i16x16::from_slice(pixels.simd, column_sums) + terms.bitcast::<i16x16<S>>();
    sums.store_slice(column_sums);
    sums
}

/// For each lane, `carry` plus the lanes before it. Adds all lanes to `carry`.
#[inline(always)]
fn sum_before<S: Simd>(values: i16x16<S>, carry: &mut i16x16<S>) -> i16x16<S> {
    let zero = i16x16::splat(values.simd, 0);
    let mut running = values + zero.slide_within_blocks::<7>(values);
    running += zero.slide_within_blocks::<6>(running);
    running += zero.slide_within_blocks::<4>(running);
    let last_lane: u8x32<S> = u16x16::splat(values.simd, 0x0f0e).bitcast();
    let totals = running.swizzle_dyn_within_blocks(last_lane);
    let before = running - values + zero.slide::<8>(totals) + *carry;
    *carry += totals + totals.slide::<8>(totals);
    before
}
