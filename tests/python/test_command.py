"""The `sprat` command, apart from the files that `run` reads and writes."""

import os
import re
import signal
import subprocess
import tarfile
import time

import numpy as np
import pytest

import samples
import sprat
from graphs import make_model, node
from loops import FOR_EVER, looping
from processes import COMMAND, command, command_error, command_json, hear_interrupts, python
from samples import AFFINE_OF_ROWS, ROWS


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    samples.save(samples.affine(), tmp_path)
    np.save("x.npy", ROWS)
    return tmp_path


def test_version_and_help():
    assert command("--version") == f"sprat {sprat.__version__}\n"
    assert python("-m", "sprat", "--version").stdout == command("--version")
    assert "--memory-limit" in command("run", "--help")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("", "inspect"),
        ("walk model.onnx", "walk"),
        ("run", "MODEL"),
        ("run model.onnx x.npy --fast", "--fast"),
        ("run model.onnx x.npy --threads 0", "--threads"),
        ("run model.onnx x.npy --timeout -1", "--timeout"),
        ("run model.onnx x.npy --memory-limit lots", "--memory-limit"),
        ("bench model.onnx --shape x=1,,4", "1,,4"),
        ("bench model.onnx --shape x=1,4,", "1,4,"),
        ("bench model.onnx --shape y=1,4", '"x"'),
        ("bench model.onnx x.npy --shape x=1,4", "two different shapes"),
    ],
)
def test_wrong_usage_exits_with_2(words, cause):
    assert cause in command_error(*words.split(), status=2)


@pytest.mark.parametrize("kind", [*samples.BAD_FILES, "missing"])
def test_bad_model_is_named_with_its_cause(folder, kind):
    content, cause = samples.BAD_FILES.get(kind, (None, "No such file"))
    if content is not None:
        (folder / "bad.onnx").write_bytes(content)
    for verb in ["run", "bench", "check"] + ([] if kind == "unsupported" else ["inspect"]):
        message = command_error(verb, "bad.onnx")
        assert '"bad.onnx"' in message
        assert re.search(cause, message)


@pytest.mark.parametrize("kind", samples.BAD_INPUTS)
def test_bad_input_names_its_cause(kind):
    name, x, cause = samples.BAD_INPUTS[kind]
    np.save("bad.npy", x)
    assert re.search(cause, command_error("run", "model.onnx", f"{name}=bad.npy"))


def test_inspect():
    text = command("inspect", "model.onnx")
    for line in ("x: float32 [batch, 4]", "y: float32 [batch, 2]", "author: Zoë", "MatMul: 1"):
        assert f"  {line}\n" in text
    assert "10 parameters, 40 bytes" in text
    assert command_json("inspect", "model.onnx")["operators"] == {"Add": 1, "MatMul": 1}


def test_inspect_lists_all_that_is_unsupported(folder):
    text = command("inspect", samples.save(samples.unsupported(), folder))
    assert re.search(r"(?s)\nunsupported\n.*Frobnicate.*Twiddle", text)


def test_text_from_a_model_cannot_drive_the_terminal(folder):
    model = make_model([node("Relu", "x", "y")], {"x": ROWS}, "y", metadata={"note": "\x1b[2J"})
    assert r"note: \x1b[2J" in command("inspect", samples.save(model, folder))


def test_run_prints_a_summary_or_json():
    assert command("run", "model.onnx", "x.npy") == "y: float32 [2, 2]\n  7.5, 8, 19.5, 8\n"
    assert command_json("run", "model.onnx", "x.npy")["outputs"] == [
        {"name": "y", "dtype": "float32", "shape": [2, 2], "values": AFFINE_OF_ROWS.tolist()}
    ]


def test_summary_of_a_long_output(folder):
    np.save("x.npy", np.arange(10))
    assert command("run", samples.save(samples.identity(np.int64), folder), "x.npy") == (
        "y: int64 [10]\n  0, 1, 2, 3, 4, 5, 6, 7, ...\n  min 0, max 9, mean 4.5\n"
    )


def test_options_of_load_reach_the_model(folder):
    report = command_json(
        "bench", "model.onnx", "--runs=1", "--threads=3", "--no-optimize", "--profile"
    )
    assert report["threads"] == 3
    assert [(step["operator"], step["plain"]) for step in report["steps"]] == [
        ("MatMul", True),
        ("Add", True),
    ]
    large = samples.save(samples.layers(1), folder)
    assert "limit is 10000 bytes" in command_error("check", large, "--memory-limit", "10kB")

    (folder / "parts").mkdir()
    samples.save(samples.affine(), folder / "parts", external="w.bin").rename("moved.onnx")
    assert "w.bin" in command_error("run", "moved.onnx", "x.npy")
    assert "19.5" in command("run", "moved.onnx", "x.npy", "--external-data", "parts")


def test_bench_reports_latency_throughput_and_memory():
    report = command_json("bench", "model.onnx", "x.npy", "--runs", 50)
    latencies = [report["latency_seconds"][key] for key in ("min", "p50", "p90", "p99", "max")]
    assert latencies == sorted(latencies)
    assert latencies[0] <= 1 / report["runs_per_second"] <= latencies[-1]
    assert (report["runs"], report["inputs"]) == (50, {"x": [2, 4]})
    assert report["peak_memory_bytes"] >= samples.WEIGHTS.nbytes
    text = command("bench", "model.onnx", "--seconds", 0.01, "--profile")
    assert re.search(r"(?s)x: float32 \[1, 4\].*p99.*runs a second.*peak memory.*multiply", text)


def test_shape_of_one_input_sizes_the_same_symbol_in_another(folder):
    path = samples.save(samples.sum_and_difference(), folder)
    assert command_json("bench", "--shape", "b=7", path, "--runs=1")["inputs"] == {
        "a": [7],
        "b": [7],
    }
    assert "memory limit" in command_error("bench", path, "--shape", f"a={2**62}")


def test_check_compares_with_the_plain_run(folder):
    path = samples.save(samples.layers(3), folder)
    report = command_json("check", path, "--shape", "x=9,128")
    assert (report["agrees"], report["first_difference"]) == (True, None)
    assert "y: agrees" in command("check", path)


def test_timeout_and_ctrl_c_stop_a_run_and_write_nothing(folder):
    proto, x = samples.endless()
    np.save("x.npy", x)
    words = ["run", samples.save(proto, folder), "x.npy", "-o", "y.npy", "--threads=1"]
    assert "timeout" in command_error(*words, "--timeout", 0.05)

    with subprocess.Popen([COMMAND, *words, "--timeout=30"], preexec_fn=hear_interrupts) as process:
        time.sleep(0.5)
        process.send_signal(signal.SIGINT)
        assert process.wait(20) == -signal.SIGINT
    assert sorted(path.name for path in folder.iterdir()) == ["model.onnx", "x.npy"]


def test_ctrl_c_in_a_run_leaves_no_archive_unpacked(folder):
    with tarfile.open("model.tar.gz", "w:gz") as archive:
        archive.add(samples.save(looping([node("Neg", "h", "next")]), folder), "model.onnx")
    np.save("trips.npy", FOR_EVER)
    (temporary := folder / "temporary").mkdir()
    os.mkfifo("x.json")
    words = [COMMAND, "run", "model.tar.gz", "x.json", "trips.npy"]
    environment = os.environ | {"TMPDIR": str(temporary)}
    with subprocess.Popen(
        [*words, "--timeout=30"], env=environment, preexec_fn=hear_interrupts
    ) as process:
        with (folder / "x.json").open("w") as pipe:
            assert any(temporary.iterdir())
            pipe.write("[1]")
        while any(temporary.iterdir()) and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        assert process.wait(20) == -signal.SIGINT
    assert not any(temporary.iterdir())
