"""Real parses and builds with TensorRT-RTX, which needs no GPU for them, and the stricter rules of TensorRT 8.5."""

from types import SimpleNamespace

import numpy as np
import onnx
import pytest
import torch
from tensorrt_rules import violations
from tiny_models import SHIPPED

from seg_core import SegError, models
from seg_core.graphs.fit import with_size
from seg_core.graphs.model_file import load_model
from seg_core.graphs.quantise import quantise
from seg_core.runners import host
from seg_core.runners.availability import PRECISIONS
from seg_core.runners.tensorrt import ends
from seg_core.runners.tensorrt.building import Build, fit_graph, takes_precision_flags
from seg_core.training.export import collapse_graph, to_onnx

pytestmark = pytest.mark.skipif(not host.IS_X86, reason="TensorRT-RTX is for x86")
SIZE = 160, 128


@pytest.fixture(scope="module")
def trt():
    import tensorrt_rtx_bindings

    return tensorrt_rtx_bindings


@pytest.fixture(scope="module", params=[*SHIPPED, "collapsed pyramid"])
def graph(request):
    if request.param in SHIPPED:
        file = load_model(request.param)
        return with_size(file.proto, file.info.native_size if file.info.fixed_size else SIZE)
    torch.manual_seed(0)
    network = models.create("swiftnet-test_resnet-pyramid", num_classes=5, decoder_width=16).eval()
    model = quantise(to_onnx(network, 5), [np.random.default_rng(0).integers(0, 256, (*SIZE[::-1], 3), np.uint8)])
    collapse_graph(model, [[0, 3], [1], [2, 4]])
    return with_size(model, SIZE)


@pytest.mark.parametrize("precision", PRECISIONS)
def test_networks_build_in_the_precision_asked_for(trt, graph, precision):
    assert list(violations(fit_graph(trt, graph, precision))) == []
    Build(trt, graph, precision, b"").check_precision(None)


@pytest.mark.parametrize(
    "graph",
    [ends.resize_graph((333, 77), SIZE), ends.decode_graph((1, 12, 32, 40), (333, 77), True)],
    ids=["in", "out"],
)
def test_the_graphs_at_both_ends_build(trt, graph):
    assert list(violations(graph)) == []
    assert Build(trt, graph, "float32", b"").plan


def test_rtx_builds_for_the_gpu_at_hand(trt, monkeypatch):
    targets, real = [], trt.IBuilderConfig.set_compute_capability

    def on_turing(config, capability, index):
        targets.append((capability, real(config, trt.ComputeCapability.SM75, index)))

    monkeypatch.setattr(host, "count_nvidia_gpus", lambda: 1)
    monkeypatch.setattr(trt.IBuilderConfig, "set_compute_capability", on_turing)
    assert Build(trt, ends.resize_graph((333, 77), SIZE), "float32", b"").plan
    assert targets == [(trt.ComputeCapability.CURRENT, True)]


def test_rtx_takes_no_precision_flag_even_where_it_lists_one():
    assert not takes_precision_flags(SimpleNamespace(__name__="tensorrt_rtx", BuilderFlag=SimpleNamespace(FP16=0)))


def test_a_float_graph_is_not_reported_as_int8(trt):
    with pytest.raises(SegError, match="no layer in int8"):
        Build(trt, ends.resize_graph((333, 77), SIZE), "int8", b"").check_precision(None)


@pytest.mark.parametrize(
    ("body", "rule"),
    [
        ("f = Cast <to = 1> (x) i = ArgMax (f) y = Cast <to = 2> (i)", "cast from float"),
        ("t = Transpose (x) f = Cast <to = 1> (t) y = Cast <to = 2> (f)", "cast to float"),
    ],
)
def test_the_rules_catch_misplaced_bytes(body, rule):
    text = f'<ir_version: 8, opset_import: ["" : 17]> g (uint8[1] x) => (uint8[1] y) {{ {body} }}'
    assert any(rule in violation for violation in violations(onnx.parser.parse_model(text)))
