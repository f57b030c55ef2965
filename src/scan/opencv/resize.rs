//! Bilinear shrinking and grey conversion, bit for bit as OpenCV does them.

use std::ops::Range;

use fearless_simd::{dispatch, i16x8, i16x16, i32x8, prelude::*, u8x32, u32x8};

use crate::InstructionSet;
use crate::image::{Channels, GreyImage, GreyView, ImageView};

pub(super) fn to_grey(image: ImageView, simd: InstructionSet) -> GreyImage {
    #[inline(always)]
    fn convert<const N: usize>(pixels: &[u8], weights: [u32; 3], out: &mut [u8]) {
        for (pixel, grey) in pixels.as_chunks::<N>().0.iter().zip(out) {
            let term = |channel: usize| u32::from(pixel[channel]) * weights[channel];
            *grey = ((term(0) + term(1) + term(2) + (1 << 14)) >> 15) as u8;
        }
    }
    let blue_first = matches!(image.channels(), Channels::Bgr | Channels::Bgra);
    let weights = if blue_first { [3735, 19235, 9798] } else { [9798, 19235, 3735] };
    let mut grey = GreyImage::default();
    let rows = grey.reshape(image.width(), image.height()).chunks_exact_mut(image.width().max(1));
    dispatch!(simd.level, _simd => for (y, out) in rows.enumerate() {
        match image.channels().count() {
            3 => convert::<3>(image.row(y), weights, out),
            4 => convert::<4>(image.row(y), weights, out),
            _ => out.copy_from_slice(image.row(y)),
        }
    });
    grey
}

/// Where a pixel along an axis lies in the source, in 256ths: the high bits are the first of its two
/// source pixels, and the low byte is the second's weight, which is 0 where there is no second.
#[derive(Clone, Copy)]
struct Axis {
    ratio: f64,
    last: f64,
}

impl Axis {
    fn new(source: usize, target: usize) -> Self {
        Self { ratio: 1.0 / (target as f64 / source as f64), last: (source - 1) as f64 }
    }

    #[inline(always)]
    fn position(self, index: u32) -> u32 {
        // Adding this leaves no bits for a fraction, so it rounds, ties to even, with no library call.
        const ROUNDER: f64 = (1u64 << 52) as f64;
        let position = (self.ratio * (f64::from(index as i32) + 0.5) - 0.5).clamp(0.0, self.last);
        (position * 256.0 + ROUNDER).to_bits() as u32
    }
}

const FIRST_FOUR_BYTES: u32 = u32::from_ne_bytes([0, 1, 2, 3]);

/// How to make eight neighbouring pixels from a row.
struct Octet {
    firsts: [u32; 8],
    /// Each pixel's two weights.
    weights: [i16; 16],
    /// Where each pixel's two sources lie, in bytes from the first source of its group of four.
    shuffle: [u8; 32],
}

/// Buffers that are reused from band to band.
#[derive(Default)]
pub(super) struct Resizer {
    /// The source and target widths that `octets` were made for.
    widths: (usize, usize),
    octets: Vec<Octet>,
    /// Whether every four neighbours have their sources within one 128-bit load.
    close: bool,
    /// Two source rows mixed, less 32,768 so that the values are signed.
    mixed: Vec<i16>,
    /// The result, with room for the last row to end in a whole vector.
    band: Vec<u8>,
}

impl Resizer {
    /// Some rows of `image` at a size no larger than its own.
    ///
    /// Nothing is rounded between the two passes, so their order is free. Mixing rows first leaves
    /// one pass of shuffling, not two.
    pub fn rows(
        &mut self,
        image: GreyView,
        size: (usize, usize),
        rows: Range<usize>,
        simd: InstructionSet,
    ) -> GreyView<'_> {
        if self.widths != (image.width(), size.0) {
            dispatch!(simd.level, simd => self.prepare(simd, image.width(), size.0));
        }
        let close = self.close;
        let down = Axis::new(image.height(), size.1);
        let (height, padded) = (rows.len(), 8 * self.octets.len());
        self.band.resize(self.band.len().max(size.0 * height + padded), 0);
        let (octets, mixed, band) = (&self.octets[..], &mut self.mixed[..], &mut self.band[..]);
        dispatch!(simd.level, simd => for (row, y) in rows.enumerate() {
            let position = down.position(y as u32);
            let (first, weight) = (position as usize / 256, position as u16 % 256);
            let (upper, lower) = (image.row(first), image.row((first + 1).min(image.height() - 1)));
            for ((mixed, &upper), &lower) in mixed.iter_mut().zip(upper).zip(lower) {
                *mixed = (u16::from(upper) * (256 - weight) + u16::from(lower) * weight) as i16 ^ i16::MIN;
            }
            // A row's last vector spills into the next row, which is written later.
            let out = &mut band[row * size.0..][..padded];
            if close {
                across::<_, true>(simd, octets, mixed, out);
            } else {
                across::<_, false>(simd, octets, mixed, out);
            }
        });
        GreyView::new(&self.band, size.0, height).expect("the band is no larger than the image")
    }

    #[inline(always)]
    fn prepare<S: Simd>(&mut self, simd: S, source: usize, target: usize) {
        let across = Axis::new(source, target);
        self.mixed.resize(source + 8, 0);
        self.octets.clear();
        let mut furthest = u32x8::splat(simd, 0);
        for start in (0..target.next_multiple_of(32) as u32).step_by(8) {
            let positions = u32x8::from_fn(simd, |i| across.position(start + i as u32));
            let (firsts, weights) = (positions >> 8, positions & 255);
            let distances =
                firsts - firsts.swizzle_dyn_within_blocks(u32x8::splat(simd, FIRST_FOUR_BYTES).to_bytes());
            furthest = furthest.max(distances);
            let (low, high) = (u32x8::splat(simd, 256) - weights).interleave(weights);
            self.octets.push(Octet {
                firsts: firsts.into(),
                weights: low.narrow(high).cast_signed().into(),
                shuffle: (distances * 0x0202_0202 + FIRST_FOUR_BYTES).to_bytes().into(),
            });
        }
        (self.widths, self.close) = ((source, target), furthest.reduce_max() < 7);
    }
}

/// Makes a row of pixels from the `mixed` row that `octets` were prepared with.
#[inline(always)]
fn across<S: Simd, const CLOSE: bool>(simd: S, octets: &[Octet], mixed: &[i16], out: &mut [u8]) {
    // No source lies beyond this, so `min` changes nothing. It stands in for slower bounds checks.
    let Some(last) = mixed.len().checked_sub(8) else { return };
    for (octets, out) in octets.chunks_exact(4).zip(out.chunks_exact_mut(32)) {
        // Each is less 128, as `mixed` is less 32,768.
        let mut pixels = [i32x8::splat(simd, 0); 4];
        for (pixels, octet) in pixels.iter_mut().zip(octets) {
            let sources = |pixel: usize| &mixed[last.min(octet.firsts[pixel] as usize)..][..8];
            let pairs = if CLOSE {
                let (low, high) = (i16x8::from_slice(simd, sources(0)), i16x8::from_slice(simd, sources(4)));
                low.combine(high).swizzle_dyn_within_blocks(octet.shuffle)
            } else {
                let mut pairs = [0; 16];
                for (pixel, pair) in pairs.chunks_exact_mut(2).enumerate() {
                    pair.copy_from_slice(&sources(pixel)[..2]);
                }
                i16x16::simd_from(simd, pairs)
            };
            *pixels = (pairs.pairwise_dot_product(octet.weights) + (1 << 15)) >> 16;
        }
        let (low, high) = (pixels[0].saturating_narrow(pixels[1]), pixels[2].saturating_narrow(pixels[3]));
        (low.saturating_narrow(high).bitcast::<u8x32<S>>() ^ 0x80).store_slice(out);
    }
}
