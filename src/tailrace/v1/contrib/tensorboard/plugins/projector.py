"""Tells TensorBoard's projector which saved variables are embeddings."""

from typing import Any

from tensorboard.plugins.projector.projector_config_pb2 import (
    EmbeddingInfo,
    ProjectorConfig,
    SpriteMetadata,
)

from ....summary import FileWriter
from ....train.graph_files import write_graph

__all__ = ["EmbeddingInfo", "ProjectorConfig", "SpriteMetadata", "visualize_embeddings"]


def visualize_embeddings(summary_writer: FileWriter | str, config: Any) -> None:
    """TensorBoard's own function takes the folder in place of a writer, so this one does too."""
    folder = (
        summary_writer.get_logdir() if isinstance(summary_writer, FileWriter) else summary_writer
    )
    write_graph(config, folder, "projector_config.pbtxt")
