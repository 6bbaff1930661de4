"""The network, and the file that it becomes."""

import numpy as np
import onnx
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx import TensorProto

from seg_core import SegError, models
from seg_core.graphs.editing import Graph
from seg_core.graphs.fit import pairs
from seg_core.graphs.model_file import load_model
from seg_core.graphs.quantise import quantise
from seg_core.models.swiftnet import pool_to_grid
from seg_core.runners import CPU_BACKENDS, runner_class
from seg_core.training.checkpoint import find_checkpoint
from seg_core.training.export import collapse_graph, to_onnx

# Those that the network needs, all of which TensorRT 8.5 parses.
PORTABLE_OPERATORS = {
    *("Add", "And", "BatchNormalization", "Cast", "Clip", "Concat", "Constant", "Conv", "DequantizeLinear", "Div"),
    *("Gather", "Greater", "Less", "MatMul", "MaxPool", "Mul", "QuantizeLinear", "Range", "ReduceSum", "Relu"),
    *("Resize", "Shape", "Slice", "Sub", "Transpose", "Unsqueeze"),
}


@pytest.mark.parametrize("name", ["unet", "swiftnet-nonsense", "swiftnet-hf-hub:a/b", "swiftnet-vit_tiny_patch16_224"])
def test_unusable_networks_are_refused(name):
    with pytest.raises(SegError):
        models.create(name, num_classes=2)


@settings(derandomize=True, deadline=None)
@given(st.integers(1, 40), st.integers(1, 40), st.sampled_from([8, 4, 2]))
def test_pooling_equals_adaptive_average_pooling(height, width, rows):
    features = torch.randn(2, 3, height, width, generator=torch.Generator().manual_seed(0))
    grid = rows, max(1, int(rows * width / height + 0.5))
    torch.testing.assert_close(pool_to_grid(features, rows), torch.nn.functional.adaptive_avg_pool2d(features, grid))


@pytest.fixture(scope="module", params=["street", "tram", "warehouse", "swiftnet-rn18"])
def exported(request):
    if not request.param.startswith("swiftnet"):
        return find_checkpoint(request.param).network(), load_model(request.param).proto
    torch.manual_seed(0)
    network = models.create(request.param, num_classes=5, decoder_width=24)
    # Fresh statistics are 0 and 1, which would hide a wrong fold.
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
            layer.weight.data.uniform_(0.5, 1.5)
            layer.bias.data.uniform_(-0.5, 0.5)
    pictures = np.random.default_rng(0).integers(0, 256, (4, 128, 128, 3), np.uint8)
    network(torch.from_numpy(pictures).permute(0, 3, 1, 2).float())
    return network.eval(), quantise(to_onnx(network, 5), pictures)


@pytest.mark.parametrize("backend", CPU_BACKENDS)
@pytest.mark.parametrize("size", [(320, 256), (416, 128), (150, 330)])
def test_without_its_pairs_the_file_matches_pytorch(exported, backend, size):
    network, model = exported
    rgb = np.random.default_rng(1).integers(0, 256, (*size[::-1], 3), np.uint8)
    with torch.no_grad():
        expected = network(torch.from_numpy(rgb)[None].permute(0, 3, 1, 2).float())[0].numpy()
    logits = runner_class(backend)(model, size, "float32", 1).logits(rgb)
    np.testing.assert_allclose(logits, expected, atol=2e-3 * np.abs(expected).max())


def test_every_foldable_batch_norm_is_folded(exported):
    # Left over: those on encoder taps, and those that follow pooling and concatenation.
    left = {norm.name.split("/")[-3].partition(".")[0] for norm in Graph(exported[1]).nodes("BatchNormalization")}
    assert left <= {"project", "reduce", "branches", "fuse"}


def test_the_file_keeps_tensorrts_graph_rules(exported):
    model = exported[1]
    onnx.checker.check_model(model, full_check=True)
    graph = Graph(model)
    assert (model.ir_version, [(entry.domain, entry.version) for entry in model.opset_import]) == (8, [("", 17)])
    assert {node.op_type for node in model.graph.node} <= PORTABLE_OPERATORS
    (first,) = graph.consumers["image"]
    assert (first.op_type, onnx.helper.get_node_attr_value(first, "to")) == ("Cast", TensorProto.FLOAT)
    assert all(onnx.helper.get_node_attr_value(cast, "to") != TensorProto.UINT8 for cast in graph.nodes("Cast"))
    for resize in graph.nodes("Resize"):
        assert onnx.helper.get_node_attr_value(resize, "mode") == b"linear"
        assert onnx.helper.get_node_attr_value(resize, "coordinate_transformation_mode") == b"half_pixel"
    for pair in pairs(graph):
        scale, zero_point = map(graph.value, pair.quantize.input[1:])
        assert zero_point.dtype == np.int8
        assert not zero_point.any()
        assert (scale > 0).all()
        assert scale.shape == (tuple(graph.constants[pair.source].dims[:1]) if pair.source in graph.constants else ())
    for convolution in graph.nodes("Conv"):
        assert [graph.producer[name].op_type for name in convolution.input[:2]] == ["DequantizeLinear"] * 2
        assert all(graph.value(bias).dtype == np.float32 for bias in convolution.input[2:])
    assert graph.producer["logits"].op_type == "Conv"


@pytest.mark.parametrize("backend", CPU_BACKENDS)
@pytest.mark.parametrize("precision", ["float32", "int8"])
def test_collapsed_classes_add_up_their_probabilities(backend, precision):
    torch.manual_seed(0)
    network = models.create("swiftnet-mnv4s", num_classes=5, decoder_width=12).eval()
    network.head.conv.bias.data += 200  # exp(200) is past float32
    rgb = np.random.default_rng(0).integers(0, 256, (64, 96, 3), np.uint8)
    model, groups = quantise(to_onnx(network, 5), [rgb]), [[0, 3], [1], [2, 4]]
    universal = torch.from_numpy(runner_class(backend)(model, (96, 64), precision, 1).logits(rgb)).softmax(0)
    collapse_graph(model, groups)
    onnx.checker.check_model(model, full_check=True)
    collapsed = torch.from_numpy(runner_class(backend)(model, (96, 64), precision, 1).logits(rgb)).softmax(0)
    torch.testing.assert_close(collapsed, torch.stack([universal[g].sum(0) for g in groups]), rtol=0, atol=1e-4)
