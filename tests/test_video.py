"""Healthy videos are read whole however they were cut or wrapped; damaged ones are refused."""

from fractions import Fraction

import av
import numpy as np
import pytest

from seg_core import SegError
from seg_core.recordings.video import VideoReader, VideoWriter

FRAMES = 120


def record(path, first_timestamp=0, seconds_of_sound=0, **options):
    rng = np.random.default_rng(0)
    with av.open(str(path), "w", options=options) as container:
        video = container.add_stream("h264", 25, {"g": "10", "preset": "ultrafast"}, width=64, height=48)
        if seconds_of_sound:
            sound = container.add_stream("flac", 8000, layout="mono")
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * seconds_of_sound), np.int16), layout="mono")
            silence.sample_rate, silence.pts = 8000, 0
            container.mux(sound.encode(silence) + sound.encode())
        for index in range(FRAMES):
            frame = av.VideoFrame.from_ndarray(rng.integers(0, 256, (48, 64, 3), np.uint8))
            frame.pts, frame.time_base = first_timestamp + index, Fraction(1, 25)
            container.mux(video.encode(frame))
        container.mux(video.encode())
    return path


def count(path):
    return sum(1 for _ in VideoReader(path))


@pytest.mark.parametrize(
    ("name", "options", "frames"),
    [
        ("plain.avi", {}, FRAMES),
        ("plain.ts", {}, FRAMES),
        ("late.mkv", {"first_timestamp": 250}, FRAMES),
        ("long sound.mkv", {"seconds_of_sound": 9}, FRAMES),
        ("trimmed.mp4", {"first_timestamp": -45}, FRAMES - 45),
    ],
)
def test_a_healthy_video_is_read_whole(tmp_path, name, options, frames):
    assert count(record(tmp_path / name, **options)) == frames


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
@pytest.mark.parametrize("damage", ["cut", "hole"])
def test_a_damaged_video_is_refused(tmp_path, name, damage):
    content = bytearray(record(tmp_path / name, **({"movflags": "faststart"} if "mp4" in name else {})).read_bytes())
    quarter = len(content) // 4
    if damage == "cut":
        del content[len(content) * 95 // 100 :]
    else:
        content[quarter : 2 * quarter] = bytes(quarter)
    (tmp_path / name).write_bytes(content)
    with pytest.raises(SegError, match="damaged"):
        count(tmp_path / name)


@pytest.mark.parametrize(("name", "frames", "fps"), [("solidWhiteRight.mp4", 221, 25), ("rail-cab.mp4", 924, 24)])
def test_real_videos(data, name, frames, fps):
    assert (count(data / "clips" / name), round(VideoReader(data / "clips" / name).fps)) == (frames, fps)


def test_an_odd_sized_video_keeps_its_colour_and_rate(tmp_path):
    with VideoWriter(tmp_path / "a.mp4", 30000 / 1001) as writer:
        for _ in range(3):
            writer.write(np.full((33, 51, 3), (200, 90, 30), np.uint8))
    video = VideoReader(tmp_path / "a.mp4")
    assert video.fps == pytest.approx(30000 / 1001)
    assert np.abs(np.array(list(video)) - np.full((3, 34, 52, 3), (200, 90, 30))).max() <= 4
