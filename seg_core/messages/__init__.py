"""ROS message layouts, without importing ROS."""
