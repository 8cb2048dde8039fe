"""sprat.ray on a local cluster. Ray leaves threads and signal handlers behind in its driver, so
these tests have a process to themselves."""

import os
import signal
import time

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xgboost

from bench.ray_cluster import local_cluster  # isort: split

import ray.data

import forests
import manual
import samples
import sprat
import sprat.ray
from graphs import floats, make_model, node

TENSORS = pa.fixed_shape_tensor(pa.float32(), [4])


# Reading needs a CPU beside those of the two workers.
@pytest.fixture(
    scope="module",
    params=[
        pytest.param([4], id="one node"),
        pytest.param([0, 2, 2], id="a head and two nodes", marks=pytest.mark.slow),
    ],
)
def cluster(request):
    with local_cluster(request.param):
        yield


@pytest.fixture(scope="module")
def forest():
    frame, target = forests.named_frame()
    return xgboost.XGBClassifier(n_estimators=20, enable_categorical=True).fit(frame, target > 0)


def collect(dataset):
    return pa.concat_tables(dataset.iter_batches(batch_size=None, batch_format="pyarrow"))


def watch(monkeypatch, folder, *, workers, kill=False):
    """Each worker notes its load and its calls in a file named after its process."""

    def logs():
        notes = (path.read_text().split() for path in folder.glob("*.log"))
        return [words for words in notes if words]  # A file is empty for a moment.

    class Watched(sprat.ray.Scorer):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            self.calls = 0
            self.note(f"load:{self._model.threads}")

        def note(self, word):
            with (folder / f"{os.getpid()}.log").open("a") as log:
                print(word, file=log)

        def __call__(self, table):
            self.calls += 1
            if kill and self.calls == 2:
                try:
                    (folder / "killed").touch(exist_ok=False)
                    os.kill(os.getpid(), signal.SIGKILL)
                except FileExistsError:
                    pass
            # No worker may do all the work while another starts.
            while len(logs()) < workers:
                time.sleep(0.05)
            self.note("call")
            return super().__call__(table)

    monkeypatch.setattr(sprat.ray, "Scorer", Watched)
    return logs


@pytest.mark.parametrize("kill", [pytest.param(False, marks=pytest.mark.slow), True])
def test_parquet_is_scored_as_in_one_process(cluster, forest, kill, tmp_path, monkeypatch):
    frame = forests.named_frame(seed=1, rows=12_000)[0].assign(id=np.arange(12_000))
    frame["city"] = frame["city"].astype(str)
    table = pa.Table.from_pandas(frame[frame.columns[::-1]])
    (tmp_path / "rows").mkdir()
    for start in range(0, len(table), 1000):
        pq.write_table(table.slice(start, 1000), tmp_path / f"rows/{start}.parquet")
    forest.save_model(tmp_path / "forest.ubj")
    expected = sprat.load(tmp_path / "forest.ubj").run(table)["prediction"]
    logs = watch(monkeypatch, tmp_path, workers=2, kill=kill)

    rows = ray.data.read_parquet(tmp_path / "rows").repartition(12)
    scored = sprat.ray.predict(rows, tmp_path / "forest.ubj", concurrency=2)
    (tmp_path / "forest.ubj").unlink()  # A worker on another machine would not see it.
    result = collect(scored).sort_by("id")

    assert result.column_names == [*table.column_names, "prediction"]
    assert result["id"].to_pylist() == list(range(12_000))
    np.testing.assert_array_equal(result["prediction"].to_numpy(), expected, strict=True)
    assert (tmp_path / "killed").exists() == kill
    assert all(words[0] == "load:1" and "load:1" not in words[1:] for words in logs())
    assert 2 <= len(logs()) <= 2 + kill
    assert sum(words.count("call") for words in logs()) > len(logs())


@pytest.mark.slow
def test_network_takes_tensors_on_the_cpus_that_ray_gave(cluster, tmp_path, monkeypatch):
    path = samples.save(samples.layers(2), tmp_path, external="weights")
    x = floats(300, 128)
    expected = sprat.load(path).run(x)["y"]
    logs = watch(monkeypatch, tmp_path, workers=1)
    rows = ray.data.from_items([{"id": i, "pixels": row} for i, row in enumerate(x)])

    scored = sprat.ray.predict(rows, path, columns="pixels", keep="id", num_cpus=2, concurrency=1)
    (tmp_path / "weights").unlink()
    result = scored.sort("id").take_batch(1000)

    assert list(result) == ["id", "y"]
    np.testing.assert_allclose(result["y"], expected, atol=1e-5)
    assert [words[0] for words in logs()] == ["load:2"]


@pytest.fixture
def score(cluster):
    """Does a worker's job in this process, which saves starting one."""

    class OneTable:
        def __init__(self, table):
            self.table = table

        def map_batches(self, worker, fn_constructor_args, **options):
            return worker(*fn_constructor_args)(self.table)

    return lambda columns_of_table, *arguments, **options: sprat.ray.predict(
        OneTable(pa.table(columns_of_table)), *arguments, **options
    )


@pytest.mark.parametrize(
    "column",
    [
        pa.array(samples.ROWS.tolist()),
        pa.array([[0] * 4, *samples.ROWS.tolist()], pa.list_(pa.float32(), 4)).slice(1),
        pa.chunked_array([[row] for row in samples.ROWS.tolist()], pa.large_list(pa.int64())),
        pa.FixedShapeTensorArray.from_numpy_ndarray(samples.ROWS),
    ],
)
def test_lists_and_tensors_are_rows(score, column):
    result = score({"x": column}, samples.affine())
    np.testing.assert_array_equal(np.stack(result["y"].to_pylist()), samples.AFFINE_OF_ROWS)


def test_columns_are_put_side_by_side_in_the_order_given(score):
    table = dict(zip("dcba", samples.ROWS.T[::-1], strict=True))
    result = score(table, samples.affine(), columns=list("abcd"), keep=[])
    assert result.column_names == ["y"]
    np.testing.assert_array_equal(np.stack(result["y"].to_pylist()), samples.AFFINE_OF_ROWS)


def test_inputs_take_their_own_columns_unless_told_otherwise(score):
    table = {"a": [5.0, None], "b": [0.0, 0.0], "c": [1.0, 2.0]}
    result = score(table, samples.sum_and_difference(), columns={"b": "c"})
    np.testing.assert_array_equal(result["difference"], [4, np.nan])


def test_strings_and_maps_become_columns(score):
    model = make_model(
        [node("ZipMap", "x", "y", domain="ai.onnx.ml", classlabels_int64s=[3, 7])],
        {"x": (np.float32, ["rows", 2])},
        {"y": (np.float32, None)},
    )
    model.graph.output[0].ClearField("type")
    model.opset_import.add(domain="ai.onnx.ml", version=1)
    assert score({"x": [[0.25, 0.75]]}, model)["y"].to_pylist() == [{"3": 0.25, "7": 0.75}]
    words = pa.array(["a", "Zoë", "a"]).dictionary_encode()
    assert score({"x": words}, samples.identity(object))["y"].to_pylist() == ["a", "Zoë", "a"]


def test_categories_need_names_but_may_be_in_any_order(score, forest):
    frame, _ = forests.named_frame()
    scores = score(pa.Table.from_pandas(frame), forest)["prediction"].to_pylist()
    np.testing.assert_allclose(scores, forest.predict_proba(frame), atol=1e-6)
    codes = np.arange(50)[:, None] % 2
    nameless = xgboost.XGBRegressor(n_estimators=2, enable_categorical=True, feature_types=["c"])
    with pytest.raises(sprat.InputError, match="give their codes as integers"):
        score({"c": pa.array(["w", "z"]).dictionary_encode()}, nameless.fit(codes, codes))


def test_rows_of_strings_become_lists(score):
    rows = [["a", "Zoë"], ["", "b"]]
    assert score({"x": rows}, samples.identity(object))["y"].to_pylist() == rows


def test_no_integer_is_rounded_beside_a_column_of_floats(score):
    def through(number):
        table = {"id": [number], "count": [1.0]}
        return score(table, samples.identity(np.int64), columns=list(table))["y"].to_pylist()

    np.testing.assert_array_equal(through(2**60), [[2**60, 1]])
    for number in (2**53 + 1, 2**63 - 1):
        with pytest.raises(sprat.InputError, match=f'"id" holds {number}'):
            through(number)


def test_output_whose_rows_change_shape_is_refused(score):
    nodes = [node("Transpose", "x", "t"), node("MatMul", "x t", "y")]
    model = make_model(nodes, {"x": (np.float32, ["n", 1])}, "y")
    with pytest.raises(sprat.ModelError, match=r'"y" have shapes \[\[1\], \[2\]\]'):
        score({"x": [1, 2, 3]}, model, batch_size=2)


def test_batches_follow_the_model_or_the_keyword(score):
    def sizes(rows, **options):
        nodes = [node("Shape", "x", "size"), node("Expand", "size size", "y")]
        model = make_model(nodes, {"x": (np.float32, [rows])}, {"y": (np.int64, [rows])})
        return score({"x": np.zeros(100)}, model, **options)["y"].to_pylist()

    assert sizes("n") == [64] * 64 + [36] * 36
    assert sizes("n", batch_size=40) == [40] * 80 + [20] * 20
    assert sizes("n", shapes={"x": [(1, 8, 70)]}) == [70] * 70 + [30] * 30
    assert sizes(1) == [1] * 100


def test_forest_without_names_takes_chosen_columns_or_vectors(score):
    x, target = forests.table()
    fitted = xgboost.XGBRegressor(n_estimators=5).fit(x, target)
    names = list("hgfedcba")
    table = {"id": np.arange(len(x))} | dict(zip(names, x.T, strict=True))
    for result in (score(table, fitted, columns=names), score({"data": x.tolist()}, fitted)):
        forests.assert_close(result["prediction"].to_numpy(), fitted.predict(x))


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ({"z": [[1, 2, 3, 4]]}, {}, r"""no column "x" among \['z'\]"""),
        ({"x": [[1, 2, 3, 4]]}, {"keep": "id"}, 'no column "id"'),
        ({"x": [[1, 2, 3, 4]]}, {"columns": {"z": "x"}}, '`columns` has "z"'),
        ({"x": [[1, 2, 3], [4, 5, 6, 7, 8]]}, {}, '"x" differ in shape'),
        ({"x": [[1, 2, 3, 4], None]}, {}, "some are null"),
        ({"x": pa.array([[1, 2, None, 4]], TENSORS.storage_type).cast(TENSORS)}, {}, "are null"),
        ({"x": [[1, 2, 3, 4]], "y": [0]}, {}, 'output "y" would replace the column'),
    ],
)
def test_table_that_does_not_fit_is_refused(score, table, options, message):
    with pytest.raises(sprat.InputError, match=message):
        score(table, samples.affine(), **options)


def test_output_without_a_row_for_each_row_is_refused(score):
    model = make_model(
        [node("Shape", "x", "y")], {"x": (np.float32, ["n"])}, {"y": (np.int64, [1])}
    )
    with pytest.raises(sprat.ModelError, match=r'"y" has shape \[1\] for 3 rows'):
        score({"x": [1, 2, 3]}, model)


def test_bad_file_or_keyword_is_refused_before_any_worker_starts():
    with pytest.raises(sprat.ModelError, match="absent"):
        sprat.ray.predict(None, "absent.onnx")
    with pytest.raises(TypeError, match="treads"):
        sprat.ray.predict(None, samples.affine(), treads=2)
    for columns in ({"a", "b"}, {"x": {"a", "b"}}):
        with pytest.raises(sprat.UsageError, match="no order"):
            sprat.ray.predict(None, samples.affine(), columns=columns)


@pytest.mark.parametrize(
    ("options", "cpus", "gpus", "device"),
    [
        ({"threads": 3}, 3, 0, "cpu"),
        ({"device": "cuda"}, 1, 1, "cuda"),
        ({"device": ["cuda", "cpu"]}, 1, 0, ["cuda", "cpu"]),
        ({"num_gpus": 0.5}, 1, 0.5, "cuda"),
    ],
)
def test_ray_is_asked_for_what_the_model_will_use(cluster, options, cpus, gpus, device):
    class Spy:
        def map_batches(self, worker, **asked):
            ray.data.range(1).map_batches(worker, **asked)  # Ray checks them.
            return asked["num_cpus"], asked["num_gpus"], asked["fn_constructor_args"][1]["device"]

    assert sprat.ray.predict(Spy(), samples.affine(), **options) == (cpus, gpus, device)


def test_the_manuals_example(cluster, tmp_path, monkeypatch):
    manual.write_forests(tmp_path)
    monkeypatch.chdir(tmp_path)
    (example,) = (case for case in manual.examples("python") if case.page == "ray.md")
    exec(example.code.replace("/shared", str(tmp_path)), {})
    scores = pq.read_table("scores").sort_by("id")
    expected = sprat.load("model.ubj").run(pq.read_table("rows"))["prediction"]
    np.testing.assert_array_equal(scores["prediction"], expected)
