"""Camera perception with no ROS in it: `Segmenter("street")(rgb).mask`."""

import os
from typing import TYPE_CHECKING, Any

from seg_core.errors import SegError

if TYPE_CHECKING:
    from seg_core.inference.classifier import Classifier
    from seg_core.inference.segmenter import Segmenter

__all__ = ["Classifier", "SegError", "Segmenter"]
__version__ = "0.1.0"

# These libraries report usage unless told otherwise before they are imported.
os.environ.update(OPENVINO_TELEMETRY_OPTOUT="1", ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `seg --help` does not wait for the runtimes.
    if name == "Segmenter":
        from seg_core.inference.segmenter import Segmenter

        return Segmenter
    if name == "Classifier":
        from seg_core.inference.classifier import Classifier

        return Classifier
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
