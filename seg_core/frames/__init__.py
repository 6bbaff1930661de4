"""Camera bytes to RGB, and camera geometry."""
