"""The operators of ai.onnx.ml, against ONNX Runtime and the estimators that they come from."""

from statistics import NormalDist

import numpy as np
import pytest
from onnx import TensorProto, helper
from onnx.numpy_helper import from_array
from skl2onnx import to_onnx
from skl2onnx.common.data_types import StringTensorType
from sklearn import datasets, linear_model, preprocessing, svm
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.impute import SimpleImputer
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline

import sprat
from graphs import floats
from oracle import assert_agrees, assert_matches_peer
from promptness import promptly
from single_node import Fixed, run_both_ways, single_node

WINE, KINDS = datasets.load_wine(return_X_y=True)
X = preprocessing.scale(WINE).astype(np.float32)
WORDS = np.array(["a", "b", "zz"], object)


def ml_node(op_type, *operands, version=1, **options):
    model, inputs = single_node(op_type, *operands, domain="ai.onnx.ml", **options)
    model.opset_import.add(domain="ai.onnx.ml", version=version)
    return model, inputs


LINEAR = {"coefficients": floats(8).tolist(), "intercepts": [0.5, -1.0]}
PAIRS = {"cats_strings": ["b", "a"], "cats_int64s": [7, 1]}
NODES = [
    ml_node("ArrayFeatureExtractor", floats(4), Fixed([[3], [0]])),
    ml_node("Binarizer", floats(3, 4), threshold=0.2),
    ml_node("CategoryMapper", WORDS, **PAIRS, default_int64=5),
    ml_node("CategoryMapper", np.int64([1, 2]), **PAIRS),
    ml_node("FeatureVectorizer", floats(2, 3), floats(2, 1), inputdimensions=[2, 3]),
    ml_node(
        "Imputer", np.int64([[1, 9], [9, 2]]), imputed_value_int64s=[5, 6], replaced_value_int64=9
    ),
    ml_node("LabelEncoder", WORDS, classes_strings=["b", "a"]),
    ml_node(
        "LabelEncoder",
        np.float32([np.nan, 1, 2]),
        keys_floats=[np.nan, 2.0],
        values_strings=["x", "y"],
        version=4,
    ),
    ml_node("OneHotEncoder", WORDS, cats_strings=["b", "a"]),
    ml_node("OneHotEncoder", np.float32([[2.5, 7]]), cats_int64s=[7, 2]),
    ml_node("Scaler", np.int64([[1, 2]]), offset=[1.0, 0.5], scale=[2.0, 3.0]),
    *(
        ml_node("Normalizer", np.float32([[1, -3, 2], [0, 0, 0]]), norm=norm)
        for norm in ("MAX", "L1", "L2")
    ),
    *(
        ml_node("LinearRegressor", floats(3, 4), **LINEAR, targets=2, post_transform=transform)
        for transform in ("NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO")
    ),
]


@pytest.mark.parametrize("case", NODES, ids=lambda case: case[0].graph.node[0].op_type)
def test_a_node_agrees_with_the_peer(case):
    assert_matches_peer(*case)


@promptly()
def test_keys_that_would_share_one_bucket():
    keys = np.arange(351_061) * 351_061  # A prime that libstdc++'s tables grow to.
    lists = {"keys_tensor": from_array(keys), "values_tensor": from_array(-keys)}
    model, inputs = ml_node("LabelEncoder", keys[::-1].copy(), version=4, **lists)
    np.testing.assert_array_equal(sprat.load(model).run(inputs)["y0"], -keys[::-1])


def test_probit_inverts_the_normal_distribution():
    p = np.float32([[1e-30], [1e-4], [0.3], [0.4999], [0.5], [0.999]])
    model, inputs = ml_node("LinearRegressor", p, coefficients=[1.0], post_transform="PROBIT")
    expected = [[NormalDist().inv_cdf(float(x))] for x in p.flat]
    np.testing.assert_allclose(sprat.load(model).run(inputs)["y0"], expected, rtol=1e-6)


def test_an_unknown_category_can_be_an_error():
    model, inputs = ml_node("OneHotEncoder", WORDS, cats_strings=["b", "a"], zeros=0)
    with pytest.raises(sprat.InputError, match="element 2"):
        sprat.load(model).run(inputs)


@pytest.mark.parametrize(
    ("op_type", "attributes", "expected"),
    [
        ("DictVectorizer", {"int64_vocabulary": [3, 9, 1]}, np.float32([[2.5, 0, 4]])),
        ("CastMap", {}, np.float32([[4, 2.5]])),
        (
            "CastMap",
            {"cast_to": "TO_INT64", "map_form": "SPARSE", "max_map": 4},
            np.int64([[0, 4, 0, 2]]),
        ),
    ],
)
def test_a_map_becomes_a_row(op_type, attributes, expected):
    model, _ = ml_node(op_type, floats(1), **attributes)
    values = helper.make_tensor_type_proto(TensorProto.FLOAT, [])
    model.graph.input[0].type.CopyFrom(helper.make_map_type_proto(TensorProto.INT64, values))
    y = sprat.load(model).run({"x0": {3: 2.5, 1: 4}})["y0"]
    np.testing.assert_array_equal(y, expected, strict=True)


CLASSIFIERS = [
    linear_model.LogisticRegression(),
    svm.LinearSVC(),
    MLPClassifier([8], solver="lbfgs", random_state=0),
    svm.SVC(probability=True, random_state=0),
    *(svm.SVC(kernel=kernel, coef0=0.5) for kernel in ("linear", "poly", "rbf", "sigmoid")),
]


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("labels", [KINDS, WORDS[KINDS % 2]], ids=["three", "two"])
@pytest.mark.parametrize("classifier", CLASSIFIERS, ids=str)
def test_a_classifier_gives_its_own_labels_and_the_peer_s_scores(classifier, labels):
    options = None if isinstance(classifier, svm.LinearSVC) else {"zipmap": False}
    model = to_onnx(classifier.fit(X[::2], labels[::2]), X, options=options)
    assert_matches_peer(model, {"X": X})
    np.testing.assert_array_equal(sprat.load(model).run(X)["label"], classifier.predict(X))


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_the_probabilities_of_many_classes():
    classifier = svm.SVC(probability=True, random_state=0).fit(X, KINDS * 5 + np.arange(len(X)) % 5)
    assert_matches_peer(to_onnx(classifier, X, options={"zipmap": False}), {"X": X})


@pytest.mark.parametrize(
    "regressor", [linear_model.Ridge(), svm.SVR(), svm.NuSVR(kernel="poly")], ids=str
)
def test_a_regressor_predicts_as_it_does_in_scikit_learn(regressor):
    model = to_onnx(regressor.fit(X, KINDS), X)
    expected = regressor.predict(X).astype(np.float32)[:, None]
    assert_agrees(sprat.load(model).run(X), {"variable": expected})


def test_a_pipeline_gives_labels_and_a_dict_for_each_row():
    table = np.column_stack([np.where(floats(*X.shape) > 1, np.nan, WINE), KINDS % 2]).astype("f")
    numbers = make_pipeline(SimpleImputer(), preprocessing.StandardScaler())
    columns = make_column_transformer(
        (numbers, list(range(13))), (preprocessing.OneHotEncoder(), [13])
    )
    pipeline = make_pipeline(columns, linear_model.LogisticRegression()).fit(table, WORDS[KINDS])
    labels, chances = sprat.load(to_onnx(pipeline, table)).run(table).values()
    np.testing.assert_array_equal(labels, pipeline.predict(table), strict=True)
    rows = [[row[word] for word in WORDS] for row in chances]
    np.testing.assert_allclose(rows, pipeline.predict_proba(table), atol=1e-5)


def test_what_skl2onnx_needs_from_another_domain_is_named():
    vectorizer = CountVectorizer().fit(["some words"])
    model = to_onnx(vectorizer, initial_types=[("text", StringTensorType([None]))])
    assert sprat.inspect(model).unsupported == ["operator com.microsoft.Tokenizer (1 node)"]


@pytest.mark.parametrize("rows", [0, 1, 5])
@pytest.mark.parametrize("labels", [[7, -1, 3], ["é", "", "c"]])
def test_each_row_gets_a_dict_that_keeps_its_values(rows, labels):
    kind = "strings" if isinstance(labels[0], str) else "int64s"
    x = floats(rows, 3)
    expected = [dict(zip(labels, row, strict=True)) for row in x.tolist()]
    case = single_node("ZipMap", x, domain="ai.onnx.ml", **{f"classlabels_{kind}": labels})
    case[0].opset_import.append(helper.make_opsetid("ai.onnx.ml", 1))
    results = run_both_ways(*case)
    x[:] = 0
    assert [result["y0"] for result in results] == [expected] * 2
