"""Learn the local bases that `Recognizer` uses.

    python recipes/face_parts.py --data DIR

`models/face-parts.md` describes the result.
"""

from __future__ import annotations

import argparse
import io
from pathlib import Path

import face_data
import numpy as np
from boostcascade import _native
from boostcascade.recognition import LSICA
from boostcascade.recognition.faces import Faces
from boostcascade.recognition.gallery import BASES_FILE
from boostcascade.recognition.subspace import Matrix, principal_axes
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

FACES = 2000
# The sizes that `src/recognition` is compiled for.
FILTERS, FILTER_SIDE, DETAIL_SIDE, COEFFICIENTS = 8, 5, 8, 32
# Whitening stops at this share of the greatest variance, below which there is mostly noise.
WHITENING_FLOOR = 0.01


def frontal_faces(data: Path, sources: list[str]) -> Faces:
    """The crops of sharp, upright faces, in a fixed random order."""
    crops = []
    for face in face_data.read_faces(data, sources):
        if (
            face.eye_share > 0.36
            and abs(face.roll) < 10
            and face.original_size >= 100
            and face.overrun <= 0.03
        ):
            x, y, side = face.box.astype(np.float32).tolist()
            tile, size = Image.fromarray(face.tile), (_native.FACE_SIDE,) * 2
            box = (x, y, x + side, y + side)
            crops.append(
                np.asarray(tile.transform(size, Image.Transform.EXTENT, box, Image.Resampling.BICUBIC))
            )
    if len(crops) < FACES:
        raise SystemExit(f"these sources have {len(crops)} usable faces, and {FACES} are needed")
    return np.random.default_rng(0).permutation(np.array(crops))


def maps(faces: Faces, filters: Matrix) -> list[Matrix]:
    """The brightness, detail and shape maps of all the faces."""
    each = [_native.face_maps(face, filters.astype(np.float32)) for face in faces]
    return [np.array(kind) for kind in zip(*each, strict=True)]


def windows(planes: Matrix, side: int) -> Matrix:
    return sliding_window_view(planes, (side, side), (1, 2))[:, ::3, ::3].reshape(-1, side * side)


def learn_filters(brightness: Matrix) -> Matrix:
    patches = windows(brightness, FILTER_SIDE)
    patches = patches - patches.mean(axis=1, keepdims=True)
    patches /= np.sqrt(patches.var(axis=1, keepdims=True) + 1e-3)
    filters: Matrix = LSICA(FILTERS).fit(patches).bases_.T
    # A filter that sums to zero does not see how bright the light is.
    filters -= filters.mean(axis=0)
    filters /= np.linalg.norm(filters, axis=0)
    return filters


def learn_detail(detail: Matrix) -> Matrix:
    bases = LSICA(COEFFICIENTS).fit(windows(detail, DETAIL_SIDE)).bases_
    return np.vstack([bases.T, np.zeros(COEFFICIENTS)])


def learn_shape(shape: Matrix) -> Matrix:
    corners = sliding_window_view(shape, (3, 3), (1, 2))[:, ::2, ::2, :, ::2, ::2]
    blocks = np.moveaxis(corners, 3, -1).reshape(-1, 4 * shape.shape[3]).astype(np.float64)
    vectors, spreads = principal_axes(blocks, COEFFICIENTS)
    weights = vectors.T / np.sqrt(spreads**2 + WHITENING_FLOOR * spreads[0] ** 2)
    return np.vstack([weights, -blocks.mean(axis=0) @ weights])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds faces/")
    parser.add_argument("--sources", nargs="+", choices=face_data.SOURCES, default=["fairface"])
    parser.add_argument("-o", "--output", type=Path, default=BASES_FILE)
    arguments = parser.parse_args()
    faces = frontal_faces(arguments.data, arguments.sources)[:FACES]
    brightness, detail, _ = maps(faces, np.zeros((FILTER_SIDE**2, FILTERS)))
    filters = learn_filters(brightness)
    bases = filters, learn_detail(detail), learn_shape(maps(faces, filters)[2])
    filters, detail, shape = (array.astype("<f4") for array in bases)
    contents = io.BytesIO()
    np.savez(contents, filters=filters, detail=detail, shape=shape)
    _native.write_atomically(arguments.output, contents.getvalue())
    print(f"Wrote {arguments.output}")


if __name__ == "__main__":
    main()
