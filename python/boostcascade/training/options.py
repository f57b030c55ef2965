"""Every setting that changes a trained model, and the defaults that follow from the data."""

from __future__ import annotations

import difflib
import math
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

METHODS: dict[str, dict[str, Any]] = {
    "granular": {"features": "granular", "learner": "table", "cascade": "soft"},
    "haar": {"features": "haar", "learner": "discrete", "cascade": "staged"},
    "lbp": {"features": "lbp", "learner": "stump", "cascade": "staged"},
    "mct": {"features": "mct", "learner": "discrete", "cascade": "staged"},
}

_BOX_AREA = 640
_BOX_SIDES = (8, 80)


def _between(low: float, high: float, default: Any = None) -> Any:
    """A numeric field. With no default, `resolve` chooses one from the data."""
    metadata = {"range": (low, high)}
    return field(metadata=metadata) if default is None else field(default=default, metadata=metadata)


def _one_of(*choices: str) -> Any:
    return field(default=choices[0], metadata={"choices": choices})


@dataclass(frozen=True, kw_only=True)
class Options:
    """The settings of a run. `docs/training-options.md` explains each."""

    METHODS: ClassVar[dict[str, dict[str, Any]]] = METHODS
    UNUSED: ClassVar[tuple[str, ...]] = ()
    """Patterns for the fields that a subclass has no use for."""

    features: str = _one_of("granular", "haar", "lbp", "mct")
    learner: str = _one_of("table", "bayes", "stump", "discrete")
    cascade: str = _one_of("soft", "staged")

    window: tuple[int, int]
    context: int = _between(0, 8)
    min_size: float = _between(1, 10_000)
    scale_step: float = _between(1.02, 2, 1.15)
    preparation: str = _one_of("none", "gamma", "equalise")

    mirror: bool = True
    rotation: float = _between(0, 180, 6.0)
    stretch: float = _between(0, 0.5, 0.08)
    wear: float = _between(0, 1)

    rounds: int = _between(1, 20_000)
    positives: int = _between(100, 2_000_000)
    negatives: int = _between(100, 2_000_000)
    shrinkage: float = _between(0.01, 1)
    outliers: float = _between(0, 0.5, 0.02)
    focus: float = _between(0, 0.9, 0.0)
    segments: int = _between(2, 16, 8)

    search_samples: int = _between(1, 65_536)
    candidates: int = _between(1, 10**9)
    open_list: int = _between(1, 1000, 8)
    search_steps: int = _between(0, 1000)
    granule_cost: float = _between(0, 1, 0.001)
    granules_per_sign: int = _between(2, 4, 2)

    detection_rate: float = _between(0.01, 1, 0.95)
    loss_shape: float = _between(-1000, 1000)
    threshold_gap: int = _between(1, 48, 24)
    rare_below: float = _between(0, 1, 5e-4)
    refresh_below: float = _between(0, 1, 0.6)
    positive_trim: float = _between(0, 1, 1.0)
    negative_trim: float = _between(0, 1, 0.1)
    mining_windows: int = _between(1, 10**12)

    stages: int = _between(1, 200, 14)
    first_false_positive_rate: float = _between(1e-6, 0.99, 0.4)
    false_positive_rate: float = _between(1e-15, 0.99, 1e-5)
    first_miss_rate: float = _between(0, 0.5, 0.005)
    miss_rate: float = _between(0, 0.5, 0.01)
    stage_size: int = _between(1, 20_000, 200)

    refiners: int = _between(0, 4, 0)
    refiner_width: int = _between(8, 64, 24)
    refiner_context: int = _between(0, 16, 4)
    refiner_rounds: int = _between(1, 20_000, 1000)
    refiner_detection_rate: float = _between(0.01, 1, 0.98)
    branches: int = _between(1, 3, 1)

    holdout: float = _between(0.01, 0.5)
    patience: float = _between(1, math.inf, 2.0)
    false_alarms_per_megapixel: float = _between(0, math.inf, 0.0)
    objects_per_megapixel: float = _between(0, 1e6, 0.0)

    def as_dict(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if self.uses(name)}

    @classmethod
    def uses(cls, name: str) -> bool:
        return not any(re.fullmatch(pattern, name) for pattern in cls.UNUSED)


def checked(method: str, given: Mapping[str, Any], kind: type[Options] = Options) -> dict[str, Any]:
    """The method's preset under the given options, which may be text as on a command line."""
    if method not in kind.METHODS:
        raise ValueError(f"method must be one of {', '.join(kind.METHODS)}, not {method!r}")
    known = {option.name: option for option in fields(kind) if kind.uses(option.name)}
    chosen = dict(kind.METHODS[method])
    for name, value in given.items():
        if name not in known:
            near = difflib.get_close_matches(name, known, 1)
            hint = f"did you mean {near[0]!r}?" if near else f"the options are {', '.join(known)}"
            raise ValueError(f"there is no training option {name!r}; {hint}")
        if value is not None:
            chosen[name] = _parsed(name, str(known[name].type), known[name].metadata, value)
    return chosen


def _parsed(name: str, kind: str, limits: Mapping[str, Any], value: Any) -> Any:
    text = str(value).strip().lower()
    if "pattern" in limits:
        if not re.fullmatch(limits["pattern"][0], text):
            raise ValueError(f"{name} must be {limits['pattern'][1]}, not {value!r}")
        return text
    if kind == "str":
        if text not in limits["choices"]:
            raise ValueError(f"{name} must be one of {', '.join(limits['choices'])}, not {value!r}")
        return text
    if kind == "bool":
        if text not in ("true", "yes", "1", "false", "no", "0"):
            raise ValueError(f"{name} must be true or false, not {value!r}")
        return text in ("true", "yes", "1")
    if name == "window":
        sides = text.split("x") if isinstance(value, str) else np.ravel(value).tolist()
        if len(sides) != 2:
            raise ValueError(f"window must be a width and a height, such as 24x24, not {value!r}")
        return tuple(_parsed("each side of the window", "int", {"range": (6, 4096)}, side) for side in sides)
    low, high = limits["range"]
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not low <= number <= high or (kind == "int" and not number.is_integer()):
        wanted = "a whole number" if kind == "int" else "a number"
        raise ValueError(f"{name} must be {wanted} from {low:g} to {high:g}, not {value!r}")
    return int(number) if kind == "int" else number


def resolve(chosen: Mapping[str, Any], sizes: NDArray[np.float32], has_surroundings: bool) -> Options:
    """Fill in what was not chosen, from the objects' widths and heights."""
    count = len(sizes)
    aspect = float(np.median(sizes[:, 0] / sizes[:, 1]))
    small_width = float(np.percentile(np.sqrt(sizes.prod(axis=1) * aspect), 2))
    width = min(math.sqrt(_BOX_AREA * aspect), max(small_width, math.sqrt(_BOX_AREA * aspect / 3)))
    width, height = chosen.get("window", (width, width / aspect))
    shrink = min(1.0, _BOX_SIDES[1] / max(width, height))
    window = (even(width * shrink), even(height * shrink))
    if "window" not in chosen and not 1 / 1.4 < aspect * window[1] / window[0] < 1.4:
        raise ValueError(
            f"the boxes are {aspect:.3g} times as wide as high, but a window's sides differ by at most "
            f"{_BOX_SIDES[1] // _BOX_SIDES[0]} times; label a shorter part of each object"
        )
    working = int(np.clip(12 * count, 8000, 60_000))
    is_granular = chosen["features"] == "granular"
    rounds = chosen.get(
        "rounds", 2000 if chosen["cascade"] == "staged" else int(np.clip(count // 4, 400, 1500))
    )
    defaults = {
        "rounds": rounds,
        # A stage starts from nothing, so each would pay anew for the most worn objects.
        "wear": 0.3 if chosen["cascade"] == "soft" else 0.1,
        # Most of what may be lost is lost within the first 40 classifiers, where it saves the most time.
        "loss_shape": -rounds / 40,
        "context": 2 if has_surroundings and chosen["cascade"] == "soft" else 0,
        "min_size": max(min(float(window[0]), round(small_width, 1)), window[0] / 3),
        "positives": working,
        "negatives": working,
        "shrinkage": 0.5 if chosen["learner"] in ("table", "stump") else 1.0,
        # A stage has no margin to spare for an object that lies between two levels.
        "scale_step": 1.15 if chosen["cascade"] == "soft" else 1.1,
        "search_samples": int(np.clip(count // 2, 2048, 8192)),
        "candidates": int(np.clip(count // 4, 400, 2000)) // (3 if chosen["features"] == "lbp" else 1),
        "search_steps": 8 if is_granular else 1,
        "mining_windows": 1500 * working,
        "holdout": float(np.clip(2000 / count, 0.05, 0.15)),
    }
    return Options(**{**defaults, **chosen, "window": window})


def even(side: float) -> int:
    return max(_BOX_SIDES[0], 2 * round(side / 2))
