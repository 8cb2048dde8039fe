#!/bin/sh
# Unpacks Debian's arm64 builds of the named packages into a folder, and installs nothing.
# usage: fetch-arm-sysroot.sh FOLDER PACKAGE...
set -eu

root=$1
shift
[ "$(cat "$root/packages" 2>/dev/null)" != "$*" ] || exit 0

rm -rf "$root"
mkdir -p "$root/apt/lists/partial"
cd "$root/apt"
apt_for_arm() {
  apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures::=arm64 -o Dir::Cache="$PWD" \
    -o Dir::State::Lists="$PWD/lists" -o Dir::State::Status=/dev/null \
    -o APT::Sandbox::User="$(id -un)" "$@"
}
apt_for_arm update
apt_for_arm download "$@"
for package in *.deb; do dpkg-deb --extract "$package" ..; done
cd ..
rm -rf apt

# A link to an absolute path would lead to this machine's own files.
find . -type l -lname '/*' | while read -r link; do
  ln -sfr ".$(readlink "$link")" "$link"
done
echo "$*" >packages
