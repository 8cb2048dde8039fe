"""The examples of operators in C and C++, and plug-ins."""

import numpy as np
import onnxruntime_extensions
import pytest

import samples
import sprat
import sprat.extensions
from devices import KINDS, assert_matches_plain, usable
from extension_graphs import custom, with_domains
from graphs import make_model, node
from processes import PACKAGE, REPOSITORY, command, command_error, execute, python

BUILT = PACKAGE.parents[1] / "examples"
SCALE = BUILT / "libexample_operator_c.so"


def scaling(shape=("n",), **attributes):
    nodes = [node("Neg", "x", "a"), custom("Scale", "a", "b", name="it", **attributes)]
    return with_domains(make_model([*nodes, node("Abs", "b", "y")], {"x": ("f", shape)}, "y"))


def compile_plugin(source, folder):
    library = folder / "plugin.so"
    flags = ("-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-I", sprat.include_dir())
    execute("cc", "-shared", "-fPIC", source, "-o", library, *flags)
    return library


def test_the_command_line_takes_a_plugin(tmp_path):
    model = samples.save(scaling(by=2.5), tmp_path)
    np.save(tmp_path / "x.npy", np.array([2, 3], np.float32))
    assert "ai.onnx.contrib.Scale" in command_error("run", model, tmp_path / "x.npy")
    assert "5, 7.5" in command("run", "--ops", SCALE.name, model, tmp_path / "x.npy", cwd=BUILT)


def test_a_shape_rule_gives_shapes_at_load_and_one_program_for_all_sizes():
    sprat.load_operators(SCALE)
    assert sprat.load(scaling((2, 3), by=2.0)).outputs[0].shape == (2, 3)
    model = sprat.load(scaling(by=2.0))
    for size in range(2, 8):
        assert model.run(np.ones(size, np.float32))["y"].tolist() == [2] * size
    assert model.statistics()["programs_compiled"] == 1


@pytest.mark.parametrize("kind", KINDS)
def test_it_stays_on_the_cpu_between_a_devices_steps(kind):
    sprat.load_operators(SCALE)
    inputs = {"x": np.array([1, -2], np.float32)}
    assert_matches_plain(scaling(by=2.0), inputs, usable(kind), on_cpu=["Scale"])


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({}, r'node "it" \(Scale\): "by" must be one number'),
        ({"by": 2}, 'attribute "by" is int64, but must be float32'),
        ({"bye": 2.0}, 'attribute "bye" of ai.onnx.contrib.Scale'),
    ],
)
def test_a_plugins_failure_has_its_message(attributes, message):
    sprat.load_operators(SCALE)
    with pytest.raises(sprat.ModelError, match=message):
        sprat.load(scaling(**attributes)).run(np.ones(2, np.float32))


def test_a_plugin_need_not_be_linked_with_sprat(tmp_path):
    library = compile_plugin(REPOSITORY / "examples/operator.c", tmp_path)
    script = "import sprat, sys; sprat.load_operators(sys.argv[1]); "
    script += "print(sprat.load(sys.argv[2]).run({'x': [3]})['y'])"
    assert python("-c", script, library, samples.save(scaling(by=2.0), tmp_path)).stdout == "[6.]\n"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("int other;", "it does not define sprat_plugin_init"),
        (
            "int gone(void); int sprat_plugin_init(void) { return gone(); }",
            "undefined symbol: gone",
        ),
        ("int sprat_plugin_init(void) { return -1; }", "it failed, and gave no reason"),
    ],
)
def test_a_faulty_plugin_is_named(source, message, tmp_path):
    (tmp_path / "plugin.c").write_text(source + "\n")
    with pytest.raises(sprat.ModelError, match=rf'plug-in ".*plugin.so": .*{message}'):
        sprat.load_operators(compile_plugin(tmp_path / "plugin.c", tmp_path))


def test_other_files_are_no_plugins():
    sprat.load_operators(sprat.extensions.get_library_path())
    with pytest.raises(sprat.ModelError, match="No such file"):
        sprat.load_operators("libm.so.6")
    with pytest.raises(sprat.ModelError, match="it is for ONNX Runtime"):
        sprat.load_operators(onnxruntime_extensions.get_library_path())


def test_the_cpp_example(tmp_path):
    model = make_model([custom("Above", "x", "y", least=2.5)], {"x": ("f", [4])}, "y")
    path = samples.save(with_domains(model), tmp_path)
    assert execute(BUILT / "example_operator_cpp", path).stdout.split() == ["4", "3"]
