//! Granular features: the mean of a few squares minus the mean of a few others.

use fearless_simd::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Points, Probe};
use crate::image::{CONTRAST_PLANE, EDGE_PLANE, GRANULE_SCALES, Size};
use crate::simd::{each, load, mean_up, multiply_high};

/// A greater scale would not fit the upper byte of a signed word.
const MAX_SCALE: u8 = 127;

/// The mean of a square.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Granule {
    /// The left edge.
    pub x: u8,
    /// The top edge.
    pub y: u8,
    /// The side is `1 << scale`: 1, 2, 4 or 8. The scales 5, 6 and 7 are edge strengths over sides
    /// 2, 4 and 8, at even places; the lowest bits of `x` and `y` then give the edges' direction.
    /// Scale 4 is the whole patch's contrast at (0, 0), and a constant at (1, 0).
    pub scale: u8,
}

impl Granule {
    /// Every granule of a window.
    ///
    /// ```
    /// use boostcascade::{features::Granule, image::Size};
    /// assert_eq!(Granule::all(Size { width: 24, height: 24 }).count(), 1835);
    /// ```
    pub fn all(window: Size) -> impl Iterator<Item = Self> {
        let (width, height) = (window.width as u8, window.height as u8);
        let places = (0..height).flat_map(move |y| (0..width).map(move |x| (x, y)));
        let granules =
            places.flat_map(|(x, y)| (0..GRANULE_SCALES as u8).map(move |scale| Self { x, y, scale }));
        granules.filter(move |granule| granule.fits(window))
    }

    /// Every granule of a window, every square of edge strength, and the contrast.
    pub(crate) fn with_edges(window: Size) -> impl Iterator<Item = Self> {
        let even = Self::all(window).filter(|square| square.scale > 0 && (square.x | square.y) % 2 == 0);
        let directions = |Self { x, y, scale }| {
            (0..4).map(move |i| Self { x: x + i % 2, y: y + i / 2, scale: scale + GRANULE_SCALES as u8 })
        };
        let contrast = [0, 1].map(|x| Self { x, y: 0, scale: CONTRAST_PLANE as u8 });
        Self::all(window).chain(even.flat_map(directions)).chain(contrast)
    }

    /// The x, y, width and height of the square.
    pub(crate) fn square(self) -> [u8; 4] {
        let (side, place) = (1 << (self.scale % GRANULE_SCALES as u8), if self.is_edge() { !1 } else { !0 });
        [self.x & place, self.y & place, side, side]
    }

    fn is_edge(self) -> bool {
        usize::from(self.scale) >= EDGE_PLANE
    }

    pub(crate) fn fits(self, window: Size) -> bool {
        let ([x, y, side, _], plane) = (self.square().map(usize::from), usize::from(self.scale));
        (plane != CONTRAST_PLANE || (x < 2 && y == 0))
            && plane < 2 * GRANULE_SCALES
            && x + side <= window.width
            && y + side <= window.height
    }
}

/// One to four granules of each sign. Each sign's are averaged in pairs, so brightness cancels and
/// all stays in bytes; of three, the first counts twice: the rightmost, then the lowest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Granular {
    /// The positive granules, then the negative; each in descending order, so equal features are `==`.
    sides: [[Option<Granule>; 4]; 2],
}

impl Granular {
    /// `None` unless each sign has one to four granules.
    pub fn new(positive: &[Granule], negative: &[Granule]) -> Option<Self> {
        let signed =
            positive.iter().map(|&granule| (granule, true)).chain(negative.iter().map(|&g| (g, false)));
        let feature = signed
            .into_iter()
            .try_fold(Self { sides: [[None; 4]; 2] }, |feature, (g, sign)| feature.with(g, sign))?;
        feature.has_both_signs().then_some(feature)
    }

    /// Each granule, and whether it is positive.
    pub fn granules(&self) -> impl Iterator<Item = (Granule, bool)> + use<> {
        let sides = self.sides.into_iter().zip([true, false]);
        sides.flat_map(|(side, positive)| side.into_iter().flatten().map(move |granule| (granule, positive)))
    }

    /// With one more granule, unless it is already used or that sign is full.
    pub(crate) fn with(mut self, granule: Granule, positive: bool) -> Option<Self> {
        if self.sides.as_flattened().contains(&Some(granule)) {
            return None;
        }
        let side = &mut self.sides[usize::from(!positive)];
        *side.iter_mut().find(|slot| slot.is_none())? = Some(granule);
        side.sort_unstable_by(|a, b| b.cmp(a));
        Some(self)
    }

    /// Without a granule. That may leave a sign with none.
    pub(crate) fn without(mut self, granule: Granule) -> Self {
        for side in &mut self.sides {
            *side = side.map(|slot| slot.filter(|&other| other != granule));
            side.sort_unstable_by(|a, b| b.cmp(a));
        }
        self
    }

    pub(crate) fn has_both_signs(&self) -> bool {
        !self.counts().contains(&0)
    }

    pub(super) fn reads_edges(&self) -> bool {
        self.granules().any(|(granule, _)| usize::from(granule.scale) >= GRANULE_SCALES)
    }

    /// The same feature for an object that lies a quarter turn counter-clockwise in a square window.
    pub(crate) fn turned(&self, side: u8) -> Self {
        let turn = |Granule { x, y, scale }| Granule { x: y, y: side - x - (1 << scale), scale };
        Self { sides: self.sides.map(|granules| granules.map(|granule| granule.map(turn))) }
    }

    /// Positive and negative granules.
    pub(crate) fn counts(&self) -> [i32; 2] {
        self.sides.map(|side| side.iter().flatten().count() as i32)
    }

    pub(super) fn fits(&self, window: Size) -> bool {
        self.has_both_signs() && self.granules().all(|(granule, _)| granule.fits(window))
    }

    pub(super) fn rectangles(&self) -> Vec<([u8; 4], i8)> {
        self.granules().map(|(granule, positive)| (granule.square(), if positive { 1 } else { -1 })).collect()
    }

    /// Whether two reads for each sign are enough.
    pub(super) fn is_light(&self) -> bool {
        self.counts().iter().all(|&count| count <= 2)
    }

    pub(super) fn true_scale(scale: u8) -> u8 {
        scale.min(MAX_SCALE)
    }

    /// Four granules of each sign, with repeats.
    pub(crate) fn reads(&self) -> [[Granule; 4]; 2] {
        self.sides.map(|side| {
            let (mut reads, mut count) = ([Granule { x: 0, y: 0, scale: 0 }; 4], 0);
            for granule in side.into_iter().flatten() {
                reads[count] = granule;
                count += 1;
            }
            (count..4).for_each(|i| reads[i] = reads[i - count]);
            reads
        })
    }

    pub(super) fn points(&self) -> Points {
        let reads = self.reads();
        Points::from_fn(|i| reads.as_flattened().get(i).map_or([0; 3], |read| [read.scale, read.x, read.y]))
    }
}

/// The difference of the two means, cut to a signed byte, times the lane's gain and the feature's
/// scale. The product wraps past a signed byte, which takes a difference of many times the window's
/// mean step: a lone speck, or a lone edge in a large window.
///
/// # Safety
/// A vector at each of `lanes` past each of the probe's first eight offsets must lie in `bytes`.
#[inline(always)]
pub(super) unsafe fn read<S: Simd, const N: usize, const LIGHT: bool>(
    simd: S,
    probe: &Probe,
    bytes: &[u8],
    lanes: [usize; N],
    gains: &[[S::i16s; 2]; N],
) -> [S::i8s; N] {
    let (zero, blank) = (S::i16s::splat(simd, 0), S::i8s::splat(simd, 0));
    let signs = probe.offsets.as_chunks::<4>().0;
    let means = each!(2, [blank; N], |sign| each!(N, blank, |i| {
        let [a, b, c, d] = signs[sign].map(|offset| lanes[i] + offset as usize);
        // SAFETY: the caller's promise.
        let mean = unsafe {
            let first = mean_up::<S>(load(simd, bytes, a), load(simd, bytes, b));
            if LIGHT {
                first
            } else {
                mean_up::<S>(first, mean_up::<S>(load(simd, bytes, c), load(simd, bytes, d)))
            }
        };
        (mean ^ 128).bitcast()
    }));
    let scale: S::i16s = S::i32s::splat(simd, probe.weights[0]).bitcast();
    let factors = each!(N, [zero; 2], |i| each!(2, zero, |half| multiply_high::<S>(gains[i][half], scale)));
    let pairs = each!(N, zero, |i| means[0][i].saturating_sub(means[1][i]).bitcast());
    // Each product's middle byte lands in its own lane's place.
    let even = each!(N, zero, |i| multiply_high::<S>(pairs[i] << 8, factors[i][0]));
    let odd = each!(N, zero, |i| (pairs[i] >> 8) * factors[i][1]);
    each!(N, blank, |i| ((even[i] & 255) | (odd[i] & -256)).bitcast())
}

/// The scale in the upper byte of both words: 32 bits are spread over a vector by a mere load.
pub(super) fn weights(scale: u8) -> [i32; 3] {
    [i32::from(Granular::true_scale(scale)) * 0x0100_0100, 0, 0]
}
