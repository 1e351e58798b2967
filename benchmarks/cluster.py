"""Ten million rows by ten columns on a Dask cluster of two workers with 1 GB each.

The rows are drawn afresh in every pass, which the times include. The workers run without Dask's
malloc setting, as docs/dask.md advises. A worker is lost by SIGKILL, halfway through a job.
"""

import logging
import os
import signal
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec

import numpy as np

import sosproof as sos
from benchmarks.harness import Options, Row, peak_megabytes, timed

ROWS, COLUMNS, CHUNK = 10_000_000, 10, 250_000
CASE = f"{ROWS:,} × {COLUMNS}"


def local_cluster(**options):
    """A cluster on the loopback interface, with no dashboard."""
    from distributed import LocalCluster

    return LocalCluster(
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
        worker_dashboard_address="127.0.0.1:0",
        n_workers=2,
        threads_per_worker=1,
        silence_logs=logging.CRITICAL,
        **options,
    )


def losing_a_worker(client, job: Callable[[], object], after: int) -> tuple[object, int]:
    """The job's result, and how many workers died, when one is killed after so many transitions."""
    from distributed import SchedulerPlugin

    scheduler, before = client.cluster.scheduler, set(client.run(os.getpid).values())
    moment, victims = scheduler.transition_counter + after, [min(before)]

    class Kill(SchedulerPlugin):
        def transition(self, *_, **__):
            if victims and scheduler.transition_counter >= moment:
                os.kill(victims.pop(), signal.SIGKILL)

    scheduler.add_plugin(Kill())
    result = job()
    return result, len(before - set(client.run(os.getpid).values()))


def run(options: Options) -> Iterator[Row]:
    """Each job on the cluster, then the check of its certificate on NumPy arrays in one process."""
    if find_spec("distributed") is None:
        yield Row(CASE, None, note="skipped: needs the extra `dask`")
        return
    import dask
    from distributed import Client

    dask.config.set({"distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None})
    X, y = _data(options.seed)
    with local_cluster(memory_limit="1GB") as cluster, Client(cluster) as client:
        moments, seconds = timed(partial(sos.hypercontractivity, X))
        yield Row(f"hypercontractivity, {CASE}", seconds, note=f"κ ≤ {float(moments.upper):.4f}")

        job, half = partial(sos.hypercontractivity, X), cluster.scheduler.transition_counter // 2
        (again, lost), seconds = timed(partial(losing_a_worker, client, job, half))
        same = again.certificate.dumps() == moments.certificate.dumps()
        note = f"{lost} worker lost; {'the same' if same else 'ANOTHER'} certificate"
        yield Row(f"hypercontractivity, {CASE}, a worker killed midway", seconds, note=note)

        model, seconds = timed(partial(sos.RobustRegressor(gamma=0.1).fit, X, y))
        error = np.linalg.norm(model.coef_ - 1)
        yield Row(f"RobustRegressor.fit, {CASE}", seconds, note=f"error {error:.4f}σ")
        guarantee, seconds = timed(partial(model.certify, X, y, 1.05))
        yield Row(f"certify, {CASE}", seconds, note=f"radius {float(guarantee.radius):.3f}σ")
        if options.full:
            seconds = timed(partial(sos.verify, guarantee.certificate, data=(X, y)))[1]
            yield Row(f"verify the radius on the cluster, {CASE}", seconds)
        peak = max(client.run(peak_megabytes).values())
        yield Row(f"peak memory of a worker, {CASE}", peak, "MB")
    arrays = X.compute(scheduler="sync"), y.compute(scheduler="sync")
    stored = sos.Certificate.loads(guarantee.certificate.dumps())
    shown, seconds = timed(partial(sos.verify, stored, data=arrays))
    note = "the same radius" if shown.upper == guarantee.radius else "ANOTHER radius"
    yield Row(f"verify the cluster's radius in one process, {CASE}", seconds, note=note)


def _data(seed: int):
    """Gaussian rows with unit coefficients. In one row of twenty the response is far off."""
    import dask.array as da

    table = da.map_blocks(
        _chunk, seed, chunks=((CHUNK,) * (ROWS // CHUNK), COLUMNS + 1), dtype=float
    )
    return table[:, :-1], table[:, -1]


def _chunk(seed: int, block_id: tuple[int, int] = (0, 0)) -> np.ndarray:
    table = np.random.default_rng([seed, block_id[0]]).normal(size=(CHUNK, COLUMNS + 1))
    table[:, -1] += table[:, :-1].sum(axis=1)
    table[::20, -1] += 30
    return table
