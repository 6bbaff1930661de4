"""Overlays and legends."""
