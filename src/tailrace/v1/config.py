"""`tf.config`, which programs ask for graphics cards. A session here has only the CPU."""

import sys
from typing import NamedTuple

from .framework import refuse_missing_names

__all__ = ["experimental", "list_physical_devices"]


class PhysicalDevice(NamedTuple):
    name: str
    device_type: str


def list_physical_devices(device_type: str | None = None) -> list[PhysicalDevice]:
    return [PhysicalDevice("/physical_device:CPU:0", "CPU")] * (device_type in (None, "CPU"))


experimental = sys.modules[__name__]

refuse_missing_names(__name__)
