"""Folders, archives and .meta files, whatever the model in them."""

import gzip
import io
import pickle
import shutil
import tarfile

import numpy as np
import pytest

import samples
import sprat
from bench.compiled.graphs import compile_library
from models import INPUTS, arrays_in, assert_same, load, mixed_results, write_meta


@pytest.fixture(autouse=True)
def temporary(tmp_path, monkeypatch):
    """Where archives are unpacked. Nothing may be left there."""
    (tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temporary"))
    yield
    assert list((tmp_path / "temporary").iterdir()) == []


def archive_of(folder, name=".", *entries, level=6):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w:gz", compresslevel=level) as archive:
        archive.add(folder, name)
        for entry in entries:
            archive.addfile(entry)
    return stream.getvalue()


def entry(name, kind=tarfile.REGTYPE, target=""):
    info = tarfile.TarInfo(name)
    info.type, info.linkname = kind, target
    return info


@pytest.mark.parametrize("name", [".", "model", "export/1/Zoë's model"])
def test_archive_of_a_folder_or_of_its_contents(graph, tmp_path, name):
    (tmp_path / "download").write_bytes(archive_of(graph, name))
    for source in (tmp_path / "download", archive_of(graph, name)):
        assert_same(load(source).run(INPUTS), mixed_results())


def test_archive_of_several_gzip_members(graph):
    tar = gzip.decompress(archive_of(graph))
    members = gzip.compress(tar[:100]) + gzip.compress(tar[100:])
    assert_same(load(members).run(INPUTS), mixed_results())


@pytest.mark.parametrize(
    "escape",
    [
        entry("../escaped"),
        entry("a/../../escaped"),
        entry("ABSOLUTE"),
        entry("link", tarfile.SYMTYPE, ".."),
        entry("link", tarfile.LNKTYPE, "../escaped"),
    ],
    ids=lambda info: f"{info.name}:{info.linkname}",
)
def test_entry_that_leads_out_of_its_folder_is_refused(graph, tmp_path, escape):
    escape.name = escape.name.replace("ABSOLUTE", str(tmp_path / "temporary" / "escaped"))
    with pytest.raises(sprat.ModelError, match=f'"{escape.name}" leads out of the archive'):
        sprat.inspect(archive_of(graph, ".", escape, entry("link/escaped")))


def test_link_within_the_archive_is_followed(graph):
    (graph / "model.so").rename(graph / "model.so.1")
    link = entry("model.so", tarfile.SYMTYPE, "model.so.1")
    assert_same(load(archive_of(graph, ".", link)).run(INPUTS), mixed_results())


def test_damaged_archive_is_refused_even_if_it_would_unpack(graph):
    whole = archive_of(graph, level=0)
    weights = (graph / "model.params").read_bytes()[-16:]
    assert whole.count(weights) == 1
    for damaged in (whole.replace(weights, b"\x01" * 16), whole[:-4], whole[: len(whole) // 2]):
        with pytest.raises(sprat.ModelError, match="damaged"):
            load(damaged)


def test_archive_of_too_many_entries_is_refused(graph):
    folders = [entry("a", tarfile.DIRTYPE)] * 10_001
    with pytest.raises(sprat.LimitError, match="more than 10000 entries"):
        load(archive_of(graph, ".", *folders))


def test_archive_of_too_many_folders_is_refused(graph):
    files = [entry(f"{i}/" + "a/" * 60 + "file") for i in range(170)]
    with pytest.raises(sprat.LimitError, match="more than 10000 folders"):
        load(archive_of(graph, ".", *files))


@pytest.mark.parametrize(
    ("last", "cause"), [("link/file", "Not a directory"), ("a", "replaces a"), (".", "replaces a")]
)
def test_folders_of_an_archive_are_real_and_stay_so(graph, last, cause):
    entries = [entry("a/file"), entry("link", tarfile.SYMTYPE, "a"), entry(last)]
    with pytest.raises(sprat.ModelError, match=cause):
        load(archive_of(graph, ".", *entries))


def test_rank_in_a_meta_file_is_limited(graph):
    with pytest.raises(sprat.LimitError, match="more than 32 axes"):
        load(write_meta(graph, [{"shape": [1] * 33}]))


def test_files_that_are_left_beside_a_model_are_passed_over(graph):
    for name in (
        "model-shapes.json",
        "hyperparams.json",
        "version.json",
        "libdlr.so",
        "._model.so",
    ):
        (graph / name).write_text("{}")
    (graph / "README").write_text("notes")
    (graph / "more.so").mkdir()
    assert_same(load(graph).run(INPUTS), mixed_results())


def test_folder_with_no_model(tmp_path):
    (tmp_path / "empty").mkdir()
    with pytest.raises(sprat.ModelError, match=r'empty" holds no model: it has no files'):
        load(tmp_path / "empty")
    (tmp_path / "empty" / "config.json").write_text("{}")
    (tmp_path / "empty" / "net").write_bytes(samples.BAD_FILES["lfs"][0])
    with pytest.raises(sprat.ModelError, match=r'no model.*"config\.json", "net"; "net".*Git LFS'):
        load(tmp_path / "empty")


@pytest.mark.parametrize("ending", [".so", ".json", ".params", ".meta"])
def test_two_files_with_one_role_are_both_named(graph, ending):
    write_meta(graph)
    shutil.copy(graph / f"model{ending}", graph / f"other{ending}")
    with pytest.raises(sprat.ModelError, match=f'more than one.*"model{ending}", "other{ending}"'):
        load(graph)


@pytest.mark.parametrize(
    ("name", "cause"), [("model.so", "no library"), ("model.json", "no graph")]
)
def test_missing_part_is_named(graph, name, cause):
    (graph / name).unlink()
    with pytest.raises(sprat.ModelError, match=cause):
        load(graph)


def test_library_for_another_architecture(forest):
    content = bytearray((forest / "classes.so").read_bytes())
    content[18] = 243
    with pytest.raises(sprat.ModelError, match="architecture RISC-V, where this machine is"):
        load(content)
    content[4], content[18] = 1, 40
    with pytest.raises(sprat.ModelError, match="architecture 32-bit Arm"):
        load(content)


def test_library_that_is_no_model_or_lacks_what_it_calls(tmp_path):
    (tmp_path / "a.c").write_text("int absent(void); int NAME(void) { return absent(); }")
    with pytest.raises(sprat.ModelError, match="a shared library, but not a model"):
        load(compile_library(tmp_path / "a.c", tmp_path / "a.so"))
    with pytest.raises(sprat.ModelError, match="cannot be opened: undefined symbol: absent"):
        load(compile_library(tmp_path / "a.c", tmp_path / "a.so", "-DNAME=get_num_class"))


def test_relay_executable_is_refused_by_name(graph):
    (graph / "model.params").rename(graph / "code.ro")
    with pytest.raises(sprat.ModelError, match=r"Relay executable \(\.ro\)"):
        load(graph)


def test_meta_file_names_the_outputs_and_is_the_metadata(graph):
    model = load(write_meta(graph, ["scores", "tripled", "odd"], "cpu"))
    assert list(model.run(INPUTS)) == ["scores", "tripled", "odd"]
    assert model.metadata["Requirements.TargetDeviceType"] == "cpu"
    assert_same(load(graph, outputs=["odd"]).run(INPUTS), mixed_results()[2:])


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"outputs": ["a", "b"]}, "lists 2 outputs, but the model has 3"),
        ({"outputs": ["a", "b", "a"]}, 'two outputs "a"'),
        ({"outputs": [{"name": 1}]}, r'"model\.meta".* is not a valid \.meta file'),
        ({"device": "CPU"}, 'TargetDeviceType is "CPU", but must be cpu, gpu or opencl'),
        ({"model": {"SparseInput": "true"}}, 'SparseInput is "true", but must be'),
        ({"DataTransform": {"Input": {"ColumnTransform": [{"Type": "Float"}]}}}, "DataTransform"),
    ],
)
def test_meta_file_that_cannot_be_followed(graph, fields, cause):
    with pytest.raises(sprat.ModelError, match=cause):
        load(write_meta(graph, **fields))


def test_wrong_device_names_both(forest):
    with pytest.raises(sprat.DeviceError, match="compiled for cpu, not for opencl"):
        load(forest, device="opencl")
    with pytest.raises(sprat.DeviceError, match=r"compiled for cuda \(gpu\), not for cpu"):
        load(write_meta(forest, device="gpu"))


def test_library_may_be_rewritten_once_it_is_loaded(forests, tmp_path):
    models = {}
    for name in ("binary", "classes", "other"):
        (tmp_path / "model.so").write_bytes((forests("tl2cgen") / f"{name}.so").read_bytes())
        models[name] = load(tmp_path / "model.so")
    (tmp_path / "model.so").write_bytes(b"")
    for name, model in models.items():
        data, expected, _ = arrays_in(forests("tl2cgen") / f"{name}.npz")
        assert_same(model.run(data), [expected.reshape(len(data), -1)])


def test_folder_pickles_as_its_files(graph):
    model = load(write_meta(graph, ["a", "b", "c"]))
    pickled = pickle.dumps(model)
    shutil.rmtree(graph)
    results = pickle.loads(pickled).run(INPUTS)
    assert list(results) == ["a", "b", "c"]
    assert_same(results, mixed_results())


def test_folder_or_archive_of_an_onnx_model_needs_no_consent(tmp_path):
    folder = tmp_path / "onnx"
    folder.mkdir()
    samples.save(samples.affine(), folder, external="weights.bin")
    (folder / "config.json").write_text('{"labels": 2}')
    (folder / "model.ckpt.meta").write_bytes(b"\n{\x12\0")
    (tmp_path / "model.tar.gz").write_bytes(archive_of(folder))
    for source in (folder, tmp_path / "model.tar.gz"):
        model = pickle.loads(pickle.dumps(sprat.load(source)))
        np.testing.assert_array_equal(model.run(samples.ROWS)["y"], samples.AFFINE_OF_ROWS)

    with pytest.raises(sprat.ModelError, match="DataTransform"):
        sprat.load(write_meta(folder, DataTransform={"Output": {"0": {}}}))
    (folder / "model.meta").unlink()
    shutil.copy(folder / "model.onnx", folder / "other")
    with pytest.raises(sprat.ModelError, match=r'more than one model: "model\.onnx", "other"'):
        sprat.load(folder)
