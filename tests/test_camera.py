import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seg_core.frames.camera import Camera, Pose

CAMERA = Camera(640, 480, fx=500.0, fy=400.0, cx=310.0, cy=250.0)

metres, angles = st.floats(-50, 50), st.floats(-math.pi, math.pi)
poses = st.builds(Pose, metres, metres, metres, angles, angles, angles)
seeded = settings(derandomize=True, deadline=None, max_examples=50)


def project(camera, pose, point):
    column, row, depth = camera.projection(pose) @ np.append(point, 1)
    return column / depth, row / depth, depth


@seeded
@given(poses, st.floats(0.1, 100), metres, metres)
def test_a_point_lands_where_the_pinhole_equations_say(pose, forward, left, up):
    point = pose.position + pose.rotation @ (forward, left, up)
    expected = CAMERA.cx - CAMERA.fx * left / forward, CAMERA.cy - CAMERA.fy * up / forward, forward
    assert project(CAMERA, pose, point) == pytest.approx(expected, abs=1e-5)


@seeded
@given(poses)
def test_a_rotation_neither_stretches_nor_mirrors(pose):
    assert pose.rotation @ pose.rotation.T == pytest.approx(np.eye(3))
    assert np.linalg.det(pose.rotation) == pytest.approx(1)


@pytest.mark.parametrize(
    ("pose", "forward", "left"),
    [
        (Pose(yaw=math.pi / 2), (0, 1, 0), (-1, 0, 0)),
        (Pose(pitch=math.pi / 2), (0, 0, -1), (0, 1, 0)),
        (Pose(roll=math.pi / 2), (1, 0, 0), (0, 0, 1)),
        (Pose(roll=math.pi / 2, pitch=math.pi / 2, yaw=math.pi), (0, 0, -1), (-1, 0, 0)),
    ],
)
def test_angles_follow_rep_103(pose, forward, left):
    assert pose.rotation[:, 0] == pytest.approx(forward)
    assert pose.rotation[:, 1] == pytest.approx(left)


def test_the_field_of_view_reaches_the_outer_edges_of_the_outer_pixels():
    camera = Camera.from_field_of_view(100, 60, math.pi / 2)
    assert project(camera, Pose(), (1, 1, 0)) == pytest.approx((-0.5, 29.5, 1))
    assert project(camera, Pose(), (1, -1, 0)) == pytest.approx((99.5, 29.5, 1))


@pytest.mark.parametrize("values", [(0, 4, 1, 1), (4, -1, 1, 1), (4, 4, 0, 1), (4, 4, 1, math.nan)])
def test_an_impossible_camera_is_refused(values):
    with pytest.raises(ValueError, match="must be positive"):
        Camera(*values, cx=0, cy=0)
