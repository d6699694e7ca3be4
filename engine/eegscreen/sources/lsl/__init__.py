"""Lab Streaming Layer: finding outlets, reading them, and being one."""
