"""Makes random valid nodes of the operators that multiply by weights or attend."""

import numpy as np

from single_node import Fixed, ints, single_node


def weight(d, *shape):
    array = d.data(shape) / 2
    return d.pick(Fixed(array), Fixed(array), array)


def recurrent(d):
    op, gates, functions = d.pick(("RNN", 1, 1), ("GRU", 3, 2), ("LSTM", 4, 3))
    steps, batch, width, hidden = d.int(1, 5), d.int(1, 4), d.int(1, 5), d.pick(1, 3, 17)
    direction = d.pick("forward", "reverse", "bidirectional")
    ways = 2 if direction == "bidirectional" else 1
    optional = [
        weight(d, ways, 2 * gates * hidden),
        d.rng.integers(0, steps + 1, batch).astype(np.int32),
        d.data([ways, batch, hidden]),
    ]
    attributes = {"hidden_size": hidden, "direction": direction}
    if op == "LSTM":
        optional += [d.data([ways, batch, hidden]), weight(d, ways, 3 * hidden)]
        attributes["input_forget"] = d.int(0, 1)
    if op == "GRU":
        attributes["linear_before_reset"] = d.int(0, 1)
    if d.int(0, 2) == 0:
        attributes["clip"] = 0.8
    if d.int(0, 2) == 0:
        names = ("Sigmoid", "Tanh", "Softsign", "HardSigmoid")
        attributes["activations"] = [d.pick(*names) for _ in range(functions * ways)]
        attributes |= {"activation_alpha": [0.3] * functions * ways}
        attributes |= {"activation_beta": [0.4] * functions * ways}
    weights = [weight(d, ways, gates * hidden, size) for size in (width, hidden)]
    operands = d.data([steps, batch, width]), *weights, *(d.pick(x, None) for x in optional)
    return single_node(op, *operands, outputs=3 if op == "LSTM" else 2, **attributes)


def conv_transpose(d):
    axes, groups, channels, filters = d.int(1, 3), *d.ints(3, 1, 3)
    kernel, strides = d.ints(axes, 1, 5), d.ints(axes, 1, 3)
    attributes = {"group": groups, "strides": strides}
    if d.int(0, 3) == 0:
        kernel = [max(pair) for pair in zip(kernel, strides, strict=True)]
        attributes["auto_pad"] = d.pick("VALID", "SAME_UPPER", "SAME_LOWER")
    else:
        attributes["pads"] = [d.int(0, size // 2) for size in kernel * 2]
        attributes["dilations"] = d.pick([1] * axes, d.ints(axes, 1, 2))
        attributes["output_padding"] = [d.int(0, stride - 1) for stride in strides]
    x = d.data([d.int(1, 2), groups * channels, *d.ints(axes, 2, 6)])
    w = weight(d, groups * channels, filters, *kernel)
    return single_node(
        "ConvTranspose", x, w, d.pick(None, weight(d, groups * filters)), **attributes
    )


def col2im(d):
    # ONNX Runtime's own indexing goes wrong for other than two axes.
    image, block, strides = d.ints(2, 5, 8), d.ints(2, 1, 3), d.ints(2, 1, 3)
    pads, dilations = d.ints(4, 0, 2), d.ints(2, 1, 2)
    positions = [
        (image[i] + pads[i] + pads[2 + i] - dilations[i] * (block[i] - 1) - 1) // strides[i] + 1
        for i in range(2)
    ]
    x = d.data([2, 2 * np.prod(block), np.prod(positions)])
    attributes = {"strides": strides, "pads": pads, "dilations": dilations}
    return single_node("Col2Im", x, ints(image), ints(block), **attributes)


def deform_conv(d):
    groups, parts, kernel = d.int(1, 2), d.int(1, 2), d.ints(2, 1, 3)
    strides, pads = d.ints(2, 1, 2), d.ints(4, 0, 1)
    out = [(6 + pads[i] + pads[2 + i] - kernel[i]) // strides[i] + 1 for i in range(2)]
    taps = parts * kernel[0] * kernel[1]
    operands = d.data([2, 4, 6, 6]), weight(d, 6, 4 // groups, *kernel), d.data([2, 2 * taps, *out])
    optional = d.pick(None, weight(d, 6)), d.pick(None, d.data([2, taps, *out]))
    attributes = {"group": groups, "offset_group": parts, "strides": strides, "pads": pads}
    return single_node("DeformConv", *operands, *optional, opset=22, **attributes)


def attention(d):
    batch, shared, members, depth = d.ints(4, 1, 3)
    queries, past = d.int(1, 5), d.pick(0, 3)
    heads, total = shared * members, past + queries
    q = d.data([batch, heads, queries, depth])
    k, v = (d.data([batch, shared, queries, size]) for size in (depth, 4))
    mask = d.data([d.pick(1, batch), d.pick(1, heads), queries, total])
    mask = d.pick(None, mask, mask[0, 0], (mask > 0) | (np.arange(total) == 0))
    pasts = [d.data([batch, shared, past, size]) for size in (depth, 4)] if past else []
    attributes = {"is_causal": d.int(0, 1)}
    if d.int(0, 1):
        q, k, v = (x.swapaxes(1, 2).reshape(batch, queries, -1) for x in (q, k, v))
        attributes |= {"q_num_heads": heads, "kv_num_heads": shared}
    outputs = 3 if past else 1
    return single_node("Attention", q, k, v, mask, *pasts, outputs=outputs, opset=23, **attributes)


def rotary_embedding(d):
    batch, heads, tokens, half = d.ints(4, 1, 3)
    x = d.data(d.pick([batch, heads, tokens, 6], [batch, tokens, heads * 6]))
    operands = x, d.data([9, half]), d.data([9, half]), d.rng.integers(0, 9, [batch, tokens])
    attributes = {"num_heads": heads, "rotary_embedding_dim": 2 * half, "interleaved": d.int(0, 1)}
    return single_node("RotaryEmbedding", *operands, opset=23, **attributes)


MAKERS = [recurrent, conv_transpose, col2im, deform_conv, attention, rotary_embedding]
