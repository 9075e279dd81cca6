"""Moved to `text.dates`. Delete this file once nothing imports it."""

from remembot_memory.text.dates import parse_period

__all__ = ["parse_period"]
