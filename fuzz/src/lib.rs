//! What the fuzz targets do with a model that loads.

use boostcascade::image::{Channels, ImageView};
use boostcascade::model::Model;
use boostcascade::{DetectOptions, Detection, Detector, InstructionSet, Threads};

/// Grey noise a little larger than a window, with a size and an instruction set that vary with the input.
pub struct Trial {
    pixels: Vec<u8>,
    size: [usize; 2],
    pub simd: Option<InstructionSet>,
    pub choice: usize,
}

impl Trial {
    pub fn new(window: (usize, usize), input: &[u8]) -> Self {
        let choice = crc32fast::hash(input) as usize;
        let size = [window.0.min(100) + choice % 23, window.1.min(100) + (choice >> 8) % 7];
        let pixels = (0..size[0] * size[1]).map(|at| (at.pow(2).wrapping_mul(2_654_435_761) >> 13) as u8);
        let sets = InstructionSet::available();
        Self {
            pixels: pixels.collect(),
            size,
            simd: Some(sets[(choice >> 16) % sets.len()]),
            choice: choice >> 24,
        }
    }

    pub fn image(&self) -> ImageView<'_> {
        ImageView::new(&self.pixels, self.size[0], self.size[1], Channels::Grey).unwrap()
    }
}

/// Runs the native scan, upright or turned.
pub fn run(model: Model, input: &[u8]) {
    let window = model.classifier.window();
    let trial = Trial::new((window.width, window.height), input);
    let options = DetectOptions {
        min_size: Some(model.framing.object[0]),
        threshold: Some(0.0),
        angles: if trial.choice.is_multiple_of(4) { vec![30.0, 90.0] } else { Vec::new() },
        threads: Threads::ONE,
        simd: trial.simd,
        ..DetectOptions::default()
    };
    Detector::new(model).unwrap().detect(trial.image(), &options).unwrap().iter().for_each(check);
}

pub fn check(found: &Detection) {
    let landmarks = found.landmarks.unwrap_or_default();
    let mut numbers =
        found.xywh.iter().chain(landmarks.as_flattened()).chain([&found.angle, &found.strength]);
    assert!(numbers.all(|value| value.is_finite()) && (0.0..=1.0).contains(&found.score), "{found:?}");
}
