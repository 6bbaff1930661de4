"""`seg bench`."""
