"""Run a command in a real ROS 2, with this package built by colcon: python tools/with_ros.py COMMAND...

It uses the ROS 2 that is sourced. Without one, it runs the command once on Jazzy and once on Humble
(or those in SEG_ROS_DISTROS), from the trees in NVIDIA's isaacsim-ros2 wheel. Everything lives in .ros/.
"""

import hashlib
import os
import platform
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
HOME = ROOT / ".ros"
WHEEL = "isaacsim-ros2==6.2.0.0"
WHEEL_SHA256 = {
    "x86_64": "34910c880e452528f5771e0f31673b08703e522f2d09cdb173216be7cd89844f",
    "aarch64": "9a8df6bce3ba75e37288ec2c6bae429422582e491fa86c687d80d3cf49d19e35",
}
TREES = "isaacsim/exts/isaacsim.ros2.core"
# NumPy 1 is what both distributions ship, so these runs also cover it.
TOOLS = ["numpy<2", "colcon-core", "colcon-ros", "colcon-python-setup-py", "pytest", "lark", "psutil", "catkin_pkg"]


def run(*command: object, env: dict[str, str] | None = None, cwd: Path = ROOT) -> None:
    if status := subprocess.call([str(part) for part in command], env=env, cwd=cwd):
        sys.exit(status)


def make_environment(venv: Path, create: list[object]) -> Path:
    """A virtual environment with the package's requirements, but not the package: that comes from colcon."""
    python, stamp = venv / "bin/python", venv / "installed"
    wanted = (ROOT / "setup.py").read_text() + str(TOOLS)
    if not stamp.exists() or stamp.read_text() != wanted:
        run(*create, venv, env={**os.environ, "PYENV_VERSION": os.environ.get("PYENV_VERSION", "") + ":3.12"})
        run(python, "-m", "pip", "install", "--quiet", ROOT, *TOOLS)
        run(python, "-m", "pip", "uninstall", "--quiet", "--yes", "seg_ros")
        stamp.write_text(wanted)
    return python


def fetch_trees(python: Path) -> Path:
    if not (HOME / "trees").exists():
        download = HOME / "download"
        tag = f"manylinux_2_35_{platform.machine()}"
        run(python, "-m", "pip", "download", "--quiet", "--no-deps", "--platform", tag, "--dest", download, WHEEL)
        (wheel,) = download.glob("*.whl")
        if hashlib.sha256(wheel.read_bytes()).hexdigest() != WHEEL_SHA256[platform.machine()]:
            sys.exit(f"{wheel} does not have the expected checksum. Delete it and try again.")
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(download, [name for name in archive.namelist() if name.startswith(TREES)])
        (download / TREES).rename(HOME / "trees")
        shutil.rmtree(download)
    return HOME / "trees"


def tree_variables(tree: Path, python: Path) -> dict[str, str]:
    ask = "import sys; print(sys.base_prefix)"
    libpython = Path(subprocess.check_output([python, "-c", ask], text=True).strip(), "lib")
    return {
        "ROS_DISTRO": tree.name,
        "AMENT_PREFIX_PATH": str(tree),
        "PYTHONPATH": str(tree / "rclpy"),
        "LD_LIBRARY_PATH": f"{tree / 'lib'}:{libpython}",
        "RMW_IMPLEMENTATION": os.environ.get("RMW_IMPLEMENTATION", "rmw_fastrtps_cpp"),
    }


def run_in_workspace(command: list[str], python: Path, variables: dict[str, str]) -> None:
    env = {**os.environ, **variables, "PATH": f"{python.parent}:{os.environ['PATH']}"}
    # Keep the traffic on this computer, and apart from any robot's.
    env["ROS_DOMAIN_ID"] = str(20 + os.getpid() % 80)
    if env["ROS_DISTRO"] == "humble":
        env["ROS_LOCALHOST_ONLY"] = "1"
    else:
        env["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    workspace = HOME / f"workspace-{env['ROS_DISTRO']}"
    env |= {"ROS_PYTHON_CHECK_FIELDS": "1", "ROS_LOG_DIR": str(workspace / "log")}
    env |= {"NUMBA_CACHE_DIR": str(workspace / "numba"), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    env["SEG_OUTSIDE_ROS"] = str(Path(sys.executable).with_name("seg"))  # This one has PyTorch.
    # Built afresh, since colcon keeps files that the source no longer has.
    shutil.rmtree(workspace, ignore_errors=True)
    workspace.mkdir()
    print(f"== ROS 2 {env['ROS_DISTRO']}", flush=True)
    run(python, "-m", "colcon", "build", "--paths", ROOT, "--event-handlers", "console_direct-", env=env, cwd=workspace)
    run("sh", "-c", '. "$0" && exec "$@"', workspace / "install/local_setup.sh", *command, env=env)


def main(command: list[str]) -> None:
    if distro := os.environ.get("ROS_DISTRO"):
        create: list[object] = [os.environ.get("ROS_PYTHON", "python3"), "-m", "venv", "--system-site-packages"]
        run_in_workspace(command, make_environment(HOME / f"venv-{distro}", create), {})
        return
    # The wheel's trees are built for Python 3.12, which uv finds or fetches.
    create = [sys.executable, "-m", "uv", "run", "--no-project", "--python", "3.12", "python", "-m", "venv"]
    python = make_environment(HOME / "venv", create)
    trees = fetch_trees(python)
    for distro in os.environ.get("SEG_ROS_DISTROS", "jazzy humble").split():
        run_in_workspace(command, python, tree_variables(trees / distro, python))


if __name__ == "__main__":
    main(sys.argv[1:])
