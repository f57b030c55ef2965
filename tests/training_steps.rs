//! Training from Rust alone, over samples in memory.

use boostcascade::boost::{Class, Effort, Jitter, Learner, MiningJob, Objects, Settings, Trainer, mine};
use boostcascade::features::Family;
use boostcascade::image::{GreyImage, Preparation, Size};
use boostcascade::model::{Cascade, Classifier, Framing, Model, Scoring};
use boostcascade::{DetectOptions, Detector, Threads};

const WINDOW: Size = Size { width: 16, height: 16 };

/// Blotchy noise and, in each box, a bright ring with a dark middle.
fn photo(seed: usize, boxes: &[[f32; 4]]) -> GreyImage {
    let hash = |x: usize, y: usize| ((x * 7919 + y * 104_729 + seed * 31).pow(2) % 1009 * 90 / 1009) as u8;
    GreyImage::from_fn(160, 120, |x, y| {
        let radius = |[left, top, side, _]: &[f32; 4]| {
            (x as f32 + 0.5 - left - side / 2.0).hypot(y as f32 + 0.5 - top - side / 2.0) / side
        };
        match boxes.iter().map(radius).find(|&radius| radius < 0.45) {
            Some(radius) => hash(x, y) / 2 + if radius < 0.22 { 10 } else { 170 },
            None => hash(x, y) / 2 + hash(x / 5, y / 5) + hash(x / 13, y / 11),
        }
    })
}

fn train(family: Family, learner: Learner, threads: Threads) -> boostcascade::Result<Model> {
    let mut model = Model {
        classifier: Classifier::Tables(Cascade::new(WINDOW, family, Vec::new())?),
        framing: Framing {
            object: [16.0; 2],
            min_size: 16.0,
            scale_step: 1.2,
            roll_step: 0.0,
            preparation: Preparation::Luma,
        },
        refiners: Vec::new(),
        scoring: Scoring { threshold: 0.0, ..Scoring::default() },
        card: String::new(),
    };
    let boxes = [[20.0, 20.0, 30.0, 30.0], [90.0, 50.0, 44.0, 44.0]];
    let photos: Vec<_> = (0..6).map(|seed| photo(seed, &boxes)).collect();
    let mut objects = Objects::new(Detector::new(model.clone())?);
    photos.iter().try_for_each(|photo| objects.add(photo.view(), &boxes, &[]))?;
    let jitter = Jitter { degrees: 20.0, stretch: 0.1, mirror: true, wear: 0.2 };
    let effort = Effort { samples: 512, candidates: 60, open: 3, steps: 3, granule_cost: 0.001, granules_per_sign: 4 };
    let settings = Settings { learner, effort, seed: 1, threads };
    let mut trainer = Trainer::new(model.last_cascade()?.clone(), settings)?;
    trainer.set_samples(Class::Positive, objects.draw(1500, false, jitter, 1, threads)?)?;
    trainer.set_validation(objects.draw(500, false, jitter, 2, threads)?, 1)?;
    for refresh in 0..5 {
        let (detector, mut negatives) = (Detector::new(model.clone())?, Vec::new());
        for (photo, seed) in photos.iter().zip(10 * refresh..) {
            let job = MiningJob {
                image: photo.view(),
                objects: &boxes,
                ignored: &[],
                disguise: true,
                suspect_margin: f32::INFINITY,
                limit: 200,
                seed,
            };
            negatives.extend(mine(&detector, job)?.patches);
        }
        trainer.set_samples(Class::Negative, negatives.clone())?;
        // The trainer's arithmetic is the scanner's, so it accepts all that was mined.
        assert_eq!(trainer.live(Class::Negative), negatives.len() / WINDOW.area());
        for _ in 0..4 {
            if trainer.live(Class::Negative) > 0 {
                assert!(trainer.boost(1.0)? < 0.5);
                trainer.reject_below(trainer.threshold_for(0.98, 0.0));
            }
        }
        assert!(trainer.detection_rate() >= 0.98);
        model.set_last_cascade(trainer.cascade().clone());
    }
    Ok(model)
}

#[test]
fn every_family_and_learner_finds_a_new_ring() -> boostcascade::Result<()> {
    let methods = [
        (Family::Granular, Learner::Table),
        (Family::Granular, Learner::Bayes(6)),
        (Family::Haar, Learner::Discrete),
        (Family::Lbp, Learner::Stump),
        (Family::Mct, Learner::Table),
    ];
    for (family, learner) in methods {
        let model = train(family, learner, Threads::ONE)?;
        assert_eq!(model, train(family, learner, Threads::new(3))?);
        let image = photo(99, &[[70.0, 30.0, 36.0, 36.0]]);
        let found = Detector::new(model)?.detect(image.view().into(), &DetectOptions::default())?;
        let off =
            found[0].xywh.iter().zip([70.0, 30.0, 36.0, 36.0]).map(|(found, truth)| (found - truth).abs());
        assert!(off.fold(0.0, f32::max) < 7.0, "{family:?} {learner:?}: {:?}", found[0]);
    }
    Ok(())
}
