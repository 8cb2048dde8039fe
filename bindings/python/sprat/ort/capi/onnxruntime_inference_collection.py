"""Where programs that annotate their types find these classes in ONNX Runtime."""

from sprat.ort._binding import IOBinding
from sprat.ort._session import InferenceSession
from sprat.ort._values import OrtValue

__all__ = ["IOBinding", "InferenceSession", "OrtValue"]
