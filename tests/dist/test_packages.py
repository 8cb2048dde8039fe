"""The packages that hold the compiled library."""

import re
import shutil
import sys
import tarfile
from zipfile import ZipFile

import pytest

import manual
from processes import REPOSITORY
from user import ARCHIVE, VERSION, package

STABLE_WHEEL = f"sprat-{VERSION}-cp312-abi3-manylinux_2_34_*.whl"

# From PEP 600's policies, as auditwheel has them.
MANYLINUX = re.compile(r"lib(c|m|z|gcc_s|stdc\+\+)\.so\.\d|ld-linux.*|linux-vdso.*")

CPP_PROGRAM = """
#include <iostream>
#include <sprat/sprat.hpp>

int main(int, char** argv) {
  const std::vector<float> row{1, 2, 3, 4};
  const auto outputs = sprat::Model(argv[1]).run({{nullptr, sprat::Value(row, {1, 4})}});
  for (const float number : outputs[0].elements<float>()) std::cout << number << '\\n';
}
"""


def assert_stands_alone(user, folder, interpreter=""):
    """All that the loader would open for a binary in the folder lies there, or is manylinux's."""
    files = [path for path in folder.rglob("*") if path.is_file() and path.suffix != ".o"]
    binaries = [path for path in files if path.read_bytes().startswith(b"\x7fELF")]
    assert len(binaries) > 10
    for binary in binaries:
        assert str(REPOSITORY) not in user.run("readelf", "--dynamic", binary)
        for line in user.run("ldd", binary).splitlines():
            name = line.split()[0].rpartition("/")[2]
            is_given = MANYLINUX.fullmatch(name) or name in interpreter
            assert is_given or f"=> {folder}/" in line or "statically linked" in line
    (notice,) = folder.rglob("NOTICE")
    for project in ("highway=", "libjpeg-turbo=", "protozero=", "cli11=", "nanobind "):
        assert f"\n{project}" in notice.read_text()
    assert "Apache License" in notice.with_name("LICENSE").read_text()


@pytest.mark.parametrize(("version", "numpy"), [("3.12", "numpy==1.26.*"), ("3.13", "numpy")])
def test_one_wheel_serves_each_later_python(user, version, numpy):
    python = user.run(REPOSITORY / "scripts/find-python.sh", version).strip()
    user.pip_install(python, package(STABLE_WHEEL), numpy)
    installed = user.run("venv/bin/pip", "freeze").splitlines()
    assert [re.match(r"\w+", line)[0] for line in installed] == ["ml_dtypes", "numpy", "sprat"]
    assert_stands_alone(user, user.folder / f"venv/lib/python{version}/site-packages/sprat")
    user.assert_c_builds_against_the_python_package()


def test_pip_finds_a_wheel_for_the_python_at_hand(user):
    user.run(sys.executable, "-m", "pip", "download", "--no-index", "--no-deps",
             "--only-binary=:all:", "--find-links", REPOSITORY / "dist", "sprat")  # fmt: skip
    (wheel,) = user.folder.glob("*.whl")
    user.pip_install(sys.executable, wheel)


def test_wheel_has_its_types_and_keeps_to_the_stable_abi(user):
    names = ZipFile(package(STABLE_WHEEL)).namelist()
    assert {"sprat/py.typed", "sprat/_native.pyi", "sprat/_native.abi3.so"} <= set(names)
    module = ZipFile(package(STABLE_WHEEL)).extract("sprat/_native.abi3.so", user.folder)
    user.run(sys.executable, "-m", "abi3audit", "--strict", "--assume-minimum-abi3=3.12", module)


def test_gem(user):
    gems = user.folder / "gems"
    user.run("gem", "install", "--local", "--no-document", package("*.gem"), GEM_HOME=gems)
    program = "p Sprat::Model.new(ARGV[0]).predict([[1, 2, 3, 4]]).values"
    user.assert_runs_both_models("ruby", "-rsprat", "-e", program, GEM_HOME=gems)
    (folder,) = gems.glob(f"gems/sprat-{VERSION}-*")
    assert_stands_alone(user, folder, interpreter=user.run("ldd", shutil.which("ruby")))


def test_crate(user):
    assert package("*.crate").stat().st_size < 10 * 2**20  # What a registry takes.
    crate = user.unpack(f"sprat-{VERSION}.crate")
    assert_stands_alone(user, crate)
    user.cargo_add("--path", crate)


def test_archive_with_find_package(user):
    tree = user.unpack(ARCHIVE)
    (user.folder / "app.cpp").write_text(CPP_PROGRAM)
    (user.folder / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.25)
        project(app CXX)
        find_package(sprat {VERSION} REQUIRED)
        add_executable(app app.cpp)
        target_link_libraries(app PRIVATE sprat::sprat)
        target_compile_features(app PRIVATE cxx_std_20)
    """)
    user.run("cmake", "-S", ".", "-B", "build", f"-DCMAKE_PREFIX_PATH={tree}")
    user.run("cmake", "--build", "build")
    user.assert_runs_both_models("build/app")


def test_archive_with_pkg_config(user):
    tree = user.unpack(ARCHIVE)
    (user.folder / "app.cpp").write_text(CPP_PROGRAM)
    flags = user.run(
        "pkg-config", "--cflags", "--libs", "sprat", PKG_CONFIG_PATH=tree / "lib/pkgconfig"
    )
    user.run("c++", "-std=c++20", "app.cpp", "-o", "app", *flags.split(), f"-Wl,-rpath,{tree}/lib")
    user.assert_runs_both_models("./app")


def test_archive_stands_alone_and_its_library_is_small(user):
    tree = user.unpack(ARCHIVE)
    assert_stands_alone(user, tree)
    assert (tree / "lib/libsprat.so").stat().st_size < 10e6


def test_sdist_has_only_what_git_has(user):
    with tarfile.open(package(f"sprat-{VERSION}.tar.gz")) as sdist:
        names = {name.partition("/")[2] for name in sdist.getnames()}
    listing = ["git", "-C", REPOSITORY, "ls-files", "--cached", "--others", "--exclude-standard"]
    assert names - set(user.run(*listing).splitlines()) == {"PKG-INFO"}


def test_the_commands_of_the_manual(user):
    (user.folder / "dist").symlink_to(REPOSITORY / "dist")
    python, ruby, rust, archive = (
        case.code for case in manual.examples("sh") if case.page == "install.md"
    )
    user.run(user.run(REPOSITORY / "scripts/find-python.sh", "3.12").strip(), "-m", "venv", "venv")
    user.run("bash", "-ec", f". venv/bin/activate\n{python}sprat inspect model.onnx")
    user.run("bash", "-ec", f"{ruby}ruby -rsprat -e ''", GEM_HOME=user.folder / "gems")
    user.run("bash", "-ec", f"cargo init --name app\n{rust}cargo check\nrm -r sprat")
    user.run("bash", "-ec", f"{archive}sprat inspect model.onnx\npkg-config --exists sprat")
