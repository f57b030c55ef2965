"""Finding objects in an image."""

from __future__ import annotations

import json
from collections.abc import Generator, Iterable, Sequence
from contextlib import suppress
from functools import partial
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np
from numpy.typing import NDArray

from boostcascade import _native, many
from boostcascade.detections import Detections
from boostcascade.images import ImageInput, as_array, load_reduced

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from boostcascade.video import Camera, Frame

DEFAULT_MODEL = "face"


def reusable(options: dict[str, Any]) -> dict[str, Any]:
    """Options of `detect` that serve many calls, although `angles` may be an iterator."""
    angles = options.get("angles")
    return options | {"angles": list(angles)} if isinstance(angles, Iterable) else options


def parse_card(text: str) -> dict[str, Any]:
    """A Rust program may have stored any text as a model's card."""
    with suppress(ValueError, RecursionError):
        if isinstance(card := json.loads(text or "{}"), dict):
            return card
    raise _native.ModelError("the model's card is not a JSON object")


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
        rolls = [] if angles is None else list(angles) if isinstance(angles, Iterable) else [angles]
        if isinstance(image, (str, PathLike)):
            return self._detect_in_file(image, min_size, max_size, threshold, rolls, region, threads or 0)
        is_bgr = channels == "bgr" and isinstance(image, np.ndarray)
        if isinstance(image, np.ndarray) and image.shape[2:] == (3,) and image.strides[2] < 0:
            # The usual `frame[..., ::-1]` is read as the frame that it is a view of, with no copy.
            image, is_bgr = image[..., ::-1], not is_bgr
        pixels = as_array(image)
        rows = self._model.detect(pixels, is_bgr, min_size, max_size, threshold, rolls, region, threads or 0)
        return self._detections(rows, (pixels.shape[1], pixels.shape[0]))

    @overload
    def detect_many(
        self, images: Iterable[ImageInput], *, return_errors: Literal[False] = False, **options: Any
    ) -> Generator[Detections, None, None]: ...

    @overload
    def detect_many(
        self, images: Iterable[ImageInput], *, return_errors: bool, **options: Any
    ) -> Generator[Detections | Exception, None, None]: ...

    def detect_many(
        self,
        images: Iterable[ImageInput],
        *,
        return_errors: bool = False,
        executor: Executor | None = None,
        ahead: int | None = None,
        channels: Literal["rgb", "bgr"] = "rgb",
        threads: int | None = None,
        **options: Any,
    ) -> Generator[Detections | Exception, None, None]:
        """What `detect` gives for each image, in order, while later ones are decoded and searched.

        Args:
            images: Any iterable, also an endless one. Only a few images are held at a time.
            return_errors: Yield an unreadable image's exception in its place, and go on.
            executor: Where to run, such as a process pool or Dask's `client.get_executor()`.
            ahead: The most tasks in flight: by default 4 per thread, or 64 on an executor.
            threads: The most threads in all; on an executor, for each task, and by default one.
            options: As for `detect`.
        """
        detect = partial(self.detect, **reusable(options))
        return many.detect_many(detect, images, channels, threads, executor, ahead, return_errors)

    def detect_video(
        self, source: str | PathLike[str] | int | Camera, **options: Any
    ) -> Generator[Frame, None, None]:
        """Each frame of a video file or a camera, with its objects tracked. Needs the `video` extra.

        The options are those of `boostcascade.video.detect_video`, which include those of `detect`.
        """
        from boostcascade.video import detect_video

        return detect_video(self, source, **options)

    def _detect_in_file(
        self,
        path: str | PathLike[str],
        min_size: float | None,
        max_size: float | None,
        threshold: float | None,
        angles: list[float],
        region: Sequence[float] | None,
        threads: int,
    ) -> Detections:
        # Bad settings are refused first, in the caller's own numbers and without the file's name.
        _native.instruction_set()
        self._model.detect(np.zeros((0, 0), np.uint8), False, min_size, max_size, threshold, angles, region)
        pixels, size, factor, origin = load_reduced(
            path, self._reduction(min_size), grey=not self.uses_colour
        )
        least, most = (None if width is None else width / factor for width in (min_size, max_size))
        if region is not None:
            region = (np.subtract(region, (*origin, 0, 0)) / factor).tolist()
        try:
            rows = self._model.detect(pixels, False, least, most, threshold, angles, region, threads)
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None
        if factor > 1:
            start = np.clip(rows[:, :2] * factor + origin, 0, size)
            end = np.clip((rows[:, :2] + rows[:, 2:4]) * factor + origin, 0, size)
            rows[:, :4] = np.hstack([start, end - start])
            rows[:, 7:] = rows[:, 7:] * factor + np.tile(origin, 5)
        return self._detections(rows, size)

    def _reduction(self, min_size: float | None) -> int:
        """How many times smaller a photo may be decoded and still hold all the detail that is looked at."""
        # A refiner looks closer than the first window does.
        finest = max(
            self.min_size, self._model.window[0] if self._model.refiners else self._model.box_size[0]
        )
        return next((factor for factor in (8, 4, 2) if (min_size or 0) >= factor * finest), 1)

    def _detections(self, rows: NDArray[np.float32], size: tuple[int, int]) -> Detections:
        landmarks = rows[:, 7:].reshape(-1, 5, 2).copy() if self._model.has_landmarks else None
        return Detections(
            rows[:, :4].copy(), rows[:, 4].copy(), rows[:, 5].copy(), landmarks, image_size=size
        )

    @property
    def uses_colour(self) -> bool:
        """Whether the model makes its own grey from the colours, so that an image's luma will not do."""
        return self._model.preparation == "gamma"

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
        return parse_card(self._model.card)

    def __repr__(self) -> str:
        model, count = self._model.up_to_refiner(0), self._model.refiners
        refiners = f", {count} refiner{'s' if count > 1 else ''}" if count else ""
        width, height = model.window
        cascade = f"{model.weak_count} {model.features} weak classifiers"
        return f"<Detector: {cascade}, {width}x{height} window{refiners}>"
