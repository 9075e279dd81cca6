"""The bot's own state, in its tables and in RAM. No other package of the bot queries the database."""
