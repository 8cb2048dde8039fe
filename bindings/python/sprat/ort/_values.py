"""ONNX Runtime's ways to describe and to hold values."""

import ctypes
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

import sprat
from sprat import _native
from sprat._description import Spec

_ONNX_NAMES = {"float32": "float", "float64": "double", "object": "string"}


def _element_name(dtype: np.dtype[Any] | None) -> str:
    if dtype is None:
        return "undefined"
    return _ONNX_NAMES.get(dtype.name, dtype.name.replace("_", ""))


def _type_name(spec: Spec) -> str:
    if isinstance(spec, sprat.TensorSpec):
        return f"tensor({_element_name(spec.dtype)})"
    if spec.kind == "map":
        return f"map({_element_name(spec.dtype)},{_type_name(spec.element)})"
    return f"{'seq' if spec.kind == 'sequence' else spec.kind}({_type_name(spec.element)})"


@dataclass(frozen=True)
class NodeArg:
    name: str
    type: str
    shape: list[int | str | None]

    @classmethod
    def of(cls, spec: Spec) -> Self:
        return cls(spec.name, _type_name(spec), list(spec.shape or ()))


@dataclass(frozen=True)
class ModelMetadata:
    custom_metadata_map: dict[str, str]
    producer_name: str
    domain: str
    description: str
    graph_name: str
    graph_description: str
    version: int

    @classmethod
    def of(cls, model: sprat.Model) -> Self:
        header = model.header
        texts = ("producer_name", "domain", "doc_string", "graph_name", "graph_doc_string")
        producer, domain, description, name, about = (header.get(key, "") for key in texts)
        version = int(header.get("model_version", 0))
        return cls(model.metadata, producer, domain, description, name, about, version)


def _to_dtype(element_type: DTypeLike | int) -> np.dtype[Any]:
    if not isinstance(element_type, int):
        return np.dtype(element_type)
    dtype = _native.numpy_dtype(_native.dtype_name(element_type))
    if dtype is None:
        raise sprat.InputError(f"{element_type} is not the number of an element type")
    return dtype


def array_at(
    device_type: str, element_type: DTypeLike | int, shape: Sequence[int], address: int
) -> NDArray[Any]:
    """Views the caller's memory, which must outlive the view."""
    if device_type != "cpu":
        raise sprat.DeviceError(
            f"an address on {device_type} cannot be bound; pass the tensor to sprat.Model.run"
        )
    dtype = _to_dtype(element_type)
    memory = (ctypes.c_byte * (math.prod(shape) * dtype.itemsize)).from_address(address)
    return np.frombuffer(memoryview(memory), dtype).reshape(shape)


class OrtValue:
    """A value in the host's memory, whichever device it was asked for on."""

    def __init__(self, value: Any) -> None:
        self.value = value

    @classmethod
    def ortvalue_from_numpy(
        cls, array: NDArray[Any], /, device_type: str = "cpu", device_id: int = 0
    ) -> Self:
        """Shares the array's memory on the CPU, and is a copy for any other device."""
        _native.refuse_masked(array, "array")
        return cls(np.asarray(array, order="C") if device_type == "cpu" else array.copy())

    @classmethod
    def ortvalue_from_shape_and_type(
        cls,
        shape: Sequence[int],
        element_type: DTypeLike | int,
        device_type: str = "cpu",
        device_id: int = 0,
    ) -> Self:
        return cls(np.zeros(shape, _to_dtype(element_type)))

    @classmethod
    def from_dlpack(cls, data: Any, /) -> Self:
        return cls(np.from_dlpack(data))

    def numpy(self) -> NDArray[Any]:
        if not isinstance(self.value, np.ndarray):
            raise sprat.UsageError("the value is not a tensor")
        return self.value

    def update_inplace(self, data: "NDArray[Any] | OrtValue") -> None:
        array, given = self.numpy(), np.asarray(data)
        _native.refuse_masked(data, "data", given.ndim)
        if (given.dtype, given.size) != (array.dtype, array.size):
            raise sprat.InputError(
                f"{given.size} of {given.dtype} cannot replace {array.size} of {array.dtype}"
            )
        array[...] = given.reshape(array.shape)

    def shape(self) -> list[int]:
        return list(self.numpy().shape)

    def data_type(self) -> str:
        if self.is_tensor_sequence() and self.value:
            return f"seq({OrtValue(self.value[0]).data_type()})"
        return f"tensor({_element_name(self.numpy().dtype)})"

    def element_type(self) -> int:
        """The type's number in ONNX."""
        name = self.numpy().dtype.name
        return _native.dtype_number("string" if name == "object" else name)

    def data_ptr(self) -> int:
        return self.numpy().ctypes.data

    def tensor_size_in_bytes(self) -> int:
        return self.numpy().nbytes

    def device_name(self) -> str:
        return "cpu"

    def has_value(self) -> bool:
        return self.value is not None

    def is_tensor(self) -> bool:
        return isinstance(self.value, np.ndarray)

    def is_tensor_sequence(self) -> bool:
        return isinstance(self.value, list) and all(isinstance(x, np.ndarray) for x in self.value)

    def is_sparse_tensor(self) -> bool:
        return False

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.numpy(), dtype) if copy else np.asarray(self.numpy(), dtype)

    def __dlpack__(self, **options: Any) -> object:
        return self.numpy().__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.numpy().__dlpack_device__()
