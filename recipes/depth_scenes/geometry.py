"""A z-buffer for point clouds and simple solids. Lengths are metres: x right, y down, z ahead."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = NDArray[np.float32]
"""As a z-buffer, it holds infinity where there is nothing."""

WIDTH, HEIGHT = 320, 240
_NEAREST = 0.25
# Points lie about 5 mm apart, so they cover pixels of this size without gaps, even when turned.
_FINEST_PIXEL = 0.008
_CORNERS = np.array([[x, y, z] for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)], np.float32)


def floats(values: ArrayLike) -> Floats:
    return np.asarray(values, np.float32)


def rotation(yaw: float = 0, pitch: float = 0, roll: float = 0) -> Floats:
    """Turns about the y axis, then x, then z, by degrees."""
    (a, b, c), (x, y, z) = np.cos(np.radians([yaw, pitch, roll])), np.sin(np.radians([yaw, pitch, roll]))
    about_y = np.array([[a, 0, x], [0, 1, 0], [-x, 0, a]])
    about_x = np.array([[1, 0, 0], [0, b, -y], [0, y, b]])
    return floats(np.array([[c, -z, 0], [z, c, 0], [0, 0, 1]]) @ about_x @ about_y)


@dataclass(frozen=True)
class Solid:
    """The unit ball, cube or upright cylinder, taken through a linear map and moved."""

    kind: Literal["ball", "box", "cylinder"]
    centre: Floats
    axes: Floats

    def moved(self, linear: Floats, shift: ArrayLike = (0, 0, 0)) -> Solid:
        return replace(self, centre=linear @ self.centre + floats(shift), axes=linear @ self.axes)


def solid(kind: Literal["ball", "box", "cylinder"], centre: ArrayLike, half_sizes: ArrayLike) -> Solid:
    return Solid(kind, floats(centre), np.diag(floats(half_sizes)))


def limb(start: ArrayLike, end: ArrayLike, radius: float) -> Solid:
    along = (floats(end) - floats(start)) / 2
    across = np.linalg.svd(along[None])[2][1:] * radius
    return Solid("cylinder", floats(start) + along, floats([across[0], along, across[1]]).T)


class Layer(NamedTuple):
    """A part of a z-buffer."""

    where: tuple[slice, slice]
    depths: Floats

    def draw(self, buffer: Floats) -> None:
        np.minimum(buffer[self.where], self.depths, out=buffer[self.where])


@dataclass(frozen=True)
class Camera:
    focal_px: float

    def pixel(self, point: Floats) -> Floats:
        return floats(point[..., :2] / point[..., 2:] * self.focal_px + floats([WIDTH / 2, HEIGHT / 2]))

    def point(self, u: float, v: float, z: float) -> Floats:
        return floats([(u - WIDTH / 2) * z / self.focal_px, (v - HEIGHT / 2) * z / self.focal_px, z])

    def around(self, point: Floats, reach: float) -> tuple[slice, slice]:
        """The pixels within `reach` metres of a point, each way."""
        return self._covering(point + floats([[-reach, -reach, 0], [reach, reach, 0]]))

    def _covering(self, points: Floats) -> tuple[slice, slice]:
        pixels = self.pixel(np.maximum(points, floats([-np.inf, -np.inf, _NEAREST])))
        left, top, right, bottom = np.clip([*pixels.min(0), *pixels.max(0) + 1], 0, [WIDTH, HEIGHT] * 2)
        return slice(int(top), int(bottom)), slice(int(left), int(right))

    def _rays(self, where: tuple[slice, slice]) -> tuple[Floats, Floats]:
        """The x of each column's ray and the y of each row's, at a z of 1."""
        xs, ys = (np.arange(side, dtype=np.float32) + (0.5 - side / 2) for side in (WIDTH, HEIGHT))
        return floats(xs[where[1]] / self.focal_px), floats(ys[where[0]] / self.focal_px)

    def cast(self, shape: Solid) -> Layer:
        """The depths at which rays enter a solid."""
        where = self._covering(_CORNERS @ shape.axes.T + shape.centre)
        xs, ys = self._rays(where)
        to_unit = np.linalg.inv(shape.axes)
        origin = -to_unit @ shape.centre
        rays = [row[0] * xs + (row[1] * ys + row[2])[:, None] for row in to_unit]
        round_axes = {"ball": [0, 1, 2], "cylinder": [0, 2], "box": []}[shape.kind]
        enter, leave = floats(-np.inf), floats(np.inf)
        with np.errstate(divide="ignore", invalid="ignore"):
            if round_axes:
                a = sum(rays[axis] ** 2 for axis in round_axes)
                nearest = -sum(rays[axis] * origin[axis] for axis in round_axes) / a
                miss = sum((origin[axis] + nearest * rays[axis]) ** 2 for axis in round_axes)
                half_chord = np.sqrt((1 - miss) / a)
                enter, leave = nearest - half_chord, nearest + half_chord
            for axis in sorted({0, 1, 2} - set(round_axes)):
                first, second = (-1 - origin[axis]) / rays[axis], (1 - origin[axis]) / rays[axis]
                enter = np.maximum(enter, np.minimum(first, second))
                leave = np.minimum(leave, np.maximum(first, second))
        return Layer(where, floats(np.where((enter <= leave) & (enter > _NEAREST), enter, np.inf)))

    def splat(self, points: Floats, distance: float) -> Layer:
        """Re-project a `(3, n)` cloud that lies about `distance` away."""
        x, y, z = points.compress(points[2] > _NEAREST, axis=1)
        focal_px = min(self.focal_px, distance / _FINEST_PIXEL)
        xs, ys = self._rays((slice(None), slice(None)))
        columns, rows = (np.floor(rays * focal_px).astype(np.intp) for rays in (xs, ys))
        # A border of one pixel takes whatever falls outside the frame.
        across = np.clip(np.floor(x / z * focal_px), columns[0] - 1, columns[-1] + 1).astype(np.intp)
        down = np.clip(np.floor(y / z * focal_px), rows[0] - 1, rows[-1] + 1).astype(np.intp)
        coarse = np.full((rows[-1] - rows[0] + 3, columns[-1] - columns[0] + 3), np.inf, np.float32)
        np.minimum.at(coarse.ravel(), (down + 1 - rows[0]) * coarse.shape[1] + across + 1 - columns[0], z)
        coarse[[0, -1]] = coarse[:, [0, -1]] = np.inf
        coarse = _closed(coarse, 2 if distance < 3 else 1)
        return Layer((slice(None), slice(None)), coarse[rows + 1 - rows[0]][:, columns + 1 - columns[0]])


def _closed(buffer: Floats, width: int) -> Floats:
    """Fill the cracks, up to `width` pixels wide, that open between the steps of a recording."""
    for _ in range(width):
        buffer[1:] = np.minimum(buffer[1:], buffer[:-1])
        buffer[:, 1:] = np.minimum(buffer[:, 1:], buffer[:, :-1])
    for _ in range(width):
        buffer[:-1] = np.maximum(buffer[1:], buffer[:-1])
        buffer[:, :-1] = np.maximum(buffer[:, 1:], buffer[:, :-1])
    return buffer


def empty_buffer() -> Floats:
    return np.full((HEIGHT, WIDTH), np.inf, np.float32)
