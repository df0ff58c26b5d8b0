"""Circles and their tallies. docs/circles.md describes them; the server collects with the same code."""
