"""Where training runs: in which processes, on which device and in which precision."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

import torch
from torch import distributed

_PATIENCE = timedelta(hours=12)  # The others wait while the first process labels pictures or validates.


def training_device() -> torch.device:
    return torch.device("cuda", torch.cuda.current_device()) if torch.cuda.is_available() else torch.device("cpu")


def autocast() -> torch.autocast:
    """bfloat16 where the hardware computes in it; emulated, it is slower than float32."""
    device = training_device().type
    if device == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device, torch.bfloat16, enabled=native)


def rank() -> int:
    """This process's number among those that torchrun started. The first writes every file."""
    return int(os.environ["RANK"]) if distributed.is_torchelastic_launched() else 0


def process_count() -> int:
    return int(os.environ["WORLD_SIZE"]) if distributed.is_torchelastic_launched() else 1


@contextmanager
def joined_processes() -> Iterator[None]:
    if process_count() == 1:
        yield
        return
    if torch.cuda.is_available():
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    distributed.init_process_group("nccl" if torch.cuda.is_available() else "gloo", timeout=_PATIENCE)
    yield
    distributed.destroy_process_group()


def wait_for_all() -> None:
    if process_count() > 1:
        distributed.barrier()


@contextmanager
def first_process_first() -> Iterator[None]:
    """The others then find whatever it wrote."""
    if rank():
        wait_for_all()
    yield
    if not rank():
        wait_for_all()
