//! What `boostcascade.integral` is built on.

use numpy::{IntoPyArray, PyArray2, PyArrayMethods, PyReadonlyArrayDyn};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::arrays::image_view;
use crate::InstructionSet;
use crate::image::{IntegralImage, IntegralKind};

#[pyfunction]
fn integral_image<'py>(
    image: PyReadonlyArrayDyn<'py, u8>,
    kind: &str,
) -> PyResult<Bound<'py, PyArray2<u32>>> {
    let kind = match kind {
        "upright" => IntegralKind::Upright,
        "squared" => IntegralKind::Squared,
        "tilted" => IntegralKind::Tilted,
        _ => return Err(PyValueError::new_err(format!("there is no {kind:?} integral image"))),
    };
    let grey = image_view(&image, false)?.as_grey();
    let grey = grey.ok_or_else(|| PyValueError::new_err("an integral image is made from a grey image"))?;
    let (py, simd) = (image.py(), InstructionSet::preferred()?);
    let values = py.detach(|| IntegralImage::new(grey, kind, simd).into_values());
    values.into_pyarray(py).reshape([grey.height() + 1, grey.width() + 1])
}

pub(super) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(integral_image, module)?)
}
