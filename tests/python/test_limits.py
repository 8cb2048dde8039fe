"""What passes a limit is refused quickly and in little memory, and a container's limits apply."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import excesses
import sprat
from graphs import make_model, node
from loops import looping
from processes import PYTHON_ENVIRONMENT, execute, python

CAUSES = excesses.UNLIMITED | excesses.LIMITED


@pytest.fixture(scope="module")
def outcomes():
    return json.loads(python(excesses.__file__).stdout)


@pytest.mark.parametrize("excess", CAUSES)
def test_an_excess_is_refused_within_a_second_and_half_a_gigabyte(outcomes, excess):
    kind, message, seconds = outcomes[excess.__name__]
    assert kind == "LimitError", message[:300]
    assert CAUSES[excess] in message
    assert seconds < 1


def test_a_loop_cannot_nest_optionals():
    model = sprat.load(looping([node("Optional", "h", "next")]))
    with pytest.raises(sprat.ModelError, match="an optional cannot hold another"):
        model.run({"x": np.float32([1]), "trips": np.array(10**6)})


def test_a_loop_cannot_nest_sequences():
    wrap = make_model([], {"item": None}, "h").graph
    nodes = [node("SequenceMap", "s", "next", body=wrap)]
    model = sprat.load(looping(nodes, before=[node("SequenceConstruct", "x", "s")], start="s"))
    with pytest.raises(sprat.ModelError, match="must give tensors or maps"):
        model.run({"x": np.float32([1]), "trips": np.array(10**6)})


CGROUPS = {
    "0::": {"cpu.max": "50000 100000", "memory.max": "123456789"},
    ":memory:": {
        "cpu/cpu.cfs_quota_us": "50000",
        "cpu/cpu.cfs_period_us": "100000",
        "memory/memory.limit_in_bytes": "123456789",
    },
}


@pytest.mark.parametrize("version", CGROUPS)
def test_a_cgroup_s_quota_sets_the_defaults(tmp_path, version):
    """The files stand in for the kernel's, in a mount namespace of the test's own."""
    if version not in Path("/proc/self/cgroup").read_text():
        pytest.skip("this machine does not have that version of cgroups")
    private = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    mount = f"mount --bind {tmp_path} /sys/fs/cgroup"
    if subprocess.run([*private, mount], capture_output=True).returncode != 0:
        pytest.skip("this machine allows no mount namespace")
    for name, content in CGROUPS[version].items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(content + "\n")
    script = (
        "import samples, sprat; m = sprat.load(samples.affine()); print(m.threads, m.memory_limit)"
    )
    words = [f'{mount} && "$0" -c "$1"', sys.executable, script]
    assert execute(*private, *words, env=PYTHON_ENVIRONMENT).stdout == "1 123456789\n"
