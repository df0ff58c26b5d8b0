"""The other devices that are within reach."""
