"""The map that goes into a pack: read from OpenStreetMap extracts, and cut into tiles."""
