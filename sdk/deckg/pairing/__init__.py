"""Devices whose owners trust each other: how they pair, and what they then exchange."""
