"""Makes random valid nodes of the operators that index, rank, normalise and resample."""

import numpy as np

from single_node import Fixed, ints, single_node


def indices_into(d, size, shape):
    return d.rng.integers(-size, size, shape)


def function(d):
    op, attributes = d.pick(
        ("Elu", {"alpha": 0.7}),
        ("Celu", {"alpha": 1.7}),
        ("Selu", {}),
        ("Shrink", {"bias": 0.2, "lambd": 0.6}),
        ("ThresholdedRelu", {"alpha": 0.3}),
        *((name, {}) for name in ("Mish", "Softsign", "Atan", "Sinh", "Cosh", "Asinh")),
    )
    return single_node(op, d.data(d.shape(smallest=0)), opset=18, **attributes)


def blocks(d):
    block = d.int(1, 3)
    n, c, h, w = d.shape(4, 4)
    if d.int(0, 1):
        x = d.data([n, c, h * block, w * block])
        return single_node("SpaceToDepth", x, opset=d.opset(), blocksize=block)
    x = d.data([n, c * block * block, h, w])
    return single_node("DepthToSpace", x, blocksize=block, mode=d.pick("DCR", "CRD"))


def normalisation(d):
    shape = d.shape(4, 4, smallest=2)
    x, axis = d.data(shape), d.int(-4, 3)
    return d.pick(
        single_node("InstanceNormalization", x, d.data(shape[1]), Fixed(d.data(shape[1]))),
        single_node("RMSNormalization", x, d.data(shape[axis:]), axis=axis, opset=23),
        single_node("LpNormalization", x, axis=axis, p=d.int(1, 2)),
        single_node("LRN", x, size=d.pick(1, 3, 5), alpha=0.5, beta=0.6, bias=1.5),
        single_node("MeanVarianceNormalization", x, axes=[0, 2, 3], opset=d.opset(9)),
        single_node("GlobalLpPool", x, p=d.int(1, 3)),
        single_node("Hardmax", x, axis=axis, opset=d.opset(11)),
        single_node(
            "BatchNormalization", x, *np.abs(d.data([4, *shape[1:]])) + 0.1, spatial=0, opset=7
        ),
    )


def lp_pool(d):
    sizes, attributes = d.window(pooling=True)
    return single_node("LpPool", d.data([2, 2, *sizes]), p=d.int(1, 3), opset=18, **attributes)


def top_k(d):
    shape = d.shape(1, 3)
    axis = d.int(0, len(shape) - 1)
    shape[axis] = d.pick(1, 7, 300)
    k = d.pick(d.int(1, shape[axis]), min(3, shape[axis]))
    if d.int(0, 3) == 0:
        return single_node("TopK", d.data(shape), outputs=2, axis=axis, k=k, opset=9)
    x = d.data(shape, d.pick(np.float32, np.float64, np.int32, np.int64))
    k = d.pick(ints([k]), np.array([k]))
    return single_node("TopK", x, k, outputs=2, axis=axis, largest=d.int(0, 1))


def scatter_elements(d):
    shape = d.shape(1)
    axis = d.int(0, len(shape) - 1)
    places = indices_into(d, shape[axis], [d.int(1, size) for size in shape])
    dtype = d.pick(np.float32, np.int32)
    operands = d.data(shape, dtype), places, d.data(places.shape, dtype)
    reduction = d.pick("none", "add", "mul", "max", "min")
    return single_node("ScatterElements", *operands, axis=axis, reduction=reduction)


def scatter_nd(d):
    shape = d.shape(1)
    depth = d.int(1, len(shape))
    flat = d.rng.permutation(np.prod(shape[:depth]))[: d.int(0, 4)]
    places = np.stack(np.unravel_index(flat, shape[:depth]), -1)
    updates = d.data([len(flat), *shape[depth:]])
    return single_node("ScatterND", d.data(shape), places, updates, reduction=d.pick("none", "add"))


def one_hot(d):
    places = indices_into(d, 7, d.shape(1, 3))
    axis = d.int(-places.ndim - 1, places.ndim)
    return single_node("OneHot", places, np.array(d.int(1, 6)), d.data([2]), axis=axis)


def reverse_sequence(d):
    shape, axis = d.shape(2), d.int(0, 1)
    lengths = d.rng.integers(0, shape[1 - axis] + 1, shape[axis])
    return single_node(
        "ReverseSequence", d.data(shape), lengths, batch_axis=axis, time_axis=1 - axis
    )


def filtering(d):
    x = (d.data(d.shape(1), np.int64) % 2).astype(d.pick(np.float32, np.int64))
    along = d.pick({}, {"axis": d.int(-x.ndim, x.ndim - 1)})
    wanted = d.data([d.int(1, x.shape[along["axis"]] if along else x.size)]) > 0
    return d.pick(
        single_node("NonZero", x),
        single_node("Compress", x, wanted, **along),
        single_node("Unique", x, outputs=4, sorted=d.int(0, 1), **along),
    )


def suppression(d):
    batch, count = d.int(1, 2), d.int(1, 60)
    boxes, scores = np.abs(d.data([batch, count, 4])), d.data([batch, d.int(1, 3), count])
    settings = [np.array([d.int(0, 70)]), np.float32([d.rng.random()]), np.float32([-0.5])]
    operands = boxes, scores.round(1), *settings[: d.int(1, 3)]
    return single_node("NonMaxSuppression", *operands, center_point_box=d.int(0, 1))


def grid_sample(d):
    mode = d.pick("linear", "nearest", "cubic")
    axes = 2 if mode == "cubic" else d.int(2, 3)
    x, grid = d.data([2, 3, *d.ints(axes, 2, 6)]), d.data([2, *d.ints(axes, 1, 7), axes])
    border = d.pick("zeros", "border", "reflection")
    if mode == "cubic":
        # ONNX Runtime moves a cubic sample inside before it places the taps; PyTorch does not.
        grid = np.tanh(grid) / 2
    return single_node(
        "GridSample", x, grid, mode=mode, padding_mode=border, align_corners=d.int(0, 1)
    )


def regions(d):
    x, count = d.data([2, 3, 9, 11]), d.int(1, 4)
    corners = np.sort(d.data([count, 2, 2]) * 6 + 6, axis=1).reshape(count, 4)
    images, bins = d.rng.integers(0, 2, count), d.ints(2, 1, 4)
    if d.int(0, 2) == 0:
        rois = np.column_stack([images, corners]).astype(np.float32)
        return single_node("MaxRoiPool", x, rois, pooled_shape=bins, spatial_scale=0.7)
    attributes = {"output_height": bins[0], "output_width": bins[1], "spatial_scale": 0.7}
    attributes |= {"mode": d.pick("avg", "max"), "sampling_ratio": d.int(0, 2)}
    return single_node("RoiAlign", x, corners, images, opset=d.pick(10, 16), **attributes)


def tensorflow_resize(d):
    # ONNX Runtime does not crop an axis whose size stays the same.
    x = d.data([1, 2, d.pick(2, 4, 7), d.pick(2, 4, 7)])
    sizes = ints([1, 2, d.pick(1, 3, 9), d.pick(1, 5, 8)])
    low, high = d.rng.uniform(-0.3, 0.5, 2), d.rng.uniform(0.5, 1.3, 2)
    region = np.float32([0, 0, *low, 1, 1, *high])
    mapping, mode = d.pick(
        ("tf_crop_and_resize", "linear"),
        ("tf_crop_and_resize", "nearest"),
        ("tf_half_pixel_for_nn", "nearest"),
    )
    attributes = {"coordinate_transformation_mode": mapping, "mode": mode, "nearest_mode": "floor"}
    operands = x, region, Fixed([], np.float32), sizes
    return single_node("Resize", *operands, opset=11, extrapolation_value=9.0, **attributes)


MAKERS = [
    function,
    blocks,
    normalisation,
    lp_pool,
    top_k,
    scatter_elements,
    scatter_nd,
    one_hot,
    reverse_sequence,
    filtering,
    suppression,
    grid_sample,
    regions,
    tensorflow_resize,
]
