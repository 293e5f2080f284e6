"""`tf.test`: a TestCase with sessions and assertions on arrays, and questions about GPUs."""

from __future__ import annotations

import atexit
import functools
import shutil
import tempfile
import unittest
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from unittest import mock

import numpy as np

from . import errors
from .framework import Graph, Symbolic, get_default_graph, refuse_missing_names
from .framework.defaults import defaults, get_default_session
from .framework.graph import reset_default_graph
from .runtime.config import ConfigProto
from .runtime.session import Session

__all__ = [
    "TestCase",
    "get_temp_dir",
    "gpu_device_name",
    "is_built_with_cuda",
    "is_built_with_gpu_support",
    "is_gpu_available",
    "main",
    "mock",
]

GRAPH_SEED = 87654321  # The one that TensorFlow's tests run under.


def is_gpu_available(cuda_only: bool = False, min_cuda_compute_capability: Any = None) -> bool:
    """A graph never places operations on a GPU, and programs that ask take their CPU path."""
    return False


is_built_with_cuda = is_built_with_gpu_support = is_gpu_available


def gpu_device_name() -> str:
    return ""


@functools.cache
def get_temp_dir() -> str:
    """A folder that lasts until the program ends."""
    atexit.register(shutil.rmtree, folder := tempfile.mkdtemp(), ignore_errors=True)
    return folder


def main(argv: list[str] | None = None) -> None:
    unittest.main(argv=argv)


class TestCase(unittest.TestCase):
    """Each test starts with a new, seeded default graph."""

    _cached_session: Session | None = None
    _temp_dir: str | None = None

    def setUp(self) -> None:
        defaults.graphs.clear()
        reset_default_graph()
        get_default_graph().seed = GRAPH_SEED
        np.random.seed(GRAPH_SEED)

    def get_temp_dir(self) -> str:
        self._temp_dir = self._temp_dir or tempfile.mkdtemp(dir=get_temp_dir())
        return self._temp_dir

    def session(
        self, graph: Graph | None = None, config: ConfigProto | None = None, use_gpu: bool = False
    ) -> Session:
        return Session(graph=graph, config=config)

    @contextmanager
    def cached_session(
        self, graph: Graph | None = None, config: ConfigProto | None = None, use_gpu: bool = False
    ) -> Iterator[Session]:
        """The same session throughout a test, unless another graph is asked for."""
        graph = graph or get_default_graph()
        if self._cached_session is None or self._cached_session.graph is not graph:
            self._cached_session = self.session(graph, config)
            self.addCleanup(self._cached_session.close)
        with graph.as_default(), self._cached_session.as_default() as session:
            yield session

    def test_session(self, *arguments: Any, **options: Any) -> Any:
        """Its name makes a test runner take it for a test."""
        if self._testMethodName == "test_session":
            self.skipTest("not a test")
        return self.cached_session(*arguments, **options)

    def evaluate(self, tensors: Any) -> Any:
        if session := get_default_session():
            return session.run(tensors)
        with self.cached_session() as session:
            return session.run(tensors)

    def _array(self, value: Any) -> Any:
        return np.asarray(self.evaluate(value) if isinstance(value, Symbolic) else value)

    def _same_shape(self, a: Any, b: Any, msg: str | None) -> tuple[Any, Any]:
        a, b = self._array(a), self._array(b)
        self.assertEqual(a.shape, b.shape, msg)
        return a, b

    def assertAllEqual(self, a: Any, b: Any, msg: str | None = None) -> None:
        np.testing.assert_array_equal(*self._same_shape(a, b, msg), err_msg=msg or "")

    def assertAllClose(
        self, a: Any, b: Any, rtol: float = 1e-6, atol: float = 1e-6, msg: str | None = None
    ) -> None:
        if isinstance(a, Mapping):
            self.assertCountEqual(a, b, msg)
            for key in a:
                self.assertAllClose(a[key], b[key], rtol, atol, msg)
        else:
            a, b = self._same_shape(a, b, msg)
            np.testing.assert_allclose(a, b, rtol, atol, err_msg=msg or "")

    def assertNotAllClose(self, a: Any, b: Any, **options: Any) -> None:
        with self.assertRaises(AssertionError, msg="the two are close everywhere"):
            self.assertAllClose(a, b, **options)

    def assertNear(self, f1: Any, f2: Any, err: float, msg: str | None = None) -> None:
        self.assertAllClose(f1, f2, 0, err, msg)

    assertArrayNear = assertNear

    def assertAllGreater(self, a: Any, comparison_target: Any) -> None:
        self.assertGreater(self._array(a).min(), comparison_target)

    def assertAllLess(self, a: Any, comparison_target: Any) -> None:
        self.assertLess(self._array(a).max(), comparison_target)

    def assertShapeEqual(self, np_array: Any, tf_tensor: Symbolic, msg: str | None = None) -> None:
        self.assertEqual(list(np_array.shape), tf_tensor.shape.as_list(), msg)

    def assertRaisesOpError(self, expected_err_re_or_predicate: str) -> Any:
        return self.assertRaisesRegex(errors.OpError, expected_err_re_or_predicate)

    # Python 3.12 dropped the last two names, and Python 3.0 the first.
    assertItemsEqual = unittest.TestCase.assertCountEqual
    assertEquals = unittest.TestCase.assertEqual
    assertRaisesRegexp = unittest.TestCase.assertRaisesRegex


refuse_missing_names(__name__)
