//! Prints the objects in a JPEG or PNG photo, best first.
//!
//! ```sh
//! cargo run --release --features bundled --example detect -- photo.jpg
//! cargo run --release --example detect -- photo.jpg plates.bcm
//! ```

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use boostcascade::image::{Channels, ImageView};
use boostcascade::{DetectOptions, Detector};
use image::{DynamicImage, ImageDecoder, ImageReader, ImageResult, RgbImage};

fn main() -> ExitCode {
    let arguments: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let outcome = match &arguments[..] {
        [photo, model] => detect(photo, model),
        [photo] if cfg!(feature = "bundled") => detect(photo, Path::new("face-fast")),
        _ => Err("usage: detect PHOTO MODEL; with the `bundled` feature, MODEL may be left out".into()),
    };
    outcome.inspect_err(|error| eprintln!("{error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn detect(photo: &Path, model: &Path) -> Result<(), Box<dyn Error>> {
    let detector = Detector::load(model)?;
    let pixels = read_upright(photo).map_err(|error| format!("{}: {error}", photo.display()))?;
    let view = ImageView::new(&pixels, pixels.width() as usize, pixels.height() as usize, Channels::Rgb)?;
    for found in detector.detect(view, &DetectOptions::default())? {
        let [x, y, width, height] = found.xywh;
        println!("{width:.0}x{height:.0} at ({x:.0}, {y:.0}), score {:.3}", found.score);
    }
    Ok(())
}

/// Phones store photos sideways, with a tag that says so.
fn read_upright(photo: &Path) -> ImageResult<RgbImage> {
    let mut decoder = ImageReader::open(photo)?.with_guessed_format()?.into_decoder()?;
    let orientation = decoder.orientation()?;
    let mut image = DynamicImage::from_decoder(decoder)?;
    image.apply_orientation(orientation);
    Ok(image.into_rgb8())
}
