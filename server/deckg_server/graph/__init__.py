"""A city's knowledge graph, and what is cut from it for devices."""
