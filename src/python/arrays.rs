//! NumPy arrays as image views.

use numpy::{PyReadonlyArrayDyn, PyUntypedArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::image::{Channels, ImageView};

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
