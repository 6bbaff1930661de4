"""Tiny data sets that a network learns in seconds."""

import numpy as np
from PIL import Image

from seg_core.settings import parse
from seg_core.training.recipe import Recipe

TINY = {
    "name": "tiny",
    "terms": "Tests only.",
    "network": {"name": "swiftnet-test_resnet", "decoder_width": 16, "pretrained": False, "size": [96, 64]},
    "train": [{"root": "stripes", "split": "train"}],
    "validation": {"root": "stripes", "split": "val"},
    "augmentation": {"crop": [64, 64], "zoom": [1, 1.3]},
    "schedule": {"steps": 60, "batch": 4, "learning_rate": 0.01},
}
KINDS = np.array([3, 5, 0], np.uint8)
"""CamVid's ids for red (road), green (tree) and blue (sky)."""


def recipe(**changes):
    return parse(Recipe, {**TINY, **changes}, "test")


def _pictures(count, seed):
    """Each has six squares, and no two have the same ones."""
    rng = np.random.default_rng(seed)
    for code in np.random.default_rng(0).permutation(3**6)[seed * 20 :][:count]:
        kinds = np.reshape(np.unravel_index(code, (3,) * 6), (2, 3)).repeat(32, 0).repeat(32, 1)
        blotches = rng.integers(0, 50, (8, 12, 3)).repeat(8, 0).repeat(8, 1)
        yield Image.fromarray((200 * np.eye(3)[kinds] + blotches).astype(np.uint8)), kinds


def write_stripes(root):
    """`stripes` in CamVid's layout, and two mask folders that each tell only one colour from the rest."""
    sets = [("stripes/train", "stripes/trainannot", KINDS), ("stripes/val", "stripes/valannot", KINDS)]
    sets += [("reds/images", "reds/masks", [1, 0, 0]), ("greens/images", "greens/masks", [0, 1, 0])]
    for seed, (images, masks, ids) in enumerate(sets):
        for folder in (images, masks):
            (root / folder).mkdir(parents=True)
        for index, (picture, kinds) in enumerate(_pictures(8, seed)):
            picture.save(root / images / f"{index}.png")
            Image.fromarray(np.array(ids, np.uint8)[kinds]).save(root / masks / f"{index}.png")
    return root
