"""The results of the checks in `remembot doctor` and `remembot init`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol, runtime_checkable


class Grade(StrEnum):
    FINE = "ok"
    NOTE = "note"
    """The bot works, but the operator may want to change something."""
    FAILED = "FAIL"


@dataclass(frozen=True, slots=True)
class Finding:
    grade: Grade
    text: str
    """What was found. For a note or a failure, the text names the fix."""


def fine(text: str) -> Finding:
    return Finding(Grade.FINE, text)


def note(text: str) -> Finding:
    return Finding(Grade.NOTE, text)


def failed(text: str) -> Finding:
    return Finding(Grade.FAILED, text)


def failures(findings: Iterable[Finding]) -> int:
    return sum(finding.grade is Grade.FAILED for finding in findings)


@runtime_checkable
class Checkable(Protocol):
    """Optional for a Channel: its token and its settings on the platform can be checked."""

    async def check(self) -> Sequence[Finding]:
        """Run read-only checks. They must not disturb a bot that is running on the same token."""
