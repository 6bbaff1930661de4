"""Files of earlier releases open whole."""

import hashlib
import json

import pytest
import torch
from safetensors.torch import save_file
from stripes import TINY, recipe

from seg_core import SegError, models
from seg_core.datasets.taxonomy import CAMVID
from seg_core.training.checkpoint import load_checkpoint
from seg_core.training.loop import train

# Digests of the parameters' names, shapes and order in 0.1.0.
LAYOUTS = {"swiftnet-test_resnet": "c574b208e301", "swiftnet-mnv4s": "a7471911940f"}


def write_format_1(path, encoder, version=1, **taps):
    """As 0.1.0 wrote it, after two steps."""
    torch.manual_seed(0)
    network = models.create(encoder, 11, decoder_width=16, **taps).eval()
    assert (
        hashlib.sha256(repr([(k, tuple(v.shape)) for k, v in network.named_parameters()]).encode())
        .hexdigest()
        .startswith(LAYOUTS[encoder])
    )
    tensors = {f"weights.{name}": value for name, value in network.state_dict().items()}
    for index, parameter in enumerate(network.parameters()):
        moments = {"step": torch.tensor(2.0), "exp_avg": 0 * parameter, "exp_avg_sq": torch.ones_like(parameter)}
        tensors |= {f"optimizer.{index}.{name}": value.detach() for name, value in moments.items()}
    stored = {
        **TINY,
        "credits": ["Stripes"],
        "network": {**TINY["network"], "name": encoder},
        "train": [{"root": "stripes", "split": "train", "share": 1.0}],
        "teacher": None,
        "loss": {"kind": "boundary", "boundary_distances": [16.0, 64.0, 128.0], "jaccard": 0.0, "label_stride": 1},
    }
    save_file(tensors, path, {"seg_ros": json.dumps({"format_version": version, "step": 2, "recipe": stored})})
    return network


@pytest.mark.parametrize(("encoder", "taps"), [("test_resnet", {"taps": "after_relu"}), ("mnv4s", {})])
def test_a_format_1_checkpoint_gives_the_same_scores_and_resumes(root, tmp_path, encoder, taps):
    path, name = tmp_path / "checkpoint.safetensors", f"swiftnet-{encoder}"
    network, image = write_format_1(path, name, **taps), 255 * torch.rand(1, 3, 64, 96)
    checkpoint = load_checkpoint(path)
    assert torch.equal(checkpoint.network()(image), network(image))
    assert checkpoint.classes.names == list(CAMVID.names)
    assert (checkpoint.run.lineage.credits, checkpoint.run.lineage.terms) == (["Stripes"], ["Tests only."])
    resumed = train(recipe(credits=["Stripes"], network={**TINY["network"], "name": name}), root, tmp_path, 3)
    assert (resumed.step, resumed.optimizer["0.step"]) == (3, 3)
    assert load_checkpoint(path).recipe.network.taps == taps.get("taps", "before_relu")


def test_a_later_format_asks_for_an_upgrade(tmp_path):
    write_format_1(tmp_path / "new.safetensors", "swiftnet-test_resnet", version=3)
    with pytest.raises(SegError, match=r"format 3.*Upgrade"):
        load_checkpoint(tmp_path / "new.safetensors")
