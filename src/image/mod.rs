//! Pixels: borrowed views, the pyramid, and the planes that features are read from.

mod array;
mod contrast;
mod depth;
mod edges;
mod grey;
mod integral;
mod planes;
mod pyramid;
mod view;
mod warp;

pub(crate) use contrast::HAAR_GAIN;
pub use depth::{DepthImage, MAX_DEPTH_PIXELS};
pub(crate) use depth::{DepthIntegral, Total, sum_and_count};
pub use grey::Preparation;
pub(crate) use integral::TiltedRows;
pub use integral::{IntegralImage, IntegralKind};
pub(crate) use planes::{CONTRAST_PLANE, EDGE_PLANE, GRANULE_SCALES, Layout, WINDOW_SIDES};
pub use planes::{PlaneKind, Planes, Size};
pub use pyramid::{Pyramid, Tile};
pub use view::{Channels, GreyImage, GreyView, ImageView, MAX_PIXELS};
pub use warp::{Affine, Border};
