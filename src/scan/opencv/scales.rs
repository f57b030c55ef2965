//! Which sizes of the image OpenCV scans, and which rows of each.

use super::classifier::Options;
use crate::Result;
use crate::error::ensure;

/// The most scales that a scale factor may give between the window's size and the image's.
pub const MAX_SCALES: usize = 10_000;

type Size = (usize, usize);

/// One size of the image.
#[derive(Clone, Copy, Debug)]
pub(super) struct Level {
    pub scale: f32,
    pub size: Size,
    pub step: usize,
    /// Windows are scanned where their y is below this.
    pub tops: usize,
}

/// A length of the level, in the image's pixels.
pub(super) fn enlarge(length: usize, scale: f32) -> usize {
    (length as f32 * scale).round_ties_even() as usize
}

pub(super) fn levels(image: Size, window: Size, options: &Options) -> Result<Vec<Level>> {
    let mut stripes = None;
    let level = |scale: f32| {
        let shrink = |length: usize| (length as f32 / scale).round_ties_even() as usize;
        let size = (shrink(image.0), shrink(image.1));
        let (columns, rows) = ((size.0 + 1).saturating_sub(window.0), (size.1 + 1).saturating_sub(window.1));
        let step = if scale < 2.0 { 2 } else { 1 };
        // OpenCV shares rows among stripes, counted from the first level's width, and its rounding
        // can lose the last row.
        let stripes = *stripes.get_or_insert(columns.div_ceil(32));
        let tops = rows.min(stripes * (rows / step).div_ceil(stripes.max(1)).max(1) * step);
        (columns > 0 && tops > 0).then_some(Level { scale, size, step, tops })
    };
    Ok(scales(image, window, options)?.into_iter().filter_map(level).collect())
}

fn scales(image: Size, window: Size, options: &Options) -> Result<Vec<f32>> {
    let &Options { scale_factor, min_size, max_size, .. } = options;
    ensure!(scale_factor > 1.0, Input, "the scale factor is {scale_factor}; it must be above 1");
    let fits = |factor: &f64| {
        let fits = |side: usize, limit: usize| (side as f64 * factor).round_ties_even() <= limit as f64;
        fits(window.0, image.0) && fits(window.1, image.1)
    };
    let factors = std::iter::successors(Some(1.0), |factor| Some(factor * scale_factor)).take_while(fits);
    let all: Vec<f32> = factors.take(MAX_SCALES + 1).map(|factor| factor as f32).collect();
    ensure!(
        all.len() <= MAX_SCALES,
        Input,
        "a scale factor of {scale_factor} gives more than {MAX_SCALES} scales on this image; use a larger one"
    );

    let max_size = if max_size.0 == 0 || max_size.1 == 0 { image } else { max_size };
    let box_size = |scale| (enlarge(window.0, scale), enlarge(window.1, scale));
    let in_range = |&scale: &f32| {
        let (width, height) = box_size(scale);
        (min_size.0..=max_size.0).contains(&width) && (min_size.1..=max_size.1).contains(&height)
    };
    let kept: Vec<f32> = all.iter().copied().filter(in_range).collect();
    if !kept.is_empty() {
        return Ok(kept);
    }
    let distance = |&scale: &f32| {
        let (width, height) = box_size(scale);
        let square = |a: usize, b: usize| (a.abs_diff(b) as u128).pow(2);
        square(width, min_size.0).saturating_add(square(height, min_size.1))
    };
    Ok(all.into_iter().min_by_key(distance).into_iter().collect())
}
