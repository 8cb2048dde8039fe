import os
import subprocess
import sys
from pathlib import Path

REPOSITORY = Path(__file__).absolute().parents[2]

# Debian 12's patchelf cannot rename symbols, so the one beside this Python comes first.
_SEARCH_PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


def run(*words: object, cwd: Path = REPOSITORY) -> str:
    """A program's output. If it fails, that is shown and this program ends too."""
    command = [str(word) for word in words]
    environment = os.environ | {"PATH": _SEARCH_PATH, "LC_ALL": "C.UTF-8"}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(f"{done.stdout[-4000:]}{done.stderr}This failed: {' '.join(command)[:400]}")
    return done.stdout
