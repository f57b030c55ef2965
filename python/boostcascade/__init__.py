"""Boosted-cascade object detection: train on a CPU in seconds, and scan with SIMD."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

from boostcascade._native import ModelError, __version__, instruction_set
from boostcascade.detections import Detections
from boostcascade.detector import Detector
from boostcascade.images import load_image

if TYPE_CHECKING:
    from boostcascade.datasets import Dataset, DatasetError, Photo, read_dataset
    from boostcascade.evaluation import evaluate
    from boostcascade.recognition import Recognizer
    from boostcascade.redaction import Redactor
    from boostcascade.training import train

# Imported on first use, so that a program that only detects starts quickly.
_HOMES = {
    "Dataset": "datasets",
    "DatasetError": "datasets",
    "Photo": "datasets",
    "read_dataset": "datasets",
    "evaluate": "evaluation",
    "Recognizer": "recognition",
    "Redactor": "redaction",
    "train": "training",
}

__all__ = [
    "Dataset",
    "DatasetError",
    "Detections",
    "Detector",
    "ModelError",
    "Photo",
    "Recognizer",
    "Redactor",
    "__version__",
    "evaluate",
    "instruction_set",
    "load_image",
    "read_dataset",
    "train",
]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
