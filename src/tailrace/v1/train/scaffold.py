"""Gets a session ready: restored from a checkpoint if there is one, else initialised."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Self

from .. import logging
from ..framework import Graph, GraphKeys, Operation, get_default_graph, refuse_arguments
from ..ops.control import group
from ..ops.variables import (
    global_variables,
    global_variables_initializer,
    local_variables_initializer,
    report_uninitialized_variables,
)
from ..runtime.session import Session
from ..summary.operations import merge_all
from .checkpoint_state import get_checkpoint_state
from .saver import Saver

__all__ = ["ChiefSessionCreator", "Scaffold", "SessionCreator"]


class Scaffold:
    """The parts that are not given come from the graph's collections, or are built."""

    def __init__(
        self,
        init_op: Any = None,
        init_feed_dict: Any = None,
        init_fn: Callable[[Scaffold, Session], Any] | None = None,
        ready_op: Any = None,
        ready_for_local_init_op: Any = None,
        local_init_op: Any = None,
        summary_op: Any = None,
        saver: Any = None,
        copy_from_scaffold: Scaffold | None = None,
    ) -> None:
        self.init_op, self.init_feed_dict, self._init_fn = init_op, init_feed_dict, init_fn
        self.ready_op, self.ready_for_local_init_op = ready_op, ready_for_local_init_op
        self.local_init_op, self.summary_op, self.saver = local_init_op, summary_op, saver
        for name, value in vars(copy_from_scaffold or self).items():
            if getattr(self, name) is None:
                setattr(self, name, value)

    def init_fn(self, session: Session) -> None:
        if self._init_fn:
            self._init_fn(self, session)

    def finalize(self) -> Self:
        """Fill in what is missing, and close the default graph."""
        for name in PARTS:
            if getattr(self, name) is None:
                setattr(self, name, default_part(name))
        self.saver.build()
        get_default_graph().finalize()
        return self

    @staticmethod
    def get_or_default(
        arg_name: str, collection_key: str, default_constructor: Callable[[], Any]
    ) -> Any:
        graph = get_default_graph()
        if len(found := graph.get_collection(collection_key)) > 1:
            raise RuntimeError(
                f"the collection {collection_key!r} has several items: pass {arg_name}"
            )
        if found:
            return found[0]
        if (made := default_constructor()) is not None:
            graph.add_to_collection(collection_key, made)
        return made

    @staticmethod
    def default_local_init_op() -> Operation:
        tables = get_default_graph().get_collection(GraphKeys.TABLE_INITIALIZERS)
        return group(local_variables_initializer(), tables)

    def session(
        self,
        graph: Graph,
        master: str,
        config: Any,
        folder: str | None,
        checkpoint: str | None = None,
    ) -> Session:
        """A new session whose variables all have values."""
        session = Session(master, graph, config)
        if self.saver and not checkpoint and (state := folder and get_checkpoint_state(folder)):
            checkpoint = state.model_checkpoint_path
            self.saver.recover_last_checkpoints(state.all_model_checkpoint_paths)
        if self.saver and checkpoint:
            logging.info("Restoring parameters from %s", checkpoint)
            self.saver.restore(session, checkpoint)
        else:
            if self.init_op is not None:
                session.run(self.init_op, self.init_feed_dict)
            self.init_fn(session)
        if self.local_init_op is not None:
            _require_ready(session, self.ready_for_local_init_op)
            session.run(self.local_init_op)
        _require_ready(session, self.ready_op)
        return session


PARTS: dict[str, tuple[str, Callable[[], Any]]] = {
    "init_op": (GraphKeys.INIT_OP, global_variables_initializer),
    "ready_op": (GraphKeys.READY_OP, report_uninitialized_variables),
    "ready_for_local_init_op": (
        "ready_for_local_init_op",
        lambda: report_uninitialized_variables(global_variables()),
    ),
    "local_init_op": (GraphKeys.LOCAL_INIT_OP, Scaffold.default_local_init_op),
    "summary_op": (GraphKeys.SUMMARY_OP, merge_all),
    "saver": (GraphKeys.SAVERS, lambda: Saver(allow_empty=True)),
}


def default_part(name: str) -> Any:
    return Scaffold.get_or_default(name, *PARTS[name])


def _require_ready(session: Session, report: Any) -> None:
    names = None if report is None else session.run(report)
    if names is not None and names.size:
        listed = ", ".join(name.decode() for name in names)
        raise RuntimeError(f"neither a checkpoint nor the init_op gave a value to: {listed}")


def require_chief(function: str, is_chief: bool) -> None:
    """Any other worker would wait for a chief in another process."""
    refuse_arguments(function, is_chief=None if is_chief else "False")


class SessionCreator:
    def create_session(self) -> Session:
        raise NotImplementedError("a subclass of SessionCreator must define create_session")


class ChiefSessionCreator(SessionCreator):
    def __init__(
        self,
        scaffold: Scaffold | None = None,
        master: str = "",
        config: Any = None,
        checkpoint_dir: str | None = None,
        checkpoint_filename_with_path: str | None = None,
    ) -> None:
        if checkpoint_dir and checkpoint_filename_with_path:
            raise ValueError("give checkpoint_dir or checkpoint_filename_with_path, not both")
        self._scaffold = scaffold or Scaffold()
        self._arguments = master, config, checkpoint_dir, checkpoint_filename_with_path

    def create_session(self) -> Session:
        return self._scaffold.finalize().session(get_default_graph(), *self._arguments)
