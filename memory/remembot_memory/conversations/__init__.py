"""The raw log of turns."""
