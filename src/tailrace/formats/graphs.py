"""Files that hold a graph: a GraphDef, a MetaGraphDef or a SavedModel, each binary or as text."""

import contextlib
import errno
import os
from typing import Any

from tensorboard.compat.proto.graph_pb2 import GraphDef
from tensorboard.compat.proto.meta_graph_pb2 import MetaGraphDef

from .encoding import DamagedFile
from .limits import LARGEST_MESSAGE
from .messages import SavedModel, parse, parse_text

SAVED_MODEL_FILES = ("saved_model.pb", "saved_model.pbtxt")
KINDS = (SavedModel, MetaGraphDef, GraphDef)


def read_graph_file(path: str, *kinds: Any) -> Any:
    """The file as the first of these message classes that it is. No format has a signature."""
    with open(path, "rb") as file:
        if os.fstat(file.fileno()).st_size > LARGEST_MESSAGE:
            raise DamagedFile(f"no graph's file has over {LARGEST_MESSAGE:,} bytes")
        data = file.read()
    for reader in (parse, parse_text):
        for kind in kinds:
            with contextlib.suppress(DamagedFile):
                if _holds_nodes(message := reader(kind, data)):
                    return message
    names = " or a ".join(kind.DESCRIPTOR.name for kind in kinds)
    raise DamagedFile(f"it is not a {names}, or it is cut short")


def _holds_nodes(message: Any) -> bool:
    """Other bytes often parse too, as fields that the message does not know."""
    if isinstance(message, SavedModel):
        return bool(message.meta_graphs) and all(map(_holds_nodes, message.meta_graphs))
    nodes = (message.graph_def if isinstance(message, MetaGraphDef) else message).node
    return bool(nodes) and all(node.name and node.op for node in nodes)


def saved_model_file(folder: str) -> str | None:
    return next(filter(os.path.isfile, (os.path.join(folder, x) for x in SAVED_MODEL_FILES)), None)


def read_saved_model(folder: str) -> Any:
    path = saved_model_file(folder)
    if path is None:
        raise FileNotFoundError(errno.ENOENT, f"No {' or '.join(SAVED_MODEL_FILES)} in", folder)
    return read_graph_file(path, SavedModel)


def variables_prefix(folder: str) -> str:
    """The checkpoint of a SavedModel."""
    return os.path.join(folder, "variables", "variables")
