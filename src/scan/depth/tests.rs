//! The scan against a plain reference that adds up pixels, and training against the scan.

use proptest::prelude::*;
use rand::prelude::*;

use super::*;
use crate::boost::{Class, DepthTrainer, Effort, Learner, MiningJob, Settings, mine_depth, stream};
use crate::features::{Block, DepthFamily, DepthFeature, Difference, Mct, Square};
use crate::model::{MAX_THRESHOLD, Model, Scoring, SizePolynomial, Sizing};
use crate::testing::cases;
use crate::{DepthDetector, DepthOptions};

const FAMILIES: [DepthFamily; 2] = [DepthFamily::Differences, DepthFamily::Census];

/// Patches of surface at many depths, with scattered holes and whole patches of them.
fn frame(width: usize, height: usize, focal_px: f32, seed: u64) -> DepthImage {
    let random = &mut stream(seed, 0);
    let patches: Vec<u16> =
        (0..97).map(|_| *[0, 400, 900, 1100, 1200, 2000, 60_000].choose(random).unwrap()).collect();
    let mut reading = |index: usize| match patches[(index % width / 13 + index / width / 9 * 11) % 97] {
        base if base > 0 && random.random_bool(0.9) => base + random.random_range(0..150),
        _ => 0,
    };
    let mut values: Vec<u16> = (0..width * height).map(&mut reading).collect();
    // Enough near readings that the frame is plausible whatever its size.
    values.iter_mut().step_by(2).filter(|value| **value > 30_000).for_each(|value| *value = 1500);
    DepthImage::new(&values, width, height, 1.0).unwrap().with_focal_length(focal_px).unwrap()
}

fn model(family: DepthFamily, weaks: usize, seed: u64) -> DepthModel {
    let (random, blocks) = (&mut stream(seed, 1), Block::all());
    let weak = |index: usize| DepthWeak {
        feature: match family {
            DepthFamily::Differences => DepthFeature::Differences(std::array::from_fn(|_| Difference {
                block: *blocks.choose(random).unwrap(),
                threshold_mm: random.random_range(-400..200),
            })),
            DepthFamily::Census => {
                DepthFeature::Census(Mct { x: random.random_range(0..20), y: random.random_range(0..20) })
            }
        },
        votes: (0..family.bins()).map(|_| random.random_range(-100..=100)).collect(),
        threshold: if index.is_multiple_of(2) { -MAX_THRESHOLD } else { -70 },
        restarts: index == 2,
    };
    let sizing =
        Sizing { head_radius: 0.1, window_scale: 2.4, strides: 9, distances: [0.3, 5.0], polynomial: None };
    DepthModel {
        family,
        weaks: (0..weaks).map(weak).collect(),
        sizing,
        scoring: Scoring::default(),
        card: "{}".into(),
    }
}

/// The block's mean in whole millimetres, from its pixels.
fn mean(image: &DepthImage, square: Square, cells: usize, block: Block) -> Option<i64> {
    let pixels = |start: i32, edges: [u8; 2]| {
        let [first, last] = edges
            .map(|edge| start + (f64::from(edge) * f64::from(square.side) / cells as f64).round() as i32);
        first.max(0) as usize..last.max(0) as usize
    };
    let row = |y| pixels(square.left, block.across).map(move |x| i64::from(image.at(x, y)));
    let readings: Vec<_> = pixels(square.top, block.down).flat_map(row).filter(|&mm| mm > 0).collect();
    readings.iter().sum::<i64>().checked_div(readings.len() as i64)
}

fn code(image: &DepthImage, square: Square, feature: &DepthFeature) -> usize {
    let means =
        feature.blocks().into_iter().map(|block| mean(image, square, feature.family().cells(), block));
    match feature {
        DepthFeature::Differences(bits) => {
            let centre = mean(image, square, 24, Block::CENTRE).unwrap();
            let is_set = |(mean, bit): (Option<i64>, &Difference)| {
                mean.is_some_and(|mean| centre - mean >= bit.threshold_mm.into())
            };
            means.zip(bits).map(is_set).rev().fold(0, |code, bit| 2 * code + usize::from(bit))
        }
        DepthFeature::Census(_) => {
            let known: Vec<_> = means.clone().flatten().collect();
            let overall = known.iter().sum::<i64>() as f64 / known.len() as f64;
            means.fold(0, |code, mean| 2 * code + usize::from(mean.is_none_or(|mean| mean as f64 > overall)))
        }
    }
}

fn reference(model: &DepthModel, image: &DepthImage) -> Vec<[i32; 4]> {
    let mut accepted = Vec::new();
    for (y, x) in (0..image.height()).flat_map(|y| (0..image.width()).map(move |x| (y, x))) {
        let metres = (f32::from(image.at(x, y) / 8) + 0.5) * 0.008;
        let side = (4.8 * (image.focal_px().unwrap() * 0.1 / metres)).round() as i32;
        let stride = (f64::from(side) / 9.0).round() as usize;
        if !(0.3..5.0).contains(&metres) || side < 24 || x % stride != 0 || y % stride != 0 {
            continue;
        }
        let square = Square::about(x, y, side);
        let sum = model.weaks.iter().try_fold(0, |sum, weak| {
            let sum = if weak.restarts { 0 } else { sum }
                + i32::from(weak.votes[code(image, square, &weak.feature)]);
            (sum >= weak.threshold.into()).then_some(sum)
        });
        accepted.extend(sum.map(|sum| [square.top, square.left, side, sum]));
    }
    accepted.sort_unstable();
    accepted
}

fn scanned(model: &DepthModel, image: &DepthImage, simd: InstructionSet, threads: Threads) -> Vec<[i32; 4]> {
    let lattice = Lattice::new(&model.sizing, image.focal_px(), model.sizing.distances).unwrap();
    let (windows, _) = with_integral(image, simd, |totals| {
        DepthScanner::new(model).scan(image, totals, &lattice, simd, threads)
    });
    windows
        .iter()
        .map(|window| [window.square.top, window.square.left, window.square.side, window.sum])
        .collect()
}

fn sorted<T: Ord>(mut values: Vec<T>) -> Vec<T> {
    values.sort_unstable();
    values
}

proptest! {
    #![proptest_config(cases(24))]

    #[test]
    fn every_instruction_set_agrees_with_the_reference(
        width in 1usize..130, height in 1usize..110, focal_px in 60f32..200.0, family in 0usize..2, seed in 0u64..1000,
    ) {
        let (image, model) = (frame(width, height, focal_px, seed), model(FAMILIES[family], 5, seed));
        let expected = reference(&model, &image);
        for simd in InstructionSet::available() {
            prop_assert_eq!(&sorted(scanned(&model, &image, simd, Threads::ONE)), &expected);
        }
    }
}

#[test]
fn threads_change_nothing() {
    let (image, model) = (frame(500, 400, 150.0, 1), model(DepthFamily::Differences, 6, 1));
    let simd = InstructionSet::preferred().unwrap();
    let alone = scanned(&model, &image, simd, Threads::ONE);
    assert!(alone.len() > 1000);
    assert_eq!(scanned(&model, &image, simd, Threads::new(3)), alone);
}

#[test]
fn a_mined_sample_has_the_sum_that_its_window_had() {
    for family in FAMILIES {
        let (image, model) = (frame(120, 90, 130.0, 2), model(family, 5, 2));
        let job = MiningJob {
            image: &image,
            objects: &[],
            ignored: &[],
            disguise: false,
            suspect_margin: f32::INFINITY,
            limit: usize::MAX,
            seed: 0,
        };
        let mined = mine_depth(&DepthDetector::new(model.clone()).unwrap(), job).unwrap();
        let effort = Effort { samples: 64, candidates: 8, open: 1, steps: 0, granule_cost: 0.0, granules_per_sign: 4 };
        let settings = Settings { learner: Learner::Table, effort, seed: 0, threads: Threads::ONE };
        let mut trainer = DepthTrainer::new(model.clone(), settings).unwrap();
        trainer.set_samples(Class::Negative, mined.patches).unwrap();
        let expected: Vec<_> = reference(&model, &image).iter().map(|window| window[3]).collect();
        assert!(expected.len() > 50);
        assert_eq!(sorted(trainer.heaviest(Class::Negative).sums), sorted(expected));
    }
}

#[test]
fn a_polynomial_sizes_windows_only_without_a_focal_length_and_within_its_range() {
    let polynomial = Some(SizePolynomial { coefficients: [40.0, -14.0, 2.0], distances: [1.0, 3.0] });
    let sizing = Sizing { polynomial, ..model(DepthFamily::Census, 0, 0).sizing };
    let side = |focal_px, millimetres| Lattice::new(&sizing, focal_px, [0.3, 5.0]).unwrap().side(millimetres);
    // Radii of 40 - 28 + 8 and of 300 x 0.1 / 2, times 4.8.
    assert_eq!([side(None, 2000), side(Some(300.0), 2000), side(None, 3500), side(None, 0)], [96, 72, 0, 0]);
}

#[test]
fn a_file_gives_the_model_back_and_names_the_class_for_it() {
    let model = model(DepthFamily::Differences, 3, 3);
    assert_eq!(DepthModel::from_bytes(&model.to_bytes()).unwrap(), model);
    assert!(Model::from_bytes(&model.to_bytes()).unwrap_err().to_string().contains("as a DepthDetector"));
    assert!(DepthModel::from_bytes(b"<opencv_storage/>").unwrap_err().to_string().contains("as a Detector"));
}

#[test]
fn whatever_loads_with_a_good_checksum_can_be_run() {
    let (image, mut loaded) = (frame(50, 40, 100.0, 4), 0);
    for family in FAMILIES {
        let bytes = model(family, 1, 4).to_bytes();
        let end = bytes.len() - 4;
        for (at, value) in
            (12..100).chain(end - 40..end).flat_map(|at| [0, 23, 127, 255].map(|value| (at, value)))
        {
            let mut changed = bytes[..end].to_vec();
            changed[at] = value;
            changed.extend(crc32fast::hash(&changed).to_le_bytes());
            if let Ok(model) = DepthModel::from_bytes(&changed) {
                let options = DepthOptions { threshold: Some(0.0), ..Default::default() };
                let heads = DepthDetector::new(model).unwrap().detect(&image, &options);
                assert!(heads.iter().flatten().all(|head| (0.0..=1.0).contains(&head.detection.score)));
                loaded += 1;
            }
        }
    }
    assert!(loaded > 100);
}
