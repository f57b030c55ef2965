"""Heads in depth frames. Training and evaluation are imported only when they are used."""

from boostcascade.depth.detector import DepthDetector
from boostcascade.depth.frames import DepthInput, colourise, load_depth

__all__ = ["DepthDetector", "DepthInput", "colourise", "load_depth"]
