"""Keeping, learning and reconciling facts, the hot cache and the graph."""
