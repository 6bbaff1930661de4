"""The SwiftNet family: its sizes, its training and its export."""

import copy
import subprocess
import sys

import numpy as np
import pytest
import safetensors.torch
import timm
import torch
from torch import nn

from seg_core import SegError, models
from seg_core.graphs.editing import Graph
from seg_core.graphs.quantise import quantise
from seg_core.models.pyramid import Shrink
from seg_core.runners import CPU_BACKENDS, runner_class
from seg_core.training.depthwise import speed_up_depthwise
from seg_core.training.export import to_onnx

CLASSES = 5


def count(parameters):
    return sum(parameter.numel() for parameter in parameters)


def outline(name, num_classes=19, **settings):
    """Shapes without values, which costs nothing even for ResNet-152."""
    with torch.device("meta"):
        return models.create(f"swiftnet-{name}", num_classes, **settings)


def small(name, **settings):
    torch.manual_seed(0)
    return models.create(f"swiftnet-{name}", CLASSES, decoder_width=16, **settings)


def pictures(batch=2, width=96, height=64):
    return np.random.default_rng(0).integers(0, 256, (batch, height, width, 3), np.uint8)


def as_input(rgb):
    return torch.from_numpy(rgb).permute(0, 3, 1, 2).float()


def backward(network):
    network(as_input(pictures())).square().mean().backward()


def norms(module):
    return [layer for layer in module.modules() if isinstance(layer, nn.BatchNorm2d)]


def give_statistics(network):
    """Fresh BNs do nothing and are all alike, which would hide a wrong fold or a confusion of levels."""
    for norm in norms(network):
        norm.momentum = 1.0
        norm.weight.data.uniform_(0.2, 0.6)
        norm.bias.data.uniform_(0.1, 0.5)
        # On so few pixels, a variance can be near zero and would amplify rounding errors.
        norm.eps = 0.01
    return network


@pytest.mark.parametrize(
    ("name", "classes", "settings", "expected"),
    [
        ("rn18", 19, {}, 11_797_071),
        ("rn18", 11, {}, 11_796_039),
        ("rn18", 19, {"context": "ppm"}, 11_797_071 - 116_476 + 266_240),
        ("rn18", 19, {"context": "aspp"}, 11_797_071 - 116_476 + 2_201_600),
        ("rn18", 19, {"lateral": False}, 11_797_071 - 58_240),
        ("rn18", 19, {"head_kernel": 3}, 11_176_512 + 640_015),
        ("rn18", 19, {"head_kernel": 3, "blend": "grouped"}, 11_176_512 + 252_943),
        ("rn18", 19, {"head_kernel": 3, "blend": "separable"}, 11_176_512 + 250_255),
        ("rn18", 19, {"head_kernel": 3, "blend": "inverted_residual"}, 11_176_512 + 404_239),
        ("rn18", 19, {"head_kernel": 3, "blend": "1x1"}, 11_176_512 + 246_799),
        ("rn18-pyramid", 19, {}, 12_056_275),
        ("rn18-pyramid", 19, {"levels": 1}, 11_745_235),
        ("rn18-pyramid", 19, {"levels": 2}, 11_900_755),
        ("rn18-pyramid", 19, {"levels": 4}, 12_211_795),
        ("rn18-pyramid", 19, {"shared_encoder": False}, 12_056_275 - 15_616 + 2 * 11_176_512),
        ("rn18-pyramid", 192, {"output_stride": 8}, 11_922_688),
        ("mnv2", 19, {}, 2_368_831),
        ("mnv2", 11, {"head_kernel": 3}, 1_811_712 + 567_351),
        ("mnv2-pyramid", 19, {}, 2_676_499),
        ("dn161", 20, {}, 27_674_832),
        ("rn152-pyramid", 192, {"output_stride": 8, "decoder_width": 384}, 65_193_728),
    ],
)
def test_parameter_counts(name, classes, settings, expected):
    assert count(outline(name, classes, **settings).parameters()) == expected


VARIANTS = [
    ("rn18", {"checkpointing": True}),
    ("rn18-pyramid", {}),
    ("mnv2", {"context": "ppm", "blend": "grouped", "head_kernel": 3}),
    ("mnv2-pyramid", {"levels": 2, "output_stride": 8, "blend": "inverted_residual"}),
    ("mnv4s", {"context": "aspp", "blend": "separable", "output_stride": 8}),
    ("dn161", {"checkpointing": True}),
    ("rn152-pyramid", {"levels": 1, "output_stride": 8}),
    ("test_resnet", {"lateral": False, "taps": "after_relu", "context_momentum": 0.005}),
    ("test_efficientnet-pyramid", {"levels": 4, "shared_encoder": False, "blend": "1x1"}),
    # It rounds sizes down, so its levels disagree about them.
    ("test_convnext-pyramid", {"levels": 2}),
]


@pytest.mark.parametrize(("name", "settings"), VARIANTS, ids=[name for name, _ in VARIANTS])
def test_every_variant_trains_a_step_exports_and_matches_pytorch(name, settings):
    network = give_statistics(small(name, **settings))
    backward(network)
    assert [key for key, value in network.named_parameters() if value.grad is None or not value.grad.any()] == []
    nn.utils.clip_grad_norm_(network.parameters(), 1.0, error_if_nonfinite=True)
    torch.optim.SGD(network.parameters(), lr=0.01).step()

    model = to_onnx(network, CLASSES)
    size = width, height = 127, 72  # Not the traced size, and not halved evenly.
    rgb = pictures(1, width, height)
    with torch.no_grad():
        expected = network.eval()(as_input(rgb))[0].numpy()
    assert expected.shape[:2] == (CLASSES, height // network.variant.output_stride)
    for backend in CPU_BACKENDS:
        logits = runner_class(backend)(model, size, "float32", 1).logits(rgb[0])
        np.testing.assert_allclose(logits, expected, atol=1e-2 * expected.std(axis=(1, 2)).min(), err_msg=backend)


def test_a_pyramid_runs_in_int8():
    network, rgb = give_statistics(small("test_resnet-pyramid")), pictures(4, 160, 128)
    with torch.no_grad():
        network(as_input(rgb))
        expected = network.eval()(as_input(rgb[:1]))[0].numpy()
    model = quantise(to_onnx(network, CLASSES), rgb)
    graph = Graph(model)
    assert not graph.nodes("BatchNormalization")
    assert {graph.producer[name].op_type for node in graph.nodes("Conv") for name in node.input[:2]} == {
        "DequantizeLinear"
    }
    for backend in CPU_BACKENDS:
        error = runner_class(backend)(model, (160, 128), "int8", 1).logits(rgb[0]) - expected
        assert 0 < np.abs(error).mean() < 0.15 * expected.std(axis=(1, 2)).mean(), backend


def assert_same_gradients_and_statistics(one, other, **tolerance):
    for (name, left), right in zip(one.named_parameters(), other.parameters(), strict=True):
        torch.testing.assert_close(left.grad, right.grad, msg=name, **tolerance)
    torch.testing.assert_close(one.state_dict(), other.state_dict(), **tolerance)


@pytest.mark.parametrize("name", ["test_resnet-pyramid", "test_efficientnet", "densenet121"])
def test_checkpointing_stores_less_and_changes_nothing(name):
    def stored_in_a_step(network):
        sizes = []
        with torch.autograd.graph.saved_tensors_hooks(lambda t: sizes.append(t.numel()) or t, lambda t: t):
            loss = network(as_input(pictures())).square().mean()
        loss.backward()
        return sum(sizes)

    # A copy must recompute its own units, not the original's.
    plain, recomputing = small(name), copy.deepcopy(small(name, checkpointing=True))
    assert stored_in_a_step(recomputing) < 0.8 * stored_in_a_step(plain)
    assert_same_gradients_and_statistics(plain, recomputing, rtol=0, atol=0)


def test_fast_depthwise_gradients_hold_in_a_pyramid():
    plain, fast = (give_statistics(small("test_efficientnet-pyramid")) for _ in range(2))
    speed_up_depthwise(fast)
    backward(plain)
    backward(fast)
    assert_same_gradients_and_statistics(plain, fast, rtol=1e-3, atol=1e-5)


def test_a_pyramid_stores_shared_weights_once_and_statistics_for_each_level():
    trained, loaded = give_statistics(small("test_resnet-pyramid")), small("test_resnet-pyramid")
    backward(trained)
    state = safetensors.torch.load(safetensors.torch.save(trained.state_dict()))
    assert count(state.values()) == count(trained.parameters()) + count(trained.buffers())
    loaded.load_state_dict(state)
    for level, original in zip(loaded.encoders(), trained.encoders(), strict=True):
        torch.testing.assert_close(level.state_dict(), original.state_dict())
    full, half, _ = loaded.encoders()
    assert not torch.allclose(full.bn1.running_var, half.bn1.running_var)


@pytest.mark.parametrize("factor", [2, 4, 8])
def test_shrinking_is_bicubic(factor):
    image = as_input(pictures())
    expected = nn.functional.interpolate(image, scale_factor=1 / factor, mode="bicubic")
    torch.testing.assert_close(Shrink(factor)(image), expected, rtol=0, atol=1e-3)


def test_the_levels_see_the_picture_halved_and_land_on_six_strides():
    network, seen, terms = outline("rn18-pyramid").eval(), [], {}
    for encoder in network.encoders():
        encoder.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0].shape[-1]))
    for fusion in network.connections().values():
        fusion.register_forward_hook(lambda _, inputs, total: terms.update({512 // total.shape[-1]: len(inputs[0])}))
    network(torch.zeros(1, 3, 256, 512, device="meta"))
    assert seen == [512, 256, 128]
    assert terms == {128: 1, 64: 2, 32: 3, 16: 3, 8: 2, 4: 1}
    assert list(network.connections()) == list(terms)


@pytest.mark.parametrize("name", ["rn18", "resnet26"])
def test_taps_before_the_relu_leave_the_encoder_as_it_is(name):
    before, after = (small(name, taps=taps).eval() for taps in ("before_relu", "after_relu"))
    image = before.normalise(as_input(pictures(1)))
    with torch.no_grad():
        for raw, rectified in zip(before.encoder(image)[1:], after.encoder(image)[1:], strict=True):
            assert raw.min() < 0
            assert torch.equal(raw.relu(), rectified)


def test_the_context_momentum_stays_in_the_context():
    network = outline("rn18", context_momentum=0.005)
    assert [norm for norm in norms(network) if norm.momentum == 0.005] == norms(network.context)


@pytest.fixture
def imagenet_weights_are_seven(monkeypatch):
    create_model = timm.create_model

    def create_offline(name, pretrained, **options):
        encoder = create_model(name, pretrained=False, **options)
        for parameter in encoder.parameters() if pretrained else ():
            parameter.data.fill_(7)
        return encoder

    monkeypatch.setattr(timm, "create_model", create_offline)


@pytest.mark.usefixtures("imagenet_weights_are_seven")
@pytest.mark.parametrize(
    ("name", "blocks", "expected"),
    [
        *(("rn18", blocks, size) for blocks, size in enumerate([9_536, 157_504, 683_072, 2_782_784, 11_176_512])),
        ("rn18-pyramid", None, 11_176_512 + 15_616),
        ("rn18-pyramid", 0, 9_536 + 2 * 128),
        ("mnv2", 4, 1_811_712),
    ],
)
def test_the_slow_group_is_what_imagenet_weights_went_into(name, blocks, expected):
    network = small(name, pretrained=True, pretrained_blocks=blocks)
    loaded = [parameter for parameter in network.parameters() if (parameter == 7).all()]
    assert list(map(id, network.encoder_parameters())) == list(map(id, loaded))
    assert count(loaded) == count(outline(name, pretrained_blocks=blocks).encoder_parameters()) == expected


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("pyramid", {}, "no network"),
        ("rn18", {"levels": 3}, "'levels' does not apply.*use swiftnet-rn18-pyramid"),
        ("rn18", {"shared_encoder": False}, "'shared_encoder' does not apply"),
        ("rn18-pyramid", {"context": "spp"}, "'context' does not apply"),
        ("rn18-pyramid", {"context_momentum": 0.1}, "'context_momentum' does not apply"),
        ("rn18-pyramid", {"lateral": False}, "'lateral' does not apply"),
        ("rn18-pyramid", {"levels": 5}, "levels"),
        ("rn18", {"blnd": "1x1"}, "Did you mean 'blend'"),
        ("rn18", {"blend": "grouped", "decoder_width": 20}, "multiple of 8"),
        ("rn18", {"num_classes": 0}, "at least one class"),
        ("mnv4s", {"taps": "after_relu"}, "'taps' applies to ResNets"),
        ("vgg11", {"checkpointing": True}, "bare layers"),
        ("swin_tiny_patch4_window7_224", {}, "fixed size"),
    ],
)
def test_mistakes_are_named(name, settings, message):
    with pytest.raises(SegError, match=message):
        outline(name, **settings)


def test_the_settings_need_no_torch():
    code = "import sys, seg_core.models.variant; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
