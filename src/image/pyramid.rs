//! An image at every scale. Only its octaves are stored; a level is resampled from the octave
//! just above it, a tile at a time, so that it is still in cache when it is scanned.

use fearless_simd::{prelude::*, u8x16};

use super::{GreyImage, GreyView};
use crate::InstructionSet;
use crate::simd::{WIDEST, each, load, vectorised};

/// Bilinear weights are in 1/256.
const WEIGHT_BITS: u32 = 8;
const ONE: u16 = 1 << WEIGHT_BITS;
/// One 16-byte load holds both neighbours of this many outputs, at any ratio up to 2.
const OUTPUTS_PER_LOAD: usize = 8;

/// A rectangle of one level. It may reach past the image, whose edge pixels then repeat.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tile {
    /// Image pixels per level pixel.
    pub ratio: f64,
    /// The left edge, in level pixels.
    pub x: i32,
    /// The top edge, in level pixels.
    pub y: i32,
    /// Width in level pixels.
    pub width: usize,
    /// Height in level pixels.
    pub height: usize,
}

/// A grey image and its repeated halvings.
#[derive(Clone, Copy, Debug)]
pub struct Pyramid<'a> {
    base: GreyView<'a>,
    halves: &'a [GreyImage],
    simd: InstructionSet,
}

impl<'a> Pyramid<'a> {
    /// Halves `base` into `storage`, whose buffers are reused. Panics on an image with no pixels.
    pub fn new(base: GreyView<'a>, storage: &'a mut Vec<GreyImage>, simd: InstructionSet) -> Self {
        let count = base.width().min(base.height()).ilog2() as usize;
        storage.resize_with(count.max(storage.len()), GreyImage::default);
        let mut above = base;
        for half in &mut storage[..count] {
            vectorised!(simd, simd => halve(simd, above, half));
            above = half.view();
        }
        Self { base, halves: &storage[..count], simd }
    }

    /// The image at full size.
    pub fn base(&self) -> GreyView<'a> {
        self.base
    }

    /// The instruction set that it was built with.
    pub fn simd(&self) -> InstructionSet {
        self.simd
    }

    /// The smallest octave with at least one pixel per `ratio` image pixels, and its own ratio.
    pub(crate) fn octave(&self, ratio: f64) -> (GreyView<'a>, f64) {
        let halvings = ((ratio as usize).max(1).ilog2() as usize).min(self.halves.len());
        let view = halvings.checked_sub(1).map_or(self.base, |index| self.halves[index].view());
        (view, (1u64 << halvings) as f64)
    }

    /// Fills `out` with a tile. A pixel's value does not depend on which tile it is in.
    /// Panics unless its ratio is positive and its columns fit an `i32`.
    pub fn resample(&self, tile: Tile, out: &mut GreyImage) {
        // The unchecked loads rest on source columns that never run backwards.
        let room = tile.x.max(0).abs_diff(i32::MAX) as usize;
        assert!(tile.ratio > 0.0 && tile.width.saturating_add(WIDEST) <= room, "unusable {tile:?}");
        // The kernel's unchecked loads need columns that rise.
        let end =
            i32::try_from(tile.width.saturating_add(WIDEST)).ok().and_then(|len| tile.x.checked_add(len));
        assert!(tile.ratio > 0.0 && end.is_some(), "{tile:?} is no part of a level");
        let (source, octave_ratio) = self.octave(tile.ratio);
        // Only a level under one pixel across is still twice as small as the last octave.
        let tile = Tile { ratio: (tile.ratio / octave_ratio).min(2.0), ..tile };
        let padded = out.reshape_padded(tile.width, tile.height, WIDEST);
        if tile.ratio == 1.0 {
            copy_tile(source, tile, padded);
        } else {
            vectorised!(self.simd, simd => interpolate(simd, source, tile, padded));
        }
    }
}

#[inline(always)]
fn halve<S: Simd>(simd: S, source: GreyView, half: &mut GreyImage) {
    let width = source.width() / 2;
    for (y, out) in half.reshape(width, source.height() / 2).chunks_exact_mut(width).enumerate() {
        let (upper, lower, lanes) = (source.row(2 * y), source.row(2 * y + 1), S::u8s::LEN);
        if width >= lanes {
            for x in (0..width).step_by(lanes).map(|x| x.min(width - lanes)) {
                let [low, high] = each!(2, S::u16s::splat(simd, 0), |half| {
                    let at = 2 * x + half * lanes;
                    let (upper, lower) = (&upper[at..at + lanes], &lower[at..at + lanes]);
                    let (upper, lower) = (S::u8s::from_slice(simd, upper), S::u8s::from_slice(simd, lower));
                    (upper.pairwise_widening_add() + lower.pairwise_widening_add() + 2) >> 2
                });
                low.narrow(high).store_slice(&mut out[x..x + lanes]);
            }
            continue;
        }
        let (upper, lower) = (upper.as_chunks().0, lower.as_chunks().0);
        for ((out, &upper), &lower) in out.iter_mut().zip(upper).zip(lower) {
            let (upper, lower) = (u16::from_le_bytes(upper), u16::from_le_bytes(lower));
            *out = (((upper & 255) + (upper >> 8) + (lower & 255) + (lower >> 8) + 2) >> 2) as u8;
        }
    }
}

fn copy_tile(source: GreyView, tile: Tile, out: &mut [u8]) {
    let column = |x: i64| (x - i64::from(tile.x)).clamp(0, tile.width as i64) as usize;
    let (start, end) = (column(0), column(source.width() as i64));
    let first = (tile.x.max(0) as usize).min(source.width());
    for (y, out) in out.chunks_exact_mut(tile.width).take(tile.height).enumerate() {
        let row = source.row((tile.y + y as i32).clamp(0, source.height() as i32 - 1) as usize);
        out[..start].fill(row[0]);
        out[start..end].copy_from_slice(&row[first..][..end - start]);
        out[end..].fill(row[row.len() - 1]);
    }
}

/// The source pixel at or before level pixel `index`, and the weight of the one after it.
#[inline(always)]
fn locate(index: i32, ratio: f64, len: usize) -> (usize, u16) {
    let position = ((f64::from(index) + 0.5) * ratio - 0.5) * f64::from(ONE);
    let fixed = ((position + 0.5) as i64).clamp(0, (len as i64 - 1) << WEIGHT_BITS);
    ((fixed >> WEIGHT_BITS) as usize, fixed as u16 % ONE)
}

/// Where each of a row's outputs finds its two source pixels.
struct Columns {
    /// Of each load.
    starts: Vec<usize>,
    /// The two places in that load, as the bytes of a word.
    pairs: Vec<u16>,
    weights: Vec<u16>,
}

/// Rows are blended first, as that needs no shuffling; `out` has room for a last whole vector.
#[inline(always)]
fn interpolate<S: Simd>(simd: S, source: GreyView, tile: Tile, out: &mut [u8]) {
    let column = |x: usize| locate(tile.x + x as i32, tile.ratio, source.width());
    let (first, outputs) = (column(0).0, tile.width.next_multiple_of(S::u8s::LEN));
    let span = (column(outputs - 1).0 + 2).min(source.width()) - first;
    let mut columns = Columns {
        starts: vec![0; outputs / OUTPUTS_PER_LOAD],
        pairs: vec![0; outputs],
        weights: vec![0; outputs],
    };
    for x in 0..outputs {
        let (start, (left, weight)) = (&mut columns.starts[x / OUTPUTS_PER_LOAD], column(x));
        if x % OUTPUTS_PER_LOAD == 0 {
            *start = left - first;
        }
        (columns.pairs[x], columns.weights[x]) = ((left - first - *start) as u16 * 0x101 + 0x100, weight);
    }
    let mut blended = vec![0u8; span + WIDEST];
    for y in 0..tile.height {
        let (top, weight) = locate(tile.y + y as i32, tile.ratio, source.height());
        let bottom = (top + 1).min(source.height() - 1);
        let (pixels, stride) = source.raw();
        let (upper, lower) = (&pixels[top * stride + first..], &pixels[bottom * stride + first..]);
        // A short row borrows from the next, to fill a vector.
        let len = span.max(S::u8s::LEN).min(lower.len());
        blend_rows(simd, &upper[..len], &lower[..len], weight, &mut blended);
        for (index, out) in out[y * tile.width..][..outputs].chunks_exact_mut(S::u8s::LEN).enumerate() {
            let [low, high] = each!(2, S::u16s::splat(simd, 0), |half| {
                // SAFETY: the loop stays within the outputs, and `blended` has room past every start.
                unsafe { blend_columns(simd, &blended, &columns, (2 * index + half) * S::u16s::LEN) }
            });
            low.narrow(high).store_slice(out);
        }
    }
}

#[inline(always)]
fn blend(a: u8, b: u8, weight: u16) -> u8 {
    ((u16::from(a) * (ONE - weight) + u16::from(b) * weight + ONE / 2) >> WEIGHT_BITS) as u8
}

#[inline(always)]
fn blend_rows<S: Simd>(simd: S, upper: &[u8], lower: &[u8], weight: u16, out: &mut [u8]) {
    let (len, lanes) = (upper.len(), S::u8s::LEN);
    if len < lanes {
        (0..len).for_each(|x| out[x] = blend(upper[x], lower[x], weight));
        return;
    }
    for step in 0..len.div_ceil(lanes) {
        let x = (step * lanes).min(len - lanes);
        let a: S::u16s = S::u8s::from_slice(simd, &upper[x..x + lanes]).bitcast();
        let b: S::u16s = S::u8s::from_slice(simd, &lower[x..x + lanes]).bitcast();
        let even = ((b & 255) - (a & 255)) * weight + (a << 8) + ONE / 2;
        let odd = ((b >> 8) - (a >> 8)) * weight + (a & 0xff00) + ONE / 2;
        ((even >> 8) | (odd & 0xff00)).to_bytes().store_slice(&mut out[x..x + lanes]);
    }
}

/// # Safety
/// A vector of outputs from `x` on must be in `columns`, and 16 bytes from each start in `row`.
#[inline(always)]
unsafe fn blend_columns<S: Simd>(simd: S, row: &[u8], columns: &Columns, x: usize) -> S::u16s {
    let mut bytes = S::u8s::splat(simd, 0);
    // SAFETY: the caller's promise.
    let (places, weights): (S::u16s, S::u16s) = unsafe {
        for (index, block) in bytes.as_mut_slice().chunks_exact_mut(16).enumerate() {
            let start = *columns.starts.get_unchecked(x / OUTPUTS_PER_LOAD + index);
            load::<S, u8x16<S>>(simd, row, start).store_slice(block);
        }
        (load(simd, &columns.pairs, x), load(simd, &columns.weights, x))
    };
    let pairs: S::u16s = bytes.swizzle_dyn_within_blocks(places.to_bytes()).bitcast();
    (((pairs >> 8) - (pairs & 255)) * weights + (pairs << 8) + ONE / 2) >> WEIGHT_BITS
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{cases, noise};

    /// Box-filtered halvings, then bilinear interpolation, a pixel at a time.
    fn plain_pixel(image: &GreyImage, mut ratio: f64, x: i32, y: i32) -> u8 {
        let mut halvings = 0;
        while ratio >= 2.0 {
            (ratio, halvings) = (ratio / 2.0, halvings + 1);
        }
        fn halved(image: GreyView, halvings: u32, x: usize, y: usize) -> u8 {
            if halvings == 0 {
                return image.row(y)[x];
            }
            let part = |i: usize| u16::from(halved(image, halvings - 1, 2 * x + i % 2, 2 * y + i / 2));
            (((0..4).map(part).sum::<u16>() + 2) / 4) as u8
        }
        let (width, height) = (image.view().width() >> halvings, image.view().height() >> halvings);
        let ((left, across), (top, down)) = (locate(x, ratio, width), locate(y, ratio, height));
        let at = |x: usize, y: usize| halved(image.view(), halvings, x.min(width - 1), y.min(height - 1));
        let column = |x| blend(at(x, top), at(x, top + 1), down);
        blend(column(left), column(left + 1), across)
    }

    proptest! {
        #![proptest_config(cases(96))]
        #[test]
        fn tiles_match_the_plain_version(
            (width, height) in (8usize..200, 8usize..40),
            ratio in prop_oneof![Just(1.0), Just(2.0), Just(1.9999), 0.2f64..7.9],
            (x, y, tile_width) in (-40i32..60, -9i32..9, 1usize..150),
        ) {
            let image = noise(width, height, 1);
            let plain = GreyImage::from_fn(tile_width, 9, |i, j| {
                plain_pixel(&image, ratio, x + i as i32, y + j as i32)
            });
            for simd in InstructionSet::available() {
                let (mut storage, mut out) = (Vec::new(), GreyImage::default());
                let tile = Tile { ratio, x, y, width: tile_width, height: 9 };
                Pyramid::new(image.view(), &mut storage, simd).resample(tile, &mut out);
                prop_assert_eq!(out.pixels(), plain.pixels(), "{}", simd.name());
            }
        }
    }

    #[test]
    fn a_ramp_is_sampled_at_pixel_centres() {
        let ramp = GreyImage::from_fn(60, 8, |x, _| 4 * x as u8);
        let (mut storage, mut out) = (Vec::new(), GreyImage::default());
        let pyramid = Pyramid::new(ramp.view(), &mut storage, InstructionSet::preferred().unwrap());
        pyramid.resample(Tile { ratio: 3.0, x: 1, y: 0, width: 3, height: 1 }, &mut out);
        assert_eq!(out.pixels(), [16, 28, 40]);
    }

    #[test]
    #[should_panic(expected = "unusable")]
    fn a_tile_that_runs_backwards_is_refused() {
        let (image, mut halves) = (GreyImage::from_fn(40, 4, |x, _| x as u8), Vec::new());
        let pyramid = Pyramid::new(image.view(), &mut halves, InstructionSet::available()[0]);
        pyramid.resample(Tile { ratio: -1.5, x: -20, y: 0, width: 30, height: 1 }, &mut GreyImage::default());
    }
}
