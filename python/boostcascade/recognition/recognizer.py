"""A gallery as a scikit-learn classifier."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from boostcascade.images import ImageInput
from boostcascade.recognition.faces import Name, sort_key
from boostcascade.recognition.gallery import DEFAULT_FALSE_ACCEPT_RATE, Gallery, Match


class Recognizer(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Names face crops of any size, from one or more crops of each person. All should be framed alike.

    Args:
        false_accept_rate: About what share of strangers `identify` may give a name to.
        threads: The most threads to use; by default one per core.

    Attributes:
        gallery_: The enrolled faces.
    """

    def __init__(
        self, *, false_accept_rate: float = DEFAULT_FALSE_ACCEPT_RATE, threads: int | None = None
    ) -> None:
        self.false_accept_rate = false_accept_rate
        self.threads = threads

    @classmethod
    def load(cls, path: str | os.PathLike[str], **parameters: Any) -> Self:
        """Read a gallery file, as `save` or `boostcascade recognize` wrote it."""
        recognizer = cls(**parameters)
        recognizer.gallery_ = Gallery.load(path, threads=recognizer.threads)
        return recognizer

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the gallery file, replacing any file at `path` in one step."""
        self._gallery().save(path)

    def fit(self, images: Iterable[ImageInput], names: Iterable[Name] | Name) -> Self:
        """Enrol these crops in place of any earlier ones. Names are strings or numbers."""
        gallery = Gallery(threads=self.threads)
        if not gallery.enrol(images, names):
            raise ValueError("there are no images to fit")
        self.gallery_ = gallery
        return self

    def enrol(self, images: Iterable[ImageInput], names: Iterable[Name] | Name) -> Self:
        """Add crops to those enrolled, with a name each or one name for all."""
        if not hasattr(self, "gallery_"):
            return self.fit(images, names)
        self.gallery_.enrol(images, names)
        return self

    def remove(self, name: Name) -> Self:
        """Forget a person."""
        self._gallery().remove(name)
        return self

    def predict(self, images: Iterable[ImageInput]) -> NDArray[Any]:
        """The nearest person's name for each crop, however far they are."""
        return _name_array([best.name for (best,) in self.matches(images, 1)])

    def identify(
        self, images: Iterable[ImageInput], false_accept_rate: float | None = None
    ) -> list[Name | None]:
        """Each crop's name, or None for someone unknown. The rate is by default the recognizer's own."""
        rate = self.false_accept_rate if false_accept_rate is None else false_accept_rate
        return self._gallery().identify(images, rate)

    def matches(self, images: Iterable[ImageInput], top: int = 5) -> list[list[Match]]:
        """The `top` nearest people for each crop, with their distances, nearest first."""
        return self._gallery().matches(images, top)

    @property
    def classes_(self) -> NDArray[Any]:
        """The names, sorted."""
        return _name_array(sorted(self._gallery().people, key=sort_key))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        return tags

    def _gallery(self) -> Gallery:
        if not hasattr(self, "gallery_"):
            raise NotFittedError("nobody is enrolled yet: call fit or enrol first")
        return self.gallery_


def _name_array(names: Sequence[Name]) -> NDArray[Any]:
    """NumPy would turn a mixture into text, and very large integers into floats."""
    array = np.array(names)
    return array if array.tolist() == names else np.array(names, object)
