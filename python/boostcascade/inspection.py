"""What is inside a model: its card, its first features, and how soon it rejects windows."""

from __future__ import annotations

import json
import math
import os
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from boostcascade import _native
from boostcascade._extras import import_extra
from boostcascade.depth import DepthDetector
from boostcascade.depth.frames import as_frame
from boostcascade.detector import Detector
from boostcascade.images import ImageInput, as_array
from boostcascade.outputs import new_plot, replacing
from boostcascade.training import summarise

if TYPE_CHECKING:
    from matplotlib.axes import Axes

AnyDetector = Detector | DepthDetector

_FEATURES_SHOWN = 8
_MOST_DEPTHS = 32
_NAME_WIDTH, _LINE_WIDTH = 20, 100
_SUMMARISED = {"weak_classifiers", "stopped", "held_out"}
_SIGN_COLOURS = {1: "tab:red", -1: "tab:blue", 0: "tab:grey"}


@dataclass(frozen=True)
class Survivors:
    """How many of the windows of some photos are left after the first weak classifiers."""

    windows: int
    depths: list[int]
    """Numbers of weak classifiers, rising."""
    left: list[int]
    """The windows left at each of those depths."""

    def summary(self) -> str:
        """The counts as a table."""
        rows = [
            f"{depth:>18,}{left:>12,}{left / self.windows:>12.4%}"
            for depth, left in zip(self.depths, self.left, strict=True)
        ]
        header = f"{'weak classifiers':>18}{'left':>12}{'share':>12}"
        return "\n".join([f"Survivors of {self.windows:,} windows:", header, *rows])


def facts(detector: AnyDetector) -> dict[str, Any]:
    """The model's shape and defaults, with its card under "card"."""
    if isinstance(detector, DepthDetector):
        return _depth_facts(detector)
    model = detector._model.up_to_refiner(0)
    return {
        "features": model.features,
        "weak_classifiers": model.weak_count,
        "window": list(model.window),
        "box": list(model.box_size),
        "min_size": model.min_size,
        "threshold": model.threshold,
        "preparation": model.preparation,
        "refiners": detector._model.refiners,
        "landmarks": detector._model.has_landmarks,
        "card": detector.card,
    }


def _depth_facts(detector: DepthDetector) -> dict[str, Any]:
    model = detector._model
    head_radius, window_scale, _, distances, polynomial = model.sizing
    return {
        "features": model.features,
        "weak_classifiers": model.weak_count,
        "second_look": model.second_look,
        "window": [model.cells] * 2,
        "window_metres": round(2 * head_radius * window_scale, 4),
        "box_metres": round(2 * head_radius, 4),
        "clearance_metres": round(model.clearance, 4),
        "distances": [round(metres, 3) for metres in distances],
        "size_polynomial": polynomial and [round(term, 4) for term in polynomial[0]],
        "threshold": model.threshold,
        "card": detector.card,
    }


def describe(detector: AnyDetector) -> str:
    """The same as `facts`, to be read."""
    shape = facts(detector)
    card = shape.pop("card")
    for name in shape.keys() & {"window", "box"}:
        shape[name] = "{:g}x{:g}".format(*shape[name])
    if not card:
        return f"{_table(shape)}\n\nThe model has no card: its file does not say how it was trained."
    if not card.keys() >= _SUMMARISED | {"data", "options"}:
        return f"{_table(shape)}\n\n{_table(card)}"
    rest = {name: value for name, value in card.items() if name not in _SUMMARISED}
    return f"{_table(shape)}\n\n{summarise(card)}\n\n{_table(rest)}"


def count_survivors(
    detector: AnyDetector,
    photos: Iterable[ImageInput],
    focal_px: float | None = None,
    unit: str | None = None,
) -> Survivors:
    """Scan the photos with ever longer parts of the cascade. Of a large photo, a part is scanned.

    `focal_px` and `unit` are for depth frames.
    """
    model: Any = _scanning_part(detector)
    depths = _telling_depths([threshold for _, _, threshold in _weaks(detector)])
    parts = [model.truncated(depth) for depth in depths]
    no_boxes = np.empty((0, 4), np.float32)
    windows, left = 0, np.zeros(len(depths), np.int64)
    for photo in photos:
        is_depth = isinstance(detector, DepthDetector)
        grey = as_frame(photo, unit, focal_px) if is_depth else model.prepare(as_array(photo))
        counts = [part.mine(grey, no_boxes, no_boxes, False, math.inf, 0, 0)[1:] for part in parts]
        left += [accepted for accepted, _ in counts]
        windows += counts[0][1]
    if not windows:
        raise ValueError("the photos are too small to hold one window of this model")
    return Survivors(windows, depths, left.tolist())


def save_picture(
    detector: AnyDetector, survivors: Survivors, path: str | os.PathLike[str], *, overwrite: bool = False
) -> Path:
    """Draw the first features, their vote tables and the survivors. Needs the `plots` extra."""
    file = new_plot(path, overwrite=overwrite)
    first = _weaks(detector)[:_FEATURES_SHOWN]
    figure = import_extra("matplotlib.figure", "plots").Figure(figsize=(13, 7.5), layout="constrained")
    above, below = figure.subfigures(2, 1)
    above.suptitle(
        "The first features in the window (red is added, blue subtracted), "
        "and the vote for each of their values (above 0: an object)"
    )
    windows, tables = above.subplots(2, len(first), sharey="row", squeeze=False, height_ratios=(3, 2))
    for index, (rectangles, votes, _) in enumerate(first):
        _draw_feature(windows[index], rectangles, facts(detector)["window"])
        windows[index].set_title(str(index + 1))
        _draw_votes(tables[index], votes)
    tables[0].set_ylabel("vote")
    _draw_survivors(below.subplots(), survivors)
    with replacing(file) as partial:
        figure.savefig(partial, format=file.suffix[1:], dpi=100)
    return file


def _scanning_part(detector: AnyDetector) -> _native.Model | _native.DepthModel:
    return detector._model if isinstance(detector, DepthDetector) else detector._model.up_to_refiner(0)


def _weaks(detector: AnyDetector) -> list[tuple[list[tuple[int, int, int, int, int]], list[int], int]]:
    try:
        weaks = _scanning_part(detector).weaks()
    except _native.ModelError as error:
        raise _native.ModelError(f"cannot show the features and survivors: {error}") from None
    if not weaks:
        raise _native.ModelError("cannot show the features and survivors: the model has no weak classifiers")
    return weaks


def _telling_depths(thresholds: list[int]) -> list[int]:
    """Depths at which the cascade can reject, and its last; each costs a scan, so late ones are thinned."""
    rejecting = {depth for depth, threshold in enumerate(thresholds, 1) if threshold > _native.NO_THRESHOLD}
    depths = sorted(rejecting | {len(thresholds)})
    if len(depths) <= _MOST_DEPTHS:
        return depths
    return sorted({depths[round(rank) - 1] for rank in np.geomspace(1, len(depths), _MOST_DEPTHS)})


def _table(entries: dict[str, Any]) -> str:
    return "\n".join(
        textwrap.fill(
            _plain(value) or "none",
            _LINE_WIDTH,
            initial_indent=f"{name.replace('_', ' ')} ".ljust(_NAME_WIDTH),
            subsequent_indent=" " * _NAME_WIDTH,
            break_long_words=False,
            break_on_hyphens=False,
        )
        for name, value in entries.items()
    )


def _plain(value: object) -> str:
    if isinstance(value, dict):
        return "  ".join(f"{name}={_plain(part)}" for name, part in value.items())
    if isinstance(value, float):
        return f"{value:g}"
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))


def _draw_feature(
    axes: Axes, rectangles: list[tuple[int, int, int, int, int]], window: tuple[int, int]
) -> None:
    for x, y, width, height, sign in rectangles:
        colour = _SIGN_COLOURS[int(np.sign(sign))]
        columns, rows = [x, x + width, x + width, x], [y, y, y + height, y + height]
        axes.fill(columns, rows, facecolor=(colour, 0.35), edgecolor=colour, linewidth=0.8)
    axes.set(xlim=(0, window[0]), ylim=(window[1], 0), xticks=[], yticks=[], aspect="equal")


def _draw_votes(axes: Axes, votes: list[int]) -> None:
    axes.stairs(np.array(votes) / _native.VOTE_UNIT, fill=True, color="dimgrey")
    axes.axhline(0, color="black", linewidth=0.6)
    axes.set(xlabel="bin", xlim=(0, len(votes)), xticks=[0, len(votes)])


def _draw_survivors(axes: Axes, survivors: Survivors) -> None:
    axes.step([0, *survivors.depths], [survivors.windows, *survivors.left], "o-", where="post", markersize=4)
    # Logarithmic, but with room for zero.
    axes.set_xscale("symlog", linthresh=1, linscale=0.2)
    axes.set_yscale("symlog", linthresh=1, linscale=0.4)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.set(xlim=(0, 1.1 * survivors.depths[-1]), ylim=(0, 2 * survivors.windows))
    axes.set(xlabel="weak classifiers", ylabel="windows left")
    axes.set_title(f"Survivors by depth: {survivors.left[-1]:,} of {survivors.windows:,} windows pass")
    axes.grid(alpha=0.3)
