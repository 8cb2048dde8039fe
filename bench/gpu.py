"""Sprat against PyTorch on an NVIDIA GPU: `python -m bench.gpu`. Prints Markdown.

On both sides the inputs and the output stay on the device, and each call waits for its result.
"""

import argparse
import copy
import statistics
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from torch.fx.experimental.optimization import fuse

import sprat
from bench.gpu_networks import NETWORKS, export, make_inputs, make_network
from bench.timing import Effort, interleave

_DTYPES = {"fp32": torch.float32, "fp16": torch.float16}
_EFFORT = Effort(rounds=5, seconds=0.06)

# At batch 1 the peer is eager PyTorch; at batch 32, PyTorch replaying a CUDA graph.
_TARGETS = {1: ("eager", 2.0), 32: ("graph", 1.0)}
_NOISE = 0.05

# Sprat's error against float64 may be this, or four times PyTorch's.
_TOLERANCE = 1e-4

_Call = Callable[[], Any]


def _peer_variants(network: Any, inputs: list[Any], dtype: Any) -> Iterator[tuple[_Call, _Call]]:
    """For each layout worth trying: the eager call, and the replay of its CUDA graph.

    PyTorch is handed its input already in its own type and layout, which Sprat is not.
    """
    is_image = inputs[0].is_floating_point()
    for layout in [torch.contiguous_format, torch.channels_last][: 1 + is_image]:
        peer = (fuse if is_image else copy.deepcopy)(network).to("cuda", dtype)
        ready = inputs
        if is_image:
            peer = peer.to(memory_format=layout)
            ready = [inputs[0].to(dtype, memory_format=layout)]
        yield _eager_and_graph(peer, ready)


def _eager_and_graph(peer: Any, inputs: list[Any]) -> tuple[_Call, _Call]:
    def eager() -> Any:
        result = peer(*inputs)
        torch.cuda.synchronize()
        return result

    for _ in range(3):
        eager()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = peer(*inputs)

    def replay() -> Any:
        graph.replay()
        torch.cuda.synchronize()
        return result

    return eager, replay


def _error(actual: Any, exact: Any) -> float:
    return float((actual.double() - exact).abs().max() / exact.abs().max())


def _compare(name: str, network: Any, model: sprat.Model, precision: str, batch: int) -> bool:
    """Prints one row, and returns whether it meets its target."""
    inputs = {key: tensor.cuda() for key, tensor in make_inputs(name, batch).items()}
    wide = [x.double() if x.is_floating_point() else x for x in inputs.values()]
    with torch.backends.cudnn.flags(enabled=False):
        exact = copy.deepcopy(network).to("cuda", torch.float64)(*wide)

    def ours() -> Any:
        return model.run(inputs)["y"]

    peers = list(_peer_variants(network, list(inputs.values()), _DTYPES[precision]))
    calls = [ours, *(call for pair in peers for call in pair)]
    for _ in range(2):
        ours()
    own, *others = (statistics.median(rounds) for rounds in interleave(calls, _EFFORT))
    theirs = {"eager": min(others[::2]), "graph": min(others[1::2])}

    error = _error(torch.from_dlpack(ours()), exact)
    peer_error = min(_error(eager(), exact) for eager, _ in peers)
    peer, target = _TARGETS[batch]
    is_met = theirs[peer] / own >= target * (1 - _NOISE) and not model.placement
    is_met &= error <= max(_TOLERANCE, 4 * peer_error)
    times = " | ".join(f"{seconds * 1e3:.2f}" for seconds in (own, *theirs.values()))
    ratios = " | ".join(f"{seconds / own:.2f}" for seconds in theirs.values())
    print(
        f"| {name} | {precision} | {batch} | {times} | {ratios} | {error:.1e} | {peer_error:.1e} "
        f"| {'yes' if is_met else 'NO'} |",
        *model.placement,
        flush=True,
    )
    return is_met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("networks", nargs="*", default=list(NETWORKS))
    names = parser.parse_args().networks

    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    print(
        f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, "
        f"cuDNN {torch.backends.cudnn.version()}, Sprat {sprat.__version__}\n\n"
        "| network | precision | batch | Sprat, ms | eager, ms | CUDA graph, ms | eager / Sprat "
        "| graph / Sprat | Sprat's error | PyTorch's error | target met |\n" + "|---" * 11 + "|"
    )
    met = []
    for name in names:
        network = make_network(name)
        with TemporaryDirectory() as folder:
            export(name, network, path := Path(folder, "model.onnx"))
            for precision in _DTYPES:
                with sprat.load(path, device="cuda", precision=precision) as model, torch.no_grad():
                    met += [_compare(name, network, model, precision, n) for n in _TARGETS]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
