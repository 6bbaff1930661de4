"""`seg analyze`: each analysis against an answer found another way, and each command from end to end."""

import json
import random

import cv2
import numpy as np
import pytest
import torch
from scoring import evaluate
from torch import nn
from typer.testing import CliRunner

from seg_core import SegError, Segmenter, models
from seg_core.cli import app
from seg_core.datasets.layouts import open_dataset
from seg_core.datasets.taxonomy import CAMVID
from seg_core.training.analyses.blocks import count_macs, divide
from seg_core.training.analyses.deletion import deleted, draw_subsets, residual_units, unit_deletion
from seg_core.training.analyses.frames import choose_frames
from seg_core.training.analyses.receptive_field import receptive_field
from seg_core.training.analyses.skip_gradients import gradients_by_connection
from seg_core.training.analyses.subject import Subject
from seg_core.training.classes import Classes

SKY, ROAD, VOID = 0, 3, 11
CLASSES = Classes(names=["sky", "road"], colours=[(0, 0, 0)] * 2, parts={}, void=[])


def small(name, classes=2, **settings):
    torch.manual_seed(0)
    return models.create(f"swiftnet-{name}", classes, decoder_width=8, **settings).eval()


def outline(name):
    with torch.device("meta"):
        return models.create(f"swiftnet-{name}", 19).eval()


def noise():
    return 255 * torch.rand(1, 3, 64, 96, generator=torch.Generator().manual_seed(0))


@pytest.fixture(scope="module")
def root(tmp_path_factory, picture):
    """In train and val: 24 rows of sky, 64 of road and 8 unlabelled. In test, nothing is labelled."""
    root = tmp_path_factory.mktemp("streets")
    ids = np.repeat(np.uint8([SKY, ROAD, VOID]), [24, 64, 8])[:, None].repeat(128, axis=1)
    for split, mask in {"train": ids, "val": ids, "test": np.full_like(ids, VOID)}.items():
        for folder, image in ((split, cv2.resize(picture[..., ::-1], (128, 96))), (f"{split}annot", mask)):
            (root / folder).mkdir()
            for number, flipped in enumerate([image, image[:, ::-1]]):
                cv2.imwrite(str(root / folder / f"{number}.png"), flipped)
    return root


@pytest.fixture
def frames(root):
    return choose_frames(open_dataset(root), None, "val", 1)


@pytest.fixture
def analyze(tmp_path):
    """Runs a command, checks its plot, and gives its figures."""

    def run(name, *arguments):
        result = CliRunner().invoke(app, ["analyze", name, "-o", str(tmp_path), *map(str, arguments)])
        if result.exception:
            raise result.exception
        assert cv2.imread(str(tmp_path / f"{name}.png")).std() > 10
        return json.loads((tmp_path / f"{name}.json").read_text())

    return run


def test_the_receptive_field_of_a_box_filter_is_its_box(frames):
    box = nn.Conv2d(3, 2, (5, 21), padding=(2, 10))
    nn.init.ones_(box.weight)
    box.mean = torch.zeros(())
    figures = receptive_field(Subject("box", box, CLASSES, (128, 96)), frames).figures
    assert (figures["horizontal"], figures["vertical"]) == pytest.approx((np.arange(21).std(), np.arange(5).std()))


def test_the_receptive_field_of_street_is_wider_than_a_disc(analyze, root):
    figures = analyze("receptive-field", root, "--size", "256x128")
    # The thesis's 100,000 pixels of 2048 x 1024 make a disc of deviation 89.2.
    assert figures["disc"] == pytest.approx(89.2 / 8, rel=0.01)
    assert figures["horizontal"] * figures["vertical"] > figures["disc"] ** 2
    assert (figures["size"], figures["split"], figures["frames"]) == ("256x128", "val", 2)


@pytest.mark.parametrize(("name", "expected"), [("rn18", 8), ("rn18-pyramid", 24), ("mnv2", 10)])
def test_residual_units_are_counted_for_each_level(name, expected):
    assert len(residual_units(outline(name))) == expected


def test_deleting_a_unit_silences_its_branch_at_one_level_and_only_meanwhile():
    network = small("test_resnet-pyramid")
    unit = residual_units(network)["coarser_encoders.0.layer2.0"]
    with torch.no_grad():
        whole = network(noise())
        with deleted([unit]):
            without = network(noise())
        assert torch.equal(network(noise()), whole)
        unit.bn2.weight.zero_()
        assert torch.equal(network(noise()), without)
    assert not torch.equal(without, whole)


@pytest.mark.parametrize(("size", "expected"), [(0, 1), (1, 8), (2, 28), (4, 40), (8, 1)])
def test_subsets_are_distinct_and_limited(size, expected):
    subsets = draw_subsets(list("abcdefgh"), size, 40, random.Random(0))
    assert len(set(map(frozenset, subsets))) == len(subsets) == expected
    assert {len(subset) for subset in subsets} == {size}


def test_with_nothing_deleted_the_score_is_the_deployed_models(analyze, root):
    figures = analyze("deletion", root, "--size", "128x96", "--subsets", 1)
    deployed = Segmenter("street", size=(128, 96), precision="float32", threads=1)
    expected = evaluate(lambda rgb: deployed(rgb).mask, open_dataset(root).split("val"), CAMVID.names).miou
    assert figures["median_miou"][0] == pytest.approx(expected, abs=0.1)
    assert figures["median_miou"][-1] != figures["median_miou"][0]
    assert [len(trial["deleted"]) for trial in figures["trials"]] == list(range(len(figures["units"]) + 1))


def test_deletion_needs_residual_units(frames):
    with pytest.raises(SegError, match="no residual units"):
        unit_deletion(Subject("dense", outline("densenet121"), CLASSES, (128, 96)), frames, None, 1, 0)


@pytest.mark.parametrize(("biases", "expected"), [([2, 1.5, 1.5, 0], 1), ([2, 0, 0, 0], 0), ([2, 0, 0, 3], 255)])
def test_a_prediction_sums_the_parts_of_a_class_and_knows_void(biases, expected):
    classes = CLASSES.model_copy(update={"parts": {"road": ["lane", "marking"]}, "void": ["bonnet"]})
    network = small("test_resnet", classes=4)
    network.head.conv.weight.data.zero_()
    network.head.conv.bias.data = torch.tensor(biases, dtype=torch.float32)
    assert (Subject("parts", network, classes, (96, 64)).predict(noise(), (9, 6)) == expected).all()


@pytest.mark.parametrize(
    ("name", "settings", "strides"),
    [
        ("test_resnet", {}, [32, 16, 8, 4]),
        ("test_resnet", {"lateral": False}, [32]),
        ("test_resnet-pyramid", {}, [128, 64, 32, 16, 8, 4]),
        ("test_resnet-pyramid", {"shared_encoder": False, "levels": 2, "output_stride": 8}, [64, 32, 16, 8]),
    ],
)
def test_the_connections_gradients_add_up_to_the_whole(name, settings, strides):
    network, image = small(name, **settings), noise().requires_grad_()
    gradients = gradients_by_connection(network, image, lambda logits: logits.square().sum())
    network(image).square().sum().backward()
    kernels = dict.fromkeys(next(encoder.parameters()) for encoder in network.encoders())
    assert list(gradients) == strides
    for parts, whole in zip(
        zip(*gradients.values(), strict=True), (image.grad, torch.cat([kernel.grad for kernel in kernels])), strict=True
    ):
        assert all(part.any() for part in parts)
        assert (sum(parts) - whole).norm() < 1e-4 * whole.norm()


def test_skip_gradients_of_street(analyze, root):
    figures = analyze("skip-gradients", root, "--size", "128x96")
    assert figures["strides"] == [4, 8, 16, 32]
    assert len(set(figures["image"] + figures["first_convolution"]) - {0}) == 8


@pytest.mark.parametrize(
    ("name", "encoder", "decoder"),
    [("rn18", 75.8, 27.8), ("rn18-pyramid", 99.5, 28.7), ("mnv2", 11.7, 26.5), ("mnv2-pyramid", 15.3, 27.0)],
)
def test_gmacs_on_a_cityscapes_frame(name, encoder, decoder):
    network = outline(name)
    macs = count_macs(network, divide(network), torch.zeros(1, 3, 1024, 2048, device="meta"))
    encoding = sum(count for part, count in macs.items() if part.startswith(("stem", "block")))
    assert (encoding / 1e9, (sum(macs.values()) - encoding) / 1e9) == pytest.approx((encoder, decoder), abs=0.051)


@pytest.mark.parametrize("model", ["street", "swiftnet-test_resnet-pyramid"])
def test_the_blocks_make_up_the_network(analyze, model):
    figures = analyze("blocks", "-m", model, "--size", "96x64", "--passes", 1)
    parts, total = figures["parts"].values(), figures["total"]
    assert sum(part["parameters"] for part in parts) == total["parameters"]
    assert min(part["milliseconds"] for part in parts) > 0
    assert sum(part["milliseconds"] for part in parts) < total["milliseconds"]


def test_class_shares_leave_out_unlabelled_pixels(analyze, root):
    figures = analyze("class-shares", root)
    assert figures["share"] == pytest.approx({**dict.fromkeys(CAMVID.names, 0), "sky": 2400 / 88, "road": 6400 / 88})
    assert (figures["frames_showing"]["sky"], figures["split"]) == (2, "train")


def test_boundary_distances_of_two_bands(analyze, root):
    # The sky's rows lie 1 to 24 from the road. The road has a boundary on either side.
    rows_by_distance = [0] + [3] * 24 + [2] * 8
    figures = analyze("boundaries", root)
    assert figures["pixels_by_distance"] == [2 * 128 * rows for rows in rows_by_distance]
    assert figures["limits"]["measured"] == [8, 15, 22]
    assert figures["shares"]["cityscapes"] == pytest.approx([4500 / 88, 4300 / 88, 0, 0])
    assert len(analyze("boundaries", root, "--size", "256x192", "--overwrite")["pixels_by_distance"]) == 1 + 64


@pytest.mark.parametrize("name", ["class-shares", "boundaries", "skip-gradients", "deletion"])
def test_a_split_without_labels_is_refused_and_leaves_nothing(analyze, root, tmp_path, name):
    quick = ["--size", "64x64", "--subsets", 1] if name == "deletion" else []
    with pytest.raises(SegError, match=r"No pixel of .*/test"):
        analyze(name, root, "--split", "test", *quick)
    assert not list(tmp_path.iterdir())


def test_earlier_results_stay_unless_overwritten(analyze, root, tmp_path):
    (tmp_path / "class-shares.json").write_text("mine")
    with pytest.raises(SegError, match="--overwrite"):
        analyze("class-shares", root)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
