"""Admitting events, keeping them in order, and handing them to commands or the agent."""
