"""The two ways to grow a cascade between refreshes of the working set."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from boostcascade import _native
from boostcascade.training.options import Options
from boostcascade.training.state import State

LEAST_ROUNDS = 120
_FADING, _SHARPNESS = 0.4, 2.0


def detection_rates(rounds: int, final_rate: float, shape: float) -> list[float]:
    """The share of objects that must remain after each round. A negative shape loses them early."""
    losses = np.exp(shape * (np.arange(1, rounds + 1) / rounds - (shape > 0)))
    return list(1 - (1 - final_rate) * np.cumsum(losses) / losses.sum())


def has_threshold(count: int, widest_gap: int) -> bool:
    """Whether a test follows the first `count` classifiers. Early on most vectors of windows die within
    a few classifiers; later they last, and a test would cost more than it saves."""
    place = 0
    while place < count:
        place += min(4 + place // 6, widest_gap)
    return place == count


def stage_rate(stage: int, options: Options) -> float:
    """The share of negatives that a stage may pass, so that all together meet the overall target."""
    if stage == 0:
        return options.first_false_positive_rate
    return math.pow(options.false_positive_rate / options.first_false_positive_rate, 1 / (options.stages - 1))


@dataclass(frozen=True)
class Grower:
    trainer: _native.Trainer
    options: Options
    slack: float
    """How far thresholds stay below the held-out objects' sums, in standard deviations."""
    after_round: Callable[[], bool]
    """Returns whether to stop at once."""

    def grow(self, state: State) -> State:
        options = self.options
        if options.focus and self.are_survivors_rare(state):
            # AdaBoost sets the most hopeless objects against ordinary negatives. What counts in use is
            # the doubtful objects against the very hardest negatives.
            self.trainer.set_weighting("positive", 1.0, options.focus, _FADING)
            self.trainer.set_weighting("negative", _SHARPNESS, options.outliers, 0.0)
        else:
            self.trainer.set_weighting("positive", 1.0, options.outliers, 0.0)
            self.trainer.set_weighting("negative", 1.0, options.outliers, 0.0)
        return self._soft(state) if self.options.cascade == "soft" else self._stage(state)

    def are_survivors_rare(self, state: State) -> bool:
        """From then on the scan is fast enough, and a soft cascade is trained for accuracy alone."""
        return self.options.cascade == "soft" and state.survival < self.options.rare_below

    def _soft(self, state: State) -> State:
        trainer, options = self.trainer, self.options
        rates = detection_rates(options.rounds, options.detection_rate, options.loss_shape)
        at_start, survival = trainer.live("negative"), state.survival
        is_late = self.are_survivors_rare(state)
        # Samples wear out even when none is rejected: the cascade learns them by heart.
        for _ in range(min(max(20 if is_late else 8, len(trainer) // 6), options.rounds - len(trainer))):
            # While windows are many, each classifier must earn its time; later it must generalise.
            trainer.boost(options.shrinkage if is_late else 1.0)
            # A refiner's few candidates share a vector or two, so rejecting some early saves nothing.
            # An easy object would be out of negatives, with a thin margin, after a handful of rounds.
            is_spared = state.model.refiners or (is_late and len(trainer) < LEAST_ROUNDS)
            if not is_spared and has_threshold(len(trainer), options.threshold_gap):
                trainer.reject_below(trainer.threshold_for(rates[len(trainer) - 1], self.slack))
            passing = trainer.live("negative") / at_start
            state = replace(state, survival=survival * passing)
            if self.after_round() or passing < options.refresh_below or not self._can_boost():
                break
        return state

    def _stage(self, state: State) -> State:
        trainer, options = self.trainer, self.options
        rate = trainer.detection_rate() * (
            1 - (options.miss_rate if state.stages else options.first_miss_rate)
        )
        trainer.start_stage()
        for _ in range(min(options.stage_size, options.rounds - len(trainer))):
            trainer.boost(options.shrinkage)
            # A stage asks for half of its votes, or for fewer where that would miss too much.
            threshold = min(0, trainer.threshold_for(rate, self.slack))
            passing = trainer.false_positive_rate(threshold)
            if self.after_round() or passing <= stage_rate(state.stages, options):
                break
        trainer.reject_below(threshold)
        return replace(state, stages=state.stages + 1, survival=state.survival * passing)

    def _can_boost(self) -> bool:
        return self.trainer.live("negative") > 0 and self.trainer.live("positive") > 0
