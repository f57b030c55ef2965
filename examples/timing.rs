//! The Rust side of `benchmarks/speed.py`, which starts it and feeds it.
//!
//! Each line of standard input is a job, with tabs between its words: the number of calls, the kind
//! of call, and its arguments. The answer is a line with the median seconds of a call.

use std::error::Error;
use std::hint::black_box;
use std::str::{FromStr, Split};
use std::time::Instant;

use boostcascade::image::{Channels, DepthImage, ImageView, IntegralImage, IntegralKind};
use boostcascade::model::xml::XmlCascade;
use boostcascade::scan::opencv::{CascadeClassifier, Detection, Options, group_rectangles};
use boostcascade::{DepthDetector, DepthOptions, DetectOptions, Detector, InstructionSet, Threads};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

struct Words<'a>(Split<'a, char>);

impl Words<'_> {
    fn next<T: FromStr<Err: Error + 'static>>(&mut self) -> Result<T> {
        Ok(self.0.next().ok_or("the job has too few words")?.parse()?)
    }

    fn file(&mut self) -> Result<Vec<u8>> {
        Ok(std::fs::read(self.next::<String>()?)?)
    }

    fn image<'a>(&mut self, bytes: &'a [u8]) -> Result<ImageView<'a>> {
        let (height, width): (usize, usize) = (self.next()?, self.next()?);
        let channels = if bytes.len() == width * height { Channels::Grey } else { Channels::Bgr };
        Ok(ImageView::new(bytes, width, height, channels)?)
    }
}

fn median<T>(calls: usize, mut call: impl FnMut() -> boostcascade::Result<T>) -> Result<f64> {
    call()?;
    let mut seconds = Vec::new();
    for _ in 0..calls {
        let start = Instant::now();
        black_box(call()?);
        seconds.push(start.elapsed().as_secs_f64());
    }
    Ok(*seconds.select_nth_unstable_by(calls / 2, f64::total_cmp).1)
}

fn time(mut words: Words) -> Result<f64> {
    let (calls, kind): (usize, String) = (words.next()?, words.next()?);
    let classifier = |path: &str| -> boostcascade::Result<_> {
        let xml =
            std::fs::read(path).map_err(|source| boostcascade::Error::Io { path: path.into(), source })?;
        Ok(CascadeClassifier::new(&XmlCascade::parse(&xml)?))
    };
    let subject: String = words.next()?;
    match kind.as_str() {
        "load" => median(calls, || Detector::load(&subject)),
        "load classifier" => median(calls, || classifier(&subject)),
        "detect" => {
            let (detector, bytes) = (Detector::load(subject)?, words.file()?);
            let image = words.image(&bytes)?;
            let options = DetectOptions {
                min_size: Some(words.next()?),
                threads: Threads::new(words.next()?),
                angles: words.0.map(str::parse).collect::<std::result::Result<_, _>>()?,
                ..DetectOptions::default()
            };
            median(calls, || detector.detect(image, &options))
        }
        "classify" => {
            let (classifier, bytes) = (classifier(&subject)?, words.file()?);
            let (image, side, threads) = (words.image(&bytes)?, words.next()?, Threads::new(words.next()?));
            let options = Options { min_size: (side, side), threads, ..Options::default() };
            median(calls, || classifier.detect(image, &options))
        }
        "group" => {
            let values: Vec<_> =
                words.file()?.as_chunks().0.iter().copied().map(i32::from_ne_bytes).collect();
            let hit = |&xywh| Detection { xywh, count: 1, weight: 0.0 };
            let (hits, threshold): (Vec<_>, _) =
                (values.as_chunks().0.iter().map(hit).collect(), subject.parse()?);
            median(calls, || group_rectangles(hits.clone(), threshold, 0.2))
        }
        "integrate" => {
            let (bytes, simd) = (words.file()?, InstructionSet::preferred()?);
            let image = words.image(&bytes)?.as_grey().ok_or("the image is not grey")?;
            let kind = match subject.as_str() {
                "upright" => IntegralKind::Upright,
                "squared" => IntegralKind::Squared,
                _ => IntegralKind::Tilted,
            };
            let mut table = IntegralImage::default();
            median(calls, || {
                table.compute(image, kind, simd);
                Ok(table.at(0, 0))
            })
        }
        "depth" => {
            let depths: Vec<_> =
                words.file()?.as_chunks().0.iter().copied().map(u16::from_ne_bytes).collect();
            let (height, width, focal_px) = (words.next()?, words.next()?, words.next()?);
            let detector = DepthDetector::load(subject)?;
            let options = DepthOptions { threads: Threads::ONE, ..DepthOptions::default() };
            median(calls, || {
                detector.detect(
                    &DepthImage::new(&depths, width, height, 1.0)?.with_focal_length(focal_px)?,
                    &options,
                )
            })
        }
        _ => Err(format!("there is no job called {kind:?}").into()),
    }
}

fn main() -> Result<()> {
    for line in std::io::stdin().lines() {
        println!("{}", time(Words(line?.split('\t')))?);
    }
    Ok(())
}
