"""The string and image operators: the same tests on onnxruntime-extensions and on Sprat."""

import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import samples
import sprat
from extension_graphs import (
    CONTRIB,
    EXTENSIONS,
    RUNTIMES,
    SPRAT,
    custom,
    lists,
    texts,
    with_domains,
)
from graphs import make_model
from processes import COMMAND, execute

I, S, BYTES = np.int64, object, np.uint8  # noqa: E741
GRID = texts(["a", "b", "c"], ["d", "", "é"])


def ints(*numbers):
    return np.array(numbers, I)


@pytest.fixture(params=RUNTIMES)
def runtime(request):
    return RUNTIMES[request.param]


CASES = [
    ("StringConcat", [GRID, GRID[::-1]], {}, [texts(["ad", "b", "cé"], ["da", "b", "éc"])]),
    ("StringEqual", [GRID, texts(["a", "", "é"])], {}, [np.array([[1, 0, 0], [0, 1, 1]], bool)]),
    ("StringJoin", [GRID, texts(", "), ints(0)], {}, [texts("a, d", "b, ", "c, é")]),
    ("StringJoin", [GRID, texts("-"), ints(1)], {}, [texts("a-b-c", "d--é")]),
    ("StringJoin", [GRID[0], texts(""), ints(0)], {}, [texts("abc")]),
    ("StringJoin", [texts(), texts("-"), ints(0)], {}, [texts("")]),
    ("StringLength", [texts(["", "é😀 a"])], {}, [np.array([[0, 4]])]),
    ("StringLower", [texts("ÉCOLE Ab", "МИР 漢")], {}, [texts("école ab", "мир 漢")]),
    ("StringUpper", [texts("abZ é{")], {}, [texts("ABZ é{")]),
    ("StringStrip", [texts(" \ta b\n", "", "\u00a0a")], {}, [texts("a b", "", "\u00a0a")]),
    ("StringMapping", [texts("a", "é", "z")], {"map": "a\tb c\né\te\n"}, [texts("b c", "e", "z")]),
    (
        "StringRegexReplace",
        [texts("a1é22"), texts(r"(\d+)"), texts(r"<\1>")],
        {},
        [texts("a<1>é<22>")],
    ),
    (
        "StringRegexReplace",
        [texts("aa"), texts("a"), texts("")],
        {"global_replace": 0},
        [texts("a")],
    ),
    (
        "StringSplit",
        [texts("a,b;;é", "", "c"), texts(",;"), np.array([True])],
        {},
        [ints([0, 0], [0, 1], [0, 2], [2, 0]), texts("a", "b", "é", "c"), ints(3, 3)],
    ),
    (
        "RaggedTensorToDense",
        [ints(0), ints(1, 2, 3), ints(9), ints(0, 1, 1, 3)],
        {},
        [ints([1, 9], [9, 9], [2, 3])],
    ),
]


@pytest.mark.parametrize(
    ("runtime", "domain"), [("peer", CONTRIB), ("sprat", CONTRIB), ("sprat", EXTENSIONS)]
)
@pytest.mark.parametrize(("name", "inputs", "attributes", "expected"), CASES)
def test_strings(runtime, domain, name, inputs, attributes, expected):
    types = [array.dtype for array in expected]
    results = RUNTIMES[runtime].run(name, inputs, types, domain, **attributes)
    assert [array.dtype for array in results] == types
    assert lists(results) == lists(expected)


def assert_as_peer(name, inputs, types):
    ours, peer = (each.run(name, inputs, types) for each in RUNTIMES.values())
    assert [(array.shape, array.tolist()) for array in ours] == [
        (a.shape, a.tolist()) for a in peer
    ]


@given(st.lists(st.text("ab, ", max_size=6), min_size=1), st.text(", ", max_size=2), st.booleans())
def test_any_split_is_the_peers(batch, separator, skips):
    assert_as_peer("StringSplit", [texts(*batch), texts(separator), np.array([skips])], [I, S, I])


@pytest.mark.parametrize("axis", range(3))
def test_a_join_of_three_axes_is_the_peers(axis):
    cube = np.arange(24).reshape(2, 3, 4).astype(str).astype(object)
    assert_as_peer("StringJoin", [cube, texts("+"), ints(axis)], [S])


@pytest.mark.parametrize("name", ["StringToHashBucket", "StringToHashBucketFast"])
def test_buckets_are_the_peers(name):
    assert_as_peer(name, [GRID + "😀.", ints(2**40 + 1)], [I])


def test_where_the_peer_is_wrong():
    operands = [texts("あ、い。め"), texts("、"), np.array([False])]
    assert SPRAT.run("StringSplit", operands, [I, S, I])[1].tolist() == ["あ", "い。め"]
    assert lists(SPRAT.run("StringStrip", [texts(" \t")], [S])) == [[""]]
    assert lists(SPRAT.run("StringLower", [texts("ŁÓDŹ ΔΙΑ")], [S])) == [["łódź δια"]]


@pytest.mark.parametrize(
    ("name", "inputs", "message"),
    [
        ("StringToHashBucket", [GRID, ints(0)], "at least one bucket"),
        ("StringRegexReplace", [GRID, texts("("), texts("")], r'pattern "\(" is not valid'),
        ("StringRegexReplace", [GRID, texts("a"), texts(r"\1")], "replacement .* is not valid"),
        ("StringJoin", [GRID, texts("a", "b"), ints(0)], "the separator must be one string"),
        ("StringSplit", [GRID, texts(","), np.array([True])], "must be a vector"),
        ("RaggedTensorToDense", [ints(0), ints(1), ints(9), ints(0, 2)], "within its 1 values"),
        ("RaggedTensorToDense", [ints(0), ints(1), ints(9), ints(1, 0)], "must rise"),
        ("DecodeImage", [np.frombuffer(b"\xff\xd8\xff\xe0", BYTES)], "damaged"),
        ("EncodeImage", [np.zeros((2, 2), BYTES)], r"must be \[height, width, 3\]"),
    ],
)
def test_operands_that_do_not_fit(name, inputs, message):
    with pytest.raises(sprat.InputError, match=rf"\({name}\): .*{message}"):
        SPRAT.run(name, inputs, [S])


def picture():
    rows, columns = np.mgrid[:33, :47]
    return np.dstack([rows * 7, columns * 5, 255 - rows - columns]).astype(BYTES)


def as_rgb(pixels, attributes):
    return pixels if attributes.get("color_space") == "rgb" else pixels[..., ::-1]


@pytest.mark.parametrize("attributes", [{}, {"color_space": "rgb"}])
@pytest.mark.parametrize(("kind", "tolerance"), [("png", 0), ("jpeg", 3)])
def test_decoding_an_image(runtime, kind, tolerance, attributes):
    file = io.BytesIO()
    Image.fromarray(picture()).save(file, kind, subsampling=0)
    given = np.frombuffer(file.getvalue(), BYTES)
    (pixels,) = runtime.run("DecodeImage", [given], [BYTES], EXTENSIONS, **attributes)
    # The peer has another JPEG library than Pillow and Sprat.
    allowed = 0 if runtime is SPRAT else tolerance
    np.testing.assert_allclose(
        as_rgb(pixels, attributes), np.array(Image.open(file), int), 0, allowed
    )


@pytest.mark.parametrize("attributes", [{}, {"color_space": "rgb"}])
@pytest.mark.parametrize(("kind", "read_as", "tolerance"), [("png", "PNG", 0), ("jpg", "JPEG", 12)])
def test_encoding_an_image(runtime, kind, read_as, tolerance, attributes):
    (file,) = runtime.run(
        "EncodeImage", [picture()], [BYTES], EXTENSIONS, format=kind, **attributes
    )
    image = Image.open(io.BytesIO(file.tobytes()))
    assert image.format == read_as
    np.testing.assert_allclose(np.array(image, int), as_rgb(picture(), attributes), 0, tolerance)


def test_noise_survives_png():
    noise = np.random.default_rng(0).integers(0, 256, (300, 200, 3), BYTES)
    (file,) = SPRAT.run("EncodeImage", [noise], [BYTES])
    assert np.array_equal(SPRAT.run("DecodeImage", [file], [BYTES])[0], noise)


def test_the_command_line_gives_a_model_that_decodes_the_file_itself(tmp_path):
    Image.fromarray(picture()).save(tmp_path / "picture.png")
    decode = custom("DecodeImage", "file", "pixels", color_space="rgb")
    model = samples.save(
        with_domains(make_model([decode], {"file": (BYTES, ["n"])}, "pixels")), tmp_path
    )
    execute(COMMAND, "run", model, "picture.png", "-o", "pixels.npy", cwd=tmp_path)
    assert np.array_equal(np.load(tmp_path / "pixels.npy"), picture())


@given(
    st.lists(st.text("abé\n", max_size=8), min_size=1, max_size=9),
    st.sampled_from(["(a*)", "(b|)", "^(a?)", "(?m)($)", r"(\b)", "(.)(é)?", "(é*?)", "(a)|b"]),
    st.sampled_from(["", "-", r"<\1>", r"\0\0\\"]),
    st.booleans(),
)
def test_matches_are_replaced_as_the_peer_does(batch, pattern, rewrite, is_global):
    inputs = [texts(*batch), texts(pattern), texts(rewrite)]
    ours, theirs = (
        lists(runtime.run("StringRegexReplace", inputs, [S], global_replace=int(is_global)))
        for runtime in RUNTIMES.values()
    )
    assert ours == theirs


@pytest.mark.parametrize("runtime", RUNTIMES.values(), ids=RUNTIMES)
def test_an_empty_match_may_lie_within_a_character(runtime):
    inputs = [texts("aéa中b"), texts(r"\B"), texts("")]
    assert lists(runtime.run("StringRegexReplace", inputs, [S])) == [["aéa中b"]]
