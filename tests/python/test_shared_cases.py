"""C's answers are the references', and every other language's are C's, to the last bit and letter.

tests/bindings/README.md describes the words in which the programs are asked and answer.
"""

import contextlib
import functools
import re

import numpy as np
import pandas as pd
import pytest

import sprat
from bench.bindings.programs import BUILD, RUBY, Caller, commands
from processes import REPOSITORY, execute
from shared_cases import CASES, Refusal, Table


def listed(items, spell=str):
    return " ".join([str(len(items)), *map(spell, items)])


def named(pair):
    return f"{pair[0]} {spelt(pair[1])}"


def spelt(value):
    if value is None:
        return "optional 0"
    if isinstance(value, Table):
        rows = len(next(iter(value.columns.values())))
        return f"table {rows} {listed(value.columns.items(), named)}"
    if isinstance(value, list):
        return f"sequence {listed(value, spelt)}"
    if isinstance(value, dict):
        return f"map 2 {spelt(np.array([*value], object))} {spelt(np.float32([*value.values()]))}"
    if value.dtype == object:
        texts = [f"x{text.encode().hex()}" for text in value.flat]
        return " ".join(["tensor string", listed(value.shape), *texts])
    return f"tensor {value.dtype.name} {listed(value.shape)} x{value.tobytes().hex()}"


def question(case):
    def shape(pair):
        return f"{pair[0]} {listed(pair[1], lambda axis: ' '.join(map(str, axis or [-1] * 3)))}"

    load = [
        case.device,
        case.memory_limit,
        listed(case.load_outputs),
        listed(case.shapes.items(), shape),
    ]
    run = [case.timeout, listed(case.outputs), listed(case.inputs.items(), named)]
    return " ".join(map(str, [case.path, *load, *run]))


def success(results):
    return " ".join(["ok", *map(named, results.items())])


def from_python(case):
    inputs = {
        name: pd.DataFrame(value.columns) if isinstance(value, Table) else value
        for name, value in case.inputs.items()
    }
    try:
        model = sprat.load(
            case.path,
            device=case.device,
            memory_limit=case.memory_limit or None,
            outputs=case.load_outputs or None,
            shapes=case.shapes,
        )
        return success(
            model.run(inputs, outputs=case.outputs or None, timeout=case.timeout or None)
        )
    except sprat.Error as error:
        return f"error {type(error).__name__.removesuffix('Error')} x{str(error).encode().hex()}"


def readable(answer):
    if not answer.startswith("error"):
        return answer
    _, kind, message = answer.split()
    return kind, bytes.fromhex(message[1:]).decode()


@pytest.fixture(scope="module")
def answers(binding_files, rust_programs):
    ruby = [*RUBY, REPOSITORY / "tests/bindings/ruby/answer.rb"]
    programs = {
        "C": [BUILD / "tests/bindings/answer"],
        "Ruby": ruby,
        "Ruby with Arrays": [*ruby, "nested"],
        "Rust": [rust_programs / "answer"],
    }

    @functools.cache
    def of(language):
        if language == "Python":
            with contextlib.chdir(binding_files):
                lines = [from_python(case) for case in CASES.values()]
        else:
            questions = "\n".join(map(question, CASES.values()))
            done = execute(*programs[language], input=questions, cwd=binding_files)
            lines = done.stdout.splitlines()
        return dict(zip(CASES, map(readable, lines), strict=True))

    return of


@pytest.mark.parametrize("name", CASES)
def test_c_gives_the_references_answer(answers, name):
    answer, expected = answers("C")[name], CASES[name].expected
    if isinstance(expected, Refusal):
        assert answer[0] == expected.kind, answer
        assert re.search(expected.pattern, answer[1])
    elif "prediction" in expected:  # XGBoost adds its trees in another order.
        head, digits = answer.rsplit(" x", 1)
        assert success(expected).startswith(head)
        scores = np.frombuffer(bytes.fromhex(digits), np.float32)
        np.testing.assert_allclose(scores, expected["prediction"], rtol=2e-6)
    else:
        assert answer == success(expected)


@pytest.mark.parametrize("language", ["Python", "Ruby", "Ruby with Arrays", "Rust"])
def test_each_language_answers_as_c_does(answers, language):
    assert answers(language) == answers("C")


@pytest.mark.parametrize(
    ("language", "is_refused"),
    [(language, False) for language in commands(BUILD)]
    + [(language, True) for language in ("Python", "Ruby, MemoryView", "Rust")],
)
def test_100_000_calls_leak_nothing(binding_files, rust_programs, language, is_refused):
    calls, width = 100_000, 5 if is_refused else 4
    with Caller(
        commands(rust_programs)[language], binding_files / "model.onnx", (1, width)
    ) as caller:
        # A leak shows each time, unlike the kernel's making a huge page of the heap.
        for _ in range(3):
            gained, batch = caller.growth(calls)
            assert batch.failures == calls * is_refused
            if gained < calls * 8:  # The smallest block that malloc gives takes 32 bytes.
                return
    pytest.fail(f"{calls} calls gained {gained} bytes")
