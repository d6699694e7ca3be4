"""Hold a back end to the outputs that the bundle's own training run gave for a few windows."""

import numpy as np
from safetensors.numpy import load_file

from eegscreen.backends.graph import CHECKS, Backend, Graph
from eegscreen.errors import EegscreenError
from eegscreen.window import Scores

TOLERANCE = 0.005
"""On each output, as a share of one plus its size."""


def difference(found: Scores, expected: Scores) -> float:
    """The largest difference, on the scale of `TOLERANCE`. It is infinite for a wrong shape or a NaN."""
    if any(ours.shape != theirs.shape for ours, theirs in zip(found, expected, strict=True)):
        return np.inf
    worst = np.max(
        [(abs(ours - theirs) / (1 + abs(theirs))).max() for ours, theirs in zip(found, expected, strict=True)]
    )
    return float(np.nan_to_num(worst, nan=np.inf))


def check(backend: Backend, graph: Graph) -> float:
    """Run the check vectors together and one alone, and return the largest difference if it is tolerable."""
    vectors = load_file(graph.folder / CHECKS)
    worst = max(
        difference(backend(vectors["windows"][rows]), Scores(*(vectors[name][rows] for name in Scores._fields)))
        for rows in (slice(None), slice(1))
    )
    if worst > TOLERANCE:
        raise EegscreenError(
            f"it does not reproduce the bundle's check vectors (off by {worst:.3g}, where {TOLERANCE} is allowed)"
        )
    return worst
