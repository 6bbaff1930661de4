"""Other people's ONNX models, made self-describing."""
