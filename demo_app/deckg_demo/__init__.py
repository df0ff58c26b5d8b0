"""A town of real devices on one machine."""
