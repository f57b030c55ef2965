//! A face as parts: windows of its maps, projected on local bases and scaled to one length.

use std::array::from_fn;

use fearless_simd::{Simd, SimdBase, f32x16, i16x32};

use super::maps::{CELLS, CHANNELS, Face, Filters, Maps, SIDE};

/// The values in a window of either map.
pub const WINDOW_VALUES: usize = 64;
/// The coefficients of a part.
pub const COEFFICIENTS: usize = 32;

/// A part's length. The product of two parts then fits an `i16`, rounding included.
const UNIT: f32 = 127.0;
/// A part is sought this many places each way.
const REACH: usize = 2;
const SPAN: usize = 2 * REACH + 1;
const LANES: usize = 32;

const DETAIL: Lattice =
    Lattice { side: SIDE, depth: 1, window: 8, gap: 1, stride: 8, shift_cost: 0.04, weight: 0.45 };
const SHAPE: Lattice =
    Lattice { side: CELLS, depth: CHANNELS, window: 2, gap: 2, stride: 2, shift_cost: 0.0, weight: 0.55 };
pub(super) const PARTS: usize = DETAIL.parts() + SHAPE.parts();

pub(super) type Part = [i8; COEFFICIENTS];
/// The detail parts, then the shape parts, each row by row.
pub(super) type Parts = [Part; PARTS];

/// From a window to a part's coefficients.
#[derive(Clone, Debug)]
pub struct Projection {
    /// Every basis's weight for each value of the window.
    pub weights: [[f32; COEFFICIENTS]; WINDOW_VALUES],
    /// Added to the coefficients, so that they average zero over faces.
    pub offsets: [f32; COEFFICIENTS],
}

/// All that is learnt beforehand.
#[derive(Clone, Debug)]
pub struct Bases {
    /// What makes the shape map.
    pub filters: Filters,
    /// For 8x8 pixels of the detail map.
    pub detail: Projection,
    /// For the four corner cells of a 3x3 block of the shape map.
    pub shape: Projection,
}

/// Where a map's windows lie.
struct Lattice {
    side: usize,
    depth: usize,
    /// A window samples `window` x `window` places, `gap` apart.
    window: usize,
    gap: usize,
    stride: usize,
    /// Taken off a cosine for each place moved: fine detail matches by chance if it can move for free.
    shift_cost: f32,
    /// The map's share of the distance.
    weight: f32,
}

impl Lattice {
    const fn places(&self) -> usize {
        self.side - (self.window - 1) * self.gap
    }

    const fn across(&self) -> usize {
        self.places().div_ceil(self.stride)
    }

    const fn parts(&self) -> usize {
        self.across() * self.across()
    }

    /// The row and column of a part's window after a shift, which stops at the map's edge.
    #[inline(always)]
    fn place(&self, part: usize, shift: usize) -> (usize, usize) {
        let moved =
            |at: usize, by: usize| (at * self.stride + by).saturating_sub(REACH).min(self.places() - 1);
        (moved(part / self.across(), shift / SPAN), moved(part % self.across(), shift % SPAN))
    }

    #[inline(always)]
    fn window(&self, map: &[f32], (y, x): (usize, usize)) -> [f32; WINDOW_VALUES] {
        let mut values = [0.0; WINDOW_VALUES];
        for (row, samples) in values.chunks_exact_mut(self.window * self.depth).enumerate() {
            let line = &map[((y + row * self.gap) * self.side + x) * self.depth..];
            for (column, sample) in samples.chunks_exact_mut(self.depth).enumerate() {
                sample.copy_from_slice(&line[column * self.gap * self.depth..][..self.depth]);
            }
        }
        values
    }

    /// Appends each part at each of the shifts.
    #[inline(always)]
    fn cut<S: Simd>(&self, simd: S, map: &[f32], bases: &Projection, shifts: &[usize], out: &mut Vec<Part>) {
        // Neighbouring parts reach many of the same places.
        let mut known = vec![None; self.places() * self.places()];
        for part in 0..self.parts() {
            for &shift in shifts {
                let (y, x) = self.place(part, shift);
                let slot = &mut known[y * self.places() + x];
                if slot.is_none() {
                    *slot = Some(bases.apply(simd, &self.window(map, (y, x))));
                }
                out.extend(*slot);
            }
        }
    }

    /// What each lane's product starts from.
    fn handicaps(&self) -> [i16; LANES] {
        from_fn(|lane| {
            let [down, across] = [shift_in(lane) / SPAN, shift_in(lane) % SPAN].map(|at| at.abs_diff(REACH));
            let moved = ((down * down + across * across) as f32).sqrt();
            -(self.shift_cost * moved * UNIT * UNIT) as i16
        })
    }

    /// One minus the mean cosine of the better half of the parts: the rest may be hidden or in shadow.
    fn distance(&self, products: &mut [i16]) -> f32 {
        products.select_nth_unstable(products.len() / 2);
        let better = &products[products.len() / 2..];
        let total: i32 = better.iter().copied().map(i32::from).sum();
        self.weight * (1.0 - total as f32 / (better.len() as f32 * UNIT * UNIT))
    }
}

impl Projection {
    #[inline(always)]
    fn apply<S: Simd>(&self, simd: S, window: &[f32; WINDOW_VALUES]) -> Part {
        let mut low = f32x16::from_slice(simd, &self.offsets[..16]);
        let mut high = f32x16::from_slice(simd, &self.offsets[16..]);
        for (weights, &value) in self.weights.iter().zip(window) {
            low += f32x16::from_slice(simd, &weights[..16]) * value;
            high += f32x16::from_slice(simd, &weights[16..]) * value;
        }
        let energy: f32 = (low * low + high * high).as_slice().iter().sum();
        // The floor leaves a flat window at zero, where it matches nothing.
        let scale = UNIT / (energy + 1e-4).sqrt();
        // Adding this leaves the nearest integer in the lowest bits.
        const ROUNDER: f32 = (3 << 22) as f32;
        let (low, high) = (low * scale + ROUNDER, high * scale + ROUNDER);
        let mut part = [0; COEFFICIENTS];
        for at in 0..16 {
            part[at] = low.as_slice()[at].to_bits() as i8;
            part[16 + at] = high.as_slice()[at].to_bits() as i8;
        }
        part
    }
}

impl Bases {
    #[inline(always)]
    fn cut<S: Simd>(&self, simd: S, face: &Face, shifts: &[usize]) -> Vec<Part> {
        let maps = Maps::new(face, &self.filters);
        let mut parts = Vec::with_capacity(PARTS * shifts.len());
        DETAIL.cut(simd, &maps.detail, &self.detail, shifts, &mut parts);
        SHAPE.cut(simd, &maps.shape, &self.shape, shifts, &mut parts);
        parts
    }

    /// The parts of a face to enrol.
    #[inline(always)]
    pub(super) fn parts<S: Simd>(&self, simd: S, face: &Face) -> Parts {
        let parts = self.cut(simd, face, &[Probe::UNSHIFTED]);
        from_fn(|part| parts[part])
    }
}

/// A face to name: each of its parts at every shift.
pub(super) struct Probe(Vec<Part>);

impl Probe {
    const SHIFTS: usize = SPAN * SPAN;
    const UNSHIFTED: usize = Self::SHIFTS / 2;

    #[inline(always)]
    pub fn new<S: Simd>(simd: S, bases: &Bases, face: &Face) -> Self {
        Self(bases.cut(simd, face, &from_fn::<_, { Self::SHIFTS }, _>(|shift| shift)))
    }

    pub fn unshifted(&self) -> Parts {
        from_fn(|part| self.0[part * Self::SHIFTS + Self::UNSHIFTED])
    }

    /// The distance to each face, with every part at the shift that suits it best.
    #[inline(always)]
    pub fn distances<S: Simd>(&self, simd: S, faces: &[&Parts]) -> Vec<f32> {
        let mut distances = Vec::with_capacity(faces.len());
        let handicaps = [DETAIL.handicaps(), SHAPE.handicaps()];
        // A group's parts stay in the cache while each of the probe's parts passes over them.
        for group in faces.chunks(128) {
            let mut products = vec![[0; PARTS]; group.len()];
            for (part, shifted) in self.0.as_chunks::<{ Self::SHIFTS }>().0.iter().enumerate() {
                let lanes = a_lane_per_shift(shifted);
                let start = i16x32::from_slice(simd, &handicaps[usize::from(part >= DETAIL.parts())]);
                for (face, products) in group.iter().zip(&mut products) {
                    products[part] = best_product(start, &lanes, &face[part]);
                }
            }
            for mut products in products {
                let (detail, shape) = products.split_at_mut(DETAIL.parts());
                // Rounding can take a perfect match a little below zero.
                distances.push((DETAIL.distance(detail) + SHAPE.distance(shape)).max(0.0));
            }
        }
        distances
    }
}

/// Spare lanes repeat the last shift.
#[inline(always)]
fn shift_in(lane: usize) -> usize {
    lane.min(Probe::SHIFTS - 1)
}

#[inline(always)]
fn a_lane_per_shift(shifted: &[Part; Probe::SHIFTS]) -> [[i16; LANES]; COEFFICIENTS] {
    let mut lanes = [[0; LANES]; COEFFICIENTS];
    for (coefficient, row) in lanes.iter_mut().enumerate() {
        for (lane, value) in row.iter_mut().enumerate() {
            *value = shifted[shift_in(lane)][coefficient].into();
        }
    }
    lanes
}

#[inline(always)]
fn best_product<S: Simd>(mut sums: i16x32<S>, lanes: &[[i16; LANES]; COEFFICIENTS], part: &Part) -> i16 {
    for (shifts, &coefficient) in lanes.iter().zip(part) {
        sums += i16x32::from_slice(sums.simd, shifts) * i16::from(coefficient);
    }
    sums.as_slice().iter().fold(i16::MIN, |best, &sum| best.max(sum))
}
