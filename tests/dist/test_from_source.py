"""Each of these compiles the library. Those that use git install the last commit."""

import sys

import pytest

from processes import REPOSITORY
from user import VERSION, package


@pytest.mark.parametrize("source", ["git", "sdist"])
def test_pip(user, source):
    url = f"git+{REPOSITORY.as_uri()}" if source == "git" else package(f"sprat-{VERSION}.tar.gz")
    user.pip_install(sys.executable, url)
    user.assert_c_builds_against_the_python_package()


def test_cargo_from_git(user, monkeypatch):
    monkeypatch.setenv("CARGO_HOME", str(user.folder / "cargo"))
    user.cargo_add("--git", REPOSITORY.as_uri())
