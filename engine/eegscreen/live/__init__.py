"""The live engine's parts. Samples go one way: reader threads, then the worker thread, then the event loop."""
