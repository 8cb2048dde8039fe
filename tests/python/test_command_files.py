"""The files that `sprat run` reads and writes."""

import io
import json
import re
import resource
import signal
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import samples
from oracle import assert_same_bits
from processes import command, command_error, command_json
from samples import AFFINE_OF_ROWS, ROWS

DTYPES = st.sampled_from(["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"])
reuses_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    samples.save(samples.affine(), tmp_path)
    samples.save(samples.sum_and_difference(), tmp_path, "pair.onnx")
    np.save("x.npy", ROWS)
    Path("a.json").write_text("[5, 7]")
    Path("b.json").write_text("[1, 2]")
    return tmp_path


def npy(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


def values(*words, **options):
    outputs = command_json("run", *words, **options)["outputs"]
    return {output["name"]: output["values"] for output in outputs}


@reuses_folder
@given(
    hnp.arrays(DTYPES, hnp.array_shapes(min_dims=0, max_dims=4, min_side=0)),
    st.sampled_from([(1, 0), (2, 0), (3, 0)]),
    st.sampled_from("<>"),
    st.sampled_from("CF"),
)
def test_any_npy_passes_through_unchanged(folder, array, version, byte_order, order):
    stored = array.astype(array.dtype.newbyteorder(byte_order), order=order)
    Path("x.npy").write_bytes(npy(stored, version))
    command("run", samples.save(samples.identity(array.dtype), folder), "x.npy", "-o", "y.npy")
    assert_same_bits({"y": np.load("y.npy")}, {"y": array})


@reuses_folder
@given(hnp.arrays(DTYPES, hnp.array_shapes(min_dims=0, max_dims=3)))
def test_json_that_is_written_reads_back_exactly(folder, array):
    np.save("x.npy", array)
    model = samples.save(samples.identity(array.dtype), folder)
    command("run", model, "x.npy", "-o", "y.json")
    written = json.loads(Path("y.json").read_text(), parse_constant=pytest.fail)
    np.testing.assert_array_equal(np.array(written["y"], array.dtype), array, strict=True)
    command("run", model, "x=y.json", "-o", "y.npy")
    np.testing.assert_array_equal(np.load("y.npy"), array, strict=True)


@pytest.mark.parametrize(
    "content",
    [
        b"[[1, 2, 3, 4], [5, 6, 7, 8]]",
        b'\xef\xbb\xbf{\r\n  "x": [[1.0, 2, 3e0, 4],\r\n  [5, 6, 7, 8]] // rows\r\n}\r\n',
        npy(ROWS.astype(np.float16)),
        npy(ROWS).replace(b"(2, 4), }  ", b"(2L, 4L), }"),
    ],
)
def test_forms_of_the_same_input(content):
    Path("input").write_bytes(content)
    assert values("model.onnx", "input") == {"y": AFFINE_OF_ROWS.tolist()}


def test_input_from_a_pipe():
    assert values("model.onnx", "/dev/stdin", input="[[1, 2, 3, 4]]") == {"y": [[7.5, 8]]}


@pytest.mark.parametrize(
    "files",
    ["a.json b.json", "b=b.json a=a.json", "b.json a=a.json", "both.json", "a.json n=1.json"],
)
def test_several_inputs_go_by_name_or_position(files):
    Path("both.json").write_text('{"b": [1, 2], "a": [5, 7]}')
    Path("n=1.json").write_text("[1, 2]")
    assert values("pair.onnx", *files.split()) == {"sum": [6, 9], "difference": [4, 5]}


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ("a.json", '"b" is missing'),
        ("a.json b.json a.json", "no input is left"),
        ("a=a.json a=b.json", '"a" is given twice'),
        ("a.json absent.json", '"absent.json": No such file'),
        ("a.json .", "Is a directory"),
    ],
)
def test_wrong_set_of_files(files, cause):
    assert cause in command_error("run", "pair.onnx", *files.split())


BAD_FILES = {
    "is empty": b"",
    "is truncated: float32": npy(ROWS)[:-1],
    "truncated in its header": npy(ROWS)[:30],
    "more than one array": npy(ROWS) * 2,
    "version 9": npy(ROWS).replace(b"NUMPY\1", b"NUMPY\x09"),
    "no valid 'shape'": npy(ROWS).replace(b"(2, 4)", b"(2,-4)"),
    "type '<U1'": npy(np.array(["a"])),
    "type '.O'": npy(np.array([None])),
    "records": npy(np.zeros(1, [("shape", "f4")])),
    r"ragged: item \[1\] is a list of 1": b"[[1, 2, 3, 4], [1]]",
    r"item \[0\]\[2\] is null": b"[[1, 2, null, 4]]",
    r'item \[0\]\[0\] is the text "1,5"': b'[["1,5", 2, 3, 4]]',
    'gives "x" twice': b'{"x": [[1, 2, 3, 4]], "x": [[5, 6, 7, 8]]}',
    "an object where": b"[" + b"{}," * 500_000 + b"{}]",
    "nested too deeply": b"[" * 100_000,
    "valid JSON: .*line 2": b"[[1, 2, 3, 4]]\n[[5, 6, 7, 8]]\n",
    "go in quotes": b"[[NaN, 2, 3, 4]]",
    "JSON in UTF-8": "[[1, 2, 3, 4]]".encode("utf-16"),
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_bad_input_file_is_named_with_its_cause(cause):
    Path("bad").write_bytes(BAD_FILES[cause])
    assert re.search(f'"bad": .*{cause}', command_error("run", "model.onnx", "bad"))


@pytest.mark.parametrize("number", ["0.5", "9007199254740993.0", "9223372036854775808", '"NaN"'])
def test_json_number_is_never_rounded_to_an_integer(folder, number):
    Path("x.json").write_text(f"[1.0, {number}]")
    message = command_error("run", samples.save(samples.identity(np.int64), folder), "x.json")
    assert re.search(r"item \[1\].*takes int64", message)


def test_several_outputs():
    run = ["run", "pair.onnx", "a.json", "b.json"]
    assert "-o NAME=FILE.npy" in command_error(*run, "-o", "out.npy", status=2)
    assert 'no output "total"' in command_error(*run, "-o", "total=out.npy", status=2)
    assert ".npy, .json or .csv" in command_error(*run, "-o", "out.txt", status=2)
    assert command(*run, "-o", "difference=d.npy", "-o", "sum=s.npy", "-o", "all.json") == ""
    assert [np.load("s.npy").tolist(), np.load("d.npy").tolist()] == [[6, 9], [4, 5]]
    assert json.loads(Path("all.json").read_text()) == {"sum": [6, 9], "difference": [4, 5]}


@pytest.mark.parametrize("target", ["x.npy", "./x.npy", "link.npy", "weights.npy"])
def test_output_never_replaces_what_the_run_reads(folder, target):
    samples.save(samples.affine(), folder, external="weights.npy")
    Path("link.npy").symlink_to("x.npy")
    before = Path(target).read_bytes()
    assert "would overwrite" in command_error("run", "model.onnx", "x.npy", "-o", target, status=2)
    assert Path(target).read_bytes() == before


def test_failed_write_leaves_the_old_file_and_no_other(folder):
    def fill_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    Path("y.npy").write_text("old")
    before = set(folder.iterdir())
    words = ["run", "model.onnx", "x.npy", "-o", "small.json", "-o", "y.npy"]
    message = command_error(*words, preexec_fn=fill_disk, restore_signals=False)
    assert re.search(r'cannot write ".*y\.npy"', message)
    assert Path("y.npy").read_text() == "old"
    assert set(folder.iterdir()) == before


def test_output_keeps_the_old_files_permissions():
    Path("y.npy").touch(0o600)
    command("run", "model.onnx", "x.npy", "-o", "y.npy")
    assert Path("y.npy").stat().st_mode & 0o777 == 0o600
    assert_same_bits({"y": np.load("y.npy")}, {"y": AFFINE_OF_ROWS})
