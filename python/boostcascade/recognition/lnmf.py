"""Local non-negative matrix factorisation."""

from __future__ import annotations

from numbers import Integral

import numpy as np
from sklearn.cluster import KMeans
from sklearn.utils import Tags, check_scalar
from sklearn.utils.validation import check_non_negative

from boostcascade.recognition.subspace import Matrix, Seed, Subspace

# A multiplicative update never leaves zero, and is slow among the subnormal numbers on the way there.
_FLOOR = 1e-12


class LNMF(Subspace):
    """Local NMF (Li, Hou and Zhang): non-negative bases that hardly overlap, for non-negative images.

    Takes the arguments of `Subspace`, `max_iter` (the number of updates) and `random_state`. An image's
    coefficients are its least-squares fit by the bases.
    """

    def __init__(
        self,
        n_components: int = 100,
        *,
        n_keep: int | None = None,
        max_iter: int = 200,
        random_state: Seed = 0,
    ) -> None:
        super().__init__(n_components, n_keep=n_keep)
        self.max_iter = max_iter
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags

    def _learn(self, images: Matrix) -> tuple[Matrix, Matrix]:
        check_scalar(self.max_iter, "max_iter", Integral, min_val=1)
        check_non_negative(images, "LNMF")
        pixels = np.maximum(images / (images.max() or 1), _FLOOR).astype(np.float32)
        bases = self._first_bases(pixels)
        codes = pixels @ bases.T
        ratios = np.empty_like(pixels)
        for _ in range(self.max_iter):
            np.divide(pixels, np.matmul(codes, bases, out=ratios), out=ratios)
            codes = np.sqrt(codes * (ratios @ bases.T))
            np.divide(pixels, np.matmul(codes, bases, out=ratios), out=ratios)
            # The update's divisor is one number per basis, which scaling it to sum to one undoes.
            bases *= codes.T @ ratios
            bases /= bases.sum(axis=1, keepdims=True)
            np.maximum(bases, _FLOOR, out=bases)
        self.n_iter_ = self.max_iter
        exact = bases.astype(np.float64)
        return exact, np.linalg.pinv(exact @ exact.T, hermitian=True) @ exact

    def _first_bases(self, pixels: Matrix) -> Matrix:
        """Groups of pixels that vary together. From noise, the bases take thousands of updates to part."""
        count, totals = min(self.n_components, *pixels.shape), pixels.sum(axis=0)
        clustering = KMeans(count, random_state=self.random_state)
        # Between square roots, squared distance is close to the divergence.
        groups = clustering.fit_predict(np.sqrt(pixels / totals).T, sample_weight=totals)
        bases: Matrix = (np.eye(count, dtype=np.float32)[:, groups] + 1e-3) * totals
        bases /= bases.sum(axis=1, keepdims=True)
        return bases
