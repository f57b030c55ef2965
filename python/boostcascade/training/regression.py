"""A refiner's regressor: ridge regression from a patch's descriptor to its object's true pose."""

from __future__ import annotations

import numpy as np

from boostcascade import _native
from boostcascade.training.photos import seed_for

_DRAWS_AT_ONCE = 8192
# Targets are rounded to this many steps, so every sum is a whole number and exact in any order.
_TARGET_STEPS = 1024
_RIDGE = 6e4


def with_fitted_regressor(
    model: _native.Model, objects: _native.Objects, has_landmarks: bool, seed: int, threads: int
) -> _native.Model:
    """The model with its last refiner's regressor fitted to jittered draws of the objects."""
    draws = int(np.clip(2 * len(objects), 16_384, 98_304))
    products = np.zeros(())
    for start in range(0, draws, _DRAWS_AT_ONCE):
        descriptors, estimates = objects.poses(_DRAWS_AT_ONCE, seed_for(seed, start), threads)
        size = descriptors.shape[1] + 1
        columns = [
            descriptors - 128.0,
            np.full((len(estimates), 1), 1024.0),
            np.round(estimates * _TARGET_STEPS),
        ]
        rows = np.hstack(columns, dtype=np.float64)
        products = products + rows.T @ rows
    # A fixed ridge against the mean products, so that a few objects drawn often are not overfitted.
    ridge = _RIDGE * products[size - 1, size - 1] / 1024**2 / min(len(objects), 1000) ** 0.5 / 10
    solution = np.linalg.solve(products[:size, :size] + ridge * np.eye(size), products[:size, size:])
    weights, biases = solution[:-1] / _TARGET_STEPS, solution[-1] * 1024 / _TARGET_STEPS
    # Few digits, so that the last bits of the solver, which vary with its threads, cannot show.
    scales = np.exp2(np.ceil(4 * np.log2(np.maximum(np.abs(weights).max(axis=0), 1e-12) / 127)) / 4)
    rounded = np.round(weights / scales)
    # Rounding the weights moves the mean estimate, and the bias takes that back.
    means = products[: size - 1, size - 1] / products[size - 1, size - 1] * 1024
    biases += means @ (weights - rounded * scales)
    return model.with_regressor(
        rounded.astype(int).tolist(), scales.tolist(), biases.round(4).tolist(), has_landmarks
    )
