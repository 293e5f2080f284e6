"""What programs import from TensorFlow's inner modules, and that has no public name."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

import numpy as np

from tailrace import v1
from tailrace.datasets import mnist
from tailrace.datasets.idx import read_idx
from tailrace.engine import Array

from .examples.tutorials.mnist import input_data
from .framework import Dimension, TensorShape
from .framework import constant_value as constant_value
from .io import gfile

# tensor_shape

as_shape = TensorShape


def as_dimension(value: Any) -> Dimension:
    return Dimension(value)


def scalar() -> TensorShape:
    return TensorShape([])


def vector(length: int | None) -> TensorShape:
    return TensorShape([length])


def matrix(rows: int | None, cols: int | None) -> TensorShape:
    return TensorShape([rows, cols])


def unknown_shape(rank: int | None = None) -> TensorShape:
    return TensorShape(None if rank is None else [None] * rank)


# smart_cond and layers.utils


def smart_cond(
    pred: Any, true_fn: Callable[[], Any], false_fn: Callable[[], Any], name: str | None = None
) -> Any:
    """`cond`, which builds only one branch if the choice is known already."""
    known = v1.get_static_value(pred)
    if known is None:
        return v1.cond(pred, true_fn, false_fn, name=name)
    return true_fn() if known else false_fn()


# control_flow_ops


def with_dependencies(dependencies: Any, output_tensor: Any, name: str | None = None) -> Any:
    with v1.control_dependencies(dependencies):
        return v1.identity(output_tensor, name or "control_dependency")


# file_io

FileIO, file_exists, is_directory, stat = gfile.GFile, gfile.exists, gfile.isdir, gfile.stat
copy, rename, delete_file, delete_recursively = gfile.copy, gfile.rename, gfile.remove, gfile.rmtree
create_dir, recursive_create_dir = gfile.mkdir, gfile.makedirs
get_matching_files, list_directory = gfile.glob, gfile.listdir


def read_file_to_string(filename: str, binary_mode: bool = False) -> Any:
    with FileIO(filename, "rb" if binary_mode else "r") as file:
        return file.read()


def write_string_to_file(filename: str, file_content: str | bytes) -> None:
    with FileIO(filename, "w") as file:
        file.write(file_content)


# inspect_checkpoint


def print_tensors_in_checkpoint_file(
    file_name: str, tensor_name: str | None, all_tensors: bool, all_tensor_names: bool = False
) -> None:
    reader = v1.train.NewCheckpointReader(file_name)
    if all_tensors or all_tensor_names:
        names = sorted(reader.get_variable_to_shape_map())
    elif tensor_name:
        names = [tensor_name]
    else:
        print(reader.debug_string().decode())
        return
    for name in names:
        print("tensor_name: ", name)
        if all_tensors or not all_tensor_names:
            print(reader.get_tensor(name))


# contrib.learn.datasets


def maybe_download(filename: str, work_directory: str, source_url: str) -> str:
    """The path of the file in that folder, or else of the shipped copy of one of MNIST's."""
    path = os.path.join(work_directory, filename)
    if os.path.exists(path):
        return path
    if filename in mnist.USUAL_NAMES.values() and source_url.endswith(f"/mnist/{filename}"):
        return os.path.join(mnist.SHIPPED_FOLDER, filename)
    raise FileNotFoundError(f"tailrace downloads nothing: fetch {source_url} to {path}")


def extract_images(f: Any) -> Array:
    """`f` is an open file."""
    return np.array(read_idx(f.name)[..., None])


def extract_labels(f: Any, one_hot: bool = False, num_classes: int = 10) -> Array:
    labels = np.array(read_idx(f.name))
    return dense_to_one_hot(labels, num_classes) if one_hot else labels


def dense_to_one_hot(labels_dense: Array, num_classes: int) -> Array:
    return v1.keras.utils.to_categorical(labels_dense, num_classes, np.float64)


def load_dataset(name: str) -> Any:
    if name != "mnist":
        raise ValueError(f"tailrace ships only the data set 'mnist', not {name!r}")
    return input_data.read_data_sets("MNIST-data")
