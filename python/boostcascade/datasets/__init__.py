"""Annotated photos, read from the formats that people have."""

from boostcascade.datasets.annotations import DatasetError
from boostcascade.datasets.dataset import Dataset
from boostcascade.datasets.photo import Photo
from boostcascade.datasets.reading import DataInput, read_backgrounds, read_dataset

__all__ = ["DataInput", "Dataset", "DatasetError", "Photo", "read_backgrounds", "read_dataset"]
