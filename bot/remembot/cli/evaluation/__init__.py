"""`remembot eval`."""
