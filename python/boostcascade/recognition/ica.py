"""The three ICA methods, around one fixed-point loop."""

from __future__ import annotations

import warnings
from numbers import Integral

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state, check_scalar

from boostcascade.recognition.subspace import Matrix, Seed, Subspace, check_real, peak_upwards, principal_axes


class _FixedPoint(Subspace):
    def __init__(
        self,
        n_components: int = 100,
        *,
        n_keep: int | None = None,
        max_iter: int = 1000,
        tol: float = 1e-4,
        random_state: Seed = 0,
    ) -> None:
        super().__init__(n_components, n_keep=n_keep)
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def _step(self, separating: Matrix, white: Matrix) -> Matrix:
        """FastICA's update under the kurtosis contrast."""
        sources = separating @ white
        cubes = sources * sources
        cubes *= sources
        step: Matrix = cubes @ white.T / white.shape[1] - 3 * separating
        return step

    def _separate(self, white: Matrix) -> Matrix:
        """The rotation that separates whitened data, which has an observation in each column."""
        check_scalar(self.max_iter, "max_iter", Integral, min_val=1)
        check_real(self.tol, "tol", 0)
        # Single precision halves the time, and is far finer than any useful tolerance.
        white = np.ascontiguousarray(white, np.float32)
        separating = _orthogonalised(check_random_state(self.random_state).normal(size=(len(white),) * 2))
        for self.n_iter_ in range(1, self.max_iter + 1):  # noqa: B020
            previous, separating = (
                separating,
                _orthogonalised(self._step(separating.astype(np.float32), white)),
            )
            if 1 - np.abs(np.sum(previous * separating, axis=1)).min() < self.tol:
                break
        else:
            message = (
                f"{type(self).__name__} did not converge in {self.max_iter} steps; raise max_iter or tol"
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return separating

    def _independent_images(self, images: Matrix) -> Matrix:
        """Architecture I: the pixels are the observations, and the principal axes are white already."""
        vectors = principal_axes(images, self.n_components).vectors
        return peak_upwards(self._separate(vectors * np.sqrt(vectors.shape[1])) @ vectors)


class ICA1(_FixedPoint):
    """ICA architecture I: independent basis images, which are local but not zero elsewhere.

    Takes the arguments of `Subspace`, and `max_iter`, `tol` and `random_state` as in FastICA.
    """

    def _learn(self, images: Matrix) -> tuple[Matrix, Matrix]:
        bases = self._independent_images(images)
        return bases, bases


class ICA2(_FixedPoint):
    """ICA architecture II: independent coefficients, on global bases. Takes the arguments of `ICA1`."""

    def _learn(self, images: Matrix) -> tuple[Matrix, Matrix]:
        axes = principal_axes(images, self.n_components)
        separating = self._separate(axes.whitening @ (images - images.mean(axis=0)).T)
        return separating * axes.spreads @ axes.vectors, separating @ axes.whitening


class LSICA(_FixedPoint):
    """Locally salient ICA (Kim and Yi): architecture I, with each basis weighted towards its own peak.

    Takes the arguments of `ICA1`, and `alpha`, from 0 to 4: a basis image u becomes |u|^alpha u.
    """

    def __init__(
        self,
        n_components: int = 100,
        *,
        n_keep: int | None = None,
        alpha: float = 1.2,
        max_iter: int = 1000,
        tol: float = 1e-4,
        random_state: Seed = 0,
    ) -> None:
        super().__init__(n_components, n_keep=n_keep, max_iter=max_iter, tol=tol, random_state=random_state)
        self.alpha = alpha

    def _learn(self, images: Matrix) -> tuple[Matrix, Matrix]:
        check_real(self.alpha, "alpha", 0, 4)
        bases = self._independent_images(images)
        bases *= np.abs(bases) ** self.alpha
        bases /= np.linalg.norm(bases, axis=1, keepdims=True)
        return bases, bases

    def _step(self, separating: Matrix, white: Matrix) -> Matrix:
        bases = separating @ white
        # NumPy vectorises exp and log on more CPUs than it does power. The floor keeps the products
        # clear of subnormal numbers, which are slow, and is far below anything that counts in the sums.
        weights = np.maximum(np.abs(bases), 1e-3 ** (1 / max(float(self.alpha), 1)))
        np.log(weights, out=weights)
        weights *= float(self.alpha)
        np.exp(weights, out=weights)
        bases *= weights
        bases /= np.sqrt(np.einsum("ij,ij->i", bases, bases))[:, None]
        for _ in range(3):
            weights *= bases
        step: Matrix = weights @ white.T
        return step


def _orthogonalised(rows: Matrix) -> Matrix:
    """(W W^T)^(-1/2) W, in the form that also holds when W is singular."""
    left, _, right = np.linalg.svd(rows.astype(np.float64))
    rotation: Matrix = left @ right
    return rotation
