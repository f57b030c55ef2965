"""Whole frames, with their labels."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import groupby
from pathlib import Path
from typing import TypeVar

import numpy as np
from boostcascade.datasets.heads_csv import DepthPhoto
from numpy.random import Generator
from numpy.typing import NDArray

from depth_scenes import clutter, people, sensor
from depth_scenes.decoys import fill_with_decoys
from depth_scenes.geometry import HEIGHT, WIDTH, Camera, Floats, Solid, empty_buffer, floats, rotation, solid

ROOM_FOCAL_PX = 288.0
DISTANCES = (0.5, 4.5)

_Choice = TypeVar("_Choice")
_cloud = lru_cache(maxsize=2000)(people.cloud)


def _any(choices: Sequence[_Choice], random: Generator) -> _Choice:
    return choices[int(random.integers(len(choices)))]


@lru_cache(maxsize=200)
def _room(photo: DepthPhoto) -> Floats:
    millimetres = photo.frame().millimetres()
    return floats(np.where(millimetres > 0, millimetres / 1000, np.inf))


@dataclass(frozen=True)
class Sources:
    standing: Sequence[DepthPhoto]
    close: Sequence[DepthPhoto]
    rooms: Sequence[DepthPhoto]

    @cached_property
    def _with_raised_arms(self) -> list[DepthPhoto]:
        return [photo for photo in self.standing if people.has_arm_by_head(_cloud(photo))]

    @cached_property
    def _places(self) -> list[list[DepthPhoto]]:
        by_name = groupby(
            self.rooms, lambda photo: Path(photo.name).name.partition("-")[0].rstrip("0123456789")
        )
        return [list(views) for _, views in by_name]

    def room(self, random: Generator) -> DepthPhoto:
        """Half of the time any place is as likely as another, though most views are of one."""
        views = _any(self._places, random) if random.random() < 0.5 else self.rooms
        return _any(views, random)

    def pose(self, random: Generator, raised: float = 0.25) -> DepthPhoto:
        """A standing person. Few have an arm beside their head, and those are the hard ones."""
        return _any(
            self._with_raised_arms if self._with_raised_arms and random.random() < raised else self.standing,
            random,
        )


def plain_scene(person: DepthPhoto, room: DepthPhoto | None, random: Generator) -> DepthPhoto:
    """A recorded person as they are, re-projected to stand in front of a room or of nothing."""
    camera, buffer = Camera(ROOM_FOCAL_PX), empty_buffer()
    distance = random.uniform(*DISTANCES)
    margin = 0.14 * ROOM_FOCAL_PX / distance
    u, v = random.uniform([margin, margin], [WIDTH - margin, max(margin + 1, HEIGHT / 2)])
    head = camera.point(u, v, distance + people.HEAD_DEPTH)
    camera.splat(_cloud(person) + head[:, None], distance).draw(buffer)
    behind = empty_buffer() if room is None else _room(room)
    covered = np.append(behind[camera.around(head, 0.5)], 10)
    push = max(0.0, distance + random.uniform(0.25, 1) - float(covered.min()))
    pixels = sensor.as_millimetres(np.where(buffer < np.inf, buffer, behind + push))
    return DepthPhoto.from_depth(pixels, [(u, v, 1000 * distance)], focal_px=ROOM_FOCAL_PX)


def training_scene(sources: Sources, random: Generator) -> DepthPhoto:
    """Up to five varied people, in a room with clutter, through a noisy camera of some focal length."""
    camera = Camera(random.uniform(250, 370) if random.random() < 0.65 else random.uniform(370, 620))
    heads = _places(camera, int(random.choice(6, p=[0.15, 0.1, 0.15, 0.2, 0.2, 0.2])), random)
    layers = [_person(sources, camera, head, random) for head in heads]
    is_cut_out = bool(heads) and random.random() < 0.1
    buffer = empty_buffer() if is_cut_out else _surroundings(sources, camera, heads, random)
    for layer in layers:
        np.minimum(buffer, layer, out=buffer)
    seen: list[tuple[float, float, float]] = []
    hidden = seen.copy()
    for head, layer in zip(heads, layers, strict=True):
        (u, v), face = camera.pixel(head), camera.around(head, 0.11)
        own = layer[face] < np.inf
        is_clear = (buffer[face] >= np.minimum(layer[face], head[2] + 0.05)).mean() > 0.9
        is_seen = is_clear and own.mean() > 0.35
        (seen if is_seen else hidden).append((u, v, 1000 * (head[2] - people.HEAD_DEPTH)))
    is_clean = random.random() < (0.6 if is_cut_out else 0.12)
    pixels = sensor.as_millimetres(buffer) if is_clean else sensor.sensed(buffer, camera.focal_px, random)
    return DepthPhoto.from_depth(pixels, seen, hidden, focal_px=camera.focal_px)


def empty_scene(sources: Sources, random: Generator) -> DepthPhoto:
    """No people, and the worst of clutter: crowded desks, and scraps of one room before another."""
    camera = Camera(random.uniform(250, 600))
    buffer = _room_through(camera, _room(sources.room(random)), random) + np.float32(random.uniform(0, 2))

    def patches(least: float) -> NDArray[np.bool_]:
        field = sensor.noise(int(random.choice([12, 20, 32])), random) + 0.35 * sensor.noise(4, random)
        return field > random.uniform(least, least + 1.2)

    if random.random() < 0.5:
        scraps = _room_through(camera, _room(sources.room(random)), random) + random.uniform(0, 1.5)
        buffer = np.minimum(buffer, floats(np.where(patches(-0.2), scraps, np.inf)))
    for _ in range(random.integers(3)):
        place = camera.point(*random.uniform([40, 80, 0.9], [WIDTH - 40, HEIGHT, 3.5]))
        _furnish(buffer, camera, [], [part.moved(rotation(), place) for part in clutter.crowded_desk(random)])
    if random.random() < 0.5:
        # Far and dark surfaces come back in scraps.
        buffer[patches(-0.6) & (buffer > random.uniform(1, 3.5))] = np.inf
    is_clean = random.random() < 0.3
    pixels = sensor.as_millimetres(buffer) if is_clean else sensor.sensed(buffer, camera.focal_px, random)
    return DepthPhoto.from_depth(pixels, focal_px=camera.focal_px)


def decoy_scene(sources: Sources, random: Generator) -> DepthPhoto:
    """No people: rows of decoys, or a room at a scale that may give its furniture a head's size."""
    camera = Camera(random.uniform(250, 450))
    buffer = _room_through(camera, _room(sources.room(random)), random)
    if random.random() < 0.75:
        fill_with_decoys(buffer, camera, random)
    else:
        middle, width = float(np.median(np.minimum(buffer, 10))), 3 ** random.uniform(-1, 0.6)
        buffer = floats(np.maximum(width * (middle + (buffer - middle) * random.uniform(0.6, 2)), 0.3))
    is_clean = random.random() < 0.2
    pixels = sensor.as_millimetres(buffer) if is_clean else sensor.sensed(buffer, camera.focal_px, random)
    return DepthPhoto.from_depth(pixels, focal_px=camera.focal_px)


def _places(camera: Camera, count: int, random: Generator) -> list[Floats]:
    """The middles of heads that do not cover or touch each other. Some are cut by the frame's edge."""
    heads: list[Floats] = []
    nearest = (
        random.uniform(DISTANCES[0], 3.2) if random.random() < 0.8 else random.uniform(DISTANCES[0], 1.2)
    )
    for _ in range(3 * count):
        distance = random.uniform(nearest, min(DISTANCES[1] + 0.3, nearest + 2.5)) if heads else nearest
        margin = min(random.uniform(0.08, 0.16) * camera.focal_px / distance, 80)
        u, v = random.uniform([margin, margin], [WIDTH - margin, 0.75 * HEIGHT])
        head = camera.point(u, v, distance + people.HEAD_DEPTH)
        gaps = [
            np.hypot(*(head[:2] / head[2] - other[:2] / other[2])) * min(head[2], other[2]) for other in heads
        ]
        if len(heads) < count and min(gaps, default=1) > 0.33:
            heads.append(head)
    return heads


def _person(sources: Sources, camera: Camera, head: Floats, random: Generator) -> Floats:
    if random.random() < 0.2:
        figure, yaw = people.mannequin(random), random.uniform(-110, 110)
    else:
        body = _cloud(sources.pose(random))
        wants_close = sources.close and random.random() < (0.6 if head[2] < 1.6 else 0.2)
        face = _cloud(_any(sources.close, random)) if wants_close else None
        figure = (
            people.recorded(body, face, random)
            if face is not None or random.random() < 0.6
            else people.Figure(body)
        )
        yaw = np.clip(random.normal(0, 16), -40, 40)
    if random.random() < 0.1:
        sides = _any([[-1], [1], [-1, 1]], random)
        arms = [part for side in sides for part in people.raised_arm(side, random)]
        figure = people.Figure(figure.points, [*figure.solids, *arms])
    elif random.random() < 0.15:
        lent = people.lent_arms(_cloud(sources.pose(random, 1)), random)
        figure = people.Figure(np.hstack([figure.points, lent]), figure.solids)
    size = random.uniform(0.88, 1.12) * floats([random.choice([-1, 1]) * random.uniform(0.94, 1.08), 1, 1])
    figure = figure.moved(rotation(yaw, *random.normal([3, 0], [10, 5])) * size, head)
    buffer = empty_buffer()
    camera.splat(figure.points, float(head[2])).draw(buffer)
    for part in figure.solids:
        camera.cast(part).draw(buffer)
    if random.random() < 0.15:
        # Dark hair returns no light.
        hair = camera.around(head - floats([0, random.uniform(0.17, 0.21), 0]), 0.12)
        buffer[hair][sensor.noise(4, random)[hair] > random.uniform(-1.5, 0.5)] = np.inf
    return buffer


def _surroundings(sources: Sources, camera: Camera, heads: list[Floats], random: Generator) -> Floats:
    buffer = _room_through(camera, _room(sources.room(random)), random)
    gap = 0.12 * 15 ** random.random()
    lacking = [head[2] + gap - np.append(buffer[camera.around(head, 0.16)], 10).min() for head in heads]
    buffer += max([0, *lacking])
    if heads and random.random() < 0.25:
        wall = solid("box", [0, 0, random.uniform(0.14, 0.35)], [random.uniform(0.4, 3), 2, 0.02])
        turn = rotation(*random.normal(0, [22, 8, 3]))
        _furnish(buffer, camera, heads, [wall.moved(turn, max(heads, key=lambda head: float(head[2])))])
    for head in heads:
        if random.random() < 0.35:
            turn = rotation(*random.normal(0, [30, 10, 3]))
            _furnish(
                buffer, camera, heads, [part.moved(turn, head) for part in clutter.beside_a_person(random)]
            )
    for _ in range(random.integers(5 if heads else 14)):
        u, v = random.uniform([0, 0], [WIDTH, HEIGHT])
        farthest = float(np.clip(buffer[int(v), int(u)], 1, 5.5))
        place = camera.point(u, v, random.uniform(max(0.7, farthest / 2), farthest))
        _furnish(buffer, camera, heads, [part.moved(rotation(), place) for part in clutter.thing(random)])
    if random.random() < 0.12:
        # The end of the camera's range.
        buffer[buffer > max([2, *(head[2] for head in heads)]) + random.uniform(0.3, 1.5)] = np.inf
    return buffer


def _room_through(camera: Camera, room: Floats, random: Generator) -> Floats:
    """A part of the room, mirrored by chance, and made larger or smaller."""
    share = min(1.0, ROOM_FOCAL_PX / camera.focal_px * random.uniform(0.8, 1.3))
    rows, columns = (
        ((np.arange(side) * share / side + random.uniform(0, 1 - share)) * length).astype(np.intp)
        for side, length in zip((HEIGHT, WIDTH), room.shape, strict=True)
    )
    return floats(room[rows][:, columns[:: random.choice([-1, 1])]] * random.uniform(0.8, 1.5))


def _furnish(buffer: Floats, camera: Camera, heads: list[Floats], parts: list[Solid]) -> None:
    """Draw the parts, unless together they would hide a face or cut through a head."""
    trial = buffer.copy()
    for part in parts:
        camera.cast(part).draw(trial)
    faces = [(camera.around(head, 0.11), head[2] + 0.07) for head in heads]
    if not any((trial[face] < np.minimum(buffer[face], depth)).any() for face, depth in faces):
        buffer[:] = trial
