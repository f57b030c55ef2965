"""The files of a run: a model that is always usable, and a checkpoint until it is done."""

from __future__ import annotations

import tempfile
import time
from pathlib import Path
from typing import Any

from boostcascade import _native
from boostcascade.training import state as checkpoints
from boostcascade.training.run import Run
from boostcascade.training.state import State
from boostcascade.training.summary import finished_model


class Output:
    def __init__(self, path: Path, resume: bool, overwrite: bool) -> None:
        """Refuse now, not after training, a path that cannot or must not be written."""
        self._path, self._resume = path, resume
        self._identity: dict[str, Any] = {}
        self._due = 0.0
        if path.is_dir():
            raise IsADirectoryError(f"{path} is a folder; name the model's file")
        self._checkpoint = checkpoints.checkpoint_path(path)
        if resume and overwrite:
            raise ValueError("--resume goes on with a run and --overwrite starts again: choose one")
        if not (resume or overwrite) and self._checkpoint.exists():
            raise FileExistsError(
                f"{path} has an unfinished run: go on with --resume, or start again with --overwrite"
            )
        if not (resume or overwrite) and path.exists():
            raise FileExistsError(f"{path} exists: choose another name, or replace it with --overwrite")
        try:
            tempfile.TemporaryFile(dir=path.parent).close()
        except OSError as error:
            raise OSError(
                error.errno, f"cannot write in this folder ({error.strerror})", str(path.parent)
            ) from None

    def start(self, identity: dict[str, Any], model_type: type[_native.Model]) -> State | None:
        """The state to resume from, if that was asked for. `identity` is all that must not have changed."""
        self._identity = identity
        return checkpoints.load(self._checkpoint, identity, model_type) if self._resume else None

    def is_due(self) -> bool:
        return time.monotonic() >= self._due

    def keep(self, run: Run, facts: dict[str, Any], *, in_a_hurry: bool = False) -> None:
        """Save the checkpoint, and the latest model that was checked on held-out photos."""
        started = time.monotonic()
        # First, so that a model never stands alone and looks finished.
        checkpoints.save(self._checkpoint, run.state, self._identity)
        if result := run.latest if in_a_hurry else run.usable_result():
            _native.write_atomically(self._path, finished_model(result, "unfinished", facts).to_bytes())
            # Saving takes at most a twentieth of the time.
            self._due = time.monotonic() + max(1.0, 20 * (time.monotonic() - started))

    def finish(self, model: _native.Model, resumable: State | None) -> None:
        if resumable:
            checkpoints.save(self._checkpoint, resumable, self._identity)
        _native.write_atomically(self._path, model.to_bytes())
        if not resumable:
            self._checkpoint.unlink(missing_ok=True)
