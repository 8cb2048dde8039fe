"""The forms in which a model can be given."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, Self, TypeAlias

from sprat import _estimators, _native
from sprat._devices import find_packages
from sprat._errors import ModelError, UsageError


class Message(Protocol):
    """An onnx.ModelProto, known without importing onnx."""

    def SerializeToString(self) -> bytes: ...


class Fitted(Protocol):
    """A forest of XGBoost, LightGBM, CatBoost or scikit-learn."""

    def predict(self, *arguments: Any, **options: Any) -> Any: ...


StrPath: TypeAlias = str | os.PathLike[str]
ModelSource: TypeAlias = StrPath | bytes | bytearray | memoryview | Message | Fitted


@dataclass(frozen=True)
class NativeCode:
    """How a model that is a shared library may be opened."""

    allowed: bool = False
    hexagon_debug_level: int = 0


@dataclass(frozen=True)
class Source:
    content: Path | bytes
    external_data: Path | None
    native_code: NativeCode = field(default_factory=NativeCode)

    @classmethod
    def of(cls, source: ModelSource, external_data: StrPath | None) -> Self:
        folder = None if external_data is None else Path(external_data)
        if isinstance(source, str) and not source:  # As a Path, it would be the working folder.
            raise ModelError("the model's path is empty")
        if isinstance(source, str | os.PathLike):
            return cls(Path(source), folder)
        if isinstance(source, bytes | bytearray | memoryview):
            return cls(bytes(source), folder)
        if hasattr(source, "SerializeToString"):
            return cls(source.SerializeToString(), folder)
        if (saved := _estimators.save(source)) is not None:
            return cls(saved, folder)
        raise TypeError(
            f"a model is a path, bytes, an onnx.ModelProto or a fitted forest, "
            f"not {type(source).__name__}"
        )

    def allowing(self, native_code: bool, hexagon_debug_level: int = 0) -> Self:
        if not isinstance(native_code, bool):  # The text "no" would count as consent.
            raise UsageError(f"allow_native_code must be True or False, not {native_code!r}")
        permission = NativeCode(native_code, hexagon_debug_level)
        return type(self)(self.content, self.external_data, permission)

    def open(self) -> _native.Source:
        options = _native.SourceOptions()
        if self.external_data is not None:
            options.external_data = self.external_data
        options.allow_native_code = self.native_code.allowed
        options.hexagon_debug_level = self.native_code.hexagon_debug_level
        if self.native_code.allowed:
            find_packages()
        if isinstance(self.content, Path):
            return _native.Source.from_path(self.content, options)
        return _native.Source.from_bytes(self.content, options)

    def weights_folder(self) -> Path | None:
        if self.external_data is None and isinstance(self.content, Path):
            return self.content if self.content.is_dir() else self.content.parent
        return self.external_data
