from collections.abc import Callable, Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Protocol, TypeAlias, type_check_only

import numpy as np
from numpy.typing import ArrayLike

@type_check_only
class SupportsDLPack(Protocol):
    def __dlpack__(self) -> object: ...

_Input: TypeAlias = ArrayLike | SupportsDLPack | Sequence[_Input] | Mapping[Any, Any] | None
_Inputs: TypeAlias = Mapping[str, _Input] | Sequence[_Input] | _Input

class SourceOptions:
    external_data: Path
    allow_native_code: bool
    hexagon_debug_level: int

class Source:
    @staticmethod
    def from_path(path: Path, options: SourceOptions) -> Source: ...
    @staticmethod
    def from_bytes(data: bytes, options: SourceOptions) -> Source: ...
    def inspect(self) -> str: ...

class ModelOptions:
    threads: int
    optimize: bool
    memory_limit: int
    device: str
    precision: str
    cache: Path | str | None
    outputs: list[str]
    warmup: int
    calibration: Path
    def set_shape(self, name: str, axes: list[tuple[int, int, int]]) -> None: ...

class StopFlag:
    is_set: bool

class Model:
    def __init__(self, source: Source, options: ModelOptions) -> None: ...
    def run(
        self,
        inputs: _Inputs,
        *,
        outputs: Iterable[str] | None = None,
        out: Mapping[str, Any] | None = None,
        timeout: float | None = None,
        stop: StopFlag | None = None,
    ) -> dict[str, Any]: ...
    def _profile(self, inputs: _Inputs) -> str: ...
    def _placement(self) -> str: ...
    def _statistics(self) -> str: ...
    def _info(self) -> dict[str, Any]: ...
    def _close(self) -> None: ...

def version() -> str: ...
def devices(kind: str | None) -> str: ...
def add_package_folder(folder: str) -> None: ...
def register_operator(
    domain: str,
    name: str,
    inputs: Sequence[int],
    outputs: Sequence[int],
    bind: Callable[[Mapping[str, Any]], Callable[..., Any] | str],
) -> None: ...
def unregister_operator(domain: str, name: str) -> None: ...
def load_operators(path: str | PathLike[str]) -> None: ...
def string_hash(text: bytes, fast: bool) -> int: ...
def dtype_name(number: int) -> str: ...
def dtype_number(name: str) -> int: ...
def numpy_dtype(name: str) -> np.dtype[Any] | None: ...
