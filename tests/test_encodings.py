"""Camera bytes to RGB."""

import struct
import zlib
from contextlib import suppress
from dataclasses import replace

import cv2
import numpy as np
import pytest
from cameras import RAW_SENSOR, encode, mosaic, raw_image, twelve_bit_raw
from hypothesis import given, settings
from hypothesis import strategies as st

from seg_core.errors import FrameError
from seg_core.frames.encodings import ENCODINGS, CompressedImage, RawImage
from seg_core.frames.sensor import Sensor
from seg_core.messages.cdr import Header, read_camera_message

PLAIN = Sensor()
COLOUR = (200, 90, 30)
PATCH = np.full((16, 16, 3), COLOUR, np.uint8)
seeded = settings(derandomize=True, deadline=None, max_examples=300)


def noise(width, height, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8)


def distance(a, b):
    return np.abs(np.asarray(a, int) - np.asarray(b, int)).max()


def compress(values, suffix=".png"):
    return cv2.imencode(suffix, np.ascontiguousarray(values))[1].tobytes()


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_patch_keeps_its_colour(encoding):
    rgb = encode(PATCH, encoding).to_rgb(PLAIN)
    assert (rgb.shape, rgb.dtype) == (PATCH.shape, np.uint8)
    assert distance(rgb, COLOUR[1] if encoding.startswith("mono") else PATCH) <= 2


@seeded
@given(st.sampled_from(ENCODINGS), st.integers(2, 9), st.integers(2, 9), st.integers(1, 7), st.booleans())
def test_padding_and_byte_order_change_nothing(encoding, half_width, half_height, padding, big_endian):
    rgb = noise(2 * half_width, 2 * half_height)
    expected = encode(rgb, encoding).to_rgb(PLAIN)
    assert np.array_equal(encode(rgb, encoding, padding, big_endian).to_rgb(PLAIN), expected)


def test_padding_need_not_be_a_whole_pixel():
    assert np.array_equal(encode(noise(5, 4), "rgb8", padding=1).to_rgb(PLAIN), noise(5, 4))


@pytest.mark.parametrize("encoding", [name for name in ENCODINGS if name[:2] != "nv" and name not in ("uyvy", "yuyv")])
def test_agrees_with_cv_bridge(encoding, bridge):
    image = encode(noise(32, 24), encoding)
    if encoding == "yuv422_yuy2":
        # Debian's release predates this name, so it gets the same bytes in the other order.
        expected = bridge.imgmsg_to_cv2(encode(noise(32, 24), "yuv422"), "rgb8")
    else:
        expected = bridge.imgmsg_to_cv2(image, "rgb8")
    assert distance(image.to_rgb(PLAIN), expected) <= (1 if encoding.endswith("16") else 0)


def test_nv24_has_the_colours_of_nv12():
    rgb = noise(8, 6).repeat(2, 0).repeat(2, 1)
    assert distance(encode(rgb, "nv24").to_rgb(PLAIN), encode(rgb, "nv12").to_rgb(PLAIN)) <= 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"step": 47}, "step 47, but a row needs 48"),
        ({"data": bytes(700)}, "700 bytes, but needs 768"),
        ({"width": 0}, "empty"),
        ({"width": 50_000, "height": 50_000}, "over the limit"),
        ({"encoding": "32FC1"}, "not supported. Use one of: rgb8, bgr8"),
        ({"encoding": "8UC3"}, "sensor.assume_encoding to one of: rgb8, bgr8"),
        ({"encoding": "yuyv", "width": 15}, "even size"),
    ],
)
def test_a_bad_frame_names_its_fault(change, message):
    with pytest.raises(FrameError, match=message):
        replace(encode(PATCH, "rgb8"), **change).to_rgb(PLAIN)


def test_a_parameter_names_a_nameless_encoding_and_no_other():
    sensor = Sensor(assume_encoding="bgr8")
    assert np.array_equal(replace(encode(PATCH, "bgr8"), encoding="8UC3").to_rgb(sensor), PATCH)
    assert np.array_equal(encode(PATCH, "rgb8").to_rgb(sensor), PATCH)


@seeded
@given(
    st.sampled_from([*ENCODINGS, "8UC3", ""]),
    st.integers(0, 7),
    st.integers(0, 7),
    st.integers(0, 60),
    st.integers(0, 600),
)
def test_any_layout_gives_a_picture_or_a_frame_error(encoding, width, height, step, length):
    with suppress(FrameError):
        assert RawImage(width, height, encoding, True, step, bytes(length)).to_rgb(PLAIN).shape == (height, width, 3)


def test_raw_settings_undo_the_sensor():
    image = raw_image(twelve_bit_raw(PATCH), "bayer_rggb16")
    assert image.to_rgb(PLAIN).max() < 16
    assert distance(image.to_rgb(Sensor(**RAW_SENSOR)), PATCH) <= 1


def test_raw_settings_leave_finished_pictures_alone():
    assert np.array_equal(encode(PATCH, "bgr8").to_rgb(Sensor(**RAW_SENSOR)), PATCH)


@pytest.mark.parametrize("encoding", ["bayer_rggb16", "bayer_rggb8"])
def test_a_bit_depth_that_does_not_fit_is_refused(encoding):
    with pytest.raises(FrameError, match=r"sensor\.bit_depth 12"):
        encode(PATCH, encoding).to_rgb(Sensor(bit_depth=12))


@pytest.mark.parametrize(
    ("name", "stored", "suffix"),
    [
        ("jpeg", PATCH[..., ::-1], ".jpg"),
        ("JPG", PATCH[..., ::-1], ".jpg"),
        ("", PATCH[..., ::-1], ".png"),
        ("rgb8; jpeg compressed bgr8", PATCH[..., ::-1], ".jpg"),
        ("bgr8; jpeg compressed", PATCH[..., ::-1], ".jpg"),
        ("rgb8; jpeg compressed rgb8", PATCH, ".jpg"),
        ("rgb8; png compressed ", PATCH, ".png"),
        ("bgra8; png compressed bgra8", np.dstack([PATCH[..., ::-1], PATCH[..., 0]]), ".png"),
        ("rgb16; tiff compressed bgr16", PATCH[..., ::-1] * np.uint16(257), ".tiff"),
        ("bayer_grbg8; png compressed ", mosaic(PATCH, "grbg"), ".png"),
        ("bayer_bggr16; png compressed", mosaic(PATCH, "bggr") * np.uint16(257), ".png"),
        ("bayer_rggb8; jpeg compressed ", mosaic(PATCH, "rggb"), ".jpg"),
        ("bayer_rggb8; jpeg compressed bgr8", PATCH[..., ::-1], ".jpg"),
    ],
)
def test_compressed_forms(name, stored, suffix):
    image = CompressedImage(name, compress(stored, suffix))
    assert distance(image.to_rgb(PLAIN), PATCH) <= (6 if suffix == ".jpg" else 0)
    assert not image.lost_colour()


@pytest.mark.parametrize(
    ("name", "lost"), [("bayer_rggb8; png compressed mono8", True), ("mono8; png compressed ", False)]
)
def test_grey_is_not_demosaiced(name, lost):
    grey = mosaic(PATCH, "rggb")
    image = CompressedImage(name, compress(grey))
    assert np.array_equal(image.to_rgb(PLAIN), np.dstack([grey] * 3))
    assert image.lost_colour() == lost


def test_spare_bytes_in_a_jpeg_are_ignored():
    """Phones append videos there, and webcams padding."""
    jpeg = compress(PATCH[..., ::-1], ".jpg")
    for content in (jpeg + b"\0\xff\xda\0", jpeg[:-2] + bytes(40) + jpeg[-2:]):
        assert distance(CompressedImage("jpeg", content).to_rgb(PLAIN), PATCH) <= 2


def png_claiming(side):
    header = b"IHDR" + struct.pack(">II5B", side, side, 8, 2, 0, 0, 0)
    png = compress(PATCH)
    return png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("16UC1; compressedDepth png", bytes(12) + compress(PATCH), "compressedDepth"),
        ("16UC1; png compressed ", compress(PATCH[..., 0].astype(np.uint16)), "does not say what its channels are"),
        ("jpeg", b"", "not a picture"),
        ("jpeg", compress(noise(64, 64), ".jpg")[:-900], "cut short"),
        ("jpeg", (whole := compress(noise(64, 64), ".jpg"))[:2000] + whole[3500:], "damaged"),
        ("png", compress(noise(64, 64))[:-900], "cut short"),
        ("png", png_claiming(10_000), "limit"),
        ("png", png_claiming(60_000), "limit"),
    ],
    ids=range(8),
)
def test_bad_compressed_frames(name, content, message):
    with pytest.raises(FrameError, match=message):
        CompressedImage(name, content).to_rgb(PLAIN)


@seeded
@given(st.sampled_from([".png", ".jpg", ".tiff", ".bmp", ".webp"]), st.integers(0, 200), st.integers(0, 255))
def test_a_damaged_byte_gives_a_picture_or_a_frame_error(suffix, position, value):
    content = bytearray(compress(noise(12, 12), suffix))
    content[position] = value
    with suppress(FrameError):
        assert CompressedImage("", bytes(content)).to_rgb(PLAIN).shape[2] == 3


def serialise(order, frame_id):
    def sequence(content):
        return struct.pack(order + "I", len(content)) + content

    def aligned(content):
        return content + bytes(-len(content) % 4)

    body = aligned(struct.pack(order + "iI", -5, 7) + sequence(frame_id.encode() + b"\0"))
    body = aligned(body + struct.pack(order + "II", 1, 2) + sequence(b"rgb8\0") + b"\1")
    return bytes([0, order == "<", 0, 0]) + body + struct.pack(order + "I", 6) + sequence(b"abcdef")


@seeded
@given(st.sampled_from("<>"), st.text(max_size=9), st.integers(1, 40))
def test_serialised_images(order, frame_id, missing):
    message = read_camera_message(serialise(order, frame_id), compressed=False)
    assert message.header == Header(-5, 7, frame_id)
    assert message.image == RawImage(2, 1, "rgb8", True, 6, b"abcdef")
    with pytest.raises(FrameError, match="cut short"):
        read_camera_message(serialise(order, frame_id)[:-missing], compressed=False)
