"""Times features taken from within ResNet-50 with `outputs=`, beside a file that is cut there."""

from functools import partial
from statistics import median

import onnx
from onnx.utils import Extractor

import sprat
from bench.agreement import disagreements
from bench.inputs import images
from bench.models import model_path
from bench.table import Table, duration
from bench.timing import Effort, interleave

# The ends of the first three of its four stages.
TENSORS = [f"/layer{n}/layer{n}.{last}/act3/Relu_output_0" for n, last in [(1, 2), (2, 3), (3, 5)]]


def cut_at(model: onnx.ModelProto, tensor: str) -> onnx.ModelProto:
    return Extractor(onnx.shape_inference.infer_shapes(model)).extract_model(["image"], [tensor])


def main() -> None:
    path, inputs = model_path("resnet50"), images(1)
    table = Table("output", "outputs=", "cut file", "of the whole", first_width=36)
    whole = partial(sprat.load(path).run, inputs)
    for tensor in TENSORS:
        chosen = partial(sprat.load(path, outputs=[tensor]).run, inputs)
        cut = partial(sprat.load(cut_at(onnx.load(path), tensor)).run, inputs)
        if faults := disagreements(chosen(), cut()):
            raise SystemExit(faults)
        times = [median(rounds) for rounds in interleave([chosen, cut, whole], Effort(7, 0.15))]
        table.add(tensor, duration(times[0]), duration(times[1]), f"{times[0] / times[2]:.0%}")


if __name__ == "__main__":
    main()
