"""Where tracks run on the ground: as labelled in real cab views, or made up with a tram's tighter curves."""

import json
import math
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from seg_core.arrays import Floats
from seg_core.errors import SegError
from seg_core.frames.camera import Camera, Pose
from seg_core.scenes.canvas import pick

STEP = 0.5
AHEAD = np.arange(0, 200, STEP)
Layout = Floats
"""A row for each track, the own track first: metres to the left at each distance in AHEAD."""

# Farther away, one pixel of a label is more than two metres of ground.
_RELIABLE_RANGE = 110.0
# A track that runs square across the view would not be a function of the distance ahead.
_MOST_HEADING = 1.3


def read_layouts(folder: Path) -> list[Layout]:
    """Reads L4R_NLB's `camera.yaml` and `annotations/*.json`. Views without a usable track are left out."""
    to_ground = read_ground_map(folder / "camera.yaml")
    layouts = []
    for path in sorted(folder.glob("annotations/*.json")):
        try:
            tracks = sorted(json.loads(path.read_bytes())["tracks"].values(), key=_is_neighbour)
            lines = [line for track in tracks if len(line := _centre_line(track, to_ground)) > 10]
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise SegError(f"{path} is not a track annotation ({error!r}). Repair or remove it.") from error
        if lines:
            layouts.append(_complete(lines))
    if not layouts:
        raise SegError(f"{folder / 'annotations'} holds no labelled track. Give a folder in L4R_NLB's form.")
    return layouts


def read_ground_map(path: Path) -> Floats:
    """The homography from a pixel to the ground, where y = 0 is the middle of the vehicle."""
    try:
        file = cv2.FileStorage(path.read_text(), cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
        width, height, roll, pitch, yaw = (file.getNode(k).real() for k in ("width", "height", "roll", "pitch", "yaw"))
        (fx, _, cx), (_, fy, cy), _ = file.getNode("camera_matrix").mat().tolist()
        # The file has millimetres along the picture's axes, and degrees with upward pitch positive.
        right, down, _ = file.getNode("tvec").mat().ravel() / 1000
        pose = Pose(0, -right, -down, math.radians(roll), -math.radians(pitch), math.radians(yaw))
        return np.linalg.inv(Camera(int(width), int(height), fx, fy, cx, cy).projection(pose)[:, [0, 1, 3]])
    except (OSError, ValueError, AttributeError, SystemError, cv2.error) as error:
        raise SegError(f"Cannot read {path}. It must be OpenCV YAML with a size, camera_matrix and tvec.") from error


def _is_neighbour(track: dict[str, Any]) -> bool:
    return bool(track["relative position"] != "ego")


def _centre_line(track: dict[str, Any], to_ground: Floats) -> Floats:
    """Points (x, y) over the stretch where both rails are labelled."""
    rails = []
    for side in ("left rail", "right rail"):
        pixels = np.array([(point["x"], point["y"], 1) for point in track[side]["points"]], float).reshape(-1, 3)
        rays = pixels @ to_ground.T
        x, y = (rays[:, :2] / rays[:, 2:])[rays[:, 2] > 0].T
        if len(x) < 2:
            return np.empty((0, 2))
        rails.append(np.interp(AHEAD, np.sort(x), y[np.argsort(x)], left=np.nan, right=np.nan))
    line = np.column_stack([AHEAD, np.mean(rails, 0)])
    return np.asarray(line[np.isfinite(line[:, 1]) & (line[:, 0] < _RELIABLE_RANGE)])


def _complete(lines: list[Floats]) -> Layout:
    """Beyond its labels the first track runs straight on, and the others keep their distance from it."""
    x, y = lines[0].T
    near_slope, far_slope = (y[10] - y[0]) / (x[10] - x[0]), (y[-1] - y[-11]) / (x[-1] - x[-11])
    own = np.interp(AHEAD, x, y) + near_slope * np.minimum(AHEAD - x[0], 0) + far_slope * np.maximum(AHEAD - x[-1], 0)
    gaps = np.array([np.interp(AHEAD, line[:, 0], line[:, 1] - np.interp(line[:, 0], AHEAD, own)) for line in lines])
    # A branch's label ends a little short of the switch, which would leave doubled rails.
    gaps *= np.clip(np.abs(gaps) / 0.3 - 1, 0, 1)
    slopes = cv2.GaussianBlur(np.gradient(own + gaps, axis=1), (31, 1), 6)
    return np.asarray(own[0] + gaps[:, :1] + np.cumsum(slopes, axis=1) - slopes / 2, np.float32)


def choose_layout(layouts: list[Layout], real_share: float, rng: Generator) -> Layout:
    layout = pick(rng, layouts) if layouts and rng.random() < real_share else _invent(rng)
    return layout * pick(rng, (-1, 1))


def _invent(rng: Generator) -> Layout:
    heading = _bend(20, 600, rng) * (rng.random() < 0.6)
    if rng.random() < 0.2:
        heading = np.clip(heading + _bend(30, 300, rng), -_MOST_HEADING, _MOST_HEADING)
    own, spacing = _follow(heading), rng.uniform(2.8, 4.6)
    places = pick(rng, [(0,), (0,), (0, 1), (0, 1), (0, 1), (0, 1, -1), (0, 1, 2)])
    tracks = [own + place * spacing / np.cos(heading) for place in places]
    junction = rng.random()
    if junction < 0.14:
        tracks.append(_follow(np.clip(heading + _bend(20, 190, rng), -_MOST_HEADING, _MOST_HEADING)))
    elif junction < 0.24:
        # A crossover, or a siding that joins.
        progress = np.clip((AHEAD - rng.uniform(0, 20)) / rng.uniform(18, 45), 0, 1)
        tracks.append(own + spacing / np.cos(heading) * (1 + pick(rng, (-1, 1)) * np.cos(np.pi * progress)) / 2)
    elif junction < 0.3:
        tracks.append(own + (AHEAD - rng.uniform(7, 25)) * math.tan(rng.uniform(0.15, 1.1)) * pick(rng, (-1, 1)))
    return np.array(tracks)


def _bend(least_radius: float, most_radius: float, rng: Generator) -> Floats:
    """The heading along a straight, a circular arc and another straight."""
    radius = math.exp(rng.uniform(math.log(least_radius), math.log(most_radius)))
    sine = np.clip((AHEAD - max(0, rng.uniform(-10, 30))) / radius, 0, math.sin(rng.uniform(0.2, _MOST_HEADING)))
    return np.asarray(np.arcsin(sine) * pick(rng, (-1, 1)))


def _follow(heading: Floats) -> Floats:
    return np.asarray(np.cumsum(np.tan(heading)) * STEP)
