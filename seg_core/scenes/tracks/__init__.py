"""Railway and tram tracks, painted in perspective onto the ground of real pictures, with their labels."""

from seg_core.scenes.tracks.bands import Surface
from seg_core.scenes.tracks.layouts import Layout, read_layouts
from seg_core.scenes.tracks.painting import paint_tracks

__all__ = ["Layout", "Surface", "paint_tracks", "read_layouts"]
