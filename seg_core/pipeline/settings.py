"""What a vehicle's parameters can say."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, field_validator

from seg_core.frames.encodings import ENCODINGS
from seg_core.frames.sensor import Sensor
from seg_core.inference.sizes import parse_size
from seg_core.settings import Settings

_AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
_TopicToken = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_]*$")]


class Limits(Settings):
    """Past any of these, a frame's status is an error: its mask is not to be acted on."""

    max_age: PositiveFloat = 0.5
    """Seconds from the frame's stamp to its mask."""
    frozen_frames: NonNegativeInt = 10
    """Repeats of one identical picture. 0 switches the check off, for simulators."""
    max_unsure_share: Annotated[float, Field(gt=0, le=1)] = 0.5
    """The share of pixels whose winning class has under half of the probability."""


class Preview(Settings):
    width: Annotated[int, Field(ge=64, le=4096)] = 640
    """The largest width of segmentation/overlay/compressed."""
    rate: PositiveFloat = 5.0
    """Its highest rate, in Hz."""


class SegmenterSettings(Settings):
    model: str = "street"
    """A shipped model's name, or the path of a model file."""
    size: Annotated[str, _AnyCase] = "auto"
    """The network's size, such as 640x480. auto keeps the frame's shape at the model's native pixel count."""
    backend: Annotated[str, _AnyCase] = "auto"
    """auto, openvino, onnxruntime, tensorrt or pytorch."""
    precision: Annotated[str, _AnyCase] = "auto"
    """auto, int8, float16 or float32."""
    device: Annotated[str, _AnyCase] = "auto"
    """auto, cpu, cuda, cuda:1, or an OpenVINO device such as gpu or npu."""
    threads: NonNegativeInt = 0
    """0 uses every core."""
    reliability: Annotated[Literal["auto", "reliable", "best_effort"], _AnyCase] = "auto"
    """Of the camera subscription. auto matches the publisher."""
    expected_rate: NonNegativeFloat = 0.0
    """The camera's rate in Hz; diagnostics warn if under 80% of it arrives. 0 is unknown."""
    timeout: PositiveFloat = 1.0
    """Seconds without a mask before diagnostics report an error."""
    groups: dict[_TopicToken, Annotated[list[str], Field(min_length=1)]] = Field(default_factory=dict)
    """Class names by group. Each group has a 0/255 mask on segmentation/groups/<name>."""
    sensor: Sensor = Sensor()
    limits: Limits = Limits()
    preview: Preview = Preview()

    @field_validator("size", mode="before")
    @classmethod
    def _is_size(cls, size: Any) -> Any:
        if str(size).strip().lower() == "auto":
            return size
        return "{}x{}".format(*parse_size(str(size).strip("[]")))

    @field_validator("sensor")
    @classmethod
    def _assumes_a_known_encoding(cls, sensor: Sensor) -> Sensor:
        if sensor.assume_encoding.lower() not in ("", *ENCODINGS):
            raise ValueError(f"assume_encoding '{sensor.assume_encoding}' is not one of: {', '.join(ENCODINGS)}.")
        return sensor


class PlayerSettings(Settings):
    source: str = "demo"
    """A video, a picture, a folder of pictures, or demo."""
    rate: NonNegativeFloat = 0.0
    """Frames a second. 0 is the video's own rate, or 10 for pictures."""
    loop: bool = True
    """Start again at the end."""
    frame_id: str = "camera"
    """The frame that the headers name."""
