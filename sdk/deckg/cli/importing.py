"""Commands for importing histories."""
