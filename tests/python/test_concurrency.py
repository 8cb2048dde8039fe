import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import samples
import sprat
from graphs import floats
from oracle import assert_same_bits
from processes import execute, python


def test_many_callers_each_get_their_own_result():
    model = sprat.load(samples.layers(4), threads=3)
    inputs = [floats(1 + 37 * (case % 9), 128, seed=case) for case in range(200)]
    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(model.run, inputs))
    alone = sprat.load(samples.layers(4), threads=1)
    for x, result in zip(inputs, together, strict=True):
        assert_same_bits(result, alone.run(x))


def test_close_lets_runs_in_progress_finish():
    x = floats(2000, 128)
    model = sprat.load(samples.layers(8))
    expected = model.run(x)
    running = threading.Barrier(5)

    def run_until_closed():
        running.wait()
        while True:
            assert_same_bits(model.run(x), expected)

    with ThreadPoolExecutor(4) as pool:
        callers = [pool.submit(run_until_closed) for _ in range(4)]
        running.wait()
        model.run(x)
        model.close()
    assert [str(caller.exception()) for caller in callers] == ["the model is closed"] * 4


def test_other_threads_go_on_during_a_run():
    proto, x = samples.endless()
    model, flag = sprat.load(proto, threads=1), sprat.StopFlag()
    with ThreadPoolExecutor(1) as pool:
        long_run = pool.submit(model.run, x, stop=flag)
        # The shape is bound inside the run, so only a run without the lock can be seen at it.
        while model.statistics()["shapes_bound"] == 0:
            assert not long_run.done()
        flag.is_set = True
        assert isinstance(long_run.exception(), sprat.Cancelled)


def test_a_thread_may_give_a_forest_rows_while_another_imports_their_reader():
    script = """
import sys, threading, sprat
model = sprat.load(
    b"tree\\nnum_class=1\\nmax_feature_idx=0\\nfeature_names=a\\nfeature_infos=[0:1]\\n"
    b"Tree=0\\nnum_leaves=1\\nnum_cat=0\\nleaf_value=5\\nend of trees\\n"
)
second = threading.Thread(target=model.run, args=[[[1]]])
class Watcher:
    def find_spec(self, name, *_):
        if name == "sprat._tables":
            second.start()
            second.join(0.1)
sys.meta_path.insert(0, Watcher())
print(model.run([[1]])["prediction"])
second.join()
"""
    done = python("-c", script)
    assert (done.stdout, done.stderr) == ("[5.]\n", "")


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_model_works_in_a_forked_child():
    model = sprat.load(samples.layers(4), threads=2)
    expected = model.run(floats(3000, 128))

    def run_in_child():
        assert_same_bits(model.run(floats(3000, 128)), expected)
        assert model.run(floats(2000, 128))["y"].shape == (2000, 128)

    child = multiprocessing.get_context("fork").Process(target=run_in_child, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0
    assert_same_bits(model.run(floats(3000, 128)), expected)


def test_python_exits_cleanly_while_a_daemon_thread_runs():
    script = """
import threading, time, samples, sprat
model = sprat.load(samples.affine())
def work():
    while True:
        model.run(samples.ROWS)
for _ in range(4):
    threading.Thread(target=work, daemon=True).start()
time.sleep(0.1)
"""
    assert python("-c", script).stderr == ""


def test_the_library_destroys_nothing_at_exit_that_a_running_thread_may_need():
    needed = execute("nm", "--dynamic", "--undefined-only", sprat.library_path()).stdout
    assert " free@" in needed
    assert "__cxa_atexit@" not in needed
