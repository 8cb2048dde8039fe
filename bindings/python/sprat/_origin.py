"""Remembers which bytes a model was made from, so that it can be pickled."""

import json
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from sprat import _native
from sprat._errors import ModelError
from sprat._source import Source

# A file's times move in ticks, so a second write this soon after the first may not show in them.
_TICK_NS = 50_000_000


class WatchedFile:
    """A file that is read only if it is still as it was."""

    def __init__(self, path: Path) -> None:
        self._path = path.absolute()
        self._stamp: tuple[int, ...] = ()
        self._checksum: int | None = None
        with suppress(OSError):  # The load that follows will say what is wrong.
            self._stamp = self._current_stamp()
            if abs(time.time_ns() - self._stamp[0]) < _TICK_NS and path.is_file():
                self._checksum = zlib.crc32(path.read_bytes())

    def _current_stamp(self) -> tuple[int, ...]:
        status = self._path.stat()
        return status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino

    def read(self) -> bytes:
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
    """A model's file and its external weights, in memory."""

    model: bytes
    weights: dict[str, bytes]

    def read(self) -> Self:
        return self

    @contextmanager
    def unpacked(self) -> Iterator[Source]:
        if not self.weights:
            yield Source(self.model, None)
            return
        with TemporaryDirectory(prefix="sprat-") as folder:
            for location, data in self.weights.items():
                path = Path(folder, location)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(data)
            yield Source(self.model, Path(folder))


class Origin:
    """Where a model's bytes can be had again. Each file is watched from before it is read."""

    def __init__(self, source: Source) -> None:
        content = source.content
        self._source = source
        self._model = WatchedFile(content) if isinstance(content, Path) else content
        self._weights: dict[str, WatchedFile] = {}

    def open(self) -> _native.Source:
        opened = self._source.open()
        if folder := self._source.weights_folder():
            for location in json.loads(opened.inspect())["external_data"]:
                self._weights[location] = WatchedFile(folder / location)
        return opened

    def read(self) -> Archive:
        model = self._model if isinstance(self._model, bytes) else self._model.read()
        return Archive(model, {location: file.read() for location, file in self._weights.items()})
