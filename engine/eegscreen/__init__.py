"""Real-time EEG depression screening. A research aid, never a diagnosis."""

__version__ = "0.1.0"
