//! A k-d tree from which boxes are taken, so that no search meets a box twice.

/// Left, top, right, bottom, and a count that searches may also bound.
pub(super) type Point = [i32; 5];

const LEAF: usize = 16;

#[derive(Clone, Copy, Default)]
struct Cell {
    least: Point,
    most: Point,
    /// Points not yet taken. In a leaf they come first.
    left: usize,
}

pub(super) struct BoxTree {
    /// Each cell covers one half of its parent's part of this list.
    points: Vec<(Point, u32)>,
    /// The children of cell `i` are `2i + 1` and `2i + 2`.
    cells: Vec<Cell>,
}

impl BoxTree {
    pub fn new(points: impl Iterator<Item = Point>) -> Self {
        let mut points: Vec<_> = points.zip(0..).collect();
        let mut cells = vec![Cell::default(); 2 * points.len().div_ceil(LEAF).next_power_of_two()];
        build(&mut cells, 0, &mut points);
        Self { points, cells }
    }

    /// Removes the points that `wanted` accepts and appends their indices to `taken`.
    ///
    /// `wanted(least, most)` says whether a point between the two could be wanted. It is asked about
    /// a single point with that point as both.
    pub fn take(&mut self, wanted: &impl Fn(&Point, &Point) -> bool, taken: &mut Vec<u32>) {
        take(&mut self.cells, 0, &mut self.points, wanted, taken);
    }
}

fn build(cells: &mut [Cell], index: usize, points: &mut [(Point, u32)]) {
    let (mut least, mut most) = ([i32::MAX; 5], [i32::MIN; 5]);
    for (point, _) in points.iter() {
        least = std::array::from_fn(|axis| least[axis].min(point[axis]));
        most = std::array::from_fn(|axis| most[axis].max(point[axis]));
    }
    cells[index] = Cell { least, most, left: points.len() };
    if points.len() > LEAF {
        let widest = (0..5).max_by_key(|&axis| most[axis].abs_diff(least[axis])).unwrap_or(0);
        let middle = points.len() / 2;
        points.select_nth_unstable_by_key(middle, |(point, _)| point[widest]);
        build(cells, 2 * index + 1, &mut points[..middle]);
        build(cells, 2 * index + 2, &mut points[middle..]);
    }
}

fn take(
    cells: &mut [Cell],
    index: usize,
    points: &mut [(Point, u32)],
    wanted: &impl Fn(&Point, &Point) -> bool,
    taken: &mut Vec<u32>,
) {
    let cell = &cells[index];
    if cell.left == 0 || !wanted(&cell.least, &cell.most) {
        return;
    }
    if points.len() > LEAF {
        let (low, high) = points.split_at_mut(points.len() / 2);
        take(cells, 2 * index + 1, low, wanted, taken);
        take(cells, 2 * index + 2, high, wanted, taken);
        cells[index].left = cells[2 * index + 1].left + cells[2 * index + 2].left;
        return;
    }
    for slot in (0..cell.left).rev() {
        let (point, number) = points[slot];
        if wanted(&point, &point) {
            taken.push(number);
            cells[index].left -= 1;
            points.swap(slot, cells[index].left);
        }
    }
}
