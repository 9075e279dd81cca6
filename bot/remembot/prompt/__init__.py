"""Build the prompt for a model, or answer from memory alone when there is no model."""
