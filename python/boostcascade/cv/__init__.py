"""OpenCV's ``CascadeClassifier``, with the same calls and exactly the same results.

Replace ``cv2.CascadeClassifier`` with ``cv.CascadeClassifier``. OpenCV itself is not needed.
"""

from . import data
from ._classifier import CascadeClassifier, getNumThreads, setNumThreads
from ._grouping import groupRectangles

# Values for `flags`, which has no effect here or in OpenCV.
CASCADE_DO_CANNY_PRUNING = 1
CASCADE_SCALE_IMAGE = 2
CASCADE_FIND_BIGGEST_OBJECT = 4
CASCADE_DO_ROUGH_SEARCH = 8

__all__ = [
    "CASCADE_DO_CANNY_PRUNING",
    "CASCADE_DO_ROUGH_SEARCH",
    "CASCADE_FIND_BIGGEST_OBJECT",
    "CASCADE_SCALE_IMAGE",
    "CascadeClassifier",
    "data",
    "getNumThreads",
    "groupRectangles",
    "setNumThreads",
]
