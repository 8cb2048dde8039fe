import ctypes
import tomllib
from pathlib import Path

import numpy as np
import pytest

import samples
import sprat
from graphs import make_model, node
from oracle import assert_is_affine
from processes import REPOSITORY


@pytest.mark.parametrize("optimize", [True, False])
def test_loads_every_form_of_source(tmp_path, optimize):
    proto = samples.affine()
    data = proto.SerializeToString()
    path = samples.save(proto, tmp_path, "modèle no 1.bin")
    for source in (path, str(path), proto, data, bytearray(data), memoryview(data)):
        assert_is_affine(sprat.load(source, optimize=optimize))


def test_other_objects_are_not_sources():
    with pytest.raises(TypeError, match="not int"):
        sprat.load(3)


def test_model_describes_itself():
    model = sprat.load(samples.affine(), threads=3, memory_limit=10**9)
    assert model.inputs == [sprat.TensorSpec("x", np.float32, ("batch", 4))]
    assert model.outputs == [sprat.TensorSpec("y", np.float32, ("batch", 2))]
    assert model.metadata == {"author": "Zoë", "classes": "2"}
    assert (model.format, model.device) == ("onnx", "cpu")
    assert (model.threads, model.memory_limit) == (3, 10**9)


def test_undeclared_sizes_and_ranks_are_none():
    assert sprat.load(samples.identity(np.int64, [None, 2])).inputs[0].shape == (None, 2)
    assert sprat.load(samples.identity(np.int64, [])).inputs[0].shape == ()
    assert sprat.load(samples.identity(np.int64)).inputs[0].shape is None


def test_metadata_that_is_not_utf8_is_escaped():
    data = samples.affine().SerializeToString().replace("Zoë".encode(), b"Zo\xeb!")
    assert sprat.load(data).metadata["author"] == r"Zo\xeb!"


@pytest.mark.parametrize("external", [None, "weights.bin"])
def test_files_can_be_overwritten_after_load(tmp_path, external):
    model = sprat.load(samples.save(samples.affine(), tmp_path, external=external))
    for path in tmp_path.iterdir():
        path.write_bytes(b"\xff" * 8)
    assert_is_affine(model)


def test_bytes_need_the_folder_of_their_external_data(tmp_path):
    data = samples.save(samples.affine(), tmp_path, external="weights.bin").read_bytes()
    assert_is_affine(sprat.load(data, external_data=tmp_path))
    with pytest.raises(sprat.ModelError, match="external"):
        sprat.load(data)


@pytest.mark.parametrize("kind", samples.BAD_FILES)
def test_bad_file_is_named_with_its_cause(tmp_path, kind):
    content, cause = samples.BAD_FILES[kind]
    path = tmp_path / "model.onnx"
    path.write_bytes(content)
    with pytest.raises(sprat.ModelError, match=cause) as error:
        sprat.load(path)
    assert str(path) in str(error.value)
    with pytest.raises(sprat.ModelError, match=cause):
        sprat.load(content)


def test_missing_file_is_named(tmp_path):
    with pytest.raises(sprat.ModelError, match=r"absent\.onnx.*No such file"):
        sprat.load(tmp_path / "absent.onnx")


@pytest.mark.parametrize("option", ["threads", "memory_limit"])
@pytest.mark.parametrize("value", [0, -1, 2**64])
def test_option_out_of_range_is_refused(option, value):
    with pytest.raises(sprat.UsageError, match=option):
        sprat.load(samples.affine(), **{option: value})


def test_an_empty_path_is_not_the_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(samples.save(samples.affine(), tmp_path).parent)
    with pytest.raises(sprat.ModelError, match="path is empty"):
        sprat.load("")


@pytest.mark.parametrize("options", [{"outputs": "y\0z"}, {"shapes": {"x\0z": [1, 4]}}])
def test_a_name_is_not_cut_short_at_a_zero_byte(options):
    with pytest.raises(sprat.InputError, match="is not a name"):
        sprat.load(samples.affine(), **options)


def test_weights_past_the_memory_limit_are_refused():
    with pytest.raises(sprat.LimitError, match="limit is 10000 bytes"):
        sprat.load(samples.layers(1), memory_limit=10_000)


def test_inspect_describes_a_model(tmp_path):
    description = sprat.inspect(samples.save(samples.affine(), tmp_path, external="weights.bin"))
    assert description.inputs == [sprat.TensorSpec("x", np.float32, ("batch", 4))]
    assert description.operators == {"Add": 1, "MatMul": 1}
    assert {"product", "y"} <= set(description.tensors)
    assert (description.parameters, description.weight_bytes) == (10, 40)
    assert description.external_data == ["weights.bin"]
    assert description.unsupported == []


def test_inspect_lists_all_that_load_refuses():
    unsupported = " ".join(sprat.inspect(samples.unsupported()).unsupported)
    assert "Frobnicate" in unsupported
    assert "Twiddle" in unsupported
    assert "Relu" not in unsupported


def test_inspect_gives_types_that_numpy_lacks():
    import ml_dtypes

    inputs = {"x": (ml_dtypes.bfloat16, [1]), "text": (object, [1])}
    description = sprat.inspect(make_model([node("Identity", "x", "y")], inputs, "y"))
    assert [spec.dtype for spec in description.inputs] == [ml_dtypes.bfloat16, object]


def test_package_holds_the_library_and_headers_of_its_version():
    library = ctypes.CDLL(sprat.library_path())
    library.sprat_version.restype = ctypes.c_char_p
    declared = tomllib.loads((REPOSITORY / "bindings/rust/Cargo.toml").read_text())["package"]
    assert library.sprat_version().decode() == sprat.__version__ == declared["version"]
    assert Path(sprat.include_dir(), "sprat", "sprat.h").is_file()
