"""Where OpenCV's stock cascades are installed. None of them comes with this package."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

_PREFIXES = [sys.prefix, f"{sys.prefix}/Library", "/usr/local", "/opt/homebrew", "/opt/local", "/usr"]
_SUBFOLDERS = ["share/opencv5", "share/opencv4", "share/opencv", "share/OpenCV", "etc"]


def _candidates(name: str) -> Iterator[Path]:
    # Importing cv2 to ask it would be slow, and fails where its libraries are missing.
    yield from (Path(entry, "cv2", "data") for entry in sys.path)
    yield from (Path(prefix, subfolder, name) for prefix in _PREFIXES for subfolder in _SUBFOLDERS)


def _find(kind: str) -> str:
    for folder in _candidates(f"{kind}s"):
        if os.path.isdir(folder) and any(folder.glob(f"{kind}_*.xml")):  # noqa: PTH112 (never raises)
            return f"{folder.absolute()}{os.sep}"
    # Loading from here fails with a message that says what to install.
    return f"{Path('/usr/share/opencv4', f'{kind}s')}{os.sep}"


haarcascades: str = _find("haarcascade")
"""The folder of the Haar cascades, ending in a separator."""

lbpcascades: str = _find("lbpcascade")
"""The folder of the LBP cascades, ending in a separator."""
