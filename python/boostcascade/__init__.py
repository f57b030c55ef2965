"""Boosted-cascade object detection: train on a CPU in seconds, and scan with SIMD."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

from boostcascade._native import ModelError, __version__, instruction_set

if TYPE_CHECKING:
    from boostcascade.datasets import Dataset, DatasetError, Photo, read_dataset
    from boostcascade.datasets.heads_csv import DepthPhoto
    from boostcascade.depth import DepthDetector, load_depth
    from boostcascade.depth.training import train_depth
    from boostcascade.detections import Detections
    from boostcascade.detector import Detector
    from boostcascade.evaluation import evaluate
    from boostcascade.images import load_image
    from boostcascade.recognition import Recognizer
    from boostcascade.redaction import Redactor
    from boostcascade.training import train

# Imported on first use, so that a program pays only for what it uses, and the command can set NumPy up.
_HOMES = {
    "Dataset": "datasets",
    "DatasetError": "datasets",
    "DepthDetector": "depth",
    "DepthPhoto": "datasets.heads_csv",
    "load_depth": "depth",
    "train_depth": "depth.training",
    "Detections": "detections",
    "Detector": "detector",
    "load_image": "images",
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
    "DepthDetector",
    "DepthPhoto",
    "Detections",
    "Detector",
    "ModelError",
    "Photo",
    "Recognizer",
    "Redactor",
    "__version__",
    "evaluate",
    "instruction_set",
    "load_depth",
    "load_image",
    "read_dataset",
    "train",
    "train_depth",
]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
