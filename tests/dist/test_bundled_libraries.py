"""The libraries that Sprat opens on demand come with it, and keep apart from the host's."""

import json
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import samples
from bench.vocabularies import exported
from single_node import single_node
from user import ARCHIVE, ROW

IMAGES = [(kind, {}) for kind in ("JPEG", "JPEG2000", "PNG", "WEBP")] + [
    ("TIFF", {"compression": method}) for method in ("raw", "jpeg", "tiff_adobe_deflate", "lzma")
]


def assert_opens_all_it_needs(user, *command, **variables):
    folder = user.folder

    def run(model, file):
        user.run(*command, "run", model, file, "-o", "out.json", **variables)
        return next(iter(json.loads((folder / "out.json").read_text()).values()))

    pixels = np.random.default_rng(0).integers(0, 256, (16, 24, 3), np.uint8)
    for kind, options in IMAGES:
        Image.fromarray(pixels).save(folder / "picture", kind, **options)
        content = np.fromfile(folder / "picture", np.uint8)
        np.save(folder / "picture.npy", content)
        samples.save(single_node("ImageDecoder", content)[0], folder, "decoder.onnx")
        assert (
            run("decoder.onnx", "picture.npy") == np.array(Image.open(folder / "picture")).tolist()
        )

    with tarfile.open(folder / "model.tar.gz", "w:gz") as archive:
        archive.add(folder / "model.onnx", "model.onnx")
    (folder / "row.json").write_text(json.dumps([ROW]))
    assert run("model.tar.gz", "row.json") == [[7.5, 8]]

    samples.save(exported("t5"), folder, "tokenizer.onnx")
    (folder / "text.txt").write_text("hello there you\n")
    assert np.ravel(run("tokenizer.onnx", "text.txt")).tolist() == [21820, 132, 25, 1]


def test_on_a_machine_with_nothing_but_the_c_and_cpp_runtimes(user):
    if subprocess.run(["unshare", "--map-root-user", "true"]).returncode != 0:
        pytest.skip("user namespaces are not allowed here")
    tree = user.unpack(ARCHIVE)
    linked = re.findall(r"(/\S+) \(", user.run("ldd", tree / "bin/sprat"))
    system = [Path(path) for path in linked if not path.startswith(str(tree))]
    assert len(system) == 6
    for name in ("lib", "tmp"):
        (user.folder / name).mkdir()
    for library in system:
        shutil.copy(library, user.folder / "lib")
    # Without /proc, the loader knows the program's folder only if it is given the path.
    (loader,) = (f"/lib/{path.name}" for path in system if path.name.startswith("ld-"))
    enter = ["unshare", "--map-root-user", f"--root={user.folder}", loader]
    assert_opens_all_it_needs(user, *enter, f"/{tree.name}/bin/sprat", TMPDIR="/tmp")


def test_in_a_host_whose_own_copies_would_crash_it(user):
    tree = user.unpack(ARCHIVE)
    copies = list(tree.glob("lib/sprat/sprat_private_*"))
    listing = user.run("nm", "--dynamic", "--defined-only", *copies)
    names = set(re.findall(r" T (?:sprat_private_)?(\w+)", listing))
    assert {"jpeg_read_header", "utf8proc_iterate", "TIFFClose"} <= names
    traps = "".join(f"void {name}(void) {{ __builtin_trap(); }}\n" for name in names)
    (user.folder / "traps.c").write_text(traps)
    user.run("cc", "-shared", "-fPIC", "-w", "traps.c", "-o", "traps.so")
    assert_opens_all_it_needs(user, tree / "bin/sprat", LD_PRELOAD=user.folder / "traps.so")
