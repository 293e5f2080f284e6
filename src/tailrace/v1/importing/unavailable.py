"""What stands for a node that tailrace cannot run, or will not: it fails when a run needs it."""

from __future__ import annotations

import contextlib
import functools
import importlib
import pkgutil
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

from tailrace.engine import Node, Type

from .. import errors
from ..framework import OP_TYPES, DType, Operation, TensorShape, as_dtype, define_special, dtypes
from ..framework.refusals import PACKAGE
from ..framework.signatures import SIGNATURES
from .source import Source

if TYPE_CHECKING:
    from ..runtime.lowering import Lowering

MOST_OUTPUTS = 10_000
LOOP_GRADIENT = (
    "it is part of TensorFlow's gradient of a loop, which tailrace does not import: call minimize "
    "or tf.gradients on the imported loss to build another"
)
_HOMES = "image io layers losses metrics nn ops sparse strings summary train"

# An op type that is special is handed the whole run, and may call Python. These do so only to
# compute their outputs from their inputs.
_HARMLESS_SPECIALS = (
    "Arguments Gradient If IsVariableInitialized Placeholder PlaceholderWithDefault Scan "
    "TensorArray Unavailable UninitializedVariables VariableV2 While "
    "AudioSummaryV2 HistogramSummary ImageSummary MergeSummary ScalarSummary TensorSummaryV2 "
    "DecodeBase64 DecodeCSV DecodeRaw EncodeBase64 StringToNumber "
    "DecodeBmp DecodeGif DecodeImage DecodeJpeg DecodePng EncodeJpeg EncodePng NonMaxSuppressionV3 "
    "AsString ReduceJoin StringJoin StringLength StringSplit StringSplitV2 Substr"
)
_REACHING_OUT = (
    "EagerPyFunc MatchingFiles PrintV2 PyFunc PyFuncStateless ReadFile Restore RestoreSlice "
    "RestoreTensor RestoreV2 Save SaveSlices SaveV2 WriteFile"
)
_DTYPE_LISTS = ("Tout", "output_types", "component_types", "dtypes", "Tcomponents")
_SINGLE_DTYPES = ("dtype", "out_type", "output_type", "elem_type", "DstT", "T")


@functools.cache
def _define_all() -> None:
    for home in _HOMES.split():
        package = importlib.import_module(f"{PACKAGE}.{home}")
        for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
            importlib.import_module(module.name)


def require(op_type: str) -> None:
    """Load an op type, and refuse it unless a file may use it."""
    if op_type not in OP_TYPES:
        _define_all()
    if op_type not in OP_TYPES or op_type in _REACHING_OUT.split():
        raise refusal(op_type)
    if OP_TYPES[op_type].special and op_type not in _HARMLESS_SPECIALS.split():
        raise refusal(op_type)


def refusal(op_type: str) -> NotImplementedError:
    if op_type in _REACHING_OUT.split():
        return NotImplementedError("a saved graph may not call Python, or read or write files")
    if op_type.startswith(("Stack", "TensorArrayGrad")):
        return NotImplementedError(LOOP_GRADIENT)
    return NotImplementedError("tailrace does not import this type of operation")


def _types(*_: Node, types: Sequence[Type], **__: str) -> Sequence[Type]:
    return types


@define_special("Unavailable", "*input:any", _types)
def _unavailable(lowering: Lowering, op: Operation) -> NoReturn:
    problem = f'this run needs the imported {op.attrs["original"]} "{op.name}", but '
    raise errors.UnimplementedError(None, op, op.location.annotate(problem + op.attrs["reason"]))


def guessed_types(source: Source, name: str, shapes: Sequence[TensorShape]) -> list[Type]:
    """Only TensorFlow knows an op type's outputs, but the file says enough to feed them."""
    attr = source.nodes[name].attr
    listed: Sequence[int] = next((attr[key].list.type for key in _DTYPE_LISTS if key in attr), [])
    single = next((attr[key].type for key in _SINGLE_DTYPES if key in attr), 0)
    numbers = dict(enumerate(listed)) | dict(_dtypes_expected(source, name))
    used = [source.input(*reader).output + 1 for reader in source.readers[name]]
    count = min(max(len(shapes), len(listed), *used, int(not listed)), MOST_OUTPUTS)
    return [
        Type(_dtype(numbers.get(i, single)).numpy, shapes[i].to_engine() if shapes[i:] else None)
        for i in range(count)
    ]


def _dtypes_expected(source: Source, name: str) -> Iterator[tuple[int, int]]:
    """For some outputs, the number of the dtype that a reader says it has."""
    for reader, position in source.readers[name]:
        node = source.nodes[reader]
        for key, at in SIGNATURES[node.op].typed.items() if node.op in SIGNATURES else ():
            if at == position and key in node.attr:
                yield source.input(reader, position).output, node.attr[key].type


def _dtype(number: Any) -> DType:
    """A handle, or whatever else tailrace has no dtype for, passes as a string."""
    with contextlib.suppress(TypeError):
        return as_dtype(number)
    return dtypes.string
