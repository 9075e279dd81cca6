"""Forgetting, undoing, erasing and expiry."""
