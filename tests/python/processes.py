"""Runs the `sprat` command and Python scripts as child processes."""

import json
import os
import subprocess
import sys
from pathlib import Path

import sprat

REPOSITORY = Path(__file__).parents[2]
PACKAGE = Path(sprat.__file__).parent
COMMAND = PACKAGE / "bin" / "sprat"
PYTHON_ENVIRONMENT = os.environ | {"PYTHONPATH": f"{PACKAGE.parent}:{Path(__file__).parent}"}


def execute(*words, status=0, timeout=300, **options):
    """Runs a program and checks its exit status."""
    done = subprocess.run(
        [str(word) for word in words], capture_output=True, text=True, timeout=timeout, **options
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done


def command(*words, **options):
    """The standard output of a `sprat` command that succeeds with no message."""
    done = execute(COMMAND, *words, **options)
    assert done.stderr == ""
    return done.stdout


def command_json(*words, **options):
    return json.loads(command(*words, "--json", **options))


def command_error(*words, status=1, **options):
    """The message of a `sprat` command that fails with no result."""
    done = execute(COMMAND, *words, status=status, **options)
    assert done.stdout == ""
    return done.stderr


def python(*words, **options):
    return execute(sys.executable, *words, env=PYTHON_ENVIRONMENT, **options)
