"""Commands that put the owner in charge of their data."""
