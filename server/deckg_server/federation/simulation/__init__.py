"""Whole federations in one process, and the paper's experiments on them."""
