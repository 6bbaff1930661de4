import json
import signal
import subprocess
import sys
import time
import zipfile
from pathlib import Path
from shutil import copytree, ignore_patterns

import cv2
import numpy as np
import pytest
from commands import SEG, refusal, seg
from PIL import Image

from seg_core.drawing.overlay import Overlay
from seg_core.recordings.images import list_images, read_ids, read_rgb
from seg_core.recordings.video import VideoReader


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def write_video(path, picture, frames, codec="mp4v"):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*codec), 10, picture.shape[1::-1])
    for index in range(frames):
        writer.write(np.roll(picture[..., ::-1], 9 * index, 1))
    writer.release()
    return path


def test_run_on_a_folder_as_people_keep_them(tmp_path, picture, street):
    folder = tmp_path / "Straße 1"
    folder.mkdir()
    upright, turned = Image.fromarray(picture), Image.Exif()
    turned[0x0112] = 6
    upright.save(folder / "frame10.PNG")
    upright.convert("RGBA").save(folder / "frame2.v1.png")
    upright.convert("L").resize((301, 97)).save(folder / "grau ü.png")
    upright.rotate(90, expand=True).save(folder / "phone.jpeg", exif=turned)
    (folder / "._frame10.PNG").write_bytes(b"resource fork")
    (folder / "notes.txt").write_text("not a picture")
    seg("run", folder, "-o", tmp_path / "out")
    assert [path.stem for path in list_images(folder)] == ["frame2.v1", "frame10", "grau ü", "phone"]
    assert names(tmp_path / "out/overlays") == ["frame10.jpg", "frame2.v1.jpg", "grau ü.jpg", "phone.jpg"]
    masks = {path.stem: read_ids(path) for path in (tmp_path / "out/masks").iterdir()}
    assert np.array_equal(masks["frame10"], street(picture).mask)
    assert np.array_equal(masks["frame2.v1"], masks["frame10"])
    assert masks["grau ü"].shape == (97, 301)
    assert np.mean(masks["phone"] == masks["frame10"]) > 0.9


def test_run_on_a_video(tmp_path, picture, street):
    video = write_video(tmp_path / "drive.mp4", picture, 7)
    seg("run", video, "-m", "street", "-o", tmp_path / "out")
    assert names(tmp_path / "out/masks") == [f"{index:06d}.png" for index in range(7)]
    assert np.array_equal(read_ids(tmp_path / "out/masks/000006.png"), street(list(VideoReader(video))[6]).mask)
    overlay = VideoReader(tmp_path / "out/overlay.mp4")
    assert (len(list(overlay)), overlay.fps) == (7, 10)


def test_results_are_replaced_only_when_asked_and_only_by_whole_ones(tmp_path, picture):
    for name in ("a.png", "b.png"):
        Image.fromarray(picture).save(tmp_path / name)
    (tmp_path / "bad.png").write_bytes(b"rubbish")
    out = tmp_path / "out"
    seg("run", tmp_path / "a.png", "-o", out)
    (out / "mine.txt").write_text("keep")
    assert "--overwrite" in refusal("run", tmp_path / "b.png", "-o", out)
    assert "bad.png" in refusal("run", tmp_path, "-o", out, "--overwrite")
    assert "replace the input" in refusal("run", out / "overlays", "-o", out, "--overwrite")
    assert names(out / "masks") == ["a.png"]
    seg("run", tmp_path / "b.png", "-o", out, "--overwrite", "--no-overlays")
    assert (names(out), names(out / "masks")) == ([".seg-outputs", "masks", "mine.txt"], ["b.png"])
    (out / "masks/my_label.png").write_text("keep")
    assert "my_label.png" in refusal("run", tmp_path / "b.png", "-o", out, "--overwrite")


@pytest.fixture(scope="module")
def mistakes(tmp_path_factory, picture):
    folder = tmp_path_factory.mktemp("mistakes")
    for name in ("empty", "twins"):
        (folder / name).mkdir()
    for name in ("good.jpg", "good.png", "twins/a.jpg", "twins/a.png"):
        Image.fromarray(picture).save(folder / name)
    write_video(folder / "good.avi", picture, 30, "MJPG")
    write_video(folder / "good.mp4", picture, 30)
    for suffix in ("jpg", "png", "avi", "mp4"):
        content = (folder / f"good.{suffix}").read_bytes()
        (folder / f"cut.{suffix}").write_bytes(content[: len(content) // 2])
    (folder / "notes.txt").write_text("words\n" * 3000)
    (folder / "typo.yaml").write_text("name: a\nshedule: {}\n")
    return folder


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("run absent.jpg -o out", "absent.jpg does not exist"),
        ("run empty -o out", "holds no pictures"),
        ("run twins -o out", "one mask name"),
        ("run cut.jpg -o new/out", "cut.jpg: The JPEG data is damaged"),
        ("run cut.png -o out", "cut.png: The PNG data is damaged"),
        ("run cut.avi -o out", "cut short"),
        ("run cut.mp4 -o out", "damaged"),
        ("run notes.txt -o out", "not a video"),
        ("run good.jpg -o notes.txt", "is a file"),
        ("run good.jpg -o notes.txt/out", "notes.txt"),
        ("run good.jpg -o out -m good.jpg", "not an ONNX model"),
        ("run good.jpg -o out --size big", "640x480"),
        ("run good.jpg -o out --backend tpu", "no backend 'tpu'"),
        ("info absent", "no model 'absent'"),
        ("train typo.yaml", "Did you mean 'schedule'?"),
        ("export notes.txt -o out.onnx", "not a checkpoint"),
    ],
)
def test_a_mistake_gets_one_message_and_leaves_nothing(mistakes, command, cause):
    before = names(mistakes)
    assert cause in refusal(*command.split(), cwd=mistakes)
    assert names(mistakes) == before


def test_a_terminated_run_leaves_nothing(tmp_path):
    process = subprocess.Popen([SEG, "demo", "-o", tmp_path / "out"])
    while process.poll() is None and not list(tmp_path.glob(".partial-*/new/masks/*.png")):
        time.sleep(0.02)
    process.terminate()
    assert process.wait() == 128 + signal.SIGTERM
    assert names(tmp_path) == []


def test_demo_writes_a_video_beside_an_earlier_one(tmp_path):
    (tmp_path / "seg-demo").mkdir()
    assert "seg-demo-2/overlay.mp4" in seg("demo", cwd=tmp_path).stdout
    assert sum(1 for _ in VideoReader(tmp_path / "seg-demo-2/overlay.mp4")) == 240


def test_info(street):
    about = json.loads(seg("info", "street", "--json").stdout)
    assert Path(about["path"]) == street.model.path
    assert [entry["name"] for entry in about["classes"]] == street.class_names
    assert "Non-commercial" in seg("info", "street").stdout


def test_the_overlay_tints_each_class_and_shows_a_legend(street):
    classes = street.model.info.classes
    drawn = Overlay(classes)(np.zeros((360, 480, 3), np.uint8), np.full((360, 480), 3, np.uint8))
    assert np.abs(drawn[-1, -1] - 0.45 * np.array(classes[3].colour)).max() <= 1
    assert {entry.colour for entry in classes} <= set(map(tuple, drawn[:60].reshape(-1, 3).tolist()))


def test_sixteen_bit_pictures_are_scaled(tmp_path):
    cv2.imwrite(str(tmp_path / "deep.png"), np.full((4, 4, 3), [0, 100 * 257, 65535], np.uint16))
    assert read_rgb(tmp_path / "deep.png")[0, 0].tolist() == [255, 100, 0]


def test_the_wheel_holds_the_model_and_needs_no_torch(tmp_path):
    ignored = ignore_patterns(".*", "build", "runs", "data", "seg-demo*", "*.egg-info")
    source = copytree(Path(__file__).parents[1], tmp_path / "source", ignore=ignored)
    subprocess.run([sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", tmp_path, source], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    requirements = next(tmp_path.glob("site/*.dist-info/METADATA")).read_text().splitlines()
    assert not [line for line in requirements if line.startswith("Requires-Dist: torch") and "extra" not in line]
    command = [sys.executable, "-c", "from seg_core.cli import main; main()", "info", "street", "--json"]
    about = json.loads(subprocess.check_output(command, cwd=tmp_path / "site"))
    assert Path(about["path"]) == tmp_path / "site/seg_core/zoo/street.onnx"
