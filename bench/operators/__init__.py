"""Every operator alone, on small and on large tensors, beside ONNX Runtime."""
