from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

from seg_core.datasets.checks import class_pixels, find_overlap, refuse_overlap
from seg_core.datasets.masks import mask_sample
from seg_core.datasets.splitting import split_by_recording
from seg_core.errors import SegError


def scene(seed):
    coarse = np.random.default_rng(seed).integers(0, 256, (6, 8, 3), np.uint8)
    return Image.fromarray(coarse).resize((320, 240), Image.BICUBIC)


def with_a_person(picture):
    picture.paste((255, 255, 255), (100, 100, 115, 160))
    return picture


def saved(folder, name, picture, **options):
    folder.mkdir(exist_ok=True)
    picture.save(folder / name, **options)
    return folder / name


def test_pixels_are_counted_and_a_bad_file_is_named(tmp_path):
    labels = [saved(tmp_path, f"{i}.png", Image.fromarray(np.array([[i, 0, 255]], np.uint8))) for i in range(3)]
    samples = [mask_sample(path, path, 3) for path in labels]
    assert class_pixels(samples, 3).tolist() == [[2, 0, 0], [1, 1, 0], [1, 0, 1]]
    with pytest.raises(SegError, match=r"2\.png holds the ids \[2\]"):
        class_pixels(samples, 2)
    labels[1].write_bytes(b"")
    with pytest.raises(SegError, match=r"1\.png"):
        class_pixels(samples, 3)


@pytest.mark.parametrize(
    ("trained", "held", "picture", "relation"),
    [
        ("a.png", "b.png", scene(0), "the same file"),
        ("a.png", "b.jpg", scene(0).resize((100, 100)), "nearly the same picture"),
        ("1564562740-27_jpg.rf.aa.jpg", "1564562740-27_jpg.rf.bb.jpg", scene(0).crop((0, 0, 99, 99)), "same photo"),
        ("frame_0001.png", "frame_0001_png.rf.bb.jpg", ImageOps.mirror(scene(0)), "same photo"),
        ("frame_0000000001_jpg.rf.aa.jpg", "frame_0000000001_jpg.rf.bb.jpg", scene(1), None),
        ("1564562740.png", "1564562740.png", scene(1), None),
        ("a.png", "b.png", with_a_person(scene(0)), None),
    ],
)
def test_overlap(tmp_path, trained, held, picture, relation):
    training = [saved(tmp_path / "train", "other.png", scene(2)), saved(tmp_path / "train", trained, scene(0))]
    held_out = [saved(tmp_path / "val", held, picture)]
    if relation:
        with pytest.raises(SegError, match=rf"val/{held} and .*train/{trained} are .*{relation}"):
            refuse_overlap(training, held_out)
    else:
        assert find_overlap(training, held_out) == []


def test_dark_frames_are_not_copies_unless_they_are_one_file(tmp_path):
    first, second = (saved(tmp_path, f"{level}.png", Image.new("L", (32, 32), level)) for level in (1, 2))
    assert find_overlap([first], [first, second]) == [(first, first, "the same file")]


@pytest.mark.parametrize(
    ("training", "held_out"),
    [
        ("camvid/train/0016E5*", "camvid/val/*"),
        ("warehouse/*/train/images/*", "warehouse/*/valid/images/*"),
        ("roads/lums/train/images/*", "roads/lums/valid/images/*"),
    ],
)
def test_real_splits_raise_no_false_alarm(data, training, held_out):
    training, held_out = sorted(data.glob(training)), sorted(data.glob(held_out))
    assert [held for held, *_ in find_overlap(training, [*held_out, training[5]])] == [training[5]]


def test_a_real_frame_is_found_at_another_size(data, tmp_path):
    copy = tmp_path / "renamed.png"
    copy.symlink_to(data / "camvid-960/701_StillsRaw_full/0016E5_07971.png")
    found = find_overlap(sorted(data.glob("camvid/val/0016E5_079*")), [copy])
    assert [trained.stem for _, trained, _ in found] == ["0016E5_07971"]


def split(names, root="/data"):
    parts = split_by_recording([mask_sample(Path(root, f"{name}.jpg"), Path(), 1) for name in names])
    return [[str(sample.image.relative_to(root).with_suffix("")) for sample in part] for part in parts]


@pytest.mark.parametrize(
    "name",
    [
        lambda drive, frame: f"drive{drive}/{frame}",
        lambda drive, frame: f"drive{drive}_{frame:04}",
        lambda drive, frame: f"{'abcdefghij'[drive]}isle_mp4-{frame}_jpg.rf.{frame * 7919:x}",
        lambda drive, frame: f"{0xA0000000 + frame * 7919:x}-drive{drive}_{frame}",
        lambda drive, frame: f"cam{frame % 2}/{1_700_000_000 + 3000 * drive + 9 * frame}123456789",
        lambda drive, frame: f"IMG_20240131_{10 + drive}{frame:02}00",
    ],
)
def test_whole_recordings_go_to_one_side(name):
    drives = {name(drive, frame): drive for drive in range(10) for frame in range(13)}
    train, val = split(drives)
    assert (len(train), len(val)) == (104, 26)
    assert not {drives[name] for name in train} & {drives[name] for name in val}
    assert split(reversed(drives), "/moved") == [train, val]


@pytest.mark.parametrize("pattern", ["frame{}", "color_{0:03}_{0}e5f", "{}"])
def test_one_recording_gives_its_tail_after_a_gap(pattern):
    names = [pattern.format(frame) for frame in range(100)]
    assert split(names) == [names[:77], names[80:]]


@pytest.mark.parametrize("pattern", ["frame{}_cam{}", "frame{}_jpg.rf.{}"])
def test_pictures_of_one_moment_stay_together(pattern):
    moments = {pattern.format(frame, copy): frame for frame in range(37) for copy in range(3)}
    train, val = ([moments[name] for name in part] for part in split(moments))
    assert max(train) + 1 < min(val)


def test_unequal_recordings():
    def sizes(*lengths):
        return [len(part) for part in split(f"{i}/{frame}" for i, n in enumerate(lengths) for frame in range(n))]

    assert (sizes(50, 50), sizes(48, 48, 4), sizes(99, 1)) == ([50, 50], [52, 48], [77, 20])


def test_a_handful_of_pictures():
    assert [list(map(len, split(map(str, range(count))))) for count in (2, 3, 5)] == [[1, 1], [2, 1], [3, 1]]
    with pytest.raises(SegError, match="at least two"):
        split(["a_jpg.rf.1", "a_jpg.rf.2"])
