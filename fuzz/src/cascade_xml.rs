//! OpenCV's XML: what loads must survive being written, and run in both scans.
#![no_main]

use boostcascade::model::xml::XmlCascade;
use boostcascade::scan::opencv::{CascadeClassifier, Options};
use boostcascade::{InstructionSet, Threads};
use boostcascade_fuzz::{Trial, run};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Ok(cascade) = XmlCascade::parse(input) else { return };
    assert_eq!(XmlCascade::parse(cascade.to_xml().as_bytes()).unwrap(), cascade);
    let (trial, classifier) = (Trial::new(cascade.window(), input), CascadeClassifier::new(&cascade));
    let options = Options {
        scale_factor: 1.5,
        min_neighbors: trial.choice as u32 % 2,
        threads: Threads::ONE,
        ..Options::default()
    };
    let found = |simd| classifier.detect(trial.image(), &Options { simd, ..options }).unwrap();
    assert_eq!(found(trial.simd), found(Some(InstructionSet::available()[0])));
    run(cascade.into(), input);
});

// Changed bytes seldom leave a file that loads, so most inputs get another number instead.
libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    const EXTREMES: [&str; 8] = ["3e38", "-3e38", "1e-45", "1e9", "-1", "1024", "257", "2147483647"];
    let is_digit = |at: usize| data[at].is_ascii_digit();
    let starts: Vec<_> = (1..size).filter(|&at| is_digit(at) && b" >-".contains(&data[at - 1])).collect();
    let [kind, place, value] = [seed % 4, seed >> 2 & 0xfff, seed >> 14].map(|bits| bits as usize);
    if kind == 0 || starts.is_empty() {
        return libfuzzer_sys::fuzzer_mutate(data, size, most);
    }
    let start = starts[place % starts.len()];
    let end = (start..size).find(|&at| b" <".contains(&data[at])).unwrap_or(size);
    let number = match kind {
        1 => EXTREMES[value % EXTREMES.len()].to_owned(),
        _ => ((value >> 3) % (2 << (value % 8))).to_string(),
    };
    let changed = [&data[..start], number.as_bytes(), &data[end..size]].concat();
    let size = changed.len().min(most);
    data[..size].copy_from_slice(&changed[..size]);
    size
});
