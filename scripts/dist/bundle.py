"""Makes an installed tree self-contained, with copies in lib/sprat of the libraries that it needs.

auditwheel would miss those that are opened at run time, and would leave their symbols to clash with
a host program's. So each copy and each of its symbols is renamed, as src/core/os.cpp expects.
"""

import os
import re
import shutil
from pathlib import Path
from tempfile import NamedTemporaryFile

from scripts.dist.tools import REPOSITORY, run

_PREFIX = "sprat_private_"

# Every manylinux system has these, and the loader.
_SYSTEM = ("libc.so.6", "libm.so.6", "libgcc_s.so.1", "libstdc++.so.6", "libz.so.1")


def _installed(name: str) -> Path:
    path = Path(run("cc", f"-print-file-name={name}").strip())
    if not path.is_absolute():
        raise FileNotFoundError(f"{name} is not installed")
    return path.resolve()


def _needed(binary: Path) -> set[str]:
    """The other projects' libraries that it is linked to, less the system's."""
    names = set(run("patchelf", "--print-needed", binary).split()) - set(_SYSTEM)
    return {name for name in names if not name.startswith(("ld-linux", "libsprat"))}


def _exported(library: Path) -> set[str]:
    lines = run("nm", "--dynamic", "--defined-only", "--without-symbol-versions", library)
    # The type A marks the name of a version.
    return {name for _, kind, name in map(str.split, lines.splitlines()) if kind != "A"}


def _found_in_sources(pattern: str) -> set[str]:
    texts = (path.read_text() for path in (REPOSITORY / "src").rglob("*.cpp"))
    return {found for text in texts for found in re.findall(pattern, text)}


def _copy(name: str, target: Path) -> list[Path]:
    """Returns the installed files that went into the copy."""
    link = ["cc", "-shared", "-s", "-o", target, f"-Wl,--no-undefined,-soname,{name}"]
    if name.startswith("libarchive."):
        # The whole of it would bring libxml2 and 35 MB of ICU, and Sprat reads only tar.
        original = _installed("libarchive.a")
        functions = sorted(_found_in_sources(r"SPRAT_ARCHIVE\((archive_\w+)\)"))
        run(*link, *(f"-Wl,--require-defined={function}" for function in functions), original)
    elif name.startswith("libjbig."):
        run(*link, "-fPIC", Path(__file__).with_name("no_jbig.c"))
        return []
    else:
        original = _installed(name)
        shutil.copyfile(original, target)
    return [original]


def _make_private(binaries: list[Path], copies: dict[str, Path]) -> None:
    symbols = set[str]().union(*map(_exported, copies.values()))
    symbols -= set[str]().union(*(_exported(_installed(name)) for name in _SYSTEM))
    with NamedTemporaryFile("w") as table:
        table.writelines(f"{symbol} {_PREFIX}{symbol}\n" for symbol in sorted(symbols))
        table.flush()
        for binary in [*binaries, *copies.values()]:
            run("patchelf", "--rename-dynamic-symbols", table.name, binary)
            for name in sorted(_needed(binary) & copies.keys()):
                run("patchelf", "--replace-needed", name, _PREFIX + name, binary)
    for copy in copies.values():
        run("patchelf", "--set-soname", copy.name, copy)


def bundle(tree: Path) -> set[Path]:
    """Returns the installed files that were copied."""
    folder = tree / "lib" / "sprat"
    folder.mkdir()
    libraries = [path for path in sorted(tree.glob("lib/*.so*")) if not path.is_symlink()]
    command = tree / "bin" / "sprat"

    originals: set[Path] = set()
    copies: dict[str, Path] = {}
    opened = _found_in_sources(r'kCodec\("(lib[\w.]+)"') | {"libarchive.so.13"}
    wanted = opened.union(*map(_needed, libraries))
    while missing := wanted - copies.keys():
        for name in missing:
            copies[name] = folder / (_PREFIX + name)
            originals.update(_copy(name, copies[name]))
            wanted |= _needed(copies[name])
    # The command has no host. Its own libraries stay as they are, so that a user can replace
    # libcsv, as the LGPL asks.
    for name in _needed(command) - copies.keys():
        originals.update(_copy(name, folder / name))

    _make_private([*libraries, command], copies)
    for binary in [*libraries, command, *copies.values()]:
        places = dict.fromkeys(
            os.path.relpath(path, binary.parent) for path in (folder, folder.parent)
        )
        run("patchelf", "--set-rpath", ":".join(f"$ORIGIN/{place}" for place in places), binary)
    return originals
