"""What the specification fixes at the edges, and what is refused."""

import numpy as np
import pytest
from onnx import TensorProto

import sprat
from graphs import floats, make_model, node
from promptness import promptly
from single_node import Fixed, assert_gives, ints, run_both_ways, single_node

NAN, INF = np.nan, np.inf
IMAGE = floats(1, 2, 3, 3)
HUGE = 2**62


def f32(values):
    return np.float32(values)


def empty(*shape):
    return np.zeros(shape, np.float32)


RIGHT = {
    "top k puts NaN first": (single_node("TopK", f32([1, NAN, INF]), ints([2])), f32([NAN, INF])),
    "top none": (single_node("TopK", f32([1]), ints([0])), empty(0)),
    "unique joins NaNs and zeros": (
        single_node("Unique", f32([NAN, 0, -0.0, NAN, -1])),
        f32([-1, 0, NAN]),
    ),
    "non-zero scalar": (single_node("NonZero", f32(2)), np.zeros((0, 1), np.int64)),
    "no boxes": (
        single_node("NonMaxSuppression", empty(1, 0, 4), empty(1, 2, 0), ints([5])),
        np.zeros((0, 3), np.int64),
    ),
    "mean of huge integers": (
        single_node(
            "ScatterElements",
            np.int64([HUGE, -1]),
            ints([0, 0, 1]),
            ints([HUGE, HUGE, -2]),
            reduction="mean",
        ),
        np.int64([HUGE, -2]),
    ),
    "zero lane": (single_node("LpNormalization", f32([[0, 0], [0, 3e30]])), f32([[0, 0], [0, 1]])),
    "constant instance": (
        single_node("InstanceNormalization", empty(1, 1, 256) + 1234, f32([1]), f32([0])),
        empty(1, 1, 256),
    ),
    "an outlier whose square overflows": (
        single_node("InstanceNormalization", f32([[[0, 2.0**100]]]), f32([1]), f32([0])),
        f32([[[-1, 1]]]),
    ),
    "integer gemm": (
        single_node("Gemm", np.int64([[HUGE, 1]]), ints([[1], [3]]), ints([1]), beta=-2.0),
        np.int64([[HUGE + 1]]),
    ),
    "a scale for each group": (
        single_node(
            "GroupNormalization",
            f32([[1, 3, 5, 9]]),
            *f32([[2, 3], [0, 1]]),
            num_groups=2,
            epsilon=0.0,
            opset=18,
        ),
        f32([[-2, 2, -2, 4]]),
    ),
    "no steps": (
        single_node("LSTM", empty(0, 2, 3), floats(1, 4, 3), floats(1, 4, 1), outputs=3),
        empty(0, 1, 2, 1),
    ),
    "no keys": (
        single_node("Attention", IMAGE, empty(1, 2, 0, 3), empty(1, 2, 0, 4), opset=23),
        empty(1, 2, 3, 4),
    ),
    "all keys masked": (
        single_node("Attention", IMAGE, IMAGE, IMAGE, np.zeros((3, 3), bool), opset=23),
        empty(1, 2, 3, 3),
    ),
    "no channels": (
        single_node("ConvTranspose", empty(1, 0, 2), Fixed(empty(0, 1, 2)), Fixed(f32([5]))),
        f32([[[5, 5, 5]]]),
    ),
    "far samples": (
        single_node("GridSample", IMAGE[:, :1], f32([[[[INF, 0], [-3e38, 0], [NAN, 0]]]])),
        f32([[[[0, 0, NAN]]]]),
    ),
    "integers are rounded": (
        single_node("Resize", np.uint8([0, 255]), None, None, ints([4]), mode="linear"),
        np.uint8([0, 64, 191, 255]),
    ),
    "a crop of the same size": (
        single_node(
            "Resize",
            f32([0, 2, 4]),
            f32([0.5, 1]),
            None,
            ints([3]),
            mode="linear",
            coordinate_transformation_mode="tf_crop_and_resize",
        ),
        f32([2, 3, 4]),
    ),
    "a scale that keeps the size still moves TensorFlow's coordinates": (
        single_node(
            "Resize",
            f32([1, 2, 3, 4]),
            None,
            Fixed([1.2], np.float32),
            coordinate_transformation_mode="tf_half_pixel_for_nn",
            nearest_mode="floor",
        ),
        f32([1, 2, 3, 3]),
    ),
    "a vast window over no pixels": (
        single_node(
            "ConvTranspose",
            empty(1, 0, 0, 0),
            empty(0, 1, 2**24, 2**24),
            f32([7]),
            output_shape=[1, 1],
        ),
        f32([[[[7]]]]),
    ),
    "a product of very many terms": (
        single_node("Einsum", *[f32([1, -1])] * 300, f32([2]), equation="a," * 300 + "b"),
        f32([4]),
    ),
    "symmetric Hann window": (single_node("HannWindow", ints(3), periodic=0), f32([0, 1, 0])),
}


@pytest.mark.parametrize("name", RIGHT)
def test_edge_cases(name):
    assert_gives(*RIGHT[name])


WORDS = np.array([["b", ""], ["çà", "b"]], object)
FIRST = np.array([True, False])
ON_STRINGS = [
    ("Equal", [WORDS, WORDS[1]], {}, [[False, False], [True, True]]),
    ("Where", [FIRST, WORDS, WORDS[1]], {}, [["b", "b"], ["çà", "b"]]),
    ("Pad", [WORDS[1], ints([1, 0])], {}, ["", "çà", "b"]),
    ("Pad", [WORDS[0], ints([0, 1]), WORDS[1, :1]], {}, ["b", "", "çà"]),
    ("Trilu", [WORDS], {}, [["b", ""], ["", "b"]]),
    ("Resize", [WORDS[1], None, None, ints([4])], {}, ["çà", "çà", "b", "b"]),
    ("ScatterND", [WORDS, ints([[0]]), WORDS[1:]], {}, [["çà", "b"], ["çà", "b"]]),
    ("OneHot", [np.array([1]), ints(3), WORDS[1]], {}, [["çà", "b", "çà"]]),
    ("Compress", [WORDS, FIRST], {"axis": 1}, [["b"], ["çà"]]),
    ("Unique", [WORDS], {}, ["", "b", "çà"]),
    ("NonZero", [WORDS[0]], {}, [[0]]),
]


@pytest.mark.parametrize(("op", "operands", "attributes", "expected"), ON_STRINGS)
def test_strings_are_moved_and_compared(op, operands, attributes, expected):
    for outputs in run_both_ways(*single_node(op, *operands, **attributes)):
        assert outputs["y0"].tolist() == expected


def test_the_longest_numbers_become_strings():
    numbers = [-2.2250738585072014e-308, -0.00012345678901234567, -INF, NAN]
    for outputs in run_both_ways(*single_node("Cast", np.array(numbers), to=TensorProto.STRING)):
        assert outputs["y0"].tolist() == [*map(repr, numbers[:2]), "-INF", "NaN"]


@promptly()
def test_a_delimiter_that_almost_matches_everywhere():
    text = np.array(["a" * 2**23 + "bc"], object)
    model, inputs = single_node("StringSplit", text, delimiter="a" * 2**22 + "b")
    assert sprat.load(model).run(inputs)["y0"].tolist() == [["a" * 2**22, "c"]]


def test_empty_tensors_with_long_axes_are_split_and_joined():
    nodes = [
        node("Reshape", "x shape", "long", allowzero=1),
        node("SplitToSequence", "long", "parts", axis=1),
        node("ConcatFromSequence", "parts", "joined", axis=1),
        node("Shape", "joined", "y"),
    ]
    shape = np.int64([0, 2, 2**61])
    model = make_model(nodes, {"x": empty(0)}, "y", {"shape": shape})
    assert_gives((model, {"x": empty(0)}), shape)


def ngrams(longest, skips):
    pool = {"pool_int64s": [1], "ngram_counts": [0], "ngram_indexes": [0], "mode": "TF"}
    return pool | {"min_gram_length": 1, "max_gram_length": longest, "max_skip_count": skips}


UNPOOL = {"kernel_shape": [2]}
WEIGHTS = floats(2, 1, 2, 2)
LAYER = floats(2, 1, 3), floats(1, 4, 3), floats(1, 4, 4)
REFUSED = [
    ("index 3 is out of range", "ScatterElements", [empty(3), np.array([3]), empty(1)], {}),
    ("index -4 is out of range", "ScatterND", [empty(3), np.array([[-4]]), empty(1)], {}),
    ("index 2 is out of range", "Compress", [empty(2), np.array([False, False, True])], {}),
    ("cannot write 1 tokens", "TensorScatter", [IMAGE, IMAGE[:, :, :1], np.array([3])], {}),
    ("index -1 is out of range", "MaxUnpool", [empty(1, 1, 1), np.array([[[-1]]])], UNPOOL),
    ("must be int64", "SplitToSequence", [empty(2), f32([NAN, 2])], {}),
    ("max_skip_count is -1", "TfIdfVectorizer", [np.array([1])], ngrams(1, -1)),
    ("max_gram_length is 0", "TfIdfVectorizer", [np.array([1])], ngrams(0, 0)),
    ("has length 4", "ReverseSequence", [empty(3, 1), np.array([4])], {}),
    ("has length -1", "RNN", [*LAYER, None, np.int32([-1])], {}),
    ("is in image 1", "RoiAlign", [IMAGE, empty(1, 4), np.array([1])], {}),
    ("no usable size", "RoiAlign", [IMAGE, f32([[0, 0, INF, 1]]), np.array([0])], {}),
    ("is in image -1", "MaxRoiPool", [IMAGE, empty(1, 5) - 1], {"pooled_shape": [1, 1]}),
    ("group 2 is chosen", "GroupedMatMul", [empty(1, 3), IMAGE[0], np.array([[2]])], {}),
    ("cannot take 4 elements", "TopK", [IMAGE, np.array([4])], {}),
    ("not hold log-probabilities", "Multinomial", [f32([[-INF, -INF]])], {}),
    ("the ratio is 1", "Dropout", [IMAGE, f32(1), np.array(True)], {}),
    ("too short for a frame", "STFT", [empty(1, 3, 1), ints(1), None, ints(4)], {}),
    ("blocksize is", "DepthToSpace", [IMAGE], {"blocksize": HUGE}),
    ("into 4 equal parts", "DepthToSpace", [IMAGE], {"blocksize": 2}),
    ("num_groups is 0", "GroupNormalization", [IMAGE, empty(2), empty(2)], {"num_groups": 0}),
    ("size is -1", "LRN", [IMAGE], {"size": -1}),
    ("strides is", "ConvTranspose", [IMAGE, Fixed(WEIGHTS)], {"strides": [HUGE, 1]}),
    ("leaves no output", "ConvTranspose", [IMAGE, Fixed(WEIGHTS)], {"pads": [9] * 4}),
    ('activation "Gelu"', "RNN", LAYER, {"activations": ["Gelu"]}),
    ("must have shape", "RNN", LAYER, {"hidden_size": 5}),
    ("only letters", "Einsum", [IMAGE], {"equation": "...a..."}),
    ("does not fit shape", "Einsum", [IMAGE], {"equation": "ab"}),
    ("the result's 'z'", "Einsum", [IMAGE], {"equation": "abcd->z"}),
    ("64 bits", "DFT", [empty(1, 2, 1), ints(HUGE + 1)], {}),
    ("64 bits", "RandomNormal", [], {"shape": [HUGE, HUGE]}),
]


@pytest.mark.parametrize(("message", "op", "operands", "attributes"), REFUSED)
def test_the_cause_is_named(message, op, operands, attributes):
    model, inputs = single_node(op, *operands, opset=24, **attributes)
    for optimize in (False, True):
        with pytest.raises(sprat.Error, match=message):
            sprat.load(model, optimize=optimize).run(inputs)


@pytest.mark.parametrize("optimize", [False, True])
def test_a_seeded_node_goes_on_from_where_its_last_run_stopped(optimize):
    source, _ = single_node("RandomNormal", shape=[5], seed=7.0)
    model = sprat.load(source, optimize=optimize)
    runs = [model.run({})["y0"] for _ in range(3)]
    np.testing.assert_array_equal(runs, f32(np.random.RandomState(7).normal(size=(3, 5))))


def test_numbers_drawn_by_several_threads_are_normal_and_do_not_repeat():
    source, _ = single_node("RandomNormal", shape=[200_000], dtype=11)
    numbers = sprat.load(source, threads=3).run({})["y0"]
    assert np.unique(numbers).size == numbers.size
    np.testing.assert_allclose([np.mean(numbers**k) for k in (1, 2, 4)], [0, 1, 3], atol=0.15)


def test_a_seed_gives_numpys_numbers():
    normal = np.random.RandomState(7).normal(1, 2, 5)
    assert_gives(single_node("RandomNormal", shape=[5], seed=7.0, mean=1.0, scale=2.0), f32(normal))
    uniform = np.random.RandomState(7).uniform(-1, 3, 5)
    case = single_node("RandomUniformLike", np.zeros(5), seed=7.0, low=-1.0, high=3.0)
    assert_gives(case, uniform)


@pytest.mark.parametrize("op", ["RandomNormalLike", "RandomUniformLike", "Bernoulli"])
def test_without_a_seed_each_run_differs_even_on_constants(op):
    model = sprat.load(single_node(op, Fixed(empty(200) + 0.5))[0])
    assert (model.run({})["y0"] != model.run({})["y0"]).any()


def test_draws_follow_their_probabilities():
    chances = f32([0.1, 0, 0.6, 0.3])
    with np.errstate(divide="ignore"):
        case = single_node("Multinomial", np.log([chances]) + 200, sample_size=10000, seed=1.0)
    for outputs in run_both_ways(*case):
        np.testing.assert_allclose(np.bincount(outputs["y0"][0]) / 10000, chances, rtol=0.1)
    for outputs in run_both_ways(*single_node("Bernoulli", np.tile(chances, (10000, 1)), seed=1.0)):
        np.testing.assert_allclose(outputs["y0"].mean(0), chances, rtol=0.1)
