//! Each window's gain: a constant over its contrast, as a 16-bit factor.
//!
//! The sums are exact and the few float operations are IEEE's, so every machine gets the same gain.

use fearless_simd::prelude::*;

use super::{Layout, Size};
use crate::simd::{Aligned, WIDEST, each, load, mean_up};

/// A granular window's gain is this over the mean step across each of its inner 2x2 cells.
const GRANULAR_GAIN: f32 = 6144.0;
/// Fainter windows are not amplified further, or noise would look like structure.
const GRANULAR_FLOOR: f32 = 2.5;
/// A Haar window's gain is this over the deviation of all but its outermost pixels, as in OpenCV.
pub(crate) const HAAR_GAIN: f32 = 262144.0;
/// OpenCV never accepts a window as flat as this; an exported model must behave as it did here.
const HAAR_FLAT: f32 = 10.0;
/// Adding this leaves a small number, rounded, in the low bits of a float.
const ROUNDER: f32 = 8388608.0;

/// Steps, unlike a deviation, stay in 16 bits, and light from one side hardly changes them.
/// Their total saturates.
#[inline(always)]
pub(super) fn of_granules<S: Simd>(
    simd: S,
    bytes: &[u8],
    layout: &Layout,
    window: Size,
    totals: &mut Aligned<u16>,
    gains: &mut [i16],
) {
    let (across, down) = (window.width / 2 - 2, window.height / 2 - 2);
    let cells = |x: usize, y: usize| {
        [(x, y + 1), (x + 2, y + 1), (x + 1, y), (x + 1, y + 2)]
            .map(|(x, y)| &bytes[layout.offset(1, 2 * x, 2 * y)..])
    };
    // In a tile, a window's other cells are later lanes' first.
    let later = if layout.is_tile() { (down - 1) * layout.pitch + across } else { 0 };
    let len = (layout.lanes + later).next_multiple_of(S::u8s::LEN);
    totals.set_len(len + 4 * WIDEST);
    totals.fill(0);
    if layout.is_tile() {
        add_steps(simd, cells(0, 0), &mut totals[..len]);
        let mut rest = later;
        for (count, stride) in [(down, layout.pitch), (across, 1)] {
            let first = (1..=4).rev().find(|taps| count % taps == 0).unwrap_or(1);
            for (taps, stride) in [(first, stride), (count / first, first * stride)] {
                rest -= (taps - 1) * stride;
                add_later(simd, totals, layout.lanes + rest, taps, stride);
            }
        }
    } else {
        for (x, y) in (0..down).flat_map(|y| (0..across).map(move |x| (x, y))) {
            add_steps(simd, cells(x, y), &mut totals[..len]);
        }
    }
    let count = (across * down) as f32;
    for (out, totals) in
        gains[..layout.lanes].chunks_exact_mut(S::u16s::LEN).zip(totals.chunks_exact(S::u16s::LEN))
    {
        let pairs: S::u32s = S::u16s::from_slice(simd, totals).bitcast();
        let mut halves: [S::i32s; 2] = [(pairs & 0xffff).bitcast(), (pairs >> 16).bitcast()];
        for half in &mut halves {
            let total = S::f32s::float_from(*half).max(GRANULAR_FLOOR * count);
            *half = (S::f32s::splat(simd, GRANULAR_GAIN * count) / total + ROUNDER).bitcast();
        }
        ((halves[0] & 0xffff) | (halves[1] << 16)).bitcast::<S::i16s>().store_slice(out);
    }
}

/// Adds the mean of two steps: between the first two cells, and between the others.
#[inline(always)]
fn add_steps<S: Simd>(simd: S, cells: [&[u8]; 4], totals: &mut [u16]) {
    let cells = cells.map(|cells| &cells[..totals.len()]);
    for (index, totals) in totals.chunks_exact_mut(S::u8s::LEN).enumerate() {
        let [a, b, c, d] = each!(4, S::u8s::splat(simd, 0), |i| {
            // SAFETY: the cells were just cut to the totals' length.
            unsafe { load(simd, cells[i], index * S::u8s::LEN) }
        });
        let (low, high) = mean_up::<S>(a.max(b) - a.min(b), c.max(d) - c.min(d)).widen();
        for (totals, steps) in totals.chunks_exact_mut(S::u16s::LEN).zip([low, high]) {
            S::u16s::from_slice(simd, totals).saturating_add(steps).store_slice(totals);
        }
    }
}

/// Replaces each of the first `len` values by the total of `taps` of them, `stride` apart.
#[inline(always)]
fn add_later<S: Simd>(simd: S, values: &mut [u16], len: usize, taps: usize, stride: usize) {
    for at in (0..len).step_by(S::u16s::LEN) {
        let values = &mut values[at..][..(taps - 1) * stride + S::u16s::LEN];
        let mut total = S::u16s::splat(simd, 0);
        for tap in 0..taps {
            // SAFETY: the slice was just cut to hold the last tap's vector.
            total = total.saturating_add(unsafe { load::<S, S::u16s>(simd, values, tap * stride) });
        }
        total.store_slice(&mut values[..S::u16s::LEN]);
    }
}

#[inline(always)]
pub(super) fn of_integrals(integrals: &[u32], layout: &Layout, window: Size, gains: &mut [i16]) {
    let (right, bottom, len) = (window.width - 1, window.height - 1, layout.lanes);
    let count = ((right - 1) * (bottom - 1)) as f32;
    let corners = |plane| {
        [(1, 1), (right, 1), (1, bottom), (right, bottom)]
            .map(|(x, y)| &integrals[layout.offset(plane, x, y)..][..len])
    };
    let (sums, squares) = (corners(0), corners(1));
    for (lane, gain) in gains[..len].iter_mut().enumerate() {
        let total = |[a, b, c, d]: [&[u32]; 4]| {
            a[lane].wrapping_add(d[lane]).wrapping_sub(b[lane]).wrapping_sub(c[lane]) as i32 as f32
        };
        let spread = total(squares) * count - total(sums) * total(sums);
        let rounded = (HAAR_GAIN * count / spread.sqrt() + ROUNDER).to_bits() as i16;
        *gain = if spread > (HAAR_FLAT * count) * (HAAR_FLAT * count) { rounded } else { 0 };
    }
}
