import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from seg_core import SegError
from seg_core.datasets.camvid import open_split
from seg_core.evaluation.confusion import Confusion


def test_an_absent_class_is_left_out_of_the_mean():
    confusion = Confusion("abc")
    ids = np.array([[0, 1], [1, 0]], np.uint8)
    confusion.add(ids, ids)
    assert confusion.iou == {"a": 100, "b": 100, "c": None}
    assert confusion.miou == 100


@settings(derandomize=True)
@given(st.lists(st.tuples(*[st.sampled_from([0, 1, 2, 255])] * 2), max_size=60), st.integers(0, 60))
def test_iou_equals_counting_pixels_however_they_are_split_into_frames(pixels, cut):
    pixels = [(0, 0), *pixels]
    confusion = Confusion("abc")
    for frame in np.split(np.array(pixels, np.uint8), [cut]):
        confusion.add(*frame.T)
    labelled = [pair for pair in pixels if pair[0] != 255]
    for class_id, name in enumerate("abc"):
        union = sum(class_id in pair for pair in labelled)
        assert confusion.iou[name] == (pytest.approx(100 * labelled.count((class_id,) * 2) / union) if union else None)
    assert confusion.pixel_accuracy == pytest.approx(100 * np.mean([a == b for a, b in labelled]))


def labelled_pixel_row(root, label):
    (root / "val").mkdir()
    (root / "valannot").mkdir()
    Image.new("RGB", (3, 1)).save(root / "val/a.JPG")
    label.save(root / "valannot/a.png")
    return open_split(root, "val")[0]


def test_palette_labels_give_their_indices(tmp_path):
    label = Image.frombytes("P", (3, 1), bytes([0, 2, 11]))
    label.putpalette([200, 10, 10] * 12)
    assert labelled_pixel_row(tmp_path, label).read()[1].tolist() == [[0, 2, 255]]


@pytest.mark.parametrize(
    ("label", "message"),
    [
        (Image.new("L", (3, 1), 26), r"ids \[26\]"),
        (Image.new("RGB", (3, 1)), "not RGB"),
        (Image.new("L", (4, 1)), "match"),
    ],
)
def test_a_bad_label_is_named(tmp_path, label, message):
    with pytest.raises(SegError, match=rf"a\.png.*{message}"):
        labelled_pixel_row(tmp_path, label).read()
