//! What `boostcascade.integral` is built on.

use numpy::{PyArray2, PyArrayMethods, PyReadonlyArrayDyn};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::arrays::image_view;
use crate::InstructionSet;
use crate::image::IntegralKind;

/// A smaller table is made in a few microseconds, too few to give up the GIL for.
const ENTRIES_WITH_GIL: usize = 1 << 14;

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
    // NumPy asks for huge pages, without which a large table is mostly page faults.
    // SAFETY: `fill` writes every entry, and reads only those that it has written.
    let table = unsafe { PyArray2::new(py, [grey.height() + 1, grey.width() + 1], false) };
    // SAFETY: the array was just made, so nothing else refers to its entries.
    let values = unsafe { table.as_slice_mut() }?;
    if values.len() < ENTRIES_WITH_GIL {
        kind.fill(grey, values, simd);
    } else {
        py.detach(|| kind.fill(grey, values, simd));
    }
    Ok(table)
}

pub(super) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(integral_image, module)?)
}
