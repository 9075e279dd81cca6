"""`remembot doctor`."""
