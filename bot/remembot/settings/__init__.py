"""Every setting, and reading them in."""
