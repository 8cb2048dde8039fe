import argparse
import platform
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from scripts.dist.bundle import bundle
from scripts.dist.notices import notices
from scripts.dist.tools import REPOSITORY, run

MACHINE = platform.machine()
# auditwheel fails if any file needs a newer glibc or libstdc++, which vouches for every package.
POLICY = f"manylinux_2_34_{MACHINE}"
DOCUMENTS = "share/doc/sprat"
BUILD = REPOSITORY / "build"


def install(tree: Path) -> None:
    shutil.rmtree(tree, ignore_errors=True)
    run("cmake", "--install", BUILD, "--prefix", tree, "--strip")
    bundled = bundle(tree)
    (tree / DOCUMENTS).mkdir(parents=True)
    (tree / DOCUMENTS / "NOTICE").write_text(notices(BUILD, bundled))
    for name in ("LICENSE", "README.md"):
        shutil.copy(REPOSITORY / name, tree / DOCUMENTS)


def make_archive(tree: Path, out: Path) -> None:
    version = run("pkg-config", "--modversion", tree / "lib/pkgconfig/sprat.pc").strip()
    name = f"sprat-{version}-linux-{MACHINE}"
    options = ["--owner=0", "--group=0", "--sort=name", f"--transform=s/^{tree.name}/{name}/S"]
    run("tar", "-czf", out / f"{name}.tar.gz", *options, tree.name, cwd=tree.parent)


def make_wheel(python: Path, tree: Path, out: Path) -> None:
    settings = ["-Ccmake.source-dir=bindings/python", f"-Ccmake.define.sprat_ROOT={tree}"]
    settings += [f"-Cbuild-dir={tree.parent}/{{wheel_tag}}"]
    with TemporaryDirectory() as folder:
        run(python, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder, *settings)
        (wheel,) = Path(folder).iterdir()
        run("auditwheel", "repair", "--plat", POLICY, "--only-plat", "--wheel-dir", out, wheel)


def stage(folder: Path, tree: Path, libraries: str) -> Path:
    """Copies the binding that the folder is named after, with the library and the licences."""
    shutil.copytree(REPOSITORY / "bindings" / folder.name, folder)
    unused = shutil.ignore_patterns("cmake", "pkgconfig", "libdlr.so", "libsprat.so", "libcsv.*")
    shutil.copytree(tree / "lib", folder / libraries, ignore=unused)
    shutil.copytree(tree / DOCUMENTS, folder, dirs_exist_ok=True)
    return folder


def make_crate_and_gem(tree: Path, scratch: Path, out: Path) -> None:
    crate = stage(scratch / "rust", tree, f"vendor/{MACHINE}/lib")
    run("cargo", "package", "--offline", "--no-verify", "--target-dir=../target", cwd=crate)
    # The gem reads its version from the crate's folder.
    gem = stage(scratch / "ruby", tree, "vendor/lib")
    shutil.copytree(tree / "include", gem / "vendor/include")
    run("gem", "build", "sprat.gemspec", cwd=gem)
    for package in [*crate.parent.glob("target/package/*.crate"), *gem.glob("*.gem")]:
        shutil.copy(package, out)


def main() -> None:
    parser = argparse.ArgumentParser(description="Makes every package, in dist/.")
    parser.add_argument("pythons", nargs="+", type=Path, help="each gets a wheel")
    pythons = parser.parse_args().pythons
    with TemporaryDirectory() as folder:
        tree, out = BUILD / "dist/tree", Path(folder, "dist")
        out.mkdir()
        print("Bundling the libraries", flush=True)
        install(tree)
        make_archive(tree, out)
        make_crate_and_gem(tree, Path(folder), out)
        run(sys.executable, "-m", "build", "--sdist", "--no-isolation", "--outdir", out)
        for python in pythons:
            print("Building the wheel for", run(python, "--version"), end="", flush=True)
            make_wheel(python, tree, out)
        shutil.rmtree(REPOSITORY / "dist", ignore_errors=True)
        shutil.copytree(out, REPOSITORY / "dist")
    for package in sorted((REPOSITORY / "dist").iterdir()):
        print(f"{package.stat().st_size / 1e6:5.1f} MB  dist/{package.name}")


if __name__ == "__main__":
    main()
