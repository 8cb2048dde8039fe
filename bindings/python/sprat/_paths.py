from pathlib import Path

_PACKAGE = Path(__file__).absolute().parent


def library_path() -> str:
    """The C library inside this package."""
    return str(_PACKAGE / "lib" / "libsprat.so.0")


def include_dir() -> str:
    """The folder that holds sprat/sprat.h and sprat/sprat.hpp."""
    return str(_PACKAGE / "include")


def command_path() -> str:
    return str(_PACKAGE / "bin" / "sprat")
