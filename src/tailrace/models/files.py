"""The model file: arrays in the safetensors format, and the rest as JSON in its header."""

from __future__ import annotations

import dataclasses
import functools
import itertools
import json
import math
import os
import types
import typing
import zlib
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from tailrace.datasets.dataset import Array, Layout
from tailrace.datasets.preprocessing import Preprocessing
from tailrace.drafts import write_atomically
from tailrace.executors import peers

from .history import Epoch, History
from .model import Model
from .settings import Settings
from .shapes import Layer, check_layers, weight_shapes

FORMAT, VERSION = "tailrace classifier", "1"
_hints = functools.cache(typing.get_type_hints)


def save(model: Model, path: str | os.PathLike[str]) -> None:
    """Whatever was at `path` stays as it was until the whole new file is there."""
    if os.path.exists(path) and not os.path.isfile(path):
        raise ValueError(f"cannot save the model as {os.fspath(path)}: it is not an ordinary file")
    layout, scaling = model.preprocessing.export()
    arrays = {f"preprocessing.{name}": array for name, array in scaling.items()}
    for number, layer in enumerate(model.layers):
        arrays |= {f"layers.{number}.{name}": array for name, array in layer._asdict().items()}
    # The library writes an array's memory as it lies.
    arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    parts = {
        "classes": model.classes,
        "preprocessing": layout,
        "settings": dataclasses.asdict(model.settings),
        "history": model.history._asdict(),
    }
    # A grid search may have given the settings NumPy's numbers.
    metadata = {name: json.dumps(part, default=np.generic.item) for name, part in parts.items()}
    metadata |= {"format": FORMAT, "format_version": VERSION}
    metadata["checksum"] = _checksum(metadata, arrays)
    peers.write_once(
        lambda: write_atomically(os.fspath(path), safetensors.numpy.save(arrays, metadata))
    )


def load(path: str | os.PathLike[str]) -> Model:
    """Reads numbers and text, and runs no code. Any other file is a ValueError that says why."""
    open(path, "rb").close()  # For Python's own errors about a missing file or a folder.
    try:
        return _model(*_read(os.fspath(path)))
    except ValueError as error:
        raise ValueError(f"cannot load {os.fspath(path)}: {error}") from None


def _read(path: str) -> tuple[dict[str, str], dict[str, Array]]:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata = dict(file.metadata() or {})
            if metadata.get("format") != FORMAT:
                raise ValueError("it is a safetensors file, but not a tailrace model")
            if (version := metadata.get("format_version")) != VERSION:
                raise ValueError(
                    f"it has format version {version}, and this tailrace reads version {VERSION}: "
                    "upgrade tailrace"
                )
            names = file.keys()
            arrays = {name: file.get_tensor(name) for name in names}
    except (safetensors.SafetensorError, AttributeError, OSError, TypeError) as error:
        raise ValueError(f"it is not a model file, or is damaged or cut short ({error})") from None
    if metadata.pop("checksum", None) != _checksum(metadata, arrays):
        raise ValueError("it is damaged: its content does not match its checksum")
    return metadata, arrays


def _checksum(metadata: Mapping[str, str], arrays: Mapping[str, Array]) -> str:
    """The format has none, and a damaged weight would give wrong answers in silence."""
    checksum = zlib.crc32(json.dumps(metadata, sort_keys=True).encode())
    for name, array in sorted(arrays.items()):
        checksum = zlib.crc32(f"{name} {array.dtype} {array.shape}".encode(), checksum)
        checksum = zlib.crc32(array.data, checksum)
    return f"{checksum:08x}"


def _model(metadata: Mapping[str, str], arrays: Mapping[str, Array]) -> Model:
    try:
        settings = Settings(**_fields(metadata["settings"]))
        classes = tuple(map(str, json.loads(metadata["classes"])))
        scaling = {name.removeprefix("preprocessing."): x for name, x in arrays.items()}
        preprocessing = Preprocessing.restore(json.loads(metadata["preprocessing"]), scaling)
        history = History(**_fields(metadata["history"]))
        history = history._replace(epochs=tuple(Epoch(*epoch) for epoch in history.epochs))
        _check_type("history", history, History)
        _check_preprocessing(preprocessing)
        if not (classes and (settings.is_linear or settings.activation)):
            raise ValueError("it has no classes, or no activation")
        if any(array.dtype.kind != "f" for array in arrays.values()):
            raise ValueError("one of its arrays does not hold real numbers")
        shapes = weight_shapes(settings, preprocessing, len(classes))
        layers = tuple(
            Layer(*(arrays[f"layers.{number}.{name}"] for name in Layer._fields))
            for number in range(len(shapes))
        )
        check_layers(layers, shapes)
    except (
        ArithmeticError,
        AttributeError,
        LookupError,
        RecursionError,
        TypeError,
        ValueError,
    ) as error:
        raise ValueError(f"its parts do not make a model ({repr(error)[:300]})") from None
    return Model(settings, classes, preprocessing, layers, history)


def _check_preprocessing(preprocessing: Preprocessing) -> None:
    layout = preprocessing.layout
    _check_type("preprocessing", layout, Layout)
    sides = layout.picture_shape or (layout.width,)
    if not (
        min(sides) > 0
        and math.prod(sides) == layout.width
        and not (layout.picture_shape and layout.categories)
        and all(0 <= at < layout.width and text for at, text in layout.categories.items())
        and preprocessing.seen.shape == (sum(map(len, layout.categories.values())),)
        and all(
            not part or len(part) == layout.width
            for part in (layout.columns, layout.units, layout.lowest, layout.highest)
        )
    ):
        raise ValueError(f"the preprocessing does not describe {layout.width} columns")


def _check_type(name: str, value: Any, hint: Any) -> None:
    """JSON can hold anything, and a wrong type would fail only when the model is used."""
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    inner: Iterable[tuple[str, Any, Any]] = ()
    if origin is types.UnionType:  # Of some type and None.
        fits, inner = True, [] if value is None else [(name, value, parts[0])]
    elif origin is typing.Literal:
        fits = value in parts
    elif origin is dict:
        fits, inner = True, ((name, item, tuple[parts]) for item in value.items())  # type: ignore[valid-type]
    elif origin is tuple:
        fits = isinstance(value, tuple) and (... in parts or len(value) == len(parts))
        hints = itertools.cycle(parts[:1] if ... in parts else parts)
        inner = ((name, item, next(hints)) for item in value) if fits else ()
    elif hint in (bool, int, float, str):
        fits = isinstance(value, int | float if hint is float else hint)
    else:
        fits, inner = True, ((key, getattr(value, key), x) for key, x in _hints(hint).items())
    if not fits:
        raise TypeError(f"{name} cannot be {value!r}")
    for item in inner:
        _check_type(*item)


def _fields(text: str) -> dict[str, Any]:
    return {name: tuple(x) if isinstance(x, list) else x for name, x in json.loads(text).items()}
