//! Puts the stages that reject most for their cost first.
//!
//! A hit passes every stage, so their order changes only the time taken. Neighbouring stages were
//! trained on much the same backgrounds and reject much the same windows; a later one often does
//! better. The first stage stays, as it decides which windows are skipped, and so does the last,
//! whose sum is reported.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::plan::{Plan, Stage};
use super::sweep::Sweep;
use crate::image::GreyImage;

/// Finding the order costs about what it saves on this many pixels, so a short job does without.
pub(super) const WORTHWHILE_PIXELS: usize = 1 << 20;

#[derive(Default)]
pub(super) struct StageOrder {
    pixels_scanned: AtomicUsize,
    best: OnceLock<Vec<usize>>,
}

impl StageOrder {
    /// The plan's stages, for a scan of so many pixels.
    pub fn stages<'a>(&self, plan: &'a Plan, pixels: usize) -> Vec<&'a Stage> {
        if self.best.get().is_none() {
            let before = self.pixels_scanned.fetch_add(pixels, Ordering::Relaxed);
            // Only one thread crosses the mark. No other waits for it, so a fork cannot strand one.
            if before < WORTHWHILE_PIXELS && before + pixels >= WORTHWHILE_PIXELS {
                let _ = self.best.set(best_order(plan));
            }
        }
        match self.best.get() {
            Some(order) => order.iter().map(|&index| &plan.stages[index]).collect(),
            None => plan.stages.iter().collect(),
        }
    }
}

fn best_order(plan: &Plan) -> Vec<usize> {
    let mut order: Vec<_> = (0..plan.stages.len()).collect();
    if let [_, middle @ .., _] = &mut order[..]
        && middle.len() > 1
    {
        let sample = clouds(plan.window.0 + 191, plan.window.1 + 127);
        let rates = Sweep::default().pass_rates(plan, sample.view());
        let rank = |index: usize| -rates[index].ln() / cost(&plan.stages[index]);
        middle.sort_by(|&a, &b| rank(b).total_cmp(&rank(a)));
    }
    order
}

/// In corner reads, with a few more for the regrouping that follows each stage.
fn cost(stage: &Stage) -> f64 {
    let per_corner = if stage.short.is_some() { 0.7 } else { 1.0 };
    stage.corners.len() as f64 * per_corner + 8.0
}

/// Noise with more contrast in its coarser detail, as photographs have.
fn clouds(width: usize, height: usize) -> GreyImage {
    let noise = |x: usize, y: usize, octave: usize| {
        let mixed = ((x << 20 | y << 4 | octave) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        ((mixed ^ mixed >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as usize
    };
    let mut sums = vec![0u32; width * height];
    for (octave, weight) in [1, 2, 3, 5, 7].into_iter().enumerate() {
        let side = 1 << octave;
        let across = |row: usize| -> Vec<u32> {
            let knots: Vec<_> = (0..width / side + 2).map(|column| noise(column, row, octave)).collect();
            let between =
                |x: usize, right| knots[x >> octave] * (side - right) + knots[(x >> octave) + 1] * right;
            (0..width).map(|x| between(x, x & (side - 1)) as u32).collect()
        };
        let mut below = across(0);
        for (row, band) in sums.chunks_mut(side * width).enumerate() {
            let above = std::mem::replace(&mut below, across(row + 1));
            for (down, line) in (0..).zip(band.chunks_mut(width)) {
                for ((sum, above), below) in line.iter_mut().zip(&above).zip(&below) {
                    *sum += (weight * (above * (side as u32 - down) + below * down)) >> (2 * octave);
                }
            }
        }
    }
    GreyImage::from_fn(width, height, |x, y| (sums[y * width + x] / 18) as u8)
}
