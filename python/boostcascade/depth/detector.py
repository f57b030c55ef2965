"""Finding heads in a depth frame."""

from __future__ import annotations

from collections.abc import Sequence
from os import PathLike
from typing import Any

from boostcascade import _native
from boostcascade.depth.frames import DepthInput, Unit, as_frame
from boostcascade.detections import Detections
from boostcascade.detector import parse_card

DEFAULT_DEPTH_MODEL = "depth-face"


class DepthDetector:
    """A depth model, ready to run. It can be shared by threads, pickled, and used after `fork`."""

    def __init__(self, model: _native.DepthModel) -> None:
        if not isinstance(model, _native.DepthModel):
            raise TypeError(
                "make one with DepthDetector.load(name_or_path) or boostcascade.train_depth(data)"
            )
        self._model = model

    @classmethod
    def load(cls, name_or_path: str | PathLike[str] = DEFAULT_DEPTH_MODEL) -> DepthDetector:
        """Load a bundled depth model by its name, or a saved one."""
        return cls(_native.DepthModel.load(name_or_path))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model file, replacing any file at `path` in one step."""
        _native.write_atomically(path, self._model.to_bytes())

    def detect(
        self,
        depth: DepthInput,
        *,
        focal_px: float | None = None,
        unit: Unit = None,
        principal_point: Sequence[float] | None = None,
        min_distance: float | None = None,
        max_distance: float | None = None,
        threshold: float | None = None,
        threads: int | None = None,
    ) -> Detections:
        """Find the heads in an array, a PIL image or a file. 0, 65535, NaN and infinity are holes.

        Args:
            focal_px: The focal length in this frame's pixels. Only a model with a size polynomial
                does without it, and then gives no `positions`.
            unit: "mm", "cm", "m" or the metres in one step. By default integers are millimetres
                and floats are metres.
            principal_point: The x and y at which the optical axis meets the frame; by default its centre.
            min_distance: The least distance of a head, in metres; by default the model's own.
            max_distance: The greatest.
            threshold: The least score: by default the model's own; 0 gives all that passed the cascade.
            threads: The most threads to use; by default one per core.
        """
        if threads is not None and threads < 1:
            raise ValueError(f"threads must be at least 1, not {threads}")
        frame = as_frame(depth, unit, focal_px)
        rows = self._model.detect(frame, min_distance, max_distance, threshold, principal_point, threads or 0)
        return Detections(
            rows[:, :4].copy(),
            rows[:, 4].copy(),
            rows[:, 5].copy(),
            distances=rows[:, 9].copy(),
            positions=None if focal_px is None else rows[:, 7:].copy(),
            image_size=frame.size,
        )

    @property
    def threshold(self) -> float:
        """The least score that `detect` reports by default."""
        return self._model.threshold

    @property
    def card(self) -> dict[str, Any]:
        """How the model was trained, and how it did on held-out frames."""
        return parse_card(self._model.card)

    def __repr__(self) -> str:
        return f"<DepthDetector: {self._model.weak_count} {self._model.features} weak classifiers>"
