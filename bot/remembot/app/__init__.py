"""Build the bot from its parts, and run it."""
