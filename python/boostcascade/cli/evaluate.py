"""`boostcascade evaluate`."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any

import click

from boostcascade import evaluation
from boostcascade.cli.detect_depth import camera_options, load_for_camera
from boostcascade.cli.messages import note, printable, wrote
from boostcascade.datasets import read_dataset
from boostcascade.datasets.heads_csv import read_depth_dataset
from boostcascade.depth.detector import DepthDetector
from boostcascade.evaluation.results import DEFAULT_FALSE_POSITIVES
from boostcascade.evaluation.sheets import check_sheet_paths
from boostcascade.outputs import empty_folder, new_plot


class _CommandWithCountList(click.Command):
    """Reads `--at 10 20` and `--at 10,20` as `--at 10 --at 20`; click has no option of open length."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        spelled_out: list[str] = []
        for word in args:
            if word.startswith("--at="):
                spelled_out.append("--at")
                word = word.removeprefix("--at=")
            if "--at" in spelled_out[-2:] and re.fullmatch(r"\d+(,[1-9]\d*)*,?", word):
                for count in filter(None, word.split(",")):
                    spelled_out += [count] if spelled_out[-1] == "--at" else ["--at", count]
            else:
                spelled_out.append(word)
        return super().parse_args(ctx, spelled_out)


_PATH = click.Path(path_type=Path)


@click.command(cls=_CommandWithCountList, short_help="Score a model on annotated photos.")
@click.argument("model")
@click.argument("data", nargs=-1, required=True)
@click.option(
    "--at",
    type=click.IntRange(min=0),
    multiple=True,
    default=DEFAULT_FALSE_POSITIVES,
    show_default=True,
    metavar="N...",
    help="Report recall at these counts of false positives over all the photos.",
)
@click.option(
    "--iou",
    type=click.FloatRange(0, 1, max_open=True),
    default=0.5,
    show_default=True,
    help="A hit must overlap its object by more than this.",
)
@click.option(
    "--min-size",
    type=click.IntRange(min=1),
    help="The narrowest box to look for, in pixels.  [default: the model's own]",
)
@click.option("--label", help="The class to score, by name or id, where the data has several.")
@click.option(
    "--threshold",
    type=click.FloatRange(0, 1),
    help="Count and show mistakes at this score.  [default: the model's own]",
)
@click.option("--curve", type=_PATH, metavar="FILE", help="Draw the curves (needs matplotlib).")
@click.option("--sheets", type=_PATH, metavar="DIR", help="Draw the worst misses and false alarms.")
@click.option(
    "--save-mistakes",
    type=_PATH,
    metavar="DIR",
    help="Write the mistakes into a new folder, as data for `train`.",
)
@click.option("--overwrite", is_flag=True, help="Replace the pictures of an earlier --curve or --sheets.")
@click.option("--threads", type=click.IntRange(min=1), help="Photos to scan at once.  [default: all cores]")
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
@camera_options
def evaluate(
    model: str,
    data: tuple[str, ...],
    at: tuple[int, ...],
    iou: float,
    min_size: int | None,
    label: str | None,
    threshold: float | None,
    curve: Path | None,
    sheets: Path | None,
    save_mistakes: Path | None,
    overwrite: bool,
    threads: int | None,
    as_json: bool,
    **camera: Any,
) -> None:
    """Score MODEL on annotated photos that it was not trained on.

    DATA is a folder or annotation file in any format that `train` reads. Several are joined.

    \b
    Example:
      boostcascade evaluate MODEL photos/test --at 2 10 --sheets report
    """
    if curve:
        new_plot(curve, overwrite=overwrite)
    if sheets:
        check_sheet_paths(sheets, overwrite=overwrite)
    if save_mistakes:
        empty_folder(save_mistakes)
        if any(path and path.resolve().is_relative_to(save_mistakes.resolve()) for path in (curve, sheets)):
            raise click.UsageError("keep --curve and --sheets out of the --save-mistakes folder")
        if any(save_mistakes.resolve().is_relative_to(Path(source).resolve()) for source in data):
            raise click.UsageError("keep --save-mistakes out of DATA, or it would be read as part of it")
    detector = load_for_camera(model, camera)
    if isinstance(detector, DepthDetector):
        dataset = read_depth_dataset(data, **camera)
    else:
        dataset = read_dataset(data, label=label, purpose="evaluate")
    note(dataset.summary())
    if dataset.clipped_boxes or dataset.skipped_boxes:
        note("Clipping and skipping apply to training: every readable box is scored as drawn.")
    result = evaluation.evaluate(
        detector,
        dataset,
        at=at,
        min_iou=iou,
        min_size=min_size,
        threshold=threshold,
        threads=threads,
        progress=True,
    )
    click.echo(json.dumps(result.as_dict(), indent=2) if as_json else result.summary())
    if curve:
        wrote(evaluation.save_curve(result, curve, overwrite=overwrite))
    if sheets:
        for path in evaluation.save_sheets(result, sheets, overwrite=overwrite):
            wrote(path)
    if save_mistakes:
        _save_mistakes(result, save_mistakes)


def _save_mistakes(result: evaluation.Evaluation, folder: Path) -> None:
    misses, false_alarms = evaluation.save_mistakes(result, folder)
    if not misses and not false_alarms:
        note(f"No mistakes to train on at this threshold, so {printable(folder)} was not written.")
        return
    note(
        f"Wrote {printable(folder)}, to give to `train` with your other data "
        f"(misses: {misses:,}; false alarms: {false_alarms:,})."
    )
    if false_alarms:
        note("First delete any false alarm that is a real object without a label.")
