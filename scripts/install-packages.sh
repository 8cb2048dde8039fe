#!/bin/sh
# Installs those of the named Debian packages that are missing.
set -eu

if ! command -v dpkg-query >/dev/null; then
  echo "This is not Debian. Sprat needs your system's equivalents of: $*" >&2
  exit 0
fi

missing=
for package in "$@"; do
  if ! dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2>/dev/null |
    grep -qx installed; then
    missing="$missing $package"
  fi
done
[ -n "$missing" ] || exit 0

sudo=
[ "$(id -u)" -eq 0 ] || sudo=sudo
echo "Installing system packages with ${sudo:+sudo }apt-get:$missing"
$sudo apt-get update
# shellcheck disable=SC2086 # One word for each package.
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends $missing
