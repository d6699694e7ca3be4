"""The live engine's parts. Samples go one way: from the taps, through the worker thread, to the event loop."""
