"""The node while TensorRT builds, on a fake GPU."""

import os

from cameras import encode
from diagnostic_msgs.msg import DiagnosticStatus
from harness import ROOT, Stack, as_message, pixels, values
from sensor_msgs.msg import Image
from tiny_models import colour_model, stripes

_NODE = """
import os, pathlib, time
from fake_tensorrt import fake_gpu
from seg_ros.main import segmenter
folder = pathlib.Path(os.environ["FOLDER"])
def build_slowly():
    while not (folder / "finish").exists():
        time.sleep(0.05)
with fake_gpu(folder / "engines", memory="pycuda") as trt:
    trt.during_build = build_slowly
    segmenter()
"""


def test_row_23_diagnostics_say_that_an_engine_is_building(tmp_path):
    model, (rgb, channels) = colour_model(tmp_path / "colours.onnx", ["red", "green", "blue"]), stripes([0, 2, 1, 2])
    frame = as_message(encode(rgb, "rgb8"))
    # The launched node finds no such device and ends, which leaves its name to the one with a GPU.
    with Stack(tmp_path, "segment.launch.py", backend="tensorrt", device="cuda:99") as stack, stack.camera() as camera:
        stack.until(lambda: "Error: The tensorrt backend" in stack.log)
        arguments = "--ros-args", "-r", f"__ns:={stack.namespace}", "-p", f"model:={model}"
        stack.start(
            "-c", _NODE, *arguments, FOLDER=str(tmp_path), PYTHONPATH=f"{ROOT}/tests:{os.environ['PYTHONPATH']}"
        )
        masks = stack.collect(Image, "segmentation/mask")
        report = stack.until_report("Building a TensorRT engine", every=0.1, action=lambda: stack.send(camera, frame))
        assert (report.level, masks) == (DiagnosticStatus.ERROR, [])
        assert [values(report)[key] for key in ("backend", "device", "precision")] == ["tensorrt", "cuda:0", "float16"]
        (tmp_path / "finish").touch()
        assert (pixels(stack.exchange(camera, frame, masks)[0]) == channels).all()
