"""ONNX Runtime's sessions, to time or to judge by."""

from pathlib import Path
from typing import Any

import onnxruntime


def onnxruntime_session(path: Path | bytes, threads: int = 0, *, exact: bool) -> Any:
    """Without VNNI its default int8 kernels saturate; `exact` turns those off."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    options.add_session_config_entry("session.x64quantprecision", str(int(exact)))
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
