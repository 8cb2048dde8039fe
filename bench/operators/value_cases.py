"""Control flow, sequences, strings, and the operators of ai.onnx.ml."""

from collections.abc import Iterator

import numpy as np
from onnx.parser import parse_graph

from bench.operators.nodes import ML, Case, Size, case, fixed, floats, integers, ints, tokens


def control(size: Size) -> Iterator[Case]:
    x, width = tokens(size)[0], size.width
    row = f"float[{width}]"
    branches = {
        f"{name}_branch": parse_graph(
            f"g () => (float[1] y) {{ y = Constant<value_floats=[{n}]>() }}"
        )
        for name, n in (("then", 1.0), ("else", 2.0))
    }
    yield case("If", np.array(True), **branches)
    turn = f"g (int64 i, bool c, {row} x) => (bool d, {row} y) {{ d = Identity(c) y = Neg(x) }}"
    yield case("Loop", np.array(size.tokens), np.array(True), x[0], body=parse_graph(turn))
    step = f"g ({row} s, {row} x) => ({row} t, {row} y) {{ t = Add(s, x) y = Neg(t) }}"
    yield case("Scan", x[0], x, outputs=2, body=parse_graph(step), num_scan_inputs=1)
    yield case(
        "SequenceMap", list(x), body=parse_graph(f"g ({row} x) => ({row} y) {{ y = Neg(x) }}")
    )


def containers(size: Size) -> Iterator[Case]:
    x = tokens(size)[0]
    parts, first = np.split(x, 8), fixed(0, np.int64)
    yield case("SequenceEmpty")
    yield case("SequenceConstruct", *parts)
    yield case("SequenceInsert", parts, parts[0])
    yield case("SequenceErase", parts)
    yield case("SequenceAt", parts, first)
    yield case("SequenceLength", parts)
    yield case("ConcatFromSequence", parts, axis=0)
    yield case("SplitToSequence", x)
    yield from (case(f"Optional{op}", x) for op in ("", "HasElement", "GetElement"))


def strings(size: Size) -> Iterator[Case]:
    numbers = integers(0, size.width, 8 * size.tokens)
    words = np.array([f"Word {number}" for number in numbers], object)
    known = [f"Word {number}" for number in range(size.width)]
    yield case("StringConcat", words, words)
    yield case("StringSplit", words, outputs=2)
    yield case("StringNormalizer", words, case_change_action="LOWER", locale="C")
    yield case("RegexFullMatch", words, pattern=r"\w+ \d")
    counted = {"min_gram_length": 1, "max_gram_length": 1, "max_skip_count": 0, "mode": "TF"}
    places = list(range(size.width))
    yield case(
        "TfIdfVectorizer",
        words,
        ngram_counts=[0],
        ngram_indexes=places,
        pool_strings=known,
        **counted,
    )
    yield case("LabelEncoder", words, domain=ML, keys_strings=known, values_int64s=places)
    yield case("CategoryMapper", words, domain=ML, cats_strings=known, cats_int64s=places)


def classical(size: Size) -> Iterator[Case]:
    features, classes = size.channels, [0, 1, 2]
    x = floats(8 * size.tokens, features)
    row, three_rows = x[0].tolist(), x[:3].ravel().tolist()
    keyed = dict(enumerate(x[:, 0].tolist()))
    machine: dict[str, object] = {"kernel_type": "RBF", "kernel_params": [0.1, 0.0, 3.0]}
    machine |= {"support_vectors": x[:60].ravel().tolist()}
    for own in [
        case("ArrayFeatureExtractor", x, ints(0, 2, 5)),
        case("Binarizer", x),
        case("Imputer", x, imputed_value_floats=row, replaced_value_float=np.nan),
        case("Scaler", x, offset=row, scale=row),
        case("Normalizer", x, norm="L2"),
        case("FeatureVectorizer", x, x, inputdimensions=[features] * 2),
        case("OneHotEncoder", integers(0, features, len(x)), cats_int64s=range(features)),
        case("LinearRegressor", x, coefficients=row, intercepts=[1.0]),
        case(
            "LinearClassifier",
            x,
            outputs=2,
            coefficients=three_rows,
            intercepts=row[:3],
            classlabels_ints=classes,
            post_transform="SOFTMAX",
        ),
        case("SVMRegressor", x, coefficients=x[:60, 0], n_supports=60, rho=[0.5], **machine),
        case(
            "SVMClassifier",
            x,
            outputs=2,
            coefficients=x[:60, :2].ravel(),
            vectors_per_class=[20] * 3,
            rho=row[:3],
            classlabels_ints=classes,
            **machine,
        ),
        case("ZipMap", x[:, :3].copy(), classlabels_int64s=classes),
        case("DictVectorizer", keyed, int64_vocabulary=list(keyed)),
        case("CastMap", keyed),
    ]:
        yield own._replace(domain=ML)
