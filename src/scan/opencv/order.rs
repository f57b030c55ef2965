//! Puts the stages that reject most for their cost first.
//!
//! A hit passes every stage, so their order changes only the time taken. Neighbouring stages were
//! trained on much the same backgrounds and reject much the same windows; a later one often does
//! better. The first stage stays, as it decides which windows are skipped, and so does the last,
//! whose sum is reported.

use super::plan::{Plan, Stage};
use super::sweep::Sweep;
use crate::image::GreyImage;

pub(super) fn sort_stages(plan: &mut Plan) {
    if plan.stages.len() < 4 {
        return;
    }
    let sample = clouds(plan.window.0 + 191, plan.window.1 + 127);
    let rates = Sweep::default().pass_rates(plan, sample.view());
    let rank = |(stage, rate): (Stage, f64)| (-rate.ln() / cost(&stage), stage);
    let mut ranked: Vec<_> = plan.stages.drain(..).zip(rates).map(rank).collect();
    if let [_, middle @ .., _] = &mut ranked[..] {
        middle.sort_by(|a, b| b.0.total_cmp(&a.0));
    }
    plan.stages.extend(ranked.into_iter().map(|(_, stage)| stage));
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
