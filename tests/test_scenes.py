import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seg_core.arrays import UNKNOWN
from seg_core.datasets.taxonomy import CAMVID
from seg_core.frames.camera import Camera, Pose
from seg_core.scenes.atlas import Atlas
from seg_core.scenes.drive import DemoDrive
from seg_core.scenes.mesh import Material, box, card, column, join, patch
from seg_core.scenes.render import Lighting, Scene, render
from seg_core.scenes.shadows import cast_shadows, contact_shadow

CAMERA = Camera(96, 64, fx=80.0, fy=70.0, cx=45.3, cy=33.1)
CENTRED = Camera(65, 65, fx=32.0, fy=32.0, cx=32.0, cy=32.0)
RED, GREEN, WHITE = (255, 0, 0), (0, 255, 0), (255, 255, 255)

seeded = settings(derandomize=True, deadline=None, max_examples=30)
offsets, tilts = st.floats(-1, 1), st.floats(-0.3, 0.3)
poses = st.builds(Pose, offsets, offsets, st.floats(0.5, 3), tilts, tilts, tilts)


def plain(atlas, colour, class_id):
    return Material(atlas.add(np.full((1, 1, len(colour)), colour, np.uint8)), class_id)


def rays(camera, pose):
    """Each pixel's direction in the world, scaled to one metre of depth."""
    columns, rows = np.meshgrid(np.arange(camera.width), np.arange(camera.height))
    left, up = (camera.cx - columns) / camera.fx, (camera.cy - rows) / camera.fy
    return np.stack([np.ones_like(left), left, up], axis=-1) @ pose.rotation.T


def depth_of_box(camera, pose, limits):
    with np.errstate(divide="ignore", over="ignore"):
        crossings = (np.transpose(limits) - pose.position) / rays(camera, pose)[..., None, :]
    enters, leaves = crossings.min(axis=-2).max(axis=-1), crossings.max(axis=-2).min(axis=-1)
    return np.where((enters > 0) & (enters <= leaves), enters, np.inf)


@seeded
@given(poses)
def test_ground_that_reaches_behind_the_camera_has_its_analytic_depth(pose):
    atlas = Atlas()
    view = render(Scene(patch((-90, 90), (-90, 90), 0, plain(atlas, WHITE, 3)), atlas), CAMERA, pose)
    expected = depth_of_box(CAMERA, pose, [(-90, 90), (-90, 90), (-1, 0)])
    np.testing.assert_allclose(view.depth, expected, rtol=1e-4)
    np.testing.assert_array_equal(view.mask, np.where(np.isfinite(expected), 3, UNKNOWN))


@seeded
@given(poses, st.integers(0, 1000))
def test_each_pixel_sees_the_nearest_of_boxes_that_cut_through_each_other(pose, seed):
    rng, atlas = np.random.default_rng(seed), Atlas()
    corners = rng.uniform((3, -3, -1), (7, 2, 2), (5, 3))
    limits = np.stack([corners, corners + rng.uniform(0.3, 3, (5, 3))], axis=-1)
    mesh = join(box(*limit, plain(atlas, WHITE, index)) for index, limit in enumerate(limits))
    view = render(Scene(mesh, atlas), CAMERA, pose)
    depths = np.array([depth_of_box(CAMERA, pose, limit) for limit in limits])
    expected = np.where(np.isfinite(depths.min(axis=0)), depths.argmin(axis=0), UNKNOWN)
    agrees = view.mask == expected
    assert np.count_nonzero(~agrees) <= 1  # Corners are float32, so a ray may graze one.
    np.testing.assert_allclose(view.depth[agrees], depths.min(axis=0)[agrees], rtol=1e-3)


@pytest.mark.parametrize("heights", [(-2, 2), (2, -2)])
def test_a_column_shows_its_near_side_whichever_way_it_is_built(heights):
    atlas = Atlas()
    mesh = column([(5, 0, z, 1, 1) for z in heights], plain(atlas, WHITE, 1), sides=8)
    assert render(Scene(mesh, atlas), CENTRED, Pose()).depth[32, 32] == pytest.approx(4)


@seeded
@given(poses)
def test_the_picture_agrees_with_the_mask(pose):
    atlas = Atlas()
    wall = card((-99, -99, 99, 99), plain(atlas, GREEN, 1)).placed(Pose(x=12))
    block = box((5, 6), (-1, 1), (0.5, 2.5), plain(atlas, RED, 0))
    view = render(Scene(join([wall, block]), atlas), CAMERA, pose)
    # Smoothing mixes up to half of a neighbour into an outline's pixel, and more only at a corner.
    assert np.count_nonzero(view.rgb.argmax(axis=-1) != view.mask) <= 0.005 * view.mask.size
    assert view.rgb[..., 0].sum() / 255 == pytest.approx(np.count_nonzero(view.mask == 0), rel=0.1, abs=8)


@seeded
@given(poses)
def test_a_texture_is_drawn_in_perspective(pose):
    atlas = Atlas()
    ramp = np.arange(256, dtype=np.uint8)
    texture = np.dstack([*np.meshgrid(ramp, ramp), np.zeros((256, 256), np.uint8)])
    view = render(Scene(patch((0, 16), (-8, 8), 0, Material(atlas.add(texture), 0)), atlas), CAMERA, pose)
    near = view.depth < 4
    x, y, _ = (pose.position + rays(CAMERA, pose)[near] * view.depth[near, None]).T
    np.testing.assert_allclose(view.rgb[near][:, :2], np.column_stack([8 - y, 16 - x]) * 16, atol=4)


@pytest.mark.parametrize("position", [0.0, 0.3, 0.7])
def test_an_outline_is_as_bright_as_the_share_of_the_pixel_that_it_covers(position):
    atlas = Atlas()
    mesh = card((-9, -9, position + 0.1, 9), plain(atlas, WHITE, 1)).placed(Pose(x=32))
    row = render(Scene(mesh, atlas), CENTRED, Pose()).rgb[30, 28:, 0]
    assert row.sum() / 255 == pytest.approx(4.5 + position + 0.1, abs=0.02)


def test_detail_finer_than_a_pixel_turns_grey_but_only_along_the_slant():
    atlas = Atlas()
    stripes = np.zeros((512, 16, 3), np.uint8)
    stripes[::2, :, 0] = stripes[:, ::2, 1] = 255
    mesh = patch((10, 30), (-8, 8), 0, Material(atlas.add(stripes), 0))
    row = render(Scene(mesh, atlas), CAMERA, Pose(z=2)).rgb[42, 20:70].astype(int)
    assert np.abs(row[:, 0] - 128).max() <= 3
    assert np.ptp(row[:, 1]) > 220


@pytest.mark.parametrize(("alpha", "class_id", "depth"), [(100, 1, 9), (160, 2, 4)])
def test_a_cut_out_blends_once_and_claims_the_mask_if_half_opaque(alpha, class_id, depth):
    atlas = Atlas()
    wall = card((-20, -20, 20, 20), plain(atlas, GREEN, 1)).placed(Pose(x=9))
    # Its diagonal runs through pixel centres, where both of its triangles could claim them.
    veil = card((-8, -8, 8, 8), plain(atlas, (alpha, 0, 0, alpha), 2)).placed(Pose(x=4))
    hidden = veil.placed(Pose(x=8))
    view = render(Scene(join([veil, hidden, wall]), atlas), CENTRED, Pose())
    assert np.abs(view.rgb - np.array([alpha, 255 - alpha, 0])).max() <= 2
    assert (view.mask == class_id).all()
    np.testing.assert_allclose(view.depth, depth, rtol=1e-5)


def test_light_and_haze_follow_their_definitions():
    atlas = Atlas()
    wall = card((-99, -99, 99, 99), plain(atlas, (100, 100, 200), 1)).placed(Pose(x=20))
    lighting = Lighting((-1, 0, 0), (1, 0, 2), (1, 1, 1), (0, 0, 0), haze_colour=(0, 200, 100), haze_distance=20)
    colour = render(Scene(wall, atlas, lighting), CAMERA, Pose()).rgb[30, 30]
    assert colour.tolist() == pytest.approx([75, 125, 255], abs=2)


def test_a_contact_shadow_changes_only_the_picture():
    atlas, pose = Atlas(), Pose(x=-4, z=2, pitch=0.4)
    floor = patch((-9, 9), (-9, 9), 0, plain(atlas, WHITE, 3))
    shadow = contact_shadow(atlas, 2, 2, darkness=0.8)
    bare, shaded = (render(Scene(mesh, atlas), CAMERA, pose) for mesh in (floor, join([floor, shadow])))
    assert shaded.rgb[37, 45, 0] == pytest.approx(51, abs=3)
    np.testing.assert_array_equal(shaded.mask, bare.mask)
    np.testing.assert_array_equal(shaded.depth, bare.depth)


def test_a_shadow_falls_away_from_the_sun():
    atlas = Atlas()
    roof = patch((2, 4), (-3, -1), 2, plain(atlas, WHITE, 1))
    lighting = Lighting(toward_sun=(-math.sqrt(0.5), 0, math.sqrt(0.5)))
    rows, columns = np.nonzero(cast_shadows(Scene(roof, atlas, lighting), (0, 0, 8, 8), (80, 80)) > 0.5)
    assert (columns.min(), columns.max(), rows.min(), rows.max()) == pytest.approx((10, 29, 20, 39), abs=1)


def test_a_camera_that_looks_away_sees_nothing():
    atlas = Atlas()
    view = render(Scene(box((-5, -4), (-1, 1), (-1, 1), plain(atlas, RED, 0)), atlas), CAMERA, Pose())
    assert (view.mask == UNKNOWN).all()
    assert np.isinf(view.depth).all()


@pytest.fixture(scope="module")
def drive():
    return DemoDrive(size=(320, 180))


def test_the_drive_labels_every_pixel_and_shows_a_whole_street(drive):
    seen = set()
    for index in range(0, len(drive), 7):
        view = drive.view(index)
        seen.update(np.unique(view.mask).tolist())
        np.testing.assert_array_equal(np.isinf(view.depth), view.mask == CAMVID.id_of("sky"))
    assert seen == {CAMVID.id_of(name) for name in CAMVID.names if name != "bicyclist"}


@pytest.mark.parametrize("index", [0, 77, 239])
def test_the_drives_road_is_where_its_calibration_says(drive, index):
    view, pose = drive.view(index), drive.pose(index)
    road = view.mask == CAMVID.id_of("road")
    heights = pose.z + rays(drive.camera, pose)[road][:, 2] * view.depth[road]
    assert road.mean() > 0.15
    assert np.abs(heights).max() < 1e-3


def test_the_drive_loops_without_a_jump(drive):
    frames = [drive.view(index).rgb.astype(int) for index in range(len(drive) - 2, len(drive) + 2)]
    before, across, after = np.abs(np.diff(frames, axis=0)).mean(axis=(1, 2, 3))
    assert 0 < across < 1.1 * max(before, after)


def test_a_view_depends_only_on_seed_and_index_and_is_the_callers(drive):
    first = drive.view(5)
    assert (first.rgb.shape, first.rgb.dtype, first.rgb.flags.c_contiguous) == ((180, 320, 3), np.uint8, True)
    assert (first.mask.dtype, first.depth.dtype) == (np.uint8, np.float32)
    drive.view(90)
    again = DemoDrive(size=(320, 180)).view(5)
    for name in ("rgb", "mask", "depth"):
        np.testing.assert_array_equal(getattr(first, name), getattr(again, name))
    assert not np.array_equal(first.rgb, DemoDrive(size=(320, 180), seed=1).view(5).rgb)


def test_the_sky_fills_even_a_tall_picture():
    assert UNKNOWN not in DemoDrive(size=(33, 71)).view(0).mask
