"""The PyTorch backend, for a checkpoint that has not been exported yet."""

from pathlib import Path

import numpy as np
import onnx
import torch

from seg_core.arrays import Floats, Pixels, Size
from seg_core.graphs.model_file import ModelFile
from seg_core.runners import host
from seg_core.runners.availability import CPU, CUDA, PIP, Availability, Precision
from seg_core.runners.base import Runner, Target
from seg_core.training.checkpoint import Checkpoint, find_checkpoint
from seg_core.training.export import model_info
from seg_core.training.validation import collapse
from seg_core.zoo import CHECKPOINT_SUFFIX, find_model


class PyTorchRunner(Runner):
    def __init__(self, checkpoint: Checkpoint, size: Size, target: Target) -> None:
        self.size, self._target, self._classes = size, target, checkpoint.classes
        self._network = checkpoint.network().to(target.device)

    @staticmethod
    def probe(accelerators: bool) -> Availability:
        offers: dict[str, tuple[Precision, ...]] = {CPU: ("float32",)}
        version = str(torch.__version__)
        if not accelerators:
            return Availability(version, offers)
        if not host.count_nvidia_gpus():
            return Availability(version, offers, *host.NO_GPU)
        if not torch.cuda.is_available():
            fix = f"{PIP} install --force-reinstall torch torchvision numpy=={np.__version__}  # for the driver's CUDA"
            return Availability(version, offers, "This build of PyTorch cannot use the GPU", fix)
        gpus = [f"{CUDA}:{index}" for index in range(torch.cuda.device_count())]
        return Availability(version, {**offers, **dict.fromkeys(gpus, ("float16", "float32"))})

    @staticmethod
    def load(model: str | Path) -> ModelFile:
        """A checkpoint, or the weights beside a model file. It has no graph."""
        info = model_info(find_checkpoint(str(model)))
        return ModelFile(find_model(model).with_suffix(CHECKPOINT_SUFFIX), info, onnx.ModelProto())

    @classmethod
    def prepare(cls, model: ModelFile, size: Size, target: Target) -> Runner:
        return cls(find_checkpoint(str(model.path)), size, target)

    def logits(self, rgb: Pixels) -> Floats:
        # The setting belongs to the calling thread.
        torch.set_num_threads(self._target.threads)
        image = torch.tensor(rgb, device=self._target.device)[None].permute(0, 3, 1, 2).float()
        with (
            torch.inference_mode(),
            torch.autocast(image.device.type, torch.float16, enabled=self._target.precision == "float16"),
            torch.backends.cudnn.flags(enabled=True, allow_tf32=False),
        ):
            logits = self._network(image)
        return collapse(logits.float(), self._classes)[0].contiguous().cpu().numpy()
