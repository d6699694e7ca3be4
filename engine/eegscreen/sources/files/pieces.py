"""How much of a file is read at a time, and when each of its samples was taken."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eegscreen.stream import Chunk, Description, Ints

MAX_PIECE_VALUES = 1 << 19
_FIRST_PIECE_SECONDS = 4


class Segment(NamedTuple):
    """A run of samples with no gap in it."""

    first_sample: int
    time: float


class Timeline:
    """Sample numbers to seconds, for a recording that was paused and resumed."""

    def __init__(self, rate_hz: float, segments: Sequence[Segment] = ()) -> None:
        self._rate_hz = rate_hz
        self._firsts, self._times = np.array(segments or [Segment(0, 0.0)], dtype=np.float64).T

    def times(self, samples: NDArray[Any]) -> NDArray[np.float64]:
        segment: Ints = np.maximum(np.searchsorted(self._firsts, samples, side="right") - 1, 0)
        return np.asarray(self._times[segment] + (samples - self._firsts[segment]) / self._rate_hz)

    def time(self, sample: float) -> float:
        return float(self.times(np.asarray(sample)))


def in_pieces(
    description: Description, length: int, read: Callable[[int, int], NDArray[Any]], timeline: Timeline
) -> Callable[[], Iterator[Chunk]]:
    """Chunks from `read(start, stop)`. They start small, as most screenings end early, and double up to a bound."""
    largest = max(1, MAX_PIECE_VALUES // max(1, len(description.channels)))

    def chunks() -> Iterator[Chunk]:
        start, size = 0, max(1, round(min(_FIRST_PIECE_SECONDS * description.rate_hz, largest)))
        while start < length:
            stop = min(start + size, length)
            yield Chunk(read(start, stop), timeline.times(np.arange(start, stop)))
            start, size = stop, min(2 * size, largest)

    return chunks
