"""`tf.train.Supervisor`, which saves and writes summaries from threads of its own."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ..framework import Graph, GraphKeys, get_default_graph, refuse_arguments
from ..runtime.session import Session
from ..summary.writer import FileWriter, SessionLog
from .coordinator import Coordinator, LooperThread
from .graph_files import write_graph
from .hooks import report_speed
from .scaffold import Scaffold, default_part, require_chief
from .session_run_hook import SecondOrStepTimer
from .steps import get_global_step

__all__ = ["Supervisor"]


class Supervisor:
    """For each part, `USE_DEFAULT` asks for the usual one and None for none."""

    USE_DEFAULT: Any = 0

    def __init__(
        self,
        graph: Graph | None = None,
        ready_op: Any = USE_DEFAULT,
        ready_for_local_init_op: Any = USE_DEFAULT,
        is_chief: bool = True,
        init_op: Any = USE_DEFAULT,
        init_feed_dict: Any = None,
        local_init_op: Any = USE_DEFAULT,
        logdir: str | None = None,
        summary_op: Any = USE_DEFAULT,
        saver: Any = USE_DEFAULT,
        global_step: Any = USE_DEFAULT,
        save_summaries_secs: float | None = 120,
        save_model_secs: float | None = 600,
        recovery_wait_secs: float = 30,
        stop_grace_secs: float = 120,
        checkpoint_basename: str = "model.ckpt",
        session_manager: Any = None,
        summary_writer: Any = USE_DEFAULT,
        init_fn: Callable[[Session], Any] | None = None,
        local_init_run_options: Any = None,
    ) -> None:
        require_chief("tf.train.Supervisor", is_chief)
        refuse_arguments(
            "tf.train.Supervisor",
            session_manager=session_manager,
            local_init_run_options=local_init_run_options,
        )

        def part(name: str, given: Any) -> Any:
            return default_part(name) if given is self.USE_DEFAULT else given

        with (graph or get_default_graph()).as_default() as self._graph:
            self.init_op, self.ready_op = part("init_op", init_op), part("ready_op", ready_op)
            self.summary_op, self.saver = part("summary_op", summary_op), part("saver", saver)
            self._scaffold = Scaffold(
                self.init_op,
                init_feed_dict,
                None if init_fn is None else lambda _, session: init_fn(session),
                self.ready_op,
                None if ready_for_local_init_op is self.USE_DEFAULT else ready_for_local_init_op,
                part("local_init_op", local_init_op),
                saver=self.saver,
            )
            self.global_step = get_global_step() if global_step is self.USE_DEFAULT else global_step
        self._graph.finalize()
        self.is_chief, self.init_feed_dict, self.coord = True, init_feed_dict, Coordinator()
        self.save_summaries_secs, self.save_model_secs = save_summaries_secs, save_model_secs
        self._logdir, self._grace = logdir, stop_grace_secs
        self.save_path = os.path.join(logdir, checkpoint_basename) if logdir else None
        if summary_writer is self.USE_DEFAULT:
            summary_writer = FileWriter(logdir) if logdir else None
        self.summary_writer = summary_writer

    def prepare_or_wait_for_session(
        self,
        master: str = "",
        config: Any = None,
        wait_for_checkpoint: bool = False,
        max_wait_secs: float = 7200,
        start_standard_services: bool = True,
    ) -> Session:
        refuse_arguments("prepare_or_wait_for_session", wait_for_checkpoint=wait_for_checkpoint)
        self.coord.clear_stop()
        session = self._scaffold.session(self._graph, master, config, self._logdir)
        if self._logdir:
            write_graph(self._graph, self._logdir, "graph.pbtxt")
        if self.summary_writer:
            self.summary_writer.add_graph(self._graph)
        self.start_queue_runners(session)  # First, since a summary may read a queue.
        if start_standard_services:
            self.start_standard_services(session)
        return session

    PrepareSession = prepare_or_wait_for_session

    @contextlib.contextmanager
    def managed_session(
        self,
        master: str = "",
        config: Any = None,
        start_standard_services: bool = True,
        close_summary_writer: bool = True,
    ) -> Iterator[Session]:
        """The end of the input ends the block quietly."""
        session = self.prepare_or_wait_for_session(
            master, config, start_standard_services=start_standard_services
        )
        try:
            yield session
        except Exception as error:
            self.request_stop(error)
        finally:
            try:
                self.stop(close_summary_writer=close_summary_writer)
            finally:
                session.close()

    def start_standard_services(self, sess: Session) -> list[LooperThread]:
        if not self._logdir:
            return []
        threads = []
        self._note(sess, status=SessionLog.START)
        if self.save_summaries_secs and self.summary_writer:
            speed = SecondOrStepTimer(self.save_summaries_secs)
            threads.append(self.loop(self.save_summaries_secs, self._summarise, [sess, speed]))
        if self.save_model_secs and self.saver:
            threads.append(self.loop(self.save_model_secs, self._save, [sess]))
        return threads

    def _step_in(self, session: Session) -> int | None:
        return None if self.global_step is None else int(session.run(self.global_step))

    def _note(self, session: Session, **fields: Any) -> None:
        if self.summary_writer and self.global_step is not None:
            self.summary_writer.add_session_log(SessionLog(**fields), self._step_in(session))

    def _summarise(self, session: Session, speed: SecondOrStepTimer) -> None:
        if self.summary_op is not None:
            self.summary_computed(session, session.run(self.summary_op))
        if (step := self._step_in(session)) is not None:
            report_speed(self.summary_writer, speed, self.global_step.op.name, step)

    def _save(self, session: Session) -> None:
        self.saver.save(session, self.save_path, global_step=self._step_in(session))
        self._note(session, status=SessionLog.CHECKPOINT, checkpoint_path=self.save_path)

    def summary_computed(self, sess: Session, summary: Any, global_step: Any = None) -> None:
        if not self.summary_writer:
            raise RuntimeError("this Supervisor has no summary writer: give it a logdir")
        step = self._step_in(sess) if global_step is None else global_step
        self.summary_writer.add_summary(summary, step)

    def start_queue_runners(
        self, sess: Session, queue_runners: Iterable[Any] | None = None
    ) -> list[Any]:
        if queue_runners is None:
            queue_runners = self._graph.get_collection(GraphKeys.QUEUE_RUNNERS)
        return [
            x for one in queue_runners for x in one.create_threads(sess, self.coord, True, True)
        ]

    def loop(
        self,
        timer_interval_secs: float | None,
        target: Callable[..., Any],
        args: Any = None,
        kwargs: Any = None,
    ) -> LooperThread:
        return LooperThread.loop(self.coord, timer_interval_secs, target, args, kwargs)

    def stop(
        self,
        threads: Iterable[Any] | None = None,
        close_summary_writer: bool = True,
        ignore_live_threads: bool = False,
    ) -> None:
        self.coord.request_stop()
        try:
            self.coord.join(threads, self._grace, ignore_live_threads)
        finally:
            if close_summary_writer and self.summary_writer:
                self.summary_writer.add_session_log(SessionLog(status=SessionLog.STOP))
                self.summary_writer.close()

    def request_stop(self, ex: Any = None) -> None:
        self.coord.request_stop(ex)

    def should_stop(self) -> bool:
        return self.coord.should_stop()

    def stop_on_exception(self) -> contextlib.AbstractContextManager[None]:
        return self.coord.stop_on_exception()

    def wait_for_stop(self) -> None:
        self.coord.wait_for_stop()
