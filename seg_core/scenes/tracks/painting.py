"""Choose a camera, a layout and a style that suit a picture, and paint them onto its ground."""

import math

import cv2
import numpy as np
from numpy.random import Generator

from seg_core.arrays import Floats, Mask, Pixels
from seg_core.scenes.canvas import pick
from seg_core.scenes.tracks import styles, textures
from seg_core.scenes.tracks.bands import Band, Surface, View, draw_band
from seg_core.scenes.tracks.blending import ground_light, lay_over, sky_colour, smear
from seg_core.scenes.tracks.layouts import AHEAD, STEP, Layout, choose_layout

Coat = tuple[Layout, list[Band]]
"""Bands, and the lines that they follow."""

_LEAST_GROUND_SHARE = 0.04


def paint_tracks(rgb: Pixels, ground: Mask, paved: Mask, layouts: list[Layout], rng: Generator) -> tuple[Pixels, Mask]:
    """A copy of the picture with tracks, or now and then a look-alike, and each pixel's `Surface`.

    Only `ground` (bool: road or sidewalk) is painted, so all else stands in front of the tracks. They head
    for the far end of `paved` (bool: road). A picture with too little ground comes back as it is.
    """
    if np.count_nonzero(ground) < _LEAST_GROUND_SHARE * ground.size:
        return rgb.copy(), np.zeros(ground.shape, np.uint8)
    view = guess_view(ground, paved, rng)
    return paint_coats(rgb, ground, view, _choose_coats(layouts, rng), rng)


def guess_view(ground: Mask, paved: Mask, rng: Generator) -> View:
    height, width = ground.shape
    far_row = int(np.argmax(np.count_nonzero(ground, axis=1) > 0.03 * width))
    # Ground that ends low in the picture ends behind traffic, well short of the horizon.
    horizon = far_row - rng.uniform(0.003, 0.035) * height - 0.5 * max(0, far_row - 0.58 * height)
    road = np.flatnonzero(paved if paved.any() else ground)
    far_column = float(np.median(road[: len(road) // 30 + 1] % width))
    column = np.clip(far_column, 0.25 * width, 0.75 * width) + rng.normal(0, 0.025 * width)
    return View(horizon, float(column), rng.uniform(0.7, 1.5) * width, 1.2 * (3.3 / 1.2) ** rng.random())


def _choose_coats(layouts: list[Layout], rng: Generator) -> list[Coat]:
    gauge = pick(rng, (1.435, 1.435, 1.435, 1.0, 1.52, rng.uniform(1.0, 1.52)))
    kind = rng.random()
    layout = choose_layout(layouts, 0.6 if kind < 0.45 else 0.25, rng)
    # Mostly the view from the cab, sometimes from the next lane.
    layout = layout + rng.normal(0, 0.4 if rng.random() < 0.85 else 2)
    own = layout[:1]
    surroundings = [(own, styles.verge(rng))] if rng.random() < 0.75 else []
    marks = [(own + rng.uniform(-4, 4), styles.road_marks(rng)) for _ in range(rng.integers(3))]
    if kind < 0.45:
        lineside = own + rng.uniform(2.2, 3.5) * pick(rng, (-1, 1))
        trough = [(lineside, styles.cable_trough(rng))] if surroundings and rng.random() < 0.4 else []
        shade = [(own, styles.shade(rng))] if rng.random() < 0.25 else []
        return [*surroundings, *trough, (layout, styles.ballasted_track(gauge, rng)), *shade]
    if kind < 0.53:
        return [(layout, styles.grass_track(gauge, rng))]
    if kind < 0.88:
        return [*marks[1:], (layout, styles.embedded_track(gauge, rng))]
    if kind < 0.92:
        return [*surroundings, (own, styles.ballast(gauge, rng))]
    return [(own, styles.paving(gauge, rng) if kind < 0.95 else styles.road_marks(rng)), *marks]


def paint_coats(rgb: Pixels, ground: Mask, view: View, coats: list[Coat], rng: Generator) -> tuple[Pixels, Mask]:
    """Paints the coats in order, as `view` sees them."""
    painted, surface = rgb.copy(), np.zeros(ground.shape, np.uint8)
    top = max(0, math.ceil(view.horizon + 1))
    picture, ground = painted[top:], np.ascontiguousarray(ground[top:])
    view = View(*map(float, view._replace(horizon=view.horizon - top)))
    distances = view.focal_length * view.height / (np.arange(len(ground)) - view.horizon)
    replaces_road = any(band.surface == Surface.BED for _, bands in coats for band in bands)
    light, sky = ground_light(picture, ground, replaces_road, rng), sky_colour(rgb)
    blotches, shift = _lay_blotches(view, distances, ground.shape[1], rng), int(rng.integers(1 << 16))
    layer = np.zeros((*ground.shape, 4), np.float32)
    for layout, bands in coats:
        lines = _by_row(layout, distances)
        for band in bands:
            # Numba would compile anew for each mix of whole and real numbers.
            band = Band(band.colour, *map(float, band[1:]))
            draw_band(layer, surface[top:], band, view, lines, light, sky, blotches, textures.grains(), shift)
    if rng.random() < 0.4:
        smear(layer, view, _by_row(coats[0][0], distances)[0], rng.uniform(0.02, 0.4) ** 1.5)
    lay_over(picture, layer, ground, rng.uniform(0.3, 0.8))
    surface[top:] *= ground
    return painted, surface


def _by_row(layout: Layout, distances: Floats) -> Floats:
    """Each line's y, slope and length so far, at each row's distance. Past the layout's end it runs straight."""
    slopes = np.gradient(layout, STEP, axis=1)
    lengths = np.cumsum(np.hypot(1, slopes), axis=1) * STEP
    curves = zip(layout, slopes, lengths, strict=True)
    lines = np.array([np.column_stack([np.interp(distances, AHEAD, values) for values in curve]) for curve in curves])
    lines[..., 0] += lines[..., 1] * np.maximum(distances - AHEAD[-1], 0)
    return lines


def _lay_blotches(view: View, distances: Floats, width: int, rng: Generator) -> Floats:
    texels_per_metre = rng.uniform(10, 35)
    across = np.outer(distances[::2] / view.focal_length, np.arange(0, width, 2) - view.centre_column)
    # Blotches grow longer with distance, where true ones would fall between the rows.
    along = np.broadcast_to(7 * np.log(distances[::2, None]), across.shape)
    x, y = ((texels_per_metre * metres + rng.uniform(0, 512)).astype(np.float32) for metres in (across, along))
    small = cv2.remap(textures.blotches(), x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    return cv2.resize(small, (width, len(distances)))
