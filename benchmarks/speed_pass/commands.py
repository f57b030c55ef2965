"""The rows that time a command, from start to exit."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import recognition_data
from boostcascade.recognition import Gallery
from jobs_speed import OPENCV_SCRIPT, measure

from speed_pass import inputs
from speed_pass.calls import DEPTH_FRAMES, STOCK, Search, depth_frame, xml_file
from speed_pass.rows import Calls, Folders, Row

_COMMAND = partial(measure, "-m", "boostcascade")


def commands(folders: Folders) -> Iterator[Row]:
    def detect(model: str, search: Search, *words: str) -> Calls:
        folder = folders.work / search.image
        if not folder.exists():
            folder.mkdir()
            inputs.picture(folders.data, search.image).save(folder / "photo.jpg", quality=90)
        options = ["--model", STOCK.get(model, model), "--min-size", search.min_size, *words]
        cascade = xml_file(folders, "Haar XML" if model in ("face", "face-fast") else model)
        peer = partial(measure, "-c", OPENCV_SCRIPT, folder, cascade, search.min_size)
        return Calls(partial(_COMMAND, "detect", folder / "photo.jpg", *options), peer)

    def heads(name: str) -> Calls:
        file, focal_px = depth_frame(folders, name)
        return Calls(partial(_COMMAND, "detect", file, "--focal-px", focal_px))

    def recognise() -> Calls:
        gallery, file = Gallery(), folders.work / "orl.gallery"
        gallery.enrol(*recognition_data.orl(folders.data))
        gallery.save(file)
        return Calls(partial(_COMMAND, "recognize", file, folders.data / "orl/s1/1.png", "--cropped"))

    photo, large = Search(inputs.PHOTO), Search(inputs.LARGE_COLOUR, min_size=96)
    for model in ("face-fast", "face"):
        for search in (Search(inputs.TINY), photo, Search(inputs.CROWD), large):
            yield Row(f"detect, {model}", str(search), "OpenCV script", partial(detect, model, search))
    turned = partial(detect, "face", photo, "--angles=-30,0,30")
    yield Row("detect, face, 3 angles", str(photo), "OpenCV script", turned)
    for model in ("face-haar", "face-lbp", *STOCK):
        yield Row(f"detect, {model}", str(photo), "OpenCV script", partial(detect, model, photo))
    for name in DEPTH_FRAMES:
        yield Row("detect, depth-face", name, "", partial(heads, name))
    yield Row("recognize", "a face among 400", "", recognise)
