from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol, TypeAlias, type_check_only

import numpy as np
from numpy.typing import ArrayLike

@type_check_only
class SupportsDLPack(Protocol):
    def __dlpack__(self) -> object: ...

_Input: TypeAlias = ArrayLike | SupportsDLPack | Sequence[_Input] | Mapping[Any, Any] | None
_Inputs: TypeAlias = Mapping[str, _Input] | Sequence[_Input] | _Input

class Source:
    @staticmethod
    def from_path(path: Path, external_data: Path | None) -> Source: ...
    @staticmethod
    def from_bytes(data: bytes, external_data: Path | None) -> Source: ...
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
    ) -> dict[str, Any]: ...
    def _run_until(
        self,
        inputs: _Inputs,
        outputs: Iterable[str] | None,
        out: Mapping[str, Any] | None,
        timeout: float | None,
        stop: StopFlag | None,
    ) -> dict[str, Any]: ...
    def _profile(self, inputs: _Inputs) -> str: ...
    def _placement(self) -> str: ...
    def _statistics(self) -> str: ...
    def _info(self) -> dict[str, Any]: ...
    def _close(self) -> None: ...

def version() -> str: ...
def devices() -> str: ...
def add_package_folder(folder: str) -> None: ...
def dtype_name(number: int) -> str: ...
def dtype_number(name: str) -> int: ...
def numpy_dtype(name: str) -> np.dtype[Any] | None: ...
