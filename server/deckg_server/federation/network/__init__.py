"""The graph network that re-ranks the spectral model's candidates."""
