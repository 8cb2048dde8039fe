"""The licences of all that is bundled or compiled in, as the installed packages give them."""

import json
import re
from collections.abc import Iterable, Iterator
from importlib import metadata
from pathlib import Path

from scripts.dist.tools import run

_INTRODUCTION = """\
Sprat is under the Apache License 2.0. Its packages also hold code of the projects below: compiled
in from their headers, or as libraries in lib/sprat, where only names and search paths are changed.
`apt-get source NAME=VERSION` gives the source of each of Debian's.

This software is based in part on the work of the Independent JPEG Group.
"""

# The compiler's and the system's own headers ask for no notice.
_TOOLCHAIN = re.compile(r"glibc|linux|gcc-\d+|llvm-toolchain-\d+")


def _headers(build: Path) -> set[Path]:
    """All that the compiler read for the libraries and the command."""
    records = run("ninja", "-C", build, "-t", "deps").split("\n\n")
    shipped = (record for record in records if record.startswith(("src/", "cli/")))
    names = {line.strip() for record in shipped for line in record.splitlines()[1:]}
    return {(build / name).resolve() for name in names}


def _debian(files: Iterable[Path | str]) -> Iterator[tuple[str, str]]:
    owners = run("dpkg-query", "--search", *files).splitlines()
    packages = sorted({line.split(": ")[0] for line in owners})
    fields = "${source:Package} ${source:Version} ${Package}\\n"
    rows = map(str.split, run("dpkg-query", "--show", "-f", fields, *packages).splitlines())
    for source, (version, package) in sorted({row[0]: row[1:] for row in rows}.items()):
        if not _TOOLCHAIN.fullmatch(source):
            text = Path("/usr/share/doc", package, "copyright").read_text()
            yield f"{source}={version}, from Debian", text


def _conda(headers: Iterable[Path]) -> Iterator[tuple[str, str]]:
    folders = {folder for header in headers for folder in header.parents}
    for record in sorted(path for folder in folders for path in folder.glob("conda-meta/*.json")):
        package = json.loads(record.read_text())
        if package["name"] == "onnxruntime-cpp":
            licence = Path(package["extracted_package_dir"], "info/licenses/LICENSE")
            yield f"ONNX Runtime {package['version']}, in libsprat_onnxruntime", licence.read_text()


def _python() -> Iterator[tuple[str, str]]:
    for name, file in (("nanobind", "LICENSE"), ("numpy", "LICENSE.txt")):
        text = metadata.distribution(name).read_text(f"licenses/{file}")
        if text is None:
            raise FileNotFoundError(f"{name} has no {file}")
        yield f"{name} {metadata.version(name)}, in the wheel's module", text
    header = "nanobind/ext/robin_map/include/tsl/robin_map.h"
    source = metadata.distribution("nanobind").locate_file(header).read_text()
    yield "robin-map, within nanobind", source[: source.index("*/") + 2]


def notices(build: Path, bundled: set[Path]) -> str:
    headers = _headers(build)
    installed = {header for header in headers if header.is_relative_to("/usr/include")}
    # dpkg knows some files of /usr/lib by their older place in /lib.
    libraries = [f"*/{path.relative_to('/usr')}" for path in bundled]
    sections = [*_debian([*installed, *libraries]), *_conda(headers - installed), *_python()]
    # Debian's files point to these in place of quoting them.
    pattern = r"/usr/share/common-licenses/[\w.-]*\w"
    cited = {name for _, text in sections for name in re.findall(pattern, text)}
    sections += [(name, Path(name).read_text()) for name in sorted(cited) if Path(name).exists()]
    rule = "=" * 80
    return _INTRODUCTION + "".join(f"\n{rule}\n{name}\n{rule}\n{text}\n" for name, text in sections)
