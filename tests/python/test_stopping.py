"""Every way to stop a run stops an endless Loop too, and the model works afterwards."""

import threading

import numpy as np
import pytest

import sprat
from graphs import node
from loops import FOR_EVER, looping
from processes import python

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
