//! Each window's gain: a constant over its standard deviation, as a 16-bit factor.
//!
//! The sums are exact and the few float operations are IEEE's, so every machine gets the same gain.

use fearless_simd::prelude::*;

use super::{Layout, Size};

/// A granular window's gain is this over the deviation of its 2x2 means.
pub(super) const GRANULAR_GAIN: f32 = 12288.0;
/// Fainter windows are not amplified further, or noise would look like structure.
const GRANULAR_FLOOR: f32 = 5.0;
/// A Haar window's gain is this over the deviation of all but its outermost pixels, as in OpenCV.
pub(crate) const HAAR_GAIN: f32 = 262144.0;
/// OpenCV never accepts a window as flat as this; an exported model must behave as it did here.
const HAAR_FLAT: f32 = 10.0;
/// Adding this leaves a small number, rounded, in the low bits of a float.
const ROUNDER: f32 = 8388608.0;

#[inline(always)]
fn granular_gains<S: Simd>(simd: S, sum: S::i32s, squares: S::i32s, count: f32) -> S::i32s {
    let sum = S::f32s::float_from(sum);
    let spread = S::f32s::float_from(squares) * count - sum * sum;
    let floor = GRANULAR_FLOOR * count;
    (S::f32s::splat(simd, GRANULAR_GAIN * count) / spread.max(floor * floor).sqrt() + ROUNDER).bitcast()
}

#[inline(always)]
fn load<S: Simd>(simd: S, values: &[i32], at: usize) -> S::i32s {
    S::i32s::from_slice(simd, &values[at..at + S::i32s::LEN])
}

/// The sum of `taps` neighbours from `at` on, given also the sums of each four.
#[inline(always)]
fn sum_across<S: Simd>(simd: S, ones: &[i32], fours: &[i32], at: usize, taps: usize) -> S::i32s {
    let mut sum = S::i32s::splat(simd, 0);
    for tap in 0..taps / 4 {
        sum += load(simd, fours, at + 4 * tap);
    }
    for tap in taps / 4 * 4..taps {
        sum += load(simd, ones, at + tap);
    }
    sum
}

/// Slides column sums down the tile's 2x2 means, `cells`, and adds them up across.
#[inline(always)]
pub(super) fn of_tile<S: Simd>(
    simd: S,
    cells: &[u8],
    layout: &Layout,
    window: Size,
    windows: Size,
    gains: &mut [i16],
) {
    let (across, down, step) = (window.width / 2, window.height / 2, S::i16s::LEN);
    let used = windows.width.next_multiple_of(step);
    let len = (used + across).next_multiple_of(32);
    let mut scratch = vec![0i32; 4 * (len + 4)];
    let (columns, fours) = scratch.split_at_mut(2 * (len + 4));
    let (sums, squares) = columns.split_at_mut(len + 4);
    let (sum_fours, square_fours) = fours.split_at_mut(len + 4);
    let nothing = vec![0u8; len];
    for row in 0..windows.height + down - 1 {
        let entering = &cells[row * layout.pitch..][..len];
        let leaving = row.checked_sub(down).map_or(&nothing[..], |row| &cells[row * layout.pitch..][..len]);
        for (((sum, square), &new), &old) in
            sums.iter_mut().zip(squares.iter_mut()).zip(entering).zip(leaving)
        {
            let (new, old) = (i32::from(new), i32::from(old));
            *sum += new - old;
            *square += (new - old) * (new + old);
        }
        let Some(top) = (row + 1).checked_sub(down) else { continue };
        for (fours, ones) in [(&mut *sum_fours, &*sums), (&mut *square_fours, &*squares)] {
            let (fours, ones) = (&mut fours[..len], &ones[..len + 3]);
            for i in 0..len {
                fours[i] = ones[i] + ones[i + 1] + ones[i + 2] + ones[i + 3];
            }
        }
        for (index, out) in gains[top * layout.pitch..][..used].chunks_exact_mut(step).enumerate() {
            let mut halves = [S::i32s::splat(simd, 0); 2];
            for (half, gains) in halves.iter_mut().enumerate() {
                let at = index * step + half * step / 2;
                let sum = sum_across(simd, sums, sum_fours, at, across);
                let squared = sum_across(simd, squares, square_fours, at, across);
                *gains = granular_gains(simd, sum, squared, (across * down) as f32);
            }
            halves[0].narrow(halves[1]).store_slice(out);
        }
    }
}

#[inline(always)]
pub(super) fn accumulate(values: &[u8], sums: &mut [i32], squares: &mut [i32]) {
    for ((sum, square), &value) in sums.iter_mut().zip(squares).zip(values) {
        *sum += i32::from(value);
        *square += i32::from(u16::from(value) * u16::from(value));
    }
}

#[inline(always)]
pub(super) fn of_patches<S: Simd>(simd: S, bytes: &[u8], layout: &Layout, window: Size, gains: &mut [i16]) {
    let (mut sums, mut squares) = (vec![0i32; layout.lanes], vec![0i32; layout.lanes]);
    for y in (0..window.height).step_by(2) {
        for x in (0..window.width).step_by(2) {
            accumulate(&bytes[layout.offset(1, x, y)..], &mut sums, &mut squares);
        }
    }
    let (count, step) = ((window.area() / 4) as f32, S::i16s::LEN);
    for (index, out) in gains[..layout.lanes].chunks_exact_mut(step).enumerate() {
        let (low, high) = (index * step, index * step + step / 2);
        let low = granular_gains(simd, load(simd, &sums, low), load(simd, &squares, low), count);
        let high = granular_gains(simd, load(simd, &sums, high), load(simd, &squares, high), count);
        low.narrow(high).store_slice(out);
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
