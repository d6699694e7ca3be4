"""Labelled sets of recordings, in the layouts that they are published in."""

from pathlib import Path

from eegscreen_offline.cohorts.cohort import Cohort, Entry, Selection
from eegscreen_offline.cohorts.mumtaz import read as _read


def read_cohort(path: Path, selection: Selection = Selection()) -> Cohort:  # noqa: B008
    return _read(path, selection)


__all__ = ["Cohort", "Entry", "Selection", "read_cohort"]
