"""Pictures as cameras send them. Written apart from the decoders, so that a shared mistake cannot hide."""

import numpy as np

from seg_core.frames.encodings import RawImage

RAW_SENSOR = {"bit_depth": 12, "black_level": 256, "white_balance": [1.9, 1.0, 1.6], "gamma": 2.2}


def mosaic(rgb, pattern):
    counts = np.empty(rgb.shape[:2], rgb.dtype)
    for index, colour in enumerate(pattern):
        counts[index // 2 :: 2, index % 2 :: 2] = rgb[index // 2 :: 2, index % 2 :: 2, "rgb".index(colour)]
    return counts


def twelve_bit_raw(rgb):
    """Dark, green and linear, as a sensor with RAW_SENSOR's settings gives it."""
    light = (rgb / 255) ** 2.2 / RAW_SENSOR["white_balance"]
    return mosaic(np.rint(256 + light * (4095 - 256)).astype(np.uint16), "rggb")


def raw_image(values, encoding, padding=0, big_endian=False):
    height, width = values.shape[:2]
    values = values.astype(values.dtype.newbyteorder(">" if big_endian else "<"), order="C")
    rows = np.pad(values.view(np.uint8).reshape(height, -1), ((0, 0), (0, padding)), constant_values=77)
    return RawImage(width, height, encoding, big_endian, rows.shape[1], rows.tobytes())


def _yuv(rgb):
    matrix = [[65.481, 128.553, 24.966], [-37.797, -74.203, 112.0], [112.0, -93.786, -18.214]]
    return np.rint(rgb / 255 @ np.transpose(matrix) + [16, 128, 128]).astype(np.uint8).transpose(2, 0, 1)


def encode(rgb, encoding, padding=0, big_endian=False):
    height, width = rgb.shape[:2]
    if encoding.startswith("nv"):
        y, u, v = _yuv(rgb)
        every = 1 if encoding == "nv24" else 2
        chroma = np.dstack([v, u] if encoding == "nv21" else [u, v])[::every, ::every]
        chroma = chroma.reshape(len(chroma), -1)
        planes = np.pad(y, ((0, 0), (0, padding))), np.pad(chroma, ((0, 0), (0, padding * 2 // every)))
        return RawImage(width, height, encoding, False, width + padding, b"".join(p.tobytes() for p in planes))
    if encoding in ("yuv422", "uyvy", "yuv422_yuy2", "yuyv"):
        y, u, v = _yuv(rgb)
        chroma = np.dstack([u[:, ::2], v[:, ::2]]).reshape(height, width)
        return raw_image(np.dstack([chroma, y] if encoding in ("yuv422", "uyvy") else [y, chroma]), encoding, padding)
    name = encoding.rstrip("168")
    values = np.dstack([rgb, np.full((height, width), 255, np.uint8)])
    if encoding.endswith("16"):
        # Unequal bytes, so that swapping them shows.
        values = np.maximum(values.astype(np.int32) * 257 - 100, 0).astype(np.uint16)
    if name.startswith("bayer_"):
        values = mosaic(values, name.removeprefix("bayer_"))
    else:
        values = values[..., ["rgba".index(channel) for channel in name.replace("mono", "g")]]
    return raw_image(values, encoding, padding, big_endian)
