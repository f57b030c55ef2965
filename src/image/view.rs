//! Borrowed and owned 8-bit images.

use crate::Result;
use crate::error::ensure;

/// The most pixels an image may have.
pub const MAX_PIXELS: usize = 1 << 28;

/// The bytes of one pixel, in order. Alpha is ignored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channels {
    /// One grey byte.
    Grey,
    /// Red, green, blue.
    Rgb,
    /// Red, green, blue, alpha.
    Rgba,
    /// Blue, green, red: OpenCV's order.
    Bgr,
    /// Blue, green, red, alpha.
    Bgra,
}

impl Channels {
    /// Bytes per pixel.
    pub fn count(self) -> usize {
        match self {
            Self::Grey => 1,
            Self::Rgb | Self::Bgr => 3,
            Self::Rgba | Self::Bgra => 4,
        }
    }
}

/// A borrowed grey or colour image whose rows may be padded.
#[derive(Clone, Copy, Debug)]
pub struct ImageView<'a> {
    bytes: GreyView<'a>,
    channels: Channels,
}

impl<'a> ImageView<'a> {
    /// An image whose rows follow each other with no gap.
    pub fn new(bytes: &'a [u8], width: usize, height: usize, channels: Channels) -> Result<Self> {
        Self::with_stride(bytes, width, height, width.saturating_mul(channels.count()), channels)
    }

    /// An image whose rows start `stride` bytes apart.
    pub fn with_stride(
        bytes: &'a [u8],
        width: usize,
        height: usize,
        stride: usize,
        channels: Channels,
    ) -> Result<Self> {
        ensure!(
            width.max(1).saturating_mul(height.max(1)) <= MAX_PIXELS,
            Input,
            "the image is {width}x{height}; the limit is {MAX_PIXELS} pixels"
        );
        let row = width * channels.count();
        ensure!(stride >= row, Input, "a row takes {row} bytes, but the stride is {stride}");
        let needed =
            if row == 0 || height == 0 { 0 } else { stride.saturating_mul(height - 1).saturating_add(row) };
        ensure!(
            bytes.len() >= needed,
            Input,
            "a {width}x{height} image takes {needed} bytes, but {} were given",
            bytes.len()
        );
        let stride = if row == 0 { 0 } else { stride };
        Ok(Self { bytes: GreyView { pixels: bytes, width: row, height, stride }, channels })
    }

    /// Width in pixels.
    pub fn width(&self) -> usize {
        self.bytes.width / self.channels.count()
    }

    /// Height in pixels.
    pub fn height(&self) -> usize {
        self.bytes.height
    }

    /// The layout of a pixel.
    pub fn channels(&self) -> Channels {
        self.channels
    }

    /// The bytes of row `y`. Panics if there is no such row.
    pub fn row(&self, y: usize) -> &'a [u8] {
        self.bytes.row(y)
    }

    /// The image itself, if it is grey.
    pub fn as_grey(&self) -> Option<GreyView<'a>> {
        (self.channels == Channels::Grey).then_some(self.bytes)
    }

    /// A part of the image. Panics unless it lies inside.
    pub fn crop(&self, x: usize, y: usize, width: usize, height: usize) -> Self {
        let count = self.channels.count();
        Self { bytes: self.bytes.crop(x * count, y, width * count, height), channels: self.channels }
    }
}

/// A borrowed grey image whose rows may be padded.
#[derive(Clone, Copy, Debug)]
pub struct GreyView<'a> {
    pixels: &'a [u8],
    width: usize,
    height: usize,
    stride: usize,
}

impl<'a> GreyView<'a> {
    /// An image whose rows follow each other with no gap.
    pub fn new(pixels: &'a [u8], width: usize, height: usize) -> Result<Self> {
        Ok(ImageView::new(pixels, width, height, Channels::Grey)?.bytes)
    }

    /// Width in pixels.
    #[inline]
    pub fn width(&self) -> usize {
        self.width
    }

    /// Height in pixels.
    #[inline]
    pub fn height(&self) -> usize {
        self.height
    }

    /// The pixels of row `y`. Panics if there is no such row.
    #[inline]
    pub fn row(&self, y: usize) -> &'a [u8] {
        assert!(y < self.height, "row {y} of {}", self.height);
        &self.pixels[y * self.stride..][..self.width]
    }

    /// The bytes from the first pixel on, and the distance between rows.
    pub(crate) fn raw(&self) -> (&'a [u8], usize) {
        (self.pixels, self.stride)
    }

    /// A part of the image. Panics unless it lies inside.
    pub fn crop(&self, x: usize, y: usize, width: usize, height: usize) -> Self {
        assert!(x + width <= self.width && y + height <= self.height, "the crop leaves the image");
        if width == 0 || height == 0 {
            return Self { pixels: &[], width, height, stride: 0 };
        }
        Self { pixels: &self.pixels[y * self.stride + x..], width, height, stride: self.stride }
    }
}

impl<'a> From<GreyView<'a>> for ImageView<'a> {
    fn from(bytes: GreyView<'a>) -> Self {
        Self { bytes, channels: Channels::Grey }
    }
}

/// An owned grey image with no gaps between rows.
#[derive(Clone, Debug, Default)]
pub struct GreyImage {
    pixels: Vec<u8>,
    width: usize,
    height: usize,
}

impl GreyImage {
    /// An image whose pixel at (x, y) is `pixel(x, y)`.
    pub fn from_fn(width: usize, height: usize, mut pixel: impl FnMut(usize, usize) -> u8) -> Self {
        let mut pixels = Vec::with_capacity(width * height);
        for y in 0..height {
            pixels.extend((0..width).map(|x| pixel(x, y)));
        }
        Self { pixels, width, height }
    }

    /// Changes the size, keeping the allocation, and returns the pixels for the caller to fill.
    pub(crate) fn reshape(&mut self, width: usize, height: usize) -> &mut [u8] {
        self.reshape_padded(width, height, 0)
    }

    /// [`Self::reshape`], with `spare` bytes after the last row for a vector store to spill into.
    pub(crate) fn reshape_padded(&mut self, width: usize, height: usize, spare: usize) -> &mut [u8] {
        let len = width * height + spare;
        if self.pixels.len() < len {
            self.pixels = vec![0; len];
        }
        (self.width, self.height) = (width, height);
        &mut self.pixels[..len]
    }

    /// The pixels, row by row.
    pub fn pixels(&self) -> &[u8] {
        &self.pixels[..self.width * self.height]
    }

    /// Borrows the image.
    pub fn view(&self) -> GreyView<'_> {
        GreyView { pixels: self.pixels(), width: self.width, height: self.height, stride: self.width }
    }
}
