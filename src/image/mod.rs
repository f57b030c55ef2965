//! Pixels: borrowed views, and the planes that features are read from.

mod view;

pub use view::{Channels, GreyImage, GreyView, ImageView, MAX_PIXELS};
