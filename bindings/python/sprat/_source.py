"""The forms in which a model can be given."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, Self, TypeAlias, runtime_checkable

from sprat import _native


@runtime_checkable
class Message(Protocol):
    """An onnx.ModelProto, known without importing onnx."""

    def SerializeToString(self) -> bytes: ...


StrPath: TypeAlias = str | os.PathLike[str]
ModelSource: TypeAlias = StrPath | bytes | bytearray | memoryview | Message


@dataclass(frozen=True)
class Source:
    content: Path | bytes
    external_data: Path | None

    @classmethod
    def of(cls, source: ModelSource, external_data: StrPath | None) -> Self:
        folder = None if external_data is None else Path(external_data)
        if isinstance(source, str | os.PathLike):
            return cls(Path(source), folder)
        if isinstance(source, bytes | bytearray | memoryview):
            return cls(bytes(source), folder)
        if isinstance(source, Message):
            return cls(source.SerializeToString(), folder)
        raise TypeError(
            f"a model is a path, bytes or an onnx.ModelProto, not {type(source).__name__}"
        )

    def open(self) -> _native.Source:
        if isinstance(self.content, Path):
            return _native.Source.from_path(self.content, self.external_data)
        return _native.Source.from_bytes(self.content, self.external_data)

    def weights_folder(self) -> Path | None:
        if self.external_data is None and isinstance(self.content, Path):
            return self.content.parent
        return self.external_data
