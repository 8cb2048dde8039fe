"""Runs the `sprat` command and Python scripts as child processes."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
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


def hear_interrupts():
    """For a child's `preexec_fn`: a shell's background job starts with them ignored."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def press_ctrl_c_in_first_run(model):
    """Interrupts this process once the model has bound a shape, which it does inside a run."""

    def press():
        while model.statistics()["shapes_bound"] == 0:
            time.sleep(0.001)
        os.kill(os.getpid(), signal.SIGINT)

    assert model.statistics()["shapes_bound"] == 0
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=press, daemon=True).start()
