//! Looking for rolled objects with as few turned copies of the image as possible.

use crate::Result;
use crate::error::ensure;
use crate::image::{Affine, MAX_PIXELS, Size};

/// The image, turned so that what leans by `degrees` is upright.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Canvas {
    pub degrees: f64,
    pub size: Size,
    /// From the canvas to the image.
    pub map: Affine,
    /// The further quarter turns to look at, which need no canvas of their own.
    pub turns: Vec<u8>,
}

/// The canvases that cover the angles, none finer than `ratio` image pixels per pixel needs.
/// Angles are moved to multiples of `roll_step` if that leaves fewer.
pub(crate) fn canvases(
    image: Size,
    angles: &[f32],
    ratio: f64,
    can_turn: bool,
    roll_step: f64,
) -> Result<Vec<Canvas>> {
    let distinct = |snap: &dyn Fn(f64) -> f64| {
        let mut angles: Vec<_> =
            angles.iter().map(|&angle| snap(angle.into()).rem_euclid(360.0) % 360.0).collect();
        angles.sort_by(f64::total_cmp);
        angles.dedup();
        angles
    };
    let (asked, snapped) =
        (distinct(&|angle| angle), distinct(&|angle| (angle / roll_step).round() * roll_step));
    let rolls = match asked.len() {
        0 => vec![0.0],
        count if roll_step > 0.0 && snapped.len() < count => snapped,
        _ => asked,
    };
    let mut canvases: Vec<Canvas> = Vec::new();
    for roll in rolls {
        let (degrees, turns) = if can_turn { (roll % 90.0, (roll / 90.0) as u8) } else { (roll, 0) };
        match canvases.iter_mut().find(|canvas| canvas.degrees == degrees) {
            Some(canvas) => canvas.turns.push(turns),
            None => canvases.push(Canvas::new(image, degrees, ratio.max(1.0), turns)?),
        }
    }
    Ok(canvases)
}

impl Canvas {
    fn new(image: Size, degrees: f64, zoom: f64, turns: u8) -> Result<Self> {
        let (width, height) = (image.width as f64, image.height as f64);
        let zoom = if degrees == 0.0 { 1.0 } else { zoom };
        let (sin, cos) = degrees.to_radians().sin_cos();
        let side = |along: f64, against: f64| {
            (((along * cos.abs() + against * sin.abs()) / zoom).round() as usize).max(1)
        };
        let size = Size { width: side(width, height), height: side(height, width) };
        ensure!(size.area() <= 2 * MAX_PIXELS, Input, "the image is too large to turn by {degrees} degrees");
        let map = Affine::about([width / 2.0, height / 2.0], [size.width, size.height], [zoom; 2], degrees);
        Ok(Self { degrees, size, map, turns: vec![turns] })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn twelve_rolls_share_few_canvases() {
        let angles: Vec<_> = (0..12).map(|step| step as f32 * 30.0 - 180.0).collect();
        let plan = |can_turn, roll_step| {
            let canvases =
                canvases(Size { width: 64, height: 48 }, &angles, 1.0, can_turn, roll_step).unwrap();
            canvases.iter().map(|canvas| (canvas.degrees, canvas.turns.len())).collect::<Vec<_>>()
        };
        assert_eq!(plan(true, 45.0), [(0.0, 4), (45.0, 4)]);
        assert_eq!(plan(true, 0.0), [(0.0, 4), (30.0, 4), (60.0, 4)]);
        assert_eq!(plan(false, 0.0).len(), 12);
    }
}
