import numpy as np
import pytest
import torch

from seg_core import models
from seg_core.graphs.quantise import quantise
from seg_core.inference.sizes import resize_frame
from seg_core.runners import runner_class
from seg_core.training.checkpoint import find_checkpoint
from seg_core.training.equalise import equalise
from seg_core.training.export import to_onnx

SIZE = (256, 192)


def logits(model, rgb, precision):
    return runner_class("onnxruntime")(model, SIZE, precision, 1).logits(rgb)


def test_int8_gets_closer_and_float_stays_as_it_was(picture):
    rgb, model = resize_frame(picture, SIZE), to_onnx(find_checkpoint("street").network(), 11)
    exact, before = logits(model, rgb, "float32"), logits(quantise(model, [rgb]), rgb, "int8")
    equalise(model, [rgb])
    np.testing.assert_allclose(logits(model, rgb, "float32"), exact, atol=1e-4)
    assert np.std(logits(quantise(model, [rgb]), rgb, "int8") - exact) < 0.8 * np.std(before - exact)


@pytest.mark.parametrize(("name", "blend"), [("test_resnet-pyramid", "grouped"), ("test_efficientnet", "separable")])
def test_other_networks_keep_their_output(picture, name, blend):
    torch.manual_seed(0)
    network = models.create(f"swiftnet-{name}", 3, decoder_width=16, blend=blend)
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.weight.data.log_normal_(-1, 1.2)
            layer.running_mean.uniform_(-0.1, 0.1)
    rgb, model = resize_frame(picture, SIZE), to_onnx(network, 3)
    exact, stored = logits(model, rgb, "float32"), model.SerializeToString()
    equalise(model, [rgb])
    assert model.SerializeToString() != stored
    np.testing.assert_allclose(logits(model, rgb, "float32"), exact, atol=1e-5 * np.abs(exact).max())
