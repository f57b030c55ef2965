"""Video files and cameras. `Tracker` works alone; the rest needs the `video` extra."""

from boostcascade.video.detection import Frame, detect_video
from boostcascade.video.reading import Camera
from boostcascade.video.tracking import Tracker

__all__ = ["Camera", "Frame", "Tracker", "detect_video"]
