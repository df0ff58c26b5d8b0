"""Fit the starting weights of the heads on public or generated check-ins."""
