"""`remembot init`."""
