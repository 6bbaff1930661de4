"""`ros2 launch`, for ROS 2 trees that lack the verb: python tools/ros2_launch.py tram.launch.py source:=demo"""

import sys
from pathlib import Path

from ament_index_python.packages import get_package_share_directory
from launch import LaunchDescription, LaunchService
from launch.actions import IncludeLaunchDescription
from launch.launch_description_sources import AnyLaunchDescriptionSource


def main(name: str, *arguments: str) -> int:
    source = AnyLaunchDescriptionSource(str(Path(get_package_share_directory("seg_ros"), "launch", name)))
    include = IncludeLaunchDescription(source, launch_arguments=[text.split(":=", 1) for text in arguments])
    service = LaunchService(noninteractive=True)
    service.include_launch_description(LaunchDescription([include]))
    return int(service.run())


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
