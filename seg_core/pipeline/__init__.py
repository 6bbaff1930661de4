"""A vehicle's settings and the scheduling of live frames."""
