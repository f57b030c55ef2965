//! The model file, for pictures and for depth. The checksum is put right, so that changes get past it.
#![no_main]

use boostcascade::image::DepthImage;
use boostcascade::model::{DepthModel, Model};
use boostcascade::{DepthDetector, DepthOptions, Threads};
use boostcascade_fuzz::{Trial, check, run};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let body = &input[..input.len().saturating_sub(4)];
    let file = [body, &crc32fast::hash(body).to_le_bytes()].concat();
    if let Ok(model) = Model::from_bytes(&file) {
        assert_eq!(Model::from_bytes(&model.to_bytes()).unwrap(), model);
        // Most models cannot be exported, and say so.
        let _ = model.to_opencv();
        run(model, input);
    }
    if let Ok(model) = DepthModel::from_bytes(&file) {
        run_depth(model, Trial::new((40, 30), input));
    }
});

/// On a slope with holes in it.
fn run_depth(model: DepthModel, trial: Trial) {
    let (width, height) = (trial.image().width(), trial.image().height());
    let depth = |at: usize| if at.is_multiple_of(11) { 0 } else { 300 + at as u16 * 3 };
    let depths: Vec<_> = (0..width * height).map(depth).collect();
    let mut frame = DepthImage::new(&depths, width, height, 1.0).unwrap();
    if model.sizing.polynomial.is_none() || trial.choice.is_multiple_of(2) {
        frame = frame.with_focal_length(50.0 + 4.0 * trial.choice as f32).unwrap();
    }
    let options = DepthOptions {
        threshold: Some(0.0),
        threads: Threads::ONE,
        simd: trial.simd,
        ..DepthOptions::default()
    };
    let heads = DepthDetector::new(model).unwrap().detect(&frame, &options).unwrap();
    heads.iter().for_each(|head| check(&head.detection));
}
