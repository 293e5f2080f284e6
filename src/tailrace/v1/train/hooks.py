"""The common hooks of a monitored session."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from .. import logging
from ..framework import GraphKeys, get_collection, get_default_graph, nest
from ..runtime.session import Session
from ..summary.writer import FileWriterCache, SessionLog, Summary
from .coordinator import Coordinator
from .graph_files import write_graph
from .session_run_hook import (
    SecondOrStepTimer,
    SessionRunArgs,
    SessionRunContext,
    SessionRunHook,
    SessionRunValues,
)
from .steps import get_global_step

__all__ = [
    "CheckpointSaverHook",
    "CheckpointSaverListener",
    "FeedFnHook",
    "FinalOpsHook",
    "LoggingTensorHook",
    "NanLossDuringTrainingError",
    "NanTensorHook",
    "StepCounterHook",
    "StopAtStepHook",
    "SummarySaverHook",
]


class _StepHook(SessionRunHook):
    """Reads the global step by a run of its own, so that the training step stays as it is."""

    def begin(self) -> None:
        self._global_step = get_global_step()
        if self._global_step is None:
            raise RuntimeError(
                f"{type(self).__name__} needs a global step: call "
                "tf.train.get_or_create_global_step() first"
            )

    def _step_in(self, session: Session) -> int:
        return int(session.run(self._global_step))


class StopAtStepHook(_StepHook):
    def __init__(self, num_steps: int | None = None, last_step: int | None = None) -> None:
        if (num_steps is None) == (last_step is None):
            raise ValueError("StopAtStepHook needs either num_steps or last_step")
        self._num_steps, self._last_step = num_steps, last_step

    def after_create_session(self, session: Session, coord: Coordinator) -> None:
        if self._last_step is None:
            self._last_step = self._step_in(session) + (self._num_steps or 0)

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        if self._step_in(run_context.session) >= (self._last_step or 0):
            run_context.request_stop()


class CheckpointSaverListener:
    def begin(self) -> None:
        """Before the session is made."""

    def before_save(self, session: Session, global_step_value: int) -> None:
        """Before each checkpoint."""

    def after_save(self, session: Session, global_step_value: int) -> bool | None:
        """True asks to stop training."""
        return None

    def end(self, session: Session, global_step_value: int) -> None:
        """After the last checkpoint."""


class CheckpointSaverHook(_StepHook):
    """Saves at the start, at intervals and at the end."""

    def __init__(
        self,
        checkpoint_dir: str,
        save_secs: float | None = None,
        save_steps: int | None = None,
        saver: Any = None,
        checkpoint_basename: str = "model.ckpt",
        scaffold: Any = None,
        listeners: Sequence[CheckpointSaverListener] | None = None,
    ) -> None:
        if saver is not None and scaffold is not None:
            raise ValueError("CheckpointSaverHook takes a saver or a scaffold, not both")
        self._folder = checkpoint_dir
        self._prefix = os.path.join(checkpoint_dir, checkpoint_basename)
        self._timer = SecondOrStepTimer(save_secs, save_steps)
        self._saver, self._scaffold, self._listeners = saver, scaffold, listeners or ()

    def begin(self) -> None:
        super().begin()
        self._writer = FileWriterCache.get(self._folder)
        for listener in self._listeners:
            listener.begin()

    def after_create_session(self, session: Session, coord: Coordinator) -> None:
        if self._saver is None:
            given = [self._scaffold.saver] if self._scaffold else get_collection(GraphKeys.SAVERS)
            if len(given) != 1:
                raise RuntimeError(f"the graph lists {len(given)} savers: give the hook a saver")
            self._saver = given[0]
        write_graph(session.graph, self._folder, "graph.pbtxt")
        self._save(session, self._step_in(session))

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        step = self._step_in(run_context.session)
        if self._timer.should_trigger_for_step(step) and self._save(run_context.session, step):
            run_context.request_stop()

    def end(self, session: Session) -> None:
        if (step := self._step_in(session)) != self._timer.last_triggered_step():
            self._save(session, step)
        for listener in self._listeners:
            listener.end(session, step)

    def _save(self, session: Session, step: int) -> bool:
        """Whether a listener asks to stop."""
        logging.info("Saving checkpoints for %d into %s.", step, self._prefix)
        self._timer.update_last_triggered_step(step)
        for listener in self._listeners:
            listener.before_save(session, step)
        self._saver.save(session, self._prefix, global_step=step)
        note = SessionLog(status=SessionLog.CHECKPOINT, checkpoint_path=self._prefix)
        self._writer.add_session_log(note, step)
        answers = [listener.after_save(session, step) for listener in self._listeners]
        return any(answers)


class _WritingHook(_StepHook):
    def __init__(self, timer: SecondOrStepTimer, output_dir: str | None, writer: Any) -> None:
        self._timer, self._folder, self._writer = timer, output_dir, writer

    def begin(self) -> None:
        super().begin()
        if self._writer is None and self._folder:
            self._writer = FileWriterCache.get(self._folder)


def report_speed(writer: Any, timer: SecondOrStepTimer, name: str, step: int) -> None:
    """Log the steps a second since the timer was last due."""
    seconds, steps = timer.update_last_triggered_step(step)
    if seconds and steps is not None:
        logging.info("%s/sec: %g", name, steps / seconds)
        if writer is not None:
            speed = Summary.Value(tag=f"{name}/sec", simple_value=steps / seconds)
            writer.add_summary(Summary(value=[speed]), step)


class StepCounterHook(_WritingHook):
    def __init__(
        self,
        every_n_steps: int | None = 100,
        every_n_secs: float | None = None,
        output_dir: str | None = None,
        summary_writer: Any = None,
    ) -> None:
        super().__init__(SecondOrStepTimer(every_n_secs, every_n_steps), output_dir, summary_writer)

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        if self._timer.should_trigger_for_step(step := self._step_in(run_context.session)):
            report_speed(self._writer, self._timer, self._global_step.op.name, step)


class SummarySaverHook(_WritingHook):
    def __init__(
        self,
        save_steps: int | None = None,
        save_secs: float | None = None,
        output_dir: str | None = None,
        summary_writer: Any = None,
        scaffold: Any = None,
        summary_op: Any = None,
    ) -> None:
        if (scaffold is None) == (summary_op is None):
            raise ValueError("SummarySaverHook needs either a scaffold or a summary_op")
        super().__init__(SecondOrStepTimer(save_secs, save_steps), output_dir, summary_writer)
        self._scaffold, self._summary_op = scaffold, summary_op

    def after_create_session(self, session: Session, coord: Coordinator) -> None:
        given = self._scaffold.summary_op if self._scaffold else self._summary_op
        self._summaries = [] if given is None else nest.flatten(given)
        self._step, self._is_first = self._step_in(session), True

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs | None:
        is_due = self._summaries and self._timer.should_trigger_for_step(self._step)
        return SessionRunArgs(self._summaries) if is_due else None

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        step, summaries = self._step_in(run_context.session), run_values.results or ()
        if self._writer is not None:
            if self._is_first:  # TensorBoard then drops what an earlier run wrote beyond this step.
                self._writer.add_session_log(SessionLog(status=SessionLog.START), step)
            for summary in summaries:
                self._writer.add_summary(summary, step)
        if summaries:
            self._timer.update_last_triggered_step(self._step)
        self._step, self._is_first = step, False


class LoggingTensorHook(SessionRunHook):
    """Logs tensors, given as a list or a dict, at the level INFO."""

    def __init__(
        self,
        tensors: Any,
        every_n_iter: int | None = None,
        every_n_secs: float | None = None,
        at_end: bool = False,
        formatter: Callable[[dict[Any, Any]], str] | None = None,
    ) -> None:
        if every_n_iter is not None and every_n_iter <= 0:
            raise ValueError(f"every_n_iter must be positive, but is {every_n_iter}")
        only_at_end = at_end and every_n_iter is None and every_n_secs is None
        self._timer = None if only_at_end else SecondOrStepTimer(every_n_secs, every_n_iter)
        pairs = (
            sorted(tensors.items()) if isinstance(tensors, Mapping) else [(x, x) for x in tensors]
        )
        self._tensors, self._at_end, self._formatter = dict(pairs), at_end, formatter

    def begin(self) -> None:
        graph, self._count = get_default_graph(), 0
        found = {key: graph.as_graph_element(x) for key, x in self._tensors.items()}
        # Here the name of an operation stands for its output.
        self._fetches = {key: getattr(x, "outputs", [x])[0] for key, x in found.items()}
        if self._timer:
            self._timer.reset()

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs | None:
        is_due = self._timer and self._timer.should_trigger_for_step(self._count)
        return SessionRunArgs(self._fetches) if is_due else None

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        if run_values.results is not None:
            self._log(run_values.results)
        self._count += 1

    def end(self, session: Session) -> None:
        if self._at_end:
            self._log(session.run(self._fetches))

    def _log(self, values: dict[Any, Any]) -> None:
        seconds = self._timer.update_last_triggered_step(self._count)[0] if self._timer else None
        with np.printoptions(suppress=True):
            if self._formatter:
                logging.info(self._formatter(values))
            else:
                text = ", ".join(f"{key} = {value!s}" for key, value in values.items())
                logging.info(text if seconds is None else f"{text} ({seconds:.3f} sec)")


class NanLossDuringTrainingError(RuntimeError):
    def __str__(self) -> str:
        return "NaN loss during training."


class NanTensorHook(SessionRunHook):
    def __init__(self, loss_tensor: Any, fail_on_nan_loss: bool = True) -> None:
        self._loss, self._fails = loss_tensor, fail_on_nan_loss

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs:
        return SessionRunArgs(self._loss)

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        if np.isnan(run_values.results).any():
            if self._fails:
                raise NanLossDuringTrainingError
            logging.warning("Training stops, because the loss is NaN.")
            run_context.request_stop()


class FinalOpsHook(SessionRunHook):
    def __init__(self, final_ops: Any, final_ops_feed_dict: Any = None) -> None:
        self._fetches, self._feeds = final_ops, final_ops_feed_dict
        self.final_ops_values: Any = None

    def end(self, session: Session) -> None:
        if self._fetches is not None:
            self.final_ops_values = session.run(self._fetches, self._feeds)


class FeedFnHook(SessionRunHook):
    def __init__(self, feed_fn: Callable[[], Any]) -> None:
        self.feed_fn = feed_fn

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs:
        return SessionRunArgs(None, self.feed_fn())
