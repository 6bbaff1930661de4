"""The model file, and its graph fitted to a size and a precision."""
