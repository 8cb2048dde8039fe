"""Runs the examples in the README and docs/ as they are written, and follows the links."""

import os
import re
import sys

import pytest

import manual
import samples
from bench.vocabularies import exported
from processes import COMMAND, PACKAGE, PYTHON_ENVIRONMENT, REPOSITORY, execute

# What the examples take for granted.
PYTHON_START = """
import numpy as np, sprat
image, ids, mask = (np.load(f"{name}.npy") for name in ("x", "ids", "mask"))
logits = np.empty((1, 1000), np.float32)
model = sprat.load("model.onnx")
"""
C_PROGRAM = """
#include <sprat/sprat.h>
#include <stdio.h>
int main(void) {{ {} }}
"""
CPP_PROGRAM = """
#include <algorithm>
#include <sprat/operators.hpp>
std::vector<float> pixels(3 * 224 * 224), logits(1000);
bool read_frame(std::vector<float>&) {{ static int frames = 0; return ++frames < 3; }}
int main() {{ {} }}
"""

# The pages whose C++ is quoted from src/.
ABOUT_THE_SOURCE = ("architecture.md", "adding-an-operator.md")


def cases(*languages, leave_out=None):
    chosen = manual.examples(*languages)
    chosen = [case for case in chosen if not (leave_out and leave_out(case))]
    return pytest.mark.parametrize("example", chosen, ids=lambda case: case.page)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    manual.write_networks(folder)
    manual.write_forests(folder)
    (folder / "examples").symlink_to(REPOSITORY / "examples")
    execute("cmake", "--install", PACKAGE.parents[1], "--prefix", folder / "prefix")
    return folder


def shell(script, folder):
    (description,) = folder.glob("prefix/**/sprat.pc")
    variables = {
        "PATH": f"{COMMAND.parent}:{os.environ['PATH']}",
        "XDG_CACHE_HOME": str(folder / "cache"),
        "PKG_CONFIG_PATH": str(description.parent),
        "LD_LIBRARY_PATH": str(description.parents[1]),
    }
    return execute("bash", "-euo", "pipefail", "-c", script, cwd=folder, env=os.environ | variables)


# tests/ray has the cluster for that page.
@cases("python", leave_out=lambda case: case.page == "ray.md")
def test_python(example, folder):
    start = PYTHON_START
    if ".cuda()" in example.code:
        pytest.skip("it needs PyTorch on a GPU, where test_devices_dlpack.py does the same")
    if "frame" in example.code:
        start += "import pandas; frame = pandas.read_csv('rows.csv')\n"
    if "tokenizer.onnx" in example.code:
        samples.save(exported("gpt2"), folder, "tokenizer.onnx")
    environment = PYTHON_ENVIRONMENT | {"XDG_CACHE_HOME": str(folder / "cache")}
    execute(sys.executable, "-c", start + example.code, cwd=folder, env=environment)


# tests/dist runs the commands that install.
@cases("sh", leave_out=lambda case: not re.search(r"\bsprat (run|inspect|bench|check)", case.code))
def test_shell(example, folder):
    shell(example.code, folder)


@cases("c")
def test_c(example, folder):
    (folder / "example.c").write_text(C_PROGRAM.format(example.code))
    flags = "-std=c99 -Wall -Werror $(pkg-config --cflags --libs sprat)"
    assert shell(f"cc example.c {flags} && ./a.out", folder).stdout == ""


def test_cpp(folder):
    """In one program, since each takes seconds to compile."""
    chosen = [case for case in manual.examples("cpp") if case.page not in ABOUT_THE_SOURCE]
    blocks = "".join(f"{{\n{case.code}}}\n" for case in chosen)
    (folder / "example.cpp").write_text(CPP_PROGRAM.format(blocks))
    shell("c++ -std=c++20 example.cpp $(pkg-config --cflags --libs sprat) && ./a.out", folder)


@cases("cpp", leave_out=lambda case: case.page not in ABOUT_THE_SOURCE)
def test_quotation_is_in_the_source(example):
    source = "".join(file.read_text() for file in REPOSITORY.glob("src/*/*.cpp"))
    assert "".join(example.code.split()) in "".join(source.split())


@pytest.mark.parametrize("page", manual.PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.S)
    for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]


def test_the_readme_lists_every_page():
    readme = manual.PAGES[0].read_text()
    assert [page.name for page in manual.PAGES[1:] if f"(docs/{page.name})" not in readme] == []
