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


def devices() -> list[Device]:
    """What this machine can use and, for the rest, why not. Starts the GPUs' drivers."""
    find_packages()
    return [Device(**entry) for entry in json.loads(_native.devices())["devices"]]


def find_packages() -> None:
    """Tells the library where pip has put CUDA's and TVM's libraries, outside the loader's path."""
    for folder in map(Path, sys.path):
        for package in ("nvidia", "tvm", "tvm_ffi"):
            if (folder / package).is_dir():
                _native.add_package_folder(str(folder.absolute() / package))
