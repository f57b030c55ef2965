"""From the name of a cascade to its XML."""

import errno
from pathlib import Path

from .._native import MAX_XML_BYTES, Model, bundled_names

_ADVICE = {
    "haarcascade_": "OpenCV's Haar cascades come with `pip install 'opencv-python-headless<5'` or "
    "`apt install opencv-data`, in the folder cv.data.haarcascades. For faces, the name 'face-haar' "
    "needs no file",
    "lbpcascade_": "OpenCV's LBP cascades come with `apt install opencv-data`, in the folder "
    "cv.data.lbpcascades. For faces, the names 'face-lbp' and 'face-haar' need no file",
}


def read_xml(filename: str) -> bytes:
    """A bundled model's XML, or a file's bytes: of an oversized one, enough for the parser to refuse it."""
    if filename in bundled_names():
        return Model.load(filename).to_xml().encode()
    path = Path(filename)
    try:
        with path.open("rb") as file:
            return file.read(MAX_XML_BYTES + 1)
    except FileNotFoundError:
        advice = "".join(f". {text}" for prefix, text in _ADVICE.items() if path.name.startswith(prefix))
        raise FileNotFoundError(errno.ENOENT, f"No such cascade file{advice}", filename) from None
