"""`seg wrap` on exports of networks that people use, against those networks in PyTorch."""

import numpy as np
import pytest
import torch
from foreign_models import export_network, imagenet_tensor, random_network
from PIL import Image

from seg_core import Segmenter
from seg_core.inference.sizes import resize_frame
from seg_core.wrapping.normalisation import PRESETS
from seg_core.wrapping.wrap import Description, wrap

SIZE, OTHER_SIZE = (128, 96), (160, 128)


@pytest.mark.parametrize(
    ("name", "stride", "calibrate"), [("lraspp", 8, True), ("deeplabv3", 16, False), ("unet", 1, False)]
)
def test_masks_agree_with_pytorch(tmp_path, picture, name, stride, calibrate):
    small, other = resize_frame(picture, SIZE), resize_frame(picture, OTHER_SIZE)
    network = random_network(name, other, classes=7)
    source, output = export_network(network, small, tmp_path / "foreign.onnx"), tmp_path / "wrapped.onnx"
    Image.fromarray(small).save(tmp_path / "sample.png")
    description = Description(PRESETS["imagenet"], size=SIZE)
    report = wrap(source, output, description, tmp_path / "sample.png", tmp_path if calibrate else None)
    assert any("--tensor" in warning for warning in report.warnings) == (name == "deeplabv3")
    assert not any("backend" in warning for warning in report.warnings)

    with torch.no_grad():
        scores = network(torch.from_numpy(imagenet_tensor(other)))
    expected = (scores["out"] if isinstance(scores, dict) else scores)[0].argmax(0).numpy()
    assert np.bincount(expected.ravel()).max() < 0.9 * expected.size
    segmenter = Segmenter(output, OTHER_SIZE, precision="float32")
    assert np.mean(segmenter(other).mask == expected) >= 0.999
    assert segmenter.logits(other).shape == (7, OTHER_SIZE[1] // stride, OTHER_SIZE[0] // stride)
    if calibrate:
        assert np.isfinite(Segmenter(output, precision="int8").logits(small)).all()
