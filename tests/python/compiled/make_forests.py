"""Compiles forests into a folder with whichever Treelite is on the path: 0.93, 3.9, or 4 with
TL2cgen. Each comes with rows, and with what that release's own runtime gives for them."""

import sys
from pathlib import Path

import numpy as np
import treelite

FEATURES = 5
RANDOM = np.random.default_rng(0)
GENERATION = int(treelite.__version__.split(".")[0])


def rows(dtype):
    data = RANDOM.standard_normal((700, FEATURES)).astype(dtype)
    data[RANDOM.random(data.shape) < 0.1] = np.nan
    data[RANDOM.random(data.shape) < 0.1] = 0
    return data


def old_model(classes, transform, dtype):
    types = {"threshold_type": dtype, "leaf_output_type": dtype} if GENERATION else {}
    count = {"num_class" if GENERATION else "num_output_group": classes}
    builder = treelite.ModelBuilder(FEATURES, pred_transform=transform, **count, **types)
    for _ in range(6):
        tree = treelite.ModelBuilder.Tree(**types)
        for node in range(7):
            split = int(RANDOM.integers(FEATURES)), "<", RANDOM.normal(), RANDOM.random() < 0.5
            typed = {"threshold_type": dtype} if GENERATION else {}
            tree[node].set_numerical_test_node(*split, 2 * node + 1, 2 * node + 2, **typed)
        for node in range(7, 15):
            tree[node].set_leaf_node(RANDOM.normal(), *([dtype] if GENERATION else []))
        tree[0].set_root()
        builder.append(tree)
    return builder.commit()


def save_old(library, classes, transform, dtype, **params):
    import treelite_runtime as runtime

    old_model(classes, transform, dtype).export_lib("gcc", str(library), params=params)
    data = rows(dtype)
    matrix = runtime.DMatrix(data, dtype=dtype) if GENERATION else runtime.Batch.from_npy2d(data)
    predictor = runtime.Predictor(str(library), nthread=1)
    results = [predictor.predict(matrix, pred_margin=margin) for margin in (False, True)]
    np.savez(library.with_suffix(".npz"), data, *results)


def save_new(library, model, **params):
    import tl2cgen

    tl2cgen.export_lib(model, "gcc", library, params=params)
    predictor = tl2cgen.Predictor(library, nthread=1)
    data = rows(predictor.threshold_type)
    matrix = tl2cgen.DMatrix(data, dtype=predictor.threshold_type)
    results = [predictor.predict(matrix, pred_margin=margin) for margin in (False, True)]
    np.savez(library.with_suffix(".npz"), data, *results)


def float32_model():
    from treelite import model_builder as parts

    builder = parts.ModelBuilder(
        threshold_type="float32",
        leaf_output_type="float32",
        metadata=parts.Metadata(FEATURES, "kBinaryClf", False, 1, [1], (1, 1)),
        tree_annotation=parts.TreeAnnotation(FEATURES, [0] * FEATURES, [0] * FEATURES),
        postprocessor=parts.PostProcessorFunc("sigmoid"),
        base_scores=[0.25],
    )
    for feature in range(FEATURES):
        builder.start_tree()
        builder.start_node(0)
        sides = {"default_left": feature % 2 == 0, "left_child_key": 1, "right_child_key": 2}
        builder.numerical_test(feature, RANDOM.normal(), opname="<", **sides)
        builder.end_node()
        for node in (1, 2):
            builder.start_node(node)
            builder.leaf(RANDOM.normal())
            builder.end_node()
        builder.end_tree()
    return builder.commit()


def main(folder):
    if GENERATION < 4:
        save_old(folder / "binary.so", 1, "sigmoid", "float32")
        wide = "float64" if GENERATION else "float32"
        save_old(folder / "classes.so", 3, "softmax", wide, quantize=1)
        save_old(folder / "other.so", 3, "max_index", "float32")
        return
    from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestRegressor

    x = rows("float64")
    y = np.nan_to_num(x)
    boosted = HistGradientBoostingClassifier(max_iter=2, max_depth=3).fit(x, y[:, :3].argmax(1))
    targets = RandomForestRegressor(3, max_depth=3, random_state=0).fit(x, y[:, :2])
    save_new(folder / "binary.so", float32_model())
    save_new(folder / "classes.so", treelite.sklearn.import_model(boosted), quantize=1)
    save_new(folder / "other.so", treelite.sklearn.import_model(targets))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
