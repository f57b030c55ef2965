//! What `boostcascade.cv` is built on.

use numpy::{IntoPyArray, PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray2, PyReadonlyArrayDyn};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::arrays::image_view;
use super::interrupts::interruptible;
use crate::Threads;
use crate::model::xml::{MAX_XML_BYTES, XmlCascade};
use crate::scan::opencv::{self, CascadeClassifier, Detection, Options};

/// Boxes, counts and weights.
type Columns<'py> = (Bound<'py, PyArray2<i32>>, Bound<'py, PyArray1<i32>>, Bound<'py, PyArray1<f64>>);

fn columns<'py>(py: Python<'py>, found: &[Detection]) -> PyResult<Columns<'py>> {
    let boxes: Vec<i32> = found.iter().flat_map(|found| found.xywh).collect();
    Ok((
        boxes.into_pyarray(py).reshape([found.len(), 4])?,
        PyArray1::from_iter(py, found.iter().map(|found| found.count as i32)),
        PyArray1::from_iter(py, found.iter().map(|found| found.weight)),
    ))
}

#[pyclass(frozen, module = "boostcascade._native")]
struct XmlClassifier(CascadeClassifier);

#[pymethods]
impl XmlClassifier {
    #[new]
    fn new(py: Python, xml: &[u8]) -> PyResult<Self> {
        Ok(py.detach(|| XmlCascade::parse(xml).map(|cascade| Self(CascadeClassifier::new(&cascade))))?)
    }

    fn __getnewargs__(&self) -> (Vec<u8>,) {
        (self.0.cascade().to_xml().into_bytes(),)
    }

    #[getter]
    fn window(&self) -> (usize, usize) {
        self.0.cascade().window()
    }

    #[getter]
    fn stage_count(&self) -> usize {
        self.0.cascade().stage_count()
    }

    fn detect<'py>(
        &self,
        image: PyReadonlyArrayDyn<'py, u8>,
        scale_factor: f64,
        min_neighbors: u32,
        min_size: (usize, usize),
        max_size: (usize, usize),
        threads: usize,
    ) -> PyResult<Columns<'py>> {
        let threads = Threads::new(threads);
        let options = Options { scale_factor, min_neighbors, min_size, max_size, threads, simd: None };
        let (py, view) = (image.py(), image_view(&image, true)?);
        columns(py, &interruptible(py, || self.0.detect(view, &options))?)
    }
}

#[pyfunction]
fn group_rectangles<'py>(
    boxes: PyReadonlyArray2<'py, i32>,
    threshold: u32,
    eps: f64,
) -> PyResult<Columns<'py>> {
    let (py, rows) = (boxes.py(), boxes.as_array());
    if rows.ncols() != 4 {
        return Err(PyValueError::new_err("each rectangle is four whole numbers: x, y, width, height"));
    }
    let detection = |row| Detection { xywh: std::array::from_fn(|i| rows[[row, i]]), count: 1, weight: 0.0 };
    let hits = (0..rows.nrows()).map(detection).collect();
    columns(py, &interruptible(py, || opencv::group_rectangles(hits, threshold, eps))?)
}

pub(super) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("MAX_XML_BYTES", MAX_XML_BYTES)?;
    module.add_class::<XmlClassifier>()?;
    module.add_function(wrap_pyfunction!(group_rectangles, module)?)
}
