import json
import sys
from dataclasses import dataclass
from pathlib import Path

from sprat import _native


@dataclass(frozen=True)
class Device:
    """A device of this machine, or a kind of which none can be used."""

    name: str
    available: bool
    description: str
    memory_bytes: int
    reason: str  # Why it is not available.


@dataclass(frozen=True)
class Fallback:
    """Something that does not run as `load` was asked to run it."""

    kind: str  # "device", "precision", "node", "library" or "cache"
    name: str
    reason: str


def devices(kind: str | None = None) -> list[Device]:
    """What this machine can use and, for the rest, why not.

    This starts the GPUs' drivers or, given a kind such as "cuda", only that one's.
    """
    find_packages()
    return [Device(**entry) for entry in json.loads(_native.devices(kind))["devices"]]


def find_packages() -> None:
    """Tells the library where pip has put libraries that it opens, outside the loader's path."""
    for folder in map(Path, sys.path):
        for package in ("nvidia", "onnxruntime", "tensorrt_libs", "tvm", "tvm_ffi"):
            if (folder / package).is_dir():
                _native.add_package_folder(str(folder.absolute() / package))
