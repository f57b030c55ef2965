"""Naming faces, and the subspace methods behind it. All but `Gallery` need the `recognition` extra."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

from boostcascade._extras import import_extra
from boostcascade.recognition.gallery import Gallery, Match
from boostcascade.recognition.gallery_file import GalleryError

if TYPE_CHECKING:
    from boostcascade.recognition.ica import ICA1, ICA2, LSICA
    from boostcascade.recognition.lnmf import LNMF
    from boostcascade.recognition.nearest import NearestFace
    from boostcascade.recognition.recognizer import Recognizer
    from boostcascade.recognition.subspace import LFA, PCA

_HOMES = {
    "ICA1": "ica",
    "ICA2": "ica",
    "LFA": "subspace",
    "LNMF": "lnmf",
    "LSICA": "ica",
    "NearestFace": "nearest",
    "PCA": "subspace",
    "Recognizer": "recognizer",
}

__all__ = [
    "ICA1",
    "ICA2",
    "LFA",
    "LNMF",
    "LSICA",
    "PCA",
    "Gallery",
    "GalleryError",
    "Match",
    "NearestFace",
    "Recognizer",
]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    import_extra("sklearn", "recognition")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
