"""Python functions as operators, under the names of onnxruntime_extensions.

>>> @onnx_op(inputs=[PyOp.dt_float], outputs=[PyOp.dt_float], attrs={"by": PyOp.dt_float})
... def Scale(x, by):
...     return x * by
"""

import functools
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Self

from sprat import _native
from sprat._attributes import bind
from sprat._errors import InputError, UsageError
from sprat._model import Model, load
from sprat._paths import library_path
from sprat._source import ModelSource

__all__ = [
    "Opdef",
    "OrtPyFunction",
    "PyCustomOpDef",
    "PyOp",
    "PyOrtFunction",
    "default_opset_domain",
    "enable_py_op",
    "get_library_path",
    "hash_64",
    "onnx_op",
]


class PyCustomOpDef:
    """Element types, numbered as in ONNX."""

    undefined = 0
    """Any type for an input or an attribute, and the first input's for an output."""

    dt_float = 1
    dt_uint8 = 2
    dt_int8 = 3
    dt_uint16 = 4
    dt_int16 = 5
    dt_int32 = 6
    dt_int64 = 7
    dt_string = 8
    dt_bool = 9
    dt_float16 = 10
    dt_double = 11
    dt_uint32 = 12
    dt_uint64 = 13
    dt_complex64 = 14
    dt_complex128 = 15
    dt_bfloat16 = 16


PyOp = PyCustomOpDef


class Opdef:
    """A function that is an operator of every model loaded after it. It can still be called."""

    def __init__(
        self,
        body: Callable[..., Any],
        *,
        op_type: str | None = None,
        inputs: Sequence[int] | None = None,
        outputs: Sequence[int] | None = None,
        attrs: Mapping[str, int] | Iterable[str] | None = None,
    ) -> None:
        functools.update_wrapper(self, body, updated=())
        self.body = body
        self.op_type = op_type or body.__name__
        domain, is_named, name = self.op_type.rpartition("::")
        self._key = (domain if is_named else default_opset_domain(), name)
        self._inputs = [PyOp.dt_float] if inputs is None else list(inputs)
        self._outputs = [PyOp.dt_float] if outputs is None else list(outputs)
        if not isinstance(attrs, Mapping):
            attrs = dict.fromkeys(attrs or (), PyOp.dt_string)
        self._attrs = dict(attrs)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.body(*arguments, **keywords)

    def __reduce__(self) -> str:
        """By name, as the function that it stands in for would be."""
        return getattr(self.body, "__qualname__", self.op_type)

    @staticmethod
    def declare(*misplaced: object, **definition: Any) -> Callable[[Callable[..., Any]], "Opdef"]:
        """A decorator that takes the keywords of `create`."""
        if misplaced:
            raise _BareDecoratorError("onnx_op needs its parentheses, and takes only keywords")
        return functools.partial(Opdef.create, **definition)

    @staticmethod
    def create(function: Callable[..., Any], **definition: Any) -> "Opdef":
        """Makes a function an operator, in place of any other of the same name.

        It gets read-only arrays by position and attributes by keyword, and returns an array or a
        tuple of them.

        Args:
            op_type: "Name" or "domain::Name"; by default the function's name.
            inputs, outputs: lists of PyOp's constants; by default one float.
            attrs: names with PyOp's constants, or only names, which are then strings.
        """
        operator = Opdef(function, **definition)
        _registry.add(operator)
        return operator

    def _register(self) -> None:
        binder = functools.partial(bind, self.body, len(self._inputs), self._attrs)
        _native.register_operator(*self._key, self._inputs, self._outputs, binder)


class _BareDecoratorError(UsageError, RuntimeError):
    """onnxruntime_extensions raises a RuntimeError for this."""


class _Registry:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._operators: dict[tuple[str, str], Opdef] = {}
        self._is_enabled = True

    def add(self, operator: Opdef) -> None:
        with self._lock:
            # Even if operators are off, so that a faulty definition fails where it is written.
            operator._register()
            self._operators[operator._key] = operator
            if not self._is_enabled:
                _native.unregister_operator(*operator._key)

    def enable(self, flag: bool) -> bool:
        with self._lock:
            was_enabled, self._is_enabled = self._is_enabled, flag
            for key, operator in self._operators.items() if flag != was_enabled else ():
                if flag:
                    operator._register()
                else:
                    _native.unregister_operator(*key)
            return was_enabled


_registry = _Registry()
onnx_op = Opdef.declare


def enable_py_op(enabled: bool) -> bool:
    """Turns Python operators on or off for later loads, and returns whether they were on."""
    return _registry.enable(bool(enabled))


def default_opset_domain() -> str:
    return "ai.onnx.contrib"


def get_library_path() -> str:
    """For `SessionOptions.register_custom_ops_library`, which `sprat.ort` does not need."""
    return library_path()


def hash_64(text: str | bytes, buckets: int, fast: bool) -> int:
    """The bucket that StringToHashBucket gives the text, or StringToHashBucketFast."""
    if buckets < 1:
        raise InputError(f"there must be at least one bucket, not {buckets}")
    encoded = text.encode(errors="surrogateescape") if isinstance(text, str) else text
    return _native.string_hash(encoded, bool(fast)) % int(buckets)


class OrtPyFunction:
    """A model as a function, from its inputs in order to its output or a tuple of them."""

    def __init__(self, path_or_model: ModelSource, cpu_only: bool | None = None) -> None:
        """It runs on the CPU, whatever `cpu_only` says."""
        self.model: Model = load(path_or_model)
        self.input_names = [spec.name for spec in self.model.inputs]
        self.output_names = [spec.name for spec in self.model.outputs]

    @classmethod
    def from_model(cls, path_or_model: ModelSource, cpu_only: bool | None = None) -> Self:
        return cls(path_or_model, cpu_only)

    def __call__(self, *inputs: Any, **named: Any) -> Any:
        if len(inputs) > len(self.input_names):
            raise InputError(f"{len(inputs)} inputs were given; the model takes {self.input_names}")
        outputs = self.model.run(dict(zip(self.input_names, inputs, strict=False)) | named)
        results = tuple(outputs.values())
        return results[0] if len(results) == 1 else results


PyOrtFunction = OrtPyFunction
