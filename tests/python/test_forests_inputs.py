"""A forest's rows as arrays, frames and sparse matrices, and a forest as any other model."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import catboost
import lightgbm as lgb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xgboost as xgb
from scipy import sparse
from sklearn import ensemble

import sprat
from forests import assert_close, assert_predicts, named_frame, table

X, SIGNAL = table()
FRAME, _ = named_frame()
NUMBERS = FRAME.drop(columns=["city", "shop"])


def lightgbm(**options):
    return lgb.LGBMRegressor(n_estimators=10, verbose=-1, n_jobs=1, min_data_per_group=2, **options)


def xgboost():
    return xgb.XGBRegressor(n_estimators=10, enable_categorical=True, n_jobs=1)


def catboost_(**options):
    quiet = {"verbose": False, "thread_count": 1, "allow_writing_files": False}
    return catboost.CatBoostRegressor(iterations=10, **quiet, **options)


def forest():
    return ensemble.RandomForestRegressor(10, random_state=0)


def predict(source, rows):
    return sprat.load(source).run(rows)["prediction"]


@pytest.fixture(scope="module", params=[lightgbm, xgboost, catboost_])
def on_frame(request):
    options = {"cat_features": ["city", "shop"]} if request.param is catboost_ else {}
    return request.param(**options).fit(FRAME, SIGNAL)


def reordered_categories(frame):
    return frame.assign(
        **{
            n: frame[n].cat.reorder_categories(frame[n].cat.categories[::-1])
            for n in ("city", "shop")
        }
    )


def as_polars(frame):
    return pl.from_pandas(frame.astype({"city": str, "shop": int}))


def in_batches(frame):
    whole = pa.Table.from_pandas(frame)
    return pa.concat_tables([whole[:3], whole[3:3], whole[3:150], whole[150:]])


def with_lists(frame):
    tags = [["new"]] * len(frame)
    return frame.assign(tags=tags, packed=pd.array(tags, pd.ArrowDtype(pa.list_(pa.string()))))


FORMS = {
    "as trained": lambda frame: frame,
    "other order of categories": reordered_categories,
    "other order of columns": lambda frame: frame[frame.columns[::-1]],
    "more columns": lambda frame: frame.assign(id="x", day=pd.Timestamp("2020-01-01")),
    "more columns, of lists": with_lists,
    "plain columns": lambda frame: frame.astype({"city": str, "shop": int}),
    "objects": lambda frame: frame.astype(object),
    "nullable": lambda frame: frame.convert_dtypes(),
    "arrow-backed": lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
    "polars": as_polars,
    "polars categories": lambda frame: as_polars(frame).cast({"city": pl.Categorical}),
    "polars with dates": lambda frame: as_polars(frame).with_columns(day=pl.date(2020, 1, 1)),
    "arrow batches": in_batches,
    "arrow batch": lambda frame: pa.RecordBatch.from_pandas(pd.concat([frame[:5], frame]))[5:],
}


@pytest.mark.parametrize("form", FORMS)
def test_a_frame_in_any_form(on_frame, form):
    assert_close(predict(on_frame, FORMS[form](FRAME)), on_frame.predict(FRAME))


@pytest.mark.parametrize("form", ["as trained", "nullable"])
def test_a_frame_is_read_without_pandas_s_private_method(on_frame, form, monkeypatch):
    expected, frame = on_frame.predict(FRAME), FORMS[form](FRAME)
    monkeypatch.delattr(pd.DataFrame, "_iter_column_arrays")
    assert_close(predict(on_frame, frame), expected)


def test_few_rows_of_a_frame(on_frame):
    assert_predicts(on_frame, FRAME, prediction=on_frame.predict(FRAME))
    assert predict(on_frame, FRAME[:0]).shape == predict(on_frame, []).shape == (0,)


@pytest.mark.parametrize("form", ["as trained", "polars"])
def test_a_missing_column_is_named(on_frame, form):
    rows = FORMS[form](FRAME)[[name for name in FRAME.columns if name not in ("age", "debt")]]
    with pytest.raises(sprat.InputError, match='lacks the columns "age", "debt"'):
        predict(on_frame, rows)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frame: frame.assign(age="old"), 'row 0 of column "age" has "old", which is not a'),
        (
            lambda frame: frame.assign(age=pd.Timestamp(0)),
            'column "age" has a type that is neither',
        ),
        (lambda frame: frame.assign(age=[[1]] * len(frame)), '"age" has a type that is neither'),
        (lambda frame: pd.concat([frame, frame[["age"]]], axis=1), 'more than one column "age"'),
        (lambda frame: frame.assign(city=frame["city"].cat.codes), '"city" holds numbers, but'),
        (lambda frame: frame.to_numpy()[:, :7], "has 7 columns|has shape"),
        (lambda _: X[0], r"has shape \[8\], but the model takes \[rows, 8\]"),
        (lambda _: X.astype(complex), "complex"),
        (lambda _: np.zeros((1, 8), "datetime64[ns]"), "type datetime64"),
        (lambda _: [[[1], *X[0, 1:]]], "column 0 has a type that is neither"),
        (lambda _: [[X[0], *X[0, 1:]]], "column 0 has a type that is neither"),
        (lambda _: [[10**400, *X[0, 1:]]], "too large for float64"),
        (lambda _: {"data": [X[:2], X[:2, 1:]]}, "not an array"),
    ],
)
def test_rows_that_do_not_fit_are_refused(change, message):
    with pytest.raises(sprat.InputError, match=message):
        predict(lightgbm().fit(FRAME, SIGNAL), change(FRAME))


def test_a_new_category_is_missing_to_lightgbm_and_an_error_to_xgboost():
    rows = FRAME.assign(city=FRAME["city"].cat.rename_categories({"Oslo": "zürich"}))
    light, boosted = lightgbm().fit(FRAME, SIGNAL), xgboost().fit(FRAME, SIGNAL)
    assert_close(predict(light, rows), light.predict(rows))
    with pytest.raises(xgb.core.XGBoostError, match="not in the training set"):
        boosted.predict(rows)
    with pytest.raises(
        sprat.InputError, match='"zürich", which is a category that training did not'
    ):
        predict(boosted, rows)


def test_lightgbm_s_ordered_categories_are_placed_by_the_frame():
    frame = FRAME.assign(city=FRAME["city"].cat.as_ordered())
    fitted = lightgbm().fit(frame, SIGNAL)
    assert_close(predict(fitted, reordered_categories(frame)), fitted.predict(frame))
    with pytest.raises(sprat.InputError, match="2 columns of categories and does not say which"):
        predict(fitted, frame.astype({"shop": int}))


def test_lightgbm_s_names_never_go_to_another_column():
    codes = X[:, 6].astype(int)
    size = pd.Categorical(np.roll(codes, 1) * 10 + 10, ordered=True)
    frame = pd.DataFrame({"size": size, "shop": codes})
    fitted = lightgbm().fit(frame, SIGNAL + size.codes, categorical_feature=["shop"])
    assert_close(predict(fitted, frame), fitted.predict(frame))
    with pytest.raises(sprat.InputError, match="does not say which"):
        predict(fitted, frame.astype(int))

    plain = pd.DataFrame({"shop": codes * 10})
    fitted = lightgbm().fit(plain, SIGNAL, categorical_feature=["shop"])
    assert_close(predict(fitted, plain.astype("category")), fitted.predict(plain))


def test_codes_without_names_must_be_the_same_in_every_batch():
    fitted = lightgbm().fit(X[:, 6:7], SIGNAL, categorical_feature=[0])

    def batches(*words):
        return pa.table(
            {"Column_0": pa.chunked_array([pa.array(w).dictionary_encode() for w in words])}
        )

    expected = fitted.predict([[0], [1], [0], [1], [2]])
    assert_close(predict(fitted, batches(["w", "z"], ["w", "z", "y"])), expected)
    with pytest.raises(sprat.InputError, match="list of categories for each batch"):
        predict(fitted, batches(["w", "z"], ["z", "w"]))


def test_catboost_keeps_names_when_features_are_dropped():
    fitted = catboost_(ignored_features=["debt", "noise"]).fit(NUMBERS, SIGNAL)
    expected = fitted.predict(NUMBERS)
    fitted.drop_unused_features()
    assert_close(predict(fitted, NUMBERS.iloc[:, ::-1]), expected)


@pytest.mark.parametrize("first", [2**60, 2**63 - 2])
def test_a_list_of_numbers_keeps_large_identifiers(first):
    rows = [[first + int(code), float(x)] for code, x in zip(X[:, 6], X[:, 1], strict=True)]
    named = [[str(identifier), x] for identifier, x in rows]
    fitted = catboost_(cat_features=[0]).fit(named, SIGNAL)
    assert_close(predict(fitted, rows), fitted.predict(named))


def test_a_list_of_whole_floats_is_not_rounded_as_integers_are():
    rows = [[1.7e18, 2.0**24 + row % 2] for row in range(100)]
    fitted = lightgbm().fit(np.array(rows), np.arange(100) % 2)
    expected = fitted.predict(np.array(rows))
    assert expected[0] < expected[1]
    for given in (rows, [[int(stamp), x] for stamp, x in rows]):
        assert_close(predict(fitted, given), expected)


def test_repeated_entries_count_as_in_scikit_learn():
    fitted = forest().fit(X[:, 1:2], SIGNAL)
    twice = sparse.csr_matrix(([0.25, 0.5], [0, 0], [0, 2]), (1, 1))
    single = sparse.csr_matrix((np.float32([0.25, 0.5]), [0, 0], [0, 2]), (1, 1))
    for rows in (twice, single):
        assert_close(predict(fitted, rows), fitted.predict(rows.copy()))


def test_names_of_several_levels():
    frame = pd.DataFrame(X, columns=pd.MultiIndex.from_product([list("ab"), list("cdef")]))
    fitted = xgboost().fit(frame, SIGNAL)
    assert_close(predict(fitted, frame.iloc[:, ::-1]), fitted.predict(frame))


def test_a_model_without_names_takes_columns_by_position():
    fitted = lightgbm().fit(X, SIGNAL, categorical_feature=[6])
    frame = pd.DataFrame(X, columns=list("abcdefgh"))
    assert_close(predict(fitted, frame), fitted.predict(X))
    with pytest.raises(sprat.InputError, match="has 9 columns, but the model takes 8"):
        predict(fitted, frame.assign(i=0))
    with pytest.raises(sprat.InputError, match="only by code"):
        predict(fitted, frame.assign(g="Oslo"))


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", ">f8", "i1", "i4", "u8", "?"])
def test_arrays_of_any_type_and_order(dtype):
    fitted = xgboost().fit(X[:, :4], SIGNAL)
    rows = np.abs(np.nan_to_num(X[:, :4]) * 3).astype(dtype)
    expected = fitted.predict(rows.astype(np.float32))
    padded = np.repeat(np.repeat(rows[::-1], 2, 0), 3, 1)
    for given in (rows, np.asfortranarray(rows), padded[::-2, ::3], rows.tolist()):
        assert_close(predict(fitted, given), expected)


@pytest.mark.parametrize("kind", [lightgbm, xgboost, catboost_, forest])
def test_what_a_sparse_matrix_lacks_means_what_it_does_to_the_library(kind):
    dense = np.where(np.abs(X[:, :4]) > 0.7, X[:, :4], 0)
    dense[::5, 1] = np.nan
    fitted = kind().fit(dense, SIGNAL + 4 * np.isnan(dense[:, 1]))
    matrix = sparse.csr_matrix(np.nan_to_num(dense))
    assert_predicts(fitted, matrix, prediction=fitted.predict(matrix))
    wide = sparse.csr_array(matrix)
    wide.indices, wide.indptr = wide.indices.astype(np.int64), wide.indptr.astype(np.int64)
    for given in (matrix.tocsc(), matrix.tocoo(), wide):
        assert_close(predict(fitted, given), fitted.predict(matrix))


@pytest.mark.parametrize(
    ("part", "message"), [("indices", "has column 99"), ("indptr", "has entries")]
)
def test_a_damaged_sparse_matrix_is_refused(part, message):
    matrix = sparse.csr_matrix(np.ones((3, 8)))
    getattr(matrix, part)[1] = 99
    with pytest.raises(sprat.InputError, match=message):
        predict(xgboost().fit(X, SIGNAL), matrix)


@pytest.mark.parametrize("kind", [lightgbm, xgboost, catboost_, forest])
def test_a_fitted_forest_pickles_and_outlives_its_object(kind):
    fitted = kind().fit(NUMBERS, SIGNAL)
    model, expected = sprat.load(fitted, outputs=["margin"]), fitted.predict(NUMBERS)
    fitted.fit(NUMBERS, -SIGNAL)
    assert_close(pickle.loads(pickle.dumps(model)).run(NUMBERS)["margin"], expected)


def test_what_a_forest_says_of_itself(on_frame):
    model, description = sprat.load(on_frame, warmup=1), sprat.inspect(on_frame)
    assert model.format == description.format == type(on_frame).__module__.split(".")[0]
    assert [(spec.name, spec.shape) for spec in model.inputs] == [("data", ("rows", 8))]
    dtype = on_frame.predict(FRAME).dtype
    assert model.outputs == [sprat.TensorSpec("prediction", dtype, ("rows",))]
    assert description.tensors == ["prediction", "margin", "leaves"]
    assert description.forest["trees"] == 10
    assert description.forest["features"][0] == {"name": "age", "kind": "number"}
    assert [step.plain for step in model.profile(FRAME).steps] == [False]
    with pytest.raises(sprat.InputError, match='no tensor "label"'):
        sprat.load(on_frame, outputs=["label"])


@pytest.mark.parametrize("kind", [lightgbm, forest])
def test_threads_change_no_bit(kind):
    fitted, rows = kind().fit(X, SIGNAL), np.tile(X, (20, 1))[:-7]
    expected = sprat.load(fitted, threads=1).run(rows)["prediction"]
    model = sprat.load(fitted, threads=3)
    with ThreadPoolExecutor(3) as pool:
        for results in pool.map(model.run, [rows] * 6):
            assert results["prediction"].tobytes() == expected.tobytes()


def test_the_trees_count_against_the_memory_limit():
    with pytest.raises(sprat.LimitError, match="the trees"):
        sprat.load(forest().fit(X, SIGNAL), memory_limit=10_000)
