"""How large a frame may be."""

from seg_core.errors import FrameError

MAX_FRAME_PIXELS = 8192 * 8192
MAX_FRAME_SIDE = 16384


def check_frame_size(width: int, height: int) -> None:
    if min(width, height) < 1:
        raise FrameError(f"The frame is empty ({width}x{height}). Check the camera driver.")
    if width * height > MAX_FRAME_PIXELS or max(width, height) > MAX_FRAME_SIDE:
        raise FrameError(
            f"The frame is {width}x{height}, over the limit of {MAX_FRAME_PIXELS // 10**6} megapixels "
            f"and {MAX_FRAME_SIDE} pixels a side. Scale it down first."
        )
