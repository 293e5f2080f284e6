"""Sessions that restore or initialise themselves, start their queue runners and call hooks."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, Self

from .. import errors
from ..framework import get_default_graph
from ..runtime.session import Session
from ..runtime.tracing import RunMetadata, RunOptions
from .coordinator import Coordinator
from .hooks import CheckpointSaverHook, StepCounterHook, SummarySaverHook
from .queue_runner import start_queue_runners
from .scaffold import ChiefSessionCreator, Scaffold, SessionCreator, require_chief
from .session_run_hook import SessionRunArgs, SessionRunContext, SessionRunHook, SessionRunValues

__all__ = ["MonitoredSession", "MonitoredTrainingSession", "SingularMonitoredSession"]

_END_OF_INPUT = (errors.OutOfRangeError, StopIteration)
_DEFAULT: Any = object()


class MonitoredSession:
    """As a context, it takes the end of the input for the end of the work."""

    def __init__(
        self,
        session_creator: SessionCreator | None = None,
        hooks: Iterable[SessionRunHook] | None = None,
        stop_grace_period_secs: float = 120,
    ) -> None:
        self._hooks, self._grace = list(hooks or ()), stop_grace_period_secs
        for hook in self._hooks:
            hook.begin()
        creator = session_creator or ChiefSessionCreator()
        was_open = not get_default_graph().finalized
        self._session = creator.create_session()
        self.graph, self._reopens_graph = self._session.graph, was_open
        self._coord = Coordinator(clean_stop_exception_types=())
        self._is_stopping = self._is_closed = False
        start_queue_runners(self._session, self._coord)
        for hook in self._hooks:
            hook.after_create_session(self._session, self._coord)

    @property
    def _sess(self) -> Any:
        """Programs dig through TensorFlow's wrappers by this name, for a session to save from."""
        return self._session

    def _tf_sess(self) -> Session:
        return self._session

    def should_stop(self) -> bool:
        self._coord.raise_requested_exception()
        return self._is_stopping or self._is_closed or self._coord.should_stop()

    def run(
        self,
        fetches: Any,
        feed_dict: Mapping[Any, Any] | None = None,
        options: Any = None,
        run_metadata: Any = None,
    ) -> Any:
        if self.should_stop():
            raise RuntimeError("this session was run after should_stop() became true")
        context = SessionRunContext(SessionRunArgs(fetches, feed_dict), self._session)
        requests = [hook.before_run(context) or SessionRunArgs(None) for hook in self._hooks]
        feeds = dict(feed_dict or {})
        for request in requests:
            if request.feed_dict:
                if not feeds.keys().isdisjoint(request.feed_dict):
                    raise RuntimeError("a hook feeds a tensor that is fed already")
                feeds.update(request.feed_dict)
            if request.options is not None:
                options = options or RunOptions()
                options.MergeFrom(request.options)
        if options is not None and run_metadata is None:
            run_metadata = RunMetadata()
        found = {at: x.fetches for at, x in enumerate(requests) if x.fetches is not None}
        if found:
            result, found = self._session.run((fetches, found), feeds, options, run_metadata)
        else:
            result = self._session.run(fetches, feeds, options, run_metadata)
        for at, hook in enumerate(self._hooks):
            hook.after_run(context, SessionRunValues(found.get(at), options, run_metadata))
        self._is_stopping = context.stop_requested
        return result

    def close(self) -> None:
        self._close(is_clean=True)

    def _close(self, is_clean: bool) -> None:
        if self._is_closed:
            raise RuntimeError("this session is closed already")
        try:
            for hook in self._hooks if is_clean else ():
                hook.end(self._session)
        finally:
            self._is_closed = True
            self._coord.request_stop()
            try:
                self._coord.join(None, self._grace, ignore_live_threads=True)
            finally:
                self._session.close()
                self.graph.finalized &= not self._reopens_graph

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: Any) -> bool:
        is_clean = kind is None or issubclass(kind, _END_OF_INPUT)
        self._close(is_clean)
        return is_clean


class SingularMonitoredSession(MonitoredSession):
    def __init__(
        self,
        hooks: Iterable[SessionRunHook] | None = None,
        scaffold: Scaffold | None = None,
        master: str = "",
        config: Any = None,
        checkpoint_dir: str | None = None,
        stop_grace_period_secs: float = 120,
        checkpoint_filename_with_path: str | None = None,
    ) -> None:
        creator = ChiefSessionCreator(
            scaffold, master, config, checkpoint_dir, checkpoint_filename_with_path
        )
        super().__init__(creator, hooks, stop_grace_period_secs)

    def raw_session(self) -> Session:
        return self._session


def MonitoredTrainingSession(
    master: str = "",
    is_chief: bool = True,
    checkpoint_dir: str | None = None,
    scaffold: Scaffold | None = None,
    hooks: Iterable[SessionRunHook] | None = None,
    chief_only_hooks: Iterable[SessionRunHook] | None = None,
    save_checkpoint_secs: Any = _DEFAULT,
    save_summaries_steps: Any = _DEFAULT,
    save_summaries_secs: Any = _DEFAULT,
    config: Any = None,
    stop_grace_period_secs: float = 120,
    log_step_count_steps: int | None = 100,
    max_wait_secs: float = 7200,
    save_checkpoint_steps: Any = _DEFAULT,
    summary_dir: str | None = None,
) -> MonitoredSession:
    """With a folder, it saves every 600 seconds and writes summaries every 100 steps."""
    require_chief("tf.train.MonitoredTrainingSession", is_chief)
    scaffold, every_hook = scaffold or Scaffold(), list(chief_only_hooks or ())
    if folder := summary_dir or checkpoint_dir:
        if log_step_count_steps:
            every_hook.append(StepCounterHook(log_step_count_steps, output_dir=folder))
        if any(interval := _interval(save_summaries_steps, save_summaries_secs, 100)):
            every_hook.append(SummarySaverHook(*interval, folder, scaffold=scaffold))
    interval = _interval(save_checkpoint_secs, save_checkpoint_steps, 600)
    if checkpoint_dir and any(interval):
        every_hook.append(CheckpointSaverHook(checkpoint_dir, *interval, scaffold=scaffold))
    creator = ChiefSessionCreator(scaffold, master, config, checkpoint_dir)
    return MonitoredSession(creator, [*every_hook, *(hooks or ())], stop_grace_period_secs)


def _interval(first: Any, second: Any, default: int) -> tuple[Any, Any]:
    """The first has a default only if neither is given."""
    if first is second is _DEFAULT:
        return default, None
    return (
        None if first is _DEFAULT else first or None,
        None if second is _DEFAULT else second or None,
    )
