//! Sixteen windows side by side, and the reading of their integral entries.

use fearless_simd::{i16x16, i32x8, mask16x16, prelude::*, u32x8};

pub(super) const LANES: usize = 16;

/// 32-bit values of the even lanes and of the odd lanes. Widening this way needs no shuffle.
pub(super) type Halves<T> = [T; 2];

/// The windows at the positions from `start` whose bits are set in `lanes`.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Group {
    pub start: u32,
    pub lanes: u16,
}

/// The numbers of the set bits, lowest first.
#[inline(always)]
pub(super) fn each_lane(mut lanes: u16) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (lanes != 0).then(|| lanes.trailing_zeros() as usize);
        lanes &= lanes.wrapping_sub(1);
        lane
    })
}

/// Where each of a list of corners lies, counted from a window's own position.
#[derive(Default)]
pub(super) struct Offsets {
    table: Vec<u32>,
    /// No entry of the table is larger.
    largest: u32,
}

impl Offsets {
    pub fn new(offsets: impl Iterator<Item = usize>) -> Self {
        let mut new = Self::default();
        new.assign(offsets);
        new
    }

    #[inline(always)]
    pub fn assign(&mut self, offsets: impl Iterator<Item = usize>) {
        self.table.clear();
        self.table.extend(offsets.map(|offset| u32::try_from(offset).unwrap_or(u32::MAX)));
        self.largest = self.table.iter().copied().max().unwrap_or(0);
    }
}

/// Reads the corners of one group of windows. Bounds are checked once, when it is made.
#[derive(Clone, Copy)]
pub(super) struct Reader<'a, S> {
    pub simd: S,
    entries: &'a [i16],
    table: &'a [u32],
}

impl<'a, S: Simd> Reader<'a, S> {
    #[inline(always)]
    pub fn new(simd: S, entries: &'a [i16], start: u32, offsets: &'a Offsets) -> Self {
        let entries = &entries[start as usize..];
        assert!(entries.len() >= LANES && offsets.largest as usize <= entries.len() - LANES);
        Self { simd, entries, table: &offsets.table }
    }

    /// The entries at `N` corners of the list, from `first`.
    #[inline(always)]
    pub fn corners<const N: usize>(self, first: usize) -> [i16x16<S>; N] {
        let mut values = [i16x16::splat(self.simd, 0); N];
        for (value, &offset) in values.iter_mut().zip(&self.table[first..first + N]) {
            let offset = offset as usize;
            // SAFETY: `offset` is from the table, so at most `largest`, and `new` checked that a
            // whole vector from there lies inside `entries`.
            *value =
                i16x16::from_slice(self.simd, unsafe { self.entries.get_unchecked(offset..offset + LANES) });
        }
        values
    }

    /// The sum of a rectangle that was cut into `pieces`, whose corners start at `first`.
    #[inline(always)]
    pub fn pieces(self, first: usize, pieces: usize) -> Halves<i32x8<S>> {
        let mut sums = [u32x8::splat(self.simd, 0); 2];
        for piece in 0..pieces {
            let [a, b, c, d] = self.corners(first + 4 * piece);
            let pairs: u32x8<S> = (a + b - c - d).bitcast();
            sums = [sums[0] + (pairs & 0xffff), sums[1] + (pairs >> 16)];
        }
        [sums[0].bitcast(), sums[1].bitcast()]
    }
}

/// Reads one LBP grid's corners at any position.
#[derive(Clone, Copy)]
pub(super) struct GridReader<'a, S> {
    pub simd: S,
    entries: &'a [i16],
    /// A corner's offset is its row's plus its column's. Columns can be in an earlier sheet.
    rows: [usize; 4],
    columns: [usize; 4],
    /// The last position at which a whole vector can be read at every corner.
    last: usize,
}

impl<'a, S: Simd> GridReader<'a, S> {
    /// For the 16 corners of the list from `first`.
    #[inline(always)]
    pub fn new(simd: S, entries: &'a [i16], offsets: &Offsets, first: usize) -> Self {
        let table = &offsets.table[first..first + 16];
        let rows = [0, 4, 8, 12].map(|corner| table[corner] as usize);
        let columns = [0, 1, 2, 3].map(|corner| (table[corner] as usize).wrapping_sub(rows[0]));
        assert!(
            (0..16)
                .all(|corner| rows[corner / 4].wrapping_add(columns[corner % 4]) == table[corner] as usize)
        );
        assert!(entries.len() >= LANES && offsets.largest as usize <= entries.len() - LANES);
        Self { simd, entries, rows, columns, last: entries.len() - LANES - offsets.largest as usize }
    }

    #[inline(always)]
    pub fn reaches(self, position: usize) -> bool {
        position <= self.last
    }

    /// The four corners of one row of the grid.
    #[inline(always)]
    pub fn row(self, position: usize, row: usize) -> [i16x16<S>; 4] {
        assert!(self.reaches(position));
        let start = self.entries.as_ptr().wrapping_add(self.rows[row]).wrapping_add(position);
        let mut values = [i16x16::splat(self.simd, 0); 4];
        for (value, column) in values.iter_mut().zip(self.columns) {
            // SAFETY: `new` checked that this row's offset plus this column's is an offset of the
            // table, and that a whole vector from there is inside `entries` at positions up to `last`.
            *value = i16x16::simd_from(self.simd, unsafe {
                start.wrapping_add(column).cast::<[i16; LANES]>().read()
            });
        }
        values
    }
}

/// Narrows lanes that are all ones or all zeros.
#[inline(always)]
pub(super) fn join<S: Simd>([even, odd]: Halves<i32x8<S>>) -> i16x16<S> {
    ((even & 0xffff) | (odd << 16)).bitcast()
}

/// One bit for each lane that is all ones.
#[inline(always)]
pub(super) fn bits<S: Simd>(masks: Halves<i32x8<S>>) -> u16 {
    mask16x16::from_vector(join(masks)).to_bitmask() as u16
}
