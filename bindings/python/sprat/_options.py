import operator
from dataclasses import dataclass
from pathlib import Path

from sprat import _native
from sprat._devices import find_packages
from sprat._errors import InputError, UsageError
from sprat._shapes import Range


@dataclass(frozen=True)
class Options:
    """The keywords of `load` that a model is pickled with."""

    threads: int | None
    optimize: bool
    memory_limit: int | None
    device: str
    precision: str
    cache: Path | bool
    outputs: tuple[str, ...] | None = None
    shapes: dict[str, list[Range]] | None = None
    warmup: int = 0
    calibration: Path | None = None

    def to_native(self) -> _native.ModelOptions:
        options = _native.ModelOptions()
        options.threads = _count("threads", self.threads, bits=31)
        options.optimize = bool(self.optimize)
        options.memory_limit = _count("memory_limit", self.memory_limit, bits=64)
        options.device = self.device
        options.precision = self.precision
        if self.cache is not True:
            options.cache = "" if self.cache is False else self.cache
        if self.outputs == ():
            raise UsageError("outputs is empty; None stands for the model's own")
        if not all(isinstance(name, str) for name in self.outputs or ()):
            raise TypeError(f"outputs takes tensors' names, not {self.outputs}")
        options.outputs = list(self.outputs or ())
        for name, axes in (self.shapes or {}).items():
            options.set_shape(name, axes)
        for text in (self.device, self.precision, *(self.outputs or ()), *(self.shapes or ())):
            if "\0" in text:  # C would read only what comes before it.
                raise InputError(f"{text!r} is not a name")
        if self.calibration is not None:
            options.calibration = self.calibration
        options.warmup = operator.index(self.warmup)
        if self.device != "cpu":
            find_packages()
        return options


def _count(name: str, value: int | None, bits: int) -> int:
    """The number for a C field, in which zero stands for the default."""
    if value is None:
        return 0
    if not 0 < value < 2**bits:
        raise UsageError(f"{name} must be positive and below 2**{bits}, not {value}")
    return operator.index(value)
