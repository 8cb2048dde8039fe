import os
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import sprat
from processes import REPOSITORY, execute

ROW = [1, 2, 3, 4]
VERSION = sprat.__version__
ARCHIVE = f"sprat-{VERSION}-linux-*.tar.gz"
UNSET = ("PYTHONPATH", "SPRAT_PREFIX", "LD_LIBRARY_PATH", "RUBYLIB", "CARGO_TARGET_DIR")

PYTHON_PROGRAM = """
import sys, sprat
print(*next(iter(sprat.load(sys.argv[1]).run([[1, 2, 3, 4]]).values())).flat)
"""

RUST_PROGRAM = """
fn main() -> Result<(), sprat::Error> {
    let model = sprat::Model::load(std::env::args().nth(1).unwrap())?;
    let row = sprat::TensorView::new(&[1, 4], &[1f32, 2., 3., 4.])?;
    println!("{:?}", model.run([(model.inputs()[0].name.as_str(), row)])?[0].to_f32()?);
    Ok(())
}
"""


def package(pattern):
    found = list((REPOSITORY / "dist").glob(pattern))
    assert len(found) == 1, f"`make dist` should have made one {pattern}"
    return found[0]


@dataclass
class User:
    folder: Path
    expected: dict

    def run(self, *words, **variables):
        environment = {key: value for key, value in os.environ.items() if key not in UNSET}
        environment |= {key: str(value) for key, value in variables.items()}
        options = {"cwd": self.folder, "env": environment, "timeout": 3600}
        return execute(*words, **options).stdout

    def assert_runs_both_models(self, *program, **variables):
        """The program takes a model's path, and prints its numbers for ROW."""
        for model, expected in self.expected.items():
            numbers = re.findall(r"-?[\d.]+", self.run(*program, model, **variables))
            np.testing.assert_allclose([float(number) for number in numbers], expected, rtol=1e-5)

    def unpack(self, pattern):
        self.run("tar", "-xf", package(pattern))
        (tree,) = self.folder.glob("sprat-*")
        return tree

    def pip_install(self, python, *requirements):
        self.run(python, "-m", "venv", "venv")
        self.run("venv/bin/pip", "install", "--no-compile", *requirements)
        self.assert_runs_both_models("venv/bin/python", "-c", PYTHON_PROGRAM)
        assert "[batch, 4]" in self.run("venv/bin/sprat", "inspect", "model.onnx")
        assert f"Version: {VERSION}\n" in self.run("venv/bin/pip", "show", "sprat")

    def cargo_add(self, *source):
        self.run("cargo", "init", "--name", "app", "--vcs", "none")
        self.run("cargo", "add", "sprat", *source)
        (self.folder / "src/main.rs").write_text(RUST_PROGRAM)
        self.run("cargo", "build")
        self.assert_runs_both_models("target/debug/app")

    def assert_c_builds_against_the_python_package(self):
        ask = "import sprat, sprat.dlr; print(sprat.library_path(), sprat.include_dir(), sep='\\n')"
        library, headers = self.run("venv/bin/python", "-c", ask).splitlines()
        folder = Path(library).parent
        flags = ["-I", headers, "-L", folder, "-lsprat", f"-Wl,-rpath,{folder}"]
        self.run("cc", REPOSITORY / "examples/run.c", "-o", "run", *flags)
        assert self.run("./run", "model.onnx") == "7.5 8\n"
