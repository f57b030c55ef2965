"""Local non-negative matrix factorisation."""

from __future__ import annotations

from numbers import Integral

import numpy as np
from sklearn.utils import Tags, check_random_state, check_scalar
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
        max_iter: int = 500,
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
        random, count = check_random_state(self.random_state), min(self.n_components, *images.shape)
        pixels = np.maximum(images / (images.max() or 1), _FLOOR).astype(np.float32)
        bases = random.uniform(size=(count, pixels.shape[1])).astype(np.float32)
        codes = random.uniform(size=(len(pixels), count)).astype(np.float32)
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
