"""The signal path: arrays in, windows out, with no I/O and no clock."""
