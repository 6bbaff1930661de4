import pytest
from PIL import Image

from seg_core import SegError
from seg_core.datasets.camvid import open_split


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
