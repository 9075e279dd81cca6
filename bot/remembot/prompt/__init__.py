"""What a model is shown, and the notebook that answers without one."""
