//! The fast paths against slow definitions, on seeded random cascades and images.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg as Random;

use super::order::{StageOrder, WORTHWHILE_PIXELS};
use super::plan::Plan;
use super::reference::{self, Walk};
use super::resize::Resizer;
use super::sweep::Sweep;
use super::*;
use crate::image::{GreyImage, GreyView};
use crate::model::xml::{Branch, Features, HaarFeature, Node, Rect, Split, Stage, Tree, XmlCascade};
use crate::{InstructionSet, Threads};

type Size = (usize, usize);

/// Blocks of noise, of flat grey, and of black and white, which drives sums to their limits.
fn random_image(random: &mut Random, (width, height): Size) -> GreyImage {
    let (side, styles) = (random.random_range(3..40), random.random::<[u8; 31]>());
    GreyImage::from_fn(width, height, |x, y| match styles[(x / side + y / side * 7) % 31] % 5 {
        0 => 0,
        1 => 255,
        2 => random.random_range(100..135),
        _ => random.random(),
    })
}

/// A rectangle whose sides are multiples of `unit`, anywhere in the window.
fn random_rect(random: &mut Random, window: Size, unit: Size, tilted: bool) -> Rect {
    loop {
        let width = unit.0 * random.random_range(1..=window.0 / unit.0);
        let height = unit.1 * random.random_range(1..=window.1 / unit.1);
        let (left, across, down) =
            if tilted { (height, width + height, width + height) } else { (0, width, height) };
        if across <= window.0 && down <= window.1 {
            let (x, y) =
                (random.random_range(0..=window.0 - across), random.random_range(0..=window.1 - down));
            return Rect { x: left + x, y, width, height };
        }
    }
}

fn random_haar(random: &mut Random, window: Size) -> HaarFeature {
    let (tilted, kind) = (random.random_bool(0.3), random.random_range(0..5));
    let unit = [(2, 1), (1, 3), (2, 2), (3, 3), (1, 1)][kind];
    let whole = random_rect(random, window, unit, tilted);
    let part = |column: usize, row: usize| {
        let (width, height) = (whole.width / unit.0, whole.height / unit.1);
        let (u, v) = (column * width, row * height);
        let (x, y) = if tilted { (whole.x + u - v, whole.y + u + v) } else { (whole.x + u, whole.y + v) };
        Rect { x, y, width, height }
    };
    let (side, sign) = (random.random_range(0..2), if random.random_bool(0.8) { 1.0 } else { -1.0 });
    let rects = match kind {
        0 => vec![(whole, -sign), (part(side, 0), 2.0 * sign)],
        1 => vec![(whole, -sign), (part(0, side), 3.0 * sign)],
        2 => vec![(whole, -sign), (part(side, 0), 2.0 * sign), (part(1 - side, 1), 2.0 * sign)],
        3 => vec![(whole, -sign), (part(1, 1), 9.0 * sign)],
        _ => (0..random.random_range(1..=3))
            .map(|_| {
                (
                    random_rect(random, window, unit, tilted),
                    [-1.0, 1.0, 2.0, 0.3, 0.0][random.random_range(0..5)],
                )
            })
            .collect(),
    };
    HaarFeature { rects, tilted }
}

/// Leaves and thresholds are mostly tenths, so that many sums fall right on a pass mark.
fn random_cascade(random: &mut Random, window: Size, is_lbp: bool) -> XmlCascade {
    const FEATURES: usize = 60;
    let features = if is_lbp {
        let grids = (0..FEATURES).map(|_| random_rect(random, window, (3, 3), false));
        Features::Lbp(
            grids.map(|grid| Rect { width: grid.width / 3, height: grid.height / 3, ..grid }).collect(),
        )
    } else {
        Features::Haar((0..FEATURES).map(|_| random_haar(random, window)).collect())
    };
    let (most_nodes, most_trees) = ([1, 1, 2, 5][random.random_range(0..4)], random.random_range(2..40));
    let tree = |random: &mut Random| {
        let mut nodes: Vec<Node> = Vec::new();
        for index in 0..random.random_range(1..=most_nodes) {
            let branches = nodes.iter_mut().flat_map(|node| [&mut node.left, &mut node.right]);
            let leaves: Vec<_> = branches.filter(|branch| matches!(branch, Branch::Leaf(_))).collect();
            if let Some(leaf) = leaves.into_iter().nth(random.random_range(0..=index)) {
                *leaf = Branch::Node(index);
            }
            let threshold = if random.random_bool(0.2) { 0.0 } else { random.random_range(-0.05..0.05) };
            let split = if is_lbp { Split::Codes(random.random()) } else { Split::Below(threshold) };
            let [left, right] = [(); 2].map(|()| Branch::Leaf(random.random_range(-9..=9) as f32 * 0.1));
            nodes.push(Node { feature: random.random_range(0..FEATURES), split, left, right });
        }
        Tree { nodes }
    };
    let stages = (0..random.random_range(1..9)).map(|_| {
        let trees: Vec<_> = (0..random.random_range(1..most_trees)).map(|_| tree(random)).collect();
        let typical: f32 =
            trees.iter().map(|tree| tree.leaves().sum::<f32>() / tree.leaves().count() as f32).sum();
        Stage { threshold: (typical * 10.0 - 2.0).round() * 0.1 + 1e-5, trees }
    });
    XmlCascade::new(window, features, stages.collect()).unwrap()
}

fn hits(scan: impl FnOnce(reference::OnHit)) -> Vec<(usize, usize, f64)> {
    let mut hits = Vec::new();
    scan(&mut |x, y, sum| hits.push((x, y, sum)));
    hits
}

#[test]
fn every_instruction_set_agrees_with_the_reference() {
    let (mut total, mut reordered) = (0, 0);
    for seed in 0..240 {
        let random = &mut Random::seed_from_u64(seed);
        let largest = [12, 12, 26, 70][random.random_range(0..4)];
        let window = (random.random_range(6..largest), random.random_range(6..largest));
        let cascade = random_cascade(random, window, seed % 2 == 0);
        let plan = Plan::new(&cascade).unwrap();
        let sorted = StageOrder::default().stages(&plan, WORTHWHILE_PIXELS);
        reordered += usize::from(sorted.iter().zip(&plan.stages).any(|(&a, b)| !std::ptr::eq(a, b)));
        let size = (window.0 + random.random_range(0..150), window.1 + random.random_range(0..40));
        let (image, program) = (random_image(random, size), Program::new(&cascade));
        let walk = Walk { step: random.random_range(1..=2), skips: random.random() };
        let sets = InstructionSet::available();
        let expected = hits(|hit| reference::scan(&cascade, image.view(), walk, sets[0], hit));
        for simd in sets {
            let found = hits(|hit| program.scan(image.view(), walk, simd, hit));
            assert!(found == expected, "seed {seed} on {}", simd.name());
            let found = hits(|hit| Sweep::default().scan(&plan, &sorted, image.view(), walk, simd, hit));
            assert!(found == expected, "seed {seed} on {}, with sorted stages", simd.name());
        }
        total += expected.len();
    }
    assert!(reordered > 20, "only {reordered} cascades were reordered");
    assert!(total > 10_000, "only {total} hits were compared");
}

#[test]
fn scan_band_joins_its_strips_and_gives_margins() {
    let random = &mut Random::seed_from_u64(3);
    let (cascade, image) = (random_cascade(random, (9, 7), false), random_image(random, (1501, 203)));
    let (mark, simd) = (cascade.stages().last().unwrap().pass_mark(), InstructionSet::available()[0]);
    for step in [1, 2] {
        let expected =
            hits(|hit| reference::scan(&cascade, image.view(), Walk { step, skips: false }, simd, hit));
        let mut found = Vec::new();
        Program::new(&cascade)
            .scan_band(image.view(), step, simd, &mut |x, y, margin| found.push((x, y, margin)));
        assert!(found.len() > 100 && found.iter().all(|hit| hit.2 >= 0.0));
        assert!(found.into_iter().eq(expected.into_iter().map(|(x, y, sum)| (x, y, (sum - mark) as f32))));
    }
    Program::new(&cascade)
        .scan_band(image.view().crop(0, 0, 8, 50), 1, simd, &mut |_, _, _| panic!("too narrow"));
}

/// One tree of this depth, whose deepest leaf is the only one that passes and the one always reached.
fn accept_all(depth: usize) -> XmlCascade {
    let node = |index| {
        let left = if index + 1 < depth { Branch::Node(index + 1) } else { Branch::Leaf(1.0) };
        Node { feature: 0, split: Split::Codes([!0; 8]), left, right: Branch::Leaf(-1.0) }
    };
    let stage = Stage { threshold: 0.0, trees: vec![Tree { nodes: (0..depth).map(node).collect() }] };
    XmlCascade::new((24, 24), Features::Lbp(vec![Rect { x: 0, y: 0, width: 8, height: 8 }]), vec![stage])
        .unwrap()
}

#[test]
fn a_tree_too_deep_for_the_kernel_still_runs() {
    assert!(Plan::new(&accept_all(40)).is_none());
    let image = GreyImage::from_fn(60, 50, |x, y| (x * y) as u8);
    let options = Options { min_neighbors: 0, ..Options::default() };
    let detect =
        |depth| CascadeClassifier::new(&accept_all(depth)).detect(image.view().into(), &options).unwrap();
    assert!(detect(1).len() > 500);
    assert_eq!(detect(40), detect(1));
    assert_eq!(detect(15), detect(1));
}

#[test]
fn threads_change_nothing() {
    let random = &mut Random::seed_from_u64(3);
    let (cascade, image) = (random_cascade(random, (9, 7), false), random_image(random, (300, 200)));
    let [one, three] = [1, 3].map(|count| {
        let options = Options { min_neighbors: 0, threads: Threads::new(count), ..Options::default() };
        CascadeClassifier::new(&cascade).detect(image.view().into(), &options).unwrap()
    });
    assert!(!one.is_empty() && one == three);
}

fn bilinear(image: GreyView, size: Size, x: usize, y: usize) -> u8 {
    let taps = |index: usize, source: usize, target: usize| {
        let position = 1.0 / (target as f64 / source as f64) * (index as f64 + 0.5) - 0.5;
        let weight = ((position - position.floor()) * 256.0).round_ties_even() as u32;
        let pixel = |position: f64| (position as usize).min(source - 1);
        [(pixel(position.floor()), 256 - weight), (pixel(position.floor() + 1.0), weight)]
    };
    let row = |v| taps(x, image.width(), size.0).map(|(u, weight)| u32::from(image.row(v)[u]) * weight);
    let total: u32 =
        taps(y, image.height(), size.1).iter().flat_map(|&(v, weight)| row(v).map(|n| n * weight)).sum();
    ((total + 32768) >> 16) as u8
}

#[test]
fn resizing_matches_its_definition() {
    let (random, mut resizer) = (&mut Random::seed_from_u64(0), Resizer::default());
    for _ in 0..200 {
        let source = (random.random_range(1..300), random.random_range(1..20));
        let image = random_image(random, source);
        let size = (random.random_range(1..=source.0), random.random_range(1..=source.1));
        let top = random.random_range(0..size.1);
        let expected =
            GreyImage::from_fn(size.0, size.1 - top, |x, y| bilinear(image.view(), size, x, top + y));
        for simd in InstructionSet::available() {
            let band = resizer.rows(image.view(), size, top..size.1, simd);
            assert!(
                (0..band.height()).all(|y| band.row(y) == expected.view().row(y)),
                "{source:?} to {size:?}"
            );
        }
    }
}

#[test]
fn grouping_copes_with_a_heap_and_with_a_field() {
    let hit = |x, y| Detection { xywh: [x, y, 20, 20], count: 1, weight: 0.0 };
    let heap = group_rectangles(vec![hit(5, 5); 1 << 17], 3, 0.2).unwrap();
    assert_eq!(heap, [Detection { count: 1 << 17, ..hit(5, 5) }]);
    let pairs = (0..100_000).map(|i| hit(i / 2 % 300 * 30, i / 600 * 30)).collect();
    assert_eq!(group_rectangles(pairs, 1, 0.2).unwrap().len(), 50_000);
}
