"""Models as people download or export them, checked against ONNX Runtime and timed beside it."""
