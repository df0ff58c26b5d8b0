"""The private sum's roles on a network. The server collects with the same code."""
