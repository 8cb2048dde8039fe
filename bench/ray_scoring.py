"""Times the scoring of Parquet files in one process, and on a local Ray cluster beside XGBoost."""

import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import xgboost

from bench.ray_cluster import local_cluster  # isort: split

import ray.data

import sprat.ray
from bench.table import Table

FILES, ROWS, FEATURES, WORKERS = 16, 250_000, 28, 2


class Peer:
    def __init__(self, path: Path) -> None:
        self.booster = xgboost.Booster({"nthread": 1}, model_file=path)

    def __call__(self, frame: Any) -> dict[str, Any]:
        return {"prediction": self.booster.inplace_predict(frame)}


def prepare(folder: Path) -> Path:
    rng = np.random.default_rng(0)
    (folder / "rows").mkdir()
    for number in range(FILES):
        x = rng.standard_normal((FEATURES, ROWS), np.float32)
        table = pa.table({f"f{i}": column for i, column in enumerate(x)})
        pq.write_table(table, folder / f"rows/{number}.parquet", use_dictionary=False)
    frame = table.slice(0, 10_000).to_pandas()
    target = np.sin(frame).sum(axis=1)
    fitted = xgboost.XGBRegressor(n_estimators=500, max_depth=6, n_jobs=1).fit(frame, target)
    fitted.save_model(folder / "forest.ubj")
    return folder / "forest.ubj"


def total(dataset: ray.data.Dataset) -> float:
    batches = dataset.iter_batches(batch_size=None)
    return float(sum(batch["prediction"].sum(dtype=np.float64) for batch in batches))


def main() -> None:
    with TemporaryDirectory() as name, local_cluster([WORKERS + 1]):
        path, files = prepare(Path(name)), sorted(Path(name).glob("rows/*"))
        rows = ray.data.read_parquet(Path(name, "rows"))
        pool = ray.data.ActorPoolStrategy(size=WORKERS)

        def alone() -> float:
            model = sprat.load(path, threads=WORKERS)
            scores = (model.run(pq.read_table(file))["prediction"] for file in files)
            return float(sum(score.sum(dtype=np.float64) for score in scores))

        ways: dict[str, Callable[[], float]] = {
            "Sprat in one process": alone,
            "sprat.ray": lambda: total(sprat.ray.predict(rows, path, keep=[], concurrency=WORKERS)),
            "Ray, only reading": lambda: total(
                rows.map_batches(lambda batch: {"prediction": batch["f0"]})
            ),
            "XGBoost on Ray": lambda: total(
                rows.map_batches(
                    Peer, fn_constructor_args=(path,), batch_format="pandas", compute=pool
                )
            ),
        }
        ways["Ray, only reading"]()  # The first dataset starts Ray's own actors.
        table = Table(f"{FILES * ROWS:,} rows", "seconds", "mean score")
        for label, way in ways.items():
            start = time.perf_counter()
            mean = way() / (FILES * ROWS)
            table.add(label, f"{time.perf_counter() - start:.1f}", f"{mean:.6f}")


if __name__ == "__main__":
    main()
