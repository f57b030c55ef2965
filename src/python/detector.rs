//! A model, as Python sees it.

use std::path::PathBuf;

use numpy::{PyArray1, PyArray2, PyArray3, PyArrayMethods, PyReadonlyArrayDyn};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use super::arrays::{Boxes, boxes, grey_view, image_view, patch_array};
use super::choices::{FAMILIES, PREPARATIONS, name_of, named};
use super::interrupts::interruptible;
use crate::boost::{MiningJob, mine};
use crate::features::Family;
use crate::image::{GreyImage, Size};
use crate::model::{Cascade, Classifier, ESTIMATES, Framing, LANDMARKS, Refiner, Regressor, Scoring};
use crate::{DetectOptions, Detector, InstructionSet, Result, Threads};

type Rectangles = Vec<(u8, u8, u8, u8, i8)>;

#[pyclass(frozen, module = "boostcascade._native")]
pub(super) struct Model(pub Detector);

impl Model {
    pub fn cascade(&self) -> Result<&Cascade> {
        self.0.model().last_cascade()
    }

    /// The size of the patches that the last cascade judges.
    pub fn patch_size(&self) -> Size {
        self.cascade().map_or(self.0.scanner.window, Cascade::window)
    }

    pub fn changed(&self, change: impl FnOnce(&mut crate::model::Model)) -> PyResult<Self> {
        let mut model = self.0.model().clone();
        change(&mut model);
        Ok(Self(Detector::new(model)?))
    }
}

#[pymethods]
impl Model {
    #[new]
    fn new(bytes: &[u8]) -> PyResult<Self> {
        Ok(Self(Detector::new(crate::model::Model::from_bytes(bytes)?)?))
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyBytes>,) {
        (self.to_bytes(py),)
    }

    #[staticmethod]
    fn load(name_or_path: PathBuf) -> PyResult<Self> {
        Ok(Self(Detector::load(name_or_path)?))
    }

    #[staticmethod]
    fn untrained(
        features: &str,
        window: (usize, usize),
        box_size: [f32; 2],
        min_size: f32,
        scale_step: f32,
        roll_step: f32,
        preparation: &str,
    ) -> PyResult<Self> {
        let window = Size { width: window.0, height: window.1 };
        let classifier = Classifier::Tables(Cascade::new(window, named(FAMILIES, features)?, Vec::new())?);
        let framing = Framing {
            object: box_size,
            min_size,
            scale_step,
            roll_step,
            preparation: named(PREPARATIONS, preparation)?,
        };
        Ok(Self(Detector::new(crate::model::Model {
            classifier,
            framing,
            refiners: Vec::new(),
            scoring: Scoring::default(),
            card: String::new(),
        })?))
    }

    fn to_bytes<'py>(&self, py: Python<'py>) -> Bound<'py, PyBytes> {
        PyBytes::new(py, &self.0.model().to_bytes())
    }

    fn to_xml(&self) -> PyResult<String> {
        Ok(self.0.model().to_opencv()?.to_xml())
    }

    fn finished(&self, scoring: [f32; 3], card: String) -> PyResult<Self> {
        let [centre, spread, threshold] = scoring;
        self.changed(|model| (model.scoring, model.card) = (Scoring { centre, spread, threshold }, card))
    }

    fn truncated(&self, count: usize) -> PyResult<Self> {
        let cascade = self.cascade()?.truncated(count);
        self.changed(|model| model.set_last_cascade(cascade))
    }

    fn with_last_threshold(&self, threshold: i16) -> PyResult<Self> {
        let mut cascade = self.cascade()?.clone();
        cascade.set_last_threshold(threshold);
        self.changed(|model| model.set_last_cascade(cascade))
    }

    fn with_refiner(
        &self,
        window: (usize, usize),
        object_width: f32,
        carry: f32,
        is_branch: bool,
    ) -> PyResult<Self> {
        let cascade = Cascade::new(Size { width: window.0, height: window.1 }, Family::Edges, Vec::new())?;
        self.changed(|model| {
            model.refiners.push(Refiner {
                object_width,
                cascade,
                regressor: Regressor::default(),
                carry,
                is_branch,
            })
        })
    }

    fn with_regressor(
        &self,
        weights: Vec<[i8; ESTIMATES]>,
        scales: [f32; ESTIMATES],
        biases: [f32; ESTIMATES],
        has_landmarks: bool,
    ) -> PyResult<Self> {
        let regressor = Regressor { weights, scales, biases, has_landmarks };
        self.changed(|model| {
            model.refiners.iter_mut().last().into_iter().for_each(|last| last.regressor = regressor.clone())
        })
    }

    fn with_last_branch_alone(&self) -> PyResult<Self> {
        self.changed(|model| {
            if let Some(first) = model.refiners.iter().rposition(|refiner| !refiner.is_branch) {
                model.refiners.drain(first..model.refiners.len() - 1);
                model.refiners[first].is_branch = false;
            }
        })
    }

    fn up_to_refiner(&self, count: usize) -> PyResult<Self> {
        self.changed(|model| model.refiners.truncate(count))
    }

    #[getter]
    fn refiners(&self) -> usize {
        self.0.model().refiners.len()
    }

    #[getter]
    fn has_landmarks(&self) -> bool {
        self.0.model().has_landmarks()
    }

    #[getter]
    fn window(&self) -> (usize, usize) {
        (self.patch_size().width, self.patch_size().height)
    }

    #[getter]
    fn box_size(&self) -> (f32, f32) {
        self.0.model().framing.object.into()
    }

    #[getter]
    fn min_size(&self) -> f32 {
        self.0.model().framing.min_size
    }

    #[getter]
    fn threshold(&self) -> f32 {
        self.0.model().scoring.threshold
    }

    #[getter]
    fn last_threshold(&self) -> PyResult<i16> {
        Ok(self.cascade()?.weaks().last().map_or(0, |weak| weak.threshold))
    }

    #[getter]
    fn preparation(&self) -> &'static str {
        name_of(PREPARATIONS, self.0.model().framing.preparation)
    }

    #[getter]
    fn card(&self) -> &str {
        &self.0.model().card
    }

    #[getter]
    fn features(&self) -> &'static str {
        self.cascade().map_or("opencv", |cascade| name_of(FAMILIES, cascade.family()))
    }

    #[getter]
    fn weak_count(&self) -> usize {
        match &self.0.model().classifier {
            Classifier::OpenCv(cascade) => cascade.weak_count(),
            _ => self.cascade().map_or(0, |cascade| cascade.weaks().len()),
        }
    }

    fn weaks(&self) -> PyResult<Vec<(Rectangles, Vec<i8>, i16)>> {
        let describe = |weak: &crate::model::Weak| {
            let rectangles =
                weak.feature.rectangles().into_iter().map(|([x, y, w, h], sign)| (x, y, w, h, sign));
            (rectangles.collect(), weak.votes.clone(), weak.threshold)
        };
        Ok(self.cascade()?.weaks().iter().map(describe).collect())
    }

    #[pyo3(signature = (image, bgr=false, min_size=None, max_size=None, threshold=None, angles=Vec::new(), region=None, threads=0))]
    #[allow(clippy::too_many_arguments)]
    fn detect<'py>(
        &self,
        image: PyReadonlyArrayDyn<'py, u8>,
        bgr: bool,
        min_size: Option<f32>,
        max_size: Option<f32>,
        threshold: Option<f32>,
        angles: Vec<f32>,
        region: Option<[f32; 4]>,
        threads: usize,
    ) -> PyResult<Bound<'py, PyArray2<f32>>> {
        let options = DetectOptions {
            min_size,
            max_size,
            threshold,
            angles,
            region,
            threads: Threads::new(threads),
            simd: None,
        };
        let view = image_view(&image, bgr)?;
        let found = interruptible(image.py(), || self.0.detect(view, &options))?;
        let rows = found.iter().flat_map(|found| {
            found
                .xywh
                .into_iter()
                .chain([found.score, found.angle, found.strength])
                .chain(found.landmarks.unwrap_or_default().into_iter().flatten())
        });
        PyArray1::from_iter(image.py(), rows).reshape([found.len(), 7 + 2 * LANDMARKS])
    }

    fn prepare<'py>(&self, image: PyReadonlyArrayDyn<'py, u8>) -> PyResult<Bound<'py, PyArray2<u8>>> {
        let (view, simd, mut buffer) =
            (image_view(&image, false)?, InstructionSet::preferred()?, GreyImage::default());
        let pixels = image.py().detach(|| {
            let grey = self.0.model().framing.preparation.apply(view, &mut buffer, simd, Threads::ONE);
            (0..grey.height()).map(|y| grey.row(y)).collect::<Vec<_>>().concat()
        });
        PyArray1::from_vec(image.py(), pixels).reshape([view.height(), view.width()])
    }

    #[allow(clippy::too_many_arguments)]
    fn mine<'py>(
        &self,
        grey: PyReadonlyArrayDyn<'py, u8>,
        objects: Boxes,
        ignored: Boxes,
        disguise: bool,
        suspect_margin: f32,
        limit: usize,
        seed: u64,
    ) -> PyResult<(Bound<'py, PyArray3<u8>>, usize, usize)> {
        let job = MiningJob {
            image: grey_view(&grey)?,
            objects: &boxes(&objects)?,
            ignored: &boxes(&ignored)?,
            disguise,
            suspect_margin,
            limit,
            seed,
        };
        let mined = interruptible(grey.py(), || mine(&self.0, job))?;
        Ok((patch_array(grey.py(), mined.patches, self.patch_size())?, mined.accepted, mined.windows))
    }
}
