"""Remembers which bytes a model was made from, so that it can be pickled."""

import json
import os
import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from sprat import _native
from sprat._errors import ModelError
from sprat._source import NativeCode, Source

# A file's times move in ticks, so a second write this soon after the first may not show in them.
_TICK_NS = 50_000_000
_GZIP_MAGIC = b"\x1f\x8b"
_NO_NATIVE_CODE = NativeCode()


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # Path.resolve would raise at a loop of links.


class WatchedFile:
    """A file that is read only if it is still as it was, and lies in one of any `folders`."""

    def __init__(self, path: Path, folders: Sequence[Path] = ()) -> None:
        self._path = path.absolute()
        self._leads_outside = bool(folders) and not any(map(_real(path).is_relative_to, folders))
        self._stamp: tuple[int, ...] = ()
        self._checksum: int | None = None
        with suppress(OSError):  # The load that follows will say what is wrong.
            self._stamp = self._current_stamp()
            is_recent = abs(time.time_ns() - self._stamp[0]) < _TICK_NS
            if is_recent and not self._leads_outside and path.is_file():
                self._checksum = zlib.crc32(path.read_bytes())

    def _current_stamp(self) -> tuple[int, ...]:
        status = self._path.stat()
        return status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino

    def read(self) -> bytes:
        if self._leads_outside:
            raise ModelError(f'"{self._path}" is a link that leads outside the model\'s folder')
        try:
            data = self._path.read_bytes()
            unchanged = self._current_stamp() == self._stamp
        except OSError as error:
            raise ModelError(f'cannot read "{self._path}" again: {error.strerror}') from error
        if not unchanged or self._checksum not in (None, zlib.crc32(data)):
            raise ModelError(f'"{self._path}" has changed since the model was loaded from it')
        return data


@dataclass(frozen=True)
class Archive:
    """A model's files, in memory."""

    model: bytes | None  # None for a folder.
    weights: dict[str, bytes]  # External weights, and all of a folder's files.
    native_code: NativeCode = _NO_NATIVE_CODE

    def read(self) -> Self:
        return self

    @contextmanager
    def unpacked(self) -> Iterator[Source]:
        if self.model is not None and not self.weights:
            yield Source(self.model, None, self.native_code)
            return
        with TemporaryDirectory(prefix="sprat-") as name:
            folder = Path(name)
            for location, data in self.weights.items():
                path = folder / location
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(data)
            yield Source(folder if self.model is None else self.model, folder, self.native_code)


class Origin:
    """Where a model's bytes can be had again. Each file is watched from before it is read."""

    def __init__(self, source: Source) -> None:
        content = source.content
        self._source = source
        self._model: WatchedFile | bytes | None = None
        self._weights: dict[str, WatchedFile] = {}
        self._own_files: list[Path] = []
        if isinstance(content, bytes):
            self._model = content
        elif content.is_dir():
            self._own_files = [path for path in content.glob("[!.]*") if path.is_file()]
            self._weights = {path.name: WatchedFile(path) for path in self._own_files}
        else:
            self._own_files = [content]
            self._model = WatchedFile(content)

    def open(self) -> _native.Source:
        opened = self._source.open()
        folder = self._source.weights_folder()
        if folder and (locations := json.loads(opened.external_data())):
            # The library checks only those that it reads, and `sprat.ray` has it read none here.
            allowed = [_real(folder), *(_real(path).parent for path in self._own_files)]
            for location in locations:
                self._weights[location] = WatchedFile(folder / location, allowed)
        return opened

    def read(self) -> Archive:
        model = self._model.read() if isinstance(self._model, WatchedFile) else self._model
        holds_its_weights = model is not None and model.startswith(_GZIP_MAGIC)
        files = {} if holds_its_weights else self._weights
        weights = {location: file.read() for location, file in files.items()}
        return Archive(model, weights, self._source.native_code)
