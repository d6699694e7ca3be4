"""Labelled sets of recordings, in the layouts that they are published in."""

from eegscreen_offline.cohorts.cohort import Cohort, Entry, Selection
from eegscreen_offline.cohorts.reader import read_cohort

__all__ = ["Cohort", "Entry", "Selection", "read_cohort"]
