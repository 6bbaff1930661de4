"""The renderer (calibrated camera + 3D scene -> picture, true mask, depth) and its procedural scenes."""
