//! Features: each turns a window into the index of a table entry, its *bin*.
//!
//! A kernel works on a vector of windows. Where bytes are too small it returns two vectors of 16-bit
//! numbers: those of the even lanes, and those of the odd. Splitting bytes that way costs no shuffle.

mod depth;
mod depth_relief;
mod granular;
mod haar;
mod lbp;
mod mct;

use fearless_simd::prelude::*;
use serde::{Deserialize, Serialize};

pub use depth::{Block, DIFFERENCES, DepthFamily, DepthFeature, Difference};
pub(crate) use depth::{DepthProbe, DepthWindow, PROBED_AT_ONCE, Scratch, Square};
pub use depth_relief::Comparison;
pub(crate) use depth_relief::{CHANNELS, RELIEF_LANES, Relief, SPOTS};
pub use granular::{Granular, Granule};
pub use haar::{Haar, HaarShape};
pub use lbp::Lbp;
pub use mct::Mct;

use crate::image::{Layout, PlaneKind, Planes, Size};
use crate::simd::{each, multiply_high};

/// Bins of a feature whose value is a number: one byte shuffle looks them up on every CPU.
pub const ORDERED_BINS: usize = 16;

/// A kind of feature. A cascade uses one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Family {
    /// Signed sums of square means.
    Granular,
    /// Differences of adjacent rectangles.
    Haar,
    /// Multi-block local binary patterns.
    Lbp,
    /// The modified census transform.
    Mct,
    /// Granular features over grey and over edge strength. Only refiners use them.
    Edges,
}

impl Family {
    /// The planes that its features read.
    pub fn planes(self) -> PlaneKind {
        match self {
            Self::Granular => PlaneKind::Granules,
            Self::Haar => PlaneKind::Integral,
            Self::Lbp => PlaneKind::ShortIntegral,
            Self::Mct => PlaneKind::Census,
            Self::Edges => PlaneKind::Edges,
        }
    }

    /// The length of a table.
    pub fn bins(self) -> usize {
        match self {
            Self::Granular | Self::Haar | Self::Edges => ORDERED_BINS,
            Self::Lbp => 256,
            Self::Mct => 512,
        }
    }

    /// Whether bins are ranges of a number, rather than codes.
    pub fn is_ordered(self) -> bool {
        self.bins() == ORDERED_BINS
    }

    /// A bin is `1 << fine_bits` steps of a binning's offset wide. Stumps need the finer steps.
    pub(crate) fn fine_bits(self) -> u32 {
        if self == Self::Haar { 4 } else { 0 }
    }
}

/// A feature of any family.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Feature {
    Granular(Granular),
    Haar(Haar),
    Lbp(Lbp),
    Mct(Mct),
}

/// How an ordered feature's contrast-normalised value is cut into bins. Codes ignore it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Binning {
    /// What the value is multiplied by, as nearly as the feature's integer weights allow.
    pub scale: u8,
    /// What is then added.
    pub offset: i16,
}

impl Feature {
    /// Whether a cascade of this family can hold it.
    pub fn belongs_to(&self, family: Family) -> bool {
        match self {
            Self::Granular(feature) => {
                family == Family::Edges || (family == Family::Granular && !feature.reads_edges())
            }
            Self::Haar(_) => family == Family::Haar,
            Self::Lbp(_) => family == Family::Lbp,
            Self::Mct(_) => family == Family::Mct,
        }
    }

    /// Whether it is well formed and lies inside the window.
    pub fn fits(&self, window: Size) -> bool {
        match self {
            Self::Granular(feature) => feature.fits(window),
            Self::Haar(feature) => feature.fits(window),
            Self::Lbp(feature) => feature.fits(window),
            Self::Mct(feature) => feature.fits(window),
        }
    }

    /// The rectangles it reads, as x, y, width and height, each with the sign it counts with.
    pub fn rectangles(&self) -> Vec<([u8; 4], i8)> {
        match self {
            Self::Granular(feature) => feature.rectangles(),
            Self::Haar(feature) => feature.rectangles(),
            Self::Lbp(feature) => feature.rectangles(),
            Self::Mct(feature) => Lbp { x: feature.x, y: feature.y, width: 1, height: 1 }.rectangles(),
        }
    }

    /// The scale that a binning's `scale` comes to.
    pub(crate) fn true_scale(&self, scale: u8) -> f32 {
        match self {
            Self::Granular(_) => Granular::true_scale(scale).into(),
            _ => f32::from(scale),
        }
    }

    /// Everything about reading it that is the same for all planes.
    pub(crate) fn recipe(&self, binning: Binning) -> Recipe {
        let (points, weights) = match self {
            Self::Granular(feature) => (feature.points(), granular::weights(binning.scale)),
            Self::Haar(feature) => (feature.points(), feature.weights(binning.scale)),
            Self::Lbp(feature) => (feature.points(), [0; 3]),
            Self::Mct(feature) => (Points::from_fn(|_| [0, feature.x, feature.y]), [0; 3]),
        };
        let is_light = matches!(self, Self::Granular(feature) if feature.is_light());
        let offset = match self {
            Self::Granular(_) => i32::from_le_bytes([binning.offset.clamp(-128, 127) as u8; 4]),
            _ => binning.offset.into(),
        };
        Recipe { points, weights, offset, is_light }
    }
}

/// Up to 16 reads. A word's low bytes are the slab, column and row, so that placing them vectorises.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Points([u32; 16]);

impl Points {
    /// From each read's plane, x and y.
    fn from_fn(point: impl Fn(usize) -> [u8; 3]) -> Self {
        Self(std::array::from_fn(|i| {
            let [plane, x, y] = point(i).map(u32::from);
            let [slab, column, row] = Layout::place(plane, x, y);
            slab | column << 8 | row << 16
        }))
    }
}

/// A feature as a list of reads and weights.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Recipe {
    points: Points,
    weights: [i32; 3],
    /// For a granular feature, in each byte.
    offset: i32,
    /// Whether [`Probe::bins`] may be told that it is light.
    pub is_light: bool,
}

impl Recipe {
    #[inline(always)]
    pub fn place(&self, layout: &Layout) -> Probe {
        let mut offsets = self.points.0;
        for word in &mut offsets {
            *word = layout.short_offset([*word & 255, *word >> 8 & 255, *word >> 16]);
        }
        Probe { offsets, weights: self.weights, offset: self.offset }
    }
}

/// A feature placed on planes of one layout.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Probe {
    offsets: [u32; 16],
    weights: [i32; 3],
    offset: i32,
}

/// The planes' buffers as plain slices, taken once outside a hot loop.
#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    bytes: &'a [u8],
    words: &'a [u16],
    sums: &'a [u32],
}

impl<'a> Source<'a> {
    /// Panics unless the planes are those that features of this family and window read.
    #[inline(always)]
    pub fn new(planes: &'a Planes, family: Family, window: Size) -> Self {
        assert!(planes.kind == family.planes() && planes.window == window, "planes for another model");
        Self { bytes: &planes.bytes, words: &planes.words, sums: &planes.sums }
    }
}

impl Probe {
    /// The scaled value or the code, for the vector of windows from `lane` on.
    ///
    /// # Safety
    /// The feature must be of `family`, fit the window that `source` was made for, and be placed on
    /// its layout; the vector must lie within that layout's lanes.
    #[inline(always)]
    pub unsafe fn values<S: Simd>(
        &self,
        simd: S,
        family: Family,
        source: Source,
        lane: usize,
        gains: [S::i16s; 2],
    ) -> [S::i16s; 2] {
        // SAFETY: `Planes::allocate` leaves room for every lane at every point of the window.
        unsafe {
            match family {
                Family::Granular | Family::Edges => {
                    let pairs: S::i16s =
                        granular::read::<S, 1, false>(simd, self, source.bytes, [lane], &[gains])[0]
                            .bitcast();
                    [(pairs << 8) >> 8, pairs >> 8]
                }
                Family::Haar => {
                    let [even, odd] = haar::read(simd, self, source.sums, lane);
                    [multiply_high::<S>(even, gains[0]), multiply_high::<S>(odd, gains[1])]
                }
                Family::Lbp => lbp::read(simd, self, source.words, lane),
                Family::Mct => mct::read(simd, self, source.words, lane),
            }
        }
    }

    /// The bins of an ordered family's [`Self::values`]. `LIGHT` reads half of the granules.
    ///
    /// # Safety
    /// As for [`Self::values`].
    #[inline(always)]
    pub unsafe fn bins<S: Simd, const N: usize, const LIGHT: bool>(
        &self,
        simd: S,
        family: Family,
        source: Source,
        lanes: [usize; N],
        gains: &[[S::i16s; 2]; N],
    ) -> [S::u8s; N] {
        let (last, blank) = (ORDERED_BINS as i8 - 1, S::u8s::splat(simd, 0));
        if family == Family::Haar {
            return each!(N, blank, |i| {
                // SAFETY: the caller's promise.
                let mut halves = unsafe { self.values(simd, Family::Haar, source, lanes[i], gains[i]) };
                for half in &mut halves {
                    *half = (half.saturating_add(self.offset as i16) >> family.fine_bits())
                        .max(0)
                        .min(last as i16);
                }
                (halves[0] | (halves[1] << 8)).to_bytes()
            });
        }
        // SAFETY: as in `values`.
        let values = unsafe { granular::read::<S, N, LIGHT>(simd, self, source.bytes, lanes, gains) };
        let offset: S::i8s = S::i32s::splat(simd, self.offset).bitcast();
        let moved = each!(N, offset, |i| values[i].saturating_add(offset));
        let raised = each!(N, offset, |i| moved[i].max(0));
        each!(N, blank, |i| raised[i].min(last).to_bytes())
    }
}
