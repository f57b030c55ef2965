//! The steps of training, as Python sees them.

use numpy::{PyArray1, PyArray3, PyArrayMethods, PyReadonlyArray3, PyReadonlyArrayDyn};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use super::arrays::{Boxes, boxes, flattened, grey_view, patch_array};
use super::choices::{CLASSES, named};
use super::depth::DepthModel;
use super::detector::Model;
use super::interrupts::interruptible;
use crate::Threads;
use crate::boost::{self, Effort, Jitter, Learner, Poses, Ranked, Settings, Weighting};
use crate::image::Size;
use crate::model::{ESTIMATES, Regressor};
use crate::scan::Landmarks;

#[pyclass(module = "boostcascade._native")]
pub(super) struct Objects {
    pool: boost::Objects,
    window: Size,
    jitter: Jitter,
}

#[pymethods]
impl Objects {
    #[new]
    fn new(model: &Model, degrees: f64, stretch: f64, mirror: bool, wear: f64) -> PyResult<Self> {
        let pool = boost::Objects::new(model.0.clone());
        Ok(Self { pool, window: model.patch_size(), jitter: Jitter { degrees, stretch, mirror, wear } })
    }

    #[pyo3(signature = (grey, objects, landmarks=Vec::new()))]
    fn add(
        &mut self,
        grey: PyReadonlyArrayDyn<u8>,
        objects: Boxes,
        landmarks: Vec<Landmarks>,
    ) -> PyResult<()> {
        Ok(self.pool.add(grey_view(&grey)?, &boxes(&objects)?, &landmarks)?)
    }

    fn poses<'py>(
        &self,
        py: Python<'py>,
        count: usize,
        seed: u64,
        threads: usize,
    ) -> PyResult<Bound<'py, PyTuple>> {
        let Poses { descriptors, estimates } =
            interruptible(py, || self.pool.poses(count, self.jitter, seed, Threads::new(threads)))?;
        let count = estimates.len();
        let descriptors =
            PyArray1::from_vec(py, descriptors).reshape([count, Regressor::descriptor_len(self.window)])?;
        (descriptors, PyArray1::from_vec(py, estimates.concat()).reshape([count, ESTIMATES])?)
            .into_pyobject(py)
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
        let patches = interruptible(py, || {
            self.pool.draw(count, neighbours, self.jitter, seed, Threads::new(threads))
        })?;
        patch_array(py, patches, self.window)
    }
}

/// Read by name from Python's options object.
#[derive(FromPyObject)]
struct Options {
    learner: String,
    segments: usize,
    search_samples: usize,
    candidates: usize,
    open_list: usize,
    search_steps: usize,
    granule_cost: f32,
    granules_per_sign: usize,
}

#[derive(FromPyObject, IntoPyObject)]
enum AnyModel {
    Pictures(Py<Model>),
    Depth(Py<DepthModel>),
}

enum Steps {
    Pictures(Box<boost::Trainer>, Py<Model>),
    Depth(Box<boost::DepthTrainer>),
}

/// The two trainers have the same steps.
macro_rules! either {
    ($steps:expr, $trainer:ident => $body:expr) => {
        match $steps {
            Steps::Pictures($trainer, _) => $body,
            Steps::Depth($trainer) => $body,
        }
    };
}

impl std::ops::Deref for Steps {
    type Target = boost::WorkingSet;

    fn deref(&self) -> &Self::Target {
        either!(self, trainer => trainer)
    }
}

#[pyclass(module = "boostcascade._native")]
pub(super) struct Trainer {
    steps: Steps,
}

#[pymethods]
impl Trainer {
    #[new]
    fn new(start: AnyModel, options: Options, seed: u64, threads: usize) -> PyResult<Self> {
        let Options { segments, candidates, granule_cost, .. } = options;
        let learners = [
            ("table", Learner::Table),
            ("bayes", Learner::Bayes(segments)),
            ("stump", Learner::Stump),
            ("discrete", Learner::Discrete),
        ];
        let effort = Effort {
            samples: options.search_samples,
            candidates,
            open: options.open_list,
            steps: options.search_steps,
            granule_cost,
            granules_per_sign: options.granules_per_sign,
        };
        let settings = Settings {
            learner: named(&learners, &options.learner)?,
            effort,
            seed,
            threads: Threads::new(threads),
        };
        let steps = match start {
            AnyModel::Pictures(start) => {
                Steps::Pictures(boost::Trainer::new(start.get().cascade()?.clone(), settings)?.into(), start)
            }
            AnyModel::Depth(start) => {
                Steps::Depth(boost::DepthTrainer::new(start.get().0.model().clone(), settings)?.into())
            }
        };
        Ok(Self { steps })
    }

    fn model(&self, py: Python) -> PyResult<AnyModel> {
        match &self.steps {
            Steps::Pictures(trainer, start) => {
                let model = start.get().changed(|model| model.set_last_cascade(trainer.cascade().clone()))?;
                Py::new(py, model).map(AnyModel::Pictures)
            }
            Steps::Depth(trainer) => {
                Py::new(py, DepthModel::of(trainer.model().clone())?).map(AnyModel::Depth)
            }
        }
    }

    fn __len__(&self) -> usize {
        match &self.steps {
            Steps::Pictures(trainer, _) => trainer.cascade().weaks().len(),
            Steps::Depth(trainer) => trainer.model().weaks.len(),
        }
    }

    fn set_samples(&mut self, kind: &str, patches: PyReadonlyArray3<u8>) -> PyResult<()> {
        let (class, pixels) = (named(CLASSES, kind)?, flattened(&patches));
        Ok(patches.py().detach(|| either!(&mut self.steps, trainer => trainer.set_samples(class, pixels)))?)
    }

    fn set_validation(&mut self, patches: PyReadonlyArray3<u8>, neighbours: bool) -> PyResult<()> {
        let around =
            if matches!(self.steps, Steps::Depth(_)) { boost::HEAD_NEIGHBOURS } else { boost::NEIGHBOURS };
        let (pixels, windows) = (flattened(&patches), if neighbours { around } else { 1 });
        Ok(patches
            .py()
            .detach(|| either!(&mut self.steps, trainer => trainer.set_validation(pixels, windows)))?)
    }

    fn set_weighting(&mut self, kind: &str, sharpness: f64, outliers: f64, fading: f64) -> PyResult<()> {
        let (class, weighting) = (named(CLASSES, kind)?, Weighting { sharpness, outliers, fading });
        Ok(either!(&mut self.steps, trainer => trainer.set_weighting(class, weighting))?)
    }

    fn live(&self, kind: &str) -> PyResult<usize> {
        Ok(self.steps.live(named(CLASSES, kind)?))
    }

    fn heaviest<'py>(&self, py: Python<'py>, kind: &str) -> PyResult<Bound<'py, PyTuple>> {
        let Ranked { patches, weights, sums } = self.steps.heaviest(named(CLASSES, kind)?);
        let patches = patch_array(py, patches, self.steps.patch())?;
        (patches, PyArray1::from_vec(py, weights), PyArray1::from_vec(py, sums)).into_pyobject(py)
    }

    fn start_stage(&mut self) {
        either!(&mut self.steps, trainer => trainer.start_stage());
    }

    fn start_second_look(&mut self, py: Python) -> PyResult<()> {
        let Steps::Depth(trainer) = &mut self.steps else {
            return Err(crate::Error::Input("only depth models have a second look".into()).into());
        };
        Ok(py.detach(|| trainer.start_second_look())?)
    }

    fn boost(&mut self, py: Python, shrinkage: f32) -> PyResult<f32> {
        Ok(py.detach(|| either!(&mut self.steps, trainer => trainer.boost(shrinkage)))?)
    }

    fn detection_rate(&self) -> f64 {
        self.steps.detection_rate()
    }

    fn threshold_for(&self, detection_rate: f64, slack: f64) -> i16 {
        self.steps.threshold_for(detection_rate, slack)
    }

    fn false_positive_rate(&self, threshold: i16) -> f64 {
        self.steps.false_positive_rate(threshold)
    }

    fn reject_below(&mut self, threshold: i16) {
        either!(&mut self.steps, trainer => trainer.reject_below(threshold));
    }
}
