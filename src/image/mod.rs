//! Pixels: borrowed views, and the planes that features are read from.

mod integral;
mod view;

pub(crate) use integral::TiltedRows;
pub use integral::{IntegralImage, IntegralKind};
pub use view::{Channels, GreyImage, GreyView, ImageView, MAX_PIXELS};
