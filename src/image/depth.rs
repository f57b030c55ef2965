//! Depth frames, and the integral image that their means are read from.

use super::Affine;
use crate::error::ensure;
use crate::simd::vectorised;
use crate::{InstructionSet, Result};

/// The most pixels that a depth frame may have.
pub const MAX_DEPTH_PIXELS: usize = 1 << 24;

/// No camera has most of its readings beyond this many millimetres.
const IMPLAUSIBLY_FAR: f32 = 30_000.0;
/// A total keeps the number of readings in its low bits, and their sum above them.
const COUNT_BITS: u32 = 24;

/// A frame of whole millimetres along the optical axis, where 0 is a hole: a pixel with no reading.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct DepthImage {
    millimetres: Vec<u16>,
    width: usize,
    height: usize,
    focal_px: Option<f32>,
}

impl DepthImage {
    /// Converts `values`, row by row, of `unit_mm` millimetres each. 0, 65535, NaN, infinities and
    /// whatever lies beyond 65.534 m are holes. Values that cannot be in that unit are refused.
    pub fn new<T: Copy + Into<f32>>(values: &[T], width: usize, height: usize, unit_mm: f32) -> Result<Self> {
        ensure!(
            width.max(1).saturating_mul(height.max(1)) <= MAX_DEPTH_PIXELS,
            Input,
            "a {width}x{height} depth frame is over the limit of {MAX_DEPTH_PIXELS} pixels"
        );
        ensure!(values.len() == width * height, Input, "{} values are not {width}x{height}", values.len());
        ensure!(unit_mm > 0.0 && unit_mm.is_finite(), Input, "a unit of {unit_mm} mm is not usable");
        let mut millimetres = vec![0; values.len()];
        let simd = InstructionSet::preferred()?;
        vectorised!(simd, _ => convert(values, unit_mm, &mut millimetres)).check(unit_mm)?;
        Ok(Self { millimetres, width, height, focal_px: None })
    }

    /// States the camera's focal length, in this frame's pixels.
    pub fn with_focal_length(self, focal_px: f32) -> Result<Self> {
        ensure!(
            (20.0..=50_000.0).contains(&focal_px),
            Input,
            "focal_px is the focal length in pixels, from 20 to 50000, not {focal_px}"
        );
        Ok(Self { focal_px: Some(focal_px), ..self })
    }

    /// The readings, row by row.
    pub fn millimetres(&self) -> &[u16] {
        &self.millimetres
    }

    /// The number of columns.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The number of rows.
    pub fn height(&self) -> usize {
        self.height
    }

    /// The focal length in pixels, if it was stated.
    pub fn focal_px(&self) -> Option<f32> {
        self.focal_px
    }

    /// The reading in a pixel; outside the frame lie holes.
    pub(crate) fn at(&self, x: usize, y: usize) -> u16 {
        if x < self.width && y < self.height { self.millimetres[y * self.width + x] } else { 0 }
    }

    /// The median reading within `reach` pixels of a point, each way.
    pub(crate) fn median_near(&self, centre: [f32; 2], reach: f32) -> Option<u16> {
        let step = (reach as usize / 4).max(1);
        let span = |middle: f32, len: usize| {
            ((middle - reach) as usize..len.min((middle + reach) as usize + 1)).step_by(step)
        };
        let row = |y: usize| span(centre[0], self.width).map(move |x| self.millimetres[y * self.width + x]);
        let mut readings: Vec<_> = span(centre[1], self.height).flat_map(row).filter(|&mm| mm > 0).collect();
        let middle = readings.len() / 2;
        (!readings.is_empty()).then(|| *readings.select_nth_unstable(middle).1)
    }

    /// Takes the nearest reading along a grid, as a blend would invent surfaces between objects,
    /// and multiplies it by `gain`.
    pub(crate) fn warped(&self, map: Affine, [width, height]: [usize; 2], gain: f64) -> Self {
        const BITS: u32 = 16;
        let fixed = |value: f64| (value * f64::from(1 << BITS)) as i64;
        let (mut millimetres, step, gain) = (vec![0; width * height], map.across.map(fixed), fixed(gain));
        for (row, readings) in millimetres.chunks_mut(width.max(1)).enumerate() {
            let [mut x, mut y] = map.apply([0.5, row as f64 + 0.5]).map(fixed);
            for reading in readings {
                // A negative coordinate wraps round to one that is outside too.
                let scaled = (i64::from(self.at((x >> BITS) as usize, (y >> BITS) as usize)) * gain) >> BITS;
                *reading = u16::try_from(scaled).unwrap_or(0);
                (x, y) = (x + step[0], y + step[1]);
            }
        }
        Self { millimetres, width, height, focal_px: self.focal_px }
    }
}

/// Counts of the values that are not holes by their spelling.
#[derive(Default)]
struct Tally {
    readings: u32,
    negative: u32,
    above_a_byte: u32,
    far: u32,
}

#[inline(always)]
fn convert<T: Copy + Into<f32>>(values: &[T], unit_mm: f32, millimetres: &mut [u16]) -> Tally {
    /// Adding this rounds to a whole number and leaves it in the low bits, with no slow cast.
    const ROUNDER: f32 = (1 << 23) as f32;
    let mut tally = Tally::default();
    for (out, &value) in millimetres.iter_mut().zip(values) {
        let value: f32 = value.into();
        let mm = value * unit_mm;
        let is_reading =
            value.is_finite() & (value != 0.0) & (value != 65535.0) & ((mm - 65535.0).abs() > 0.5);
        tally.readings += u32::from(is_reading);
        tally.negative += u32::from(is_reading & (mm < 0.0));
        tally.above_a_byte += u32::from(is_reading & (mm > 255.5));
        tally.far += u32::from(is_reading & (mm > IMPLAUSIBLY_FAR));
        *out = if is_reading & (mm < 65534.5) { (mm + ROUNDER).to_bits() as u16 } else { 0 };
    }
    tally
}

impl Tally {
    fn check(&self, unit_mm: f32) -> Result<()> {
        let unit = || match unit_mm {
            1.0 => "millimetres".to_owned(),
            1000.0 => "metres".to_owned(),
            _ => format!("units of {unit_mm} mm"),
        };
        ensure!(self.negative == 0, Input, "some depths are negative; mark a missing reading with 0 or NaN");
        ensure!(
            self.readings == 0 || self.above_a_byte > 0,
            Input,
            "the depths cannot be in {}: nothing would be farther than 26 cm. State their unit; \
             an 8-bit picture of a frame has lost its distances",
            unit()
        );
        ensure!(
            self.far <= self.readings / 2,
            Input,
            "the depths cannot be in {}: most would be beyond 30 m. State their unit",
            unit()
        );
        Ok(())
    }
}

/// The sum and the number of the readings above and left of a corner, in one word, so that a
/// block's mean costs four loads. It may wrap: a block's own total still comes out right.
/// It is kept as bytes because training samples are.
pub(crate) type Total = [u8; 8];

/// The sum and the number of readings in a block's total. The block has under 2^24 pixels.
#[inline(always)]
pub(crate) fn sum_and_count(total: u64) -> (i64, i64) {
    ((total >> COUNT_BITS) as i64, (total & ((1 << COUNT_BITS) - 1)) as i64)
}

/// A [`Total`] for every pixel corner of a frame.
#[derive(Clone, Copy, Debug)]
pub(crate) struct DepthIntegral<'a> {
    totals: &'a [Total],
    width: usize,
    height: usize,
}

impl<'a> DepthIntegral<'a> {
    /// Integrates a frame into a reusable buffer.
    pub fn of(image: &DepthImage, totals: &'a mut Vec<Total>, simd: InstructionSet) -> Self {
        let (width, height) = (image.width, image.height);
        totals.resize((width + 1) * (height + 1), [0; 8]);
        totals[..=width].fill([0; 8]);
        vectorised!(simd, _ => integrate(image, totals));
        Self { totals, width, height }
    }

    /// Views a training sample, which is the integral of a square of `cells` cells each way.
    pub fn of_sample(sample: &'a [u8], cells: usize) -> Self {
        assert_eq!(sample.len(), (cells + 1).pow(2) * size_of::<Total>());
        Self { totals: sample.as_chunks().0, width: cells, height: cells }
    }

    /// Rows of `width + 1` totals; there are `height + 1` of them.
    #[inline(always)]
    pub fn totals(&self) -> &'a [Total] {
        self.totals
    }

    /// The frame's width and height.
    #[inline(always)]
    pub fn size(&self) -> [usize; 2] {
        [self.width, self.height]
    }
}

#[inline(always)]
fn integrate(image: &DepthImage, totals: &mut [Total]) {
    let mut columns = vec![0u64; image.width];
    let rows = image.millimetres.chunks_exact(image.width.max(1));
    totals.iter_mut().step_by(image.width + 1).for_each(|first| *first = [0; 8]);
    for (readings, row) in rows.zip(totals.chunks_exact_mut(image.width + 1).skip(1)) {
        // Down the columns in vectors, which leaves one addition a pixel for the serial part.
        for (column, &mm) in columns.iter_mut().zip(readings) {
            *column = column.wrapping_add(u64::from(mm) << COUNT_BITS | u64::from(mm.min(1)));
        }
        let mut running = 0u64;
        for (total, &column) in row[1..].iter_mut().zip(&columns) {
            running = running.wrapping_add(column);
            *total = running.to_le_bytes();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_hole_becomes_zero() {
        let metres =
            [0.0, f32::NAN, f32::INFINITY, f32::NEG_INFINITY, 65.535, 65535.0, 70.0, 1.2344, 2.0006, 3.0];
        let image = DepthImage::new(&metres, 5, 2, 1000.0).unwrap();
        assert_eq!(image.millimetres(), [0, 0, 0, 0, 0, 0, 0, 1234, 2001, 3000]);
        let fifths = DepthImage::new(&[0u16, 65535, 10_000], 3, 1, 0.2).unwrap();
        assert_eq!(fifths.millimetres(), [0, 0, 2000]);
    }

    #[test]
    fn values_in_another_unit_are_refused() {
        let reason = |values: [f32; 2], unit| DepthImage::new(&values, 2, 1, unit).unwrap_err().to_string();
        assert!(reason([1500.0, 2500.0], 1000.0).contains("cannot be in metres"));
        assert!(reason([1.5, 255.0], 1.0).contains("cannot be in millimetres"));
        assert!(reason([-1.0, 2.0], 1000.0).contains("negative"));
    }
}
