"""Masks from any camera. This file imports only ROS: `ros2 launch` may run outside the nodes' environment."""

import difflib
import os
from pathlib import Path

from ament_index_python.packages import get_package_share_directory
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.conditions import evaluate_condition_expression
from launch.events.process import ProcessExited
from launch.logging import get_logger
from launch.substitutions import TextSubstitution
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

ARGUMENTS = {
    "image": ("image", "The camera topic: sensor_msgs Image or CompressedImage."),
    "camera_info": ("camera_info", "The calibration topic, if it is not beside the camera topic."),
    "source": ("", "A video, a folder of pictures, or demo, to play into the camera topic."),
    "model": ("", "A shipped model's name or a model file, in place of the parameter file's."),
    "size": ("", "The network's size, such as 640x384, in place of the parameter file's."),
    "backend": ("", "openvino, onnxruntime, tensorrt or pytorch, in place of the parameter file's."),
    "precision": ("", "int8, float16 or float32, in place of the parameter file's."),
    "device": ("", "cpu, cuda, cuda:1 or an OpenVINO device, in place of the parameter file's."),
    "threads": ("", "The number of threads, in place of the parameter file's."),
    "params_file": ("", "A parameter file; start from a copy of params/tram.yaml."),
    "namespace": ("", "The namespace of the nodes and their topics."),
    "use_sim_time": ("false", "Follow /clock."),
    "required": ("true", "End the whole launch, with an error, if a node fails."),
}


def _middleware_environment(outside_camera: bool) -> dict[str, str]:
    """Fast DDS loses large messages with its default shared memory. A profile of the user's own comes first."""
    own = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE", "FASTDDS_BUILTIN_TRANSPORTS")
    if any(os.environ.get(name) for name in own) or Path("DEFAULT_FASTRTPS_PROFILES.xml").exists():
        return {}
    # A profile's transports are added to those that ROS sets up, so the usual one would undo these limits.
    local = os.environ.get("ROS_LOCALHOST_ONLY") == "1"
    if os.environ.get("ROS_DISTRO") != "humble":
        local |= os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE") == "LOCALHOST"
    # With small socket buffers, UDP would lose as many frames as the camera's shared memory does.
    limit = Path("/proc/sys/net/core/rmem_max")  # Some containers hide it.
    receiver = outside_camera and limit.exists() and int(limit.read_text()) >= 4 * 2**20
    profile = f"fastdds{'-receiver' * receiver}{'-localhost' * local}.xml"
    return {own[0]: str(Path(get_package_share_directory("seg_ros"), "params", profile))}


def _fail_with_node(event: ProcessExited, context: LaunchContext) -> None:
    # Raising is the only way to give `ros2 launch` an exit status other than 0.
    if event.returncode and not context.is_shutdown:
        raise RuntimeError(f"{event.process_name} has failed; its message is above.")


def _nodes(context: LaunchContext) -> list[Node]:
    given = context.launch_configurations
    # Not an error, because the arguments of a launch file that includes this one are here too.
    for name in given.keys() - ARGUMENTS.keys():
        for meant in difflib.get_close_matches(name.lower(), ARGUMENTS, n=1, cutoff=0.7):
            get_logger("seg_ros").warning(f"seg_ros ignores the argument '{name}'. Did you mean '{meant}'?")

    def is_set(name: str) -> bool:
        return bool(evaluate_condition_expression(context, [TextSubstitution(text=given[name])]))

    def node(name: str, *texts: str) -> Node:
        # Typed, or a path such as 2024 would arrive as a number.
        parameters = {
            key: ParameterValue(TextSubstitution(text=given[key]), value_type=str) for key in texts if given[key]
        }
        return Node(
            package="seg_ros",
            executable=name,
            name=name,
            namespace=given["namespace"],
            parameters=[{**parameters, "use_sim_time": is_set("use_sim_time")}],
            remappings=[(topic, given[topic]) for topic in ("image", "camera_info")],
            additional_env=_middleware_environment(outside_camera=not given["source"]),
            output="screen",
            on_exit=_fail_with_node if is_set("required") else None,
        )

    segmenter = node("segmenter", "params_file", "model", "size", "backend", "precision", "device", "threads")
    return [segmenter, node("player", "source")] if given["source"] else [segmenter]


def generate_launch_description() -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument(name, default_value=default, description=text)
        for name, (default, text) in ARGUMENTS.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=_nodes)])
