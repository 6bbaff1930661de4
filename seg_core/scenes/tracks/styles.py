"""What tracks and their look-alikes are made of, as bands from the bottom up."""

import math

import numpy as np
from numpy.random import Generator

from seg_core.arrays import Floats
from seg_core.scenes.canvas import pick
from seg_core.scenes.tracks.bands import Band, Surface
from seg_core.scenes.tracks.textures import GRASS

HEAD_WIDTH = 0.07

_BLACK, _GREY, _RUST = np.zeros(3), np.ones(3), np.array([1.22, 0.96, 0.73])
_EVERYWHERE = 60.0


def _mineral(darkest: float, brightest: float, rustiest: float, rng: Generator) -> Floats:
    brightness = math.exp(rng.uniform(math.log(darkest), math.log(brightest)))
    return np.asarray(brightness * _RUST ** rng.uniform(-0.15, rustiest) * np.exp(rng.normal(0, 0.015, 3)))


def _plants(inner: float, outer: float, rng: Generator) -> Band:
    dryness = rng.random() ** 2
    colour = rng.uniform(0.5, 1.1) * np.array([0.76 + 0.42 * dryness, 1, rng.uniform(0.4, 0.72) + 0.1 * dryness])
    band = Band(colour, inner, outer, surface=Surface.BED, material=GRASS, raggedness=0.2)
    return band._replace(grain=rng.uniform(0.04, 0.2), contrast=rng.uniform(0.14, 0.36), mottle=rng.uniform(0.08, 0.22))


def _gravel(outer: float, rng: Generator) -> Band:
    band = Band(_mineral(0.75, 1.5, 0.6, rng), 0, outer, surface=Surface.BED, mottle=rng.uniform(0.03, 0.1))
    return band._replace(grain=rng.uniform(0.03, 0.08), contrast=rng.uniform(0.1, 0.36), raggedness=rng.uniform(0, 0.2))


def verge(rng: Generator) -> list[Band]:
    """Hides the whole street, as on an open line."""
    plants = _plants(0, _EVERYWHERE, rng)
    earth = _gravel(_EVERYWHERE, rng)._replace(grain=0.025)
    scrub = _plants(rng.uniform(2, 5), _EVERYWHERE, rng)._replace(bareness=rng.uniform(-1.2, 0.3))
    return pick(rng, [[plants], [plants, scrub], [earth], [earth, scrub]])


def cable_trough(rng: Generator) -> list[Band]:
    lids = Band(_mineral(1, 1.8, 0.3, rng), 0, rng.uniform(0.12, 0.3), contrast=0.05, period=0.5, length=0.47)
    return [lids._replace(colour=0.4 * lids.colour, bottom=0.08, period=0), lids]


def shade(rng: Generator) -> list[Band]:
    """Cast by trees, or by masts and bridges."""
    trees = Band(_BLACK, 0, _EVERYWHERE, rng.uniform(0.25, 0.65), material=GRASS, bareness=rng.uniform(-0.5, 0.8))
    masts = trees._replace(bareness=-9, period=30, length=rng.uniform(0.3, 5), start=rng.uniform(0, 40))
    return [pick(rng, (trees, trees, masts))]


def ballast(gauge: float, rng: Generator) -> list[Band]:
    stones = _gravel(gauge / 2 + rng.uniform(0.9, 2.6), rng)
    # Brake dust browns the stones along the rails, and oil blackens the middle.
    dust = stones._replace(
        colour=stones.colour * _mineral(0.7, 1.05, 0.8, rng), outer=gauge / 2 + rng.uniform(0.3, 0.8)
    )
    dust = dust._replace(inner=pick(rng, (0, gauge / 4)), softness=0.6, opacity=rng.uniform(0.3, 1))
    return [stones, dust._replace(surface=Surface.UNCHANGED)]


def ballasted_track(gauge: float, rng: Generator) -> list[Band]:
    bands, rail, depth = ballast(gauge, rng), (gauge + HEAD_WIDTH) / 2, rng.uniform(0.11, 0.18)
    stones = bands[1].colour
    concrete = rng.random() < 0.5
    colour = stones.mean() * (_mineral(1.2, 1.9, 0.5, rng) if concrete else _mineral(0.4, 1, 0.8, rng))
    period, length = rng.uniform(0.55, 0.75), rng.uniform(0.2, 0.29)
    start = rng.uniform(0, period)
    sleeper = Band(colour, 0, rail + rng.uniform(0.35, 0.55), top=depth, bottom=depth, period=period, length=length)
    sleeper = sleeper._replace(start=start, grain=bands[0].grain, contrast=0.06, raggedness=rng.uniform(0.01, 0.05))
    sleeper = sleeper._replace(bareness=pick(rng, (-9, -9, -9, -3, -2, -1.5, -1, 0.3)))
    face = rng.uniform(0.04, 0.16)
    bands += [sleeper._replace(colour=_BLACK, opacity=rng.uniform(0.2, 0.7), start=start - face, length=face), sleeper]
    if rng.random() < 0.4:
        bands.append(Band(_BLACK, 0, rng.uniform(0.15, 0.4), rng.uniform(0.1, 0.45), softness=0.5, raggedness=0.06))
    if rng.random() < 0.35:
        weeds = _plants(pick(rng, (0, rail + 0.4)), bands[0].outer, rng)
        bands.append(weeds._replace(bareness=rng.uniform(-0.2, 1.5), surface=Surface.UNCHANGED))
    rust = stones.mean() * _mineral(0.25, 0.75, 1.5, rng)
    clip = sleeper._replace(colour=rust * 0.8, inner=rail - 0.16, outer=rail + 0.16, raggedness=0, length=0.2)
    bands.append(clip._replace(opacity=rng.uniform(0.3, 1), top=depth - 0.03))
    if rng.random() < 0.06:
        guard = gauge / 2 - rng.uniform(0.15, 0.3)
        bands += [Band(rust * tone, guard - 0.06, guard, bottom=low) for tone, low in ((0.7, depth), (1.2, 0))]
    return bands + _standing_rails(gauge, depth, rust, rng)


def grass_track(gauge: float, rng: Generator) -> list[Band]:
    lawn = _plants(0, gauge / 2 + rng.uniform(0.7, 2.2), rng)._replace(raggedness=0.01, grain=rng.uniform(0.02, 0.05))
    kerb = Band(_mineral(1, 1.7, 0.3, rng), 0, lawn.outer + rng.uniform(0, 0.3), surface=Surface.BED, contrast=0.05)
    worn = lawn._replace(colour=_mineral(0.5, 1.2, 1, rng), surface=Surface.UNCHANGED, raggedness=0.04, softness=0.1)
    bands = [kerb, lawn, worn._replace(inner=gauge / 2 - 0.12, outer=gauge / 2 + 0.18, opacity=rng.random())]
    if rng.random() < 0.5:
        return bands + _grooved_rails(gauge, rng)
    return bands + _standing_rails(gauge, rng.uniform(0.03, 0.12), _mineral(0.2, 0.6, 1.5, rng), rng)


def embedded_track(gauge: float, rng: Generator) -> list[Band]:
    bands = paving(gauge, rng) if rng.random() < 0.55 else []
    if rng.random() < 0.7:
        width = rng.uniform(0.06, 0.25)
        seal = Band(_mineral(0.5, 1.3, 0.5, rng), gauge / 2 - width, gauge / 2 + HEAD_WIDTH + width, contrast=0.08)
        bands.append(seal._replace(opacity=rng.uniform(0.2, 0.9), softness=pick(rng, (0, 0.15)), raggedness=0.008))
    return bands + _grooved_rails(gauge, rng)


def paving(gauge: float, rng: Generator) -> list[Band]:
    """A strip of other asphalt, concrete slabs or setts."""
    outer = gauge / 2 + pick(rng, (rng.uniform(0.25, 0.7), rng.uniform(0.7, 3)))
    face = Band(_mineral(0.7, 1.6, 0.6, rng), 0, outer, contrast=rng.uniform(0.02, 0.12), mottle=rng.uniform(0, 0.1))
    joints = face._replace(colour=face.colour * rng.uniform(0.35, 0.75))
    slab, sett = rng.uniform(1, 5), rng.uniform(0.12, 0.3)
    slabs = face._replace(outer=outer - 0.02, period=slab, length=slab - 0.04, start=rng.uniform(0, slab))
    setts = face._replace(period=sett, length=0.85 * sett, block_width=rng.uniform(0.12, 0.3))
    return pick(rng, [[face], [joints, slabs], [joints, setts], [joints, setts]])


def road_marks(rng: Generator) -> list[Band]:
    """Painted lines, tar seams or tyre marks, singly or in pairs."""
    inner = pick(rng, (0, 0, rng.uniform(0.04, 0.1), rng.uniform(0.5, 1.6)))
    sides = 1 if inner else 2
    colour = rng.uniform(1.5, 2.4) * pick(rng, (_GREY, _GREY, np.array([1.1, 0.92, 0.4])))
    paint = Band(colour, inner, inner + rng.uniform(0.1, 0.2) / sides, contrast=0.08, bareness=rng.uniform(-3, -1))
    dashes = paint._replace(period=rng.uniform(4, 9), length=rng.uniform(1, 3), start=rng.uniform(0, 9))
    seam = Band(_BLACK, inner, inner + rng.uniform(0.03, 0.08) / sides, rng.uniform(0.3, 0.7), raggedness=0.015)
    tyres = Band(_BLACK, 0.65, rng.uniform(0.8, 1), rng.uniform(0.15, 0.5), softness=rng.uniform(0.03, 0.3))
    return [pick(rng, (paint, dashes, seam._replace(bareness=-1.3), tyres._replace(bareness=rng.uniform(-2, -0.5))))]


def _standing_rails(gauge: float, depth: float, rust: Floats, rng: Generator) -> list[Band]:
    inner, outer = gauge / 2, gauge / 2 + HEAD_WIDTH
    spread = rng.uniform(0.03, 0.11)
    shadow = Band(_BLACK, inner - spread, outer + spread, rng.uniform(0.1, 0.7), top=depth, bottom=depth, softness=0.05)
    foot = Band(rust * 1.2, inner - 0.035, outer + 0.035, top=depth, bottom=depth, contrast=0.08)
    web = Band(rust * rng.uniform(0.5, 1), inner, outer, bottom=depth * 0.85, mottle=0.1)
    return [shadow, foot, web, *_heads(gauge, rng)]


def _grooved_rails(gauge: float, rng: Generator) -> list[Band]:
    groove = gauge / 2 - rng.uniform(0.032, 0.06)
    lip = Band(_mineral(0.6, 1.4, 1, rng), groove - 0.02, groove, rng.random(), gloss=rng.uniform(0, 0.2))
    return [lip, Band(_mineral(0.12, 0.5, 1, rng), groove, gauge / 2, mottle=0.15), *_heads(gauge, rng)]


def _heads(gauge: float, rng: Generator) -> list[Band]:
    """The running surfaces, and the label that spans them."""
    outer = gauge / 2 + HEAD_WIDTH
    polished = rng.random() < 0.72
    steel = _mineral(0.9, 1.8, 0.1, rng) if polished else _mineral(0.35, 0.95, 0.8, rng)
    gloss = rng.uniform(0.1, 0.75) if polished else rng.uniform(0, 0.08)
    head = Band(steel, gauge / 2, outer - rng.uniform(0, 0.022), gloss=gloss, mottle=rng.uniform(0.02, 0.14))
    return [head, Band(_BLACK, 0, outer, opacity=0, surface=Surface.TRACK)]
