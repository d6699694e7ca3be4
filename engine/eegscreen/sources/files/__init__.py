"""Recordings on disk, read as streams."""

from eegscreen.sources.files.reader import FORMATS, read_recording

__all__ = ["FORMATS", "read_recording"]
