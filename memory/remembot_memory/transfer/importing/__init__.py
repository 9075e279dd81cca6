"""Storing a file's contents without duplicates, and undoing an import."""
