import numpy as np
import onnx
import pytest
from onnx import TensorProto

import sprat
from graphs import floats, make_model, node

WEIGHTS = floats(4)
X = floats(4, seed=1)


def model_bytes(location="weights.bin", **entries):
    model = make_model([node("Add", "x w", "y")], {"x": X}, "y")
    tensor = model.graph.initializer.add(name="w", data_type=TensorProto.FLOAT, dims=[4])
    tensor.data_location = TensorProto.EXTERNAL
    for key, value in {"location": location, **entries}.items():
        tensor.external_data.add(key=key, value=str(value))
    return model.SerializeToString()


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def assert_works(model):
    np.testing.assert_array_equal(model.run(X)["y"], X + WEIGHTS)


@pytest.mark.parametrize("one_file", [True, False])
def test_data_as_the_onnx_package_saves_it(tmp_path, monkeypatch, one_file):
    nodes = [node("Add", "x w", "a"), node("Mul", "a ones", "y")]
    model = make_model(nodes, {"x": X}, "y", {"ones": np.ones(4, np.float32), "w": WEIGHTS})
    options = {"all_tensors_to_one_file": one_file, "size_threshold": 0, "location": "data"}
    onnx.save(model, tmp_path / "model.onnx", save_as_external_data=True, **options)
    monkeypatch.chdir(tmp_path)
    assert sprat.inspect("model.onnx").external_data == (["data"] if one_file else ["ones", "w"])
    assert_works(sprat.load("model.onnx"))


def test_unaligned_data_in_a_subfolder_is_copied_at_load(tmp_path):
    data = write(tmp_path / "sub" / "w", b"abc" + WEIGHTS.tobytes() + b"tail")
    model = sprat.load(write(tmp_path / "model.onnx", model_bytes("sub/w", offset=3)))
    data.write_bytes(b"")
    assert_works(model)


def test_the_hugging_face_cache_loads(tmp_path):
    write(tmp_path / "blobs" / "a", model_bytes())
    write(tmp_path / "blobs" / "b", WEIGHTS.tobytes())
    snapshot = tmp_path / "snapshots" / "main"
    snapshot.mkdir(parents=True)
    (snapshot / "model.onnx").symlink_to("../../blobs/a")
    (snapshot / "weights.bin").symlink_to("../../blobs/b")
    assert_works(sprat.load(snapshot / "model.onnx"))


def test_bytes_need_a_folder(tmp_path):
    write(tmp_path / "weights.bin", WEIGHTS.tobytes())
    with pytest.raises(sprat.ModelError, match=r'"weights\.bin".*external_data'):
        sprat.load(model_bytes())
    assert_works(sprat.load(model_bytes(), external_data=tmp_path))


@pytest.mark.parametrize("location", ["{outside}/w", "../model2/w", "link", "folder/w"])
def test_data_outside_the_folder_is_refused(tmp_path, location):
    # This folder's name starts with that of the model's.
    outside = write(tmp_path / "model2" / "w", WEIGHTS.tobytes()).parent
    path = write(tmp_path / "model" / "m.onnx", model_bytes(location.format(outside=outside)))
    (path.parent / "link").symlink_to(outside / "w")
    (path.parent / "folder").symlink_to(outside)
    with pytest.raises(sprat.ModelError, match="outside the model's folder"):
        sprat.load(path)


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ({"location": "absent.bin"}, "absent.bin.*No such file"),
        ({"location": ""}, "no location"),
        ({"location": "weights.bin\0"}, "zero byte"),
        ({"location": "."}, "folder"),
        ({"offset": 1}, "truncated"),
        ({"offset": 2**64 - 1}, "truncated"),
        ({"offset": -1}, "not a size"),
        ({"length": "16 bytes"}, "not a size"),
        ({"length": 12}, "needs 16 bytes"),
    ],
)
def test_data_that_is_not_there_is_named(tmp_path, entries, cause):
    write(tmp_path / "weights.bin", WEIGHTS.tobytes())
    with pytest.raises(sprat.ModelError, match=f'weight "w".*{cause}'):
        sprat.load(write(tmp_path / "model.onnx", model_bytes(**entries)))


@pytest.mark.slow
def test_a_weight_may_be_larger_than_2_gb(tmp_path):
    rows = 2**27 + 1000
    model = onnx.load_from_string(model_bytes())
    model.graph.initializer[0].dims[:] = [rows, 4]
    model.graph.node[0].CopyFrom(node("Gather", "w x", "y"))
    model.graph.input[0].type.tensor_type.elem_type = TensorProto.INT64
    with (tmp_path / "weights.bin").open("wb") as file:
        file.seek((rows - 1) * WEIGHTS.nbytes)
        file.write(WEIGHTS.tobytes())
    loaded = sprat.load(write(tmp_path / "model.onnx", model.SerializeToString()))
    y = loaded.run(np.int64([0, rows - 1, -1, -2]))["y"]
    np.testing.assert_array_equal(y, np.outer([0, 1, 1, 0], WEIGHTS))
