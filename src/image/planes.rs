//! The planes that features read, laid out so that one load serves many windows.
//!
//! Each window is a *lane*. The value at (x, y) of lane `i` is at `layout.offset(plane, x, y) + i`,
//! whether the lanes are the windows of a tile, two pixels apart, or unrelated training patches.
//! So scanning and training share every kernel.

use fearless_simd::{prelude::*, u8x16};
use serde::{Deserialize, Serialize};

use super::{GreyView, contrast, edges};
use crate::InstructionSet;
use crate::simd::{Aligned, WIDEST, each, load, mean_up, vectorised};

/// Granules have sides 1, 2, 4 and 8.
pub(crate) const GRANULE_SCALES: usize = 4;

/// For a refiner, this plane holds the contrast that the patch had at (0, 0), and a constant at (1, 0).
pub(crate) const CONTRAST_PLANE: usize = GRANULE_SCALES;
/// This plane and the next two hold edge strengths over squares of side 2, 4 and 8.
pub(crate) const EDGE_PLANE: usize = CONTRAST_PLANE + 1;
const EDGE_PLANES_END: usize = 2 * GRANULE_SCALES;

pub(crate) const WINDOW_SIDES: std::ops::RangeInclusive<usize> = 6..=96;

/// A width and a height in pixels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Size {
    /// Across.
    pub width: usize,
    /// Down.
    pub height: usize,
}

impl Size {
    /// Width times height.
    pub fn area(self) -> usize {
        self.width * self.height
    }

    /// Whether a cascade can have a window of this size. The planes' margins rely on it.
    pub(crate) fn is_window(self) -> bool {
        [self.width, self.height].iter().all(|side| WINDOW_SIDES.contains(side) && side % 2 == 0)
    }
}

/// What is computed from the pixels before features are read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PlaneKind {
    /// The means of squares of side 1, 2, 4 and 8, and each window's contrast.
    #[default]
    Granules,
    /// A 32-bit integral image, and each window's contrast.
    Integral,
    /// A 16-bit integral image, which is exact for rectangles of up to 257 pixels.
    ShortIntegral,
    /// The modified census code of each 3x3 square.
    Census,
    /// Granules of the patch at an even contrast, and edge strengths. Not for tiles.
    Edges,
}

/// Where lane 0 finds each value. A plane is four *slabs*, for even and odd rows and columns.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Layout {
    slab_len: usize,
    /// From a value to the one two pixels down.
    pub pitch: usize,
    /// From a value to the one two pixels across: 1 in a tile, and room for every patch in a batch.
    pub spacing: usize,
    /// Lanes in use, rounded up to whole vectors.
    pub lanes: usize,
}

impl Layout {
    #[inline(always)]
    pub fn offset(&self, plane: usize, x: usize, y: usize) -> usize {
        self.short_offset(Self::place(plane as u32, x as u32, y as u32)) as usize
    }

    /// The slab, column and row of a value, in any layout.
    #[inline(always)]
    pub fn place(plane: u32, x: u32, y: u32) -> [u32; 3] {
        [4 * plane + y % 2 * 2 + x % 2, x / 2, y / 2]
    }

    /// In 32 bits, so that a feature's offsets are one vector. `Planes::allocate` checks that they fit.
    #[inline(always)]
    pub fn short_offset(&self, [slab, column, row]: [u32; 3]) -> u32 {
        slab * self.slab_len as u32 + row * self.pitch as u32 + column * self.spacing as u32
    }

    pub fn is_tile(&self) -> bool {
        self.spacing == 1
    }

    /// An odd number of cache lines, so that slabs do not compete for cache sets.
    fn slab_len(pitch: usize, height: usize) -> usize {
        (pitch * (height / 2 + 1) + 2 * WIDEST).next_multiple_of(2 * WIDEST) + WIDEST
    }

    /// How much of a slab holds squares of this side. Those that reach past the last row are of no use.
    fn len_for(&self, side: usize) -> usize {
        self.slab_len.saturating_sub(WIDEST + (side / 2).div_ceil(2) * (self.pitch + self.spacing))
    }
}

/// The top-left value of each slab.
const SLABS: [(usize, usize); 4] = [(0, 0), (1, 0), (0, 1), (1, 1)];

/// The planes of one tile or one batch of patches. The buffers are reused by each load.
#[derive(Debug, Default)]
pub struct Planes {
    pub(crate) layout: Layout,
    pub(crate) kind: PlaneKind,
    pub(crate) window: Size,
    /// The pixels, then the larger granules.
    pub(crate) bytes: Aligned<u8>,
    /// Census codes, a short integral image, or the granules' contrast.
    pub(crate) words: Aligned<u16>,
    /// Integral images of the pixels and of their squares.
    pub(crate) sums: Aligned<u32>,
    /// For even and for odd lanes, a factor that evens out contrast; 0 where there is no window.
    pub(crate) gains: [Aligned<i16>; 2],
    gains_in_order: Aligned<i16>,
}

impl Planes {
    /// Makes a lane of each window at an even position. The tile's sides must be even, and at
    /// least the window's.
    pub fn load_tile(&mut self, tile: GreyView, window: Size, kind: PlaneKind, simd: InstructionSet) {
        let (width, height) = (tile.width(), tile.height());
        assert!(kind != PlaneKind::Edges && window.is_window());
        assert!(width % 2 == 0 && height % 2 == 0 && width >= window.width && height >= window.height);
        // Integral images have one more row and column.
        let pitch = width / 2 + 1;
        let (across, down) = ((width - window.width) / 2 + 1, (height - window.height) / 2 + 1);
        let layout = Layout {
            slab_len: Layout::slab_len(pitch, height),
            pitch,
            spacing: 1,
            lanes: (pitch * down).next_multiple_of(WIDEST),
        };
        self.allocate(layout, window, kind);
        vectorised!(simd, simd => {
            split_columns(simd, tile, &layout, &mut self.bytes);
            self.derive(simd, Size { width: across, height: down });
        });
    }

    /// Makes a lane of each patch. A patch is one window's pixels, row by row.
    pub fn load_patches(&mut self, patches: &[&[u8]], window: Size, kind: PlaneKind, simd: InstructionSet) {
        assert!(window.is_window());
        let lanes = patches.len().next_multiple_of(simd.lanes());
        let spacing = match patches.len() {
            // The planes of a few candidates cost no more than their pixels. A vector of lanes then
            // reaches into other values, but its surplus lanes have no gain and are never accepted.
            count @ ..=16 if kind == PlaneKind::Edges => count.next_power_of_two().max(2),
            count @ ..=WIDEST if kind == PlaneKind::Edges => count.next_multiple_of(16),
            _ => lanes.next_multiple_of(WIDEST) | WIDEST,
        };
        let pitch = ((window.width / 2 + 1) * spacing).next_multiple_of(WIDEST);
        let layout = Layout { slab_len: Layout::slab_len(pitch, window.height), pitch, spacing, lanes };
        self.allocate(layout, window, kind);
        vectorised!(simd, simd => {
            transpose(simd, patches, window, &layout, &mut self.bytes);
            self.derive(simd, Size { width: patches.len(), height: 1 });
        });
    }

    /// Every buffer that `kind` uses gets room for all lanes at any point of the window, its far
    /// edges included. The kernels' unchecked loads rest on this.
    fn allocate(&mut self, layout: Layout, window: Size, kind: PlaneKind) {
        assert!(layout.slab_len <= u32::MAX as usize / (4 * (EDGE_PLANES_END + 1)), "too many lanes");
        (self.layout, self.window, self.kind) = (layout, window, kind);
        let reach = if layout.is_tile() { layout.pitch * (window.height / 2 + 1) + window.width } else { 0 };
        let overhang = reach + layout.lanes + WIDEST;
        let room = |planes| layout.offset(planes, 0, 0) + overhang;
        self.bytes.set_len(room(match kind {
            PlaneKind::Granules => GRANULE_SCALES,
            PlaneKind::Edges => EDGE_PLANES_END,
            _ => 1,
        }));
        match kind {
            PlaneKind::Granules | PlaneKind::Edges => {}
            PlaneKind::Integral => self.sums.set_len(room(2)),
            PlaneKind::ShortIntegral | PlaneKind::Census => self.words.set_len(room(1)),
        }
        self.gains_in_order.set_len(layout.lanes + WIDEST);
        self.gains.iter_mut().for_each(|gains| gains.set_len(layout.lanes / 2));
    }

    /// Computes the planes and gains from the pixels, for a grid of `windows`.
    #[inline(always)]
    fn derive<S: Simd>(&mut self, simd: S, windows: Size) {
        let (layout, window, gains) = (&self.layout, self.window, &mut self.gains_in_order[..]);
        match self.kind {
            PlaneKind::Granules => {
                granules(simd, layout, 1..GRANULE_SCALES, &mut self.bytes);
                contrast::of_granules(simd, &self.bytes, layout, window, &mut self.words, gains);
            }
            PlaneKind::Integral => {
                let (sums, squares) = self.sums.split_at_mut(layout.offset(1, 0, 0));
                integrate(&self.bytes, layout, window, windows, sums, u32::from, u32::wrapping_add);
                integrate(
                    &self.bytes,
                    layout,
                    window,
                    windows,
                    squares,
                    |p| u32::from(p).pow(2),
                    u32::wrapping_add,
                );
                contrast::of_integrals(&self.sums, layout, window, gains);
            }
            PlaneKind::ShortIntegral => {
                integrate(
                    &self.bytes,
                    layout,
                    window,
                    windows,
                    &mut self.words,
                    u16::from,
                    u16::wrapping_add,
                );
                gains.fill(1);
            }
            PlaneKind::Edges => {
                edges::even_out(simd, &mut self.bytes, layout, window);
                granules(simd, layout, 1..GRANULE_SCALES, &mut self.bytes);
                edges::find(simd, &mut self.bytes, layout, window);
                granules(simd, layout, EDGE_PLANE + 1..EDGE_PLANES_END, &mut self.bytes);
                gains.fill(edges::EVEN_GAIN);
            }
            PlaneKind::Census => {
                census(&self.bytes, layout, &mut self.words);
                gains.fill(1);
            }
        }
        for row in 1..windows.height {
            gains[(row - 1) * layout.pitch + windows.width..row * layout.pitch].fill(0);
        }
        gains[(windows.height - 1) * layout.pitch + windows.width..].fill(0);
        let [even, odd] = &mut self.gains;
        for ((even, odd), pair) in even.iter_mut().zip(odd.iter_mut()).zip(gains.as_chunks().0) {
            [*even, *odd] = *pair;
        }
    }
}

#[inline(always)]
fn split_columns<S: Simd>(simd: S, tile: GreyView, layout: &Layout, bytes: &mut [u8]) {
    let (lanes, half) = (S::u8s::LEN, tile.width() / 2);
    let (pixels, stride) = tile.raw();
    for y in 0..tile.height() {
        let (even, odd) = bytes[layout.offset(0, 0, y)..].split_at_mut(layout.slab_len);
        // Whole vectors may spill into the next row, which is written afterwards.
        let (vectors, _) =
            pixels[y * stride..].split_at((2 * half.next_multiple_of(lanes)).min(pixels.len() - y * stride));
        let mut done = 0;
        for pair in vectors.chunks_exact(2 * lanes) {
            let (low, high) =
                (S::u8s::from_slice(simd, &pair[..lanes]), S::u8s::from_slice(simd, &pair[lanes..]));
            let (evens, odds) = low.deinterleave(high);
            evens.store_slice(&mut even[done..done + lanes]);
            odds.store_slice(&mut odd[done..done + lanes]);
            done += lanes;
        }
        for x in done..half {
            (even[x], odd[x]) = (vectors[2 * x], vectors[2 * x + 1]);
        }
    }
}

/// Moves 16 pixels of 16 patches at a time. What a short group spills is overwritten afterwards.
#[inline(always)]
fn transpose<S: Simd>(simd: S, patches: &[&[u8]], window: Size, layout: &Layout, bytes: &mut [u8]) {
    let mut targets = Vec::with_capacity(window.area());
    (0..window.height).for_each(|y| targets.extend((0..window.width).map(|x| layout.offset(0, x, y))));
    for (group, patches) in patches.chunks(16).enumerate().rev() {
        for block in 0..targets.len().div_ceil(16) {
            let first = (block * 16).min(targets.len() - 16);
            let mut rows = [u8x16::splat(simd, 0); 16];
            for (row, patch) in rows.iter_mut().zip(patches) {
                *row = u8x16::from_slice(simd, &patch[first..first + 16]);
            }
            for _ in 0..4 {
                let before = rows;
                for i in 0..8 {
                    (rows[2 * i], rows[2 * i + 1]) = before[i].interleave(before[i + 8]);
                }
            }
            for (row, target) in rows.iter().zip(&targets[first..]) {
                row.store_slice(&mut bytes[target + group * 16..][..16]);
            }
        }
    }
}

/// Each plane is the mean of four squares of the one before.
#[inline(always)]
fn granules<S: Simd>(simd: S, layout: &Layout, planes: std::ops::Range<usize>, bytes: &mut [u8]) {
    for scale in planes {
        let half = 1usize << (scale % GRANULE_SCALES - 1);
        let len = layout.len_for(2 * half).next_multiple_of(S::u8s::LEN);
        for (x, y) in SLABS {
            let (finer, out) = bytes.split_at_mut(layout.offset(scale, x, y));
            let parts = each!(4, &finer[..0], |i| &finer
                [layout.offset(scale - 1, x + i % 2 * half, y + i / 2 * half)..][..len]);
            for (index, out) in out[..len].chunks_exact_mut(S::u8s::LEN).enumerate() {
                // SAFETY: each part is as long as the output.
                let [a, b, c, d] = each!(4, S::u8s::splat(simd, 0), |i| unsafe {
                    load(simd, parts[i], index * S::u8s::LEN)
                });
                // Rounded up and then down, so that no bias builds up from plane to plane.
                (!mean_up::<S>(!mean_up::<S>(a, b), !mean_up::<S>(c, d))).store_slice(out);
            }
        }
    }
}

/// Bit 8 is the top-left pixel; a bit is set where the pixel is above the square's mean.
#[inline(always)]
fn census(bytes: &[u8], layout: &Layout, codes: &mut [u16]) {
    let len = layout.len_for(3);
    for (x, y) in SLABS {
        let square: [&[u8]; 9] =
            std::array::from_fn(|i| &bytes[layout.offset(0, x + i % 3, y + i / 3)..][..len]);
        for (lane, code) in codes[layout.offset(0, x, y)..][..len].iter_mut().enumerate() {
            let sum = square.iter().fold(0, |sum, pixels| sum + i16::from(pixels[lane]));
            *code = square
                .iter()
                .fold(0, |code, pixels| code << 1 | u16::from(9 * i16::from(pixels[lane]) > sum));
        }
    }
}

/// A wrapping integral image of `value(pixel)`.
#[inline(always)]
fn integrate<T: Copy + Default>(
    bytes: &[u8],
    layout: &Layout,
    window: Size,
    windows: Size,
    sums: &mut [T],
    value: impl Fn(u8) -> T,
    add: impl Fn(T, T) -> T,
) {
    let (len, columns, height) = match layout.is_tile() {
        true => (layout.pitch, 2, window.height + 2 * (windows.height - 1)),
        false => (layout.lanes, window.width + 1, window.height),
    };
    let mut totals = vec![T::default(); len * columns];
    let mut along_row = vec![T::default(); len];
    for y in 0..=height {
        for (x, totals) in totals.chunks_exact(len).enumerate() {
            sums[layout.offset(0, x, y)..][..len].copy_from_slice(totals);
        }
        let pixels = |x| &bytes[layout.offset(0, x, y)..][..len];
        if layout.is_tile() {
            // In a tile, what lies left of a lane is the lanes before it.
            let mut sum = T::default();
            for ((before, &even), &odd) in along_row.iter_mut().zip(pixels(0)).zip(pixels(1)) {
                (*before, sum) = (sum, add(sum, add(value(even), value(odd))));
            }
        } else {
            along_row.fill(T::default());
        }
        for (x, totals) in totals.chunks_exact_mut(len).enumerate() {
            for ((total, before), &pixel) in totals.iter_mut().zip(&mut along_row).zip(pixels(x)) {
                (*total, *before) = (add(*total, *before), add(*before, value(pixel)));
            }
        }
    }
}
