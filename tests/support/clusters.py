"""A Dask cluster on this machine's loopback address."""

from contextlib import contextmanager

from tests.support.oracles import need_module


@contextmanager
def local_cluster(folder):
    """Yield a client of two worker processes, each of which runs one task at a time."""
    distributed = need_module("distributed")
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            local_directory=str(folder),
            silence_logs=50,
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client
