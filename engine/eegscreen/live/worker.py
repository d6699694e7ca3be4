"""The thread that turns hops into scored windows, in one batch across all the streams that have one ready."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from queue import SimpleQueue
from typing import Any

from eegscreen.backends.graph import Backend
from eegscreen.dsp.path import SignalPath
from eegscreen.live.stream import LiveStream
from eegscreen.outputs.metrics import Metrics
from eegscreen.scoring import Scored, score_batch
from eegscreen.stream import Chunk

MAX_BACKLOG_BYTES = 96_000_000
MAX_QUEUED_HOPS = 128
"""Of one stream, so that a sender that floods loses its own signal and nobody else's."""
MAX_WAIT_SECONDS = 8
_MAX_BATCH = 32

log = logging.getLogger(__name__)


@dataclass(slots=True)
class Step:
    """One hop of one stream, and what came of it."""

    stream: LiveStream
    path: SignalPath
    hop: Chunk | None
    """None for a break in the signal."""
    arrived: float
    shed: bool = False
    failed: bool = False
    seconds: float = 0
    windows: list[Scored] = field(default_factory=list)


class Worker:
    """Under overload it sheds hops. Each leaves a break that no window spans, and is counted."""

    def __init__(self, backend: Backend, metrics: Metrics, deliver: Callable[[Step], None]) -> None:
        self._backend, self._metrics, self._deliver = backend, metrics, deliver
        self._loop = asyncio.get_running_loop()
        self._queue: SimpleQueue[Step | Callable[[], None] | None] = SimpleQueue()
        self._backlog, self._counting = 0, threading.Lock()
        self._in_flight = threading.Semaphore(8)  # rounds that the loop has yet to take
        self.thread = threading.Thread(target=self._run, name="worker", daemon=True)

    def submit(self, stream: LiveStream, path: SignalPath, hop: Chunk | None, arrived: float) -> None:
        size = hop.samples.nbytes if hop else 0
        with self._counting:
            fits = self._backlog + size <= MAX_BACKLOG_BYTES and stream.queued_hops < MAX_QUEUED_HOPS
            self._backlog += size * fits
            stream.queued_hops += 1
        self._queue.put(Step(stream, path, hop if fits else None, arrived, shed=not fits))
        if not fits:
            time.sleep(0.05)  # or a flood of samples would fill the queue with the news of their shedding

    def relay(self, call: Callable[..., None], *arguments: Any) -> None:
        """Make this call on the event loop, after everything submitted so far."""
        self._queue.put(partial(call, *arguments))

    def stop(self) -> None:
        self._queue.put(None)

    def _run(self) -> None:
        queue, stopping = self._queue, False
        while not stopping:
            items = [queue.get()]
            while len(items) < _MAX_BATCH and not queue.empty():
                items.append(queue.get())
            stopping = None in items
            steps = [item for item in items if isinstance(item, Step)]
            for step in steps:
                self._cut(step)
            self._score([step for step in steps if step.stream.scoring])
            self._in_flight.acquire()
            self._loop.call_soon_threadsafe(self._hand_over, items)

    def _cut(self, step: Step) -> None:
        began = time.monotonic()
        self._metrics.stage("queue").observe(began - step.arrived)
        with self._counting:
            self._backlog -= step.hop.samples.nbytes if step.hop else 0
            step.stream.queued_hops -= 1
        if step.hop and began - step.arrived > MAX_WAIT_SECONDS:
            step.hop, step.shed = None, True
        if step.shed:
            self._metrics.shed.inc()
        try:
            step.windows = [(window, None) for window in step.path.step(step.hop)]
        except Exception:
            log.exception("The signal path failed on stream %s.", step.stream.id)
            step.failed = True
        step.seconds = step.path.hops
        self._metrics.stage("signal").observe(time.monotonic() - began)

    def _score(self, steps: list[Step]) -> None:
        if not (windows := [window for step in steps for window, _ in step.windows]):
            return
        began = time.monotonic()
        try:
            scored = iter(score_batch(self._backend, windows))
        except Exception:
            log.exception("The model failed.")
            self._metrics.errors.labels("model").inc()
            for window in windows:
                window.samples, window.rejected = None, window.rejected or "model_error"
            return
        for step in steps:
            step.windows = [next(scored) for _ in step.windows]
        self._metrics.batch.observe(len(windows))
        self._metrics.stage("inference").observe(time.monotonic() - began)

    def _hand_over(self, items: list[Step | Callable[[], None] | None]) -> None:
        self._in_flight.release()
        for item in items:
            if item and not self._handle(item) and isinstance(item, Step):
                item.failed = True  # its screening may have taken half of it
                self._handle(item)

    def _handle(self, item: Step | Callable[[], None]) -> bool:
        try:
            if isinstance(item, Step):
                self._deliver(item)
            else:
                item()
        except Exception:
            log.exception("A stream's event could not be handled.")
            self._metrics.errors.labels("stream").inc()
            return False
        return True
