"""All that a run carries from one refresh to the next, and the checkpoint file that holds it."""

from __future__ import annotations

import io
import json
import zipfile
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcascade import _native


@dataclass(frozen=True)
class State:
    model: _native.Model
    positives: NDArray[np.uint8]
    """Those that stay in the working set."""
    negatives: NDArray[np.uint8]
    """All that are live, heaviest first."""
    heavy_negatives: int = 0
    """How many of them stay even when there are new ones to take their places."""
    lightest_sum: int = _native.NO_THRESHOLD
    """The sum of the last of those."""
    looks: int = 0
    """How many looks at photos mining has had."""
    stages: int = 0
    survival: float = 1.0
    """The share of background windows that the cascade accepts."""
    checks: list[list[float]] = field(default_factory=list)
    """For each held-out check: the rounds, the last threshold and the loss."""

    @classmethod
    def at_start(cls, model: _native.Model) -> State:
        """For a model whose last cascade is empty. A refiner sees few windows from the start."""
        no_patches = np.empty((0, *model.window[::-1]), np.uint8)
        return cls(model, no_patches, no_patches, survival=0.0 if model.refiners else 1.0)


_ARRAYS = ("positives", "negatives")


def checkpoint_path(output: Path) -> Path:
    return output.with_name(output.name + ".checkpoint")


def save(path: Path, state: State, identity: dict[str, Any]) -> None:
    numbers = {f.name: getattr(state, f.name) for f in fields(state) if f.name not in ("model", *_ARRAYS)}
    buffer = io.BytesIO()
    np.savez(
        buffer,
        header=json.dumps({"identity": identity, "state": numbers}),
        model=np.frombuffer(state.model.to_bytes(), np.uint8),
        **{name: getattr(state, name) for name in _ARRAYS},
    )
    _native.write_atomically(path, buffer.getvalue())


def load(path: Path, identity: dict[str, Any], model_type: type[_native.Model]) -> State:
    """Read a checkpoint, unless it was made from other data, other options or another version."""
    if not path.exists():
        raise FileNotFoundError(
            f"there is nothing to resume: no {path}. A finished run removes its checkpoint"
        )
    try:
        with np.load(path, allow_pickle=False) as stored:
            header = json.loads(str(stored["header"]))
            before, now = header["identity"], json.loads(json.dumps(identity))
            changed = [name for name in now if before.get(name) != now[name]]
            if not changed:
                arrays = {name: stored[name] for name in _ARRAYS}
                return State(model_type(stored["model"].tobytes()), **arrays, **header["state"])
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise ValueError(f"{path} is damaged ({error}); start again with --overwrite") from None
    if "data" in changed:
        what = "the photos or their boxes have changed"
    else:
        what = "; ".join(f"{name} was {before.get(name)} and is now {now[name]}" for name in changed)
    raise ValueError(f"cannot resume from {path}: {what}")
