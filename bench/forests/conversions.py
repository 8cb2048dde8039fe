"""What the other engines need made of a model first. Each is made once, or given up on once."""

import multiprocessing
import resource
import signal
import subprocess
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import treelite

from bench.forests.cases import Case, load_in_library

COMPILE_SECONDS = 90  # Of CPU time, for one model.
_TOO_SLOW = f"it needs more than {COMPILE_SECONDS} s to compile"


class LeftOutError(Exception):
    """An engine cannot run a model; the message says why."""


def to_treelite(case: Case) -> Any:
    importers = {
        "xgboost": treelite.frontend.from_xgboost,
        "lightgbm": treelite.frontend.from_lightgbm,
        "sklearn": treelite.sklearn.import_model,
    }
    return importers[case.library](load_in_library(case))


def _to_onnx(case: Case, target: Path) -> None:
    import onnxmltools
    import skl2onnx
    from onnxmltools.convert.common import data_types
    from skl2onnx.common.data_types import FloatTensorType

    model, shape = load_in_library(case), [None, case.features]
    if case.library == "catboost":
        model.save_model(str(target), format="onnx")
        return
    if case.library == "sklearn":
        options = {"zipmap": False} if case.classes else None
        converted = skl2onnx.convert_sklearn(
            model, "trees", [("x", FloatTensorType(shape))], options=options
        )
    elif case.library == "lightgbm":
        inputs = [("x", data_types.FloatTensorType(shape))]
        converted = onnxmltools.convert_lightgbm(model, initial_types=inputs, zipmap=False)
    else:
        inputs = [("x", data_types.FloatTensorType(shape))]
        converted = onnxmltools.convert_xgboost(model, initial_types=inputs)
    target.write_bytes(converted.SerializeToString())


def _to_tl2cgen(case: Case, target: Path) -> None:
    """As export_lib does, but a file at a time, so that a hopeless model is given up early."""
    import tl2cgen

    model = to_treelite(case)
    with TemporaryDirectory() as folder:
        tl2cgen.generate_c_code(model, folder, {"parallel_comp": model.num_tree // 4})
        sources = sorted(Path(folder).glob("*.c"))
        for done, source in enumerate(sources, 1):
            subprocess.run(
                ["gcc", "-c", "-O3", "-fPIC", "-std=c99", source], cwd=folder, check=True
            )
            seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            if seconds > COMPILE_SECONDS / 8 and seconds / done * len(sources) > COMPILE_SECONDS:
                raise LeftOutError(_TOO_SLOW)
        objects = [source.with_suffix(".o") for source in sources]
        subprocess.run(["gcc", "-shared", "-o", target, *objects, "-lm"], check=True)


def _to_lleaves(case: Case, target: Path) -> None:
    import lleaves

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_CPU, (COMPILE_SECONDS, COMPILE_SECONDS + 5))
    lleaves.Model(str(case.file)).compile(cache=str(target))


_MAKERS: dict[str, Callable[[Case, Path], None]] = {
    "model.onnx": _to_onnx,
    "tl2cgen.so": _to_tl2cgen,
    "lleaves.o": _to_lleaves,
}


def _make(case: Case, target: Path, excuse: Path) -> None:
    try:
        _MAKERS[target.name](case, target)
    except Exception as error:  # Whatever a peer raises, it has not converted the model.
        excuse.write_text(str(error).strip().splitlines()[0][:200])


def converted(case: Case, name: str) -> Path:
    target = case.folder / name
    excuse = target.with_suffix(".txt").with_stem(f"no-{name}")
    if not target.exists() and not excuse.exists():
        worker = multiprocessing.get_context("spawn").Process(
            target=_make, args=(case, target, excuse)
        )
        worker.start()
        worker.join()
        if worker.exitcode != 0:
            excuse.write_text(_TOO_SLOW if worker.exitcode == -signal.SIGXCPU else "it crashed")
    if excuse.exists():
        raise LeftOutError(excuse.read_text())
    return target
