"""Runs the gem's own tests, its example and its manual, and what needs a process of its own."""

import io
import re
import signal
import subprocess

import lightgbm
import numpy as np
import pandas as pd
import pytest

import manual
import sprat
from bench.bindings.programs import BUILD, RUBY
from binding_models import scores_of_people
from processes import REPOSITORY, execute

TESTS = sorted((REPOSITORY / "tests/bindings/ruby").glob("*_test.rb"))
ENDLESS = 'Sprat::Model.new("loop.onnx").predict({x: [1], trips: 2**63 - 1})'


def ruby(folder, *words, **options):
    return execute(*RUBY, *words, cwd=folder, **options)


@pytest.mark.parametrize("path", TESTS, ids=lambda path: path.stem)
def test_minitest(binding_files, path):
    done = ruby(binding_files, path, "--seed=0")
    assert re.search(r"[1-9]\d* assertions, 0 failures, 0 errors, 0 skips", done.stdout)
    assert str(REPOSITORY) not in done.stderr, "a warning"


def test_version_is_the_librarys(tmp_path):
    assert ruby(tmp_path, "-rsprat", "-e", "print Sprat::VERSION").stdout == sprat.__version__


def test_exit_during_a_run(binding_files):
    script = f"3.times {{ Thread.new {{ {ENDLESS} }} }}; sleep 0.2; exit 7"
    assert ruby(binding_files, "-rsprat", "-e", script, status=7).stderr == ""


@pytest.mark.parametrize("others", [0, 1])
def test_control_c_ends_a_program_in_a_run(binding_files, others):
    script = f"""
        trap(:INT, "DEFAULT") # A shell has its background jobs ignore this signal.
        {others}.times {{ Thread.new {{ {ENDLESS} }} }}
        puts; $stdout.flush
        {ENDLESS}
    """
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*RUBY, "-rsprat", "-e", script], cwd=binding_files, **pipes) as child:
        try:
            child.stdout.readline()
            with pytest.raises(subprocess.TimeoutExpired):
                child.wait(0.3)
            child.send_signal(signal.SIGINT)
            assert child.wait(20) == -signal.SIGINT
        finally:
            child.kill()


def test_extconf_names_what_it_lacks(tmp_path):
    extconf = REPOSITORY / "bindings/ruby/ext/sprat/extconf.rb"
    done = execute(
        "env", f"SPRAT_PREFIX={BUILD / 'absent'}", "ruby", extconf, cwd=tmp_path, status=1
    )
    assert "Set SPRAT_PREFIX" in done.stderr


def test_example_scores_a_csv_file(binding_files, tmp_path):
    rows = tmp_path / "rows.csv"
    rows.write_text("city,id,age\r\nZug,a,20\r\nLima,b,\r\nOslo,c,65.5\r\n", "utf-8-sig")
    scores = ruby(binding_files, REPOSITORY / "examples/score.rb", "forest.json", rows).stdout
    np.testing.assert_allclose(np.loadtxt(io.StringIO(scores)), scores_of_people(), rtol=2e-6)


def test_example_keeps_categories_that_look_like_numbers(tmp_path):
    names = ["007", "1", "1.50", "A"]
    codes = np.arange(400) % len(names)
    frame = pd.DataFrame({"branch": pd.Categorical.from_codes(codes, names), "size": 0.5})
    settings = {"verbose": -1, "num_threads": 1, "min_data_per_group": 1, "learning_rate": 1}
    forest = lightgbm.train(settings, lightgbm.Dataset(frame, codes), num_boost_round=3)
    forest.save_model(tmp_path / "forest.txt")
    (tmp_path / "rows.csv").write_text(frame[:4].to_csv(index=False) + "\n")
    scores = ruby(tmp_path, REPOSITORY / "examples/score.rb", "forest.txt", "rows.csv").stdout
    np.testing.assert_allclose(
        np.loadtxt(io.StringIO(scores)), forest.predict(frame[:4]), atol=1e-6
    )


def test_the_manuals_examples_give_what_they_say(binding_files):
    blocks = [example.code for example in manual.examples("ruby")]
    script, claims = re.subn(
        r"(?m)^(\S.*?) +# => (.*)$",
        r"(\1).then { _1 == (\2) or raise _1.inspect }",
        "".join(blocks),
    )
    assert claims > 5
    ruby(binding_files, "-e", script)
