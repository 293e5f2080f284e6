"""Loading part of a model from a checkpoint."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from typing import Any

from tailrace import v1

__all__ = ["assign_from_checkpoint_fn"]


def assign_from_checkpoint_fn(
    model_path: str,
    var_list: Any,
    ignore_missing_vars: bool = False,
    reshape_variables: bool = False,
) -> Callable[[Any], None] | None:
    """A function of a session that restores the variables, or None if none of them was saved."""
    if not var_list:
        raise ValueError("assign_from_checkpoint_fn needs variables, but var_list is empty")
    named = dict(var_list) if isinstance(var_list, Mapping) else {x.op.name: x for x in var_list}
    if ignore_missing_vars:
        saved = v1.train.NewCheckpointReader(model_path).get_variable_to_shape_map()
        for name in sorted(named.keys() - saved.keys()):
            v1.logging.warning(
                "%s is not in the checkpoint %s, and stays as it is", name, model_path
            )
            del named[name]
    if not named:
        return None
    return functools.partial(v1.train.Saver(named, reshape_variables).restore, save_path=model_path)
