"""`tf.RunOptions` and `tf.RunMetadata`. Operations are fused, so a trace times the run as one."""

import time
from collections.abc import Callable
from typing import Any

from tensorboard.compat.proto.config_pb2 import RunMetadata, RunOptions

from ..framework import refuse_arguments

__all__ = ["RunMetadata", "RunOptions"]

DEVICE = "/job:localhost/replica:0/task:0/device:CPU:0"
_UNDERSTOOD = ("trace_level", "report_tensor_allocations_upon_oom", "inter_op_thread_pool")


def traced(run: Callable[[], Any], options: Any, metadata: Any) -> Any:
    options = RunOptions() if options is None else options
    if not isinstance(options, RunOptions):
        raise TypeError(f"options must be a tf.RunOptions, not {options!r}")
    unknown = {x.name: value for x, value in options.ListFields() if x.name not in _UNDERSTOOD}
    refuse_arguments("tf.RunOptions", **unknown)
    start = time.time_ns() // 1000
    result = run()
    if metadata is not None:
        metadata.Clear()
        if options.trace_level:
            device = metadata.step_stats.dev_stats.add(device=DEVICE)
            step = device.node_stats.add(node_name="_SOURCE", all_start_micros=start)
            step.op_end_rel_micros = step.all_end_rel_micros = time.time_ns() // 1000 - start
    return result
