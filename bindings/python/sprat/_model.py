import json
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, Self

from sprat import _native
from sprat._description import Spec, parse_specs
from sprat._devices import Fallback
from sprat._errors import UsageError
from sprat._options import Options
from sprat._origin import Archive, Origin
from sprat._profile import Profile
from sprat._shapes import Range, Shapes, to_ranges
from sprat._source import ModelSource, Source, StrPath


class Model(_native.Model):
    """A model ready to run, from `sprat.load`."""

    def __init__(self, source: Source, options: Options) -> None:
        origin = Origin(source)
        super().__init__(origin.open(), options.to_native())
        self._options = options
        self._origin: Origin | Archive | None = origin
        self._facts = self._info()

    @property
    def inputs(self) -> list[Spec]:
        return parse_specs(self._facts["inputs"])

    @property
    def outputs(self) -> list[Spec]:
        return parse_specs(self._facts["outputs"])

    @property
    def unused_inputs(self) -> list[str]:
        """The inputs that no output needs. They may be left out, and are ignored if given."""
        return [entry["name"] for entry in self._facts["inputs"] if entry["unused"]]

    @property
    def _takes_tables(self) -> bool:
        return any(entry["takes_tables"] for entry in self._facts["inputs"])

    @property
    def ranges(self) -> dict[str, tuple[Range | None, ...]]:
        """For each input and output, (min, opt, max) of each axis; None where nothing bounds it."""
        entries = self._facts["outputs"] + self._facts["inputs"]
        return {entry["name"]: entry["ranges"] for entry in entries}

    @property
    def header(self) -> dict[str, str]:
        """The format's own fields, such as ONNX's `doc_string` and `model_version`."""
        return dict(self._facts["header"])

    @property
    def metadata(self) -> dict[str, str]:
        """The file's own key-value pairs."""
        return dict(self._facts["metadata"])

    @property
    def format(self) -> str:
        return str(self._facts["format"])

    @property
    def device(self) -> str:
        return str(self._facts["device"])

    @property
    def placement(self) -> list[Fallback]:
        """All that does not run as asked, such as devices passed over and nodes on the CPU."""
        return [Fallback(**entry) for entry in json.loads(self._placement())["fallbacks"]]

    @property
    def threads(self) -> int:
        """The most threads that one run uses."""
        return int(self._facts["threads"])

    @property
    def memory_limit(self) -> int:
        return int(self._facts["memory_limit"])

    def statistics(self) -> dict[str, Any]:
        """Counters that change as the model runs: programs compiled, shapes bound, memory."""
        return dict(json.loads(self._statistics()))

    def profile(self, inputs: "_native._Inputs") -> Profile:
        """Runs the model once to warm up, and once more to time each step."""
        return Profile.parse(self._profile(inputs))

    def close(self) -> None:
        """Frees the model, once the runs in progress have ended. Their results stay valid."""
        self._origin = None
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Callable[[Archive, Options], "Model"], tuple[Archive, Options]]:
        origin = self._origin
        if origin is None:
            raise UsageError("the model is closed")
        return _unpickle, (origin.read(), self._options)

    def __repr__(self) -> str:
        inputs = ", ".join(spec.name for spec in self.inputs)
        outputs = ", ".join(spec.name for spec in self.outputs)
        return f"<sprat.Model ({inputs}) -> ({outputs}) on {self.device}>"


def _unpickle(archive: Archive, options: Options) -> Model:
    with archive.unpacked() as source:
        model = Model(source, options)
    model._origin = archive
    return model


def load(
    source: ModelSource,
    *,
    device: str | Sequence[str] = "cpu",
    precision: str = "fp32",
    cache: StrPath | bool = True,
    calibration: StrPath | None = None,
    threads: int | None = None,
    outputs: str | Iterable[str] | None = None,
    shapes: Shapes | None = None,
    warmup: int = 0,
    optimize: bool = True,
    memory_limit: int | None = None,
    external_data: StrPath | None = None,
    allow_native_code: bool = False,
    hexagon_debug_level: int = 0,
) -> Model:
    """Reads a model and prepares it to run. The file is not needed afterwards.

    Args:
        source: a path, the bytes of a file, an onnx.ModelProto, or a fitted forest.
        device: "cpu", "cuda", "opencl", "tensorrt", "coreml" or "onnxruntime", with an optional
            ":index"; or a list to try in order.
        precision: the lowest that a GPU may use: "fp32", "fp16" or, for TensorRT, "int8".
        cache: the folder for compiled kernels and engines; by default the user's own, and False
            for none.
        calibration: the table that TensorRT needs for int8, unless the model is quantised.
        threads: the most that one run uses; by default, the CPUs that this process may use.
        outputs: names of any tensors in the model; work that none of them needs is dropped.
        shapes: for an input's name, one entry per axis: a size, (min, opt, max), or None for "as
            declared". An input outside its ranges is refused.
        warmup: dry runs at the `opt` sizes.
        optimize: False runs every node as written, on its plain implementation.
        memory_limit: bytes; a model or input that needs more is refused before it is allocated.
        external_data: the folder of the model's external weights; by default, beside the file.
        allow_native_code: must be True for a compiled model, since loading one runs its code.
        hexagon_debug_level: above 0, a Hexagon model's log goes to standard error.
    """
    if outputs is not None:
        outputs = (outputs,) if isinstance(outputs, str) else tuple(outputs)
    options = Options(
        outputs=outputs,
        shapes=None if shapes is None else to_ranges(shapes),
        warmup=warmup,
        calibration=None if calibration is None else Path(calibration).absolute(),
        threads=threads,
        optimize=optimize,
        memory_limit=memory_limit,
        device=device if isinstance(device, str) else ",".join(device),
        precision=precision,
        cache=cache if isinstance(cache, bool) else Path(cache).absolute(),
    )
    given = Source.of(source, external_data).allowing(allow_native_code, hexagon_debug_level)
    return Model(given, options)
