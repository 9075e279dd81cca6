"""Measures what is learned from conversations, and what the checks stop."""
