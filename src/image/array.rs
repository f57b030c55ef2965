//! Images that are held in `ndarray` arrays.

use ndarray::{ArrayView, Dimension};

use super::{Channels, ImageView};
use crate::error::ensure;
use crate::{Error, Result};

impl<'a> ImageView<'a> {
    /// Borrows an array of shape (height, width, channels), or (height, width) for grey.
    ///
    /// It must be in row-major order with no gaps. `as_standard_layout` copies any other view into that.
    ///
    /// ```
    /// use boostcascade::image::{Channels, ImageView};
    ///
    /// let pixels = ndarray::array![[1, 2, 3], [4, 5, 6]];
    /// assert_eq!(ImageView::from_array(pixels.view(), Channels::Grey)?.row(1), [4, 5, 6]);
    /// let turned = pixels.t();
    /// let copy = turned.as_standard_layout();
    /// assert_eq!(ImageView::from_array(copy.view(), Channels::Grey)?.row(1), [2, 5]);
    /// # Ok::<(), boostcascade::Error>(())
    /// ```
    pub fn from_array<D: Dimension>(array: ArrayView<'a, u8, D>, channels: Channels) -> Result<Self> {
        let (shape, count) = (array.shape(), channels.count());
        ensure!(
            shape.get(2..) == Some(&[count]) || (shape.len() == 2 && count == 1),
            Input,
            "{channels:?} pixels need the shape (height, width, {count}), not {shape:?}"
        );
        // One slice over a view with gaps would also borrow the gaps, which someone else may be writing.
        let bytes = array.to_slice().ok_or_else(|| {
            Error::Input("the array is not in row-major order with no gaps: use `as_standard_layout`".into())
        })?;
        Self::new(bytes, shape[1], shape[0], channels)
    }
}

#[cfg(test)]
mod tests {
    use ndarray::{Array3, ArrayD, s};

    use super::*;

    #[test]
    fn a_colour_array_is_borrowed() {
        let pixels = Array3::from_shape_fn((4, 2, 3), |(y, x, channel)| (100 * x + 10 * y + channel) as u8);
        let view = ImageView::from_array(pixels.slice(s![1..3, .., ..]), Channels::Bgr).unwrap();
        assert_eq!((view.width(), view.height()), (2, 2));
        assert_eq!(view.row(1), [20, 21, 22, 120, 121, 122]);
    }

    #[test]
    fn other_shapes_and_layouts_are_refused() {
        for shape in [&[][..], &[6], &[4, 6], &[3, 4, 6], &[4, 6, 4], &[4, 6, 3, 1]] {
            let error = ImageView::from_array(ArrayD::zeros(shape).view(), Channels::Rgb).unwrap_err();
            assert!(error.to_string().contains("(height, width, 3)"), "{shape:?}");
        }
        let pixels = Array3::zeros((4, 6, 3));
        for view in [pixels.slice(s![.., 1.., ..]), pixels.slice(s![.., .., ..;-1])] {
            let error = ImageView::from_array(view, Channels::Rgb).unwrap_err();
            assert!(error.to_string().contains("as_standard_layout"));
        }
    }
}
