"""Labelled data sets and their classes."""
