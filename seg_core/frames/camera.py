"""A pinhole camera and where it stands."""

import math
from dataclasses import dataclass

import numpy as np
import numpy.typing as npt

Matrix = npt.NDArray[np.float64]

# Rows: the picture's right, down and forward, in a body's forward, left and up.
_OPTICAL_FROM_BODY = np.array([[0.0, -1.0, 0.0], [0.0, 0.0, -1.0], [1.0, 0.0, 0.0]])


@dataclass(frozen=True)
class Pose:
    """A body in the world, as in REP 103: x forward, y left, z up, metres and radians.

    With all angles zero it faces along x. Positive pitch looks down, positive yaw looks left.
    """

    x: float = 0.0
    y: float = 0.0
    z: float = 0.0
    roll: float = 0.0
    pitch: float = 0.0
    yaw: float = 0.0

    @property
    def position(self) -> Matrix:
        return np.array([self.x, self.y, self.z], dtype=np.float64)

    @property
    def rotation(self) -> Matrix:
        """The 3 x 3 matrix that turns the body's directions into the world's."""
        angles = np.array([self.roll, self.pitch, self.yaw])
        (cos_roll, cos_pitch, cos_yaw), (sin_roll, sin_pitch, sin_yaw) = np.cos(angles), np.sin(angles)
        roll = np.array([[1, 0, 0], [0, cos_roll, -sin_roll], [0, sin_roll, cos_roll]])
        pitch = np.array([[cos_pitch, 0, sin_pitch], [0, 1, 0], [-sin_pitch, 0, cos_pitch]])
        yaw = np.array([[cos_yaw, -sin_yaw, 0], [sin_yaw, cos_yaw, 0], [0, 0, 1]])
        return np.asarray(yaw @ pitch @ roll, dtype=np.float64)


@dataclass(frozen=True)
class Camera:
    """Pinhole intrinsics in pixels. As in CameraInfo, (0, 0) is the centre of the top left pixel."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float

    def __post_init__(self) -> None:
        if not all(0 < value < math.inf for value in (self.width, self.height, self.fx, self.fy)):
            raise ValueError(f"A camera's size and focal lengths must be positive, but this is {self}.")

    @classmethod
    def from_field_of_view(cls, width: int, height: int, horizontal_angle: float) -> "Camera":
        """A centred camera with square pixels that sees `horizontal_angle` radians from edge to edge."""
        focal_length = width / 2 / math.tan(horizontal_angle / 2)
        return cls(width, height, focal_length, focal_length, (width - 1) / 2, (height - 1) / 2)

    def projection(self, pose: Pose) -> Matrix:
        """The 3 x 4 matrix from a world point (x, y, z, 1) to (column * depth, row * depth, depth)."""
        intrinsics = np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])
        from_world = intrinsics @ _OPTICAL_FROM_BODY @ pose.rotation.T
        return np.column_stack([from_world, -from_world @ pose.position])
