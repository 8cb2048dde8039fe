"""Old releases that serve as peers. `make` puts them in the environment, out of Python's sight."""

import sys
import zipfile
from pathlib import Path

RELEASES = Path(sys.prefix) / "releases"


def real_libdlr(folder: Path) -> Path:
    """Takes the library alone out of its wheel, whose Python package reports usage on import."""
    with zipfile.ZipFile(next(RELEASES.glob("dlr-*.whl"))) as wheel:
        (name,) = (name for name in wheel.namelist() if name.endswith("/libdlr.so"))
        return Path(wheel.extract(name, folder))
