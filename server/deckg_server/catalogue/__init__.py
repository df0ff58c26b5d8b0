"""Readers for catalogues and check-in tables."""
