//! Granular features: the mean of a few squares minus the mean of a few others.

use fearless_simd::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Points, Probe};
use crate::image::{EDGE_PLANE, GRANULE_SCALES, Size, ZERO_PLANE};
use crate::simd::load;

/// The weights of one sign add up to at most this, so that 255 times it fits 16 signed bits.
const MAX_TOTAL_WEIGHT: i32 = 128;

/// The mean of a square.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Granule {
    /// The left edge.
    pub x: u8,
    /// The top edge.
    pub y: u8,
    /// The side is `1 << scale`: 1, 2, 4 or 8. The scales 5, 6 and 7 are edge strengths over sides
    /// 2, 4 and 8, at even places; the lowest bits of `x` and `y` then give the edges' direction.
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

    /// Every granule of a window, and every square of edge strength.
    pub(crate) fn with_edges(window: Size) -> impl Iterator<Item = Self> {
        let even = Self::all(window).filter(|square| square.scale > 0 && (square.x | square.y) % 2 == 0);
        let directions = |Self { x, y, scale }| {
            (0..4).map(move |i| Self { x: x + i % 2, y: y + i / 2, scale: scale + ZERO_PLANE as u8 })
        };
        Self::all(window).chain(even.flat_map(directions))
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
        plane != ZERO_PLANE
            && plane < 2 * GRANULE_SCALES
            && x + side <= window.width
            && y + side <= window.height
    }
}

/// One to four granules of each sign. With P positive and N negative ones, each positive granule
/// weighs N and each negative one -P, so that brightness cancels.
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
        self.granules().any(|(granule, _)| granule.is_edge())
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

    /// The total weight of each sign: the multiple of both counts that is nearest to `scale`.
    fn total_weight(&self, scale: u8) -> i32 {
        let [positives, negatives] = self.counts();
        let unit = (1..negatives)
            .map(|n| n * positives)
            .find(|n| n % negatives == 0)
            .unwrap_or(positives * negatives);
        unit * ((i32::from(scale) + unit / 2) / unit).clamp(1, MAX_TOTAL_WEIGHT / unit)
    }

    pub(super) fn true_scale(&self, scale: u8) -> f32 {
        self.total_weight(scale) as f32
    }

    pub(super) fn weights(&self, scale: u8) -> [i32; 3] {
        let (total, [positives, negatives]) = (self.total_weight(scale), self.counts());
        [total / positives, total / negatives, 0]
    }

    pub(super) fn points(&self) -> Points {
        Points::from_fn(|i| match self.sides.as_flattened().get(i) {
            Some(Some(granule)) => [granule.scale, granule.x, granule.y],
            _ => [ZERO_PLANE as u8, 0, 0],
        })
    }
}

/// Bytes are added in pairs, as words. The odd bytes are also added alone, and taking their share
/// out of the words' total leaves the even ones: three operations a granule rather than four.
///
/// # Safety
/// A vector at `lane` past each of the probe's first eight offsets must lie in `bytes`.
#[inline(always)]
pub(super) unsafe fn read<S: Simd>(simd: S, probe: &Probe, bytes: &[u8], lane: usize) -> [S::i16s; 2] {
    let zero = S::u16s::splat(simd, 0);
    let (mut words, mut odd) = ([zero; 2], [zero; 2]);
    for slot in 0..8 {
        // SAFETY: the caller's promise.
        let pairs: S::u16s =
            unsafe { load::<S, S::u8s>(simd, bytes, lane + probe.offsets[slot] as usize) }.bitcast();
        words[slot / 4] += pairs;
        odd[slot / 4] += pairs >> 8;
    }
    let (positive, negative) = (probe.weights[0] as u16, probe.weights[1] as u16);
    let odd = odd[0] * positive - odd[1] * negative;
    let even = words[0] * positive - words[1] * negative - (odd << 8);
    [even.bitcast(), odd.bitcast()]
}
