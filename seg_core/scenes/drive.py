"""The demo: a rendered tram ride down a street, which loops without a seam."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from seg_core.arrays import Size
from seg_core.frames.camera import Camera, Pose
from seg_core.scenes import cars, people
from seg_core.scenes.atlas import Atlas
from seg_core.scenes.buildings import skyline
from seg_core.scenes.ground import KERB_HEIGHT, LEFT_KERB, ONCOMING_TRACK, RIGHT_KERB
from seg_core.scenes.mesh import Mesh, join
from seg_core.scenes.render import Scene, View, render
from seg_core.scenes.shadows import contact_shadow
from seg_core.scenes.sky import DAYLIGHT, sky
from seg_core.scenes.street import BLOCK_LENGTH, BLOCKS, grounded_car, street

_FRAMES = 240
_FIELD_OF_VIEW = math.radians(62)
_MOUNT = Pose(z=1.65, pitch=math.radians(-1.0))
_LENS_BLUR = 0.55
_SKYLINE_DISTANCE = (BLOCKS - 1) * BLOCK_LENGTH
_POSES_PER_STRIDE = 15
_FRAMES_PER_POSE = 2


@dataclass(frozen=True)
class _Traveller:
    """Something that moves along the street, followed by as many doubles as the loop needs."""

    poses: list[Mesh]
    start: float
    travel: float
    """Metres along x in one loop."""
    visible_within: float

    def meshes(self, index: int, camera_x: float) -> Iterator[Mesh]:
        # After one loop, each double stands before the camera where the one in front of it stood.
        spacing = BLOCK_LENGTH - self.travel
        nearest = (self.start - spacing * index / _FRAMES) % spacing
        mesh = self.poses[index // _FRAMES_PER_POSE % len(self.poses)]
        for ahead in np.arange(nearest, self.visible_within, spacing).tolist():
            yield mesh.placed(Pose(x=camera_x + ahead))


class DemoDrive:
    """Eight seconds of a street in CamVid's classes. The seed varies the looks, not the layout."""

    fps = 30.0

    def __init__(self, size: Size = (960, 540), seed: int = 0) -> None:
        self.camera = Camera.from_field_of_view(*size, _FIELD_OF_VIEW)
        rng = np.random.default_rng(seed)
        self._atlas = Atlas()
        self._scenery = join([street(self._atlas, rng), sky(self._atlas, rng)])
        self._skyline = skyline(self._atlas, rng)
        self._travellers = [*_traffic(self._atlas), *_pedestrians(self._atlas, rng)]

    def __len__(self) -> int:
        return _FRAMES

    def pose(self, index: int) -> Pose:
        """Where the camera is. The road is the plane z = 0, and the own track is centred on y = 0."""
        return replace(_MOUNT, x=BLOCK_LENGTH * (index % _FRAMES) / _FRAMES)

    def view(self, index: int) -> View:
        """Any index will do: past the last frame the drive starts again."""
        pose = self.pose(index)
        # The skyline keeps its distance, and so hides the end of the street throughout.
        meshes = [self._scenery, self._skyline.placed(Pose(x=pose.x + _SKYLINE_DISTANCE))]
        for traveller in self._travellers:
            meshes += traveller.meshes(index % _FRAMES, pose.x)
        view = render(Scene(join(meshes), self._atlas, DAYLIGHT), self.camera, pose)
        return replace(view, rgb=cv2.GaussianBlur(view.rgb, (3, 3), _LENS_BLUR))


def _traffic(atlas: Atlas) -> Iterator[_Traveller]:
    for body, paint, start in (
        (cars.SALOON, (36, 66, 128), 17.0),
        (cars.HATCHBACK, (196, 198, 200), 42.0),
        (cars.ESTATE, (38, 40, 44), 84.0),
        (cars.HATCHBACK, (156, 30, 32), 108.0),
    ):
        car = grounded_car(body, paint, atlas).placed(Pose(y=ONCOMING_TRACK + 0.1, yaw=math.pi))
        yield _Traveller([car], start, travel=-64.0, visible_within=220.0)


def _pedestrians(atlas: Atlas, rng: np.random.Generator) -> Iterator[_Traveller]:
    shadow = contact_shadow(atlas, 0.7, 0.55, darkness=0.45)
    phases = np.linspace(0, 2 * np.pi, _POSES_PER_STRIDE, endpoint=False)
    for coat, start, y, heading in (
        ((150, 38, 40), 17.0, LEFT_KERB + 1.2, -1),
        ((40, 44, 56), 27.0, LEFT_KERB + 2.0, 1),
        ((150, 130, 100), 27.3, LEFT_KERB + 2.65, 1),
        ((44, 76, 120), 56.0, LEFT_KERB + 1.2, -1),
        ((54, 62, 50), 12.0, RIGHT_KERB - 2.1, 1),
        ((36, 36, 40), 40.0, RIGHT_KERB - 2.1, 1),
        ((120, 60, 84), 62.0, RIGHT_KERB - 1.3, -1),
    ):
        clothes, offset = people.outfit(coat, atlas, rng), rng.uniform(0, 2 * np.pi)
        place = Pose(y=y, z=KERB_HEIGHT, yaw=0.0 if heading > 0 else math.pi)
        poses = [join([people.walker(clothes, phase + offset), shadow]).placed(place) for phase in phases]
        yield _Traveller(poses, start, travel=heading * 10.0, visible_within=140.0)
