from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol, TypeAlias, type_check_only

import numpy as np
from numpy.typing import ArrayLike, NDArray

@type_check_only
class SupportsDLPack(Protocol):
    def __dlpack__(self) -> object: ...

_Input: TypeAlias = ArrayLike | SupportsDLPack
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

class Model:
    def __init__(self, source: Source, options: ModelOptions) -> None: ...
    def run(
        self,
        inputs: _Inputs,
        *,
        outputs: Iterable[str] | None = None,
        timeout: float | None = None,
    ) -> dict[str, NDArray[Any]]: ...
    def _profile(self, inputs: _Inputs) -> str: ...
    def _statistics(self) -> str: ...
    def _info(self) -> dict[str, Any]: ...
    def _close(self) -> None: ...

def version() -> str: ...
def numpy_dtype(name: str) -> np.dtype[Any] | None: ...
