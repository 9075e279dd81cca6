"""Counts for the command line, which is always in English."""


def count(number: int, what: str) -> str:
    """Write a number with its noun, such as "1 job" or "1,200 jobs"."""
    plural = "people" if what == "person" else f"{what}s"
    return f"{number:,} {what if number == 1 else plural}"
