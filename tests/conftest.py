import os

import pytest

import tailrace.v1 as tf
from tailrace.v1.framework.defaults import defaults

# Where there is no accelerator, JAX simulates these. Few batches divide evenly by three.
os.environ.setdefault("JAX_NUM_CPU_DEVICES", "3")


@pytest.fixture(autouse=True, scope="session")
def temporary_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TAILRACE_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True)
def fresh_graph():
    """Each test starts with an empty default graph and no default session."""
    defaults.sessions.clear()
    defaults.graphs.clear()
    tf.reset_default_graph()


@pytest.fixture
def session(fresh_graph):
    """A session on the default graph, which is the default session too."""
    with tf.Session() as session:
        yield session
