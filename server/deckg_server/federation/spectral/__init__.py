"""The fast model: leading eigenvectors of the co-visit matrix."""
