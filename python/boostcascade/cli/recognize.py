"""`boostcascade recognize`."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from boostcascade import drawing
from boostcascade.cli import pictures
from boostcascade.cli.inputs import Listing
from boostcascade.cli.messages import complain, note, printable, wrote
from boostcascade.cli.results import Result, Table, json_line
from boostcascade.detections import Detections
from boostcascade.detector import DEFAULT_MODEL, Detector
from boostcascade.images import IMAGE_SUFFIXES, load_image
from boostcascade.outputs import Inputs, new_file
from boostcascade.recognition.faces import Faces, as_faces, sort_key
from boostcascade.recognition.gallery import DEFAULT_FALSE_ACCEPT_RATE, Gallery

# Twice the size that is matched, so that a large face is averaged down and not just sampled.
_CROP_SIZE = 96


@dataclass(frozen=True)
class _Finder:
    """From a photo to its faces. Without a detector, the whole photo is the face."""

    detector: Detector | None
    options: dict[str, Any]

    def faces(self, photo: str) -> tuple[NDArray[np.uint8], Detections, Faces]:
        pixels = load_image(photo)
        if self.detector is not None:
            found = self.detector.detect(photo, **self.options)  # By its path, for the boxes of `detect`.
            return pixels, found, as_faces(found.crops(pixels, _CROP_SIZE))
        height, width = pixels.shape[:2]
        box = np.array([[0, 0, width, height]], np.float32)
        whole = Detections(box, np.ones(1, np.float32), np.zeros(1, np.float32), image_size=(width, height))
        return pixels, whole, as_faces([pixels])


@click.command(short_help="Enrol people, and name the faces in photos.")
@click.argument("file", metavar="GALLERY", type=click.Path(dir_okay=False, path_type=Path))
@click.argument("photos", nargs=-1, metavar="[PHOTO]...")
@click.option(
    "--enrol",
    "--enroll",
    "folders",
    multiple=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="DIR",
    help="Add the photos in DIR, which has a folder for each person, named after them.",
)
@click.option("--remove", "leavers", multiple=True, metavar="NAME", help="Forget a person.")
@click.option(
    "--false-accept-rate",
    "rate",
    type=click.FloatRange(0, 1, min_open=True),
    default=DEFAULT_FALSE_ACCEPT_RATE,
    show_default=True,
    metavar="SHARE",
    help="About what share of strangers may get a name; 1 names everyone.",
)
@click.option("--cropped", is_flag=True, help="Take each photo as one face, cropped already.")
@click.option("--model", default=DEFAULT_MODEL, show_default=True, help="The face detector.")
@click.option(
    "--min-size", type=float, metavar="PIXELS", help="The least width of a face.  [default: the model's own]"
)
@click.option("--threads", type=click.IntRange(min=1), help="The most threads to use.  [default: all cores]")
@click.option("--json", "as_json", is_flag=True, help="Print a line of JSON for each photo.")
@click.option("--draw", metavar="PATH", help="Draw the names: into a file, or a folder for several photos.")
@click.option("--overwrite", is_flag=True, help="Let --draw replace files, though never an input.")
@click.pass_context
def recognize(
    context: click.Context,
    /,
    file: Path,
    photos: tuple[str, ...],
    folders: tuple[Path, ...],
    leavers: tuple[str, ...],
    rate: float,
    cropped: bool,
    model: str,
    as_json: bool,
    draw: str | None,
    overwrite: bool,
    **options: Any,
) -> None:
    """Name the faces in each PHOTO after the people in GALLERY, a file that --enrol makes or adds to.

    With GALLERY alone, list its people. A photo that cannot be read, or one to enrol that shows no face or
    several, is named on standard error and makes the exit status 1; the others are still used.

    This suits a few people who face the camera. It is not for access control.

    \b
    Examples:
      boostcascade recognize family.gallery --enrol people/
      boostcascade recognize family.gallery party.jpg --draw named.jpg
    """
    if draw is not None and not photos:
        raise click.UsageError("--draw needs a PHOTO")
    finder = _Finder(None if cropped else Detector.load(model), options)
    if finder.detector is not None:
        # A bad option is reported once, here, and not for every photo.
        finder.detector.detect(np.zeros((0, 0), np.uint8), **options)
    listing = Listing.of(photos, videos=False, skip=[draw])
    outputs = [] if draw is None else pictures.destinations(listing, draw, "--draw", pictures.FORMATS)
    Inputs([file, *listing.paths]).check(outputs, overwrite=overwrite)
    stamp = _stamp(file)
    if stamp is None and not folders:
        raise FileNotFoundError(f"there is no gallery {file}; make it with --enrol DIR")
    threads = options["threads"]
    gallery = Gallery(threads=threads) if stamp is None else Gallery.load(file, threads=threads)
    complete = True
    if folders or leavers:
        new_file(file, overwrite=True)
        _remove(gallery, leavers)
        added, complete = _enrol(gallery, _portraits(folders), finder)
        if added or leavers:
            _save(gallery, file, stamp)
    if photos:
        for problem in listing.problems:
            complain(problem)
        complete &= not listing.problems
        complete &= _name(gallery, listing.paths, finder, gallery.threshold(rate), as_json, outputs)
    elif as_json or not (folders or leavers):
        _list(gallery, as_json)
    context.exit(int(not complete))


def _stamp(file: Path) -> tuple[int, int, int] | None:
    """Something that changes whenever the file is replaced."""
    if not file.exists():
        return None
    status = file.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns


def _save(gallery: Gallery, file: Path, stamp: tuple[int, int, int] | None) -> None:
    if _stamp(file) != stamp:
        raise OSError(f"{file} was changed meanwhile by something else, so nothing was saved; try again")
    file.parent.mkdir(parents=True, exist_ok=True)
    gallery.save(file)
    wrote(file)


def _remove(gallery: Gallery, names: Sequence[str]) -> None:
    # A gallery made in Python may have numbers for names; text that is a name itself comes first.
    enrolled = {str(name): name for name in sorted(gallery.people, key=sort_key)}
    for name in dict.fromkeys(names):
        gallery.remove(enrolled.get(name, name))


def _portraits(folders: Sequence[Path]) -> list[tuple[str, Path]]:
    """Each photo with its person's name. Hidden files and folders are passed over."""
    portraits = []
    for folder in folders:
        found = [
            (path.relative_to(folder).parts, path)
            for child in sorted(folder.iterdir())
            for path in (sorted(child.rglob("*")) if child.is_dir() else [child])
            if path.suffix.lower() in IMAGE_SUFFIXES and not path.is_dir()
        ]
        found = [(parts, path) for parts, path in found if not any(part.startswith(".") for part in parts)]
        if not any(len(parts) > 1 for parts, _ in found):
            example = printable(folder / "Ada" / "1.jpg")
            raise ValueError(f"{printable(folder)} needs a folder of photos for each person, as in {example}")
        portraits += [(parts[0] if len(parts) > 1 else "", path) for parts, path in found]
    return portraits


def _enrol(gallery: Gallery, portraits: list[tuple[str, Path]], finder: _Finder) -> tuple[int, bool]:
    """The number of faces added, and whether every photo could be used."""
    faces, names, problems = [], [], []
    for name, path in tqdm(portraits, "Enrolling", unit="photo", delay=1, leave=False, disable=None):
        try:
            faces.append(_only_face(name, str(path), finder))
            names.append(name)
        except (OSError, ValueError) as error:
            problems.append(error)
    for problem in problems:
        complain(problem)
    added = gallery.enrol(faces, names)
    for name in sorted({name for name, _ in portraits if name} - gallery.people.keys()):
        note(f"{printable(name)} has no usable photo, and is not enrolled")
    if portraits:
        note(f"Photos enrolled: {added}, enrolled before: {len(faces) - added}, not usable: {len(problems)}")
    return added, not problems


def _only_face(name: str, photo: str, finder: _Finder) -> NDArray[np.uint8]:
    if not name:
        raise ValueError(f"{printable(photo)}: not in a person's folder")
    _, _, faces = finder.faces(photo)
    if len(faces) == 0:
        raise ValueError(f"{printable(photo)}: no face found; if it is a face crop, use --cropped")
    if len(faces) > 1:
        raise ValueError(f"{printable(photo)}: {len(faces)} faces found; crop it to one, or raise --min-size")
    face: NDArray[np.uint8] = faces[0]
    return face


def _list(gallery: Gallery, as_json: bool) -> None:
    people = sorted(gallery.people.items(), key=lambda person: sort_key(person[0]))
    if as_json:
        click.echo(json.dumps({"people": [{"name": name, "faces": count} for name, count in people]}))
    else:
        click.echo(
            "\n".join(["faces name", *(f"{count:5} {printable(str(name))}" for name, count in people)])
        )


def _name(
    gallery: Gallery,
    photos: Sequence[str],
    finder: _Finder,
    threshold: float,
    as_json: bool,
    outputs: list[Path],
) -> bool:
    """Whether every photo could be read."""
    table, complete = Table(photos, "distance name"), True
    for index, photo in enumerate(photos):
        try:
            pixels, found, faces = finder.faces(photo)
        except (OSError, ValueError) as error:
            complain(error)
            complete = False
            continue
        nearest = [best for (best,) in gallery.matches(faces, 1)]
        names = [best.name if best.distance <= threshold else None for best in nearest]
        labels = ["unknown" if name is None else printable(str(name)) for name in names]
        if as_json:
            more = [
                {"name": name, "nearest": best.name, "distance": round(best.distance, 4)}
                for name, best in zip(names, nearest, strict=True)
            ]
            click.echo(json_line(Result(photo, found), more))
        else:
            ends = [f"{best.distance:8.3f} {label}" for best, label in zip(nearest, labels, strict=True)]
            click.echo(table.rows(photo, found, ends))
        if outputs:
            pictures.save(drawing.draw(pixels, found, labels), outputs[index])
            wrote(outputs[index])
    return complete
