from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seg_core.datasets.coco import decode_runs
from seg_core.datasets.raster import fill_polygon, runs_of
from seg_core.datasets.shapes import Region

SIZE = (11, 9)
coordinates = st.integers(-40, 120).map(lambda eighths: eighths / 8)
corners = st.tuples(coordinates, coordinates)


def pasted(patch, size=SIZE):
    mask = np.zeros(size[::-1], bool)
    mask[patch.window] = patch.inside
    return mask


def filled(points, size=SIZE):
    return pasted(fill_polygon(np.array(points, float), size), size)


def centre_is_inside(points, column, row):
    x, y = Fraction(2 * column + 1, 2), Fraction(2 * row + 1, 2)
    edges = zip(points, points[1:] + points[:1], strict=True)
    return sum(x0 + (y - y0) * (x1 - x0) / (y1 - y0) <= x for (x0, y0), (x1, y1) in edges if (y0 <= y) != (y1 <= y)) % 2


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(corners, min_size=1, max_size=8))
def test_a_polygon_covers_the_pixels_whose_centres_are_inside(points):
    exact = [tuple(map(Fraction, point)) for point in points]
    expected = [[centre_is_inside(exact, column, row) for column in range(SIZE[0])] for row in range(SIZE[1])]
    assert np.array_equal(filled(points), expected)


def test_polygons_that_share_an_edge_leave_no_gap_and_do_not_overlap():
    for a, b, c, d in np.random.default_rng(0).integers(-10, 120, (100, 4, 2)) / 10:
        assert np.array_equal(filled([a, b, c]) ^ filled([c, d, a]), filled([a, b, c, d]))


@pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")
def test_polygons_agree_with_pycocotools():
    reference = pytest.importorskip("pycocotools.mask")
    for points in np.random.default_rng(0).uniform(0, 150, (30, 5, 2)):
        theirs = reference.decode(reference.frPyObjects([points.ravel().tolist()], 140, 160))[..., 0]
        # It rounds to fifths of a pixel. Half a pixel's bias would change far more.
        assert np.sum(filled(points, (160, 140)) != theirs) < 50


@pytest.mark.parametrize("seed", range(30))
def test_run_length_codes_agree_with_pycocotools(seed):
    reference, rng = pytest.importorskip("pycocotools.mask"), np.random.default_rng(seed)
    width, height = rng.integers(1, 300, 2).tolist()
    mask = ((rng.random(width * height) < 10 ** rng.uniform(-4.5, 0)).cumsum() + seed) % 2 == 1
    runs = decode_runs(reference.encode(mask.reshape(width, height).T.astype(np.uint8, order="F"))["counts"].decode())
    assert np.array_equal(runs, runs_of(mask))
    size = (width, height)
    assert np.array_equal(pasted(Region(0, runs, size).patch(size), size), mask.reshape(size).T)
