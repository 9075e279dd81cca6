"""Answering a message: composing, tools, logging and retrying."""
