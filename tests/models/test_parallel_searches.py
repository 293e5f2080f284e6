"""A search gives the same bits on every backend, and each worker keeps to its part of the cores."""

import threading

import joblib
import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from threadpoolctl import threadpool_limits

from tailrace.executors import settings, sharing
from tailrace.executors.native import frame, pool
from tailrace.models import MLPClassifier, Settings, train

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(1024, 60)).astype(np.float32)
Y = (X[:, :3] + RANDOM.normal(size=(1024, 3))).argmax(axis=1)
WIDE = {"hidden": (256,), "batch": 256, "epochs": 2, "validation": 0}


@pytest.fixture(autouse=True)
def no_limits(monkeypatch):
    if settings.threads() < 2:
        pytest.skip("it needs two cores")
    for name in "TAILRACE_THREADS", "OMP_NUM_THREADS":
        monkeypatch.delenv(name, raising=False)


def searched():
    """The losses, and the workers that were at hand where each was worked out."""

    def workers(*_):  # A nested function is sent whole, so other processes need not import this.
        from tailrace.executors.native import frame, pool

        return int(pool._pools[0]._table[frame.WORKERS])

    scoring = {"loss": "neg_log_loss", "workers": workers}
    classifier, grid = MLPClassifier(**WIDE, executor="native"), {"rate": [0.001, 0.01]}
    search = GridSearchCV(classifier, grid, scoring=scoring, refit=False, cv=2, error_score="raise")
    results = search.fit(X, Y).cv_results_
    return results["mean_test_loss"].tolist(), results["mean_test_workers"].max()


@pytest.fixture(scope="module")
def serial():
    return searched()[0]


def test_joblibs_processes(serial):
    with joblib.parallel_config("loky", n_jobs=2, inner_max_num_threads=1):
        try:
            assert searched() == (serial, 0)
        finally:
            joblib.externals.loky.get_reusable_executor(reuse=True).shutdown()


def test_joblibs_threads(serial):
    with joblib.parallel_config("threading", n_jobs=2):
        assert searched()[0] == serial


def test_a_dask_cluster(serial):
    distributed = pytest.importorskip("distributed")
    psutil = pytest.importorskip("psutil")  # Dask brings it.
    # Without a dashboard the scheduler still serves HTTP, by default on a fixed port.
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )
    with cluster, distributed.Client(cluster), joblib.parallel_config("dask", n_jobs=2):
        family = [psutil.Process(), *psutil.Process().children(recursive=True)]
        sockets = [x for process in family for x in process.net_connections()]
        assert {x.laddr.ip for x in sockets if x.status == "LISTEN"} == {"127.0.0.1"}
        assert searched() == (serial, 0)


def workers_while_training():
    found = set()

    def note(_):
        found.add(int(pool._pools[0]._table[frame.WORKERS]))

    train(X, Y, "abc", Settings(**WIDE), progress=note, executor="native")
    return found


def test_threadpoolctl_limits_a_fit_and_no_later_one():
    with threadpool_limits(1):
        assert workers_while_training() == {0}
    with threadpool_limits(2):
        assert workers_while_training() == {1}


def test_fits_in_other_threads_take_a_core_each():
    cores = settings.threads()
    everyone = threading.Barrier(cores, timeout=30)

    def other():
        with sharing.job():
            everyone.wait(), everyone.wait()

    threads = [threading.Thread(target=other) for _ in range(cores - 1)]
    for thread in threads:
        thread.start()
    everyone.wait()
    found = workers_while_training()
    everyone.wait()
    for thread in threads:
        thread.join()
    assert (found, sharing.workers()) == ({0}, cores - 1)


@pytest.mark.parametrize(("given", "workers"), [("1", 0), ("3,2", 2), ("99", 7), ("0", 7), ("", 7)])
def test_the_limit_that_launchers_set(monkeypatch, given, workers):
    monkeypatch.setattr(settings, "threads", lambda: 8)
    monkeypatch.setenv("OMP_NUM_THREADS", given)
    assert sharing.workers() == workers
    monkeypatch.setenv("TAILRACE_THREADS", "8")
    assert sharing.workers() == 7
