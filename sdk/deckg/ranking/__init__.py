"""From a history to recommendations. No I/O, so devices and the simulator run the same code."""
