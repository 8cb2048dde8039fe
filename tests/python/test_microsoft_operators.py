"""ONNX Runtime's own operators, held against ONNX Runtime."""

import numpy as np
import pytest
from onnx import helper

import sprat
from graphs import floats
from oracle import assert_agrees, oracle
from single_node import Fixed, assert_gives, run_both_ways, single_node

RANDOM = np.random.default_rng(0)


@pytest.fixture(autouse=True)
def same_numbers_in_any_order_of_tests():
    RANDOM.bit_generator.state = np.random.default_rng(0).bit_generator.state


def case(op_type, *operands, outputs=1, unused=(), domain="com.microsoft", **attributes):
    model, inputs = single_node(op_type, *operands, outputs=outputs, domain=domain, **attributes)
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    for index in reversed(unused):
        model.graph.node[0].output[index] = ""
        del model.graph.output[index]
    return pytest.param(model, inputs, id=op_type)


def noise(*shape):
    return RANDOM.standard_normal(shape, np.float32)


def weights(*shape):
    return Fixed(noise(*shape) / 4)


def codes(*shape, dtype=np.uint8):
    return RANDOM.integers(256, size=shape, dtype=np.uint8).view(dtype)


def small(*shape):
    """Weights that ONNX Runtime's kernels for AVX2 cannot saturate on."""
    return Fixed(RANDOM.integers(-64, 64, shape), np.int8)


def scale(value, zero_point=120):
    return Fixed(value, np.float32), Fixed(zero_point, np.uint8)


def n_bits(rows, depth, bits, block, zero_points):
    blocks = -(-depth // block)
    zeros = {
        None: None,
        "packed": Fixed(codes(21, -(-blocks * bits // 8))),
        "float": weights(21, blocks),
    }
    operands = noise(rows, depth), Fixed(codes(21, blocks, block * bits // 8)), weights(21, blocks)
    return case(
        "MatMulNBits",
        *operands,
        zeros[zero_points],
        None,
        weights(21),
        K=depth,
        N=21,
        bits=bits,
        block_size=block,
    )


def bnb4(rows, depth, quant_type):
    operands = noise(rows, depth), Fixed(codes(10 * depth)), weights(-(-20 * depth // 16))
    return case("MatMulBnb4", *operands, K=depth, N=20, block_size=16, quant_type=quant_type)


def attention(*extra, **attributes):
    return case(
        "Attention", noise(2, 5, 8), weights(8, 24), weights(24), *extra, num_heads=2, **attributes
    )


def multi_head(*extra, keys=5, **attributes):
    qkv = noise(2, 5, 8), noise(2, keys, 8), noise(2, keys, 8)
    return case("MultiHeadAttention", *qkv, *extra, num_heads=2, **attributes)


def grouped(tokens, lengths, past, *, packed=False, new=None, positions=None, **attributes):
    batch = len(lengths)
    new = tokens if new is None else new
    qkv = (
        (noise(batch, tokens, 128), None, None)
        if packed
        else [noise(batch, tokens, 64), noise(batch, new, 32), noise(batch, new, 32)]
    )
    # ONNX Runtime clears what lies past each sequence's end, where Sprat leaves it.
    is_held = np.arange(past)[:, None] < np.reshape(lengths, (-1, 1, 1, 1)) - new
    cache = [noise(batch, 2, past, 16) * is_held for _ in range(2)]
    tables = (weights(20, 8), weights(20, 8)) if attributes.get("do_rotary") else ()
    sizes = np.int32(lengths) - 1, np.int32([max(lengths)])
    return case(
        "GroupQueryAttention",
        *qkv,
        *cache,
        *sizes,
        *tables,
        *([] if positions is None else [np.int64(positions)]),
        outputs=3,
        num_heads=4,
        kv_num_heads=2,
        **attributes,
    )


IDS = np.int32([[1, 5, 2], [0, 3, 3]])
FLAGS = np.int32([[1, 1, 0, 1, 0], [0, 1, 1, 1, 1]])
TABLES = weights(9, 4), weights(9, 4)

FLOAT_CASES = [
    case("Gelu", noise(3, 9)),
    case("BiasGelu", noise(3, 9), weights(9)),
    case("FastGelu", noise(3, 9), weights(9)),
    case("QuickGelu", noise(3, 9)),
    case(
        "SkipLayerNormalization",
        noise(2, 3, 9),
        noise(3, 9),
        weights(9),
        weights(9),
        weights(9),
        outputs=4,
        unused=(1, 2),
    ),
    case(
        "SkipSimplifiedLayerNormalization",
        noise(2, 3, 9),
        noise(2, 3, 9),
        weights(9),
        outputs=4,
        unused=(1, 2),
        epsilon=0.1,
    ),
    case("SimplifiedLayerNormalization", noise(2, 3, 9), weights(9), domain="", epsilon=0.1),
    case(
        "EmbedLayerNormalization",
        IDS,
        IDS % 2,
        weights(6, 8),
        weights(5, 8),
        weights(2, 8),
        weights(8),
        weights(8),
        np.int32([[1, 1, 0], [1, 1, 1]]),
        outputs=3,
    ),
    case(
        "EmbedLayerNormalization",
        IDS,
        None,
        weights(6, 8),
        weights(6, 8),
        None,
        weights(8),
        weights(8),
        None,
        IDS[::-1].copy(),
        outputs=2,
    ),
    case("FusedMatMul", noise(2, 5, 3), weights(4, 5), alpha=0.5, transA=1, transB=1),
    case(
        "FusedMatMul",
        noise(3, 2, 5),
        noise(4, 2, 5),
        alpha=2.0,
        transBatchA=1,
        transBatchB=1,
        transB=1,
    ),
    case(
        "FusedConv",
        noise(1, 3, 6, 6),
        weights(4, 3, 3, 3),
        weights(4),
        noise(1, 4, 4, 4),
        activation="Relu",
    ),
    case(
        "FusedConv",
        noise(1, 3, 6, 6),
        weights(4, 3, 3, 3),
        activation="Clip",
        activation_params=[0.0, 0.5],
        pads=[1] * 4,
    ),
    case(
        "FusedConv",
        noise(1, 3, 6, 6),
        weights(4, 3, 1, 1),
        activation="HardSigmoid",
        activation_params=[0.3, 0.4],
    ),
    attention(),
    attention(np.int32([3, 5])),
    attention(np.int32([4, 5, 1, 2]), scale=0.3),
    attention(FLAGS, None, noise(1, 2, 5, 5)),
    attention(None, noise(2, 2, 2, 3, 4), outputs=2, unidirectional=1),
    case(
        "Attention",
        noise(2, 5, 8),
        weights(8, 22),
        weights(22),
        num_heads=2,
        qkv_hidden_sizes=[8, 8, 6],
    ),
    multi_head(weights(24), FLAGS),
    multi_head(None, None, noise(2, 1, 5, 7), keys=7),
    multi_head(None, None, None, noise(2, 2, 3, 4), noise(2, 2, 3, 4), outputs=3, unidirectional=1),
    case("MultiHeadAttention", noise(2, 5, 8), noise(2, 2, 7, 4), noise(2, 2, 7, 4), num_heads=2),
    case("RotaryEmbedding", noise(2, 3, 16), np.int64([2]), *TABLES),
    case("RotaryEmbedding", noise(2, 2, 3, 8), np.int64(IDS), *TABLES, interleaved=1),
    case(
        "RotaryEmbedding",
        noise(2, 3, 24),
        np.int64(IDS),
        *TABLES,
        num_heads=2,
        rotary_embedding_dim=8,
    ),
    grouped(5, [5, 5], 0),
    grouped(1, [7, 4], 6, do_rotary=1),
    grouped(1, [4], 9, packed=True, softcap=2.0, scale=0.5),
    grouped(3, [9], 6, do_rotary=1, rotary_interleaved=1, local_window_size=4),
    grouped(3, [5], 2, local_window_size=2**31 - 1),
    grouped(3, [5], 5, new=0, do_rotary=1),
    grouped(3, [3, 3], 0, do_rotary=1, positions=[[1, 1, 2], [5, 6, 7]]),
    grouped(3, [5], 2, do_rotary=1, positions=[[4, 4, 9]]),
    n_bits(1, 64, 4, 32, None),
    n_bits(2, 96, 4, 32, "packed"),
    n_bits(9, 70, 4, 16, "packed"),
    n_bits(1, 70, 4, 16, "float"),
    n_bits(9, 64, 8, 32, "packed"),
    n_bits(9, 64, 2, 32, None),
    bnb4(1, 64, 0),
    bnb4(7, 64, 1),
    bnb4(3, 22, 1),
    case(
        "DynamicQuantizeMatMul",
        noise(2, 3, 20),
        small(20, 9),
        weights(9),
        Fixed(np.zeros(9), np.int8),
        weights(9),
    ),
    case(
        "MatMulIntegerToFloat",
        codes(3, 20),
        Fixed(codes(20, 9)),
        np.float32([0.1]),
        weights(9),
        np.uint8([7]),
        Fixed(codes(9)),
        weights(9),
    ),
    case(
        "QGemm",
        codes(20, 3),
        *scale(0.1),
        small(9, 20),
        weights(9),
        Fixed(np.zeros(9), np.int8),
        Fixed(np.arange(9), np.int32),
        alpha=0.5,
        transA=1,
        transB=1,
    ),
]

BYTE_CASES = [
    case("QGemm", codes(3, 20), *scale(0.1), Fixed(codes(20, 9)), *scale(0.1), None, *scale(5)),
    case("QLinearAdd", codes(4, 9), *scale(0.11), codes(9), *scale(0.07, 9), *scale(0.23)),
    case("QLinearMul", codes(4, 9), *scale(0.11), codes(4, 9), *scale(0.07), *scale(0.9)),
    case("QLinearSigmoid", codes(4, 9), *scale(0.05), *scale(1 / 256, 0)),
    case("QLinearLeakyRelu", codes(4, 9), *scale(0.05), *scale(0.07), alpha=0.3),
    case("QLinearSoftmax", codes(2, 3, 4), *scale(0.02), *scale(1 / 256, 0), axis=1, opset_=13),
    case("QLinearGlobalAveragePool", codes(2, 3, 5, 4), *scale(0.1), *scale(0.07), channels_last=1),
    case(
        "QLinearAveragePool",
        codes(2, 3, 5, 5),
        *scale(0.1),
        *scale(0.0713),
        kernel_shape=[3, 3],
        pads=[1] * 4,
    ),
    case(
        "QLinearConcat", *scale(0.13), codes(2, 3), *scale(0.1), codes(2, 4), *scale(0.07), axis=1
    ),
    case(
        "QLinearWhere",
        noise(4, 9) > 0,
        codes(4, 9),
        *scale(0.1),
        codes(4, 9),
        *scale(0.07),
        *scale(0.13),
    ),
    case(
        "QLinearConv",
        codes(1, 5, 6, 3),
        *scale(0.1),
        Fixed(codes(4, 3, 2, 2)),
        *scale(0.1),
        *scale(3),
        channels_last=1,
    ),
    case("QuantizeLinear", noise(4, 9), *scale(0.02)),
]


@pytest.mark.parametrize(("model", "inputs"), FLOAT_CASES)
def test_floats_agree(model, inputs):
    expected = oracle(model)(inputs)
    for outputs in run_both_ways(model, inputs):
        assert_agrees(outputs, expected)


@pytest.mark.parametrize(("model", "inputs"), BYTE_CASES)
def test_bytes_are_equal(model, inputs):
    for attribute in model.graph.node[0].attribute:
        attribute.name = attribute.name.rstrip("_")  # single_node takes "opset" for its own.
    expected = oracle(model)(inputs)["y0"]
    for outputs in run_both_ways(model, inputs):
        np.testing.assert_array_equal(outputs["y0"], expected, strict=True)


@pytest.mark.parametrize("shape", [(2,), (2, 24)])
def test_a_quantised_lstm_is_the_lstm_of_its_dequantised_weights(shape):
    x, bias, pair = floats(4, 3, 5), weights(2, 48), [small(2, 5, 24), small(2, 6, 24)]
    factor, zero = Fixed(np.abs(noise(*shape)) / 100), Fixed(np.zeros(shape), np.int8)
    settings = {"outputs": 3, "hidden_size": 6, "direction": "bidirectional"}
    model, inputs = case(
        "DynamicQuantizeLSTM", x, *pair, bias, *[None] * 4, *[factor, zero] * 2, **settings
    ).values
    real = [Fixed(np.swapaxes(w.array * factor.array.reshape(2, 1, -1), 1, 2)) for w in pair]
    exact = oracle(single_node("LSTM", x, *real, bias, **settings)[0])(inputs)
    for outputs in run_both_ways(model, inputs):
        assert_agrees(outputs, exact)
        # ONNX Runtime rounds the inputs and the state to 8 bits as well.
        np.testing.assert_allclose(outputs["y0"], oracle(model)(inputs)["y0"], atol=0.03)


def test_a_quantised_mean():
    # ONNX Runtime defines this operator, but has no kernel for it.
    x = np.uint8([[10, 20, 60], [200, 220, 240]])
    mean = case("QLinearReduceMean", x, *scale(0.5, 10), *scale(2, 1), axes=[1], keepdims=0)
    assert_gives(mean.values, np.uint8([6, 53]))


def test_the_widest_window_hides_no_key():
    model, inputs = grouped(3, [5], 2).values
    expected = oracle(model)(inputs)
    model.graph.node[0].attribute.append(helper.make_attribute("local_window_size", 2**63 - 1))
    for outputs in run_both_ways(model, inputs):
        assert_agrees(outputs, expected)


def test_a_quantised_lstm_of_vast_empty_weights_is_refused():
    vast, parameters = Fixed(np.zeros((1, 0, 2**50), np.int8)), (weights(1), small(1))
    lstm = case("DynamicQuantizeLSTM", floats(1, 1, 1), vast, vast, *[None] * 5, *parameters * 2)
    with pytest.raises(sprat.Error, match="must have shape"):
        run_both_ways(*lstm.values)


MISFITS = {
    "must have 4 axes": attention(None, None, np.float32(1)),
    r"must have shape \[24\]": multi_head(weights(17)),
    "5 queries and 7 new keys": multi_head(keys=7, unidirectional=1),
    r"must have shape \[2, 3\]": case(
        "RotaryEmbedding", noise(2, 3, 16), np.int64([[2], [3]]), *TABLES
    ),
    r"must have shape \[1, 3\]": grouped(3, [5], 2, do_rotary=1, positions=[[4]]),
    "3 queries, but 2 new keys": grouped(3, [5], 3, new=2),
    "is 7, but there are 2 past tokens and 1 new": grouped(1, [7], 2),
    "at index -1": grouped(1, [3, 0], 2),
    "local_window_size is 0": grouped(1, [3], 2, local_window_size=0),
}


@pytest.mark.parametrize("cause", MISFITS)
def test_operands_that_do_not_fit_are_refused(cause):
    with pytest.raises(sprat.Error, match=cause):
        run_both_ways(*MISFITS[cause].values)


def test_a_mode_that_is_missing_is_refused_by_name():
    with pytest.raises(sprat.ModelError, match="smooth_softmax"):
        run_both_ways(*grouped(2, [2], 0, smooth_softmax=1).values)
