"""Protocol buffer classes. TensorBoard ships most of TensorFlow's; the rest are declared here."""

from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError
from tensorboard.compat.proto import meta_graph_pb2, tensor_pb2, tensor_shape_pb2, versions_pb2

from .encoding import DamagedFile

_SHAPE, _VERSIONS = "tensorboard.TensorShapeProto", "tensorboard.VersionDef"

# Each message's fields, numbered from 1. A star marks a repeated one, a bar those of which only
# one is set, and braces a map from strings.
_FIELDS = {
    "Extent": "start:int64 length:int64",
    "TensorSliceProto": "*extent:Extent",
    "BundleHeaderProto": f"num_shards:int32 endianness:int32 version:{_VERSIONS}",
    "BundleEntryProto": f"dtype:int32 shape:{_SHAPE} shard_id:int32 offset:int64 size:int64 "
    "crc32c:fixed32 *slices:TensorSliceProto",
    "SavedSliceMeta": f"name:string shape:{_SHAPE} type:int32 *slice:TensorSliceProto",
    "SavedTensorSliceMeta": f"*tensor:SavedSliceMeta versions:{_VERSIONS}",
    "SavedSlice": "name:string slice:TensorSliceProto data:tensorboard.TensorProto",
    "SavedTensorSlices": "meta:SavedTensorSliceMeta data:SavedSlice",
    "CheckpointState": "model_checkpoint_path:string *all_model_checkpoint_paths:string "
    "*all_model_checkpoint_timestamps:double last_preserved_timestamp:double",
    "BytesList": "*value:bytes",
    "FloatList": "*value:float",
    "Int64List": "*value:int64",
    "Feature": "|bytes_list:BytesList |float_list:FloatList |int64_list:Int64List",
    "Features": "*feature:{Feature}",
    "FeatureList": "*feature:Feature",
    "FeatureLists": "*feature_list:{FeatureList}",
    "Example": "features:Features",
    "SequenceExample": "context:Features feature_lists:FeatureLists",
    "SavedModel": "saved_model_schema_version:int64 *meta_graphs:tensorboard.MetaGraphDef",
}


def _add_fields(message: Any, fields: str) -> None:
    for number, word in enumerate(fields.split(), 1):
        label, kind = word.split(":")
        field = message.field.add(name=label.lstrip("*|"), number=number)
        field.label = field.LABEL_REPEATED if label[0] == "*" else field.LABEL_OPTIONAL
        if label[0] == "|":
            field.oneof_index = 0
        if kind[0] == "{":
            name = f"{field.name.title().replace('_', '')}Entry"
            entry = message.nested_type.add(name=name, options={"map_entry": True})
            _add_fields(entry, f"key:string value:{kind.strip('{}')}")
            kind = name
        if kind.islower():
            field.type = field.Type.Value(f"TYPE_{kind.upper()}")
        else:
            field.type, field.type_name = field.TYPE_MESSAGE, kind
    if "|" in fields:
        message.oneof_decl.add(name="kind")


def _declare() -> dict[str, Any]:
    file = descriptor_pb2.FileDescriptorProto(
        name="tailrace/messages.proto",
        package="tailrace",
        syntax="proto3",
        dependency=[
            x.DESCRIPTOR.name for x in (meta_graph_pb2, tensor_pb2, tensor_shape_pb2, versions_pb2)
        ],
    )
    for name, fields in _FIELDS.items():
        _add_fields(file.message_type.add(name=name), fields)
    added = descriptor_pool.Default().AddSerializedFile(file.SerializeToString())
    return {x: message_factory.GetMessageClass(added.message_types_by_name[x]) for x in _FIELDS}


CLASSES = _declare()
BundleHeaderProto, BundleEntryProto = CLASSES["BundleHeaderProto"], CLASSES["BundleEntryProto"]
SavedTensorSlices, CheckpointState = CLASSES["SavedTensorSlices"], CLASSES["CheckpointState"]
SavedModel = CLASSES["SavedModel"]


def parse(message_class: Any, data: bytes) -> Any:
    try:
        return message_class.FromString(data)
    except DecodeError as error:
        raise DamagedFile(str(error)) from None


def parse_text(message_class: Any, data: bytes) -> Any:
    """As in TensorFlow, a field that is given twice has its last value."""
    from google.protobuf import text_format

    try:
        return text_format.Merge(data.decode(), message_class())
    except (RecursionError, ValueError, text_format.ParseError) as error:
        raise DamagedFile(str(error)[:200]) from None
