"""Choose a file's reader, and turn whatever goes wrong in it into a message."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from eegscreen.errors import EegscreenError
from eegscreen.stream import Chunk, Recording

FORMATS = {
    ".edf": "edf",
    ".bdf": "edf",
}
"""The module of this package whose `read(path)` opens each extension. It is imported on first use."""


def read_recording(path: Path) -> Recording:
    """Open a recording. Every failure, here or later in `chunks()`, is an `EegscreenError` that names the file."""
    with _explained(path):
        path.stat()
        recording: Recording = import_module(f"{__package__}.{FORMATS[path.suffix.lower()]}").read(path)

    def chunks() -> Iterator[Chunk]:
        with _explained(path):
            yield from recording.chunks()

    return replace(recording, chunks=chunks, markers=tuple(sorted(recording.markers)))


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except EegscreenError as error:
        raise EegscreenError(f"Cannot read {path.name}: {error}") from None
