"""Real-time EEG depression screening. A research aid, never a diagnosis."""

import os

__version__ = "0.1.0"

# ONNX Runtime reports its use to Microsoft, and only this stops it before its first event, at import.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
