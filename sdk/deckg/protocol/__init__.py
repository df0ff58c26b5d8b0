"""Messages and state machines, with no I/O."""
