import copy
import pickle
import shutil
import time

import numpy as np
import pytest

import samples
import sprat
from oracle import assert_is_affine
from samples import ROWS


def test_pickle_holds_the_sources_bytes_and_the_options():
    data = samples.affine().SerializeToString()
    pickled = pickle.dumps(sprat.load(data, threads=3, optimize=False, memory_limit=10**8))
    assert data in pickled
    model = pickle.loads(pickled)
    assert (model.threads, model.memory_limit) == (3, 10**8)
    assert all(step.plain for step in model.profile(ROWS).steps)
    assert_is_affine(model)


@pytest.mark.parametrize("external", [None, "weights.bin", "parts/weights.bin"])
def test_pickle_needs_no_file(tmp_path, external):
    (tmp_path / "parts").mkdir()
    pickled = pickle.dumps(sprat.load(samples.save(samples.affine(), tmp_path, external=external)))
    shutil.rmtree(tmp_path)
    assert_is_affine(copy.deepcopy(pickle.loads(pickled)))


def test_bytes_with_external_data_pickle(tmp_path):
    data = samples.save(samples.affine(), tmp_path, external="weights.bin").read_bytes()
    pickled = pickle.dumps(sprat.load(data, external_data=tmp_path))
    shutil.rmtree(tmp_path)
    assert_is_affine(pickle.loads(pickled))


def test_a_link_that_the_load_did_not_follow_is_not_read_for_the_pickle(tmp_path):
    (folder := tmp_path / "model").mkdir()
    path = samples.save(samples.affine(), folder, external="weights.bin")
    (folder / "weights.bin").symlink_to((folder / "weights.bin").rename(tmp_path / "outside"))
    model = sprat.load(path, outputs="x")
    with pytest.raises(sprat.ModelError, match="outside the model's folder"):
        pickle.dumps(model)


@pytest.mark.parametrize("name", ["", "model.onnx"])
def test_links_of_the_hugging_face_cache_are_followed(tmp_path, name):
    for folder in (blobs := tmp_path / "blobs"), (snapshot := tmp_path / "snapshot"):
        folder.mkdir()
    samples.save(samples.affine(), blobs, external="weights.bin")
    for blob in blobs.iterdir():
        (snapshot / blob.name).symlink_to(blob)
    assert_is_affine(pickle.loads(pickle.dumps(sprat.load(snapshot / name))))


def test_relative_path_survives_a_change_of_folder(tmp_path, monkeypatch):
    samples.save(samples.affine(), tmp_path, external="weights.bin")
    monkeypatch.chdir(tmp_path)
    model = sprat.load("model.onnx")
    monkeypatch.chdir(tmp_path.parent)
    assert_is_affine(pickle.loads(pickle.dumps(model)))


@pytest.mark.parametrize("age", [0, 0.1])
@pytest.mark.parametrize("external", [None, "weights.bin"])
def test_changed_file_is_an_error(tmp_path, external, age):
    path = samples.save(samples.affine(), tmp_path, external=external)
    time.sleep(age)
    model = sprat.load(path)
    holder = tmp_path / (external or path.name)
    ten, twenty = np.float32(10).tobytes(), np.float32(20).tobytes()
    holder.write_bytes(holder.read_bytes().replace(ten, twenty))
    with pytest.raises(sprat.ModelError, match=f'{holder.name}" has changed'):
        pickle.dumps(model)
    holder.unlink()
    with pytest.raises(sprat.ModelError, match="No such file"):
        pickle.dumps(model)


def test_closed_model_does_not_pickle():
    with sprat.load(samples.affine()) as model:
        pass
    with pytest.raises(sprat.UsageError, match="closed"):
        pickle.dumps(model)
