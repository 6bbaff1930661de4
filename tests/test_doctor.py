import ctypes
import json
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from commands import refusal, seg
from PIL import Image
from tiny_models import colour_model, stripes

from seg_core.machine import sweep
from seg_core.machine.doctor import checkup, hardware, ros, software, verify
from seg_core.machine.doctor.findings import Finding, as_text, summary
from seg_core.machine.sweep import Setup
from seg_core.runners import Availability, host
from seg_core.runners.openvino import OpenVinoRunner

JETPACK_6 = "# R36 (release), REVISION: 4.3, GCID: 1, BOARD: generic, EABI: aarch64\n# KERNEL_VARIANT: oot\n"


@pytest.fixture
def system(tmp_path, monkeypatch):
    """Writes files, and gives the folder that holds them."""
    monkeypatch.delenv("ROS_DISTRO", raising=False)
    monkeypatch.setattr(host, "count_nvidia_gpus", lambda: 0)

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        return tmp_path

    return write


@pytest.fixture
def still(tmp_path):
    Image.fromarray(stripes([0, 1, 2, 0])[0]).save(tmp_path / "still.png")
    return tmp_path / "still.png"


@pytest.mark.parametrize(
    ("cpuinfo", "level", "int8"),
    [
        ("model name\t: Xeon\nflags\t\t: avx2 avx512f avx512_vnni\n", "ok", ["AVX-512 VNNI"]),
        ("model name\t: Core i5\nflags\t\t: avx2 avx512f\n", "note", []),
        ("processor\t: 0\nFeatures\t: fp asimd asimddp\nCPU part\t: 0xd42\n", "ok", ["dot product"]),
    ],
)
def test_int8_instructions(system, cpuinfo, level, int8):
    (found,) = hardware.check_processor(system({"proc/cpuinfo": cpuinfo}))
    assert (found.level, found.facts["int8"]) == (level, int8)


def test_a_gpu_is_described_by_its_driver(system, monkeypatch):
    def give(reference, value):
        reference._obj.value = value

    driver = SimpleNamespace(
        cuDriverGetVersion=lambda version: give(version, 12060),
        cuDeviceGet=give,
        cuDeviceGetName=lambda name, _, device: setattr(name, "value", [b"First", b"Second"][device.value]),
        cuDeviceTotalMem_v2=lambda memory, _: give(memory, 8 * 10**9),
        cuDeviceGetAttribute=lambda number, attribute, _: give(number, {75: 8, 76: 7}[attribute]),
    )
    monkeypatch.setattr(host, "count_nvidia_gpus", lambda: 2)
    monkeypatch.setattr(ctypes, "CDLL", lambda _: driver)
    root = system({"proc/driver/nvidia/version": "NVRM version: NVIDIA UNIX x86_64 Kernel Module  560.35.03  Fri"})
    (found,) = hardware.check_gpus(root)
    assert found.text.endswith("; Second, 8 GB, compute capability 8.7; driver 560.35.03 for CUDA 12.6")


@pytest.mark.parametrize(("kind", "level"), [("0x030000", "warning"), ("0x040300", "note")])
def test_a_graphics_card_without_a_driver(system, kind, level):
    root = system({"sys/bus/pci/devices/1/vendor": "0x10de\n", "sys/bus/pci/devices/1/class": kind})
    assert hardware.check_gpus(root)[0].level == level


@pytest.mark.parametrize(
    ("release", "sees_system", "level", "words"),
    [
        (JETPACK_6, "true", "ok", "Orin NX, Jetson Linux 36.4.3 (JetPack 6)"),
        (JETPACK_6, "false", "warning", "venv --system-site-packages"),
        ("# R35 (release), REVISION: 4.1, GCID: 1", "true", "warning", "needs JetPack 6"),
    ],
)
def test_jetson(system, monkeypatch, release, sees_system, level, words):
    assert hardware.check_jetson(system({})) == []
    settings = f"include-system-site-packages = {sees_system}"
    root = system({"etc/nv_tegra_release": release, "proc/device-tree/model": "Orin NX\0", "pyvenv.cfg": settings})
    monkeypatch.setattr(sys, "prefix", str(root))
    (found,) = hardware.check_jetson(root)
    assert (found.level, words in as_text([found])) == (level, True)


def test_rival_packages_leave_the_one_that_was_added(system, monkeypatch):
    monkeypatch.syspath_prepend(system({"onnxruntime_gpu-1.0.dist-info/METADATA": "Name: onnxruntime-gpu"}))
    (found,) = [found for found in software.check_conflicts() if "onnxruntime" in found.text]
    assert "uninstall -y onnxruntime-gpu onnxruntime &&" in found.fix
    assert found.fix.endswith("--force-reinstall onnxruntime-gpu")


def test_numpy_2_matters_only_beside_ros(system, monkeypatch):
    monkeypatch.setattr(software, "jetson_release", lambda: None)
    monkeypatch.setattr(np, "__version__", "2.2.6")
    assert summary(software.check_libraries()) == "Nothing needs fixing."
    monkeypatch.setenv("ROS_DISTRO", "humble")
    assert "'numpy<2'" in software.check_libraries()[-1].fix


@pytest.mark.parametrize(("gpus", "level", "fix"), [(0, "note", ""), (1, "warning", "get it")])
def test_tensorrt_is_missed_only_beside_a_gpu(monkeypatch, gpus, level, fix):
    monkeypatch.setattr(host, "count_nvidia_gpus", lambda: gpus)
    monkeypatch.setattr(software, "probe", lambda _: Availability(reason="It is missing", fix="get it"))
    (found,) = software.check_backend("tensorrt")
    assert (found.level, found.fix) == (level, fix)


def test_ros_from_unsourced_to_complete(system, monkeypatch):
    root = system({"opt/ros/jazzy/setup.bash": ""})
    assert ros.check_ros(root)[0].fix == f"source {root}/opt/ros/jazzy/setup.bash"
    monkeypatch.setenv("ROS_DISTRO", "jazzy")
    monkeypatch.setitem(sys.modules, "rclpy.utilities", None)
    assert "rclpy does not load" in ros.check_ros(root)[0].text
    utilities = SimpleNamespace(get_rmw_implementation_identifier=lambda: "rmw_cyclonedds_cpp")
    monkeypatch.setitem(sys.modules, "rclpy.utilities", utilities)
    monkeypatch.setattr(ros, "find_spec", lambda name: name != "vision_msgs")
    assert ros.check_ros(root)[0].fix == "sudo apt install ros-jazzy-vision-msgs"
    monkeypatch.setattr(ros, "find_spec", bool)
    (found,) = ros.check_ros(root)
    assert (found.level, found.text) == ("ok", "jazzy with rmw_cyclonedds_cpp")


@pytest.mark.parametrize(
    ("limit", "distro", "level"), [(2**22, "jazzy", "ok"), (2**22 - 1, "jazzy", "warning"), (212992, "", "note")]
)
def test_socket_buffers(system, monkeypatch, limit, distro, level):
    monkeypatch.setenv("ROS_DISTRO", distro)
    found, _ = ros.check_buffers(system({"proc/sys/net/core/rmem_max": f"{limit}\n"}))
    assert (found.level, "net.core.rmem_max" in found.fix) == (level, level != "ok")


@pytest.mark.parametrize(
    ("precision", "wrong", "level"),
    [("float32", 1, "ok"), ("float32", 2, "error"), ("int8", 30, "ok"), ("int8", 150, "error")],
)
def test_int8_may_differ_more_than_float32(precision, wrong, level):
    setup = Setup("street", "openvino", "cpu", precision)
    assert verify.compare(setup, np.arange(1000) < wrong, setup, np.zeros(1000)).level == level


@pytest.mark.parametrize(
    ("fault", "level", "words"),
    [(1, "ok", "100.00% of pixels agree"), (-1, "error", ": 0.00% of pixels agree"), (np.nan, "error", "NaN")],
)
def test_verify_finds_a_backend_that_computes_wrongly(system, monkeypatch, tmp_path, still, fault, level, words):
    for module in (sweep, verify):
        monkeypatch.setattr(module, "isolated", lambda call: call())
    sound = OpenVinoRunner.logits
    monkeypatch.setattr(OpenVinoRunner, "logits", lambda runner, rgb: fault * sound(runner, rgb))
    model = str(colour_model(tmp_path / "colours.onnx", ["red", "green", "blue"]))
    reference, compared, *_ = verify.verify(model, None, ["openvino", "onnxruntime"], still)
    assert reference.text.startswith("onnxruntime cpu float32: the reference")
    assert (compared.facts["backend"], compared.level, words in compared.text) == ("openvino", level, True)


def test_verify_waits_for_broken_libraries():
    findings = [Finding("libraries", "error", ""), Finding("openvino", "ok", "", facts={"usable": True})]
    assert summary(checkup.check_masks(findings, "street", None, None)) == "1 error."


def test_broken_runtimes_are_reported_and_the_rest_verified(system, monkeypatch, tmp_path, still):
    broken = {
        "site/openvino.py": "import os; print('noise', flush=True); os.kill(os.getpid(), 9)",
        "site/torch.py": "raise ModuleNotFoundError('no torch here')",
    }
    monkeypatch.setenv("PYTHONPATH", str(system(broken) / "site"), prepend=":")
    model = colour_model(tmp_path / "colours.onnx", ["red", "green", "blue"])
    report = json.loads(seg("doctor", "--json", "--verify", "-m", model, "--input", still, status=1).stdout)
    found = {entry["topic"]: entry for entry in reversed(report["findings"])}
    levels = {topic: found[topic]["level"] for topic in ("openvino", "pytorch", "libraries", "verify")}
    assert levels == {"openvino": "error", "pytorch": "note", "libraries": "ok", "verify": "ok"}
    assert "ended its process" in found["openvino"]["text"]
    assert "--force-reinstall openvino" in found["openvino"]["fix"]
    assert "[train]" in found["pytorch"]["fix"]
    assert not report["ok"]


def test_options_of_verify_are_not_ignored():
    assert "--verify" in refusal("doctor", "-m", "street")
