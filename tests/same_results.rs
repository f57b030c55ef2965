//! The bundled models give the same bits on every instruction set.
#![cfg(feature = "bundled")]

use std::fmt::Debug;

use boostcascade::image::{Channels, DepthImage, ImageView};
use boostcascade::model::Model;
use boostcascade::scan::opencv::{CascadeClassifier, Options};
use boostcascade::{DepthDetector, DepthOptions, DetectOptions, Detector, InstructionSet, Result};

fn compare<T: Debug + PartialEq>(
    name: &str,
    detect: impl Fn(Option<InstructionSet>) -> Result<Vec<T>>,
) -> Result<()> {
    let expected = detect(None)?;
    assert!(!expected.is_empty(), "{name} found nothing");
    for set in InstructionSet::available() {
        assert_eq!(detect(Some(set))?, expected, "{name} on {}", set.name());
    }
    // `scripts/platforms.sh` compares these lines between processors.
    println!("result {name} {expected:?}");
    println!("instruction set {}", InstructionSet::preferred()?.name());
    Ok(())
}

#[test]
fn in_a_photo() -> Result<()> {
    let photo = image::open("python/boostcascade/demo/astronaut.jpg").unwrap().into_rgb8();
    let view = ImageView::new(&photo, photo.width() as usize, photo.height() as usize, Channels::Rgb)?;
    // The head alone, because this also runs under emulation.
    let view = view.crop(150, 40, 151, 163);
    let options = DetectOptions { threshold: Some(0.0), angles: vec![0.0, 25.0], ..Default::default() };
    for name in ["face", "face-fast", "face-haar", "face-lbp"] {
        let detector = Detector::load(name)?;
        compare(name, |simd| detector.detect(view, &DetectOptions { simd, ..options.clone() }))?;
    }
    for name in ["face-haar", "face-lbp"] {
        let classifier = CascadeClassifier::new(&Model::load(name)?.to_opencv()?);
        compare(&format!("{name}.xml"), |simd| {
            classifier.detect(view, &Options { min_neighbors: 0, simd, ..Default::default() })
        })?;
    }
    Ok(())
}

#[test]
fn in_a_depth_frame() -> Result<()> {
    const FOCAL_PX: f32 = 290.0;
    const DISTANCE: f32 = 1500.0;
    // A head, a neck, shoulders and a trunk: how far below the face each lies, and its radii, in millimetres.
    let figure =
        [[0., 82., 110., 90.], [110., 52., 120., 50.], [235., 215., 90., 90.], [520., 190., 420., 110.]];
    let depth_at = |index: i32| {
        let [x, y] = [index % 320 - 150, index / 320 - 80].map(|pixels| pixels as f32 * DISTANCE / FOCAL_PX);
        let surface = |&[below, across, down, deep]: &[f32; 4]| {
            let inside = 1.0 - (x / across).powi(2) - ((y - below) / down).powi(2);
            (inside > 0.0).then(|| DISTANCE + 110.0 - deep * inside.sqrt())
        };
        figure.iter().filter_map(surface).fold(4200.0, f32::min) as u16
    };
    let millimetres: Vec<_> = (0..320 * 240).map(depth_at).collect();
    let frame = DepthImage::new(&millimetres, 320, 240, 1.0)?.with_focal_length(FOCAL_PX)?;
    let detector = DepthDetector::load("depth-face")?;
    compare("depth-face", |simd| {
        detector.detect(&frame, &DepthOptions { threshold: Some(0.0), simd, ..Default::default() })
    })
}
