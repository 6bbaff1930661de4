"""The analyses of the SwiftNet thesis. Each gives a `Finding`: figures, a plot and a few lines of text."""
