"""Pure functions of text: terms, tokens, secrets, dates and quoting."""
