#!/bin/bash
# Runs the device tests and the benchmark on an NVIDIA GPU. It needs no network.
#
# It uses what `make build` left in build/{python,lib,bin}, which may have been built elsewhere.
# The Python, $GPU_PYTHON or else python3, must be of the version that it was built for, and must
# have PyTorch for CUDA, torchvision, onnx, onnxruntime, huggingface_hub, pytest and hypothesis.
set -euo pipefail
cd "$(dirname "$0")/.."

export PYTHONPATH="$PWD/build/python" SPRAT_TEST_DEVICE=cuda ORT_DISABLE_TELEMETRY=1
python=${GPU_PYTHON:-python3}
# The slow tests too, but for those that download models.
"$python" -m pytest -m "" -k "not published" tests/python/test_devices*.py
"$python" -m bench.gpu
