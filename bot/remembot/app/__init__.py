"""Putting the bot together, and running it."""
