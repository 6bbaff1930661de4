"""What the CPU runners must do beyond the contract."""

import ctypes
import gc
import json
import os
import subprocess
import sys

import numpy as np
import pytest

from seg_core import Segmenter
from seg_core.runners import CPU_BACKENDS, host


def test_openvino_runners_leave_the_signal_stack_where_it_is():
    def signal_stack():
        description = (ctypes.c_void_p * 3)()
        assert ctypes.CDLL(None).sigaltstack(None, description) == 0
        return description[0]

    runners, stacks = [], []
    for _ in range(2):
        runners.append(Segmenter("street", (64, 64), "openvino").runner_for((64, 64)))
        stacks.append(signal_stack())
    while runners:
        del runners[0]
        gc.collect()
        stacks.append(signal_stack())
    assert len(set(stacks)) == 1


def test_openvino_really_convolves_in_eight_bits():
    runner = Segmenter("street", (160, 128), "openvino").runner_for((160, 128))
    layers = [op.get_rt_info() for op in runner._request.get_compiled_model().get_runtime_model().get_ops()]
    kinds = [layer["runtimePrecision"].astype(str) for layer in layers if "Conv" in layer["layerType"].astype(str)]
    assert len(kinds) > 50
    assert set(kinds) <= {"u8", "i8"}


_CAPPED = """
import ctypes
import gc
import json, sys, numpy as np
from seg_core import Segmenter
from seg_core.runners import host
def logits(precision):
    return Segmenter("street", (480, 352), "openvino", 1, precision).logits(np.load(sys.argv[1]))
def errors(found):
    return np.abs(found - exact).mean().item(), np.mean(found.argmax(0) != exact.argmax(0)).item()
exact, as_shipped = logits("float32"), logits("int8")
host.int8_sums_saturate = lambda vnni: False
print(json.dumps([errors(as_shipped), errors(logits("int8"))]))
"""


@pytest.mark.skipif(not host.IS_X86, reason="only x86 saturates")
def test_int8_stays_right_without_vnni(tmp_path, picture):
    np.save(tmp_path / "rgb.npy", picture)
    capped = {**os.environ, "ONEDNN_MAX_CPU_ISA": "AVX2"}
    output = subprocess.check_output([sys.executable, "-c", _CAPPED, tmp_path / "rgb.npy"], env=capped)
    (error, changed_pixels), (error_with_full_weights, _) = json.loads(output)
    assert changed_pixels < 0.03
    assert error < 0.8 * error_with_full_weights


_IDLE = """
import ctypes
import gc
import json, time, numpy as np
from seg_core import Segmenter
from seg_core.runners import CPU_BACKENDS
def busy_share(segmenter, pause=0.03, frames=10):
    used = 0
    for _ in range(frames):
        segmenter.logits(np.zeros((128, 160, 3), np.uint8))
        before = time.process_time()
        time.sleep(pause)
        used += time.process_time() - before
    return used / (frames * pause)
print(json.dumps({name: busy_share(Segmenter("street", (160, 128), name, 2)) for name in CPU_BACKENDS}))
"""


@pytest.mark.skipif(host.available_cores() < 2, reason="one thread has nobody to wait for")
def test_threads_do_not_spin_between_frames():
    # This counts processor time, which a busy machine can only lower.
    shares = json.loads(subprocess.check_output([sys.executable, "-c", _IDLE]))
    assert [backend for backend in CPU_BACKENDS if shares[backend] > 0.15] == []
