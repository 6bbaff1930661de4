import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from stripes import KINDS, recipe

from seg_core import SegError
from seg_core.arrays import UNKNOWN
from seg_core.datasets.dataset import Sample
from seg_core.datasets.shapes import Shape
from seg_core.datasets.taxonomy import CAMVID, Taxonomy
from seg_core.training import outlines
from seg_core.training.completion import complete
from seg_core.training.crops import Crops
from seg_core.training.data import OpenData
from seg_core.training.recipe import Outlines, Split
from seg_core.training.sources import OpenSplit
from seg_core.training.stages import learning_rate, plan_spans


def crops_of(root, tmp_path, count=40, **changes):
    settings = recipe(validation=None, **changes)
    data = OpenData(settings, root, None).label(tmp_path)
    crops = Crops(settings, data.labels, data.training, plan_spans(settings, 8), root)
    return [np.stack(part) for part in zip(*(crops[number] for number in range(count)), strict=True)]


@pytest.mark.parametrize("jitter", ["free", "thesis"])
@pytest.mark.parametrize("stride", [1, 2])
def test_labels_stay_on_their_pixels(root, tmp_path, stride, jitter):
    moved = {"crop": [64, 64], "zoom": [0.6, 2], "rare_crops": 0.5, "paste": 0.5, "paste_classes": "tree"}
    rgb, ids, weights = crops_of(
        root, tmp_path, augmentation={**moved, "jitter": jitter}, loss={"label_stride": stride}
    )
    seen = KINDS[rgb.reshape(40, 64 // stride, stride, -1, stride, 3).mean((2, 4)).argmax(3)]
    assert np.array_equal(weights == 0, ids == UNKNOWN)
    assert np.mean((seen == ids)[ids != UNKNOWN]) > 0.995


@pytest.fixture
def rare(root, tmp_path):
    """The stripes, with four small signs in one corner of one picture."""

    shutil.copytree(root / "stripes", tmp_path / "stripes")
    ids = np.array(Image.open(path := tmp_path / "stripes/trainannot/0.png"))
    ids[2:5, 2:5] = ids[2:5, 7:10] = ids[7:10, 2:5] = ids[7:10, 7:10] = CAMVID.id_of("sign")
    Image.fromarray(ids).save(path)
    return tmp_path


@pytest.mark.parametrize(
    ("settings", "low", "high"),
    [
        ({"jitter": "thesis"}, 0, 0.08),
        ({"jitter": "thesis", "roulette": True}, 0.02, 0.3),
        ({"jitter": "thesis", "roulette": True, "rare_crops": 1}, 0.85, 1),
        ({"rare_crops": 1, "rare_classes": "sign"}, 0.95, 1),
    ],
)
def test_rare_classes_are_sought_out(rare, settings, low, high):
    ids = crops_of(rare, rare, 100, augmentation={"crop": [64, 64], "zoom": [1.5, 2], **settings})[1]
    assert low <= np.mean((ids == CAMVID.id_of("sign")).any((1, 2))) <= high


def test_shares_loose_labels_and_class_weights(root, tmp_path):
    reds = {"root": "reds", "split": "all", "names": ["background", "road"], "share": 3, "exact_boundaries": False}
    splits = [{"root": "stripes", "split": "train"}, reds]
    _, ids, weights = crops_of(root, tmp_path, 200, train=splits, loss={"class_weights": {"road": 16}})
    loose = ~(weights == 8).any((1, 2)) & ~(weights == 128).any((1, 2))
    assert np.mean(loose) == pytest.approx(0.77, abs=0.08)
    assert np.array_equal(weights >= 16, ids == CAMVID.id_of("road"))


def test_bystanders_stand_on_the_floor_with_their_labels(root, tmp_path):
    def share(probability):
        bystanders = {"probability": probability, "person": "tree", "floor": "road"}
        rgb, ids, _ = crops_of(
            root, tmp_path, augmentation={"crop": [64, 64], "zoom": [1, 1], "bystanders": bystanders}
        )
        assert np.mean(rgb[ids == CAMVID.id_of("road")].argmax(1) == 0) > 0.98
        return np.mean(ids == CAMVID.id_of("tree"))

    assert share(1) > share(0) + 0.05


def test_tracks_need_their_class_and_replace_only_ground(data, tmp_path):
    changes = {
        "train": [{"root": "camvid", "split": "val"}],
        "network": {"name": "swiftnet-mnv4s", "size": [256, 192]},
        "augmentation": {"crop": [256, 192], "zoom": [1, 1], "tracks": {"probability": 1, "layouts": "tracks"}},
    }
    with pytest.raises(SegError, match="no class 'rail'"):
        crops_of(data, tmp_path, **changes)
    ids = crops_of(data, tmp_path, 10, classes=[*CAMVID.names, "rail"], **changes)[1]
    assert np.mean(ids[:, 120:] == 11) > 0.1
    assert not (ids[:, :60] == 11).any()


def test_epochs_become_steps_and_the_rate_anneals():
    stages = [{"epochs": 2, "batch": 14}, {"steps": 5, "crop": [96, 96]}]
    staged = recipe(schedule={"stages": stages, "batch": 4})
    first, second = plan_spans(staged, pictures=30)
    assert (first.steps, second.steps, first.crop, second.crop) == (range(4), range(4, 9), (64, 64), (96, 96))
    assert (first.crop_numbers(3), second.crop_numbers(4)) == (range(42, 56), range(56, 60))
    rates = [learning_rate(4e-4, step, 100, staged.schedule) for step in (0, 50, 100)]
    assert rates == pytest.approx([4e-4, 2.005e-4, 1e-6])


def test_outlines_put_people_over_floor_and_trim_boxes(root, tmp_path, monkeypatch):
    class Outliner:
        """Finds a sure and a doubtful person, and outlines the left half of every box."""

        def find_people(self, rgb, min_score):
            return np.array([[0, 0, 8, 8], [16, 0, 24, 8]]), np.array([0.99, 0.6])

        def outline(self, rgb, boxes):
            y, x = np.indices(rgb.shape[:2])
            return [(x >= l) & (x < (l + r) / 2) & (y >= t) & (y < b) for l, t, r, b in boxes]  # noqa: E741

    ids = np.zeros((64, 96), np.uint8)
    ids[:8, 32:48] = 1
    box = Shape(1, np.array([[32.0, 0], [48, 0], [48, 8], [32, 8]]), False)
    picture = root / "stripes/train/0.png"
    sample = replace(Sample(picture, picture, lambda _: ids.copy()), shapes=lambda _: [box])
    split = OpenSplit(Split(root="x", split="all"), Taxonomy.from_names(["floor", "pallet", "background"]), [sample])
    monkeypatch.setattr(outlines, "Outliner", Outliner)
    completed = complete(split, Outlines(boxes=["pallet"]), tmp_path)
    assert completed.classes.names[3] == "person"
    assert completed.samples[0].read()[1][0, :52:4].tolist() == [3, 0, 0, 0, 255, 0, 0, 0, 1, 1, 2, 2, 0]
