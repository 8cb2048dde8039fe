import pickle
import tarfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import sprat
from models import assert_same, load, write_meta
from processes import COMMAND, command, command_error, execute

IMAGE = np.arange(6).reshape(2, 3)
SCORES = np.array([10, 8, 6, 4, 2, 0])


@pytest.fixture
def events(tmp_path):
    return lambda: (tmp_path / "events").read_text().splitlines()


@pytest.mark.parametrize(("element", "dtype"), [("uint8_t", np.uint8), ("float", np.float32)])
def test_type_follows_from_the_width(hexagon, element, dtype):
    model = load(hexagon(f"ELEMENT={element}"))
    assert model.format == "hexagon"
    assert (model.inputs, model.outputs) == ([("image", dtype, (2, 3))], [("scores", dtype, (6,))])
    assert_same(model.run(IMAGE), [SCORES.astype(dtype)])
    with pytest.raises(sprat.InputError, match=r"takes \[2, 3\]"):
        model.run(IMAGE.reshape(3, 2))


def test_meta_file_gives_another_type_of_the_same_width(hexagon):
    def declare(dtype):
        entries = [{"dtype": dtype}]
        return write_meta(folder, entries, model={"Inputs": entries})

    folder = hexagon("ELEMENT=int16_t").parent
    with pytest.raises(sprat.ModelError, match=r"2 bytes; give their type in a \.meta"):
        load(folder)
    with pytest.raises(sprat.ModelError, match=r"2 bytes, but the \.meta file calls them int32"):
        load(declare("int32"))
    assert_same(load(declare("int16")).run(-IMAGE), [-SCORES.astype(np.int16)])


def test_no_library_is_opened_without_consent(hexagon, events):
    library = hexagon()
    for source in (library, library.parent, library.read_bytes()):
        with pytest.raises(sprat.ModelError, match="allow_native_code"):
            sprat.load(source)
        description = sprat.inspect(source)
        assert description.format == "hexagon"
        assert "allow_native_code" in description.unsupported[0]
    with pytest.raises(sprat.UsageError, match="True or False"):
        sprat.load(library, allow_native_code="no")
    assert "--allow-native-code" in command("inspect", library)
    for verb in ("run", "bench", "check"):
        assert "--allow-native-code" in command_error(verb, library)
    assert events() == []
    assert "image: uint8 [2, 3]" in command("inspect", library, "--allow-native-code")
    assert events() == ["open as-the-user-set-it", "close graph"]


def test_skeleton_beside_the_model_is_named_before_the_library_opens(hexagon, events, monkeypatch):
    folder = hexagon().parent
    (folder / "libhexagon_nn_skel.so").write_bytes(b"code for the DSP")
    monkeypatch.chdir(folder.parent)
    load("dsp").close()
    assert events() == [f"open {folder.resolve()}", "close graph"]


def test_skeleton_in_an_archive_lasts_as_long_as_the_model(hexagon, events, tmp_path):
    folder = hexagon().parent
    (folder / "libhexagon_nn_skel.so").write_bytes(b"code for the DSP")
    with tarfile.open(tmp_path / "model.tar.gz", "w:gz") as archive:
        archive.add(folder, ".")
    with load(tmp_path / "model.tar.gz") as model:
        skeleton = Path(events()[0].removeprefix("open "), "libhexagon_nn_skel.so")
        assert skeleton.exists()
        assert_same(pickle.loads(pickle.dumps(model)).run(IMAGE), [SCORES.astype(np.uint8)])
    assert not skeleton.parent.exists()


def test_failing_init_gives_the_log_and_closes_nothing(hexagon, events):
    with pytest.raises(sprat.DeviceError, match=r"code -2.*the DSP is asleep at level 40"):
        load(hexagon("INIT_STATUS=-2"), hexagon_debug_level=40)
    assert not any(event.startswith("close") for event in events())


def test_failing_exec_gives_the_log(hexagon):
    model = load(hexagon())
    with pytest.raises(sprat.DeviceError, match=r"exec failed with code 5.*node 3 overflowed"):
        model.run(IMAGE + 99)
    assert_same(model.run(IMAGE), [SCORES.astype(np.uint8)])


def test_missing_function_is_named(hexagon):
    with pytest.raises(sprat.ModelError, match="no function dlr_hexagon_nn_getlog"):
        load(hexagon("NO_LOG"))


def test_debug_level_prints_the_log(hexagon):
    words = "--allow-native-code", "--hexagon-debug-level=3"
    assert "ready at level 3" in execute(COMMAND, "inspect", hexagon(), *words).stderr


def test_several_outputs_are_described_but_not_guessed_at(hexagon):
    model = load(hexagon("OUTPUTS=2"))
    assert [spec.name for spec in model.outputs] == ["scores", "boxes"]
    with pytest.raises(sprat.ModelError, match="1 inputs and 2 outputs"):
        model.run(IMAGE)


def test_runs_take_turns(hexagon):
    model = load(hexagon("ELEMENT=float"))

    def run(offset):
        assert_same(model.run(IMAGE - offset), [(SCORES - 2 * offset).astype(np.float32)])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(run, range(2000)))
