"""ONNX's own node tests, run through sprat.backend, and the part of docs/onnx.md made from them.

`make onnx-report` prints each case that does not end as listed here or, if all do, rewrites
that part.
"""

import re
import sys
import textwrap
import warnings
from collections import Counter
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.backend.test.loader import load_model_tests

import sprat
import sprat.backend
from graphs import make_model, node


class Known(NamedTuple):
    """Cases whose own expected values are wrong, by a pattern for their names."""

    cases: str
    reason: str


KNOWN = [
    Known(
        "large_count_include_pad_is_1_ceil_mode_is_True",
        "The expected averages count what `ceil_mode` reaches past the padding.",
    ),
    Known("bernoulli", "The expected values are one random draw."),
    Known("dft_inverse", "Where the exact result is 0, NumPy's rounding error is expected."),
    Known(
        "attention_4d_causal_fp16_expanded",
        "Two results are two float16 steps from those of rounding after every node.",
    ),
    Known(
        "small_log_probability(?!_float16).*_expanded(_ver18)?$",
        "Log(1 + tiny) is expected to have digits that the sum has already lost.",
    ),
]

TRAINING = r"^test_(adagrad|adam|gradient|momentum|nesterov)"

MANUAL = Path(__file__).parents[2] / "docs" / "onnx.md"
GENERATED = re.compile(r"(?<=<!-- make onnx-report -->\n).*(?=<!-- end -->)", re.DOTALL)


@cache
def all_cases():
    with warnings.catch_warnings(action="ignore"):
        return [
            case for case in load_model_tests(kind="node") if not re.search(TRAINING, case.name)
        ]


def known_failure(case):
    return next((known for known in KNOWN if re.search(known.cases, case.name)), None)


def _as_value(value):
    if isinstance(value, onnx.TensorProto):
        return numpy_helper.to_array(value)
    if isinstance(value, list):
        return [_as_value(item) for item in value]
    return None if value is None else np.asarray(value)


def _assert_matches(actual, expected, case):
    if expected is None:
        assert actual is None
    elif isinstance(expected, list):
        assert isinstance(actual, list)
        assert len(actual) == len(expected)
        for pair in zip(actual, expected, strict=True):
            _assert_matches(*pair, case)
    elif expected.dtype.kind in "OU":
        np.testing.assert_array_equal(actual, expected.astype(object), strict=True)
    elif "float" in expected.dtype.name:
        assert actual.dtype == expected.dtype
        # As in ONNX's own runner, bfloat16 may be two steps off.
        rtol = max(case.rtol, 2**-6) if expected.dtype.name == "bfloat16" else case.rtol
        wide = actual.astype(np.float64), expected.astype(np.float64)
        np.testing.assert_allclose(*wide, rtol, case.atol, strict=True)
    else:
        np.testing.assert_array_equal(actual, expected, strict=True)


def _run(case, optimize):
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    for opset in model.opset_import:
        # A case names the opset in which its operator last changed, which may be before 7.
        if not opset.domain:
            opset.version = max(opset.version, 7)
    prepared = sprat.backend.prepare(model, optimize=optimize)
    for given, expected in case.data_sets:
        _assert_matches(list(prepared.run(_as_value(list(given)))), _as_value(list(expected)), case)


def surprise(case, optimize):
    """How a case differs from what KNOWN says of it, or None."""
    known = known_failure(case)
    try:
        _run(case, optimize)
    except sprat.Error as error:
        return f"refused: {error}"
    except AssertionError as error:
        return None if known else f"WRONG: {' '.join(str(error).split())[:300]}"
    return known and "passes, but is listed as failing"


def _missing_operators():
    names = {
        (schema.domain, schema.name)
        for schema in onnx.defs.get_all_schemas()
        if schema.domain in ("", "ai.onnx.ml")
    }
    nodes = [node(name, [], [name], domain=domain) for domain, name in names]
    reasons = sprat.inspect(make_model(nodes, {}, ["Abs"])).unsupported
    return len(names), sorted(reason.split()[1] for reason in reasons)


def manual_text():
    total, missing = _missing_operators()
    failing = Counter(filter(None, map(known_failure, all_cases())))
    passing = len(all_cases()) - failing.total()
    lacking = f"all but {', '.join(f'`{name}`' for name in missing)}" if missing else "every one"
    summary = (
        f"Of the {total} operators that `onnx` {onnx.__version__} defines in `ai.onnx` and "
        f"`ai.onnx.ml`, Sprat has {lacking}. Training "
        f"aside, it passes {passing:,} of that package's {len(all_cases()):,} node tests "
        f"({passing / len(all_cases()):.1%}), with and without `optimize`. These are the rest:"
    )
    rows = [
        f"| `{known.cases.replace('|', '&#124;')}` | {failing[known]} | {known.reason} |"
        for known in KNOWN
    ]
    table = ["| names match | tests | reason |", "|---|---|---|", *rows]
    return "\n".join([textwrap.fill(summary, 100), "", *table, ""])


def main(pattern=""):
    surprises = 0
    for case in all_cases():
        if re.search(pattern, case.name):
            found = surprise(case, optimize=False) or surprise(case, optimize=True)
            if found:
                surprises += 1
                print(f"{case.name}: {found}", flush=True)
    if not surprises and not pattern:
        MANUAL.write_text(GENERATED.sub(lambda _: manual_text(), MANUAL.read_text()))
    print(f"{surprises} cases do not end as tests/python/node_cases.py lists them")
    return 1 if surprises else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
