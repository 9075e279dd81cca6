"""Admit events, keep them in order, and pass them to commands or the agent."""
