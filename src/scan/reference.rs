//! The plain version of the scan, one window and one pixel at a time: the oracle for the kernels.

use proptest::prelude::*;

use super::{Program, Scanner, Survivors, Window};
use crate::features::{Family, Feature, Granule};
use crate::image::{GreyImage, GreyView, Planes, Pyramid, Size};
use crate::model::{Cascade, Classifier, VOTE_UNIT, Weak};
use crate::testing::{cases, noise, random_model};
use crate::{InstructionSet, Threads};

fn pixels(window: GreyView, [x, y, width, height]: [u8; 4]) -> impl Iterator<Item = i32> {
    let rows = (y..y + height).map(move |y| &window.row(y.into())[x.into()..(x + width).into()]);
    rows.flatten().map(|&pixel| i32::from(pixel))
}

fn granule(window: GreyView, Granule { x, y, scale }: Granule) -> i32 {
    let Some(scale) = scale.checked_sub(1) else { return window.row(y.into())[usize::from(x)].into() };
    let part =
        |dx: u8, dy: u8| granule(window, Granule { x: x + (dx << scale), y: y + (dy << scale), scale });
    ((part(0, 0) + part(1, 0) + 1) / 2 + (part(0, 1) + part(1, 1) + 1) / 2) / 2
}

/// `None` for a window that is too flat to be looked at.
fn gain(window: GreyView, family: Family) -> Option<i32> {
    let (width, height) = (window.width() as u8, window.height() as u8);
    let gain = match family {
        Family::Granular => {
            let cell = |x: u8, y: u8| granule(window, Granule { x: 2 * x, y: 2 * y, scale: 1 });
            let step = |x, y| {
                ((cell(x, y + 1) - cell(x + 2, y + 1)).abs()
                    + (cell(x + 1, y) - cell(x + 1, y + 2)).abs()
                    + 1)
                    / 2
            };
            let steps: Vec<_> =
                (0..height / 2 - 2).flat_map(|y| (0..width / 2 - 2).map(move |x| step(x, y))).collect();
            let count = steps.len() as f32;
            6144.0 * count / (steps.iter().sum::<i32>().min(65535) as f32).max(2.5 * count)
        }
        Family::Haar => {
            let values: Vec<_> = pixels(window, [1, 1, width - 2, height - 2]).collect();
            let (count, sum) = (values.len() as f32, values.iter().sum::<i32>() as f32);
            let spread = values.iter().map(|value| value * value).sum::<i32>() as f32 * count - sum * sum;
            (spread > 100.0 * count * count).then(|| 262144.0 * count / spread.sqrt())?
        }
        Family::Lbp | Family::Mct | Family::Edges => 1.0,
    };
    Some(gain.round_ties_even() as i32)
}

fn bin(window: GreyView, weak: &Weak, gain: i32) -> usize {
    let sum = |rectangle| pixels(window, rectangle).sum::<i32>();
    let ordered = |value: i32, shift: u32| {
        ((((value * gain) >> 16) + i32::from(weak.binning.offset)) >> shift).clamp(0, 15) as usize
    };
    match weak.feature {
        Feature::Granular(feature) => {
            let [plus, minus] = feature.reads().map(|reads| {
                let [a, b, c, d] = reads.map(|square| granule(window, square));
                ((a + b + 1) / 2 + (c + d + 1) / 2 + 1) / 2
            });
            let factor = (gain * i32::from(weak.binning.scale.min(127))) >> 8;
            let value = (((plus - minus).clamp(-128, 127) * factor) >> 8) as i8;
            (i16::from(value) + weak.binning.offset.clamp(-128, 127)).clamp(0, 15) as usize
        }
        Feature::Haar(feature) => {
            let [_, _, width, height] = feature.weighted_rectangles().next().unwrap().0.map(i32::from);
            let unit = (i32::from(weak.binning.scale) * 4096 / (width * height)).max(1);
            let value: i32 = feature
                .weighted_rectangles()
                .map(|(rectangle, weight)| i32::from(weight) * sum(rectangle))
                .sum();
            ordered(((value * unit) >> 12).clamp(-32768, 32767), 4)
        }
        Feature::Lbp(lbp) => {
            let cell = |(i, j): (u8, u8)| {
                sum([lbp.x + i * lbp.width, lbp.y + j * lbp.height, lbp.width, lbp.height])
            };
            let ring = [(0, 0), (1, 0), (2, 0), (2, 1), (2, 2), (1, 2), (0, 2), (0, 1)];
            ring.into_iter().fold(0, |code, place| 2 * code + usize::from(cell(place) >= cell((1, 1))))
        }
        Feature::Mct(mct) => {
            let mean = f64::from(sum([mct.x, mct.y, 3, 3])) / 9.0;
            pixels(window, [mct.x, mct.y, 3, 3])
                .fold(0, |code, pixel| 2 * code + usize::from(f64::from(pixel) > mean))
        }
    }
}

/// By how much the window passes, if it does.
fn margin(window: GreyView, cascade: &Cascade) -> Option<i16> {
    let (gain, mut sum, mut margin) = (gain(window, cascade.family())?, 0, 0);
    for weak in cascade.weaks() {
        sum = if weak.restarts { 0 } else { sum } + i16::from(weak.votes[bin(window, weak, gain)]);
        margin = Some(sum - weak.threshold).filter(|&margin| margin >= 0)?;
    }
    Some(margin)
}

fn families() -> impl Strategy<Value = Family> {
    prop_oneof![2 => Just(Family::Granular), 1 => Just(Family::Haar), 1 => Just(Family::Lbp), 1 => Just(Family::Mct)]
}

fn windows() -> impl Strategy<Value = Size> {
    (3usize..14, 3usize..14).prop_map(|(width, height)| Size { width: 2 * width, height: 2 * height })
}

fn check_scan(family: Family, window: Size, staged: bool, image: Size, first: f64, seed: u64) -> usize {
    let model = random_model(family, window, 14, staged, seed);
    let Classifier::Tables(cascade) = &model.classifier else { unreachable!() };
    let (scanner, pixels) =
        (Scanner::new(&model.classifier, model.framing), noise(image.width, image.height, seed));
    let levels = scanner.levels(image, first, f64::INFINITY).unwrap();
    let (mut halves, mut whole, mut expected) = (Vec::new(), GreyImage::default(), Vec::new());
    for &level in &levels {
        Pyramid::new(pixels.view(), &mut halves, InstructionSet::available()[0]).resample(level, &mut whole);
        for y in (0..=level.height - window.height).step_by(2) {
            for x in (0..=level.width - window.width).step_by(2) {
                expected.extend(margin(whole.view().crop(x, y, window.width, window.height), cascade).map(
                    |margin| {
                        let corner = [level.x + x as i32, level.y + y as i32];
                        Window { ratio: level.ratio, corner, margin: f32::from(margin) / VOTE_UNIT, turns: 0 }
                    },
                ));
            }
        }
    }
    for (simd, threads) in InstructionSet::available().into_iter().zip([3, 1, 2, 1]) {
        let mut found = scanner
            .scan(&Pyramid::new(pixels.view(), &mut halves, simd), &levels, &[0], Threads::new(threads))
            .unwrap();
        found.sort_by_key(|window| (window.ratio.to_bits(), window.corner[1], window.corner[0]));
        assert!(found == expected, "{}: {} windows, not {}", simd.name(), found.len(), expected.len());
    }
    expected.len()
}

#[test]
fn the_largest_windows_match_the_plain_version() {
    for (width, height) in [(96, 96), (94, 6), (6, 90)] {
        let (window, image) = (Size { width, height }, Size { width: 104, height: 100 });
        let accepted = (0..3).map(|seed| check_scan(Family::Granular, window, false, image, 1.0, seed));
        assert!(accepted.sum::<usize>() > 0);
    }
}

#[test]
fn an_image_of_many_tiles_matches_the_plain_version() {
    let (window, image) = (Size { width: 10, height: 8 }, Size { width: 830, height: 260 });
    for family in [Family::Granular, Family::Haar] {
        assert!(check_scan(family, window, false, image, 1.0, 5) > 1000);
    }
}

#[cfg(feature = "bundled")]
#[test]
fn exported_lbp_stumps_give_the_windows_and_margins_of_their_tables() {
    let mut model = crate::model::Model::load("face-lbp").unwrap();
    let cascade = model.last_cascade().unwrap();
    let two_stages = cascade.weaks().chunk_by(|_, next| !next.restarts).take(2).flatten().count();
    model.classifier = Classifier::Tables(cascade.truncated(two_stages));
    let (size, mut halves) = (Size { width: 200, height: 120 }, Vec::new());
    let pixels = noise(size.width, size.height, 5);
    let pyramid = Pyramid::new(pixels.view(), &mut halves, InstructionSet::available()[0]);
    let [tables, stumps] =
        [Scanner::new(&model.classifier, model.framing), Scanner::of_stumps(&model).unwrap()].map(
            |scanner| {
                scanner.scan(&pyramid, &scanner.levels(size, 1.0, 4.0).unwrap(), &[0], Threads::ONE).unwrap()
            },
        );
    assert!(tables.len() > 100 && tables == stumps);
}

proptest! {
    #![proptest_config(cases(40))]

    #[test]
    fn the_scan_matches_the_plain_version(
        family in families(), window in windows(), staged: bool, seed in 0u64..1000,
        (width, height) in (1usize..150, 1usize..50), first in prop_oneof![Just(1.0), 0.7f64..2.5],
    ) {
        check_scan(family, window, staged, Size { width, height }, first, seed);
    }

    #[test]
    fn patches_match_the_plain_version(family in families(), window in windows(), count in 1usize..200, seed in 0u64..1000) {
        let Classifier::Tables(cascade) = random_model(family, window, 8, false, seed).classifier else { unreachable!() };
        let sheet = noise(window.width, window.height * count, seed);
        let patches: Vec<_> = sheet.pixels().chunks(window.area()).collect();
        let plain = |(lane, patch)| Some((lane, margin(GreyView::new(patch, window.width, window.height).unwrap(), &cascade)?));
        let expected: Vec<_> = patches.iter().copied().enumerate().filter_map(plain).collect();
        let (mut planes, mut survivors) = (Planes::default(), Survivors::default());
        for simd in InstructionSet::available() {
            planes.load_patches(&patches, window, family.planes(), simd);
            Program::new(&cascade).run(&planes, &mut survivors, simd);
            prop_assert_eq!(&survivors.iter().collect::<Vec<_>>(), &expected, "{}", simd.name());
        }
    }
}

#[test]
fn a_granule_is_close_to_its_square_s_mean() {
    let image = noise(24, 24, 2);
    for square in Granule::all(Size { width: 24, height: 24 }) {
        let side = 1 << square.scale;
        let mean = f64::from(pixels(image.view(), [square.x, square.y, side, side]).sum::<i32>())
            / f64::from(side * side);
        assert!((f64::from(granule(image.view(), square)) - mean).abs() <= 0.5 * f64::from(square.scale));
    }
}

#[test]
fn a_turned_cascade_judges_a_turned_window_alike() {
    let window = Size { width: 16, height: 16 };
    let cascade = random_model(Family::Granular, window, 6, false, 3).last_cascade().unwrap().clone();
    let (turned, mut accepted) = (cascade.turned().unwrap(), 0);
    for seed in 0..200 {
        // Multiples of 64 make every mean exact, whichever way round it is taken.
        let rough = noise(16, 16, 5 * seed + 2);
        let upright = GreyImage::from_fn(16, 16, |x, y| rough.view().row(y)[x] & 0xc0);
        let lying = GreyImage::from_fn(16, 16, |x, y| upright.view().row(x)[15 - y]);
        assert_eq!(margin(lying.view(), &turned), margin(upright.view(), &cascade));
        accepted += usize::from(margin(upright.view(), &cascade).is_some());
    }
    assert!(accepted > 10);
}
