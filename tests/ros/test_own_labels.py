"""From a labelling tool's export to masks on a topic."""

import os
import re
import subprocess

import numpy as np
import pytest
from cameras import encode
from cones import write_cones
from harness import Stack, as_message, pixels
from sensor_msgs.msg import Image

from seg_core.datasets.layouts import open_dataset


@pytest.mark.skipif(os.environ["ROS_DISTRO"] == "humble", reason="it trains a model, which once is enough")
def test_a_yolo_export_becomes_masks_from_the_node(tmp_path, picture):
    def seg(*arguments):
        outside = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "LD_LIBRARY_PATH")}
        command = [os.environ["SEG_OUTSIDE_ROS"], *arguments]
        result = subprocess.run(command, cwd=tmp_path, env=outside, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return result.stdout

    write_cones(tmp_path / "cones", picture, seed=0)
    table = seg("train", "--data", "cones", "--from", "warehouse", "--steps", "40")
    assert float(re.search(r"^Cone +- +([\d.]+)", table, re.MULTILINE)[1]) > 80
    assert re.search(r"^person +- +-", table, re.MULTILINE)
    seg("export", "runs/cones/checkpoint.safetensors", "-o", "cones.onnx")
    assert "CC BY 4.0" in seg("info", "cones.onnx").partition("terms")[2]

    rgb, truth = open_dataset(write_cones(tmp_path / "unseen", picture, seed=1)).split("train")[0].read()
    with Stack(tmp_path, "segment.launch.py", model=tmp_path / "cones.onnx") as stack, stack.camera() as camera:
        (mask,) = stack.exchange(camera, as_message(encode(rgb, "rgb8")), stack.collect(Image, "segmentation/mask"))
    found, cone = pixels(mask) == 6, truth == 0
    assert np.sum(found & cone) / np.sum(found | cone) > 0.8
