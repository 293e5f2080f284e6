"""The quick run of the random graphs. `many_graphs.py` is the long one."""

import random

import numpy as np
import pytest
from graph_properties import check_executors, check_gradients, check_rewrites
from hypothesis import HealthCheck, given, settings
from random_graphs import Graph, graphs

from tailrace import engine as e
from tailrace.executors.native import support

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # NumPy's, of NaN and overflow.
REPEATABLE = settings(
    derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)


@settings(REPEATABLE, max_examples=200)
@given(graphs())
def test_native_code_and_the_interpreter_agree_under_any_plan(graph):
    check_executors(graph)


@settings(REPEATABLE, max_examples=250)
@given(graphs())
def test_rewrites_keep_values(graph):
    check_rewrites(graph)


@settings(REPEATABLE, max_examples=150)
@given(graphs(is_smooth=True))
def test_gradients_agree_with_finite_differences(graph):
    check_gradients(graph)


def test_every_primitive_and_dtype_is_drawn():
    primitives, dtypes = set(e.PRIMITIVES.values()), {*support.DTYPES, np.dtype("f2")}
    for seed in range(5000):
        graph = Graph(random.Random(seed))
        for node in e.topological_order([*graph.results, *graph.updates.values()]):
            primitives.discard(node.primitive)
            dtypes.discard(node.dtype)
        if not (primitives or dtypes):
            break
    assert not primitives | dtypes
