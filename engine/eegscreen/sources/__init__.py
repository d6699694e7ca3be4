"""Where samples come from: LSL outlets, recordings and the simulator."""
