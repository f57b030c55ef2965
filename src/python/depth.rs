//! Depth frames and models, as Python sees them. A model has the methods that the training loop
//! calls on one for pictures.

use std::path::PathBuf;

use numpy::{Element, PyArray1, PyArray2, PyArray3, PyArrayMethods, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use super::arrays::{Boxes, boxes, patch_array};
use super::choices::{name_of, named};
use super::interrupts::interruptible;
use crate::boost::{self, Jitter, MiningJob, mine_depth};
use crate::error::ensure;
use crate::features::{Block, DepthFamily, DepthFeature};
use crate::image::{DepthImage, Size};
use crate::model::{self, DepthWeak, Scoring, SizePolynomial, Sizing};
use crate::{DepthDetector, DepthOptions, Head, Result, Threads};

const FAMILIES: &[(&str, DepthFamily)] =
    &[("depth-difference", DepthFamily::Differences), ("depth-mct", DepthFamily::Census)];

type Polynomial = ([f32; 3], [f32; 2]);
type Rectangles = Vec<(u8, u8, u8, u8, i8)>;

#[derive(FromPyObject)]
enum Depths<'py> {
    Whole(PyReadonlyArray2<'py, u16>),
    Real(PyReadonlyArray2<'py, f32>),
}

#[pyclass(frozen, module = "boostcascade._native")]
struct DepthFrame(DepthImage);

fn converted<T: Element + Copy + Into<f32>>(array: &PyReadonlyArray2<T>, unit_mm: f32) -> Result<DepthImage> {
    let values = array.as_slice().ok().filter(|_| array.is_c_contiguous());
    ensure!(values.is_some(), Input, "the depth array is not C-contiguous");
    DepthImage::new(values.unwrap_or_default(), array.shape()[1], array.shape()[0], unit_mm)
}

#[pymethods]
impl DepthFrame {
    #[new]
    fn new(depths: Depths, unit_mm: f32, focal_px: Option<f32>) -> PyResult<Self> {
        let image = match depths {
            Depths::Whole(array) => converted(&array, unit_mm),
            Depths::Real(array) => converted(&array, unit_mm),
        }?;
        Ok(Self(if let Some(focal_px) = focal_px { image.with_focal_length(focal_px)? } else { image }))
    }

    fn millimetres<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray2<u16>>> {
        PyArray1::from_slice(py, self.0.millimetres()).reshape([self.0.height(), self.0.width()])
    }

    #[getter]
    fn size(&self) -> (usize, usize) {
        (self.0.width(), self.0.height())
    }

    #[getter]
    fn focal_px(&self) -> Option<f32> {
        self.0.focal_px()
    }

    #[getter]
    fn nbytes(&self) -> usize {
        size_of_val(self.0.millimetres())
    }
}

#[pyclass(frozen, module = "boostcascade._native")]
pub(super) struct DepthModel(pub DepthDetector);

impl DepthModel {
    pub fn of(model: model::DepthModel) -> PyResult<Self> {
        Ok(Self(DepthDetector::new(model)?))
    }

    fn changed(&self, change: impl FnOnce(&mut model::DepthModel)) -> PyResult<Self> {
        let mut model = self.0.model().clone();
        change(&mut model);
        Self::of(model)
    }

    fn sample_size(&self) -> Size {
        self.0.model().family.sample_size()
    }
}

#[pymethods]
impl DepthModel {
    #[new]
    fn new(bytes: &[u8]) -> PyResult<Self> {
        Self::of(model::DepthModel::from_bytes(bytes)?)
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyBytes>,) {
        (self.to_bytes(py),)
    }

    #[staticmethod]
    fn load(name_or_path: PathBuf) -> PyResult<Self> {
        Ok(Self(DepthDetector::load(name_or_path)?))
    }

    #[staticmethod]
    fn is_at(name_or_path: PathBuf) -> bool {
        model::DepthModel::is_at(name_or_path)
    }

    #[staticmethod]
    fn untrained(
        features: &str,
        head_radius: f32,
        window_scale: f32,
        strides: u8,
        clearance: f32,
        distances: [f32; 2],
        polynomial: Option<Polynomial>,
    ) -> PyResult<Self> {
        let polynomial =
            polynomial.map(|(coefficients, distances)| SizePolynomial { coefficients, distances });
        Self::of(model::DepthModel {
            family: named(FAMILIES, features)?,
            weaks: Vec::new(),
            sizing: Sizing { head_radius, window_scale, strides, clearance, distances, polynomial },
            scoring: Scoring::default(),
            card: String::new(),
        })
    }

    fn to_bytes<'py>(&self, py: Python<'py>) -> Bound<'py, PyBytes> {
        PyBytes::new(py, &self.0.model().to_bytes())
    }

    fn finished(&self, scoring: [f32; 3], card: String) -> PyResult<Self> {
        let [centre, spread, threshold] = scoring;
        self.changed(|model| (model.scoring, model.card) = (Scoring { centre, spread, threshold }, card))
    }

    fn truncated(&self, count: usize) -> PyResult<Self> {
        self.changed(|model| model.weaks.truncate(count))
    }

    fn with_last_threshold(&self, threshold: i16) -> PyResult<Self> {
        self.changed(|model| model.set_last_threshold(threshold))
    }

    #[getter]
    fn window(&self) -> (usize, usize) {
        (self.sample_size().width, self.sample_size().height)
    }

    #[getter]
    fn cells(&self) -> usize {
        self.0.model().family.cells()
    }

    #[getter]
    fn sizing(&self) -> (f32, f32, u8, [f32; 2], Option<Polynomial>) {
        let Sizing { head_radius, window_scale, strides, distances, polynomial, .. } = self.0.model().sizing;
        (
            head_radius,
            window_scale,
            strides,
            distances,
            polynomial.map(|fit| (fit.coefficients, fit.distances)),
        )
    }

    #[getter]
    fn clearance(&self) -> f32 {
        self.0.model().sizing.clearance
    }

    #[getter]
    fn second_look(&self) -> usize {
        self.0.model().weaks.iter().filter(|weak| weak.feature.reads_relief()).count()
    }

    #[getter]
    fn refiners(&self) -> usize {
        0
    }

    #[getter]
    fn threshold(&self) -> f32 {
        self.0.model().scoring.threshold
    }

    #[getter]
    fn last_threshold(&self) -> i16 {
        self.0.model().last_threshold()
    }

    #[getter]
    fn card(&self) -> &str {
        &self.0.model().card
    }

    #[getter]
    fn features(&self) -> &'static str {
        name_of(FAMILIES, self.0.model().family)
    }

    #[getter]
    fn weak_count(&self) -> usize {
        self.0.model().weaks.len()
    }

    fn weaks(&self) -> Vec<(Rectangles, Vec<i16>, i16)> {
        let rectangle =
            |(Block { across: [x, right], down: [y, bottom] }, sign)| (x, y, right - x, bottom - y, sign);
        let describe = |weak: &DepthWeak| {
            let blocks = weak.feature.blocks().into_iter();
            let signed: Vec<_> = match weak.feature {
                DepthFeature::Census(_) => blocks.map(|block| (block, 0)).collect(),
                DepthFeature::Differences(_) => {
                    blocks.map(|block| (block, -1)).chain([(Block::CENTRE, 1)]).collect()
                }
                DepthFeature::Relief(bits) => bits.iter().flat_map(|bit| bit.blocks().zip([1, -1])).collect(),
            };
            (signed.into_iter().map(rectangle).collect(), weak.votes.clone(), weak.threshold)
        };
        self.0.model().weaks.iter().map(describe).collect()
    }

    #[pyo3(signature = (frame, min_distance=None, max_distance=None, threshold=None, principal_point=None, threads=0))]
    fn detect<'py>(
        &self,
        frame: &Bound<'py, DepthFrame>,
        min_distance: Option<f32>,
        max_distance: Option<f32>,
        threshold: Option<f32>,
        principal_point: Option<[f32; 2]>,
        threads: usize,
    ) -> PyResult<Bound<'py, PyArray2<f32>>> {
        let (image, threads) = (&frame.get().0, Threads::new(threads));
        let options =
            DepthOptions { min_distance, max_distance, threshold, principal_point, threads, simd: None };
        let heads = interruptible(frame.py(), || self.0.detect(image, &options))?;
        let rows = heads.iter().flat_map(|&Head { detection, distance, position }| {
            let [x, y, _] = position.unwrap_or([f32::NAN; 3]);
            detection.xywh.into_iter().chain([
                detection.score,
                detection.angle,
                detection.strength,
                x,
                y,
                distance,
            ])
        });
        PyArray1::from_iter(frame.py(), rows).reshape([heads.len(), 10])
    }

    #[allow(clippy::too_many_arguments)]
    fn mine<'py>(
        &self,
        frame: &Bound<'py, DepthFrame>,
        objects: Boxes,
        ignored: Boxes,
        disguise: bool,
        suspect_margin: f32,
        limit: usize,
        seed: u64,
    ) -> PyResult<(Bound<'py, PyArray3<u8>>, usize, usize)> {
        let (objects, ignored) = (&boxes(&objects)?, &boxes(&ignored)?);
        let job =
            MiningJob { image: &frame.get().0, objects, ignored, disguise, suspect_margin, limit, seed };
        let mined = frame.py().detach(|| mine_depth(&self.0, job))?;
        Ok((patch_array(frame.py(), mined.patches, self.sample_size())?, mined.accepted, mined.windows))
    }
}

#[pyclass(module = "boostcascade._native")]
struct Heads {
    pool: boost::Heads,
    sample: Size,
    jitter: Jitter,
}

#[pymethods]
impl Heads {
    #[new]
    fn new(model: &DepthModel, degrees: f64, stretch: f64, mirror: bool) -> PyResult<Self> {
        let jitter = Jitter { degrees, stretch, mirror, wear: 0.0 };
        Ok(Self { pool: boost::Heads::new(model.0.model())?, sample: model.sample_size(), jitter })
    }

    fn add(&mut self, frame: &DepthFrame, heads: Boxes) -> PyResult<()> {
        self.pool.add(&frame.0, &boxes(&heads)?);
        Ok(())
    }

    fn __len__(&self) -> usize {
        self.pool.len()
    }

    fn draw<'py>(
        &self,
        py: Python<'py>,
        count: usize,
        neighbours: bool,
        seed: u64,
        threads: usize,
    ) -> PyResult<Bound<'py, PyArray3<u8>>> {
        let samples =
            py.detach(|| self.pool.draw(count, neighbours, self.jitter, seed, Threads::new(threads)))?;
        patch_array(py, samples, self.sample)
    }
}

pub(super) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("MAX_DEPTH_PIXELS", crate::image::MAX_DEPTH_PIXELS)?;
    module.add_class::<DepthFrame>()?;
    module.add_class::<DepthModel>()?;
    module.add_class::<Heads>()
}
