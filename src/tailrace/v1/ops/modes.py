"""Switches with which a program asks TensorFlow 2 to behave as 1. There is no other way here."""

__all__ = [
    "disable_control_flow_v2",
    "disable_eager_execution",
    "disable_resource_variables",
    "disable_tensor_equality",
    "disable_v2_behavior",
    "disable_v2_tensorshape",
    "executing_eagerly",
]


def disable_v2_behavior() -> None:
    """Graph mode is the only mode, so what this asks for holds already."""


disable_control_flow_v2 = disable_eager_execution = disable_v2_behavior
disable_resource_variables = disable_tensor_equality = disable_v2_tensorshape = disable_v2_behavior


def executing_eagerly() -> bool:
    return False
