//! NumPy arrays in and out.

use numpy::{
    PyArray1, PyArray3, PyArrayMethods, PyReadonlyArray2, PyReadonlyArray3, PyReadonlyArrayDyn,
    PyUntypedArrayMethods,
};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::image::{Channels, GreyView, ImageView, Size};

/// Views a C-contiguous array of shape (h, w), (h, w, 1), (h, w, 3) or (h, w, 4).
pub(super) fn image_view<'a>(array: &'a PyReadonlyArrayDyn<'_, u8>, bgr: bool) -> PyResult<ImageView<'a>> {
    let (height, width, channels) = match *array.shape() {
        [height, width] | [height, width, 1] => (height, width, Channels::Grey),
        [height, width, 3] => (height, width, if bgr { Channels::Bgr } else { Channels::Rgb }),
        [height, width, 4] => (height, width, if bgr { Channels::Bgra } else { Channels::Rgba }),
        ref shape => {
            let message = format!("an image has the shape (h, w), (h, w, 3) or (h, w, 4), not {shape:?}");
            return Err(PyValueError::new_err(message));
        }
    };
    if !array.is_c_contiguous() {
        return Err(PyValueError::new_err("the image array is not C-contiguous"));
    }
    Ok(ImageView::new(array.as_slice()?, width, height, channels)?)
}

pub(super) fn grey_view<'a>(array: &'a PyReadonlyArrayDyn<'_, u8>) -> PyResult<GreyView<'a>> {
    image_view(array, false)?.as_grey().ok_or_else(|| PyValueError::new_err("the image must be grey"))
}

pub(super) type Boxes<'py> = PyReadonlyArray2<'py, f32>;

pub(super) fn boxes(array: &Boxes) -> PyResult<Vec<[f32; 4]>> {
    if array.shape()[1] != 4 {
        return Err(PyValueError::new_err("boxes have the shape (n, 4)"));
    }
    Ok(array.as_array().rows().into_iter().map(|row| [row[0], row[1], row[2], row[3]]).collect())
}

pub(super) fn patch_array(py: Python, patches: Vec<u8>, window: Size) -> PyResult<Bound<PyArray3<u8>>> {
    let shape = [patches.len() / window.area(), window.height, window.width];
    PyArray1::from_vec(py, patches).reshape(shape)
}

pub(super) fn flattened(patches: &PyReadonlyArray3<u8>) -> Vec<u8> {
    let patches = patches.as_array();
    patches.as_slice().map_or_else(|| patches.iter().copied().collect(), <[u8]>::to_vec)
}
