"""Training by SciPy's minimisers, which see all the variables as one vector."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from tailrace.engine import Array

from ...framework import Tensor, convert_to_tensor
from ...framework.defaults import default_session
from ...ops.differentiation import gradients
from ...ops.variables import Variable, trainable_variables

__all__ = ["ScipyOptimizerInterface"]


def _packed(arrays: Iterable[Any]) -> Array:
    return np.concatenate([np.ravel(x) for x in arrays], dtype=np.float64)


class ScipyOptimizerInterface:
    """`equalities` are held at zero and `inequalities` at zero or more.

    The other keyword arguments are those of `scipy.optimize.minimize`.
    """

    def __init__(
        self,
        loss: Any,
        var_list: Iterable[Variable] | None = None,
        equalities: Sequence[Any] | None = None,
        inequalities: Sequence[Any] | None = None,
        var_to_bounds: Mapping[Variable, tuple[Any, Any]] | None = None,
        **optimizer_kwargs: Any,
    ) -> None:
        if taken := optimizer_kwargs.keys() & {"jac", "callback", "bounds", "constraints"}:
            raise ValueError(
                f"ScipyOptimizerInterface sets {sorted(taken)} itself, from the graph and from "
                "step_callback, var_to_bounds, equalities and inequalities"
            )
        self.optimizer_kwargs, self._var_to_bounds = optimizer_kwargs, var_to_bounds
        self._vars = trainable_variables() if var_list is None else list(var_list)
        if not self._vars:
            raise ValueError("there are no variables to train")
        self._ends = np.cumsum([x.shape.num_elements() or 0 for x in self._vars])
        self._loss, self._loss_gradients = loss, self._gradients(loss)
        self._constraints = [
            (kind, x, self._gradients(x))
            for kind, tensors in (("eq", equalities), ("ineq", inequalities))
            for x in tensors or ()
        ]

    def _gradients(self, y: Any) -> list[Tensor]:
        return list(map(convert_to_tensor, gradients(y, self._vars, unconnected_gradients="zero")))

    def _unpacked(self, vector: Array) -> dict[Variable, Array]:
        return {
            x: part.astype(x.dtype.numpy).reshape(x.shape.as_list())
            for x, part in zip(self._vars, np.split(vector, self._ends[:-1]), strict=True)
        }

    def _bounds(self) -> Array | None:
        if (given := self._var_to_bounds) is None:
            return None
        sides = [
            _packed(
                np.broadcast_to(given[x][side] if x in given else free, x.shape.as_list())
                for x in self._vars
            )
            for side, free in enumerate([-np.inf, np.inf])
        ]
        return np.stack(sides, axis=1)

    def minimize(
        self,
        session: Any = None,
        feed_dict: Mapping[Any, Any] | None = None,
        fetches: Sequence[Any] | None = None,
        step_callback: Callable[[Array], Any] | None = None,
        loss_callback: Callable[..., Any] | None = None,
        **run_kwargs: Any,
    ) -> None:
        """Trial values are fed, so the variables change only when the search has ended."""
        import scipy.optimize
        from threadpoolctl import threadpool_limits

        session, extras = session or default_session(), list(fetches or ())

        def run(tensors: Any, vector: Array) -> Any:
            feeds = {**self._unpacked(vector), **(feed_dict or {})}
            return session.run(tensors, feeds, **run_kwargs)

        def loss_and_gradient(vector: Array) -> tuple[float, Array]:
            loss, *rest = run([self._loss, *self._loss_gradients, *extras], vector)
            if loss_callback is not None:
                loss_callback(*rest[len(self._vars) :])
            return float(loss.item()), _packed(rest[: len(self._vars)])

        def constraint(kind: str, value: Any, slopes: list[Tensor]) -> dict[str, Any]:
            return {
                "type": kind,
                "fun": lambda vector: _packed([run(value, vector)]),
                "jac": lambda vector: _packed(run(slopes, vector)),
            }

        # SciPy's own products are small, and their idle threads would spin on the step's cores.
        with threadpool_limits(1, "blas"):
            found = scipy.optimize.minimize(
                loss_and_gradient,
                _packed(session.run(self._vars)),
                jac=True,
                bounds=self._bounds(),
                constraints=[constraint(*each) for each in self._constraints],
                callback=step_callback,
                **{"method": "L-BFGS-B", **self.optimizer_kwargs},
            )
        for variable, value in self._unpacked(found.x).items():
            variable.load(value, session)
