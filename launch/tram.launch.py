"""A tram's camera perception: segment.launch.py, and all its arguments, with the tram's parameters."""

from pathlib import Path

from ament_index_python.packages import get_package_share_directory
from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource


def generate_launch_description() -> LaunchDescription:
    share = Path(get_package_share_directory("seg_ros"))
    return LaunchDescription(
        [
            DeclareLaunchArgument(
                "params_file", default_value=str(share / "params/tram.yaml"), description="The tram's parameter file."
            ),
            IncludeLaunchDescription(PythonLaunchDescriptionSource(str(share / "launch/segment.launch.py"))),
        ]
    )
