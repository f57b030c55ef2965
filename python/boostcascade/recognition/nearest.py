"""Matching coefficients to those of the nearest gallery face."""

from __future__ import annotations

from typing import Any, Literal, Self, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import pairwise_distances_argmin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from boostcascade.recognition.subspace import Matrix, check_real

Distance: TypeAlias = Literal["l1", "l2", "cosine"]
DISTANCES: tuple[Distance, ...] = get_args(Distance)


class NearestFace(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """The nearest neighbour, for the last step of a pipeline.

    Args:
        distance: "l1", "l2" or "cosine".
        drop: The share of the coefficients to leave out of each comparison: those that differ most, as
            the hidden parts of a face do. Under "cosine" they are compared at unit length.
    """

    def __init__(self, distance: Distance = "l1", *, drop: float = 0.0) -> None:
        self.distance = distance
        self.drop = drop

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        if self.distance not in DISTANCES:
            raise ValueError(f"distance must be one of {', '.join(DISTANCES)}, not {self.distance!r}")
        check_real(self.drop, "drop", 0, 1)
        self.gallery_, people = validate_data(self, X, y, dtype=np.float64, copy=True)
        check_classification_targets(people)
        self.classes_, self.people_ = np.unique(people, return_inverse=True)
        return self

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        check_is_fitted(self)
        probes = validate_data(self, X, dtype=np.float64, reset=False)
        kept = max(1, round((1 - self.drop) * probes.shape[1]))
        if kept == probes.shape[1]:
            nearest = pairwise_distances_argmin(probes, self.gallery_, metric=self.distance)
        else:
            gallery, power = self._scaled(self.gallery_), 1 if self.distance == "l1" else 2
            nearest = [
                np.partition(np.abs(gallery - probe) ** power, kept - 1)[:, :kept].sum(axis=1).argmin()
                for probe in self._scaled(probes)
            ]
        names: NDArray[Any] = self.classes_[self.people_[nearest]]
        return names

    def _scaled(self, rows: Matrix) -> Matrix:
        if self.distance != "cosine":
            return rows
        lengths = np.linalg.norm(rows, axis=1, keepdims=True)
        return rows / np.where(lengths > 0, lengths, 1)
