"""MATLAB files, which can only be loaded whole."""

import math
import warnings
from pathlib import Path
from typing import Any

from pymatreader import read_mat, whosmat

from eegscreen.errors import EegscreenError

MAX_BYTES = 2 << 30
_BYTES_PER_VALUE = 8


def load_variables(path: Path) -> dict[str, Any]:
    with warnings.catch_warnings(action="ignore"):
        too_large = path.stat().st_size > MAX_BYTES
        if too_large or sum(math.prod(shape) for _, shape, _ in whosmat(path)) * _BYTES_PER_VALUE > MAX_BYTES:
            raise EegscreenError(f"It is over {MAX_BYTES >> 30} GB, and cannot be read in pieces. Export it as EDF.")
        return read_mat(path)
