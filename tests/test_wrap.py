"""`seg wrap` on small graphs of every form. The expected masks come from the originals, read with NumPy."""

import json
import subprocess
import sys

import cv2
import numpy as np
import onnx
import onnxruntime as ort
import pytest
from commands import refusal, seg
from foreign_models import MEAN, STD, imagenet_tensor, small_graph
from PIL import Image

from seg_core import Classifier, SegError, Segmenter
from seg_core.graphs.model_file import load_model
from seg_core.wrapping import tail
from seg_core.wrapping.classes import GivenClasses
from seg_core.wrapping.normalisation import PRESETS, parse_normalisation
from seg_core.wrapping.wrap import Description, wrap

SIZE = (96, 64)
NAMES = ["a", "b", "c", "d", "e"]
rng = np.random.default_rng(0)
RGB = cv2.resize(rng.integers(0, 256, (8, 12, 3), np.uint8), SIZE, interpolation=cv2.INTER_CUBIC)
CONSTANTS = {
    "w": rng.normal(0, 0.1, (5, 3, 4, 4)).astype(np.float32),
    "w1": rng.normal(0, 0.3, (1, 3, 4, 4)).astype(np.float32),
    "mix": rng.normal(0, 1, (5, 5, 1, 1)).astype(np.float32),
    "by4": np.float32([1, 1, 4, 4]),
    "by2": np.float32([1, 1, 2, 2]),
    "zero": np.float32(0),
    "middle": np.float32(128),
    "axis1": np.int64([1]),
    "table": np.int64([0, 255, 1, 2, 1]),
}
NET = "low = Conv <strides = [4, 4]> (x, w) "
ONE = "low = Conv <strides = [4, 4]> (x, w1) "
UP = 'up = Resize <mode = "linear"> (low, , by4) '
CORNERS = 'up = Resize <mode = "linear", coordinate_transformation_mode = "align_corners"> (low, , by4) '
ARGMAX = "y = ArgMax <axis = 1, keepdims = 0> (up)"
POOL = NET + "mean = GlobalAveragePool (low) flat = Flatten (mean) "
IDS, ROW = {"gives": "int64[?, ?, ?] y"}, {"gives": "float[?, ?] y"}


@pytest.fixture
def graph(tmp_path):
    return lambda nodes, **form: small_graph(tmp_path / "foreign.onnx", nodes, **{**CONSTANTS, **form})


@pytest.fixture
def sample(tmp_path):
    (tmp_path / "pictures").mkdir()
    Image.fromarray(RGB).save(tmp_path / "pictures/sample.png")
    return tmp_path / "pictures/sample.png"


@pytest.fixture
def output(tmp_path):
    return tmp_path / "out/wrapped.onnx"


@pytest.fixture
def wrapped(sample, output):
    def run(source, calibration=None, **description):
        description = {"normalisation": PRESETS["imagenet"], "size": SIZE, **description}
        return wrap(source, output, Description(**description), sample, calibration)

    return run


def original(path, tensor=None):
    tensor = imagenet_tensor(RGB) if tensor is None else tensor
    return ort.InferenceSession(path, providers=["CPUExecutionProvider"]).run(None, {"x": tensor})[0][0]


def assert_gives(path, expected, share=0.999):
    assert len(np.unique(expected)) > 1
    assert np.mean(Segmenter(path, precision="float32")(RGB).mask == expected) >= share


def strongest(scores):
    return scores.argmax(0)


def resized(scores):
    return cv2.resize(scores.transpose(1, 2, 0), SIZE).argmax(2)


# fmt: off
TAILS = {
    "logits at stride 4": (NET + "y = Identity (low)", {}, resized, "nothing"),
    "resize": (NET + UP + "y = Identity (up)", {}, strongest, "Resize"),
    "resize and argmax": (NET + UP + ARGMAX, IDS, np.asarray, "Resize, ArgMax"),
    "ids as floats": (
        NET + UP + "p = Softmax <axis = 1> (up) i = ArgMax <axis = 1> (p) y = Cast <to = 1> (i)", {}, np.squeeze,
        "Resize, Softmax, ArgMax",
    ),
    "channels last": (
        NET + UP + "t = Transpose <perm = [0, 2, 3, 1]> (up) y = Softmax (t)", {}, lambda y: y.argmax(2),
        "Resize, Softmax",
    ),
    "aligned corners": (NET + CORNERS + ARGMAX, IDS, np.asarray, "ArgMax"),
    "nearest": (NET + "up = Resize (low, , by4) " + ARGMAX, IDS, np.asarray, "ArgMax"),
    "resize to half size": (NET + 'y = Resize <mode = "linear"> (low, , by2)', {}, resized, "nothing"),
    "resized probabilities": (
        NET + 'p = Softmax <axis = 1> (low) up = Resize <mode = "linear"> (p, , by4) ' + ARGMAX, IDS, np.asarray,
        "ArgMax",
    ),
    "sigmoid": (ONE + UP + "y = Sigmoid (up)", {}, lambda y: y[0] > 0.5, "Resize, Sigmoid"),
    "one logit": (ONE + UP + "y = Squeeze (up, axis1)", {"gives": "float[?, ?, ?] y"}, lambda y: y > 0, "nothing"),
    "resized sigmoid": (
        ONE + 'p = Sigmoid (low) y = Resize <mode = "linear"> (p, , by4)', {}, lambda y: y[0] > 0.5, "nothing",
    ),
    "opset 9": (NET + 'y = Upsample <mode = "linear"> (low, by4)', {"opset": 9}, strongest, "nothing"),
    "opset 10": (NET + "y = Resize (low, by4)", {"opset": 10}, strongest, "nothing"),
    "opset 21": (NET + UP + ARGMAX, {**IDS, "opset": 21}, np.asarray, "Resize, ArgMax"),
}
# fmt: on


@pytest.mark.parametrize(("nodes", "form", "read", "cut"), TAILS.values(), ids=TAILS)
def test_a_tail_is_cut_only_where_the_mask_stays_the_same(graph, wrapped, output, nodes, form, read, cut):
    source = graph(nodes, **form)
    info = wrapped(source).info
    assert (info.provenance["cut off"], info.fixed_size) == (cut, False)
    assert_gives(output, read(original(source)))
    model = load_model(output).proto
    onnx.checker.check_model(model, full_check=True)
    assert model.graph.node[0].op_type == "Cast"
    assert model.opset_import[0].version == max(17, form.get("opset", 0))
    assert ("Resize" in cut) <= (Segmenter(output).logits(RGB).shape[1:] == (16, 24))


def test_a_wrong_cut_is_caught_and_nothing_is_written(graph, wrapped, output, monkeypatch):
    monkeypatch.setattr(tail, "_is_our_resize", lambda node: node.op_type == "Resize")
    with pytest.raises(SegError, match=r"agrees with .* on only"):
        wrapped(graph(NET + CORNERS + ARGMAX, **IDS))
    assert not output.parent.exists()


def test_probabilities_stay_the_confidence(graph, wrapped, output):
    source = graph(NET + 'p = Softmax <axis = 1> (low) y = Resize <mode = "linear"> (p, , by4)')
    wrapped(source)
    assert np.abs(Segmenter(output)(RGB).confidence - 255 * original(source).max(0)).max() < 1


def test_ids_that_are_no_class_become_unknown(graph, wrapped, output):
    source = graph(NET + UP + "i = ArgMax <axis = 1, keepdims = 0> (up) y = Gather (table, i)", **IDS)
    with pytest.raises(SegError, match="Pass --classes"):
        wrapped(source)
    wrapped(source, classes=GivenClasses(NAMES[:3]))
    assert 255 in original(source)
    assert_gives(output, original(source), share=1)


def test_an_ambiguous_channel_must_be_explained(graph, wrapped, output):
    source = graph(ONE + UP + "y = HardSigmoid (up)")
    with pytest.raises(SegError, match="--gives"):
        wrapped(source)
    info = wrapped(source, gives="probabilities", classes=GivenClasses(["rail"])).info
    assert info.class_names == ["background", "rail"]
    assert_gives(output, original(source)[0] > 0.5)


TO_PLANES = "planes = Transpose <perm = [0, 3, 1, 2]> (x) "
FROM_PLANES = "low = Conv <strides = [4, 4]> (planes, w) " + UP + "y = Identity (up)"
FROM_BYTES = TO_PLANES.replace("planes", "t") + "f = Cast <to = 1> (t) planes = Sub (f, middle) " + FROM_PLANES
CAFFE = parse_normalisation(None, "1", "123.7, 116.8, 103.9", None)
CAFFE_PIXELS = (RGB[None, ..., ::-1] - np.float32([103.9, 116.8, 123.7])).astype(np.float32)
# fmt: off
INPUTS = {
    "NHWC, -1..1": (
        TO_PLANES + FROM_PLANES, "float[N, H, W, 3] x", {"normalisation": PRESETS["-1..1"]},
        np.float32(RGB[None] / 127.5 - 1),
    ),
    "NHWC, BGR": (TO_PLANES + FROM_PLANES, "float[N, H, W, 3] x", {"normalisation": CAFFE, "bgr": True}, CAFFE_PIXELS),
    "NCHW, BGR": (
        "planes = Identity (x) " + FROM_PLANES, "float[N, 3, H, W] x", {"normalisation": CAFFE, "bgr": True},
        CAFFE_PIXELS.transpose(0, 3, 1, 2),
    ),
    "bytes": (FROM_BYTES, "uint8[1, H, W, 3] x", {"normalisation": None}, RGB[None]),
}
# fmt: on


@pytest.mark.parametrize(("nodes", "takes", "description", "tensor"), INPUTS.values(), ids=INPUTS)
def test_every_kind_of_input_gets_its_pixels(graph, wrapped, output, nodes, takes, description, tensor):
    source = graph(nodes, takes=takes)
    wrapped(source, **description)
    assert_gives(output, strongest(original(source, tensor)))


def test_a_half_precision_graph_becomes_float32(graph, wrapped, output):
    form = {"takes": "float16[N, 3, H, W] x", "gives": "float16[?, ?, ?, ?] y", "w": CONSTANTS["w"].astype(np.float16)}
    source = graph(NET + UP + "y = Identity (up)", **form)
    wrapped(source)
    assert_gives(output, strongest(original(source, imagenet_tensor(RGB).astype(np.float16))), share=0.99)
    assert {tensor.data_type for tensor in load_model(output).proto.graph.initializer} == {onnx.TensorProto.FLOAT}


def test_listed_weights_and_our_own_names_do_no_harm(graph, wrapped, output):
    nodes = "image = Conv <strides = [4, 4]> (x, w) logits = Identity (image) aux = Neg (image)"
    gives = "float[?, ?, ?, ?] aux, float[?, ?, ?, ?] logits"
    source = graph(nodes, takes="float[5, 3, 4, 4] w, float[N, 3, H, W] x", gives=gives)
    wrapped(source, tensor="logits")
    assert_gives(output, resized(-original(source)))


@pytest.mark.parametrize(
    ("nodes", "form", "size"),
    [
        (NET + "y = Identity (low)", {"takes": "float[1, 3, 64, 96] x"}, None),
        (NET + "y = Reshape (low, baked)", {"baked": np.int64([1, 5, 16, 24])}, SIZE),
    ],
)
def test_a_graph_of_one_size_takes_any_frame(graph, wrapped, output, nodes, form, size):
    info = wrapped(graph(nodes, **form), size=size).info
    assert (info.fixed_size, info.native_size) == (True, SIZE)
    assert Segmenter(output)(np.zeros((200, 50, 3), np.uint8)).mask.shape == (200, 50)


@pytest.mark.parametrize(
    ("ending", "form"),
    [("y = Identity (flat)", ROW), ("y = Softmax (flat)", ROW), ("y = Identity (mean)", {})],
)
def test_a_classifier_keeps_its_scores(graph, wrapped, output, ending, form):
    weights = rng.normal(0, 1, (1000, 3, 4, 4)).astype(np.float32)
    odds = np.exp(original(graph(POOL + "y = Identity (flat)", w=weights, **ROW)))
    assert wrapped(graph(POOL + ending, w=weights, **form)).info.task == "classification"
    result = Classifier(output)(RGB)
    assert result.label == f"class_{odds.argmax()}"
    assert np.allclose(result.scores, odds / odds.sum(), rtol=1e-3)


def test_a_classifier_and_a_segmenter_are_not_mixed_up(graph, wrapped, output):
    wrapped(graph(POOL + "y = ArgMax <axis = 1, keepdims = 0> (flat)", gives="int64[?] y"))
    with pytest.raises(SegError, match="is a classifier"):
        Segmenter(output)
    with pytest.raises(SegError, match="is a segmenter"):
        Classifier("street")


@pytest.mark.parametrize("backend", ["openvino", "onnxruntime"])
def test_calibration_adds_int8_and_keeps_float_exact(graph, wrapped, output, sample, backend):
    nodes = NET + "shifted = Add (low, zero) mixed = Conv (shifted, mix) sum = Add (mixed, low) "
    source = graph(nodes + 'y = Resize <mode = "linear"> (sum, , by4)')
    Image.fromarray(RGB[::-1]).save(sample.with_name("second.png"))
    assert wrapped(source, sample.parent).info.provenance["calibrated"].startswith("2 pictures; INT8 agrees")
    expected = strongest(original(source))
    assert_gives(output, expected)
    segmenter = Segmenter(output, backend=backend, precision="int8")
    assert 0.95 < np.mean(segmenter(RGB).mask == expected) < 1
    assert len(np.unique(segmenter.logits(RGB))) > 256


PLAIN = NET + "y = Identity (low)"
BRANCH = "g () => (float[?, ?, ?, ?] z) { z = Identity (x) }"


@pytest.mark.parametrize(
    ("nodes", "form", "description", "message"),
    [
        (PLAIN, {}, {"normalisation": None}, "Pass --normalise"),
        (FROM_BYTES, {"takes": "uint8[1, H, W, 3] x"}, {}, "takes bytes"),
        (PLAIN, {}, {"classes": GivenClasses(NAMES[:4])}, "5 classes, but 4 are named"),
        (PLAIN, {}, {"tensor": "out"}, "Its outputs are: y"),
        (PLAIN, {"takes": "float[1, 3, 64, 64] x"}, {}, "takes only 64x64"),
        (PLAIN, {"takes": "float[1, 1, H, W] x"}, {}, "N x 3 x H x W"),
        (PLAIN, {"takes": "float[N, 3, H, W] x, float[1] depth"}, {}, "2 inputs"),
        (PLAIN, {"opset": 999}, {}, "Upgrade onnx"),
        (PLAIN, {"w": np.ones((300, 3, 4, 4), np.float32)}, {}, "at most 255 classes"),
        (NET + "y = Div (low, zero)", {}, {}, "not finite"),
        (NET + "y = Nonsense (low)", {}, {}, "cannot load"),
        (NET + "y = com.microsoft.EPContext (low)", {}, {}, "not standard ONNX"),
        (NET + "q = QuantizeLinear (low, middle) y = DequantizeLinear (q, middle)", {}, {}, "quantised already"),
        (NET + "y = Reshape (low, s)", {"s": np.int64([1, 5, -1]), "gives": "float[?, ?, ?] y"}, {}, "neither a map"),
        (NET + "y = Reshape (low, s)", {"s": np.int64([1, 5, 8, 8])}, {}, "does not run at 96x64"),
        (f"y = If <then_branch = {BRANCH}, else_branch = {BRANCH}> (c)", {"c": True}, {}, "subgraphs"),
    ],
)
def test_what_cannot_be_wrapped_is_refused(graph, wrapped, output, nodes, form, description, message):
    with pytest.raises(SegError, match=message):
        wrapped(graph(nodes, **form), **description)
    assert not output.parent.exists()


def test_a_file_cut_short_anywhere_is_refused(graph, wrapped):
    source = graph(PLAIN)
    whole = source.read_bytes()
    for length in (0, 5, len(whole) // 2, *range(len(whole) - 8, len(whole))):
        source.write_bytes(whole[:length])
        with pytest.raises(SegError, match="cut short"):
            wrapped(source)


@pytest.mark.parametrize(
    "nodes",
    [
        PLAIN,
        "y = Constant <value = float[1] {1}> ()",
        "y = If <then_branch = g () => (float[1] z) { z = Constant <value = float[1] {1}> () }> (x)",
    ],
)
def test_external_data_is_refused_wherever_it_lies(graph, wrapped, nodes):
    source = graph(nodes)
    model = onnx.load(source)
    attribute = model.graph.node[0].attribute[0]
    tensor = next(
        iter(model.graph.initializer), attribute.g.node[0].attribute[0].t if attribute.g.node else attribute.t
    )
    tensor.data_location = onnx.TensorProto.EXTERNAL
    tensor.external_data.add(key="location", value="weights.bin")
    source.write_bytes(model.SerializeToString())
    for opener in (wrapped, load_model):
        with pytest.raises(SegError, match="external files"):
            opener(source)


def test_mean_and_std_can_be_typed_out():
    typed = parse_normalisation(None, "1/255", "[0.485, 0.456, 0.406]", "0.229 0.224 0.225")
    assert np.allclose(typed(RGB), (RGB / 255 - MEAN) / STD, atol=1e-6)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("coco", None, None, None), "one of imagenet"),
        (("imagenet", None, "0.5", None), "either it or them"),
        ((None, None, "0.5", "0.5"), "need --scale"),
        ((None, "1/0", None, None), "--scale is '1/0'"),
        ((None, "1", "1,2", None), "--mean is '1,2'"),
        ((None, "1", "nan", None), "--mean is 'nan'"),
        ((None, "1", None, "0"), "above 0"),
    ],
)
def test_a_faulty_normalisation_is_refused(arguments, message):
    with pytest.raises(SegError, match=message):
        parse_normalisation(*arguments)


def test_a_class_file_must_count_from_zero(tmp_path):
    (tmp_path / "classes.txt").write_text("1 road\n2 car\n")
    with pytest.raises(SegError, match="count up from 0"):
        GivenClasses.read(tmp_path / "classes.txt")


def test_the_command_describes_previews_and_replaces_nothing(graph, tmp_path, output, sample):
    source, classes = graph(NET + UP + ARGMAX, **IDS), tmp_path / "classes.txt"
    classes.write_text("".join(f"{50 * index} 0 9 {name}\n" for index, name in enumerate(NAMES)))
    command = ["wrap", source, "-o", output, "--normalise", "-1..1", "--class-file", classes, "--picture", sample]
    assert "--size" in seg(*command, "--terms", "MIT", "--credit", "A", "--credit", "B").stderr
    info = json.loads(seg("info", output, "--json").stdout)
    assert info["classes"][1] == {"id": 1, "name": "b", "colour": [50, 0, 9]}
    assert (info["terms"], info["credits"], info["native_size"]) == ("MIT", ["A", "B"], [512, 512])
    sheet = np.array(Image.open(output.with_suffix(".preview.png")))
    tiles = [tile[50:-50].tobytes() for row in np.vsplit(sheet, 2) for tile in np.hsplit(row, 3)]
    assert len(set(tiles[:5])) == 5
    assert "--overwrite" in refusal(*command)
    with pytest.raises(SegError, match="replace the input"):
        wrap(source, source, Description(), overwrite=True)
    with pytest.raises(SegError, match="describes itself already"):
        wrap(output, tmp_path / "again.onnx", Description())


def test_wrapping_on_the_demo_frame_needs_no_torch(graph, output):
    script = "import sys; sys.modules['torch'] = None; from seg_core.cli import main; main()"
    arguments = ["wrap", graph(PLAIN), "-o", output, "--normalise", "0-1", "--size", "96x64"]
    subprocess.run([sys.executable, "-c", script, *arguments], check=True)
    assert Image.open(output.with_suffix(".preview.png")).size == (3 * 640, 2 * 360)
