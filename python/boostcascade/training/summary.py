"""A model's card, and the same in plain words."""

from __future__ import annotations

import json
from typing import Any

from boostcascade import _native
from boostcascade.training.run import Result

_REASONS = {
    "held_out": "the held-out photos stopped improving",
    "negatives": "no false alarms were left to learn from",
    "rounds": "it reached the limit on weak classifiers",
    "stages": "all stages were trained",
    "time": "it reached the time limit",
    "unfinished": "it was interrupted",
}


def finished_model(result: Result, reason: str, facts: dict[str, Any]) -> _native.Model:
    """The model with its scores calibrated and its card. The card holds no times, dates or paths."""
    outcome = result.outcome
    options = facts["options"]
    scoring, cut = outcome.scoring(options["false_alarms_per_megapixel"], options["objects_per_megapixel"])
    held_out = {
        "objects": len(outcome.objects),
        "found": int((outcome.objects >= cut).sum()),
        "false_alarms": int((outcome.false_alarms >= cut).sum()),
        "megapixels": round(outcome.megapixels, 2),
    }
    earlier = (result.model.up_to_refiner(part) for part in range(result.model.refiners))
    count = result.model.weak_count + sum(model.weak_count for model in earlier)
    card = {**facts, "stopped": reason, "weak_classifiers": count, "held_out": held_out}
    return result.model.finished(scoring, json.dumps(card))


def summarise(card: dict[str, Any]) -> str:
    """Why training stopped, how the model did on held-out photos, and what would help."""
    held, data = card["held_out"], card["data"]
    recall = held["found"] / held["objects"]
    lines = [
        f"Trained {card['weak_classifiers']} weak classifiers on {data['objects']} objects, "
        f"and stopped because {_REASONS[card['stopped']]}.",
        f"Held out: found {held['found']} of {held['objects']} objects ({recall:.0%}), "
        f"with {held['false_alarms']} false alarm{'' if held['false_alarms'] == 1 else 's'} "
        f"in {held['megapixels']:g} megapixels.",
    ]
    advice = []
    if card["stopped"] in ("time", "unfinished"):
        advice.append("more training: run it again with --resume (and without --overwrite)")
    if card["stopped"] == "rounds" and recall < 0.98:
        option = "refiner_rounds" if card["options"].get("refiners") else "rounds"
        advice.append(f"a longer cascade: --set {option}={2 * card['options'][option]}")
    if data["objects"] < 300:
        advice.append("more labelled objects; with so few, the held-out figures are rough")
    elif recall < 0.9:
        advice.append(
            "boxes drawn more consistently, or a model for each view; `evaluate --sheets` shows the misses"
        )
    if (
        card["stopped"] == "negatives"
        or held["megapixels"] < 5
        or held["false_alarms"] > 0.05 * held["objects"]
    ):
        advice.append("more photos without objects, like those it will be run on: --backgrounds")
    advice = advice or ["its own mistakes on new photos: `evaluate --save-mistakes`, then train on those too"]
    return "\n".join([*lines, "What would help:", *(f"  - {line}" for line in advice)])
