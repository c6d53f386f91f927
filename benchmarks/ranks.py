"""An all-reduce beside bare mpi4py, and a Dask reduction over more than a worker may hold."""

import json
import os
import resource
import shutil
import subprocess
import sys
import sysconfig
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import numrpy as nr
from benchmarks.harness import Row, checked_error, suite, wall_clock

COUNT = 1 << 24  # of float32: 64 MiB
WORKER_LIMIT, CHUNK = 512 << 20, 1 << 22


def _on_each_rank() -> None:
    from mpi4py import MPI

    comm, host = nr.distributed.init(), np.random.default_rng(0).random(COUNT, np.float32)
    x = nr.asarray(host)
    error = checked_error(comm.all_reduce(x), np.float64(host) * comm.world_size, 1e-7)
    works = lambda: comm.all_reduce(x), lambda: MPI.COMM_WORLD.Allreduce(host, np.empty_like(host))
    timers = [wall_clock(work, MPI.COMM_WORLD.Barrier, 2) for work in works]
    samples = [[timer() for timer in timers] for _ in range(11)]
    if comm.rank == 0:
        print(json.dumps([*np.median(samples[2:], axis=0), error]))


@suite("cpu")
def all_reduce() -> Iterator[Row]:
    """Both sides return a new array."""
    folders = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    command = [shutil.which("mpiexec", path=folders), "-n", "2", sys.executable, "-m", __name__]
    ours, peer, error = json.loads(subprocess.check_output(command))
    yield Row("All-reduce of 64 MiB on 2 ranks", "mpi4py", ours, peer, 0.9, error)


def _peak_bytes() -> int:
    if sys.platform == "darwin":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    # On Linux that figure starts at the size of the parent, which has run other benchmarks.
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) << 10


@suite("cpu")
def dask_reduction() -> Iterator[Row]:
    import dask.array as da
    from distributed import Client, LocalCluster

    count = 10 * WORKER_LIMIT // 4
    options = {"threads_per_worker": 1, "dashboard_address": "127.0.0.1:0", "host": "127.0.0.1"}
    with (
        LocalCluster(n_workers=1, memory_limit=WORKER_LIMIT, **options) as cluster,
        Client(cluster) as client,
    ):
        arrays = da.full(count, 0.5, dtype=np.float32, chunks=CHUNK).map_blocks(np.copy)

        def timed(x: Any) -> tuple[float, Any]:
            start = time.perf_counter()
            total = (x * x + 1).sum().compute()
            return (time.perf_counter() - start) * 1e6, total

        tensors = arrays.map_blocks(nr.asarray)
        timed(tensors[:CHUNK])
        ours, total = timed(tensors)
        (peak,) = client.run(_peak_bytes).values()
        peer, _ = timed(arrays)
    assert peak <= WORKER_LIMIT, f"the worker reached {peak:,} bytes"
    work = f"Dask sum of 5 GiB in a worker of 512 MiB, which peaked at {peak >> 20} MiB"
    yield Row(work, "NumPy chunks", ours, peer, None, checked_error(total, 1.25 * count, 1e-6))


if __name__ == "__main__":
    _on_each_rank()
