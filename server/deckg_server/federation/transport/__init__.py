"""Flower carries the messages. No other package imports it."""
