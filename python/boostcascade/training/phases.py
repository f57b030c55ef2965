"""The parts of a model, each trained by one run: the scan's cascade, then refiners and their branches."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from boostcascade import _native
from boostcascade.datasets import DatasetError, Photo
from boostcascade.training.options import Options, even

# The share of a candidate's earlier strength that a refiner adds to its own.
_CARRY = 0.3
# A refiner that only aligns sees every candidate, so its patch is kept small.
_WIDEST_EARLY = 24
# Each branch's range of eye distance over box width: 0.4 is a frontal face, 0.1 a profile.
# They overlap, so that no face lies at the edge of two.
_ANY_POSE = (0.0, math.inf)
_POSES = {
    1: [_ANY_POSE],
    2: [(0.29, math.inf), (0.0, 0.33)],
    3: [(0.33, math.inf), (0.22, 0.36), (0.0, 0.26)],
}


@dataclass(frozen=True)
class Phase:
    options: Options
    is_decisive: bool
    """Whether its cascade's margin becomes the score, and does more than thin out candidates."""
    is_branch: bool = False
    poses: tuple[float, float] = _ANY_POSE

    def added_to(self, model: _native.Model) -> _native.Model:
        """The model with an empty refiner for this phase."""
        options = self.options
        width = even(options.refiner_width)
        height = even(min(width * options.window[1] / options.window[0], 64))
        window = (width + 2 * options.refiner_context, height + 2 * options.refiner_context)
        return model.with_refiner(window, width, _CARRY, self.is_branch)

    def view_of(self, photos: Sequence[Photo]) -> list[Photo]:
        """The photos, with objects in other poses ignored."""
        if self.poses == _ANY_POSE:
            return list(photos)
        views = (self._view_of(photo) for photo in photos)
        return [view for view in views if len(view.boxes) or not view.is_crop]

    def _view_of(self, photo: Photo) -> Photo:
        if photo.landmarks is None:
            return photo
        shares = np.hypot(*(photo.landmarks[:, 0] - photo.landmarks[:, 1]).T) / photo.boxes[:, 2]
        wanted = (self.poses[0] <= shares) & (shares <= self.poses[1])
        if wanted.all():
            return photo
        return replace(
            photo,
            boxes=photo.boxes[wanted],
            ignore=np.concatenate([photo.ignore, photo.boxes[~wanted]]),
            unclipped=None if photo.unclipped is None else photo.unclipped[wanted],
            landmarks=photo.landmarks[wanted],
        )


def have_landmarks(photos: Sequence[Photo]) -> bool:
    return all(photo.landmarks is not None for photo in photos if len(photo.boxes))


def plan(options: Options, photos: Sequence[Photo]) -> list[Phase]:
    """A model with `n` refiners and branches so far is in phase `n`."""
    if options.branches > 1 and not (options.refiners and have_landmarks(photos)):
        raise DatasetError("branches need refiners, and landmarks on every object to tell its pose")
    phases = [Phase(options, is_decisive=not options.refiners)]
    if options.refiners:
        last = replace(
            options,
            learner="table",
            cascade="soft",
            rare_below=1.0,
            granule_cost=0.0,
            granules_per_sign=4,
            rounds=options.refiner_rounds,
            detection_rate=options.refiner_detection_rate,
        )
        early = replace(
            last,
            rounds=max(1, last.rounds // 8),
            refiner_width=min(last.refiner_width, _WIDEST_EARLY),
            refiner_context=last.refiner_context // 2,
        )
        phases += [Phase(early, is_decisive=False)] * (options.refiners - 1)
        phases += [
            Phase(last, True, index > 0, poses) for index, poses in enumerate(_POSES[options.branches])
        ]
    return phases
