"""A Ray cluster on this machine that talks to nothing outside it."""

import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
# Ray would still report that reporting is off. No connection can be made to this.
os.environ["RAY_USAGE_STATS_REPORT_URL"] = "nowhere:"
# Otherwise it listens on the address that it learns by connecting a socket to a public server's.
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"

import ray
import ray.cluster_utils
import ray.data

import sprat


@contextmanager
def local_cluster(cpus_of_nodes: Sequence[int]) -> Iterator[None]:
    with TemporaryDirectory(prefix="ray-") as home:
        # Even with usage reporting off, Ray asks the clouds' metadata servers which of them it is
        # on, unless it finds this file.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        search_path = f"{Path(sprat.__file__).absolute().parents[1]}"
        with mock.patch.dict(os.environ, HOME=home, RAY_TMPDIR=home, PYTHONPATH=search_path):
            cluster = ray.cluster_utils.Cluster()
            try:
                for cpus in cpus_of_nodes:
                    cluster.add_node(
                        num_cpus=cpus,
                        node_ip_address="127.0.0.1",
                        include_dashboard=False,
                        no_monitor=True,
                        object_store_memory=2**30,
                    )
                ray.init(cluster.address, _node_ip_address="127.0.0.1", logging_level=logging.ERROR)
                ray.data.DataContext.get_current().enable_progress_bars = False
                yield
            finally:
                ray.shutdown()
                cluster.shutdown()
