"""Runs the crate's own tests, its example and its manual, and checks how it finds its library."""

import os
import re
import shutil

import numpy as np
import pytest
from PIL import Image

import manual
import sprat
from bench.bindings.programs import BUILD, CARGO_ENVIRONMENT
from processes import REPOSITORY, execute

LIBRARY = "libsprat.so." + sprat.__version__.split(".")[0]
BARE = {key: os.environ[key] for key in os.environ.keys() - {"LD_LIBRARY_PATH", "SPRAT_PREFIX"}}


def test_cargo_test(binding_files):
    environment = CARGO_ENVIRONMENT | {"SPRAT_TEST_FILES": str(binding_files)}
    done = execute("cargo", "test", "--offline", "--workspace", cwd=REPOSITORY, env=environment)
    assert len(re.findall(r"ok\. [1-9]\d* passed", done.stdout)) == 3


def test_example_ranks_the_colours_of_each_picture(binding_files, rust_programs, tmp_path):
    for name, colour in {"a.png": (250, 10, 120), "b.jpg": (10, 250, 120)}.items():
        Image.fromarray(np.full((30, 40, 3), colour, np.uint8)).save(tmp_path / name)
    words = rust_programs / "classify", binding_files / "detector.onnx", "a.png", "b.jpg"
    assert execute(*words, cwd=tmp_path, env=BARE).stdout == "a.png: [0, 2, 1]\nb.jpg: [1, 2, 0]\n"


def test_the_manuals_examples_run(binding_files, rust_programs, tmp_path):
    blocks = [example.code for example in manual.examples("rust")]
    assert len(blocks) > 3
    source = tmp_path / "manual.rs"
    source.write_text(f"fn main() -> sprat::Result<()> {{ {''.join(blocks)} Ok(()) }}")
    crate = f"--extern=sprat={rust_programs}/libsprat.rlib"
    execute("rustc", "--edition=2021", "--deny=warnings", crate, source, cwd=tmp_path)
    execute(tmp_path / "manual", cwd=binding_files)


@pytest.fixture
def deployed(binding_files, rust_programs, tmp_path):
    """Runs a copy of a program, which has an empty lib/ beside it."""
    (tmp_path / "lib").mkdir()
    program = shutil.copy(rust_programs / "classify", tmp_path)
    model = binding_files / "model.onnx"
    return lambda status, **added: execute(program, model, env=BARE | added, status=status).stderr


def test_a_library_of_another_version_is_refused(deployed, tmp_path):
    version = f"{sprat.__version__}\0".encode()
    other = b"9" + version[1:]
    content = (BUILD / "lib" / LIBRARY).read_bytes()
    (tmp_path / "lib" / LIBRARY).write_bytes(content.replace(version, other))
    assert f"is Sprat {other[:-1].decode()}, but the crate needs {sprat.__version__}" in deployed(1)
    assert deployed(0, SPRAT_PREFIX=str(BUILD)) == ""


def test_another_library_is_refused(deployed, tmp_path):
    shutil.copy(BUILD / "lib/libsprat_sentencepiece.so", tmp_path / "lib" / LIBRARY)
    assert "is not Sprat" in deployed(1)


def test_a_prefix_that_is_named_must_have_the_library(deployed, tmp_path):
    assert deployed(0) == ""
    assert f"SPRAT_PREFIX: there is no lib/{LIBRARY}" in deployed(1, SPRAT_PREFIX=str(tmp_path))
