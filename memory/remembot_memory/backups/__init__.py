"""The whole store: backing up, restoring, encrypting and moving."""
