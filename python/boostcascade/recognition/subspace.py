"""What the six subspace methods share, and the two that need no iteration."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from numbers import Integral, Real
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
import scipy.linalg
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d, validate_data

Matrix: TypeAlias = NDArray[np.floating[Any]]
Seed: TypeAlias = int | np.random.RandomState | None


class Axes(NamedTuple):
    """Principal axes, a row each, and the standard deviation along them; largest first."""

    vectors: Matrix
    spreads: Matrix

    @property
    def whitening(self) -> Matrix:
        return self.vectors / self.spreads[:, None]


def principal_axes(images: Matrix, count: int) -> Axes:
    """Up to `count` axes: those along which the rows do not vary are left out."""
    centred = images - images.mean(axis=0)
    # The smaller of the two products has the same eigenvalues.
    wide = len(centred) < centred.shape[1]
    values, vectors = np.linalg.eigh(centred @ centred.T if wide else centred.T @ centred)
    count = min(count, int(np.sum(values > values[-1] * 1e-12)))
    if count == 0:
        raise ValueError("the images are all the same, so there is nothing to learn")
    values, vectors = values[::-1][:count], vectors.T[::-1][:count]
    if wide:
        vectors = vectors @ centred / np.sqrt(values)[:, None]
    return Axes(peak_upwards(vectors), np.sqrt(values / len(centred)))


def peak_upwards(rows: Matrix) -> Matrix:
    """Fix each row's arbitrary sign."""
    peaks = np.take_along_axis(rows, np.abs(rows).argmax(axis=1)[:, None], axis=1)
    return np.where(peaks < 0, -rows, rows)


def separability(coefficients: Matrix, people: ArrayLike) -> Matrix | None:
    """Each column's variation between people over that within them; None with one image a person."""
    _, person, counts = np.unique(np.asarray(people), return_inverse=True, return_counts=True)
    if counts.max() == 1 or len(counts) == 1:
        return None
    means = np.zeros((len(counts), coefficients.shape[1]))
    np.add.at(means, person, coefficients / counts[person, None])
    between = np.square(means - coefficients.mean(axis=0)).sum(axis=0)
    within = np.square(coefficients - means[person]).sum(axis=0)
    ratios: Matrix = between / np.maximum(within, 1e-12 * between + np.finfo(float).tiny)
    return ratios


def check_real(value: float, name: str, low: float, high: float = math.inf) -> None:
    """`check_scalar` alone lets NaN through."""
    check_scalar(value, name, Real, min_val=low, max_val=high)
    if math.isnan(value):
        raise ValueError(f"{name} must not be NaN")


class Subspace(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """A transformer from images, as rows or as an `(n, h, w)` array, to their coefficients on basis images.

    Args:
        n_components: The bases to learn. Fewer come out if the images span fewer dimensions.
        n_keep: How many of them to keep, best first; by default all. Given each image's person, `fit`
            ranks the bases by class separability.

    Attributes:
        bases_: The basis images, a row each.
        components_: The rows whose products with a centred image are its coefficients.
        mean_: The mean image.
        separability_: Each kept basis's rank score, or None where there was no ranking.
    """

    def __init__(self, n_components: int = 100, *, n_keep: int | None = None) -> None:
        self.n_components = n_components
        self.n_keep = n_keep

    @abstractmethod
    def _learn(self, images: Matrix) -> tuple[Matrix, Matrix]:
        """The basis images, and the components that give their coefficients."""

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        check_scalar(self.n_components, "n_components", Integral, min_val=1)
        if self.n_keep is not None:
            check_scalar(self.n_keep, "n_keep", Integral, min_val=1, max_val=self.n_components)
        images = validate_data(self, _as_rows(X), dtype=np.float64, ensure_min_samples=2)
        people = None if y is None else column_or_1d(y)
        check_consistent_length(images, people)
        bases, components = self._learn(images)
        self.mean_ = images.mean(axis=0)
        scores = None if people is None else separability((images - self.mean_) @ components.T, people)
        kept = (np.arange(len(bases)) if scores is None else np.argsort(-scores, kind="stable"))[
            : self.n_keep
        ]
        self.bases_, self.components_ = bases[kept], components[kept]
        self.separability_ = None if scores is None else scores[kept]
        self._n_features_out = len(kept)
        return self

    def transform(self, X: ArrayLike) -> Matrix:
        check_is_fitted(self)
        images = validate_data(self, _as_rows(X), dtype=np.float64, reset=False)
        coefficients: Matrix = (images - self.mean_) @ self.components_.T
        return coefficients


class PCA(Subspace):
    """Eigenfaces: the eigenvectors of the images' covariance. See `Subspace` for the arguments."""

    def _learn(self, images: Matrix) -> tuple[Matrix, Matrix]:
        vectors = principal_axes(images, self.n_components).vectors
        return vectors, vectors


class LFA(Subspace):
    """Local feature analysis (Penev and Atick): whitening kernels at chosen pixels. See `Subspace`.

    Attributes:
        pixels_: The pixels, in the order in which they were chosen.
    """

    def _learn(self, images: Matrix) -> tuple[Matrix, Matrix]:
        axes = principal_axes(images, self.n_components)
        # Outputs covary as the axes' columns do, so the pixel that the chosen ones reconstruct worst
        # is the next pivot of a QR decomposition.
        self.pixels_ = scipy.linalg.qr(axes.vectors, mode="r", pivoting=True)[1][: len(axes.vectors)]
        kernels = axes.vectors[:, self.pixels_].T @ axes.whitening
        return kernels, kernels


def _as_rows(images: Any) -> Any:
    if isinstance(images, list | tuple):
        images = np.asarray(images)
    is_stack = isinstance(images, np.ndarray) and images.ndim == 3
    return images.reshape(len(images), math.prod(images.shape[1:])) if is_stack else images
