"""Queue runners. They work when their queue is read, in the thread that reads it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from .. import errors
from ..framework import GraphKeys, add_to_collection, refuse_arguments
from ..framework.defaults import default_session
from ..io.queues import QueueBase
from ..runtime.session import Session
from ..runtime.steps import kept
from .coordinator import Coordinator

__all__ = ["QueueRunner", "add_queue_runner", "start_queue_runners"]


class QueueRunner:
    """Runs its operations in turn, each until it runs out of input, and then closes the queue."""

    def __init__(
        self,
        queue: QueueBase | None = None,
        enqueue_ops: Iterable[Any] | None = None,
        close_op: Any = None,
        cancel_op: Any = None,
        queue_closed_exception_types: tuple[type[Exception], ...] | None = None,
        queue_runner_def: Any = None,
        import_scope: str | None = None,
    ) -> None:
        refuse_arguments(
            "tf.train.QueueRunner", queue_runner_def=queue_runner_def, import_scope=import_scope
        )
        self.enqueue_ops = list(enqueue_ops or ())
        if not isinstance(queue, QueueBase) or not self.enqueue_ops:
            raise ValueError("a QueueRunner needs a queue and a list of operations that fill it")
        self.queue, self.name, queue.has_runner = queue, queue.name, True
        self.close_op = queue.close() if close_op is None else close_op
        self.cancel_op = queue.close(True) if cancel_op is None else cancel_op
        self.queue_closed_exception_types = queue_closed_exception_types or (
            errors.OutOfRangeError,
        )
        self.exceptions_raised: list[Exception] = []

    def create_threads(
        self,
        sess: Session,
        coord: Coordinator | None = None,
        daemon: bool = False,
        start: bool = False,
    ) -> list[Worker]:
        """One for each operation; none if the session has some at work already."""
        team = kept(sess, self, list[Worker])
        if any(worker.is_wanted() for worker in team):
            return []
        team[:] = [Worker(self, op, sess, coord, daemon) for op in self.enqueue_ops]
        if start:
            for worker in team:
                worker.start()
        return list(team)


class Worker:
    """Stands where TensorFlow has a thread. There is never anything to wait for."""

    def __init__(
        self,
        runner: QueueRunner,
        op: Any,
        session: Session,
        coord: Coordinator | None,
        daemon: bool,
    ) -> None:
        from .read_ahead import enqueuer

        self._runner, self._session, self._coord = runner, session, coord
        self._enqueue = enqueuer(session, op, runner.queue.lookahead)
        self.name, self.daemon = f"QueueRunnerThread-{runner.name}-{op.name}", daemon
        # A thread would have filled the queue by the time of a stop, and programs count on that.
        self._turns_after_stop = runner.queue.lookahead
        self._has_ended = False

    def start(self) -> None:
        self._runner.queue.contents(self._session).suppliers.append(self._supply)

    def is_alive(self) -> bool:
        return False

    def join(self, timeout: float | None = None) -> None:
        """Returns at once."""

    def is_wanted(self) -> bool:
        return not self._has_ended and not (self._coord and self._coord.should_stop())

    def _supply(self) -> bool:
        runner = self._runner
        if self not in (team := kept(self._session, runner, list[Worker])):
            return False
        self._turns_after_stop -= not self.is_wanted()
        if self._turns_after_stop < 0:
            self._session.run(runner.cancel_op)
            return False
        try:
            self._enqueue()
        except runner.queue_closed_exception_types:
            self._has_ended = True
            if all(worker._has_ended for worker in team):
                self._session.run(runner.close_op)
        except Exception as error:
            runner.exceptions_raised.append(error)
            raise
        return not self._has_ended


def add_queue_runner(qr: QueueRunner, collection: str = GraphKeys.QUEUE_RUNNERS) -> None:
    add_to_collection(collection, qr)


def start_queue_runners(
    sess: Any = None,
    coord: Coordinator | None = None,
    daemon: bool = True,
    start: bool = True,
    collection: str = GraphKeys.QUEUE_RUNNERS,
) -> list[Worker]:
    session = default_session() if sess is None else sess
    if hasattr(session, "should_stop"):  # A monitored session has started them itself.
        return []
    if not isinstance(session, Session):
        raise TypeError(f"sess must be a tf.Session, not {sess!r}")
    runners = session.graph.get_collection(collection)
    return [x for runner in runners for x in runner.create_threads(session, coord, daemon, start)]
