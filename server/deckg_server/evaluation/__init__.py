"""Accuracy of rankings."""
