"""Seeded tables to train forests on, the rows that are hardest to get right, and the comparison."""

import numpy as np
import pandas as pd

import sprat

FEATURES = 8
CATEGORICAL = [6, 7]
NUMERIC = range(6)


def table(seed=0, rows=400, *, missing=True):
    """Plain numbers, mostly zeros, few values, steps below float32's, and two sets of codes."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, FEATURES))
    x[:, 2] *= rng.random(rows) < 0.5
    x[:, 3] = rng.integers(-2, 3, rows)
    x[:, 4] = 1.7e9 + rng.integers(0, 600, rows)
    x[:, 6] = rng.integers(0, 4, rows)
    x[:, 7] = rng.integers(0, 40, rows) * 7
    signal = x[:, 0] * x[:, 1] + x[:, 2] + np.sin(x[:, 3]) + (x[:, 4] - 1.7e9) / 300 + x[:, 5]
    signal += rng.normal(size=4)[x[:, 6].astype(int)] + rng.normal(size=280)[x[:, 7].astype(int)]
    if missing:
        for column in (0, 2, 7):
            gaps = rng.random(rows) < 0.15
            x[gaps, column] = np.nan
            signal += gaps * rng.normal(0, 2)
    return x, signal - np.median(signal)


def classes(signal, count):
    return np.searchsorted(np.quantile(signal, np.arange(1, count) / count), signal)


def hard_rows(x, thresholds, seed=0, *, specials=(np.nan, np.inf, -np.inf), categorical=()):
    """Rows of `x` with a third of their values on a threshold, a step from it, or otherwise odd.

    `thresholds` has pairs of a feature and a threshold.
    """
    rng = np.random.default_rng(seed)
    rows = x[rng.integers(0, len(x), 700)]
    tiny = float(np.float32(1e-35))
    for feature in range(x.shape[1]):
        own = np.array(
            [value for index, value in thresholds if index == feature and abs(value) < 1e38]
        )
        near = [own]
        for dtype in (np.float32, np.float64):
            near += [np.nextafter(own.astype(dtype), dtype(end)) for end in (-np.inf, np.inf)]
        odd = [*specials, 0.0, -0.0, tiny, -tiny, 1e-40, 1e30]
        if feature in categorical:
            near, odd = [[1, 2]], [*specials, -1, -0.5, 0.5, 2.999999999, 5, 8, 1000, 3e9]
        for pool, share in ((np.concatenate([*near, [0]]), 0.25), (odd, 0.08)):
            chosen = rng.random(len(rows)) < share
            rows[chosen, feature] = rng.choice(pool, chosen.sum())
    return rows


def rows_for_trees(trees, x, specials=(np.nan,)):
    """The hard rows for an array of scikit-learn's trees."""
    pairs = [
        p for t in np.ravel(trees) for p in zip(t.tree_.feature, t.tree_.threshold, strict=True)
    ]
    return hard_rows(x, pairs, specials=specials)


def assert_close(actual, expected):
    """Within 1e-5 of each value, or where leaves cancel, a millionth of the usual magnitude."""
    expected = np.asarray(expected)
    assert actual.shape == expected.shape
    usual = np.median(np.abs(expected[np.isfinite(expected)])) if expected.size else 0
    np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=2e-6 * usual + 1e-12)


def assert_predicts(source, rows, **expected):
    """Each named output is as expected on both paths, and has the same bits in any batch."""
    for optimize in (False, True):
        model = sprat.load(source, outputs=list(expected), optimize=optimize)
        results = model.run(rows)
        for name, values in expected.items():
            if name == "leaves":
                np.testing.assert_array_equal(
                    results[name], np.reshape(values, (rows.shape[0], -1))
                )
            elif name == "label":
                assert results[name].tolist() == np.asarray(values).tolist()
            else:
                assert_close(results[name], values)
    # Without leaves to report, small trees take another way to their values.
    model = sprat.load(source)
    for part in (slice(None), slice(0, 1), slice(1, 4), slice(4, 40), slice(40, 170)):
        np.testing.assert_array_equal(
            model.run(rows[part])["prediction"], results["prediction"][part], strict=True
        )


def named_frame(seed=0, rows=400):
    """A frame with categories of names and of numbers, and its signal."""
    x, signal = table(seed, rows)
    frame = pd.DataFrame(x[:, :6], columns=["age", "unit price", "debt", "steps", "time", "noise"])
    cities = np.array(["Oslo", "São Paulo", "NA", "a name of more than twelve bytes"])
    frame["city"] = pd.Categorical(cities[x[:, 6].astype(int)])
    frame["shop"] = pd.Categorical(np.nan_to_num(x[:, 7]).astype(int) + 1000)
    frame["steps"] = frame["steps"].astype(np.int8)
    return frame, signal
