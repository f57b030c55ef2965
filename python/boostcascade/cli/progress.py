"""A job over many files: its progress bar, and the failures that do not stop it."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Never

from boostcascade.cli.messages import complain

if TYPE_CHECKING:
    from tqdm import tqdm


class Progress:
    def __init__(self, bar: tqdm[Never] | None) -> None:
        self._bar = bar
        self.failed = False

    def file_done(self) -> None:
        if self._bar is not None:
            self._bar.set_postfix_str("", refresh=False)
            self._bar.update()

    def frame_done(self, time: float) -> None:
        if self._bar is not None:
            self._bar.set_postfix_str(f"at {int(time) // 60}:{int(time) % 60:02} of the video", refresh=False)
            self._bar.update(0)

    def fail(self, error: Exception) -> None:
        self.failed = True
        self.make_way()
        complain(error)

    def make_way(self) -> None:
        """Take the bar off the terminal, for something else to be printed. Its next step brings it back."""
        if self._bar is not None:
            self._bar.clear()


@contextmanager
def progress(files: int, has_video: bool) -> Iterator[Progress]:
    """The bar shows only on a terminal. One photo is done sooner than tqdm is imported."""
    if not sys.stderr.isatty() or (files < 2 and not has_video):
        yield Progress(None)
        return
    from tqdm import tqdm

    with tqdm(total=files, unit="file", leave=False, miniters=0, smoothing=0.05) as bar:
        yield Progress(bar)
