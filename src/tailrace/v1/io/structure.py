"""The form of an input's elements: how their components nest, and the type of each."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..framework import DType, Tensor, TensorShape, as_dtype, convert_to_tensor, dtypes, nest
from ..framework.sparse_tensor import SparseTensor, SparseTensorValue


@dataclass(frozen=True)
class Component:
    dtype: DType
    shape: TensorShape
    kind: type = Tensor

    def parts(self) -> list[tuple[DType, TensorShape]]:
        if self.kind is not SparseTensor:
            return [(self.dtype, self.shape)]
        rank = self.shape.rank
        shapes = map(TensorShape, [[None, rank], [None], [rank]])
        return list(zip([dtypes.int64, self.dtype, dtypes.int64], shapes, strict=True))


class Structure:
    """Nested components. An element is a flat list of arrays: three for a sparse component."""

    def __init__(self, nested: Any) -> None:
        self.nested = nested
        self.components: list[Component] = nest.flatten(nested)
        self.dtypes: list[DType] = []
        self.shapes: list[TensorShape] = []
        self.sparse: list[int] = []  # Where each sparse component starts.
        for component in self.components:
            self.sparse += [len(self.dtypes)] * (component.kind is SparseTensor)
            for dtype, shape in component.parts():
                self.dtypes.append(dtype)
                self.shapes.append(shape)

    @classmethod
    def declared(cls, types: Any, shapes: Any = None, classes: Any = None) -> Structure:
        listed = [as_dtype(x).base_dtype for x in nest.flatten(types)]
        sizes = [None] * len(listed) if shapes is None else leaves_like(types, shapes)
        kinds = [Tensor] * len(listed) if classes is None else leaves_like(types, classes)
        components = map(Component, listed, map(TensorShape, sizes), kinds)
        return cls(nest.pack_sequence_as(types, components))

    def each(self, attribute: str) -> Any:
        return nest.map_structure(lambda x: getattr(x, attribute), self.nested)

    def with_shapes(self, shapes: Iterable[TensorShape]) -> Structure:
        pairs = zip(self.components, shapes, strict=True)
        components = [Component(x.dtype, shape, x.kind) for x, shape in pairs]
        return Structure(nest.pack_sequence_as(self.nested, components))

    def reshaped(self, change: Callable[[TensorShape], TensorShape]) -> Structure:
        return self.with_shapes(change(x.shape) for x in self.components)

    def pack(self, tensors: Sequence[Tensor]) -> Any:
        rest = iter(tensors)
        leaves = [
            SparseTensor(next(rest), next(rest), next(rest))
            if x.kind is SparseTensor
            else next(rest)
            for x in self.components
        ]
        return nest.pack_sequence_as(self.nested, leaves)

    def require_dense(self, purpose: str) -> None:
        if self.sparse:
            raise TypeError(f"{purpose} takes no SparseTensor: use tf.sparse_tensor_to_dense first")

    def require_same_types(self, other: Structure) -> None:
        nest.assert_same_structure(self.nested, other.nested, check_types=False)
        if (self.dtypes, self.sparse) != (other.dtypes, other.sparse):
            raise TypeError(
                f"expected elements of {self.each('dtype')}, but got {other.each('dtype')}"
            )


def as_components(value: Any) -> tuple[Structure, list[Tensor]]:
    """Only tuples and dicts nest: as in TensorFlow, a list becomes one tensor."""
    nested = _converted(value)
    structure = nest.map_structure(
        lambda x: Component(x.dtype.base_dtype, x.shape, type(x)), nested
    )
    parts = [x.parts() if isinstance(x, SparseTensor) else x for x in nest.flatten(nested)]
    return Structure(structure), nest.flatten(parts)


def _converted(value: Any) -> Any:
    if isinstance(value, SparseTensor | SparseTensorValue):
        return SparseTensor.from_value(value)
    if isinstance(value, Mapping):
        return {key: _converted(part) for key, part in value.items()}
    if isinstance(value, tuple):
        parts = map(_converted, value)
        return type(value)(*parts) if hasattr(value, "_fields") else tuple(parts)
    return convert_to_tensor(value)


def leaves_like(form: Any, value: Any) -> list[Any]:
    """The parts of `value` that stand where `form` has its leaves, whatever those parts are."""
    if not nest.is_sequence(form):
        return [value]
    if isinstance(form, Mapping):
        if isinstance(value, Mapping) and form.keys() == value.keys():
            return [x for key in sorted(form) for x in leaves_like(form[key], value[key])]
    elif isinstance(value, list | tuple) and len(value) == len(form):
        return [x for pair in zip(form, value, strict=True) for x in leaves_like(*pair)]
    raise TypeError(f"expected the structure {form}, but got {value!r:.200}")
