"""The sums of a run with noise."""
