"""Finding objects in an image."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from os import PathLike
from typing import Any, Literal

import numpy as np

from boostcascade import _native
from boostcascade.detections import Detections
from boostcascade.images import ImageInput, as_array

DEFAULT_MODEL = "face"


class Detector:
    """A model, ready to run. It can be shared by threads, pickled, and used after `fork`."""

    def __init__(self, model: _native.Model) -> None:
        if not isinstance(model, _native.Model):
            raise TypeError("make a detector with Detector.load(name_or_path) or boostcascade.train(data)")
        self._model = model

    @classmethod
    def load(cls, name_or_path: str | PathLike[str] = DEFAULT_MODEL) -> Detector:
        """Load a bundled model by its name, a saved model, or an OpenCV cascade's XML file."""
        return cls(_native.Model.load(name_or_path))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model file, replacing any file at `path` in one step."""
        _native.write_atomically(path, self._model.to_bytes())

    def export(self, path: str | PathLike[str]) -> None:
        """Write a Haar or LBP model as an OpenCV XML file. `ModelError` says why another cannot be."""
        _native.write_atomically(path, self._model.to_xml().encode())

    def detect(
        self,
        image: ImageInput,
        *,
        min_size: float | None = None,
        max_size: float | None = None,
        threshold: float | None = None,
        angles: Iterable[float] | float | None = None,
        region: Sequence[float] | None = None,
        channels: Literal["rgb", "bgr"] = "rgb",
        threads: int | None = None,
    ) -> Detections:
        """Find the objects in an array (grey, RGB or RGBA; floats from 0 to 1), a PIL image or a file.

        Args:
            min_size: The least width of a box. Less than the model's own enlarges the image.
            max_size: The greatest width of a box.
            threshold: The least score: by default the model's own; 0 gives all that passed the cascade.
            angles: The rolls to look at, in degrees counter-clockwise; by default upright only.
            region: The part of the image to search, as x, y, width and height.
            channels: The order of an array's colours; "bgr" is OpenCV's.
            threads: The most threads to use; by default one per core.
        """
        if channels not in ("rgb", "bgr"):
            raise ValueError(f'channels must be "rgb" or "bgr", not {channels!r}')
        if threads is not None and threads < 1:
            raise ValueError(f"threads must be at least 1, not {threads}")
        if region is not None and len(region) != 4:
            raise ValueError(f"region must be x, y, width and height, not {region!r}")
        rows = self._model.detect(
            as_array(image),
            channels == "bgr" and isinstance(image, np.ndarray),
            min_size,
            max_size,
            threshold,
            () if angles is None else list(angles) if isinstance(angles, Iterable) else [angles],
            region,
            threads or 0,
        )
        landmarks = rows[:, 7:].reshape(-1, 5, 2).copy() if self._model.has_landmarks else None
        return Detections(rows[:, :4].copy(), rows[:, 4].copy(), rows[:, 5].copy(), landmarks)

    @property
    def threshold(self) -> float:
        """The least score that `detect` reports by default."""
        return self._model.threshold

    @property
    def min_size(self) -> float:
        """The width of the smallest box that `detect` looks for by default."""
        return self._model.min_size

    @property
    def card(self) -> dict[str, Any]:
        """How the model was trained, and how it did on held-out photos. Empty for an OpenCV file."""
        card: dict[str, Any] = json.loads(self._model.card or "{}")
        return card

    def __repr__(self) -> str:
        model, count = self._model.up_to_refiner(0), self._model.refiners
        refiners = f", {count} refiner{'s' if count > 1 else ''}" if count else ""
        width, height = model.window
        cascade = f"{model.weak_count} {model.features} weak classifiers"
        return f"<Detector: {cascade}, {width}x{height} window{refiners}>"
