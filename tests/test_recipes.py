from pathlib import Path

import pytest

from seg_core import SegError
from seg_core.datasets.benchmarks import RAILSEM19_NAMES, VISTAS_NAMES
from seg_core.datasets.taxonomy import CAMVID, CITYSCAPES, ROMB, Taxonomy
from seg_core.training.checkpoint import find_checkpoint
from seg_core.training.classes import plan_classes
from seg_core.training.recipe import read_recipe

RECIPES = Path(__file__).parents[1] / "recipes"
# Those of ADE20k's 150 that the RVC recipe mentions or that Vistas has too, and a few others.
ADE20K = (
    "wall building sky floor tree ceiling road grass sidewalk person earth mountain plant car water house sea field "
    "fence signboard sand skyscraper river bridge flower bench palm boat bus truck streetlight pole van minibike "
    "animal bicycle lake traffic_light ashcan"
)
TAXONOMIES = {
    "cityscapes": CITYSCAPES,
    "camvid": CAMVID,
    "forklift": ROMB,
    "vistas": Taxonomy.from_names(VISTAS_NAMES),
    "railsem19": Taxonomy.from_names(RAILSEM19_NAMES),
    "ade20k": Taxonomy.from_names(ADE20K.split()),
}


def planned(recipe):
    return plan_classes(recipe, [TAXONOMIES[split.root.name] for split in recipe.train], None)


def test_no_recipe_sees_a_test_split_and_each_has_its_files_name():
    paths = sorted(RECIPES.rglob("*.yaml"))
    assert len(paths) > 50
    for path in paths:
        recipe = read_recipe(path)
        recipe.network.check_applies_to(recipe.network.name)
        assert "test" not in [split.split for split in (*recipe.train, *recipe.validation)]
        assert recipe.name == path.stem


@pytest.mark.parametrize("path", sorted(RECIPES.glob("thesis/*.yaml")), ids=lambda path: path.stem)
def test_a_thesis_recipe_fits_its_data_sets_classes(path):
    recipe = read_recipe(path)
    classes = planned(recipe)
    assert len(classes.channels(recipe.augmentation.rare_classes)) == len(recipe.augmentation.rare_classes)
    for split in (*recipe.train, *recipe.validation):
        assert any(classes.match(split, TAXONOMIES[split.root.name]).values())


def test_rvc_labels_of_one_data_set_are_disjoint():
    recipe = read_recipe(RECIPES / "thesis/rvc-rn152-pyramid.yaml")
    classes = planned(recipe)
    for split in recipe.train:
        channels = [c for members in classes.match(split, TAXONOMIES[split.root.name]).values() for c in members]
        assert len(channels) == len(set(channels))
    assert {"ceiling", "car"} <= set(classes.names)
    assert "van" in set(classes.universal) - set(classes.names)


def test_safetram_learns_every_class_from_vistas():
    recipe = read_recipe(RECIPES / "thesis/safetram.yaml")
    matches = planned(recipe).match(recipe.train[0], TAXONOMIES["vistas"])
    assert {channel for members in matches.values() for channel in members} == set(range(20))


@pytest.mark.parametrize("name", ["street", "tram", "warehouse"])
def test_a_shipped_recipe_is_the_one_that_trained_the_shipped_weights(name):
    checkpoint = find_checkpoint(name)
    assert checkpoint.recipe == read_recipe(RECIPES / f"{name}.yaml")
    assert checkpoint.step == checkpoint.run.steps


def test_a_recipe_that_extends_itself_is_refused(tmp_path):
    (tmp_path / "loop.yaml").write_text("extends: loop.yaml\n")
    with pytest.raises(SegError, match="chain of at most"):
        read_recipe(tmp_path / "loop.yaml")
