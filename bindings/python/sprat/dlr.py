"""DLR's Python interface: `from sprat import dlr` in place of `import dlr`.

Making a `DLRModel` is consent to run native code in the model's files.
"""

import ctypes
import os
import threading
import weakref
from collections.abc import Mapping
from ctypes import byref, c_bool, c_char_p, c_int, c_int64, c_void_p
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sprat import _native, _paths
from sprat._devices import find_packages
from sprat._errors import Error
from sprat._source import StrPath

__all__ = ["DLRError", "DLRModel", "library_path"]

_Array: TypeAlias = NDArray[Any]
_DEVICE_TYPES = {"cpu": 1, "gpu": 2, "opencl": 4}


class DLRError(Error):
    """A failure to load or run a `DLRModel`."""


def library_path() -> str:
    """The libdlr.so inside this package."""
    return str(Path(_paths.library_path()).with_name("libdlr.so"))


_library = ctypes.CDLL(library_path())
_library.DLRGetLastError.restype = c_char_p


def _check(status: int) -> None:
    if status != 0:
        raise DLRError(_library.DLRGetLastError().decode(errors="backslashreplace"))


def _version() -> str:
    version = c_char_p()
    _check(_library.GetDLRVersion(byref(version)))
    return os.fsdecode(version.value or b"")


__version__ = _version()


def _address(array: _Array) -> c_void_p:
    return c_void_p(array.__array_interface__["data"][0])


class DLRModel:
    """A compiled model's folder, or a file or folder of any other format that Sprat reads.

    `dev_type` is "cpu", "gpu" or "opencl". `error_log_file` and `use_default_dlr` have no effect:
    errors are raised, not logged, and a libdlr.so in the model's folder is never opened.
    """

    def __init__(
        self,
        model_path: StrPath,
        dev_type: str | None = "cpu",
        dev_id: int | None = 0,
        error_log_file: StrPath | None = None,
        use_default_dlr: bool = False,
    ) -> None:
        if not Path(model_path).exists():
            raise ValueError(f"model_path {model_path} doesn't exist")
        device = _DEVICE_TYPES.get(dev_type or "cpu")
        if device is None:
            raise DLRError(f'dev_type is {dev_type!r}, but must be "cpu", "gpu" or "opencl"')
        find_packages()
        self._lock = threading.Lock()
        self._handle = byref(c_void_p())
        _check(_library.CreateDLRModel(self._handle, os.fsencode(model_path), device, dev_id or 0))
        # At exit a daemon thread may still be in a run.
        weakref.finalize(self, _library.DeleteDLRModel, self._handle).atexit = False

        self.model_path = model_path
        self.backend = self._text("GetDLRBackend")
        self.num_inputs = self._number("GetDLRNumInputs")
        self.num_weights = self._number("GetDLRNumWeights")
        self.num_outputs = self._number("GetDLRNumOutputs")
        self.input_names = self._texts("GetDLRInputName", self.num_inputs)
        self.weight_names = self._texts("GetDLRWeightName", self.num_weights)
        named = self.num_outputs if self.has_metadata() else 0
        self.output_names = self._texts("GetDLROutputName", named)
        self.input_shapes: dict[str, tuple[int, ...]] = {}
        self.output_shapes = [self._output_shape(index) for index in range(self.num_outputs)]
        self._types = {
            name: self._type_and_size(name)[0] for name in self.input_names + self.weight_names
        }
        self._output_types: list[np.dtype[Any] | None] = []

    def run(self, input_values: _Array | Mapping[str, _Array]) -> list[_Array]:
        """Runs on one array, for the first input, or on a dict. Other inputs stay as last set."""
        if isinstance(input_values, np.ndarray | np.generic):
            input_values = dict.fromkeys(self.input_names[:1], input_values)
        elif not isinstance(input_values, Mapping):
            raise ValueError(
                f"input_values is an array or a dict, not {type(input_values).__name__}"
            )
        with self._lock:
            for name, value in input_values.items():
                self._set_input(name, value)
            _check(_library.RunDLRModel(self._handle))
            # Files declare fixed shapes even for outputs whose size depends on the data.
            self.output_shapes = [self._output_shape(i) for i in range(self.num_outputs)]
            if not self._output_types:
                self._output_types = [_native.numpy_dtype(t) for t in self.get_output_dtypes()]
            return [self._output(index) for index in range(self.num_outputs)]

    def get_input(self, name: str, shape: ArrayLike | None = None) -> _Array:
        """The elements of an input or a weight; by default, in the shape that it was set with."""
        self._type_of(name)
        with self._lock:
            if shape is None and name not in self.input_shapes:
                raise ValueError(f'"{name}" has not been set, so its shape must be given')
            dtype, size = self._type_and_size(name)
            elements = np.empty(max(size, 0), dtype)
            _check(_library.GetDLRInput(self._handle, os.fsencode(name), _address(elements)))
            return elements.reshape(self.input_shapes[name] if shape is None else np.array(shape))

    def get_input_names(self) -> list[str]:
        return self.input_names

    def get_output_names(self) -> list[str]:
        """Empty for a compiled model with no .meta file."""
        return self.output_names

    def get_input_dtypes(self) -> list[str]:
        return self._texts("GetDLRInputType", self.num_inputs)

    def get_output_dtypes(self) -> list[str]:
        return self._texts("GetDLROutputType", self.num_outputs)

    def get_input_name(self, index: int) -> str:
        return self._text("GetDLRInputName", index)

    def get_output_name(self, index: int) -> str:
        return self._text("GetDLROutputName", index)

    def get_input_dtype(self, index: int) -> str:
        return self._text("GetDLRInputType", index)

    def get_output_dtype(self, index: int) -> str:
        return self._text("GetDLROutputType", index)

    def has_metadata(self) -> bool:
        answer = c_bool()
        _check(_library.GetDLRHasMetadata(self._handle, byref(answer)))
        return answer.value

    def get_version(self) -> str:
        """The release of DLR whose interface this is."""
        return __version__

    def _number(self, function: str) -> int:
        number = c_int()
        _check(getattr(_library, function)(self._handle, byref(number)))
        return number.value

    def _text(self, function: str, *index: int) -> str:
        text = c_char_p()
        _check(getattr(_library, function)(self._handle, *map(c_int, index), byref(text)))
        return os.fsdecode(text.value or b"")

    def _texts(self, function: str, count: int) -> list[str]:
        return [self._text(function, index) for index in range(count)]

    def _type_and_size(self, name: str) -> tuple[np.dtype[Any], int]:
        text, size = c_char_p(), c_int64()
        function = _library.SpratGetDLRInputTypeAndSize
        _check(function(self._handle, os.fsencode(name), byref(text), byref(size)))
        return np.dtype(_native.numpy_dtype(os.fsdecode(text.value or b""))), size.value

    def _type_of(self, name: str) -> np.dtype[Any]:
        if name not in self._types:
            raise ValueError(f"{name} is not a valid input name; they are {self.input_names}")
        return self._types[name]

    def _set_input(self, name: str, value: _Array) -> None:
        dtype = self._type_of(name)
        given = np.asarray(value)
        _native.refuse_masked(value, name, given.ndim)
        # As in DLR, only float32 is converted to.
        if given.dtype != dtype and dtype != np.float32 and given.dtype.name != dtype.name:
            raise ValueError(f'input "{name}" is {given.dtype}, but the model takes {dtype}')
        array = np.asarray(given, dtype, order="C")
        sizes = (c_int64 * array.ndim)(*array.shape)
        key = os.fsencode(name)
        _check(_library.SetDLRInput(self._handle, key, sizes, _address(array), array.ndim))
        self.input_shapes[name] = array.shape

    def _output_shape(self, index: int) -> NDArray[np.int64]:
        rank = c_int()
        _check(_library.GetDLROutputSizeDim(self._handle, index, byref(c_int64()), byref(rank)))
        sizes = (c_int64 * rank.value)()
        _check(_library.GetDLROutputShape(self._handle, index, sizes))
        return np.array(sizes[:], np.int64)

    def _output(self, index: int) -> _Array:
        output = np.empty(self.output_shapes[index], self._output_types[index])
        _check(_library.GetDLROutput(self._handle, index, _address(output)))
        return output
