"""Sprat runs trained models.

>>> model = sprat.load("model.onnx")
>>> outputs = model.run({"x": array})
"""

from sprat import _native
from sprat._description import ContainerSpec, Description, TensorSpec, inspect
from sprat._devices import Device, Fallback, devices
from sprat._errors import (
    Cancelled,
    DeviceError,
    Error,
    InputError,
    LimitError,
    ModelError,
    UsageError,
)
from sprat._model import Model, load
from sprat._native import StopFlag, load_operators
from sprat._paths import include_dir, library_path
from sprat._profile import Profile, Step

__version__ = _native.version()

__all__ = [
    "Cancelled",
    "ContainerSpec",
    "Description",
    "Device",
    "DeviceError",
    "Error",
    "Fallback",
    "InputError",
    "LimitError",
    "Model",
    "ModelError",
    "Profile",
    "Step",
    "StopFlag",
    "TensorSpec",
    "UsageError",
    "devices",
    "include_dir",
    "inspect",
    "library_path",
    "load",
    "load_operators",
]
