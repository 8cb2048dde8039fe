"""Starts programs in each language against this checkout's build. The tests use this too."""

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

from bench.memory import private_bytes

HERE = Path(__file__).parent
REPOSITORY = HERE.parents[1]
BUILD = REPOSITORY / "build"
CARGO_TARGET = BUILD / "cargo"
RUBY = ["ruby", "-w", f"-I{REPOSITORY}/bindings/ruby/lib", f"-I{BUILD}/ruby"]
CARGO_ENVIRONMENT = os.environ | {"SPRAT_PREFIX": str(BUILD), "CARGO_TARGET_DIR": str(CARGO_TARGET)}


def build_rust(profile: str) -> Path:
    """Builds the crate and the programs on it, in "dev" or "release", and gives their folder."""
    command = ["cargo", "build", "--offline", "--quiet", "--workspace", f"--profile={profile}"]
    subprocess.run(command, cwd=REPOSITORY, env=CARGO_ENVIRONMENT, check=True)
    return CARGO_TARGET / ("debug" if profile == "dev" else profile)


def commands(rust: Path) -> dict[str, list[str]]:
    """For each language and form of input, the program that a `Caller` drives."""
    ruby = [*RUBY, str(HERE / "calls.rb")]
    return {
        "C": [str(BUILD / "bench" / "calls")],
        "Rust": [str(rust / "calls")],
        "Python": [sys.executable, str(HERE / "calls.py")],
        "Ruby, String": [*ruby, "string"],
        "Ruby, Tensors in and out": [*ruby, "tensor"],
        "Ruby, MemoryView": [*ruby, "view"],
        "Ruby, nested Arrays": [*ruby, "nested"],
    }


class Batch(NamedTuple):
    seconds: float
    failures: int


class Caller:
    """A process that has loaded a model on one thread, and calls it as often as it is told to.

    The input is "x", a float32 tensor of that shape.
    """

    def __init__(self, command: Sequence[str], model: Path, shape: Sequence[int]) -> None:
        self._process = subprocess.Popen(
            [*command, str(model), *map(str, shape)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | {"PYTHONPATH": str(BUILD / "python")},
        )

    def start(self, count: int) -> None:
        print(count, file=self._process.stdin, flush=True)

    def finish(self) -> Batch:
        assert self._process.stdout is not None
        seconds, failures = self._process.stdout.readline().split()
        return Batch(float(seconds), int(failures))

    def call(self, count: int) -> Batch:
        self.start(count)
        return self.finish()

    def growth(self, count: int) -> tuple[int, Batch]:
        """The bytes that so many calls add, once a fifth as many have let the heaps settle."""
        self.call(count // 5)
        before = private_bytes(self._process.pid)
        batch = self.call(count)
        return private_bytes(self._process.pid) - before, batch

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._process.communicate()
