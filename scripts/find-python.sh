#!/bin/sh
# Prints the path of a version of Python, such as 3.12. If the path has none, conda-forge's goes
# into build/.
set -eu

"python$1" -c 'import sys; print(sys.executable)' 2>/dev/null && exit
prefix=$(cd "$(dirname "$0")/.." && pwd)/build/python$1
if [ ! -x "$prefix/bin/python" ]; then
  if ! command -v micromamba >/dev/null; then
    echo "This needs python$1 on the path, or micromamba to install it with." >&2
    exit 1
  fi
  echo "Installing conda-forge's Python $1 into $prefix" >&2
  micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge \
    "python=$1" >&2
fi
echo "$prefix/bin/python"
