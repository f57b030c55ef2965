//! Colour to grey, and the whole-image preparations that a model can ask for.

use serde::{Deserialize, Serialize};

use super::{Channels, GreyImage, GreyView, ImageView};
use crate::simd::vectorised;
use crate::{InstructionSet, Threads};

/// Pixels worth handing to another thread.
const PIXELS_PER_JOB: usize = 1 << 18;

/// How an image becomes the grey image that is scanned. A model stores the one it was trained with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Preparation {
    /// ITU-R 601 luma, rounded as Pillow rounds it.
    #[default]
    Luma,
    /// The mean of the channels, each raised to 1/2.2.
    Gamma,
    /// Luma, then histogram equalisation.
    Equalise,
}

impl Preparation {
    /// The prepared image: `image` itself if nothing is to be done, else a view of `buffer`.
    pub fn apply<'a>(
        self,
        image: ImageView<'a>,
        buffer: &'a mut GreyImage,
        simd: InstructionSet,
        threads: Threads,
    ) -> GreyView<'a> {
        if let (Self::Luma, Some(grey)) = (self, image.as_grey().filter(GreyView::is_compact)) {
            return grey;
        }
        let width = image.width().max(1);
        let pixels = buffer.reshape(image.width(), image.height());
        let rows_per_job = PIXELS_PER_JOB.div_ceil(width);
        let curve = (self == Self::Gamma).then(gamma_curve);
        threads.map(pixels.chunks_mut(rows_per_job * width).enumerate().collect(), |(job, rows)| {
            for (y, grey) in rows.chunks_mut(width).enumerate() {
                let row = image.row(job * rows_per_job + y);
                match &curve {
                    Some(curve) => gamma_row(row, image.channels().count(), curve, grey),
                    None => vectorised!(simd, _ => luma_row(row, image.channels(), grey)),
                }
            }
        });
        if self == Self::Equalise {
            equalise(pixels);
        }
        buffer.view()
    }
}

#[inline(always)]
fn luma_row(row: &[u8], channels: Channels, grey: &mut [u8]) {
    #[inline(always)]
    fn mix<const BYTES: usize>(row: &[u8], weights: [u32; 3], grey: &mut [u8]) {
        for (grey, pixel) in grey.iter_mut().zip(row.as_chunks::<BYTES>().0) {
            let term = |channel: usize| u32::from(pixel[channel]) * weights[channel];
            *grey = ((term(0) + term(1) + term(2) + 0x8000) >> 16) as u8;
        }
    }
    let bgr = matches!(channels, Channels::Bgr | Channels::Bgra);
    let weights = if bgr { [7471, 38470, 19595] } else { [19595, 38470, 7471] };
    match channels.count() {
        1 => grey.copy_from_slice(row),
        3 => mix::<3>(row, weights, grey),
        _ => mix::<4>(row, weights, grey),
    }
}

/// In 1/256 of a grey level.
fn gamma_curve() -> [u32; 256] {
    std::array::from_fn(|level| ((level as f64 / 255.0).powf(1.0 / 2.2) * 255.0 * 256.0).round() as u32)
}

fn gamma_row(row: &[u8], bytes: usize, curve: &[u32; 256], grey: &mut [u8]) {
    for (grey, pixel) in grey.iter_mut().zip(row.chunks_exact(bytes)) {
        let sum: u32 = (0..3).map(|channel| curve[usize::from(pixel[channel.min(bytes - 1)])]).sum();
        *grey = ((sum + 384) / 768) as u8;
    }
}

/// Spreads the levels so that the darkest becomes 0 and the brightest 255. A flat image stays.
fn equalise(pixels: &mut [u8]) {
    let mut counts = [0u64; 256];
    pixels.iter().for_each(|&level| counts[usize::from(level)] += 1);
    let darkest = counts.iter().copied().find(|&count| count > 0).unwrap_or(0);
    let rest = pixels.len() as u64 - darkest;
    if rest == 0 {
        return;
    }
    let mut seen = 0;
    let table = counts.map(|count| {
        seen += count;
        ((seen.saturating_sub(darkest) * 255 + rest / 2) / rest) as u8
    });
    pixels.iter_mut().for_each(|level| *level = table[usize::from(*level)]);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn prepare(preparation: Preparation, bytes: &[u8], channels: Channels) -> Vec<u8> {
        let image = ImageView::new(bytes, bytes.len() / channels.count(), 1, channels).unwrap();
        let simd = InstructionSet::preferred().unwrap();
        preparation.apply(image, &mut GreyImage::default(), simd, Threads::ONE).row(0).to_vec()
    }

    #[test]
    fn worked_examples() {
        let primaries = [255, 0, 0, 0, 255, 0, 0, 0, 255];
        assert_eq!(prepare(Preparation::Luma, &primaries, Channels::Rgb), [76, 150, 29]);
        assert_eq!(prepare(Preparation::Luma, &primaries, Channels::Bgr), [29, 150, 76]);
        assert_eq!(prepare(Preparation::Luma, &[255, 0, 0, 9], Channels::Rgba), [76]);
        assert_eq!(prepare(Preparation::Gamma, &primaries, Channels::Rgb), [85, 85, 85]);
        assert_eq!(prepare(Preparation::Gamma, &[0, 128, 255], Channels::Grey), [0, 186, 255]);
        assert_eq!(prepare(Preparation::Equalise, &[9, 7, 8, 10], Channels::Grey), [170, 0, 85, 255]);
        assert_eq!(prepare(Preparation::Equalise, &[7, 7], Channels::Grey), [7, 7]);
    }
}
