"""ONNX Runtime's names for its errors, each for the class that Sprat raises in that case."""

import sprat

Fail = RuntimeException = sprat.Error
InvalidArgument = sprat.InputError
NoSuchFile = InvalidProtobuf = InvalidGraph = NotImplemented = sprat.ModelError
EPFail = sprat.DeviceError
