"""All that a person can do, each written once."""
