"""Projects, skills and standing instructions."""
