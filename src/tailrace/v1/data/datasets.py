"""`tf.data.Dataset`: a recipe for a stream, and the tensors whose values it needs."""

from __future__ import annotations

import functools
import itertools
import os
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NoReturn

import numpy as np

from tailrace.engine import Array
from tailrace.executors import settings

from ..framework import (
    Tensor,
    TensorShape,
    constant_value,
    convert_to_tensor,
    dtypes,
    graph_of,
    nest,
    refuse_arguments,
)
from ..framework.refusals import why_missing
from ..io.stacking import padded
from ..io.structure import Structure, as_components, leaves_like
from ..ops.random import seeds
from ..runtime.steps import Element, generator_of
from . import sources, streams
from .functions import ElementFunction, Opening
from .iterators import Iterator
from .streams import Item, Stream, elements

AUTOTUNE = -1


class Dataset:
    """`start(opening, *values)` makes the stream, given the values of the `arguments`.

    `inputs` are the datasets and functions that it uses, whose tensors are needed too.
    """

    def __init__(
        self,
        structure: Structure,
        start: Callable[..., Iterable[Item]],
        arguments: Sequence[Any] = (),
        inputs: Sequence[Dataset | ElementFunction] = (),
    ) -> None:
        self.structure, self._start = structure, start
        inherited = [tensor for x in inputs for tensor in x.captured]
        with graph_of([*inherited, *arguments]).as_default() as self.graph:
            self._arguments = list(map(convert_to_tensor, arguments))
        self.captured: list[Tensor] = list(dict.fromkeys([*inherited, *self._arguments]))

    def stream(self, opening: Opening) -> Stream:
        return iter(self._start(opening, *(opening.values[x] for x in self._arguments)))

    def _then(
        self,
        change: Callable[..., Iterable[Item]],
        *counts: Any,
        structure: Structure | None = None,
    ) -> Dataset:
        """`change` takes this dataset's stream, and integers."""
        return Dataset(
            structure or self.structure,
            lambda opening, *x: change(self.stream(opening), *map(int, x)),
            self._counts(*counts),
            [self],
        )

    def _counts(self, *values: Any) -> list[Tensor]:
        with self.graph.as_default():
            return list(map(sources.count, values))

    def _function(
        self, name: str, function: Any, tensors_of: Callable[[Any], Sequence[Tensor]]
    ) -> ElementFunction:
        with self.graph.as_default():
            return ElementFunction(f"Dataset.{name}", function, self.structure, tensors_of)

    @property
    def output_types(self) -> Any:
        return self.structure.each("dtype")

    @property
    def output_shapes(self) -> Any:
        return self.structure.each("shape")

    @property
    def output_classes(self) -> Any:
        return self.structure.each("kind")

    def __repr__(self) -> str:
        shapes = nest.map_structure(str, self.output_shapes)
        return f"<DatasetV1Adapter shapes: {shapes}, types: {self.output_types!r}>".replace("'", "")

    def __iter__(self) -> NoReturn:
        raise RuntimeError("a graph program reads a dataset through an iterator's get_next()")

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(why_missing(f"data.Dataset.{name}"))

    # Sources

    @staticmethod
    def from_tensors(tensors: Any) -> Dataset:
        structure, parts = as_components(tensors)
        return Dataset(structure, lambda _, *arrays: [arrays], parts)

    @staticmethod
    def from_tensor_slices(tensors: Any) -> Dataset:
        structure, parts = as_components(tensors)

        def start(opening: Opening, *columns: Array) -> list[Item]:
            if start not in opening.memory:  # Each epoch's rows must have the same source.
                opening.memory[start] = streams.slices(columns)
            return list(opening.memory[start])

        return Dataset(_sliced(structure), start, parts)

    @staticmethod
    def from_generator(
        generator: Callable[..., Iterable[Any]],
        output_types: Any,
        output_shapes: Any = None,
        args: Sequence[Any] | None = None,
    ) -> Dataset:
        if not callable(generator):
            raise TypeError(f"from_generator needs a function to call, not {generator!r}")
        structure = Structure.declared(output_types, output_shapes)
        return Dataset(
            structure, lambda _, *x: sources.generated(generator, structure, x), args or ()
        )

    @staticmethod
    def range(*args: Any) -> Dataset:
        if not 1 <= len(args) <= 3:
            raise ValueError(f"Dataset.range takes one to three arguments, not {len(args)}")
        return Dataset(
            Structure.declared(dtypes.int64, []),
            lambda _, *bounds: streams.counted(range(*bounds)),
            list(map(sources.count, args)),
        )

    @staticmethod
    def zip(datasets: Any) -> Dataset:
        parts = list(map(_dataset, nest.flatten(datasets)))
        form = tuple(datasets) if isinstance(datasets, list) else datasets
        structure = Structure(nest.pack_sequence_as(form, [x.structure.nested for x in parts]))
        return Dataset(
            structure, lambda opening: streams.zipped([x.stream(opening) for x in parts]), (), parts
        )

    @staticmethod
    def list_files(
        file_pattern: Any, shuffle: bool | None = None, seed: int | None = None
    ) -> Dataset:
        patterns = convert_to_tensor(file_pattern, dtypes.string)
        files = Dataset(sources.STRINGS, lambda _, x: sources.matching(x), [patterns])
        return files.shuffle(2**62, seed) if shuffle is None or shuffle else files

    # Order and number

    def repeat(self, count: Any = None) -> Dataset:
        def start(opening: Opening, count: Array) -> Stream:
            return streams.repeat(functools.partial(self.stream, opening), int(count))

        return Dataset(self.structure, start, self._counts(-1 if count is None else count), [self])

    def shuffle(
        self, buffer_size: Any, seed: Any = None, reshuffle_each_iteration: bool | None = None
    ) -> Dataset:
        """With a seed, each initialisation of the iterator starts the same orders again."""
        with self.graph.as_default():
            first, second = seeds(None if seed is None else 0).values()
        is_fresh = reshuffle_each_iteration is None or reshuffle_each_iteration

        def start(opening: Opening, size: Array, seed: Array) -> Stream:
            if start not in opening.memory:
                random = generator_of(first, second, int(seed))
                opening.memory[start] = random, random.integers(2**63)
            random, fixed = opening.memory[start]
            chosen = random if is_fresh else np.random.default_rng(fixed)
            return streams.shuffle(self.stream(opening), int(size), chosen)

        arguments = self._counts(buffer_size, 0 if seed is None else seed)
        return Dataset(self.structure, start, arguments, [self])

    def take(self, count: Any) -> Dataset:
        return self._then(streams.take, count)

    def skip(self, count: Any) -> Dataset:
        return self._then(streams.skip, count)

    def shard(self, num_shards: Any, index: Any) -> Dataset:
        return self._then(streams.shard, num_shards, index)

    def enumerate(self, start: Any = 0) -> Dataset:
        with self.graph.as_default():
            return Dataset.zip((Dataset.range(start, 2**63 - 1), self))

    def concatenate(self, dataset: Dataset) -> Dataset:
        self.structure.require_same_types(other := _dataset(dataset).structure)
        pairs = zip(self.structure.components, other.components, strict=True)
        shapes = [a.shape.most_specific_compatible_shape(b.shape) for a, b in pairs]
        return Dataset(
            self.structure.with_shapes(shapes),
            lambda opening: itertools.chain(self.stream(opening), dataset.stream(opening)),
            inputs=[self, dataset],
        )

    def prefetch(self, buffer_size: Any) -> Dataset:
        """Elements are made when they are asked for: a thread would only contend for the GIL."""
        return self

    def cache(self, filename: str = "") -> Dataset:
        refuse_arguments("Dataset.cache", filename=filename or None)

        def start(opening: Opening) -> Iterable[Item]:
            keep = functools.partial(opening.memory.__setitem__, start)
            found: list[Item] | None = opening.memory.get(start)
            return streams.remember(self.stream(opening), keep) if found is None else found

        return Dataset(self.structure, start, inputs=[self])

    # Batches

    def batch(self, batch_size: Any, drop_remainder: Any = False) -> Dataset:
        def start(stream: Stream, size: int, drops: int) -> Stream:
            sparse = self.structure.sparse
            return (streams.batch_of(x, sparse) for x in streams.groups(stream, size, bool(drops)))

        structure = self.structure.reshaped(_rows(batch_size, drop_remainder).concatenate)
        return self._then(start, batch_size, drop_remainder, structure=structure)

    def padded_batch(
        self,
        batch_size: Any,
        padded_shapes: Any,
        padding_values: Any = None,
        drop_remainder: Any = False,
    ) -> Dataset:
        self.structure.require_dense("padded_batch")
        form, components = self.structure.nested, self.structure.components
        with self.graph.as_default():
            shapes = list(map(sources.padded_shape, components, leaves_like(form, padded_shapes)))
            given = [] if padding_values is None else leaves_like(form, padding_values)
            fillers = list(map(convert_to_tensor, given, self.structure.dtypes))

        def start(opening: Opening, size: Array, drops: Array, *rest: Array) -> Stream:
            dims = [x.tolist() for x in rest[: len(shapes)]]
            values = rest[len(shapes) :] or [None] * len(shapes)
            for group in streams.groups(self.stream(opening), int(size), bool(drops)):
                yield list(map(padded, zip(*elements(group), strict=True), dims, values))

        rows = _rows(batch_size, drop_remainder)
        structure = self.structure.with_shapes(rows.concatenate(known) for _, known in shapes)
        arguments = [*self._counts(batch_size, drop_remainder), *(x for x, _ in shapes), *fillers]
        return Dataset(structure, start, arguments, [self])

    def unbatch(self) -> Dataset:
        return self._then(
            lambda stream: (item for x in elements(stream) for item in streams.slices(x)),
            structure=_sliced(self.structure),
        )

    # Functions

    def apply(self, transformation_func: Callable[[Dataset], Dataset]) -> Dataset:
        return _dataset(transformation_func(self))

    def map(
        self,
        map_func: Callable[..., Any],
        num_parallel_calls: Any = None,
        output_buffer_size: Any = None,
        num_threads: Any = None,
    ) -> Dataset:
        """The last two arguments are `contrib.data`'s. Only pictures are decoded in parallel."""
        structures = []

        def tensors_of(returned: Any) -> list[Tensor]:
            # Here alone a list is a tuple, since that is what `tf.py_func` gives.
            structure, parts = as_components(
                tuple(returned) if isinstance(returned, list) else returned
            )
            structures.append(structure)
            return parts

        function = self._function("map", map_func, tensors_of)
        calls = num_threads if num_parallel_calls is None else num_parallel_calls

        def start(opening: Opening, asked: Array) -> Stream:
            most = settings.threads()
            threads = most if asked == AUTOTUNE else min(int(asked), most)
            return function.map(opening, self.stream(opening), threads)

        if calls is None:
            return Dataset(
                structures[0], lambda x: function.map(x, self.stream(x)), inputs=[self, function]
            )
        return Dataset(structures[0], start, self._counts(calls), [self, function])

    def filter(self, predicate: Callable[..., Any]) -> Dataset:
        def tensors_of(returned: Any) -> list[Tensor]:
            keeps = convert_to_tensor(returned)
            if keeps.dtype != dtypes.bool or keeps.shape.rank not in (0, None):
                raise ValueError(f"a filter's predicate must give one boolean, not {keeps!r}")
            return [keeps]

        function = self._function("filter", predicate, tensors_of)

        def start(opening: Opening) -> Stream:
            call = function.bind(opening)
            return (x for x in elements(self.stream(opening)) if call(x)[0].item())

        return Dataset(self.structure, start, inputs=[self, function])

    def flat_map(self, map_func: Callable[..., Dataset]) -> Dataset:
        return self._expanded("flat_map", map_func, itertools.chain.from_iterable)

    def interleave(
        self,
        map_func: Callable[..., Dataset],
        cycle_length: Any = AUTOTUNE,
        block_length: Any = 1,
        num_parallel_calls: Any = None,
    ) -> Dataset:
        length = os.cpu_count() if cycle_length is AUTOTUNE else cycle_length
        return self._expanded("interleave", map_func, streams.interleave, length, block_length)

    def _expanded(
        self, name: str, map_func: Any, merge: Callable[..., Stream], *counts: Any
    ) -> Dataset:
        """The function builds a dataset once; each element gives its tensors new values."""
        built: list[Dataset] = []

        def tensors_of(returned: Any) -> list[Tensor]:
            built.append(_dataset(returned))
            return built[0].captured

        def start(opening: Opening, *counts: Array) -> Stream:
            def inner(element: Element) -> Stream:
                values = dict(zip(built[0].captured, call(element), strict=True))
                return built[0].stream(Opening(opening.session, values, {}))

            call = function.bind(opening)
            return merge(map(inner, elements(self.stream(opening))), *map(int, counts))

        function = self._function(name, map_func, tensors_of)
        return Dataset(built[0].structure, start, self._counts(*counts), [self, function])

    # Iterators

    def make_one_shot_iterator(self) -> Iterator:
        return Iterator(self.structure, self.graph, one_shot=self)

    def make_initializable_iterator(self, shared_name: str | None = None) -> Iterator:
        refuse_arguments("make_initializable_iterator", shared_name=shared_name or None)
        return Iterator(self.structure, self.graph, initial=self)


def _dataset(value: Any) -> Dataset:
    if not isinstance(value, Dataset):
        raise TypeError(f"expected a tf.data.Dataset, but got {value!r}")
    return value


def _rows(batch_size: Any, drop_remainder: Any) -> TensorShape:
    return TensorShape([constant_value(batch_size) if constant_value(drop_remainder) else None])


def _sliced(structure: Structure) -> Structure:
    structure.require_dense("slicing a dataset")
    shapes = structure.shapes
    rows = {x.as_list()[0] for x in shapes if x.rank} - {None}
    if len(rows) > 1 or any(x.rank == 0 for x in shapes):
        listed = ", ".join(map(str, shapes))
        raise ValueError(f"can only slice tensors with equally many rows, not the shapes {listed}")
    return structure.reshaped(lambda shape: shape[1:])
