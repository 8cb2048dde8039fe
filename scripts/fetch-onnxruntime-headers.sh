#!/bin/sh
# Puts ONNX Runtime's headers in the named folder, for the plug-in that reaches TensorRT and Core ML.
# The plug-in is optional, so without micromamba this does nothing.
set -eu

[ ! -d "$1/include" ] && command -v micromamba >/dev/null || exit 0
echo "Installing conda-forge's onnxruntime-cpp into $1"
micromamba create --quiet --yes --no-deps --prefix "$1" --override-channels --channel conda-forge \
  'onnxruntime-cpp=1.24.2=*cpu'
