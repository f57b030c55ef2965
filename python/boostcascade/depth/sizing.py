"""How large a head is, from the labels: in metres for the pinhole rule, and as a polynomial."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from boostcascade.datasets import DatasetError
from boostcascade.datasets.heads_csv import HEAD_RADIUS, DepthPhoto

Polynomial = tuple[tuple[float, float, float], tuple[float, float]]

# A parabola strays fast outside the distances that it was fitted to.
_REACH = 1.1


def head_radius(photos: Sequence[DepthPhoto]) -> float:
    """The median radius in metres of the heads that have both `radius_px` and `focal_px`."""
    radii = np.concatenate([photo.radii * photo.distances / (photo.focal_px or np.nan) for photo in photos])
    return round(float(np.nanmedian(radii)), 4) if np.isfinite(radii).any() else HEAD_RADIUS


def size_polynomial(photos: Sequence[DepthPhoto]) -> Polynomial | None:
    """The least-squares fit of `radius_px` to the distance, if the labels have it and one camera."""
    measured = [photo for photo in photos if np.isfinite(photo.radii).any()]
    if len({photo.focal_px for photo in measured}) != 1:
        return None
    radii = np.concatenate([photo.radii for photo in measured], dtype=np.float64)
    distances = np.concatenate([photo.distances for photo in measured], dtype=np.float64)[np.isfinite(radii)]
    if len(np.unique(distances)) < 3:
        if measured[0].focal_px is None:
            raise DatasetError(
                "to fit radius_px to the distance, heads at three distances or more are needed"
            )
        return None
    # Rounded, so that the solver's last bits, which vary between machines, cannot show.
    a, b, c = np.polynomial.polynomial.polyfit(distances, radii[np.isfinite(radii)], 2).round(4).tolist()
    return (a, b, c), (float(distances.min()) / _REACH, float(distances.max()) * _REACH)
