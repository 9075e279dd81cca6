"""Exporting and importing one person's memory."""
