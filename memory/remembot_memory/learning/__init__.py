"""From words to checked statements, with no database."""
