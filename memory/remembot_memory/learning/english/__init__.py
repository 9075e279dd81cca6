"""The English rules, which learn when there is no model."""
