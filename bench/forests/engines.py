"""Each engine's quickest public way to score rows. A binding step is not timed."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import onnxruntime

import sprat
from bench.forests.cases import Case, load_in_library
from bench.forests.conversions import LeftOutError, converted, to_treelite

# Takes rows, and returns the call to time.
Scorer: TypeAlias = Callable[[Any], Callable[[], Any]]
Engine: TypeAlias = Callable[[Case, int], Scorer]


def _sprat(case: Case, threads: int) -> Scorer:
    source = load_in_library(case) if case.library == "sklearn" else case.file
    run = sprat.load(source, threads=threads).run
    return lambda rows: lambda: run(rows)["prediction"]


def _library(case: Case, threads: int) -> Scorer:
    model = load_in_library(case)
    if case.library == "xgboost":
        model.set_param({"nthread": threads})
        return lambda rows: partial(model.inplace_predict, rows, validate_features=False)
    if case.library == "lightgbm":
        return lambda rows: partial(model.predict, rows, num_threads=threads)
    if case.library == "catboost":
        return lambda rows: partial(model.predict_proba, rows, thread_count=threads)
    model.n_jobs = threads  # The booster takes OpenMP's, which the caller limits.
    return lambda rows: partial(model.predict_proba if case.classes else model.predict, rows)


def _onnx_runtime(case: Case, threads: int) -> Scorer:
    import onnx

    model = onnx.load(converted(case, "model.onnx"))
    # Making a dict for each row would be most of its time.
    if (last := model.graph.node[-1]).op_type == "ZipMap":
        model.graph.output[-1].CopyFrom(onnx.helper.make_empty_tensor_value_info(last.input[0]))
        del model.graph.node[-1]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    session = onnxruntime.InferenceSession(
        model.SerializeToString(), options, ["CPUExecutionProvider"]
    )
    name, scores = session.get_inputs()[0].name, [session.get_outputs()[-1].name]
    return lambda rows: lambda: session.run(scores, {name: rows})[0]


def _tl2cgen(case: Case, threads: int) -> Scorer:
    import tl2cgen

    predictor = tl2cgen.Predictor(converted(case, "tl2cgen.so"), nthread=threads)

    def bind(rows: Any) -> Callable[[], Any]:
        typed = rows.astype(predictor.threshold_type)
        return lambda: predictor.predict(tl2cgen.DMatrix(typed))

    return bind


def _lleaves(case: Case, threads: int) -> Scorer:
    import lleaves

    model = lleaves.Model(str(case.file))
    model.compile(cache=str(converted(case, "lleaves.o")))
    return lambda rows: partial(model.predict, rows.astype(np.float64), n_jobs=threads)


def _onedal(case: Case, threads: int) -> Scorer:
    import daal4py

    try:
        source = to_treelite(case) if case.library == "sklearn" else load_in_library(case)
        model = daal4py.mb.convert_model(source)
    except (TypeError, ValueError, NotImplementedError) as error:
        raise LeftOutError(str(error)) from error
    daal4py.daalinit(threads)
    return lambda rows: partial(model.predict if model.is_regressor_ else model.predict_proba, rows)


OWN: dict[str, Engine] = {"Sprat": _sprat, "library": _library}
PEERS: dict[str, Engine] = {
    "ONNX Runtime": _onnx_runtime,
    "TL2cgen": _tl2cgen,
    "lleaves": _lleaves,
    "oneDAL": _onedal,
}


def reads(peer: str, case: Case) -> bool:
    """Whether a peer claims to take models of this library."""
    if peer == "lleaves":
        return case.library == "lightgbm"
    return peer != "TL2cgen" or case.library != "catboost"


def share_of_wrong_rows(actual: Any, expected: Any) -> float:
    """Engines give the first of two classes or leave it out, so the last columns are compared."""
    actual, expected = (np.reshape(scores, (len(expected), -1)) for scores in (actual, expected))
    width = min(actual.shape[1], expected.shape[1])
    errors = np.abs(actual[:, -width:] - expected[:, -width:]).max(axis=1)
    return float(np.mean(~(errors <= 1e-4 * np.abs(expected).max())))
