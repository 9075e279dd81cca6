"""The bot: its actions, commands, agent, model router, settings and command line."""
