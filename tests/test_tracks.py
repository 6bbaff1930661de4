import json
import pickle

import numpy as np
import pytest
from numpy.random import default_rng

from seg_core.errors import SegError
from seg_core.frames.camera import Camera, Pose
from seg_core.scenes.tracks import Surface, paint_tracks, read_layouts, styles
from seg_core.scenes.tracks.bands import View
from seg_core.scenes.tracks.layouts import AHEAD, STEP, choose_layout, read_ground_map
from seg_core.scenes.tracks.painting import guess_view, paint_coats

GAUGE = 1.435
CAMERA, POSE = Camera(480, 360, 500, 500, 250, 150), Pose(z=2)
VIEW = View(CAMERA.cy, CAMERA.cx, CAMERA.fx, POSE.z)
CAB, CAB_POSE = Camera(1920, 1080, 2000, 2000, 959.5, 539.5), Pose(0, 0.6, 2.8, 0, np.radians(2), np.radians(-1))
CAB_YAML = """%YAML:1.0
---
width: 1920.
height: 1080.
roll: 0.0
pitch: -2.0
yaw: -1.0
camera_matrix: !!opencv-matrix {rows: 3, cols: 3, dt: d, data: [2000., 0, 959.5, 0, 2000., 539.5, 0, 0, 1]}
tvec: !!opencv-matrix {rows: 3, cols: 1, dt: d, data: [-600., -2800., 0.]}
"""


def unproject(homography, columns, rows):
    x, y, w = homography @ np.array([columns, rows, np.ones(len(rows))])
    return x / w, y / w


def paint_on_grey(line, bands):
    """The picture, its surfaces, and each pixel's place on the ground, below the horizon."""
    rgb, ground = np.full((360, 480, 3), 100, np.uint8), np.ones((360, 480), bool)
    rgb[:151], ground[:151] = 240, False
    painted, surface = paint_coats(rgb, ground, VIEW, [(line[None], bands)], default_rng(0))
    rows, columns = np.nonzero(ground)
    x, y = unproject(np.linalg.inv(CAMERA.projection(POSE)[:, [0, 1, 3]]), columns, rows)
    return painted[ground].astype(int), surface[ground], x, y


@pytest.fixture
def ground():
    """A road from row 190 down, behind a car and a pole."""
    ground = np.zeros((360, 480), bool)
    ground[190:] = True
    ground[180:250, 200:270] = ground[:330, 300:303] = False
    return ground


@pytest.fixture
def folder(tmp_path):
    """One view: the own track bends left, and a neighbour 4 m to its right is labelled from 20 m."""

    def track(position, offset, start):
        x = np.arange(start, 80.0, 4)
        rails = {"relative position": position}
        for name, side in (("left rail", 1), ("right rail", -1)):
            pixels = CAB.projection(CAB_POSE) @ [x, x**2 / 800 + offset + side * GAUGE / 2, 0 * x, 1 + 0 * x]
            rails[name] = {"points": [{"x": u / w, "y": v / w} for u, v, w in pixels.T]}
        return rails

    (tmp_path / "annotations").mkdir()
    (tmp_path / "camera.yaml").write_text(CAB_YAML)
    tracks = {"0": track("right", -4, 20), "1": track("ego", 0, 8)}
    (tmp_path / "annotations/view.json").write_text(json.dumps({"tracks": tracks}))
    return tmp_path


@pytest.mark.parametrize("style", [styles.ballasted_track, styles.grass_track, styles.embedded_track])
@pytest.mark.parametrize("gauge", [1.0, GAUGE])
def test_the_label_spans_both_rails_round_a_tight_curve(style, gauge):
    radius = 25
    line = radius - 0.5 - np.sqrt(radius**2 - np.minimum(AHEAD, 24) ** 2)
    _, surface, x, y = paint_on_grey(line, style(gauge, default_rng(1)))
    outside = (np.abs(np.hypot(x, y - radius + 0.5) - radius) - gauge / 2 - styles.HEAD_WIDTH)[x < 14]
    is_track = surface[x < 14] == Surface.TRACK
    assert is_track.sum() > 5000
    assert is_track[outside < -0.02].all() and not is_track[outside > 0.02].any()


@pytest.mark.parametrize("seed", range(4))
def test_painted_rails_lie_at_gauge_along_the_edges_of_the_label(seed):
    *_, groove, head, label = styles.embedded_track(GAUGE, default_rng(seed))
    painted, surface, x, y = paint_on_grey(0.3 + 0.05 * AHEAD, [groove, head, label])
    aside, changed = y - 0.3 - 0.05 * x, np.abs(painted - 100).max(1) > 12
    for near, far in ((5, 7), (7, 12), (12, 20)):
        rails = aside[changed & (near < x) & (x < far)]
        assert np.median(rails[rails > 0]) - np.median(rails[rails < 0]) == pytest.approx(GAUGE, abs=0.1)
    assert (surface[changed & (x < 8)] == Surface.TRACK).mean() > 0.8


def test_ballast_is_bed_and_a_far_track_is_unsure():
    _, surface, x, y = paint_on_grey(0 * AHEAD, styles.ballasted_track(GAUGE, default_rng(0)))
    assert (surface[(x < 30) & (np.abs(np.abs(y) - 1) < 0.1)] == Surface.BED).all()
    assert (surface[np.abs(y) > 5] == Surface.UNCHANGED)[x[np.abs(y) > 5] < 30].all()
    assert x[surface == Surface.TRACK].max() > 60
    assert x[surface == Surface.UNSURE].min() > x[surface == Surface.TRACK].max()


def test_only_the_ground_changes_and_some_pictures_get_no_track(picture, ground):
    ground_before, with_track = ground.copy(), 0
    for seed in range(60):
        painted, surface = paint_tracks(picture, ground, ground, [], default_rng(seed))
        assert painted.dtype == surface.dtype == np.uint8
        assert np.array_equal(painted[~ground], picture[~ground]) and not surface[~ground].any()
        assert not np.array_equal(painted, picture)
        with_track += (surface == Surface.TRACK).any()
    assert 45 <= with_track < 60
    assert np.array_equal(ground, ground_before)


def test_the_seed_alone_decides_the_picture(picture, ground, folder):
    layouts = pickle.loads(pickle.dumps(read_layouts(folder)))
    runs = [[paint_tracks(picture, ground, ground, layouts, default_rng(seed)) for seed in range(8)] for _ in range(2)]
    for first, second in zip(*runs, strict=True):
        assert all(map(np.array_equal, first, second))
    assert len({painted.tobytes() for painted, _ in runs[0]}) == 8


def test_a_picture_with_little_ground_comes_back_unchanged(picture, ground):
    ground[:352] = False
    painted, surface = paint_tracks(picture, ground, ground, [], default_rng(0))
    assert np.array_equal(painted, picture) and not surface.any()


def test_tracks_head_for_the_far_end_of_the_road():
    rows, columns = np.mgrid[:360, :480]
    ground = np.abs(columns - 320) < 2 * (rows - 170)
    views = [guess_view(ground, ground, default_rng(seed)) for seed in range(20)]
    assert np.mean([view[:2] for view in views], axis=0) == pytest.approx((170, 320), abs=8)


def test_invented_curves_are_as_tight_as_a_trams():
    headings = [np.arctan(np.diff(choose_layout([], 1, default_rng(seed))[0]) / STEP) for seed in range(200)]
    tightest = [np.abs(np.diff(np.sin(heading))).max() / STEP for heading in headings]
    assert 1 / 25 < np.percentile(tightest, 99) < 1 / 15


def test_annotations_unproject_with_the_own_track_first(folder):
    ((own, neighbour),) = read_layouts(folder)
    labelled = np.abs(AHEAD - 40) < 32
    assert own[labelled] == pytest.approx(AHEAD[labelled] ** 2 / 800, abs=0.1)
    assert neighbour == pytest.approx(own - 4, abs=0.05)


@pytest.mark.parametrize("name", ["camera.yaml", "annotations/view.json"])
@pytest.mark.parametrize("text", ["", "{", "[]", "%YAML:1.0\n---\nwidth: 3\n", '{"tracks": {"0": {}}}'])
def test_a_bad_file_is_named(folder, name, text):
    (folder / name).write_text(text)
    with pytest.raises(SegError, match=name):
        read_layouts(folder)


@pytest.mark.parametrize(("name", "named"), [("camera.yaml", "camera.yaml"), ("annotations/view.json", "no labelled")])
def test_a_missing_file_is_reported(folder, name, named):
    (folder / name).unlink()
    with pytest.raises(SegError, match=named):
        read_layouts(folder)


def test_real_labels_give_standard_gauge_under_the_vehicle(data):
    to_ground, rails = read_ground_map(data / "tracks/camera.yaml"), []
    for path in (data / "tracks/annotations").glob("*.json"):
        for track in json.loads(path.read_text())["tracks"].values():
            for side in ("left rail", "right rail") if track["relative position"] == "ego" else ():
                pixels = sorted(((point["x"], point["y"]) for point in track[side]["points"]), key=lambda p: -p[1])
                rails.append(np.interp(10, *unproject(to_ground, *np.transpose(pixels))) if pixels else np.nan)
    left, right = np.reshape(rails, (-1, 2)).T
    assert np.nanmedian(left - right) == pytest.approx(GAUGE, abs=0.03)
    assert np.nanmedian(left + right) / 2 == pytest.approx(0, abs=0.1)
    layouts = read_layouts(data / "tracks")
    assert len(layouts) > 280 and all(np.isfinite(layout).all() for layout in layouts)
