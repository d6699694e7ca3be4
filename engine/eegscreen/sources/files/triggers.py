"""Markers from a channel that carries trigger codes."""

from collections.abc import Iterable

import numpy as np

from eegscreen.stream import Chunk, Marker


def trigger_markers(pieces: Iterable[Chunk]) -> list[Marker]:
    """A marker, with the code as its text, wherever a one-dimensional signal steps to a code other than zero."""
    markers, previous = [], 0.0
    for samples, timestamps in pieces:
        if len(codes := np.nan_to_num(samples)):
            steps = np.flatnonzero((np.diff(codes, prepend=previous) != 0) & (codes != 0))
            markers += [Marker(float(timestamps[step]), f"{codes[step]:.10g}") for step in steps]
            previous = codes[-1]
    return markers
