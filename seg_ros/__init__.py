"""The ROS 2 nodes: thin adapters over seg_core."""
