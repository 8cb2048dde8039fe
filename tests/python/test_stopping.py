"""Every way to stop a run stops an endless Loop too, and the model works afterwards."""

import threading

import numpy as np
import pytest

import samples
import sprat
from graphs import make_model, node
from loops import FOR_EVER, looping
from processes import command_error, python

NEGATING = looping([node("Neg", "h", "next")])
X = np.float32([1, -2])
ENDLESS, THRICE = ({"x": X, "trips": np.array(trips)} for trips in (FOR_EVER, 3))


def test_a_timeout():
    model = sprat.load(NEGATING)
    with pytest.raises(sprat.Cancelled, match="timeout"):
        model.run(ENDLESS, timeout=0.05)
    np.testing.assert_array_equal(model.run(THRICE)["y"], -X)


def test_a_flag_that_another_thread_sets():
    model, flag = sprat.load(NEGATING), sprat.StopFlag()
    threading.Timer(0.05, setattr, (flag, "is_set", True)).start()
    for inputs in (ENDLESS, THRICE):
        with pytest.raises(sprat.Cancelled, match="interrupted"):
            model.run(inputs, stop=flag)
    flag.is_set = False
    np.testing.assert_array_equal(model.run(THRICE, stop=flag)["y"], -X)


def test_ctrl_c_and_an_exit_while_other_threads_loop():
    script = """
import threading, processes, sprat
from test_stopping import ENDLESS, NEGATING, THRICE
threading.Thread(target=sprat.load(NEGATING).run, args=[ENDLESS], daemon=True).start()
model = sprat.load(NEGATING)
processes.press_ctrl_c_in_first_run(model)
try:
    model.run(ENDLESS)
except KeyboardInterrupt:
    print(model.run(THRICE)["y"])
"""
    done = python("-c", script)
    assert (done.stdout, done.stderr) == ("[-1.  2.]\n", "")


def with_no_end():
    """Its Loop has neither a count nor a condition."""
    body = make_model([], dict.fromkeys(["i", "go", "h"]), "go h").graph
    return make_model([node("Loop", ["", "", "x"], "y", body=body)], {"x": X}, "y")


def test_a_timeout_stops_a_loop_with_no_count_and_its_warm_up(tmp_path):
    path = samples.save(with_no_end(), tmp_path)
    with pytest.raises(sprat.Cancelled, match="timeout"):
        sprat.load(path).run(X, timeout=0.05)
    np.save(tmp_path / "x.npy", X)
    message = command_error("run", path, tmp_path / "x.npy", "--warmup=1", "--timeout=0.05")
    assert "cannot warm up on made-up inputs: the run passed its timeout" in message


@pytest.mark.parametrize("model", ["with_no_end()", "samples.affine()"])
def test_a_signal_stops_a_warm_up_of_long_runs_or_short_ones(model):
    script = f"""
import signal, samples, sprat
from test_stopping import with_no_end
signal.signal(signal.SIGALRM, signal.default_int_handler)
try:
    signal.setitimer(signal.ITIMER_REAL, 0.2)
    sprat.load({model}, warmup=2**62)
except KeyboardInterrupt:
    print("stopped")
"""
    assert python("-c", script, timeout=60).stdout == "stopped\n"
