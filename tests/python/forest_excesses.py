"""Small forests that stand for vast ones, each with the words that its error must have."""

import json
import struct

import numpy as np
from onnx import numpy_helper

from graphs import floats
from single_node import single_node

MEGABYTE = "a" * 2**20
MANY = 10_000


def chain(splits):
    """Left and right children, where the leaves follow the splits and hang to the left."""
    lacking = [-1] * (splits + 1)
    return [*range(splits, 2 * splits), *lacking], [*range(1, splits), 2 * splits, *lacking]


def xgboost_file(splits=1, features=1, targets=1, types=(), **fields):
    left, right = chain(splits)
    tree = {"left_children": left, "right_children": right, "tree_param": {}}
    tree |= dict.fromkeys(["split_indices", "split_conditions", "default_left"], [0] * len(left))
    model = {"gbtree_model_param": {"num_trees": 1}, "tree_info": [0], "trees": [tree | fields]}
    learner = {
        "learner_model_param": {"base_score": 7, "num_feature": features, "num_target": targets},
        "feature_types": types,
        "objective": {"name": "reg:squarederror"},
        "gradient_booster": {"name": "gbtree", "model": model},
    }
    return json.dumps({"learner": learner}).encode()


def lightgbm_file(**fields):
    """One tree, all of whose splits lead to its first leaf."""
    tree = {"num_leaves": [MANY + 1], "num_cat": [0], "leaf_value": [0] * (MANY + 1)}
    tree |= dict.fromkeys(["split_feature", "threshold", "decision_type"], [0] * MANY)
    tree |= {"left_child": [-1] * MANY, "right_child": [*range(1, MANY), -1]}
    lines = ["tree", "num_class=1", "max_feature_idx=0", "feature_names=a", "feature_infos=none"]
    lines += ["Tree=0", *(f"{k}={' '.join(map(str, v))}" for k, v in (tree | fields).items())]
    return "\n".join([*lines, "end of trees", ""]).encode()


def catboost_file(position=0, name="", trees=1, features=(), **parts):
    column = {"feature_index": 0, "flat_feature_index": position, "feature_id": name}
    file = {
        "features_info": {"float_features": [column | {"borders": [0]}], **dict(features)},
        "oblivious_trees": [{"splits": [{"split_index": 0}], "leaf_values": [1, 2]}] * trees,
    }
    return json.dumps(file | parts).encode()


def ensemble(splits, roots, x=None, mode=0, **attributes):
    """A chain of splits, each of which leads to the one leaf if its test holds."""
    zeros = [0] * splits
    lists = {
        "nodes_featureids": zeros,
        "nodes_modes": numpy_helper.from_array(np.full(splits, mode, np.uint8)),
        "nodes_splits": numpy_helper.from_array(np.float32(zeros)),
        "nodes_truenodeids": zeros,
        "nodes_trueleafs": [1] * splits,
        "nodes_falsenodeids": [*range(1, splits), 0],
        "nodes_falseleafs": [*zeros[1:], 1],
        "leaf_targetids": [0],
        "leaf_weights": numpy_helper.from_array(floats(1)),
    }
    x = floats(1, 1) if x is None else x
    attributes = lists | attributes | {"tree_roots": [0] * roots}
    return single_node("TreeEnsemble", x, domain="ai.onnx.ml", **attributes)


def features_that_xgboost_declares():
    return xgboost_file(features=2**24, types=["c"]), {}


def features_that_catboost_has_dropped():
    return catboost_file(2**24 - 1, "last"), {}


def name_that_stands_in_for_dropped_features():
    return catboost_file(1000, MEGABYTE), {}


def vector_that_xgboost_s_leaves_share():
    width = 10 * MANY
    return xgboost_file(
        MANY,
        targets=width,
        tree_param={"size_leaf_vector": width},
        right_children=chain(MANY)[1][:MANY] + [0] * (MANY + 1),
        leaf_weights=[0] * width,
    ), {}


def set_that_xgboost_s_splits_share():
    return xgboost_file(
        MANY,
        split_type=[1] * (2 * MANY + 1),
        categories_nodes=[*range(MANY)],
        categories_segments=[0] * MANY,
        categories_sizes=[MANY] * MANY,
        categories=[*range(MANY)],
    ), {}


def empty_set_that_lightgbm_s_splits_share():
    words = [0] * 10 * MANY
    return lightgbm_file(
        num_cat=[1], decision_type=[1] * MANY, cat_boundaries=[0, len(words)], cat_threshold=words
    ), {}


def linear_leaf_that_lightgbm_s_splits_share():
    return lightgbm_file(
        is_linear=[1],
        leaf_const=[0] * (MANY + 1),
        num_features=[MANY] + [0] * MANY,
        leaf_features=[0] * MANY,
        leaf_coeff=[0] * MANY,
    ), {}


def classes_that_catboost_did_not_see():
    classes = {"classes_count": 2**20, "class_to_label": [0, 1]}
    trees = [{"splits": [], "leaf_values": [1, 2]}] * 1000
    return catboost_file(model_info={"class_params": classes}, oblivious_trees=trees), {}


def statistics_that_catboost_s_counters_share():
    counter = {"ctr_type": "Counter", "identifier": "", "elements": [], "borders": []}
    counter |= dict.fromkeys(["target_border_idx", "prior_numerator", "prior_denomerator"], 0)
    counter |= {"shift": 0, "scale": 1}
    table = {"hash_stride": 2, "hash_map": [x for i in range(5 * MANY) for x in (str(i), 1)]}
    return catboost_file(features={"ctrs": [counter] * MANY}, ctr_data={"": table}), {}


def lists_that_a_catboost_model_shares():
    """Its information is 100,000 times one entry, whose key is a megabyte."""
    count = 100_000
    version = b"FlabuffersModel_v1\0\0"
    core = struct.pack("<I6H3I", 16, 10, 12, 4, 0, 8, 0, 12, 8, 8 + len(version))
    core += struct.pack("<I", 18) + version + struct.pack("<I", count)
    core += np.arange(4 * count + 8, 8, -4, dtype="<u4").tobytes()
    core += struct.pack("<4H3I", 6, 8, 4, 0, 8, 4, len(MEGABYTE)) + MEGABYTE.encode()
    return b"CBM1" + struct.pack("<I", len(core)) + core, {}


def nodes_that_trees_share():
    return ensemble(3 * MANY, 3 * MANY)


def set_that_trees_share():
    members = numpy_helper.from_array(np.float32([*range(MANY), np.nan]))
    return ensemble(1, MANY, mode=6, membership_values=members)


def targets_of_an_ensemble():
    return ensemble(1, 1, n_targets=2**20)


CAUSES = {
    features_that_xgboost_declares: "its 16777216 features take it past",
    features_that_catboost_has_dropped: "its 16777216 features take it past",
    name_that_stands_in_for_dropped_features: "its features' names take it past",
    vector_that_xgboost_s_leaves_share: "its leaves take it past",
    set_that_xgboost_s_splits_share: "its sets of categories take it past",
    empty_set_that_lightgbm_s_splits_share: "its sets of categories take it past",
    linear_leaf_that_lightgbm_s_splits_share: "its linear leaves take it past",
    classes_that_catboost_did_not_see: "its leaves take it past",
    statistics_that_catboost_s_counters_share: "its counters take it past",
    lists_that_a_catboost_model_shares: "8 times its size",
    nodes_that_trees_share: "its shared nodes take it past",
    set_that_trees_share: "its sets of categories take it past",
    targets_of_an_ensemble: "its targets take it past",
}
