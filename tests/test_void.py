"""Models whose last output channel is void."""

import json

import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tiny_models import colour_model, stripes

from seg_core import SegError, Segmenter
from seg_core.drawing.overlay import Overlay
from seg_core.graphs.model_file import load_model
from seg_core.inference.decode import decode_mask
from seg_core.pipeline.groups import ClassGroups
from seg_core.runners import CPU_BACKENDS


@settings(derandomize=True, deadline=None)
@given(
    shape=st.tuples(st.integers(2, 6), st.integers(1, 9), st.integers(1, 20)),
    size=st.tuples(st.integers(1, 70), st.integers(1, 40)),
    seed=st.integers(0, 2**32 - 1),
)
def test_void_competes_like_any_class_and_then_reads_unknown(shape, size, seed):
    logits = np.random.default_rng(seed).normal(0, 3, shape).astype(np.float32)
    plain, _ = decode_mask(logits, size)
    mask, finite = decode_mask(logits, size, void=True)
    assert finite
    assert np.array_equal(mask, np.where(plain == shape[0] - 1, 255, plain))


@pytest.mark.parametrize("backend", CPU_BACKENDS)
def test_void_is_unknown_to_every_consumer(tmp_path, backend):
    segmenter = Segmenter(colour_model(tmp_path / "m.onnx", ["red", "green"], void=True), backend=backend)
    rgb, channels = stripes([0, 2, 1, 2])
    result, void = segmenter(rgb), channels == 2
    assert segmenter.class_names == ["red", "green"]
    assert np.array_equal(result.mask, np.where(void, 255, channels))
    assert (result.finite, result.unsure_share) == (True, 0)
    group = ClassGroups({"all": segmenter.class_names}, segmenter.class_names).mask("all", result.mask)
    assert np.array_equal(group == 0, void)
    assert not Overlay(segmenter.model.info.classes)(0 * rgb, result.mask)[-1, -1].any()


def with_metadata(path, edit):
    model = onnx.load(path)
    values = json.loads(model.metadata_props[0].value)
    edit(values)
    model.metadata_props[0].value = json.dumps(values)
    onnx.save(model, path)
    return path


def test_a_format_1_file_still_opens(tmp_path):
    def as_format_1(values):
        del values["void"]
        values["format_version"] = 1

    segmenter = Segmenter(with_metadata(colour_model(tmp_path / "m.onnx", ["red", "green", "blue"]), as_format_1))
    rgb, channels = stripes([0, 2, 1, 2])
    assert np.array_equal(segmenter(rgb).mask, channels)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"void": False}, "N x 2 x h x w"),
        ({"format_version": 1}, "needs model format 2"),
        ({"format_version": 3}, "format 3.*Upgrade"),
        ({"classes": [{"id": i, "name": str(i), "colour": [0, 0, 0]} for i in range(255)]}, "at most 254 classes"),
    ],
)
def test_metadata_that_contradicts_void_is_refused(tmp_path, changes, message):
    path = colour_model(tmp_path / "m.onnx", ["red", "green"], void=True)
    with pytest.raises(SegError, match=message):
        load_model(with_metadata(path, lambda values: values.update(changes)))
