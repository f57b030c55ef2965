"""The bootstrapping loop: refresh the working set, grow the cascade, check it on held-out photos."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from boostcascade import _native
from boostcascade.datasets import DatasetError, Photo
from boostcascade.training.cascades import LEAST_ROUNDS, Grower
from boostcascade.training.held_out import HeldOut, Outcome
from boostcascade.training.mining import Miner
from boostcascade.training.phases import Phase, have_landmarks
from boostcascade.training.photos import Pixels, seed_for, split
from boostcascade.training.positives import pool_of
from boostcascade.training.regression import with_fitted_regressor
from boostcascade.training.state import State

_SPLIT, _VALIDATION, _POSITIVES, _MINING, _SEARCH, _POSES = range(6)
# With this many held-out objects, thresholds can be set on each one's best window, not on every window.
_MANY_OBJECTS = 500
_FEWEST_SAMPLES = 20
# A cascade that passes more windows than this is too young to be run on whole photos, or to be believed.
_GROWN_UP = 3e-3
_CHECK_GROWTH = 1.35
# The strength that each branch's false alarms reach about once in two megapixels.
_BRANCH_LEVEL = 4.0


@dataclass(frozen=True)
class Result:
    model: _native.Model
    outcome: Outcome


class Run:
    """One training run. Given the same state, a step always gives the same next state."""

    _held_out_type, _grower_type = HeldOut, Grower

    def __init__(
        self,
        photos: Sequence[Photo],
        state: State,
        phase: Phase,
        seed: int,
        threads: int,
        pixels: Pixels,
        deadline: float,
        on_round: Callable[[], object],
    ) -> None:
        self._deadline, self._on_round = deadline, on_round
        options, self._is_decisive = phase.options, phase.is_decisive
        training, held = split(photos, options.holdout, seed_for(seed, _SPLIT))
        self.counts = {
            "objects": sum(len(photo.boxes) for photo in training),
            "background_photos": sum(not photo.is_crop for photo in training),
        }
        seed = seed_for(seed, state.model.refiners)
        self._options, self._seed, self._threads = options, seed, threads
        backgrounds = [photo for photo in training if not photo.is_crop]
        if not backgrounds:
            backgrounds = [photo for photo in held if not photo.is_crop]
        if all(photo.is_crop for photo in held):
            # A lone background cannot be held out, yet the threshold needs some false alarms.
            held += [photo.as_background() for photo in backgrounds]
        self._objects = self._pool(phase.view_of(training), state.model, pixels, options.wear)
        held_objects = self._pool(phase.view_of(held), state.model, pixels, options.wear / 2)
        if not (len(held_objects) and len(self._objects)):
            raise DatasetError("training needs objects in at least two photos, so that one can be held out")
        if state.model.refiners and not state.model.weak_count:
            model = with_fitted_regressor(
                state.model, self._objects, have_landmarks(photos), seed_for(seed, _POSES), threads
            )
            state = replace(state, model=model)
        self.state = state
        self._epoch = -1
        self.held_out = self._held_out_type(held, pixels)
        self._miner = Miner(backgrounds, pixels, seed_for(seed, _MINING), options.mining_windows)
        self._trainer = _native.Trainer(state.model, options, seed_for(seed, _SEARCH), threads)
        are_many = len(held_objects) >= _MANY_OBJECTS
        per_object = are_many and not state.model.refiners and options.cascade == "soft"
        draws = int(np.clip(2 * len(held_objects), 4000, 12_000))
        patches = held_objects.draw(draws, per_object, seed_for(seed, _VALIDATION), threads)
        self._trainer.set_validation(patches, per_object)
        slack = 0 if are_many else 1 / math.sqrt(len(held_objects))
        self._grower = self._grower_type(self._trainer, options, slack, self._after_round)
        self.latest: Result | None = None

    def step(self) -> str | None:
        """Refresh and grow once. Returns why training is over, if it is."""
        state = self._refreshed(self.state)
        if self._is_late():
            return "time"
        # A stage must stand on its own negatives; a soft cascade only adds a little on each.
        is_later_stage = self._options.cascade == "staged" and state.stages
        fewest = max(_FEWEST_SAMPLES, self._options.negatives // 16 if is_later_stage else 0)
        if self._trainer.live("negative") < fewest or self._trainer.live("positive") < _FEWEST_SAMPLES:
            if not (len(self._trainer) or state.model.refiners):
                raise DatasetError(
                    "the photos hold too little background, or objects too faint, to learn from; "
                    "add photos without objects with --backgrounds"
                )
            return "negatives"
        state = self._grower.grow(state)
        if self._is_late():
            # `self.state` stays at the last whole step, from which a run goes on as if unbroken.
            return "time"
        self.state = state = self._checked(self._trimmed(state))
        if len(self._trainer) >= self._options.rounds:
            return "rounds"
        if self._options.cascade == "staged":
            return "stages" if state.stages >= self._options.stages else None
        return "held_out" if self._is_decisive and self._has_stalled(state) else None

    def result(self) -> Result:
        """The whole cascade or, if it did clearly worse on the held-out photos, its best part."""
        model = self._trainer.model()
        if model.refiners and self._is_late() and model.weak_count < LEAST_ROUNDS // 2:
            # So young a refiner would only make the model before it worse.
            model = model.up_to_refiner(model.refiners - 1)
            return Result(model, self.held_out.check(model))
        if self._options.branches > 1 and self._is_decisive:
            model = self.closed_branch()
            return Result(model, self.held_out.check(model))
        last = self._check()
        if self.state.checks and self._options.cascade == "soft":
            rounds, threshold, loss = min(self.state.checks, key=lambda check: check[2])
            if last.outcome.loss() > 1.5 * loss + 0.02:
                best = last.model.truncated(int(rounds)).with_last_threshold(int(threshold))
                return Result(best, self.held_out.check(best))
        return last

    def _pool(
        self, photos: Sequence[Photo], model: _native.Model, pixels: Pixels, wear: float
    ) -> _native.Objects:
        return pool_of(photos, model, self._options, pixels, wear, self._deadline)

    def _spares_suspects(self, state: State) -> bool:
        """Whether mining leaves alone what looks like an object that nobody labelled."""
        return state.survival < _GROWN_UP and len(self._trainer) >= LEAST_ROUNDS // 2

    def usable_result(self) -> Result | None:
        """The latest model that was checked on held-out photos, once one is worth having."""
        if self.latest is None and self._is_usable() and not self.state.model.refiners:
            self._check()
        return self.latest

    def _is_usable(self) -> bool:
        """A cascade that has hardly begun is of no use, however soon it comes."""
        return self.state.survival < 10 * _GROWN_UP or self.state.model.weak_count >= LEAST_ROUNDS // 2

    def _is_late(self) -> bool:
        return self._is_usable() and time.monotonic() > self._deadline

    def _after_round(self) -> bool:
        self._on_round()
        return self._is_late()

    def _refreshed(self, state: State) -> State:
        trainer, options, model = self._trainer, self._options, state.model
        # A refiner's positives cost a scan each, so they are kept for a while.
        lasting = model.refiners and options.positive_trim == 1
        epoch = int(2 * math.log2(1 + len(trainer) / 64)) if lasting else len(trainer)
        if epoch != self._epoch:
            self._epoch, seed = epoch, seed_for(self._seed, _POSITIVES, epoch)
            drawn = self._objects.draw(options.positives - len(state.positives), False, seed, self._threads)
            trainer.set_samples("positive", np.concatenate([state.positives, drawn]))
        are_rare = self._grower.are_survivors_rare(state)
        if are_rare:
            # Most survivors now weigh nothing: take only those that would outlast a trim.
            model = model.with_last_threshold(max(state.lightest_sum, model.last_threshold))
        suspect_margin = math.inf
        if self._spares_suspects(state):
            typical_object = trainer.threshold_for(0.5 * trainer.detection_rate(), 0)
            suspect_margin = (typical_object - model.last_threshold) / _native.VOTE_UNIT
        wanted = max(options.negatives - state.heavy_negatives, options.negatives // 10)
        harvest = self._miner.harvest(model, wanted, state.looks, suspect_margin, self._is_late)
        kept = state.negatives[: options.negatives - len(harvest.patches)]
        trainer.set_samples("negative", np.concatenate([kept, harvest.patches]))
        survival = state.survival if are_rare else harvest.survival
        return replace(state, looks=state.looks + harvest.looks, survival=survival)

    def _trimmed(self, state: State) -> State:
        negatives, weights, sums = self._trainer.heaviest("negative")
        heavy = _heavy_count(weights, self._options.negative_trim)
        positives = state.positives[:0]
        if self._options.positive_trim < 1:
            positives, weights, _ = self._trainer.heaviest("positive")
            positives = positives[: _heavy_count(weights, self._options.positive_trim)]
        return replace(
            state,
            model=self._trainer.model(),
            positives=positives,
            negatives=negatives,
            heavy_negatives=heavy,
            lightest_sum=int(sums[heavy - 1]) if heavy else _native.NO_THRESHOLD,
        )

    def _checked(self, state: State) -> State:
        rounds = len(self._trainer)
        is_due = not state.checks or rounds >= _CHECK_GROWTH * state.checks[-1][0]
        if state.survival > _GROWN_UP or not is_due:
            return state
        result = self._check()
        return replace(
            state, checks=[*state.checks, [rounds, result.model.last_threshold, result.outcome.loss()]]
        )

    def _check(self) -> Result:
        if self.latest is None or self.latest.model.weak_count != len(self._trainer):
            model = self.closed_model()
            self.latest = Result(model, self.held_out.check(model))
        return self.latest

    def closed_branch(self) -> _native.Model:
        """The model with its last branch's margin measured from a level that all branches share."""
        model = self.closed_model()
        outcome = self.held_out.check(model.with_last_branch_alone())
        alarms = outcome.false_alarms[: max(4, round(outcome.megapixels))]
        level = float(np.median(alarms)) if len(alarms) else 0.0
        return model.with_last_threshold(
            model.last_threshold + round((level - _BRANCH_LEVEL) / 2 * _native.VOTE_UNIT)
        )

    def closed_model(self) -> _native.Model:
        """The model so far. A refiner, which rejects nothing on the way, gets a last threshold."""
        model = self._trainer.model()
        if self._options.cascade == "staged":
            return model
        rate = min(self._options.detection_rate, self._trainer.detection_rate())
        threshold = self._trainer.threshold_for(rate, self._grower.slack)
        return model.with_last_threshold(max(threshold, model.last_threshold))

    def _has_stalled(self, state: State) -> bool:
        """Whether the cascade has grown by the factor `patience` with no real gain."""
        gained_at, least = 0.0, math.inf
        for rounds, _, loss in state.checks:
            if loss < 0.95 * least - 0.002:
                gained_at, least = rounds, loss
        checked = state.checks[-1][0] if state.checks else 0
        return checked >= max(LEAST_ROUNDS, self._options.patience * gained_at)


def _heavy_count(weights: NDArray[np.float32], trim: float) -> int:
    """How many of the falling weights remain when the lightest, `trim` of their total, are dropped."""
    if trim >= 1 or not len(weights):
        return 0
    totals = np.cumsum(weights, dtype=np.float64)
    return int(np.searchsorted(totals, (1 - trim) * totals[-1])) + 1
