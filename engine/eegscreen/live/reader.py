"""One thread for each stream. It sleeps inside liblsl until a hop is complete, so nothing polls."""

import logging
import time
from typing import Any, Protocol

from pylsl.util import LostError
from pylsl.util import TimeoutError as LslTimeoutError

from eegscreen.dsp.path import SignalPath
from eegscreen.errors import EegscreenError
from eegscreen.live.stream import LiveStream
from eegscreen.live.worker import Worker
from eegscreen.model import Model
from eegscreen.screening.screening import MAX_SILENCE_SECONDS
from eegscreen.sources.lsl.outlet import TIMEOUT_SECONDS
from eegscreen.stream import Chunk

STALL_SECONDS = 2
_PULL_SECONDS = 1.25
_RETRY_SECONDS = 1

log = logging.getLogger(__name__)


class Listener(Protocol):
    """Called on the event loop, in order with the stream's windows."""

    def opened(self, stream: LiveStream, path: SignalPath) -> None: ...
    def refused(self, stream: LiveStream, why: str) -> None: ...
    def stalled(self, stream: LiveStream, too_long: bool) -> None: ...
    def lost(self, stream: LiveStream) -> None: ...


def read_stream(stream: LiveStream, model: Model, worker: Worker, listener: Listener) -> None:
    outlet = stream.presence.outlet
    try:
        outlet.check()
        inlet = outlet.connect()
        path = model.path(outlet.describe(inlet), stream.choice.setup, stream.choice.condition)
        if path.gate:
            stream.presence.clock_offset = inlet.time_correction(TIMEOUT_SECONDS)
        inlet.open_stream(TIMEOUT_SECONDS)
        worker.relay(listener.opened, stream, path)
        _pull(inlet, stream, path, worker, listener)
    except EegscreenError as error:
        worker.relay(listener.refused, stream, str(error))
    except LslTimeoutError:
        worker.relay(listener.refused, stream, "The outlet does not answer. Check the sender and its firewall.")
        stream.presence.gone.wait(_RETRY_SECONDS)
        worker.relay(listener.lost, stream)
    except LostError:
        worker.relay(listener.lost, stream)
    except Exception:
        log.exception("Stream %s could not be read.", stream.id)
        worker.relay(listener.refused, stream, "It could not be read. The engine's log has the cause.")


def _pull(inlet: Any, stream: LiveStream, path: SignalPath, worker: Worker, listener: Listener) -> None:
    """Silence is judged by arrival, as a sender's timestamps may be on any clock."""
    presence, hopper = stream.presence, path.hopper
    heard = hopped = time.monotonic()
    told: bool | None = None
    while not presence.gone.is_set() and stream.state != "refused":
        began, wanted = time.monotonic(), hopper.missing
        # During a stall, the first sample must be timed as it comes.
        samples, stamps = inlet.pull_chunk(
            _PULL_SECONDS, wanted, min_samples=None if told is None else 1, as_numpy=True
        )
        now = time.monotonic()
        too_long = now - heard > MAX_SILENCE_SECONDS or now - hopped > MAX_SILENCE_SECONDS + 2
        if (too_long or (not len(stamps) and now - heard > STALL_SECONDS)) and told != too_long:
            worker.relay(listener.stalled, stream, too_long)
            told = too_long
        if len(stamps):
            heard = now if len(stamps) == wanted or told is not None else min(now, began + len(stamps) / hopper.hop)
            presence.alive_at = now
            if path.gate:
                presence.clock_offset = inlet.time_correction(TIMEOUT_SECONDS)
            for hop in hopper.push(Chunk(samples, stamps)):
                if hop is not None:
                    hopped, told = now, None
                worker.submit(stream, path, hop, now)
