"""Dask arrays give the very same results as NumPy arrays."""

from functools import partial

import numpy as np
import pytest

import sosproof as sos
from benchmarks import cluster, workloads
from sosproof import blocks
from sosproof.estimators.blocks import fold, map_rows, take_rows
from sosproof.estimators.guarantee import certify_fit, problem
from sosproof.kernel.data import BLOCK

da = pytest.importorskip("dask.array")
CASE = workloads.regression(2 * BLOCK + 777, 2, 0.1, "cluster", 10, 2, 0)
X, y = da.from_array(CASE.X, (50_001, 1)), da.from_array(CASE.y, 99_999)


@pytest.fixture(scope="module")
def local():
    return sos.hypercontractivity(CASE.X, center=True)


def test_passes_over_rows_do_not_depend_on_chunks_or_batches(monkeypatch):
    monkeypatch.setattr(blocks, "_FIRST_BATCH", 1)
    assert (fold(lambda a, b: b @ a, X, y) == fold(lambda a, b: b @ a, CASE.X, CASE.y)).all()
    flags = map_rows(lambda a, b: a[:, 0] > b, X, CASE.y, dtype=bool)
    assert (flags.compute() == (CASE.X[:, 0] > CASE.y)).all()
    rows = np.array([0, BLOCK - 1, BLOCK, len(y) - 1])
    assert (take_rows(rows, X, y)[0] == CASE.X[rows]).all()


def test_a_moment_certificate_is_the_same_on_dask(local):
    assert sos.hypercontractivity(X, center=True).certificate.dumps() == local.certificate.dumps()
    assert sos.verify(local.certificate, data=X.rechunk(30_000)).upper == local.upper


def test_a_radius_is_the_same_on_dask(monkeypatch):
    monkeypatch.setattr(problem, "SAMPLE", 2000)
    certify = partial(certify_fit, coef=CASE.w, gamma=0.1, mse=1.05)
    lazy = certify(X, y, inliers=da.from_array(CASE.clean, 70_000))
    eager = certify(CASE.X, CASE.y, inliers=CASE.clean)
    assert lazy.radius < 1.5
    assert lazy.certificate.dumps() == eager.certificate.dumps()
    assert sos.verify(eager.certificate, data=(X, y)).upper == eager.radius


def test_bad_dask_input_is_named():
    with pytest.raises(sos.InputError, match="compute_chunk_sizes"):
        sos.hypercontractivity(X[y > 0])
    with pytest.raises(sos.InputError, match=f"row {BLOCK + 5}"):
        sos.hypercontractivity(da.where(da.arange(len(y))[:, None] == BLOCK + 5, np.nan, X))


def test_a_cluster_that_loses_a_worker_gives_the_same_certificate(local):
    distributed = pytest.importorskip("distributed")
    job = partial(sos.hypercontractivity, X, center=True)
    with cluster.local_cluster() as workers, distributed.Client(workers) as client:
        found, lost = cluster.losing_a_worker(client, job, after=100)
    assert lost == 1
    assert found.certificate.dumps() == local.certificate.dumps()
