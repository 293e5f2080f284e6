"""Adam, with one thing changed."""

from __future__ import annotations

from ...train.optimizers import AdamOptimizer, RuleOptimizer

__all__ = ["LazyAdamOptimizer", "NadamOptimizer"]


class LazyAdamOptimizer(AdamOptimizer):
    """Leaves alone the rows that a sparse gradient lacks, so a step costs only those it has."""

    _apply_sparse_duplicate_indices = RuleOptimizer._apply_sparse_duplicate_indices


class NadamOptimizer(AdamOptimizer):
    """With Nesterov's momentum."""

    def _prepare(self) -> None:
        super()._prepare()
        self._attrs["use_nesterov"] = True
