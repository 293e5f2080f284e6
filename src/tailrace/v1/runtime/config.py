"""Devices and `tf.ConfigProto`. They place and schedule work, which changes no result here."""

from __future__ import annotations

import copy
from typing import Any, ClassVar, NamedTuple

__all__ = ["ConfigProto", "GPUOptions", "GraphOptions", "OptimizerOptions"]


class Options:
    """A fixed set of fields with defaults. A field that is not in the set is refused."""

    FIELDS: ClassVar[dict[str, Any]] = {}

    def __init__(self, **values: Any) -> None:
        vars(self).update(copy.deepcopy(self.FIELDS))
        for name, value in values.items():
            if name not in self.FIELDS:
                raise ValueError(self._lacks(name))
            if value is not None:
                setattr(self, name, value)

    def _lacks(self, name: str) -> str:
        return f"tailrace's {type(self).__name__} has no field {name!r}"

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(self._lacks(name))

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in self.FIELDS:
            raise AttributeError(self._lacks(name))
        vars(self)[name] = value

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in vars(self).items())
        return f"{type(self).__name__}({fields})"


class GPUOptions(Options):
    FIELDS: ClassVar = {
        "allocator_type": "",
        "allow_growth": False,
        "force_gpu_compatible": False,
        "per_process_gpu_memory_fraction": 0.0,
        "visible_device_list": "",
    }


class OptimizerOptions(Options):
    L0, L1 = -1, 0
    OFF, DEFAULT, ON_1, ON_2 = -1, 0, 1, 2
    FIELDS: ClassVar = {
        "do_common_subexpression_elimination": False,
        "do_constant_folding": False,
        "do_function_inlining": False,
        "global_jit_level": DEFAULT,
        "opt_level": L1,
    }


class GraphOptions(Options):
    FIELDS: ClassVar = {"infer_shapes": False, "optimizer_options": OptimizerOptions()}


class ConfigProto(Options):
    FIELDS: ClassVar = {
        "allow_soft_placement": False,
        "device_count": {},
        "gpu_options": GPUOptions(),
        "graph_options": GraphOptions(),
        "inter_op_parallelism_threads": 0,
        "intra_op_parallelism_threads": 0,
        "log_device_placement": False,
        "use_per_session_threads": False,
    }


class DeviceAttributes(NamedTuple):
    name: str
    device_type: str


def list_local_devices() -> list[DeviceAttributes]:
    return [DeviceAttributes("/device:CPU:0", "CPU")]
