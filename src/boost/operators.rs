//! Where the feature search starts, and the steps it can take.

use crate::features::{Family, Feature, Granular, Granule, Haar, Lbp, Mct};
use crate::image::{CONTRAST_PLANE, Size};

/// The features that start the open list: for granules, the Haar-like patterns of equal squares.
pub(super) fn seeds(family: Family, window: Size) -> Vec<Feature> {
    match family {
        Family::Granular | Family::Edges => granules(family, window)
            .into_iter()
            .flat_map(patterns)
            .filter(|feature| feature.fits(window))
            .collect(),
        Family::Haar => Haar::all(window).map(Feature::Haar).collect(),
        Family::Lbp => Lbp::all(window).map(Feature::Lbp).collect(),
        Family::Mct => Mct::all(window).map(Feature::Mct).collect(),
    }
}

/// A seed like no other, which a random choice would seldom offer.
pub(super) fn contrast(family: Family) -> Option<Feature> {
    patterns(Granule { x: 0, y: 0, scale: CONTRAST_PLANE as u8 }).next().filter(|_| family == Family::Edges)
}

/// What the add operator chooses from.
pub(super) fn granules(family: Family, window: Size) -> Vec<Granule> {
    match family {
        Family::Granular => Granule::all(window).collect(),
        Family::Edges => Granule::with_edges(window).collect(),
        _ => Vec::new(),
    }
}

fn patterns(corner: Granule) -> impl Iterator<Item = Feature> {
    let side = corner.square()[2];
    let at =
        |across: u8, down: u8| Granule { x: corner.x + across * side, y: corner.y + down * side, ..corner };
    let patterns = [
        Granular::new(&[corner], &[at(1, 0)]),
        Granular::new(&[corner], &[at(0, 1)]),
        Granular::new(&[corner, at(2, 0)], &[at(1, 0)]),
        Granular::new(&[corner, at(0, 2)], &[at(0, 1)]),
        Granular::new(&[corner, at(1, 1)], &[at(1, 0), at(0, 1)]),
    ];
    patterns.into_iter().flatten().map(Feature::Granular)
}

/// For each operator, the features that it can make of this one. All fit the window.
pub(super) fn expansions(feature: Feature, window: Size, additions: &[Granule]) -> Vec<Vec<Feature>> {
    let mut results = match feature {
        Feature::Granular(parent) => {
            let with = |base: Granular, granule| {
                [true, false].into_iter().filter_map(move |sign| base.with(granule, sign))
            };
            let members = || parent.granules().map(|(granule, _)| granule);
            let add = additions.iter().flat_map(|&granule| with(parent, granule)).collect();
            let delete = members().map(|granule| parent.without(granule)).collect();
            let replace =
                members().flat_map(|old| neighbours(old).flat_map(move |new| with(parent.without(old), new)));
            let wrap = |features: Vec<Granular>| features.into_iter().map(Feature::Granular).collect();
            vec![wrap(add), wrap(delete), wrap(replace.collect())]
        }
        Feature::Haar(Haar { shape, x, y, width, height }) => {
            vec![nudged([x, y, width, height], |[x, y, width, height]| {
                Feature::Haar(Haar { shape, x, y, width, height })
            })]
        }
        Feature::Lbp(Lbp { x, y, width, height }) => {
            vec![nudged([x, y, width, height], |[x, y, width, height]| {
                Feature::Lbp(Lbp { x, y, width, height })
            })]
        }
        Feature::Mct(_) => Vec::new(),
    };
    results.iter_mut().for_each(|features| features.retain(|other| *other != feature && other.fits(window)));
    results
}

/// Granules of the same or the next size whose middle is near this one's.
fn neighbours(granule: Granule) -> impl Iterator<Item = Granule> {
    // Grey and edge planes are four each, and the operator stays among its own.
    let finest = granule.scale & !3;
    (granule.scale.saturating_sub(1).max(finest)..=(granule.scale + 1).min(finest + 3)).flat_map(
        move |scale| {
            let recentre = (granule.square()[2] as i8 - Granule { scale, ..granule }.square()[2] as i8) / 2;
            let reach = if scale == granule.scale { 2 } else { 1 };
            let moves = (-reach..=reach)
                .flat_map(move |dx| (-reach..=reach).map(move |dy| (dx + recentre, dy + recentre)));
            moves.filter_map(move |(dx, dy)| {
                Some(Granule {
                    x: granule.x.checked_add_signed(dx)?,
                    y: granule.y.checked_add_signed(dy)?,
                    scale,
                })
            })
        },
    )
}

/// Every placement within one pixel of this one in each of its four numbers.
fn nudged(placement: [u8; 4], feature: impl Fn([u8; 4]) -> Feature) -> Vec<Feature> {
    let nudge =
        |choice: u8| [0, 1, 2, 3].map(|i| (placement[i] + choice / 3u8.pow(i as u32) % 3).wrapping_sub(1));
    (0..81).map(nudge).map(feature).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_three_operators_add_delete_and_replace_one_granule() {
        let window = Size { width: 24, height: 24 };
        let [a, b, c] = [4, 10, 16].map(|x| Granule { x, y: 8, scale: 1 });
        let parent = Feature::Granular(Granular::new(&[a, b], &[c]).unwrap());
        let results = expansions(parent, window, &Granule::all(window).collect::<Vec<_>>());
        assert_eq!(results[0].len(), 2 * (1835 - 3));
        // The only negative granule cannot go.
        assert_eq!(results[1], [a, b].map(|kept| Feature::Granular(Granular::new(&[kept], &[c]).unwrap())));
        let flipped = Feature::Granular(Granular::new(&[a], &[Granule { x: 11, ..b }, c]).unwrap());
        assert!(
            results[2].contains(&flipped) && results[2].iter().all(|feature| feature.rectangles().len() == 3)
        );
    }
}
