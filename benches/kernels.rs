//! The steps of a scan, on each instruction set, and a round of training.
//!
//! `cargo bench --features bundled`; add `-- scan` for one group.

use std::hint::black_box;

use boostcascade::boost::{Class, Effort, Jitter, Learner, MiningJob, Objects, Settings, Trainer, mine};
use boostcascade::features::Family;
use boostcascade::image::{Channels, GreyImage, ImageView, PlaneKind, Planes, Pyramid, Size, Tile};
use boostcascade::model::{Cascade, Classifier, Model};
use boostcascade::scan::{Program, Survivors};
use boostcascade::{DetectOptions, Detector, InstructionSet, Threads};
use criterion::{BatchSize, BenchmarkId, Criterion, Throughput};

const PHOTO: &[u8] = include_bytes!("../python/boostcascade/demo/astronaut.jpg");
const FACE: [f32; 4] = [178.0, 72.0, 95.0, 95.0];
/// About the area of the tiles that a scan cuts.
const TILE: Size = Size { width: 512, height: 192 };
const SAMPLES: usize = 8192;

/// The demo photo, repeated to fill the size.
fn photo(width: usize, height: usize) -> GreyImage {
    let grey = image::load_from_memory(PHOTO).unwrap().into_luma8();
    GreyImage::from_fn(width, height, |x, y| grey[(x as u32 % grey.width(), y as u32 % grey.height())][0])
}

fn face_model() -> (Model, Cascade) {
    let model = Model::load("face-fast").unwrap();
    let Classifier::Tables(cascade) = model.classifier.clone() else { panic!("face-fast is made of tables") };
    (model, cascade)
}

fn pyramid(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("pyramid");
    let (image, mut halves, mut out) = (photo(640, 480), Vec::new(), GreyImage::default());
    for simd in InstructionSet::available() {
        group.throughput(Throughput::Elements(image.pixels().len() as u64));
        group.bench_function(BenchmarkId::new("octaves", simd.name()), |bencher| {
            bencher.iter(|| {
                black_box(Pyramid::new(image.view(), &mut halves, simd));
            });
        });
        let pyramid = Pyramid::new(image.view(), &mut halves, simd);
        let tile = Tile { ratio: 1.2, x: 0, y: 0, width: TILE.width, height: TILE.height };
        group.throughput(Throughput::Elements(TILE.area() as u64));
        group.bench_function(BenchmarkId::new("resample", simd.name()), |bencher| {
            bencher.iter(|| pyramid.resample(tile, black_box(&mut out)));
        });
    }
}

fn planes(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("planes");
    let (tile, window) = (photo(TILE.width, TILE.height), face_model().1.window());
    let mut planes = Planes::default();
    group.throughput(Throughput::Elements(TILE.area() as u64));
    for kind in [PlaneKind::Granules, PlaneKind::Integral, PlaneKind::ShortIntegral, PlaneKind::Census] {
        for simd in InstructionSet::available() {
            group.bench_function(BenchmarkId::new(format!("{kind:?}"), simd.name()), |bencher| {
                bencher.iter(|| black_box(&mut planes).load_tile(tile.view(), window, kind, simd));
            });
        }
    }
}

fn scan(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("scan");
    let (model, cascade) = face_model();
    let (detector, program) = (Detector::new(model).unwrap(), Program::new(&cascade));
    let (tile, mut planes) = (photo(TILE.width, TILE.height), Planes::default());
    let mut survivors = Survivors::default();
    group.throughput(Throughput::Elements(TILE.area() as u64));
    for simd in InstructionSet::available() {
        planes.load_tile(tile.view(), cascade.window(), cascade.family().planes(), simd);
        group.bench_function(BenchmarkId::new("cascade", simd.name()), |bencher| {
            bencher.iter(|| program.run(&planes, black_box(&mut survivors), simd));
        });
    }
    for (width, height, threads, label) in [
        (320, 240, Threads::ONE, "one thread"),
        (640, 480, Threads::ONE, "one thread"),
        (1920, 1080, Threads::ONE, "one thread"),
        (1920, 1080, Threads::ALL, "all cores"),
    ] {
        let image = photo(width, height);
        let view = ImageView::new(image.pixels(), width, height, Channels::Grey).unwrap();
        group.throughput(Throughput::Elements((width * height) as u64));
        for simd in InstructionSet::available() {
            let options = DetectOptions { threads, simd: Some(simd), ..DetectOptions::default() };
            let id = BenchmarkId::new(format!("detect {width}x{height}, {label}"), simd.name());
            group.bench_function(id, |bencher| bencher.iter(|| detector.detect(view, &options).unwrap()));
        }
    }
}

/// Jittered copies of the face, and background that the first weak classifiers let through.
fn working_set() -> (Vec<u8>, Vec<u8>) {
    let (image, (model, cascade)) = (photo(512, 512), face_model());
    // With refiners, the patches would be of their window.
    let model = Model { refiners: Vec::new(), ..model };
    let mut objects = Objects::new(Detector::new(model.clone()).unwrap());
    objects.add(image.view(), &[FACE], &[]).unwrap();
    let jitter = Jitter { degrees: 10.0, stretch: 0.1, mirror: true, wear: 0.5 };
    let young =
        Detector::new(Model { classifier: Classifier::Tables(cascade.truncated(2)), ..model }).unwrap();
    let job = MiningJob {
        image: image.view(),
        objects: &[FACE],
        ignored: &[],
        disguise: false,
        suspect_margin: f32::INFINITY,
        limit: SAMPLES,
        seed: 0,
    };
    (objects.draw(SAMPLES, false, jitter, 0, Threads::ALL).unwrap(), mine(&young, job).unwrap().patches)
}

/// Training takes its instruction set from `BOOSTCASCADE_SIMD`.
fn search(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("search");
    let (window, (positives, negatives)) = (face_model().1.window(), working_set());
    group.sample_size(20);
    for (family, learner, steps) in [
        (Family::Granular, Learner::Table, 8),
        (Family::Haar, Learner::Discrete, 2),
        (Family::Lbp, Learner::Stump, 2),
        (Family::Mct, Learner::Discrete, 2),
    ] {
        let effort = Effort {
            samples: 4096,
            candidates: 1000,
            open: 8,
            steps,
            granule_cost: 0.001,
            granules_per_sign: 4,
        };
        let settings = Settings { learner, effort, seed: 0, threads: Threads::ONE };
        let after_one_round = || {
            let mut trainer =
                Trainer::new(Cascade::new(window, family, Vec::new()).unwrap(), settings).unwrap();
            trainer.set_samples(Class::Positive, positives.clone()).unwrap();
            trainer.set_samples(Class::Negative, negatives.clone()).unwrap();
            // The first round allocates the buffers that later ones reuse.
            trainer.boost(0.5).unwrap();
            trainer
        };
        group.bench_function(format!("{family:?}"), |bencher| {
            bencher.iter_batched_ref(
                after_one_round,
                |trainer| trainer.boost(0.5).unwrap(),
                BatchSize::PerIteration,
            );
        });
    }
}

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    for group in [pyramid, planes, scan, search] {
        group(&mut criterion);
    }
    criterion.final_summary();
}
