"""Every frame of a recording, in order, to masks and overlays on disk."""

from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from seg_core.arrays import Mask, Pixels
from seg_core.drawing.overlay import Overlay, add_caption
from seg_core.errors import SegError
from seg_core.files import staged_outputs
from seg_core.frames.codecs import encode_jpeg, encode_png
from seg_core.inference.segmenter import Segmenter
from seg_core.pipeline.health import judge_exposure
from seg_core.progress import console, track
from seg_core.recordings.sources import Recording
from seg_core.recordings.video import VideoWriter

MASKS, OVERLAYS, OVERLAY_VIDEO = "masks", "overlays", "overlay.mp4"
OUTPUTS = [MASKS, OVERLAYS, OVERLAY_VIDEO]
_MAX_UNWRITTEN_FRAMES = 4


def segment_recording(recording: Recording, segmenter: Segmenter, output: Path, overlays: bool, overwrite: bool) -> int:
    """Write all the results or none. Returns the number of frames."""
    overlay, count = Overlay(segmenter.model.info.classes), 0
    with (
        staged_outputs(output, OUTPUTS, overwrite) as folder,
        VideoWriter(folder / OVERLAY_VIDEO, recording.fps or 1) as video,
        ThreadPoolExecutor(1) as writer,
    ):
        (folder / MASKS).mkdir()

        def write(name: str, rgb: Pixels, mask: Mask) -> None:
            (folder / MASKS / f"{name}.png").write_bytes(encode_png(mask))
            if not overlays:
                return
            picture = overlay(rgb, mask)
            if recording.caption:
                add_caption(picture, recording.caption)
            if recording.fps:
                video.write(picture)
            else:
                (folder / OVERLAYS).mkdir(exist_ok=True)
                (folder / OVERLAYS / f"{name}.jpg").write_bytes(encode_jpeg(picture))

        blind: list[str] = []
        unwritten: deque[Future[None]] = deque()
        for frame in track(recording.frames(), "Segmenting", recording.length):
            rgb = frame.read()
            result = segmenter(rgb)
            if not result.finite:
                fix = "Pass --precision float32" if segmenter.precision == "float16" else "Export the model again"
                raise SegError(f"{segmenter} gave NaN or infinity on frame {frame.name}. {fix}.")
            if judge_exposure(rgb) != "ok":
                blind.append(frame.name)
            unwritten.append(writer.submit(write, frame.name, rgb, result.mask))
            if len(unwritten) > _MAX_UNWRITTEN_FRAMES:
                unwritten.popleft().result()
            count += 1
        for job in unwritten:
            job.result()
    if blind:
        console.print(f"Nearly black or white, so their masks mean little: {len(blind)} frames, from {blind[0]}.")
    return count
