"""Types of 16 bits or fewer, held against ml_dtypes; and models that compute in float16."""

import ml_dtypes
import numpy as np
import pytest
from onnx import TensorProto, helper
from onnx.reference import ReferenceEvaluator

import sprat
from graphs import floats, make_model, node
from single_node import Fixed, assert_gives, run_both_ways, single_node

SMALL_FLOATS = "8_e4m3fn 8_e4m3fnuz 8_e5m2 8_e5m2fnuz 6_e2m3fn 6_e3m2fn 4_e2m1fn"
FLOATS = [
    np.float16,
    ml_dtypes.bfloat16,
    *(getattr(ml_dtypes, f"float{n}") for n in SMALL_FLOATS.split()),
]
INTEGERS = [ml_dtypes.int4, ml_dtypes.uint4, ml_dtypes.int2, ml_dtypes.uint2]

pytestmark = pytest.mark.filterwarnings("ignore:.*encountered in cast")


def every_value(dtype):
    bits = (ml_dtypes.iinfo if dtype in INTEGERS else ml_dtypes.finfo)(dtype).bits
    return np.arange(2**bits, dtype=np.uint16 if bits > 8 else np.uint8).view(dtype)


def cast(x, dtype, **attributes):
    to = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    model, inputs = single_node("Cast", x, opset=28, to=to, **attributes)
    return sprat.load(model).run(inputs)["y0"]


def assert_same_numbers(actual, expected):
    assert actual.dtype == expected.dtype
    actual, expected = actual.astype(np.float64), expected.astype(np.float64)
    np.testing.assert_array_equal(actual, expected)
    numbers = ~np.isnan(expected)
    np.testing.assert_array_equal(np.signbit(actual[numbers]), np.signbit(expected[numbers]))


@pytest.mark.parametrize("dtype", [*FLOATS, *INTEGERS, ml_dtypes.float8_e8m0fnu])
def test_every_code_is_decoded_and_encoded_again(dtype):
    codes = every_value(dtype)
    assert_same_numbers(cast(codes, np.float32), codes.astype(np.float32))
    assert_same_numbers(cast(codes.astype(np.float32), dtype, saturate=0), codes)


@pytest.mark.parametrize("dtype", FLOATS)
def test_rounding_on_and_beside_every_tie(dtype):
    values = every_value(dtype).astype(np.float64)
    values = np.unique(np.abs(values[np.isfinite(values)]))
    values = np.append(values, 2 * values[-1] - values[-2])
    ties = ((values[1:] + values[:-1]) / 2).astype(np.float32)
    x = np.concatenate(
        [ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf), np.float32([np.inf])]
    )
    x = np.concatenate([x, -x])
    assert_same_numbers(cast(x, dtype, saturate=0), x.astype(dtype))
    if ml_dtypes.finfo(dtype).bits == 8:
        largest = float(ml_dtypes.finfo(dtype).max)
        assert_same_numbers(cast(x, dtype), x.clip(-largest, largest).astype(dtype))


def test_float64_is_rounded_once():
    x = np.float64([1 + 2**-11 + 2**-40])
    assert cast(x, np.float16) == np.float16(1 + 2**-10)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers_keep_their_low_bits(dtype):
    x = np.int64([*range(-20, 20), 2**62 + 5])
    assert_same_numbers(cast(x, dtype), x.astype(np.int8).astype(dtype))
    codes = every_value(dtype)
    assert_same_numbers(cast(codes, np.uint8), codes.astype(np.int8).astype(np.uint8))


def test_strings_to_numbers_and_back():
    texts = np.array(["1.5", " +2e3", "-inf", "NaN", "+INF"], object)
    assert_same_numbers(cast(texts, np.float32), np.float32([1.5, 2000, -np.inf, np.nan, np.inf]))
    assert cast(np.array([str(2**63 - 1), "100.5"], object), np.int64).tolist() == [2**63 - 1, 100]
    assert cast(np.float32([0.1, -np.inf, np.nan]), object).tolist() == ["0.1", "-INF", "NaN"]
    assert cast(np.int8([-5, 65]), object).tolist() == ["-5", "65"]
    with pytest.raises(sprat.InputError, match='"3 apples" is not a number'):
        cast(np.array(["3 apples"], object), np.float32)


def test_bit_cast_sees_the_bits_of_a_half():
    codes = every_value(np.float16)
    assert_gives(
        single_node("BitCast", codes, opset=26, to=TensorProto.UINT16), codes.view(np.uint16)
    )


def test_halves_are_not_compared_as_integers():
    case = single_node("Min", np.float16([1, 2, -3]), np.float16([4, -5, -6]))
    assert_gives(case, np.float16([1, -5, -6]))


@pytest.mark.parametrize(
    "narrow", [node("Cast", "x", "h", to=TensorProto.FLOAT16), node("CastLike", "x like", "h")]
)
def test_a_cast_that_the_model_asks_for_rounds(narrow):
    x = floats(40) * 5e4
    nodes = [node("Neg", "one", "like"), narrow, node("Cast", "h", "y", to=TensorProto.FLOAT)]
    model = make_model(nodes, {"x": x}, "y", {"one": np.float16(1)})
    assert_gives((model, {"x": x}), x.astype(np.float16).astype(np.float32))


def test_a_half_is_rounded_before_it_becomes_an_integer():
    nodes = [node("Mul", "x tenth", "h"), node("Cast", "h", "y", to=TensorProto.INT32)]
    inputs = {"x": np.float16([30])}
    assert_gives(
        (make_model(nodes, inputs, "y", {"tenth": np.float16(0.1)}), inputs), np.int32([3])
    )


def test_a_float16_model_runs_the_steps_of_its_float32_twin():
    nodes = [
        node("MatMul", "x w", "a"),
        node("Div", "a root", "b"),
        node("Erf", "b", "c"),
        node("Add", "c one", "d"),
        node("Mul", "a d", "e"),
        node("Mul", "e half", "y"),
    ]
    numbers = {"w": floats(8, 8), "root": 2**0.5, "one": 1, "half": 0.5}
    results, steps = {}, {}
    for dtype in (np.float32, np.float16):
        inputs = {"x": floats(4, 8).astype(dtype)}
        model = sprat.load(
            make_model(nodes, inputs, "y", {k: dtype(v) for k, v in numbers.items()})
        )
        results[dtype] = model.run(inputs)["y"]
        steps[dtype] = [step.operator for step in model.profile(inputs).steps]
    assert steps == {np.float32: ["Linear"], np.float16: ["Cast", "Linear", "Cast"]}
    assert results[np.float16].dtype == np.float16
    np.testing.assert_allclose(results[np.float16], results[np.float32], atol=0.01)


@pytest.mark.parametrize("declared", [True, False])
def test_halves_pass_through_sequences_and_subgraphs(declared):
    def untyped(names):
        return [helper.make_empty_tensor_value_info(name) for name in names.split()]

    steps = [
        node("Mul", "carried w", "product"),
        node("SequenceInsert", "list product", "longer"),
        node("Identity", "go", "again"),
    ]
    body = helper.make_graph(
        steps, "body", untyped("i go carried list"), untyped("again product longer")
    )
    nodes = [
        node("SequenceConstruct", "x", "start"),
        node("Loop", "two yes x start", "y all", body=body),
    ]
    inputs = {"x": np.float16([1.5, -3])}
    constants = {"w": np.float16(2), "two": np.int64(2), "yes": np.True_}
    model = make_model(nodes, inputs, "y", constants)
    halves = helper.make_tensor_sequence_value_info("all", TensorProto.FLOAT16, None)
    model.graph.output.append(halves if declared else untyped("all")[0])
    for outputs in run_both_ways(model, inputs):
        np.testing.assert_array_equal(outputs["y"], np.float16([6, -12]), strict=True)
        np.testing.assert_array_equal(
            outputs["all"], np.float16([[1.5, -3], [3, -6], [6, -12]]), strict=True
        )


def test_inputs_become_a_narrow_type_only_if_it_holds_them():
    def run(dtype, x):
        model = make_model(
            [node("Cast", "x", "y", to=TensorProto.FLOAT)], {"x": (dtype, [1])}, "y", opset=25
        )
        return sprat.load(model).run({"x": x})["y"].item()

    assert run(np.float16, np.float32([0.1])) == float(np.float16(0.1))
    assert run(ml_dtypes.int4, np.int64([-8])) == -8
    assert run(np.float32, np.array([1.5], ml_dtypes.float8_e5m2)) == 1.5
    for dtype, x in [(ml_dtypes.int4, np.int64([8])), (ml_dtypes.float4_e2m1fn, np.float32([100]))]:
        with pytest.raises(sprat.InputError, match="cannot hold"):
            run(dtype, x)


# Elements and bytes in a block, from DequantizePacked's specification.
GGUF = {
    "q1_0": (128, 18), "q2_0": (64, 18), "q4_0": (32, 18), "q4_1": (32, 20), "q5_0": (32, 22),
    "q5_1": (32, 24), "q8_0": (32, 34), "q8_1": (32, 36), "q2_k": (256, 84), "q3_k": (256, 110),
    "q4_k": (256, 144), "q5_k": (256, 176), "q6_k": (256, 210), "q8_k": (256, 292),
    "iq4_nl": (32, 18), "iq4_xs": (256, 136), "tq1_0": (256, 54), "tq2_0": (256, 66),
    "mxfp4": (32, 17), "nvfp4": (64, 36),
}  # fmt: skip


@pytest.mark.parametrize("name", GGUF)
def test_gguf_blocks_agree_with_the_reference(name):
    elements, size = GGUF[name]
    x = np.random.default_rng(size).integers(256, size=200 * size, dtype=np.uint8)
    model, inputs = single_node(
        "DequantizePacked", x, opset=29, format=f"gguf:{name}", shape=[200, elements]
    )
    with np.errstate(all="ignore"):
        (expected,) = ReferenceEvaluator(model).run(None, inputs)
    assert_gives((model, inputs), expected)


def test_gguf_formats_with_codebooks_are_refused():
    case = single_node(
        "DequantizePacked",
        Fixed(np.zeros(66), np.uint8),
        opset=29,
        format="gguf:iq2_xxs",
        shape=[256],
    )
    with pytest.raises(sprat.ModelError, match="iq2_xxs"):
        run_both_ways(*case)
