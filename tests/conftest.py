import os
from pathlib import Path

import pytest
from forwarded import cv_bridge

from seg_core import Segmenter
from seg_core.scenes.drive import DemoDrive


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("SEG_TEST_DATA"):
        pytest.skip("SEG_TEST_DATA does not name the folder of real footage")
    return Path(os.environ["SEG_TEST_DATA"])


@pytest.fixture(scope="session")
def bridge():
    if not cv_bridge.is_installed():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            "needs Debian's python3-cv-bridge and python3-sensor-msgs"
        )
    reference = cv_bridge.CvBridge()
    yield reference
    reference.server.communicate()


@pytest.fixture(scope="session")
def street():
    return Segmenter("street")


@pytest.fixture(scope="session")
def picture():
    """A street, for tests that must also run without the real footage."""
    rgb = DemoDrive(size=(480, 360)).view(0).rgb
    rgb.flags.writeable = False
    return rgb


@pytest.fixture(scope="session")
def root(tmp_path_factory):
    """A data root for training."""
    from stripes import write_stripes

    return write_stripes(tmp_path_factory.mktemp("data"))
