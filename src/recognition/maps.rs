//! Two views of a face in which the light matters little: its fine detail and its coarse shape.

use std::array::from_fn;
use std::sync::LazyLock;

/// The width and height of a face, in pixels.
pub const SIDE: usize = 48;
/// The number of local filters behind the shape map.
pub const FILTERS: usize = 8;
/// The width and height of a local filter.
pub const FILTER_SIDE: usize = 5;
/// The width and height of the shape map.
pub const CELLS: usize = 16;
/// The values in a cell of the shape map: each filter's positive responses, then its negative ones.
pub const CHANNELS: usize = 2 * FILTERS;

/// Grey pixels, row by row.
pub type Face = [u8; SIDE * SIDE];
/// Every filter's weight for each pixel under it, row by row.
pub type Filters = [[f32; FILTERS]; FILTER_SIDE * FILTER_SIDE];

// These floors keep the noise in dark or flat places from being stretched to full contrast.
const DARK_FLOOR: f32 = 4.0;
const DETAIL_FLOOR: f32 = 0.01;
const RESPONSE_FLOOR: f32 = 0.03;
// Light from the side makes upright edges; level ones belong to the brows, eyes and mouth.
const LEVEL_EDGE_GAIN: f32 = 2.0;

static LOGARITHMS: LazyLock<[f32; 256]> = LazyLock::new(|| from_fn(|level| (level as f32 + DARK_FLOOR).ln()));
static NARROW: LazyLock<Gaussian> = LazyLock::new(|| Gaussian::new(0.5, SIDE));
static WIDE: LazyLock<Gaussian> = LazyLock::new(|| Gaussian::new(1.0, SIDE));
static SURROUND: LazyLock<Gaussian> = LazyLock::new(|| Gaussian::new(3.0, SIDE));
static POOLING: LazyLock<Gaussian> = LazyLock::new(|| Gaussian::new(1.5, CELLS));

/// What a face's parts are cut from. Each map runs row by row.
#[derive(Debug)]
pub struct Maps {
    /// The logarithm of each pixel, in which a change of light adds and does not multiply.
    pub brightness: Vec<f32>,
    /// A band-pass of the brightness, at even contrast. It survives harsh light, but not a turned head.
    pub detail: Vec<f32>,
    /// The filters' responses, pooled into cells. It survives a turned head, but not harsh light.
    pub shape: Vec<f32>,
}

impl Maps {
    /// Computes the maps of one face.
    #[inline(always)]
    pub fn new(face: &Face, filters: &Filters) -> Self {
        let logarithms = &*LOGARITHMS;
        let brightness: Vec<f32> = face.iter().map(|&level| logarithms[usize::from(level)]).collect();
        Self { detail: detail(&brightness), shape: shape(&brightness, filters), brightness }
    }
}

#[inline(always)]
fn detail(brightness: &[f32]) -> Vec<f32> {
    let mut band = NARROW.blur(brightness);
    for (value, wide) in band.iter_mut().zip(WIDE.blur(brightness)) {
        *value -= wide;
    }
    let smoothed_down = WIDE.mix_rows(&band);
    for (value, smooth) in band.iter_mut().zip(smoothed_down) {
        *value += LEVEL_EDGE_GAIN * (*value - smooth);
    }
    let squares: Vec<f32> = band.iter().map(|value| value * value).collect();
    for (value, energy) in band.iter_mut().zip(SURROUND.blur(&squares)) {
        *value /= (energy + DETAIL_FLOOR * DETAIL_FLOOR).sqrt();
    }
    band
}

#[inline(always)]
fn shape(brightness: &[f32], filters: &Filters) -> Vec<f32> {
    let mut cells = Vec::with_capacity(CELLS * CELLS * CHANNELS);
    for row in POOLING.mix_rows(&responses(brightness, filters)).chunks_exact(SIDE * CHANNELS) {
        cells.extend(POOLING.mix_rows(row));
    }
    for cell in cells.as_chunks_mut::<CHANNELS>().0 {
        for value in cell.iter_mut() {
            *value = value.sqrt();
        }
        let mean = cell.iter().sum::<f32>() / CHANNELS as f32;
        for value in cell {
            *value -= mean;
        }
    }
    cells
}

/// Each pixel's filter responses, brought to even contrast and split by sign.
#[inline(always)]
fn responses(brightness: &[f32], filters: &Filters) -> Vec<f32> {
    const PADDED: usize = SIDE + FILTER_SIDE - 1;
    let inside = |at: usize| at.saturating_sub(FILTER_SIDE / 2).min(SIDE - 1);
    let padded: [[f32; PADDED]; PADDED] = from_fn(|y| from_fn(|x| brightness[inside(y) * SIDE + inside(x)]));
    let mut split = vec![0.0; SIDE * SIDE * CHANNELS];
    for (y, row) in split.chunks_exact_mut(SIDE * CHANNELS).enumerate() {
        let (mut sums, mut scales) = ([[0.0; SIDE]; FILTERS], [0.0f32; SIDE]);
        for (filter, stored) in sums.iter_mut().enumerate() {
            // A local sum stays in registers.
            let mut sum = [0.0; SIDE];
            for (line, taps) in padded[y..].iter().zip(filters.as_chunks::<FILTER_SIDE>().0) {
                for (x, weights) in taps.iter().enumerate() {
                    add_scaled(&mut sum, weights[filter], &line[x..][..SIDE]);
                }
            }
            for (energy, value) in scales.iter_mut().zip(sum) {
                *energy += value * value;
            }
            *stored = sum;
        }
        for scale in &mut scales {
            *scale = 1.0 / (*scale / FILTERS as f32 + RESPONSE_FLOOR * RESPONSE_FLOOR).sqrt();
        }
        for (x, pixel) in row.as_chunks_mut::<CHANNELS>().0.iter_mut().enumerate() {
            for (filter, sum) in sums.iter().enumerate() {
                let response = sum[x] * scales[x];
                pixel[filter] = response.max(0.0);
                pixel[FILTERS + filter] = (-response).max(0.0);
            }
        }
    }
    split
}

#[inline(always)]
fn add_scaled(sums: &mut [f32], scale: f32, values: &[f32]) {
    for (sum, value) in sums.iter_mut().zip(values) {
        *sum += scale * value;
    }
}

/// For each row that comes out, the rows that go in and their weights, which sum to one.
struct Gaussian(Vec<Vec<(usize, f32)>>);

impl Gaussian {
    fn new(sigma: f32, rows: usize) -> Self {
        let weights = |row: usize| {
            let centre = (row as f32 + 0.5) * (SIDE / rows) as f32 - 0.5;
            let near = (0..SIDE).map(|at| (at, (at as f32 - centre) / sigma)).filter(|(_, z)| z.abs() <= 3.0);
            let bell: Vec<_> = near.map(|(at, z)| (at, (-0.5 * z * z).exp())).collect();
            let total: f32 = bell.iter().map(|(_, weight)| weight).sum();
            bell.into_iter().map(|(at, weight)| (at, weight / total)).collect()
        };
        Self((0..rows).map(weights).collect())
    }

    /// Smooths down the columns of `SIDE` rows of any length.
    #[inline(always)]
    fn mix_rows(&self, values: &[f32]) -> Vec<f32> {
        let width = values.len() / SIDE;
        let mut mixed = vec![0.0; self.0.len() * width];
        for (row, weights) in mixed.chunks_exact_mut(width).zip(&self.0) {
            for &(at, weight) in weights {
                add_scaled(row, weight, &values[at * width..][..width]);
            }
        }
        mixed
    }

    #[inline(always)]
    fn blur(&self, plane: &[f32]) -> Vec<f32> {
        transposed(&self.mix_rows(&transposed(&self.mix_rows(plane))))
    }
}

fn transposed(plane: &[f32]) -> Vec<f32> {
    let rows = &plane.as_chunks::<SIDE>().0[..SIDE];
    let columns: [[f32; SIDE]; SIDE] = from_fn(|x| from_fn(|y| rows[y][x]));
    columns.as_flattened().to_vec()
}
