"""Real-time EEG depression screening. A research aid, never a diagnosis."""
