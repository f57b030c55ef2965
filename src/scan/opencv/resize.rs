//! Bilinear shrinking and grey conversion, bit for bit as OpenCV does them.

use std::ops::Range;

use fearless_simd::{dispatch, i16x8, i16x16, i32x8, prelude::*, u8x32};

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

/// For each pixel along an axis, the first of its two source pixels and the second's weight in
/// 256ths. That weight is 0 where there is no second.
fn taps(source: usize, target: usize) -> impl Fn(usize) -> (usize, u16) {
    // Adding this leaves no bits for a fraction, so it rounds, ties to even, with no library call.
    const ROUNDER: f64 = (1u64 << 52) as f64;
    let ratio = 1.0 / (target as f64 / source as f64);
    move |index| {
        let position = (ratio * (index as f64 + 0.5) - 0.5).clamp(0.0, (source - 1) as f64);
        let first = position as u32;
        (first as usize, ((position - f64::from(first)) * 256.0 + ROUNDER).to_bits() as u16)
    }
}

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
    octets: Vec<Octet>,
    /// Two source rows mixed, less 32,768 so that the values are signed.
    mixed: Vec<i16>,
    /// A finished row, padded to whole vectors.
    row: Vec<u8>,
    band: GreyImage,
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
        let close = self.prepare(image.width(), size.0);
        let down = taps(image.height(), size.1);
        let out = self.band.reshape(size.0, rows.len()).chunks_exact_mut(size.0);
        dispatch!(simd.level, simd => for (y, out) in rows.zip(out) {
            let (first, weight) = down(y);
            let (upper, lower) = (image.row(first), image.row((first + 1).min(image.height() - 1)));
            for ((mixed, &upper), &lower) in self.mixed.iter_mut().zip(upper).zip(lower) {
                *mixed = (u16::from(upper) * (256 - weight) + u16::from(lower) * weight) as i16 ^ i16::MIN;
            }
            for (octets, out) in self.octets.chunks_exact(4).zip(self.row.chunks_exact_mut(32)) {
                let mut pixels = [i32x8::splat(simd, 0); 4];
                for (pixels, octet) in pixels.iter_mut().zip(octets) {
                    *pixels = octet.interpolate(simd, &self.mixed, close);
                }
                let (low, high) = (pixels[0].saturating_narrow(pixels[1]), pixels[2].saturating_narrow(pixels[3]));
                (low.saturating_narrow(high).bitcast::<u8x32<_>>() ^ 0x80).store_slice(out);
            }
            out.copy_from_slice(&self.row[..size.0]);
        });
        self.band.view()
    }

    /// Returns whether every four neighbours have their sources within one 128-bit load.
    fn prepare(&mut self, source: usize, target: usize) -> bool {
        let (across, mut close) = (taps(source, target), true);
        self.mixed.resize(source + 8, 0);
        self.row.resize(target.next_multiple_of(32), 0);
        self.octets.clear();
        for start in (0..self.row.len()).step_by(8) {
            let mut octet = Octet { firsts: [0; 8], weights: [0; 16], shuffle: [0; 32] };
            for i in 0..8 {
                let (first, weight) = across((start + i).min(target - 1));
                octet.firsts[i] = first as u32;
                octet.weights[2 * i..][..2].copy_from_slice(&[256 - weight as i16, weight as i16]);
                let distance = first - octet.firsts[i / 4 * 4] as usize;
                close &= distance < 7;
                octet.shuffle[4 * i..][..4]
                    .copy_from_slice(&[0, 1, 2, 3].map(|byte| (2 * distance + byte) as u8));
            }
            self.octets.push(octet);
        }
        close
    }
}

impl Octet {
    /// The eight pixels, less 128.
    #[inline(always)]
    fn interpolate<S: Simd>(&self, simd: S, mixed: &[i16], close: bool) -> i32x8<S> {
        let pairs = if close {
            let low = i16x8::from_slice(simd, &mixed[self.firsts[0] as usize..][..8]);
            let high = i16x8::from_slice(simd, &mixed[self.firsts[4] as usize..][..8]);
            low.combine(high).swizzle_dyn_within_blocks(self.shuffle)
        } else {
            let mut pairs = [0; 16];
            for (pair, &first) in pairs.chunks_exact_mut(2).zip(&self.firsts) {
                pair.copy_from_slice(&mixed[first as usize..first as usize + 2]);
            }
            i16x16::simd_from(simd, pairs)
        };
        (pairs.pairwise_dot_product(self.weights) + (1 << 15)) >> 16
    }
}
