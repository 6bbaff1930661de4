import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from commands import refusal
from cones import write_cones
from stripes import recipe

from seg_core import SegError, Segmenter
from seg_core.cli.train import train as train_command
from seg_core.training import fine_tuning
from seg_core.training.checkpoint import load_checkpoint
from seg_core.training.export import export
from seg_core.training.fine_tuning import fine_tune, recipe_for
from seg_core.training.loop import train
from seg_core.training.sources import open_split


@pytest.fixture(scope="module")
def start(root, tmp_path_factory):
    folder = tmp_path_factory.mktemp("start")
    train(recipe(), root, folder)
    return str(folder / "checkpoint.safetensors")


@pytest.fixture
def cones(tmp_path):
    background = (200 * np.eye(3)[[[1, 2, 1], [2, 1, 2]]]).astype(np.uint8).repeat(32, 0).repeat(32, 1)
    return write_cones(tmp_path / "my cones", background, seed=0)


def rows(output):
    return {line.split()[0]: line.split()[1:] for line in output.splitlines() if line}


def test_a_new_class_is_added_and_the_others_are_kept(start, cones, tmp_path, capsys):
    # As people write it: val repeats train, and two classes are never drawn.
    (cones / "data.yaml").write_text("train: images\nval: images\nnames: [Cone, tree, unused]\n")
    arguments = {"data": cones / "data.yaml", "start": start, "steps": 100, "output": tmp_path / "run"}
    train_command(**arguments, stop_after=1)
    early = load_checkpoint(tmp_path / "run/checkpoint.safetensors")
    export(early, [cones / "images/a_0.jpg"], tmp_path / "run/my_cones.onnx")
    train_command(**arguments)
    table = rows(capsys.readouterr().out)
    assert table["Cone"][0] == "-"
    assert float(table["Cone"][1]) > 60
    assert all(float(table[name][2]) > 80 for name in ("sky", "tree"))
    assert "unchecked:" in table["pedestrian"]
    info = Segmenter(tmp_path / "run/my_cones.onnx").model.info
    assert (info.class_names[-2:], info.terms) == (["bicyclist", "Cone"], "Not stated. Inherited: Tests only.")
    assert info.trained_on == ["my cones/train", "stripes/train"]


def test_a_forgotten_class_shows(start, cones, tmp_path, capsys, monkeypatch):
    def careless(*arguments):
        settings = recipe_for(*arguments)
        # Nothing holds the old classes in place, and the background is pushed to one of them.
        pushed = settings.train[0].model_copy(update={"classes": {"background": ["sky"]}})
        return settings.model_copy(update={"distillation": None, "train": [pushed]})

    monkeypatch.setattr(fine_tuning, "recipe_for", careless)
    train_command(data=cones, start=start, steps=100, output=tmp_path / "run")
    table = rows(capsys.readouterr().out)
    assert "FORGOTTEN?" in table["tree"]
    assert "FORGOTTEN?" not in table["sky"]


@pytest.mark.parametrize(("second_try", "steps_of_the_kept_model"), [(69, 2), (59, 8)])
def test_training_goes_on_in_int8_where_that_costs_a_point_and_the_better_model_stays(
    start, cones, tmp_path, monkeypatch, second_try, steps_of_the_kept_model
):
    scores = iter([70, 60, second_try])
    monkeypatch.setattr(fine_tuning, "validate", lambda *_: SimpleNamespace(miou=next(scores)))
    settings = recipe_for(cones, start, "background", [], {"cone": "sign"}, 8)
    outcome = fine_tune(settings, tmp_path, tmp_path / "run", None, 0)
    assert load_checkpoint(tmp_path / "run/int8/checkpoint.safetensors").recipe.schedule.stages[0].int8
    assert Segmenter(outcome.model).model.info.provenance["trained"].startswith(f"{steps_of_the_kept_model} of")
    assert (outcome.int8_cost, len(outcome.classes)) == (70 - max(60, second_try), 11)


def test_whole_recordings_are_held_out_without_their_copies(start, cones, tmp_path):
    def names(split):
        return [sample.image.name for sample in open_split(split, tmp_path).samples]

    settings = recipe_for(cones, start, "background", [], {}, None)
    kept, held_out = names(settings.train[0]), names(settings.validation[0])
    assert (len(kept), len(held_out)) == (8, 2)
    assert not {name[0] for name in kept} & {name[0] for name in held_out}
    shutil.copy(cones / "images" / kept[0], cones / "images" / held_out[0])
    assert names(settings.validation[0]) == held_out[1:]


def test_a_model_that_the_run_did_not_write_stays(start, cones, tmp_path):
    (tmp_path / "my_cones.onnx").write_text("mine")
    with pytest.raises(SegError, match="already exists"):
        train_command(data=cones, start=start, output=tmp_path)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "either a recipe"),
        (["recipe.yaml", "--from", "street"], "go with --data"),
        (["--data", ".", "--unlabelled", "void"], "background or unknown"),
        (["--data", ".", "--match", "forklift"], "forklift=vehicle"),
    ],
)
def test_mistakes(arguments, message):
    assert message in refusal("train", *arguments)
